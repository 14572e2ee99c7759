"""A figure laid out by hand, in points from its top left.

Text is measured beforehand, so a figure needs no layout pass and has exactly the size that was asked for. Every page
is laid out for the usual font size. Another size scales all that is on it, so the page is laid out wider or narrower.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import Collection, PathCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Patch
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from roofsweep.errors import StudyError
from roofsweep.figures.canvas import GREY, StyledFigure
from roofsweep.figures.fonts import families_for, lack_of_fonts
from roofsweep.figures.text import POINTS_PER_INCH, SMALL, TEXT, fit, one_line, text_width, wrap
from roofsweep.views.captions import Caption, Nothing
from roofsweep.views.figure_options import FigureOptions

INK = "#111827"
WARNING = "#B3400A"
TRACK = "#EEF0F3"

_LEAST_WIDTH = 190
_NOTE_LEADING, _SUBTITLE_LEADING = 10.5, 11.0
# The length of all the lines of one note together.
_LONGEST_NOTE = 4200


class _Medium(NamedTuple):
    font_size: float
    margin: float
    title_size: float
    below_title: float
    row: float
    dpi: int


_ON_SCREEN = _Medium(TEXT, margin=16, title_size=12, below_title=12, row=15, dpi=150)
_IN_PRINT = _Medium(8, margin=3, title_size=9.5, below_title=6, row=11.5, dpi=300)


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height


class Page:
    """A title, a body, and notes below it. Coordinates are the body's, y downward.

    A painter calls `set_width`, lays its body out for that width, calls `set_height`, and then draws.
    `row` is the height of a row of a list, and `warnings` say what the figure leaves out.
    """

    def __init__(self, caption: Caption, options: FigureOptions) -> None:
        self.options = options
        self.warnings = [] if options.notes else [note.text for note in caption.notes if note.is_warning]
        self._caption = Caption(
            *(caption[:2] if options.title is None else (options.title, "")), caption.notes if options.notes else ()
        )
        self._medium = _IN_PRINT if options.size else _ON_SCREEN
        self.scale = (options.font_size or self._medium.font_size) / TEXT
        self.margin, self.row = self._medium.margin, self._medium.row
        self.figure = StyledFigure()
        self.figure.saved_dpi = self._medium.dpi
        has_own_font = mpl.rcParams["font.family"] != mpl.rcParamsDefault["font.family"]
        self.figure.text_as_outlines = self._medium is _IN_PRINT or has_own_font

    def set_width(self, usual: float) -> float:
        """Returns the body's width, which is `usual` unless a size was asked for."""
        size = self.options.size
        self.width = self._points(size.width) - 2 * self.margin if size else usual
        if size and self.width < _LEAST_WIDTH:
            least = self._least_inches(_LEAST_WIDTH + 2 * self.margin)
            raise StudyError(
                f"a figure needs a width of at least {least} at this font size. Widen it, or lower the font size."
            )
        return self.width

    def set_height(self, usual: float, least: float | None = None) -> float:
        """Returns the body's height. Given a `least`, the body shrinks or grows to fill the size that was asked for."""
        title, subtitle, notes = self._caption
        title_size, size = self._medium.title_size, self.options.size
        titles = wrap(title, self.width, title_size, 2 if size or self.options.title else 1, bold=True)
        subtitles = wrap(subtitle, self.width, TEXT, 3 if size else 1)
        if self.options.title and " ".join(titles) != one_line(title):
            self.warn("The title is too long for the figure's width, and was cut.")
        most = math.ceil(_LONGEST_NOTE / self.width)
        lines = [(line, note.is_warning) for note in notes for line in wrap(note.text, self.width, SMALL, most)]
        heading = (title_size + 3) * len(titles) + _SUBTITLE_LEADING * len(subtitles)
        self._above = self.margin + (heading + self._medium.below_title + 2 if heading else 0)
        around = self._above + (8 + _NOTE_LEADING * len(lines) if lines else 0) + self.margin
        height = self._body_height(usual, least, around)
        self._size = (
            self.width + 2 * self.margin,
            self._points(size.height) if size and size.height else around + height,
        )
        inches = [side * self.scale / POINTS_PER_INCH for side in self._size]
        self.figure.set_size_inches(size.width if size else inches[0], (size and size.height) or inches[1])
        flipped = Affine2D().scale(1, -1).translate(self.margin, self._size[1] - self._above)
        self.transform = flipped.scale(self.scale / POINTS_PER_INCH) + self.figure.dpi_scale_trans
        top = self.margin - self._above
        for row, line in enumerate(titles):
            self.text(0, top + (title_size + 3) * (row + 0.5) - 1, line, title_size, weight="bold")
        for row, line in enumerate(subtitles):
            self.text(0, top + (title_size + 3) * len(titles) + _SUBTITLE_LEADING * (row + 0.5) + 1, line, color=GREY)
        for row, (line, is_warning) in enumerate(lines):
            self.text(0, height + 14 + row * _NOTE_LEADING, line, SMALL, color=WARNING if is_warning else GREY)
        return height

    def text(self, x: float, y: float, text: str, size: float = TEXT, **style: Any) -> None:
        """`y` is the middle of the line."""
        style = {"color": INK, "va": "center_baseline", "zorder": 5, **style}
        self.figure.text(x, y, text, transform=self.transform, fontsize=size, **style)

    def heading(self, x: float, y: float, text: str, width: float) -> None:
        self.text(x, y, fit(text, width, 9, bold=True), 9, weight="bold")

    def x_label(self, box: Box, y: float, usual: str, within: Box) -> None:
        """Centres the label under the axes in `box`, but keeps it `within` the panel."""
        text, size = self._axis_label(usual, self.options.xlabel, within.width)
        half = text_width(text, size) / 2
        self.text(min(box.left + box.width / 2, within.right - half), y, text, size, ha="center")

    def y_label(self, box: Box, x: float, usual: str, within: Box) -> None:
        self.upright(box, x, usual, within, self.options.ylabel)

    def upright(self, box: Box, x: float, usual: str, within: Box, given: str | None = None) -> None:
        text, size = self._axis_label(usual, given, within.height)
        y = max(box.top + box.height / 2, within.top + text_width(text, size) / 2)
        self.text(x, y, text, size, ha="center", va="center", rotation=90)

    def boxes(self, boxes: Sequence[Box], colours: str | Sequence[str], edge: str = "none") -> None:
        corners = [[(b.left, b.top), (b.right, b.top), (b.right, b.bottom), (b.left, b.bottom)] for b in boxes]
        self.figure.add_artist(
            PolyCollection(
                corners, facecolors=colours, edgecolors=edge, linewidths=0.6, transform=self.transform, zorder=3
            )
        )

    def axes(self, box: Box) -> Axes:
        width, height = self._size
        bottom = height - self._above - box.bottom
        axes = self.figure.add_axes(
            ((self.margin + box.left) / width, bottom / height, box.width / width, box.height / height)
        )
        axes.tick_params(color=GREY, labelcolor=INK)
        axes.tick_params(labelsize=SMALL * self.scale, length=2.5 * self.scale, pad=3.5 * self.scale)
        axes.spines[:].set_color(GREY)
        return axes

    def places(self, axis: Axis, values: Sequence[float]) -> list[float]:
        """Where values lie along an axis whose limits are set, in points from the figure's left or bottom edge."""
        side = int(axis is axis.axes.yaxis)
        start, end = axis.axes.get_position().get_points()[:, side] * self._size[side]
        low, high, *scaled = axis.get_transform().transform(np.array([*axis.get_view_interval(), *values]))
        return [float(start + (end - start) * (one - low) / (high - low)) for one in scaled]

    def warn(self, text: str) -> None:
        self.warnings += [text] * (text not in self.warnings)

    def finish(self) -> None:
        """Applies the font size, and the fonts for other scripts."""
        artists = list(_artists(self.figure))
        if self.scale != 1:
            for artist in artists:
                _enlarge(artist, self.scale)
        ticks = [axis for axes in self.figure.axes for axis in (axes.xaxis, axes.yaxis)]
        texts = [artist for artist in artists if isinstance(artist, Text)]
        labels = [
            label for axis in ticks for label in axis.get_major_formatter().format_ticks(list(axis.get_ticklocs()))
        ]
        written = "".join([*(text.get_text() for text in texts), *labels])
        if fallbacks := families_for(written):
            self.figure.text_as_outlines = True
            families = [*mpl.rcParams["font.family"], *fallbacks]
            for text in texts:
                text.set_fontfamily(families)
            for axis in ticks:
                axis.set_tick_params(labelfontfamily=families)
        if lack := lack_of_fonts(written):
            self.warn(lack)

    def _body_height(self, usual: float, least: float | None, around: float) -> float:
        size = self.options.size
        if not size or not size.height:
            return usual
        room = self._points(size.height) - around
        if room < (needed := usual if least is None else least):
            notes = " leave out the notes," * bool(self._caption.notes)
            raise StudyError(
                f"this figure needs a height of at least {self._least_inches(needed + around)} at this width and font "
                f"size. Give the width alone, draw less,{notes} or lower the font size."
            )
        return usual if least is None else room

    def _axis_label(self, usual: str, given: str | None, length: float) -> tuple[str, float]:
        text = usual if given is None else given
        size = TEXT if text_width(text) <= length else SMALL
        if given and text_width(given, size) > length:
            self.warn(f"The label '{given}' is longer than its axis, and was cut.")
        return fit(text, length, size), size

    def _points(self, inches: float) -> float:
        return inches * POINTS_PER_INCH / self.scale

    def _least_inches(self, points: float) -> str:
        inches = points * self.scale / POINTS_PER_INCH
        return f"{math.ceil(inches * 100) / 100:g} in ({math.ceil(inches * 25.4)} mm)"


def _artists(parent: Artist) -> Iterator[Artist]:
    """All that it holds, except the ticks, which matplotlib makes anew as it draws."""
    for child in parent.get_children():
        if not isinstance(child, Axis):
            yield child
            yield from _artists(child)


def _enlarge(artist: Artist, scale: float) -> None:
    """Matplotlib gives these lengths in points, whatever the transform."""
    if isinstance(artist, Text):
        artist.set_fontsize(float(artist.get_fontsize()) * scale)
    if isinstance(artist, Line2D):
        artist.set_markersize(artist.get_markersize() * scale)
    if isinstance(artist, PathCollection):
        artist.set_sizes(artist.get_sizes() * scale**2)
    if isinstance(artist, FancyArrowPatch):
        artist.set_mutation_scale(artist.get_mutation_scale() * scale)
    if isinstance(artist, Line2D | Patch | Collection):
        artist.set(linewidth=np.multiply(artist.get_linewidth(), scale))


def nothing_to_draw(page: Page, view: Nothing) -> None:
    """A figure that says why there is nothing on it, and what to collect."""
    width, leading = page.set_width(520), 13
    lines = [line for reason in view.reasons for line in wrap(reason, width - 28)]
    height = page.set_height(44 + leading * len(lines))
    page.boxes([Box(0, 0, width, height)], TRACK)
    page.heading(14, 18, "Nothing to draw", width)
    for row, line in enumerate(lines):
        page.text(14, 36 + row * leading, line)
