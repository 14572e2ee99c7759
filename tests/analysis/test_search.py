"""The search's picks, on made-up spaces and on real ones."""

from itertools import product
from statistics import fmean, median

import numpy as np
import pytest

from roofsweep.analysis.rounds.search import next_picks
from tests.support import spaces

GRID = np.array(list(product(range(10), repeat=3)), dtype=np.float32)
BOWL = [1 + float(((point - (7, 2, 4)) ** 2).sum()) for point in GRID]


def test_the_real_spaces_end_near_their_best():
    """One miss moves a mean of so few seeds by over a percent. scripts/bench has thirty, and the target of 1.5%."""
    found = []
    for timed in map(spaces.load, spaces.NAMES):
        features = spaces.as_space(timed).features()
        found += [spaces.excess(timed.times, spaces.searched(features, timed.times, 200, seed)) for seed in range(2)]
    assert median(found) <= 0.01
    assert fmean(found) <= 0.03


def test_the_same_results_give_the_same_batch_in_any_order_and_another_seed_another():
    tried = {row: BOWL[row] for row in next_picks(GRID, {}, 200, 0)}
    picks = next_picks(GRID, tried, 180, 0)
    assert len(set(picks) - set(tried)) == len(tried) == 20
    assert next_picks(GRID, dict(reversed(tried.items())), 180, 0) == picks
    assert next_picks(GRID, {}, 200, 1) != list(tried)


@pytest.mark.parametrize(("tried", "left", "size"), [(0, 10, 4), (0, 1, 1), (20, 0, 0), (400, 400, 40), (997, 50, 3)])
def test_a_batch_fits_the_budget_and_the_space(tried, left, size):
    picks = next_picks(GRID, dict(enumerate(BOWL[:tried])), left, 0)
    assert len(picks) == len(set(picks) - set(range(tried))) == size


def test_failures_teach_it_to_keep_away():
    times = [None if point[0] + point[1] > 9 else time for point, time in zip(GRID, BOWL, strict=True)]
    tried = spaces.searched(GRID, times, 80, 0)
    assert spaces.excess(times, tried) == 0
    assert list(tried.values()).count(None) / len(tried) < 0.75 * times.count(None) / len(times)


@pytest.mark.parametrize("cost", [None, 1.0, float("nan")])
@pytest.mark.parametrize("features", [GRID, np.zeros((1000, 1), dtype=np.float32)])
def test_with_nothing_to_learn_from_it_goes_on_spreading(features, cost):
    assert len(set(next_picks(features, dict.fromkeys(range(20), cost), 180, 0)) - set(range(20))) == 20


def test_a_space_too_large_to_score_is_searched_near_the_best():
    grid = np.indices((8,) * 6).reshape(6, -1).T.astype(np.float32)
    times = (1 + np.abs(grid - (7, 2, 4, 0, 5, 3)).sum(axis=1)).tolist()
    assert spaces.excess(times, spaces.searched(grid, times, 160, 0)) == 0
