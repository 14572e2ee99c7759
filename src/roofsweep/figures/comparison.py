"""Speed-ups with their intervals, against the band within which two variants count as the same."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from matplotlib.axes import Axes

from roofsweep.analysis.compare.changes import Change
from roofsweep.figures.canvas import GREY, PALETTE, Style, marker_scale, style_of
from roofsweep.figures.page import INK, WARNING, Box, Page
from roofsweep.figures.scales import limits, log_ticks, short_names
from roofsweep.figures.text import SMALL, TEXT, fit, text_width, wrap
from roofsweep.views.speedups import Speedups

_WIDTH, _NARROW = 760, 420
_ROW, _LEADING, _GAP, _BELOW = 17, 9, 10, 32
_LEAST_ROW = 11
# The most of the width that names may take, and findings. On a narrow page they share one column.
_SHARE, _SHARED = 0.33, 0.5
_VERDICT_COLOURS = {"faster": PALETTE[2], "slower": PALETTE[3], "same": PALETTE[0], "inconclusive": GREY}


class _Line(NamedTuple):
    """A heading has no `row`. With no marker of its own, colour is the verdict."""

    label: str
    row: Change | None = None
    findings: Sequence[str] = ()
    cause: Sequence[str] = ()
    style: Style | None = None


def draw(page: Page, view: Speedups) -> None:
    """A finding is to the right of its row. On a narrow page it is under the row's name, and has no cause."""
    width = page.set_width(_WIDTH)
    lines = list(_lines(view, width, _SHARE * width, with_causes=width >= _NARROW))
    names = max(text_width(line.label) for line in lines if line.row)
    stacked = width < _NARROW and (
        names + _widest_finding(lines) > 0.55 * width or any(one.findings[1:] for one in lines)
    )
    if stacked:
        lines = list(_lines(view, width, _SHARED * width, with_causes=False, size=SMALL))
        names, findings = min(max(names, _widest_finding(lines, SMALL)), _SHARED * width), 0.0
    else:
        names, findings = min(names, _SHARE * width), _widest_finding(lines) + _GAP
    extra = _LEADING * max(len(line.findings) + len(line.cause) - 1 + stacked for line in lines)
    headings = sum(not line.row for line in lines)
    usual, least = (
        _ROW * headings + (len(lines) - headings) * (row + extra) + _BELOW
        for row in (_ROW - 3 * (width < _NARROW), _LEAST_ROW)
    )
    height = page.set_height(usual, least) - _BELOW
    pitch = (height - _ROW * headings) / (len(lines) - headings)
    box = Box(names + _GAP, 0, width - names - _GAP - (findings or 4), height)
    axes = page.axes(box)
    _draw_scale(page, axes, lines, view.threshold, height)
    page.x_label(box, height + 24, view.axis, Box(0, 0, width, height))
    top = 0.0
    for line in lines:
        if line.row:
            y = top + pitch / 2
            page.text(0, y - _LEADING * len(line.findings) / 2 * stacked, fit(line.label, names))
            _draw_row(page, axes, line, line.row, (0 if stacked else box.right + _GAP, y), stacked)
        else:
            page.boxes([Box(0, top - 0.5, width, _ROW)], "white")
            page.heading(0, top + _ROW / 2, line.label, width)
        top += pitch if line.row else _ROW


def _lines(view: Speedups, width: float, room: float, with_causes: bool, size: float = TEXT) -> Iterator[_Line]:
    for heading, own in view.groups:
        yield _Line(heading)
        labels = [one.label for one in own]
        for one, label in zip(own, short_names(labels, int(room / 5.2)) if own[0].look else labels, strict=True):
            cause = wrap(one.row.cause or "", room, SMALL, 2 if width >= _WIDTH else 3) if with_causes else []
            yield _Line(label, one.row, wrap(one.finding, room, size, 3), cause, one.look and style_of(one.look))


def _widest_finding(lines: Sequence[_Line], size: float = TEXT) -> float:
    causes = [text_width(text, SMALL) for line in lines for text in line.cause]
    return max([*causes, *(text_width(text, size) for line in lines for text in line.findings)])


def _draw_row(page: Page, axes: Axes, line: _Line, row: Change, at: tuple[float, float], stacked: bool) -> None:
    x, y = at
    colour = WARNING if row.withheld else _VERDICT_COLOURS.get(row.verdict, INK)
    if not row.withheld:
        by_verdict = Style("", colour, "o" if row.match else "D")
        _draw_point(axes, y, row, line.style if line.style and line.style.marker else by_verdict)
    top = y - _LEADING * (len(line.findings) + len(line.cause) - 1 - stacked) / 2
    for below, text in enumerate(line.findings):
        page.text(x, top + below * _LEADING + 0.5 * stacked, text, SMALL if stacked else TEXT, color=colour)
    for below, text in enumerate(line.cause, len(line.findings)):
        page.text(x, top + 1 + below * _LEADING, text, SMALL, color=GREY)


def _draw_scale(page: Page, axes: Axes, lines: Sequence[_Line], threshold: float, height: float) -> None:
    rows = [line.row for line in lines if line.row and line.row.shown_speedup]
    points = [1 / (1 + threshold), 1 + threshold, *(row.speedup or 1 for row in rows)]
    # One very wide interval must not squeeze every point into the middle.
    ends = [min(max(end, min(points) / 2), max(points) * 2) for row in rows for end in (row.low, row.high) if end]
    low, high = min(points + ends), max(points + ends)
    margin = max((high / low) ** 0.08, 1.01)
    xlim = limits(page, "xlim", (low / margin, high * margin), points[2:], log=True)
    axes.set(xscale="log", xlim=xlim, ylim=(height, 0), yticks=[])
    log_ticks(page, axes.xaxis, lambda value: f"{value:g}x")
    axes.grid(axis="x")
    axes.axvspan(points[0], points[1], color=GREY, alpha=0.15, linewidth=0)
    axes.axvline(1, color=GREY, linewidth=0.8)
    axes.spines["left"].set_visible(False)


def _draw_point(axes: Axes, height: float, row: Change, style: Style) -> None:
    if not row.speedup:
        return
    colour, marker = style.colour, style.marker or "o"
    axes.plot([1, row.speedup], [height] * 2, color=colour, linewidth=7, alpha=0.2, solid_capstyle="butt")
    if row.low and row.high:
        axes.plot([row.low, row.high], [height] * 2, color=colour, linewidth=1.5, solid_capstyle="butt")
    face = "white" if row.verdict == "unreplicated" else colour
    axes.plot(row.speedup, height, marker, color=colour, markerfacecolor=face, markersize=6.5 * marker_scale(marker))
