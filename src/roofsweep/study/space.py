"""The valid points of a matrix, numbered, without a record for each."""

import math
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import compress, product, repeat, starmap
from typing import TYPE_CHECKING, Any

from roofsweep.model import Scalar
from roofsweep.study.derived import compile_derived, derived_value
from roofsweep.study.expression import DerivedError, Formula, compile_formula, truth
from roofsweep.study.matrix import Axis, Point

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Space:
    """Points in the matrix's order, of which the last axis moves fastest.

    A mistake in `derived` raises DerivedError, and one in `where` ValueError, wherever in the space it lies.
    """

    def __init__(
        self, axes: Sequence[Axis], where: str | None = None, derived: Mapping[str, str] | None = None
    ) -> None:
        self.axes = list(axes)
        self.names = [name for axis in axes for name in axis.names]
        self._derived = dict(derived or {})
        self._strides = _strides([len(axis.rows) for axis in axes])
        # A point is held as its place in the whole matrix.
        self._places: Sequence[int] = range(math.prod(len(axis.rows) for axis in axes))
        if where:
            admits = compile_formula(where, self.names, self._formulas)
            admitted = bytes(map(truth, self._table(admits.reads, admits.evaluate)))
            self._places = array("I", compress(self._places, map(admitted.__getitem__, self._cells(admits.reads))))
        for formula in self._formulas.values():
            self._check(formula)

    def __len__(self) -> int:
        return len(self._places)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_formulas", "_rows_by_written")}

    def point(self, index: int) -> Point:
        """With its derived values, which come last."""
        place = self._places[index]
        point: Point = {}
        for axis, stride in zip(self.axes, self._strides, strict=True):
            point.update(zip(axis.names, axis.rows[place // stride % len(axis.rows)], strict=True))
        for name, formula in self._formulas.items():
            point[name] = derived_value(formula.evaluate(*(point[read].value for read in formula.reads)))
        return point

    def find(self, written: Mapping[str, str]) -> int | None:
        """The point that has these values for every parameter of the matrix. Other names are ignored."""
        place = 0
        for axis, stride, rows in zip(self.axes, self._strides, self._rows_by_written, strict=True):
            if (row := rows.get(tuple(map(written.get, axis.names)))) is None:
                return None
            place += row * stride
        index = bisect_left(self._places, place)
        return index if index < len(self) and self._places[index] == place else None

    def column(self, name: str) -> "tuple[list[Scalar | None], NDArray[np.intp]]":
        """Values of a parameter or a derived one, and each point's index into them.

        Values may repeat, and are None where no valid point has one.
        """
        import numpy as np

        formula = self._formulas.get(name, Formula((name,), lambda value: value))
        places = np.asarray(self._places, dtype=np.intp)
        cells = np.zeros(len(self), dtype=np.intp)
        for axis, stride, own in zip(self.axes, self._strides, self._cell_strides(formula.reads), strict=True):
            if own:
                cells += places // stride % len(axis.rows) * own
        return list(self._table(formula.reads, _or_none(formula.evaluate))), cells

    def features(self) -> "NDArray[np.float32]":
        """A row of numbers for each point, for a model to learn from."""
        from roofsweep.study.features import features_of

        return features_of([self.column(name) for name in (*self.names, *self._derived)], len(self))

    @cached_property
    def _formulas(self) -> dict[str, Formula]:
        return compile_derived(self._derived, self.names)

    @cached_property
    def _rows_by_written(self) -> list[dict[tuple[str | None, ...], int]]:
        return [{tuple(value.written for value in row): i for i, row in enumerate(axis.rows)} for axis in self.axes]

    def _table(self, reads: Sequence[str], function: Callable[..., Any]) -> Iterator[Any]:
        """A cell for each combination of the axes that it reads, which are mostly few of them."""
        read = [
            [tuple(v.value for name, v in zip(axis.names, row, strict=True) if name in reads) for row in axis.rows]
            for axis in self.axes
            if not set(axis.names).isdisjoint(reads)
        ]
        if len(read) == len(reads):
            return starmap(function, product(*([value for (value,) in rows] for rows in read)))
        return starmap(function, map(sum, product(*read), repeat(())))

    def _cell_strides(self, reads: Sequence[str]) -> list[int]:
        is_read = [not set(axis.names).isdisjoint(reads) for axis in self.axes]
        strides = _strides([len(axis.rows) if read else 1 for axis, read in zip(self.axes, is_read, strict=True)])
        return [stride * read for stride, read in zip(strides, is_read, strict=True)]

    def _cells(self, reads: Sequence[str]) -> Iterator[int]:
        """For each place in the whole matrix, its cell in the table."""
        strides = zip(self.axes, self._cell_strides(reads), strict=True)
        return map(sum, product(*([row * stride for row in range(len(axis.rows))] for axis, stride in strides)))

    def _check(self, formula: Formula) -> None:
        """A derived value may fail where `where` is false, but a search must not come upon any other midway."""
        fails = bytes(value is None for value in self._table(formula.reads, _or_none(formula.evaluate)))
        if any(fails):
            fails_at = bytes(map(fails.__getitem__, self._cells(formula.reads)))
            for index in compress(range(len(self)), map(fails_at.__getitem__, self._places)):
                self.point(index)


def _strides(lengths: Sequence[int]) -> list[int]:
    return [math.prod(lengths[axis + 1 :]) for axis in range(len(lengths))]


def _or_none(function: Callable[..., Scalar]) -> Callable[..., Scalar | None]:
    def tolerant(*values: Scalar) -> Scalar | None:
        try:
            return function(*values)
        except DerivedError:
            return None

    return tolerant
