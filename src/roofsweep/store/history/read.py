"""Reading a history."""

import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from roofsweep.errors import StudyError
from roofsweep.store.database import has_id, read_only_uri, too_new
from roofsweep.store.history.records import (
    HISTORY_NAME,
    Acceptance,
    Night,
    Point,
    Reading,
    Record,
    Setup,
    Stored,
    Subject,
    checked,
)

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"RfSH")


def history_path(place: Path) -> Path:
    return place / HISTORY_NAME if place.is_dir() else place


def is_history(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return has_id(file.read(100), APPLICATION_ID)


class History:
    """A history.db, or the folder that holds one, open for reading."""

    def __init__(self, place: Path) -> None:
        self.path = history_path(place)
        if not self.path.exists():
            raise StudyError(f"{self.path} does not exist. `roofsweep track sweep.yaml` begins a history.")
        if not is_history(self.path):
            raise StudyError(
                f"{self.path} is not a roofsweep history. Name the {HISTORY_NAME} that `roofsweep track` wrote, or "
                "move this file away to begin a new one."
            )
        self.db = sqlite3.connect(read_only_uri(self.path), uri=True)
        try:
            if (version := self._select("PRAGMA user_version")[0][0]) > FORMAT_VERSION:
                raise too_new(self.path, version, FORMAT_VERSION)
            query = f"SELECT id, {', '.join(Night._fields)} FROM _nights ORDER BY date, id"
            self._nights = {row[0]: self._record(Night, row[1:]) for row in self._select(query)}
        except StudyError:
            self.db.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    def _select(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        with self._reading():
            return self.db.execute(sql, values).fetchall()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """SQLite finds damage to its pages, but not to the values in them."""
        try:
            yield
        except (sqlite3.DatabaseError, LookupError, ValueError, TypeError) as error:
            raise self._damaged(error) from error

    def _record(self, kind: type[Stored], row: Sequence[Any]) -> Stored:
        with self._reading():
            return checked(kind(*row))

    def _damaged(self, problem: object) -> StudyError:
        cure = "Put a copy of it back, or move it away to begin a new history."
        return StudyError(f"{self.path} is damaged or cut short ({problem}). {cure}")

    def verify(self) -> None:
        """Reads every page."""
        if (found := self._select("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise self._damaged(" ".join(found.split()))
        _ = self._setups, self._series, self.acceptances  # which checks their values

    @property
    def nights(self) -> list[Night]:
        """The nights, oldest first."""
        return list(self._nights.values())

    @cached_property
    def labels(self) -> dict[Subject, str | None]:
        return dict(self._series.values())

    @cached_property
    def acceptances(self) -> list[Acceptance]:
        rows = self._select("SELECT night, variant, accepted, note FROM accepted")
        return [self._record(Acceptance, row) for row in rows]

    def points(self) -> dict[Subject, list[Point]]:
        """Each series, the oldest night first."""
        found = defaultdict(list)
        query = "SELECT series, setup, runs, value, spread, launches FROM _points WHERE night = ?"
        with self._reading():
            for number, night in self._nights.items():
                for series, setup, runs, value, spread, launches in self._select(query, (number,)):
                    if not (runs > 0 and 0 < value < math.inf and 0 <= spread < 1e100 and (launches or 0) >= 0):
                        raise ValueError(f"a point of {night.date} cannot be true")
                    found[series].append(Point(night, self._setups[setup], runs, value, spread, launches))
            return {self._series[series][0]: found[series] for series in sorted(found)}

    def signals(self, night: Night, subject: Subject) -> dict[str, float]:
        rows = self._select(
            "SELECT signals FROM _points WHERE night = (SELECT id FROM _nights WHERE key = ?) AND series = ?",
            (night.key, self._series_ids[subject]),
        )
        return self._named(rows[0][0] if rows else None)

    def gaps(self, night: Night) -> dict[str, str]:
        rows = self._select("SELECT variant, stage FROM gaps WHERE night = ?", (night.key,))
        return {str(variant): str(stage) for variant, stage in rows}

    def records(self) -> Iterator[Record]:
        """Every night in full, for adding to another history."""
        query = "SELECT series, setup, value, spread, launches, samples, signals FROM _points WHERE night = ?"
        for number, night in self._nights.items():
            with self._reading():
                readings = [
                    Reading(*self._series[of], self._setups[setup], value, spread, launches, taken, named)
                    for of, setup, value, spread, launches, samples, signals in self._select(query, (number,))
                    for taken, named in [(list(map(float, json.loads(samples))), self._named(signals))]
                ]
            yield Record(night, readings, self.gaps(night))

    def _named(self, signals: str | None) -> dict[str, float]:
        with self._reading():
            values = enumerate(json.loads(signals or "[]"))
            return {self._signal_names[at]: float(value) for at, value in values if value is not None}

    @cached_property
    def _signal_names(self) -> dict[int, str]:
        return {at: str(name) for at, name in self._select("SELECT id, name FROM _signals")}

    @cached_property
    def _setups(self) -> dict[int, Setup]:
        query = f"SELECT id, {', '.join(Setup._fields)} FROM _setups"
        return {row[0]: self._record(Setup, row[1:]) for row in self._select(query)}

    @cached_property
    def _series(self) -> dict[int, tuple[Subject, str | None]]:
        rows = self._select(f"SELECT id, label, {', '.join(Subject._fields)} FROM _series")
        return {row[0]: (self._record(Subject, row[2:]), row[1] and str(row[1])) for row in rows}

    @cached_property
    def _series_ids(self) -> dict[Subject, int]:
        return {subject: number for number, (subject, _) in self._series.items()}
