"""A space's parameters as columns of numbers, for a model to learn from."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from roofsweep.model import Scalar

_MOST_CATEGORIES = 16

Column = tuple[Sequence[Scalar | None], NDArray[np.intp]]


def features_of(columns: Sequence[Column], points: int) -> NDArray[np.float32]:
    """Each column is a parameter's values, and each point's index into them. Features lie between 0 and 1."""
    found = [(table, cells) for values, cells in columns for table in _tables(values, cells)]
    features = np.zeros((points, max(len(found), 1)), dtype=np.float32, order="F")
    for place, (table, cells) in enumerate(found):
        features[:, place] = table[cells]
    return features


def _tables(values: Sequence[Scalar | None], cells: NDArray[np.intp]) -> Iterator[NDArray[np.float32]]:
    distinct = list(dict.fromkeys(values[cell] for cell in np.flatnonzero(np.bincount(cells)).tolist()))
    numbers = sorted(value for value in distinct if isinstance(value, int | float))
    texts = [value for value in distinct if isinstance(value, str)]
    if len(distinct) < 2:
        return
    if not texts and all(isinstance(number, int) and number > 0 for number in numbers):
        yield from _alignment(values, [int(number) for number in numbers])
    if len(numbers) > 1 or len(distinct) == 2 or len(texts) > _MOST_CATEGORIES:
        order: dict[Scalar | None, int] = {value: place for place, value in enumerate([*numbers, *texts])}
        yield np.array([order.get(value, 0) / (len(order) - 1) for value in values], dtype=np.float32)
    if len(distinct) > 2 and len(texts) <= _MOST_CATEGORIES:
        for text in texts:
            yield np.array([value == text for value in values], dtype=np.float32)


def _alignment(values: Sequence[Scalar | None], numbers: Sequence[int]) -> Iterator[NDArray[np.float32]]:
    """The largest power of two that divides each: to a GPU, 128 is more like 256 than like 112."""
    powers = [number & -number for number in numbers]
    order = {power: place for place, power in enumerate(sorted(set(powers)))}
    if len(order) > 1 and powers != list(order):
        share: dict[Scalar | None, float] = {n: order[n & -n] / (len(order) - 1) for n in numbers}
        yield np.array([share.get(value, 0) for value in values], dtype=np.float32)
