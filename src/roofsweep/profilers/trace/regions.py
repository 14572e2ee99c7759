"""Which of a trace's ranges hold each of its launches."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from roofsweep.profilers.ranges import PROFILER_STEP, Ranges, Stretch, enclosing, plain_name
from roofsweep.profilers.trace.events import Trace


class Placed(NamedTuple):
    """`estimated` counts the launches whose calls were not recorded."""

    ranges: Ranges | None = None
    estimated: int = 0

    def of(self, positions: Sequence[int]) -> Ranges | None:
        return self.ranges and self.ranges._replace(around=[self.ranges.around[at] for at in positions])


def place(trace: Trace) -> Placed:
    if not trace.ranges or not trace.names:
        return Placed()
    owners = trace.owners()

    def owned(stretch: Stretch) -> Stretch:
        return stretch._replace(thread=owners[stretch.thread]) if stretch.thread in owners else stretch

    steps = [(name, own._replace(thread=None)) for name, own in trace.ranges if plain_name(name) == PROFILER_STEP]
    others = [(name, owned(own)) for name, own in trace.ranges if plain_name(name) != PROFILER_STEP]
    origins, estimated = trace.origins()
    ranges = [*(steps or _optimiser_steps(others)), *others]
    return Placed(enclosing(ranges, [origin and owned(origin) for origin in origins]), estimated)


def _optimiser_steps(ranges: Sequence[tuple[str, Stretch]]) -> Iterator[tuple[str, Stretch]]:
    """A program that marks no steps still ends each with its optimiser's. One optimiser may wrap another."""
    start, count = -math.inf, 0
    updates = [own for name, own in ranges if name.startswith("Optimizer.step#")]
    for update in sorted(updates, key=lambda own: (own.start, -own.end)):
        if update.start >= start:
            yield f"{PROFILER_STEP}#{count}", Stretch(start, update.end)
            start, count = math.nextafter(update.end, math.inf), count + 1
