"""Which of many sets is most like each of many others, by Dice's coefficient, as products of matrices."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_ROWS_AT_ONCE = 256
_MOST_NEAR = 4
# A feature that joins fewer pairs than this is cheaper to add pair by pair than as a column of the product.
_FEW_PAIRS = 2000


class Nearest(NamedTuple):
    """Positions among the others, the nearest first. It is `sure` if that one and this are clearly each other's."""

    near: list[int]
    sure: bool


def nearest(ours: Sequence[set[str]], theirs: Sequence[set[str]], least: float, margin: float) -> list[Nearest]:
    """For each of `ours`, those of `theirs` with a similarity of at least `least`. A lead of `margin` is clear."""
    if not ours or not theirs:
        return [Nearest([], False)] * len(ours)
    leads: list[tuple[list[int], float, float]] = []
    their_best = np.zeros((2, len(theirs)), np.float32)
    for scores in _scores(ours, theirs):
        their_best = _two_highest(their_best, scores)
        rows, highest = np.arange(len(scores)), []
        for _ in range(_MOST_NEAR):
            at = scores.argmax(axis=1)
            highest.append((at.tolist(), scores[rows, at].tolist()))
            scores[rows, at] = 0
        leads += [
            ([at[row] for at, score in highest if score[row] >= least], highest[0][1][row], highest[1][1][row])
            for row in rows
        ]
    return [
        Nearest(
            near,
            bool(near)
            and bool(best >= their_best[0, near[0]] and best - margin >= max(second, their_best[1, near[0]])),
        )
        for near, best, second in leads
    ]


def _scores(ours: Sequence[set[str]], theirs: Sequence[set[str]]) -> Iterator[NDArray[np.float32]]:
    """Yields the similarities a few rows at a time, so that memory does not grow with the square."""
    our_uses, their_uses = (Counter(feature for own in side for feature in own) for side in (ours, theirs))
    common = [feature for feature in our_uses if our_uses[feature] * their_uses[feature] >= _FEW_PAIRS]
    columns = {feature: at for at, feature in enumerate(common)}
    rare: dict[str, list[int]] = {}
    for at, own in enumerate(theirs):
        for feature in own.difference(columns):
            rare.setdefault(feature, []).append(at)
    their_matrix = _matrix(theirs, columns).T
    their_halves = np.array([len(own) / 2 for own in theirs], np.float32)
    for first in range(0, len(ours), _ROWS_AT_ONCE):
        some = ours[first : first + _ROWS_AT_ONCE]
        shared = _matrix(some, columns) @ their_matrix
        cells = [row * len(theirs) + at for row, own in enumerate(some) for one in own for at in rare.get(one, ())]
        np.add.at(shared.reshape(-1), np.array(cells, np.intp), np.float32(1))
        shared /= np.array([[max(len(own), 1) / 2] for own in some], np.float32) + their_halves
        yield shared


def _matrix(sets: Sequence[set[str]], columns: dict[str, int]) -> NDArray[np.float32]:
    matrix = np.zeros((len(sets), len(columns)), np.float32)
    matrix.reshape(-1)[
        [row * len(columns) + columns[one] for row, own in enumerate(sets) for one in own if one in columns]
    ] = 1
    return matrix


def _two_highest(so_far: NDArray[np.float32], scores: NDArray[np.float32]) -> NDArray[np.float32]:
    """The two highest scores so far in each column."""
    first, second = so_far
    for row in scores:
        np.maximum(second, np.minimum(first, row), out=second)
        np.maximum(first, row, out=first)
    return so_far
