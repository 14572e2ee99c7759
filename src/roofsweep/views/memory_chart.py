"""The memory chart: the device's own hierarchy laid out, with a kernel's traffic on its links."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from pandas import DataFrame

from roofsweep.analysis.kernel.diagnosis import Diagnosis, VariantDiagnosis
from roofsweep.analysis.kernel.memory import LevelTraffic, chart_caveats, memory_table
from roofsweep.model import Kernel, MemoryBlock, MemoryLink
from roofsweep.store.read import Study
from roofsweep.units import MISSING, duration, percent, prefixed
from roofsweep.views.captions import Caption, Note, Nothing, by_basis, by_reason, failure_notes, subtitle

_LINK_HEIGHT, _LEAST_BLOCK_HEIGHT, _SPACE = 34, 60, 12

_Span = tuple[float, float]


class Label(NamedTuple):
    """A label is `faint` where there was no traffic, or none was measured."""

    text: str
    faint: bool


class PlacedBlock(NamedTuple):
    name: str
    level: str | None
    column: int
    top: float
    bottom: float
    facts: list[Label]
    busy_pct: float | None


class PlacedLink(NamedTuple):
    """It runs from column `near` to column `far`. `weight` is its throughput relative to the fastest link."""

    access: str
    near: int
    far: int
    y: float
    above: Label
    below: Label
    used: bool
    weight: float


class MemoryLayout(NamedTuple):
    """Heights are in points from the top, and suit text of about eight points."""

    columns: int
    height: float
    blocks: list[PlacedBlock]
    links: list[PlacedLink]


class MemoryChart(NamedTuple):
    caption: Caption
    layout: MemoryLayout
    levels: list[LevelTraffic]
    table: DataFrame


def memory_chart(study: Study, variant: str, kernel: str | None = None) -> MemoryChart | Nothing:
    """The chart of `kernel`. Without one, that of the longest kernel that has a chart, and a table of all kernels."""
    found = VariantDiagnosis(study, variant)
    kernels = [found.find(kernel)] if kernel else found.kernels
    hint, title = found.hint("memory", kernels[0] if kernel else None), f"Memory chart: {variant}"
    table = memory_table(((one.record, one.levels) for one in kernels), hint)
    table["reason"] = table["kernel"].map({one.times.kernel: one.uncounted for one in kernels}).fillna(table["reason"])
    shown = next((one for one in kernels if one.record.memory_blocks), None)
    if shown is None:
        table = table if kernels else table.reindex([0]).assign(reason=hint)
        return Nothing(Caption(title, subtitle(found.variant)), [hint], table)
    what = subtitle(found.variant, shown.times.label, f"{duration(shown.times.total_ns)} in total")
    caption = Caption(title, what, [*failure_notes(found.variant), *_notes(found, shown, kernels)])
    return MemoryChart(caption, memory_layout(shown.record), shown.levels, table)


def memory_layout(kernel: Kernel) -> MemoryLayout:
    tiers = sorted({block.tier for block in kernel.memory_blocks})
    blocks = {
        block.name: PlacedBlock(block.name, block.level, tiers.index(block.tier), *span, _facts(block), block.busy_pct)
        for block, span in _spans(kernel.memory_blocks, kernel.memory_links).items()
    }
    between = defaultdict(list)
    for link in kernel.memory_links:
        between[link.near, link.far].append(link)
    fastest = max((link.bytes_per_s or 0.0 for link in kernel.memory_links), default=0.0) or 1.0
    links = []
    for ends, own in between.items():
        near, far = blocks[ends[0]], blocks[ends[1]]
        top, bottom = max(near.top, far.top), min(near.bottom, far.bottom)
        for row, link in enumerate(own):
            y, used = top + (bottom - top) * (row + 0.5) / len(own), bool(link.bytes_per_s or link.requests)
            weight = (link.bytes_per_s or 0.0) / fastest
            links.append(PlacedLink(link.access, near.column, far.column, y, *_traffic(link), used, weight))
    return MemoryLayout(len(tiers), max(block.bottom for block in blocks.values()), list(blocks.values()), links)


def _facts(block: MemoryBlock) -> list[Label]:
    is_cache = block.level not in (None, "dram", "shared") or block.hit_pct is not None
    facts = [("hits", block.hit_pct)] * is_cache + [("busy", block.busy_pct)] * bool(block.level or block.busy_pct)
    return [Label(f"{name} {percent(pct)}", pct is None) for name, pct in facts]


def _traffic(link: MemoryLink) -> tuple[Label, Label]:
    access = "" if link.access == "all" else f"{link.access}: "
    requests = f"{prefixed(link.requests)} requests" if link.requests is not None else f"requests {MISSING}"
    moved = f"{prefixed(link.bytes, 'B')} · {prefixed(link.bytes_per_s, 'B/s')}"
    traffic = f"bytes {MISSING}" if link.bytes is None and link.bytes_per_s is None else moved
    return Label(access + requests, not link.requests), Label(traffic, not link.bytes_per_s)


def _notes(found: VariantDiagnosis, shown: Diagnosis, kernels: Sequence[Diagnosis]) -> list[Note]:
    bases = by_basis((level.basis, level.level) for level in shown.levels)
    notes = [f"Requests and bytes are for one launch. N/A was not measured. {found.profile.hints.get('memory', '')}"]
    if bases:
        notes.append(
            "Impact: a level's part of the time that all levels would take at their roofs. Share: its bytes relative "
            f"to the busiest level, as the roofline counts them ({bases})."
        )
    notes += chart_caveats(shown.record)
    if len(kernels) > 1:
        notes.append(f"This is the longest kernel with memory counters; all {len(kernels):,} are in the table.")
    without = [(one.times.label, found.hint("memory", one)) for one in kernels if not one.record.memory_blocks]
    return [*map(Note, notes), *by_reason(without, "No chart: ")]


def _spans(blocks: Sequence[MemoryBlock], links: Sequence[MemoryLink]) -> dict[MemoryBlock, _Span]:
    """The blocks of a tier are stacked. One that is alone in its tier spans those that it is linked to."""
    tiers = defaultdict(list)
    for block in blocks:
        tiers[block.tier].append(block)
    widest = max(tiers, key=lambda tier: sum(_height(block, links) + _SPACE for block in tiers[tier]))
    spans: dict[MemoryBlock, _Span] = {}
    for tier in sorted(tiers, key=lambda tier: (len(tiers[tier]) == 1, abs(tier - widest))):
        linked = {end for link in links if tiers[tier][0].name in link[:2] for end in link[:2]}
        beside = [span for block, span in spans.items() if block.name in linked] if len(tiers[tier]) == 1 else []
        top = min((span[0] for span in beside), default=0.0)
        for block in tiers[tier]:
            spans[block] = top, max([top + _height(block, links), *(span[1] for span in beside)])
            top = spans[block][1] + _SPACE
    return spans


def _height(block: MemoryBlock, links: Sequence[MemoryLink]) -> float:
    inward, outward = (sum(link[end] == block.name for link in links) for end in (1, 0))
    return max(_LINK_HEIGHT * max(inward, outward), _LEAST_BLOCK_HEIGHT)
