"""Hashes of files' content, each worked out once for as long as the file is untouched."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from roofsweep.elf import MAGIC, MALFORMED, Elf
from roofsweep.files import read_json, write_json

_WHOLE_UP_TO = 2**26
_SAMPLES, _SAMPLE_BYTES = 128, 2**16
# These hold paths, line numbers and the names of temporary files, which change no timing.
_NOT_CODE = (".debug", ".symtab", ".strtab", ".shstrtab", ".comment", ".note.gnu.build-id")
_ARCHIVE = b"!<arch>\n"


class Digests:
    def __init__(self, study: Path) -> None:
        self._file = study / ".work" / "digests.json"
        self._stored: dict[str, list[Any]] = {}
        self._used: dict[str, list[Any]] = {}
        with suppress(OSError, ValueError):
            self._stored = read_json(self._file)

    def of(self, path: Path) -> str | None:
        """None if the path is missing, cannot be read, or is not a plain file."""
        name, now = str(path), signature(path)
        if now is None:
            return None
        known = self._used.get(name) or self._stored.get(name)
        if not known or known[0] != now:
            try:
                known = [now, content_digest(path)]
            except OSError:
                return None
        self._used[name] = known
        return str(known[1])

    def save(self) -> None:
        """It is only a cache, and the study may be read-only."""
        if self._file.parent.is_dir() and not self._used.items() <= self._stored.items():
            with suppress(OSError):
                write_json(self._file, self._used)


def signature(path: Path) -> str | None:
    """Changes whenever the file is written."""
    try:
        facts = path.stat()
    except (OSError, ValueError):
        return None
    return f"{facts.st_ino} {facts.st_size} {facts.st_ctime_ns}" if stat.S_ISREG(facts.st_mode) else None


def content_digest(path: Path) -> str:
    """Stored fingerprints hold this, so it must never change. A large file is only sampled, for speed."""
    whole = hashlib.sha256()
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size > _WHOLE_UP_TO:
            whole.update(b"%d" % size)
            for sample in range(_SAMPLES):
                whole.update(os.pread(file.fileno(), _SAMPLE_BYTES, (size - _SAMPLE_BYTES) * sample // (_SAMPLES - 1)))
        else:
            for piece in code_pieces(file.read()):
                whole.update(piece)
    return whole.hexdigest()[:16]


def code_pieces(data: bytes) -> list[bytes]:
    with suppress(*MALFORMED):
        if data.startswith(MAGIC):
            return list(_code_of_program(data))
        if data.startswith(_ARCHIVE):
            return [piece for member in _members(data) for piece in code_pieces(member)]
    return [data]


def _members(archive: bytes) -> Iterator[bytes]:
    """The members of a static library, without their dates or its index, whose offsets depend on symbol names."""
    start = len(_ARCHIVE)
    while start < len(archive):
        size = abs(int(archive[start + 48 : start + 58]))
        if not archive.startswith(b"/ ", start):
            yield archive[start + 60 : start + 60 + size]
        start += 60 + size + size % 2


def _code_of_program(data: bytes) -> Iterator[bytes]:
    elf = Elf(data)
    for section in elf.sections:
        if not section.name.startswith(_NOT_CODE):
            yield elf.content(section) if section.is_in_file else b"%d" % section.size
    yield data[elf.end :]  # a packed program keeps its payload here
