"""Draws the memory chart, and below it what each level carries and costs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.patches import FancyArrowPatch

from roofsweep.analysis.kernel.memory import LevelTraffic
from roofsweep.figures.bars import Bar, draw_list, list_height
from roofsweep.figures.canvas import GREY, LEVEL_COLOURS, REST, tint
from roofsweep.figures.page import INK, TRACK, Box, Page
from roofsweep.figures.text import SMALL, TEXT, fit, text_width, wrap
from roofsweep.names import quantity_label
from roofsweep.units import percent, prefixed
from roofsweep.views.memory_chart import Label, MemoryChart, MemoryLayout, PlacedBlock, PlacedLink

_BLOCK_WIDTH, _LINK_WIDTH, _SPACE = 84, 122, 12
_USUAL_WIDTH, _LEAST_FOR_TWO_LISTS = 620, 400
_LEAST_BLOCK_WIDTH, _LEAST_LINK_WIDTH = 57, 98
_LINE, _ARROW_ROOM = 11, 14
_HEADS = {"read": "<|-", "write": "-|>", "atomic": "<|-|>", "all": "<|-|>"}


def draw(page: Page, view: MemoryChart) -> None:
    """The hierarchy runs from left to right. On a narrow page it runs from the top down."""
    layout, levels, columns = view.layout, view.levels, view.layout.columns
    width = page.set_width(max(columns * (_BLOCK_WIDTH + _LINK_WIDTH) - _LINK_WIDTH, _USUAL_WIDTH))
    block_width = min((width - (columns - 1) * _LEAST_LINK_WIDTH) / columns, _BLOCK_WIDTH)
    tiers = [] if block_width >= _LEAST_BLOCK_WIDTH else _tiers(layout, width)
    height = sum(tier.height for tier in tiers) or layout.height
    lists = (list_height(page, len(levels)) + _SPACE) * (1 if width >= _LEAST_FOR_TWO_LISTS else 2) if levels else 0
    page.set_height(height + lists)
    if tiers:
        _draw_downward(page, tiers)
    else:
        step = (width - block_width) / max(columns - 1, 1)
        for block in layout.blocks:
            _draw_block(page, block, Box(block.column * step, block.top, block_width, block.bottom - block.top))
        for link in layout.links:
            ends = (link.near * step + block_width, link.y), (link.far * step, link.y)
            _draw_arrow(page, link, *ends)
            _write(page, (ends[0][0] + ends[1][0]) / 2, link.y - 8, link.above)
            _write(page, (ends[0][0] + ends[1][0]) / 2, link.y + 8.5, link.below)
    if levels:
        _draw_levels(page, height + _SPACE, levels)


class _Tier(NamedTuple):
    """A row of blocks, and the links that leave it, grouped by the blocks that they join."""

    blocks: list[PlacedBlock]
    block_height: float
    groups: list[tuple[str, list[PlacedLink]]]

    @property
    def height(self) -> float:
        lines = sum(bool(heading) + len(links) for heading, links in self.groups)
        return self.block_height + (lines * (_LINE + 2) + 8 if lines else 0)


def _tiers(layout: MemoryLayout, width: float) -> list[_Tier]:
    tiers = []
    for column in range(layout.columns):
        blocks = [block for block in layout.blocks if block.column == column]
        lines = max(len(_name(block, width / len(blocks) - 4)) + len(block.facts) for block in blocks)
        groups = defaultdict(list)
        for link in (link for link in layout.links if link.near == column):
            groups[" ↔ ".join(_block_at(layout, end, link.y) for end in (link.near, link.far))].append(link)
        named = [(name if len(groups) > 1 or blocks[1:] else "", links) for name, links in groups.items()]
        tiers.append(_Tier(blocks, _LINE * lines + 10, named))
    return tiers


def _block_at(layout: MemoryLayout, column: int, y: float) -> str:
    blocks = (block for block in layout.blocks if block.column == column)
    return min(blocks, key=lambda block: max(block.top - y, y - block.bottom)).name


def _draw_downward(page: Page, tiers: Sequence[_Tier]) -> None:
    top = 0.0
    for tier in tiers:
        step = (page.width + 4) / len(tier.blocks)
        for at, block in enumerate(tier.blocks):
            _draw_block(page, block, Box(at * step, top, step - 4, tier.block_height))
        y = top + tier.block_height + 4 + (_LINE + 2) / 2
        for heading, links in tier.groups:
            if heading:
                page.text(0, y, fit(heading, page.width, SMALL, bold=True), SMALL, weight="bold")
                y += _LINE + 2
            for link in links:
                _draw_arrow(page, link._replace(weight=0), (5, y - 7), (5, y + 7))
                room = page.width - _ARROW_ROOM - text_width(link.below.text, SMALL) - 4
                _write(page, _ARROW_ROOM, y, link.above._replace(text=fit(link.above.text, room, SMALL)), "left")
                _write(page, page.width, y, link.below, "right")
                y += _LINE + 2
        top += tier.height


def _name(block: PlacedBlock, width: float) -> list[str]:
    return wrap(block.name, width - 4, TEXT, most_lines=3, bold=True)


def _draw_block(page: Page, block: PlacedBlock, box: Box) -> None:
    colour = LEVEL_COLOURS.get(block.level or "", REST)
    page.boxes([box], tint(colour, 0.15), edge=colour)
    name = _name(block, box.width)
    x, y = box.left + box.width / 2, box.top + box.height / 2 - _LINE * (len(name) + len(block.facts) - 1) / 2 - 1
    for row, line in enumerate(name):
        page.text(x, y + _LINE * row, line, ha="center", weight="bold")
    for row, fact in enumerate(block.facts, len(name)):
        _write(page, x, y + _LINE * row, fact)
    if block.busy_pct is not None:
        gauge = Box(box.left + 1, box.bottom - 5, box.width - 2, 4)
        page.boxes([gauge, gauge._replace(width=gauge.width * min(block.busy_pct, 100) / 100)], [TRACK, colour])


def _draw_arrow(page: Page, link: PlacedLink, near: tuple[float, float], far: tuple[float, float]) -> None:
    arrow = FancyArrowPatch(near, far, arrowstyle=_HEADS[link.access], mutation_scale=8 if near[1] == far[1] else 6)
    arrow.set(transform=page.transform, color="#374151" if link.used else REST, linewidth=0.7 + 2.0 * link.weight**0.5)
    page.figure.add_artist(arrow)


def _write(page: Page, x: float, y: float, label: Label, align: str = "center") -> None:
    page.text(x, y, label.text, SMALL, ha=align, color=GREY if label.faint else INK)


def _draw_levels(page: Page, top: float, levels: Sequence[LevelTraffic]) -> None:
    impacts, shares = [], []
    for level in reversed(levels):
        name, colour = quantity_label(level.level), LEVEL_COLOURS[level.level]
        impacts.append(Bar(name, level.impact_pct, [percent(level.impact_pct)], colour))
        moved = prefixed(level.bytes_per_s, "B/s") if level.bytes is None else prefixed(level.bytes, "B")
        shares.append(Bar(name, level.share_pct, [percent(level.share_pct), moved], colour))
    if page.width >= _LEAST_FOR_TWO_LISTS:
        half = page.width / 2 - _SPACE
        first, second = Box(0, top, half, 0), Box(page.width - half, top, half, 0)
    else:
        first, second = (Box(0, y, page.width, 0) for y in (top, top + list_height(page, len(levels)) + _SPACE))
    draw_list(page, first, "Impacts", impacts)
    draw_list(page, second, "Shares", shares)
