"""Finding existing results by their content: in files, folders and archives."""

import glob
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from roofsweep.errors import ReportError
from roofsweep.files import ARCHIVE_ENDING, file_digest
from roofsweep.profilers import PROFILERS, reader, unread
from roofsweep.profilers.content import refuse_lfs_pointer
from roofsweep.runner.spec import REPORT_FOLDER, RESULT_NAME, SPEC_NAME
from roofsweep.store.database import is_study
from roofsweep.store.fill import archives
from roofsweep.store.read import DATABASE_NAME

STUDY, RUNS = "study", "runs"

_HEAD_BYTES = 2**20
_DEEPEST_ARCHIVE = 3
_RUN_NAME = re.compile(r".*-[0-9a-f]{16}(\.\d{8}T\d+.*)?", re.DOTALL)  # the time follows if it was set aside
_FORMATS = "docs/formats.md lists what can be read."


class Source(NamedTuple):
    """`kind` is a profiler's name, STUDY or RUNS. `shown` is the path as the user knows it, before unpacking."""

    path: Path
    shown: Path
    kind: str


def find_sources(path: Path, scratch: Path, ignore: Path | None = None) -> Iterator[Source | ReportError]:
    """All results at or below `path`, and an error for each file that should be one and is not.

    Archives are unpacked into `scratch`. The folder `ignore` is not searched.
    """
    if not path.exists():
        is_glob = glob.escape(str(path)) != str(path)
        yield ReportError(
            path, f"there is no such file or folder{', and it matches none as a glob' * is_glob}. Check the path."
        )
        return
    found, search = False, _Search(scratch, ignore)
    for item in search.visit(path, path, named=True, depth=0):
        found = True
        yield item
    if not found:
        yield from search.passed_over or [ReportError(path, f"it holds no profile that roofsweep knows. {_FORMATS}")]


def run_folders(folder: Path) -> list[Path]:
    """The runs that a job stored in `folder`, whole or damaged."""
    return [
        child
        for child in sorted(folder.glob("[!.]*"))
        if _RUN_NAME.fullmatch(child.name)
        and sum((child / name).exists() for name in (SPEC_NAME, RESULT_NAME, REPORT_FOLDER)) > 1
    ]


def content_digest(path: Path) -> str:
    if path.is_file():
        return file_digest(path)
    whole = hashlib.sha256()
    for file in sorted(file for file in path.rglob("*") if file.is_file()):
        whole.update(file_digest(file).encode())
    return whole.hexdigest()


class _Search:
    def __init__(self, scratch: Path, ignore: Path | None) -> None:
        self._unpacker = archives.Unpacker(scratch)
        self._seen = {ignore.resolve()} if ignore else set()
        self.passed_over: list[ReportError] = []

    def visit(self, path: Path, shown: Path, named: bool, depth: int) -> Iterator[Source | ReportError]:
        try:
            if path.is_dir():
                yield from self._folder(path, shown, named, depth)
            elif path.is_file():
                yield from self._file(path, shown, named, depth)
        except OSError as error:
            yield ReportError(shown, f"it cannot be read ({error.strerror or error}). Check its permissions.")
        except ReportError as error:
            yield ReportError(shown, error.problem)

    def _folder(self, path: Path, shown: Path, named: bool, depth: int) -> Iterator[Source | ReportError]:
        if path.resolve() in self._seen and not named:
            return
        self._seen.add(path.resolve())
        # A study's folder also holds its runs and its export, which are the same results again.
        if (path / DATABASE_NAME).is_file() and is_study(_head(path / DATABASE_NAME)):
            yield Source(path / DATABASE_NAME, shown / DATABASE_NAME, STUDY)
        elif (path / ".work").is_dir() and run_folders(path / RUNS):
            yield Source(path / RUNS, shown / RUNS, RUNS)  # what lies beside them is older, or not a run
        elif not (runs := set(run_folders(path))) and (kind := _recognise(path, b"")):
            yield Source(path, shown, kind)
        else:
            if runs:
                yield Source(path, shown, RUNS)
            for child in sorted(set(path.iterdir()) - runs):
                if not child.name.startswith(".") and child.name != "__MACOSX":
                    yield from self.visit(child, shown / child.name, named=False, depth=depth)

    def _file(self, path: Path, shown: Path, named: bool, depth: int) -> Iterator[Source | ReportError]:
        head = _head(path)
        refuse_lfs_pointer(shown, head)
        if is_study(head):
            yield Source(path, shown, STUDY)
        elif head and (named or ARCHIVE_ENDING.search(path.name)) and archives.is_archive(path, head):
            if depth >= _DEEPEST_ARCHIVE:
                raise ReportError(path, f"archives are nested more than {_DEEPEST_ARCHIVE} deep. Unpack it yourself.")
            yield from self.visit(self._unpacker.unpack(path, head), shown, named=False, depth=depth + 1)
        elif head and (kind := _recognise(path, head)):
            if named or not getattr(reader(kind), "is_redundant", lambda _: False)(path):
                yield Source(path, shown, kind)
        elif refusal := unread.refusal(head):
            if named:
                raise ReportError(shown, refusal)
            self.passed_over.append(ReportError(shown, refusal))
        elif named or any(path.name.lower().endswith(reader(profiler).SUFFIXES) for profiler in PROFILERS):
            if not head:
                raise ReportError(shown, "the file is empty. Copy it again, or profile again.")
            raise ReportError(shown, f"it is not a profile that roofsweep knows, or it is damaged. {_FORMATS}")


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _recognise(path: Path, head: bytes) -> str | None:
    return next((profiler for profiler in PROFILERS if reader(profiler).recognise(path, head)), None)
