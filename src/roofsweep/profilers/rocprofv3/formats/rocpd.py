"""rocpd, the SQLite format of ROCm 7. It holds the program's environment, which is never read."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from sys import intern
from typing import Any

from roofsweep.errors import ReportError
from roofsweep.profilers.connection import connect, table_names
from roofsweep.profilers.ranges import Stretch
from roofsweep.profilers.rocprof.names import duration_between, kernel_name
from roofsweep.profilers.rocprofv3.records import Agent, Copy, Dispatch, OnHost, Process, is_call, is_range, lane, setup
from roofsweep.profilers.transfers import Allocation

_CURE = "Copy it again, or profile again."
_LAUNCH = ("guid", "pid", "name", "start", "end", "dispatch_id", "agent_abs_index", "stack_id")
_SETUP = (
    "grid_x", "grid_y", "grid_z", "workgroup_x", "workgroup_y", "workgroup_z",
    "lds_size", "scratch_size", "vgpr_count", "accum_vgpr_count", "sgpr_count",
)  # fmt: skip


def read_rocpd(path: Path, with_events: bool) -> list[Process]:
    """A database that `rocpd merge` made holds several processes."""
    with connect(path, _CURE) as db:
        if not {"name", "start", "end"} <= _columns(db, "kernels"):
            raise ReportError(path, f"it lacks rocpd's view `kernels`, so it is unfinished or too new. {_CURE}")
        try:
            return _processes(path, db, with_events)
        except (TypeError, ValueError, OverflowError) as error:
            raise ReportError(path, f"it holds something else where a number belongs. {_CURE}") from error


def discard_environment(path: Path) -> None:
    """The tool has no option to leave it out. Raises sqlite3.Error."""
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA secure_delete = ON")
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'rocpd_info_process*'")
        for (table,) in tables.fetchall():
            if "environment" in _columns(db, table):
                db.execute(f"UPDATE `{table}` SET environment = '{{}}'")


def _processes(path: Path, db: sqlite3.Connection, with_events: bool) -> list[Process]:
    found: dict[tuple[object, object], Process] = {}
    for row in _rows(db, "kernels", *_LAUNCH, *_SETUP, "stream_id", "queue_id"):
        guid, pid, name, start, end, number, agent, call = row[:8]
        if (process := found.get((guid, pid))) is None:
            process = found[guid, pid] = Process(path, agents=_agents(db, guid), keeps_events=with_events)
            process.pid = None if pid is None else str(pid)
        shape = setup(row[8:11], row[11:14], *row[14:-2])
        times = duration_between(start, end), int(start or 0)
        process.dispatches.append(
            Dispatch(kernel_name(str(name or "")), *times, int(number or 0), agent, call, shape, 1, lane(*row[-2:]))
        )
    for guid, pid, host, command in _rows(db, "processes", "guid", "pid", "hostname", "command"):
        if process := found.get((guid, pid)):
            process.host, process.command = host, command
    _add_regions(db, found)
    if with_events:
        _add_memory_records(db, found)
    counts = _rows(db, "counters_collection", "guid", "pid", "dispatch_id", "counter_name", "value")
    for guid, pid, number, counter, value in counts:
        if (process := found.get((guid, pid))) and value is not None:
            process.add_count(number, str(counter), float(value))
    processes = list(found.values()) or [Process(path)]
    if "rocpd_kernel_dispatch" in table_names(db):
        # The view's joins drop a launch whose symbol, queue or thread was not recorded.
        (recorded,) = db.execute("SELECT count(*) FROM rocpd_kernel_dispatch").fetchone()
        processes[0].lost = max(recorded - sum(len(process.dispatches) for process in processes), 0)
    return processes


def _add_regions(db: sqlite3.Connection, processes: dict[tuple[object, object], Process]) -> None:
    """A range is named for its ROCTx function, and has its message beside it."""
    wanted = {key: {dispatch.call for dispatch in process.dispatches} for key, process in processes.items()}
    columns = ("guid", "pid", "category", "name", "tid", "start", "end", "stack_id", "extdata")
    for guid, pid, category, name, thread, start, end, call, more in _rows(db, "regions", *columns):
        if not (process := processes.get((guid, pid))) or not isinstance(start, int):
            continue
        if is_range(str(category)):
            message = str(_object(more).get("message") or name)
            if isinstance(end, int):
                process.add_range(message, Stretch(start, end, thread), call, str(name))
            elif process.keeps_events and end is None:
                process.on_host.append(OnHost("range", message, thread, start, None))
        elif isinstance(end, int):
            if call and call in wanted[guid, pid]:
                process.calls[call] = Stretch(start, end, thread)
            if process.keeps_events and is_call(str(category)):
                process.on_host.append(OnHost("call", intern(str(name)), thread, start, end, call))


def _add_memory_records(db: sqlite3.Connection, processes: dict[tuple[object, object], Process]) -> None:
    columns = ("guid", "pid", "name", "start", "end", "src_agent_abs_index", "dst_agent_abs_index", "stream_id")
    for guid, pid, name, start, end, source, target, stream, call, size in _rows(
        db, "memory_copies", *columns, "stack_id", "size"
    ):
        if process := processes.get((guid, pid)):
            process.copies.append(Copy(str(name), start, end, source, target, lane(stream), call, size))
    columns = ("guid", "pid", "type", "level", "start", "agent_abs_index", "address", "size")
    for guid, pid, kind, level, start, agent, address, size, call in _rows(
        db, "memory_allocations", *columns, "stack_id"
    ):
        # The other levels are ranges of addresses, and the runtime's own scratch.
        if level == "REAL" and (process := processes.get((guid, pid))):
            process.allocations.append((agent, Allocation(start, "", address, size, kind == "FREE", call)))


def _agents(db: sqlite3.Connection, guid: object) -> dict[int | None, Agent]:
    rows = _rows(db, "rocpd_info_agent", "guid", "absolute_index", "name", "product_name", "extdata")
    return {
        index: {"name": name, "product_name": product} | _object(more)
        for own, index, name, product, more in rows
        if own == guid
    }


def _object(text: object) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(str(text)), dict):
            return found
    return {}


def _columns(db: sqlite3.Connection, view: str) -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", (view,))}


def _rows(db: sqlite3.Connection, view: str, *columns: str) -> Iterator[tuple[Any, ...]]:
    """A column that this version lacks is NULL, and a view that it lacks is empty."""
    if not (present := _columns(db, view)):
        return iter(())
    return db.execute(f"SELECT {', '.join(f'`{name}`' if name in present else 'NULL' for name in columns)} FROM {view}")
