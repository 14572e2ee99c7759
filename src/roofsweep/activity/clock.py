"""One clock for the files of a run, on which its first counted kernel starts at 0."""

from array import array
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from roofsweep.events import Events
from roofsweep.model import Profile


class Clock(NamedTuple):
    """`offsets_ns` are added to each file's times. Unless `is_shared`, each file's own first kernel starts at 0."""

    offsets_ns: dict[Events, int]
    is_shared: bool


def has_timestamps(profiles: Sequence[Profile]) -> bool:
    """True only if every rank has timestamps, since a rank without them may be the slowest."""
    return all(
        profile.mode == "timing"
        and profile.events is not None
        and profile.kernels
        and all(kernel.event_positions for kernel in profile.kernels)
        for profile in profiles
    )


def counted_positions(profile: Profile) -> Sequence[int]:
    return array("i", chain.from_iterable(kernel.event_positions for kernel in profile.kernels))


def run_clock(profiles: Sequence[Profile]) -> Clock:
    """The hosts' clocks are trusted only if, by those clocks, the spans of all the files overlap at some moment."""
    extents: dict[Events, tuple[int, int]] = {}
    for profile in profiles:
        if (events := profile.events) is not None:
            positions = counted_positions(profile)
            first = min(map(events.start_ns.__getitem__, positions))
            last = max(events.start_ns[at] + events.duration_ns[at] for at in positions)
            known = extents.get(events, (first, last))
            extents[events] = min(first, known[0]), max(last, known[1])
    if len(extents) > 1 and all(events.epoch_ns is not None for events in extents):
        firsts, lasts = ([(own.epoch_ns or 0) + extent[end] for own, extent in extents.items()] for end in (0, 1))
        if max(firsts) <= min(lasts):
            return Clock({events: (events.epoch_ns or 0) - min(firsts) for events in extents}, True)
    return Clock({events: -first for events, (first, _) in extents.items()}, len(extents) == 1)
