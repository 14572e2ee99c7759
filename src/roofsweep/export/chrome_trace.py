"""Timelines as the events of a Chrome trace, in the spelling that the `trace` profiler reads."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, count

from roofsweep.events import NO_LINK, Events, Kind, Label, Track
from roofsweep.store.timelines import Timeline

_CATEGORIES: dict[Kind, str] = {
    "kernel": "kernel",
    "copy": "copy",
    "fill": "fill",
    "call": "runtime",
    "range": "range",
    "operator": "cpu_op",
}
_DEVICE_WORK = ("kernel", "copy", "fill")
_SHAPES = ("grid", "block")

Link = tuple[str, int]
"""A process, and a link's number in it."""


class ChromeTrace:
    """Gives out the numbers that must be unique in a file, whose processes knew nothing of each other."""

    def __init__(self) -> None:
        self.device_names: dict[int, str | None] = {}
        self._ids = count(1)
        self._correlations = count(1)

    def run(self, title: str, device_name: str | None, timelines: Sequence[Timeline]) -> Iterator[str]:
        """Each event as JSON. The earliest is at 0, since Perfetto drops what comes before that."""
        earliest = min(min(one.events.start_ns) + one.offset_ns for one in timelines)
        for timeline in timelines:
            calls = _launching_calls(timeline.events)
            writer = _Writer(timeline, earliest, calls, dict(zip(calls, self._correlations, strict=False)))
            for (process, device), lanes in _groups(timeline.events).items():
                pid = next(self._ids)
                yield from _named("process", _group_name(title, timeline, process, device), pid, pid)
                number = None if device is None else self._device_number(device, device_name)
                for (is_counter, lane), positions in sorted(lanes.items(), key=lambda item: _naturally(item[0][1])):
                    if is_counter:
                        yield from writer.counter(pid, lane, positions)
                        continue
                    for row, own in enumerate(_rows(timeline.events, positions), 1):
                        tid = next(self._ids)
                        yield from _named("thread", lane if row == 1 else f"{lane} (overlap {row})", pid, tid)
                        yield from writer.slices(pid, tid, number, own)

    def _device_number(self, device: str, name: str | None) -> int:
        """The profiler's number if it is still free, or else the next, so that no reader adds up two ranks' kernels."""
        wanted = int(device) if re.fullmatch(r"[0-9]{1,9}", device) else 0
        number = next(number for number in count(wanted) if number not in self.device_names)
        self.device_names[number] = name
        return number


class _Writer:
    def __init__(self, timeline: Timeline, earliest: int, calls: dict[Link, int], numbers: dict[Link, int]) -> None:
        self._events = timeline.events
        self._shift_ns = timeline.offset_ns - earliest
        self._selected = set(chain.from_iterable(timeline.kernels.values()))
        self._calls, self._correlations = calls, numbers
        self._texts = cache(lambda label: _texts(timeline.events.labels[label]))

    def counter(self, pid: int, lane: str, positions: Sequence[int]) -> Iterator[str]:
        head = f'{{"ph":"C","name":{json.dumps(lane)},"pid":{pid}'
        for at in positions:
            if math.isfinite(value := self._events.amount[at]):
                yield f'{head},"ts":{_us(self._events.start_ns[at] + self._shift_ns)},"args":{{"value":{value!r}}}}}'

    def slices(self, pid: int, tid: int, device: int | None, positions: Sequence[int]) -> Iterator[str]:
        events = self._events
        for at in positions:
            track, (name, shared) = events.tracks[events.track[at]], self._texts(events.label[at])
            arguments, flow = list(shared), ""
            if device is not None:
                arguments.append(f'"device":{device}')
            if math.isfinite(events.amount[at]):
                arguments.append(f'"bytes":{events.amount[at]:.0f}')
            if track.kind == "kernel" and at not in self._selected:
                arguments.append('"selected":false')
            if correlation := self._correlations.get((track.process, events.link[at])):
                arguments.append(f'"correlation":{correlation}')
                flow = self._flow(at, track, correlation)
            yield (
                f'{{"ph":"X","cat":"{_CATEGORIES[track.kind]}","name":{name},"pid":{pid},"tid":{tid},'
                f'"ts":{_us(events.start_ns[at] + self._shift_ns)},"dur":{_us(events.duration_ns[at])}{flow},'
                f'"args":{{{",".join(arguments)}}}}}'
            )

    def _flow(self, at: int, track: Track, correlation: int) -> str:
        """Bound to the events themselves, so that one call can start a whole graph. A flow cannot go back in time."""
        call = self._calls[track.process, self._events.link[at]]
        if at == call:
            return f',"bind_id":{correlation},"flow_out":true'
        is_started = track.kind in _DEVICE_WORK and self._events.start_ns[at] > self._events.start_ns[call]
        return f',"bind_id":{correlation},"flow_in":true' if is_started else ""


def _launching_calls(events: Events) -> dict[Link, int]:
    """The position of each call that started something. A runtime call wins over the driver call within it."""
    calls: dict[Link, int] = {}
    started: set[Link] = set()
    for at, (number, link) in enumerate(zip(events.track, events.link, strict=True)):
        if link == NO_LINK:
            continue
        track = events.tracks[number]
        key = track.process, link
        if track.kind in _DEVICE_WORK:
            started.add(key)
        elif track.kind == "call" and events.start_ns[at] <= events.start_ns[calls.get(key, at)]:
            calls[key] = at
    return {key: at for key, at in calls.items() if key in started}


def _groups(events: Events) -> dict[tuple[str, str | None], dict[tuple[bool, str], list[int]]]:
    """Positions in time order, by process and device (the host first), and then by being a counter and by lane."""
    groups: dict[tuple[str, str | None], dict[tuple[bool, str], list[int]]] = defaultdict(dict)
    lanes = [
        groups[track.process, track.device].setdefault((track.kind not in _CATEGORIES, track.lane), [])
        for track in events.tracks
    ]
    for at, track in enumerate(events.track):
        lanes[track].append(at)
    for own in groups.values():
        for positions in own.values():
            positions.sort(key=lambda at: (events.start_ns[at], -events.duration_ns[at]))
    return dict(sorted(groups.items(), key=lambda item: (_naturally(item[0][0]), _naturally(item[0][1] or ""))))


def _rows(events: Events, positions: Sequence[int]) -> list[list[int]]:
    """Perfetto drops an event that overlaps another of its thread without nesting, so that goes to a further row.

    Nothing is nested in a kernel, copy or fill, even where the times would fit.
    """
    rows: list[list[int]] = []
    open_by_row: list[list[tuple[int, bool]]] = []
    for at in positions:
        start, end = events.start_ns[at], events.start_ns[at] + events.duration_ns[at]
        for row, entered in enumerate(open_by_row):  # noqa: B007 (the row that fits is used below)
            while entered and entered[-1][0] <= start:
                entered.pop()
            if not entered or start == end or (entered[-1][1] and end <= entered[-1][0]):
                break
        else:
            row = len(rows)
            rows.append([])
            open_by_row.append([])
        rows[row].append(at)
        open_by_row[row].append((end, events.tracks[events.track[at]].kind not in _DEVICE_WORK))
    return rows


def _group_name(title: str, timeline: Timeline, process: str, device: str | None) -> str:
    events, ranks = timeline.events, timeline.ranks
    parts = [title, f"rank{'s' * (len(ranks) > 1)} {', '.join(map(str, ranks))}"]
    if len({track.process for track in events.tracks}) > 1:
        parts.append(f"process {process}")
    return " | ".join([*parts, f"host {timeline.host or ''}".strip() if device is None else f"device {device}"])


def _named(what: str, name: str, pid: int, tid: int) -> Iterator[str]:
    for key, args in (("name", {"name": name}), ("sort_index", {"sort_index": tid})):
        yield json.dumps({"ph": "M", "name": f"{what}_{key}", "pid": pid, "tid": tid, "args": args})


def _texts(label: Label) -> tuple[str, list[str]]:
    """Its name and each of its arguments, as JSON."""
    arguments: dict[str, object] = {}
    for key, value in label.arguments:
        if key in _SHAPES and re.fullmatch(r"[0-9]+(x[0-9]+)*", str(value)):
            arguments[key] = [int(length) for length in str(value).split("x")]
        elif not isinstance(value, float) or math.isfinite(value):
            arguments[key] = value
    if label.direction:
        arguments["direction"] = label.direction
    if label.is_pageable:
        arguments["pageable"] = True
    return json.dumps(label.name), [json.dumps({key: value})[1:-1] for key, value in arguments.items()]


def _us(ns: int) -> str:
    return f"{ns // 1000}.{ns % 1000:03}"


def _naturally(name: str) -> tuple[int, str]:
    """Puts stream 7 before stream 20."""
    return len(name), name
