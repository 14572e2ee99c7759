"""Drives `rocprofv3 --kernel-trace`, which sets variables and then becomes the program. Standard library only."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roofsweep.errors import ReportError, RunError
from roofsweep.model import Mode
from roofsweep.profilers.collector import SHELL_RANK, Collector, Command, Diagnosis, Options, Request, Tool, ask
from roofsweep.profilers.rocprof.collecting.host import examine_host
from roofsweep.profilers.rocprofv3 import failures
from roofsweep.selection import Selection

_OWN_FLAGS = {
    **dict.fromkeys(("-d", "--output-directory", "-o", "--output-file"), "roofsweep chooses the files"),
    **dict.fromkeys(("-f", "--output-format"), "roofsweep chooses the format"),
    **dict.fromkeys(("-i", "--input", "--pmc"), "counters change durations. Use `profiler: rocprof-compute`"),
    **dict.fromkeys(
        ("--kernel-include-regex", "--kernel-exclude-regex", "--kernel-iteration-range"),
        "it does not filter a trace. Use `kernels`",
    ),
    "--kernel-rename": "use `kernels: {range: ...}` or `compare --by range`",
    "--": "the program belongs in `run`",
}
_RANGE_FLAGS = ("--marker-trace", "--hip-runtime-trace")
# The tool's own %rank% prefers SLURM_PROCID, which the ranks of mpirun on a node share.
_IN_RANK_FOLDER = (
    f'tool=$0 folder=$1/{SHELL_RANK}; shift; mkdir -p "$folder" && exec "$tool" --output-directory "$folder" "$@"'
)
_EXPANDED = re.compile(r"%[phrjs]|%(\w+|env\{\w+\})%|\{(p?pid|hostname|rank|job|nid|size|tag|cwd|arg\w+|launch_\w+)\}")


@dataclass(frozen=True)
class Rocprofv3Options(Options):
    ranges: bool = True

    def __post_init__(self) -> None:
        for word in self.args:
            if advice := _OWN_FLAGS.get(word.partition("=")[0]):
                raise ValueError(f"`args` cannot hold {word}: {advice}")


@dataclass(frozen=True)
class Rocprofv3Tool(Tool):
    writes_rocpd: bool


class Rocprofv3Collector(Collector[Rocprofv3Options]):
    options_class = Rocprofv3Options
    program = "rocprofv3"
    vendor = "AMD"
    has_counters = False
    has_ranges = True
    install_hint = "It comes with ROCm 6.2 and later, in the package rocprofiler-sdk."

    @classmethod
    def identity(cls, given: Mapping[str, Any], selection: Selection, mode: Mode) -> dict[str, Any]:
        """Every launch and range is traced, whatever is selected."""
        return dict(given)

    def probe(self, env: Mapping[str, str]) -> Rocprofv3Tool:
        path = self.find_program(env)
        answer = ask([path, "--help"], env)
        if "--kernel-trace" not in answer.stdout:
            said = next(reversed(answer.stdout.strip().splitlines()), "nothing")[:200]
            raise RunError(f'{path} is not a working rocprofv3: --help gave "{said}". {self.install_hint}', fatal=True)
        # Before ROCm 7.0 it cannot tell its version.
        about = ask([path, "--version"], env).stdout if "--version" in answer.stdout else ""
        version = re.search(r"^\s*version: *(\d\S*)", about, re.MULTILINE)
        return Rocprofv3Tool(path, version[1] if version else None, writes_rocpd="rocpd" in answer.stdout)

    def commands(self, request: Request, tool: Tool | None) -> Iterator[Command]:
        from roofsweep.profilers.rocprofv3.read import WAITING

        folder = request.folder.absolute()
        if expanded := _EXPANDED.search(str(folder)):
            raise RunError(f"rocprofv3 would replace '{expanded[0]}' in {folder}. Rename the folder that has it.")
        if request.selection.range and not self.options.ranges:
            raise RunError("`kernels: {range}` needs ranges. Remove the profiler's option `ranges: false`.", fatal=True)
        path = tool.path if tool else self.options.path or self.program
        start = [path, "--output-directory", str(folder / "0")]
        if request.launcher:
            start = ["sh", "-c", _IN_RANK_FOLDER, path, str(folder)]
        # Inherited settings stay in force, and can rename kernels, add formats or turn counters on.
        unset = [word for name in sorted(request.env) if name.startswith("ROCPROF_") for word in ("-u", name)]
        unset = ["env", *unset, f"ROCPROF_TMPDIR={folder / WAITING}"] if unset else []
        is_old = isinstance(tool, Rocprofv3Tool) and not tool.writes_rocpd
        flags = ["--output-file", "%hostname%-%pid%", "--output-format", "csv" if is_old else "rocpd", "--kernel-trace"]
        flags += [*(_RANGE_FLAGS if self.options.ranges else ()), *self.options.args]
        argv = [*unset, *request.launcher, *start, *flags, "--", *request.argv]
        yield Command(argv, request.cwd, {"ROCPROF_TMPDIR": str(folder / WAITING)})
        if not request.preview:
            _discard_environments(folder)

    def diagnose(self, output: str, status: int) -> None:
        failures.raise_for(output, status)

    def verify(self, request: Request, tool: Tool) -> None:
        from roofsweep.profilers.rocprofv3.read import read_run

        try:
            read_run(request.folder, request.selection, with_events=False)
        except ReportError as error:
            is_file = Path(error.path) != request.folder
            raise RunError(f"{Path(error.path).name}: {error.problem}" if is_file else error.problem) from error

    def examine(self, env: Mapping[str, str]) -> list[Diagnosis]:
        return examine_host("AMD GPU permission")


def beside(rocprof_compute_path: str) -> str | None:
    """The rocprofv3 of the same ROCm, whose bin/rocprof-compute is a link to libexec/rocprofiler-compute/."""
    given = Path(rocprof_compute_path).absolute()
    real = given.resolve()
    installations = [folder.parent / "bin" for folder in real.parents if folder.name == "libexec"]
    candidates = (folder / "rocprofv3" for folder in (*installations[:1], real.parent, given.parent))
    return next((str(path) for path in candidates if path.is_file() and os.access(path, os.X_OK)), None)


def _discard_environments(folder: Path) -> None:
    import sqlite3
    from contextlib import suppress

    from roofsweep.profilers.rocprofv3.formats.rocpd import discard_environment

    for database in folder.rglob("*_results.db"):
        # `verify` reports one that is damaged.
        with suppress(sqlite3.Error):
            discard_environment(database)


COLLECTOR = Rocprofv3Collector
