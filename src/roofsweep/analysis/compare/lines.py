"""Which source lines' costs changed between two kernels. An edit moves lines, so they are matched by content."""

import math
from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

from roofsweep.analysis.cache import hot_lines
from roofsweep.analysis.compare.changes import Change, has_changed
from roofsweep.analysis.kernel.coverage import is_part_against_whole
from roofsweep.model import WASTE, Cost, HotSpot, HotSpots
from roofsweep.store.read import Study
from roofsweep.units import duration, percent, prefixed

_NAMES = {"excess_passes": "excess shared-memory passes", "excess_sectors": "excess global sectors"}
_LEAST_LIKENESS = 0.5
_LEAST_OF_KERNEL, _LEAST_OF_LINE = 0.1, 0.25
_STANDARD_ERRORS = 3
_MOST_BY_TIME = 3


class LineChange(NamedTuple):
    """A side's place is None if none of its hot lines is this one. `match` says how the two were found to be one.

    `measure` is `time_ns`, the line's share of the samples times the mean launch, or one of the kinds of waste.
    """

    baseline_place: str | None
    target_place: str | None
    match: str | None
    measure: str
    baseline: float | None
    target: float | None
    baseline_pct: float | None = None
    target_pct: float | None = None

    @property
    def size(self) -> float:
        return abs((self.target or 0) - (self.baseline or 0))

    @property
    def sentence(self) -> str:
        old, new = self.baseline_place, self.target_place
        place = f"{old}, now {_shortened(new, old)}" if old and new and old != new else old or new
        if self.measure in _NAMES:
            name, amounts = _NAMES[self.measure], [prefixed(self.baseline), prefixed(self.target)]
        else:
            sides = (self.baseline, self.baseline_pct), (self.target, self.target_pct)
            name, amounts = "about", [f"{duration(ns)} ({percent(pct)} of samples)" for ns, pct in sides]
        if self.baseline is None:
            return f"{place}: {name} {amounts[1]}, on a line that is new or was not hot"
        if self.target is None:
            return f"{place}: {name} {amounts[0]}, on a line that is gone or no longer hot"
        return f"{place}: {name} {amounts[0]} to {amounts[1]}"


class _Pair(NamedTuple):
    old: HotSpot | None
    new: HotSpot | None
    match: str | None = None

    @property
    def places(self) -> tuple[str | None, str | None, str | None]:
        return self.old.place if self.old else None, self.new.place if self.new else None, self.match


def line_changes(study: Study, row: Change) -> list[LineChange]:
    """The changes between two matched kernels that both have source lines. Waste comes first, and then time."""
    if len(row.baseline_kernels) != 1 or len(row.target_kernels) != 1 or row.withheld:
        return []
    sides = (row.baseline, row.baseline_kernels[0]), (row.target, row.target_kernels[0])
    old, new = (hot_lines(study, variant).get(kernel) for variant, kernel in sides)
    if not old or not new or is_part_against_whole(study, *sides):
        return []
    pairs = match_lines(old, new)
    waste = [sorted(_waste(pairs, old, new, cost), key=lambda one: -one.size) for cost in WASTE]
    has_moved = has_changed(row, study.settings.compare.threshold)
    times = sorted(_times(pairs, old, new, row), key=lambda one: -one.size) if has_moved else []
    return [*waste[0], *waste[1], *times[:_MOST_BY_TIME]]


def match_lines(old: HotSpots, new: HotSpots) -> list[_Pair]:
    """Matches lines by the surest evidence first. Those left over stay unmatched."""

    def is_unedited(one: HotSpot, other: HotSpot) -> bool:
        digests = [found.files.get(str(spot.file), ("", None))[1] for found, spot in ((old, one), (new, other))]
        return digests[0] is not None and digests[0] == digests[1] and one.line == other.line

    pairs: list[_Pair] = []
    olds, news = (sorted((s for s in found.spots if s.file), key=lambda s: s.line or 0) for found in (old, new))
    renamed = not {spot.file for spot in olds} & {spot.file for spot in news}
    rules: dict[str, Callable[[HotSpot, HotSpot], bool]] = {
        "same line": is_unedited,
        "same text": lambda one, other: one.key is not None and one.key == other.key,
        "like instructions": lambda one, other: (
            _likeness(one, other) >= _LEAST_LIKENESS and not any(_crosses(one, other, pair) for pair in pairs)
        ),
    }
    for name, holds in rules.items():
        for one, other in sorted(product(olds, news), key=lambda both: -_likeness(*both)):
            if one in olds and other in news and (renamed or one.file == other.file) and holds(one, other):
                pairs.append(_Pair(one, other, name))
                olds.remove(one)
                news.remove(other)
    return pairs + [_Pair(one, None) for one in olds] + [_Pair(None, other) for other in news]


def _likeness(one: HotSpot, other: HotSpot) -> float:
    first, second = set(one.opcodes.split()), set(other.opcodes.split())
    return len(first & second) / len(first | second) if first and second else 0


def _crosses(one: HotSpot, other: HotSpot, pair: _Pair) -> bool:
    """An edited line is taken to stay between its neighbours."""
    if not pair.old or not pair.new or pair.old.file != one.file:
        return False
    return ((pair.old.line or 0) < (one.line or 0)) != ((pair.new.line or 0) < (other.line or 0))


def _waste(pairs: list[_Pair], old: HotSpots, new: HotSpots, cost: Cost) -> Iterator[LineChange]:
    if cost not in old.costs or cost not in new.costs:
        return
    for pair in pairs:
        # Where a whole kernel has none, no line of it has.
        before, after = (
            spot.costs.get(cost, 0) if spot else None if found.costs[cost] else 0
            for spot, found in ((pair.old, old), (pair.new, new))
        )
        change = LineChange(*pair.places, cost, before, after)
        if _is_large(change, max(old.costs[cost], new.costs[cost])):
            yield change


def _times(pairs: list[_Pair], old: HotSpots, new: HotSpots, row: Change) -> Iterator[LineChange]:
    totals = (row.baseline_total_ns, row.baseline_launches), (row.target_total_ns, row.target_launches)
    launches = [total / count for total, count in totals if total and count]
    if len(launches) < 2 or None in (old.spots[0].pct, new.spots[0].pct):
        return
    for pair in pairs:
        pcts = [spot.pct if spot else None for spot in (pair.old, pair.new)]
        before, after = (None if pct is None else pct * ns / 100 for pct, ns in zip(pcts, launches, strict=True))
        change = LineChange(*pair.places, "time_ns", before, after, *pcts)
        variance = sum(
            (ns or 0) ** 2 / spot.samples
            for ns, spot in ((before, pair.old), (after, pair.new))
            if spot and spot.samples
        )
        if _is_large(change, max(launches)) and change.size > _STANDARD_ERRORS * math.sqrt(variance):
            yield change


def _is_large(change: LineChange, whole: float) -> bool:
    own = max(change.baseline or 0, change.target or 0)
    return change.size > max(_LEAST_OF_KERNEL * whole, _LEAST_OF_LINE * own)


def _shortened(place: str, after: str) -> str:
    file, _, line = place.rpartition(":")
    return f"line {line}" if after.rpartition(":")[0] == file else place
