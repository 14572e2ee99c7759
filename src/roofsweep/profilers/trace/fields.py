"""Single values of a trace's events, whichever way their writer spelled them."""

import math
from decimal import Decimal
from typing import Any

from roofsweep.profilers.trace.stream import Event

NONE = -1
_LATEST_US = 4e15
"""Unix time in 2096. Up to here, a start and a length in nanoseconds add up within 64 bits."""

Thread = tuple[str, str]


def number(value: Any) -> float | None:
    """Some writers quote their numbers."""
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return result if math.isfinite(result) and not isinstance(value, bool) else None


def nanoseconds(microseconds: Any) -> int | None:
    """Exact, where multiplying a large float by 1000 would not be."""
    if type(microseconds) is int and abs(microseconds) < _LATEST_US:
        return microseconds * 1000
    if (value := number(microseconds)) is None or abs(value) >= _LATEST_US:
        return None
    if isinstance(microseconds, str) and abs(value) > 1:
        return round(Decimal(microseconds) * 1000)
    return int(value) * 1000 + round((value - int(value)) * 1000)


def identifier(value: Any) -> int:
    if type(value) is not int:
        value = NONE if value is None or (parsed := number(value)) is None else int(parsed)
    return int(value) if 0 <= value < 2**63 else NONE


def thread_of(event: Event) -> Thread:
    """Some writers put a point after a whole number."""
    return str(event.get("pid")).removesuffix(".0"), str(event.get("tid")).removesuffix(".0")
