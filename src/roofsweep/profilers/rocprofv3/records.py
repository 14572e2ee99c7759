"""What a process recorded, whichever format held it. Standard library only."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from roofsweep.profilers.ranges import Stretch
from roofsweep.profilers.transfers import Allocation

Agent = Mapping[str, Any]
"""A GPU's description, under the keys of the JSON format."""


class Setup(NamedTuple):
    """A launch's shape and resources. `grid` counts blocks."""

    grid: tuple[int, ...] | None = None
    block: tuple[int, ...] | None = None
    lds: float | None = None
    scratch: float | None = None
    vgprs: float | None = None
    agprs: float | None = None
    sgprs: float | None = None


class Dispatch(NamedTuple):
    """`number` counts a process's launches. `call` is the correlation id of the call that made it.

    A record of totals stands for several `launches`, and has no start.
    """

    name: str
    duration_ns: float
    start: int = 0
    number: int = 0
    agent: int | None = None
    call: int | None = None
    setup: Setup = Setup()
    launches: int = 1
    lane: str = "queue"


class Copy(NamedTuple):
    """`operation` is the tool's name for its direction. `source` and `target` are agents."""

    operation: str
    start: int
    end: int
    source: int | None
    target: int | None
    lane: str
    call: object = None
    size: object = None


class OnHost(NamedTuple):
    """A call or a range. A range with no `end` was never closed."""

    kind: Literal["call", "range"]
    name: str
    thread: object
    start: int | None
    end: int | None
    call: object = None


@dataclass
class Process:
    """`calls` are by correlation id, and `counters` by a dispatch's number. `lost` launches could not be read.

    `key` tells it from the other processes of a CSV file. `on_host`, `copies` and `allocations`, each with its agent,
    are filled only if it `keeps_events`. `event_positions` has each dispatch's position among the events.
    """

    path: Path
    dispatches: list[Dispatch] = field(default_factory=list)
    agents: Mapping[int | None, Agent] = field(default_factory=dict)
    ranges: list[tuple[str, Stretch]] = field(default_factory=list)
    calls: dict[int, Stretch] = field(default_factory=dict)
    counters: dict[int, dict[str, float]] = field(default_factory=dict)
    key: str = ""
    host: str | None = None
    command: str | None = None
    lost: int = 0
    is_legacy: bool = False
    is_totals: bool = False
    is_serialised: bool = False
    warnings: list[str] = field(default_factory=list)
    pid: str | None = None
    keeps_events: bool = False
    on_host: list[OnHost] = field(default_factory=list)
    copies: list[Copy] = field(default_factory=list)
    allocations: list[tuple[int | None, Allocation]] = field(default_factory=list)
    event_positions: Sequence[int] = ()

    def device(self, agent: int | None) -> int:
        """The JSON format's own numbers for agents differ between processes."""
        node = self.agents.get(agent, {}).get("node_id")
        return node if isinstance(node, int) else agent or 0

    def add_range(self, name: str, stretch: Stretch, call: int | None, function: str = "") -> None:
        """A mark has no length. Where HIP is not traced, a launch may carry the id of the range around it.

        A range of the `function` roctxRangeStart belongs to the whole process, and a pushed one to its thread.
        """
        if stretch.end <= stretch.start:
            return
        if self.keeps_events:
            self.on_host.append(OnHost("range", name, stretch.thread, int(stretch.start), int(stretch.end)))
        if function.startswith(("roctxProcessRange", "roctxRangeStart")):
            stretch = stretch._replace(thread=None)
        self.ranges.append((name, stretch))
        if call:
            self.calls.setdefault(call, stretch)

    def add_count(self, number: int, counter: str, value: float) -> None:
        """A counter may come once for each unit of the GPU that has it."""
        if math.isfinite(value):
            counts = self.counters.setdefault(number, {})
            counts[counter] = counts.get(counter, 0) + value


@lru_cache(maxsize=4096)
def setup(work_items: tuple[object, ...], threads: tuple[object, ...], *resources: object) -> Setup:
    """The tools count a grid in work-items. `resources` follow Setup's fields."""
    sizes = [[int(size) for size in map(_quantity, each) if size and size >= 1] for each in (work_items, threads)]
    if not sizes[0] or not len(sizes[0]) == len(sizes[1]) == len(work_items):
        return Setup(None, None, *map(_quantity, resources))
    grid = tuple(-(-items // size) for items, size in zip(*sizes, strict=True))
    return Setup(grid, tuple(sizes[1]), *map(_quantity, resources))


def is_range(category: str) -> bool:
    """Pausing the profiler and naming a thread are ROCTx calls too."""
    words = category.upper()
    return "MARKER" in words and "CONTROL" not in words and "NAME" not in words


@lru_cache(maxsize=256)
def is_call(category: str) -> bool:
    return category.strip().upper().startswith(("HIP", "HSA", "RCCL"))


@lru_cache(maxsize=4096)
def lane(stream: object, queue: object = None) -> str:
    """Stream 0 is also what the tool writes where it did not follow HIP's streams."""
    if stream or (stream == 0 and queue is None):
        return f"stream {stream}"
    return "queue" if queue is None else f"queue {queue}"


def _quantity(value: object) -> float | None:
    return value if isinstance(value, int | float) and 0 <= value < math.inf else None
