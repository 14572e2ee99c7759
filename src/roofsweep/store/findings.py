"""The tables behind the views `bounds` and `advice`: what the rules of `analysis.kernel` say of each kernel."""

import json
import sqlite3
from typing import NamedTuple

from roofsweep.analysis.kernel.advice import advise
from roofsweep.analysis.kernel.bound import find_bound
from roofsweep.model import Compiled, Finding, Kernel, Launch
from roofsweep.store.hotspots import stored_hotspots
from roofsweep.store.read_profile import stored_rates, stored_roofs

OUR_OWN = "roofsweep"


class Findings(NamedTuple):
    """A variant's rows of the two tables."""

    bounds: list[tuple[object, ...]]
    advice: list[tuple[object, ...]]


def write_findings(db: sqlite3.Connection, found: Findings) -> None:
    db.executemany("INSERT INTO _bounds VALUES (?, ?, ?, ?, ?, ?, ?, ?)", found.bounds)
    db.executemany("INSERT INTO _advice VALUES (?, ?, ?, ?, ?, ?, ?)", found.advice)


def findings_of(db: sqlite3.Connection, variant_id: int) -> Findings:
    """Loads only what the rules read, since a whole profile would take a merge several times as long."""
    found = Findings([], [])
    roofs, rates = stored_roofs(db, variant_id), stored_rates(db, variant_id)
    for kernel_id, measurement, name, launches, total_ns, signals, rest, profiler in db.execute(
        "SELECT s.kernel, m.id, (SELECT name FROM _kernels WHERE id = s.kernel), m.launches, m.total_ns, signals,"
        " json_extract(rest, '$.occupancy_limiter', '$.findings', '$.compiled'),"
        " (SELECT r.profiler FROM _variants v JOIN _runs r ON r.id = shown_run WHERE v.id = ?1) FROM _shown s"
        " CROSS JOIN _measurements m ON m.id = s.measurement CROSS JOIN _details d ON d.measurement = m.id"
        " WHERE s.variant = ?1",
        (variant_id,),
    ).fetchall():
        limiter, findings, compiled = json.loads(rest)
        kernel = Kernel(name, [Launch(total_ns, launches=launches)], rates[kernel_id], signals=json.loads(signals))
        kernel.occupancy_limiter, kernel.hotspots = limiter, stored_hotspots(db, measurement, only_lines=True)
        kernel.compiled = Compiled(*compiled) if compiled else None
        bound = find_bound(kernel.rates, kernel.signals)
        figures = (bound.name, bound.speedup_left, bound.kind, bound.busy_pct, bound.roof, bound.pct_of_roof)
        found.bounds.append((variant_id, kernel_id, *figures))
        advice = [
            *((one.rule, one.title, one.gain_pct, OUR_OWN) for one in advise(kernel, bound, roofs)),
            *((None, one.title, one.gain_pct, profiler) for one in map(Finding._make, findings or ())),
        ]
        found.advice.extend((variant_id, kernel_id, position, *row) for position, row in enumerate(advice, 1))
    return found
