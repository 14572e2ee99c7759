"""Keeping beside a run what its program's files say of their kernels. Each file is read once, after its first run."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from roofsweep.binaries import nvidia, reading
from roofsweep.binaries.record import DAMAGED, FILE_NAME, Contents
from roofsweep.files import digest
from roofsweep.fingerprint.digests import signature
from roofsweep.fingerprint.places import Places
from roofsweep.fingerprint.taking import Watch
from roofsweep.runner.spec import BUILD_LOG_NAME, Task, without_late
from roofsweep.version import code_digest


def keep_binary_facts(
    task: Task, env: Mapping[str, str], folder: Path, places: Places, watched: Watch, imported: Collection[Path]
) -> None:
    # These facts are an extra: no fault in getting them may cost the run.
    with suppress(Exception):
        build = places.study / "builds" / task.build if task.build else None
        files = _Files(places, without_late(env), build)
        loaded = [path for path in (*watched.libraries(), *imported) if ".so" in path.name and _is_own(path, places)]
        used = files.read(path for path in (*watched.named.files, *loaded) if not watched.was_written(path))
        # The program may open a library of its build by a name that no command holds.
        others = files.read(build.rglob("*.so*") if build else ())
        symbols = {entry.symbol for entry in used.entries}
        entries = used.entries + [entry for entry in others.entries if entry.symbol not in symbols]
        if entries or used.problems or others.problems:
            Contents(entries, used.problems + others.problems).write(folder / FILE_NAME)


def _is_own(library: Path, places: Places) -> bool:
    name = places.name(library)
    return not name.startswith("/") and "-packages/" not in name


class _Files:
    def __init__(self, places: Places, env: Mapping[str, str], build: Path | None) -> None:
        self._cache = places.study / ".work" / "binaries"
        self._env = env
        self._log = build / BUILD_LOG_NAME if build else None
        self._seen: set[Path] = set()

    def read(self, paths: Iterable[Path]) -> Contents:
        """The contents of the files among `paths` that have not been read yet."""
        new = sorted({path.resolve() for path in paths if signature(path)} - self._seen)
        self._seen.update(new)
        found = list(filter(None, map(self._contents, new)))
        return Contents([one for own in found for one in own.entries], [one for own in found for one in own.problems])

    def _contents(self, path: Path) -> Contents | None:
        if not (section := reading.device_code(path)):
            return None
        tool = [nvidia.find_cuobjdump(self._env), self._env.get("CUDA_FORCE_PTX_JIT"), code_digest("binaries")]
        state = digest([signature(path), self._log and signature(self._log), tool])
        cached = self._cache / digest([str(path), str(self._log)]) / state
        with suppress(*DAMAGED):
            return Contents.read(cached)
        log = self._log.read_text(errors="replace") if self._log and self._log.exists() else ""
        contents = reading.read(path, section, self._env, log)
        with suppress(OSError):
            for earlier in cached.parent.glob("[!.]*"):
                earlier.unlink()
            contents.write(cached)
        return contents
