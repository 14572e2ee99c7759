"""Variants that were cut short, and sides that were timed apart."""

from matplotlib.text import Text

from roofsweep.analysis.compare.baselines import steps
from roofsweep.analysis.compare.comparing import compare_pair
from roofsweep.analysis.compare.gate import gate
from roofsweep.figures import canvas
from roofsweep.store.variants import INCOMPLETE, Failure
from roofsweep.views.frames import ranking
from tests.support.figures import comparison, sweep
from tests.support.screens import markdown
from tests.support.studies import make_study, timed, variant


def runs(ns, day=1):
    return [timed({"k": ns + minute}, started=f"2026-01-0{day}T10:0{minute}:00+00:00") for minute in range(3)]


def test_a_variant_that_was_cut_short_is_ranked_but_never_passes_the_gate(tmp_path):
    cut = variant("after", failure=Failure(INCOMPLETE, "2 of 5 runs not run."))
    study = make_study(tmp_path, [(variant("before"), runs(2000)), (cut, runs(1000))])
    assert ranking(study)[["variant", "rank", "status"]].iloc[0].tolist() == ["after", 1, "failed"]
    assert compare_pair(study, "before", "after").total.verdict == "faster"
    assert gate(study).exit_status == 1
    assert steps(study) == [("before", "after")]
    assert "after is incomplete: 2 of 5" in markdown(study)
    with canvas.styled():
        drawn = [draw(study).figure for draw in (comparison, sweep)]
    compared, ranked = (" ".join(text.get_text() for text in figure.findobj(Text)) for figure in drawn)
    assert ("2.00x faster" in compared, "best, incomplete" in ranked) == (True, True)


def test_sides_from_different_days_get_a_warning_in_the_verdict_and_the_gate(tmp_path):
    study = make_study(tmp_path, {"before": runs(1000), "same-day": runs(1000), "later": runs(1000, day=2)})
    assert compare_pair(study, "before", "same-day").total.warnings == ()
    assert "not timed together" in compare_pair(study, "before", "later").total.warnings[0]
    assert [remark.target for remark in gate(study).warnings] == ["later"]
