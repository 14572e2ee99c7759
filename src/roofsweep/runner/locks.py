"""Keeping measurements on one host out of each other's way, across studies too.

The locks are the kernel's own, so they are released however their holder ends.
"""

import fcntl
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Literal

from roofsweep.errors import RunError
from roofsweep.files import slug, try_lock
from roofsweep.runner.gpus import Gpus
from roofsweep.runner.holders import announcing_wait, holding

_SCHEDULER_JOB_VARIABLES = ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID")
_POLL_S = 0.1


@contextmanager
def lease(gpus: Gpus | None, wanted: int) -> Iterator[Mapping[str, str]]:
    """Reserves `wanted` GPUs, or the CPU if there is no GPU to reserve. Yields the variables that select them."""
    if gpus is None or not wanted:
        with _open("cpu") as file:
            _acquire(file, "the CPU")
            with holding(file):
                yield {}
        return
    # A scheduler's job may have the rest on other nodes.
    if wanted > len(gpus.ids) and not scheduler_job():
        cure = "Lower `resources: gpu`, or the count in `gres`."
        raise RunError(f"It asks for {wanted} GPUs, and this host shows {len(gpus.ids)}. {cure}")
    wanted = min(wanted, len(gpus.ids))
    paths = {gpu: _path(f"{gpus.vendor}-{gpu}") for gpu in gpus.ids}
    with ExitStack() as held:
        if not (mine := _take(paths, wanted, held)):
            with announcing_wait("a GPU", list(paths.values())):
                while not (mine := _take(paths, wanted, held)):
                    time.sleep(_POLL_S)
        yield {} if wanted == len(gpus.ids) else {gpus.variable: ",".join(mine)}


@contextmanager
def turn(kind: Literal["measuring", "working"]) -> Iterator[None]:
    """Many jobs may measure at once, or many may build and analyse at once, but the two kinds never overlap."""
    other, what = ("working", "a build, check or analysis") if kind == "measuring" else ("measuring", "a measurement")
    with _open(kind) as mine, ExitStack() as held:
        with _open("queue") as queue, _open(other) as others:
            _acquire(queue, "its turn")
            with holding(queue):
                _acquire(others, f"the end of {what}")
                fcntl.flock(mine, fcntl.LOCK_SH)
                held.enter_context(holding(mine))
        yield


@contextmanager
def waiting_for(path: Path, kind: int = fcntl.LOCK_EX) -> Iterator[None]:
    """A lock in the study's folder, which may be on a file system without locks."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        while not try_lock(file, kind):
            time.sleep(_POLL_S)
        yield


def _acquire(file: IO[bytes], what: str) -> None:
    if not try_lock(file):
        with announcing_wait(what, [Path(file.name)]):
            fcntl.flock(file, fcntl.LOCK_EX)


def _take(paths: Mapping[str, Path], wanted: int, held: ExitStack) -> list[str]:
    """Takes all `wanted` GPUs or none, so that two jobs never each hold half."""
    with ExitStack() as opened:
        mine: dict[str, IO[bytes]] = {}
        for gpu, path in paths.items():
            file = opened.enter_context(path.open("ab"))
            if len(mine) < wanted and try_lock(file):
                mine[gpu] = file
        if len(mine) < wanted:
            return []
        held.enter_context(opened.pop_all())
    for lock in mine.values():
        held.enter_context(holding(lock))
    return list(mine)


def scheduler_job() -> str | None:
    return next((os.environ[variable] for variable in _SCHEDULER_JOB_VARIABLES if variable in os.environ), None)


def _open(name: str) -> IO[bytes]:
    return _path(name).open("ab")


def _path(name: str) -> Path:
    # A scheduler numbers each job's GPUs from 0, and keeps its jobs apart itself.
    job = scheduler_job() or "host"
    folder = Path(os.environ.get("ROOFSWEEP_LOCKS") or f"/tmp/roofsweep-locks-{os.getuid()}")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder / slug(f"{job}-{name}")
