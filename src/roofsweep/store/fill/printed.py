"""The numbers that a program printed, from its run's log. They are read at every merge, so a new one costs no run."""

import json
import math
import re
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from roofsweep.runner.spec import COMMAND_MARK, CONTINUED_MARK
from roofsweep.store.fill.logs import COLOUR_CODES
from roofsweep.store.variants import step_of

_NUMBER = re.compile(r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_LONGEST_QUOTED = 40


class Printed(NamedTuple):
    """With no `value`, `problem` says why, as the rest of a sentence about the metric."""

    value: float | None
    problem: str | None = None


def printed_metrics(log: Path, command: str, metrics: Mapping[str, Mapping[str, str]]) -> dict[str, Printed]:
    """Reads the output that follows `command` in the log. What comes before is not from the program.

    Each number's precision is stored too, under `step_of(name)`: `8.000` says more than `8`.
    """
    try:
        text = log.read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        return dict.fromkeys(metrics, Printed(None, f"cannot be read ({error.strerror})"))
    first, *further = command.splitlines() or [""]
    lines = text.rpartition(f"{COMMAND_MARK}{first}\n")[2].splitlines()
    ours = {mark + line for line in further for mark in (COMMAND_MARK, CONTINUED_MARK)}
    output = COLOUR_CODES.sub("", "\n".join(line for line in lines if line not in ours))
    found = {}
    for name, how in metrics.items():
        number = _matched(output, how["pattern"]) if "pattern" in how else _in_json(output, how.get("key", name))
        found[name] = Printed(None, number) if isinstance(number, str) else Printed(float(number))
        if isinstance(number, Decimal) and number:
            found[step_of(name)] = Printed(10.0 ** int(number.as_tuple().exponent))
    return found


def _matched(output: str, pattern: str) -> Decimal | str:
    """The number in the last match, since a program reports its progress first. A string describes a problem."""
    matches = list(re.finditer(pattern, output, re.MULTILINE))
    if not matches:
        return f"is missing: nothing that the program printed matches '{pattern}'"
    last = matches[-1]
    group = next((at for at, text in enumerate(last.groups(), 1) if text), 1) if last.groups() else 0
    if last[group] and (whole := _cut_from(output, last, group)):
        return f"reads '{last[group][:_LONGEST_QUOTED]}', which is only a part of '{whole}'. Let the group be (\\S+)"
    return _number(last[group] or "")


def _cut_from(output: str, match: re.Match[str], group: int) -> str | None:
    """The whole number, if the pattern matched only a part of it, as `([\\d.]+)` does with 1.2e+06."""
    start, end = match.span(group)
    line_start = output.rfind("\n", 0, start) + 1
    for number in _NUMBER.finditer(output, line_start):
        first, last = number.start() + (number[0][0] in "+-"), number.start() + len(number[0].removesuffix("."))
        if (first < start == match.start() and last == end) or (
            last > end == match.end() and number.start() <= start <= first
        ):
            return number[0][:_LONGEST_QUOTED]
        if last >= end:
            break
    return None


def _in_json(output: str, key: str) -> Decimal | str:
    for line in reversed(output.splitlines()):
        try:
            value, _ = json.JSONDecoder(parse_float=str).raw_decode(line[line.index("{") :])
            for part in [key] if key in value else key.split("."):
                value = value[part]
        except (ValueError, KeyError, TypeError, RecursionError):
            continue
        return _number(value if isinstance(value, str) else json.dumps(value))
    return f"is missing: no line of JSON that the program printed has the key '{key}'"


def _number(text: str) -> Decimal | str:
    """`(\\S+)` also takes the comma or the full stop after a number."""
    bare = text.strip().rstrip(",;").removesuffix(".")
    if _NUMBER.fullmatch(bare) and math.isfinite(float(digits := bare.replace(",", ""))):
        return Decimal(digits) if float(digits) else Decimal(0)
    return f"reads '{text[:_LONGEST_QUOTED]}', which is not a number"
