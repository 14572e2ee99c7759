"""The files that builds have written among the sources. They do not count as sources."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from roofsweep.files import digest, file_digest, read_json, write_json, write_text
from roofsweep.fingerprint.commands import text_of
from roofsweep.fingerprint.places import Places
from roofsweep.fingerprint.record import FOLDER

_ANY_CONTENT = "binary"


class Outputs:
    """A text file is an output only while it is as some build left it. Once it is edited, it is the user's."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self._folder = places.study / FOLDER / "outputs"
        self.known: dict[str, set[str]] = {}
        for record in self._folder.glob("*.json"):
            with suppress(OSError, ValueError):
                for name, content in read_json(record).items():
                    self.known.setdefault(name, set()).add(content)

    def __contains__(self, path: Any) -> bool:
        contents = self.known.get(self._places.name(path)) if self.known else None
        return bool(contents and (not path.is_file() or _content(path) in contents))

    def was_edited(self, name: str) -> bool:
        return name in self.known and self._places.path(name) not in self

    def is_left_again(self, path: Path, variant: str) -> bool:
        """Whether this variant's build has written this same content before. Some builds write only what differs."""
        if not path.is_file():
            return False
        mark = self._folder / digest([self._places.name(path), _content(path), variant])
        was_there = mark.exists()
        write_text(mark, "")
        return was_there

    def add(self, paths: Iterable[Path]) -> None:
        if record := {self._places.name(path): _content(path) for path in paths if path.is_file()}:
            write_json(self._folder / f"{digest(record)}.json", record)
            for name, content in record.items():
                self.known.setdefault(name, set()).add(content)


def _content(path: Path) -> str:
    return file_digest(path)[:16] if text_of(path) else _ANY_CONTENT
