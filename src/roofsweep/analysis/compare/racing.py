"""Who is still in a race, from the samples of one problem's variants."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from scipy.special import stdtrit

from roofsweep.analysis.compare.statistics import Sample, estimate, ties
from roofsweep.study.repeats import FEWEST_RUNS, MOST_UNRACED

_WRONGLY_DROPPED = 0.0025  # the chance for one variant at one look
_FIRST_NET = math.log(1.1)
_ENOUGH_FREEDOM = 12


class Field(NamedTuple):
    """Positions among the samples. The `finalists` are repeated until their ties are settled, and the `challengers`
    until they are finalists or out. All but the first are either `tied` with it or `dropped`.
    """

    finalists: list[int]
    challengers: list[int]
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
        near = [at for at, mean in enumerate(means[:MOST_UNRACED]) if mean - means[0] < bar + _FIRST_NET]
        return Field([], near, {at for at, tie in enumerate(ties(samples, threshold)) if tie}, set())
    level = dict(zip(known, ties([samples[at] for at in known], threshold), strict=True)) | {known[0]: True}
    # Those with the most runs keep their seats, or each lucky newcomer would cost a round.
    finalists = sorted(sorted(filter(level.get, known), key=lambda at: -samples[at].runs)[:MOST_UNRACED])
    leader = samples[finalists[0]]
    freedom = sum(samples[at].runs - 1 for at in known)
    noise = sum(samples[at].variance * (samples[at].runs - 1) for at in known) / freedom
    reach = float(stdtrit(freedom, 1 - _WRONGLY_DROPPED))

    def least_lag(at: int) -> float:
        variance = max(samples[at].variance, noise) / samples[at].runs + max(leader.variance, noise) / leader.runs
        return means[at] - means[finalists[0]] - reach * math.sqrt(variance)

    near = [at for at in range(len(samples)) if at not in finalists and level.get(at, True) and least_lag(at) < bar]
    seated = near[: MOST_UNRACED - len(finalists)]
    running = [at for at in near if at in seated or at < finalists[0] or least_lag(at) < -bar]
    # A rough figure for the noise lets in too many, so a few go first and sharpen it.
    challengers = running if freedom >= _ENOUGH_FREEDOM else running[:MOST_UNRACED]
    equal = [at for at in near if not samples[at].looks or estimate(leader, samples[at], threshold).verdict == "same"]
    left = {*finalists, *running, *equal}
    return Field(finalists, challengers, left - {0}, set(range(len(samples))) - left)
