"""Reads Chrome Trace Event JSON, as the PyTorch profiler or a program of your own writes it.

Uses only the standard library, so that the collector can check a run with it.
"""

import math
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from roofsweep.errors import ReportError
from roofsweep.model import Kernel, Launch, Metric, MetricDefinition, Profile, spell_shape
from roofsweep.profilers.content import decode, unpacked_head
from roofsweep.profilers.grouping import NO_LAUNCHES, mark_aborted, require_launches
from roofsweep.profilers.trace import header, matmul, regions
from roofsweep.profilers.trace.events import Setup, Trace
from roofsweep.profilers.trace.fields import number
from roofsweep.selection import Selection
from roofsweep.units import counted

SUFFIXES = (".trace.json", ".trace.json.gz")
TRACE_NAME = "trace.json"

NO_KERNELS = (
    f'it holds {NO_LAUNCHES}. A kernel is an event with "ph": "X", "cat": "kernel", a "name" and a "dur"; '
    "with PyTorch, add ProfilerActivity.CUDA to `activities`."
)
_UNTIMED = (
    'none of its {} kernel launches has a duration: each lacks a "dur", or has 0 for both "ts" and "dur". '
    "Trace again, and give both in microseconds."
)
_BROKEN = "its kernels' events are not valid JSON. Escape the quotes and backslashes in their names."
_LEFT_OPEN = "the trace's list of events is not closed. If the program did finish, end the file with ]."
_NEEDS_COUNTERS = "A trace has no counters: profile with ncu, rocprof-compute or advisor."
_BEYOND_SHAPES = (
    "A trace counts no operations or bytes, and its shapes give them for PyTorch's matrix multiplies alone: "
    "declare those of other kernels with `work` in the sweep file."
)
_HINTS = {
    "roofline": "A trace counts no operations or bytes: declare them with `work` in the sweep file, or, for PyTorch's "
    "matrix multiplies, profile with record_shapes=True.",
    "roofs": "A trace has no roofs: declare them with `roofs` in the sweep file.",
    **dict.fromkeys(("speed_of_light", "memory", "instructions", "execution", "metrics"), _NEEDS_COUNTERS),
}


class _Figure(NamedTuple):
    of: Callable[[Setup], float | None]
    signal: str | None
    name: str
    unit: str | None
    description: str


_FIGURES = (
    _Figure(lambda s: math.prod(s.grid) if s.grid else None, "blocks", "grid size", "block", "Blocks per launch."),
    _Figure(
        lambda s: math.prod(s.block) if s.block else None, "block_threads", "block size", "thread", "Threads per block."
    ),
    _Figure(lambda s: s.registers, "registers", "registers per thread", "register", "Registers given to a thread."),
    _Figure(lambda s: s.shared_bytes, "shared_bytes", "shared memory", "byte", "Shared memory given to a block."),
    _Figure(lambda s: s.blocks_per_unit, None, "blocks per SM", "block", "The grid's blocks divided by the SM count."),
    _Figure(lambda s: s.warps_per_unit, None, "warps per SM", "warp", "The grid's warps divided by the SM count."),
    _Figure(
        lambda s: s.occupancy_pct,
        "occupancy_pct",
        "est. achieved occupancy",
        "%",
        "The PyTorch profiler's estimate from the launch's shape and resources, not a measurement.",
    ),
    _Figure(
        lambda s: s.theoretical_occupancy_pct,
        "theoretical_occupancy_pct",
        "theoretical occupancy",
        "%",
        "The occupancy that the launch's resources allow.",
    ),
)


def recognise(path: Path, head: bytes) -> bool:
    head = unpacked_head(head)
    text = decode(head).lstrip()
    if text.startswith("{") and re.search(r'"(traceEvents|deviceProperties)"\s*:\s*\[', text):
        return True
    return bool(re.match(r"\[\s*\{", text) and re.search(r'"ph"\s*:', text))


def read(path: Path, selection: Selection) -> list[Profile]:
    return read_traces([(Trace(path), None)], selection, ended_well=False)


def read_run(folder: Path, selection: Selection, with_events: bool = True) -> list[Profile]:
    if not (paths := trace_files(folder)):
        raise ReportError(folder, f"it holds no {TRACE_NAME}. Delete the run's folder to measure it again.")
    traces = ((Trace(path, with_events=with_events), rank) for path, rank in paths.items())
    return read_traces(traces, selection, ended_well=True)


def trace_files(folder: Path) -> dict[Path, int | None]:
    """A run's traces, each with the rank that its name gives: `trace.json.3` and `trace.3.json.gz` are rank 3."""
    ranks = {}
    for path in folder.glob("trace.*"):
        if named := re.fullmatch(r"trace(?:\.(\d+))?\.json(?:\.gz)?(?:\.(\d+))?(?:\.gz)?", path.name):
            ranks[path] = int(rank) if (rank := named[1] or named[2]) else None
    return dict(sorted(ranks.items(), key=lambda item: (item[1] or 0, item[0])))


def read_traces(ranks: Iterable[tuple[Trace, int | None]], selection: Selection, *, ended_well: bool) -> list[Profile]:
    """A rank or a device that ran no selected kernel is left out, as long as another did.

    `ended_well` tells that the program is known to have finished, even if it left its list of events open.
    """
    profiles: list[Profile] = []
    refusals = []
    failed_elsewhere, left_open = 0, False
    for trace, rank in ranks:
        failed = _failed_by_device(trace, selection)
        if not trace.names or (failed and not any(map(selection.admits, set(trace.names)))):
            untimed = failed.total() or trace.untimed.total()
            problem = _UNTIMED.format(untimed) if untimed else NO_KERNELS
            refusals.append(ReportError(trace.path, _BROKEN if trace.broken_kernels else problem))
        placed = regions.place(trace)
        for device, positions in _by_device(trace).items():
            try:
                profiles.append(_profile(trace, placed, device, positions, selection, rank))
                profiles[-1].failed_launches = failed.pop(device, 0)
            except ReportError as error:
                refusals.append(error)
        failed_elsewhere += failed.total()
        left_open = left_open or not trace.file.closed
    if not profiles:
        # A launcher's own trace is empty, and says less than a rank's.
        raise min(refusals, key=lambda refusal: refusal.problem == NO_KERNELS)
    profiles[0].failed_launches += failed_elsewhere
    if left_open and ended_well:
        profiles[0].warnings.append("The trace's list of events is not closed, though the program ended well.")
    elif left_open:
        mark_aborted(profiles, _LEFT_OPEN)
    if len({profile.rank for profile in profiles}) < len(profiles):
        for place, profile in enumerate(profiles):
            profile.rank = place
    return profiles


def _failed_by_device(trace: Trace, selection: Selection) -> Counter[int | None]:
    """Whatever `skip`, `count` and `last` say, since any of these launches may have been among those that count."""
    failed: Counter[int | None] = Counter([None] * trace.broken_kernels)
    for (name, device), count in trace.untimed.items():
        if selection.admits(name):
            failed[device] += count
    return failed


def _by_device(trace: Trace) -> dict[int | None, list[int]]:
    """Positions in launch order, which need not be the file's. A launch that names no device joins the first."""
    first = min((device for device in set(trace.devices) if device is not None), default=None)
    positions: dict[int | None, list[int]] = defaultdict(list)
    for position in sorted(range(len(trace.names)), key=trace.starts.__getitem__):
        device = trace.devices[position]
        positions[first if device is None else device].append(position)
    return dict(sorted(positions.items(), key=lambda item: item[0] or 0))


def _profile(
    trace: Trace,
    placed: regions.Placed,
    device: int | None,
    positions: list[int],
    selection: Selection,
    rank: int | None,
) -> Profile:
    shape = cache(spell_shape)
    launches = [
        Launch(trace.durations_ns[at], shape(trace.setups[at].grid), shape(trace.setups[at].block)) for at in positions
    ]
    kept = require_launches(
        trace.path, [trace.names[at] for at in positions], launches, selection, ranges=placed.of(positions)
    )
    profile = Profile("trace", [], mode="timing", hints=dict(_HINTS), events=trace.events)
    header.describe(profile, trace.file.header, device)
    if trace.products or number(profile.settings.get("record_shapes")):
        profile.hints["roofline"] = _BEYOND_SHAPES
    profile.device = profile.device or trace.device_name
    profile.rank = profile.rank if rank is None else rank
    profile.resolution_ns = next(
        (step for step in (1000.0, 100.0, 10.0) if not any(ns % step for ns in trace.durations_ns)), 1.0
    )
    units = number(profile.system.get("compute units"))
    for name, members in kept.positions.items():
        kernel = Kernel(name, [launches[at] for at in members], unlimited=kept.unlimited.get(name))
        kernel.range_ns = kept.range_ns.get(name, {})
        _describe(kernel, trace, [positions[at] for at in members])
        if units:
            kernel.signals["compute_units"] = units
        profile.kernels.append(kernel)
    if selection.range and placed.estimated:
        profile.warnings.append(
            f"The trace lacks the calls of {counted(placed.estimated, 'launch')}, so the calls around them decided "
            "which ranges they are in."
        )
    if selection.range and trace.unusable_ranges:
        left_out = counted(trace.unusable_ranges, "range")
        profile.warnings.append(f"The trace has {left_out} with no name or no times, whose launches may be left out.")
    if zeros := sum(not launch.duration_ns for kernel in profile.kernels for launch in kernel.launches):
        profile.warnings.append(
            f"{zeros} launches were shorter than the timer's step of {profile.resolution_ns:g} ns and count as 0."
        )
    return profile


def _describe(kernel: Kernel, trace: Trace, positions: Sequence[int]) -> None:
    time_by_operator: dict[str, float] = defaultdict(float)
    time_by_setup: dict[Setup, float] = defaultdict(float)
    for position in positions:
        time_by_setup[trace.setups[position]] += trace.durations_ns[position]
        time_by_operator[trace.operators[position] or ""] += trace.durations_ns[position]
    if trace.events:
        kernel.event_positions = array("q", map(trace.event_positions.__getitem__, positions))
    kernel.operator = max(filter(None, time_by_operator), key=time_by_operator.__getitem__, default=None)
    kernel.operator_ns = dict(time_by_operator) if len(time_by_operator) > 1 else {}
    modelled = [(trace.products[at], trace.durations_ns[at]) for at in positions if at in trace.products]
    kernel.rates = matmul.rates(trace.names[positions[0]], modelled, len(positions))
    launches_by_setup = Counter(trace.setups[position] for position in positions)
    for figure in _FIGURES:
        _add_figure(kernel, figure, launches_by_setup, time_by_setup)


def _add_figure(kernel: Kernel, figure: _Figure, launches: Counter[Setup], time: dict[Setup, float]) -> None:
    values = {setup: value for setup in launches if (value := figure.of(setup)) is not None}
    if not values:
        return
    weights = time if figure.unit == "%" and any(time[setup] for setup in values) else launches
    mean = sum(value * weights[setup] for setup, value in values.items()) / sum(weights[setup] for setup in values)
    definition = MetricDefinition("Launch", figure.name, figure.unit, figure.description)
    ordered = sorted(value for setup, value in values.items() for _ in range(launches[setup]))
    median = (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
    kernel.metrics.append(Metric(definition, mean, ordered[0], ordered[-1], median))
    if figure.signal:
        kernel.signals[figure.signal] = mean
