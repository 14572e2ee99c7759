"""Tells apart the runs whose output was appended to one file. The ranks of one run also print a table each."""

import re
from itertools import groupby, pairwise
from typing import NamedTuple

from roofsweep.profilers.ncu.collecting.failures import error_lines
from roofsweep.profilers.ncu.formats.csv_layouts import CsvLaunch

_CONNECTED = re.compile(r"==PROF== Connected to process (\d+)")


class Printed(NamedTuple):
    """One run, with ncu's `errors`. `is_guessed` says that its tables were taken as ranks only by their devices."""

    rows: list[CsvLaunch]
    errors: list[str]
    is_guessed: bool


def runs_in(rows: list[CsvLaunch], text: str) -> list[Printed]:
    """ncu prints its errors before its results, so those after a run's first table belong to the next, if any."""
    lines = text.split("\n")
    connections = [
        (number, found[1])
        for number, line in enumerate(lines, 1)
        if "==" in line and (found := _CONNECTED.search(line))
    ]
    runs: list[list[CsvLaunch]] = []
    for _, group in groupby(rows, lambda row: row.table):
        table = list(group)
        if runs and _goes_on(runs[-1], table[0], connections):
            runs[-1] += table
        else:
            runs.append(table)
    starts = [0]
    for earlier, later in pairwise(runs):
        between = [number for number, _ in connections if earlier[-1].line < number < later[0].line]
        starts.append(between[0] if between else earlier[-1].line)
    ends = [*starts[1:], len(lines)]
    return [
        Printed(run, error_lines("\n".join(lines[start:end])), not connections and _has_several_places(run))
        for run, start, end in zip(runs, starts, ends, strict=True)
    ]


def _goes_on(run: list[CsvLaunch], first: CsvLaunch, connections: list[tuple[int, str]]) -> bool:
    """Ranks are all connected before any has ended. Without such lines, they are known by having a device each."""
    process = first.columns.get("Process ID")
    if connected := [number for number, own in connections if own == process and number < first.line]:
        return connected[-1] < run[0].line
    is_numbered_on = first.columns.get("ID") not in (None, run[0].columns.get("ID"))
    if is_numbered_on and process == run[-1].columns.get("Process ID"):
        return True
    return all(_place(row) != _place(first) for row in run)


def _has_several_places(run: list[CsvLaunch]) -> bool:
    return len({row.table for row in run}) > 1 and len(set(map(_place, run))) > 1


def _place(row: CsvLaunch) -> tuple[str | None, str | None]:
    return row.columns.get("Host Name"), row.columns.get("Device")
