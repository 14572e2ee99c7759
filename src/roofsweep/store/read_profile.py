"""From a study's tables back to the records of `roofsweep.model`."""

import json
import sqlite3
from collections import defaultdict
from pathlib import Path

from roofsweep.model import (
    Compiled,
    Finding,
    Instructions,
    Kernel,
    Launch,
    MemoryBlock,
    MemoryLink,
    Metric,
    MetricDefinition,
    Profile,
    Rate,
    Roof,
    Share,
    SpeedOfLight,
)
from roofsweep.store.database import KEYS_PER_MEASUREMENT
from roofsweep.store.hotspots import stored_hotspots
from roofsweep.store.variants import Variant, stored_runs

_DETAIL_RECORDS = {
    "instructions": Instructions,
    "units": Share,
    "stalls": Share,
    "memory_blocks": MemoryBlock,
    "memory_links": MemoryLink,
    "findings": Finding,
}


def load_profile(db: sqlite3.Connection, path: Path, variant: Variant, with_metrics: bool) -> Profile | None:
    """The kernels come longest first."""
    variant_id, run_id = db.execute("SELECT id, shown_run FROM _variants WHERE name = ?", (variant.name,)).fetchone()
    if run_id is None:
        return None
    (run,) = stored_runs(db, path, "WHERE id = ?", (run_id,))
    figures, rates = _Figures(db, with_metrics), stored_rates(db, variant_id)
    kernels = []
    for kernel_id, name, measurement, catalog in db.execute(
        "SELECT kernel, name, measurement, catalog FROM _shown CROSS JOIN _kernels k ON k.id = kernel"
        " WHERE variant = ? ORDER BY total_ns DESC",
        (variant_id,),
    ):
        kernel = _kernel(db, name, measurement)
        kernel.rates = rates[kernel_id]
        kernel.speed_of_light, kernel.metrics = figures.of(measurement, catalog)
        kernels.append(kernel)
    rest = json.loads(db.execute("SELECT profile FROM _runs WHERE id = ?", (run_id,)).fetchone()[0])
    rest.pop("read_by", None)
    speed_of_light, metrics = figures.of(run.first_measurement, run.catalog)
    return Profile(
        profiler=str(run.profiler),
        kernels=kernels,
        mode=run.mode,
        device=run.device,
        tool_version=run.tool_version,
        workload=run.workload,
        host=run.host,
        started=run.started,
        command=run.command,
        resolution_ns=run.resolution_ns or 1.0,
        conditions=json.loads(run.conditions or "{}"),
        speed_of_light=speed_of_light,
        metrics=metrics,
        **rest | {"roofs": stored_roofs(db, variant_id), "warnings": variant.warnings},
    )


def _kernel(db: sqlite3.Connection, name: str, measurement: int) -> Kernel:
    """`name` is the timer's spelling."""
    source_location, operator, signals, rest = db.execute(
        "SELECT source_location, operator, signals, rest FROM _measurements m"
        " JOIN _details d ON d.measurement = m.id WHERE m.id = ?",
        (measurement,),
    ).fetchone()
    details = json.loads(rest)
    for field, record in _DETAIL_RECORDS.items():
        details[field] = [record(*row) for row in details.get(field, ())]
    if "compiled" in details:
        details["compiled"] = Compiled(*details["compiled"])
    if "unlimited" in details:
        details["unlimited"] = Launch(*details["unlimited"])
    launches = db.execute(
        "SELECT duration_ns, grid, block, launches FROM _launches WHERE measurement = ?", (measurement,)
    )
    return Kernel(
        name,
        list(map(Launch._make, launches)),
        signals=json.loads(signals),
        source_location=source_location,
        hotspots=stored_hotspots(db, measurement),
        operator=operator,
        **details,
    )


def stored_roofs(db: sqlite3.Connection, variant_id: int) -> list[Roof]:
    query = "SELECT quantity, per_s, basis, note FROM _roofs WHERE variant = ?"
    return list(map(Roof._make, db.execute(query, (variant_id,))))


def stored_rates(db: sqlite3.Connection, variant_id: int) -> dict[int, list[Rate]]:
    """The rates of each kernel, with declared work and roofs applied."""
    rates = defaultdict(list)
    for kernel, quantity, per_s, basis, note, peak, peak_basis, peak_note in db.execute(
        "SELECT kernel, quantity, per_s, basis, note, peak_per_s, peak_basis, peak_note FROM _rates WHERE variant = ?",
        (variant_id,),
    ):
        roof = Roof(quantity, peak, peak_basis, peak_note) if peak else None
        rates[kernel].append(Rate(quantity, per_s, basis, roof, note))
    return rates


class _Figures:
    """Loads speed of light and metrics, reading each catalog of definitions once."""

    def __init__(self, db: sqlite3.Connection, with_metrics: bool) -> None:
        self._db = db
        self._with_metrics = with_metrics
        self._catalogs: dict[int | None, list[MetricDefinition]] = {}

    def of(self, measurement: int | None, catalog: int | None) -> tuple[list[SpeedOfLight], list[Metric]]:
        rows = self._db.execute(
            "SELECT name, value, peak, pct_of_peak, unit, description, id FROM _speed_of_light x"
            " CROSS JOIN _definitions d ON d.catalog = ? AND d.position = x.position WHERE measurement = ?",
            (catalog, measurement),
        )
        return list(map(SpeedOfLight._make, rows)), self._metrics(measurement, catalog) if self._with_metrics else []

    def _metrics(self, measurement: int | None, catalog: int | None) -> list[Metric]:
        if catalog not in self._catalogs:
            query = f"SELECT {', '.join(MetricDefinition._fields)} FROM _definitions WHERE catalog = ?"
            self._catalogs[catalog] = list(map(MetricDefinition._make, self._db.execute(query, (catalog,))))
        definitions = self._catalogs[catalog]
        first = (measurement or 0) * KEYS_PER_MEASUREMENT
        rows = self._db.execute(
            "SELECT key - ?1, value, min, max, median, extra FROM _values WHERE key >= ?1 AND key < ?2",
            (first, first + KEYS_PER_MEASUREMENT),
        )
        return [
            Metric(definitions[position], value, low, high, median, extra and json.loads(extra))
            for position, value, low, high, median, extra in rows
        ]
