"""From `matrix` to axes of values. Each function raises ValueError with the cause and the cure."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from roofsweep.model import Scalar
from roofsweep.study.document import Bare

MOST_POINTS = 1_000_000
MOST_VARIANTS = 20_000
LARGEST_INTEGER = 2**63 - 1

_RESERVED = ("build_dir", "trace", "workload")
_DECIMAL = re.compile(r"[+-]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)


class Value(NamedTuple):
    """`words` go into commands, `written` into names, and `value` into expressions and the database."""

    words: str | tuple[str, ...]
    written: str
    value: Scalar
    is_derived: bool = False


class Axis(NamedTuple):
    """Parameters that step together: a row holds a value for each."""

    names: tuple[str, ...]
    rows: list[tuple[Value, ...]]


Point = dict[str, Value]


def size(matrix: Mapping[str, Any]) -> int:
    return math.prod(len(given) if isinstance(given, list) else 1 for given in matrix.values())


def read_axis(key: str, given: Any) -> Axis:
    items = given if isinstance(given, list) else [given]
    if not items:
        raise ValueError(f"'{key}' has no values. Give it some, or remove it.")
    steps = [item if isinstance(item, dict) else {key: item} for item in items]
    names = tuple(steps[0])
    if any(step.keys() != steps[0].keys() for step in steps):
        raise ValueError(f"every step of a list of mappings needs the same keys: {', '.join(names)}.")
    rows = list(zip(*(_column(name, [step[name] for step in steps]) for name in names), strict=True))
    if twice := [row for row, uses in Counter(tuple(v.written for v in row) for row in rows).items() if uses > 1]:
        raise ValueError(f"'{key}' has the value {', '.join(twice[0])} twice. Remove one; `repeats` makes repeats.")
    return Axis(names, rows)


def chosen(point: Point) -> Point:
    """The point without its derived values. This is what names a variant."""
    return {name: value for name, value in point.items() if not value.is_derived}


def check_name(name: str) -> None:
    if not re.fullmatch(r"[^\W\d]\w*", name) or name in _RESERVED:
        cure = f"Use letters, digits and _, and none of {', '.join(_RESERVED)}."
        raise ValueError(f"'{name}' cannot name a parameter. {cure}")


def _column(name: str, items: Sequence[Any]) -> list[Value]:
    check_name(name)
    values = [_value(name, item) for item in items]
    # 1.1 beside 1.10 are versions, not numbers.
    if len({value.value for value in values}) < len({value.written for value in values}):
        return [value._replace(value=value.written) for value in values]
    return values


def _value(name: str, item: Any) -> Value:
    if isinstance(item, list) and all(isinstance(word, str) for word in item):
        return Value(tuple(item), " ".join(item), " ".join(item))
    if not isinstance(item, str):
        raise ValueError(f"a value of '{name}' is empty or nested. Use text, a number, or a list of arguments.")
    text = str(item)
    return unquoted_value(item) if isinstance(item, Bare) else Value(text, text, text)


def unquoted_value(given: str) -> Value:
    """A number, if it reads as one. Other `words` stay `Bare`, by which `call` tells true from "true"."""
    text = str(given)
    if not _DECIMAL.fullmatch(text):
        return Value(given, text, text)
    number = Decimal(text)
    if number != number.to_integral_value() or abs(number) > LARGEST_INTEGER:
        return Value(text, text, float(number) if math.isfinite(float(number)) else text)
    if re.search("[eE_]", text):
        text = str(int(number))  # atoi("1e3") is 1
    return Value(text, text, float(number) if "." in text else int(number))
