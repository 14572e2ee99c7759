"""Who holds a host's locks, so that a study that waits for another can say so."""

import fcntl
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from roofsweep.files import digest, try_lock
from roofsweep.runner.environment import ATTEMPT_VARIABLE

_FIRST_LOOK_S = 1.0
_LATER_LOOKS_S = 5.0


@contextmanager
def holding(lock: IO[bytes]) -> Iterator[None]:
    """Keeps a note beside `lock`. The note is locked too, unlike one that a killed holder left behind."""
    note = Path(f"{lock.name}@{os.getpid()}")
    with ExitStack() as stack:
        with suppress(OSError):
            file = stack.enter_context(note.open("wb", buffering=0))
            stack.callback(note.unlink, missing_ok=True)
            fcntl.flock(file, fcntl.LOCK_EX)
            file.write(os.fsencode(os.environ.get(ATTEMPT_VARIABLE, "")))
        yield


@contextmanager
def announcing_wait(what: str, locks: Sequence[Path]) -> Iterator[None]:
    """While the block waits, names each other study that holds one of `locks`."""
    ended = threading.Event()

    def watch() -> None:
        pause = _FIRST_LOOK_S
        while not ended.wait(pause):
            pause = _LATER_LOOKS_S
            with suppress(OSError):
                for attempt, pid in _holders(locks):
                    _announce(what, attempt, pid)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _holders(locks: Sequence[Path]) -> Iterator[tuple[Path, str]]:
    for note in (note for lock in locks for note in lock.parent.glob(f"{lock.name}@*")):
        with suppress(FileNotFoundError), note.open("rb") as file:
            if (attempt := os.fsdecode(file.read())) and not try_lock(file, fcntl.LOCK_SH):
                yield Path(attempt), note.name.rpartition("@")[2]


def _announce(what: str, holder: Path, pid: str) -> None:
    """Prints once per attempt, however many of its jobs wait."""
    own = os.environ.get(ATTEMPT_VARIABLE)
    if not own or Path(own) == holder:
        return
    study = holder.parent.parent.parent
    whom = "an earlier run of this study" if Path(own).parent == holder.parent else f"the study in {study}"
    with suppress(FileExistsError):
        (Path(own) / f"waited-{digest([what, str(holder)])}").touch(exist_ok=False)
        print(f"Waiting for {what}, behind {whom} (process {pid}).", file=sys.stderr, flush=True)
