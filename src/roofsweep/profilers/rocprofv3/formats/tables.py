"""The CSV files of rocprofv3 and of legacy rocprof."""

import math
import re
from collections.abc import Callable, Sequence
from functools import cache
from operator import itemgetter
from pathlib import Path
from sys import intern

from roofsweep.errors import ReportError
from roofsweep.profilers.grouping import UNTIMED
from roofsweep.profilers.ranges import Stretch
from roofsweep.profilers.rocprof.formats.csvfile import CsvFile, column_key, open_csv
from roofsweep.profilers.rocprof.names import duration_between, kernel_name
from roofsweep.profilers.rocprofv3.records import (
    Agent,
    Copy,
    Dispatch,
    OnHost,
    Process,
    Setup,
    is_call,
    is_range,
    lane,
    setup,
)
from roofsweep.profilers.transfers import Allocation

TOTALS = ("totaldurationns", "durationnsec")
# Under each: today's column, then those of ROCm 6 and of legacy rocprof.
_FIELDS = {
    "name": ("kernelname", "name", "function"),
    "start": ("starttimestamp", "beginns"),
    "end": ("endtimestamp", "endns"),
    "number": ("dispatchid", "index", "correlationid"),
    "call": ("correlationid",),
    "agent": ("agentid", "gpuid"),
    "process": ("guid", "processid", "pid"),
    "thread": ("threadid",),
    "total": TOTALS,
}
_RESOURCES = (
    ("ldsblocksize", "groupsegmentsize", "lds"),
    ("scratchsize", "privatesegmentsize", "scr"),
    ("vgprcount", "archvgpr", "vgpr"),
    ("accumvgprcount", "accumvgpr"),
    ("sgprcount", "sgpr"),
)


class _Table:
    """Cells by their meaning. A column that the file lacks is an empty cell."""

    def __init__(self, file: CsvFile) -> None:
        self.file = file
        self.keys = [column_key(title) for title in file.header]

    def place(self, *spellings: str) -> int | None:
        return next((self.keys.index(key) for key in spellings if key in self.keys), None)

    def cell(self, field: str) -> Callable[[Sequence[str]], str]:
        at = self.place(*_FIELDS.get(field, (field,)))
        return (lambda row: "") if at is None else itemgetter(at)

    def whole(self, cell: str) -> int | None:
        if cell.isdecimal() and len(cell) < 30:
            return int(cell)
        number = self.file.timestamp(cell)
        return None if number is None else int(number)

    def lanes(self) -> Callable[[Sequence[str]], str]:
        stream, queue = self.cell("streamid"), self.cell("queueid")
        named = cache(lambda *cells: lane(*map(self.whole, cells)))
        return lambda row: named(stream(row), queue(row))

    def setups(self) -> Callable[[Sequence[str]], Setup]:
        sizes = [[self.place(f"{kind}size{axis}") for axis in "xyz"] for kind in ("grid", "workgroup")]
        if None in sizes[0]:
            sizes = [[self.place("gridsize", "grd")], [self.place("workgroupsize", "wgr")]]
        places, axes = [*sizes[0], *sizes[1], *(self.place(*keys) for keys in _RESOURCES)], len(sizes[0])

        @cache
        def parse(*cells: str) -> Setup:
            numbers = tuple(map(self.whole, cells))
            return setup(numbers[:axes], numbers[axes : 2 * axes], *numbers[2 * axes :])

        return lambda row: parse(*["" if at is None else row[at] for at in places])


def read_launches(path: Path, *, may_be_untimed: bool = False) -> list[Process]:
    """A kernel trace, a counter collection, which repeats a launch for each counter, or legacy rocprof's results."""
    with open_csv(path, ("kernelname",)) as file:
        table = _Table(file)
        if not may_be_untimed and None in (table.place(*_FIELDS["start"]), table.place(*_FIELDS["end"])):
            raise ReportError(
                path,
                "it has no start and end timestamps, so it holds no durations. "
                "Profile again with `rocprofv3 --kernel-trace`, or with `rocprof --stats`.",
            )
        return _launches(table) or [Process(path)]


def _launches(table: _Table) -> list[Process]:
    name, start, end, number, call, agent, owner, counter, value = map(
        table.cell, ("name", "start", "end", "number", "call", "agent", "process", "countername", "countervalue")
    )
    is_stacked, is_legacy, setup_of = "countername" in table.keys, "beginns" in table.keys, table.setups()
    # Legacy rocprof has a column for each counter, between `obj` and the times.
    counted = (
        range(table.keys.index("obj") + 1, table.place("dispatchns", "beginns") or 0) if "obj" in table.keys else ()
    )
    agent_number, lane_of = cache(_agent_number), table.lanes()
    processes: dict[str, Process] = {}
    seen: set[tuple[str, int]] = set()
    for row in table.file:
        if not any(map(str.isalnum, name(row))):
            if table.whole(end(row)) is None:
                continue
            raise table.file.error("names no kernel")
        if (process := processes.get(owner(row))) is None:
            process = processes[owner(row)] = Process(table.file.path, key=owner(row), is_legacy=is_legacy)
        turn = table.whole(number(row)) or 0
        for at in counted:
            process.add_count(turn, table.file.header[at], table.file.number(row[at]))
        if is_stacked:
            process.add_count(turn, counter(row).strip(), table.file.number(value(row)))
            if (owner(row), turn) in seen:
                continue
            seen.add((owner(row), turn))
        began = table.whole(start(row))
        duration = duration_between(began, table.whole(end(row)))
        gpu, made_by = agent_number(agent(row)), table.whole(call(row))
        process.dispatches.append(
            Dispatch(kernel_name(name(row)), duration, began or 0, turn, gpu, made_by, setup_of(row), 1, lane_of(row))
        )
    return list(processes.values())


def _agent_number(cell: str) -> int | None:
    """`4` or `Agent 4`. With --agent-index type-relative it is `GPU 0`, which counts from -1 down."""
    if not (found := re.search(r"\d{1,20}", cell)):
        return None
    return -1 - int(found[0]) if "GPU" in cell.upper() else int(found[0])


def read_totals(path: Path) -> list[Process]:
    with open_csv(path, TOTALS) as file:
        table = _Table(file)
        name, calls, total = map(table.cell, ("name", "calls", "total"))
        process = Process(path, is_totals=True, is_legacy=table.place("minns", "minnsec") is None)
        for row in file:
            launches, ns = table.whole(calls(row)), file.number(total(row))
            if not launches or launches < 0:
                raise file.error(f"has '{calls(row)[:40]}' for the number of calls")
            duration = ns if 0 < ns < math.inf else UNTIMED
            process.dispatches.append(Dispatch(kernel_name(name(row)), duration, launches=launches))
    *kernels, last = process.dispatches or [Dispatch("", 0)]
    if last.name.lower() in ("total", "sum") and last.launches == sum(kernel.launches for kernel in kernels):
        # A spreadsheet's own row.
        process.dispatches = kernels
    return [process]


def read_agents(path: Path) -> dict[int | None, Agent]:
    """By each number that `Agent_Id` may hold: the logical node's by default, and from -1 down for GPUs alone."""
    with open_csv(path, ("agenttype",)) as file:
        table = _Table(file)
        rows = [row for row in file if table.cell("agenttype")(row).strip().upper() == "GPU"]
        agents: dict[int | None, Agent] = {}
        for column in ("nodeid", "logicalnodeid"):
            for place, row in enumerate(rows):
                described = dict(zip(map(str.lower, file.header), row, strict=True))
                agents[table.whole(table.cell(column)(row))] = agents[-1 - place] = described
    return agents


def add_calls(path: Path, processes: Sequence[Process]) -> None:
    """From a trace of ROCTx or of an API. Only `rocpd convert` puts several processes in one."""
    with open_csv(path, ("domain", "category")) as file:
        table = _Table(file)
        name, start, end, call, thread, owner = map(table.cell, ("name", "start", "end", "call", "thread", "guid"))
        domain = table.cell("domain" if "domain" in table.keys else "category")
        by_guid = {process.key: process for process in processes}
        wanted = {dispatch.call for process in processes for dispatch in process.dispatches}
        for row in file:
            process = processes[0] if len(processes) == 1 else by_guid.get(owner(row))
            made, marks = table.whole(call(row)), is_range(domain(row))
            if not process or not (marks or made in wanted or process.keeps_events):
                continue
            began, ended, by = table.whole(start(row)), table.whole(end(row)), table.whole(thread(row))
            stretch = Stretch(began or 0, ended or 0, by)
            if marks:
                process.add_range(name(row), stretch, made)
            elif made and made in wanted:
                process.calls[made] = stretch
            if process.keeps_events and (ended is None if marks else is_call(domain(row))):
                process.on_host.append(
                    OnHost("range" if marks else "call", intern(name(row)), by, began, ended, None if marks else made)
                )


def add_memory_records(path: Path, processes: Sequence[Process]) -> None:
    """From a trace of copies, which does not give their bytes, or of allocations."""
    with open_csv(path, ("correlationid",)) as file:
        table = _Table(file)
        start, end, call, owner, lane_of = *map(table.cell, ("start", "end", "call", "guid")), table.lanes()
        direction, source, target = map(table.cell, ("direction", "sourceagentid", "destinationagentid"))
        operation, agent, address, size = map(table.cell, ("operation", "agent", "address", "allocationsize"))
        by_guid = {process.key: process for process in processes}
        for row in file:
            if not (process := processes[0] if len(processes) == 1 else by_guid.get(owner(row))):
                continue
            began, made = table.whole(start(row)) or 0, table.whole(call(row))
            if direction(row):
                agents = _agent_number(source(row)), _agent_number(target(row))
                process.copies.append(
                    Copy(direction(row), began, table.whole(end(row)) or 0, *agents, lane_of(row), made)
                )
            elif address(row) and "VMEM" not in operation(row):
                is_free = "FREE" in operation(row)
                allocation = Allocation(began, "", address(row).strip(), table.whole(size(row)), is_free, made)
                process.allocations.append((_agent_number(agent(row)), allocation))
