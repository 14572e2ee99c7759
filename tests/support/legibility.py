"""Checks a figure's text as matplotlib really lays it out."""

from itertools import combinations

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from roofsweep.figures.canvas import styled


def texts(figure):
    ticks = [label for axes in figure.axes for label in (*axes.get_xticklabels(), *axes.get_yticklabels())]
    return [text for text in (*figure.texts, *ticks) if text.get_text()]


def words(figure):
    return " ".join(text.get_text() for text in texts(figure))


@styled()
def faults(figure):
    """The texts that are cut off, and the pairs that overlap."""
    figure.set_dpi(150)
    renderer = FigureCanvasAgg(figure).get_renderer()
    outlines = [(text.get_text(), *_outline(text, renderer)) for text in texts(figure)]
    cut = [text for text, box, _ in outlines if not all(figure.bbox.contains(*corner) for corner in box.corners())]
    return cut + [
        (one[0], other[0])
        for one, other in combinations(outlines, 2)
        if one[1].overlaps(other[1]) and one[2].intersects_path(other[2], filled=True)
    ]


def _outline(text, renderer):
    box, angle = text.get_window_extent(renderer), text.get_rotation()
    text.set_rotation(0)
    level = text.get_window_extent(renderer)
    text.set_rotation(angle)
    shape = Affine2D().translate(-0.5, -0.5).scale(level.width - 1, level.height - 1).rotate_deg(angle)
    return box, Path.unit_rectangle().transformed(shape.translate((box.x0 + box.x1) / 2, (box.y0 + box.y1) / 2))
