import gc
import weakref

import pytest

from roofsweep.analysis.compare.baselines import steps
from roofsweep.analysis.compare.comparing import compare_kernels, compare_pair, compare_totals
from roofsweep.analysis.compare.wording import sentence
from roofsweep.errors import StudyError
from roofsweep.model import Kernel, Launch, Profile
from roofsweep.store.fill.merge import merge
from roofsweep.store.read import Study
from roofsweep.store.variants import Declared, VariantRuns
from roofsweep.study.settings import Compare
from roofsweep.views.frames import comparison, comparisons
from tests.support.comparisons import NOISY, STEADY, WRONG_ANSWER, before_after, counter_run, repeats, rows
from tests.support.studies import import_study, make_study, timed, variant

MS = 1e6


def compare(study, baseline, target):
    return comparison(study, baseline, target, "kernel")


def warnings(study):
    return " ".join(rows(study)["(total)"].warnings)


def test_the_public_columns_come_first_with_one_total_a_pair(tmp_path):
    study = make_study(tmp_path, {f"tile={tile}": repeats({"k": MS / tile}) for tile in (1, 4, 16)})
    frame = comparisons(study)
    assert list(frame.columns[:7]) == ["baseline", "target", "kernel", "speedup", "low", "high", "verdict"]
    assert frame[["target", "kernel"]].to_numpy().tolist() == [
        [target, kernel] for target in ("tile=4", "tile=16") for kernel in ("(total)", "k")
    ]
    assert list(frame.speedup) == pytest.approx([4, 4, 16, 16])
    assert ((frame.low < frame.speedup) & (frame.speedup < frame.high) & (frame.verdict == "faster")).all()


def test_moving_work_to_a_new_kernel_is_no_win(tmp_path):
    found = rows(before_after(tmp_path, repeats({"k": 2 * MS, "old": MS}), repeats({"k": MS, "spill": 2 * MS})))
    verdicts = {label: row.verdict for label, row in found.items()}
    assert verdicts == {"(total)": "same", "k": "faster", "old": "removed", "spill": "added"}


def test_a_fusion_is_compared_with_the_sum_of_its_parts(tmp_path):
    old, new = repeats({"scale": [MS] * 3, "add": [2 * MS] * 3}), repeats({"fused": [2 * MS] * 3})
    fused = rows(before_after(tmp_path, old, new, compare=Compare(aliases={"fused": ["scale", "add"]})))["fused"]
    assert (fused.baseline_kernels, fused.baseline_launches, fused.target_launches) == (("scale", "add"), 6, 3)
    assert sentence(fused) == "1.50x faster; 2 kernels became 1"


def test_many_launches_are_still_one_sample(tmp_path):
    found = rows(before_after(tmp_path, [timed({"k": [2 * MS] * 500})], [timed({"k": [MS] * 500})]))["k"]
    assert (found.verdict, found.speedup, found.low) == ("unreplicated", pytest.approx(2), None)


def test_the_median_ignores_a_warm_up_and_the_sum_is_mentioned(tmp_path):
    found = rows(before_after(tmp_path, repeats({"k": [MS] * 4}), repeats({"k": [9 * MS, MS, MS, MS]})))["k"]
    assert (found.statistic, found.verdict, found.summed_speedup) == ("median", "same", pytest.approx(1 / 3))
    assert "Summed, its launches are slower" in found.warnings[0]


def test_launches_of_unequal_work_are_summed(tmp_path):
    old, new = ({"k": [MS, MS, MS, big, big]} for big in (10 * MS, 21.5 * MS))
    found = rows(before_after(tmp_path, repeats(old), repeats(new)))["k"]
    assert (found.statistic, found.verdict, found.speedup) == ("sum", "slower", pytest.approx(0.5))


def test_ratios_that_disagree_over_launch_counts_are_inconclusive(tmp_path):
    study = before_after(tmp_path, repeats({"k": [2 * MS] * 4}), repeats({"k": [MS] * 8}))
    found = rows(study)["k"]
    assert (found.per_launch_speedup, found.summed_speedup) == pytest.approx((2, 1))
    assert (found.verdict, found.runs_needed) == ("inconclusive", None)
    assert "8 launches against the 4 of before, after is 2.00x faster per launch and as fast summed" in warnings(study)


def test_ratios_that_agree_over_launch_counts_stand(tmp_path):
    assert rows(before_after(tmp_path, repeats({"k": [2 * MS] * 4}), repeats({"k": [MS] * 5})))["k"].verdict == "faster"


def test_noise_is_inconclusive_with_the_runs_that_would_settle_it(tmp_path):
    found = rows(before_after(tmp_path, repeats({"k": MS}, NOISY), repeats({"k": 1.04 * MS}, NOISY)))["(total)"]
    assert found.runs_needed > 5
    assert sentence(found) == f"0.96x, inconclusive (about {found.runs_needed} runs would settle it)"


def test_an_existing_report_is_compared_with_the_other_sides_counter_run(tmp_path):
    study = before_after(tmp_path, [counter_run(6 * MS)], [counter_run(3 * MS), *repeats({"k": MS})])
    assert (rows(study)["k"].speedup, warnings(study)) == (pytest.approx(2), "")


def test_unlike_modes_are_a_last_resort_with_a_warning(tmp_path):
    assert "only a counter run" in warnings(before_after(tmp_path, [counter_run(MS)], repeats({"k": MS})))


@pytest.mark.parametrize(
    ("field", "old", "new", "expected"),
    [
        ("device", "A", "B", "different devices (A and B)"),
        ("tool_version", "1", "2", "tool versions (1 and 2)"),
        ("host", "n1", "n2", "hosts (n1 against n2)"),
        ("conditions", {"clock": "base"}, {"clock": "none"}, "clock (base and none)"),
    ],
)
def test_unlike_set_ups_are_warned_of(tmp_path, field, old, new, expected):
    sides = (repeats({"k": MS}, **{field: value}) for value in (old, new))
    assert expected in warnings(before_after(tmp_path, *sides))


def test_outliers_and_launch_limits_are_warned_of(tmp_path):
    limited = variant("after", declared=Declared(kernels={"count": 1}))
    sides = [(variant("before"), repeats({"k": MS})), (limited, repeats({"k": MS}, (*STEADY, 2)))]
    found = warnings(make_study(tmp_path, sides))
    assert "target's runs: run 6 took 2x the median" in found
    assert "limits the launches" in found


def test_a_run_takes_its_slowest_ranks_time(tmp_path):
    old = [[timed({"k": MS}), timed({"k": 4 * MS}, rank=1)]]
    new = [[timed({"k": 2 * MS}), timed({"k": 2 * MS}, rank=1)]]
    assert [row.speedup for row in rows(before_after(tmp_path, old, new)).values()] == pytest.approx([2, 2])


def test_totals_without_launch_counts_are_compared(tmp_path):
    old, new = ([Profile("advisor", [Kernel("k", [Launch(ns, launches=None)])])] for ns in (3 * MS, MS))
    found = rows(before_after(tmp_path, old, new))["k"]
    assert (found.statistic, found.speedup, found.target_launches) == ("sum", pytest.approx(3), None)


def test_launches_below_the_timers_resolution_give_no_ratio(tmp_path):
    old, new = (repeats({"k": [ns] * 3}, (1, 1, 1), resolution_ns=1000) for ns in (1000, 0))
    for row in rows(before_after(tmp_path, old, new)).values():
        assert (row.verdict, row.speedup) == ("inconclusive", None)
        assert "resolution" in row.warnings[0]


def test_variants_that_share_their_runs_are_the_same(tmp_path):
    study = make_study(tmp_path, {"before": repeats({"k": MS}, NOISY)})
    merge(
        study.path, study.settings, [VariantRuns(variant(name), study.runs("before")) for name in ("before", "after")]
    )
    assert {(row.verdict, row.speedup) for row in rows(Study(tmp_path)).values()} == {("same", 1)}


def test_a_baseline_taken_again_alongside_the_target_replaces_its_older_runs(tmp_path):
    drifted = repeats({"k": 1.2 * MS})
    study = make_study(tmp_path, {"before": repeats({"k": MS}), "after": drifted, "again": drifted})
    retaken = [run._replace(alongside="after") for run in study.runs("again")]
    entries = [
        VariantRuns(variant("before"), study.runs("before") + retaken),
        VariantRuns(variant("after"), study.runs("after")),
    ]
    merge(study.path, study.settings, entries)
    assert rows(Study(tmp_path))["(total)"].verdict == "same"


@pytest.mark.parametrize("runs", [[], repeats({"k": MS})])
def test_a_failed_variant_never_wins(tmp_path, runs):
    study = make_study(
        tmp_path, [(variant("before"), repeats({"k": 9 * MS})), (variant("after", failure=WRONG_ANSWER), runs)]
    )
    assert set(compare(study, "before", "after").verdict) == {"inconclusive"}
    assert "The target failed at check: wrong answer." in warnings(study)


def test_a_total_that_lacks_failed_launches_is_no_win(tmp_path):
    found = rows(before_after(tmp_path, repeats({"a": MS, "b": MS}), repeats({"a": MS}, failed_launches=1)))
    assert (found["(total)"].verdict, found["a"].verdict) == ("inconclusive", "same")


def test_two_kernels_of_one_variant_are_compared_by_hand(tmp_path):
    study = make_study(tmp_path, {"all": repeats({"gemm_naive(int)": 3 * MS, "gemm_tiled(int)": MS})})
    assert sentence(compare_kernels(study, "all", "all", "gemm_naive", "tiled").total) == "3.00x faster"
    with pytest.raises(StudyError, match="fits 2 kernels"):
        compare_kernels(study, "all", "all", "gemm", "tiled")
    with pytest.raises(StudyError, match="Did you mean 'gemm_naive'"):
        compare_kernels(study, "all", "all", "gemm_niave", "tiled")


@pytest.mark.parametrize(
    ("names", "baseline", "expected"),
    [
        (["c", "b", "a"], None, [("c", "b"), ("b", "a")]),
        (["c", "b", "a"], "b", [("c", "b"), ("b", "a")]),
        (["b", "a"], "a", [("a", "b")]),
        (["t=1", "t=2", "t=3"], None, [("t=1", "t=2"), ("t=1", "t=3")]),
        (["a,n=1", "a,n=2", "b,n=1", "b,n=2"], None, [("a,n=1", "b,n=1"), ("a,n=2", "b,n=2")]),
    ],
)
def test_steps_chain_workloads_in_the_order_written(tmp_path, names, baseline, expected):
    assert (
        steps(make_study(tmp_path, {name: [timed({"k": MS})] for name in names}, baseline=baseline, origin="sweep"))
        == expected
    )


def test_one_comparison_reads_no_more_of_a_larger_study(tmp_path):
    def statements(count):
        (tmp_path / str(count)).mkdir()
        study, seen = make_study(tmp_path / str(count), {f"t={t}": repeats({"k": MS}) for t in range(count)}), []
        study.db.set_trace_callback(seen.append)
        compare(study, "t=0", "t=1")
        return len(seen)

    assert statements(20) == statements(2)


@pytest.mark.parametrize(
    "after",
    [
        repeats({"k": [MS] * 2, "small": MS / 2}),
        repeats({"k": [2 * MS] * 2, "small": MS}, NOISY),
        repeats({"k": [MS] * 8, "small": [MS] * 2}),
        repeats({"k": [MS / 4] * 3, "small": [MS / 4] * 2}),
        repeats({"k": [2 * MS] * 2, "new": MS / 2}),
        repeats({"other": MS}),
        repeats({"k": MS}, aborted=True),
        [],
    ],
    ids=["faster", "noisy", "counts decide", "counts differ", "replaced", "other kernels", "aborted", "no runs"],
)
def test_the_total_alone_is_that_of_the_full_comparison(tmp_path, after):
    study = before_after(tmp_path, repeats({"k": [2 * MS] * 2, "small": MS}), after)
    assert compare_totals(study, "before", "after") == compare_pair(study, "before", "after").total._replace(cause=None)


def test_what_is_cached_does_not_keep_a_study_alive(tmp_path):
    study = before_after(tmp_path, repeats({"k": MS}), repeats({"k": 2 * MS}))
    comparisons(study)
    alive = weakref.ref(study)
    study.close()
    del study
    gc.collect()
    assert alive() is None


def test_the_flash_attention_pair_matches_despite_its_rename(tmp_path, corpus, package):
    named = {name: corpus / f"ncu/rtx4060ti_2025.4_tensor_flashattn-{name}.ncu-rep" for name in ("before", "after")}
    found = rows(import_study(tmp_path, **named))["fa3db_full_fwd_kernel"]
    assert found.baseline_label == "fa3_fwd_kernel"
    assert sentence(found).startswith("1.41x faster, unreplicated; instructions 139M to 65.4M")


def test_the_iso3dfd_series_is_a_chain_of_matched_kernels(tmp_path, corpus):
    files = sorted(corpus.glob("advisor/full-report/iso3dfd*.json"))
    study, names = import_study(tmp_path, *files), [file.stem for file in files]
    assert steps(study) == [(names[0], names[1]), (names[1], names[2])]
    assert [compare(study, *step).speedup[1] for step in steps(study)] == pytest.approx([1.995, 1.953], abs=0.001)
