"""Builds that will give `source_text` no lines, found before a GPU run is spent on them."""

import os
import re
from collections.abc import Iterable, Iterator

from roofsweep.runner.spec import Task
from roofsweep.units import some

_NVCC = re.compile(r"(?:^|[\s/])nvcc\s")
# A variable or a file of options may hold the flag.
_MAY_GIVE_LINES = re.compile(
    r"-lineinfo|--generate-line-info|\s-G\b|--device-debug|\$\W?\w*(FLAGS|OPTS)|-optf|--options-file"
)
_ADDED_FLAGS = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")


def line_info_warnings(tasks: Iterable[Task]) -> Iterator[str]:
    if names := [f"'{task.variant}'" for task in tasks if task.stage == "build" and _lacks_lines(task)]:
        yield f"`source_text` needs line information, and the build of {some(names)} gives none. Pass nvcc -lineinfo."


def _lacks_lines(task: Task) -> bool:
    added = (task.site.env.get(name, os.environ.get(name, "")) for name in _ADDED_FLAGS)
    given = " ".join((task.script or "", task.site.setup or "", *added))
    return bool(_NVCC.search(task.script or "")) and not _MAY_GIVE_LINES.search(given)
