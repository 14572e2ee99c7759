"""The table behind the view `activity`. A run's rows are found by its first measurement."""

import json
import sqlite3
from collections.abc import Iterable

from roofsweep.activity.records import Activity, Copies, Gap, Place

_PLAIN = Activity._fields.index("idle")


def write_activity(db: sqlite3.Connection, measurement: int, ranks: Iterable[Activity]) -> None:
    db.executemany(
        f"INSERT INTO _activity VALUES (?, {', '.join('?' * len(Activity._fields))})",
        [
            (measurement, *own[:_PLAIN], *(json.dumps(rest, separators=(",", ":")) for rest in own[_PLAIN:]))
            for own in ranks
        ],
    )


def stored_activity(db: sqlite3.Connection, measurement: int | None) -> list[Activity]:
    found = []
    for row in db.execute(f"SELECT {', '.join(Activity._fields)} FROM _activity WHERE measurement = ?", (measurement,)):
        idle, copies, gaps, places = map(json.loads, row[_PLAIN:])
        lists = list(map(Copies._make, copies)), list(map(Gap._make, gaps)), list(map(Place._make, places))
        own = Activity._make((*row[:_PLAIN], idle, *lists))
        found.append(own._replace(is_gpu=bool(own.is_gpu)))
    return found
