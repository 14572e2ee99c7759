"""Headroom is against what bounds a kernel, and a figure that cannot be true cannot give a bound."""

import pytest

from roofsweep import open_study
from roofsweep.analysis.kernel.advice import advise
from roofsweep.analysis.kernel.bound import find_bound
from tests.support.commands import CASES, imported, roofsweep
from tests.support.counted import counted, kernel, rates
from tests.support.studies import make_study


def bound_of(folder):
    with open_study(folder) as study:
        (row,) = study.query("SELECT bound, speedup_left FROM bounds").itertuples(index=False, name=None)
        return row


def test_a_saturated_l1_has_nothing_left(tmp_path):
    assert bound_of(imported(tmp_path, CASES / "ncu_l1_saturated.csv")) == ("L1-bound", pytest.approx(1, abs=0.01))


def test_the_headroom_of_a_busy_unit_is_its_own_and_not_the_nearest_roofs():
    bound = find_bound(rates(inst=6, dram=2), {"l1_pct": 80})
    assert bound.speedup_left == 1.25
    assert bound.sentence == "L1-bound: 80% busy, 1.2x left for this work; 6% of the instruction roof."


def test_with_no_unit_near_its_peak_the_fullest_limits_the_headroom():
    assert find_bound(rates(inst=10, dram=2), {"l2_pct": 50, "memory_pct": 50}).speedup_left == 2


def test_there_is_no_headroom_where_memory_was_not_measured():
    bound = find_bound(rates(fp32=1), {})
    assert (bound.name, bound.speedup_left, bound.pct_of_roof) == (None, None, 1)


@pytest.mark.parametrize(
    "over",
    [
        kernel(l1=150, inst=10, dram=5),
        kernel(l1=150, inst=10, dram=5, signals={"l1_pct": 100, "memory_pct": 150}),
        kernel(inst=10, dram=5, signals={"l2_pct": 147}),
    ],
)
def test_a_figure_far_above_its_peak_gives_no_bound_headroom_or_advice(over):
    bound = find_bound(over.rates, over.signals)
    assert (bound.name, bound.speedup_left, advise(over, bound)) == (None, None, [])
    assert "cannot give a bound" in bound.caveat


def test_another_unit_near_its_peak_still_gives_the_bound():
    assert find_bound(rates(l1=150, dram=90), {}).name == "DRAM-bound"


def test_a_figure_above_its_roof_is_warned_of_on_the_first_screen(tmp_path):
    make_study(tmp_path, {"a": [counted(kernel(l1=150, inst=10))]})
    assert "step in a is above the L1 roof, at 150% of it" in roofsweep("show", tmp_path)
    assert bound_of(tmp_path) == (None, None)


def test_amd_l1_traffic_is_no_more_than_its_instructions_could_move(tmp_path):
    with open_study(imported(tmp_path, CASES / "rocprof_l1_above_roof")) as study:
        (row,) = study.kernels(columns=["l1_per_s"]).itertuples()
    instructions, lanes, widest = 800_000, 64, 16
    assert row.l1_per_s * row.total_ns / 1e9 <= instructions * lanes * widest
    assert (row.bound, row.pct_of_roof) == ("L1-bound", pytest.approx(75))


def test_no_kernel_both_has_and_lacks_a_bound(tmp_path):
    said = roofsweep("show", imported(tmp_path / "a", CASES / "ncu_bound_and_no_bound.csv"))
    assert ("latency-bound" in said, "No bound is known" in said) == (True, False)
    make_study(tmp_path, {"a": [counted(kernel(fp32=1))]})
    said = roofsweep("show", tmp_path)
    assert ("nearest roof" in said, "No bound is known for 1 kernel. Nothing shows how near memory" in said) == (
        False,
        True,
    )
