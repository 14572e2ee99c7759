"""Finds installed fonts for the letters that matplotlib's own font lacks."""

import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import matplotlib as mpl
from matplotlib.font_manager import FontEntry, FontProperties, findfont, findSystemFonts, fontManager
from matplotlib.ft2font import FT2Font

from roofsweep.figures.outlines import has_letter
from roofsweep.units import some

# By how a letter's Unicode name begins: the font to install, and its package in Debian and Ubuntu.
_CJK = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "BOPOMOFO", "IDEOGRAPHIC", "FULLWIDTH", "HALFWIDTH")
_FOR_CJK, _FOR_SYMBOLS = ("WenQuanYi Micro Hei", "fonts-wqy-microhei"), ("Symbola", "fonts-symbola")
_FOR_OTHERS = ("Noto Sans", "fonts-noto-core")


def families_for(text: str) -> list[str]:
    """The font families to try after the usual one."""
    return [_family(path) for path in _fallbacks(_unusual(text))[0]]


def lack_of_fonts(text: str) -> str | None:
    """Says what to install, if some letters are in no font."""
    if not (lacking := _fallbacks(_unusual(text))[1]):
        return None
    letters = sorted(lacking, key=lambda letter: (not letter.isalpha(), letter))
    fonts, packages = zip(*sorted(set(map(_cure, lacking))), strict=True)
    return (
        f"No installed font has {some(letters)}, so the figures show boxes in their place. Install "
        f"{some(fonts)} (on Debian or Ubuntu: apt install {' '.join(packages)}), and draw them again."
    )


def _unusual(text: str) -> frozenset[str]:
    letters = {letter for letter in text if not letter.isascii()}
    usual = findfont(FontProperties())
    return frozenset(one for one in letters if _is_visible(one) and not has_letter(one, usual))


def _is_visible(letter: str) -> bool:
    return letter.isprintable() and "VARIATION SELECTOR" not in unicodedata.name(letter, "")


@cache
def _fallbacks(letters: frozenset[str]) -> tuple[list[str], frozenset[str]]:
    """The files of as few fonts as will do, and the letters that none has."""
    held = {path: _held_by(path, letters) for path in (installed() if letters else ())}
    chosen = []
    while letters and (best := max(held, key=lambda path: len(held[path] & letters))) and held[best] & letters:
        chosen.append(best)
        letters -= held[best]
    return chosen, letters


@cache
def installed() -> list[str]:
    """The font files, most suitable first. Matplotlib's own list is a cache, which misses newly installed fonts."""
    bundled = findSystemFonts([str(Path(mpl.get_data_path(), "fonts", "ttf"))])
    return [
        path
        for paths in (findSystemFonts(), bundled)
        for path in sorted(paths, key=_unfitness)
        if "LastResort" not in path
    ]


def _unfitness(path: str) -> tuple[bool, bool, bool, str]:
    name = Path(path).stem.lower()
    # Noto's CJK fonts have PostScript outlines, which some checkers of PDF files complain of.
    return any(word in name for word in ("bold", "ital", "oblique")), "serif" in name, "cjk" in name, path


def _held_by(path: str, letters: Iterable[str]) -> set[str]:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):
        return set()  # unreadable, or of bitmaps, as colour emoji are: matplotlib can draw neither
    return {letter for letter in letters if font.scalable and font.get_char_index(ord(letter))}


@cache
def _family(path: str) -> str:
    """Registers the font and returns its name. It serves for bold too, or matplotlib would log a missing face."""
    name = f"roofsweep fallback {path}"
    fontManager.ttflist += [FontEntry(fname=path, name=name, weight=weight, size="scalable") for weight in (400, 700)]
    return name


def _cure(letter: str) -> tuple[str, str]:
    if unicodedata.name(letter, "").startswith(_CJK):
        return _FOR_CJK
    return _FOR_SYMBOLS if unicodedata.category(letter).startswith("S") else _FOR_OTHERS
