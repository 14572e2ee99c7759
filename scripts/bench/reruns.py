"""How long a user waits after adding a variant to a large study, and after importing two reports."""

import itertools
import json
import os
import random
import shutil
import subprocess
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

from measuring import CORPUS, ROOFSWEEP, STEP, Cost, best_in_turn, measure, row
from sweeps import stored_attempt

from roofsweep.kept import FOLDER

VARIANTS = 2_000
FIRST_RELEASE = "0936a24"


def reruns(work: Path) -> None:
    _import_two(work / "imported")
    _add_a_variant(work)


def _import_two(folder: Path) -> None:
    command = [*ROOFSWEEP, "import", "-o", folder, *sorted(CORPUS.glob("ncu/rtx4060ti_*flashattn*.ncu-rep"))]

    def seconds(*options: str) -> tuple[float, float]:
        """Until the command ends, and until it first prints."""
        shutil.rmtree(folder, ignore_errors=True)
        start = time.perf_counter()
        with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            assert process.stdout
            process.stdout.readline()
            answered = time.perf_counter() - start
            process.communicate()
        assert not process.returncode
        return time.perf_counter() - start, answered

    (database, _), (whole, answered) = best_in_turn(10, partial(seconds, "--db-only"), seconds)
    row("Import two `.ncu-rep` files with all artifacts, against `--db-only`", whole, database, "s", 4)
    row("The same, until the answer is printed", answered, database, "s")


def _add_a_variant(work: Path) -> None:
    ours, theirs = work / "ours", work / "theirs"
    ours.mkdir()
    study = stored_attempt(ours, VARIANTS, 3).study
    _spread_times(study)
    shutil.copytree(ours, theirs, ignore=shutil.ignore_patterns(".work"))
    environments = {ours: None, theirs: _first_release(work / "first")}
    points = itertools.count(VARIANTS)

    def rerun(folder: Path, with_kept: bool = True) -> Cost:
        sweep = folder / "sweep.yaml"
        sweep.write_text(sweep.read_text().replace("]", f", {next(points)}]"))
        if not with_kept:
            shutil.rmtree(study / FOLDER)
        return measure([*ROOFSWEEP, "run", "sweep.yaml"], cwd=folder, env=environments[folder])

    def draw(with_kept: bool) -> Cost:
        shutil.rmtree(study / FOLDER)
        if with_kept:
            shutil.copytree(work / "kept", study / FOLDER)
        return measure([*STEP, "artifacts", study])

    for folder in environments:
        rerun(folder)  # which reads every run
    costs = best_in_turn(3, partial(rerun, ours), partial(rerun, theirs), partial(rerun, ours, with_kept=False))
    today, first, anew = (cost.seconds for cost in costs)
    row(f"Add a variant to {VARIANTS:,} with `roofsweep run`, against the first release", today, first, "s", 0.5)
    row("The same, against keeping no artifacts", today, anew, "s")
    shutil.copytree(study / FOLDER, work / "kept")
    rerun(ours)
    drawn, drawn_anew = best_in_turn(3, partial(draw, with_kept=True), partial(draw, with_kept=False))
    row("Its artifacts alone, against keeping none", drawn.seconds, drawn_anew.seconds, "s")


def _first_release(folder: Path) -> dict[str, str]:
    """An environment in which `python -m roofsweep` is the first release, taken from the git history."""
    archive = folder.with_suffix(".zip")
    subprocess.run(["git", "archive", "-o", archive, FIRST_RELEASE], cwd=Path(__file__).parents[2], check=True)
    shutil.unpack_archive(archive, folder)
    return os.environ | {"PYTHONPATH": str(folder / "src")}


def _spread_times(study: Path) -> None:
    """Variants that were all equal would need no cause for a difference, and so would be quicker to compare."""
    chance = random.Random(0)
    speeds: dict[str, float] = defaultdict(lambda: chance.lognormvariate(0, 0.3))
    for trace in sorted(study.glob("runs/*/report/trace.json")):
        scale = speeds[trace.parents[1].name.rpartition("-")[0]] * chance.lognormvariate(0, 0.01)
        events = json.loads(trace.read_text())["traceEvents"]
        trace.unlink()  # it is a link to the others
        trace.write_text(
            json.dumps({"traceEvents": [one | {"ts": one["ts"] * scale, "dur": one["dur"] * scale} for one in events]})
        )
