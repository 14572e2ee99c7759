"""The panels of a sweep: lines against one parameter, and a heat map over two."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import QuadMesh
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import FuncFormatter

from roofsweep.figures.bars import HEADING
from roofsweep.figures.canvas import GREY, MARKERS, PALETTE, REST, Style, marker_scale
from roofsweep.figures.legend import Legend, LegendEntry
from roofsweep.figures.page import SMALL, WARNING, Box, Page, fit, one_line, text_width
from roofsweep.figures.scales import linear_ticks, log_ticks, short_names
from roofsweep.model import Scalar
from roofsweep.views.captions import clipped
from roofsweep.views.sweep import HeatCell, HeatMap, Lines, Sweep, SweepPoint

_MOST_TICKS = 12
_MOST_VECTOR_DOTS = 300
_LABELLED_CELL = (33, 12)  # the least width and height
_LEFT, _BELOW, _COLOUR_BAR = 52, 32, 66


def draw_lines(page: Page, cell: Box, sweep: Sweep, panel: Lines, styles: Mapping[str, Style]) -> None:
    name, crowd = panel.parameter, panel.crowd
    levels = [(point, styles[point.place.variant].colour) for point in panel.levels]
    line_styles = _line_styles(panel.series, styles, [colour for _, colour in levels])
    entries = [LegendEntry(style.name, style.marker or "o", style.colour) for style in line_styles if style.name]
    entries += [LegendEntry(clipped(point.workload, 20), "s", colour) for point, colour in levels]
    entries += [LegendEntry("each one tried" if sweep.sampled else "every variant", "o", REST, 3.5)] * bool(crowd)
    entries += [LegendEntry("all tried failed" if sweep.sampled else "failed", "X", WARNING)] * bool(panel.failed_at)
    legend = Legend([("Variant", entries)]) if entries else None
    box = _frame(
        page, cell, f"By {name}", panel.problem, panel.values, (name, sweep.label), legend.width if legend else 8
    )
    axes = page.axes(box)
    place = _positions(axes, panel, box.width)
    if crowd:
        xs, ys = [place[point.params[name]] for point in crowd], [point.value or 0 for point in crowd]
        axes.scatter(xs, ys, s=7, color=GREY, alpha=0.35, linewidths=0, rasterized=len(crowd) > _MOST_VECTOR_DOTS)
    for style, own in zip(line_styles, panel.series.values(), strict=True):
        _draw_series(axes, [place[point.params[name]] for point in own], own, style)
    for point, colour in levels:
        axes.axhline(point.value or 0, color=colour, linestyle="--", linewidth=1)
    if failed := [place[value] for value in panel.failed_at]:
        top = axes.get_xaxis_transform()
        axes.plot(failed, [0.97] * len(failed), "X", color=WARNING, transform=top, clip_on=False, mew=0)
    _scale(axes, sweep, panel)
    if legend:
        legend.draw(page, box.right + 2, box.top - 5)


def draw_heat_map(page: Page, cell: Box, sweep: Sweep, panel: HeatMap) -> None:
    columns, rows = panel.columns, panel.rows
    shades = np.full((len(rows), len(columns)), np.nan)
    for one in panel.cells:
        shades[one.row, one.column] = np.nan if one.shade is None else one.shade
    known = shades[np.isfinite(shades)]
    if not known.size:
        return
    each = f"Best{' found' * sweep.sampled} in each cell" if panel.crowded else f"By {' and '.join(panel.parameters)}"
    left = max(_LEFT, 20 + max(text_width(label, SMALL) for label in _tick_labels(rows).values()))
    box = _frame(page, cell, each, panel.problem, columns, panel.parameters, _COLOUR_BAR, left)
    axes = page.axes(box)
    norm = (LogNorm if panel.logarithmic else Normalize)(known.min(), known.max())
    mesh = axes.pcolormesh(np.arange(len(columns)), np.arange(len(rows)), shades, norm=norm, cmap="viridis_r")
    _colour_bar(page, box, mesh, sweep, panel.relative)
    labelled = len(columns) <= box.width / _LABELLED_CELL[0] and len(rows) <= box.height / _LABELLED_CELL[1]
    for one in panel.cells:
        _mark_cell(axes, sweep, one, labelled, "white" if one.shade is not None and norm(one.shade) > 0.45 else "black")
    _set_ticks(axes.xaxis, {value: at for at, value in enumerate(columns)}, box.width)
    _set_ticks(axes.yaxis, {value: at for at, value in enumerate(rows)})


def _colour_bar(page: Page, beside: Box, mesh: QuadMesh, sweep: Sweep, relative: bool) -> None:
    box = Box(beside.right + 6, beside.top, 8, beside.height)
    axis = page.figure.colorbar(mesh, cax=page.axes(box)).ax.yaxis
    text = (lambda value: f"{value:g}x") if relative else sweep.text
    if isinstance(mesh.norm, LogNorm):
        log_ticks(axis, text)
    axis.set_major_formatter(FuncFormatter(lambda value, _: text(value)))
    behind = "Time over the problem's best" if sweep.unit == "ns" else "Times worse than the problem's best"
    _upright(page, beside.right + _COLOUR_BAR - 5, box, behind if relative else sweep.label)


def _mark_cell(axes: Axes, sweep: Sweep, cell: HeatCell, labelled: bool, colour: str) -> None:
    at, point = (cell.column, cell.row), cell.point
    if point.failed:
        axes.plot(*at, "x", color=WARNING, markersize=7 if labelled else 3)
    elif labelled and point.value is not None:
        weight = "bold" if point.place.best else "normal"
        axes.text(*at, sweep.text(point.value), ha="center", va="center", fontsize=7, color=colour, weight=weight)
    elif point.place.best:
        axes.plot(*at, "*", color=colour)


def _scale(axes: Axes, sweep: Sweep, panel: Lines) -> None:
    drawn = [*panel.crowd, *panel.levels, *(point for own in panel.series.values() for point in own)]
    values = [point.value for point in drawn if point.value is not None]
    if panel.log_y and values:
        axes.set(yscale="log", ylim=(min(values) / 1.5, max(values) * 1.5))
        log_ticks(axes.yaxis, sweep.text)
    else:
        if values and min(values) >= 0 and max(values) > 0:
            axes.set_ylim(0, 1.15 * max(values))
        linear_ticks(axes.yaxis, sweep.text, 6)
    axes.grid(axis="y")


def _frame(
    page: Page,
    cell: Box,
    heading: str,
    problem: str,
    xs: Sequence[Scalar],
    labels: Sequence[str],
    right: float,
    left: float = _LEFT,
) -> Box:
    """Writes a panel's heading and the `labels` of its x and y axes. Returns the room for the axes."""
    width = cell.width - left - right
    ticks = list(_tick_labels(xs).values())
    below = _BELOW + (0.65 * max(text_width(tick, SMALL) for tick in ticks) if _is_slanted(ticks, width) else 0)
    box = Box(cell.left + left, cell.top + HEADING, width, cell.height - HEADING - below)
    page.heading(cell.left, cell.top + 6, ", ".join(filter(None, (heading, problem))), cell.width)
    page.text(box.left + width / 2, cell.bottom - 8, fit(labels[0], width), ha="center")
    _upright(page, cell.left + 5, box, labels[1])
    return box


def _upright(page: Page, x: float, beside: Box, text: str) -> None:
    page.text(x, beside.top + beside.height / 2, fit(text, beside.height), ha="center", va="center", rotation=90)


def _line_styles(series: dict[str, list[SweepPoint]], styles: Mapping[str, Style], taken: Sequence[str]) -> list[Style]:
    """A line has its variants' colour and marker where they share them, and that tells it from the other lines."""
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


def _positions(axes: Axes, panel: Lines, width: float) -> dict[Scalar, float]:
    """Where each value goes on the x axis, which this sets up."""
    values = panel.values
    numbers = [float(value) for value in values if not isinstance(value, str) and math.isfinite(value)]
    place = dict(zip(values, numbers if len(numbers) == len(values) else map(float, range(len(values))), strict=True))
    if panel.log_x:
        axes.set_xscale("log")
        axes.minorticks_off()
    _set_ticks(axes.xaxis, place, width)
    return place


def _tick_labels(values: Sequence[Scalar]) -> dict[Scalar, str]:
    shown = values[:: math.ceil(len(values) / _MOST_TICKS)]
    return {value: clipped(f"{value:g}" if isinstance(value, float) else one_line(str(value)), 16) for value in shown}


def _is_slanted(labels: Sequence[str], width: float) -> bool:
    return len(labels) * (max(text_width(label, SMALL) for label in labels) + 3) > width


def _set_ticks(axis: Axis, place: Mapping[Scalar, float], width: float = math.inf) -> None:
    labels = _tick_labels(list(place))
    axis.set_ticks([place[value] for value in labels], list(labels.values()))
    if _is_slanted(list(labels.values()), width):
        for label in axis.get_ticklabels():
            label.set(rotation=40, ha="right", rotation_mode="anchor")
