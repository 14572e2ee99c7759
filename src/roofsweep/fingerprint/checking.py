"""Whether a fingerprint still holds. What this host cannot check does not count as a change."""

import re
import socket
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import translate
from functools import cached_property
from pathlib import Path

from roofsweep.fingerprint import variables
from roofsweep.fingerprint.commands import find_program
from roofsweep.fingerprint.digests import Digests
from roofsweep.fingerprint.imports import version_of
from roofsweep.fingerprint.outputs import Outputs
from roofsweep.fingerprint.places import Places, is_system
from roofsweep.fingerprint.record import FILE_KINDS, WRITTEN, Fingerprint, Part, Parts, Setting
from roofsweep.fingerprint.taking import program_mark


@dataclass(eq=False)
class Surroundings:
    """Where a task would run today. `declared` is the sweep file's `env`.

    `set_up` runs its modules and set-up lines, if it has any, and gives None if they fail here. It is called only
    when something differs without them.
    """

    cwd: Path
    declared: Mapping[str, str]
    set_up: Callable[[], Mapping[str, str] | None] | None

    @cached_property
    def environment(self) -> Mapping[str, str] | None:
        return self.set_up() if self.set_up else None


class Checker:
    def __init__(self, places: Places, env: Mapping[str, str], unwatched: Collection[str]) -> None:
        self.parts, self.digests = Parts(places.study), Digests(places.study)
        self._places, self._env = places, env
        self._unwatched = unwatched_matcher(["roofsweep", *unwatched])
        self._given = variables.hashed(env, places)
        self._host = socket.gethostname()
        self._on_path: dict[tuple[str, Path], Path | None] = {}
        self._changes: dict[object, list[str]] = {}

    def changes(self, taken: Fingerprint, parts: Sequence[str], when: float, around: Surroundings) -> list[str]:
        """The names of what has changed in these `parts` of the fingerprint `taken`, which dates from `when`."""
        is_foreign = taken.scheduled and taken.host != self._host
        found: list[str] = []
        for name in parts:
            if part := self.parts.get(name):
                key = (name, is_foreign, around if part.kind in ("programs", "variables") else None)
                if key not in self._changes:
                    self._changes[key] = list(self._in_part(part, is_foreign, around))
                found += [own for own in self._changes[key] if not is_foreign or self._is_newer_here(own, when)]
        return found

    def missing_programs(self, taken: Fingerprint, around: Surroundings) -> Iterator[tuple[str, str]]:
        """The programs that were on the user's PATH and are not now, each with where it was."""
        if around.set_up or (taken.scheduled and taken.host != self._host):
            return
        for part in filter(None, map(self.parts.get, [*taken.parts, *taken.build_parts])):
            for word in self.watched(part) if part.kind == "programs" else ():
                if (then := Setting(*part.facts[word]).given) and not self._found(word, around.cwd):
                    yield word, then

    @cached_property
    def _outputs(self) -> Outputs:
        return Outputs(self._places)

    def _found(self, word: str, cwd: Path) -> Path | None:
        if (word, cwd) not in self._on_path:
            self._on_path[word, cwd] = find_program(word, self._env, cwd)
        return self._on_path[word, cwd]

    def watched(self, part: Part) -> Iterator[str]:
        return filter(self._is_watched, part.facts)

    def _is_watched(self, name: str) -> bool:
        return not self._unwatched(name)

    def _is_newer_here(self, name: str, when: float) -> bool:
        """A node may have a different file at the same path, so only a file written since `when` has surely changed."""
        path = Path(name)
        return not path.is_absolute() or max(path.stat().st_ctime, path.lstat().st_ctime) > when

    def _in_part(self, part: Part, is_foreign: bool, around: Surroundings) -> Iterator[str]:
        if part.kind == "variables":
            yield from (variable_label(name) for name in self._variables(part, around) if self._is_watched(name))
        for name in self.watched(part):
            then = part.facts[name]
            if part.kind in FILE_KINDS and then != WRITTEN and not (is_foreign and part.kind == "system"):
                now = self.digests.of(self._places.path(name))
                if now != then and (now or (part.kind == "inputs" and not name.startswith(("/", "{study}")))):
                    yield name
            elif part.kind == "generated" and self._outputs.was_edited(name):
                yield name
            elif part.kind == "packages" and not is_foreign:
                if (now := version_of(self._places.path(name))) not in (None, then):
                    yield f"the package {Path(name).name} ({then} to {now})"
            elif part.kind == "programs" and self._is_other_program(name, Setting(*then), is_foreign, around):
                yield program_label(name)

    def _variables(self, part: Part, around: Surroundings) -> Iterator[str]:
        steering = {name for name in self._given if re.fullmatch(str(part.watched), name)}
        for name in sorted((steering | part.facts.keys()) - around.declared.keys()):
            then = Setting(*part.facts.get(name, (None, None)))
            if self._given.get(name) == then.given:
                continue
            in_force = around.environment and variables.hashed(around.environment, self._places)
            if not around.set_up or (in_force and in_force.get(name) != then.in_force):
                yield name

    def _is_other_program(self, word: str, then: Setting, is_foreign: bool, around: Surroundings) -> bool:
        """Whether PATH now leads elsewhere. A program that changed in place is noticed as a changed file."""
        if "PATH" in around.declared:
            return False
        now = self._found(word, around.cwd)
        if (now and self._places.name(now)) == then.given:
            return False
        if around.set_up:
            now = find_program(word, around.environment, around.cwd) if around.environment else None
        if not now or (is_foreign and is_system(str(now)) and is_system(then.given or "/usr/")):
            return False
        return program_mark(now, self._places, self.digests) != then.in_force


def unwatched_matcher(globs: Collection[str]) -> Callable[[str], bool]:
    pattern = re.compile("|".join(map(translate, globs)) or "(?!)")
    return lambda name: bool(pattern.match(name) or pattern.match(name.rpartition("/")[2]))


def variable_label(name: str) -> str:
    return f"${name}"


def program_label(word: str) -> str:
    return f"the '{word}' on PATH"
