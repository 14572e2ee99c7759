"""The tables behind the views `hotspots` and `hot_instructions`."""

import json
import sqlite3

from roofsweep.model import HotInstruction, HotSpot, HotSpots

_NO_SAMPLES = (
    "it has no samples by line. They come from ncu's SourceCounters section, read with the ncu-report package."
)
_NO_LINES = "its hot spots have no lines. Build with `-lineinfo`."
_NOT_HELD = (
    "the files of its hot lines are not in the report, nor known to be unchanged on this disk. List them under "
    "`sources`, or profile with `ncu --import-source yes` and import the report with `--source-text`."
)
_NOT_KEPT = "its hot lines are in libraries' files, or come from a study that kept no text. Import the report itself."


def write_hotspots(db: sqlite3.Connection, measurement: int, found: HotSpots) -> None:
    record = json.dumps(found._replace(text=()), separators=(",", ":"))
    db.execute("INSERT INTO _hotspots VALUES (?, ?, ?)", (measurement, found.has_lines, record))
    db.executemany("INSERT INTO _source_text VALUES (?, ?, ?, ?)", [(measurement, *row) for row in found.text])


def stored_hotspots(db: sqlite3.Connection, measurement: int, only_lines: bool = False) -> HotSpots | None:
    query = "SELECT record FROM _hotspots WHERE measurement = ? AND has_lines >= ?"
    if not (row := db.execute(query, (measurement, only_lines)).fetchone()):
        return None
    found = HotSpots(*json.loads(row[0]))
    spots = [HotSpot(*spot) for spot in found.spots]
    text = db.execute("SELECT file, line, text FROM _source_text WHERE measurement = ?", (measurement,))
    return found._replace(
        spots=[spot._replace(instructions=list(map(HotInstruction._make, spot.instructions))) for spot in spots],
        files={name: (path, digest) for name, (path, digest) in found.files.items()},
        text=tuple(text),
    )


def warn_of_missing_text(db: sqlite3.Connection) -> None:
    """Call this if the study asks for source text. A variant that `counters` skipped is expected to have none."""
    rows = db.execute(
        "SELECT v.id, r.mode = 'counters', max(h.has_lines), max(json_extract(h.record, '$[4]') != '{}'),"
        " max(EXISTS (SELECT 1 FROM _source_text t WHERE t.measurement = s.measurement))"
        " FROM _variants v JOIN _runs r ON r.id = v.shown_run JOIN _shown s ON s.variant = v.id"
        " LEFT JOIN _hotspots h ON h.measurement = s.measurement GROUP BY v.id"
    ).fetchall()
    any_counted = any(row[1] for row in rows)
    for variant, is_counted, has_lines, has_files, has_text in rows:
        if not has_text and (is_counted or not any_counted):
            why = (
                _NOT_KEPT if has_files else _NOT_HELD if has_lines else _NO_SAMPLES if has_lines is None else _NO_LINES
            )
            db.execute(
                "UPDATE _variants SET warnings = json_insert(warnings, '$[#]', ?) WHERE id = ?",
                (f"Source text was asked for and none is stored: {why}", variant),
            )
