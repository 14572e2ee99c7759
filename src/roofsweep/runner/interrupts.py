"""The signals that ask a process to stop."""

import signal
import time
from collections.abc import Callable
from pathlib import Path
from types import FrameType

# One request may come twice: to the whole process group, and again from a parent that passes it on.
_SAME_REQUEST_S = 2.0


def on_stop_request(stop: Callable[[int], None]) -> None:
    """Calls `stop` with SIGINT, SIGTERM or SIGHUP. One that is ignored, as under nohup, stays ignored."""
    deaf_until = 0.0

    def handle(number: int, _: FrameType | None) -> None:
        nonlocal deaf_until
        if time.monotonic() >= deaf_until:
            deaf_until = time.monotonic() + _SAME_REQUEST_S
            stop(number)

    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) != signal.SIG_IGN:
            signal.signal(ending, handle)


def interruption_mark(attempt: Path) -> Path:
    """The file that exists once the user has stopped the attempt."""
    return attempt / "interrupted"
