"""The records in which a `Study` hands out its kernels' times and work."""

from typing import NamedTuple

from roofsweep.model import Rate


class Timing(NamedTuple):
    """A kernel's launches in one run, in the rank where they took longest. A source's totals have no spread."""

    kernel: str
    label: str
    launches: int | None
    total_ns: float
    p10_ns: float | None = None
    median_ns: float | None = None
    max_ns: float | None = None
    shapes: int = 1
    grid: str | None = None
    block: str | None = None
    source_location: str | None = None
    operator: str | None = None


class Shown(NamedTuple):
    """A kernel in the run behind a variant's metrics. `rates` are by op or level."""

    kernel: str
    label: str
    launches: float | None
    total_ns: float
    signals: dict[str, float]
    rates: dict[str, Rate]


class KernelRow(NamedTuple):
    """A row of the `kernels` view."""

    kernel: str
    label: str
    launches: float | None
    total_ns: float
    min_ns: float | None
    max_ns: float | None
    mean_ns: float | None
    median_ns: float | None
    unlimited_ns: float | None


class Work(NamedTuple):
    """The work in a whole run, and in one launch of each kernel."""

    total: float
    a_launch: float
