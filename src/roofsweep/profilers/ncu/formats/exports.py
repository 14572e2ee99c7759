"""Reads what ncu printed: gives meaning to the text that `csv_layouts` or `text_layouts` has laid out."""

import math
import re
from functools import partial
from pathlib import Path

from roofsweep.errors import ReportError
from roofsweep.model import Finding, Launch, MetricDefinition
from roofsweep.profilers.ncu.formats import labels, numbers
from roofsweep.profilers.ncu.formats.appended import Printed, runs_in
from roofsweep.profilers.ncu.formats.container import Session
from roofsweep.profilers.ncu.formats.csv_layouts import NAME_COLUMNS, Cell, CsvExport, CsvLaunch, read_table
from roofsweep.profilers.ncu.formulas import definitions
from roofsweep.profilers.ncu.names import ATTRIBUTE, kernel_name
from roofsweep.profilers.ncu.rated import TIMER_STEP_NS
from roofsweep.profilers.ncu.recording import (
    OPCODE_METRICS,
    PASCAL_DURATION,
    Readings,
    RecordedLaunch,
    Recording,
    duration_metrics,
    finding,
    from_cycles,
    in_blocks,
)

_NO_VALUE = {"", "-", "n/a", "na", "#n/a", "nan", "-nan", "inf", "-inf", "no data", "null", "none"}
_WITH_INSTANCES = re.compile(r"([-+]?\d[^({]*?) *(?:\((.*)\)|\{\d+\})", re.DOTALL)
_COARSE_ROUNDING = 0.005
_LAST_DECIMAL = 0.01
_MOST_INVOCATIONS = 2**53
_KEEP_UNITS = "Keep the units that ncu writes: on the raw page they are the line under the header."


def load(path: Path, text: str, rules: str = "") -> Recording:
    """One report's raw page. `rules` is its details page, which has the findings."""
    table = read_table(path, text)
    if '"Rule Name"' in rules:
        found = {row.columns["ID"]: row.rules for row in read_table(path, rules).rows}
        for row in table.rows:
            row.rules = found.get(row.columns["ID"], [])
    return load_runs(path, text, table)[0]


def load_runs(path: Path, text: str, table: CsvExport) -> list[Recording]:
    if not table.rows:
        raise ReportError(path, "it has a header but no rows. Export it again, and check that a kernel was profiled.")
    mark = _decimal_mark(path, table)
    return [_recording(_Export(path, mark), run) for run in runs_in(table.rows, text)]


def _recording(export: "_Export", run: Printed) -> Recording:
    results = [export.result(row) for row in run.rows]
    session = Session(host=_host(run.rows[0]))
    recording = Recording(results, list(export.definitions), export.definitions.__getitem__, session, export.step_ns)
    recording.errors, recording.is_summary = run.errors, "Invocations" in run.rows[0].columns
    if run.is_guessed:
        recording.warnings.append(
            "Its tables are of different hosts or devices, and are taken as ranks of one run. "
            "If they are separate runs, give each a file of its own."
        )
    means = (launch.duration_ns / (launch.launches or 1) for _, launch, *_ in results if launch.duration_ns > 0)
    if export.step_ns > max(TIMER_STEP_NS, _COARSE_ROUNDING * min(means, default=0)):
        recording.warnings.append(
            f"This file rounds durations to {export.step_ns:,.0f} ns. "
            "Use the report, or export with `--print-units base`."
        )
    return recording


def no_definition(name: str) -> MetricDefinition:
    return definitions.define(name, None)


def _host(row: CsvLaunch) -> str | None:
    """ncu writes the address that it connected to, which is the loopback address in a local run."""
    host = row.columns.get("Host Name")
    return None if host in ("", "127.0.0.1") else host


def _number_in(text: str) -> str:
    found = _WITH_INSTANCES.fullmatch(text) if text.endswith((")", "}")) else None
    return found[1] if found else text


def _decimal_mark(path: Path, table: CsvExport) -> numbers.Mark:
    """One locale wrote the whole file. ncu never prints three decimals, so in its own output `431.648` is grouped."""
    seen = numbers.evidence({_number_in(cell.text): None for row in table.rows for cell in row.cells})
    cure = "Export it again with `LC_ALL=C ncu --import REPORT --csv --page raw --print-units base`."
    if "." in seen and "," in seen:
        raise ReportError(path, f"its numbers mix decimal points and commas ({seen['.']} and {seen[',']}). {cure}")
    if "." in seen or "," in seen:
        return "." if "." in seen else ","
    if None not in seen:
        return "."
    if table.untouched:
        return "," if "." in seen[None] else "."
    line = next(row.line for row in table.rows if any(_number_in(cell.text) == seen[None] for cell in row.cells))
    raise ReportError(path, f"line {line}: nothing in the file tells whether {seen[None]} is a whole number. {cure}")


class _Export:
    def __init__(self, path: Path, mark: numbers.Mark) -> None:
        self.path = path
        self.mark = mark
        self.definitions: dict[str, MetricDefinition] = {}
        self.step_ns = TIMER_STEP_NS
        self._keys: dict[tuple[str, str, str | None], str] = {}

    def result(self, row: CsvLaunch) -> RecordedLaunch:
        cells = {self._key(cell): cell for cell in row.cells}
        blocks = self._number(cells["launch__grid_size"]) if "launch__grid_size" in cells else None
        columns = row.columns
        count = self._launch_count(row)
        duration = round(count * self._mean_duration(row, cells), 3)
        name = next(filter(None, map(columns.get, NAME_COLUMNS)), None)
        if name is None:
            raise ReportError(self.path, f"the launch on line {row.line} has no kernel name. Export the file again.")
        launch = Launch(duration, _shape(columns.get("Grid Size")), _shape(columns.get("Block Size")), count)
        process = " ".join(columns.get(column, "") for column in ("Host Name", "Process ID", "Process"))
        device = columns.get("Device") or columns.get("Device Name")
        readings, findings = partial(self._readings, row), partial(self._findings, row)
        launch, ranges = in_blocks(launch, blocks), tuple(row.ranges)
        return RecordedLaunch(kernel_name(name), launch, process, device, readings, findings, ranges=ranges)

    def _launch_count(self, row: CsvLaunch) -> int:
        count = numbers.parse(text := row.columns.get("Invocations", "1"), self.mark)
        if not count or not count.is_integer() or count > _MOST_INVOCATIONS:
            raise ReportError(self.path, f"line {row.line}: '{text}' is not a number of launches. Export it again.")
        return int(count)

    def _number(self, cell: Cell) -> float | None:
        value = numbers.parse(_number_in(cell.text), self.mark)
        return None if value is None else value * numbers.base_unit(cell.unit)[1]

    def _mean_duration(self, row: CsvLaunch, cells: dict[str, Cell]) -> float:
        match [cells[name] for name in duration_metrics(cells)]:
            case [timer]:
                if any(cell.name == timer.name and cell[1:3] != timer[1:3] for cell in row.cells):
                    cure = "Give each run and each rank a file of its own, and keep all its lines."
                    raise ReportError(self.path, f"the launch on line {row.line} has two durations. {cure}")
                return self._duration(row, timer)
            case [cycles, clock]:
                if numbers.base_unit(clock.unit)[0] != "hz":
                    raise ReportError(self.path, f"line {row.line}: the clock has no known unit. {_KEEP_UNITS}")
                duration = from_cycles(self._number(cycles), self._number(clock))
                for value in (numbers.parse(cell.text, self.mark) for cell in (cycles, clock) if duration > 0):
                    self.step_ns = max(self.step_ns, duration * _LAST_DECIMAL / (value or 1))
                return duration
        return math.nan

    def _key(self, cell: Cell) -> str:
        """The metric's name. A label that we do not know stays a label, with its unit if it has two meanings."""
        spelling = (cell.name, cell.unit, cell.section)
        if spelling not in self._keys:
            unit = numbers.base_unit(cell.unit)[0]
            key = labels.metric_name(cell.name, unit) or cell.name
            known = self.definitions.get(key)
            if "__" not in key and known and (known.unit or "", known.section) != (unit, cell.section or known.section):
                key = f"{key} ({cell.section}, {unit or 'no unit'})"
            label = cell.name if key != cell.name else None
            self.definitions.setdefault(key, definitions.define(key, unit, label, cell.section))
            self._keys[spelling] = key
        return self._keys[spelling]

    def _duration(self, row: CsvLaunch, cell: Cell) -> float:
        if cell.text.lower() in _NO_VALUE:
            return math.nan
        unit, factor = numbers.base_unit(cell.unit)
        value = numbers.parse(_number_in(cell.text), self.mark)
        if value is None:
            raise ReportError(self.path, f"line {row.line}: the duration '{cell.text}' is not a time. Export it again.")
        if unit != "ns" and (unit or cell.name != PASCAL_DURATION):
            problem = f"line {row.line}: the duration has no known unit ('{cell.unit}'). {_KEEP_UNITS}"
            raise ReportError(self.path, problem)
        # A spreadsheet, like ncu itself, drops the zeros of a round number, so two decimals are assumed at least.
        place = numbers.last_place(_number_in(cell.text), self.mark)
        self.step_ns = max(self.step_ns, factor * (place if "e" in cell.text.lower() else min(place, _LAST_DECIMAL)))
        return round(value * factor, 3)

    def _readings(self, row: CsvLaunch) -> Readings:
        readings = Readings(rounded=True)
        for cell in row.cells:
            if cell.text.lower() in _NO_VALUE:
                continue
            key, value = self._key(cell), numbers.parse(_number_in(cell.text), self.mark)
            if key.startswith(ATTRIBUTE):
                readings.device[key] = cell.text if value is None else value * numbers.base_unit(cell.unit)[1]
            elif value is None:
                readings.texts[key] = cell.text
            else:
                readings.numbers[key] = value * numbers.base_unit(cell.unit)[1]
                if key in OPCODE_METRICS and (counts := self._instances(cell.text)):
                    readings.opcodes[key] = counts
        self._add_device(row, readings)
        return readings

    def _add_device(self, row: CsvLaunch, readings: Readings) -> None:
        """The details page has no device attributes, but for what its columns say."""
        stated: dict[str, str | float] = {}
        if name := row.columns.get("Device Name"):
            stated["display_name"] = name
        if capability := numbers.parse(row.columns.get("CC", "").replace(",", "."), "."):
            major, minor = divmod(round(10 * capability), 10)
            stated |= {"compute_capability_major": major, "compute_capability_minor": minor}
        for attribute, value in stated.items():
            readings.device.setdefault(ATTRIBUTE + attribute, value)
            self.definitions.setdefault(ATTRIBUTE + attribute, no_definition(ATTRIBUTE + attribute))

    def _instances(self, text: str) -> dict[str, float]:
        found = _WITH_INSTANCES.fullmatch(text)
        pairs = (instance.partition(": ") for instance in ((found and found[2]) or "").split("; "))
        counts = {name: numbers.parse(count, self.mark) for name, _, count in pairs}
        return {name: count for name, count in counts.items() if count is not None}

    def _findings(self, row: CsvLaunch) -> list[Finding]:
        """Estimates are small numbers, and may have a decimal point in any locale."""
        return [
            finding(
                re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", rule.get("Rule Name", "")),
                rule["Rule Description"],
                numbers.parse(rule.get("Estimated Speedup", "").replace(",", "."), "."),
                rule.get("Estimated Speedup Type") == "global",
            )
            for rule in row.rules
        ]


def _shape(text: str | None) -> str | None:
    """From `(16, 16, 1)`. The graphical export leaves out the brackets."""
    sizes = [re.sub(r"\D", "", size) for size in re.split(r",\s+" if ", " in (text or "") else ",", text or "")]
    return "x".join(sizes) if len(sizes) == 3 and all(sizes) else None
