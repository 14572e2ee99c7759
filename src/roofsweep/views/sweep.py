"""The ranking of each problem, and time or a metric against the parameters: as lines, and as a heat map."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from pandas import DataFrame, concat

from roofsweep.analysis.cache import per_study
from roofsweep.analysis.compare.ranking import Place, places_by_variant
from roofsweep.analysis.compare.timings import mean_of
from roofsweep.analysis.kernel.compiled import binary_bases, binary_figures
from roofsweep.analysis.kernel.times import kernel_times
from roofsweep.analysis.lookup.metrics import Column, find_metric, suggest_metric
from roofsweep.errors import StudyError
from roofsweep.model import Scalar
from roofsweep.signals import SIGNALS
from roofsweep.store.read import Study
from roofsweep.study.settings import RUN_METRICS
from roofsweep.units import duration, prefixed
from roofsweep.views import frames
from roofsweep.views.answer import as_shown, measure
from roofsweep.views.captions import clipped
from roofsweep.views.search import is_partial

_MOST_LINES = 8
MOST_LEVELS = 3
_LOG_FROM = 8  # the ratio of the largest value to the smallest


class SweepPoint(NamedTuple):
    """One variant in the sweep. It has no `value` if it is not ranked."""

    place: Place
    workload: str
    params: dict[str, Scalar]
    value: float | None
    low: float | None
    high: float | None
    failed: bool


class Sweep(NamedTuple):
    """`points` are in the order written.

    `metric` is None where time is shown, and `note` says why a requested metric is not. If `sampled`, a search left
    other points untried.
    """

    points: list[SweepPoint]
    metric: str | None
    unit: str
    label: str
    note: str | None
    sampled: bool

    def text(self, value: float) -> str:
        return duration(value) if self.unit == "ns" else prefixed(value)

    @property
    def varying(self) -> list[str]:
        values = defaultdict(set)
        for point in self.points:
            for name, value in point.params.items():
                values[name].add(value)
        return [name for name, own in values.items() if len(own) > 1]


class Lines(NamedTuple):
    """A line for each setting of the other parameters, or, where those are too many, one through the fastest.

    In that case the other points are the `crowd`. `levels` are the few variants that lack the parameter. In a search
    some variants fail at nearly every value, so `failed_at` has only the values at which all failed.
    """

    parameter: str
    problem: str
    values: list[Scalar]
    series: dict[str, list[SweepPoint]]
    crowd: list[SweepPoint]
    levels: list[SweepPoint]
    failed_at: list[Scalar]
    log_x: bool
    log_y: bool


class HeatCell(NamedTuple):
    column: int
    row: int
    point: SweepPoint
    shade: float | None


class HeatMap(NamedTuple):
    """Times of different problems cannot be compared, so across problems a shade is `relative` to the best time.

    If `crowded`, a cell has the fastest of several variants.
    """

    parameters: tuple[str, str]
    problem: str
    columns: list[Scalar]
    rows: list[Scalar]
    cells: list[HeatCell]
    relative: bool
    logarithmic: bool
    crowded: bool


@per_study
def sweep(study: Study) -> Sweep:
    """Shows the metric that `plots` names, or else the objective."""
    goal = study.settings.goal
    metric, note = None if study.settings.plots.metric == goal.name else study.settings.plots.metric, None
    try:
        unit, values = metric_values(study, metric) if metric else (goal.unit or "", {})
    except StudyError as error:
        metric, unit, values, note = (
            None,
            goal.unit or "",
            {},
            f"{goal.name if goal.is_printed else 'Time'} is shown, since {error}",
        )
    places = places_by_variant(study)
    points = []
    for name, variant in study.variants.items():
        place = as_shown(study, places[name])
        shown = (values.get(name), None, None) if metric else (place.score, place.score_low, place.score_high)
        value, low, high = shown if place.rank else (None, None, None)
        points.append(SweepPoint(place, variant.workload, variant.params, value, low, high, variant.disqualified))
    label = _label(metric, unit) + ", from the binary" * _is_from_binary(study, metric) if metric else measure(study)
    return Sweep(points, metric, unit, label, note, is_partial(study))


@per_study
def metric_values(study: Study, metric: str) -> tuple[str, dict[str, float]]:
    """A metric's unit, and its value for each variant."""
    sound = [name for name, variant in study.variants.items() if not variant.disqualified]
    if metric in study.settings.metrics or metric in (*RUN_METRICS, *RUN_METRICS.values()):
        return _run_metric_values(study, sound, RUN_METRICS.get(metric, metric))
    columns = {name: column for name in sound if (column := find_metric(study, name, metric)) and column.numbers}
    if not columns:
        cure = suggest_metric(study, sound[0], metric) if sound else ""
        raise StudyError(f"no variant has the metric '{metric}' as a number. {cure}".strip())
    if _is_from_binary(study, metric):
        columns = {
            name: column._replace(values=dict(figures))
            for name, column in columns.items()
            if (figures := binary_figures(study, name, column.title))
        }
    unit = next(iter(columns.values())).unit
    # Values in different units cannot share an axis.
    values = {name: _together(study, name, column) for name, column in columns.items() if column.unit == unit}
    return unit or "", {name: value for name, value in values.items() if value is not None}


def _is_from_binary(study: Study, metric: str) -> bool:
    """If any variant has the figure only from its binary, all variants show the figure from their binaries."""
    sound = (name for name, variant in study.variants.items() if not variant.disqualified)
    return any(binary_bases(study, name, metric.casefold()) for name in sound)


def sweep_table(study: Study) -> DataFrame:
    """The ranking with a column for each parameter, and `value`, `low` and `high` for what is shown."""
    table, points = frames.ranking(study), {point.place.variant: point for point in sweep(study).points}
    shown = DataFrame([points[name][3:6] for name in table["variant"]], columns=["value", "low", "high"], dtype=float)
    # Scripts may read the columns by position, so later ones come after these three.
    at = list(table.columns).index("note") + 1
    return frames.with_parameters(study, concat([table.iloc[:, :at], shown, table.iloc[:, at:]], axis=1))


def of_variants(table: DataFrame, only: Sequence[str] | None, column: str = "variant") -> DataFrame:
    return table[table[column].isin(only)].reset_index(drop=True) if only else table


def lines(points: Sequence[SweepPoint], parameter: str, problem: str = "", sampled: bool = False) -> Lines:
    swept = [point for point in points if parameter in point.params]
    values = _ordered([point.params[parameter] for point in swept])
    series, crowd = _series(swept, parameter, len({point.workload for point in points}) > 1), []
    worked = {point.params[parameter] for point in swept if sampled and not point.failed}
    if len(series) > _MOST_LINES:
        series = {"best found" if sampled else "the best": list(_fastest(swept, [parameter]).values())}
        crowd = [point for point in swept if point.value is not None]
    order = {value: position for position, value in enumerate(values)}
    others = [point for point in points if parameter not in point.params and point.value is not None]
    return Lines(
        parameter,
        problem,
        values,
        {name: sorted(own, key=lambda point: order[point.params[parameter]]) for name, own in series.items()},
        crowd,
        others if len(others) <= MOST_LEVELS else [],
        [at for at in dict.fromkeys(point.params[parameter] for point in swept if point.failed) if at not in worked],
        _grows_by_factors(values),
        _spans_decades([point.value for point in points if point.value is not None]),
    )


def heat_map(found: Sweep, points: Sequence[SweepPoint], parameters: tuple[str, str], problem: str = "") -> HeatMap:
    swept = [point for point in points if all(name in point.params for name in parameters)]
    fastest = _fastest(swept, parameters)
    columns, rows = (
        {value: at for at, value in enumerate(_ordered([key[side] for key in fastest]))} for side in (0, 1)
    )
    across = len({point.place.problem for point in swept}) > 1
    relative = not found.metric and across and any((point.place.times_best or 1) > 1 for point in swept)
    cells = [
        HeatCell(columns[x], rows[y], point, point.place.times_best if relative else point.value)
        for (x, y), point in fastest.items()
    ]
    logarithmic = _spans_decades([cell.shade for cell in cells if cell.shade is not None])
    return HeatMap(
        parameters, problem, list(columns), list(rows), cells, relative, logarithmic, len(swept) > len(cells)
    )


def _run_metric_values(study: Study, variants: Sequence[str], metric: str) -> tuple[str, dict[str, float]]:
    found = {}
    for name in variants:
        runs = study.sampled_runs(name)
        if (value := mean_of(runs, metric)) is not None:
            found[name] = value
    if not found:
        raise StudyError(f"no variant has '{metric}' in all of its runs. The study's warnings say why.")
    return "ns" if metric in RUN_METRICS.values() else "", found


def _together(study: Study, variant: str, column: Column) -> float | None:
    values = column.numbers
    if column.adds_up or len(values) == 1:
        return sum(values.values())
    times = {row.kernel: row.whole_ns for row in kernel_times(study, variant)}
    weight = sum(times.get(kernel, 0) for kernel in values)
    return sum(value * times.get(kernel, 0) for kernel, value in values.items()) / weight if weight else None


def _label(metric: str, unit: str) -> str:
    name = SIGNALS[metric].label if metric in SIGNALS else clipped(metric, 44)
    return f"{name} ({clipped(unit, 16)})" if unit and unit != "ns" else name


def _series(swept: Sequence[SweepPoint], parameter: str, by_workload: bool) -> dict[str, list[SweepPoint]]:
    """The points that differ in nothing but `parameter`, named by what sets them apart."""
    settings = defaultdict(set)
    for point in swept:
        for name, value in point.params.items():
            settings[name].add(value)
    series = defaultdict(list)
    for point in swept:
        rest = [
            f"{name}={value}" for name, value in point.params.items() if name != parameter and len(settings[name]) > 1
        ]
        series[",".join([point.workload] * by_workload + rest)].append(point)
    return series


def _fastest(points: Sequence[SweepPoint], parameters: Sequence[str]) -> dict[tuple[Scalar, ...], SweepPoint]:
    def lag(point: SweepPoint) -> tuple[float, float]:
        return (point.place.times_best or 1 if point.place.rank else math.inf), point.place.rank or 0

    found: dict[tuple[Scalar, ...], SweepPoint] = {}
    for point in points:
        key = tuple(point.params[name] for name in parameters)
        found[key] = min(found.get(key, point), point, key=lag)
    return found


def _ordered(values: Sequence[Scalar]) -> list[Scalar]:
    """Numbers are sorted, and text keeps the order in which it was written."""
    distinct = list(dict.fromkeys(values))
    return distinct if any(isinstance(value, str) for value in distinct) else sorted(distinct)


def _spans_decades(values: Sequence[float]) -> bool:
    return bool(values) and min(values) > 0 and max(values) > _LOG_FROM * min(values)


def _grows_by_factors(values: Sequence[Scalar]) -> bool:
    numbers = [float(value) for value in values if not isinstance(value, str) and math.isfinite(value)]
    if len(numbers) < max(len(values), 3) or numbers[0] <= 0 or numbers[-1] < _LOG_FROM * numbers[0]:
        return False
    steps = [after - before for before, after in pairwise(numbers)]
    return max(steps) > 2 * min(steps)
