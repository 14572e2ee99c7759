"""Holding back Python's garbage collector, which slows start-up and the work on a large study."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_seldom() -> None:
    """Only for our own processes. Scanning the libraries' objects, on import and exit, takes a third of a start."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def leave_to_the_exit(value: object) -> None:
    """Spares a command that is about to end from freeing many records one by one: a frozen cycle is never freed."""
    cycle = [value]
    cycle.append(cycle)
    gc.freeze()


@contextmanager
def garbage_kept() -> Iterator[None]:
    """Turns collection off. With millions of records and no cycles, it takes a third of the time and frees nothing."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()
