"""Which of a tool's timestamps can be true, and whether its events can stand for a profile. Standard library only."""

from collections.abc import Sequence
from operator import add

from roofsweep.events import Events
from roofsweep.model import Profile

LATEST_NS = 2**62
"""The year 2116 in Unix time. Beyond it lie only marks for "unknown" and numbers that wrapped round."""

UNPLACED = -1
"""The position of a launch that was left out of the events."""


def is_true(start: object, end: object) -> bool:
    """Tools write 0 for a time that they did not take."""
    return isinstance(start, int) and isinstance(end, int) and 0 < start <= end <= LATEST_NS


def last_end(events: Events) -> int:
    return max(map(add, events.start_ns, events.duration_ns), default=0)


def attach(events: Events, profiles: Sequence[Profile]) -> None:
    """Gives them no events if a launch that counts is not among them, since its time would pass for idle time."""
    kernels = [kernel for profile in profiles for kernel in profile.kernels]
    if all(len(own.event_positions) == len(own.launches) and UNPLACED not in own.event_positions for own in kernels):
        for profile in profiles:
            profile.events = events
    else:
        for kernel in kernels:
            kernel.event_positions = ()
