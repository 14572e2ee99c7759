"""The whole self-test: each trial in turn, one table, one archive."""

import shutil
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from roofsweep.report.text.tables import plain
from roofsweep.selftest.archive import versions, write_archive
from roofsweep.selftest.checks import Row
from roofsweep.selftest.running import run_trial
from roofsweep.selftest.trials import Skipped, Trial, trials

PROGRAMS = Path(__file__).with_name("programs")

# The share of the time limit that is kept for each later tool, so that one that hangs leaves the others their turn.
_RESERVED_SHARE = 0.15


def selftest(archive: Path, clock_control: str | None, limit_s: float, say: Callable[[str], None]) -> list[Row]:
    deadline = time.monotonic() + limit_s
    rows: list[Row] = []
    # Beside the archive, since a node's /tmp may be small, or forbid programs.
    with TemporaryDirectory(prefix="roofsweep-selftest-", dir=archive.parent, ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        for program in PROGRAMS.glob("*.*"):
            shutil.copyfile(program, folder / program.name)
        about, waiting = versions(), list(trials(clock_control))
        while waiting:
            trial = waiting.pop(0)
            if isinstance(trial, Skipped):
                rows.append(Row(trial.tool, "all", "", "", "skipped", trial.why))
                continue
            say(f"Checking {trial.tool} ...")
            reserved_s = limit_s * _RESERVED_SHARE * sum(isinstance(later, Trial) for later in waiting)
            rows += run_trial(trial, folder, deadline - reserved_s - time.monotonic())
        write_archive(archive, folder, {"checks.txt": table(rows), "versions.txt": about})
    return rows


def table(rows: Sequence[Row]) -> str:
    """The table of checks. Each reason is given once below it, since one fault fails many checks."""
    reasons = list(dict.fromkeys(row.why for row in rows if row.why))
    cells = [("tool", "check", "expected", "got", "result")]
    for tool, check, expected, got, result, why in rows:
        cells.append((tool, check, expected, plain(got), f"{result} [{reasons.index(why) + 1}]" if why else result))
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    notes = [f"[{number}] {plain(why)}" for number, why in enumerate(reasons, 1)]
    counts = Counter(row.result for row in rows)
    summary = f"Checks: {counts['ok']} ok, {counts['FAILED']} failed. Tools skipped: {counts['skipped']}."
    return "\n\n".join("\n".join(part) for part in (lines, notes, [summary]) if part) + "\n"
