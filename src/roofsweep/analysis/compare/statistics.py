"""Whether a difference in time is real. One run is one sample, and the arithmetic is on the logarithms."""

import math
from collections.abc import Iterable, Sequence
from statistics import median
from typing import Literal, NamedTuple

import scipy  # which loads `special` at its first use: single runs need none

from roofsweep.study.repeats import FEWEST_RUNS

Verdict = Literal["faster", "slower", "same", "inconclusive", "unreplicated", "added", "removed"]
Stop = Literal["hopeless", "max", "dropped"]

TAIL = 0.025  # each side of a 95% interval

# Less would give the first looks more, and call noise a change; more would need six runs for a plain slowdown.
_SPENDING = 0.75
_LEAST_HOPE = 0.05
_FEWEST_TO_GIVE_UP = 6
_MAD_TO_DEVIATION = 1.4826
_OUTLIER_DEVIATIONS = 5
_OUTLIER_LEAST = math.log(1.1)
_WIDEST = 700  # what math.exp can take


class Sample(NamedTuple):
    """The mean and the variance of log times. `mean` is None if the timer saw nothing in any run.

    One that grows until it gives an answer has `looks`: the numbers of runs at which it is tested.
    """

    runs: int
    mean: float | None
    variance: float
    looks: tuple[int, ...] = ()

    @property
    def tail(self) -> float:
        """The chance of error that the sample's latest look may spend. All the looks together spend TAIL."""
        if not self.looks:
            return TAIL
        *_, before, last = 0, self.looks[0], *(look for look in self.looks[1:] if look <= self.runs)
        return float(TAIL * (last**_SPENDING - before**_SPENDING) / self.looks[-1] ** _SPENDING)

    @property
    def is_short(self) -> bool:
        """Whether it has yet to reach its first look."""
        return bool(self.looks) and self.runs < self.looks[0]

    @property
    def at_most(self) -> "Sample":
        return self._replace(runs=max(self.runs, *self.looks)) if self.looks else self

    @property
    def time_ns(self) -> float:
        return 0.0 if self.mean is None else math.exp(self.mean)

    @property
    def interval_ns(self) -> tuple[float, float] | tuple[None, None]:
        if self.mean is None or self.runs < FEWEST_RUNS:
            return None, None
        return _interval(self.mean, math.sqrt(self.variance / self.runs), self.runs - 1, self.tail)


class Estimate(NamedTuple):
    """`p_slower` is the p-value of a slowdown beyond the threshold, and `runs_needed` is for each side.

    `stopped` says why automatic repeats left it inconclusive.
    """

    verdict: Verdict
    speedup: float | None = None
    low: float | None = None
    high: float | None = None
    p_slower: float | None = None
    runs_needed: int | None = None
    stopped: Stop | None = None

    @property
    def is_open(self) -> bool:
        """Whether more runs may settle it."""
        return self.verdict == "inconclusive" and self.speedup is not None and not self.stopped


class Crowd(NamedTuple):
    """The noise pooled over many samples: their typical variance, and all their degrees of freedom.

    A few runs cannot bear a correction for many tests alone. They borrow the others' degrees of freedom, and in return
    claim no less than the typical spread.
    """

    typical: float
    freedom: int

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Crowd":
        replicated = [one for one in samples if one.runs >= FEWEST_RUNS]
        typical = median(map(_as_median, replicated)) if len(replicated) > 2 else 0.0
        return cls(typical, sum(one.runs - 1 for one in replicated))

    def is_slower(self, quick: Sample, slow: Sample, threshold: float, tests: int) -> bool:
        """Whether `slow` is slower than `quick`, both by their own test and when corrected for this many `tests`."""
        lag = (slow.mean or 0) - (quick.mean or 0) - math.log1p(threshold)
        error, freedom = _welch(quick, slow)
        wider, _ = _welch(*(one._replace(variance=max(one.variance, self.typical)) for one in (quick, slow)))
        borrowed = max(self.freedom - (quick.runs - 1) - (slow.runs - 1), 0)
        tail = _tail(quick, slow)
        return bool(
            scipy.special.stdtr(freedom, -lag / error) < tail
            and scipy.special.stdtr(freedom + borrowed, -lag / wider) < tail / tests
        )


def sample(times_ns: Sequence[float], step_ns: float) -> Sample:
    """`step_ns` is the timer's resolution: runs that it cannot tell apart do not have a spread of zero."""
    runs = len(times_ns)
    if not any(times_ns):
        return Sample(runs, None, 0.0)
    logs = [math.log(time or min(step_ns / 2, *filter(None, times_ns))) for time in times_ns]
    mean = math.fsum(logs) / runs
    variance = sum((value - mean) ** 2 for value in logs) / max(runs - 1, 1)
    return Sample(runs, mean, max(variance, (step_ns / math.exp(mean)) ** 2, 1e-30))


def estimate(baseline: Sample, target: Sample, threshold: float) -> Estimate:
    """Welch's interval for the speed-up, and its verdict. The interval and the p-value pay for repeated looks."""
    if baseline.mean is None or target.mean is None:
        return Estimate("inconclusive")
    gain, bar = baseline.mean - target.mean, math.log1p(threshold)
    if min(baseline.runs, target.runs) < FEWEST_RUNS:
        return Estimate("unreplicated", math.exp(gain))
    error, freedom = _welch(baseline, target)
    tail = _tail(baseline, target)
    low, high = _interval(gain, error, freedom, tail)
    p_slower = min(float(scipy.special.stdtr(freedom, (gain + bar) / error)) * (TAIL / tail), 1.0)
    found = Estimate("inconclusive", math.exp(gain), low, high, p_slower)
    lowest, highest = leaning(low, threshold), leaning(high, threshold)
    if lowest == highest:
        return found._replace(verdict=lowest)
    needed = _runs_needed(baseline, target, abs(abs(gain) - bar))
    return found._replace(runs_needed=needed, stopped=_stop(baseline, target, gain, bar))


def next_look(samples: Iterable[Sample]) -> int | None:
    """The next look of the side that is furthest behind. None if no side can grow."""
    return min((look for one in samples for look in one.looks if look > one.runs), default=None)


def leaning(speedup: float, threshold: float) -> Verdict:
    """Which side of the threshold a plain ratio is on."""
    # A ratio that is the threshold itself is not beyond it, however its logarithms were rounded.
    bar = (1 + threshold) * (1 + 1e-12)
    return "faster" if speedup > bar else "slower" if speedup < 1 / bar else "same"


def ties(samples: Sequence[Sample], threshold: float) -> list[bool]:
    """Which of the samples, the fastest first, are not shown to be slower than that one.

    The fastest of many is partly lucky, so the test is corrected for all the pairs that there are.
    """
    best, crowd, pairs = samples[0], Crowd.of(samples), max(math.comb(len(samples), 2), 1)

    def is_tied(other: Sample) -> bool:
        if best.mean is None or other.mean is None:
            return True
        if min(best.runs, other.runs) < FEWEST_RUNS:
            return leaning(math.exp(best.mean - other.mean), threshold) == "same"
        return not crowd.is_slower(best, other, threshold, pairs)

    return [False, *map(is_tied, samples[1:])]


def holm(p_values: Sequence[float]) -> list[bool]:
    """Which of the tests reject, with at most a chance of TAIL that any does so wrongly."""
    rejected = [False] * len(p_values)
    for step, position in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        if p_values[position] >= TAIL / (len(p_values) - step):
            break
        rejected[position] = True
    return rejected


def outliers(times_ns: Sequence[float], step_ns: float) -> dict[int, float]:
    """The positions of the runs that stand far from the rest, each with its ratio to the median."""
    if len(times_ns) < FEWEST_RUNS or not all(times_ns):
        return {}
    middle = median(times_ns)
    distances = [abs(math.log(time / middle)) for time in times_ns]
    spread = max(_MAD_TO_DEVIATION * median(distances), step_ns / middle)
    far = max(_OUTLIER_DEVIATIONS * spread, _OUTLIER_LEAST)
    return {position: times_ns[position] / middle for position, distance in enumerate(distances) if distance > far}


def _as_median(one: Sample) -> float:
    """Its variance, scaled so that a median of many is right: that of a few runs is more often too low."""
    return one.variance * (one.runs - 1) / float(scipy.special.chdtri(one.runs - 1, 0.5))


def _welch(baseline: Sample, target: Sample) -> tuple[float, float]:
    """The standard error of the difference, and its degrees of freedom."""
    first, second = baseline.variance / baseline.runs, target.variance / target.runs
    freedom = (first + second) ** 2 / (first**2 / (baseline.runs - 1) + second**2 / (target.runs - 1))
    return math.sqrt(first + second), freedom


def _tail(baseline: Sample, target: Sample) -> float:
    """A pair is at the look of its automatic side with fewer runs."""
    return min(((one.runs, one.tail) for one in (baseline, target) if one.looks), default=(0, TAIL))[1]


def _stop(baseline: Sample, target: Sample, gain: float, bar: float) -> Stop | None:
    """It is hopeless if the runs that are left would hardly bring a verdict, whatever the true change may be."""
    growing = [one.runs for one in (baseline, target) if one.looks]
    if not growing:
        return None
    if not next_look((baseline, target)):
        return "max"
    if min(growing) < _FEWEST_TO_GIVE_UP or baseline.is_short or target.is_short:
        return None
    error, freedom = _welch(baseline, target)
    last = baseline.at_most, target.at_most
    last_error, last_freedom = _welch(*last)
    half = _half_width(last_error, last_freedom, _tail(*last))
    drift = math.sqrt(max(error**2 - last_error**2, 1e-60))

    def below(edge: float) -> float:
        return float(scipy.special.stdtr(freedom, (edge - gain) / drift))

    hope = below(-bar - half) + 1 - below(bar + half) + max(below(bar - half) - below(half - bar), 0)
    return "hopeless" if hope < _LEAST_HOPE else None


def _half_width(error: float, freedom: float, tail: float) -> float:
    return float(scipy.special.stdtrit(freedom, 1 - tail)) * error


def _interval(centre: float, error: float, freedom: float, tail: float) -> tuple[float, float]:
    half = _half_width(error, freedom, tail)
    return math.exp(max(centre - half, -_WIDEST)), math.exp(min(centre + half, _WIDEST))


def _runs_needed(baseline: Sample, target: Sample, margin: float) -> int | None:
    """The fewest runs per side that would bring the interval within `margin`, if means and spreads stayed."""
    if margin < 1e-6:
        return None
    tail = _tail(baseline.at_most, target.at_most)
    if_normal = float(scipy.special.ndtri(tail)) ** 2 * (baseline.variance + target.variance) / margin**2
    runs = max(math.ceil(if_normal), min(baseline.runs, target.runs) + 1)
    while runs < 1e6 and _half_width(*_welch(*(s._replace(runs=runs) for s in (baseline, target))), tail) >= margin:
        runs += 1
    return runs
