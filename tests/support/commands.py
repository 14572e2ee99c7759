"""The command line, run in this process, and the files to give it."""

import json
from itertools import accumulate
from pathlib import Path

from click.testing import CliRunner

from roofsweep.cli import main

CASES = Path(__file__).parents[1] / "cases"


def roofsweep(*arguments, status=0):
    """What it printed, on both streams, with single spaces."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return " ".join(result.output.split())


def imported(folder, *arguments, status=0):
    roofsweep("import", "--db-only", "-o", folder, *arguments, status=status)
    return folder


def trace(path, **kernels):
    """A file with each kernel's launches, in microseconds, one after another."""
    launches = [(name, us) for name, times in kernels.items() for us in (times if isinstance(times, list) else [times])]
    starts = accumulate((us for _, us in launches), initial=10**6)
    events = [
        {"ph": "X", "cat": "kernel", "name": name, "ts": start, "dur": us}
        for (name, us), start in zip(launches, starts, strict=False)
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"traceEvents": events}))
    return path
