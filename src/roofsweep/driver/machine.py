"""What this host can do: its profilers, GPUs and scheduler."""

import os
import shutil
from collections.abc import Iterator
from importlib.util import find_spec

from roofsweep.errors import RunError
from roofsweep.profilers import PROFILERS, collector_class
from roofsweep.profilers.collector import Diagnosis, ask
from roofsweep.profilers.timers import default_timer, find_timer
from roofsweep.runner.gpus import visible_gpus
from roofsweep.units import counted

_WITHOUT_A_GPU = "trace"
_ABSENT = "not installed"


def best_profiler() -> str:
    """The first profiler that has its GPU here and no fault."""
    for name in PROFILERS:
        vendor = collector_class(name).vendor
        if vendor and visible_gpus(os.environ, vendor) and not _fault(name):
            return name
    return _WITHOUT_A_GPU


def best_timer() -> tuple[str, str]:
    """A GPU's timer if it has its GPU here and no fault, or else the clock. With a sentence that says so, and why."""
    why = "no NVIDIA or AMD GPU is visible."
    for name in PROFILERS:
        kind = collector_class(name)
        if kind.vendor and not kind.has_counters and visible_gpus(os.environ, kind.vendor):
            if not (fault := _fault(name)):
                return name, f"Timing the kernels with {name}, since an {kind.vendor} GPU is visible."
            why = f"{name} cannot time the kernels here ({fault.subject}: {fault.finding}). See `roofsweep doctor`."
    return "wall", f"Timing the whole process with wall, the clock, since {why}"


def examine() -> Iterator[Diagnosis]:
    # The profilers of one vendor say the same of its driver.
    yield from dict.fromkeys(line for name in PROFILERS for line in _profiler(name))
    yield from _scheduler()


def _fault(name: str) -> Diagnosis | None:
    return next((line for line in _profiler(name) if line.cure or line.finding.startswith(_ABSENT)), None)


def _profiler(name: str) -> Iterator[Diagnosis]:
    kind = collector_class(name)
    if kind.vendor is None:
        yield Diagnosis(name, f"ready: it needs {kind.install_hint or 'no GPU and no tool'}")
        return
    gpus = visible_gpus(os.environ, kind.vendor)
    collector = kind(kind.options_class())
    try:
        collector.find_program(os.environ)
    except RunError:
        # A missing profiler is a fault only where its GPU is, and a missing timer has the profiler to stand in.
        seen = counted(len(gpus.ids), f"{kind.vendor} GPU") if gpus else f"no {kind.vendor} GPU"
        yield Diagnosis(
            name, f"{_ABSENT}, and {seen} visible", kind.install_hint if gpus and kind.has_counters else None
        )
        return
    try:
        tool = collector.probe(os.environ)
    except RunError as error:
        yield Diagnosis(name, "installed, but not usable", str(error))
        return
    yield Diagnosis(name, f"{tool.version or 'unknown version'} at {tool.path}")
    if timer := default_timer(name, {}):
        try:
            yield Diagnosis(f"{name}'s timing runs", f"taken by {find_timer(timer, name, {}, os.environ)}")
        except RunError as error:
            yield Diagnosis(f"{name}'s timing runs", f"taken by {name} itself, which distorts them: {error}")
    if gpus and gpus.variable in os.environ:
        yield Diagnosis(gpus.variable, f"runs stay within {', '.join(gpus.ids)}")
    yield from collector.examine(os.environ)


def _scheduler() -> Iterator[Diagnosis]:
    if not shutil.which("sbatch") or not shutil.which("sinfo"):
        yield Diagnosis("Slurm", "not installed: jobs run on this host")
        return
    try:
        answer = ask(["sinfo", "--noheader", "--format=%P %G"], os.environ, timeout_s=15)
    except RunError:
        answer = None
    if answer is None or answer.returncode:
        yield Diagnosis("Slurm", "installed, but no cluster answers: jobs run on this host")
        return
    partitions = [line.replace(" (null)", "").strip() for line in dict.fromkeys(answer.stdout.splitlines())]
    yield Diagnosis("Slurm", f"partitions and their GPUs: {'; '.join(partitions)}")
    if find_spec("snakemake_executor_plugin_slurm"):
        yield Diagnosis("Slurm plugin", "installed: use `roofsweep run --slurm`")
    else:
        yield Diagnosis("Slurm plugin", "not installed", "Install roofsweep with its `slurm` extra.")
