"""A fingerprint as it is stored. Its parts lie in `fingerprints/`, named by their content, so results share them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from roofsweep.files import digest, read_json, write_json

FOLDER = "fingerprints"
WRITTEN = "written"
"""Stored in place of the hash of a file that changed during the run. Such a file is usually the run's output."""

Kind = Literal["sources", "inputs", "code", "system", "generated", "packages", "programs", "variables"]
FILE_KINDS = ("inputs", "code", "system")


class Part(NamedTuple):
    """Facts of one kind, by name.

    - `sources`: the hashes that an identity was made from.
    - `inputs`: the data files that a command names. Losing one counts as a change.
    - `code`: programs, libraries, headers and modules. `system` is the same, for those of the operating system.
    - `generated`: headers that a build wrote. They count as changed once someone edits them.
    - `packages`: the versions of Python packages.
    - `programs` and `variables`: each a `Setting`. A variable that matches `watched` but is not listed was unset.
    """

    kind: Kind
    facts: Mapping[str, Any]
    watched: str | None = None


class Setting(NamedTuple):
    """What the user's own environment gave, and what was in force after `modules` and `setup`."""

    given: str | None
    in_force: str | None


@dataclass(frozen=True)
class Fingerprint:
    """`built` is the hash of what the build made, and `build_parts` are what that was made from.

    `scheduled` says that `host` was a cluster's node. `since` is when the newest of its own files was written.
    """

    host: str
    scheduled: bool
    since: float
    parts: list[str]
    build_parts: list[str] = field(default_factory=list)
    built: str | None = None

    @classmethod
    def within(cls, result: Mapping[str, Any]) -> "Fingerprint | None":
        """The fingerprint in a run's result or a build's mark. The first release stored none."""
        return cls(**result["fingerprint"]) if "fingerprint" in result else None


class Parts:
    def __init__(self, study: Path) -> None:
        self._folder = study / FOLDER
        self._known: dict[str, Part | None] = {}

    def put(self, part: Part) -> str:
        name = digest(part)
        if name not in self._known and not self.file(name).exists():
            write_json(self.file(name), part)
        self._known[name] = part
        return name

    def get(self, name: str) -> Part | None:
        """None if it was lost, as when only `runs/` was copied."""
        if name not in self._known:
            try:
                self._known[name] = Part(*read_json(self.file(name)))
            except (OSError, ValueError, TypeError):
                self._known[name] = None
        return self._known[name]

    def file(self, name: str) -> Path:
        return self._folder / f"{name}.json"
