"""From the profiles of a run to the activity of each of its ranks."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

from roofsweep.activity.clock import Clock, counted_positions
from roofsweep.activity.cover import Cover
from roofsweep.activity.idling import COPY_CALL, ByTrack, explain_idling
from roofsweep.activity.records import Activity, Copies
from roofsweep.events import CopyDirection, Event, Events, Kind
from roofsweep.model import Profile

# Kernels' names are long, and every run of a study repeats them.
_is_collective = lru_cache(4096)(re.compile(r"\b(nccl|rccl|msccl)", re.IGNORECASE).search)


def measure_activity(profiles: Sequence[Profile], clock: Clock) -> list[Activity]:
    by_track = {events: _by_track(events) for events in clock.offsets_ns}
    return [
        _activity(profile, events, by_track[events], clock.offsets_ns[events])
        for profile in profiles
        if (events := profile.events) is not None
    ]


def _by_track(events: Events) -> ByTrack:
    positions = [array("i") for _ in events.tracks]
    for at, number in enumerate(events.track):
        positions[number].append(at)
    return positions


def _activity(profile: Profile, events: Events, by_track: ByTrack, offset_ns: int) -> Activity:
    counted = counted_positions(profile)
    devices = {events.tracks[number].device for number in set(map(events.track.__getitem__, counted))}

    def on_device(kind: Kind) -> "array[int]":
        tracks = zip(events.tracks, by_track, strict=True)
        return array("i", chain(*(own for track, own in tracks if track.kind == kind and track.device in devices)))

    busy = Cover(events, counted)
    computing = [kernel for kernel in profile.kernels if not _is_collective(kernel.name)]
    compute = busy
    if len(computing) < len(profile.kernels):
        compute = Cover(events, chain.from_iterable(kernel.event_positions for kernel in computing))
    first, last = busy.extent
    kernels, copies = on_device("kernel"), on_device("copy")
    idling = explain_idling(events, by_track, kernels, copies + on_device("fill"), (first, last))
    # Where only some launches count, the copies of the rest of the program do not.
    is_whole = len(counted) == len(kernels)
    own_copies = [
        copy
        for copy in map(events.__getitem__, copies)
        if is_whole or (copy.start_ns < last and copy.start_ns + copy.duration_ns > first)
    ]
    return Activity(
        rank=profile.rank,
        device=min(filter(None, devices), default=None),
        is_gpu=profile.vendor is not None,
        launches=len(counted),
        span_ns=last - first,
        busy_ns=busy.total_ns,
        compute_ns=compute.total_ns,
        overlap_ns=sum(map(events.duration_ns.__getitem__, counted)) - busy.total_ns,
        idle_ns=sum(idling.by_cause.values()),
        copy_ns=sum(copy.duration_ns for copy in own_copies) if _records_copies(events, by_track) else None,
        idle=idling.by_cause,
        copies=_by_direction(own_copies),
        gaps=[gap._replace(start_ns=gap.start_ns + offset_ns) for gap in idling.gaps],
        places=idling.places,
    )


def _records_copies(events: Events, by_track: ByTrack) -> bool:
    """A file with no copies proves that there were none only if it records calls, and none is a call to copy."""
    kinds = {track.kind for track, positions in zip(events.tracks, by_track, strict=True) if positions}
    return "copy" in kinds or ("call" in kinds and not any(COPY_CALL.search(label.name) for label in events.labels))


def _by_direction(copies: Sequence[Event]) -> list[Copies]:
    groups: dict[CopyDirection, list[Event]] = defaultdict(list)
    for copy in copies:
        groups[copy.label.direction or "other"].append(copy)
    found = [
        Copies(
            direction,
            len(own),
            None if math.isnan(size := sum(copy.amount for copy in own)) else size,
            sum(copy.duration_ns for copy in own),
            sum(copy.duration_ns for copy in own if copy.label.is_pageable),
        )
        for direction, own in groups.items()
    ]
    return sorted(found, key=lambda each: -each.total_ns)
