"""Python's garbage collector, which start-up and a large study's artifacts are better off without."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_seldom() -> None:
    """For a process of our own. Searching the libraries' objects, as they load and at exit, is a third of a start."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


@contextmanager
def garbage_kept() -> Iterator[None]:
    """Among millions of records, none in a cycle, collecting takes a third of the time and frees nothing."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()
