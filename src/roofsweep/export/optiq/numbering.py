"""Ids for the rows of all workloads. Optiq's comparison pairs the rows that have the same id and name."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

from roofsweep.export.optiq.rows import COMMON_CATEGORY, Row, TableNumber
from roofsweep.model import MetricDefinition

# Optiq finds a table's columns by the prefix of its id, so table 1 would gain those of tables 10 to 19.
_TABLES_PER_CATEGORY = 9


class NumberedTable(NamedTuple):
    """A row's entry number is its position: Optiq takes names by position and values by number."""

    number: TableNumber
    category: str
    title: str
    rows: list[Row]


def number_tables(workloads: Sequence[tuple[str, Sequence[Row]]]) -> list[list[NumberedTable]]:
    """Takes each workload's profiler and rows. Only the common tables share their ids between profilers."""
    titles = _place_own_tables(workloads)
    grouped = [_by_table(rows) for _, rows in workloads]
    registers: dict[tuple[str | None, TableNumber], _Register] = defaultdict(_Register)

    def register(profiler: str, table: TableNumber) -> _Register:
        return registers[None if table[0] == COMMON_CATEGORY else profiler, table]

    for (profiler, _), tables in zip(workloads, grouped, strict=True):
        for table, rows in tables.items():
            register(profiler, table).reserve(rows)
    return [
        [_table(table, register(profiler, table).arrange(rows), rows[0], titles) for table, rows in tables.items()]
        for (profiler, _), tables in zip(workloads, grouped, strict=True)
    ]


def _table(number: TableNumber, rows: list[Row], sample: Row, titles: dict[int, str]) -> NumberedTable:
    section, subsection = sample.definition.section, sample.definition.subsection
    return NumberedTable(number, titles.get(number[0], section), subsection or section, rows)


def _by_table(rows: Iterable[Row]) -> dict[TableNumber, list[Row]]:
    tables = defaultdict(list)
    for row in rows:
        if row.table:
            tables[row.table].append(row)
    return dict(sorted(tables.items()))


def _place_own_tables(workloads: Sequence[tuple[str, Sequence[Row]]]) -> dict[int, str]:
    """Gives a table to each row that has none, and returns the titles of the new categories."""
    sections: dict[tuple[str, str], dict[str | None, list[Row]]] = defaultdict(lambda: defaultdict(list))
    taken: set[tuple[str, str]] = set()
    highest = COMMON_CATEGORY
    for profiler, rows in workloads:
        for row in rows:
            if row.table:
                taken.add((profiler, row.definition.section))
                highest = max(highest, row.table[0])
            else:
                sections[profiler, row.definition.section][row.definition.subsection].append(row)
    titles = {}
    for (profiler, section), subsections in sections.items():
        for position, placed in enumerate(subsections.values()):
            if position % _TABLES_PER_CATEGORY == 0:
                highest += 1
                choices = (section if number == 1 else f"{section} ({number})" for number in count(1))
                titles[highest] = next(title for title in choices if (profiler, title) not in taken)
                taken.add((profiler, titles[highest]))
            for row in placed:
                row.table = highest, position % _TABLES_PER_CATEGORY + 1
    return titles


class _Register:
    """The entry numbers of one table, over all the workloads that have it."""

    def __init__(self) -> None:
        self._entries: dict[str, list[int]] = defaultdict(list)
        self._definitions: dict[int, MetricDefinition] = {}
        self._size = 0

    def reserve(self, rows: Iterable[Row]) -> None:
        """AMD's numbers move between architectures and versions, so a name may come to have several."""
        for row in rows:
            if row.entry is not None and row.metrics:
                self._add(row.entry, row.definition)

    def arrange(self, rows: Sequence[Row]) -> list[Row]:
        """One workload's rows by entry number, with an empty row in each gap."""
        placed: dict[int, Row] = {}
        for row in sorted(rows, key=lambda row: row.entry is None):
            wanted = [row.entry, *self._entries[row.definition.name]]
            entry = next((entry for entry in wanted if entry is not None and entry not in placed), None)
            placed[self._add(self._size, row.definition) if entry is None else entry] = row
        names = {row.definition.name for row in rows}
        return [placed.get(entry) or self._gap(entry, names) for entry in range(max(placed) + 1)]

    def _add(self, entry: int, definition: MetricDefinition) -> int:
        if entry not in self._entries[definition.name]:
            self._entries[definition.name].append(entry)
        self._definitions.setdefault(entry, definition)
        self._size = max(self._size, entry + 1)
        return entry

    def _gap(self, entry: int, names: set[str]) -> Row:
        """An empty row. It takes the name that other workloads have at this entry, unless this one uses that name."""
        definition = self._definitions.get(entry)
        if definition is None or definition.name in names:
            return Row(MetricDefinition("", "(not collected)"))
        names.add(definition.name)
        return Row(definition)
