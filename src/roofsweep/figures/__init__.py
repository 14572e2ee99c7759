"""Draws views with matplotlib."""

from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure

from roofsweep.figures import along_commits, comparison, instructions, kernels, memory, roofline, speed_of_light, sweep
from roofsweep.figures.canvas import styled
from roofsweep.figures.page import nothing_to_draw
from roofsweep.views.along_commits import AlongCommits
from roofsweep.views.captions import Nothing
from roofsweep.views.instruction_mix import InstructionMix
from roofsweep.views.memory_chart import MemoryChart
from roofsweep.views.roofline import Rooflines
from roofsweep.views.speed_of_light import SpeedOfLightView
from roofsweep.views.speedups import Speedups
from roofsweep.views.sweep_sheet import SweepSheet
from roofsweep.views.top_kernels import TopKernels

_PAINTERS: dict[type, Callable[[Any], Figure]] = {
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


def draw(view: object) -> Figure:
    with styled():
        return _PAINTERS[type(view)](view)
