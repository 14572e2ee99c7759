"""Draws one roofline chart: its axes, roofs, points, arrows and labels."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path

from roofsweep.analysis.roofline.charts import Chart, Placed, RoofLine
from roofsweep.analysis.roofline.moves import Move
from roofsweep.analysis.roofline.points import KernelRates, RooflinePoint
from roofsweep.figures import placing
from roofsweep.figures.canvas import LEVEL_COLOURS, REST, marker_scale, tint
from roofsweep.figures.page import INK, Box, Page
from roofsweep.figures.placing import XY, Floats, Room, along, squares
from roofsweep.figures.scales import log_ticks
from roofsweep.figures.text import SMALL, fit, fit_label, text_width
from roofsweep.model import LEVELS
from roofsweep.names import op_unit, quantity_label
from roofsweep.units import number, prefixed

_ROOF = "#374151"
_SHADE = "#F3F7FB"
_LABEL_HEIGHT, _LEAST_LABEL = 9.5, 64
_MOST_VECTOR_DOTS = 300
_MOST_OBSTACLES = 300
# Counted in the curve's samples, which are about 2 points apart. A shorter arrow would be all head.
_LEAST_CURVE = 4
# Each bend with its cost. A rising arrow should bend left, since labels go to the right.
_BENDS = ((0, 0), (0.3, 10), (0.5, 20), (0.7, 30), (1.0, 60), (-0.3, 450), (-0.5, 460), (-0.8, 480))


class Mark(NamedTuple):
    """How a kernel's points are drawn. With no `colour` they are coloured by level. With no `marker` they are dots."""

    marker: str | None
    colour: str | None
    diameter: float
    label: str | None = None


def _darker(colour: str) -> tuple[float, float, float]:
    red, green, blue = to_rgb(colour)
    return 0.78 * red, 0.78 * green, 0.78 * blue


def _heights(charts: Sequence[Chart]) -> tuple[list[float], list[float]]:
    """The roofs of the ops, and the roofs of the memory levels, as powers of ten."""
    heights = [(roof.quantity in LEVELS, math.log10(roof.per_s)) for chart in charts for roof, _ in chart.roofs]
    return [height for sloped, height in heights if not sloped], [height for sloped, height in heights if sloped]


def limits_of(charts: Sequence[Chart], right_share: float) -> tuple[XY, XY]:
    """The x and y limits as powers of ten, around every point and ridge. `right_share` of the width is for labels."""
    points = [point for chart in charts for placed in chart.kernels for point in placed.points]
    peaks, slopes = _heights(charts)
    xs = [math.log10(point.intensity) for point in points]
    ys = [math.log10(point.ops_per_s) for point in points]
    ridges = [peak - slope for peak in peaks for slope in slopes]
    left = min([min(xs) - 0.3, *(ridge - 0.6 for ridge in ridges)])
    flat = [max(ridges) + 0.4, min(ridges) + 0.9] if ridges else []
    right = max([max(xs) + 0.3, left + (max(xs) - left) / (1 - right_share), *flat])
    top = max([*ys, *peaks] if peaks or not slopes else [*ys, min(slopes) + max(xs)])
    bottom = min([*ys, top - 0.6])
    margin = 0.12 * (top - bottom)
    return (left, right), (bottom - margin, top + margin)


def label_width(label: str, chart_width: float) -> float:
    return min(text_width(label, SMALL), 0.46 * chart_width)


class ChartPainter:
    def __init__(self, page: Page, cell: Box, box: Box, chart: Chart, limits: tuple[XY, XY], by_level: bool) -> None:
        self.room = Room(box)
        self._page, self._box, self._chart, self._by_level = page, box, chart, by_level
        self._peaks, self._slopes = _heights([chart])
        self._cell, (self._x, self._y) = cell, limits
        self._axes = page.axes(box)
        self._leaders: list[tuple[XY, XY]] = []

    def draw(self, look: Callable[[KernelRates], Mark], moves: Sequence[Move]) -> None:
        self._draw_axes()
        self._shade()
        looks = [(shown, look(one.kernel)) for one in self._chart.kernels if (shown := self._within(one)).points]
        roofs = [(line, ends) for line in self._chart.roofs if (ends := self._draw_roof(line))]
        self._draw_points(looks)
        arrows = [(move, self._draw_arrow(move, look)) for move in moves if all(map(self._shows, _ends(move)))]
        for line, ends in roofs:
            self._label_roof(line, *ends)
        named = {placed.kernel[:2]: (placed, own) for placed, own in looks if own.label}
        # Where there is no room for an arrow, the speed-up follows its target's name.
        inline = [move for move, curve in arrows if len(curve) == 1 and move.target.kernel[:2] in named]
        suffixes = {move.target.kernel[:2]: f": {move.label}" for move in inline}
        named = {
            key: (placed, self._fitted(placed, own, suffixes.get(key, ""))) for key, (placed, own) in named.items()
        }
        unlabelled = self._label_heaps(list(named.values()))
        for move, curve in (arrow for arrow in arrows if arrow[0] not in inline):
            self._label_arrow(move, curve, [other for _, other in arrows if other is not curve and len(other) > 1])
        for placed, own in unlabelled:
            spots = sorted(map(self._at, placed.points))
            self._label(
                list({spots[0], spots[-1]}), own.diameter / 2, own.label or "", color=_darker(own.colour or INK)
            )
        leaders = LineCollection(self._leaders, colors=REST, linewidths=0.6, transform=self._page.transform)
        self._axes.add_collection(leaders, autolim=False)

    def _shows(self, point: RooflinePoint) -> bool:
        (left, right), (bottom, top) = self._x, self._y
        return left <= math.log10(point.intensity) <= right and bottom <= math.log10(point.ops_per_s) <= top

    def _within(self, placed: Placed) -> Placed:
        return placed._replace(points=list(filter(self._shows, placed.points)))

    def _place(self, x: float, y: float) -> XY:
        """From powers of ten to the page."""
        box, (left, right), (bottom, top) = self._box, self._x, self._y
        return box.left + box.width * (x - left) / (right - left), box.top + box.height * (top - y) / (top - bottom)

    def _at(self, point: RooflinePoint) -> XY:
        return self._place(math.log10(point.intensity), math.log10(point.ops_per_s))

    def _draw_axes(self) -> None:
        axes, box, unit = self._axes, self._box, op_unit(self._chart.op)
        axes.set(xscale="log", yscale="log", xlim=[10**x for x in self._x], ylim=[10**y for y in self._y])
        log_ticks(self._page, axes.xaxis, _intensity)
        log_ticks(self._page, axes.yaxis, prefixed)
        axes.grid()
        levels = {point.level for placed in self._chart.kernels for point in placed.points}
        bytes_at = f"{quantity_label(levels.pop())} byte" if len(levels) == 1 else "byte"
        self._page.x_label(box, box.bottom + 24, f"Arithmetic intensity ({unit} per {bytes_at})", self._cell)
        name, short = (f"{quantity_label(self._chart.op)}{word} ({unit}/s)" for word in (" performance", ""))
        self._page.y_label(box, box.left - 34, name if text_width(name) <= box.height else short, self._cell)

    def _colour(self, line: RoofLine) -> str:
        quantity = line.roof.quantity
        if quantity not in LEVELS:
            return _ROOF
        if not any(point.level == quantity for placed in self._chart.kernels for point in placed.points):
            return REST
        return LEVEL_COLOURS[quantity] if self._by_level else _ROOF

    def _draw_roof(self, line: RoofLine) -> tuple[XY, XY] | None:
        """Returns its ends, or None if it passes outside the chart."""
        (left, right), (bottom, top), value = self._x, self._y, math.log10(line.roof.per_s)
        if line.roof.quantity in LEVELS:
            highest = max(self._peaks, default=top)
            ends = [(x, x + value) for x in (max(left, bottom - value), min(right, min(highest, top) - value))]
        else:
            ridges = [value - slope for slope in self._slopes]
            ends = [(max(left, min(ridges, default=left)), value), (right, value)]
        if ends[0][0] >= ends[1][0] or (line.roof.quantity not in LEVELS and not bottom <= value <= top):
            return None
        xs, ys = 10 ** np.array(ends).T
        earlier = self._chart.roofs[: self._chart.roofs.index(line)]
        covers = line.roof.quantity in LEVELS and any(
            roof.quantity in LEVELS and abs(math.log10(roof.per_s) - value) < 0.01 for roof, _ in earlier
        )
        style: dict[str, Any] = {"linestyle": (0, (4, 4))} if covers else {"solid_capstyle": "round"}
        self._axes.add_line(Line2D(xs, ys, color=self._colour(line), linewidth=1.6, zorder=2.2, **style))
        start, end = (self._place(*end) for end in ends)
        self.room.take(squares(along(start, end), 0.8), placing.LINE)
        return start, end

    def _shade(self) -> None:
        """Shades the area under the roofs, if the chart shows a single memory level."""
        used = [line.roof for line in self._chart.roofs if self._colour(line) == _ROOF]
        slopes = [math.log10(roof.per_s) for roof in used if roof.quantity in LEVELS]
        if slopes and self._peaks:
            xs = np.array(sorted([*self._x, max(self._peaks) - max(slopes)]))
            ys = np.minimum(xs + max(slopes), max(self._peaks))
            self._axes.fill_between(10**xs, 10**ys, 10 ** (self._y[0] - 1), color=_SHADE, linewidth=0, zorder=0.2)

    def _label_roof(self, line: RoofLine, start: XY, end: XY) -> None:
        """Writes the label along the roof's line, in the longest form that has room."""
        roof, name = line.roof, quantity_label(line.roof.quantity)
        sloped = roof.quantity in LEVELS
        value = f"{name} {prefixed(roof.per_s, 'B/s' if sloped else op_unit(roof.quantity) + '/s')}"
        whose = f", {fit(line.whose, 90, SMALL)}" if line.whose else ""
        forms = f"{value} ({roof.basis}{whose})", value, name
        shares = (0.4, 0.2, 0.6, 0.8, 0, 1) if sloped else (1, 0.8, 0.6, 0.4, 0.2, 0)
        if found := self.room.along_line(start, end, [text_width(form, SMALL) for form in forms], shares):
            form, spot = found
            angle = math.degrees(math.atan2(start[1] - end[1], end[0] - start[0]))
            style = {"rotation": angle, "rotation_mode": "anchor", "color": _darker(self._colour(line))}
            self._page.text(spot.x, spot.y, forms[form], SMALL, ha="center", **style)

    def _draw_points(self, looks: Sequence[tuple[Placed, Mark]]) -> None:
        by_marker: dict[str | None, list[tuple[RooflinePoint, Mark]]] = defaultdict(list)
        joins = []
        for placed, look in looks:
            by_marker[look.marker] += reversed(self._nested(placed.points, look))
            if look.marker and len(placed.points) > 1:
                spots = sorted(map(self._at, placed.points))
                joins.append((spots[0], spots[-1]))
                self.room.take(squares(along(*joins[-1]), 0.5), placing.LINE / 4)
        lines = LineCollection(joins, colors=REST, linewidths=0.7, transform=self._page.transform, zorder=2)
        self._axes.add_collection(lines, autolim=False)
        for marker, every in by_marker.items():
            crowded = not marker and len(every) > _MOST_VECTOR_DOTS
            marks = self._one_per_spot(every) if crowded else every
            xs, ys, sizes = np.array([(p.intensity, p.ops_per_s, look.diameter**2) for p, look in marks]).T
            colours = [look.colour or LEVEL_COLOURS[point.level] for point, look in marks]
            drawn = self._axes.scatter(
                xs, ys, sizes * marker_scale(marker) ** 2, colours, marker=marker or "o", edgecolors="white"
            )
            if marker:
                drawn.set(linewidth=0.5, zorder=4 - sizes.max() / 1000)
            else:
                drawn.set(linewidth=0, alpha=0.7, zorder=2.5)
            if crowded:
                # Opaque and pale: translucent dots would add up to the full colour, and hide the markers.
                pale = [tint(colour, 0.3) for colour in colours]
                drawn.set(facecolor=pale, sizes=sizes / 3, alpha=1, zorder=1.8, rasterized=True)
            spaced = marks[:: len(marks) // _MOST_OBSTACLES + 1]
            shapes = [squares(np.array([self._at(point)]), look.diameter / 2) for point, look in spaced]
            self.room.take(np.vstack(shapes), placing.MARKER if marker else placing.DOT)

    def _one_per_spot(self, marks: Sequence[tuple[RooflinePoint, Mark]]) -> list[tuple[RooflinePoint, Mark]]:
        """An opaque dot hides those beneath it, which need not be drawn."""
        return list({tuple(map(round, self._at(mark[0]))): mark for mark in marks}.values())

    def _nested(self, points: Sequence[RooflinePoint], look: Mark) -> list[tuple[RooflinePoint, Mark]]:
        """Where levels carry the same bytes, each further one is drawn larger, so that it shows as a rim."""
        if not look.marker:
            return [(point, look) for point in points]
        xs = [self._at(point)[0] for point in points]
        hidden = [sum(abs(x - other) < 2 for other in xs[:position]) for position, x in enumerate(xs)]
        return [(p, look._replace(diameter=look.diameter * (1 + 0.4 * n))) for p, n in zip(points, hidden, strict=True)]

    def _draw_arrow(self, move: Move, look: Callable[[KernelRates], Mark]) -> Floats:
        """Straight, or bent around what lies between its ends. Returns points on it."""
        ends = [np.array(self._at(point)) for point in _ends(move)]
        gaps = [look(placed.kernel).diameter / 2 + 1.5 for placed in (move.baseline, move.target)]
        curves = [(cost, _curve(ends[0], ends[1], bend, gaps)) for bend, cost in _BENDS]
        if len(curves[0][1]) <= _LEAST_CURVE:
            return np.array([(ends[0] + ends[1]) / 2])
        curves = [(cost, curve) for cost, curve in curves if len(curve) > _LEAST_CURVE]
        _, curve = min(curves, key=lambda one: one[0] + min(self.room.cost(squares(one[1][2:-4], 2)), 1e6))
        self.room.take(squares(curve, 1.2), placing.ARROW)
        transform = self._page.transform
        shaft = LineCollection(
            [curve[:-1]], colors=INK, linewidths=0.9, linestyles=[(0, (3.5, 2))], transform=transform
        )
        shaft.set_zorder(4.5)
        self._axes.add_collection(shaft, autolim=False)
        head = FancyArrowPatch(path=Path(curve[-3:]), arrowstyle="-|>", mutation_scale=9, gid="arrow")
        head.set(transform=transform, color=INK, linewidth=0.5, zorder=4.5)
        self._axes.add_artist(head)
        return curve

    def _label_arrow(self, move: Move, curve: Floats, others: Sequence[Floats]) -> None:
        """The label goes on the arrow's outer side, and nearer to it than to any other arrow."""
        middle = [curve[round(share * (len(curve) - 1))] for share in (0.4, 0.3, 0.55, 0.2, 0.7)]
        outward = -1 if middle[0][0] < (curve[0][0] + curve[-1][0]) / 2 - 2 else 1
        rivals = [(x, y) for other in others for x, y in other] if len(curve) > 1 else []
        self._label([(x, y) for x, y in middle], 1.5, move.label, outward, rivals, weight="bold")

    def _fitted(self, placed: Placed, look: Mark, suffix: str) -> Mark:
        """The name is cut to fit to the right of its points, unless that would leave too little of it."""
        label, room = look.label or "", self._box.right - max(map(self._at, placed.points))[0] - look.diameter / 2 - 19
        width = min(label_width(label, self._box.width), max(room - text_width(suffix, SMALL), _LEAST_LABEL))
        return look._replace(label=fit_label(label, width, SMALL) + suffix)

    def _label_heaps(self, named: Sequence[tuple[Placed, Mark]]) -> list[tuple[Placed, Mark]]:
        """Points that are too close to label singly share a column of labels. Returns those still to label."""
        ends = [max(map(self._at, placed.points)) for placed, _ in named]
        rest = []
        for heap in placing.heaps(ends, _LABEL_HEIGHT):
            looks = [named[at][1] for at in heap]
            widths = [text_width(look.label or "", SMALL) for look in looks]
            radius = max(look.diameter for look in looks) / 2
            spots = self.room.column([ends[at] for at in heap], radius, widths, _LABEL_HEIGHT) if heap[1:] else []
            for look, spot in zip(looks, spots, strict=False):
                self._write(spot, look.label or "", color=_darker(look.colour or INK))
            rest += [] if spots else heap
        return [named[at] for at in sorted(rest)]

    def _label(
        self, anchors: Sequence[XY], radius: float, text: str, side: int = 1, rivals: Sequence[XY] = (), **style: object
    ) -> None:
        width = text_width(text, SMALL, bold="weight" in style) + 2
        if spot := self.room.beside(anchors, radius, width, _LABEL_HEIGHT, side, rivals):
            self._write(spot, text, **style)
        else:
            self._page.warn("Some labels found no room on the chart. Draw it larger, or with fewer variants or levels.")

    def _write(self, spot: placing.Spot, text: str, **style: object) -> None:
        self._page.text(spot.x, spot.y, text, SMALL, ha="center", **style)
        self._leaders += [spot.leader] if spot.leader else []


def _ends(move: Move) -> list[RooflinePoint]:
    return [point for placed in (move.baseline, move.target) for point in placed.points if point.level == move.level]


def _curve(start: Floats, end: Floats, bend: float, gaps: Sequence[float]) -> Floats:
    """Points on a quadratic Bézier curve, less those that lie on the markers at its ends.

    A bent one arrives from the side, so that in a heap of markers it is plain which it points at.
    """
    step = end - start
    control = start + (0.97 if bend else 0.5) * step + bend * np.array([step[1], -step[0]])
    t = np.linspace(0, 1, int(np.hypot(*step) / 2) + 3)[:, None]
    curve = (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end
    clear = (np.hypot(*(curve - start).T) > gaps[0]) & (np.hypot(*(curve - end).T) > gaps[1])
    return np.asarray(curve[clear])


def _intensity(value: float) -> str:
    return prefixed(value) if value >= 1000 else number(value)
