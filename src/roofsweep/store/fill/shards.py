"""Writing profiles into a shard: a database that a merge copies from without reading the vendor's files again."""

import hashlib
import json
import math
import sqlite3
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from roofsweep.activity.clock import has_timestamps, run_clock
from roofsweep.activity.measuring import measure_activity
from roofsweep.model import Kernel, Launch, Metric, MetricDefinition, Profile, SpeedOfLight
from roofsweep.store.activity import write_activity
from roofsweep.store.database import KEYS_PER_MEASUREMENT
from roofsweep.store.hotspots import write_hotspots
from roofsweep.store.tally import TALLY
from roofsweep.store.timelines import timelines_of, within_limit, write_timelines
from roofsweep.store.variants import RUN_COLUMNS, Run
from roofsweep.version import code_digest

_READING_CODE = (
    "profilers",
    "binaries",
    "activity",
    "model.py",
    "events.py",
    "names.py",
    "selection.py",
    "signals.py",
    "store/fill",
    "store/activity.py",
    "store/hotspots.py",
    "store/tally.py",
    "store/timelines.py",
    "store/schema.sql",
)
DETAIL_FIELDS = (
    "instructions",
    "units",
    "stalls",
    "memory_blocks",
    "memory_links",
    "findings",
    "occupancy_limiter",
    "compiled",
    "operator_ns",
    "range_ns",
    "unlimited",
)
PROFILE_FIELDS = ("vendor", "architecture", "settings", "system", "hints", "confined_to")

_STORED = (*RUN_COLUMNS, "id", "variant", "profile")
_RUN_INSERTION = f"INSERT INTO main._runs ({', '.join(_STORED)}) VALUES ({', '.join('?' * len(_STORED))})"
_LAUNCHES_PER_STATEMENT = 100
_LARGEST_INTEGER = 2**63 - 1


class Recording(NamedTuple):
    """One run: a profile for each rank."""

    profiles: Sequence[Profile]
    digest: str


def reading_code() -> str:
    """A hash of the code that reads profiles. When that changes, shards are made again."""
    return code_digest(*_READING_CODE)


def next_ids(db: sqlite3.Connection) -> tuple[int, int]:
    """The next free run id and measurement id, in a database that is empty or a shard."""
    last = db.execute("SELECT id, last_measurement FROM _runs ORDER BY id DESC LIMIT 1").fetchall()
    return (last[0][0] + 1, last[0][1] + 1) if last else (1, 1)


def insert_run(db: sqlite3.Connection, run: Run, variant: int | None, profile: str | None) -> None:
    db.execute(_RUN_INSERTION, (*run[: len(RUN_COLUMNS)], run.id, variant, profile))


def quantile(ordered: Sequence[float], fraction: float) -> float:
    place = fraction * (len(ordered) - 1)
    below = ordered[math.floor(place)]
    return below + (ordered[math.ceil(place)] - below) * (place % 1)


def write_run(db: sqlite3.Connection, name: str, recording: Recording) -> Run:
    profiles = recording.profiles
    slowest = max(profiles, key=_total_ns)
    catalog: dict[MetricDefinition, int] = {}
    number, first = next_ids(db)
    last = first
    _write_figures(db, first, catalog, slowest.speed_of_light, slowest.metrics)
    kernels = [(profile.rank, kernel) for profile in profiles for kernel in profile.kernels]
    longest = {kernel.name: kernel for _, kernel in sorted(kernels, key=lambda ranked: _kernel_ns(ranked[1]))}
    for rank, kernel in kernels:
        last += 1
        _write_kernel(db, last, rank, longest[kernel.name] is kernel, kernel)
        _write_figures(db, last, catalog, kernel.speed_of_light, kernel.metrics)
    catalog_id = _hash_id(repr(list(map(tuple, catalog))))
    db.executemany(
        "INSERT OR IGNORE INTO _definitions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [(catalog_id, position, *definition) for definition, position in catalog.items()],
    )
    run = Run(
        name=name,
        mode=slowest.mode,
        digest=recording.digest,
        workload=slowest.workload,
        profiler=slowest.profiler,
        device=" + ".join(sorted({profile.device for profile in profiles if profile.device})) or None,
        tool_version=slowest.tool_version,
        host=slowest.host,
        started=slowest.started,
        command=slowest.command,
        conditions=json.dumps(slowest.conditions, sort_keys=True),
        resolution_ns=max(profile.resolution_ns for profile in profiles),
        ranks=len(profiles),
        total_ns=_total_ns(slowest),
        catalog=catalog_id,
        first_measurement=first,
        last_measurement=last,
        span_ns=_write_events(db, first, profiles),
        id=number,
        confined_to=_json(slowest.confined_to) if slowest.confined_to else None,
    )
    rest = {field: getattr(slowest, field) for field in PROFILE_FIELDS} | {
        "roofs": [roof for roof in slowest.roofs if math.isfinite(roof.per_s)],
        "warnings": list(dict.fromkeys(warning for profile in profiles for warning in profile.warnings)),
        "failed_launches": sum(profile.failed_launches for profile in profiles),
        "read_by": reading_code(),
        "aborted": any(profile.aborted for profile in profiles),
    }
    insert_run(db, run, None, _json(rest))
    ((tally,),) = db.execute(f"UPDATE _runs AS r SET tally = {TALLY} WHERE id = ? RETURNING tally", (number,))
    return run._replace(tally=tally)


def _write_events(db: sqlite3.Connection, measurement: int, profiles: Sequence[Profile]) -> int | None:
    """Returns the run's span."""
    if not has_timestamps(profiles):
        return None
    clock = run_clock(profiles)
    ranks = measure_activity(profiles, clock)
    write_activity(db, measurement, ranks)
    write_timelines(db, measurement, within_limit(timelines_of(profiles, clock)))
    return max(rank.span_ns for rank in ranks)


def _write_kernel(db: sqlite3.Connection, measurement: int, rank: int, slowest: bool, kernel: Kernel) -> None:
    kernel_id = _hash_id(kernel.name)
    db.execute("INSERT OR IGNORE INTO _kernels (id, name) VALUES (?, ?)", (kernel_id, kernel.name))
    shapes = Counter(map(attrgetter("grid", "block"), kernel.launches))
    db.execute(
        f"INSERT INTO _measurements VALUES ({', '.join('?' * 16)})",
        (
            *(measurement, kernel_id, rank, slowest),
            *_statistics(kernel.launches),
            *(len(shapes), *shapes.most_common(1)[0][0], kernel.source_location, kernel.operator),
        ),
    )
    _write_launches(db, measurement, kernel.launches)
    if kernel.hotspots:
        write_hotspots(db, measurement, kernel.hotspots)
    rest = {name: value for name in DETAIL_FIELDS if (value := getattr(kernel, name))}
    signals = {name: value for name, value in kernel.signals.items() if math.isfinite(value)}
    rates = [
        rate if not rate.roof or math.isfinite(rate.roof.per_s) else rate._replace(roof=None)
        for rate in kernel.rates
        if math.isfinite(rate.per_s)
    ]
    db.execute("INSERT INTO _details VALUES (?, ?, ?, ?)", (measurement, _json(rates), _json(signals), _json(rest)))


def _write_launches(db: sqlite3.Connection, measurement: int, launches: Sequence[Launch]) -> None:
    """Many rows to a statement, which is much quicker than `executemany`."""
    for first in range(0, len(launches), _LAUNCHES_PER_STATEMENT):
        some = launches[first : first + _LAUNCHES_PER_STATEMENT]
        db.execute(_insertion(len(some)), (measurement, first, *chain.from_iterable(some)))


@cache
def _insertion(launches: int) -> str:
    return "INSERT INTO _launches VALUES " + ", ".join(f"(?1, ?2 + {row}, ?, ?, ?, ?)" for row in range(launches))


def _statistics(launches: Sequence[Launch]) -> tuple[float | None, ...]:
    """Count, total, minimum, 10th percentile, median, 90th percentile and maximum. A source's totals have no spread."""
    counts = [launch.launches for launch in launches]
    ordered = sorted(map(attrgetter("duration_ns"), launches))
    each_timed = counts.count(1) == len(counts)
    spread = [quantile(ordered, fraction) if each_timed else None for fraction in (0, 0.1, 0.5, 0.9, 1)]
    return (None if None in counts else sum(filter(None, counts)), math.fsum(ordered), *spread)


def _write_figures(
    db: sqlite3.Connection,
    measurement: int,
    catalog: dict[MetricDefinition, int],
    speed_of_light: Sequence[SpeedOfLight],
    metrics: Sequence[Metric],
) -> None:
    def position(definition: MetricDefinition) -> int:
        return catalog.setdefault(definition, len(catalog))

    db.executemany(
        "INSERT INTO _speed_of_light VALUES (?, ?, ?, ?, ?)",
        [
            (measurement, position(MetricDefinition("", name, unit, description, id=id)), value, peak, pct)
            for name, value, peak, pct, unit, description, id in speed_of_light
        ],
    )
    db.executemany(
        "INSERT INTO _values VALUES (?, ?, ?, ?, ?, ?)",
        [
            (
                measurement * KEYS_PER_MEASUREMENT + position(definition),
                float(value) if type(value) is int and abs(value) > _LARGEST_INTEGER else value,
                low,
                high,
                median,
                _json(extra) if extra else None,
            )
            for definition, value, low, high, median, extra in metrics
        ],
    )


def _kernel_ns(kernel: Kernel) -> float:
    return math.fsum(map(attrgetter("duration_ns"), kernel.launches))


def _total_ns(profile: Profile) -> float:
    return math.fsum(map(_kernel_ns, profile.kernels))


def _hash_id(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], signed=True)


def _json(value: object) -> str:
    """SQLite refuses JSON that holds NaN or Infinity, so they become null."""
    try:
        return json.dumps(value, separators=(",", ":"), allow_nan=False)
    except ValueError:
        return _json(json.loads(json.dumps(value), parse_constant=lambda _: None))
