"""How long a user waits after adding a variant to a large study, and after importing two reports."""

import json
import random
import shutil
import subprocess
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

from measuring import CORPUS, ROOFSWEEP, STEP, Cost, best_of, measure, row
from sweeps import stored_attempt

from roofsweep.kept import FOLDER

VARIANTS = 2_000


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

    (database, _), (whole, answered) = (min(seconds(*options) for _ in range(3)) for options in (["--db-only"], []))
    row("Import two `.ncu-rep` files with all artifacts, against `--db-only`", whole, database, "s", 4)
    row("The same, until the answer is printed", answered, database, "s")


def _add_a_variant(work: Path) -> None:
    study = stored_attempt(work, VARIANTS, 3).study
    _spread_times(study)
    run = partial(measure, [*ROOFSWEEP, "run", "sweep.yaml"], cwd=work)
    run()
    shutil.copytree(study / FOLDER, work / "kept")

    def add(point: int) -> None:
        (work / "sweep.yaml").write_text((work / "sweep.yaml").read_text().replace("]", f", {point}]"))

    def draw(with_kept: bool) -> Cost:
        shutil.rmtree(study / FOLDER)
        if with_kept:
            shutil.copytree(work / "kept", study / FOLDER)
        return measure([*STEP, "artifacts", study])

    add(VARIANTS)
    rerun = run()
    drawn, drawn_anew = (best_of(2, partial(draw, with_kept)) for with_kept in (True, False))
    add(VARIANTS + 1)
    shutil.rmtree(study / FOLDER)
    label = f"Add a variant to {VARIANTS:,}: the artifacts, against keeping none"
    row(label, drawn.seconds, drawn_anew.seconds, "s", 0.5)
    row("The same, for the whole of `roofsweep run`", rerun.seconds, run().seconds, "s", 0.5)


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
