"""Which points of the workloads' matrices are a study's variants: all of them, or those that a search has picked."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from roofsweep.study import matrix
from roofsweep.study.commits import Range, range_of
from roofsweep.study.expression import DerivedError
from roofsweep.study.pairs import COMMIT, same_value
from roofsweep.study.space import Space
from roofsweep.study.sweep import Sweep, Workload

_SEARCHED_ABOVE = 20

Pick = tuple[int, int]
"""The number of a workload, and that of a point in its space."""


class Points:
    def __init__(self, sweep: Sweep) -> None:
        self._sweep = sweep
        size = 0
        for workload in sweep.workloads:
            size += matrix.size(workload.keys.matrix or {})
            if size > matrix.MOST_POINTS:
                raise workload.error(("matrix",), f"it has over {matrix.MOST_POINTS:,} points. Sweep fewer values.")
        self.ranges = {own.name: found for own in sweep.workloads if (found := range_of(own))}
        self.spaces = [_space(own, self.ranges.get(own.name)) for own in sweep.workloads]
        self.total = sum(map(len, self.spaces))
        self.is_searched = self._needs_search()
        if self.total > matrix.MOST_VARIANTS and not self.is_searched:
            largest = max(zip(self.spaces, sweep.workloads, strict=True), key=lambda own: len(own[0]))[1]
            cure = "Sweep fewer values, narrow them with `where`, or search them with `budget`."
            raise largest.error(("matrix",), f"it gives over {matrix.MOST_VARIANTS:,} variants. {cure}")

    def __getitem__(self, pick: Pick) -> tuple[Workload, matrix.Point]:
        return self._sweep.workloads[pick[0]], self.spaces[pick[0]].point(pick[1])

    def __iter__(self) -> Iterator[Pick]:
        return ((number, index) for number, space in enumerate(self.spaces) for index in range(len(space)))

    def find(self, workload: str, written: Mapping[str, str]) -> Pick | None:
        for number, own in enumerate(self._sweep.workloads):
            if own.name == workload and (index := self.spaces[number].find(written)) is not None:
                return number, index
        return None

    def named(self, variant: str) -> Pick | None:
        values = _as_values(variant)
        return self.find(values.get("workload", self._sweep.workloads[0].name), values)

    def written(self, pick: Pick) -> tuple[str, dict[str, str]]:
        """The workload's name and the written values of a pick, as `find` takes them."""
        workload, point = self[pick]
        return workload.name, {name: value.written for name, value in matrix.chosen(point).items()}

    def starts(self) -> tuple[Pick | None, list[Pick]]:
        """A search's baseline, and its first picks: the baseline at every problem, and the reports."""
        reports = [
            (n, i) for n, own in enumerate(self._sweep.workloads) if own.keys.report for i in range(len(self.spaces[n]))
        ]
        baseline = self._baseline()
        number, _ = first = baseline or (0, 0)
        workload, written = self.written(first)
        problems = [axis for axis in self.spaces[number].axes if set(axis.names) & set(self._sweep.settings.problem)]
        steps = [
            [dict(zip(axis.names, (v.written for v in row), strict=True)) for row in axis.rows] for axis in problems
        ]
        everywhere = (
            self.find(workload, written | {k: v for step in own for k, v in step.items()}) for own in product(*steps)
        )
        return baseline, [*filter(None, everywhere), *reports]

    def _needs_search(self) -> bool:
        budget, is_gated = self._sweep.budget, self._sweep.settings.compare.gate
        if budget and budget.variants and budget.variants < self.total and is_gated:
            problem = "budget: a gate must see every variant, and a search would leave some out. Remove one of the two."
            raise self._sweep.document.error(("budget", "variants"), problem)
        if budget and budget.variants and budget.variants < self.total and self.ranges:
            problem = "budget: a search would leave commits out of the range. `roofsweep bisect` measures few of them."
            raise self._sweep.document.error(("budget", "variants"), problem)
        if not budget or is_gated or self.ranges:
            return False
        return (budget.variants or self.total) < self.total or bool(budget.time and self.total > _SEARCHED_ABOVE)

    def _baseline(self) -> Pick | None:
        """The first point that fits `baseline`."""
        given, workloads = self._sweep.settings.baseline, self._sweep.workloads
        wanted = _as_values(given) if isinstance(given, str) else dict(given or {})
        name = wanted.pop("workload", None)
        for number, (workload, space) in enumerate(zip(workloads, self.spaces, strict=True)):
            if name in (None, workload.name) and wanted.keys() <= set(space.names):
                likely = space.find(self.written((number, 0))[1] | wanted)
                for index in range(len(space)) if likely is None else [likely]:
                    point = space.point(index)
                    if all(same_value(point[key].written) == same_value(value) for key, value in wanted.items()):
                        return number, index
        return None


def variant_name(workload: Workload, point: matrix.Point) -> str:
    values = [f"{name}={value.written}" for name, value in matrix.chosen(point).items()]
    return ",".join([workload.name] * workload.named + values) or workload.name


def _as_values(name: str) -> dict[str, str]:
    """Splits the name of a workload or a variant into its values."""
    parts: Sequence[tuple[str, str, str]] = [part.partition("=") for part in name.split(",")]
    return {key if is_value else "workload": value if is_value else key for key, is_value, value in parts}


def _space(workload: Workload, commits: Range | None) -> Space:
    axes = _axes(workload)
    if commits:
        if any(COMMIT in axis.names for axis in axes):
            raise workload.error(("git",), f"a range gives the parameter '{COMMIT}'. Rename the one in the matrix.")
        axes.insert(0, commits.axis)
    with workload.at("where"):
        try:
            space = Space(axes, workload.keys.where, {k: str(v) for k, v in (workload.keys.derived or {}).items()})
        except DerivedError as error:
            raise workload.error(("derived", error.name), str(error)) from error
        if not space:
            raise ValueError("it is false at every point of the matrix. Loosen it.")
    return space


def _axes(workload: Workload) -> list[matrix.Axis]:
    axes: list[matrix.Axis] = []
    for key, given in (workload.keys.matrix or {}).items():
        with workload.at("matrix", key):
            axis = matrix.read_axis(key, given)
            if twice := [name for other in axes for name in other.names if name in axis.names]:
                raise ValueError(f"the parameter '{twice[0]}' is given twice. Remove one.")
        axes += [axis] if axis.names else []
    return axes
