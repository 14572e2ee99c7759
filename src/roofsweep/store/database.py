"""Creating and opening database files. Each has one writer and no journal, so any file system will do."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from roofsweep.errors import NewerStudyError, StudyError
from roofsweep.files import replacing

FORMAT_VERSION = 2
KEYS_PER_MEASUREMENT = 2**20  # see _values in schema.sql
APPLICATION_ID = int.from_bytes(b"RfSw")

_SQLITE_MAGIC = b"SQLite format 3\0"
_APPLICATION_ID_AT = slice(68, 72)


def is_study(head: bytes) -> bool:
    """Whether a file that starts with these bytes is a roofsweep study."""
    return has_id(head, APPLICATION_ID)


def has_id(head: bytes, application: int) -> bool:
    return head.startswith(_SQLITE_MAGIC) and int.from_bytes(head[_APPLICATION_ID_AT]) == application


def read_only_uri(path: Path) -> str:
    """Our files are replaced, never changed, so they can be read with no lock."""
    return f"{path.resolve().as_uri()}?immutable=1"


def script(name: str) -> str:
    return (Path(__file__).parent / name).read_text(encoding="utf-8")


@contextmanager
def creating(path: Path, page_size: int = 4096) -> Iterator[sqlite3.Connection]:
    """Yields an empty database, which takes the place of `path` once it is whole."""
    try:
        with (
            replacing(path) as temporary,
            closing(sqlite3.connect(f"{temporary.resolve().as_uri()}?nolock=1", uri=True)) as db,
        ):
            db.executescript(
                f"PRAGMA page_size = {page_size}; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                "PRAGMA main.locking_mode = EXCLUSIVE;"
                f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};"
            )
            db.executescript(script("schema.sql"))
            yield db
            db.commit()
    except (sqlite3.DatabaseError, OSError) as error:
        raise unwritable(path, error) from error


def file_so_far(db: sqlite3.Connection) -> Path:
    """The file of a database that is being created, with all that has been written to it."""
    db.commit()
    return Path(db.execute("PRAGMA database_list").fetchall()[0][2])


def open_read_only(path: Path) -> sqlite3.Connection:
    try:
        with path.open("rb") as file:
            head = file.read(100)
    except OSError as error:
        raise StudyError(
            f"{path} cannot be opened ({error.strerror}). `roofsweep run` and `roofsweep import` make a study."
        ) from error
    if not is_study(head):
        raise StudyError(f"{path} is not a roofsweep study. If it is a profile: roofsweep import -o DIR {path}")
    db = sqlite3.connect(read_only_uri(path), uri=True)
    try:
        version = db.execute("PRAGMA user_version").fetchone()[0]
        db.execute("SELECT count(*) FROM sqlite_master")
    except sqlite3.DatabaseError as error:
        db.close()
        raise damaged(path, error) from error
    if version > FORMAT_VERSION:
        db.close()
        raise too_new(path, version, FORMAT_VERSION)
    return db


def unwritable(path: Path, error: Exception) -> StudyError:
    cure = "Check the folder's free space and permissions, and run again."
    return StudyError(f"{path} could not be written ({error}). {cure} What was there is unchanged.")


def too_new(path: Path, version: int, known: int) -> NewerStudyError:
    return NewerStudyError(f"{path} has format {version}, and this roofsweep reads up to {known}. Upgrade roofsweep.")


def damaged(path: Path, error: sqlite3.DatabaseError) -> StudyError:
    cure = "Copy it again, or make it again from its runs or reports."
    return StudyError(f"{path} is damaged or cut short ({error}). {cure}")
