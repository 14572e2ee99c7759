"""The content of the files that a variant depends on. Failures raise ValueError."""

import glob
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from roofsweep.errors import spelling_hint
from roofsweep.files import digest, file_digest, with_home
from roofsweep.fingerprint.outputs import Outputs
from roofsweep.fingerprint.places import Places
from roofsweep.fingerprint.record import Part

_SCRIPT_SUFFIXES = (".py", ".sh", ".bash", ".jl", ".pl", ".rb", ".lua", ".js", ".r", ".m", ".mojo", ".jar")


class Files(NamedTuple):
    """`by_path` lets a job check the files again. `identity` does not depend on where the study is.

    `part` is the name under which `by_path` is stored, for all the tasks that share it.
    """

    by_path: dict[str, str]
    identity: str | None
    part: str | None = None


class Contents:
    """Hashes each file once. Results, build outputs and the sweep file itself never count as sources."""

    def __init__(self, places: Places, sweep_file: Path) -> None:
        self._places, self._results = places, places.study.parent
        self._outputs = Outputs(places)
        self.parts: dict[str, Part] = {}
        self._matched: dict[tuple[Path, str], list[str]] = {}
        self._sweep_file = sweep_file
        self._digests: dict[Path, str] = {}
        self._sources: dict[tuple[Path, tuple[str, ...]], Files] = {}
        self._programs: dict[tuple[Path, str, bool], Path | None] = {}
        self._on_path: dict[tuple[str, str | None], str | None] = {}

    def learn_outputs(self) -> None:
        """Leaves out what builds have written since. All else stays as it was first seen."""
        self._outputs = Outputs(self._places)
        self._sources.clear()

    def sources(self, folder: Path, patterns: Sequence[str], optional: bool = False) -> Files:
        """With `optional`, a pattern may match nothing while another matches: an old revision lacks the newer files."""
        key = (folder, tuple(patterns))
        if key not in self._sources:
            for pattern in patterns:
                if (folder, pattern) not in self._matched:
                    self._matched[folder, pattern] = list(self._matches(folder, pattern))
            matches = {pattern: self._matched[folder, pattern] for pattern in patterns}
            missing = [pattern for pattern, names in matches.items() if not names]
            if missing and not (optional and len(missing) < len(matches)):
                raise ValueError(missing_file(folder, missing[0]))
            files = self._files({name: folder / name for names in matches.values() for name in names})
            self._sources[key] = self._with_part(files)
        return self._sources[key]

    def joined(self, one: Files, other: Files) -> Files:
        return self._with_part(Files(one.by_path | other.by_path, digest([one.identity, other.identity])))

    def matching(self, folder: Path, patterns: Sequence[str]) -> list[Path]:
        return [folder / name for pattern in patterns for name in self._matches(folder, pattern)]

    def _with_part(self, files: Files) -> Files:
        if not files.by_path:
            return files
        part = Part("sources", {self._places.name(path): own for path, own in files.by_path.items()})
        self.parts[digest(part)] = part
        return files._replace(part=digest(part))

    def programs(self, folder: Path, words: Sequence[str], scripts_only: bool) -> Files:
        """The programs and scripts among a command's words. Other files may be its outputs, so they do not count."""
        for word in words:
            if (folder, word, scripts_only) not in self._programs:
                self._programs[folder, word, scripts_only] = _program(folder, word, scripts_only)
        return self._files({word: path for word in words if (path := self._programs[folder, word, scripts_only])})

    def on_path(self, program: str, search_path: str | None) -> str | None:
        if (program, search_path) not in self._on_path:
            found = None if "/" in program else shutil.which(program, path=search_path)
            self._on_path[program, search_path] = found and self._digest(Path(found))
        return self._on_path[program, search_path]

    def _files(self, paths: dict[str, Path]) -> Files:
        paths = {name: path for name, path in paths.items() if path not in self._outputs}
        by_name = {name: self._digest(path) for name, path in paths.items()}
        return Files({str(paths[name]): own for name, own in by_name.items()}, digest(by_name) if paths else None)

    def _digest(self, path: Path) -> str:
        if path not in self._digests:
            try:
                self._digests[path] = file_digest(path)
            except OSError as error:
                raise ValueError(f"{path} cannot be read ({error.strerror}). Check its permissions.") from error
        return self._digests[path]

    def _matches(self, folder: Path, pattern: str) -> Iterator[str]:
        pattern = str(with_home(pattern))
        if (folder / pattern).is_file():
            yield os.path.normpath(pattern)
            return
        wanted = f"{glob.escape(pattern)}/**" if (folder / pattern).is_dir() else pattern
        in_checkout = folder.is_relative_to(self._results)
        for name in glob.iglob(wanted, root_dir=folder, recursive=True):  # noqa: PTH207 (skips hidden folders)
            path = Path(os.path.normpath(folder / name))
            ours = path == self._sweep_file or (path.is_relative_to(self._results) and not in_checkout)
            if path.is_file() and not ours and "__pycache__" not in path.parts:
                yield os.path.normpath(name)


def missing_file(folder: Path, name: str) -> str:
    parent = (folder / name).parent
    neighbours = sorted(child.name for child in parent.iterdir()) if parent.is_dir() else []
    hint = spelling_hint(Path(name).name, neighbours)
    return f"'{name}' matches no file in {folder}. {hint}Paths are relative to the sweep file."


def stamp(path: Path) -> str:
    """Changes whenever a file, or a file in a folder, does. Reports can be too large to hash at every start."""
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    return digest([(str(file), (facts := file.stat()).st_size, facts.st_ctime_ns) for file in files])


def _program(folder: Path, word: str, scripts_only: bool) -> Path | None:
    path = folder / word
    if not os.path.isfile(path):  # noqa: PTH113 (a word may be too long for a path)
        return None
    if path.suffix.lower() in _SCRIPT_SUFFIXES:
        return path
    try:
        with path.open("rb") as file:
            head = file.read(4)
    except OSError:
        return None
    # The executable bit will not do: some file systems set it on every file.
    is_binary = head in (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
    return path if head.startswith(b"#!") or (is_binary and not scripts_only) else None
