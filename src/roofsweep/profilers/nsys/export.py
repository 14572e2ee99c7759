"""The tables of a SQLite export. One with no rows is left out, and releases differ in columns. Standard library only.

An export holds its author's environment, so nothing is read of it but what is named here.
"""

import math
import re
import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, cast

from roofsweep.errors import ReportError
from roofsweep.profilers.connection import connect
from roofsweep.profilers.grouping import UNTIMED
from roofsweep.profilers.ranges import Stretch
from roofsweep.profilers.timestamps import LATEST_NS, is_true

REPORT_SUFFIXES = (".nsys-rep", ".qdrep", ".qdstrm")
KERNELS = "CUPTI_ACTIVITY_KIND_KERNEL"
GRAPHS = "CUPTI_ACTIVITY_KIND_GRAPH_TRACE"
CALLS = "CUPTI_ACTIVITY_KIND_RUNTIME"
COPIES = "CUPTI_ACTIVITY_KIND_MEMCPY"
FILLS = "CUPTI_ACTIVITY_KIND_MEMSET"
ALLOCATIONS = "CUDA_GPU_MEMORY_USAGE_EVENTS"
SAMPLES, SAMPLED_METRICS = "GPU_METRICS", "TARGET_INFO_GPU_METRICS"
VERSION_TABLES = ("META_DATA_EXPORT", "EXPORT_META_DATA")
SYSTEM_NAMES = ("Hostname", "NvDriverVersion")

_CURE = "Copy it again, or make it again with `nsys export --type sqlite`."
_THREAD_BITS = 24
_ID_MASK = (1 << _THREAD_BITS) - 1
_PUSH_POP, _START_END = 59, 60
_ROWS_AT_ONCE = 256
# SQLite sorts text above every number, so this refuses text too.
_IS_TIMED = f"start > 0 AND end BETWEEN start AND {LATEST_NS}"
# PyTorch's emit_nvtx numbers every range.
_NUMBERING = re.compile(r", (?:stashed )?(?:seq|op_id|sizes) ?=.*", re.DOTALL)


class Setup(NamedTuple):
    """What many launches share."""

    name: str
    grid: tuple[int, ...] | None = None
    block: tuple[int, ...] | None = None
    registers: int | None = None
    shared_bytes: int | None = None
    stream: int | None = None


class Launches(NamedTuple):
    """In launch order. `setup_of` has positions in `setups`, and `calls` the ids of the calls that launched them.

    `starts_ns` has 0 for a launch whose start or end cannot be true.
    """

    setups: list[Setup]
    setup_of: list[int]
    durations_ns: list[float]
    calls: Sequence[int] = ()
    starts_ns: Sequence[int] = ()


class Calls(NamedTuple):
    """A file's runtime calls. `kind_of` has positions in `kinds`, each a `globalTid` and a name.

    The duration is -1 where the start or the end cannot be true.
    """

    kinds: list[tuple[int | None, str]]
    kind_of: "array[int]"
    starts_ns: "array[int]"
    durations_ns: "array[int]"
    ids: "array[int]"


class NamedRange(NamedTuple):
    """A push/pop range belongs to its thread, and a start/end range to the process. `end` is None if never closed."""

    name: str
    start: int
    end: int | None
    thread: int
    is_push_pop: bool


def pid_of(global_id: int | None) -> int:
    return (global_id or 0) >> _THREAD_BITS & _ID_MASK


def tid_of(global_id: int | None) -> int:
    return (global_id or 0) & _ID_MASK


def exports_in(folder: Path) -> dict[Path, int]:
    """A run's exports, in the order of the ranks that their names give."""
    ranks = {path: int(re.sub(r"^rank-(\d+)-.*|.+", r"\1", path.name) or 0) for path in folder.glob("*.sqlite")}
    return dict(sorted(ranks.items(), key=lambda item: item[::-1]))


@contextmanager
def opened(path: Path) -> Iterator["Export"]:
    with connect(path, _CURE) as db:
        try:
            yield Export(db)
        except (TypeError, OverflowError) as error:
            raise ReportError(path, f"a column holds values of the wrong kind ({error}). {_CURE}") from error


class Export:
    """A process is known by its `globalPid`, which is its threads' `globalTid` without their low bits."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
        self._string = cache(self._look_up)

    def columns(self, table: str) -> set[str]:
        return {name for (name,) in self._db.execute("SELECT name FROM pragma_table_info(?)", [table])}

    def rows(self, table: str, columns: Sequence[str], rest: str = "", *values: object) -> Iterable[Any]:
        """A column that this release lacks is NULL, and a table that it lacks is empty."""
        if not (present := self.columns(table)):
            return []
        named = ", ".join(f'"{column}"' if column in present else f'NULL AS "{column}"' for column in columns)
        return self._db.execute(f"SELECT {named} FROM {table} {rest}", values)

    def places(self) -> list[tuple[int | None, int | None]]:
        """Each process and device that ran a kernel, or a graph that was traced whole."""
        found: set[tuple[int | None, int | None]] = set()
        for table in {KERNELS, GRAPHS} & self.tables:
            columns = self._or_null(table, "globalPid", "deviceId")
            found.update(self._db.execute(f"SELECT DISTINCT {columns} FROM {table}"))
        return sorted(found, key=lambda place: (place[1] or 0, place[0] or 0))

    def launches(self, process: int | None, device: int | None) -> Launches:
        found = Launches([], [], [], calls := array("q"), starts_ns := array("q"))
        if KERNELS not in self.tables:
            return found
        present = self.columns(KERNELS)
        name = next((column for column in ("demangledName", "shortName") if column in present), "name")
        shape = [f"{what}{axis}" for what in ("grid", "block") for axis in "XYZ"]
        resources = ("registersPerThread", "staticSharedMemory", "dynamicSharedMemory", "streamId")
        cursor = self._db.execute(
            f"SELECT CASE WHEN end > start THEN 1.0 * (end - start) END, "
            f"CASE WHEN {_IS_TIMED} AND end > start THEN CAST(start AS INTEGER) ELSE 0 END, "
            f"ifnull({self._or_null(KERNELS, 'correlationId')}, -1), {name}, "
            f"{self._or_null(KERNELS, *shape, *resources)} FROM {KERNELS} "
            f"WHERE ({self._or_null(KERNELS, 'globalPid', 'deviceId')}) IS (?, ?) ORDER BY start",
            (process, device),
        )
        known: dict[tuple[Any, ...], int] = defaultdict(count().__next__)
        while rows := cursor.fetchmany(_ROWS_AT_ONCE):
            durations_ns, own_starts, own_calls, *setups = zip(*rows, strict=True)
            found.durations_ns.extend([ns or UNTIMED for ns in durations_ns])
            starts_ns.extend(own_starts)
            calls.extend(own_calls)
            found.setup_of.extend(map(known.__getitem__, zip(*setups, strict=True)))
        found.setups.extend(map(self._setup, known))
        return found

    @cached_property
    def calls(self) -> Calls:
        found = Calls([], array("i"), array("q"), array("q"), array("q"))
        if not {"start", "end"} <= self.columns(CALLS):
            return found
        cursor = self._db.execute(
            "SELECT ifnull(CAST(start AS INTEGER), 0), "
            f"CASE WHEN {_IS_TIMED} THEN CAST(end - start AS INTEGER) ELSE -1 END, "
            f"ifnull(nullif(CAST({self._or_null(CALLS, 'correlationId')} AS INTEGER), 0), -1), "
            f"{self._or_null(CALLS, 'globalTid', 'nameId')} FROM {CALLS}"
        )
        known: dict[tuple[Any, ...], int] = defaultdict(count().__next__)
        while rows := cursor.fetchmany(_ROWS_AT_ONCE):
            starts_ns, durations_ns, ids, *kinds = zip(*rows, strict=True)
            found.starts_ns.extend(starts_ns)
            found.durations_ns.extend(durations_ns)
            found.ids.extend(ids)
            found.kind_of.extend(map(known.__getitem__, zip(*kinds, strict=True)))
        found.kinds.extend((_whole(thread), self._string(name) or "(unnamed)") for thread, name in known)
        return found

    @cached_property
    def named_ranges(self) -> list[NamedRange]:
        columns = ("start", "end", "eventType", "globalTid", "text", "textId")
        rest = f"WHERE eventType IN ({_PUSH_POP}, {_START_END}) AND typeof(globalTid) = 'integer' AND start NOT NULL"
        names: dict[str, str] = {}
        found = []
        for start, end, kind, thread, text, text_id in self.rows("NVTX_EVENTS", columns, rest):
            if name := _NUMBERING.sub("", str(text or self._string(text_id) or "")):
                found.append(NamedRange(names.setdefault(name, name), start, end, thread, kind == _PUSH_POP))
        return found

    def whole_graphs(self, process: int | None, device: int | None) -> list[tuple[int, int]]:
        """The duration and the call of each launch of a graph whose kernels were not recorded."""
        rows = self.rows(GRAPHS, ("start", "end", "correlationId", "globalPid", "deviceId"))
        return [
            (end - start if is_true(start, end) else 0, call or -1)
            for start, end, call, *place in rows
            if place == [process, device]
        ]

    def ranges(self, process: int | None) -> list[tuple[str, Stretch]]:
        return [
            (name, Stretch(start, math.inf if end is None else end, thread if is_push_pop else None))
            for name, start, end, thread, is_push_pop in self.named_ranges
            if _belongs(thread, process)
        ]

    def call_places(self, process: int | None, calls: Sequence[int]) -> tuple[Sequence[int], list[int | None]]:
        """When each of these calls was made, and on which thread. The thread is None if it was not recorded."""
        slots = dict(zip(calls, count(), strict=False))
        starts, threads = array("q", [0]) * len(calls), cast("list[int | None]", [None] * len(calls))
        own = [thread if _belongs(thread, process) else None for thread, _ in self.calls.kinds]
        for call, start, kind in zip(self.calls.ids, self.calls.starts_ns, self.calls.kind_of, strict=True):
            if own[kind] is not None and call >= 0 and (slot := slots.get(call)) is not None:
                starts[slot], threads[slot] = start, own[kind]
        if len(slots) == len(calls):
            return starts, threads
        # The kernels of a graph share one call.
        return [starts[slots[call]] for call in calls], [threads[slots[call]] for call in calls]

    def lifetime(self, process: int | None) -> tuple[int, int]:
        """The times at which the process first and last did anything with CUDA."""
        spans = [
            self._db.execute(
                f"SELECT min(start), max(end) FROM {table} WHERE {owner} >> {_THREAD_BITS} IS ? >> {_THREAD_BITS}",
                [process],
            ).fetchone()
            for table, owner in ((KERNELS, "globalPid"), (CALLS, "globalTid"))
            if owner in self.columns(table)
        ]
        times = [time for span in spans for time in span if time is not None] or [0]
        return min(times), max(times)

    def gpu_of(self, process: int | None, device: int | None) -> int | None:
        """The host's number for what a process calls `device`."""
        rows = self.rows("TARGET_INFO_CUDA_DEVICE", ("pid", "cudaId", "gpuId"))
        return next((gpu for *own, gpu in rows if own == [pid_of(process), device]), device)

    def began_after(self, process: int | None, call: int) -> bool:
        """Whether calls were recorded, and none as early as this one."""
        if call < 0 or not {"correlationId", "globalTid"} <= self.columns(CALLS):
            return False
        own = f"SELECT 1 FROM {CALLS} WHERE globalTid >> {_THREAD_BITS} = ? >> {_THREAD_BITS} AND correlationId > 0"
        query = f"SELECT EXISTS ({own}) AND NOT EXISTS ({own} AND correlationId <= ?)"
        return bool(self._db.execute(query, (process, process, call)).fetchone()[0])

    def has_launch_calls(self) -> bool:
        names = self.rows(CALLS, ["nameId"], "GROUP BY 1")
        return any("Launch" in (self._string(name) or "") for (name,) in names)

    def diagnostics(self) -> list[str]:
        """The tool's warnings and errors, and its notes of lost records whatever their severity."""
        rows = self.rows("DIAGNOSTIC_EVENT", ("severity", "text"))
        return [str(text) for severity, text in rows if severity in (2, 3) or "dropped" in str(text)]

    def facts(self) -> dict[str, str]:
        """The host, the versions and the start time, by the names that the export gives them."""
        wanted = {"TARGET_INFO_SYSTEM_ENV": SYSTEM_NAMES, **dict.fromkeys(VERSION_TABLES, ("EXPORT_PRODUCT_VERSION",))}
        rows = [
            row for table, names in wanted.items() for row in self.rows(table, ("name", "value")) if row[0] in names
        ]
        rows += [("utcTime", time) for (time,) in self.rows("TARGET_INFO_SESSION_START_TIME", ["utcTime"])]
        return {name: str(value) for name, value in rows if value not in (None, "", "0")}

    def _or_null(self, table: str, *columns: str) -> str:
        present = self.columns(table)
        return ", ".join(column if column in present else "NULL" for column in columns)

    def _look_up(self, key: int | None) -> str | None:
        return next(
            (str(value) for (value,) in self._db.execute("SELECT value FROM StringIds WHERE id = ?", [key])), None
        )

    def _setup(self, row: tuple[Any, ...]) -> Setup:
        grid, block, (registers, static, dynamic, stream) = row[1:4], row[4:7], row[7:]
        return Setup(
            self._string(row[0]) or "(unnamed)",
            grid if all(grid) else None,
            block if all(block) else None,
            registers,
            None if static is None or dynamic is None else static + dynamic,
            stream,
        )


def _whole(value: object) -> int | None:
    return value if isinstance(value, int) else None


def _belongs(thread: int | None, process: int | None) -> bool:
    return thread is not None and process is not None and thread >> _THREAD_BITS == process >> _THREAD_BITS
