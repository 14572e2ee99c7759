"""Numbers as people read them. The database and the CSV files keep them whole, with no prefixes.

The page's core/format.js has the same formats, and tests/vectors/formats.json holds the two together.
"""

import math
from collections.abc import Iterable

MISSING = "N/A"

_PREFIXES = ("", "k", "M", "G", "T", "P", "E")
_LEAST_PCT = 0.001
_TIME_UNITS = ("ns", "µs", "ms", "s")


def is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and not math.isfinite(value))


def number(value: float | None, digits: int = 3) -> str:
    """To `digits` significant figures, but with every figure before the point."""
    if value is None or is_missing(value):
        return MISSING
    return f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e15 else f"{value:z.{digits}g}"


def prefixed(value: float | None, unit: str = "") -> str:
    """65M, or 1.55 TB/s."""
    if value is None or is_missing(value):
        return MISSING
    step = _thousands(value, len(_PREFIXES))
    return f"{number(value / 1000**step)}{' ' if unit else ''}{_PREFIXES[step]}{unit}"


def duration(ns: float | None) -> str:
    if ns is None or is_missing(ns):
        return MISSING
    step = _thousands(ns, len(_TIME_UNITS))
    return f"{number(ns / 1000**step)} {_TIME_UNITS[step]}"


def percent(value: float | None) -> str:
    if value is None or is_missing(value):
        return MISSING
    if 0 < abs(value) < _LEAST_PCT:
        return f"<{_LEAST_PCT}%" if value > 0 else f">-{_LEAST_PCT}%"
    return f"{value:.0f}%" if abs(value) >= 9.95 else f"{value:z.2g}%"


def ratio(value: float | None) -> str:
    """1.42x."""
    return MISSING if value is None or is_missing(value) else f"{_digits(value)}x"


def interval(low: float | None, high: float | None) -> str:
    if low is None or high is None or is_missing(low):
        return MISSING
    return f"{_digits(low)} to {_digits(high)}"


def reading(value: float | str | None) -> str:
    """A metric's value, which may be text. Counts up to a million keep every figure."""
    if isinstance(value, str):
        return value
    return prefixed(value) if value is not None and abs(value) >= 1e6 else number(value, 4)


def shown(value: float | str | None, unit: str | None) -> str:
    """A table's cell."""
    if isinstance(value, str) or not (unit == "ns" or (unit or "").startswith("%")):
        return reading(value)
    return duration(value) if unit == "ns" else percent(value)


def counted(count: int, noun: str) -> str:
    """1 run, 2 runs."""
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith(('ch', 's')) else 's'}"


def cut(text: str, longest: int) -> str:
    """The text on one line, without its end if it is too long."""
    line = " ".join(text.split())
    return line if len(line) <= longest else f"{line[: longest - 1].rstrip()}…"


def some(names: Iterable[str], conjunction: str = "and", most: int = 3) -> str:
    """a, b, c and 4 more. Each name counts once."""
    listed = list(dict.fromkeys(names))
    if len(listed) > most:
        listed[most:] = [f"{len(listed) - most:,} more"]
    return f"{', '.join(listed[:-1])} {conjunction} {listed[-1]}" if len(listed) > 1 else "".join(listed)


def _digits(value: float) -> str:
    """Near 1 the second decimal matters."""
    if 0.1 <= value < 9.995:
        return f"{value:.2f}"
    return f"{value:z.2g}" if value < 1 else f"{value:.1f}" if value < 99.95 else number(value)


def _thousands(value: float, steps: int) -> int:
    return next((step for step in range(steps) if abs(value) < 999.5 * 1000**step), steps - 1)


def roughly(seconds: float) -> str:
    """A wait: 40 s, 12 min, 3 h."""
    amount, unit = (
        (seconds, "s") if seconds < 90 else (seconds / 60, "min") if seconds < 9000 else (seconds / 3600, "h")
    )
    return f"{max(amount, 1):.0f} {unit}"
