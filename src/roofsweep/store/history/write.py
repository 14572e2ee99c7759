"""Adding to a history. A copy is extended and then replaces it, so that a kill never leaves half a file."""

import json
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from roofsweep.files import locked
from roofsweep.store.database import script, unwritable
from roofsweep.store.history.read import APPLICATION_ID, FORMAT_VERSION, History
from roofsweep.store.history.records import Acceptance, Record, Setup, Subject

_SAMPLE_DIGITS = 7
_SIGNAL_DIGITS = 4
_KEYS = {"_series": Subject._fields, "_setups": Setup._fields, "_signals": ("name",)}


def append(path: Path, records: Iterable[Record] = (), acceptances: Iterable[Acceptance] = ()) -> int:
    """Returns how many nights were new. What the history holds already is passed over."""
    with _growing(path) as db:
        added = sum(map(_Writer(db).add, records))
        db.executemany(
            "INSERT OR IGNORE INTO _accepted SELECT id, ?2, ?3, ?4 FROM _nights WHERE key = ?1", list(acceptances)
        )
    return added


def join(path: Path, other: Path) -> int:
    with History(other) as history:
        history.verify()
        return append(path, history.records(), history.acceptances)


@contextmanager
def _growing(given: Path) -> Iterator[sqlite3.Connection]:
    path = given.resolve()  # a link to a history that is kept elsewhere stays a link
    copy = path.with_name(f".{path.name}.new")
    with locked(path.with_name(f".{path.name}.lock"), f"{given} is being written by another command. Try again."):
        try:
            copy.unlink(missing_ok=True)
            if path.exists():
                with History(given) as history:
                    history.verify()
                shutil.copyfile(path, copy)
            with closing(sqlite3.connect(f"{copy.as_uri()}?nolock=1", uri=True)) as db:
                db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
                if not path.exists():
                    db.executescript(
                        f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}"
                    )
                    db.executescript(script("history/schema.sql"))
                yield db
                db.commit()
            # Unlike a study, it cannot be made again after a power cut.
            with copy.open("rb") as file:
                os.fsync(file.fileno())
            if path.exists():
                shutil.copymode(path, copy)
            copy.replace(path)
        except (sqlite3.DatabaseError, OSError) as error:
            raise unwritable(given, error) from error
        finally:
            copy.unlink(missing_ok=True)


class _Writer:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = Database(db, execute_plugins=False)
        self._ids = {
            table: {tuple(row[key] for key in keys): row["id"] for row in self._db[table].rows}
            for table, keys in _KEYS.items()
        }

    def add(self, record: Record) -> bool:
        nights = self._db.table("_nights")
        if nights.count_where("key = ?", [record.night.key]):
            return False
        night = nights.insert(record.night._asdict()).last_rowid
        rows = [
            (
                night,
                self._id("_series", one.subject, label=one.label),
                self._id("_setups", one.setup),
                len(one.samples),
                one.value,
                one.spread,
                one.launches,
                _listed(one.samples, _SAMPLE_DIGITS),
                self._signals(one.signals),
            )
            for one in record.readings
        ]
        # Joining a year's history adds millions of these, for which `insert_all` takes twice as long.
        self._db.conn.executemany("INSERT INTO _points VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", sorted(rows))
        self._db.table("_gaps").insert_all(
            {"night": night, "variant": variant, "stage": stage} for variant, stage in record.gaps.items()
        )
        return True

    def _id(self, table: str, key: tuple[Any, ...], **other_columns: object) -> int:
        known = self._ids[table]
        if key not in known:
            self._db.table(table).insert(
                {"id": len(known), **dict(zip(_KEYS[table], key, strict=True)), **other_columns}
            )
            known[key] = len(known)
        return int(known[key])

    def _signals(self, signals: Mapping[str, float]) -> str | None:
        by_id = {self._id("_signals", (name,)): value for name, value in signals.items()}
        return _listed([by_id.get(at) for at in range(max(by_id) + 1)], _SIGNAL_DIGITS) if by_id else None


def _listed(values: Sequence[float | None], digits: int) -> str:
    """JSON, in few characters."""
    texts = (json.dumps(None) if one is None else f"{one:.{digits}g}".replace("e+0", "e") for one in values)
    return f"[{','.join(texts)}]"
