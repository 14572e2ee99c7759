"""Runs a Python program with the bootstrap on its PYTHONPATH, and checks the traces that this leaves."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from roofsweep.errors import ProgramError, ReportError, RunError
from roofsweep.model import Mode
from roofsweep.profilers.collector import Collector, Command, Options, Request, Tool
from roofsweep.profilers.failures import Failure, raise_if_program_failed, raise_known
from roofsweep.profilers.torch import read
from roofsweep.profilers.trace.collect import FAILURES
from roofsweep.selection import Selection

_BOOTSTRAP = Path(__file__).with_name("bootstrap.py")
_ADD_TO_PATH = 'PYTHONPATH="$0${PYTHONPATH:+:$PYTHONPATH}" exec "$@"'
_OWN_PROFILER = Failure(
    r"^(\[\w+\]: ?)?RuntimeError: The program starts a profiler of its own",
    "The program starts PyTorch's profiler by itself, and only one can run. Turn its own off, or use "
    "`profiler: trace` and have it export to $ROOFSWEEP_TRACE.",
)


class TorchCollector(Collector[Options]):
    install_hint = "PyTorch in the program's own Python, and no GPU"
    has_counters = False
    has_ranges = True

    @classmethod
    def identity(cls, given: Mapping[str, Any], selection: Selection, mode: Mode) -> dict[str, Any]:
        """Every launch is traced, whatever is selected."""
        return {}

    def probe(self, env: Mapping[str, str]) -> Tool:
        if self.options.path or self.options.args:
            raise RunError(
                "The `torch` profiler runs inside the program, so it takes no `path` or `args`. "
                "Name the interpreter in `run`, or with `call: {python: ...}`.",
                fatal=True,
            )
        return Tool(path="", version=None)

    def commands(self, request: Request, tool: Tool | None) -> Iterator[Command]:
        # In the run's folder, which other nodes and containers must see in any case.
        site = request.folder.absolute() / "site"
        if not request.preview:
            _refuse_deaf_interpreter(request.argv)
            if os.pathsep in str(site):
                raise RunError(f"PYTHONPATH cannot hold {site}. Use a folder with no '{os.pathsep}' in its path.")
            site.mkdir()
            shutil.copyfile(_BOOTSTRAP, site / "sitecustomize.py")
        if any(Path(word).name.startswith(("mpirun", "mpiexec")) for word in request.launcher):
            # Open MPI passes no variables to other hosts.
            yield Command([*request.launcher, "sh", "-c", _ADD_TO_PATH, str(site), *request.argv], request.cwd)
        else:
            path = os.pathsep.join(filter(None, (str(site), request.env.get("PYTHONPATH"))))
            yield Command([*request.launcher, *request.argv], request.cwd, {"PYTHONPATH": path})
        if not request.preview:
            shutil.rmtree(site, ignore_errors=True)

    def diagnose(self, output: str, status: int) -> None:
        raise_known((*FAILURES, _OWN_PROFILER), output.splitlines())
        if status and "No module named 'torch'" in output:
            raise ProgramError(
                "The program's Python has no PyTorch. Install it there, or name an interpreter that has it: "
                "in `run`, or with `call: {python: ...}`."
            )
        raise_if_program_failed(status)

    def verify(self, request: Request, tool: Tool) -> None:
        try:
            read.read_run(request.folder, request.selection, with_events=False)
        except ReportError as error:
            raise RunError(f"PyTorch's trace: {error.problem}") from error


def _refuse_deaf_interpreter(argv: Sequence[str]) -> None:
    """-E, -I and -S keep Python from loading the bootstrap."""
    words = iter(argv)
    if re.fullmatch(r"python[\d.]*t?", Path(next(words, "")).name):
        for word in words:
            if re.match(r"-[bBdiOPqRsuvx]*[EIS]", word):
                raise RunError(f"Python's {word} would keep the profiler from being loaded. Leave -E, -I and -S out.")
            if not word.startswith("-") or re.match(r"-[bBdiOPqRsuvx]*[cm]", word):
                return
            if word in ("-W", "-X"):
                next(words, None)


COLLECTOR = TorchCollector
