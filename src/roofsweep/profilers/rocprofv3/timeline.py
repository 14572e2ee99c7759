"""From the processes of a run to events. Standard library only."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from roofsweep.events import CopyDirection, Events, Label, Track
from roofsweep.model import spell_shape
from roofsweep.profilers.rocprofv3.records import Copy, Process, Setup
from roofsweep.profilers.timestamps import UNPLACED, is_true, last_end
from roofsweep.profilers.transfers import Allocation, add_allocations, bytes_of, copy_label, link_of

_DIRECTIONS: dict[str, CopyDirection] = {
    "hosttodevice": "host to device",
    "devicetohost": "device to host",
    "devicetodevice": "device to device",
    "hosttohost": "host to host",
}


def events_by_host(processes: Iterable[Process]) -> dict[str | None, Events]:
    """A host's processes share its clock, which counts from its boot. Sets each process's `event_positions`.

    A host is left out if its kernels have no times of their own, or were run one at a time.
    """
    by_host: dict[str | None, list[Process]] = defaultdict(list)
    for process in processes:
        by_host[process.host].append(process)
    return {
        host: _events(own)
        for host, own in by_host.items()
        if any(process.keeps_events for process in own)
        and not any(process.is_totals or process.is_serialised or process.counters for process in own)
    }


def _events(processes: Sequence[Process]) -> Events:
    events, names = Events(), [process.pid for process in processes]
    if None in names or len(set(names)) < len(names):
        # Links repeat across processes, so each needs a name of its own.
        names = [None] * len(names)
    named = [(name or str(place), process) for place, (name, process) in enumerate(zip(names, processes, strict=True))]
    for name, process in named:
        _add_launches(events, name, process)
        for copy in process.copies:
            _add_copy(events, name, process, copy)
        add_allocations(events, name, _on_devices(process))
        _add_host(events, name, process, None)
    if any(record.end is None for process in processes for record in process.on_host):
        last = last_end(events)
        for name, process in named:
            _add_host(events, name, process, last)
    return events


def _add_launches(events: Events, name: str, process: Process) -> None:
    @cache
    def track(agent: int | None, lane: str) -> Track:
        return Track("kernel", name, str(process.device(agent)), lane)

    label = cache(_kernel_label)
    process.event_positions = [
        events.add(track(own.agent, own.lane), label(own.name, own.setup), own.start, int(ns), link_of(own.call))
        if (ns := own.duration_ns) > 0 and is_true(own.start, own.start + int(ns))
        else UNPLACED
        for own in process.dispatches
    ]


def _kernel_label(name: str, setup: Setup) -> Label:
    named = {
        "grid": spell_shape(setup.grid),
        "block": spell_shape(setup.block),
        "LDS": setup.lds,
        "scratch": setup.scratch,
        "VGPRs": setup.vgprs,
        "AGPRs": setup.agprs,
        "SGPRs": setup.sgprs,
    }
    return Label(name, tuple((key, value) for key, value in named.items() if value is not None))


def _add_copy(events: Events, name: str, process: Process, copy: Copy) -> None:
    if not is_true(copy.start, copy.end):
        return
    direction = _direction(copy.operation)
    if direction == "device to device" and copy.source != copy.target:
        direction = "peer to peer"
    agent = copy.target if direction == "host to device" else copy.source
    track = Track("copy", name, None if direction == "host to host" else str(process.device(agent)), copy.lane)
    events.add(track, copy_label(direction), copy.start, copy.end - copy.start, link_of(copy.call), bytes_of(copy.size))


@cache
def _direction(operation: str) -> CopyDirection:
    """From MEMORY_COPY_HOST_TO_DEVICE, or legacy rocprof's CopyHostToDevice."""
    letters = re.sub("[^a-z]", "", operation.lower())
    return next((direction for words, direction in _DIRECTIONS.items() if words in letters), "other")


def _on_devices(process: Process) -> Iterable[Allocation]:
    """Host memory is allocated on agents too, which run no kernels. A record of freeing names no agent."""
    gpus = {dispatch.agent for dispatch in process.dispatches} if process.allocations else set()
    for agent, allocation in process.allocations:
        if allocation.is_free or agent in gpus:
            yield allocation._replace(device=str(process.device(agent)))


def _add_host(events: Events, name: str, process: Process, last: int | None) -> None:
    """Given the `last` time of all, adds the ranges that were never closed instead."""
    track, label = cache(lambda kind, thread: Track(kind, name, None, f"thread {thread or 0}")), cache(Label)
    for kind, title, thread, start, end, call in process.on_host:
        if last is not None:
            end = last if end is None and kind == "range" else None
        if start and end and is_true(start, end):
            events.add(track(kind, thread), label(title), start, end - start, link_of(call))
