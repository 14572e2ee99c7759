"""A bisection's decisions, on made-up histories of 256 commits. scripts/bench has the figures from more seeds."""

import random
from statistics import fmean

import pytest

from roofsweep.analysis.rounds.bisection import UnusableError
from tests.support.bisecting import simulate, stepped


def planted(factor, seeds, **options):
    places = [random.Random(-seed).randint(1, 256) for seed in range(seeds)]
    outcomes = [simulate(stepped({at: factor}), 0.02, seed, **options) for seed, at in enumerate(places)]
    return fmean(one.names(at) for one, at in zip(outcomes, places, strict=True)), fmean(one.runs for one in outcomes)


@pytest.mark.parametrize(("factor", "seeds", "drift"), [(1.1, 300, 0), (1 / 1.1, 50, 0), (1.1, 100, 0.05)])
def test_a_tenth_at_two_percent_of_noise_is_named_within_a_hundred_runs(factor, seeds, drift):
    named, runs = planted(factor, seeds, drift=drift)
    assert named >= 0.98
    assert runs <= 100


def test_slow_outliers_cost_runs_and_not_the_answer():
    assert planted(1.1, 50, outliers=1 / 30)[0] >= 0.96


@pytest.mark.parametrize("commits", [1, 2, 3, 9])
def test_a_step_is_found_at_every_place(commits):
    assert all(simulate(stepped({at: 1.1}, commits), 0.001, at).names(at) for at in range(1, commits + 1))


def test_equal_ends_are_all_that_is_measured():
    found, runs, *_ = simulate(stepped({100: 1.3, 200: 1 / 1.3}), 0.001, 0)
    assert (found.kind, found.step, runs) == ("same", None, 6)


def test_noise_that_hides_the_difference_is_not_called_no_difference():
    kinds = [simulate(stepped({100: 1.03}), 0.2, seed).finding.kind for seed in range(20)]
    assert kinds.count("unclear") >= 19
    assert "same" not in kinds


@pytest.mark.parametrize("noise", [0.001, 0.02])
def test_a_creep_has_no_culprit(noise):
    times = [1.35 ** (commit / 256) for commit in range(257)]
    assert {simulate(times, noise, seed).finding.kind for seed in range(20)} == {"gradual"}


def test_of_two_equal_steps_the_first_is_named():
    assert simulate(stepped({40: 1.1, 200: 1.1}), 0.001, 0).names(40)


def test_a_small_step_does_not_pass_for_a_large_one():
    assert simulate(stepped({40: 1.05, 200: 1.3}), 0.001, 0).names(200)


def test_a_step_after_a_creep_is_found():
    assert simulate(stepped(dict.fromkeys(range(1, 101), 1.001) | {200: 1.12}), 0.001, 0).names(200)


def test_a_row_of_broken_commits_is_stepped_round_without_trying_each():
    outcome = simulate(stepped({200: 1.1}), 0.001, 0, broken=range(70, 180))
    assert outcome.names(200)
    assert 0 < outcome.skipped <= 3


def test_broken_commits_that_hide_the_step_give_their_range():
    found = simulate(stepped({102: 1.1}), 0.001, 0, broken=range(100, 105)).finding
    assert (found.kind, found.step.old, found.step.new) == ("hidden", 99, 105)
    assert simulate(stepped({2: 1.1}, 3), 0.001, 0, broken=[1, 2]).finding.step[:2] == (0, 3)


def test_a_broken_end_is_an_error():
    with pytest.raises(UnusableError):
        simulate(stepped({100: 1.1}), 0.001, 0, broken=[256])
