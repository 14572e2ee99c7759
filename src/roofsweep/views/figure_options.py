"""The options of `roofsweep draw` and `Study.figure`, and how they are read. This module is cheap to import."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, NamedTuple, get_args

from roofsweep.errors import StudyError, suggest
from roofsweep.model import LEVELS, PLAIN_OPS, is_op
from roofsweep.study.settings import Legend

_PER_INCH = {"in": 1.0, "cm": 2.54, "mm": 25.4}
_LARGEST_INCHES = 50
_FONT_SIZES = (4, 40)
_NANOSECONDS = {"ns": 1.0, "us": 1e3, "µs": 1e3, "ms": 1e6, "s": 1e9}
_FACTORS = {"": 1.0, "x": 1.0, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15}
_LIMIT_RANGE = (1e-30, 1e30)
_NUMBER = r"(\d+\.?\d*|\.\d+)"


class Size(NamedTuple):
    """In inches. With no `height`, the figure is as high as its contents need."""

    width: float
    height: float | None = None


class Limits(NamedTuple):
    """An end that is None fits the data. `is_time` says that one was given with a unit of time."""

    low: float | None
    high: float | None
    is_time: bool = False


@dataclass(frozen=True)
class FigureOptions:
    """None means that an option was not given. An empty title or label means that there is none."""

    variants: tuple[str, ...] | None = None
    problem: str | None = None
    kernel: str | None = None
    objective: str | None = None
    metric: str | None = None
    panel: str | None = None
    op: str | None = None
    levels: tuple[str, ...] | None = None
    pie: str | None = None
    bars: str | None = None
    size: Size | None = None
    font_size: float | None = None
    title: str | None = None
    notes: bool = True
    legend: Legend | None = None
    xlabel: str | None = None
    ylabel: str | None = None
    xlim: Limits | None = None
    ylim: Limits | None = None

    @classmethod
    def read(cls, **given: Any) -> "FigureOptions":
        """Reads the values that a user types, on the command line or in Python."""
        names = [field.name for field in fields(cls)]
        if unknown := [name for name in given if name not in names]:
            raise StudyError(f"the option `{unknown[0]}` does not apply to any figure. {suggest(unknown[0], names)}")
        return cls(**{name: _READERS.get(name, _name)(value) for name, value in given.items() if value is not None})

    def given(self, *names: str) -> dict[str, Any]:
        """Those of the named options that were given."""
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


def _name(value: object) -> str | None:
    return str(value) or None


def _names(value: object) -> tuple[str, ...] | None:
    several = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return tuple(dict.fromkeys(str(one) for one in several if one != "")) or None


def _text(value: object) -> str:
    return "" if value is False else str(value)


def _choice(option: str, choices: Iterable[str], value: str) -> str:
    if value not in choices:
        raise StudyError(f"'{value}' is not a choice for `{option}`. {suggest(str(value), choices)}")
    return value


def _levels(value: object) -> tuple[str, ...] | None:
    return tuple(_choice("levels", LEVELS, level) for level in _names(value) or ()) or None


def _op(value: object) -> str | None:
    if (op := _name(value)) and not is_op(op):
        raise StudyError(f"'{op}' is not an op. {suggest(op, [*PLAIN_OPS, 'matrix_fp16'])}")
    return op


def _size(value: object) -> Size:
    """Numbers with no unit are inches, as in matplotlib."""
    text = "x".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
    found = re.fullmatch(rf"{_NUMBER}(in|cm|mm)?(?:x{_NUMBER}(in|cm|mm)?)?", text.replace(" ", "").lower())
    if not found:
        raise StudyError(
            f"'{text}' is not a size. Give a width, such as 3.3in or 84mm, or both sides, such as 8.4x6cm."
        )
    width, width_unit, height, height_unit = found.groups()
    size = Size(
        float(width) / _PER_INCH[width_unit or height_unit or "in"],
        float(height) / _PER_INCH[height_unit or width_unit or "in"] if height else None,
    )
    if not all(0 < side <= _LARGEST_INCHES for side in size if side is not None):
        raise StudyError(f"the size '{text}' is out of range. A side must be over 0 and at most {_LARGEST_INCHES} in.")
    return size


def _font_size(value: object) -> float:
    found, (least, most) = re.fullmatch(rf"{_NUMBER} ?(pt)?", str(value)), _FONT_SIZES
    if not found or not least <= float(found[1]) <= most:
        raise StudyError(f"'{value}' is not a font size. Give it in points, from {least} to {most}.")
    return float(found[1])


def _limits(option: str, value: Any) -> Limits:
    if isinstance(value, str) or not isinstance(value, Iterable) or len(ends := list(value)) != 2:
        raise StudyError(f"`{option}` takes a low and a high end, such as (0.1, 100) or (0, 'auto'), not {value!r}.")
    (low, low_is_time), (high, high_is_time) = (_end(option, end) for end in ends)
    if low is not None and high is not None and (low >= high or math.isclose(low, high)):
        raise StudyError(f"`{option}` runs from {ends[0]} to {ends[1]}. Give the low end first, and then a higher one.")
    return Limits(low, high, low_is_time or high_is_time)


def _end(option: str, value: object) -> tuple[float | None, bool]:
    if value is None or value == "auto":
        return None, False
    found = re.fullmatch(rf"(-?{_NUMBER}(?:[eE][-+]?\d+)?) ?(\D*)", str(value))
    if found and (factor := (_FACTORS | _NANOSECONDS).get(found[3])):
        end = float(found[1]) * factor
        if not end or _LIMIT_RANGE[0] <= abs(end) <= _LIMIT_RANGE[1]:
            return end, found[3] in _NANOSECONDS
    raise StudyError(f"'{value}' is not a limit for `{option}`. Give a number such as 0.5, 20T or 2ms, or auto.")


_READERS: dict[str, Callable[[Any], Any]] = {
    "variants": _names,
    "op": _op,
    "levels": _levels,
    "size": _size,
    "font_size": _font_size,
    "title": _text,
    "notes": bool,
    "legend": partial(_choice, "legend", get_args(Legend)),
    "xlabel": _text,
    "ylabel": _text,
    "xlim": partial(_limits, "xlim"),
    "ylim": partial(_limits, "ylim"),
}
