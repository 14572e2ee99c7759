"""A user's own SQL on the views, and whole views as DataFrames."""

import sqlite3
from collections.abc import Sequence
from typing import Any

from pandas import DataFrame

from roofsweep.errors import StudyError, suggest
from roofsweep.store.findings import findings_of, write_findings
from roofsweep.store.history.read import History
from roofsweep.store.read import Study

_NUMERIC_SUFFIXES = (
    "_ns",
    "per_s",
    "pct",
    "_of_peak",
    "launches",
    "intensity",
    "peak",
    "min",
    "max",
    "median",
    "samples",
    "_passes",
    "_sectors",
)


def run_sql(study: Study | History, sql: str, values: Sequence[object] = ()) -> tuple[list[str], list[Any]]:
    """The names of the columns, and the rows."""
    if isinstance(study, Study) and study.lacks_findings and ("bounds" in sql.lower() or "advice" in sql.lower()):
        _fill_findings(study)
    try:
        cursor = study.db.execute(sql, values)
        return [column[0] for column in cursor.description or ()], cursor.fetchall()
    except sqlite3.DatabaseError as error:
        raise StudyError(f"{study.path}: {error}. {_cure(study, str(error), sql)}") from error


def query(study: Study, sql: str, values: Sequence[object] = ()) -> DataFrame:
    columns, rows = run_sql(study, sql, values)
    return DataFrame(rows, columns=columns)


def view(study: Study, name: str, variant: str | None = None, kernel: str | None = None) -> DataFrame:
    """All of it, or the rows of one variant and of one kernel by its full name. Missing numbers are NaN."""
    wanted = {column: value for column, value in (("variant", variant), ("kernel", kernel)) if value is not None}
    where = " AND ".join(f"{column} = ?" for column in wanted) or "1"
    frame = query(study, f"SELECT * FROM {name} WHERE {where}", list(wanted.values()))
    # A column of NULLs alone would otherwise not be numeric.
    for column, kind in frame.dtypes.items():
        if kind == "object" and str(column).endswith(_NUMERIC_SUFFIXES):
            frame[column] = frame[column].astype(float)
    return frame


def view_columns(study: Study | History) -> dict[str, list[str]]:
    from sqlite_utils.db import Database, View  # slow to import, and seldom needed

    db = Database(study.db, execute_plugins=False)
    # A study of an earlier format has the newer views as temporary ones.
    temporary = [view["name"] for view in db.query("SELECT name FROM sqlite_temp_master WHERE type = 'view'")]
    names = sorted({*db.view_names(), *temporary})
    return {name: list(View(db, name).columns_dict) for name in names if not name.startswith("_")}


def _fill_findings(study: Study) -> None:
    if not study.db.execute("SELECT 1 FROM _bounds LIMIT 1").fetchall():
        for (variant_id,) in study.db.execute("SELECT id FROM _variants").fetchall():
            write_findings(study.db, findings_of(study.db, variant_id))


def _cure(study: Study | History, error: str, sql: str) -> str:
    problem, _, name = error.partition(": ")
    if problem not in ("no such table", "no such column"):
        return "Check the SQL; a study can only be read."
    columns = view_columns(study)
    if problem == "no such table":
        return suggest(name, columns, most=len(columns))
    named = [column for view, own in columns.items() if view in sql.lower() for column in own]
    return suggest(name.rpartition(".")[2], named, most=20)
