"""Merging runs, from shards and from other studies, into one study.db."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from itertools import islice
from pathlib import Path

from roofsweep.garbage import garbage_kept
from roofsweep.names import labels
from roofsweep.store.database import creating, file_so_far, read_only_uri, script
from roofsweep.store.fill.copying import Copies, copy_runs, copy_table
from roofsweep.store.fill.derive import derive
from roofsweep.store.fill.timelines import keep_timelines
from roofsweep.store.findings import Findings, findings_of, write_findings
from roofsweep.store.hotspots import warn_of_missing_text
from roofsweep.store.variants import Failure, Variant, VariantRuns, by_problem
from roofsweep.study.pairs import find_pairs
from roofsweep.study.repeats import is_race
from roofsweep.study.settings import Settings
from roofsweep.version import __version__

# Beyond this, large pages save more in writes than they waste in space.
_MANY_VARIANTS = 50


def merge(path: Path, settings: Settings, entries: Sequence[VariantRuns], *, with_timelines: bool = True) -> None:
    """Writes the study anew. The runs may come from the file that it replaces."""
    entries = _with_races(settings, entries)
    pairs = find_pairs([entry.variant for entry in entries], settings.baseline, settings.problem)
    ids = {entry.variant.name: number for number, entry in enumerate(entries, 1)}
    with garbage_kept(), creating(path, page_size=32768 if len(entries) > _MANY_VARIANTS else 4096) as db:
        db.execute("INSERT INTO _study VALUES (?, ?)", (json.dumps(settings.as_json()), f"roofsweep {__version__}"))
        listed = [(run, ids[variant.name]) for variant, runs in entries for run in runs]
        has_counters = any(run.mode == "counters" for run, _ in listed)
        copied_later = ["_timelines", "_values"] if has_counters else ["_timelines"]
        copied = copy_runs(db, listed, without=[*copied_later, *([] if settings.source_text else ["_source_text"])])
        copies = iter(copied.runs)
        for variant, runs in entries:
            variant_id = ids[variant.name]
            _insert_variant(db, variant_id, variant)
            derive(db, variant_id, variant, list(islice(copies, len(runs))))
        if has_counters:
            findings = _findings_while_copying_values(db, copied, ids.values())
        else:
            findings = [findings_of(db, variant_id) for variant_id in ids.values()]
        for own in findings:
            write_findings(db, own)
        db.executemany(
            "INSERT INTO _pairs VALUES (?, ?, ?)",
            [(pair.baseline and ids[pair.baseline], ids[pair.target], pair.note) for pair in pairs],
        )
        _label_kernels(db)
        if settings.source_text:
            warn_of_missing_text(db)
        db.executescript(script("views.sql"))
        if with_timelines:
            keep_timelines(db, {copy.id: run for copy, (run, _) in zip(copied.runs, listed, strict=True)})


def _findings_while_copying_values(
    db: sqlite3.Connection, copied: Copies, variant_ids: Iterable[int]
) -> list[Findings]:
    """With counter runs these two take most of a merge, so a thread works out the findings while SQLite copies.

    The thread reads the file while it grows. Only `_values` and the file's header change meanwhile. It never reads the
    first, and its transaction holds on to the header as it was.
    """
    with closing(sqlite3.connect(read_only_uri(file_so_far(db)), uri=True, check_same_thread=False)) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
        thread = ThreadPoolExecutor(1)
        try:
            findings = thread.map(partial(findings_of, reader), variant_ids)
            copy_table(db, copied, "_values")
            return list(findings)
        finally:
            thread.shutdown(cancel_futures=True)


def _with_races(settings: Settings, entries: Sequence[VariantRuns]) -> list[VariantRuns]:
    """A gate judges every variant, and a range every commit, so neither runs a race that drops some."""
    needs_all = settings.compare.gate or any(variant.declared.revision for variant, _ in entries)
    marked = {
        one.name: replace(one, declared=replace(one.declared, raced=is_race(len(rivals), needs_all)))
        for rivals in by_problem((entry.variant for entry in entries), settings.problem).values()
        for one in rivals
        if one.declared.auto_repeats and one.declared.raced is None
    }
    return [VariantRuns(marked.get(variant.name, variant), runs) for variant, runs in entries]


def _insert_variant(db: sqlite3.Connection, variant_id: int, variant: Variant) -> None:
    db.execute(
        "INSERT INTO _variants (id, name, workload, profiler, stage, reason, log, command, last_lines, declared)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(variant_id, variant.name, variant.workload, variant.profiler),
            *(variant.failure or (None,) * len(Failure._fields)),
            json.dumps(asdict(variant.declared)),
        ),
    )
    db.executemany(
        "INSERT INTO _params VALUES (?, ?, ?, ?, ?)",
        [
            (variant_id, position, name, value, variant.written[name])
            for position, (name, value) in enumerate(variant.params.items())
        ],
    )


def _label_kernels(db: sqlite3.Connection) -> None:
    ids = dict(db.execute("SELECT name, id FROM _kernels ORDER BY name"))
    db.executemany("UPDATE _kernels SET label = ? WHERE id = ?", [(label, ids[n]) for n, label in labels(ids).items()])
