"""Draws speed of light: a list of bars, and grids of them."""

from collections.abc import Sequence

from roofsweep.analysis.kernel.execution import with_unit
from roofsweep.analysis.kernel.speed_of_light import SystemRow
from roofsweep.figures.bars import Bar, BarGrid, Cell, draw_list, list_height
from roofsweep.figures.canvas import PALETTE, style_of
from roofsweep.figures.page import Box, Page
from roofsweep.figures.scales import short_names
from roofsweep.units import percent
from roofsweep.views.speed_of_light import GaugeGrid, SpeedOfLightView

_WIDTH, _SPACE = 720, 12


def draw(page: Page, view: SpeedOfLightView) -> None:
    width = page.set_width(_WIDTH)
    grids = [part for grid in view.grids for part in _bar_grid(page, view, grid).split(width)]
    heights = [list_height(page, len(view.figures)) + _SPACE if view.figures else 0]
    heights += [grid.height(page) + _SPACE for grid in grids]
    page.set_height(sum(heights) - _SPACE)
    if view.figures:
        _draw_figures(page, view.heading, view.figures)
    for position, grid in enumerate(grids, 1):
        grid.draw(page, sum(heights[:position]))


def _bar_grid(page: Page, view: SpeedOfLightView, grid: GaugeGrid) -> BarGrid:
    colours = {name: style_of(view.looks[name]).colour if view.looks else PALETTE[0] for name in grid.rows}
    names = short_names(list(grid.rows), int(max(page.width / 17, 24))) if view.looks else list(grid.rows)
    cells = [[Cell(*gauge, colours[name]) for gauge in gauges] for name, gauges in grid.rows.items()]
    # The usual subtitle says what the numbers are.
    heading = grid.heading + ", in percent of peak" * bool(view.looks and page.options.title is not None)
    return BarGrid(heading, grid.metrics, list(zip(names, cells, strict=True)), len(grid.metrics))


def _draw_figures(page: Page, heading: str, rows: Sequence[SystemRow]) -> None:
    partial = any(row.is_partial for row in rows)
    bars = []
    for figure, covered_pct in rows:
        cells = [percent(figure.pct_of_peak), *(with_unit(value, figure.unit) for value in (figure.value, figure.peak))]
        bars.append(Bar(figure.metric, figure.pct_of_peak, cells + [percent(covered_pct)] * partial))
    draw_list(page, Box(0, 0, page.width, 0), heading, bars, ["of peak", "value", "peak"] + ["time covered"] * partial)
