"""Copying runs from one database to another inside SQLite, so that no measured value passes through Python."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from roofsweep.store.database import KEYS_PER_MEASUREMENT, damaged, read_only_uri
from roofsweep.store.fill.shards import insert_run, next_ids
from roofsweep.store.variants import Run

# The tables that are copied with a run. The first column of each is a measurement's id, times this.
_MEASURED = {"_measurements": 1, "_details": 1, "_launches": 1, "_speed_of_light": 1, "_values": KEYS_PER_MEASUREMENT}
_MEASURED |= {"_hotspots": 1, "_source_text": 1, "_activity": 1, "_timelines": 1}


class _Move(NamedTuple):
    """`first` and `last` are its measurements in the source, and `shift` is added to their ids."""

    old_id: int | None
    new: Run
    variant: int | None
    first: int
    last: int
    shift: int


class Copies(NamedTuple):
    """The runs under their new ids, and where their rows come from."""

    runs: list[Run]
    moves: dict[Path, list[_Move]]


def copy_runs(db: sqlite3.Connection, runs: Sequence[tuple[Run, int | None]], without: Collection[str] = ()) -> Copies:
    """Adds each run under its variant's id, `without` its rows in those tables.

    The runs are numbered as given, but each source is opened only once.
    """
    copies, moves = [], defaultdict(list)
    first_id, measurement = next_ids(db)
    for number, (run, variant) in enumerate(runs, first_id):
        first, last = run.first_measurement, run.last_measurement
        if run.source is None or first is None or last is None:
            copies.append(run._replace(id=number))
            insert_run(db, copies[-1], variant, None)
            continue
        shift, measurement = measurement - first, measurement + last - first + 1
        copies.append(run._replace(id=number, first_measurement=first + shift, last_measurement=last + shift))
        moves[run.source].append(_Move(run.id, copies[-1], variant, first, last, shift))
    for source, own in moves.items():
        with _attached(db, source, own):
            _copy_rows(db, [table for table in _MEASURED if table not in without])
            _copy_records(db, own)
    return Copies(copies, moves)


def copy_table(db: sqlite3.Connection, copies: Copies, table: str) -> None:
    """Adds the runs' rows to a table that `copy_runs` left out."""
    for source, moves in copies.moves.items():
        with _attached(db, source, moves):
            _copy_rows(db, [table])


@contextmanager
def _attached(db: sqlite3.Connection, source: Path, moves: Sequence[_Move]) -> Iterator[None]:
    """In the block, the file is `source`, and the table `_stretches` says which of its measurements to copy."""
    db.commit()  # SQLite attaches and detaches nothing inside a transaction
    db.execute("ATTACH ? AS source", (read_only_uri(source),))
    db.execute("CREATE TEMP TABLE _stretches (first, last, shift)")
    db.executemany("INSERT INTO _stretches VALUES (?, ?, ?)", _stretches(moves))
    try:
        yield
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT:
            raise damaged(source, error) from error
        raise
    db.execute("DROP TABLE _stretches")
    db.commit()
    db.execute("DETACH source")


def _copy_rows(db: sqlite3.Connection, tables: Iterable[str]) -> None:
    held = {name for (name,) in db.execute("SELECT name FROM source.sqlite_master")}  # format 1 lacks some
    for table in filter(held.__contains__, tables):
        key, *others = (column[1] for column in db.execute(f"PRAGMA main.table_info({table})"))
        scale = _MEASURED[table]
        db.execute(
            f"INSERT INTO main.{table} SELECT {key} + shift * {scale}, {', '.join(others)} FROM _stretches"
            f" CROSS JOIN source.{table} WHERE {key} >= first * {scale} AND {key} < (last + 1) * {scale}"
        )


def _copy_records(db: sqlite3.Connection, moves: Sequence[_Move]) -> None:
    """The runs themselves, and the names of their kernels and metrics."""
    db.execute(
        "INSERT OR IGNORE INTO main._kernels (id, name) SELECT id, name FROM source._kernels"
        " WHERE id IN (SELECT kernel FROM _stretches CROSS JOIN source._measurements WHERE id BETWEEN first AND last)"
    )
    for catalog in dict.fromkeys(move.new.catalog for move in moves):
        if not db.execute("SELECT 1 FROM main._definitions WHERE catalog = ? LIMIT 1", (catalog,)).fetchall():
            db.execute("INSERT INTO main._definitions SELECT * FROM source._definitions WHERE catalog = ?", (catalog,))
    query = "SELECT id, profile FROM source._runs WHERE id IN (SELECT value FROM json_each(?))"
    profiles = dict(db.execute(query, (json.dumps([move.old_id for move in moves]),)))
    for move in moves:
        insert_run(db, move.new, move.variant, profiles[move.old_id])


def _stretches(moves: Sequence[_Move]) -> Iterator[tuple[int, int, int]]:
    """Runs that are neighbours on both sides are copied as one."""
    first = moves[0].first
    for move, following in zip(moves, [*moves[1:], None], strict=True):
        if not following or (following.first, following.shift) != (move.last + 1, move.shift):
            yield first, move.last, move.shift
            first = following.first if following else 0
