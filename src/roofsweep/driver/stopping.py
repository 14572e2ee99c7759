"""Stopping an attempt. SIGTERM and SIGHUP act as Ctrl-C does, whether they reach one process or its whole group."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from roofsweep.driver import slurm
from roofsweep.runner.interrupts import interruption_mark, on_stop_request
from roofsweep.runner.process import descendants, is_running
from roofsweep.runner.spec import JobSpec, Outcome, Task, read_outcome, write_outcome

_INTERRUPTED = Outcome("not run", "It was interrupted. Run again.")
_LOST = Outcome(
    "not run",
    "Its job was refused by the scheduler, or ended before it began. See Snakemake's messages, and run again.",
)
# A terminal's Ctrl-C has reached the jobs already, and most end within this.
_OWN_END_S = 0.5
# Time for a profiler to end and reset the clocks, and for Slurm to follow its SIGTERM with SIGKILL.
_LONGEST_END_S = 40.0
_POLL_S = 0.05


class Stopper:
    """For a process that runs Snakemake's scheduler: `listen` in `onstart`, and `await_jobs` in `onerror`."""

    def __init__(self, *attempts: Path) -> None:
        self._attempts = list(attempts)
        self._was_asked = False
        self._signalled: set[int] = set()
        self._executor: Any = None
        self._terminals = [stream for stream in (1, 2) if os.isatty(stream)]

    def add(self, attempt: Path) -> None:
        self._attempts.append(attempt)

    def listen(self, workflow: Any) -> None:
        """Replaces Snakemake's handler of SIGTERM, which lets every running job finish. A parent has no `workflow`."""
        self._executor = workflow and getattr(workflow.scheduler, "_executor", None)
        with suppress(ValueError):  # outside the main thread, no signal arrives
            on_stop_request(self._stop)

    def await_jobs(self) -> None:
        """Waits after a stop, so that no job still writes while the results are made."""
        if self._was_asked:
            slurm.cancel_jobs(self._executor, _LONGEST_END_S)
            _await_end(self._signalled, _LONGEST_END_S)

    def _stop(self, number: int) -> None:
        self._was_asked = True
        for attempt in self._attempts:
            with suppress(OSError):
                interruption_mark(attempt).touch(exist_ok=False)
        if number == signal.SIGHUP:  # writing to a terminal that has gone is an error
            for stream in self._terminals:
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        slurm.stop_awaiting_polls(self._executor)
        if number == signal.SIGINT:
            _await_end(set(_jobs_processes()), _OWN_END_S)
        # A script's background job ignores SIGINT, and so do its children.
        passed_on = signal.SIGTERM if signal.getsignal(signal.SIGINT) == signal.SIG_IGN else signal.SIGINT
        self._signalled |= set(_jobs_processes())
        for pid in filter(is_running, self._signalled):
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, passed_on)
        raise KeyboardInterrupt


def record_unfinished(attempt: Path) -> None:
    """Records why tasks did not finish, where their jobs could not do so."""
    mark = interruption_mark(attempt)
    stopped_ns = mark.stat().st_mtime_ns if mark.exists() else None
    for spec in (attempt / "specs").glob("*.json"):
        tasks = JobSpec.read(spec).tasks
        if stopped_ns is not None:
            for task in tasks:
                if _was_cut_short(attempt, task, stopped_ns):
                    write_outcome(attempt, task.id, _INTERRUPTED)
        elif not any(read_outcome(attempt, task.id) for task in tasks):
            for task in tasks:
                write_outcome(attempt, task.id, _LOST)


def _was_cut_short(attempt: Path, task: Task, stopped_ns: int) -> bool:
    """Slurm signals the program too, whose end its job may have taken for a crash."""
    outcome = read_outcome(attempt, task.id)
    if outcome is None or outcome.status == "running":
        return True
    return outcome.status != "ok" and (attempt / "outcomes" / task.id).stat().st_mtime_ns >= stopped_ns


def _jobs_processes() -> Iterator[int]:
    """The processes that Ctrl-C would reach. A measured program has its own group, and its job ends it cleanly."""
    for pid in descendants():
        with suppress(ProcessLookupError):
            if os.getpgid(pid) == os.getpgrp():
                yield pid


def _await_end(pids: set[int], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while any(map(is_running, pids)) and time.monotonic() < deadline:
        time.sleep(_POLL_S)
