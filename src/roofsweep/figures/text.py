"""Measures text from the font's own widths, and cuts or wraps it to fit. Lengths are in points."""

import re
from collections.abc import Sequence
from functools import cache

from matplotlib.font_manager import FontProperties, findfont

from roofsweep.figures.outlines import advance, has_letter

TEXT, SMALL = 8.5, 7.5
POINTS_PER_INCH = 72

# In units of the font's size: about eight letters.
_LEAST_STEM = 5
# Kerning can widen text.
_WIDTH_ALLOWANCE = 1.02


@cache
def _advance(letter: str, bold: bool) -> float:
    """As a fraction of the font's size. A letter that the font lacks comes from another, and is taken to be wide."""
    font = findfont(FontProperties(weight="bold" if bold else "normal"))
    return advance(letter, font) if has_letter(letter, font) else 1.2


def text_width(text: str, size: float = TEXT, bold: bool = False) -> float:
    return _WIDTH_ALLOWANCE * size * sum(_advance(letter, bold) for letter in text)


def one_line(text: str) -> str:
    """Control characters would make an SVG file invalid."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", " ", text).split())


def fit(text: str, width: float, size: float = TEXT, bold: bool = False) -> str:
    """Shortens text at an earlier cut, or else in the middle, since names tend to differ at their ends."""
    shown = text = one_line(text)
    head, tail = text.partition("…")[0], text.rpartition("…")[2]
    kept = min(len(text), int(width / size * 4))
    while kept > 1 and text_width(shown, size, bold) > width + 1e-6:
        kept -= 1
        end = min(max(kept // 2, kept - len(head)), len(tail))
        shown = f"{head[: kept - end]}…{tail[len(tail) - end :]}"
    return shown


def fit_label(label: str, width: float, size: float = TEXT) -> str:
    """Kernels of the same name differ by a part in brackets, so the name before that is shortened first."""
    stem, bracket, rest = one_line(label).partition(" (")
    if not bracket or text_width(label, size) <= width + 1e-6:
        return fit(label, width, size)
    room = width - text_width(bracket + rest, size)
    if "…" not in rest and room >= _LEAST_STEM * size:
        return fit(stem, room, size) + bracket + rest
    return fit(f"({rest}", width, size)


def fit_labels(labels: Sequence[str], width: float) -> list[str]:
    """Fits a list of kernel labels. Keeps the bracketed parts if all share a name, or two would look alike."""
    plain = [fit(label, width) for label in labels]
    if len(set(plain)) == len(plain) and len({label.partition(" (")[0] for label in labels}) > 1:
        return plain
    return [fit_label(label, width) for label in labels]


def without_shared_ends(names: Sequence[str]) -> list[str]:
    """`mm_basic_1024` and `mm_tiled_1024` give `basic` and `tiled`."""
    words = [re.findall(r"[^_,-]*[_,-]|[^_,-]+", name) for name in names]
    while len(set(names)) > 1 and all(own[1:] for own in words):
        if len({own[0] for own in words}) == 1:
            words = [own[1:] for own in words]
        elif len({own[-1] for own in words}) == 1:
            words = [own[:-1] for own in words]
        else:
            break
    return ["".join(own).strip("_,-") or name for own, name in zip(words, names, strict=True)]


def wrap(text: str, width: float, size: float = TEXT, most_lines: int = 6, bold: bool = False) -> list[str]:
    lines: list[str] = []
    for word in one_line(text).split():
        if lines and (len(lines) == most_lines or text_width(f"{lines[-1]} {word}", size, bold) <= width):
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return [fit(line, width, size, bold) for line in lines]
