"""The table in which each profiler says what its messages mean. Standard library only."""

import re
import signal
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from roofsweep.errors import ProgramError, RunError

SHELL_SIGNAL_BASE = 128
"""A shell reports a death by signal N as the exit status 128 + N."""
KILLED_FOR_MEMORY = (
    "SIGKILL most often means that the host's memory ran out: on a cluster, raise `mem_mb` under `resources`."
)

_ERROR = re.compile(r"error\b|exception\b|\b(fault|failed|fatal|assertion|out of memory|what\(\))", re.IGNORECASE)


class Failure(NamedTuple):
    """`{said}` in the message stands for the line that matched, or for the pattern's group of that name.

    `passing` and `fatal` are those of RunError.
    """

    pattern: str
    message: str
    passing: bool = False
    fatal: bool = False


def raise_known(failures: Iterable[Failure], lines: Sequence[str]) -> None:
    """Raises the first of `failures` that one of these lines shows, so a cause must come before its consequences."""
    for failure in failures:
        if found := next(filter(None, map(re.compile(failure.pattern).search, lines)), None):
            said = (found.groupdict().get("said") or found.string).strip()
            raise RunError(failure.message.replace("{said}", said), passing=failure.passing, fatal=failure.fatal)


def raise_if_program_failed(status: int, cure: str = "Run it by hand to find the fault.", output: str = "") -> None:
    """For a `status` that is the measured program's own. `output` is what it printed, without the profiler's lines."""
    if not status:
        return
    said = f': "{error}"' if (error := last_error(output)) else ""
    if status in (-signal.SIGKILL, SHELL_SIGNAL_BASE + signal.SIGKILL):
        cure = f"{KILLED_FOR_MEMORY} {cure}"
    if status < 0:
        cause = signal.strsignal(-status) if -status in signal.valid_signals() else None
        raise ProgramError(f"The program crashed ({cause or f'signal {-status}'}){said}. {cure}")
    raise ProgramError(f"The program failed with exit status {status}{said}. {cure}")


def last_error(output: str) -> str:
    """The last line of a program's output that sounds like an error, or else its last line."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    errors = [line for line in lines if _ERROR.search(line)]
    return (errors or lines or [""])[-1][:300]
