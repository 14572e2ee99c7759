"""From a file, and those beside it, to the processes that it records. Standard library only."""

import re
from collections.abc import Callable
from pathlib import Path

from roofsweep.errors import ReportError
from roofsweep.profilers.rocprofv3.files import Kind, fullest, prefix
from roofsweep.profilers.rocprofv3.formats import documents, rocpd, tables
from roofsweep.profilers.rocprofv3.records import Process

_DOCUMENTS: dict[Kind, Callable[[Path, bool], list[Process]]] = {
    Kind.ROCPD: rocpd.read_rocpd,
    Kind.JSON: documents.read_json,
    Kind.LEGACY_TRACE: documents.read_legacy_trace,
}
_WITHOUT_LAUNCHES = {
    Kind.AGENTS: "it is rocprofv3's list of devices",
    Kind.CALLS: "it is rocprofv3's trace of calls on the host",
    Kind.OTHER_RECORDS: "it is rocprofv3's trace of copies or allocations",
    Kind.OTHER_TOTALS: "it has rocprof's or rocprofv3's totals of calls, copies or domains",
    Kind.LEGACY_DATABASE: "it is legacy rocprof's working database",
    Kind.RPD: "it comes from rocmProfileData (rpd)",
}


def read_processes(path: Path, kinds: dict[Path, Kind], *, with_events: bool = True) -> list[Process]:
    """`kinds` has `path` and the others of its family. Each process's launches come in their order."""
    kind = kinds[path]
    if not kind.has_launches:
        better = fullest(kinds)
        cure = f"Import {better.name}, beside it." if better else "Profile with `rocprofv3 --kernel-trace`."
        raise ReportError(path, f"{_WITHOUT_LAUNCHES[kind]}, from which roofsweep reads no kernel launches. {cure}")
    if kind in _DOCUMENTS:
        processes = _DOCUMENTS[kind](path, with_events)
    else:
        processes = tables.read_totals(path) if kind is Kind.TOTALS else tables.read_launches(path)
        # Only the file's name tells the process of a kernel trace.
        named = re.fullmatch(r"(?:.*-)?([1-9]\d*)", prefix(path))
        for process in processes:
            process.is_serialised = Kind.COUNTERS in kinds.values()
            process.keeps_events = with_events and kind is Kind.TRACE and not process.is_serialised
            process.pid = process.key if process.key.isdecimal() else named and named[1]
        for other in sorted(kinds.keys() - {path}):
            try:
                _add(processes, other, kinds[other], is_trace=kind is Kind.TRACE)
            except ReportError as error:
                processes[0].warnings.append(f"{other.name} is left out: {error.problem}")
    for process in processes:
        process.dispatches.sort(key=lambda dispatch: (dispatch.number, dispatch.start))
    return processes


def _add(processes: list[Process], path: Path, kind: Kind, *, is_trace: bool) -> None:
    if kind is Kind.AGENTS:
        agents = tables.read_agents(path)
        for process in processes:
            process.agents = agents
    elif kind is Kind.CALLS:
        tables.add_calls(path, processes)
    elif kind is Kind.OTHER_RECORDS and processes[0].keeps_events:
        tables.add_memory_records(path, processes)
    elif kind is Kind.COUNTERS and is_trace:
        for process, counted in zip(processes, tables.read_launches(path, may_be_untimed=True), strict=False):
            process.counters = counted.counters
