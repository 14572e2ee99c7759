"""Taking a trial through `roofsweep run`, in the time that it is given."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import yaml

from roofsweep.api import Study
from roofsweep.errors import RoofsweepError
from roofsweep.selftest.checks import Check, Row
from roofsweep.selftest.trials import Trial
from roofsweep.store.read import DATABASE_NAME
from roofsweep.units import MISSING

_OUT_OF_TIME = "The time ran out. If nothing hangs, raise --time-limit."
# For a profiler to unlock the clocks, and for what has finished to be merged.
_GRACE_S = 20
# Should this process be killed, a tool that hangs is still ended.
_LIMITS = {"timeout": "10m"}


def run_trial(trial: Trial, folder: Path, limit_s: float) -> list[Row]:
    (folder / f"{trial.tool}.yaml").write_text(yaml.safe_dump(trial.sweep | _LIMITS, sort_keys=False))
    database = Path("results", trial.tool, DATABASE_NAME)
    log = folder / f"{trial.tool}.log"
    in_time = limit_s > 0 and _run([f"{trial.tool}.yaml", str(database)], log, limit_s)
    try:
        study = Study(folder / database)
    except RoofsweepError:
        why = f"The run made no results. It ended with: {_last_line(log)}" if in_time else _OUT_OF_TIME
        return [Row(trial.tool, check.name, check.expected, MISSING, "FAILED", why) for check in trial.checks]
    with study:
        reasons = _reasons(study, in_time)
        return [_judged(trial.tool, check, study, reasons) for check in trial.checks]


def _run(arguments: list[str], log: Path, limit_s: float) -> bool:
    """Returns whether the run ended in time. It has its own process group, so that it can be stopped as by Ctrl-C."""
    command = [sys.executable, "-P", "-m", "roofsweep", "run", *arguments]
    with log.open("wb") as file:
        child = subprocess.Popen(
            command,
            cwd=log.parent,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            start_new_session=True,
            preexec_fn=_interruptible,
        )
    try:
        child.wait(limit_s)
    except subprocess.TimeoutExpired:
        return False
    finally:
        for ending in (signal.SIGINT, signal.SIGKILL):
            if child.poll() is None:
                with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(child.pid, ending)
                    child.wait(_GRACE_S)
    return True


def _reasons(study: Study, in_time: bool) -> dict[str, str]:
    """What went wrong, by variant. A run that was stopped by another's fault gets the same text, to be printed once."""
    sql = """SELECT variant, reason, status FROM runs WHERE status != 'ok' AND reason IS NOT NULL
             UNION ALL SELECT variant, reason, stage FROM variants WHERE status = 'failed'"""
    found = study.query(sql).values
    reasons: dict[str, str] = {}
    for variant, reason, stage in sorted(found, key=lambda row: row[2] == "not run"):
        root = min((other for _, other, _ in found if reason.endswith(other)), key=len)
        reasons.setdefault(variant, _OUT_OF_TIME if not in_time and stage in ("not run", "incomplete") else root)
    return reasons


def _judged(tool: str, check: Check, study: Study, reasons: dict[str, str]) -> Row:
    """A check can pass although a run of its variant failed: timing runs need no counter permission."""
    why = next((reasons[variant] for variant in check.variants if variant in reasons), "")
    try:
        got, is_right = check.read(study)
    except Exception as error:  # a fault of ours is what the bug report is for, and must not cost the other checks
        got, is_right, why = MISSING, False, why or f"{type(error).__name__}: {error}"
    return Row(tool, check.name, check.expected, got, "ok" if is_right else "FAILED", "" if is_right else why)


def _last_line(log: Path) -> str:
    return log.read_text(errors="replace").strip().rpartition("\n")[2]


def _interruptible() -> None:
    """What a shell starts in the background ignores interrupts, and would be killed before it stored its runs."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
