"""What goes into a history and comes out of it. The fields are the columns of schema.sql."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, TypeVar

HISTORY_NAME = "history.db"


class Night(NamedTuple):
    """One `roofsweep track`, at whatever hour."""

    key: str
    date: str
    study: str
    threshold: float
    gate: str | None
    written_by: str


class Setup(NamedTuple):
    """What may differ from night to night within a series."""

    revision: str | None = None
    dirty: bool | None = None
    host: str | None = None
    driver: str | None = None
    profiler: str | None = None
    tool_version: str | None = None
    mode: str | None = None
    conditions: str | None = None


class Subject(NamedTuple):
    """What a series measures: the variant's objective, or with a `kernel`, that kernel's mean launch time."""

    variant: str
    kernel: str | None
    device: str | None
    objective: str
    better: str = "lower"


class Reading(NamedTuple):
    """One subject on one night, in full."""

    subject: Subject
    label: str | None
    setup: Setup
    value: float
    spread: float
    launches: float | None
    samples: Sequence[float]
    signals: Mapping[str, float]


class Record(NamedTuple):
    """`gaps` has the stage at which each variant without a reading failed."""

    night: Night
    readings: Sequence[Reading]
    gaps: Mapping[str, str]


class Acceptance(NamedTuple):
    """The variant's level on the night with this key is a new baseline."""

    night: str
    variant: str
    date: str
    note: str | None


class Point(NamedTuple):
    """As much of a reading as a trend needs."""

    night: Night
    setup: Setup
    runs: int
    value: float
    spread: float
    launches: float | None


Stored = TypeVar("Stored", Night, Setup, Subject, Acceptance)


def checked(record: Stored) -> Stored:
    """Raises ValueError for a value of the wrong type, which SQLite stores silently."""
    for (name, kind), value in zip(type(record).__annotations__.items(), record, strict=True):
        if not isinstance(value, (int | None) if name == "dirty" else kind):
            raise ValueError(f"a value of `{name}` is of the wrong type")
    if isinstance(record, Night) and not (datetime.fromisoformat(record.date) and 0 <= record.threshold < 1e100):
        raise ValueError(f"the threshold of {record.date} cannot be true")
    if isinstance(record, Setup) and not isinstance(json.loads(record.conditions or "{}"), dict):
        raise ValueError("a value of `conditions` is not a mapping")
    return record
