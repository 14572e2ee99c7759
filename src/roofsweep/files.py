"""File handling that survives a kill or a full disk, and names that are safe in a path."""

import errno
import fcntl
import hashlib
import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Any

from roofsweep.errors import StudyError

ARCHIVE_ENDING = re.compile(r"\.(zip|tar|tar\.(gz|bz2|xz)|tgz|tbz2?|txz)$", re.IGNORECASE)
_LONGEST_SLUG = 80
_LARGEST_SOURCE = 2**24
_END_BYTES = 2**18


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path that takes the place of `path` if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_ends(log: Path, start: int = 0) -> str:
    """The text of a log from the offset `start`. The middle of a long one is left out."""
    with log.open("rb") as file:
        file.seek(start)
        head = file.read(_END_BYTES)
        file.seek(max(file.tell(), log.stat().st_size - _END_BYTES))
        return (head + file.read(_END_BYTES)).decode(errors="replace")


def try_lock(file: IO[bytes], kind: int = fcntl.LOCK_EX) -> bool:
    """Takes the lock if it is free, and says whether it was. The system releases it however its holder ends."""
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        # Some cluster file systems have no locks, which must not stop all work.
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise
    return True


def locked(path: Path, refusal: str) -> IO[bytes]:
    """Holds `path` until the returned file is closed, or raises `refusal`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("ab")
    if not try_lock(file):
        file.close()
        raise StudyError(refusal)
    return file


def with_home(path: str) -> Path:
    """Expands `~`. Path.expanduser raises for an unknown user, whereas a shell leaves the name as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def digest(value: object) -> str:
    """A short hash of JSON data, whatever the order of its keys. Stored runs are found by it: it must never change."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def slug(name: str) -> str:
    """`name` as one harmless path component. Names that had to change get a hash, so that no two collide."""
    safe = re.sub(r"[^\w=,.+-]+", "_", name).lstrip(".-")
    if safe and safe == name and len(safe.encode()) <= _LONGEST_SLUG:
        return safe
    return f"{safe.encode()[: _LONGEST_SLUG - 9].decode(errors='ignore')}_{digest(name)[:8]}"


@cache
def shell_words(script: str) -> list[str]:
    lexer = shlex.shlex(script, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:  # a here-document may hold a lone quote
        return script.split()


def read_source(path: Path) -> str | None:
    """None if the path is missing, is not a plain file, or is too large to be source code."""
    try:
        is_source = path.is_file() and path.stat().st_size <= _LARGEST_SOURCE
        return path.read_bytes().decode(errors="replace") if is_source else None
    except (OSError, ValueError):
        return None


def lines_of(text: str) -> list[str]:
    """Splits lines as a compiler does: a form feed does not end a line."""
    return [line.rstrip() for line in re.split(r"\r\n?|\n", text.removeprefix("\ufeff").rstrip())]


def lines_digest(lines: list[str]) -> str:
    """A hash that ignores line ends and encoding, which a profiler's copy of a file may not keep."""
    return digest([line.encode("ascii", "ignore").decode() for line in lines])
