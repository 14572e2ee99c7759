"""Lays out a roofline's charts and their legend."""

import math
from collections.abc import Sequence

import numpy as np

from roofsweep.analysis.roofline.charts import Chart, Key
from roofsweep.analysis.roofline.points import KernelRates
from roofsweep.figures import placing
from roofsweep.figures.canvas import GREY, LEVEL_COLOURS, REST, style_of
from roofsweep.figures.legend import Groups, Legend, LegendBelow, LegendEntry
from roofsweep.figures.page import Box, Page
from roofsweep.figures.roofline_chart import ChartPainter, Mark, label_width, limits_of
from roofsweep.figures.scales import limits
from roofsweep.figures.text import SMALL, text_width, without_shared_ends
from roofsweep.model import LEVELS
from roofsweep.names import quantity_label
from roofsweep.units import counted, duration
from roofsweep.views.roofline import Rooflines

_SMALLEST, _LARGEST = 6.0, 12.0
_DOT_SCALE = 0.6
# A chart of a chosen size is smaller, as a rule, and so are its markers.
_IN_PRINT = 0.72
# By the number of columns of charts.
_CHART_SIZES = {1: (470, 320), 2: (330, 264), 3: (290, 205)}
_LEFT, _RIGHT, _ABOVE, _BELOW = 40, 6, 18, 32
_GUTTER = 10
_LEAST_CELL_WIDTH, _LEAST_HEIGHT = 240, 80
_LEAST_BESIDE_A_LEGEND = 340


def draw(page: Page, view: Rooflines) -> None:
    charts, marks, corner = view.charts, _Marks(view, _IN_PRINT if page.options.size else 1), view.legend
    columns = 1 if len(charts) == 1 else 2 if len(charts) in (2, 4) else 3
    usual_width, usual_height = _CHART_SIZES[columns]
    legend, above = Legend(marks.legend()), _ABOVE if len(charts) > 1 else 4
    # With a chosen size, a corner from the sweep file is ignored: it was meant for a larger chart.
    is_meant = corner not in ("outside", "none") and bool(page.options.legend or not page.options.size)
    in_corner = is_meant and legend.fits_in(Box(0, 0, usual_width, usual_height))
    outside = corner != "none" and not in_corner
    width = page.set_width(columns * (_LEFT + usual_width + _RIGHT + _GUTTER) + legend.width * outside)
    beside = outside and width - legend.width >= _LEAST_BESIDE_A_LEGEND * min(columns, 2)
    below = LegendBelow(marks.legend(), width) if outside and not beside else None
    room = width - legend.width if beside else width + _GUTTER
    columns = max(min(columns, int(room // _LEAST_CELL_WIDTH)), 1)
    rows, step_x = math.ceil(len(charts) / columns), room / columns
    chart_width = step_x - _GUTTER - _LEFT - _RIGHT
    marks.labels = _labels(view, chart_width)
    legend_room = below.height + 4 if below else 0
    usual, least = (
        max(rows * (above + one + _BELOW + _GUTTER) - _GUTTER + legend_room, legend.height * beside)
        for one in (min(usual_height, 0.8 * chart_width), _LEAST_HEIGHT)
    )
    height = page.set_height(usual, least)
    step_y = (height - legend_room + _GUTTER) / rows
    for position, (chart, arrows) in enumerate(zip(charts, view.moves, strict=True)):
        row, column = divmod(position, columns)
        cell = Box(column * step_x, row * step_y, step_x - _GUTTER, step_y - _GUTTER)
        box = Box(cell.left + _LEFT, cell.top + above, chart_width, cell.height - above - _BELOW)
        if len(charts) > 1:
            page.heading(box.left, box.top - 11, _heading(chart, charts), chart_width)
        painter = ChartPainter(page, cell, box, chart, _limits(page, view, chart, chart_width), marks.by_level)
        if position == 0 and in_corner:
            taken = legend.draw_in_corner(page, box, corner)
            painter.room.take(np.array([[taken.left, taken.top, taken.right, taken.bottom]]), placing.TEXT)
        painter.draw(marks.look, arrows)
    if beside:
        legend.draw(page, room, 0)
    elif below:
        below.draw(page, 0, height - below.height)
    if outside and page.options.legend not in (None, "outside"):
        page.warn(f"The legend is too large for the {corner} corner, so it is outside the chart.")


def _heading(chart: Chart, charts: Sequence[Chart]) -> str:
    """Names what sets this chart apart from the others: its device, problem or op."""
    every = [(one.device or "Unnamed device", one.problem, quantity_label(one.op)) for one in (chart, *charts)]
    return " · ".join(parts[0] for parts in zip(*every, strict=True) if len(set(parts)) > 1 and parts[0])


def _labels(view: Rooflines, width: float) -> dict[Key, str]:
    """Long variant names first lose the parts that they all share. The legend has the full names."""
    names = list(view.labels.values())
    are_variants = view.noun == "variant" and view.series.keys() >= set(names)
    if are_variants and any(text_width(name, SMALL) > 0.36 * width for name in names):
        return dict(zip(view.labels, without_shared_ends(names), strict=True))
    return view.labels


def _limits(page: Page, view: Rooflines, chart: Chart, width: float) -> tuple[placing.XY, placing.XY]:
    """The limits as powers of ten. The charts of several problems have the same axes."""
    alike = [one for one in view.charts if (one.device, one.op) == (chart.device, chart.op)]
    names = _labels(view, width)
    labels = [names.get(placed.kernel[:2]) for one in alike for placed in one.kernels]
    room = max((label_width(label, width) + 26 for label in labels if label), default=0.08 * width)
    (left, right), (bottom, top) = limits_of(alike, min(room / width, 0.5))
    points = [point for one in view.charts for placed in one.kernels for point in placed.points]
    left, right = limits(page, "xlim", (10**left, 10**right), [point.intensity for point in points], log=True)
    bottom, top = limits(page, "ylim", (10**bottom, 10**top), [point.ops_per_s for point in points], log=True)
    return (math.log10(left), math.log10(right)), (math.log10(bottom), math.log10(top))


class _Marks:
    """Shape tells the series apart and size is time. Colour is the level where there are several, else the series."""

    def __init__(self, view: Rooflines, scale: float) -> None:
        self._view, self._scale = view, scale
        self.labels = view.labels
        kernels = [placed for chart in view.charts for placed in chart.kernels]
        used = {point.level for placed in kernels for point in placed.points}
        self._levels = [level for level in reversed(LEVELS) if level in used]
        self.by_level = len(self._levels) > 1
        times = [max(placed.kernel.total_ns, 1) for placed in kernels]
        self._shortest, self._longest = min(times), max(times)
        self._others = len({view.series_of[placed.kernel[:2]] for placed in kernels} - view.series.keys())

    def look(self, kernel: KernelRates) -> Mark:
        series, diameter = self._view.series.get(self._view.series_of[kernel[:2]]), self._diameter(kernel.total_ns)
        if series is None:
            return Mark(None, None if self.by_level else GREY, diameter * _DOT_SCALE)
        label = self.labels.get((kernel.variant, kernel.kernel))
        style = style_of(series.look)
        return Mark(style.marker, None if self.by_level else style.colour, diameter, label)

    def legend(self) -> Groups:
        view = self._view
        series = [
            LegendEntry(
                name, marker or "o", GREY if self.by_level else colour, detail=duration(time_ns) if time_ns else ""
            )
            for look, time_ns in view.series.values()
            for name, colour, marker in [style_of(look)]
        ]
        if self._others:
            series.append(LegendEntry(counted(self._others, f"other {view.noun}"), "o", REST, 3.5))
        levels = [
            LegendEntry(quantity_label(level), "s", LEVEL_COLOURS[level]) for level in self._levels if self.by_level
        ]
        # Rounded, since this is only a scale. The ranking has the exact times.
        extremes = dict.fromkeys(float(f"{ns:.1g}") for ns in (self._shortest, self._longest))
        sizes = [LegendEntry(duration(ns), "o", REST, self._diameter(ns)) for ns in extremes if len(extremes) > 1]
        return [(view.noun.capitalize(), series), ("Level", levels), ("Kernel time", sizes)]

    def _diameter(self, total_ns: float) -> float:
        """By the logarithm, over a factor of ten at least, so that a small difference stays small."""
        span = max(math.log(self._longest / self._shortest), math.log(10))
        middle = math.sqrt(self._longest * self._shortest)
        share = 0.5 + math.log(max(total_ns, 1) / middle) / span
        return self._scale * (_SMALLEST + share * (_LARGEST - _SMALLEST))
