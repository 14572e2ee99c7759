"""Which parameters matter, among variants that a search picked.

A search tries good values together, so a parameter's plain averages would take credit for the others'. Each is judged
by what a linear model of all of them loses without it: an analysis of variance.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from roofsweep.model import Scalar

_FEWEST_RESULTS = 20
_FEWEST_SPARE = 10
_MOST_LEVELS = 32
_RESULTS_A_LEVEL = 8
_CHANCE = 0.01  # of naming any parameter that has no effect
_LEAST_SHARE = 0.01


class Effect(NamedTuple):
    """Several `names` went together in every variant. `share` is of the variance, and None if it is not clear."""

    names: tuple[str, ...]
    share: float | None


def effects(params: Sequence[Mapping[str, Scalar]], scores: Sequence[float]) -> list[Effect] | None:
    """Of the parameters that vary, the largest first. None if the results are too few to tell."""
    if len(scores) < _FEWEST_RESULTS:
        return None
    results = np.log(scores) if min(scores) > 0 else np.array(scores)
    factors = _factors(params)
    blocks = [np.eye(max(levels) + 1)[list(levels)] for levels in factors]
    left, rank = _fit(blocks, results)
    if (spare := len(results) - rank) < _FEWEST_SPARE:
        return None
    whole, found = float(results.var()) * len(results), []
    noise = max(left / spare, 1e-12 * float(results @ results), 1e-300)
    for place, names in enumerate(factors.values()):
        left_without, rank_without = _fit(blocks[:place] + blocks[place + 1 :], results)
        gain, freedom = left_without - left, rank - rank_without
        is_real = freedom and gain > 0 and fdtrc(freedom, spare, gain / freedom / noise) < _CHANCE / len(factors)
        # Less what so many values would explain by luck.
        share = (gain - freedom * noise) / whole if is_real else 0
        found.append(Effect(tuple(names), share if share >= _LEAST_SHARE else None))
    return sorted(found, key=lambda effect: -(effect.share or 0))


def _factors(params: Sequence[Mapping[str, Scalar]]) -> dict[tuple[int, ...], list[str]]:
    """Each way of sorting the variants into levels, with the parameters that sort them so."""
    most = max(min(len(params) // _RESULTS_A_LEVEL, _MOST_LEVELS), 4)
    factors = defaultdict(list)
    for name in dict.fromkeys(name for own in params for name in own):
        numbers: dict[object, int] = {}
        levels = tuple(numbers.setdefault(v, len(numbers)) for v in _grouped([own.get(name) for own in params], most))
        if len(numbers) > 1:
            factors[levels].append(name)
    return factors


def _grouped(values: Sequence[Scalar | None], most: int) -> Sequence[object]:
    """Too many numbers go into runs of neighbours, and the rarest texts into one level."""
    uses = Counter(values)
    if len(uses) <= most:
        return values
    numbers = sorted(value for value in uses if isinstance(value, int | float))
    groups: dict[object, object] = {value: value for value, _ in uses.most_common(most - 1) if isinstance(value, str)}
    groups |= {number: place * most // len(numbers) for place, number in enumerate(numbers)}
    return [groups.get(value) for value in values]


def _fit(blocks: Sequence[NDArray[np.float64]], results: NDArray[np.float64]) -> tuple[float, int]:
    """The sum of squares that is left, and the model's degrees of freedom."""
    design = np.hstack([np.ones((len(results), 1)), *blocks])
    weights, _, rank, _ = np.linalg.lstsq(design.T @ design, design.T @ results, rcond=1e-10)
    return float(((results - design @ weights) ** 2).sum()), int(rank)
