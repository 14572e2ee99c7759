"""From exports to profiles, one for each device and for each process that shared it. Standard library only."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from roofsweep.errors import ReportError
from roofsweep.events import Events
from roofsweep.garbage import garbage_kept
from roofsweep.model import WINDOW, Profile
from roofsweep.profilers.grouping import NO_LAUNCHES, IdleError, mark_aborted
from roofsweep.profilers.ncu.rated import TIMER_STEP_NS
from roofsweep.profilers.nsys import device, failures, timeline
from roofsweep.profilers.nsys.export import CALLS, Export, opened
from roofsweep.profilers.nsys.kernels import Tally
from roofsweep.profilers.ranges import Ranges, enclosing_starts, other_threads_warning
from roofsweep.profilers.timestamps import attach
from roofsweep.selection import Selection

CONDITIONS = {"clock_control": "none", "cache_control": "none"}

_NEEDS_COUNTERS = "Nsight Systems collects no counters: profile with ncu."
_HINTS = {
    "roofline": "Nsight Systems counts no operations or bytes: profile with ncu, or declare them with `work`.",
    "roofs": "Nsight Systems gives at most the rated FP32 and DRAM roofs: declare others with `roofs`.",
    **dict.fromkeys(("speed_of_light", "memory", "instructions", "execution", "metrics"), _NEEDS_COUNTERS),
}
_WINDOW = (
    "The trace begins while kernels are under way, so it is a window of a longer run. Its total time is set by the "
    "window's length, so fewer launches are not a gain: go by `launch_time`, or select whole steps with `range`."
)
_GRAPH_CURE = "Profile with `--cuda-graph-trace=node`."

Place = tuple[int | None, int | None]
"""A process, and its number for a device."""


class _File(NamedTuple):
    """An export that is being read. `events` is None if they are not wanted."""

    path: Path
    export: Export
    events: Events | None


class NewerDriverError(ReportError):
    """The program launched kernels, and an nsys that is older than the driver recorded none."""


def new_profile() -> Profile:
    return Profile(
        "nsys", [], "timing", vendor="NVIDIA", resolution_ns=TIMER_STEP_NS, conditions={**CONDITIONS}, hints={**_HINTS}
    )


def from_exports(ranks: Mapping[Path, int], selection: Selection, *, with_events: bool = True) -> list[Profile]:
    """A rank, process or device that ran no selected kernel is left out, as long as another ran one."""
    profiles: list[Profile] = []
    idle: list[ReportError] = []
    lost: list[str] = []
    for path, rank in ranks.items():
        with garbage_kept(), opened(path) as export:
            events = Events() if with_events else None
            own = _profiles(_File(path, export, events), selection, idle)
            if events is not None and own:
                timeline.add_the_rest(events, export)
                attach(events, own)
            for profile in own:
                profile.rank = max(rank, profiles[-1].rank + 1 if profiles else 0)
                profiles.append(profile)
            lost += filter(failures.LOST_RECORDS.search, export.diagnostics())
    timed = [profile for profile in profiles if profile.kernels]
    if not timed and (failed := sum(profile.failed_launches for profile in profiles)):
        warnings = [warning for profile in profiles for warning in profile.warnings if _GRAPH_CURE in warning]
        problem = f"none of its {failed} selected launches has a duration. {[*warnings, 'Profile again.'][0]}"
        raise ReportError(next(iter(ranks)), problem)
    if not timed:
        # What a selection left out says more than a process that launched nothing.
        raise min(idle, key=lambda error: NO_LAUNCHES in error.problem)
    for profile in profiles:
        if not profile.kernels:
            timed[0].failed_launches += profile.failed_launches
            timed[0].warnings += profile.warnings
    if any(_WINDOW in profile.warnings for profile in profiles):
        for profile in timed:
            profile.settings[WINDOW] = "begins in mid-run"
    if lost:
        mark_aborted(timed, f"nsys said '{lost[0].partition('. ')[0][:200]}'. {failures.LOST_CURE}")
    return timed


def _profiles(file: _File, selection: Selection, idle: list[ReportError]) -> list[Profile]:
    path, export, _ = file
    if not (places := export.places()):
        diagnostics = export.diagnostics()
        problem = f"it holds {NO_LAUNCHES}. {failures.why_no_kernels(diagnostics)}"
        if any(map(failures.NEWER_DRIVER.search, diagnostics)) and export.has_launch_calls():
            raise NewerDriverError(path, problem)
        idle.append(IdleError(path, problem))
    by_gpu: dict[int | None, list[Place]] = defaultdict(list)
    for place in places:
        by_gpu[export.gpu_of(*place)].append(place)
    profiles = []
    for gpu, sharing in by_gpu.items():
        own = [_profile(file, gpu, turns, selection, idle) for turns in _in_turns(export, sharing)]
        if len(busy := [profile for profile in own if profile.kernels]) > 1:
            busy[0].warnings.append(
                "Several processes used one device at once. Each is taken as a rank, not added to the rest."
            )
        profiles += [profile for profile in own if profile.kernels or profile.failed_launches]
    return profiles


def _in_turns(export: Export, places: Sequence[Place]) -> list[list[Place]]:
    """Processes that followed one another on a device add up. Those that ran side by side are ranks."""
    if len(places) == 1:
        return [list(places)]
    lifetimes = {place: export.lifetime(place[0]) for place in places}
    chains: list[list[Place]] = []
    for place in sorted(places, key=lifetimes.__getitem__):
        if ended := [chain for chain in chains if lifetimes[chain[-1]][1] < lifetimes[place][0]]:
            max(ended, key=lambda chain: lifetimes[chain[-1]][1]).append(place)
        else:
            chains.append([place])
    return chains


def _profile(
    file: _File, gpu: int | None, turns: Sequence[Place], selection: Selection, idle: list[ReportError]
) -> Profile:
    profile, tally, facts = new_profile(), Tally(), file.export.facts()
    profile.tool_version, profile.host = facts.get("EXPORT_PRODUCT_VERSION"), facts.get("Hostname")
    profile.started = f"{facts['utcTime']}+00:00" if "utcTime" in facts else None
    if "NvDriverVersion" in facts:
        profile.system["driver_version"] = facts["NvDriverVersion"]
    device.describe(profile, file.export, gpu)
    for place in turns:
        try:
            _add_process(file, place, selection, tally, profile.warnings)
        except IdleError as error:
            idle.append(error)
    tally.fill(profile)
    return profile


def _add_process(file: _File, place: Place, selection: Selection, tally: Tally, warnings: list[str]) -> None:
    path, export, events = file
    if selection.range and "NVTX_EVENTS" in export.tables and CALLS not in export.tables:
        raise ReportError(path, f"it has ranges, but not the calls that launch kernels. Export it with {CALLS} too.")
    if graphs := export.whole_graphs(*place):
        if selection.range:
            inside = _ranges(export, place[0], [call for _, call in graphs], selection, warnings).selected(selection)
            graphs = [graph for graph, kept in zip(graphs, inside, strict=True) if kept]
        tally.failed += len(graphs)
    if graphs:
        warnings.append(
            f"CUDA graphs were traced whole, so their kernels are missing: {len(graphs)} launches of a graph, which "
            f"took {sum(ns for ns, _ in graphs) / 1e6:.3g} ms. {_GRAPH_CURE}"
        )
    launches = export.launches(*place)
    if not selection.range and export.began_after(place[0], min(launches.calls, default=-1)):
        warnings.append(_WINDOW)
    owner = timeline.owner_of(export, *place)
    placed = () if events is None else timeline.add_launches(events, *owner, launches)
    tally.add(path, launches, selection, placed, _ranges(export, place[0], launches.calls, selection, warnings))


def _ranges(
    export: Export, process: int | None, calls: Sequence[int], selection: Selection, warnings: list[str]
) -> Ranges:
    if not (named := export.ranges(process)):
        return Ranges((), [()] * len(calls))
    starts, threads = export.call_places(process, calls)
    ranges = enclosing_starts(named, starts, threads)
    if selection.range and len(set(threads) - {None}) > 1:
        everywhere = enclosing_starts([(name, at._replace(thread=None)) for name, at in named], starts, threads)
        if others := max(sum(everywhere.selected(selection)) - sum(ranges.selected(selection)), 0):
            warnings.append(other_threads_warning(others, selection, "nvtxRangeStart"))
    return ranges
