"""Reads the notes and traces that the bootstrap left. Standard library only, so that the collector can use it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from roofsweep.errors import ReportError
from roofsweep.files import read_json
from roofsweep.model import Profile
from roofsweep.profilers.grouping import NO_LAUNCHES, mark_aborted
from roofsweep.profilers.trace import read as chrome
from roofsweep.profilers.trace.events import Trace
from roofsweep.selection import Selection

SUFFIXES = ()

_NEVER_IMPORTED = (
    "there is none, as the program never imported torch, or a script replaced PYTHONPATH. "
    "For a program without PyTorch, use nsys, rocprofv3 or wall."
)
_UNFINISHED = "a process ended without writing its trace: by a signal, by os._exit, or as a fork."
_FAULTS = {
    "thread": "there is none, as the program first imports torch on a thread. Import it on the main thread.",
    "visibility": "the program chose its GPUs after `import torch`, when the profiler had already found them. "
    "Set CUDA_VISIBLE_DEVICES before that import, or with `env`.",
}
_NO_GPU_KERNELS = (
    f"PyTorch sees a GPU, but recorded {NO_LAUNCHES}. If the program runs some, the log may say why they were not "
    'traced. To time operators on the CPU instead, hide the GPU with `env: {CUDA_VISIBLE_DEVICES: "-1"}`.'
)
_NO_OPERATORS = (
    f"PyTorch recorded {NO_LAUNCHES}: it sees no GPU, and ran no operator on the main thread. "
    "Check that the program does its work."
)
_NOT_ADDED = (
    "Several processes ran kernels, and only the slowest counts. If they follow one another, sweep each by itself, "
    "or time them with nsys, rocprofv3 or wall, which add them up."
)
_ON_CPU = "PyTorch saw no GPU, so its top-level operators on the CPU stand for kernels. These are not GPU times."


def recognise(path: Path, head: bytes) -> bool:
    """A trace by itself is the `trace` profiler's."""
    return False


def read(path: Path, selection: Selection) -> list[Profile]:
    return read_run(path, selection)


def read_run(folder: Path, selection: Selection, with_events: bool = True) -> list[Profile]:
    notes = _notes(folder)
    finished = {path: note for path, note in notes.items() if note.get("finished")}
    if fault := next((note["fault"] for note in notes.values() if note.get("fault") in _FAULTS), None):
        raise ReportError(folder, _FAULTS[fault])
    if not finished:
        raise ReportError(folder, f"{_UNFINISHED} Let it end with sys.exit." if notes else _NEVER_IMPORTED)
    on_cpu = not any(note.get("has_gpu") for note in notes.values())
    busy: list[int | None] = []
    unfinished = [note for path, note in notes.items() if path not in finished]
    is_cut = any(on_cpu or note.get("used_gpu") for note in unfinished)
    try:
        profiles = chrome.read_traces(_traces(finished, on_cpu, with_events, busy), selection, ended_well=True)
    except ReportError as error:
        if error.problem != chrome.NO_KERNELS:
            raise
        raise ReportError(folder, _UNFINISHED if is_cut else _NO_OPERATORS if on_cpu else _NO_GPU_KERNELS) from None
    note = next(iter(finished.values()))
    for profile in profiles:
        profile.profiler = "torch"
        profile.tool_version = ", ".join(filter(None, (f"PyTorch {note.get('torch')}", profile.tool_version)))
        if on_cpu:
            profile.device, profile.vendor = f"CPU operators on {note.get('processor')}", None
            profile.warnings.append(_ON_CPU)
    if len(profiles) > 1 and len(set(busy)) < len(busy):
        profiles[0].warnings.append(_NOT_ADDED)
    if is_cut:
        mark_aborted(profiles, _UNFINISHED)
    return profiles


def _traces(
    notes: dict[Path, dict[str, Any]], on_cpu: bool, with_events: bool, busy: list[int | None]
) -> Iterator[tuple[Trace, int | None]]:
    """One at a time, as they are large. Adds to `busy` the rank of each process that ran kernels."""
    for path, note in notes.items():
        trace = Trace(path, on_cpu, with_events)
        busy += [note.get("rank")] * bool(trace.names)
        yield trace, note.get("rank")


def _notes(folder: Path) -> dict[Path, dict[str, Any]]:
    """Each process's note by the path of its trace, in order of rank."""
    notes = {}
    for path in sorted(folder.glob("process-*.json")):
        try:
            note = read_json(path)
        except (OSError, ValueError):
            note = None
        if not isinstance(note, dict) or not isinstance(note.get("rank") or 0, int):
            raise ReportError(path, "a process's note is damaged. Measure the run again.")
        notes[path.with_name(path.name.replace("process", "trace", 1))] = note
    return dict(sorted(notes.items(), key=lambda item: item[1].get("rank") or 0))
