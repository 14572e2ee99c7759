"""Whether a trace's timestamps are true times. A program may write `ts` only to put its launches in order."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from roofsweep.profilers.trace.fields import NONE, identifier

_MINUTE_NS = 60 * 10**9
_DAY_NS = 24 * 60 * _MINUTE_NS
_YEAR_2001_NS = 10**18
# A dependent launch may begin while the one before it runs, so a true stream can hold two kernels at once.
_MOST_AT_ONCE = 2


class Timed(NamedTuple):
    start_ns: int
    end_ns: int
    lane: int


def believable_window(kernels: Sequence[Timed]) -> tuple[int, int] | None:
    """The times within which the trace's other events are believed. None if the kernels' own times are not."""
    ordered = sorted(kernels)
    starts = [kernel.start_ns for kernel in ordered]
    steps = {later - earlier for earlier, later in pairwise(starts)}
    if not ordered or steps == {0} or max(steps, default=0) > _DAY_NS:
        return None
    total_ns, covered_ns = sum(end - start for start, end, _ in ordered), _covered_ns(ordered)
    if total_ns > _MOST_AT_ONCE * covered_ns or (len(steps) == 1 and total_ns > covered_ns):
        return None
    first, last = next(filter(None, starts), 0), max(kernel.end_ns for kernel in ordered)
    # A tracer that lost an event's time writes 0, which is then far from all the rest.
    if first > max(_MINUTE_NS, 100 * (last - first)):
        return (max(first - _DAY_NS, 1), last + _DAY_NS) if starts[0] else None
    return starts[0] - _DAY_NS, last + _DAY_NS


def epoch_ns(header: dict[str, Any], start_ns: int) -> int | None:
    if start_ns >= _YEAR_2001_NS:
        return 0
    base = identifier(header.get("baseTimeNanoseconds"))
    return None if base == NONE or not _YEAR_2001_NS <= base + start_ns < 2**62 else base


def _covered_ns(ordered: Sequence[Timed]) -> int:
    """The time for which each lane runs any kernel, added up over the lanes."""
    covered = 0
    reached: dict[int, int] = defaultdict(lambda: ordered[0].start_ns)
    for start, end, lane in ordered:
        covered += max(0, end - max(start, reached[lane]))
        reached[lane] = max(reached[lane], end)
    return covered
