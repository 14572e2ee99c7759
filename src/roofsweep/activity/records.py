"""One device's activity in one run. docs/activity.md defines each figure."""

from typing import Literal, NamedTuple

from roofsweep.events import CopyDirection

Cause = Literal["launch", "synchronisation", "copies", "host", "unknown"]


class Copies(NamedTuple):
    """The copies in one direction. `bytes` is None unless the size of every copy was recorded."""

    direction: CopyDirection
    copies: int
    bytes: float | None
    total_ns: int
    pageable_ns: int

    @property
    def bytes_per_s(self) -> float | None:
        return self.bytes / self.total_ns * 1e9 if self.bytes is not None and self.total_ns else None


class Gap(NamedTuple):
    """A stretch with no kernel. `start_ns` is on the run's clock, and `around` is what the host was doing."""

    start_ns: int
    duration_ns: int
    cause: Cause
    around: str | None


class Place(NamedTuple):
    """The idle time of the long gaps that have one cause and lie in ranges, operators or calls of one name."""

    name: str
    cause: Cause
    idle_ns: int


class Activity(NamedTuple):
    """The span is `busy_ns`, plus `idle_ns`, plus the time in which only unselected kernels ran.

    `compute_ns` is the busy time without collectives, which spin while they wait for other ranks. `idle` splits
    `idle_ns` by cause. `copy_ns` is None where copies were not recorded. `gaps` and `places` come longest first.
    """

    rank: int
    device: str | None
    is_gpu: bool
    launches: int
    span_ns: int
    busy_ns: int
    compute_ns: int
    overlap_ns: int
    idle_ns: int
    copy_ns: int | None
    idle: dict[Cause, int]
    copies: list[Copies]
    gaps: list[Gap]
    places: list[Place]

    @property
    def uncounted_ns(self) -> int:
        return self.span_ns - self.busy_ns - self.idle_ns

    @property
    def has_host(self) -> bool:
        """Whether the kernels run on a device that a host feeds. A CPU is not idle between its own kernels."""
        return self.device != "cpu" and (self.is_gpu or bool(self.copies) or bool(self.idle.keys() - {"unknown"}))

    @property
    def idle_share(self) -> float:
        return self.idle_ns / self.span_ns if self.span_ns else 0.0
