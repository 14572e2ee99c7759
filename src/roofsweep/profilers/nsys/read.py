"""Reads Nsight Systems' SQLite exports, its reports through an installed nsys, and the tables of `nsys stats`."""

import os
import re
import tempfile
from pathlib import Path

from roofsweep.errors import ReportError, RunError
from roofsweep.model import Profile
from roofsweep.profilers.collector import ask
from roofsweep.profilers.connection import SQLITE_MAGIC
from roofsweep.profilers.content import GZIP_MAGIC, decode, encoding_of, refuse_lfs_pointer, unpacked_head
from roofsweep.profilers.nsys import export, installation, profiles, stats, tables
from roofsweep.selection import Selection

SUFFIXES = (".nsys-rep", ".qdrep")

_REPORT_MAGIC = b"NVIDIA Tegra Profiler Report"
_END_BYTES = 2**20
_OTHER_STATS = re.compile(r'Time ?\(%\)[",\s]+Total Time ?\(|SKIPPED: .* does not contain CUDA kernel data')
# `nsys stats -o` names its files for the report and the table. The short names are those before 2023.
_REPORTS = (
    *("cuda_gpu_trace", "cuda_gpu_kern_gb_sum", "cuda_gpu_kern_sum", "cuda_gpu_sum", "cuda_api_gpu_sum"),
    *("gputrace", "gpukerngbsum", "gpukernsum", "gpusum", "apigpusum"),
)
_STATS_NAME = re.compile(rf"(.+?)_(?:{'|'.join(_REPORTS)})\.\w+")
_SAME_RUN_S = 600
_EXPORT_TIMEOUT_S = 3600
_BY_HAND = "run `nsys export --type sqlite` on it where it was made, and import the .sqlite file."


def recognise(path: Path, head: bytes) -> bool:
    if head.startswith(SQLITE_MAGIC):
        return _is_export(path, head)
    if head.startswith(_REPORT_MAGIC):
        return True
    text = _ends(path, head)
    return bool(_OTHER_STATS.search(text) or _kinds(path, text))


def is_redundant(path: Path) -> bool:
    """Whether a folder's search passes this file over: it has no kernels, or one beside it says as much or more."""
    head = _head(path)
    if head.startswith(SQLITE_MAGIC):
        return False
    if head.startswith(_REPORT_MAGIC):
        return _is_beside(path.with_suffix(".sqlite"), path)
    if not (kinds := _kinds(path, _ends(path, head))):
        return True
    if not (named := _STATS_NAME.fullmatch(path.name)):
        return False
    others = [path.with_name(f"{named[1]}_{report}{path.suffix}") for report in _REPORTS]
    for other in filter(lambda other: other != path and _is_beside(other, path), others):
        if min(_kinds(other, _ends(other, _head(other))), default=len(stats.KINDS)) < min(kinds):
            return True
    return _is_beside(path.with_name(f"{named[1]}.sqlite"), path)


def read(path: Path, selection: Selection) -> list[Profile]:
    refuse_lfs_pointer(path, head := _head(path))
    if head.startswith(_REPORT_MAGIC):
        return _read_report(path, selection)
    if head.startswith(SQLITE_MAGIC):
        return profiles.from_exports({path: 0}, selection)
    return stats.read_stats(path, selection)


def read_run(folder: Path, selection: Selection) -> list[Profile]:
    if not (exports := export.exports_in(folder)):
        raise ReportError(folder, "it holds no Nsight Systems export. Delete the folder to have the run made again.")
    found = profiles.from_exports(exports, selection)
    for profile in found:
        # The copy inside Nsight Compute writes another version into its exports than it gave the run's probe.
        profile.tool_version = None
    return found


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_END_BYTES)
    except OSError as error:
        raise ReportError(path, f"it cannot be read ({error.strerror}). Check the path.") from error


def _ends(path: Path, head: bytes) -> str:
    """The start of a text, and its end, where a job's log has its statistics."""
    text = decode(unpacked_head(head))
    if len(head) < _END_BYTES or head.startswith(GZIP_MAGIC) or "\0" in text[:4096]:
        return text
    with path.open("rb") as file:
        file.seek(max(len(head), path.stat().st_size // 4 * 4 - _END_BYTES))
        return text + file.read().decode(encoding_of(head), "replace")


def _kinds(path: Path, text: str) -> list[int]:
    """The kinds of the file's kernel tables, as positions in `stats.KINDS`."""
    lowered = text.lower()
    found = tables.find_tables(path, text.splitlines()) if "instances" in lowered or "corrid" in lowered else ()
    return [stats.KINDS.index(kind) for kind in map(stats.kind_of, found) if kind]


def _is_beside(other: Path, path: Path) -> bool:
    """A file that is much older may be left from an earlier run."""
    return other.is_file() and other.stat().st_mtime > path.stat().st_mtime - _SAME_RUN_S


def _is_export(path: Path, head: bytes) -> bool:
    """nvprof's databases have the same CUPTI tables, and keep their strings in StringTable."""
    try:
        with export.opened(path) as opened:
            return "StringIds" in opened.tables
    except ReportError:
        return bool(re.search(rb"CREATE TABLE [\"`]?StringIds", head))


def _read_report(path: Path, selection: Selection) -> list[Profile]:
    if not (nsys := installation.find(os.environ)):
        raise ReportError(
            path, f"only nsys reads an Nsight Systems report, and none was found. Put it on PATH, or {_BY_HAND}"
        )
    with tempfile.TemporaryDirectory(prefix="roofsweep-") as scratch:
        # nsys goes by the name's ending, which a report may have lost.
        report, exported = Path(scratch, "report.nsys-rep"), Path(scratch, "report.sqlite")
        report.symlink_to(path.resolve())
        try:
            argv = [nsys, "export", "--type", "sqlite", "--quiet", "true", "-o", str(exported), str(report)]
            done = ask(argv, os.environ, _EXPORT_TIMEOUT_S)
            if done.returncode or not exported.exists():
                raise ReportError(path, _not_exported(nsys, done.stdout))
            return profiles.from_exports({exported: 0}, selection)
        except ReportError as error:
            raise ReportError(path, error.problem) from error
        except RunError as error:
            raise ReportError(path, f"{nsys} did not export it. {error}") from error


def _not_exported(nsys: str, output: str) -> str:
    said = " ".join(output.split())[:200].rstrip(".") or "it said nothing"
    if "Version not supported" in output:
        return f"it is newer than {nsys} ({said}). Put a newer nsys on PATH, or {_BY_HAND}"
    return f"{nsys} cannot export it ({said}). It may be cut short: copy it again. Or {_BY_HAND}"
