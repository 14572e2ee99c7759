"""Why a device ran no kernel: each gap is attributed to what held back the kernel that ends it."""

import heapq
import re
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from roofsweep.activity.cover import Cover
from roofsweep.activity.records import Cause, Gap, Place
from roofsweep.events import NO_LINK, Events

COPY_CALL = re.compile(r"memcpy|memorycopy|memory_(async_)?copy", re.IGNORECASE)
_WAIT_CALL = re.compile(r"Synchronize|signal_wait")
_FREE_CALL = re.compile(r"^(cuda|hip|cuMem)Free(_v\d)?$")
_NUMBERED = re.compile(r"(?<=\S)[# ]\d+$")

# A queued kernel starts within this time, unless it waits for something.
_LATENCY_NS = 50_000
# A framework takes up to this long from one launch to the next. A longer pause is the host's own work.
_DISPATCH_NS = 200_000
# A launch call that takes longer is loading or compiling code.
_LONGEST_CALL_NS = 1_000_000
_NO_CALL = -1
_GAPS_PLACED = 200
_GAPS_KEPT = 5
_PLACES_KEPT = 3

ByTrack = Sequence[Sequence[int]]
"""The positions of each track's events."""


class Idling(NamedTuple):
    by_cause: dict[Cause, int]
    gaps: list[Gap]
    places: list[Place]


def explain_idling(
    events: Events, by_track: ByTrack, kernels: Sequence[int], transfers: Sequence[int], span: tuple[int, int]
) -> Idling:
    """`kernels` are all the device's, counted or not, and `transfers` its copies and fills. Times are the file's."""
    host = _Host(events, by_track, kernels, transfers)
    by_cause: dict[Cause, int] = defaultdict(int)
    longest: list[tuple[int, int, Cause]] = []
    for start, end, kernel in _gaps(events, kernels, span):
        parts = host.causes(start, end, kernel)
        for cause, ns in parts:
            by_cause[cause] += ns
        if len(longest) < _GAPS_PLACED:
            heapq.heappush(longest, (end - start, start, _main(parts)))
        elif end - start > longest[0][0]:
            heapq.heapreplace(longest, (end - start, start, _main(parts)))
    gaps = host.placed([Gap(start, ns, cause, None) for ns, start, cause in longest])
    places: Counter[tuple[str, Cause]] = Counter()
    for gap in gaps:
        if gap.around:
            places[_NUMBERED.sub("", gap.around), gap.cause] += gap.duration_ns
    return Idling(
        {cause: ns for cause, ns in sorted(by_cause.items(), key=lambda item: -item[1]) if ns},
        sorted(gaps, key=lambda gap: -gap.duration_ns)[:_GAPS_KEPT],
        [Place(*place, ns) for place, ns in places.most_common(_PLACES_KEPT)],
    )


def _gaps(events: Events, kernels: Sequence[int], span: tuple[int, int]) -> Iterator[tuple[int, int, int]]:
    """Each gap's start and end, and the kernel that ends it."""
    starts, durations = events.start_ns, events.duration_ns
    busy_until, last = span
    for at in sorted(kernels, key=starts.__getitem__):
        if (start := starts[at]) > last:
            return
        if start > busy_until:
            yield busy_until, start, at
        busy_until = max(busy_until, start + durations[at])


def _main(parts: Sequence[tuple[Cause, int]]) -> Cause:
    totals: Counter[Cause] = Counter()
    for cause, ns in parts:
        totals[cause] += ns
    return totals.most_common(1)[0][0]


class _Host:
    """The calls of the threads that launch a device's kernels. Waits on other threads are ignored."""

    def __init__(self, events: Events, by_track: ByTrack, kernels: Sequence[int], transfers: Sequence[int]) -> None:
        self._events, self._by_track = events, by_track
        tracks = events.tracks
        self._processes = {tracks[number].process for number in set(map(events.track.__getitem__, kernels))}
        self._calls = self._launch_calls(kernels)
        launching = {events.track[call] for call in self._calls if call != _NO_CALL}
        self._threads = {(tracks[number].process, tracks[number].lane) for number in launching}
        calls = array("i", chain.from_iterable(by_track[number] for number in launching))
        copies, waits = self._named(calls, COPY_CALL), self._named(calls, _WAIT_CALL)
        # Freeing memory waits for the device. With no kernel running it is the host's work: libraries start up in it.
        if frees := self._named(calls, _FREE_CALL):
            running = Cover(events, kernels)
            waits += [at for at in frees if running.within(events.start_ns[at], events.start_ns[at] + 1)]
        # A copy within the device is only queued, like a kernel.
        queued = {events.link[at] for at in transfers if events[at].label.direction == "device to device"}
        copies = [at for at in copies if events.link[at] not in queued]
        self._transferring = Cover(events, transfers)
        self._in_copy_calls = Cover(events, copies)
        self._copying = Cover(events, [*transfers, *copies])
        self._copying_or_waiting = Cover(events, [*transfers, *copies, *waits])

    def causes(self, start: int, end: int, kernel: int) -> list[tuple[Cause, int]]:
        """Splits a gap's time by cause. The parts add up to the gap."""
        events = self._events
        if (call := self._calls[kernel]) == _NO_CALL:
            copying = self._transferring.within(start, end)
            return [("copies", copying), ("unknown", end - start - copying)]
        issued = min(max(events.start_ns[call], start), end)
        copying = self._transferring.within(issued, end)
        queued = end - issued - copying
        in_call = max(events.start_ns[call] + events.duration_ns[call] - issued, 0)
        launching = min(queued, in_call + _LATENCY_NS)
        parts: list[tuple[Cause, int]] = [("host" if in_call > _LONGEST_CALL_NS else "launch", launching)]
        if copying or queued > launching:
            parts += [("copies", copying), ("synchronisation", queued - launching)]
        return parts + self._before_the_call(start, issued) if issued > start else parts

    def _before_the_call(self, start: int, end: int) -> list[tuple[Cause, int]]:
        blocked = self._copying_or_waiting.within(start, end)
        copying = self._copying.within(start, end) if blocked else 0
        free = end - start - blocked
        cause: Cause = "host" if free > _DISPATCH_NS else "launch"
        # A host that has just waited has nothing queued, so its way to the next launch is the cost of that wait.
        if cause == "launch" and blocked > copying:
            cause = "synchronisation"
        elif cause == "launch" and copying and self._in_copy_calls.within(start, end):
            cause = "copies"
        return [(cause, free), ("copies", copying), ("synchronisation", blocked - copying)]

    def placed(self, gaps: Sequence[Gap]) -> list[Gap]:
        """Gives each gap the innermost range or operator that covers at least half of it, or else such a call."""
        events, gaps = self._events, sorted(gaps)
        middles = [gap.start_ns + gap.duration_ns // 2 for gap in gaps]
        shortest = min((gap.duration_ns for gap in gaps), default=0)
        best: dict[int, tuple[bool, bool, int, int]] = {}
        for track, positions in zip(events.tracks, self._by_track, strict=True):
            is_elsewhere = bool(self._threads) and (track.process, track.lane) not in self._threads
            kinds = ("range",) if is_elsewhere else ("range", "operator", "call")
            if not gaps or track.kind not in kinds or (self._threads and track.process not in self._processes):
                continue
            for at in (at for at in positions if 2 * events.duration_ns[at] >= shortest):
                start, ns = events.start_ns[at], events.duration_ns[at]
                for number in range(bisect_left(middles, start), bisect_right(middles, start + ns)):
                    gap, rank = gaps[number], (is_elsewhere, track.kind == "call", ns, at)
                    held = min(start + ns, gap.start_ns + gap.duration_ns) - max(start, gap.start_ns)
                    if 2 * held >= gap.duration_ns:
                        best[number] = min(rank, best.get(number, rank))
        return [
            gap._replace(around=events[best[number][-1]].label.name) if number in best else gap
            for number, gap in enumerate(gaps)
        ]

    def _launch_calls(self, kernels: Sequence[int]) -> "array[int]":
        """Each kernel's launch call, by position. A dict of a million launches would take over 100 MB."""
        events = self._events
        by_process = {process: self._calls_by_link(process) for process in self._processes}
        of_track = [by_process.get(track.process, ((), ())) for track in events.tracks]
        found = array("i", [_NO_CALL]) * len(events)
        for at in kernels:
            (links, calls), link = of_track[events.track[at]], events.link[at]
            place = bisect_left(links, link)
            if link != NO_LINK and place < len(links) and links[place] == link:
                found[at] = calls[place]
        return found

    def _calls_by_link(self, process: str) -> tuple[Sequence[int], Sequence[int]]:
        """The sorted links, and their calls. A runtime call comes before the driver call that shares its link."""
        events = self._events
        tracks = zip(events.tracks, self._by_track, strict=True)
        calls = array("i", chain(*(own for track, own in tracks if (track.kind, track.process) == ("call", process))))
        for column in (events.start_ns, events.link):
            calls = array("i", sorted(calls, key=column.__getitem__))
        return array("q", map(events.link.__getitem__, calls)), calls

    def _named(self, calls: Sequence[int], pattern: re.Pattern[str]) -> list[int]:
        labels, names = self._events.label, self._events.labels
        fitting = {number for number in set(map(labels.__getitem__, calls)) if pattern.search(names[number].name)}
        return [at for at in calls if labels[at] in fitting] if fitting else []
