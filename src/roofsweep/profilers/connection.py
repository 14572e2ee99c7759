"""Opens another tool's database without writing to it or beside it. Standard library only."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from roofsweep.errors import ReportError

SQLITE_MAGIC = b"SQLite format 3\0"


@contextmanager
def connect(path: Path, cure: str) -> Iterator[sqlite3.Connection]:
    """Even a read-only connection makes files beside a database in WAL mode, as Optiq leaves it; `immutable` does not.

    It would miss what is still in a journal, so such a database is read from a copy.
    """
    try:
        with ExitStack() as stack:
            source = path.resolve()
            beside = [source.with_name(source.name + ending) for ending in ("-wal", "-journal")]
            address = f"{source.as_uri()}?immutable=1"
            if journals := [file for file in beside if file.is_file() and file.stat().st_size]:
                scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                for file in (source, *journals):
                    shutil.copyfile(file, scratch / file.name)
                address = (scratch / source.name).as_uri()
            connection = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
            connection.text_factory = lambda text: text.decode(errors="replace")
            yield connection
    except sqlite3.Error as error:
        raise ReportError(path, f"the database is cut short or damaged ({error}). {cure}") from error
    except OSError as error:
        raise ReportError(path, f"it cannot be read ({error.strerror}). Check its path and permissions.") from error


def table_names(connection: sqlite3.Connection) -> set[str]:
    return {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")}
