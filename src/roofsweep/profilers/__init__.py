"""The registry of profilers.

Each subpackage has two entry points: `collect.py`, with a `COLLECTOR` class that uses only the standard library, and
`read.py`, which is a `Reader`. Both are imported on first use.
"""

from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

from roofsweep.model import Profile
from roofsweep.profilers.collector import Collector
from roofsweep.selection import Selection

PROFILERS = {
    "ncu": "ncu",
    "nsys": "nsys",
    "rocprof-compute": "rocprof",
    "rocprofv3": "rocprofv3",
    "advisor": "advisor",
    "torch": "torch",
    "trace": "trace",
    "wall": "wall",
}


class Reader(Protocol):
    """Reads a vendor's files, never writes to them, and raises ReportError for what it cannot use.

    A tool that leaves one run in several files also has `is_redundant(path)`, true of files that a search skips.
    """

    SUFFIXES: tuple[str, ...]
    """Name endings that only this profiler's files have: such a file is reported if its content is not recognised."""

    def recognise(self, path: Path, head: bytes) -> bool:
        """Whether this file or folder is ours, by content. `head` is a file's first megabyte, or empty."""

    def read(self, path: Path, selection: Selection) -> list[Profile]:
        """The profiles in something recognised, each with at least one kernel that has a duration."""

    def read_run(self, folder: Path, selection: Selection) -> list[Profile]:
        """The profiles, one per rank, that the collector left in a run's folder."""


def collector_class(profiler: str) -> type[Collector[Any]]:
    return cast("type[Collector[Any]]", import_module(f"{__name__}.{PROFILERS[profiler]}.collect").COLLECTOR)


def reader(profiler: str) -> Reader:
    return cast("Reader", import_module(f"{__name__}.{PROFILERS[profiler]}.read"))
