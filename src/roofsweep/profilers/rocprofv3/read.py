"""Reads the files of rocprofv3 and of legacy rocprof. Standard library only, so that the collector can check a run."""

import re
from collections.abc import Sequence
from pathlib import Path

from roofsweep.errors import ReportError
from roofsweep.model import Profile
from roofsweep.profilers.grouping import NO_LAUNCHES, IdleError, mark_aborted
from roofsweep.profilers.rocprofv3 import files
from roofsweep.profilers.rocprofv3.processes import read_processes
from roofsweep.profilers.rocprofv3.profiles import run_profiles, span
from roofsweep.profilers.rocprofv3.records import Process
from roofsweep.selection import Selection

SUFFIXES = ("_kernel_trace.csv", "_counter_collection.csv", "_kernel_stats.csv")
WAITING = "waiting"
"""The folder of a run in which records wait until their process ends. Each rank has a folder beside it."""

_NOTHING = (
    f"rocprofv3 recorded {NO_LAUNCHES}. Check that the program runs one on an AMD GPU, and that it ends normally: "
    "a process that is killed or calls _exit writes nothing."
)


def recognise(path: Path, head: bytes) -> bool:
    if path.is_dir():
        return files.output_folder(path) is not None
    return files.kind_of(path, head) is not None


def is_redundant(path: Path) -> bool:
    """Whether a folder's search passes this file over, as another beside it says more of the same process."""
    kinds = files.family(path)
    return (fullest := files.fullest(kinds)) is not None and kinds[fullest] is not kinds.get(path, kinds[fullest])


def read(path: Path, selection: Selection) -> list[Profile]:
    if path.is_dir():
        return _read_folder(files.output_folder(path) or path, selection)
    kinds = files.family(path)
    if path not in kinds:
        raise ReportError(path, "it cannot be read, or is not a rocprofv3 file. Check its path and permissions.")
    return run_profiles({0: read_processes(path, kinds)}, selection)


def read_run(folder: Path, selection: Selection, *, with_events: bool = True) -> list[Profile]:
    ranks = {int(own.name): _written(own, with_events) for own in folder.iterdir() if own.name.isdecimal()}
    if not any(ranks.values()):
        raise IdleError(folder, _NOTHING)
    profiles = run_profiles({rank: ranks[rank] or [Process(folder)] for rank in sorted(ranks)}, selection)
    pids = {files.prefix(process.path).rpartition("-")[2] for own in ranks.values() for process in own}
    for waiting in sorted((folder / WAITING).rglob("*.dat")):
        named = re.search(r"(\d+)-kernel[a-z_]*\.dat$", waiting.name)
        if named and named[1] not in pids and waiting.stat().st_size:
            mark_aborted(
                profiles, f"process {named[1]} ran kernels, but was killed or called _exit before writing them."
            )
    for profile in profiles:
        profile.command = None
    return profiles


def _written(folder: Path, with_events: bool) -> list[Process]:
    """A file that is there and cannot be read means lost time, not an idle process."""
    processes = []
    for file in sorted(folder.iterdir()):
        if file.name.endswith(("_results.db", "_kernel_trace.csv")):
            if file not in (kinds := files.family(file)):
                raise ReportError(file, "rocprofv3 left it empty or damaged. Check the free space, and run again.")
            if file == files.fullest(kinds):
                processes += read_processes(file, kinds, with_events=with_events)
    for process in processes:
        process.host = process.host or files.prefix(process.path).rpartition("-")[0]
    return processes


def _read_folder(folder: Path, selection: Selection) -> list[Profile]:
    """Runs may share a folder, as ranks do. Processes whose kernels ran at the same time are the ranks of one run."""
    processes: list[Process] = []
    for kinds in files.families(folder):
        if fullest := files.fullest(kinds):
            processes += read_processes(fullest, kinds)
    for file in sorted(folder.iterdir()):
        if file.name.endswith(("_results.db", "_results.json", *SUFFIXES)) and not files.kind_at(file):
            raise ReportError(file, "it is empty or damaged. Copy it again, or take it out of the folder.")
    profiles: list[Profile] = []
    idle: list[IdleError] = []
    runs = _concurrent([process for process in processes if process.dispatches] or processes[:1])
    for run in runs:
        try:
            ranks = run_profiles({rank: [process] for rank, process in enumerate(run)}, selection)
        except IdleError as error:
            idle.append(error)
            continue
        for profile in ranks:
            profile.workload = files.prefix(run[0].path) if runs[1:] else None
        profiles += ranks
    if not profiles:
        raise idle[0] if idle else IdleError(folder, _NOTHING)
    profiles[0].warnings += [f"{Path(error.path).name} is left out: {error.problem}" for error in idle]
    return profiles


def _concurrent(processes: Sequence[Process]) -> list[list[Process]]:
    """Each run keeps the order of `processes`."""
    runs: list[list[int]] = []
    busy_until = 0.0
    for (start, end), place in sorted((span(process), place) for place, process in enumerate(processes)):
        if not runs or start > busy_until:
            runs.append([])
        runs[-1].append(place)
        busy_until = max(busy_until, end)
    return [[processes[place] for place in sorted(run)] for run in runs]
