"""The tables of an analysis database, in one shape for every schema. They are told apart by what the file holds."""

import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from roofsweep.errors import ReportError
from roofsweep.model import Metric, MetricDefinition
from roofsweep.profilers.connection import SQLITE_MAGIC, connect, table_names
from roofsweep.profilers.rocprof.formulas.work import RooflineRow
from roofsweep.profilers.rocprof.metric_tables import PERCENT_OF_PEAK, MetricTables, direction, plain_unit
from roofsweep.profilers.rocprof.names import duration_between, kernel_name

_LEVEL_COLUMNS = {"dram": "hbm_cache_data", "l2": "l2_cache_data", "l1": "l1_cache_data", "shared": "lds_cache_data"}
_MAIN_VALUES = ("Avg", "Value", "Mean")
_TABLES_OF_COUNTS = ("10.1", "10.2", "10.3", "10.4", "11.3", "17.6")
_COUNTS = ("Wave Cycles", "Index Accesses", "Cache Accesses")

SqlRow = dict[str, Any]
ANALYSE_AGAIN = "Copy it again, or run `rocprof-compute analyze` again."


def is_analysis_database(path: Path, head: bytes) -> bool:
    if not head.startswith(SQLITE_MAGIC):
        return False
    try:
        with connect(path, ANALYSE_AGAIN) as connection:
            return "compute_workload" in table_names(connection)
    except ReportError:
        return b"CREATE TABLE compute_" in head


class DispatchRow(NamedTuple):
    name: str
    duration_ns: float
    gpu: object


@dataclass
class Workload:
    """`tables` has each kernel's metrics under its name, and those of all kernels together under None."""

    name: str
    sub_name: str
    system: SqlRow
    ceilings: SqlRow
    config: SqlRow
    dispatches: list[DispatchRow] = field(default_factory=list)
    durations: dict[str, list[float]] = field(default_factory=dict)
    tables: dict[str | None, MetricTables] = field(default_factory=dict)
    points: dict[str, RooflineRow] = field(default_factory=dict)
    samples: dict[str, list[SqlRow]] = field(default_factory=dict)


class _Definition(NamedTuple):
    table: str
    definition: MetricDefinition
    factor: float


class AnalysisDatabase:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._present = table_names(connection)
        metadata = (self._rows("metadata") or [{}])[-1]
        self.tool_version = str(metadata.get("compute_version") or "") or None
        self.schema_version = str(metadata.get("schema_version") or "")
        self.has_dispatches = "compute_dispatch" in self._present
        self.workloads = {row.get("workload_id"): _workload(row) for row in self._rows("workload")}
        self._kernels = {
            row.get("kernel_uuid"): (row.get("workload_id"), kernel_name(str(row.get("kernel_name") or "")))
            for row in self._rows("kernel")
        }
        self.ownerless_dispatches = 0
        self._read_dispatches()

    def read_counters(self) -> None:
        self._read_metrics()
        self._read_roofline()
        for row in self._rows("pcsampling"):
            workload, name = self._owner(row)
            if workload in self.workloads and name:
                self.workloads[workload].samples.setdefault(name, []).append(row)

    def _table(self, *names: str) -> str | None:
        return next((f"compute_{name}" for name in names if f"compute_{name}" in self._present), None)

    def _rows(self, *names: str) -> list[SqlRow]:
        """The rows of the first of these tables that exists."""
        if (table := self._table(*names)) is None:
            return []
        cursor = self._connection.execute(f"SELECT * FROM {table}")
        columns = [column[0] for column in cursor.description]
        return [dict(zip(columns, row, strict=True)) for row in cursor]

    def _owner(self, row: SqlRow) -> tuple[Any, str | None]:
        """The workload and kernel of a row. Before 1.2.0 rows may name their kernel in place of pointing to it."""
        if row.get("kernel_uuid") is not None:
            return self._kernels.get(row["kernel_uuid"], (None, None))
        name = row.get("kernel_name")
        return row.get("workload_id"), None if name is None else kernel_name(str(name))

    def _read_dispatches(self) -> None:
        for row in sorted(self._rows("dispatch"), key=lambda row: _number(row.get("dispatch_id")) or 0):
            workload, name = self._owner(row)
            start, end = _number(row.get("start_timestamp")), _number(row.get("end_timestamp"))
            stated = _number(row.get("duration")) or 0
            duration = float(stated) if stated > 0 and None in (start, end) else duration_between(start, end)
            if workload in self.workloads and name is not None:
                self.workloads[workload].dispatches.append(DispatchRow(name, duration, row.get("gpu_id")))
                self.workloads[workload].durations.setdefault(name, []).append(duration)
            else:
                self.ownerless_dispatches += 1

    def _read_metrics(self) -> None:
        rows = self._rows("metric_definition", "metric")
        owners = {row.get("metric_uuid"): self._owner(row) for row in rows}
        by_owner = defaultdict(list)
        for row in rows:
            by_owner[owners[row.get("metric_uuid")]].append(row)
        definitions = {key: value for owned in by_owner.values() for key, value in _definitions(owned).items()}
        for (workload, name), values in self._values(owners).items():
            if workload in self.workloads:
                metrics = [(definitions[key].table, _metric(definitions[key], values[key])) for key in sorted(values)]
                self.workloads[workload].tables[name] = MetricTables(
                    metrics, counts_per_launch=_counts_per_launch(metrics)
                )

    def _values(self, owners: Mapping[Any, tuple[Any, str | None]]) -> dict[tuple[Any, str | None], dict[Any, SqlRow]]:
        """Values by owner, metric and value name. A value without a kernel belongs to its metric's owner."""
        values: dict[tuple[Any, str | None], dict[Any, SqlRow]] = defaultdict(lambda: defaultdict(dict))
        for table, kernel_column in (
            (self._table("kernel_metric_value", "metric_value"), "kernel_uuid"),
            (self._table("workload_metric_value", "value"), "NULL"),
        ):
            query = f"SELECT {kernel_column}, metric_uuid, value_name, value FROM {table}"
            for kernel, metric, name, value in self._connection.execute(query) if table else ():
                owner = owners.get(metric) if kernel is None else self._kernels.get(kernel)
                if owner and metric in owners:
                    values[owner][metric][str(name)] = value
        return values

    def _read_roofline(self) -> None:
        for row in self._rows("kernel_roofline_data", "roofline_data"):
            (workload, name), total = self._owner(row), _number(row.get("total_flops"))
            # From 3.0.0, which adds kernel_rank, zero also stands for what could not be computed.
            if workload in self.workloads and name and total is not None and (total > 0 or "kernel_rank" not in row):
                levels = {level: _number(row.get(column)) or 0.0 for level, column in _LEVEL_COLUMNS.items()}
                self.workloads[workload].points[name] = RooflineRow(total * 1e9, levels)
        for row in self._rows("roofline_bandwidth_ceiling") + self._rows("roofline_compute_ceiling"):
            if found := self.workloads.get(row.get("workload_id")):
                found.ceilings.setdefault(str(row.get("benchmark_column")), row.get("bandwidth", row.get("peak")))
        for row in self._rows("kernel_roofline_metric"):
            workload, name = self._owner(row)
            if workload in self.workloads and name:
                titled = row | {"name": row.get("metric"), "table_name": "Roofline", "sub_table_name": "Roofline Rates"}
                (defined,) = _definitions([titled]).values()
                metric = _metric(defined, {"Value": row.get("value"), "Peak (Empirical)": row.get("peak")})
                tables = self.workloads[workload].tables.setdefault(name, MetricTables())
                tables.rows.setdefault((defined.table, defined.definition.name.casefold()), metric)


def _number(value: object) -> float | None:
    return value if isinstance(value, int | float) and math.isfinite(value) else None


def _workload(row: SqlRow) -> Workload:
    system, ceilings, config = (
        _object(row.get(f"{key}_extdata")) for key in ("sys_info", "roofline_bench", "profiling_config")
    )
    return Workload(str(row.get("name") or ""), str(row.get("sub_name") or ""), system, ceilings, config)


def _object(text: object) -> SqlRow:
    try:
        value = json.loads(text) if isinstance(text, str | bytes) else None
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _definitions(rows: Iterable[SqlRow]) -> dict[Any, _Definition]:
    """One owner's definitions. Two tables may share a title (18.3 and 18.4), so the later one also gets its number."""
    definitions = {}
    tables_by_title: dict[tuple[str, str | None], str] = {}
    taken = set()
    for row in rows:
        identifier = str(row.get("metric_id") or "")
        section, subsection = str(row.get("table_name") or "Metrics"), _text(row.get("sub_table_name"))
        table, name = identifier.rpartition(".")[0] or f"{section}/{subsection}", str(row.get("name"))
        if tables_by_title.setdefault((section, subsection), table) != table:
            subsection = f"{subsection or section} ({table})"
        if (table, name.casefold()) in taken:
            name = f"{name} ({identifier or row.get('metric_uuid')})"
        taken.add((table, name.casefold()))
        unit, factor = plain_unit(_text(row.get("unit")))
        definition = MetricDefinition(
            section, name, unit, _text(row.get("description")), subsection, identifier or None, direction(name)
        )
        definitions[row.get("metric_uuid")] = _Definition(table, definition, factor)
    return definitions


def _text(value: object) -> str | None:
    return str(value) if value else None


def _metric(defined: _Definition, given: SqlRow) -> Metric:
    values = {
        name: None if _number(value) is None else value * (1.0 if name in PERCENT_OF_PEAK else defined.factor)
        for name, value in given.items()
    }
    median = values.pop("Median", None)
    main = next((name for name in _MAIN_VALUES if name in values), None)
    value = median if main is None else values.pop(main)
    return Metric(defined.definition, value, values.pop("Min", None), values.pop("Max", None), median, values or None)


def _counts_per_launch(metrics: Iterable[tuple[str, Metric]]) -> bool:
    """The unit of any count shows how all of them were normalised."""
    units = (
        (metric.definition.unit or "").lower()
        for table, metric in metrics
        if table in _TABLES_OF_COUNTS or metric.definition.name in _COUNTS
    )
    return not any(unit.endswith(("wave", "cycle", "second")) for unit in units)
