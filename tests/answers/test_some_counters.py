"""Studies in which `counters: {best, top}` left variants and kernels without counters."""

from dataclasses import replace

import pytest

from roofsweep.analysis.compare.comparing import compare_pair
from roofsweep.analysis.compare.gate import gate
from roofsweep.analysis.compare.ranking import contests
from roofsweep.analysis.kernel.diagnosis import VariantDiagnosis
from roofsweep.analysis.kernel.speed_of_light import stored_system_speed_of_light
from roofsweep.store.query import view
from roofsweep.study.settings import Limit
from tests.support.commands import roofsweep
from tests.support.some_counters import LAUNCHES, counters, entry, timing
from tests.support.studies import make_study


def said(*arguments):
    return " ".join(roofsweep(*arguments).split())


def test_counter_runs_of_different_kernels_all_show_and_the_timer_weighs_them(tmp_path):
    study = make_study(tmp_path, [entry("a", *timing(), counters({"gemm": 90}), counters({"norm": 30}))])
    assert view(study, "kernels", "a").set_index("kernel").total_ns.to_dict() == {"gemm": 6e5, "norm": 3e5, "copy": 1e5}
    assert set(view(study, "roofline", "a").kernel) == {"gemm", "norm"}
    assert study.variant("a").warnings == []
    for (row,) in (stored_system_speed_of_light(study, "a"), VariantDiagnosis(study, "a").system_speed_of_light):
        assert (row.figure.pct_of_peak, row.covered_pct) == pytest.approx((70, 90))
    assert "No bound is known for 1 kernel. Counters were taken for only 2 kernels: raise `top`" in said(
        "show", tmp_path, "a"
    )
    assert "raise `top`" in said("show", tmp_path, "a", "--kernel", "copy")
    assert "raise `top`" not in said("show", tmp_path, "a", "--kernel", "gemm")


def test_a_whole_run_displaces_the_parts(tmp_path):
    whole = counters({"gemm": 40, "norm": 40, "copy": 40}, whole=True)
    study = make_study(tmp_path, [entry("a", *timing(), counters({"gemm": 90}), whole)])
    ((figure, covered_pct),) = stored_system_speed_of_light(study, "a")
    assert (figure.pct_of_peak, covered_pct, study.variant("a").warnings) == (40, 100, [])


def test_a_part_is_not_timed_against_a_whole_report(tmp_path):
    report = counters({"gemm": 40, "norm": 40, "copy": 40}, whole=True)
    study = make_study(tmp_path, [entry("report", report), entry("a", *timing(), counters({"gemm": 40}))])
    assert compare_pair(study, "report", "a").total.speedup == pytest.approx(1)


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize(("scale", "pct", "doubt"), [(1.5, 40, None), (20, 3, None), (20, 60, "other work")])
def test_work_is_compared_part_with_part(tmp_path, whole, scale, pct, doubt):
    """At the same share of the roof, twenty times the time is twenty times the work."""
    slow = counters(dict.fromkeys(LAUNCHES if whole else ["gemm", "norm"], pct), scale, whole)
    entries = [entry("t=1", *timing(scale), slow), entry("t=2", *timing(), counters({"gemm": 60}))]
    (contest,) = contests(make_study(tmp_path, entries))
    assert (contest.doubt and contest.doubt.kind) == doubt
    assert not doubt or "20 times the floating-point operations" in contest.doubt.reason


@pytest.mark.parametrize(
    ("mixed", "whole", "has_cause"), [(False, True, True), (True, False, True), (True, True, False)]
)
def test_a_few_launches_of_several_shapes_explain_nothing_against_all(tmp_path, mixed, whole, has_cause):
    slow = counters({"gemm": 30}, 2, whole, conflicts=8e5)
    entries = [entry("a", *timing(2, mixed), slow), entry("b", *timing(1, mixed), counters({"gemm": 60}))]
    study = make_study(tmp_path, entries)
    gemm = next(row for row in compare_pair(study, "a", "b").kernels if row.label == "gemm")
    assert ("bank conflicts" in (gemm.cause or "")) == has_cause
    assert ("lack some of the shapes" in " ".join(study.variant("b").warnings)) == mixed


def limited(study, **limit):
    return gate(study.with_settings(compare=replace(study.settings.compare, limits={"bank_conflicts": Limit(**limit)})))


def test_a_limit_says_which_kernels_it_could_not_check(tmp_path):
    after = counters({"gemm": 60, "norm": 60}, conflicts=9)
    entries = [entry("a", *timing(), counters({"gemm": 60}, conflicts=5)), entry("b", *timing(), after)]
    outcome = limited(make_study(tmp_path, entries), growth=0.1)
    assert [remark.text for remark in outcome.regressions] == ["gemm bank_conflicts is 9, up from 5 by more than 10%."]
    unchecked = " ".join(remark.text for remark in outcome.warnings)
    assert "unchecked for norm. Counters were taken for only 1 kernel: raise `top`" in unchecked
    assert "unchecked for copy." in unchecked


@pytest.mark.parametrize(("best", "cure"), [(1, "raise `best`"), (0, "the baseline alone: raise `best`")])
def test_a_variant_without_counters_is_no_failure_and_says_how_to_get_them(tmp_path, best, cure):
    whole = counters(dict.fromkeys(LAUNCHES, 40), whole=True)
    study = make_study(tmp_path, [entry("a", *timing(), whole, best=best), entry("b", *timing(), best=best)])
    assert gate(study).exit_status == 0
    assert cure in said("show", tmp_path, "b")
    assert cure not in said("show", tmp_path, "a")
    (broken,) = limited(study, max=1).broken
    assert cure in broken.text


def test_a_kernel_that_the_counter_run_did_not_find_is_named(tmp_path):
    part = replace(counters({"gemm": 60}), confined_to=["gemm", "norm"])
    (warning,) = make_study(tmp_path, [entry("a", *timing(), part)]).variant("a").warnings
    assert warning.startswith("The counter run did not find norm")
