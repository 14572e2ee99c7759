"""The kernels of a program's files, as they are kept beside a run."""

import gzip
import hashlib
import json
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from roofsweep.files import replacing

FILE_NAME = "binary.json.gz"
DAMAGED = (OSError, EOFError, ValueError, TypeError, AttributeError, zlib.error)


class UnreadableError(Exception):
    """A file holds device code that cannot be read here. The message is the rest of a sentence about the file."""


class Entry(NamedTuple):
    """A kernel as compiled for one architecture. `code` is a hash of its machine code and of the constants in reach."""

    symbol: str
    architecture: str
    signals: dict[str, int]
    code: str | None
    is_debug: bool | None = None


class Contents(NamedTuple):
    """`problems` are sentences that say why some device code is missing from `entries`."""

    entries: list[Entry]
    problems: list[str]

    def write(self, path: Path) -> None:
        with replacing(path) as temporary:
            temporary.write_bytes(gzip.compress(json.dumps(self).encode(), compresslevel=1, mtime=0))

    @classmethod
    def read(cls, path: Path) -> "Contents":
        """Raises one of `DAMAGED`."""
        entries, problems = json.loads(gzip.decompress(path.read_bytes()))
        return cls([_checked(Entry(*entry)) for entry in entries], list(map(str, problems)))


def _checked(entry: Entry) -> Entry:
    symbol, architecture, signals, code, is_debug = entry
    signals = {name: int(n) for name, n in signals.items()}
    return Entry(str(symbol), str(architecture), signals, code and str(code), is_debug and bool(is_debug))


def code_hash(pieces: Iterable[bytes]) -> str:
    whole = hashlib.sha256()
    for piece in pieces:
        whole.update(b"%d:" % len(piece))
        whole.update(piece)
    return whole.hexdigest()[:16]
