"""Legends whose size is known before they are drawn."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.lines import Line2D

from roofsweep.errors import StudyError
from roofsweep.figures.canvas import GREY, marker_scale
from roofsweep.figures.page import Box, Page
from roofsweep.figures.text import SMALL, fit, text_width

_ROW, _GAP, _PADDING, _MARK = 12.5, 7.0, 5.0, 17.0
_WIDEST_NAME = 190

DASH = "_"
"""The `marker` of an entry that stands for a dashed line."""


class LegendEntry(NamedTuple):
    name: str
    marker: str
    colour: str
    diameter: float = 6.5
    detail: str = ""


Groups = Sequence[tuple[str, Sequence[LegendEntry]]]


class Legend:
    """Groups of entries, each under its heading, which may be empty."""

    def __init__(self, groups: Groups) -> None:
        self._groups = [(heading, entries) for heading, entries in groups if entries]
        entries = [entry for _, entries in self._groups for entry in entries]
        self._names = min(max(text_width(entry.name, SMALL) for entry in entries), _WIDEST_NAME)
        details = max(text_width(entry.detail, SMALL) for entry in entries)
        headings = max(text_width(heading, SMALL, bold=True) for heading, _ in self._groups)
        self.width = max(_MARK + self._names + _GAP + details, headings) + 2 * _PADDING
        between = sum(_ROW * bool(heading) + _GAP for heading, _ in self._groups) - _GAP
        self.height = sum(map(_height, entries)) + between + 2 * _PADDING

    def draw(self, page: Page, left: float, top: float, framed: bool = False) -> Box:
        box = Box(left, top, self.width, self.height)
        if framed:
            page.boxes([box], "#FFFFFFE0", edge="#D1D5DB")
        x, y = left + _PADDING, top + _PADDING
        for heading, entries in self._groups:
            page.text(x, y + _ROW / 2, heading, SMALL, weight="bold")
            y += _ROW * bool(heading)
            for entry in entries:
                middle = y + _height(entry) / 2
                _draw_mark(page, x, middle, entry)
                page.text(x + _MARK, middle, fit(entry.name, self._names, SMALL), SMALL)
                if entry.detail:
                    page.text(box.right - _PADDING, middle, entry.detail, SMALL, ha="right", color=GREY)
                y += _height(entry)
            y += _GAP
        return box

    def draw_in_corner(self, page: Page, axes: Box, corner: str) -> Box:
        if not self.fits_in(axes):
            raise StudyError("the legend does not fit in a corner at this size. Put it `outside`, or give `none`.")
        left = axes.left + 6 if "left" in corner else axes.right - self.width - 6
        return self.draw(page, left, axes.top + 4 if "upper" in corner else axes.bottom - self.height - 6, framed=True)

    def fits_in(self, axes: Box) -> bool:
        return self.width <= axes.width - 12 and self.height <= axes.height - 12


class LegendBelow:
    """Entries that wrap like a line of text, for a figure that has no room for a legend at its side."""

    def __init__(self, groups: Groups, width: float) -> None:
        self._items: list[tuple[float, float, str | LegendEntry]] = []
        x = y = 0.0
        for heading, entries in (group for group in groups if group[1]):
            lead = text_width(heading, SMALL, bold=True) + 4 if heading else 0
            fitted = [
                one._replace(name=fit(one.name, width - lead - _length(one._replace(name="")), SMALL))
                for one in entries
            ]
            if x and x + lead + sum(_length(one) + _GAP for one in fitted) > width:
                x, y = 0, y + _ROW
            self._items.append((x, y, heading))
            x += lead
            for one in fitted:
                if x + _length(one) > width + 1e-6:
                    x, y = lead, y + _ROW
                self._items.append((x, y, one))
                x += _length(one) + _GAP
        self.height = y + _ROW

    def draw(self, page: Page, left: float, top: float) -> None:
        for x, y, item in self._items:
            middle = top + y + _ROW / 2
            if isinstance(item, str):
                page.text(left + x, middle, item, SMALL, weight="bold")
                continue
            _draw_mark(page, left + x, middle, item)
            page.text(left + x + _MARK - 2, middle, item.name, SMALL)
            page.text(left + x + _length(item), middle, item.detail, SMALL, ha="right", color=GREY)


def _length(entry: LegendEntry) -> float:
    return _MARK - 2 + text_width(entry.name, SMALL) + (text_width(entry.detail, SMALL) + 3 if entry.detail else 0)


def _draw_mark(page: Page, left: float, y: float, entry: LegendEntry) -> None:
    if entry.marker == DASH:
        mark = Line2D([left + 1, left + 12], [y, y], linestyle="--", linewidth=1)
    else:
        size = entry.diameter * marker_scale(entry.marker)
        mark = Line2D([left + 6.5], [y], marker=entry.marker, markersize=size, markeredgewidth=0)
    mark.set(color=entry.colour, transform=page.transform, zorder=5)
    page.figure.add_artist(mark)


def _height(entry: LegendEntry) -> float:
    return max(_ROW, entry.diameter + 2)
