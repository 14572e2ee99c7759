"""Writes a figure's files.

Our figures are mostly text. Matplotlib's renderers load a letter from the font again each time that they measure or
draw it, which would double the time of a figure. The two here take their text from outlines.py.
"""

import zlib
from pathlib import Path
from typing import Any, cast

import matplotlib as mpl
from matplotlib.backend_bases import FigureCanvasBase, GraphicsContextBase, RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.image import imsave
from matplotlib.transforms import Affine2D

from roofsweep.figures.canvas import StyledFigure
from roofsweep.figures.outlines import outline
from roofsweep.figures.text import POINTS_PER_INCH
from roofsweep.files import replacing


def save(figure: StyledFigure, path: Path) -> None:
    """In the format that the path's ending names. Outlines are matplotlib's default, which a matplotlibrc can undo."""
    _Canvas(figure)
    with replacing(path) as temporary, mpl.rc_context({} if figure.text_as_outlines else {"svg.fonttype": "none"}):
        figure.savefig(temporary, format=path.suffix[1:])


class _Canvas(FigureCanvasBase):
    """It attaches itself to the figure. `savefig` then calls `print_<format>`, or matplotlib's own for a PDF."""

    def print_png(self, path: Path, **_: object) -> None:
        renderer = _PngRenderer(*self.get_width_height(), self.figure.dpi)
        self.figure.draw(renderer)
        # Run-length encoding suits flat colours: it takes half the time, for a PNG that is 2% larger.
        options = {"compress_type": zlib.Z_RLE}
        imsave(path, renderer.buffer_rgba(), format="png", dpi=self.figure.dpi, pil_kwargs=options)

    def print_svg(self, path: Path, **_: object) -> None:
        dpi, self.figure.dpi = self.figure.dpi, POINTS_PER_INCH
        width, height = self.figure.get_size_inches()
        with path.open("w", encoding="utf-8") as file:
            renderer = _SvgRenderer(*self.figure.bbox.size, file, image_dpi=dpi)
            # A crowd of dots is embedded as a picture.
            self.figure.draw(cast(RendererBase, MixedModeRenderer(self.figure, width, height, dpi, renderer)))
            renderer.finalize()


class _MeasuresOutlines(RendererBase):
    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> tuple[float, float, float]:
        if ismath or not (line := outline(s, findfont(prop))):
            return super().get_text_width_height_descent(s, prop, ismath)
        size = cast(float, self.points_to_pixels(prop.get_size_in_points()))
        return size * line.width, size * line.height, size * line.descent


class _SvgRenderer(_MeasuresOutlines, RendererSVG):
    pass


class _PngRenderer(_MeasuresOutlines, RendererAgg):
    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        if ismath or not (line := outline(s, findfont(prop))):
            super().draw_text(gc, x, y, s, prop, angle, ismath, mtext)
            return
        size = self.points_to_pixels(prop.get_size_in_points())
        place = Affine2D().scale(size).rotate_deg(angle).translate(x, self.height - y)
        gc.set_linewidth(0)
        gc.set_snap(False)
        self.draw_path(gc, line.path, place, gc.get_rgb())
