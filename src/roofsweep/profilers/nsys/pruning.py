"""Leaves the environment and the host's process list out of an export that a run keeps. Standard library only."""

import sqlite3
from contextlib import closing
from pathlib import Path

from roofsweep.errors import ReportError
from roofsweep.profilers.nsys import export

# The tables that are kept, each with its columns that are keys into StringIds.
_KEPT = {
    export.KERNELS: ("demangledName", "shortName", "mangledName", "name"),
    export.CALLS: ("nameId",),
    "NVTX_EVENTS": ("textId",),
    **dict.fromkeys((export.GRAPHS, export.COPIES, export.FILLS), ()),
    **dict.fromkeys((export.ALLOCATIONS, export.SAMPLES, export.SAMPLED_METRICS), ()),
    **dict.fromkeys(("TARGET_INFO_GPU", "TARGET_INFO_CUDA_GPU", "TARGET_INFO_CUDA_DEVICE"), ()),
    **dict.fromkeys(("TARGET_INFO_SESSION_START_TIME", "DIAGNOSTIC_EVENT"), ()),
}
_KEPT_IN_PART = {
    "TARGET_INFO_SYSTEM_ENV": f"name IN {export.SYSTEM_NAMES}",
    **dict.fromkeys(export.VERSION_TABLES, "name LIKE 'EXPORT_PRODUCT%' OR name LIKE 'EXPORT_SCHEMA%'"),
}


def prune(path: Path) -> None:
    """Copies what is known to be harmless into a new file, since deleted rows would stay in the old one's pages."""
    pruned = path.with_suffix(".pruned")
    try:
        with closing(sqlite3.connect(f"{pruned.resolve().as_uri()}?nolock=1", uri=True, isolation_level=None)) as db:
            db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            db.execute("ATTACH ? AS whole", [f"{path.resolve().as_uri()}?immutable=1"])
            _copy(db)
    except sqlite3.Error as error:
        cure = "Check the space in the results folder and in TMPDIR."
        raise ReportError(path, f"its export is unfinished or cannot be copied ({error}). {cure}") from error
    pruned.replace(path)


def _copy(db: sqlite3.Connection) -> None:
    tables = [name for (name,) in db.execute("SELECT name FROM whole.sqlite_master WHERE type = 'table'")]
    used = ["SELECT NULL"]
    for table in tables:
        if table in _KEPT or table in _KEPT_IN_PART or table.startswith("ENUM_"):
            db.execute(f"CREATE TABLE {table} AS SELECT * FROM whole.{table} WHERE {_KEPT_IN_PART.get(table, 1)}")
            columns = {column for _, column, *_ in db.execute(f"PRAGMA main.table_info({table})")}
            used += [f"SELECT {column} FROM main.{table}" for column in _KEPT.get(table, ()) if column in columns]
    db.execute("CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT)")
    db.execute(f"INSERT INTO main.StringIds SELECT id, value FROM whole.StringIds WHERE id IN ({' UNION '.join(used)})")
