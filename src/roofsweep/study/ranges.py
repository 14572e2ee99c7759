"""Ranges in a matrix: `{from, to, step}` and `{from, to, times}`. Each ValueError has the cause and the cure."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import count, takewhile
from typing import Any

from roofsweep.errors import suggest
from roofsweep.study.document import Bare
from roofsweep.study.matrix import MOST_POINTS, unquoted_value

_KEYS = ("from", "to", "step", "times")
_ENDS = frozenset(("from", "to"))
_EXAMPLES = "{from: 16, to: 256, step: 16} or {from: 16, to: 256, times: 2}"
_LOOKALIKE = re.compile(r"\b([ax]?range|(lin|log|geom)space) ?\(|^\d+ ?\.\.[.=]? ?\d+$")


def is_range(key: str, given: Any, templates: str) -> bool:
    """Any other mapping is one step of parameters, as is one whose {from} or {to} the workload's `templates` use."""
    if not isinstance(given, dict) or key in given or not _ENDS & given.keys():
        return False
    if f"{{{key}}}" in templates:
        return True
    if any(f"{{{end}}}" in templates for end in _ENDS):
        return False
    return _ENDS <= given.keys() <= set(_KEYS) and all(map(_is_number, given.values()))


def spelled_out(key: str, given: Mapping[str, Any]) -> list[Bare]:
    """Both ends count. Decimals keep 0.1 + 0.2 from becoming 0.30000000000000004."""
    _check_keys(key, given)
    first, last = Decimal(given["from"]), Decimal(given["to"])
    if "times" in given:
        times = Decimal(given["times"])
        if min(first, last, times) <= 0 or times == 1:
            raise ValueError(f"in the range of '{key}', `from`, `to` and `times` must be above 0, and `times` not 1.")
        numbers, rises = (first * times**place for place in count()), times > 1
        steps = (last / first).ln() / times.ln()
    else:
        if not (step := Decimal(given.get("step", 1))):
            raise ValueError(f"the range of '{key}' has a `step` of 0, so it never ends. Use another step.")
        numbers, rises = (first + step * place for place in count()), step > 0
        steps = (last - first) / step
    if steps < 0:
        cure = "Swap `from` and `to`, or count down with a negative `step` or with `times` below 1."
        raise ValueError(f"the range of '{key}' starts at {given['from']} and never reaches {given['to']}. {cure}")
    if steps >= MOST_POINTS:
        raise ValueError(f"the range of '{key}' has over {MOST_POINTS:,} values. Take larger steps.")
    return [Bare(f"{value.normalize():f}") for value in takewhile(last.__ge__ if rises else last.__le__, numbers)]


def lookalike_warnings(matrix: Mapping[str, Any]) -> Iterator[str]:
    """Inside braces or brackets YAML splits range(16,256,16) at its commas, so only its start can be recognised."""
    for key, given in matrix.items():
        items = given if isinstance(given, list) else [given]
        for name, value in (pair for item in items for pair in _named(key, item)):
            if isinstance(value, Bare) and _LOOKALIKE.search(value):
                yield (
                    f"'{name}' has the text '{value}' for a value, which is not a range. Write {_EXAMPLES}, "
                    "or put the text in quotes if it is meant."
                )
                break


def _named(key: str, item: Any) -> Any:
    return item.items() if isinstance(item, dict) else [(key, item)]


def _check_keys(key: str, given: Mapping[str, Any]) -> None:
    for name, value in given.items():
        if name not in _KEYS:
            raise ValueError(f"the range of '{key}' has the unknown key '{name}'. {suggest(name, _KEYS)}")
        if not _is_number(value):
            raise ValueError(f"`{name}` in the range of '{key}' is not an unquoted number. Write {_EXAMPLES}.")
    if not given.keys() >= _ENDS:
        raise ValueError(f"the range of '{key}' needs both `from` and `to`. Write {_EXAMPLES}.")
    if "step" in given and "times" in given:
        raise ValueError(f"the range of '{key}' has both `step` and `times`. Remove one, or set it to null.")


def _is_number(value: Any) -> bool:
    return isinstance(value, Bare) and not isinstance(unquoted_value(value).value, str)
