"""Copying the events of a few runs into a study. Which runs depends on the ranking, so this comes last."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from roofsweep.store.database import file_so_far, open_read_only
from roofsweep.store.read import Study
from roofsweep.store.variants import Run


def keep_timelines(db: sqlite3.Connection, originals: Mapping[int | None, Run]) -> None:
    """`originals` are the runs as they stand in their sources, by their ids in `db`."""
    if not any(run.span_ns is not None for run in originals.values()):
        return
    from roofsweep.analysis.activity.choice import chosen_variants, median_run  # slow to import, and seldom needed

    with Study(file_so_far(db)) as study:
        runs = [run for name in chosen_variants(study) if (run := median_run(study, name))]
    for run in runs:
        original = originals[run.id]
        with closing(open_read_only(Path(str(original.source)))) as source:
            query = "SELECT ?, position, head, columns FROM _timelines WHERE measurement = ?"
            rows = source.execute(query, (run.first_measurement, original.first_measurement))
            db.executemany("INSERT INTO _timelines VALUES (?, ?, ?, ?)", rows)
