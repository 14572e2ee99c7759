"""A variant's top kernels: a pie, and a table with a bar for one of its columns."""

import math
from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.patches import Wedge

from roofsweep.analysis.kernel.times import TIME_COLUMNS, TOP, KernelTimes
from roofsweep.figures.bars import ROW, Bar, draw_list, list_height
from roofsweep.figures.canvas import GREY, KERNEL_COLOURS, REST
from roofsweep.figures.page import SMALL, Box, Page
from roofsweep.units import MISSING, duration, number, percent
from roofsweep.views.top_kernels import TopKernels, column_name

_WIDTH = 880
_RADIUS = 62
_PIE_ROOM = 2 * _RADIUS + 62
_SMALLEST_LABELLED_PCT = 5


def draw(view: TopKernels) -> Figure:
    rows, bars = view.rows, view.bars
    colours = [*KERNEL_COLOURS[:TOP], REST][: len(rows)]
    page = Page(view.caption, _WIDTH, max(list_height(len(rows)), 2 * _RADIUS + 32))
    _draw_pie(page, view, colours)
    longest = max(getattr(row, bars) or 0 for row in rows) or 1
    listed = [
        Bar(row.label, 100 * (getattr(row, bars) or 0) / longest, _cells(row, bars), colour)
        for row, colour in zip(rows, colours, strict=True)
    ]
    box = Box(_PIE_ROOM + 13, 0, _WIDTH - _PIE_ROOM - 13, 0)
    headers = [*map(column_name, _bars_first(bars)), "share"]
    track = draw_list(page, box, f"Kernel, with a bar for its {column_name(bars)}", listed, headers)
    page.boxes([Box(_PIE_ROOM, track.top + ROW * row + 3.5, 8, 8) for row in range(len(rows))], colours)
    return page.figure


def _bars_first(bars: str) -> list[str]:
    return sorted(TIME_COLUMNS, key=lambda column: column != bars)


def _shown(value: float | None, column: str) -> str:
    return number(value) if column == "launches" else duration(value)


def _cells(row: KernelTimes, bars: str) -> list[str]:
    return [*(_shown(getattr(row, column), column) for column in _bars_first(bars)), percent(row.time_pct)]


def _draw_pie(page: Page, view: TopKernels, colours: Sequence[str]) -> None:
    x, y = _RADIUS + 26, _RADIUS + 16
    column, whole = view.pie, sum(view.slices)
    page.text(x, y - 5, _shown(whole, column) if whole else MISSING, 10, ha="center", weight="bold")
    page.text(x, y + 8, "launches" if column == "launches" else "in all", SMALL, ha="center", color=GREY)
    start = -90.0
    for part, colour in zip(view.slices, colours, strict=True) if whole else ():
        pct = 100 * part / whole
        wedge = Wedge((x, y), _RADIUS, start, start + 3.6 * pct, width=24, transform=page.transform)
        wedge.set(facecolor=colour, edgecolor="white", linewidth=0.6)
        page.figure.add_artist(wedge)
        if _SMALLEST_LABELLED_PCT <= pct < 100:
            angle = math.radians(start + 1.8 * pct)
            at = x + (_RADIUS + 14) * math.cos(angle), y + (_RADIUS + 9) * math.sin(angle)
            page.text(*at, percent(pct), SMALL, ha="center")
        start += 3.6 * pct
