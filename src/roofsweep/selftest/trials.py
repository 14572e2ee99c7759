"""A sweep file and its checks for each tool. The expected counts are those of the files in programs/."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from roofsweep.errors import RunError
from roofsweep.profilers import PROFILERS, collector_class
from roofsweep.profilers.collector import ask
from roofsweep.profilers.timers import default_timer
from roofsweep.runner.gpus import visible_gpus
from roofsweep.selftest.checks import REPEATS, Check, between, equal, launches, near, verdicts

THREADS = 2**20
STEPS = 2**15
BYTES = 2**28
"""Larger than any GPU's L2 cache."""

# The compiler, and its flags. Both build for the device: an older driver cannot compile a newer toolkit's PTX.
COMPILERS = {"NVIDIA": ("nvcc", "-O3 -arch=native"), "AMD": ("hipcc", "-O3 -x hip")}
_ALL = {"multiply_add": 6, "read_once": 4}
_LIMITS = {"skip": 2, "count": 3}
_RANGE = {"range": "pair", "skip_ranges": 1}
# Its benchmark and its analysis take minutes, and so would the 15 runs for the verdicts.
_SLOW_PROFILER = {"name": "rocprof-compute", "benchmark": False, "analyze": False}


class Trial(NamedTuple):
    tool: str
    sweep: dict[str, Any]
    checks: Sequence[Check]


class Skipped(NamedTuple):
    tool: str
    why: str


def trials(clock_control: str | None) -> Iterator[Trial | Skipped]:
    """A trial for each tool, the quick ones first."""
    yield _cpu()
    yield _torch()
    on_gpus = [name for name in PROFILERS if collector_class(name).vendor]
    for name in sorted(on_gpus, key=lambda name: collector_class(name).has_counters):
        yield Skipped(name, why) if (why := _obstacle(name)) else _gpu(name, clock_control)


def _cpu() -> Trial:
    """A twin's last argument is ignored, and keeps it from sharing the first's runs."""
    program = [_literal(sys.executable), "-IS", "waits.py", "4"]
    sweep = {
        "profiler": "wall",
        "run": [*program, "0.025"],
        "workloads": {
            "first": {},
            "twin": {"run": [*program, "0.025", "twin"]},
            "slowed": {"run": [*program, "0.125"]},
            "traced": {"profiler": "trace", "kernels": _LIMITS, "repeats": 1},
        },
        "metrics": {"rate": {"pattern": r"(?m)^rate ([\d.]+)", "better": "higher"}, "waits": {"key": "waits"}},
        "objective": "rate",
        "compare": {"threshold": "10%"},
        "repeats": REPEATS,
    }
    printed = "SELECT value {} FROM run_metrics WHERE variant = ?1 AND metric = '{}'".format
    checks = [
        between("wall: seconds for a wait of 0.5", "slowed", printed("/ 1e9", "wall_ns"), 0.5, 5),
        equal("a number in a line of JSON", "first", printed("", "waits"), 4),
        between("a rate by its pattern", "slowed", printed("", "rate"), 0.8, 8),
        *verdicts("wall"),
        *verdicts("rate"),
        launches("trace: skip and count", "traced", "timing", {"wait": 2}),
    ]
    return Trial("cpu", sweep, checks)


def _torch() -> Trial | Skipped:
    python = next(filter(_has_torch, dict.fromkeys(filter(None, (sys.executable, shutil.which("python3"))))), None)
    if not python:
        return Skipped("torch", "Neither roofsweep's Python nor the python3 on PATH has PyTorch.")
    workloads = {
        "script": {"run": [_literal(python), "operators.py"], "kernels": _RANGE},
        "function": {"call": {"function": "operators.py:square", "python": [_literal(python)], "launches": 5}},
    }
    checks = [
        launches("a script's ranges", "script", "timing", 4),
        launches("call, without its warm-up", "function", "timing", 5),
    ]
    return Trial("torch", {"profiler": "torch", "workloads": workloads, "repeats": 1}, checks)


def _has_torch(python: str) -> bool:
    question = "import importlib.util, sys; sys.path.pop(0); sys.exit(not importlib.util.find_spec('torch'))"
    with suppress(RunError):
        return ask([python, "-c", question], os.environ, timeout_s=15).returncode == 0
    return False


def _obstacle(name: str) -> str | None:
    kind = collector_class(name)
    if not visible_gpus(os.environ, kind.vendor):
        return f"No {kind.vendor} GPU is visible."
    if kind.vendor not in COMPILERS:
        return "The shipped kernels are for CUDA and HIP only."
    try:
        kind(kind.options_class()).find_program(os.environ)
    except RunError:
        return f"{name} is not installed. {kind.install_hint}"
    compiler = COMPILERS[kind.vendor][0]
    return None if shutil.which(compiler) else f"{compiler} is not on PATH, so the kernels cannot be built."


def _gpu(name: str, clock_control: str | None) -> Trial:
    kind = collector_class(name)
    mode = "counters" if kind.has_counters else "timing"
    is_slow = name == _SLOW_PROFILER["name"]
    options = {"clock_control": clock_control} if clock_control and name == "ncu" else {}
    workloads: dict[str, dict[str, Any]] = {
        "plain": {"repeats": 1},
        "limited": {"kernels": _LIMITS},
        "graph": {"run": _kernels("graph")},
    }
    checks = [
        launches("launches", "plain", mode, _ALL),
        launches("skip and count", "limited", mode, {"multiply_add": 3, "read_once": 2}),
        launches("graph", "graph", mode, {"multiply_add": 9}),
    ]
    sweep = {
        "profiler": _SLOW_PROFILER if is_slow else {"name": name, **options},
        "sources": ["kernels.cu"],
        "build": f"{' '.join(COMPILERS[str(kind.vendor)])} kernels.cu -o {{build_dir}}/kernels -ldl",
        "run": _kernels("stream"),
        # HIP's runtime copies with kernels of its own.
        "kernels": {"include": "multiply_add|read_once"},
        "repeats": int(not kind.has_counters),
        "workloads": workloads,
    }
    if kind.vendor == "AMD":
        # hipcc may otherwise hand the source to an nvcc that it finds.
        sweep["env"] = {"HIP_PLATFORM": "amd"}
    if kind.has_ranges:
        workloads["ranges"] = {"kernels": _RANGE}
        checks.append(launches("ranges", "ranges", mode, {"multiply_add": 4}))
    if kind.has_counters:
        workloads["limited"] |= {"timer": name, "repeats": 1}
        checks.append(launches("skip and count, as timer", "limited", "timing", {"multiply_add": 3, "read_once": 2}))
        checks += _of_counters(name, options)
    else:
        workloads["plain"]["metrics"] = {"event_ns": {"key": "event_ns"}}
        sql = """SELECT median_ns / value FROM kernels JOIN run_metrics USING (variant)
                 WHERE variant = ?1 AND kernel LIKE '%multiply_add%' AND metric = 'event_ns'"""
        checks.append(near("kernel time / time by GPU events", "plain", sql, 1, 0.25))
    if not is_slow:
        timed: dict[str, Any] = {"kernels": {"include": "multiply_add"}, "repeats": REPEATS}
        if kind.has_counters:
            # Each variant has a counter run too, which `count` keeps short.
            timed |= {"timer": name, "kernels": timed["kernels"] | _LIMITS}
        workloads["first"] = timed | {"run": [*_kernels("stream"), "first"]}
        workloads["twin"] = timed | {"run": [*_kernels("stream"), "twin"]}
        workloads["slowed"] = timed | {"run": _kernels("stream", STEPS * 3 // 2)}
        checks += verdicts("kernel_time")
    return Trial(name, sweep, checks)


def _of_counters(name: str, options: dict[str, str]) -> list[Check]:
    work = """SELECT per_s * total_ns / 1e9 / launches FROM rates
              WHERE variant = ?1 AND kernel LIKE '%{}%' AND quantity = '{}'""".format
    timer = default_timer(name, options)
    timers = "SELECT profiler FROM runs WHERE variant = ?1 AND mode = 'timing'"
    paired = """SELECT count(*) FROM (SELECT 1 FROM launches WHERE variant = ?1
                GROUP BY kernel HAVING count(DISTINCT mode) = 2)"""
    return [
        near("FP32 operations per launch", "plain", work("multiply_add", "fp32"), 2.0 * THREADS * STEPS, 0.1),
        # Error correction adds to the traffic of GDDR memory.
        near("DRAM bytes per launch", "plain", work("read_once", "dram"), float(BYTES), 0.25),
        equal("default timer", "plain", timers, timer if timer and not _obstacle(timer) else name),
        equal("kernels paired with timing runs", "plain", paired, len(_ALL)),
    ]


def _kernels(way: str, steps: int = STEPS) -> list[str]:
    return ["{build_dir}/kernels", way, str(THREADS), str(steps), str(BYTES)]


def _literal(path: str) -> str:
    return path.replace("{", "{{").replace("}", "}}")
