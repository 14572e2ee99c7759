"""Writes the database that Optiq opens."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

from roofsweep.errors import StudyError
from roofsweep.export.optiq import details, roofline
from roofsweep.export.optiq.numbering import NumberedTable, number_tables
from roofsweep.export.optiq.rows import metric_rows
from roofsweep.export.optiq.values import Cells, Units, cells, in_order, main_column
from roofsweep.export.optiq.workload import Workload
from roofsweep.files import replacing
from roofsweep.model import Kernel, Launch
from roofsweep.version import __version__

# The oldest that has points for shared memory. From 2.2.0 on Optiq expects tables of PC samples.
SCHEMA_VERSION = "1.4.0"
# Optiq up to 1.0 takes an empty list of kernels for a failure to load.
_NO_KERNEL = Kernel("(nothing was measured: see Workload Details)", [Launch(0.0)])


def write_database(path: Path, workloads: Sequence[Workload], notes: Sequence[str] = ()) -> None:
    """The first workload is the one that opens. `notes` go into the details of each."""
    try:
        with replacing(path) as temporary:
            with closing(sqlite3.connect(f"{temporary.resolve().as_uri()}?nolock=1", uri=True)) as db:
                db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY;")
                db.executescript(_script("schema.sql"))
                _fill(db, workloads, notes)
                db.commit()
                db.executescript(_script("indexes.sql"))
            remove_journals(path)
    except (sqlite3.DatabaseError, OSError) as error:
        raise StudyError(
            f"{path} could not be written ({error}). Check its folder's permissions and free space, and export again."
        ) from error


def remove_journals(path: Path) -> None:
    """Optiq turns a file to WAL mode, and SQLite would replay the old file's journal into the new one."""
    for ending in ("-wal", "-shm", "-journal"):
        path.with_name(path.name + ending).unlink(missing_ok=True)


def _script(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _fill(db: sqlite3.Connection, workloads: Sequence[Workload], notes: Sequence[str]) -> None:
    metadata = (_tool_version(workloads), f"roofsweep {__version__}", SCHEMA_VERSION)
    db.execute("INSERT INTO compute_metadata VALUES (1, ?, ?, ?)", metadata)
    numbered = number_tables([(workload.profile.profiler, metric_rows(workload)) for workload in workloads])
    units = Units(table for tables in numbered for table in tables)
    for workload, name, tables in zip(workloads, details.workload_names(workloads), numbered, strict=True):
        workload_id = _write_workload(db, workload, name, notes)
        kernel_ids = _write_kernels(db, workload_id, workload)
        for table in tables:
            _write_table(db, workload_id, kernel_ids, table, units, main_column(table, workload.has_amd_metrics))


def _tool_version(workloads: Sequence[Workload]) -> str:
    """rocprof-compute's version says which formulas are behind the metrics, so it is given only if all come from it."""
    versions = {workload.profile.tool_version or "" for workload in workloads}
    all_its_own = all(
        workload.has_amd_metrics and all(metric.definition.id for k in workload.profile.kernels for metric in k.metrics)
        for workload in workloads
    )
    return versions.pop() if all_its_own and len(versions) == 1 else ""


def _write_workload(db: sqlite3.Connection, workload: Workload, name: str, notes: Sequence[str]) -> int | None:
    ceilings = roofline.ceilings(workload)
    row = (
        name,
        workload.profile.device or "",
        details.system_json(workload),
        details.config_json(workload, ceilings, notes),
        json.dumps({key: roof.per_s / 1e9 for key, roof in ceilings.items()}),
    )
    return db.execute("INSERT INTO compute_workload VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid


def _write_kernels(db: sqlite3.Connection, workload_id: int | None, workload: Workload) -> dict[str, int | None]:
    """A study keeps durations, not timestamps, so every dispatch starts at 0."""
    kernel_ids = {}
    dispatches = 0
    for kernel in workload.profile.kernels or [_NO_KERNEL]:
        row = (workload_id, details.kernel_name(kernel))
        kernel_id = kernel_ids[kernel.name] = db.execute(
            "INSERT INTO compute_kernel VALUES (NULL, ?, ?)", row
        ).lastrowid
        durations = [round(min(launch.duration_ns, details.MOST_NS)) for launch in kernel.launches]
        db.executemany(
            "INSERT INTO compute_dispatch VALUES (NULL, ?, ?, 0, ?)",
            [(kernel_id, at, ns) for at, ns in enumerate(durations, dispatches)],
        )
        dispatches += len(kernel.launches)
        if point := roofline.point(kernel):
            db.execute("INSERT INTO compute_kernel_roofline_data VALUES (NULL, ?, ?, ?, ?, ?, ?)", (kernel_id, *point))
    return kernel_ids


def _write_table(
    db: sqlite3.Connection,
    workload_id: int | None,
    kernel_ids: Mapping[str, int | None],
    table: NumberedTable,
    units: Units,
    main: str,
) -> None:
    first_id = db.execute("SELECT coalesce(max(metric_uuid), 0) + 1 FROM compute_metric_definition").fetchone()[0]
    definitions = []
    # Optiq fails on a table with no values, even for one kernel, so each kernel gets the first row.
    values: dict[str | None, dict[int, Cells]] = {owner: {first_id: {}} for owner in (None, *kernel_ids)}
    for entry, row in enumerate(table.rows):
        name, unit, factor = units.shown(table, entry)
        metric_id = ".".join(map(str, (*table.number, entry)))
        definitions.append(
            (
                first_id + entry,
                workload_id,
                metric_id,
                name,
                row.definition.description,
                table.category,
                table.title,
                unit,
            )
        )
        for owner, metric in row.metrics.items():
            values[owner][first_id + entry] = cells(table, row, metric, main, factor)
    db.executemany("INSERT INTO compute_metric_definition VALUES (?, ?, ?, ?, ?, ?, ?, ?)", definitions)
    names = dict.fromkeys(chain.from_iterable(found for rows in values.values() for found in rows.values()))
    columns = in_order(names) or [main]
    _write_values(db, "workload", {workload_id: values.pop(None)}, columns)
    _write_values(db, "kernel", {kernel_ids[str(owner)]: rows for owner, rows in values.items()}, columns)


def _write_values(
    db: sqlite3.Connection, level: str, owned: Mapping[int | None, Mapping[int, Cells]], columns: Sequence[str]
) -> None:
    """One statement writes all of a metric's statistics, since a large export has millions."""
    quoted = [db.execute("SELECT quote(?)", (name,)).fetchone()[0] for name in columns]
    tuples = ", ".join(f"(NULL, ?1, ?2, {name}, ?{position})" for position, name in enumerate(quoted, 3))
    db.executemany(
        f"INSERT INTO compute_{level}_metric_value VALUES {tuples}",
        [(owner, metric, *map(found.get, columns)) for owner, rows in owned.items() for metric, found in rows.items()],
    )
