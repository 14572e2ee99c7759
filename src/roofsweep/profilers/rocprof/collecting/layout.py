"""Where a run keeps its files. Standard library only.

<run>/counters/ or <run>/timing/   the tool's workload folder; the tool or a launcher may add levels below
<run>/analysis/<number>/           the database of the workload folder with that number
"""

import re
from contextlib import suppress
from pathlib import Path

from roofsweep.model import Mode
from roofsweep.profilers.rocprof.names import natural_order

LAUNCH_SCRIPT = "roofsweep-launch"


def workload_folders(run: Path, mode: Mode) -> list[Path]:
    """The run's workload folders, in the order of their ranks."""
    return sorted(
        (file.parent for file in (run / mode).rglob("sysinfo.csv")), key=lambda path: natural_order(str(path))
    )


def rank_of(run: Path, workload: Path) -> int | None:
    numbers = [part for part in workload.relative_to(run).parts if part.isdecimal()]
    return int(numbers[0]) if numbers else None


def analysis_folder(run: Path, number: int) -> Path:
    return run / "analysis" / str(number)


def analysis_database(run: Path, number: int) -> Path | None:
    """The newest versions put it one level down."""
    return min(analysis_folder(run, number).rglob("*.db"), default=None)


def most_processes(workload: Path) -> int:
    """How many processes wrote a rocpd database in one pass, as the tool's log tells. 0 if it does not."""
    passes: list[set[str]] = []
    with suppress(OSError), (workload / "log.txt").open(errors="replace") as log:
        for line in log:
            if "Current input file:" in line:
                passes.append(set())
            elif passes and (written := re.search(r"Opened result file: (.*_results\.db)", line)):
                passes[-1].add(written[1])
    return max(map(len, passes), default=0)
