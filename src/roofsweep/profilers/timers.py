"""Which tool takes a profiler's timing runs. Counter profilers distort time, so a light one stands in where it can."""

import shutil
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from roofsweep.errors import RunError
from roofsweep.profilers import collector_class

_DEFAULTS = {"ncu": "nsys", "rocprof-compute": "rocprofv3"}
_DISTORTIONS = {
    "ncu": "serialises launches and by default flushes caches and locks clocks",
    "rocprof-compute": "serialises launches and reads counters while it times them",
}


def default_timer(profiler: str, options: Mapping[str, Any]) -> str | None:
    """None where the user's options say which launches to time, or how: another tool would ignore them."""
    harmless = ("path", *collector_class(profiler).counter_options)
    asks_for_own = any(key not in harmless and value and value != "none" for key, value in options.items())
    return None if asks_for_own else _DEFAULTS.get(profiler)


def find_timer(timer: str, profiler: str, options: Mapping[str, Any], env: Mapping[str, str]) -> str:
    """The default timer's program: on PATH, or else the one that came with the profiler."""
    if found := shutil.which(collector_class(timer).program, path=env.get("PATH")):
        return found
    kind = collector_class(profiler)
    own = kind(kind.options_class(path=options.get("path"))).find_program(env)
    if found := import_module(collector_class(timer).__module__).beside(own):
        return str(found)
    raise RunError(f"{timer} is neither on PATH nor beside {profiler}.")


def distortion_note(profiler: str, why_no_other: str | None) -> str | None:
    """The warning for timing runs that a counter profiler took although the sweep file did not ask it to."""
    if profiler not in _DISTORTIONS:
        return None
    return (
        f"The timing runs were taken by {profiler}, which {_DISTORTIONS[profiler]}, so any gain from cache reuse or "
        f"overlap is missed. {why_no_other + ' ' if why_no_other else ''}`timer: {_DEFAULTS[profiler]}` times the "
        f"program as it really runs, and `timer: {profiler}` accepts this."
    )
