"""What a file is, and which files belong together. Standard library only.

One process leaves several files with a common prefix, and its launches may be in more than one of them.
"""

import os
import re
from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path

from roofsweep.profilers.connection import SQLITE_MAGIC
from roofsweep.profilers.content import decode, unpacked_head
from roofsweep.profilers.rocprof.formats.csvfile import possible_headers
from roofsweep.profilers.rocprof.names import natural_order
from roofsweep.profilers.rocprofv3.formats.tables import TOTALS


class Kind(Enum):
    """Those up to TOTALS hold launches, and of one process's files the first in this order says the most."""

    ROCPD = auto()
    TRACE = auto()
    JSON = auto()
    COUNTERS = auto()
    LEGACY_TRACE = auto()
    TOTALS = auto()
    AGENTS = auto()
    CALLS = auto()
    OTHER_RECORDS = auto()
    OTHER_TOTALS = auto()
    LEGACY_DATABASE = auto()
    RPD = auto()

    @property
    def has_launches(self) -> bool:
        return self.value <= Kind.TOTALS.value


_HEAD_BYTES = 1 << 20
_DOMAINS = (
    "hip|hsa|marker|rccl|rocdecode|rocjpeg|ompt|memory_copy|memory_allocation|scratch_memory|copy|domain|regions?"
)
_ENDING = re.compile(
    rf"(_(kernel|{_DOMAINS})(_api)?_(trace|stats)|_agent_info|_counter_collection(_trace)?)\.csv"
    r"|_results\.(db|json|pftrace|otf2|def)"
)
_LEGACY_ENDING = re.compile(r"(\.((hip_|hsa_|copy_)?stats))?\.csv|\.json|\.db|\.sysinfo\.txt")
_OTHER_TOTALS = re.compile(r"(^|_)(marker|ompt|rocdecode|rocjpeg|scratch_memory|regions?)(_api)?_(stats|summary)\.csv")
_NO_KERNEL = re.compile(
    r"""^\W?(__hip|hip[A-Z]|hsa_|roctx|nccl[A-Z](?!\w*Kernel)|MEMORY_|HIP_API|KERNEL_DISPATCH|Copy(Host|Device)"""
    r"""|async-copy)\w*\W?[,;\t]""",
    re.MULTILINE,
)
_NOTES = (".log", ".txt", ".out", ".err", ".md")
_OF_A_PROCESS = re.compile(r"\d+|(.*[^a-z])?(rank|pid)[_-]?\d+.*", re.IGNORECASE)


def kind_of(path: Path, head: bytes) -> Kind | None:
    """Goes by content, and by name only for tables of totals, whose columns are the same whatever they count."""
    if head.startswith(SQLITE_MAGIC):
        return _database_kind(head)
    head = unpacked_head(head)
    text = decode(head).lstrip()
    if text.startswith("{"):
        if re.match(r'\{\s*"rocprofiler-sdk-tool"', text):
            return Kind.JSON
        is_legacy = re.match(r'\{\s*"traceEvents"', text) and '"BeginNs"' in text and '"DurationNs"' in text
        return Kind.LEGACY_TRACE if is_legacy else None
    kind = next(filter(None, map(_table_kind, possible_headers(head))), None)
    if kind is Kind.TOTALS and "kernel_stats" not in path.name:
        return Kind.OTHER_TOTALS if _OTHER_TOTALS.search(path.name) or _NO_KERNEL.search(text) else kind
    return kind


def _database_kind(head: bytes) -> Kind | None:
    if re.search(rb"rocpd_(kernel_dispatch|info_node|info_process)", head):
        return Kind.ROCPD
    if re.search(rb'CREATE TABLE (IF NOT EXISTS )?"?rocpd_op\b', head):
        return Kind.RPD
    return Kind.LEGACY_DATABASE if re.search(rb"CREATE TABLE (A|KERN|OPS|HIP|HSA)\b[^;]{0,999}BeginNs", head) else None


def _table_kind(columns: set[str]) -> Kind | None:
    if columns & {"kernelname", "kernelid"} and columns & {"agentid", "grd"}:
        return Kind.COUNTERS if "countername" in columns else Kind.TRACE
    if {"name", "calls"} <= columns and columns.intersection(TOTALS):
        return Kind.TOTALS
    if {"nodeid", "agenttype"} <= columns:
        return Kind.AGENTS
    if {"correlationid", "starttimestamp"} <= columns:
        return Kind.CALLS if "function" in columns else Kind.OTHER_RECORDS
    return None


def kind_at(path: Path) -> Kind | None:
    try:
        with path.open("rb") as file:
            return kind_of(path, file.read(_HEAD_BYTES))
    except OSError:
        return None


def prefix(path: Path) -> str:
    name = path.name.removesuffix(".gz")
    for ending in (_ENDING, _LEGACY_ENDING):
        if found := re.fullmatch(rf"(.*?)(?:{ending.pattern})", f"_{name}"):
            return found[1].removesuffix("_results")[1:]
    return name


def family(path: Path) -> dict[Path, Kind]:
    """The files beside `path` that have its prefix, and itself."""
    own = prefix(path)
    try:
        names = [name for name in os.listdir(path.parent) if name.startswith(own)]  # noqa: PTH208 (a Path each is slow)
        return _kinds(file for file in map(path.with_name, names) if prefix(file) == own)
    except OSError:
        return _kinds([path])


def fullest(kinds: dict[Path, Kind]) -> Path | None:
    """The file of a family from which its launches are read."""
    holders = (file for file, kind in kinds.items() if kind.has_launches)
    return min(holders, key=lambda file: (kinds[file].value, file.name), default=None)


def families(folder: Path) -> list[dict[Path, Kind]]:
    by_prefix: dict[str, list[Path]] = {}
    for file in sorted(_visible(folder), key=lambda file: natural_order(file.name)):
        by_prefix.setdefault(prefix(file), []).append(file)
    return list(filter(None, map(_kinds, by_prefix.values())))


def output_folder(folder: Path) -> Path | None:
    """`folder`, or the one host's folder in it, if that holds nothing but the files of rocprofv3's processes.

    Prefixes that somebody chose are not of this kind: they name the runs better than their folder does.
    """
    entries = _visible(folder)
    if len(entries) == 1 and entries[0].is_dir():
        folder, entries = entries[0], _visible(entries[0])
    files = [entry for entry in entries if entry.suffix not in _NOTES or entry.is_dir()]
    if all(file.is_file() and _ENDING.search(file.name) and _OF_A_PROCESS.fullmatch(prefix(file)) for file in files):
        return folder if any(kind.has_launches for kind in _kinds(files).values()) else None
    return None


def _kinds(files: Iterable[Path]) -> dict[Path, Kind]:
    return {file: kind for file in files if file.is_file() and (kind := kind_at(file))}


def _visible(folder: Path) -> list[Path]:
    return [entry for entry in folder.iterdir() if not entry.name.startswith(".")]
