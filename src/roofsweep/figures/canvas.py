"""What all figures share: the style and the palette."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

from roofsweep.views.looks import Look

# Okabe and Ito's palette, which stays distinct under colour blindness.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#B5A800", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "h", "*", "p", "d", "H")
GREY = "#6B7280"
REST = "#B4BAC4"
# The last three are from Paul Tol's muted scheme, which is as safe.
KERNEL_COLOURS = (*PALETTE[:7], "#332288", "#882255", "#44AA99")
LEVEL_COLOURS = {"dram": PALETTE[0], "l3": PALETTE[3], "l2": PALETTE[2], "l1": PALETTE[1], "shared": PALETTE[4]}

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#E5E7EB",
    "grid.linewidth": 0.6,
    # A matplotlibrc must not move the axes or trim the file, which has an exact size.
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": "standard",
    "svg.hashsalt": "roofsweep",
    "pdf.fonttype": 42,  # TrueType: publishers refuse Type 3
    "ps.fonttype": 42,
    "text.parse_math": False,  # a `$` in a kernel's name is text
    "text.hinting": "no_hinting",  # so text is as wide in a PNG as it was measured to be
    "text.usetex": False,
}


class Style(NamedTuple):
    name: str
    colour: str
    marker: str | None


def style_of(look: Look) -> Style:
    colour = REST if look.colour is None else KERNEL_COLOURS[look.colour % len(KERNEL_COLOURS)]
    return Style(look.name, colour, None if look.shape is None else MARKERS[look.shape])


def marker_scale(marker: str | None) -> float:
    """Makes the shapes look equally large."""
    return {"D": 0.8, "s": 0.9, "d": 0.9, "*": 1.4}.get(marker or "", 1.0)


@cache
def tint(colour: str, strength: float) -> str:
    """The colour mixed with white. A `strength` of 1 leaves it unchanged."""
    red, green, blue = (1 - strength * (1 - part) for part in to_rgb(colour))
    return to_hex((red, green, blue))


@contextmanager
def styled() -> Iterator[None]:
    """Figures are made and saved inside this."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        # Matplotlib warns of each letter. fonts.py says it once, with the cure.
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support")
        yield


class StyledFigure(Figure):
    """Keeps our style when a caller draws or saves it later, and shows itself in a notebook without pyplot."""

    saved_dpi = 150
    # In the SVG files that we write. Text can be searched and copied, and outlines need no font of the viewer's.
    text_as_outlines = False

    def draw(self, renderer: RendererBase) -> None:
        with styled():
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        options.setdefault("dpi", self.saved_dpi)
        with styled():
            super().savefig(*arguments, **options)

    def get_tightbbox(self, *arguments: Any, **options: Any) -> Any:
        with styled():
            return super().get_tightbbox(*arguments, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()
