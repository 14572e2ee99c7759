"""A table's columns, units and cells. Optiq prints two decimals, and compares values after rounding to them."""

import math
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from roofsweep.export.optiq.numbering import NumberedTable
from roofsweep.export.optiq.rows import COMMON_CATEGORY, MEMORY_CHART, PCT_OF_PEAK, PCT_OF_TIME, Row, TableNumber
from roofsweep.model import Metric, Scalar

_SMALLEST_SHOWN = 0.1
_SMALLEST_NORMAL, _INFINITY = sys.float_info.min, math.inf
_PREFIXES = {"G": 1e9, "M": 1e6, "k": 1e3, "": 1.0}
_SECONDS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_RATES = {"byte/s": "B/s", "b/s": "B/s", "flop/s": "FLOP/s", "op/s": "op/s", "inst/s": "inst/s"}

_AMD_TABLES_OF_VALUES = (MEMORY_CHART, (4, 1))
_STATISTICS = ("Avg", "Value", "Std Dev", "Min", "Q1", "Median", "Q3", "Max")
_NEWER_NAMES = {"Percent of Peak": PCT_OF_PEAK}
_UNSCALED = (PCT_OF_PEAK, PCT_OF_TIME)
# A raw counter has one for each of up to 128 channels, which would be as many columns.
_MOST_EXTRAS = 16

Cells = dict[str, float | None]
# What Optiq pairs rows by: table, entry and name.
_Pairing = tuple[TableNumber, int, str]


class Shown(NamedTuple):
    """A row as it is written. `factor` takes its values to `unit`."""

    name: str
    unit: str | None
    factor: float


def number(value: Scalar | None, factor: float = 1.0) -> float | None:
    """Optiq aborts on text and on subnormal numbers, and can crash on infinity."""
    if value is None or isinstance(value, str):
        return None
    scaled = value * factor
    if _SMALLEST_NORMAL <= scaled < _INFINITY or _SMALLEST_NORMAL <= -scaled < _INFINITY:
        return scaled
    return 0.0 if math.isfinite(scaled) else None


class Units:
    """Chooses one unit for a metric in all workloads, since Optiq's comparison does not look at units."""

    def __init__(self, tables: Iterable[NumberedTable]) -> None:
        self._least: dict[tuple[_Pairing, str | None], float] = defaultdict(lambda: math.inf)
        self._paired: dict[_Pairing, str] = {}
        for table in tables:
            for entry, row in enumerate(table.rows):
                if len(ladder := _ladder(row.definition.unit)) > 1:
                    largest, factor = ladder[0]
                    key = (table.number, entry, row.definition.name), largest
                    self._least[key] = min(self._least[key], _smallest(row) * factor)

    def shown(self, table: NumberedTable, entry: int) -> Shown:
        """A row that would be paired with one in another unit (a wave against a kernel) gets the unit in its name."""
        row = table.rows[entry]
        name, ladder = row.definition.name, _ladder(row.definition.unit)
        key, (largest, largest_factor) = (table.number, entry, name), ladder[0]
        smallest = self._least.get((key, largest), math.inf) / largest_factor
        unit, factor = next((step for step in ladder if smallest * step[1] >= _SMALLEST_SHOWN), ladder[-1])
        spelling = (unit or "").casefold()
        if row.metrics and self._paired.setdefault(key, spelling) != spelling:
            name = f"{name} [{unit or 'no unit'}]"
        return Shown(name, unit, factor)


@cache
def _ladder(unit: str | None) -> list[tuple[str | None, float]]:
    """The units that a value may be shown in, the largest first, each with its factor."""
    if rate := _RATES.get((unit or "").casefold()):
        return [(prefix + rate, 1 / size) for prefix, size in _PREFIXES.items()]
    if found := re.fullmatch(r"G((B|op)(/\w+)?)", unit or ""):
        return [(prefix + found[1], 1e9 / size) for prefix, size in _PREFIXES.items()]
    if found := re.fullmatch(r"s(/\w+)?", unit or ""):
        return [(name + (found[1] or ""), factor) for name, factor in _SECONDS.items()]
    return [(unit, 1.0)]


def _smallest(row: Row) -> float:
    """The smallest size among the row's main values, other than zero."""
    return min((abs(size) for metric in row.metrics.values() if (size := number(metric.value))), default=math.inf)


def main_column(table: NumberedTable, is_amd: bool) -> str:
    """Other profilers' values may be totals, which `Avg` would misname."""
    is_average = is_amd and table.number[0] < COMMON_CATEGORY and table.number not in _AMD_TABLES_OF_VALUES
    return "Avg" if is_average else "Value"


def cells(table: NumberedTable, row: Row, metric: Metric, main: str, factor: float) -> Cells:
    """The statistics that `metric` has, by column."""
    _, value, low, high, median, extra = metric
    found: Cells = {}
    # AMD's tables of quartiles have no mean: there the value is the median over again.
    if value is not None and (row.entry is None or value != median):
        found[main] = number(value, factor)
    if table.number == MEMORY_CHART:
        return found  # The chart would take any one of several.
    if low is not None:
        found["Min"] = number(low, factor)
    if high is not None:
        found["Max"] = number(high, factor)
    if median is not None:
        found["Median"] = number(median, factor)
    if extra and len(extra) <= _MOST_EXTRAS:
        for given, statistic in extra.items():
            name = _NEWER_NAMES.get(given, given)
            found.setdefault(name, number(statistic, 1.0 if name in _UNSCALED else factor))
    return found


def in_order(columns: Iterable[str]) -> list[str]:
    return sorted(columns, key=lambda name: _STATISTICS.index(name) if name in _STATISTICS else len(_STATISTICS))
