"""Copies and allocations as events, worded alike for every vendor. Standard library only."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from roofsweep.events import NO_LINK, CopyDirection, Events, Label, Track
from roofsweep.profilers.timestamps import is_true

FILL = Label("Fill")


class Allocation(NamedTuple):
    """An allocation of device memory, or its release. A release needs only `start` and `address`."""

    start: int
    device: str
    address: object
    size: object
    is_free: bool
    call: object = None


def copy_label(
    direction: CopyDirection, source: str | None = None, target: str | None = None, *, is_migration: bool = False
) -> Label:
    """`source` and `target` are kinds of memory. Unified memory moves by itself, so pinning is no cure for it."""
    name = ("Migration" if is_migration else "Copy") + ("" if direction == "other" else f" {direction}")
    arguments = tuple((key, memory) for key, memory in (("from", source), ("to", target)) if memory)
    return Label(name, arguments, direction, not is_migration and "pageable" in (source, target))


def add_allocations(events: Events, process: str, allocations: Iterable[Allocation]) -> None:
    """Memory that was allocated before the trace began is not counted, so freeing it adds no event."""
    live: dict[object, tuple[str, float]] = {}
    held: dict[str, float] = defaultdict(float)
    for own in sorted((own for own in allocations if is_true(own.start, own.start)), key=lambda own: own.start):
        if before := live.pop(own.address, None):
            held[before[0]] -= before[1]
        if own.is_free and before:
            name, (device, size) = "free", before
        elif not own.is_free and (size := bytes_of(own.size)) > 0:
            name, device = "allocate", own.device
            live[own.address] = device, size
            held[device] += size
        else:
            continue
        track = Track("allocation", process, device, "device memory")
        events.add(track, Label(name, (("bytes", size),)), own.start, 0, link_of(own.call), held[device])


def link_of(call: object) -> int:
    return call if isinstance(call, int) and 0 < call < 1 << 63 else NO_LINK


def bytes_of(size: object) -> float:
    return size if isinstance(size, int) and 0 <= size < 1 << 63 else math.nan
