"""Taking one task's fingerprint: what can be seen before it starts, and what it reports as it runs."""

import re
import socket
import time
import zlib
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from roofsweep.fingerprint import variables
from roofsweep.fingerprint.commands import Named, find_program, text_of
from roofsweep.fingerprint.digests import Digests, signature
from roofsweep.fingerprint.imports import packages_of, version_of
from roofsweep.fingerprint.libraries import is_binary, linked_libraries
from roofsweep.fingerprint.places import Places, is_system
from roofsweep.fingerprint.record import WRITTEN, Fingerprint, Kind, Part, Parts, Setting

_ROOFSWEEP = str(Path(__file__).parents[1])
_LONGEST_WHOLE, _PIECES = 100, 16
_CODE_SUFFIXES = (".py", ".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hpp", ".hip")


@dataclass
class Observer:
    """What the tasks of one job share. `users` is the user's own environment as it reached this host, and `submitted`
    has the hashes of its variables where the study was started."""

    places: Places
    users: Mapping[str, str]
    submitted: Mapping[str, str]
    scheduled: bool
    libraries: dict[object, set[Path]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.parts, self.digests = Parts(self.places.study), Digests(self.places.study)


class Watch:
    """Watches one task. Its identity already covers the files in `hashed` and the variables in `declared`."""

    def __init__(
        self,
        observer: Observer,
        named: Named,
        env: Mapping[str, str],
        hashed: Collection[str],
        declared: Collection[str],
    ) -> None:
        self._observer, self._places = observer, observer.places
        self.named, self._env, self._hashed, self._declared = named, env, hashed, declared
        self._cwd = named.cwd
        self._before = {path: signature(path) for path in named.files}
        self._before |= {path: signature(path) for path in map(self._places.path, hashed)}
        self._started_ns = time.time_ns()

    def is_input(self, path: Path) -> bool:
        """True unless the file is part of roofsweep, is covered by the identity, or is one of the study's results."""
        name = self._places.name(path)
        is_result = name.startswith("{study}") and not name.startswith("{study}/checkouts/")
        return not is_result and not str(path).startswith(_ROOFSWEEP) and name not in self._hashed

    def was_written(self, path: Path) -> bool:
        if path in self._before:
            return signature(path) != self._before[path]
        return signature(path) is not None and path.stat().st_ctime_ns > self._started_ns

    def fingerprint(self, told: Collection[Path], steering: str, outputs: Container[Path] = ()) -> Fingerprint:
        """`told` are the files that compilers or Python said they read. `outputs` are known not to be inputs."""
        libraries = self.libraries() if steering == variables.STEER_RUNS else ()
        files = [path for path in {*self.named.files, *told, *libraries} if self.is_input(path) and path not in outputs]
        generated = {self._places.name(path): WRITTEN for path in told if path in outputs and text_of(path)}
        packages = {self._places.name(path): version for path in packages_of(told) if (version := version_of(path))}
        if any(path.suffix == ".py" or path.name.startswith("python") for path in (*self.named.files, *told)):
            steering = f"{steering}|{variables.STEER_PYTHON}"
        parts = [
            *self._files(files, told),
            Part("generated", generated),
            Part("packages", packages),
            Part("programs", {word: self._program(word, path) for word, path in self.named.programs.items()}),
            self._variables(steering, [*self.named.files, *told, *map(self._places.path, self._hashed)]),
        ]
        own = [path for path in files if not is_system(str(path)) and signature(path) and not self.was_written(path)]
        return Fingerprint(
            socket.gethostname(),
            self._observer.scheduled,
            max((path.stat().st_mtime for path in own), default=0),
            [self._observer.parts.put(part) for part in parts if part.facts or part.watched],
        )

    def _files(self, files: Iterable[Path], told: Collection[Path]) -> list[Part]:
        """Splits the files by how often they differ between variants: named, reported by a tool, or installed."""
        facts: dict[tuple[Kind, bool, bool], dict[str, str]] = defaultdict(dict)
        for path in files:
            name, is_named = self._places.name(path), path in self.named.files and path not in told
            is_data = is_named and not is_binary(path) and path not in self.named.programs.values()
            kind: Kind = "system" if is_system(name) else "inputs" if is_data else "code"
            key = (kind, is_named, "-packages/" in name)
            # What is new outside the user's folder is a cache, as of kernels compiled on first use.
            if not self.was_written(path):
                if own := self._observer.digests.of(path):
                    facts[key][name] = own
            elif is_named or not name.startswith("/"):
                facts[key][name] = WRITTEN
        return [Part(kind, piece) for (kind, *_), own in sorted(facts.items()) for piece in _pieces(own)]

    def libraries(self) -> set[Path]:
        programs = [path for path in self.named.files if is_binary(path)]
        key = (*map(signature, programs), self._cwd, self._env.get("LD_LIBRARY_PATH"), self._env.get("LD_PRELOAD"))
        if key not in self._observer.libraries:
            self._observer.libraries[key] = linked_libraries(programs, self._cwd, self._env)
        return self._observer.libraries[key]

    def _program(self, word: str, path: Path) -> Setting:
        given = find_program(word, self._observer.users, self._cwd) if "PATH" not in self._declared else None
        return Setting(
            self._places.name(given) if given else None, program_mark(path, self._places, self._observer.digests)
        )

    def _variables(self, steering: str, files: Iterable[Path]) -> Part:
        submitted = self._observer.submitted
        arrived, in_force = (variables.hashed(env, self._places) for env in (self._observer.users, self._env))
        names = self.named.variables.union(*map(_used_by_source, files))
        names |= {name for name in (*submitted, *in_force) if re.fullmatch(steering, name)}
        facts = {}
        for name in filter(variables.counts, names - set(self._declared)):
            is_schedulers = arrived.get(name) != submitted.get(name)
            facts[name] = Setting(submitted.get(name), (submitted if is_schedulers else in_force).get(name))
        return Part("variables", facts, steering)


def _pieces(facts: dict[str, str]) -> list[dict[str, str]]:
    """Splits a long list, so that a variant with one header of its own still shares most pieces with the others."""
    count = _PIECES if len(facts) > _LONGEST_WHOLE else 1
    pieces: list[dict[str, str]] = [{} for _ in range(count)]
    for name, seen in facts.items():
        pieces[zlib.crc32(name.encode(errors="replace")) % count][name] = seen
    return pieces


def program_mark(path: Path, places: Places, digests: Digests) -> str:
    """A program's hash. For Python, also its virtual environment, since all of those link to one interpreter."""
    environment = path.parent.parent
    is_virtual = path.name.startswith("python") and (environment / "pyvenv.cfg").exists()
    return f"{digests.of(path)} {places.name(environment) if is_virtual else ''}".strip()


@cache
def _used_by_source(path: Path) -> set[str]:
    is_own = path.suffix in _CODE_SUFFIXES and "-packages/" not in str(path) and not is_system(str(path))
    return variables.used_by_code(text_of(path)) if is_own and not str(path).startswith(_ROOFSWEEP) else set()
