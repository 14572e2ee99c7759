"""Reads a report through NVIDIA's `ncu_report` package."""

import math
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from roofsweep.errors import ReportError
from roofsweep.model import Finding, HotSpots, Launch, MetricDefinition, Scalar
from roofsweep.profilers.ncu.formats.container import ListedLaunch, OpenRange, Session
from roofsweep.profilers.ncu.formats.samples import NO_TEXT, hot_spots, path_of
from roofsweep.profilers.ncu.formulas import definitions
from roofsweep.profilers.ncu.names import ATTRIBUTE, kernel_name
from roofsweep.profilers.ncu.recording import (
    OPCODE_METRICS,
    Readings,
    RecordedLaunch,
    Recording,
    duration_metrics,
    finding,
    from_cycles,
    in_blocks,
    ratio,
)

_LISTS_OF_NAMES = ("breakdown:", "group:", "regex:")
_GLOBAL_ESTIMATE = 2
_HFMA2 = re.compile(r"\bHFMA2\b\S* +\w+, *(-?RZ\b\S*, *-?RZ\b)?")
# An action is slow to fetch again, but takes 80 kB or more while it is held.
_ACTIONS_KEPT = 256


def load(path: Path, session: Session) -> Recording:
    """Raises ImportError without the package."""
    import ncu_report

    try:
        report = _Report(ncu_report.load_report(str(path)), ncu_report.IMetric)
        count = len(report.places)
        if count < len(session.entries):
            raise ReportError(
                path,
                f"ncu-report reads only {count} of its {len(session.entries)} launches: the file is damaged or "
                "newer than the package. Run `pip install --upgrade ncu-report`, or copy the file again.",
            )
        entries = session.entries if len(session.entries) == count else [ListedLaunch(None)] * count
        results = [report.result(index, entry) for index, entry in enumerate(entries)]
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise ReportError(path, f"ncu-report cannot open it ({error}). Copy it again.") from error
    return Recording(results, report.metric_names, report.definitions.__getitem__, session, hot_spots=report.hot_spots)


class _Report:
    def __init__(self, context: Any, metric_class: Any) -> None:
        self._context = context  # Its actions and metrics are valid only while it lives.
        self._text_kind = metric_class.ValueKind_STRING
        self._float_kinds = (metric_class.ValueKind_DOUBLE, metric_class.ValueKind_FLOAT)
        self._integer_kinds = (metric_class.ValueKind_UINT32, metric_class.ValueKind_UINT64)
        self._devices: dict[Scalar | None, dict[str, Scalar]] = {}
        self._first_actions: list[Any] = []
        self._hfma2: dict[tuple[str, int, int], dict[int, bool] | None] = {}
        self._timed_by: tuple[str, ...] = ()
        self.places = [(stream, index) for stream in context for index in range(stream.num_actions())]
        self.definitions: dict[str, MetricDefinition] = {}
        self.metric_names: list[str] = []

    def result(self, index: int, entry: ListedLaunch) -> RecordedLaunch:
        action = self._action(index)
        if index < _ACTIONS_KEPT:
            self._first_actions.append(action)
        if not self._timed_by:
            self.metric_names = list(action.metric_names())
            self._timed_by = duration_metrics(set(self.metric_names))
        values = [self._value(action.metric_by_name(name)) for name in self._timed_by]
        duration = from_cycles(*values) if len(values) > 1 else next(iter(values), None)
        launch = Launch(
            float(duration) if isinstance(duration, int | float) else math.nan,
            entry.grid or self._shape(action, "grid"),
            entry.block or self._shape(action, "block"),
        )
        launch = in_blocks(launch, self._value(action.metric_by_name("launch__grid_size")))
        name = kernel_name(action.name(action.NameBase_DEMANGLED) or action.name())
        device = self._value(action.metric_by_name(f"{ATTRIBUTE}device_index"))
        readings, findings = partial(self._readings, index, device), partial(self._findings, index)
        location = partial(self._source_location, index)
        ranges = entry.ranges if entry.grid else _ranges(action)
        return RecordedLaunch(name, launch, entry.process, device, readings, findings, location, ranges, index)

    def hot_spots(self, results: Sequence[RecordedLaunch]) -> tuple[HotSpots | None, dict[str, str]]:
        longest_first = sorted(results, key=lambda result: -result.launch.duration_ns)
        return hot_spots(self._action(result.index_in_file) for result in longest_first)

    def _action(self, index: int) -> Any:
        if index < len(self._first_actions):
            return self._first_actions[index]
        stream, place = self.places[index]
        return stream.action_by_idx(place)

    def _findings(self, index: int) -> list[Finding]:
        action = self._action(index)
        return [_finding(rule) for rule in action.rule_results() if rule.has_rule_message()]

    def _source_location(self, index: int) -> str | None:
        """Known only for code compiled with -lineinfo. The folders are the builder's own, and left out."""
        action = self._action(index)
        entry = action.metric_by_name("launch__function_pcs")
        source = entry and action.source_info(entry.as_uint64(0) if entry.num_instances() else entry.as_uint64())
        return f"{PureWindowsPath(path_of(source.file_name())).name}:{source.line()}" if source else None

    def _value(self, metric: Any) -> Scalar | None:
        """`IMetric.value` does the same at three times the cost."""
        kind = None if metric is None else metric.kind()
        value: Scalar | None = None
        if kind in self._float_kinds:
            value = metric.as_double()
        elif kind in self._integer_kinds:
            value = metric.as_uint64()
        elif kind == self._text_kind:
            value = metric.as_string()
        return value

    def _shape(self, action: Any, kind: str) -> str | None:
        sizes = [self._value(action.metric_by_name(f"launch__{kind}_dim_{axis}")) for axis in "xyz"]
        known = [int(size) for size in sizes if isinstance(size, int | float) and math.isfinite(size)]
        return "x".join(map(str, known)) if len(known) == len(sizes) else None

    def _readings(self, index: int, device: Scalar | None) -> Readings:
        action = self._action(index)
        # Device attributes are most of a small report's metrics, and the same for every launch.
        known = device in self._devices
        readings = Readings(device=self._devices.setdefault(device, {}))
        skipped = (*_LISTS_OF_NAMES, ATTRIBUTE) if known else _LISTS_OF_NAMES
        for name in action.metric_names():
            if name.startswith(skipped):
                continue
            metric = action.metric_by_name(name)
            value = self._value(metric)
            if value is None or (isinstance(value, float) and not math.isfinite(value)):
                continue
            if name not in self.definitions:
                self.definitions[name] = _define(name, metric)
            if name.startswith(ATTRIBUTE):
                readings.device[name] = value
            elif isinstance(value, str):
                readings.texts[name] = value
            else:
                readings.numbers[name] = value
        for name in OPCODE_METRICS:
            if counts := _instances(action.metric_by_name(name)):
                readings.opcodes[name] = counts
        readings.constant_hfma2_share = self._constant_hfma2_share(action)
        return readings

    def _constant_hfma2_share(self, action: Any) -> float | None:
        """None unless the report has the machine code, and counts for each of its instructions."""
        executed = action.metric_by_name("thread_inst_executed_true") or action.metric_by_name("inst_executed")
        if executed is None or not executed.has_correlation_ids() or not executed.num_instances():
            return None
        addresses = executed.correlation_ids()
        code = (action.name(action.NameBase_MANGLED), addresses.as_uint64(0), executed.num_instances())
        if code not in self._hfma2:
            texts = [action.sass_by_pc(addresses.as_uint64(at)) for at in range(executed.num_instances())]
            self._hfma2[code] = hfma2_places(texts)
        if (places := self._hfma2[code]) is None:
            return None
        counts = [(executed.as_double(at), is_constant) for at, is_constant in places.items()]
        return (
            ratio(sum(count for count, is_constant in counts if is_constant), sum(count for count, _ in counts)) or 0.0
        )


def hfma2_places(texts: list[str]) -> dict[int, bool] | None:
    """Where HFMA2 stands among these instructions, and whether it multiplies by zero there. None without their text."""
    if not any(text.strip() not in NO_TEXT for text in texts):
        return None
    return {at: bool(found[1]) for at, text in enumerate(texts) if (found := _HFMA2.search(text))}


def _ranges(action: Any) -> tuple[OpenRange, ...]:
    """For a compressed report, whose records are out of reach. Ranges of one name cannot be told apart."""
    state = action.nvtx_state()
    domains = [state.domain_by_id(each) for each in state.domains()] if state else []
    return tuple(OpenRange(name) for each in domains for name in (*each.push_pop_ranges(), *each.start_end_ranges()))


def _instances(metric: Any) -> dict[str, float]:
    if metric is None or not metric.has_correlation_ids():
        return {}
    names = metric.correlation_ids()
    return {names.as_string(index): metric.as_double(index) for index in range(metric.num_instances())}


def _define(name: str, metric: Any) -> MetricDefinition:
    # The lines after the first only explain the name's suffix.
    description = metric.description().partition("\n")[0].strip()
    return definitions.define(name, metric.unit(), description or metric.label())


def _finding(rule: Any) -> Finding:
    message = rule.rule_message()
    estimate = rule.speedup_estimation() if rule.has_speedup_estimation() else {}
    speedup = estimate.get("speedup")
    speedup = speedup if speedup is not None and math.isfinite(speedup) else None
    title = message.get("title") or rule.name()
    return finding(title, message["message"], speedup, estimate.get("type") == _GLOBAL_ESTIMATE)
