"""Which points of a large space to try next: those where a model of the results so far expects the most gain."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from roofsweep.analysis.rounds.surrogate import exploit, explore

_BATCH = 20
_LARGEST_BATCH = 200
_MOST_SCORED = 20_000
_SPREAD_CHOICE = 8
_LEADERS = 8
_EXPLORING_SHARE = 0.7
_LONG_SEARCH = 140

Features = NDArray[np.float32]
Rows = NDArray[np.intp]


def next_picks(
    features: Features, tried: Mapping[int, float | None], candidates_left_to_pick: int, seed: int
) -> list[int]:
    """The next batch of rows. `tried` has each row's cost, or None where it failed.

    Less is better, and only the order of the costs counts. The same arguments always give the same batch.
    """
    rows = np.array(sorted(tried), dtype=np.intp)
    costs = np.array([tried[row] for row in rows.tolist()], dtype=float)
    costs[~np.isfinite(costs)] = np.inf
    is_free = np.ones(len(features), dtype=bool)
    is_free[rows] = False
    free = np.flatnonzero(is_free)
    batch = _batch(len(rows), candidates_left_to_pick)
    if (size := min(batch, candidates_left_to_pick, len(free))) <= 0:
        return []
    random = np.random.default_rng([seed % 2**64, len(rows)])
    features = _scaled(features)
    if len(rows) < min(batch, _BATCH) / 2 or len(np.unique(costs)) < 2 or not features.size:
        return _spread(features, rows, _sample(free, _SPREAD_CHOICE * size, random), size)
    candidates = _sample(free, _MOST_SCORED, random)
    if len(candidates) < len(free):
        near = _neighbours(features, rows[np.argsort(costs, kind="stable")[:_LEADERS]], is_free, random)
        candidates = random.permutation(np.union1d(candidates[: _MOST_SCORED // 2], near))
    picks: list[int] = []
    exploiting = _exploiting(len(rows), candidates_left_to_pick, size)
    for model, count in ((exploit, exploiting), (explore, size - exploiting)):
        if count:
            places = model(features[rows], costs, features[candidates], count, random)
            picks, candidates = picks + candidates[places].tolist(), np.delete(candidates, places)
    return picks


def _exploiting(tried: int, left: int, size: int) -> int:
    """How many of a batch go to the best region so far. Spent there too early, a budget never finds a better one."""
    if tried >= _EXPLORING_SHARE * (tried + left) - size / 2:
        return round(0.8 * size)
    # A long search may be stopped at any time.
    return round((0.5 if tried >= _LONG_SEARCH else 0.15) * size)


def _batch(tried: int, left: int) -> int:
    """The size of a batch: 4 of a budget of 10, 20 of 200, and later a tenth of all that were tried.

    Each round costs a wait, but teaches the model.
    """
    early = min(round(math.sqrt(2 * max(tried + left, 0))), _BATCH)
    return min(max(early, tried // 10), _LARGEST_BATCH)


def _scaled(features: Features) -> Features:
    """Scales each column from 0 to 1, and drops constant columns."""
    low, high = features.min(axis=0), features.max(axis=0)
    varies = high > low
    scaled = features[:, varies].astype(np.float32, copy=False)
    scaled -= low[varies]
    scaled /= (high - low)[varies]
    return scaled


def _sample(rows: Rows, most: int, random: np.random.Generator) -> Rows:
    """At most `most` rows in a random order, which later breaks ties."""
    return random.choice(rows, min(most, len(rows)), replace=False)


def _spread(features: Features, tried: Rows, candidates: Rows, size: int) -> list[int]:
    """From each few random points, picks the farthest from earlier picks. The farthest of all would be corners."""
    chosen = tried.tolist()
    for few in np.array_split(candidates, size):
        distances = np.abs(features[few, None] - features[chosen]).sum(axis=2).min(axis=1, initial=np.inf)
        chosen.append(int(few[distances.argmax()]))
    return [int(row) for row in chosen[len(tried) :]]


def _neighbours(features: Features, leaders: Rows, is_free: NDArray[np.bool_], random: np.random.Generator) -> Rows:
    """The untried points that differ from each of the best in the fewest features, which a sample would miss."""
    most = _MOST_SCORED // 2 // len(leaders)
    jitter = np.where(is_free, random.random(len(features), dtype=np.float32), np.inf)
    found = []
    for leader in leaders:
        differences = jitter.copy()
        for column in features.T:
            differences += column != column[leader]
        found.append(np.argpartition(differences, most)[:most])
    return np.concatenate(found)
