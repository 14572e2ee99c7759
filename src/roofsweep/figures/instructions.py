"""A kernel's instruction mix, and how it ran: occupancy, unit activity and stalls."""

import math
from collections.abc import Sequence

from roofsweep.analysis.kernel.execution import Fact
from roofsweep.analysis.kernel.instructions import MixLine, with_rest
from roofsweep.figures.bars import HEADING, Bar, draw_list, draw_missing, list_height
from roofsweep.figures.canvas import GREY, PALETTE, REST
from roofsweep.figures.page import Box, Page
from roofsweep.figures.text import fit, text_width
from roofsweep.model import Share
from roofsweep.units import percent, prefixed
from roofsweep.views.instruction_mix import InstructionMix

_WIDTH, _LEAST_FOR_TWO, _SPACE, _BETWEEN = 720, 480, 24, 12
_MOST_ROWS = 10
_ROWS_OF_A_REASON = 3
_COLOURS = {"compute": PALETTE[0], "memory": PALETTE[1], "atomic": PALETTE[3], "control": PALETTE[2], "other": REST}


def draw(page: Page, view: InstructionMix) -> None:
    shown, facts = view.kernel, view.kernel.execution
    lists = [
        ("Instructions by class", _mix_bars(shown.mix), view.no_mix),
        ("By the vendor's names", _mix_bars(shown.mix_detail), view.no_mix),
        ("Unit activity", _share_bars(shown.record.units, PALETTE[5]), view.no_execution),
        ("Stall reasons", _share_bars(shown.record.stalls, PALETTE[4]), view.no_execution),
    ]
    columns = _columns(page.set_width(_WIDTH))
    rows = [lists[at : at + len(columns)] for at in range(0, len(lists), len(columns))]
    heights = [list_height(page, max(len(bars) or _ROWS_OF_A_REASON for _, bars, _ in row)) + _BETWEEN for row in rows]
    page.set_height(sum(heights) + (list_height(page, math.ceil(len(facts) / len(columns))) if facts else -_BETWEEN))
    for at, row in enumerate(rows):
        for column, (heading, bars, reason) in zip(columns, row, strict=True):
            box = column._replace(top=sum(heights[:at]))
            if bars:
                draw_list(page, box, heading, bars)
            else:
                draw_missing(page, box, heading, reason)
    if facts:
        _draw_facts(page, columns, sum(heights), facts)


def _mix_bars(lines: Sequence[MixLine]) -> list[Bar]:
    return [
        Bar(line.name, line.pct, [percent(line.pct), prefixed(line.per_launch)], _COLOURS[line.category], line.dominant)
        for line in with_rest(lines, _MOST_ROWS)
    ]


def _share_bars(shares: Sequence[Share], colour: str) -> list[Bar]:
    largest = sorted(shares, key=lambda share: -share.pct)[: _MOST_ROWS - 2]
    return [Bar(share.name, share.pct, [percent(share.pct)], colour) for share in largest]


def _columns(width: float) -> list[Box]:
    half = (width - _SPACE) / 2
    return [Box(0, 0, half, 0), Box(half + _SPACE, 0, half, 0)] if width >= _LEAST_FOR_TWO else [Box(0, 0, width, 0)]


def _draw_facts(page: Page, columns: Sequence[Box], top: float, facts: Sequence[Fact]) -> None:
    page.heading(0, top + 6, "Occupancy and launch", page.width)
    rows = math.ceil(len(facts) / len(columns))
    names = min(max(text_width(fact.name) for fact in facts), 0.6 * columns[0].width)
    for position, fact in enumerate(facts):
        box, y = columns[position // rows], top + HEADING + page.row * (position % rows + 0.5)
        page.text(box.left, y, fit(fact.name, names), color=GREY)
        page.text(box.left + names + 8, y, fit(fact.shown, box.width - names - 8))
