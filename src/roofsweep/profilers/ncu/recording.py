"""What every source (a report, a CSV export) is turned into before any formula sees it."""

import math
import re
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from roofsweep.model import Finding, HotSpots, Launch, MetricDefinition, Scalar
from roofsweep.profilers.ncu.formats.container import OpenRange, Session
from roofsweep.profilers.ncu.names import ACTIVE, ATTRIBUTE, DURATION, ELAPSED
from roofsweep.profilers.ncu.rated import TIMER_STEP_NS

WARP_OPCODES = "sass__inst_executed_per_opcode"
WARP_OPCODES_IN_FULL = "sass__inst_executed_per_opcode_with_modifier_all"
THREAD_OPCODES = "sass__thread_inst_executed_true_per_opcode"
OPCODE_METRICS = (WARP_OPCODES, WARP_OPCODES_IN_FULL, THREAD_OPCODES)


_PASCAL_NAMES = {
    f"sm__throughput{ELAPSED}": "sm__sol_pct",
    f"gpu__compute_memory_throughput{ELAPSED}": "gpu__compute_memory_sol_pct",
    f"sm__warps_active{ACTIVE}": "sm__active_warps_avg_per_active_cycle_pct",
}
PASCAL_DURATION = "gpu__time_duration"
# A GPU has one timer, so these are all the same.
_TIMERS = (DURATION, *(f"{PASCAL_DURATION}.{rollup}" for rollup in ("avg", "max", "min")), PASCAL_DURATION)
_CYCLES_AND_CLOCKS = [
    (f"{unit}__cycles_elapsed.{rollup}", f"{unit}__cycles_elapsed.{clock}.per_second")
    for unit in ("sm", "smsp", "gpc", "l1tex", "lts", "dram", "sys")
    for rollup, clock in (("avg", "avg"), ("max", "avg"), ("max", "max"), ("sum", "sum"))
]
_DURATION_CHOICES = [*((name,) for name in _TIMERS), *_CYCLES_AND_CLOCKS]

_MARKUP = re.compile(r"@(?:section|source):[^:@]*:([^@]*)@|@url:([^:@]*):[^@]*@|@metric:([^:@]*)[^@]*@")
_MOST_FINDINGS_PER_TITLE = 3


@dataclass
class Readings:
    """One launch's metrics in base units, or a kernel's means. What failed or was not collected is absent.

    `rounded` tells that they come from a CSV, which keeps two decimals. `constant_hfma2_share` is the part of the
    HFMA2 instructions that only set a register, where the machine code is at hand to tell.
    """

    numbers: dict[str, float] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    opcodes: dict[str, dict[str, float]] = field(default_factory=dict)
    device: dict[str, Scalar] = field(default_factory=dict)
    rounded: bool = False
    constant_hfma2_share: float | None = None

    def get(self, *names: str) -> float | None:
        """The first of these metrics that is present."""
        for name in names:
            value = self.numbers.get(name)
            if value is None and name in _PASCAL_NAMES:
                value = self.numbers.get(_PASCAL_NAMES[name])
            if value is not None:
                return value
        return None

    def total(self, *names: str) -> float | None:
        """The sum of those of these metrics that are present."""
        present = [self.numbers[name] for name in names if name in self.numbers]
        return sum(present) if present else None

    def attribute(self, name: str) -> float | None:
        value = self.device.get(ATTRIBUTE + name)
        return None if isinstance(value, str) else value


class RecordedLaunch(NamedTuple):
    """One launch. Its duration is NaN if it failed. The rest is loaded only for the launches that count."""

    name: str
    launch: Launch
    process: Scalar | None
    device: Scalar | None
    readings: Callable[[], Readings]
    findings: Callable[[], list[Finding]]
    source_location: Callable[[], str | None] = lambda: None
    ranges: tuple[OpenRange, ...] = ()
    index_in_file: int = 0


@dataclass
class Recording:
    """`metric_names` are those of the first timed launch: one run collects the same of every launch.

    `errors` are the error messages of ncu that the file holds. In a summary, a result is the total of several
    launches, and its readings are their means. `hot_spots` is None for a source that keeps no counts by address.
    """

    results: list[RecordedLaunch]
    metric_names: list[str]
    define: Callable[[str], MetricDefinition]
    session: Session = field(default_factory=Session)
    resolution_ns: float = TIMER_STEP_NS
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    is_summary: bool = False
    hot_spots: Callable[[Sequence[RecordedLaunch]], tuple[HotSpots | None, dict[str, str]]] | None = None


def duration_metrics(names: Container[str]) -> tuple[str, ...]:
    """The metrics that give a launch's duration: the timer, or else elapsed cycles and their clock, or none."""
    return next((choice for choice in _DURATION_CHOICES if all(name in names for name in choice)), ())


def from_cycles(cycles: Scalar | None, hertz: Scalar | None) -> float:
    """The duration in nanoseconds, or NaN."""
    if isinstance(cycles, int | float) and isinstance(hertz, int | float) and hertz > 0:
        return round(1e9 * cycles / hertz, 3)
    return math.nan


def product(*factors: float | None) -> float | None:
    result = 1.0
    for factor in factors:
        if factor is None:
            return None
        result *= factor
    return result


def ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def first(*values: float | None) -> float | None:
    return next((value for value in values if value is not None), None)


def in_blocks(launch: Launch, blocks: Scalar | None) -> Launch:
    """Reports of 2019 give the grid in threads, and ncu prints it so. `blocks` is the metric launch__grid_size."""
    if not launch.grid or not launch.block or not isinstance(blocks, int | float):
        return launch
    grid, block = ([int(size) for size in shape.split("x")] for shape in (launch.grid, launch.block))
    if not all(block) or math.prod(grid) != blocks * math.prod(block):
        return launch
    return launch._replace(grid="x".join(str(threads // size) for threads, size in zip(grid, block, strict=False)))


def finding(title: str, message: str, speedup_pct: float | None, of_whole_kernel: bool) -> Finding:
    """A rule's result as plain text. A local estimate is of one unit's efficiency, so it is not a gain in time."""
    text = " ".join(_MARKUP.sub(lambda match: match[1] or match[2] or match[3] or "", message).split())
    if speedup_pct is None or of_whole_kernel:
        return Finding(title, text, speedup_pct)
    return Finding(title, f"{text} (Estimated gain within this unit alone: {speedup_pct:.1f}%.)")


def worth_showing(findings: list[Finding]) -> list[Finding]:
    """Largest gain first. Before 2021 a rule gave one message for each instruction it found."""
    by_title: dict[str, list[Finding]] = {}
    for each in dict.fromkeys(findings):
        if each.message and not each.message.startswith("The optional metric"):
            by_title.setdefault(each.title, []).append(each)
    kept = [each for group in by_title.values() for each in group[:_MOST_FINDINGS_PER_TITLE]]
    return sorted(kept, key=lambda each: -(each.gain_pct or 0))
