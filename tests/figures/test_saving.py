"""The files that we write show what matplotlib's own renderers would."""

import string
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.image import imread
from scipy.ndimage import uniform_filter

from roofsweep.drawing import draw_figure
from roofsweep.figures.canvas import StyledFigure, styled
from roofsweep.figures.saving import save
from tests.support.studies import make_study, timed

SVG = "{http://www.w3.org/2000/svg}"


def ink(path):
    """Blurred, since the two may place a letter a fraction of a pixel apart."""
    return uniform_filter(1 - imread(path)[..., :3].mean(axis=2), 9)


@pytest.mark.parametrize(
    "text",
    [string.punctuation, "AVATAR To Tile 1.39 µs … L2 ↔ DRAM", "e\u0301 combined", "שלום", "two\nlines", "\u2800"],
)
@pytest.mark.parametrize(
    "style", [{}, {"weight": "bold", "ha": "right"}, {"rotation": 90, "va": "center", "alpha": 0.5}]
)
def test_a_png_has_its_text_where_matplotlib_puts_it(text, style, tmp_path):
    with styled():
        figure = StyledFigure(figsize=(7, 4))
        figure.text(0.5, 0.5, text, **style)
    figure.savefig(tmp_path / "theirs.png")
    save(figure, tmp_path / "ours.png")
    ours, theirs = ink(tmp_path / "ours.png"), ink(tmp_path / "theirs.png")
    assert np.abs(ours - theirs).sum() <= 0.2 * theirs.sum() + 1e-3


def texts_in_svg(folder, name, **options):
    with make_study(folder, {name: [timed({"k": 1e6})], "other": [timed({"k": 2e6})]}) as study:
        save(draw_figure(study, "sweep", **options).figure, folder / "sweep.svg")
    return [text.text for text in ElementTree.parse(folder / "sweep.svg").iter(f"{SVG}text")]


def test_an_svg_holds_its_names_as_text(tmp_path):
    assert "a<b>&c" in texts_in_svg(tmp_path, "a<b>&c")


@pytest.mark.parametrize(("name", "options"), [("plain", {"size": "5in"}), ("\U0001d4d0", {})])
def test_an_svg_for_print_or_with_letters_of_another_font_needs_no_font(name, options, tmp_path):
    assert texts_in_svg(tmp_path, name, **options) == []


def test_a_matplotlibrc_s_own_font_is_outlined(tmp_path):
    with mpl.rc_context({"font.family": "DejaVu Serif"}):
        assert texts_in_svg(tmp_path, "plain") == []


def test_a_matplotlibrc_can_ask_for_text_in_print(tmp_path):
    with mpl.rc_context({"svg.fonttype": "none"}):
        assert "plain" in texts_in_svg(tmp_path, "plain", size="5in")


def test_a_crowd_of_dots_is_a_picture_in_an_svg(tmp_path):
    figure = StyledFigure()
    figure.add_subplot().scatter(range(9), range(9), rasterized=True)
    save(figure, tmp_path / "dots.svg")
    assert len(list(ElementTree.parse(tmp_path / "dots.svg").iter(f"{SVG}image"))) == 1
