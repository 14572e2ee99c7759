import pytest

from roofsweep.model import Kernel, Launch, Rate
from tests.support.comparisons import before_after, counter_run, repeats, rows
from tests.support.counted import rates
from tests.support.needs import ncu_samples
from tests.support.studies import import_study, timed

CONFLICTED = {"bank_conflicts": 65e6, "bank_conflict_pct": 90, "shared_pct": 80, "dram_pct": 44, "l2_pct": 20}
CURED = {"bank_conflicts": 0, "bank_conflict_pct": 0, "shared_pct": 10, "dram_pct": 88, "l2_pct": 40}


def cause(folder, slow, fast, *, regression=False):
    sides = [counter_run(2e6, signals=slow)], [counter_run(1e6, signals=fast)]
    return rows(before_after(folder, *(reversed(sides) if regression else sides)))["(total)"].cause


def test_one_story_is_told_once_and_ends_with_the_new_limit(tmp_path):
    assert cause(tmp_path, CONFLICTED, CURED) == "shared-memory bank conflicts 65M to 0; DRAM 44% to 88% of peak"


def test_a_regression_reads_from_baseline_to_target(tmp_path):
    assert cause(tmp_path, CONFLICTED, CURED, regression=True).startswith("shared-memory bank conflicts 0 to 65M")


@pytest.mark.parametrize(
    ("slow", "fast"),
    [
        pytest.param({"dram_pct": 40, "issue_pct": 20}, {"dram_pct": 80, "issue_pct": 40}, id="only time moved"),
        pytest.param({"coalescing_pct": 90}, {"coalescing_pct": 30}, id="the wrong way"),
        pytest.param({"bank_conflicts": 900, "shared_pct": 0.1}, {"bank_conflicts": 0}, id="no bearing"),
        pytest.param({"coalescing_pct": 20}, {}, id="missing is not zero"),
    ],
)
def test_what_cannot_explain_the_change_is_not_named(tmp_path, slow, fast):
    assert cause(tmp_path, slow, fast) is None


def test_occupancy_comes_with_what_limited_it(tmp_path):
    slow = {"occupancy_pct": 24, "theoretical_occupancy_pct": 25, "registers": 128, "compute_pct": 20}
    fast = {"occupancy_pct": 48, "theoretical_occupancy_pct": 50, "registers": 64, "compute_pct": 40}
    assert cause(tmp_path, slow, fast) == "occupancy 24% to 48%, with registers per thread 128 to 64"


def test_traffic_is_bytes_a_launch_and_not_a_rate(tmp_path):
    old, new = (
        [counter_run(ns, rates=[Rate("dram", 1e12, "measured")], signals={"dram_pct": 80})] for ns in (2e6, 1e6)
    )
    assert rows(before_after(tmp_path, old, new))["k"].cause == "DRAM traffic 2 GB to 1 GB"


def test_no_change_has_no_cause(tmp_path):
    old, new = ([counter_run(1e6, signals=signals)] for signals in (CONFLICTED, CURED))
    assert rows(before_after(tmp_path, old, new))["k"].cause is None


def test_a_trace_can_name_only_the_launch_shape(tmp_path):
    new = timed({})
    new.kernels = [Kernel("k", [Launch(1e6, "64x1x1", "128x1x1")])]
    assert rows(before_after(tmp_path, [timed({"k": 2e6})], [new]))["k"].cause == "block 256x1x1 to 128x1x1"


def test_the_total_names_the_kernel_that_moved_it(tmp_path):
    study = before_after(tmp_path, repeats({"a": 9e6, "b": 1e6}), repeats({"a": 9e6, "b": 3e6}))
    assert rows(study)["(total)"].cause == "mostly b"


@pytest.mark.parametrize(
    ("folder", "before", "after", "expected"),
    [
        (
            "sharedBankConflicts",
            "transposeCoalesced",
            "transposeNoBankConflicts",
            "shared-memory bank conflicts 65M to 0 at sharedBankConflicts.cu:95",
        ),
        ("instructionMix", "sobelDouble", "sobelFloat", "FP64 pipe 85% to 0% of peak at instructionMix.cu:78"),
    ],
)
def test_nvidias_samples_name_the_cause_they_were_written_to_show(tmp_path, folder, before, after, expected):
    old, new = (ncu_samples() / folder / f"{name}.ncu-rep" for name in (before, after))
    assert rows(import_study(tmp_path, before=old, after=new))["(total)"].cause.split("; ")[0] == expected


def test_traffic_far_below_its_roof_is_no_cause(tmp_path):
    def cause_at(pct):
        old, new = (
            [counter_run(ns, rates=rates(l1=l1), signals={"l1_pct": 90})] for ns, l1 in ((2e6, pct), (1e6, 0.1))
        )
        (tmp_path / str(pct)).mkdir()
        return rows(before_after(tmp_path / str(pct), old, new))["k"].cause

    assert cause_at(2) is None
    assert cause_at(80) == "L1 traffic 16 GB to 10 MB"


def test_a_rate_that_fell_with_the_speed_does_not_close_a_regression(tmp_path):
    assert "DRAM" not in cause(tmp_path, CONFLICTED, CURED, regression=True)


DEBUG = {"move_pct": 50, "generic_access_pct": 100, "coalescing_pct": 10, "memory_pct": 50}
RELEASE = {"move_pct": 5, "generic_access_pct": 0, "coalescing_pct": 100}


@pytest.mark.parametrize(
    ("old", "new", "named", "warning"),
    [
        (DEBUG, RELEASE, "debug build (-G) to optimised build", "The baseline is a debug build (-G) and the target is"),
        (RELEASE, DEBUG, "optimised build to debug build (-G)", "The target is a debug build (-G) and the baseline is"),
        (DEBUG, {"coalescing_pct": 100}, "the baseline is a debug build (-G)", "The target has no opcode counts"),
        (DEBUG, DEBUG | {"coalescing_pct": 100}, "coalescing 10% to 100%", "Both sides are debug builds"),
    ],
)
def test_a_debug_build_on_one_side_is_the_cause_and_on_any_a_warning(tmp_path, old, new, named, warning):
    total = rows(before_after(tmp_path, [counter_run(93e6, signals=old)], [counter_run(1e6, signals=new)]))["(total)"]
    assert total.cause == named
    assert sum(warning in text for text in total.warnings) == 1


def test_a_division_is_named_before_the_operations_that_it_took(tmp_path):
    slow = {"divisions": 4e6, "division_pct": 55, "special_functions": 4e6, "special_pct": 30, "compute_pct": 80}
    fast = {"divisions": 0, "division_pct": 0, "special_functions": 0}
    old, new = (
        [counter_run(ns, rates=[Rate("flop", per_s, "measured")], signals=signals)]
        for ns, per_s, signals in ((2e6, 1e12, slow), (1e6, 2e11, fast))
    )
    assert (
        rows(before_after(tmp_path, old, new))["k"].cause == "divisions 4M to 0; floating-point operations 2G to 200M"
    )


@pytest.mark.parametrize(
    ("slow", "fast", "named"),
    [
        ({"special_functions": 8e6, "special_pct": 90}, {"special_functions": 4e6}, "special-function instructions 8M"),
        ({"shared_load_bytes": 4, "shared_pct": 70}, {"shared_load_bytes": 16}, "bytes per shared load 4 B to 16 B"),
        ({"load_bytes": 4, "load_store_pct": 80}, {"load_bytes": 16}, "bytes per global load 4 B to 16 B"),
        ({"barrier_stall_pct": 58}, {"barrier_stall_pct": 10}, "barrier stalls 58% to 10%"),
        ({"atomic_pct": 90}, {"atomic_pct": 10}, "atomic unit 90% to 10% of peak"),
        ({"atomic_access_pct": 50, "memory_stall_pct": 90}, {"atomic_access_pct": 3}, "atomic accesses 50% to 3"),
        ({"tail_pct": 45, "waves": 1.1}, {"tail_pct": 0, "waves": 1}, "room left by the last wave 45% to 0%"),
    ],
)
def test_what_the_advice_cures_can_be_the_cause(tmp_path, slow, fast, named):
    assert cause(tmp_path, slow, fast).startswith(named)
