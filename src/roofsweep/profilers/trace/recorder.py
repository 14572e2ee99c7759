"""Turns a trace's events into neutral `Events`, taking only those of their arguments that are named here."""

import math
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import compress
from typing import Any, get_args

from roofsweep.events import COLUMNS, NO_LINK, CopyDirection, Events, Kind, Label, Track
from roofsweep.profilers.trace import clock
from roofsweep.profilers.trace.fields import NONE, identifier, nanoseconds, number, thread_of
from roofsweep.profilers.trace.stream import Event

_TRANSFERS: dict[str, Kind] = {
    **dict.fromkeys(("gpu_memcpy", "memcpy", "copy"), "copy"),
    **dict.fromkeys(("gpu_memset", "memset", "fill"), "fill"),
}
# A is a CUDA array, which lies on the device.
_DIRECTIONS: dict[CopyDirection, str] = {
    "host to device": r"\bHto[DA]\b|HostToDevice",
    "device to host": r"\b[DA]toH\b|DeviceToHost",
    "device to device": r"\b[DA]to[DA]\b|DeviceToDevice",
    "peer to peer": r"\bPtoP\b",
    "host to host": r"\bHtoH\b|HostToHost",
}
_OPERATOR_ARGUMENTS = {"Input Dims": "input shapes", "Input type": "input types"}
_LONGEST_ARGUMENT = 200
_UNNAMED_DEVICE = ""
_MEMORY_HELD = "memory held"
_MEMORY_CHANGE = "memory held, less that at the start"
_STILL_OPEN = -1


class Recorder:
    """Its tracks are provisional until `finish`: a device's events name no process, and may name no device.

    `launches` has the position of each timed launch among the events, in the order in which they were added.
    """

    def __init__(self) -> None:
        self.launches = array("q")
        self._events = Events()
        self._operators = array("q")
        self._tracks: dict[tuple[object, ...], int] = {}

    def add_kernel(self, event: Event, args: dict[str, Any]) -> None:
        """Its label and its duration are given to `finish`."""
        track, link = self._device_track("kernel", event, args), identifier(args.get("correlation"))
        self.launches.append(self._add(track, Label(event["name"]), event, 0, link))

    def add_call(self, event: Event, args: dict[str, Any]) -> None:
        self._add_on_host("call", Label(_name(event)), event, identifier(args.get("correlation")))

    def add_operator(self, event: Event, args: dict[str, Any], is_range: bool) -> None:
        given = ((name, args.get(key)) for key, name in _OPERATOR_ARGUMENTS.items())
        arguments = tuple((name, str(value)[:_LONGEST_ARGUMENT]) for name, value in given if value)
        self._operators.append(
            self._add_on_host("range" if is_range else "operator", Label(_name(event), arguments), event)
        )

    def promote_operator(self, operator: int) -> None:
        """Turns an operator, given by the order in which it was added, into a launch on the CPU."""
        events, at = self._events, self._operators[operator]
        if at != NONE:
            events.track[at] = events.track_number(
                events.tracks[events.track[at]]._replace(kind="kernel", device="cpu")
            )
        self.launches.append(at)

    def add_range(self, event: Event) -> None:
        self._add_on_host("range", Label(_name(event)), event)

    def add_begun_range(self, begin: Event, end: Event | None) -> None:
        """A range that has no `end` lasts as long as the trace."""
        start_ns, end_ns = nanoseconds(begin.get("ts")), nanoseconds((end or begin).get("ts"))
        if start_ns is not None and end_ns is not None and 0 <= end_ns - start_ns < 2**62:
            duration_ns = end_ns - start_ns if end else _STILL_OPEN
            self._add(self._host_track("range", begin), Label(_name(begin)), begin, duration_ns)

    def add_other(self, category: str, event: Event, args: dict[str, Any]) -> None:
        if category in _TRANSFERS:
            self._add_transfer(_TRANSFERS[category], event, args)
        elif event.get("ph") == "C":
            self._add_counters(event, args)
        elif event.get("name") == "[memory]":
            self._add_allocation(event, args)

    def finish(self, header: dict[str, Any], launches: Iterable[tuple[Label, float]]) -> Events | None:
        """Takes each launch's label and duration. Returns None if the launches have no true timestamps."""
        events = self._events
        if NONE in self.launches:
            return None
        for at, (label, duration_ns) in zip(self.launches, launches, strict=True):
            events.label[at], events.duration_ns[at] = events.label_number(label), round(duration_ns)
        starts, durations = events.start_ns, events.duration_ns
        window = clock.believable_window(
            [clock.Timed(starts[at], starts[at] + durations[at], events.track[at]) for at in self.launches]
        )
        if window is None:
            return None
        self._keep_within(*window)
        self._close_ranges()
        self._add_up_allocations()
        return self._settled(clock.epoch_ns(header, events.start_ns[self.launches[0]]))

    def _add(
        self, track: int, label: Label, event: Event, duration_ns: int, link: int = NO_LINK, amount: float = math.nan
    ) -> int:
        if (start_ns := nanoseconds(event.get("ts"))) is None:
            return NONE
        return self._events.add(self._events.tracks[track], label, start_ns, duration_ns, link, amount)

    def _add_on_host(self, kind: Kind, label: Label, event: Event, link: int = NO_LINK) -> int:
        duration_ns = nanoseconds(event.get("dur"))
        if duration_ns is None or duration_ns < 0:
            return NONE
        return self._add(self._host_track(kind, event), label, event, duration_ns, link)

    def _add_transfer(self, kind: Kind, event: Event, args: dict[str, Any]) -> None:
        duration_ns = nanoseconds(event.get("dur"))
        if duration_ns is None or duration_ns < 0 or (not duration_ns and not number(event.get("ts"))):
            return
        label = Label(name := _name(event))
        if kind == "copy":
            stated = args.get("direction")
            direction = stated if stated in get_args(CopyDirection) else _direction(f"{name} {args.get('kind')}")
            label = Label(name, (), direction, "Pageable" in name or args.get("pageable") is True)
        size, link = identifier(args.get("bytes")), identifier(args.get("correlation"))
        track = self._device_track(kind, event, args)
        self._add(track, label, event, duration_ns, link, math.nan if size == NONE else size)

    def _add_counters(self, event: Event, args: dict[str, Any]) -> None:
        for series, given in args.items():
            if (value := number(given)) is not None:
                name = _name(event) if series in ("value", _name(event)) else f"{_name(event)} {series}"
                track = self._events.track_number(Track("counter", _or_zero(thread_of(event)[0]), None, name))
                self._add(track, Label(name), event, 0, amount=value)

    def _add_allocation(self, event: Event, args: dict[str, Any]) -> None:
        """Traces of 2021 give only the change, which is added up at the end."""
        held, change = number(args.get("Total Allocated")), number(args.get("Bytes"))
        if (amount := change if held is None else held) is None:
            return
        device = identifier(args.get("Device Id")) if number(args.get("Device Type")) else NONE
        lane = _MEMORY_CHANGE if held is None else _MEMORY_HELD
        track = Track("allocation", _or_zero(thread_of(event)[0]), None if device == NONE else str(device), lane)
        label = Label("free" if (change or 0) < 0 else "allocate")
        self._add(self._events.track_number(track), label, event, 0, amount=amount)

    def _host_track(self, kind: Kind, event: Event) -> int:
        process, thread = thread_of(event)
        if (key := (kind, process, thread)) not in self._tracks:
            self._tracks[key] = self._events.track_number(Track(kind, _or_zero(process), None, _lane("thread", thread)))
        return self._tracks[key]

    def _device_track(self, kind: Kind, event: Event, args: dict[str, Any]) -> int:
        process, thread = thread_of(event)
        device, stream = identifier(args.get("device", args.get("inDevice"))), identifier(args.get("stream"))
        if (key := (kind, process, device, thread if stream == NONE else str(stream))) not in self._tracks:
            named = _UNNAMED_DEVICE if device == NONE else str(device)
            self._tracks[key] = self._events.track_number(
                Track(kind, _or_zero(process), named, _lane("stream", key[3]))
            )
        return self._tracks[key]

    def _keep_within(self, earliest_ns: int, latest_ns: int) -> None:
        events = self._events
        times = zip(events.start_ns, events.duration_ns, strict=True)
        keep = bytes(earliest_ns <= start <= latest_ns - max(duration, 0) for start, duration in times)
        if all(keep):
            return
        moved = dict.fromkeys(self.launches, NONE)
        for new, old in enumerate(compress(range(len(events)), keep)):
            if old in moved:
                moved[old] = new
        self.launches = array("q", map(moved.__getitem__, self.launches))
        for name in COLUMNS:
            column = getattr(events, name)
            setattr(events, name, array(column.typecode, compress(column, keep)))

    def _close_ranges(self) -> None:
        starts, durations = self._events.start_ns, self._events.duration_ns
        if _STILL_OPEN in durations:
            last = max(start + max(duration, 0) for start, duration in zip(starts, durations, strict=True))
            for at in [at for at, duration in enumerate(durations) if duration == _STILL_OPEN]:
                durations[at] = last - starts[at]

    def _add_up_allocations(self) -> None:
        events = self._events
        tracks = {
            at for at, track in enumerate(events.tracks) if (track.kind, track.lane) == ("allocation", _MEMORY_CHANGE)
        }
        held: dict[int, float] = defaultdict(float)
        changes = [at for at, track in enumerate(events.track) if track in tracks] if tracks else []
        for at in sorted(changes, key=events.start_ns.__getitem__):
            held[events.track[at]] += events.amount[at]
            events.amount[at] = held[events.track[at]]

    def _settled(self, epoch_ns: int | None) -> Events:
        """The same events on their final tracks, and without the tracks and labels that none of them uses."""
        events = self._events
        used = {at: events.tracks[at] for at in sorted(set(events.track))}
        devices = {track.device for track in used.values() if track.kind == "kernel"} - {_UNNAMED_DEVICE}
        first = min(map(str, devices), key=lambda device: (len(device), device), default="0")
        allocating = {track.device for track in used.values() if track.kind == "allocation"} - {None}
        processes = self._processes_of_device_tracks(used)
        settled = Events(epoch_ns, start_ns=events.start_ns, duration_ns=events.duration_ns)
        settled.link, settled.amount = events.link, events.amount
        tracks = {}
        for at, track in used.items():
            # On AMD, the allocator and the tracer number the same device differently.
            is_the_only = track.kind == "allocation" and allocating == {track.device} and len(devices - {"cpu"}) == 1
            device = first if is_the_only or track.device == _UNNAMED_DEVICE else track.device
            tracks[at] = settled.track_number(track._replace(process=processes.get(at, track.process), device=device))
        labels = {at: settled.label_number(events.labels[at]) for at in sorted(set(events.label))}
        settled.track.extend(map(tracks.__getitem__, events.track))
        settled.label.extend(map(labels.__getitem__, events.label))
        return settled

    def _processes_of_device_tracks(self, tracks: dict[int, Track]) -> dict[int, str]:
        """PyTorch writes the device's number as `pid`, so the process is that of the calls."""
        events = self._events
        on_device = [at for at, track in tracks.items() if track.kind in ("kernel", "copy", "fill")]
        callers = {at: track.process for at, track in tracks.items() if track.kind == "call"}
        hosts = set(callers.values()) or {track.process for track in tracks.values() if track.kind == "operator"}
        if len(hosts) == 1:
            return dict.fromkeys(on_device, hosts.pop())
        links = [(track, link) for track, link in zip(events.track, events.link, strict=True) if link != NO_LINK]
        by_link = {link: callers[track] for track, link in links if track in callers}
        votes: dict[int, Counter[str]] = defaultdict(Counter)
        for track, link in links:
            if link in by_link and tracks[track].process not in hosts:
                votes[track][by_link[link]] += 1
        return {track: counts.most_common(1)[0][0] for track, counts in votes.items()}


@lru_cache(maxsize=256)
def _direction(text: str) -> CopyDirection:
    return next((direction for direction, words in _DIRECTIONS.items() if re.search(words, text)), "other")


def _name(event: Event) -> str:
    name = event.get("name")
    return name if isinstance(name, str) and name else "(no name)"


def _lane(noun: str, given: str) -> str:
    """Traces of 2021 write the noun themselves."""
    return given if given.startswith(f"{noun} ") else f"{noun} {_or_zero(given)}"


def _or_zero(given: str) -> str:
    return "0" if given == "None" else given
