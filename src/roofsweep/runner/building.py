"""One build, with what it read and what it wrote among the sources."""

import os
import re
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from roofsweep.files import digest, read_json, write_json
from roofsweep.fingerprint.commands import text_of
from roofsweep.fingerprint.digests import content_digest
from roofsweep.fingerprint.headers import asking_for_headers, compiled_files
from roofsweep.fingerprint.imports import asking_for_imports, imported_files
from roofsweep.fingerprint.in_tree import Tree
from roofsweep.fingerprint.outputs import Outputs
from roofsweep.fingerprint.record import Fingerprint
from roofsweep.fingerprint.taking import Observer, Watch
from roofsweep.fingerprint.variables import STEER_BUILDS
from roofsweep.runner import stages
from roofsweep.runner.revision import require_built_revision
from roofsweep.runner.sources import Sources
from roofsweep.runner.spec import BUILD_LOG_NAME, BUILT_NAME, Task
from roofsweep.runner.watching import watch

# Build tools' notes hold times and paths, and no run reads them.
_NOTES = re.compile(
    r"(.*/)?(CMakeFiles/.*|__pycache__/.*|meson-\w+/.*|CMakeCache\.txt|Makefile|compile_commands\.json|\.ninja_\w+"
    r"|.*\.(d|log|cmake|ninja))"
)


class Made(NamedTuple):
    """The hash of what a build's folder holds, and the time when that last changed."""

    built: str | None
    since: float


def made_before(folder: Path) -> Made | None:
    try:
        earlier = Fingerprint.within(read_json(folder / BUILT_NAME))
        return Made(earlier.built, earlier.since) if earlier else Made(_built(folder), _written(folder))
    except (OSError, ValueError):
        return None


class Build:
    def __init__(self, task: Task, env: Mapping[str, str], observer: Observer, sources: Sources) -> None:
        self._task, self._env, self._observer, self._sources = task, env, observer, sources
        self._folder = observer.places.study / task.folder
        self._outputs = Outputs(observer.places)

    def run(self, earlier: Made | None) -> None:
        self._sources.verify(self._task.site)
        checkout = Path(self._task.site.checkout[2]) if self._task.site.checkout else None
        tree = checkout and Tree(checkout)
        watched, read, unsure = self._build()
        if unsure:
            # The build wrote them, or the user did meanwhile. Only the build would do so again.
            watched, read, _ = self._build(unsure)
        self._sources.verify(self._task.site)
        require_built_revision(self._task, watched, self._observer.places.study, read)
        built = _built(self._folder)
        since = earlier.since if earlier and built and earlier.built == built else time.time()
        taken = watched.fingerprint(read, STEER_BUILDS, self._outputs)
        mark: dict[str, object] = {"folder": str(self._folder), "outputs": built, "finished": time.time()}
        if checkout and tree:
            mark["in_tree"] = _hash_of(checkout, tree.made())
            mark["used_up"] = tree.used_up(read, watched.named.files, self._folder)
        write_json(self._folder / BUILT_NAME, mark | {"fingerprint": asdict(replace(taken, built=built, since=since))})

    def _build(self, suspected: Collection[Path] = ()) -> tuple[Watch, set[Path], list[Path]]:
        """Returns the watch, the files that compilers read, and the changed files that may or may not be outputs."""
        watched = watch(self._task, self._env, self._observer, self._sources)
        places = self._observer.places
        folders = {places.path(name).parent for name in self._sources.of(self._task.site)} | {Path(self._task.site.cwd)}
        there_before = set(_entries(folders))
        read: set[Path] = set()
        with tempfile.TemporaryDirectory(prefix="roofsweep-") as scratch:
            lists, began = Path(scratch, "imports"), time.time()
            env = (
                asking_for_headers(watched.named, Path(scratch)) | {**self._env} | asking_for_imports(lists, self._env)
            )
            try:
                stages.build(self._task, env, self._folder / BUILD_LOG_NAME)
                read = compiled_files(watched.named, Path(scratch), self._folder, self._env, began)
                read |= imported_files(lists, watched.named)
            finally:
                new = [
                    entry for entry in set(_entries(folders)) - there_before if not places.study.is_relative_to(entry)
                ]
                self._outputs.add(path for entry in new for path in (entry, *entry.rglob("*")))
                written = [path for path in {*read, *suspected} if watched.is_input(path) and watched.was_written(path)]
                written += [path for path in self._sources.changed(self._task.site) if watched.was_written(path)]
                self._outputs.add(path for path in set(written) if path in suspected or self._is_output(path))
        return watched, read, [path for path in written if path not in self._outputs]

    def _is_output(self, written: Path) -> bool:
        is_known = self._observer.places.name(written) in self._outputs.known
        return is_known or not text_of(written) or self._outputs.is_left_again(written, self._task.variant)


def _entries(folders: Iterable[Path]) -> Iterator[Path]:
    for folder in folders:
        with suppress(OSError):
            yield from (entry for entry in folder.iterdir() if not entry.name.startswith("."))


def _built(folder: Path) -> str | None:
    return _hash_of(folder, (path for path in folder.rglob("*") if path.is_file()))


def _hash_of(folder: Path, paths: Iterable[Path]) -> str | None:
    files = {os.path.relpath(path, folder): path for path in paths}
    kept = {name: path for name, path in files.items() if name != BUILT_NAME and not _NOTES.fullmatch(name)}
    return digest({name: content_digest(path) for name, path in kept.items()}) if kept else None


def _written(folder: Path) -> float:
    return (folder / BUILD_LOG_NAME).stat().st_mtime
