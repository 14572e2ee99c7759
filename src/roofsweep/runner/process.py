"""Running one command into a log, so that nothing of it outlives a timeout or the job."""

import ctypes
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from roofsweep.errors import RunError, TimedOutError
from roofsweep.files import read_ends
from roofsweep.runner.spec import COMMAND_MARK, CONTINUED_MARK

_PR_SET_CHILD_SUBREAPER = 36
# Within the 30 s that Slurm leaves by default between its SIGTERM and its SIGKILL.
_GRACE_S = 10
_UNDO_S = 15
# Waits for its input to close, which happens however the job ends. Unless it was released, it then ends the command's
# process group and runs its own arguments.
_GUARDIAN = f"""
trap "" HUP INT TERM
await() {{ left=$(($2 * 10)); while [ $((left -= 1)) -gt 0 ] && kill -0 "$1"; do sleep 0.1; done; }}
read group || exit
read released && exit
[ $# -gt 0 ] && kill -s INT -- "-$group" && await "$group" {_GRACE_S}
kill -s KILL -- "-$group"
[ $# -gt 0 ] || exit
"$@" 2>&1 &
await $! {_UNDO_S}
kill -s KILL -- "-$$"
"""


class Done(NamedTuple):
    """`output` holds the start and the end of what the command printed."""

    status: int
    output: str
    wall_ns: float = 0.0

    @property
    def last_line(self) -> str:
        """The line that most likely explains a failure."""
        lines = [line.strip() for line in self.output.splitlines() if line.strip()]
        errors = [line for line in lines if re.search(r"\berror\b", line, re.IGNORECASE)]
        return f'"{(errors[0] if errors else lines[-1])[:200]}".' if lines else "it printed nothing."


def adopt_orphans() -> None:
    """On Linux, keeps a process that leaves its session and its parent within reach."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def execute(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    log: Path,
    timeout_s: float | None,
    *,
    shown: str | None = None,
    end_leftovers: bool = False,
    limit: str = "timeout",
    undo: Sequence[str] = (),
) -> Done:
    """With `end_leftovers`, what the command left in the background is ended too: it would disturb the next run.

    With `undo`, it is interrupted before it is killed, and `undo` is run unless it ended by itself.
    """
    with log.open("ab", buffering=0) as file:
        lines = (shown or shlex.join(argv)).strip().splitlines()
        file.write(os.fsencode(COMMAND_MARK + f"\n{CONTINUED_MARK}".join(lines) + "\n"))
        start = file.tell()
        with _guardian(undo, cwd, env, file) as guardian:
            earlier, began = descendants(), time.perf_counter_ns()
            try:
                process = subprocess.Popen(
                    argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=file, stderr=file, start_new_session=True
                )
            except OSError as error:
                cure = "Check the path, that `build` makes it, and that it is executable."
                raise RunError(f"'{error.filename or argv[0]}' cannot be started ({error.strerror}). {cure}") from error
            assert guardian.stdin is not None
            os.write(guardian.stdin.fileno(), b"%d\n" % process.pid)
            status, ended = _wait(process, timeout_s, earlier, end_leftovers, _GRACE_S if undo else 0)
            if not undo or (status is not None and status >= 0):
                with suppress(BrokenPipeError):
                    os.write(guardian.stdin.fileno(), b"released\n")
    if status is None:
        message = f"It timed out after {timeout_s:g} s. Raise `{limit}`, or give it less to do."
        raise TimedOutError(message, read_ends(log, start))
    return Done(status, read_ends(log, start), ended - began)


def _guardian(undo: Sequence[str], cwd: Path, env: Mapping[str, str], log: IO[bytes]) -> subprocess.Popen[bytes]:
    # Its own `sleep` must be found whatever PATH the run has.
    own_env = {**env, "PATH": os.pathsep.join([*os.get_exec_path(env), os.defpath])}
    return subprocess.Popen(
        ["/bin/sh", "-c", _GUARDIAN, "guardian", *undo],
        cwd=cwd if undo and cwd.is_dir() else None,
        env=own_env if undo else None,
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _wait(
    process: subprocess.Popen[bytes], timeout_s: float | None, earlier: set[int], tidy: bool, grace_s: float
) -> tuple[int | None, int]:
    """Popen's own timeout polls, which would wake a core all through a timing run."""
    ended = threading.Event()

    def watch() -> None:
        process.wait()
        ended.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        ended.wait(timeout_s)
        return process.returncode, time.perf_counter_ns()
    finally:
        is_alive = process.returncode is None
        try:
            if is_alive and grace_s:
                _signal_group(process.pid, signal.SIGINT)
                ended.wait(grace_s)
        finally:
            if tidy or is_alive:
                _end_tree(process.pid, earlier)


def _signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def _end_tree(group: int, earlier: set[int]) -> None:
    _signal_group(group, signal.SIGKILL)
    seen = set(earlier)
    while left := descendants(spare=earlier) - seen:
        seen |= left
        for pid in left:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)


def descendants(spare: frozenset[int] | set[int] = frozenset()) -> set[int]:
    """The ids of this process's descendants, except those in `spare` and their descendants."""
    children: dict[int, list[int]] = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            parent = int((entry / "stat").read_bytes().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(entry.name))
    found = [os.getpid()]
    for pid in found:
        found += [child for child in children.pop(pid, ()) if child not in spare]
    return set(found[1:])


def is_running(pid: int) -> bool:
    """False for a process that has ended, even before its parent has waited for it."""
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0] != b"Z"
    except (OSError, IndexError):
        return False
