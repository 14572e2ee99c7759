"""Where a series of nights changes, and whether it stands above its baseline. Pure: numbers in, positions out.

One night is one sample, since its runs share that night's machine. ruptures proposes the change points, and each
must then pass a t-test that pays for the places, the nights and the series in which it was looked for.
"""

import math
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
import scipy  # which loads `special` at its first use
from numpy.typing import NDArray

FEWEST_NIGHTS = 4
BASELINE_NIGHTS = 60

_CHANCE = 0.05
_PENALTY = 3
_LEAST_NOISE = 1e-4
_MEDIAN_MOVE = 0.954  # between two nights, in standard deviations of one
_PLAUSIBLE = 6  # variances: how much worse another place for a step may fit
_SLOPE_MARGIN = 4  # variances: how much better a step must fit than one slope
_RAMP_MARGIN = 6  # variances: how much better the best of many ramps must fit than the step
_SHORTEST_RAMP = 6
_LONGEST_DOUBT = 7

Numbers = NDArray[np.float64]


class Level(NamedTuple):
    """The mean log cost of this many `nights`, from `first` to `last`."""

    first: int
    last: int
    nights: int
    mean: float


class Shift(NamedTuple):
    """The log cost rose by `rise`, most likely on the night `at`, and between the nights `after` and `by`."""

    kind: Literal["step", "creep"]
    at: int
    after: int
    by: int
    rise: float


class Course(NamedTuple):
    """`baseline` is what the last level is judged against. `unconfirmed` is how far the latest nights stand from
    that level, if they stand apart but are too few to make one of their own."""

    levels: list[Level]
    shifts: list[Shift]
    baseline: Level
    is_regressed: bool
    unconfirmed: float | None


def course(
    costs: Sequence[float], errors: Sequence[float], threshold: float, accepted: Collection[int] = (), series: int = 1
) -> Course:
    """`costs` are logarithms, less being better, and `errors` their standard errors within each night.

    `accepted` are positions, and `series` says how many are judged together.
    """
    every, bar = np.array(costs), math.log1p(threshold)
    if len(every) < FEWEST_NIGHTS - 1:
        only = Level(0, len(every) - 1, len(every), float(every.mean()))
        return Course([only], [], only, False, None)
    noise = max(float(np.median(np.abs(np.diff(every)))) / _MEDIAN_MOVE, float(np.median(errors)), _LEAST_NOISE)
    alone = _alone(every, noise, bar)
    kept = np.delete(np.arange(len(every)), alone if len(every) - len(alone) >= 2 else [])
    fit = _Fit(every[kept], kept, noise, _CHANCE / len(every) ** 2 / series)
    baseline, is_regressed, creeps = _against_baseline(fit, bar, accepted)
    shifts, (*earlier, last) = _shifts(fit, bar, creeps), fit.levels
    held, latest = fit.in_doubt() if kept[-1] == len(every) - 1 else (last, float(every[-1]))
    if abs(latest - held.mean) <= bar:
        return Course(fit.levels, shifts, baseline, is_regressed, None)
    is_regressed &= latest - baseline.mean > bar  # a cure counts at once
    return Course([*earlier, held], shifts, held if baseline == last else baseline, is_regressed, latest - held.mean)


def _alone(costs: Numbers, noise: float, bar: float) -> list[int]:
    """The nights that are like neither neighbour. But the latest ones confirm each other, if they moved one way."""
    alone = [start for start, end in pairwise(_edges(costs, noise, 1)) if end - start == 1]
    latest = max(set(range(len(costs))) - set(alone), default=0) + 1
    moves = costs[latest:] - costs[latest - 1]
    return alone[: -len(moves)] if len(moves) > 1 and (moves.min() > bar or moves.max() < -bar) else alone


def _edges(costs: Numbers, noise: float, shortest: int) -> list[int]:
    scaled, penalty = (costs - costs.mean()) / noise, _PENALTY * math.log(len(costs))
    if len(costs) < 2 * shortest or scaled @ scaled <= penalty:
        return [0, len(costs)]
    from ruptures import KernelCPD  # which takes a second to import

    return [0, *map(int, KernelCPD("linear", min_size=shortest).fit_predict(scaled, pen=penalty))]


class _Fit:
    """The levels of the nights that do not stand alone. Each differs from the next beyond `chance`."""

    def __init__(self, costs: Numbers, nights: NDArray[np.int_], noise: float, chance: float) -> None:
        self.costs, self.nights, self.chance = costs, nights, chance
        self.edges = _edges(costs, noise, 2)
        self._last_proposed = self.edges[-2]
        while True:
            parts = list(pairwise(self.edges))
            self.levels = [self._level(*part) for part in parts]
            self.freedom = len(costs) - len(parts)
            left = costs - np.repeat([level.mean for level in self.levels], np.diff(self.edges))
            self.variance = max(float(left @ left) / self.freedom, noise**2)
            doubts = [self.p_value(*pair) for pair in pairwise(self.levels)]
            if max(doubts, default=0) < chance:
                break
            del self.edges[1 + doubts.index(max(doubts))]

    def _level(self, start: int, end: int) -> Level:
        return Level(
            int(self.nights[start]), int(self.nights[end - 1]), end - start, float(self.costs[start:end].mean())
        )

    def in_doubt(self) -> tuple[Level, float]:
        """The last level up to a recent change point that failed its test, and the mean from there on."""
        start, edge = self.edges[-2], self._last_proposed
        if edge == start or len(self.costs) - edge > _LONGEST_DOUBT:
            return self.levels[-1], self.levels[-1].mean
        return self._level(start, edge), float(self.costs[edge:].mean())

    def error(self, one: Level, other: Level) -> float:
        return math.sqrt(self.variance * (1 / one.nights + 1 / other.nights))

    def p_value(self, one: Level, other: Level) -> float:
        return 2 * float(scipy.special.stdtr(self.freedom, -abs(one.mean - other.mean) / self.error(one, other)))

    def between(self, first: int, last: int) -> Shift:
        """The change from one level to a later one, given by their positions, treated as a creep."""
        old, new = self.levels[first], self.levels[last]
        after, by = (old.first + old.last) // 2, (new.first + new.last + 1) // 2
        return Shift("creep", new.first, after, by, new.mean - old.mean)

    def into(self, level: int) -> Shift:
        """The change from the level before. It is a step unless a slope fits about as well."""
        start, edge, end = self.edges[level - 1 : level + 2]
        costs, shift = self.costs[start:end], self.between(level - 1, level)
        places = np.arange(len(costs))
        steps = _explained(places[None, :] >= places[1:, None], costs) / self.variance
        own = steps[edge - start - 1]
        slope = _explained(places[None, :], costs)[0] / self.variance
        if slope > own - _SLOPE_MARGIN or _best_ramp(costs, edge - start) / self.variance > own + _RAMP_MARGIN:
            return shift
        plausible = start + 1 + np.flatnonzero(steps >= own - _PLAUSIBLE)
        return shift._replace(kind="step", after=int(self.nights[plausible[0] - 1]), by=int(self.nights[plausible[-1]]))


def _explained(shapes: NDArray[np.generic], costs: Numbers) -> Numbers:
    """The sum of squares that each row accounts for."""
    centred = shapes.astype(float) - shapes.astype(float).mean(axis=1, keepdims=True)
    return np.asarray((centred @ costs) ** 2 / (centred**2).sum(axis=1))


def _best_ramp(costs: Numbers, edge: int) -> float:
    places, widths = np.arange(len(costs)), _SHORTEST_RAMP * 2 ** np.arange(6)
    ramps = [np.clip((places - edge + 0.5) / width + share, 0, 1) for width in widths for share in (0.25, 0.5, 0.75)]
    return float(_explained(np.array(ramps), costs).max())


def _against_baseline(fit: _Fit, bar: float, accepted: Collection[int]) -> tuple[Level, bool, list[tuple[int, int]]]:
    """The baseline rolls: it is the best of the recent levels. But it stays put while a regression stands.

    Also gives the positions of the baseline and the level with which each regression began.
    """
    levels, floor, base, is_regressed, begun = fit.levels, 0, 0, False, []
    resets = {sum(level.first <= night for level in levels[1:]) for night in accepted}
    for at, level in enumerate(levels):
        if at in resets or not at:
            floor, base, is_regressed = at, at, False
            continue
        if not is_regressed:
            recent = [own for own in range(floor, at) if level.first - levels[own].last <= BASELINE_NIGHTS]
            base = min(recent, key=lambda own: levels[own].mean, default=at - 1)
        is_above = level.mean - levels[base].mean > bar and fit.p_value(levels[base], level) < fit.chance
        begun += [(base, at)] if is_above and not is_regressed else []
        is_regressed = is_above
    return levels[base], is_regressed, begun


def _shifts(fit: _Fit, bar: float, regressions: Sequence[tuple[int, int]]) -> list[Shift]:
    """Steps beyond the threshold; and creep, where slopes and smaller steps add up to as much."""
    moves = {at: fit.into(at) for at in range(1, len(fit.levels))}
    steps = {at: move for at, move in moves.items() if move.kind == "step" and abs(move.rise) > bar}
    stretches: list[tuple[int, int]] = []
    for at in sorted(moves.keys() - steps.keys()):
        goes_on = stretches and stretches[-1][1] == at - 1 and moves[at].rise * moves[at - 1].rise > 0
        stretches.append((stretches.pop()[0] if goes_on else at - 1, at))
    creeps = [one for one in stretches if abs(fit.between(*one).rise) > bar]
    told = {at for first, last in creeps for at in range(first + 1, last + 1)} | steps.keys()
    creeps += [(first, last) for first, last in regressions if last not in told]
    return sorted([*steps.values(), *(fit.between(*one) for one in creeps)], key=lambda shift: shift.at)
