"""The decision on a series of nights. scripts/bench/tracking.py has these figures from many more seeds."""

import math

import numpy as np
import pytest

from roofsweep.analysis.history.steps import course
from tests.support.nights import is_step_placed, judged, nightly

QUIET = 0.002


def told(found):
    return [(shift.kind, shift.at, round(math.exp(shift.rise), 2)) for shift in found.shifts]


@pytest.mark.parametrize("of_nights", [True, False])
def test_flat_nights_rarely_have_a_step(of_nights):
    assert sum(bool(judged([1] * 100, 0.02, seed, of_nights).shifts) for seed in range(200)) <= 10


def test_flat_nights_rarely_have_a_step_on_any_night():
    assert sum(any(one.shifts for one in nightly([1] * 100, 0.02, seed)) for seed in range(20)) <= 1


@pytest.mark.parametrize("of_nights", [True, False])
def test_a_small_step_is_placed_within_two_nights(of_nights):
    assert sum(is_step_placed(seed, of_nights) for seed in range(200)) >= 180


def test_a_step_takes_a_second_night_to_confirm():
    first, second = (judged([1] * 8 + [1.3] * nights, QUIET) for nights in (1, 2))
    assert (first.is_regressed, first.shifts) == (False, [])
    assert first.unconfirmed == pytest.approx(math.log(1.3), abs=0.01)
    assert (second.is_regressed, told(second), second.unconfirmed) == (True, [("step", 8, 1.3)], None)
    assert (second.shifts[0].after, second.shifts[0].by) == (7, 8)


def test_a_step_that_noise_leaves_open_is_not_called_steady():
    found = course([0, 0.06, 0.3, 0.36], [0.01] * 4, 0.02)
    assert (found.is_regressed, found.unconfirmed, found.baseline.mean) == (False, pytest.approx(0.3), 0.03)


def test_a_second_night_that_is_worse_still_confirms_the_first():
    assert judged([1] * 20 + [1.3, 1.6], QUIET).is_regressed


@pytest.mark.parametrize("at", [0, 1, 15, 28])
def test_one_bad_night_is_no_step(at):
    found = judged([1] * at + [3] + [1] * (29 - at), 0.01)
    assert (found.is_regressed, found.shifts) == (False, [])


def test_a_step_within_the_threshold_is_none():
    found = judged([1] * 30 + [1.015] * 30, QUIET)
    assert (found.is_regressed, found.shifts) == (False, [])


def test_a_regression_stands_however_old_it_is():
    assert judged([1] * 10 + [1.1] * 300, QUIET).is_regressed
    assert judged([1] * 10 + [1.3] * 100 + [1.1] * 100, QUIET).is_regressed


def test_a_cure_counts_on_its_first_night():
    assert not judged([1] * 10 + [1.1] * 5 + [1], QUIET).is_regressed
    assert judged([1] * 10 + [1.3] * 5 + [1.1], QUIET).is_regressed


def test_a_speed_up_becomes_the_baseline():
    found = judged([1.2] * 10 + [1] * 10 + [1.1] * 10, QUIET)
    assert (found.is_regressed, told(found)) == (True, [("step", 10, 0.83), ("step", 20, 1.1)])


def test_an_accepted_level_is_the_baseline_of_the_next_step():
    truth = [1] * 10 + [1.2] * 10
    assert not judged(truth, QUIET, accepted=[11]).is_regressed
    assert judged(truth, QUIET, accepted=[5]).is_regressed
    later = judged(truth + [1.3] * 2, QUIET, accepted=[11])
    assert (later.is_regressed, round(math.exp(later.baseline.mean), 2)) == (True, 1.2)


def test_creep_is_no_step_and_shuts_the_gate():
    found = judged([1] * 30 + list(np.linspace(1, 1.06, 60)), QUIET)
    assert (found.is_regressed, [shift.kind for shift in found.shifts]) == (True, ["creep"])
    assert not judged(np.linspace(1.06, 1, 60), QUIET).is_regressed


def test_steps_within_the_threshold_add_up_to_creep():
    found = judged([1] * 20 + [1.015] * 20 + [1.03] * 20, QUIET)
    assert (found.is_regressed, told(found)) == (True, [("creep", 40, 1.03)])


def test_the_baseline_rolls():
    assert not judged([1] * 100 + [1.015] * 100 + [1.03] * 100, QUIET).is_regressed


@pytest.mark.parametrize("nights", [1, 2, 3, 4, 50])
def test_nights_without_any_noise_are_steady(nights):
    found = judged([5] * nights, 0)
    assert (found.is_regressed, found.shifts, found.unconfirmed) == (False, [], None)
