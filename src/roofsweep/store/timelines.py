"""A run's events as they are kept: one timeline for each of its files, all on one clock, packed in columns."""

import json
import sqlite3
import zlib
from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, chain
from operator import sub
from typing import NamedTuple

from roofsweep.activity.clock import Clock, has_timestamps, run_clock
from roofsweep.events import COLUMNS, Events, Label, Track
from roofsweep.model import Profile

MOST_EVENTS = 200_000
"""If a run has more events, a study keeps only a window that begins with its first counted kernel."""

_QUICK_PACKING = 1


class Timeline(NamedTuple):
    """`kernels` has the positions of the launches that count, by the kernel's full name. `ranks` ran them.

    `start_ns + offset_ns` is the time since the run's first counted kernel began. If the files of a run have no
    `shared_clock`, that is each file's own first. `window_ns` is the stretch of that time which was kept, if not all
    the `recorded` events were.
    """

    events: Events
    host: str | None
    ranks: list[int]
    kernels: dict[str, list[int]]
    offset_ns: int
    shared_clock: bool
    recorded: int
    window_ns: tuple[int, int] | None = None


def timelines_of(profiles: Sequence[Profile], clock: Clock | None = None) -> list[Timeline]:
    """The run's complete timelines. A run without timestamps has none."""
    if not has_timestamps(profiles):
        return []
    clock = clock or run_clock(profiles)
    found = []
    for events, offset_ns in clock.offsets_ns.items():
        own = [profile for profile in profiles if profile.events is events]
        kernels: dict[str, list[int]] = defaultdict(list)
        for kernel in chain.from_iterable(profile.kernels for profile in own):
            kernels[kernel.name] += kernel.event_positions
        ranks = [profile.rank for profile in own]
        found.append(Timeline(events, own[0].host, ranks, dict(kernels), offset_ns, clock.is_shared, len(events)))
    return found


def within_limit(timelines: Sequence[Timeline], most: int = MOST_EVENTS) -> list[Timeline]:
    if sum(len(one.events) for one in timelines) <= most:
        return list(timelines)
    starts = (start + one.offset_ns for one in timelines for start in one.events.start_ns)
    later = sorted(start for start in starts if start >= 0)
    end = later[most] if len(later) > most else later[-1] + 1
    return [_window(one, end) for one in timelines]


def _window(whole: Timeline, end: int) -> Timeline:
    """Also keeps the events that were already under way when the window starts."""
    events, first, last = whole.events, -whole.offset_ns, end - whole.offset_ns
    times = zip(events.start_ns, events.duration_ns, strict=True)
    kept = [at for at, (start, ns) in enumerate(times) if start < last and start + ns >= first]
    part = Events(events.epoch_ns)
    for at in kept:
        part.add(*events[at])
    moved = {old: new for new, old in enumerate(kept)}
    kernels = {name: [moved[at] for at in own if at in moved] for name, own in whole.kernels.items()}
    return whole._replace(events=part, kernels={name: own for name, own in kernels.items() if own}, window_ns=(0, end))


def write_timelines(db: sqlite3.Connection, measurement: int, timelines: Sequence[Timeline]) -> None:
    rows = [(measurement, position, *_packed(one)) for position, one in enumerate(timelines)]
    db.executemany("INSERT INTO _timelines VALUES (?, ?, ?, ?)", rows)


def stored_timelines(db: sqlite3.Connection, measurement: int | None) -> list[Timeline]:
    query = "SELECT head, columns FROM _timelines WHERE measurement = ? ORDER BY position"
    return [_unpacked(*row) for row in db.execute(query, (measurement,))]


def _packed(timeline: Timeline) -> tuple[bytes, bytes]:
    events = timeline.events
    head = timeline._asdict() | {"events": [events.epoch_ns, len(events), events.tracks, events.labels]}
    columns = [getattr(events, name) for name in COLUMNS]
    # Neighbours start at about the same time, so the differences pack well.
    columns[COLUMNS.index("start_ns")] = array("q", map(sub, events.start_ns, chain([0], events.start_ns)))
    return zlib.compress(json.dumps(head).encode(), _QUICK_PACKING), zlib.compress(b"".join(columns), _QUICK_PACKING)


def _unpacked(packed_head: bytes, packed_columns: bytes) -> Timeline:
    head, data = json.loads(zlib.decompress(packed_head)), memoryview(zlib.decompress(packed_columns))
    epoch_ns, count, tracks, labels = head["events"]
    events = Events(epoch_ns, list(map(Track._make, tracks)))
    events.labels += (Label(name, tuple(map(tuple, arguments)), *rest) for name, arguments, *rest in labels)
    for column in (getattr(events, name) for name in COLUMNS):
        column.frombytes(data[: count * column.itemsize])
        data = data[count * column.itemsize :]
    events.start_ns = array("q", accumulate(events.start_ns))
    return Timeline(**head | {"events": events, "window_ns": head["window_ns"] and tuple(head["window_ns"])})
