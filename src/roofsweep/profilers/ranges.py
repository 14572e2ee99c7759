"""The stretches that a program named (NVTX, ROCTx, `record_function`, a profiler step), and the launches in them."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from roofsweep.errors import suggest
from roofsweep.selection import Selection
from roofsweep.units import counted

PROFILER_STEP = "ProfilerStep"
CALL_RANGE = "roofsweep_call"
"""Holds the timed calls of `call`, on every thread. Stored runs bear this name, so it never changes."""

_NONE: tuple[int, ...] = ()
_ANY = object()


class Stretch(NamedTuple):
    """A range or a launch call, in host time. A range with no `thread` holds the calls of every thread."""

    start: float
    end: float
    thread: object = None


class Ranges(NamedTuple):
    """One process's ranges, by `names` in the order that they began. `around` has each launch's, as positions there."""

    names: Sequence[str]
    around: Sequence[tuple[int, ...]]

    def selected(self, selection: Selection) -> list[bool]:
        """For each launch, whether `range` and `skip_ranges` keep it."""
        fitting = self._fitting(selection.range or "")
        skipped, kept = set(fitting[: selection.skip_ranges]), set(fitting[selection.skip_ranges :])
        verdicts = {own: not kept.isdisjoint(own) and skipped.isdisjoint(own) for own in set(self.around)}
        return [verdicts[own] for own in self.around]

    def why_none(self, selection: Selection) -> str:
        """Says why a selection by range keeps no launch."""
        wanted = selection.range or ""
        if not self.names:
            return f"it records no ranges, so none is named '{wanted}'. Mark one in the program, or leave `range` out."
        if not (found := len(self._fitting(wanted))):
            return f"it has no range '{wanted}'. {suggest(wanted, map(plain_name, self.names))}"
        if found <= selection.skip_ranges:
            return f"`skip_ranges` leaves none of its {found} ranges '{wanted}'. Skip fewer."
        return f"no kernel was launched inside a range '{wanted}'. Open the range before the launch, on its thread."

    def time_by_range(self, durations_ns: Iterable[tuple[int, float]]) -> dict[str, float]:
        """Sums (position, duration) pairs by range. A launch counts in each range around it, or else under ""."""
        by_place: dict[tuple[int, ...], float] = defaultdict(float)
        for position, ns in durations_ns:
            by_place[self.around[position]] += ns
        found: dict[str, float] = defaultdict(float)
        for own, ns in by_place.items():
            for name in sorted({plain_name(self.names[at]) for at in own}) or [""]:
                found[name] += ns
        return dict(found)

    def _fitting(self, wanted: str) -> list[int]:
        """A name, with or without its number; failing that, `step` is a profiler's, or it is a whole-name pattern."""
        names = set(self.names)
        fitting = {name for name in names if wanted in (name, plain_name(name))}
        if not fitting and wanted == "step":
            fitting = {name for name in names if plain_name(name) == PROFILER_STEP}
        try:
            fitting = fitting or set(filter(re.compile(wanted).fullmatch, names))
        except re.error:
            return []
        return [at for at, name in enumerate(self.names) if name in fitting]


def plain_name(name: str) -> str:
    """ProfilerStep#12 is one of the ranges ProfilerStep."""
    return re.sub(r"#\d+$", "", name)


def other_threads_warning(launches: int, selection: Selection, start_function: str) -> str:
    """A pushed range holds only its own thread's launches, and PyTorch's backward pass runs on another thread."""
    return (
        f"Left out: {counted(launches, 'launch')} that other threads made while the range '{selection.range}' was "
        f"open. To count them, mark it as a start/end range ({start_function}), which holds every thread."
    )


def enclosing(ranges: Iterable[tuple[str, Stretch]], calls: Sequence[Stretch | None]) -> Ranges:
    """A kernel often runs after its range has closed, so a launch is where its call was, if that was recorded."""
    starts = [call.start if call else 0 for call in calls]
    return enclosing_starts(ranges, starts, [call and (_ANY if call.thread is None else call.thread) for call in calls])


def enclosing_starts(
    ranges: Iterable[tuple[str, Stretch]], starts: Sequence[float], threads: Sequence[object]
) -> Ranges:
    """`enclosing` without a record for each of a million calls. One that was not recorded has None for its thread."""
    ordered = sorted(ranges, key=lambda named: (named[1].start, -named[1].end))
    own_ranges: dict[object, list[tuple[int, Stretch]]] = defaultdict(list)
    for at, (name, stretch) in enumerate(ordered):
        if stretch.start <= stretch.end:
            own_ranges[None if name == CALL_RANGE else stretch.thread].append((at, stretch))
    own_calls: dict[object, array[int]] = defaultdict(lambda: array("q"))
    for position, thread in enumerate(threads):
        own_calls[thread].append(position)
    own_calls.pop(None, None)
    around = [_NONE] * len(starts)
    for thread, positions in own_calls.items():
        found = _open_at([*own_ranges[None], *own_ranges[thread]], map(starts.__getitem__, positions))
        for position, own in zip(positions, found, strict=True):
            around[position] = own
    return Ranges([name for name, _ in ordered], around)


def _open_at(ranges: Sequence[tuple[int, Stretch]], times: Iterable[float]) -> Iterator[tuple[int, ...]]:
    """Which ranges are open depends only on how many of their ends, of either kind, a time has passed."""
    begins, ends = sorted(stretch.start for _, stretch in ranges), sorted(stretch.end for _, stretch in ranges)
    passed = array("q", (bisect_right(begins, time) + bisect_left(ends, time) for time in times))
    events = sorted(
        (time, closes, at) for at, stretch in ranges for closes, time in enumerate((stretch.start, stretch.end))
    )
    opened: set[int] = set()
    states, done = {}, 0
    for count in sorted(set(passed)):
        for _, closes, at in events[done:count]:
            (opened.remove if closes else opened.add)(at)
        states[count], done = tuple(sorted(opened)), count
    return map(states.__getitem__, passed)
