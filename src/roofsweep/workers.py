"""Spreading work over processes that end quietly on Ctrl-C."""

import os
import signal
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, TypeVar

ItemT = TypeVar("ItemT")

_work: Callable[[Any], None]  # set in each worker


def in_parallel(
    work: Callable[[ItemT], None], items: Sequence[ItemT], workers: int, start: Callable[[], None] | None = None
) -> None:
    """The workers are forks, so `work` finds all that this process has loaded. Each calls `start` first."""
    if workers < 2 or len(items) < 2:
        for item in items:
            work(item)
        return
    pool = ProcessPoolExecutor(min(workers, len(items)), get_context("fork"), _start_worker, (work, start))
    try:
        for future in [pool.submit(_until_interrupted, item) for item in items]:
            future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(work: Callable[[Any], None], start: Callable[[], None] | None) -> None:
    global _work
    _work = work
    # Ctrl-C reaches the workers too. Under the system's handler, one that is idle ends without a traceback.
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as it is in a shell's background job
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if start:
        start()


def _until_interrupted(item: object) -> None:
    """A busy worker removes its half-written file first, and then ends rather than take the next item."""
    idle = signal.getsignal(signal.SIGINT)
    if idle != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        _work(item)
    except KeyboardInterrupt:
        os._exit(128 + signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, idle)
