"""From `-m NAME=VALUES` to the `matrix` of a sweep file."""

import re
import shlex
from collections.abc import Sequence

from roofsweep.errors import SweepError
from roofsweep.study.document import Bare
from roofsweep.study.ranges import spelled_out

Value = str | list[str]
Axis = list[Value] | dict[str, Bare]
"""Values, or a range."""

_NUMBER = r"[+-]?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?"
_RANGE = re.compile(rf"(?P<from>{_NUMBER})\.\.(?P<to>{_NUMBER})(?::(?:(?P<step>{_NUMBER})|x(?P<times>{_NUMBER})))?")
_ITEM = re.compile(r",(\[[^\]]*\](?=,|$)|(?:\\,|[^,])*)")
_EXAMPLES = "-m tile=8,16,32 or a range: -m stages=1..4, -m n=16..256:16 in steps of 16, -m n=16..256:x2 doubling"


def read_matrix(options: Sequence[str]) -> dict[str, Axis]:
    matrix: dict[str, Axis] = {}
    for option in options:
        name, _, values = option.partition("=")
        if not name or not values:
            raise SweepError(f"-m {option} needs a name and values. Write {_EXAMPLES}.")
        if name in matrix:
            raise SweepError(f"-m {name} is given twice. Give all its values at once, with commas between them.")
        try:
            matrix[name] = _range(values) or [value for item in _items(values) for value in _values(name, item)]
        except ValueError as error:
            raise SweepError(f"-m {option}: {error}") from error
    return matrix


def first_value(axis: Axis) -> Value:
    return axis["from"] if isinstance(axis, dict) else axis[0]


def _items(values: str) -> list[str]:
    return [item.strip() for item in _ITEM.findall(f",{values}")]


def _values(name: str, item: str) -> Sequence[Value]:
    if found := _range(item):
        return spelled_out(name, found)
    if re.match(rf"{_NUMBER}\.\.", item):
        raise ValueError(f"'{item}' is not a range. Write {_EXAMPLES}.")
    if not item or (item[0], item[-1]) == ("[", "]"):
        return [shlex.split(item[1:-1])]
    return [item.replace("\\,", ",")]


def _range(text: str) -> dict[str, Bare] | None:
    found = _RANGE.fullmatch(text)
    return {key: Bare(number) for key, number in found.groupdict().items() if number} if found else None
