"""Runs a program that writes its own trace, and checks that it did."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from roofsweep.errors import ReportError, RunError
from roofsweep.model import Mode
from roofsweep.profilers.collector import Collector, Command, Options, Request, Tool
from roofsweep.profilers.failures import Failure, raise_if_program_failed, raise_known
from roofsweep.profilers.trace import read
from roofsweep.selection import Selection

FAILURES = (
    Failure(
        r"Exceeded max GPU buffer count",
        "PyTorch's profiler ran out of buffers and stopped tracing, so launches are missing ({said}). "
        "Trace fewer steps.",
    ),
)


class TraceCollector(Collector[Options]):
    has_counters = False
    has_ranges = True
    placeholders = ("trace",)

    @classmethod
    def identity(cls, given: Mapping[str, Any], selection: Selection, mode: Mode) -> dict[str, Any]:
        """The program traces every launch, whatever is selected."""
        return {}

    def placeholder_values(self, folder: Path) -> dict[str, str]:
        return {"trace": str(folder.absolute() / read.TRACE_NAME)}

    def probe(self, env: Mapping[str, str]) -> Tool:
        if self.options.path or self.options.args:
            raise RunError(
                "The `trace` profiler starts no program of its own, so it takes no `path` or `args`. "
                "Put the program's arguments in `run`.",
                fatal=True,
            )
        return Tool(path="", version=None)

    def commands(self, request: Request, tool: Tool | None) -> Iterator[Command]:
        trace = self.placeholder_values(request.folder)["trace"]
        yield Command([*request.launcher, *request.argv], request.cwd, {"ROOFSWEEP_TRACE": trace})

    def diagnose(self, output: str, status: int) -> None:
        raise_known(FAILURES, output.splitlines())
        raise_if_program_failed(status)

    def verify(self, request: Request, tool: Tool) -> None:
        if not read.trace_files(request.folder):
            raise RunError(
                "The program wrote no trace. Pass it {trace} in `run`, or have it read ROOFSWEEP_TRACE, and write "
                "Chrome Trace Event JSON to that path (with PyTorch, `export_chrome_trace`)."
            )
        try:
            read.read_run(request.folder, request.selection, with_events=False)
        except ReportError as error:
            shared = request.launcher and Path(error.path).name == read.TRACE_NAME
            cure = " Under a launcher, each rank must write its own file, {trace}.RANK." if shared else ""
            raise RunError(f"The program's trace, {Path(error.path).name}: {error.problem}{cure}") from error


COLLECTOR = TraceCollector
