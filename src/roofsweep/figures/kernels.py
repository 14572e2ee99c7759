"""A variant's top kernels: a pie, and a table with a bar for one of its columns."""

import math
from collections.abc import Sequence

from matplotlib.patches import Wedge

from roofsweep.analysis.kernel.times import TIME_COLUMNS, TOP, KernelTimes
from roofsweep.figures.bars import Bar, draw_list, list_height
from roofsweep.figures.canvas import GREY, KERNEL_COLOURS, REST
from roofsweep.figures.page import Box, Page
from roofsweep.figures.text import SMALL
from roofsweep.units import MISSING, duration, number, percent
from roofsweep.views.top_kernels import TopKernels, column_name

_WIDTH, _LEAST_BESIDE_THE_PIE = 880, 300
_RADIUS = 62
_PIE_WIDTH, _PIE_HEIGHT = 2 * _RADIUS + 62, 2 * _RADIUS + 32
_SMALLEST_LABELLED_PCT = 5


def draw(page: Page, view: TopKernels) -> None:
    rows, bars = view.rows, view.bars
    colours = [*KERNEL_COLOURS[:TOP], REST][: len(rows)]
    width = page.set_width(_WIDTH)
    left, top = (_PIE_WIDTH, 0) if width >= _PIE_WIDTH + _LEAST_BESIDE_THE_PIE else (0, _PIE_HEIGHT)
    page.set_height(max(top + list_height(page, len(rows)), _PIE_HEIGHT))
    _draw_pie(page, view, colours, _RADIUS + 26 if left else width / 2)
    longest = max(getattr(row, bars) or 0 for row in rows) or 1
    listed = [
        Bar(row.label, 100 * (getattr(row, bars) or 0) / longest, _cells(row, bars), colour)
        for row, colour in zip(rows, colours, strict=True)
    ]
    box = Box(left + 13, top, width - left - 13, 0)
    headers = [*map(column_name, _bars_first(bars)), "share"]
    track = draw_list(page, box, f"Kernel (bar: {column_name(bars)})", listed, headers)
    page.boxes([Box(left, track.top + page.row * (row + 0.5) - 4, 8, 8) for row in range(len(rows))], colours)


def _bars_first(bars: str) -> list[str]:
    return sorted(TIME_COLUMNS, key=lambda column: column != bars)


def _shown(value: float | None, column: str) -> str:
    return number(value) if column == "launches" else duration(value)


def _cells(row: KernelTimes, bars: str) -> list[str]:
    return [*(_shown(getattr(row, column), column) for column in _bars_first(bars)), percent(row.time_pct)]


def _draw_pie(page: Page, view: TopKernels, colours: Sequence[str], x: float) -> None:
    y = _RADIUS + 16
    column, whole = view.pie, sum(view.slices)
    page.text(x, y - 5, _shown(whole, column) if whole else MISSING, 10, ha="center", weight="bold")
    page.text(x, y + 8, "launches" if column == "launches" else "in total", SMALL, ha="center", color=GREY)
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
