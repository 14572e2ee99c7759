"""The ranking within each problem, and time or a metric against the parameters."""

from typing import Any

from matplotlib.axes import Axes

from roofsweep.analysis.compare.ranking import Place
from roofsweep.figures.bars import HEADING
from roofsweep.figures.canvas import Style, style_of
from roofsweep.figures.page import INK, WARNING, Box, Page
from roofsweep.figures.parameters import draw_heat_map, draw_lines, legend_height
from roofsweep.figures.scales import limits, linear_ticks, short_names
from roofsweep.figures.text import SMALL, fit, text_width, wrap
from roofsweep.units import duration, prefixed
from roofsweep.views.sweep import Lines
from roofsweep.views.sweep_sheet import Panel, RankingBars, SweepSheet, heading

_PANEL_WIDTH, _LEAST_PANEL_WIDTH, _WIDTH_ALONE = 350, 240, 520
_PANEL_HEIGHT, _LEAST_PANEL_HEIGHT = 212, 100
_GUTTER, _BAR, _LEAST_BAR, _BELOW, _LEADING = 20, 17, 9.5, 32, 8.5
_THICKEST_BAR = 14


def draw(page: Page, sheet: SweepSheet) -> None:
    panels, above = sheet.panels, 4 if sheet.alone else HEADING
    width = page.set_width(sheet.columns * (_PANEL_WIDTH + _GUTTER) - _GUTTER if panels[1:] else _WIDTH_ALONE)
    columns = max(min(sheet.columns, int((width + _GUTTER) // (_LEAST_PANEL_WIDTH + _GUTTER))), 1)
    step = (width + _GUTTER) / columns
    styles = {name: style_of(look) for name, look in sheet.looks.items()}
    rows = [panels[at : at + columns] for at in range(0, len(panels), columns)]
    heights = [[_heights(page, sheet, panel, styles, step - _GUTTER) for panel in row] for row in rows]
    usual, least = ([above + max(own[side] for own in row) for row in heights] for side in (0, 1))
    gutters = (len(rows) - 1) * (gutter := _GUTTER if columns > 1 else _GUTTER / 2)
    height = page.set_height(sum(usual) + gutters, sum(least) + gutters)
    share, top = (height - gutters - sum(least)) / (sum(usual) - sum(least)), 0.0
    for row, most, fewest in zip(rows, usual, least, strict=True):
        own = fewest + share * (most - fewest)
        for column, panel in enumerate(row):
            cell = Box(column * step, top + above, step - _GUTTER, own - above)
            if not sheet.alone:
                page.heading(cell.left, top + 6, heading(panel, sheet.sweep), cell.width)
            if isinstance(panel, RankingBars):
                _draw_ranking(page, cell, panel, styles)
            elif isinstance(panel, Lines):
                draw_lines(page, cell, sheet.sweep, panel, styles)
            else:
                draw_heat_map(page, cell, sheet.sweep, panel)
        top += own + gutter
    if page.options.legend and not any(isinstance(panel, Lines) for panel in panels):
        page.warn("the option `legend` does not apply to this figure: only a panel of lines has one. It has no effect.")


def _heights(
    page: Page, sheet: SweepSheet, panel: Panel, styles: dict[str, Style], width: float
) -> tuple[float, float]:
    """The panel's usual height, and its least."""
    if isinstance(panel, RankingBars):
        extra = _LEADING * (max(map(len, _bar_texts(panel, width)[2])) - 1)
        usual = max(_BAR if width >= _PANEL_WIDTH and not sheet.panels[1:] else _BAR - 4, _LEAST_BAR + extra + 1)
        return usual * len(panel.bars) + _BELOW, (_LEAST_BAR + extra) * len(panel.bars) + _BELOW
    legend = legend_height(page, sheet.sweep, panel, styles, width) if isinstance(panel, Lines) else 0
    return max(min(0.68 * width, _PANEL_HEIGHT), 0.5 * width) + legend, _LEAST_PANEL_HEIGHT + legend


def _bar_texts(panel: RankingBars, width: float) -> tuple[list[str], float, list[list[str]]]:
    """The names, the room that they get, and the lines after each bar."""
    names = short_names([bar.name for bar in panel.bars], int(width / 11))
    room = min(max(text_width(name, SMALL) for name in names), 0.42 * width)
    longest = max(bar.place.score or 0 for bar in panel.bars) or 1
    # A short bar leaves more room for its text.
    shares = [min(max(1 - 0.5 * (bar.place.score or 0) / longest, 0.5), 0.9) for bar in panel.bars]
    texts = [
        wrap(bar.text, share * (width - room - 6), SMALL, 3, bar.place.best)
        for bar, share in zip(panel.bars, shares, strict=True)
    ]
    return names, room, texts


def _draw_ranking(page: Page, cell: Box, panel: RankingBars, styles: dict[str, Style]) -> None:
    places, (names, room, texts) = [bar.place for bar in panel.bars], _bar_texts(panel, cell.width)
    box = Box(cell.left + room + 6, cell.top, cell.width - room - 6, cell.height - _BELOW)
    scores = [place.score for place in places if place.rank and place.score is not None]
    # One very wide interval must not squeeze every bar.
    ends = [
        max(min(one.score_high or one.score or 0, 1.5 * max(scores, default=0)), 0) if one.rank else 0 for one in places
    ]
    widths = [
        max(text_width(line, SMALL, one.best) for line in own) + 4 for one, own in zip(places, texts, strict=True)
    ]
    low = min([0, *scores])
    high = max(low + (end - low) / (1 - width / box.width) for end, width in zip(ends, widths, strict=True))
    low, high = limits(page, "xlim", (low, high if high > low else 1), scores, log=False, is_time=panel.unit == "ns")
    axes, pitch = page.axes(box), box.height / len(places)
    axes.set(xlim=(low, high), ylim=(len(places) - 0.5, -0.5), yticks=[])
    for row, (place, name, lines, end, width) in enumerate(zip(places, names, texts, ends, widths, strict=True)):
        y, colour = box.top + pitch * (row + 0.5), styles[place.variant].colour
        _draw_bar(axes, row, place, end, colour, min(0.62, _THICKEST_BAR / pitch))
        page.text(cell.left, y, fit(name, room, SMALL), SMALL)
        x = box.left + box.width * max(end - low, 0) / (high - low) + 4
        style: dict[str, Any] = {"color": WARNING if place.stage else INK, "weight": "bold" if place.best else "normal"}
        if x + width - 4 > box.right + 0.01:  # `xlim` cuts the bar, so its text lies on it
            x, style["bbox"] = box.right - width, {"facecolor": "white", "linewidth": 0, "pad": 1}
        for at, line in enumerate(lines):
            page.text(x, y + _LEADING * (at - (len(lines) - 1) / 2), line, SMALL, **style)
    if not places[0].rank:
        axes.set_xticks([])
        axes.set_axis_off()
        return
    linear_ticks(page, axes.xaxis, duration if panel.unit == "ns" else prefixed, 4)
    shown = f" ({len(places):,} of {len(places) + panel.left_out:,} variants)" * bool(panel.left_out)
    page.x_label(box, box.bottom + 24, panel.measure + shown, cell)


def _draw_bar(axes: Axes, height: int, place: Place, end: float, colour: str, thickness: float) -> None:
    if place.rank and place.score:
        axes.barh(height, place.score, thickness, color=colour)
        if place.score_low:
            axes.plot([place.score_low, end], [height] * 2, color=INK, linewidth=1, solid_capstyle="butt")
