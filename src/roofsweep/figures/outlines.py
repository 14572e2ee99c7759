"""The outline of a line of text, put together from letters that are each loaded from the font once."""

import unicodedata
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib.font_manager import FontProperties, get_font
from matplotlib.ft2font import Kerning, LoadFlags
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

# Unicode's classes of the letters that simply follow one another: no accents that combine, and none that run leftward.
_IN_A_ROW = ("L", "EN", "ES", "ET", "CS", "WS", "ON")
# FreeType gives an advance as a fixed-point number.
_FREETYPE_ONE = 2**16


class Outline(NamedTuple):
    """In units of the font's size, from the start of the baseline."""

    path: Path
    width: float
    height: float
    descent: float


@lru_cache(4096)
def outline(text: str, font: str) -> Outline | None:
    """None unless the font, which is a file, has every letter, and they stand in a plain row."""
    if not text or not all(_is_plain(letter, font) for letter in text):
        return None
    steps = [advance(letter, font) + _kerning(letter, following, font) for letter, following in pairwise(text)]
    starts = np.cumsum([0, *steps])
    points, codes = zip(*(_shape(letter, font) for letter in text), strict=True)
    joined, joined_codes = np.concatenate(points), np.concatenate(codes)
    joined[:, 0] += np.repeat(starts, [len(own) for own in codes])
    heights = joined[joined_codes != Path.CLOSEPOLY, 1]
    low, high = (heights.min(), heights.max()) if heights.size else (0, 0)
    return Outline(Path(joined, joined_codes), starts[-1] + advance(text[-1], font), high - low, -low)


@cache
def has_letter(letter: str, font: str) -> bool:
    return bool(get_font(font).get_char_index(ord(letter)))


@cache
def advance(letter: str, font: str) -> float:
    """How far the next letter starts from this one."""
    face = get_font(font)
    face.set_size(text_to_path.FONT_SCALE, text_to_path.DPI)
    glyph = face.load_char(ord(letter), LoadFlags.NO_HINTING)
    return glyph.linearHoriAdvance / _FREETYPE_ONE / text_to_path.FONT_SCALE


@cache
def _is_plain(letter: str, font: str) -> bool:
    return has_letter(letter, font) and unicodedata.bidirectional(letter) in _IN_A_ROW


@cache
def _kerning(letter: str, following: str, font: str) -> float:
    face = get_font(font)
    left, right = face.get_char_index(ord(letter)), face.get_char_index(ord(following))
    return face.get_kerning(left, right, Kerning.UNSCALED) / face.units_per_EM


@cache
def _shape(letter: str, font: str) -> tuple[np.ndarray, np.ndarray]:
    points, codes = text_to_path.get_text_path(FontProperties(fname=font), letter)
    return np.reshape(points, (-1, 2)) / text_to_path.FONT_SCALE, np.array(codes, Path.code_type)
