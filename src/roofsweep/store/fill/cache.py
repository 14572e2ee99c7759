"""What has been read already: a folder of shards, in which runs are found by a key.

A shard holds many runs, since an empty one is as large as dozens of small runs. It never changes once it is closed.
"""

import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path

from roofsweep.errors import StudyError
from roofsweep.garbage import garbage_kept
from roofsweep.store.database import creating, open_read_only
from roofsweep.store.fill.copying import copy_runs
from roofsweep.store.fill.shards import Recording, reading_code, write_run
from roofsweep.store.variants import Run, stored_runs

# A shard is closed at this size or age, so that little is lost to a kill and little is copied to drop a run.
_FULL_PAGES = 8192  # 32 MiB
_FULL_S = 20
_SMALL_BYTES = 2**20


class Shards:
    """The runs that `put` returns can be merged after `close`. Several processes may put at once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held = ExitStack()
        self._open: tuple[sqlite3.Connection, Path, float] | None = None
        self._asked: set[str] = set()

    def get(self, key: str) -> list[Run] | None:
        self._asked.add(key)
        return self._runs.get(key)

    def put(self, key: str, recordings: Iterable[Recording]) -> list[Run]:
        """In a shard, a run's name is its key."""
        known = self._runs
        with garbage_kept(), self._writing() as (db, path):
            runs = [write_run(db, key, recording)._replace(source=path) for recording in recordings]
        known[key] = runs
        return runs

    def close(self) -> None:
        self._open = None
        self._held.close()

    def drop_outdated(self) -> None:
        """Deletes shards from other versions of the readers, and what a kill left. No other process may be writing."""
        for path in self._folder.glob("*"):
            if not path.match(f"{reading_code()}-*.db"):
                path.unlink()

    def shrink(self, allowed_bytes: float, keep_unasked: bool = False) -> None:
        """If the shards are larger than that, drops the runs that nobody asked for, and joins small shards.

        The runs that were handed out before cannot be merged afterwards.
        """
        self.close()
        sizes = {path: path.stat().st_size for path in self._paths()}
        if sum(sizes.values()) <= allowed_bytes:
            return
        wanted = defaultdict(list)
        for key in self._runs if keep_unasked else self._asked & self._runs.keys():
            for run in self._runs[key]:
                wanted[run.source].append(run)
        spent = []
        for path in sorted(sizes, key=lambda path: path in wanted):
            if path not in wanted:
                path.unlink()
            elif sizes[path] < _SMALL_BYTES or len(wanted[path]) < len(_runs_in(path)):
                with self._writing() as (db, _):
                    copy_runs(db, [(run, None) for run in sorted(wanted[path], key=lambda run: run.id or 0)])
                spent.append(path)
                if not self._open:
                    _delete(spent)
                    spent = []
        self.close()
        _delete(spent)
        del self._runs

    @cached_property
    def _runs(self) -> dict[str, list[Run]]:
        found: dict[str, list[Run]] = {}
        for path in self._paths():
            own = defaultdict(list)
            for run in _runs_in(path):
                own[run.name].append(run)
            found |= own  # two processes may have read the same
        return found

    def _paths(self) -> list[Path]:
        return sorted(self._folder.glob(f"{reading_code()}-*.db"))

    @contextmanager
    def _writing(self) -> Iterator[tuple[sqlite3.Connection, Path]]:
        """If the block fails, the open shard is given up, since it may hold half a run."""
        if not self._open:
            path = self._folder / f"{reading_code()}-{os.urandom(8).hex()}.db"
            self._open = self._held.enter_context(creating(path)), path, time.monotonic()
        db, path, since = self._open
        with self._held:
            yield db, path
            ((pages,),) = db.execute("PRAGMA page_count")
            self._held = self._held.pop_all()
        if pages > _FULL_PAGES or time.monotonic() - since > _FULL_S:
            self.close()


def _runs_in(shard: Path) -> list[Run]:
    """A damaged shard counts as empty, so its runs are read again."""
    try:
        with closing(open_read_only(shard)) as db:
            return stored_runs(db, shard)
    except (StudyError, sqlite3.DatabaseError):
        return []


def _delete(paths: Collection[Path]) -> None:
    for path in paths:
        path.unlink()
