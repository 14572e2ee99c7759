"""Draws views with matplotlib."""

from collections.abc import Callable
from typing import Any

from roofsweep.errors import StudyError
from roofsweep.figures import along_commits, comparison, instructions, kernels, memory, roofline, speed_of_light, sweep
from roofsweep.figures.canvas import styled
from roofsweep.figures.page import Page, nothing_to_draw
from roofsweep.views.along_commits import AlongCommits
from roofsweep.views.captions import Nothing
from roofsweep.views.figure_options import FigureOptions
from roofsweep.views.instruction_mix import InstructionMix
from roofsweep.views.memory_chart import MemoryChart
from roofsweep.views.roofline import Rooflines
from roofsweep.views.speed_of_light import SpeedOfLightView
from roofsweep.views.speedups import Speedups
from roofsweep.views.sweep import HeatMap, Lines
from roofsweep.views.sweep_sheet import RankingBars, SweepSheet
from roofsweep.views.top_kernels import TopKernels

_PAINTERS: dict[type, Callable[[Page, Any], None]] = {
    InstructionMix: instructions.draw,
    MemoryChart: memory.draw,
    Nothing: nothing_to_draw,
    Rooflines: roofline.draw,
    SpeedOfLightView: speed_of_light.draw,
    Speedups: comparison.draw,
    SweepSheet: sweep.draw,
    AlongCommits: along_commits.draw,
    TopKernels: kernels.draw,
}


def draw(view: Any, options: FigureOptions) -> Page:
    for option, reason in _unfit_options(view).items():
        if options.given(option):
            raise StudyError(f"the option `{option}` does not apply to this figure: {reason}.")
    with styled():
        page = Page(view.caption, options)
        _PAINTERS[type(view)](page, view)
        page.finish()
    return page


def _unfit_options(view: object) -> dict[str, str]:
    """The options for axes that this view lacks, each with the reason."""
    every = ("xlim", "ylim", "xlabel", "ylabel")
    if isinstance(view, SweepSheet):
        if len(view.panels) > 1:
            return dict.fromkeys(every, "its panels have different axes. Choose one with --panel")
        view = view.panels[0]
    if isinstance(view, Rooflines | Lines):
        return {}
    if isinstance(view, HeatMap):
        return dict.fromkeys(("xlim", "ylim"), "a heat map has a cell for each value. Choose them with --variant")
    if isinstance(view, Speedups | RankingBars):
        return dict.fromkeys(("ylim", "ylabel"), "it has rows instead of a y axis")
    if isinstance(view, AlongCommits):
        return dict.fromkeys(("xlim", "xlabel"), "it has commits instead of an x axis")
    return dict.fromkeys(every, "it has no axes")
