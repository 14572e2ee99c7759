"""A run's events for the Timeline view: named tracks, each with its events in columns, all on the run's clock."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from operator import sub
from typing import NamedTuple

from roofsweep.events import NO_LINK, CopyDirection, Kind, Label, Track
from roofsweep.model import Scalar
from roofsweep.store.read import Study
from roofsweep.store.timelines import Timeline
from roofsweep.store.variants import Run
from roofsweep.units import counted, duration

_STARTED_BY_CALLS = ("kernel", "copy", "fill")
_KINDS_FROM_THE_TOP: tuple[Kind, ...] = ("range", "operator", "kernel", "copy", "fill", "call", "counter", "allocation")


class EventLabel(NamedTuple):
    """A kernel that the variant counts has its label as `name` and as `kernel`, but not every launch `is_counted`."""

    kind: Kind
    name: str
    full_name: str | None
    kernel: str | None
    is_counted: bool
    direction: CopyDirection | None
    is_pageable: bool
    arguments: tuple[tuple[str, Scalar], ...]


class TrackEvents(NamedTuple):
    """The events are sorted by start, with a parent before its children.

    `steps` are the times from one start to the next, the first from 0. `calls` are positions among the events of all
    the tracks in turn.
    """

    kind: Kind
    node: str | None
    process: str
    device: str | None
    lane: str
    steps: list[int]
    durations: list[int]
    labels: list[int]
    amounts: list[float | None] | None
    calls: list[int | None] | None


class TimelinePart(NamedTuple):
    """`source` names the run, and `notes` say what was left out or is in doubt."""

    source: str
    notes: list[str]
    kernel_span: tuple[int, int]
    labels: list[EventLabel]
    tracks: list[TrackEvents]


class _Row(NamedTuple):
    """A track, the file that it comes from, and the positions of its events there."""

    file: int
    track: Track
    positions: list[int]


def timeline_part(study: Study, variant: str, run: Run) -> TimelinePart:
    timelines = study.timelines(run)
    rows = sorted((row for file, one in enumerate(timelines) for row in _rows(file, one)), key=_from_the_top)
    labels, calls = _Labels(study, timelines), _calls(timelines, rows)
    tracks = [_track(row, timelines, labels, calls) for row in rows]
    runs = len(study.pooled_runs(variant, "timing"))
    return TimelinePart(
        source=f"{run.name}, the median of {counted(runs, 'run')}" if runs > 1 else "its only timing run",
        notes=_notes(timelines),
        kernel_span=_kernel_span(timelines),
        labels=list(labels.numbers),
        tracks=tracks,
    )


def _rows(file: int, timeline: Timeline) -> list[_Row]:
    events = timeline.events
    longest_first = sorted(range(len(events)), key=events.duration_ns.__getitem__, reverse=True)
    positions = defaultdict(list)
    for at in sorted(longest_first, key=events.start_ns.__getitem__):
        positions[events.track[at]].append(at)
    return [_Row(file, events.tracks[track], own) for track, own in positions.items()]


def _from_the_top(row: _Row) -> tuple[object, ...]:
    """All devices go before all hosts, so that the ranks' kernels lie together. Numbers of more digits go later."""
    kind, process, device, lane = row.track
    is_level = kind in ("counter", "allocation")
    place = (device is None, row.file, len(process), process, len(device or ""), device)
    return (*place, is_level, len(lane), lane, _KINDS_FROM_THE_TOP.index(kind))


def _calls(timelines: Sequence[Timeline], rows: Sequence[_Row]) -> dict[tuple[int, str, int], int]:
    """Each call's position on the page, by its file, its process and its link."""
    found: dict[tuple[int, str, int], int] = {}
    first = 0
    for file, track, positions in rows:
        if track.kind == "call":
            links = timelines[file].events.link
            for number, at in enumerate(positions, first):
                if links[at] != NO_LINK:
                    found.setdefault((file, track.process, links[at]), number)
        first += len(positions)
    return found


class _Labels:
    """Numbers each label once for all the files."""

    def __init__(self, study: Study, timelines: Sequence[Timeline]) -> None:
        self.numbers: dict[EventLabel, int] = {}
        self._short = study.labels
        self._events = [one.events for one in timelines]
        self._counted = [{at: name for name, own in one.kernels.items() for at in own} for one in timelines]
        self._kernels = {name for one in timelines for name in one.kernels}

    def of(self, row: _Row) -> list[int]:
        events, kernel_at = self._events[row.file], self._counted[row.file]
        keys = [(events.label[at], kernel_at.get(at)) for at in row.positions]
        numbers = {key: self._number(row.track.kind, events.labels[key[0]], key[1]) for key in dict.fromkeys(keys)}
        return list(map(numbers.__getitem__, keys))

    def _number(self, kind: Kind, label: Label, counted_as: str | None) -> int:
        known = label.name if kind == "kernel" and label.name in self._kernels else None
        kernel = self._short.get(counted_as or known or "")
        name = kernel or label.name
        full_name = label.name if label.name != name else None
        own = EventLabel(
            kind, name, full_name, kernel, bool(counted_as), label.direction, label.is_pageable, label.arguments
        )
        return self.numbers.setdefault(own, len(self.numbers))


def _track(
    row: _Row, timelines: Sequence[Timeline], labels: _Labels, calls: dict[tuple[int, str, int], int]
) -> TrackEvents:
    (file, track, positions), timeline = row, timelines[row.file]
    events = timeline.events
    starts = [events.start_ns[at] + timeline.offset_ns for at in positions]
    amounts = [amount if math.isfinite(amount) else None for amount in map(events.amount.__getitem__, positions)]
    has_calls = track.kind in _STARTED_BY_CALLS
    return TrackEvents(
        kind=track.kind,
        node=timeline.host,
        process=f"Process {track.process}{_whose(timelines, file)}",
        device=None if track.device is None else "CPU" if track.device == "cpu" else f"Device {track.device}",
        lane=track.lane,
        steps=list(map(sub, starts, chain([0], starts))),
        durations=list(map(events.duration_ns.__getitem__, positions)),
        labels=labels.of(row),
        amounts=amounts if amounts.count(None) < len(amounts) else None,
        calls=[calls.get((file, track.process, events.link[at])) for at in positions] if has_calls else None,
    )


def _whose(timelines: Sequence[Timeline], file: int) -> str:
    """Names the ranks, since processes in two files can have the same number."""
    ranks = timelines[file].ranks
    return f" (rank{'s' if len(ranks) > 1 else ''} {', '.join(map(str, ranks))})" if len(timelines) > 1 else ""


def _kernel_span(timelines: Sequence[Timeline]) -> tuple[int, int]:
    """The run's clock starts with its first counted kernel."""
    ends = (
        one.events.start_ns[at] + one.events.duration_ns[at] + one.offset_ns
        for one in timelines
        for at in chain.from_iterable(one.kernels.values())
    )
    return 0, max(ends, default=0)


def _notes(timelines: Sequence[Timeline]) -> list[str]:
    notes = []
    if window := timelines[0].window_ns:
        kept, recorded = sum(len(one.events) for one in timelines), sum(one.recorded for one in timelines)
        notes.append(
            f"The study keeps a window of {kept:,} of this run's {recorded:,} events: the {duration(window[1])} from "
            "its first kernel on. The activity covers the whole run, and `roofsweep export --format perfetto` writes "
            "all of it."
        )
    if not timelines[0].shared_clock:
        notes.append("The files of this run share no clock, so each starts with its own first kernel.")
    return notes
