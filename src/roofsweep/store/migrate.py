"""Opening a study of an earlier format where it lies. The file is never written: it may be read-only, or shared.

SQLite looks for a name among temporary objects first. So each step stands temporary views and tables in front of the
old ones, and today's public views are then made anew on top of those.
"""

import re
import sqlite3

from roofsweep.store.database import FORMAT_VERSION, script
from roofsweep.store.tally import TALLY

_TO_FORMAT_2 = f"""
CREATE TEMP VIEW _variants AS SELECT *, NULL AS command, NULL AS last_lines FROM main._variants;
CREATE TEMP VIEW _runs AS SELECT *, NULL AS metrics, NULL AS "commit", NULL AS dirty, NULL AS span_ns,
    CASE status WHEN 'ok' THEN {TALLY} END AS tally FROM main._runs r;
CREATE TEMP VIEW _summaries AS SELECT *, NULL AS unlimited_ns FROM main._summaries;
"""
_NEW_IN_FORMAT_2 = ("_hotspots", "_source_text", "_activity", "_timelines", "_bounds", "_advice")


def migrate(db: sqlite3.Connection) -> bool:
    """Returns whether the tables of bounds and advice are still to be filled, which takes a pass over the study."""
    if db.execute("PRAGMA user_version").fetchone()[0] == FORMAT_VERSION:
        return False
    tables = [_table(name) for name in _NEW_IN_FORMAT_2]
    db.execute("PRAGMA temp_store = MEMORY")
    db.executescript(_TO_FORMAT_2 + re.sub("CREATE ", "CREATE TEMP ", "".join([*tables, script("views.sql")])))
    return True


def _table(name: str) -> str:
    (statement,) = re.findall(rf"CREATE TABLE {name} \(.*?;\n", script("schema.sql"), re.DOTALL)
    return str(statement)
