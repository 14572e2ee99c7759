"""rocpd, the SQLite format of ROCm 7. It holds the program's environment, which is never read."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from roofsweep.errors import ReportError
from roofsweep.profilers.connection import connect, table_names
from roofsweep.profilers.ranges import Stretch
from roofsweep.profilers.rocprof.names import duration_between, kernel_name
from roofsweep.profilers.rocprofv3.records import Agent, Dispatch, Process, is_range, range_thread, setup

_CURE = "Copy it again, or profile again."
_LAUNCH = ("guid", "pid", "name", "start", "end", "dispatch_id", "agent_abs_index", "stack_id")
_SETUP = (
    "grid_x", "grid_y", "grid_z", "workgroup_x", "workgroup_y", "workgroup_z",
    "lds_size", "scratch_size", "vgpr_count", "accum_vgpr_count", "sgpr_count",
)  # fmt: skip


def read_rocpd(path: Path) -> list[Process]:
    """A database that `rocpd merge` made holds several processes."""
    with connect(path, _CURE) as db:
        if not {"name", "start", "end"} <= _columns(db, "kernels"):
            raise ReportError(path, f"it lacks rocpd's view `kernels`, so it is unfinished or too new. {_CURE}")
        try:
            return _processes(path, db)
        except (TypeError, ValueError) as error:
            raise ReportError(path, f"it holds something else where a number belongs. {_CURE}") from error


def discard_environment(path: Path) -> None:
    """The tool has no option to leave it out. Raises sqlite3.Error."""
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA secure_delete = ON")
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'rocpd_info_process*'")
        for (table,) in tables.fetchall():
            if "environment" in _columns(db, table):
                db.execute(f"UPDATE `{table}` SET environment = '{{}}'")


def _processes(path: Path, db: sqlite3.Connection) -> list[Process]:
    found: dict[tuple[object, object], Process] = {}
    for row in _rows(db, "kernels", *_LAUNCH, *_SETUP):
        guid, pid, name, start, end, number, agent, call = row[:8]
        if (process := found.get((guid, pid))) is None:
            process = found[guid, pid] = Process(path, agents=_agents(db, guid))
        shape = setup(row[8:11], row[11:14], *row[14:])
        duration = duration_between(start, end)
        process.dispatches.append(
            Dispatch(kernel_name(str(name or "")), duration, int(start or 0), int(number or 0), agent, call, shape)
        )
    for guid, pid, host, command in _rows(db, "processes", "guid", "pid", "hostname", "command"):
        if process := found.get((guid, pid)):
            process.host, process.command = host, command
    _add_regions(db, found)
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
        if not (process := processes.get((guid, pid))) or start is None or end is None:
            continue
        if is_range(str(category)):
            stretch = Stretch(int(start), int(end), range_thread(str(name), thread))
            process.add_range(str(_object(more).get("message") or name), stretch, call)
        elif call and call in wanted[guid, pid]:
            process.calls[call] = Stretch(int(start), int(end), thread)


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
