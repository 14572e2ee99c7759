"""From the processes of a run to a profile for each rank and device. Standard library only."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from statistics import fmean, median

from roofsweep.errors import ReportError
from roofsweep.model import Kernel, Launch, Metric, MetricDefinition, Profile, spell_shape
from roofsweep.profilers.grouping import IdleError, Kept, mark_aborted, require_launches
from roofsweep.profilers.ranges import Ranges, Stretch, enclosing, other_threads_warning
from roofsweep.profilers.rocprofv3.device import describe
from roofsweep.profilers.rocprofv3.records import Dispatch, Process, Setup
from roofsweep.profilers.rocprofv3.timeline import events_by_host
from roofsweep.profilers.timestamps import attach
from roofsweep.selection import Selection

_NEEDS_COUNTERS = "rocprofv3 gives durations: profile with rocprof-compute for this."
_HINTS = {
    "roofline": "A kernel trace counts no operations or bytes: declare them with `work`, or use rocprof-compute.",
    **dict.fromkeys(("speed_of_light", "memory", "instructions", "execution"), _NEEDS_COUNTERS),
}
_TRACE_CALLS = "Trace with `--marker-trace --hip-runtime-trace`, and keep a process's CSV files together."
# The signal, if any, and the metric.
_FIGURES: tuple[tuple[str | None, str, str, Callable[[Setup], float | None]], ...] = (
    ("blocks", "grid size", "workgroup", lambda setup: (setup.grid and math.prod(setup.grid)) or None),
    ("block_threads", "workgroup size", "work-item", lambda setup: (setup.block and math.prod(setup.block)) or None),
    ("shared_bytes", "LDS", "byte", lambda setup: setup.lds),
    ("scratch_bytes", "scratch", "byte", lambda setup: setup.scratch),
    (None, "VGPRs", "register", lambda setup: setup.vgprs),
    (None, "AGPRs", "register", lambda setup: setup.agprs),
    (None, "SGPRs", "register", lambda setup: setup.sgprs),
)

_Owned = tuple[Process, Dispatch, int]
"""A dispatch with its process, and its position there."""


def run_profiles(ranks: Mapping[int, Sequence[Process]], selection: Selection) -> list[Profile]:
    """A rank's processes add up on each device. A rank or device may run no kernel that counts, if another does."""
    profiles: list[Profile] = []
    refusals: list[tuple[int, ReportError]] = []
    every = [process for processes in ranks.values() for process in processes]
    events = events_by_host(every)
    for rank, processes in ranks.items():
        for owned in _by_device(processes):
            try:
                profiles.append(_profile(processes[0], owned, selection))
                profiles[-1].rank = rank
            except ReportError as error:
                refusals.append((rank, error))
    if not profiles:
        raise next((error for _, error in refusals if not isinstance(error, IdleError)), refusals[0][1])
    for host, own in events.items():
        attach(own, [profile for profile in profiles if profile.host == host])
    profiles[0].failed_launches += sum(process.lost for process in every)
    profiles[0].warnings += dict.fromkeys(warning for process in every for warning in process.warnings)
    for rank, refusal in refusals:
        if not isinstance(refusal, IdleError):
            mark_aborted(profiles, f"a device of rank {rank} is left out, as {refusal.problem}")
        elif all(profile.rank != rank for profile in profiles):
            profiles[0].warnings.append(f"Rank {rank} is left out: {refusal.problem}")
    if len({profile.rank for profile in profiles}) < len(profiles):
        for place, profile in enumerate(profiles):
            profile.rank = place
    return profiles


def span(process: Process) -> tuple[float, float]:
    """From its first timed launch's start to its last one's end."""
    timed = [dispatch for dispatch in process.dispatches if dispatch.duration_ns > 0 and dispatch.start]
    return (
        min((dispatch.start for dispatch in timed), default=math.inf),
        max((dispatch.start + dispatch.duration_ns for dispatch in timed), default=-math.inf),
    )


def _by_device(processes: Sequence[Process]) -> list[list[_Owned]]:
    found: dict[tuple[str, int], list[_Owned]] = defaultdict(list)
    for process in sorted(processes, key=span) if processes[1:] else processes:
        device = cache(process.device)
        for at, dispatch in enumerate(process.dispatches):
            found[process.host or "", device(dispatch.agent)].append((process, dispatch, at))
    return [found[device] for device in sorted(found)] or [[]]


def _profile(first: Process, owned: Sequence[_Owned], selection: Selection) -> Profile:
    process = owned[0][0] if owned else first
    if process.is_totals and (selection.limits_launches or selection.range):
        raise ReportError(
            process.path,
            "it has only each kernel's total, so launches cannot be selected. "
            "Leave out skip, count, last and range, or import the file that lists the launches.",
        )
    shape = cache(spell_shape)
    launches = [
        Launch(each.duration_ns, shape(each.setup.grid), shape(each.setup.block), each.launches) for _, each, _ in owned
    ]
    profile = Profile("rocprofv3", [], mode="timing", vendor="AMD", hints=dict(_HINTS))
    ranges = _ranges(owned, selection, profile.warnings)
    kept = require_launches(process.path, [each.name for _, each, _ in owned], launches, selection, ranges=ranges)
    profile.host, profile.command, profile.failed_launches = process.host, process.command, kept.failed
    describe(profile, process.agents.get(-1 if process.is_totals else owned[0][1].agent))
    profile.kernels = [_kernel(name, kept, launches, owned, profile) for name in kept.positions]
    if any(owner.counters for owner, _, _ in owned):
        # Collecting counters runs kernels one at a time.
        profile.mode = "counters"
    # One launch can time a fifth apart under the two.
    profile.conditions["tracer"] = "legacy rocprof" if process.is_legacy else "rocprofv3"
    return profile


def _ranges(owned: Sequence[_Owned], selection: Selection, warnings: list[str]) -> Ranges | None:
    processes = list({id(process): process for process, _, _ in owned}.values())
    named = [each for process in processes for each in process.ranges]
    if not named:
        return None
    calls = [process.calls.get(dispatch.call or 0) for process, dispatch, _ in owned]
    if not any(calls):
        if selection.range:
            raise ReportError(
                processes[0].path, f"it has ranges, but not the calls that launch kernels. {_TRACE_CALLS}"
            )
        return None
    ranges = enclosing(named, calls)
    if selection.range:
        admitted = cache(selection.admits)
        counts = [admitted(dispatch.name) for _, dispatch, _ in owned]
        warnings += _left_out(named, calls, counts, ranges.selected(selection), selection)
    return ranges


def _left_out(
    named: Sequence[tuple[str, Stretch]],
    calls: Sequence[Stretch | None],
    counts: Sequence[bool],
    selected: Sequence[bool],
    selection: Selection,
) -> Iterator[str]:
    """Launches that the user may well take to be inside the range."""
    if unknown := sum(call is None and wanted for call, wanted in zip(calls, counts, strict=True)):
        yield f"The calls of {unknown} launches were not recorded, so they are in no range. {_TRACE_CALLS}"
    if len({call.thread for call in calls if call}) > 1:
        meanwhile = enclosing([(name, own._replace(thread=None)) for name, own in named], calls).selected(selection)
        if others := sum(a and b and not c for a, b, c in zip(counts, meanwhile, selected, strict=True)):
            yield other_threads_warning(others, selection, "roctxRangeStart")


def _kernel(name: str, kept: Kept, launches: Sequence[Launch], owned: Sequence[_Owned], profile: Profile) -> Kernel:
    positions = kept.positions[name]
    kernel = Kernel(name, [launches[at] for at in positions], unlimited=kept.unlimited.get(name))
    kernel.range_ns = kept.range_ns.get(name, {})
    setups = Counter(owned[at][1].setup for at in positions)
    means = {}
    for signal, title, unit, figure in _FIGURES:
        if values := [value for setup, n in setups.items() if (value := figure(setup)) is not None for _ in range(n)]:
            kernel.metrics.append(_metric(MetricDefinition("Launch", title, unit), values))
            means[title] = fmean(values)
            if signal:
                kernel.signals[signal] = means[title]
    if vector := means.get("VGPRs"):
        # From gfx90a on, vector and accumulation registers share one file.
        both = (vector, means.get("AGPRs", 0))
        kernel.signals["registers"] = max(both) if profile.architecture == "gfx908" else sum(both)
    if isinstance(units := profile.system.get("cu_per_gpu"), int):
        kernel.signals["compute_units"] = units
    counts: dict[str, list[float]] = defaultdict(list)
    kernel.event_positions = placed = array("i")
    for process, dispatch, own in (owned[at] for at in positions):
        if process.event_positions:
            placed.append(process.event_positions[own])
        for counter, value in process.counters.get(dispatch.number, {}).items():
            counts[counter].append(value)
    kernel.metrics += [_metric(MetricDefinition("Counters", counter), values) for counter, values in counts.items()]
    return kernel


def _metric(definition: MetricDefinition, values: Sequence[float]) -> Metric:
    return Metric(definition, fmean(values), min(values), max(values), median(values))
