"""Lists and grids of labelled bars, from which most figures but the roofline are built."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from roofsweep.figures.canvas import GREY, PALETTE
from roofsweep.figures.page import INK, TRACK, Box, Page
from roofsweep.figures.text import SMALL, TEXT, fit, fit_labels, text_width, wrap

HEADING = 18.0

_THICKNESS = 0.62
_GAP = 8.0
_LEAST_TRACK, _LEAST_GRID_TRACK = 40.0, 22.0
_HEADER_LINES = 3
_HEADER_LEADING = 9.0


class Bar(NamedTuple):
    """`pct` is its length, None for no bar. `cells` follow it in columns, the first in ink and the rest in grey."""

    name: str
    pct: float | None
    cells: Sequence[str]
    colour: str = PALETTE[0]
    bold: bool = False


class Cell(NamedTuple):
    pct: float | None
    text: str
    colour: str = PALETTE[0]


def list_height(page: Page, rows: int) -> float:
    return HEADING + page.row * rows


def draw_list(page: Page, box: Box, heading: str, bars: Sequence[Bar], headers: Sequence[str] = ()) -> Box:
    """Returns the room that the bars' tracks take. `headers` name the cells. The last cells go if room is short."""
    rows = [*(bar.cells for bar in bars), *([headers] if headers else [])]
    widths = [max(map(text_width, column)) + _GAP + 2 for column in zip(*rows, strict=True)]
    longest = max(text_width(bar.name, TEXT, bar.bold) for bar in bars)
    while widths[1:] and min(longest, 0.42 * box.width) + _GAP + _LEAST_TRACK + sum(widths) > box.width:
        widths.pop()
    # Where room is short, names need it more than bars do.
    names = min(longest, max(0.42 * box.width, min(box.width - _GAP - _LEAST_TRACK - sum(widths), 200)))
    track = Box(
        box.left + names + _GAP, box.top + HEADING, box.width - names - _GAP - sum(widths), page.row * len(bars)
    )
    edges = [track.right + sum(widths[: column + 1]) for column in range(len(widths))]
    page.heading(box.left, box.top + 6, heading, track.right - box.left if headers else box.width)
    for edge, header in zip(edges, headers, strict=False):
        page.text(edge, box.top + 6, header, SMALL, ha="right", color=GREY)
    places = [Box(track.left, track.top + page.row * row, track.width, page.row) for row in range(len(bars))]
    for bar, place, name in zip(bars, places, fit_labels([bar.name for bar in bars], names), strict=True):
        middle, weight = place.top + page.row / 2, "bold" if bar.bold else "normal"
        page.text(box.left, middle, fit(name, names, TEXT, bar.bold), weight=weight)
        for column, (edge, cell) in enumerate(zip(edges, bar.cells, strict=False)):
            page.text(edge, middle, cell, ha="right", color=GREY if column else INK)
    _draw_bars(page, [(place, bar.pct, bar.colour) for place, bar in zip(places, bars, strict=True)])
    return track


def draw_missing(page: Page, box: Box, heading: str, reason: str) -> None:
    """Says why a list is missing, in the room of three rows."""
    page.heading(box.left, box.top + 6, heading, box.width)
    for row, line in enumerate(wrap(f"N/A. {reason}", box.width, SMALL, most_lines=4)):
        page.text(box.left, box.top + HEADING + 6 + 10.5 * row, line, SMALL, color=GREY)


class BarGrid(NamedTuple):
    """A bar in each cell: a row for each name, and a column for each header."""

    heading: str
    headers: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Cell]]]
    columns: int

    def split(self, width: float) -> list["BarGrid"]:
        """Splits it into grids that go one below another, if it has too many columns for the width."""
        cells = max(text_width(cell.text, SMALL) for _, own in self.rows for cell in own) + 4 + _LEAST_GRID_TRACK
        words = max(text_width(word, SMALL) for header in self.headers for word in header.split())
        most = max(int((width - self._columns(width)[0]) // (max(cells, min(words, 60)) + _GAP)), 1)
        each = math.ceil(len(self.headers) / math.ceil(len(self.headers) / most))
        return [
            BarGrid(
                "" if at else self.heading,
                self.headers[at : at + each],
                [(name, own[at : at + each]) for name, own in self.rows],
                each,
            )
            for at in range(0, len(self.headers), each)
        ]

    def height(self, page: Page) -> float:
        return HEADING * bool(self.heading) + self._header_height(page.width) + page.row * len(self.rows)

    def draw(self, page: Page, top: float) -> None:
        names, step = self._columns(page.width)
        page.heading(0, top + 6, self.heading, page.width)
        top += HEADING * bool(self.heading) + self._header_height(page.width)
        bars = []
        for column, lines in enumerate(self._header_lines(page.width)):
            left = names + _GAP + column * step
            for above, line in enumerate(reversed(lines)):
                page.text(left, top - 7 - above * _HEADER_LEADING, line, SMALL, color=GREY)
            label = max(text_width(cells[column].text, SMALL) for _, cells in self.rows) + 4
            for row, (_, cells) in enumerate(self.rows):
                place = Box(left, top + page.row * row, step - label - _GAP, page.row)
                page.text(place.right + 3, place.top + page.row / 2, cells[column].text, SMALL)
                bars.append((place, cells[column].pct, cells[column].colour))
        for row, name in enumerate(fit_labels([name for name, _ in self.rows], names)):
            page.text(0, top + page.row * (row + 0.5), name)
        _draw_bars(page, bars)

    def _columns(self, width: float) -> tuple[float, float]:
        names = min(max(text_width(name) for name, _ in self.rows), max(0.3 * width, min(0.42 * width, 130)))
        return names, (width - names) / self.columns

    def _header_lines(self, width: float) -> list[list[str]]:
        return [wrap(header, self._columns(width)[1] - _GAP, SMALL, _HEADER_LINES) for header in self.headers]

    def _header_height(self, width: float) -> float:
        return _HEADER_LEADING * max(map(len, self._header_lines(width))) + 2


def _draw_bars(page: Page, bars: Sequence[tuple[Box, float | None, str]]) -> None:
    thickness = _THICKNESS * page.row
    tracks = [place._replace(top=place.top + (page.row - thickness) / 2, height=thickness) for place, _, _ in bars]
    filled = [
        (track._replace(width=track.width * min(pct, 100) / 100), colour)
        for track, (_, pct, colour) in zip(tracks, bars, strict=True)
        if pct and pct > 0
    ]
    page.boxes([*tracks, *(box for box, _ in filled)], [*(TRACK for _ in tracks), *(colour for _, colour in filled)])
