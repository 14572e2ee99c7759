"""Who is still in a race, from the samples of one problem's variants."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import scipy  # which loads `special` at its first use: single runs need none

from roofsweep.analysis.compare.statistics import Sample, estimate, ties
from roofsweep.study.repeats import FEWEST_RUNS, MOST_UNRACED

# The chance that keeps a variant in: of a tie, of a clear win, and of a clear win for which it would be called back.
_OF_A_TIE = 0.0025
_OF_A_WIN = 0.01
_OF_A_LATE_WIN = 0.1
_FIRST_NET = math.log(1.1)
_ENOUGH_FREEDOM = 12


class Field(NamedTuple):
    """Positions among the samples. All but the first are either `tied` with it or `dropped`.

    The `finalists` are repeated until their ties are settled, and the `challengers` until they are finalists or out.
    The `stragglers` have too slim a chance for a round of their own, but join one that takes place.
    """

    finalists: list[int]
    challengers: list[int]
    stragglers: list[int]
    tied: set[int]
    dropped: set[int]


def field(samples: Sequence[Sample], threshold: float) -> Field:
    """`samples` come fastest first.

    Eight that may be within the threshold of the best go on. Any other must have a chance to beat it by more than the
    threshold, or a space with a thousand equal variants would take longer than with no race.
    """
    means, bar = [one.mean or 0.0 for one in samples], math.log1p(threshold)
    known = [at for at, one in enumerate(samples) if one.runs >= FEWEST_RUNS and one.mean is not None]
    if not known or samples[0].mean is None:
        first = [at for at, mean in enumerate(means[:MOST_UNRACED]) if mean - means[0] < bar + _FIRST_NET]
        return Field([], first, [], {at for at, tie in enumerate(ties(samples, threshold)) if tie}, set())
    level = dict(zip(known, ties([samples[at] for at in known], threshold), strict=True)) | {known[0]: True}
    finalists = _finalists(samples, [at for at in known if level[at]], bar)
    lead, leader = finalists[0], samples[finalists[0]]
    freedom = sum(samples[at].runs - 1 for at in known)
    noise = sum(samples[at].variance * (samples[at].runs - 1) for at in known) / freedom
    reach = {
        chance: float(scipy.special.stdtrit(freedom, 1 - chance)) for chance in (_OF_A_TIE, _OF_A_WIN, _OF_A_LATE_WIN)
    }

    def least_lag(at: int, chance: float) -> float:
        variance = max(samples[at].variance, noise) / samples[at].runs + max(leader.variance, noise) / leader.runs
        return means[at] - means[lead] - reach[chance] * math.sqrt(variance)

    rest = (at for at in range(len(samples)) if at not in finalists and level.get(at, True))
    near = [at for at in rest if least_lag(at, _OF_A_TIE) < bar]
    seated = near[: MOST_UNRACED - len(finalists)]
    running = hopeful = [at for at in near if at < lead or at in seated or least_lag(at, _OF_A_WIN) < -bar]
    if leader.runs > FEWEST_RUNS:
        close = [at for at in seated if means[at] - means[lead] < bar]
        running = [at for at in hopeful if at < lead or at in close or least_lag(at, _OF_A_LATE_WIN) < -bar]
    # A rough figure for the noise lets in too many, so a few go first and sharpen it.
    most = len(samples) if freedom >= _ENOUGH_FREEDOM else MOST_UNRACED
    equal = [at for at in near if not samples[at].looks or estimate(leader, samples[at], threshold).verdict == "same"]
    left, stragglers = {*finalists, *running, *equal}, sorted(set(hopeful[:most]) - set(running))
    return Field(finalists, running[:most], stragglers, left - {0}, set(range(len(samples))) - left)


def beaten(final: dict[str, Sample], threshold: float) -> set[str]:
    """The finalists that the fresh runs show to be slower than another, whatever the race said."""
    names = sorted(final, key=lambda name: final[name].time_ns)
    level = ties([final[name] for name in names], threshold)
    return {name for name, is_tied in zip(names[1:], level[1:], strict=True) if not is_tied}


def _finalists(samples: Sequence[Sample], level: Sequence[int], bar: float) -> list[int]:
    """Those with the most runs keep their seats, and one left behind stays out unless it is within the threshold.

    Otherwise each lucky newcomer, and each seat that comes free, would cost a round.
    """
    front, least = max(samples[at].runs for at in level), samples[level[0]].mean or 0.0
    fit = [at for at in level if 2 * samples[at].runs >= front or (samples[at].mean or 0.0) - least < bar]
    return sorted(sorted(fit, key=lambda at: -samples[at].runs)[:MOST_UNRACED])
