"""A workload's figures as rows of Optiq's metric tables, before those have their numbers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from roofsweep.export.optiq.workload import Workload
from roofsweep.model import LEVELS, Kernel, Metric, MetricDefinition, Rate, SpeedOfLight, is_float_op
from roofsweep.names import quantity_label
from roofsweep.profilers.rocprof.formulas import define
from roofsweep.signals import FROM_BINARY, SIGNALS, binary_basis
from roofsweep.store.records import KernelRow

TableNumber = tuple[int, int]

SPEED_OF_LIGHT, MEMORY_CHART = (2, 1), (3, 1)
COMMON_CATEGORY = 100
PCT_OF_PEAK, PCT_OF_TIME = "Pct of Peak", "Pct of Time Covered"

_SPEED_OF_LIGHT_TITLE, _COMMON_TITLE = "System Speed-of-Light", "Study"
_COMMON_TABLES = {"Time": 1, "Rates": 2, "Signals": 3}
# Metrics derived from raw counters have AMD's titles but no ids. The few that belong to the memory chart stay out
# of table 3.1, where Optiq 0.3 and 0.4 would name them by position.
_DERIVED_TABLES = {
    (definition.section, definition.subsection): (category, table)
    for category, tables in {
        2: [1],
        7: [1, 2],
        10: [1, 2, 3, 4],
        11: [3],
        12: [1, 2],
        15: [1],
        16: [1, 3],
        17: [1],
    }.items()
    for table in tables
    for definition in [define(f"{category}.{table}", "", None)]
}
_AMD_ID = re.compile(r"([0-9]{1,4})\.([0-9]{1,4})\.([0-9]{1,4})")
_WHOLE_PCT = 99.95


@dataclass
class Row:
    """`table` and `entry` are set where the number is not ours to choose.

    `metrics` are by kernel, and under None for all kernels together.
    """

    definition: MetricDefinition
    table: TableNumber | None = None
    entry: int | None = None
    metrics: dict[str | None, Metric] = field(default_factory=dict)

    @property
    def is_text(self) -> bool:
        values = [metric.value for metric in self.metrics.values() if metric.value is not None]
        return bool(values) and all(isinstance(value, str) for value in values)


def metric_rows(workload: Workload) -> list[Row]:
    """Optiq aborts on text as a value, so metrics that hold nothing else have no row."""
    profile, is_amd = workload.profile, workload.has_amd_metrics
    owned: list[tuple[str | None, Sequence[Metric]]] = [(kernel.name, kernel.metrics) for kernel in profile.kernels]
    vendors = [_placed(row, is_amd) for row in _gathered([*owned, (None, profile.metrics)]) if not row.is_text]
    common = _gathered([(k.name, list(_common(k, workload.times.get(k.name)))) for k in profile.kernels])
    for row in common:
        row.table = COMMON_CATEGORY, _COMMON_TABLES[str(row.definition.subsection)]
    # Speed of light has its own records, and the common tables of an export that was imported are made anew.
    kept = [row for row in vendors if row.table != SPEED_OF_LIGHT and (row.table or (0, 0))[0] != COMMON_CATEGORY]
    rows = [*_speed_of_light_rows(workload), *common, *kept]
    return rows + [row for row in _required_rows() if all(other.table != row.table for other in rows)]


def _gathered(owned: Sequence[tuple[str | None, Sequence[Metric]]]) -> list[Row]:
    """A row has one description, so it gets those of all its kernels."""
    by_definition: dict[MetricDefinition, dict[str | None, Metric]] = {}
    for owner, metrics in owned:
        for metric in metrics:
            by_definition.setdefault(metric.definition, {})[owner] = metric
    rows: dict[MetricDefinition, Row] = {}
    for definition, found in by_definition.items():
        row = rows.setdefault(definition._replace(description=None), Row(definition))
        row.metrics |= found
        known = row.definition.description or ""
        if definition.description and definition.description not in known:
            row.definition = definition._replace(description=f"{known} / {definition.description}".removeprefix(" / "))
    return list(rows.values())


def _placed(row: Row, is_amd: bool) -> Row:
    if is_amd and (found := _AMD_ID.fullmatch(row.definition.id or "")):
        row.table, row.entry = (int(found[1]), int(found[2])), int(found[3])
    elif is_amd:
        row.table = _DERIVED_TABLES.get((row.definition.section, row.definition.subsection))
    return row


def _speed_of_light_rows(workload: Workload) -> list[Row]:
    is_partial = any(covered < _WHOLE_PCT for _, covered in workload.system)
    owned: list[tuple[str | None, Sequence[Metric]]] = [
        (kernel.name, [_against_peak(figure) for figure in workload.speed_of_light.get(kernel.name, ())])
        for kernel in workload.profile.kernels
    ]
    whole = [_against_peak(figure, covered if is_partial else None) for figure, covered in workload.system]
    rows = [_placed(row, workload.has_amd_metrics) for row in _gathered([*owned, (None, whole)])]
    for row in rows:
        row.table = SPEED_OF_LIGHT
    return rows


def _against_peak(figure: SpeedOfLight, covered_pct: float | None = None) -> Metric:
    title = _SPEED_OF_LIGHT_TITLE
    definition = MetricDefinition(title, figure.metric, figure.unit, figure.description, title, figure.id)
    extra = {"Peak": figure.peak, PCT_OF_PEAK: figure.pct_of_peak}
    return Metric(definition, figure.value, extra=extra if covered_pct is None else extra | {PCT_OF_TIME: covered_pct})


def _common(kernel: Kernel, times: KernelRow | None) -> Iterator[Metric]:
    """What means the same under every profiler. Optiq compares metrics alone, so the times are among them."""

    def defined(table: str, name: str, unit: str | None, description: str) -> MetricDefinition:
        return MetricDefinition(_COMMON_TITLE, name, unit or None, description, table)

    if times:
        source = "From the timing runs where there are any, as in the study's ranking."
        yield Metric(defined("Time", "Time a run", "ns", source), times.total_ns)
        yield Metric(defined("Time", "Launches a run", None, source), times.launches)
        launch = defined("Time", "Time a launch", "ns", f"The value is the mean. {source}")
        yield Metric(launch, times.mean_ns, times.min_ns, times.max_ns, times.median_ns)
    for rate in kernel.rates:
        roof = f", {rate.roof.basis} roof" if rate.roof else ""
        definition = defined("Rates", quantity_label(rate.quantity), _unit(rate), f"{rate.basis} work{roof}")
        yield Metric(definition, rate.per_s, extra={"Peak": rate.roof.per_s if rate.roof else None})
    for name, signal in SIGNALS.items():
        if basis := binary_basis(name, kernel.compiled):
            label = f"{signal.label} ({basis})"
            yield Metric(defined("Signals", label, signal.unit, FROM_BINARY[name]), kernel.signals[name])
        elif name in kernel.signals:
            yield Metric(defined("Signals", signal.label, signal.unit, signal.description), kernel.signals[name])


def _unit(rate: Rate) -> str:
    if rate.quantity in LEVELS:
        return "byte/s"
    if rate.quantity == "flop" or is_float_op(rate.quantity):
        return "FLOP/s"
    return "inst/s" if rate.quantity == "inst" else "op/s"


def _required_rows() -> list[Row]:
    """Optiq shows an error where either of these tables is missing."""
    absent = {
        SPEED_OF_LIGHT: (_SPEED_OF_LIGHT_TITLE, "The profile has no speed-of-light figures."),
        MEMORY_CHART: ("Memory Chart", "Only rocprof-compute's database has the figures of Optiq's memory chart."),
    }
    return [
        Row(MetricDefinition(title, "(not collected)", None, why, title), table, 0)
        for table, (title, why) in absent.items()
    ]
