"""The panels of a sweep: lines against one parameter, and a heat map over two."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import QuadMesh
from matplotlib.colors import LogNorm, Normalize

from roofsweep.errors import StudyError
from roofsweep.figures.canvas import GREY, MARKERS, PALETTE, REST, Style, marker_scale
from roofsweep.figures.legend import DASH, Groups, Legend, LegendBelow, LegendEntry
from roofsweep.figures.page import WARNING, Box, Page
from roofsweep.figures.scales import limits, linear_ticks, log_ticks, short_names
from roofsweep.figures.text import SMALL, one_line, text_width
from roofsweep.model import Scalar
from roofsweep.views.captions import clipped
from roofsweep.views.sweep import HeatCell, HeatMap, Lines, Sweep, SweepPoint

_MOST_TICKS = 12
_MOST_VECTOR_DOTS = 300
_CELL_TEXT, _LABELLED_HEIGHT = 7, 11
_LEFT, _RIGHT, _BELOW, _COLOUR_BAR = 52, 8, 32, 66
_LEAST_BESIDE_A_LEGEND = 230
_TICK_GAP, _SLANTED_STEP, _TICK_HEIGHT = 4, 14, 10


def legend_height(page: Page, sweep: Sweep, panel: Lines, styles: Mapping[str, Style], width: float) -> float:
    """What a legend adds to the height of its panel."""
    legend = _legend(page, sweep, panel, styles, width)
    return legend.height + 2 if isinstance(legend, LegendBelow) else 0


def draw_lines(page: Page, cell: Box, sweep: Sweep, panel: Lines, styles: Mapping[str, Style]) -> None:
    name, crowd = panel.parameter, panel.crowd
    line_styles, levels = _styles(panel, styles)
    legend, corner = _legend(page, sweep, panel, styles, cell.width), page.options.legend or "outside"
    cell = cell._replace(height=cell.height - legend_height(page, sweep, panel, styles, cell.width))
    right = legend.width if isinstance(legend, Legend) and corner == "outside" else _RIGHT
    box = _frame(page, cell, panel.values, (name, sweep.label), right)
    axes = page.axes(box)
    place = _positions(page, axes, panel, box.width)
    if crowd:
        xs, ys = [place[point.params[name]] for point in crowd], [point.value or 0 for point in crowd]
        axes.scatter(xs, ys, s=7, color=GREY, alpha=0.35, linewidths=0, rasterized=len(crowd) > _MOST_VECTOR_DOTS)
    for style, own in zip(line_styles, panel.series.values(), strict=True):
        _draw_series(axes, [place[point.params[name]] for point in own], own, style)
    for point, colour in levels:
        axes.axhline(point.value or 0, color=colour, linestyle="--", linewidth=1)
    left, right = axes.get_xlim()
    if failed := [place[value] for value in panel.failed_at if left <= place[value] <= right]:
        top = axes.get_xaxis_transform()
        axes.plot(failed, [0.97] * len(failed), "X", color=WARNING, transform=top, clip_on=False, mew=0)
    _scale(page, axes, sweep, panel)
    if isinstance(legend, LegendBelow):
        legend.draw(page, cell.left, cell.bottom + 2)
    elif legend and corner == "outside":
        legend.draw(page, box.right + 2, box.top - 5)
    elif legend:
        legend.draw_in_corner(page, box, corner)


def _styles(panel: Lines, styles: Mapping[str, Style]) -> tuple[list[Style], list[tuple[SweepPoint, str]]]:
    """The style of each line, and each horizontal level with its colour."""
    levels = [(point, styles[point.place.variant].colour) for point in panel.levels]
    return _line_styles(panel.series, styles, [colour for _, colour in levels]), levels


def _legend(
    page: Page, sweep: Sweep, panel: Lines, styles: Mapping[str, Style], width: float
) -> Legend | LegendBelow | None:
    line_styles, levels = _styles(panel, styles)
    entries = [LegendEntry(style.name, style.marker or "o", style.colour) for style in line_styles if style.name]
    entries += [LegendEntry(clipped(point.workload, 20), DASH, colour) for point, colour in levels]
    entries += [LegendEntry("each one tried" if sweep.sampled else "every variant", "o", REST, 3.5)] * bool(panel.crowd)
    entries += [LegendEntry("all tried failed" if sweep.sampled else "failed", "X", WARNING)] * bool(panel.failed_at)
    corner = page.options.legend or "outside"
    if not entries or corner == "none":
        return None
    groups: Groups = [("", entries)]
    legend = Legend(groups)
    # At a chosen height there may be no room for a column of entries.
    is_beside = width - legend.width >= _LEAST_BESIDE_A_LEGEND and not (page.options.size and page.options.size.height)
    return legend if corner != "outside" or is_beside else LegendBelow(groups, width)


def draw_heat_map(page: Page, cell: Box, sweep: Sweep, panel: HeatMap) -> None:
    columns, rows = panel.columns, panel.rows
    shades = np.full((len(rows), len(columns)), np.nan)
    for one in panel.cells:
        shades[one.row, one.column] = np.nan if one.shade is None else one.shade
    known = shades[np.isfinite(shades)]
    if not known.size:
        return
    left = 23 + max(text_width(label, SMALL) for label in _tick_labels(rows).values())
    box = _frame(page, cell, columns, panel.parameters, _COLOUR_BAR, left)
    axes = page.axes(box)
    norm = (LogNorm if panel.logarithmic else Normalize)(known.min(), known.max())
    mesh = axes.pcolormesh(np.arange(len(columns)), np.arange(len(rows)), shades, norm=norm, cmap="viridis_r")
    _colour_bar(page, cell, box, mesh, sweep, panel.relative)
    widest = max(text_width(sweep.text(one.point.value or 0), _CELL_TEXT, one.point.place.best) for one in panel.cells)
    labelled = len(columns) <= box.width / (widest + 2) and len(rows) <= box.height / _LABELLED_HEIGHT
    for one in panel.cells:
        _mark_cell(axes, sweep, one, labelled, "white" if one.shade is not None and norm(one.shade) > 0.45 else "black")
    _set_ticks(page, axes.xaxis, {value: at for at, value in enumerate(columns)}, box.width)
    _set_ticks(page, axes.yaxis, {value: at for at, value in enumerate(rows)})


def _colour_bar(page: Page, cell: Box, beside: Box, mesh: QuadMesh, sweep: Sweep, relative: bool) -> None:
    box = Box(beside.right + 6, beside.top, 8, beside.height)
    axis = page.figure.colorbar(mesh, cax=page.axes(box)).ax.yaxis
    text = (lambda value: f"{value:g}x") if relative else sweep.text
    if isinstance(mesh.norm, LogNorm):
        log_ticks(page, axis, text)
    else:
        linear_ticks(page, axis, text, 6)
    behind = "Time relative to the best" if sweep.unit == "ns" else "Times worse than the best"
    page.upright(box, beside.right + _COLOUR_BAR - 5, behind if relative else sweep.label, cell)


def _mark_cell(axes: Axes, sweep: Sweep, cell: HeatCell, labelled: bool, colour: str) -> None:
    at, point = (cell.column, cell.row), cell.point
    if point.failed:
        axes.plot(*at, "x", color=WARNING, markersize=7 if labelled else 3)
    elif labelled and point.value is not None:
        weight = "bold" if point.place.best else "normal"
        axes.text(
            *at, sweep.text(point.value), ha="center", va="center", fontsize=_CELL_TEXT, color=colour, weight=weight
        )
    elif point.place.best:
        axes.plot(*at, "*", color=colour)


def _scale(page: Page, axes: Axes, sweep: Sweep, panel: Lines) -> None:
    """Linear from 0, so that a small difference looks small. A `ylim` from 0 or below makes any axis linear."""
    drawn = [*panel.crowd, *panel.levels, *(point for own in panel.series.values() for point in own)]
    values = [point.value for point in drawn if point.value is not None]
    low = page.options.ylim.low if page.options.ylim else None
    log = panel.log_y and bool(values) and (low is None or low > 0)
    least, most = min(values, default=0), max(values, default=0)
    # One very wide interval must not squeeze every point.
    top = max([most, *(min(point.high, 1.5 * most) for point in drawn if point.high)])
    if log:
        margin = max((most / least) ** 0.08, 1.1)
        bottom = min([least, *(max(point.low, least / 1.5) for point in drawn if point.low)])
        fitted = bottom / margin, top * margin ** (2 if panel.failed_at else 1)
    else:
        fitted = (0, 1.15 * top) if least >= 0 and most > 0 else axes.get_ylim()
    ylim = limits(page, "ylim", fitted, values, log=log, is_time=sweep.unit == "ns")
    axes.set(yscale="log" if log else "linear", ylim=ylim)
    if log:
        log_ticks(page, axes.yaxis, sweep.text)
    else:
        linear_ticks(page, axes.yaxis, sweep.text, 6)
    axes.grid(axis="y")


def _frame(
    page: Page, cell: Box, xs: Sequence[Scalar], labels: Sequence[str], right: float, left: float = _LEFT
) -> Box:
    """Writes the `labels` of a panel's x and y axes. Returns the room for the axes."""
    ticks = list(_tick_labels(xs).values())
    width, below = cell.width - left - right, float(_BELOW)
    if _is_slanted(xs, width):
        below += 0.65 * max(text_width(tick, SMALL) for tick in ticks)
        left = max(left, 0.75 * text_width(ticks[0], SMALL))
    else:
        right = max(right, text_width(ticks[-1], SMALL) / 2 - 4)
    box = Box(cell.left + left, cell.top, cell.width - left - right, cell.height - below)
    page.x_label(box, cell.bottom - 8, labels[0], cell)
    page.y_label(box, cell.left + 5, labels[1], cell)
    return box


def _line_styles(series: dict[str, list[SweepPoint]], styles: Mapping[str, Style], taken: Sequence[str]) -> list[Style]:
    """A line takes its variants' colour and marker, if they all share them and these tell the lines apart."""
    names = short_names(list(series), 20)
    colours = [{styles[point.place.variant].colour for point in own} for own in series.values()]
    markers = [{styles[point.place.variant].marker for point in own} for own in series.values()]
    if all(len(own) == 1 and REST not in own for own in colours):
        own_markers = [next(iter(own)) for own in markers if len(own) == 1 and None not in own]
        shapes = own_markers if len(set(own_markers)) == len(series) else MARKERS
        return [Style(name, own.pop(), shape) for name, own, shape in zip(names, colours, shapes, strict=False)]
    free = [GREY] if len(series) == 1 else cycle(colour for colour in PALETTE if colour not in taken)
    return list(map(Style, names, free, MARKERS))


def _draw_series(axes: Axes, xs: Sequence[float], points: Sequence[SweepPoint], style: Style) -> None:
    """A variant with no value leaves a gap in its line."""
    value, low, high = np.array([(point.value, point.low, point.high) for point in points], dtype=float).T
    crowded = len(xs) > 40
    size = (1.5 if crowded else 4.5) * marker_scale(style.marker)
    axes.plot(xs, value, color=style.colour, marker=style.marker, markersize=size, linewidth=1.2)
    axes.vlines(xs, low, high, color=style.colour, linewidth=1, alpha=0.3 if crowded else 1)


def _positions(page: Page, axes: Axes, panel: Lines, width: float) -> dict[Scalar, float]:
    """Where each value goes on the x axis, which this sets up."""
    values = panel.values
    numbers = [float(value) for value in values if not isinstance(value, str) and math.isfinite(value)]
    if len(numbers) < len(values):
        if page.options.xlim:
            raise StudyError(f"the option `xlim` does not apply to {panel.parameter}, whose values are not numbers.")
        numbers, fitted = list(map(float, range(len(values)))), (-0.4, len(values) - 0.6)
    elif panel.log_x:
        margin = (numbers[-1] / numbers[0]) ** 0.05
        fitted = numbers[0] / margin, numbers[-1] * margin
    else:
        margin = (0.05 if numbers[2:] else 0.25) * (numbers[-1] - numbers[0]) or 1
        fitted = numbers[0] - margin, numbers[-1] + margin
    low, high = limits(page, "xlim", fitted, numbers, log=panel.log_x)
    axes.set(xscale="log" if panel.log_x else "linear", xlim=(low, high))
    axes.minorticks_off()
    place = dict(zip(values, numbers, strict=True))
    _set_ticks(page, axes.xaxis, {value: at for value, at in place.items() if low <= at <= high}, width)
    return place


def _tick_labels(values: Sequence[Scalar]) -> dict[Scalar, str]:
    shown = values[:: math.ceil(len(values) / _MOST_TICKS)]
    return {value: clipped(f"{value:g}" if isinstance(value, float) else one_line(str(value)), 16) for value in shown}


def _is_slanted(values: Sequence[Scalar], width: float) -> bool:
    """Crowded names are slanted. Crowded numbers are thinned out instead."""
    labels = _tick_labels(values).values()
    is_crowded = len(labels) * (max(text_width(label, SMALL) for label in labels) + _TICK_GAP) > width
    return is_crowded and any(isinstance(value, str) for value in values)


def _set_ticks(page: Page, axis: Axis, place: Mapping[Scalar, float], width: float | None = None) -> None:
    """Puts ticks at the values that have room for a label. Give `width` for an x axis only."""
    labels, slanted = _tick_labels(list(place)), bool(width and _is_slanted(list(place), width))
    level = max(text_width(label, SMALL) for label in labels.values()) + _TICK_GAP
    step, free, kept = _SLANTED_STEP if slanted else level if width else _TICK_HEIGHT, -math.inf, []
    for value, at in zip(labels, page.places(axis, [place[value] for value in labels]), strict=True):
        if at >= free:
            kept.append(value)
            free = at + step
    style: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axis.set_ticks([place[value] for value in kept], [labels[value] for value in kept], **style)
