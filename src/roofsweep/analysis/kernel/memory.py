"""A kernel's traffic: what each level carries and costs, and the numbers of its memory chart."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pandas import DataFrame

from roofsweep.analysis.kernel.bound import pct_of_roof
from roofsweep.model import LEVELS, Basis, Kernel, Rate
from roofsweep.names import quantity_label
from roofsweep.units import prefixed

_BLOCK_COLUMNS = ("level", "hit_pct", "busy_pct")
_LINK_COLUMNS = ("near", "access", "requests", "bytes", "bytes_per_s")
_SHOWN_OVER_100 = 100.5
_SAME_BYTES = 0.05


class LevelTraffic(NamedTuple):
    """`impact_pct` is the level's share of the time that all levels would take at their roofs.

    `share_pct` is its bytes relative to the busiest level.
    """

    level: str
    bytes_per_s: float
    bytes: float | None
    impact_pct: float | None
    share_pct: float | None
    basis: Basis


def level_traffic(rates: Iterable[Rate], launch_ns: float | None = None) -> list[LevelTraffic]:
    """Each level's traffic, from the outermost.

    `bytes` are for a launch of `launch_ns`. A level with no roof has no impact.
    """
    by_level = {rate.quantity: rate for rate in rates}
    levels = [by_level[level] for level in LEVELS if level in by_level]
    loads = [pct_of_roof(rate) for rate in levels]
    all_loads, most = sum(filter(None, loads)), max((rate.per_s for rate in levels), default=0.0)
    return [
        LevelTraffic(
            rate.quantity,
            rate.per_s,
            rate.per_s * launch_ns / 1e9 if launch_ns else None,
            100 * load / all_loads if load is not None and all_loads else None,
            100 * rate.per_s / most if most else None,
            rate.basis,
        )
        for rate, load in zip(levels, loads, strict=True)
    ]


def chart_caveats(kernel: Kernel) -> Iterator[str]:
    """What in a kernel's memory chart would otherwise look like a mistake."""
    if over := [block.name for block in kernel.memory_blocks if (block.hit_pct or 0) >= _SHOWN_OVER_100]:
        yield (
            f"A hit rate over 100% ({', '.join(over)}) comes from the profiler: it counts hits and requests in "
            "separate passes, and the kernel's traffic varies between them."
        )
    rates = {rate.quantity: rate for rate in kernel.rates}
    for block in kernel.memory_blocks:
        links = [link.bytes_per_s for link in kernel.memory_links if link.far == block.name]
        counted = [per_s for per_s in links if per_s is not None]
        rate = rates.get(block.level or "")
        if rate and counted and not math.isclose(sum(counted), rate.per_s, rel_tol=_SAME_BYTES):
            yield (
                f"{quantity_label(rate.quantity)}: its links carry {prefixed(sum(counted), 'B/s')}, but the roofline "
                f"counts {prefixed(rate.per_s, 'B/s')} ({rate.note or rate.basis})."
            )


def memory_table(kernels: Iterable[tuple[Kernel, Sequence[LevelTraffic]]], reason: str) -> DataFrame:
    """For each kernel, a row for each block, link and level. One that has no chart gets `reason`."""
    rows: list[dict[str, object]] = []
    for kernel, levels in kernels:
        own: list[dict[str, object]] = [
            *({"part": "block"} | block._asdict() for block in kernel.memory_blocks),
            *({"part": "link", "name": link.far} | link._asdict() for link in kernel.memory_links),
            *({"part": "level", "name": level.level} | level._asdict() for level in levels),
        ]
        if not kernel.memory_blocks:
            own.append({"reason": reason})
        rows += [{"kernel": kernel.name} | row for row in own]
    columns = ("kernel", "part", "name", *_BLOCK_COLUMNS, *_LINK_COLUMNS, "impact_pct", "share_pct", "basis", "reason")
    return DataFrame(rows, columns=columns)
