"""Draws views with matplotlib."""

from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure

from roofsweep.figures import comparison, instructions, kernels, memory, roofline, speed_of_light, sweep, timeline
from roofsweep.figures.canvas import styled
from roofsweep.figures.page import nothing_to_draw
from roofsweep.views.captions import Nothing
from roofsweep.views.instruction_mix import InstructionMix
from roofsweep.views.memory_chart import MemoryChart
from roofsweep.views.roofline import Rooflines
from roofsweep.views.speed_of_light import SpeedOfLightView
from roofsweep.views.speedups import Speedups
from roofsweep.views.sweep_sheet import SweepSheet
from roofsweep.views.timeline import Timeline
from roofsweep.views.top_kernels import TopKernels

_PAINTERS: dict[type, Callable[[Any], Figure]] = {
    InstructionMix: instructions.draw,
    MemoryChart: memory.draw,
    Nothing: nothing_to_draw,
    Rooflines: roofline.draw,
    SpeedOfLightView: speed_of_light.draw,
    Speedups: comparison.draw,
    SweepSheet: sweep.draw,
    Timeline: timeline.draw,
    TopKernels: kernels.draw,
}


def draw(view: object) -> Figure:
    with styled():
        return _PAINTERS[type(view)](view)
