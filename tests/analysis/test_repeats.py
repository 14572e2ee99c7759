"""Automatic repeats: what the looks cost, and which runs a study asks for."""

import math
from collections import Counter
from statistics import fmean

import pytest
from scipy.stats import t as student

from roofsweep.analysis.compare.comparing import compare_pair
from roofsweep.analysis.compare.gate import gate
from roofsweep.analysis.compare.ranking import contests
from roofsweep.analysis.compare.statistics import TAIL, Sample, estimate
from roofsweep.analysis.compare.wording import finding
from roofsweep.analysis.rounds.repeats import wanted_runs
from roofsweep.store.fill.merge import merge
from roofsweep.store.read import Study
from roofsweep.store.variants import INCOMPLETE, NOT_RUN, Failure, VariantRuns
from roofsweep.study.repeats import first_runs, looks
from roofsweep.study.settings import Compare
from roofsweep.views.answer import answer
from tests.support.comparisons import WRONG_ANSWER, counter_run
from tests.support.repeating import AUTO, auto_study, automatic, replay, replay_final, simulate, wobbling
from tests.support.studies import make_study, timed, variant

GATED = Compare(gate=True)


def profiles(ns, noise, runs):
    return [timed({"k": one}) for one in wobbling(ns, noise, runs)]


@pytest.mark.parametrize(
    ("span", "expected"),
    [
        (AUTO, (3, 6, 10, 17, 30)),
        ((5, 20), (5, 10, 20)),
        ((4, 4), (4,)),
        ((3, 4), (3, 4)),
        ((1, 6), (3, 6)),
        ((1, 2), (2,)),
    ],
)
def test_the_looks_share_one_tail(span, expected):
    assert looks(*span) == expected
    assert sum(Sample(runs, 0.0, 1.0, expected).tail for runs in expected) == pytest.approx(TAIL)


def test_only_more_than_eight_ungated_variants_begin_with_one_run():
    cases = [(8, False), (9, False), (9, True)]
    assert [first_runs([4, 30], rivals, gated) for rivals, gated in cases] == [4, 1, 4]


@pytest.mark.parametrize(
    ("runs", "tail"), [(3, 0.004446), (10, 0.003491), (13, 0.003491), (30, 0.008672), (45, 0.008672)]
)
def test_the_interval_is_at_the_level_of_the_last_look_reached(runs, tail):
    found = estimate(*(Sample(runs, mean, 1e-4, looks(*AUTO)) for mean in (0.1, 0.0)), 0.02)
    half = student.ppf(1 - tail, 2 * runs - 2) * math.sqrt(2e-4 / runs)
    assert (found.low, found.high) == pytest.approx((math.exp(0.1 - half), math.exp(0.1 + half)), rel=1e-5)


def simulated(change, noise, seeds):
    outcomes = [simulate({"before": 1, "after": change}, noise, seed) for seed in range(seeds)]
    return Counter(one.found.verdict for one in outcomes), fmean(len(one.runs["after"]) for one in outcomes)


def test_looking_again_buys_no_false_verdicts():
    identical, _ = simulated(1, 0.05, 400)
    assert identical["faster"] + identical["slower"] <= 2
    assert simulated(1.02, 0.02, 400)[0]["slower"] <= 10


@pytest.mark.parametrize(("change", "noise", "most_runs"), [(1.05, 0.02, 15), (1.35, 0.15, 10), (1.1, 0.005, 3.1)])
def test_real_slowdowns_are_found_in_few_runs(change, noise, most_runs):
    verdicts, runs = simulated(change, noise, 300)
    assert verdicts["slower"] >= 297
    assert runs <= most_runs


@pytest.mark.parametrize(
    "times", [{"a": 1, "b": 1.04, "c": 1.01}, {f"v{at}": 1 + 0.012 * ((at + 6) % 12) for at in range(12)}]
)
def test_a_real_study_asks_for_what_the_simulation_does(tmp_path, times):
    outcome = simulate(times, 0.01, seed=1)
    rounds, _ = replay(tmp_path, outcome.runs, outcome.rounds[0])
    assert len(rounds) > 1
    assert rounds == outcome.rounds[1:]
    finals, study = replay_final(tmp_path, outcome.runs, outcome.fresh)
    assert (finals, contests(study)[0].places[0].variant) == (outcome.final_rounds, outcome.best)
    shown = compare_pair(study, *list(times)[:2]).total
    assert (shown.verdict, shown.low, shown.high) == pytest.approx(outcome.found[:1] + outcome.found[2:4])


def test_fixed_repeats_keep_the_plain_interval_and_want_nothing(tmp_path):
    study = make_study(tmp_path, {"before": profiles(1e6, 0.03, 6), "after": profiles(1.03e6, 0.03, 6)})
    row = compare_pair(study, "before", "after").total
    half = student.ppf(0.975, 10) * math.sqrt(2 * 0.03**2 * 6 / 5 / 6)
    assert (row.verdict, row.stopped, row.high) == ("inconclusive", None, pytest.approx(math.exp(half) / 1.03))
    assert wanted_runs(study) == {}


@pytest.mark.parametrize(
    ("counts", "change", "wanted"),
    [
        ((3, 3), 1.05, {"before": 6, "after": 6}),
        ((3, 1), 1.05, {"after": 3}),
        ((5, 4), 1.05, {"before": 6, "after": 6}),
        ((6, 5), 1.05, {"after": 6}),
        ((13, 13), 1.035, {"before": 17, "after": 17}),
        ((13, 13), 1.2, {}),
        ((40, 40), 1.02, {}),
        ((40, 3), 1.05, {"after": 6}),
    ],
)
def test_any_stored_count_goes_on_to_the_next_look(tmp_path, counts, change, wanted):
    runs = {"before": wobbling(1e6, 0.02, counts[0]), "after": wobbling(change * 1e6, 0.02, counts[1])}
    study = auto_study(tmp_path, runs, compare=GATED)
    assert wanted_runs(study) == wanted
    row = compare_pair(study, "before", "after").total
    assert (row.baseline_runs, row.target_runs) == counts


def test_failed_variants_are_given_up_and_unreached_ones_are_not(tmp_path):
    entries = [
        (automatic("base"), profiles(1e6, 0.001, 3)),
        (automatic("wrong", failure=WRONG_ANSWER), []),
        (automatic("crashed", failure=Failure("profile", "exit 1")), profiles(1e6, 0.1, 2)),
        (automatic("unreached", failure=Failure(NOT_RUN, "killed")), []),
        (automatic("begun", failure=Failure(INCOMPLETE, "killed")), profiles(1e6, 0.1, 1)),
    ]
    assert wanted_runs(make_study(tmp_path, entries)) == {"unreached": 3, "begun": 3}


@pytest.mark.parametrize(
    ("baseline", "wanted"),
    [(profiles(1e6, 0.002, 5), {"after": 6}), (profiles(1e6, 0.002, 1), {}), ([counter_run(1e6)], {})],
    ids=["fixed", "one run", "report"],
)
def test_only_the_automatic_side_grows_and_only_if_that_can_help(tmp_path, baseline, wanted):
    entries = [(variant("before"), baseline), (automatic("after"), profiles(1.05e6, 0.02, 3))]
    assert wanted_runs(make_study(tmp_path, entries)) == wanted


def test_runs_that_are_not_pooled_are_made_up_for(tmp_path):
    moved = [timed({"k": 1e6}, device="Other GPU"), *profiles(1e6, 0.001, 2)]
    entries = [(automatic("before"), profiles(2e6, 0.001, 3)), (automatic("after"), moved)]
    assert wanted_runs(make_study(tmp_path, entries)) == {"after": 4}


@pytest.mark.parametrize(
    ("runs", "stop", "words"),
    [(10, "hopeless", "stopped as hopeless"), (30, "max", "stopped at max")],
)
def test_it_says_why_it_stopped(tmp_path, runs, stop, words):
    study = auto_study(tmp_path, {"before": wobbling(1e6, 0.06, runs), "after": wobbling(1.001e6, 0.06, runs)})
    row = compare_pair(study, "before", "after").total
    assert (wanted_runs(study), row.verdict, row.stopped) == ({}, "inconclusive", stop)
    assert f"inconclusive ({words}; about " in finding(row)
    (line,) = answer(study, *contests(study)).explanation
    assert line.startswith("Not settled: the verdict on after, and the tie with after. The repeats stopped")
    (warning,) = gate(study).warnings
    assert "which passes. The repeats stopped" in warning.text


@pytest.mark.parametrize(("second", "tied"), [(1.06, False), (1.002, True)])
def test_a_tie_is_repeated_until_it_is_real_or_gone(tmp_path, second, tied):
    runs = {name: wobbling(1e6 * time, 0.012, 30) for name, time in {"slow": 2, "a": 1, "b": second, "c": 1.5}.items()}
    rounds, study = replay(tmp_path, runs, dict.fromkeys(runs, 3))
    assert rounds[0] == {"a": 6, "b": 6}
    (contest,) = contests(study)
    assert ([place.tied for place in contest.places], contest.unsettled_ties) == ([False, tied, False, False], {})


@pytest.mark.parametrize(("baseline", "wanted"), [(20, {}), (1.15, {"base": 6})])
def test_a_settled_baseline_keeps_pace_only_where_drift_could_turn_its_verdict(tmp_path, baseline, wanted):
    runs = {name: wobbling(1e6 * time, 0.01, 3) for name, time in {"base": baseline, "a": 1, "b": 1.01}.items()}
    assert wanted_runs(auto_study(tmp_path, runs)) == {"a": 6, "b": 6} | wanted


def test_one_that_is_far_behind_goes_no_further_than_its_next_look(tmp_path):
    runs = {"base": wobbling(2e7, 0.01, 3), "best": wobbling(1e6, 0.2, 30), "far": wobbling(1.6e6, 0.3, 6)}
    assert wanted_runs(auto_study(tmp_path, runs)) == {"far": 10}


def test_variants_with_the_very_same_runs_are_not_repeated_for_their_tie(tmp_path):
    shared = wobbling(1e6, 0.02, 3)
    assert wanted_runs(auto_study(tmp_path, {"slow": wobbling(2e6, 0.02, 3), "a": shared, "b": shared})) == {}


def test_a_gate_settles_kernels_and_no_ties(tmp_path):
    def runs(small):
        return [{"large": 1e6 - ns, "small": ns} for ns in wobbling(small, 0.05, 30)]

    every = {"before": runs(2e4), "after": runs(2.3e4)}
    assert replay(tmp_path, every, dict.fromkeys(every, 3))[0] == []
    rounds, study = replay(tmp_path, every, dict.fromkeys(every, 3), compare=GATED)
    assert rounds[0] == {"before": 6, "after": 6}
    assert [remark.text.split()[0] for remark in gate(study).regressions] == ["small"]
    rivals = {"base": wobbling(2e6, 0.01, 3), "a": wobbling(1e6, 0.01, 3), "b": wobbling(1.01e6, 0.01, 3)}
    assert wanted_runs(auto_study(tmp_path, rivals, compare=GATED)) == {}


@pytest.mark.parametrize(
    ("change", "noise", "runs", "statuses"),
    [(1.01, 0.05, 6, [0, 1]), (1, 0.001, 6, [0, 0]), (1.5, 0.01, 6, [3, 3]), (1, 0.001, 2, [0, 1])],
)
def test_an_unsettled_gate_can_be_made_to_fail(tmp_path, change, noise, runs, statuses):
    study = auto_study(tmp_path, {"before": wobbling(1e6, noise, runs), "after": wobbling(change * 1e6, noise, runs)})
    judged = (study.with_settings(compare=Compare(gate=True, inconclusive=way)) for way in ("pass", "fail"))
    assert [gate(one).exit_status for one in judged] == statuses


def test_older_runs_beyond_the_partners_are_not_mixed_with_retakes(tmp_path):
    """The machine was slower when the baseline got its own ten runs, which would hide the regression."""
    runs = {"before": wobbling(2e6, 0.02, 10) + wobbling(1e6, 0.02, 3), "after": wobbling(1.05e6, 0.02, 3)}
    with auto_study(tmp_path, runs, compare=GATED) as first:
        (before, own), after = first.entries()
        retakes = [run._replace(repeat=run.repeat - 10, alongside="after") for run in own[10:]]
        merge(tmp_path / "retaken.db", first.settings, [VariantRuns(before, own[:10] + retakes), after])
    study = Study(tmp_path / "retaken.db")
    row = compare_pair(study, "before", "after").total
    assert (row.baseline_runs, row.speedup) == (3, pytest.approx(1 / 1.05))
    assert wanted_runs(study) == {"after": 6}
    assert len(study.pooled_runs("before", "timing")) == 10
