"""A race: who is repeated, who is dropped, and how that shows."""

import math
from statistics import fmean

import pytest

from roofsweep.analysis.compare.comparing import compare_pair
from roofsweep.analysis.compare.gate import gate
from roofsweep.analysis.compare.ranking import contests
from roofsweep.analysis.rounds.repeats import wanted_finals, wanted_runs
from roofsweep.report.text.overview import markdown
from roofsweep.store.fill.merge import merge
from roofsweep.store.read import Study
from roofsweep.study.settings import Compare, Search
from roofsweep.views import frames
from roofsweep.views.overview import overview
from roofsweep.views.sweep_sheet import place_text
from tests.support import spaces
from tests.support.comparisons import WRONG_ANSWER
from tests.support.repeating import auto_study, automatic, replay, replay_final, simulate, wobbling
from tests.support.studies import make_study, timed

TIMES = {"tile=0": 3, "tile=1": 1, "tile=2": 1.005} | {f"tile={at}": 1 + at / 10 for at in range(3, 10)}


def ten(lucky=1.0):
    runs = {name: [1e6 * time, *wobbling(1e6 * time, 0.004, 29)] for name, time in TIMES.items()}
    runs["tile=1"][0] *= lucky
    return runs


@pytest.fixture(scope="module")
def race(tmp_path_factory):
    return replay(tmp_path_factory.mktemp("race"), ten(lucky=0.95), dict.fromkeys(TIMES, 1))


def test_only_the_baseline_and_those_near_the_best_are_repeated(race):
    assert race[0] == [{"tile=0": 4, "tile=1": 4, "tile=2": 4}, {"tile=1": 7, "tile=2": 7}]


def test_the_run_that_picked_the_winner_is_not_in_its_figures(race):
    _, study = race
    best = contests(study)[0].places[0]
    assert (best.variant, best.runs, best.time_ns) == ("tile=1", 6, pytest.approx(1e6))
    assert compare_pair(study, "tile=0", "tile=1").total.speedup == pytest.approx(3 * math.exp(0.004 / 3))
    assert study.kernel_rows("tile=1")[0].total_ns == pytest.approx(1e6, rel=1e-4)


def test_a_loser_is_dropped_with_its_time_and_is_no_tie_or_failure(race):
    _, study = race
    view, table = overview(study), frames.variants(study).set_index("variant")
    assert (view.answers[0].headline, view.failures, view.warnings) == ("tile=1 is fastest, tied with tile=2", None, [])
    assert list(table.index[table["dropped"]]) == list(table.index[table["stopped"] == "dropped"]) == list(TIMES)[3:]
    assert list(table.loc["tile=3", ["time_ns", "status", "tied"]]) == [pytest.approx(1.3e6), "ok", False]
    assert place_text(study, contests(study)[0].places[2]) == "1.3 ms, dropped"
    text = markdown(view)
    assert "| 3 | tile=3 | 1.3 ms | 2.31x |  | dropped |" in text
    assert "Which of the tied variants comes first is partly luck." in text
    assert "7 of 10 variants dropped out of the race" in text


def test_a_race_keeps_its_figures_in_a_study_that_it_is_copied_to(race, tmp_path):
    _, study = race
    merge(tmp_path / "study.db", study.settings, study.entries()[:2])
    old, new = (compare_pair(one, "tile=0", "tile=1").total for one in (study, Study(tmp_path)))
    assert old == new


def test_nothing_is_dropped_before_the_noise_is_known_or_under_a_gate(tmp_path):
    first = {name: runs[:1] for name, runs in ten().items()}
    assert not any(place.dropped for place in contests(auto_study(tmp_path, first))[0].places)
    assert wanted_runs(auto_study(tmp_path, first, compare=Compare(gate=True))) == dict.fromkeys(TIMES, 3)


def test_a_gate_after_a_race_says_that_it_goes_by_one_run(race):
    assert "under 3 runs per side" in gate(race[1], [("tile=0", "tile=9")]).warnings[0].text


def test_a_newcomer_from_a_search_challenges_the_winner(tmp_path):
    runs = {name: own[: 7 if at < 3 else 1] for at, (name, own) in enumerate(ten().items())}
    study = auto_study(tmp_path, runs | {"tile=10": [0.9e6], "tile=11": [1.4e6]}, search=Search(100))
    assert wanted_runs(study) == {"tile=10": 4}


def test_a_small_search_repeats_everything(tmp_path):
    study = auto_study(tmp_path, {"tile=0": [1e6], "tile=1": [5e6]}, search=Search(100))
    assert wanted_runs(study) == {"tile=0": 3, "tile=1": 3}


def test_each_problem_has_its_own_race(tmp_path):
    runs = {f"n={n},tile={tile}": [1e6 * n * (10 - tile)] for n, tiles in ((1, 9), (2, 2)) for tile in range(tiles)}
    wanted = {"n=1,tile=0": 4, "n=1,tile=8": 4}
    assert wanted_runs(auto_study(tmp_path, runs, problem=["n"])) == {"n=2,tile=0": 3, "n=2,tile=1": 3}
    runs |= {name: wobbling(runs[name][0], 0.001, 3) for name in ("n=2,tile=0", "n=2,tile=1")}
    assert wanted_runs(auto_study(tmp_path, runs, problem=["n"])) == wanted


def test_a_stand_in_is_repeated_for_a_failed_baseline(tmp_path):
    entries = [(automatic(f"tile={at}"), [timed({"k": 1e6 * (10 - at)})]) for at in range(1, 10)]
    study = make_study(tmp_path, [(automatic("tile=0", failure=WRONG_ANSWER), []), *entries])
    assert wanted_runs(study) == {"tile=1": 4, "tile=9": 4}


def test_a_most_of_three_runs_leaves_none_to_spare(tmp_path):
    rounds, study = replay(tmp_path, ten(), dict.fromkeys(TIMES, 1), span=(3, 3))
    assert rounds == [dict.fromkeys(["tile=0", "tile=1", "tile=2"], 3)]
    assert compare_pair(study, "tile=0", "tile=1").total.verdict == "faster"


def test_equal_variants_cost_less_than_fixed_repeats_and_none_is_called_faster():
    outcomes = [simulate({f"v{at}": 1 for at in range(100)}, 0.01, seed) for seed in range(10)]
    assert fmean(one.runs_a_variant for one in outcomes) < 6
    assert {one.against_baseline(one.best).verdict for one in outcomes} <= {"same", "inconclusive"}


def settled_race():
    return {name: own[: {"tile=0": 4, "tile=1": 7, "tile=2": 7}.get(name, 1)] for name, own in ten().items()}


@pytest.mark.parametrize(
    ("afresh", "headline"), [(1.008e6, "tile=1 is fastest, tied with tile=2"), (1.1e6, "tile=2 is fastest")]
)
def test_a_final_gives_the_figures_and_the_race_the_order_unless_it_is_refuted(tmp_path, afresh, headline):
    fresh = {"tile=1": wobbling(afresh, 0.004, 6), "tile=2": wobbling(1.005e6, 0.004, 6)}
    rounds, study = replay_final(tmp_path, settled_race(), fresh)
    (answer,) = overview(study).answers
    assert (rounds, answer.headline) == ([{"tile=1": 6, "tile=2": 6}], headline)
    assert {place.variant for place in contests(study)[0].places[:2]} == set(fresh)
    assert "the figures of 2 finalists come from fresh runs" in " ".join(answer.explanation)
    assert frames.variants(study).set_index("variant").loc["tile=1", "time_ns"] == pytest.approx(afresh)
    assert study.kernel_rows("tile=1")[0].total_ns == pytest.approx(afresh, rel=1e-4)


def test_a_final_that_was_cut_short_goes_on_and_counts_from_three_runs(tmp_path):
    runs = settled_race()
    runs["tile=1"] += [2e6] * 2
    study = auto_study(tmp_path, runs, finals={"tile=1": 2})
    assert (wanted_runs(study), wanted_finals(study)) == ({}, {"tile=1": 6, "tile=2": 6})
    assert contests(study)[0].places[0].time_ns == pytest.approx(1e6)


def test_a_clear_winner_needs_no_final(tmp_path):
    runs = settled_race() | {"tile=2": [1.2e6]}
    assert wanted_finals(auto_study(tmp_path, runs)) == {}


def test_the_first_of_equal_variants_is_not_flattered_and_none_exceeds_max():
    outcomes = [simulate({f"v{at}": 1 for at in range(20)}, 0.05, seed) for seed in range(60)]
    winners = [one.samples[one.best] for one in outcomes]
    assert abs(fmean(math.log(one.time_ns / 1e6) for one in winners)) < 0.007
    assert sum(one.interval_ns[0] < 1e6 < one.interval_ns[1] for one in winners) >= 54
    assert max(len(one.runs[name] + one.fresh[name]) for one in outcomes for name in one.fresh) <= 30


def test_a_clear_winner_is_not_flattered():
    times = {f"v{at}": 1.6 - 0.05 * at for at in range(13)}
    outcomes = [simulate(times, 0.02, seed) for seed in range(200)]
    assert fmean(math.log(one.samples[one.best].time_ns / 1e6 / times[one.best]) for one in outcomes) > -0.002


@pytest.mark.parametrize("name", spaces.NAMES)
def test_a_whole_space_takes_little_over_one_run_a_variant(name):
    space = spaces.load(name)
    times = {str(at): time for at, time in enumerate(space.times) if time}
    outcome = simulate(times, 0.01, seed=0)
    assert outcome.runs_a_variant <= 1.2
    assert times[outcome.best] <= 1.02 * space.best
