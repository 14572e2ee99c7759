"""The ranking's bars, and the sweep's charts for every choice of parameters. Variants go by their ids."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from roofsweep.analysis.compare.ranking import contests
from roofsweep.model import Scalar
from roofsweep.store.read import Study
from roofsweep.views.search import by_effect, naming
from roofsweep.views.sweep import HeatMap, Lines, SweepPoint, heat_map, lines, sweep
from roofsweep.views.sweep_sheet import ranking_bars

# Each pair among this many parameters has a heat map.
_MOST_MAPPED = 12


class Bars(NamedTuple):
    """Each bar is a variant, its name within the problem, and the text beside it."""

    bars: list[tuple[int, str, str]]
    left_out: int


class LineChart(NamedTuple):
    """`Lines`, for the `contests` at these positions. `written` goes with `values`."""

    contests: list[int]
    parameter: str
    values: list[Scalar]
    written: list[str]
    series: list[tuple[str, list[int]]]
    crowd: list[int]
    levels: list[int]
    failed_at: list[Scalar]
    log_x: bool
    log_y: bool


class HeatChart(NamedTuple):
    """A `HeatMap`. `written` has its columns and its rows, and a cell is its column and row, a variant and a shade."""

    contests: list[int]
    parameters: tuple[str, str]
    written: tuple[list[str], list[str]]
    cells: list[tuple[tuple[int, int], int, float | None]]
    relative: bool
    logarithmic: bool
    crowded: bool


class SweepCharts(NamedTuple):
    """`points` are each variant's value, low and high. `rankings` go with the contests."""

    parameters: list[str]
    metric: str | None
    unit: str
    label: str
    note: str | None
    naming: list[str]
    points: list[tuple[float | None, float | None, float | None]]
    rankings: list[Bars]
    lines: list[LineChart]
    heat_maps: list[HeatChart]


def sweep_charts(study: Study, ids: Mapping[str, int]) -> SweepCharts:
    found, charts = sweep(study), _Charts(study, ids)
    varying = sorted(by_effect(study, found.varying), key=lambda name: name in study.settings.problem)
    rankings = [ranking_bars(study, contest) for contest in contests(study)]
    return SweepCharts(
        parameters=varying,
        metric=found.metric,
        unit=found.unit,
        label=found.label,
        note=found.note,
        naming=naming(study),
        points=[(point.value, point.low, point.high) for point in found.points],
        rankings=[
            Bars([(ids[bar.place.variant], bar.name, bar.text) for bar in one.bars], one.left_out) for one in rankings
        ],
        lines=[
            charts.lines(own, lines(points, name, sampled=found.sampled))
            for name in varying
            for own, points in _scopes(study, [name])
        ],
        heat_maps=[
            charts.heat_map(own, heat_map(found, points, names))
            for names in combinations(varying[:_MOST_MAPPED], 2)
            for own, points in _scopes(study, names)
        ],
    )


def _scopes(study: Study, names: Sequence[str]) -> Iterator[tuple[list[int], list[SweepPoint]]]:
    """The contests whose problems differ in nothing but `names`, and their variants."""
    fixed = [name for name in study.settings.problem if name not in names]
    positions = {contest.problem: at for at, contest in enumerate(contests(study))}
    scopes = defaultdict(list)
    for point in sweep(study).points:
        scopes[tuple(map(study.variants[point.place.variant].written.get, fixed))].append(point)
    for points in scopes.values():
        yield sorted({positions[point.place.problem] for point in points}), points


class _Charts:
    def __init__(self, study: Study, ids: Mapping[str, int]) -> None:
        self._ids = ids
        self._texts = {
            (name, value): variant.written[name]
            for variant in study.variants.values()
            for name, value in variant.params.items()
        }

    def lines(self, positions: list[int], panel: Lines) -> LineChart:
        return LineChart(
            contests=positions,
            parameter=panel.parameter,
            values=panel.values,
            written=self._written(panel.parameter, panel.values),
            series=[(name, self._numbers(points)) for name, points in panel.series.items()],
            crowd=self._numbers(panel.crowd),
            levels=self._numbers(panel.levels),
            failed_at=panel.failed_at,
            log_x=panel.log_x,
            log_y=panel.log_y,
        )

    def heat_map(self, positions: list[int], panel: HeatMap) -> HeatChart:
        across, up = panel.parameters
        return HeatChart(
            contests=positions,
            parameters=panel.parameters,
            written=(self._written(across, panel.columns), self._written(up, panel.rows)),
            cells=[((cell.column, cell.row), self._ids[cell.point.place.variant], cell.shade) for cell in panel.cells],
            relative=panel.relative,
            logarithmic=panel.logarithmic,
            crowded=panel.crowded,
        )

    def _numbers(self, points: Sequence[SweepPoint]) -> list[int]:
        return [self._ids[point.place.variant] for point in points]

    def _written(self, parameter: str, values: Sequence[Scalar]) -> list[str]:
        return [self._texts[parameter, value] for value in values]
