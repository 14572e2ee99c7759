"""Reads rocprof-compute's analysis databases and raw workload folders."""

import re
from pathlib import Path

from roofsweep.errors import ReportError
from roofsweep.model import Profile
from roofsweep.profilers.rocprof.formats.csvfile import HEADER_BYTES, first_row, possible_headers
from roofsweep.profilers.rocprof.formats.dispatches import pass_files
from roofsweep.profilers.rocprof.formats.schema import is_analysis_database
from roofsweep.profilers.rocprof.from_database import read_database
from roofsweep.profilers.rocprof.from_folder import SYSINFO_MARKS, read_raw
from roofsweep.profilers.rocprof.from_run import read_ranks
from roofsweep.selection import Selection

SUFFIXES = ("pmc_perf.csv",)
_RAW_COUNTER = re.compile(r"sq|ta|td|tc[acp]|spi|cp[cf]|grbm")


def recognise(path: Path, head: bytes) -> bool:
    if path.is_dir():
        return _is_workload_folder(path)
    return is_analysis_database(path, head) or _is_counter_file(path, head)


def read(path: Path, selection: Selection) -> list[Profile]:
    if path.is_dir():
        return [read_raw(path, selection).profile]
    try:
        with path.open("rb") as file:
            head = file.read(HEADER_BYTES)
        is_part_of_folder = path in pass_files(path.parent) and _is_workload_folder(path.parent)
    except OSError as error:
        raise ReportError(path, f"it cannot be read ({error.strerror}). Check its path and permissions.") from error
    if head.startswith(b"SQLite"):
        return read_database(path, selection)
    return [read_raw(path.parent if is_part_of_folder else path, selection).profile]


def read_run(folder: Path, selection: Selection) -> list[Profile]:
    return read_ranks(folder, selection)


def _is_workload_folder(folder: Path) -> bool:
    try:
        if any(file.name.startswith(("pmc_perf", "results_pmc_perf")) for file in pass_files(folder)):
            return True
        return (folder / "sysinfo.csv").is_file() and bool(first_row(folder / "sysinfo.csv", SYSINFO_MARKS))
    except (OSError, ReportError):
        return False


def _is_counter_file(path: Path, head: bytes) -> bool:
    """rocprofv3 calls its columns differently. Omniperf 1.x has legacy rocprof's, which are ours with raw counters."""
    for columns in possible_headers(head):
        if "kernelname" in columns and "ldsperworkgroup" in columns:
            return True
        if "kernelname" in columns and "grd" in columns:
            return path.name.startswith("pmc_perf") or any(map(_RAW_COUNTER.match, columns))
    return False
