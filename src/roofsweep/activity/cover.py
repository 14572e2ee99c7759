"""The time that a set of events covers, with overlaps counted once."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable

from roofsweep.events import Events


class Cover:
    def __init__(self, events: Events, positions: Iterable[int]) -> None:
        self._starts, self._ends, self._before = array("q"), array("q"), array("q")
        self.total_ns = 0
        starts, durations, ends = events.start_ns, events.duration_ns, self._ends
        for at in sorted(positions, key=starts.__getitem__):
            start = starts[at]
            end = start + durations[at]
            if not ends or start > ends[-1]:
                self._starts.append(start)
                ends.append(end)
                self._before.append(self.total_ns)
                self.total_ns += end - start
            elif end > ends[-1]:
                self.total_ns += end - ends[-1]
                ends[-1] = end

    @property
    def extent(self) -> tuple[int, int]:
        """The first start and the last end."""
        return self._starts[0], self._ends[-1]

    def within(self, start: int, end: int) -> int:
        following = bisect_right(self._ends, start)
        if following == len(self._ends) or self._starts[following] >= end:
            return 0
        return self._until(end) - self._until(start)

    def _until(self, time: int) -> int:
        at = bisect_right(self._starts, time) - 1
        return self._before[at] + min(time, self._ends[at]) - self._starts[at] if at >= 0 else 0
