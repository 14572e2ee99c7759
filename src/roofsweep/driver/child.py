"""Running a study for a Python caller, in a child: Snakemake wants the event loop, which a notebook has taken."""

import json
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from roofsweep.driver.preparation import Preparation
from roofsweep.errors import RunError
from roofsweep.store.read import DATABASE_NAME
from roofsweep.study.planner import make_plan

_BAD_INPUT = 2
_LINES_QUOTED = 5


def run_in_child(
    sweep: Path, config: Mapping[str, object], again: Sequence[str], slurm: bool, arguments: Sequence[str]
) -> Path:
    """Returns its study.db, and raises rather than return one that an earlier run left."""
    overrides = {key: json.dumps(value, default=str) for key, value in config.items()}
    plan = make_plan(sweep, overrides)
    database = plan.folder / DATABASE_NAME
    preparation, before = Preparation(plan, again), _written(database)
    preparation.abandon()
    command = [sys.executable, "-P", "-m", "roofsweep", "run", str(sweep), *["--slurm"] * slurm, *arguments]
    command += [word for name in again for word in ("--again", name)]
    command += [word for key, value in overrides.items() for word in ("--config", f"{key}={value}")]
    status, lines = _relay(command)
    if status == _BAD_INPUT or not database.exists() or (preparation.is_new and _written(database) == before):
        raise RunError("\n".join([f"The run of {sweep} made no results. It ended with:", *lines[-_LINES_QUOTED:]]))
    return database


def _relay(command: Sequence[str]) -> tuple[int, list[str]]:
    """Prints through `sys.stderr`, since a notebook shows nothing that is written below it."""
    lines = []
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as child:
        try:
            for line in child.stdout or ():
                print(line, end="", file=sys.stderr, flush=True)
                lines.append(line.rstrip())
        except KeyboardInterrupt:
            child.send_signal(signal.SIGINT)
            child.communicate()
            raise
    return child.returncode, lines


def _written(database: Path) -> tuple[int, int] | None:
    """A merge always makes a new file."""
    return (database.stat().st_ino, database.stat().st_mtime_ns) if database.exists() else None
