"""From what either export says of a kernel, as totals over its launches, to the neutral record."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from roofsweep.errors import ReportError
from roofsweep.model import Access, Kernel, Launch, MemoryBlock, MemoryLink, Profile, Rate, Roof, SpeedOfLight
from roofsweep.names import op_unit
from roofsweep.profilers.advisor.formulas.roofs import Peaks, level_of
from roofsweep.profilers.grouping import UNTIMED, Kept, for_totals, require_launches, total
from roofsweep.selection import Selection

K = TypeVar("K")

_OP_TITLES = {"flop": "Floating-point operations", "int": "Integer operations"}
_PCT_SIGNALS = {"dram": "dram_pct", "l2": "l2_pct", "l1": "l1_pct", "shared": "shared_pct", "fp64": "fp64_pct"}
_LONGEST_S = 1e9
_KERNEL = "Kernel"
_REQUESTS = "Loads and stores (CARM)"


@dataclass
class Totals:
    """`traffic` is in bytes, by Advisor's name for the level. `op_roofs` are this kernel's own ceilings."""

    launches: list[Launch]
    operations: dict[str, float] = field(default_factory=dict)
    traffic: dict[tuple[str, Access], float] = field(default_factory=dict)
    op_roofs: dict[str, Roof | None] = field(default_factory=dict)

    @property
    def seconds(self) -> float:
        return sum(launch.duration_ns for launch in self.launches) / 1e9

    @property
    def count(self) -> int | None:
        return total(self.launches).launches


def duration_ns(seconds: float | None, on_cpu: bool = False) -> float:
    """A CPU's times are sampled, so a short loop may have 0. A GPU's launches are timed one by one."""
    if seconds is None or not 0 <= seconds < _LONGEST_S or not (seconds or on_cpu):
        return UNTIMED
    return seconds * 1e9


def select(
    path: Path, profile: Profile, names: Sequence[str], launches: Sequence[Launch], selection: Selection
) -> Kept:
    """A row is a total, so single launches cannot be left out of it."""
    if launches and all(math.isnan(launch.duration_ns) for launch in launches):
        raise ReportError(path, "none of its kernels has a duration. Collect the survey again.")
    kept = require_launches(path, names, launches, for_totals(selection, "Advisor", profile.warnings))
    profile.failed_launches = kept.failed
    if selection.count or selection.last:
        kept.unlimited = {name: total([launches[at] for at in rows]) for name, rows in kept.positions.items()}
    return kept


def add_up(parts: Iterable[Mapping[K, float]]) -> dict[K, float]:
    sums: dict[K, float] = defaultdict(float)
    for part in parts:
        for key, value in part.items():
            sums[key] += value
    return dict(sums)


def to_kernel(name: str, totals: Totals, roofs: Peaks, on_cpu: bool = False) -> Kernel:
    kernel = Kernel(name, totals.launches)
    if not totals.seconds:
        return kernel
    for op, count in totals.operations.items():
        if count > 0:
            _add_op(kernel, op, count / totals.seconds, totals, roofs)
    memory = [
        _add_level(kernel, label, moved / totals.seconds, roofs)
        for (label, access), moved in totals.traffic.items()
        if access == "all" and moved > 0 and level_of(label)
    ]
    # There is no `compute_pct` to match: the ops' rates leave out moves, branches and the other instructions.
    if memory and None not in memory:
        kernel.signals["memory_pct"] = max(percent or 0.0 for percent in memory)
    if totals.traffic:
        _add_memory_chart(kernel, totals, roofs, on_cpu)
    return kernel


def _add_op(kernel: Kernel, op: str, per_s: float, totals: Totals, roofs: Peaks) -> None:
    own = totals.op_roofs.get(op)
    kernel.rates.append(Rate(op, per_s, "measured", own))
    title = _OP_TITLES.get(op, f"{op.upper()} operations")
    _add_speed_of_light(kernel, title, per_s, own or roofs.of_op(op), f"{op_unit(op)}/s")


def _add_level(kernel: Kernel, label: str, per_s: float, roofs: Peaks) -> float | None:
    kernel.rates.append(Rate(level_of(label) or label, per_s, "measured", note=label))
    return _add_speed_of_light(kernel, f"{label} bandwidth", per_s, roofs.of_level(label), "B/s")


def _add_speed_of_light(kernel: Kernel, title: str, per_s: float, roof: Roof | None, unit: str) -> float | None:
    if roof is None:
        kernel.speed_of_light.append(SpeedOfLight(title, per_s, None, None, unit))
        return None
    percent = 100 * per_s / roof.per_s
    kernel.speed_of_light.append(
        SpeedOfLight(title, per_s, roof.per_s, percent, unit, f"Against Advisor's {roof.note}.")
    )
    if roof.quantity in _PCT_SIGNALS:
        kernel.signals[_PCT_SIGNALS[roof.quantity]] = percent
    return percent


def _add_memory_chart(kernel: Kernel, totals: Totals, roofs: Peaks, on_cpu: bool) -> None:
    if on_cpu:
        nearer = {"L1": _KERNEL, "L2": "L1", "L3": "L2", roofs.memory: "L3"}
    else:
        nearer = {"CARM": _KERNEL, "SLM": _REQUESTS, "L3": _REQUESTS, roofs.memory: "L3"}
    tiers = {_KERNEL: 0}
    kernel.memory_blocks.append(MemoryBlock(_KERNEL, 0))
    for label, near in nearer.items():
        far = _REQUESTS if label == "CARM" else label
        tiers[far] = tiers[near] + 1
        moved, roof = totals.traffic.get((label, "all")), roofs.of_level(label)
        busy_pct = 100 * moved / totals.seconds / roof.per_s if roof and moved is not None else None
        kernel.memory_blocks.append(MemoryBlock(far, tiers[far], level_of(label), busy_pct=busy_pct))
        accesses: tuple[Access, ...] = ("read", "write") if (label, "read") in totals.traffic else ("all",)
        for access in accesses:
            link = MemoryLink(near, far, access)
            if (moved := totals.traffic.get((label, access))) is not None:
                link = link._replace(
                    bytes=moved / totals.count if totals.count else None, bytes_per_s=moved / totals.seconds
                )
            kernel.memory_links.append(link)
