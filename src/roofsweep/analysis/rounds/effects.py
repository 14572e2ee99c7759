"""Which parameters matter, among variants that a search picked.

A search tries good values together, so a parameter's plain averages would take credit for the others'. Each is judged
by what a linear model of all of them, and of their clearest pairs, loses without it: an analysis of variance.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import scipy  # which loads `special` at its first use
from numpy.typing import NDArray

from roofsweep.model import Scalar

_FEWEST_RESULTS = 20
_FEWEST_SPARE = 10
_MOST_LEVELS = 32
_RESULTS_PER_LEVEL = 8
_CHANCE = 0.01  # of naming any parameter that has no effect
_LEAST_SHARE = 0.01
_MOST_RESULTS = 1_000
_MOST_PAIRED = 16

Floats = NDArray[np.float64]


class Effect(NamedTuple):
    """Several `names` went together in every variant. `share` is of the variance, and None if it is not clear."""

    names: tuple[str, ...]
    share: float | None


class _Fit(NamedTuple):
    """The sum of squares that a model leaves, and the degrees of freedom."""

    left: float
    spare: int


def effects(params: Sequence[Mapping[str, Scalar]], scores: Sequence[float]) -> list[Effect] | None:
    """The effects of the parameters that vary, the largest first. None if the results are too few to tell."""
    if len(scores) < _FEWEST_RESULTS:
        return None
    step = math.ceil(len(scores) / _MOST_RESULTS)
    params, scores = params[::step], scores[::step]
    results = np.log(scores) if min(scores) > 0 else np.array(scores)
    factors = _factors(params)
    levels = [np.array(own) for own in factors]
    terms: dict[tuple[int, ...], Floats] = {(place,): _indicators(own) for place, own in enumerate(levels)}
    if _fit(terms.values(), results).spare < _FEWEST_SPARE:
        return None
    terms |= _interactions(levels, terms, results)
    full, found = _fit(terms.values(), results), []
    for place, names in enumerate(factors.values()):
        without = _fit([block for term, block in terms.items() if place not in term], results)
        share = _share(full, without, results, len(factors))
        found.append(Effect(tuple(names), share if share >= _LEAST_SHARE else None))
    return sorted(found, key=lambda effect: -(effect.share or 0))


def _interactions(
    levels: Sequence[NDArray[np.intp]], terms: Mapping[tuple[int, ...], Floats], results: Floats
) -> dict[tuple[int, ...], Floats]:
    """The pairs that clearly explain more together than apart, as many as the results can bear."""
    base, found = _fit(terms.values(), results), []
    pairs = list(combinations(range(min(len(levels), _MOST_PAIRED)), 2))
    for one, other in pairs:
        block = _indicators(levels[one] * len(results) + levels[other])
        if block.shape[1] <= min(base.spare / 4, 2 * _MOST_LEVELS):
            share = _share(_fit([*terms.values(), block], results), base, results, len(pairs))
            found += [(share, (one, other), block)] * (share >= _LEAST_SHARE)
    kept: dict[tuple[int, ...], Floats] = {}
    for _, pair, block in sorted(found, key=lambda own: -own[0]):
        if sum(own.shape[1] for own in (*kept.values(), block)) <= base.spare / 2:
            kept[pair] = block
    return kept


def _share(full: _Fit, without: _Fit, results: Floats, tests: int) -> float:
    """What the fuller model explains beyond the other, less what it would by luck. 0 unless an F test is sure."""
    gain, freedom = without.left - full.left, without.spare - full.spare
    noise = max(full.left / full.spare, 1e-12 * float(results @ results), 1e-300)
    if freedom < 1 or gain <= 0 or scipy.special.fdtrc(freedom, full.spare, gain / freedom / noise) >= _CHANCE / tests:
        return 0
    return (gain - freedom * noise) / (float(results.var()) * len(results))


def _indicators(levels: NDArray[np.intp]) -> Floats:
    return np.equal.outer(levels, np.unique(levels)).astype(float)


def _factors(params: Sequence[Mapping[str, Scalar]]) -> dict[tuple[int, ...], list[str]]:
    """Each way of sorting the variants into levels, with the parameters that sort them so."""
    most = max(min(len(params) // _RESULTS_PER_LEVEL, _MOST_LEVELS), 4)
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


def _fit(blocks: Iterable[Floats], results: Floats) -> _Fit:
    design = np.hstack([np.ones((len(results), 1)), *blocks])
    weights, _, rank, _ = np.linalg.lstsq(design.T @ design, design.T @ results, rcond=1e-10)
    return _Fit(float(((results - design @ weights) ** 2).sum()), len(results) - int(rank))
