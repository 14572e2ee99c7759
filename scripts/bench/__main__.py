"""Measures each row of docs/performance.md beside its baseline: python scripts/bench [PART...]

Needs the corpus (ROOFSWEEP_CORPUS), the git history, the tools of scripts/install-test-tools.sh and 3 GB of temporary
space. The large studies repeat real corpus data.
"""

import json
import os
import random
import resource
import shutil
import string
import subprocess
import sys
import tempfile
import time
import zipfile
from datetime import datetime
from functools import partial
from pathlib import Path

from bisecting import bisecting
from measuring import CORPUS, ROOFSWEEP, STEP, Cost, best_in_turn, best_of, measure, opening_times, row
from reruns import reruns
from searching import search
from settling import settling
from sweeps import COPYING_SWEEP, stored_attempt, write_trace
from timeline import timeline
from tracking import tracking

from roofsweep.driver.preparation import Preparation
from roofsweep.driver.steps import merge_into, merge_runs, read_runs
from roofsweep.study.planner import make_plan
from tests.support.needs import TOOLS
from tests.support.project import PROGRAM
from tests.support.replay import write_replay

RECORDED_ANALYZE_S = 20


def imported(work: Path, *arguments: str | Path, status: int = 0, with_memory: bool = False) -> Cost:
    shutil.rmtree(work / "imported", ignore_errors=True)
    return measure([*ROOFSWEEP, "import", "-o", work / "imported", *arguments], status, with_memory)


def imports(work: Path) -> None:
    reports = sorted((CORPUS / "ncu").glob("*.ncu-rep"))
    (ncu,) = TOOLS.glob("ncu-2026*/nsight-compute-*/ncu")
    # One of them holds only a failed launch, and is refused.
    ours = best_of(3, partial(imported, work, "--db-only", *reports, status=2)).seconds
    theirs = sum(measure([ncu, "--import", report, "--csv", "--page", "raw"]).seconds for report in reports)
    row(f"Import {len(reports)} `.ncu-rep` files, against `ncu --import --csv`", ours, theirs, "s", 0.21)
    bare = best_of(3, partial(measure, [*STEP, "bare_ncu_report", *reports])).seconds
    row("The same, against a bare `ncu-report` loop", ours, bare, "s")
    raw = CORPUS / "rocprof-compute" / "raw" / "vcopy" / "MI300X_A1_rocpd"
    ours = best_of(3, partial(imported, work, "--db-only", raw)).seconds
    row("Import a raw AMD folder, against `analyze` as recorded", ours, RECORDED_ANALYZE_S, "s", 1 / RECORDED_ANALYZE_S)


def large_study(work: Path) -> None:
    report = CORPUS / "ncu" / "a100_2022.4_full_fp64-4launches.ncu-rep"
    measure([*STEP, "make_shards", report, work, "1000"])

    def merge(step: str, output: Path, variants: int) -> Cost:
        (output if output.suffix else output / "study.db").unlink(missing_ok=True)
        os.sync()  # or writing back the last step's files would slow this one
        return measure([*STEP, step, work, output, str(variants)], with_memory=True)

    merges = {n: partial(merge, "merge", work / str(n), n) for n in (2, 20, 100, 1000)}
    bare, *costs = best_in_turn(5, partial(merge, "bare_merge", work / "bare.db", 1000), *merges.values())
    merged = dict(zip(merges, costs, strict=True))
    row("Merge 1,000 variants, against bare attach-and-insert", merged[1000].seconds, bare.seconds, "s", 2)
    row("Its size", *((work / name).stat().st_size / 1e6 for name in ("1000/study.db", "bare.db")), "MB", 1.5)
    row("Its memory", merged[1000].megabytes, None, "MB", 500)
    drawn = {n: measure([*STEP, "artifacts", work / str(n)], with_memory=True) for n in (20, 100, 1000)}
    row("All default artifacts, against the merge", drawn[1000].seconds, merged[1000].seconds, "s", 4)
    row("Their memory, all processes together", drawn[1000].megabytes, None, "MB", 2000)
    row("`report.html`", (work / "1000" / "report.html").stat().st_size / 1e6, None, "MB", 50)
    for variants, most in ((20, 2), (1000, 5)):
        tables, charts = opening_times(work / str(variants) / "report.html")
        row(f"Opening the report of {variants:,} variants, until its tables show", tables, None, "s")
        row("The same, until its charts show", charts, None, "s", most)
    for name, costs in (("Merge", merged), ("Artifacts", drawn)):
        row(f"{name}: time at 1,000 variants, against 100", costs[1000].seconds, costs[100].seconds, "s", 10)
        row(f"{name}: memory at 1,000 variants, against 100", costs[1000].megabytes, costs[100].megabytes, "MB", 10)
    for command, *rest in (("compare", "n=1,unroll=1,tile=1", "n=1,unroll=1,tile=2"), ("show",)):
        large, small = best_in_turn(
            10, *(partial(measure, [*ROOFSWEEP, command, work / n, *rest]) for n in ("1000", "2"))
        )
        row(f"`{command}` on 1,000 variants, against 2", large.seconds, small.seconds, "s", 1.5)


def nothing_to_do(work: Path) -> None:
    write_trace(work / "trace.json", 3)
    (work / "sweep.yaml").write_text(f"{COPYING_SWEEP}repeats: 3\nmatrix: {{point: {list(range(1000))}}}")
    run = partial(measure, [*ROOFSWEEP, "run", "sweep.yaml"], cwd=work)
    run()
    (work / "bare").mkdir()
    (work / "bare" / "Snakefile").write_text(
        'rule all:\n    input: expand("{n}.done", n=range(3000))\nrule one:\n    output: touch("{n}.done")\n'
    )
    bare = partial(
        measure, [sys.executable, "-m", "snakemake", "-c", "all", "--scheduler", "greedy"], cwd=work / "bare"
    )
    bare()
    label = "Nothing to do, 1,000 variants of 3 runs, against a bare Snakefile of 3,000 jobs"
    row(label, best_of(3, run).seconds, best_of(3, bare).seconds, "s", 1.5)


def working_files(work: Path) -> None:
    attempt = stored_attempt(work, 20_000, 1)
    read_runs(attempt, 2)
    merge_runs(attempt)
    shards = sum(path.stat().st_size for path in attempt.study.glob(".work/shards/*"))
    row(
        "The shards of 20,000 variants, against their database",
        shards / 1e6,
        (attempt.study / "study.db").stat().st_size / 1e6,
        "MB",
        1.25,
    )


def rounds(work: Path) -> None:
    for repeats in range(3, 10):
        merge_into(stored_attempt(work, 200, repeats), work / "round.db")
    attempt, seconds = stored_attempt(work, 200, 10), []
    shards = attempt.study / ".work" / "shards"
    shards.rename(work / "shards")
    for _ in range(5):
        shutil.copytree(work / "shards", shards)
        start = time.process_time()
        merge_into(attempt, work / "round.db")
        seconds.append(time.process_time() - start)
        shutil.rmtree(shards)
    row("Read a tenth run of each of 200 variants, and merge all", min(seconds), None, "CPU s", 1)
    searching(work / "search")


def searching(work: Path) -> None:
    """All but the program's own runs, from one batch's last run to the next batch's."""
    work.mkdir()
    shutil.copy(PROGRAM, work)
    write_replay(work, variants=200)
    env = os.environ | {"EXECUTIONS": str(work / "executions")}
    subprocess.run([*ROOFSWEEP, "run", "sweep.yaml", "results/sweep/study.db"], cwd=work, env=env, capture_output=True)
    results = [json.loads(path.read_text()) for path in work.glob("results/sweep/runs/*/result.json")]
    starts = sorted(datetime.fromisoformat(result["started"]).timestamp() for result in results)
    (news,) = work.glob("results/sweep/.work/attempts/*/news")
    own = starts[-1] - starts[0] - sum(result["seconds"] for result in results)
    row("A round of a search of 200 variants, without its runs", own / len(news.read_text().splitlines()), None, "s", 3)


def overhead(work: Path) -> None:
    write_trace(work / "trace.json", 3)
    (work / "sweep.yaml").write_text(f"{COPYING_SWEEP}repeats: 1\nbatch: 1\nmatrix: {{point: [1, 2, 3]}}")
    preparation = Preparation(make_plan(work / "sweep.yaml", results=work / "results"))
    preparation.start()
    specs = preparation.attempt.folder.glob("specs/*")
    ours = min(measure([sys.executable, "-m", "roofsweep.runner", spec, work / "done"]).cpu_seconds for spec in specs)
    bare = best_of(5, partial(measure, ["bash", "-c", '"$0" -c "import json, sqlite3"', sys.executable]))
    row("A job of one run, against starting Python", ours, bare.cpu_seconds, "CPU s", 0.3 / bare.cpu_seconds)
    row("`roofsweep --help`", best_of(5, partial(measure, [*ROOFSWEEP, "--help"])).seconds, None, "s", 0.3)


def launches(work: Path) -> None:
    seconds = []
    for count in (100_000, 10_000):
        write_trace(work / "trace.json", count)
        seconds.append(best_of(2, partial(imported, work, "--db-only", work / "trace.json")).seconds)
    row("Import a run of 100,000 launches, against 10,000", *seconds, "s", 11)


def million_launches(work: Path) -> None:
    export = work / "million.sqlite"
    for ranges, steps in (("in 1,000 NVTX ranges", "1000"), ("without ranges", "0")):
        export.unlink(missing_ok=True)
        measure(
            [*STEP, "make_export", CORPUS.with_name("corpus-2") / "nsys" / "t4_2025.3_cupy-nvtx.sqlite", export, steps]
        )
        ours = best_of(3, partial(imported, work, "--db-only", export, with_memory=True))
        bare = best_of(3, partial(measure, [*STEP, "bare_export", export]))
        label = f"Import an nsys export of a million launches {ranges}, against reading their rows into pandas"
        row(label, ours.seconds, bare.seconds, "s", 5)
        row("Its memory", ours.megabytes, None, "MB", 500)


def renames(work: Path) -> None:
    """Each name gains a letter, which no exact rule sees through."""
    draw = random.Random(1)
    names = ["_".join("".join(draw.choices(string.ascii_lowercase, k=7)) for _ in range(4)) for _ in range(5000)]
    for side, ending, duration in (("before", "", 10), ("same", "", 11), ("renamed", "x", 11)):
        events = [{"ph": "X", "cat": "kernel", "name": name + ending, "ts": 1, "dur": duration} for name in names]
        (work / f"{side}.json").write_text(json.dumps({"traceEvents": events}))
    imported(work, "--db-only", *work.glob("*.json"))
    command = [*ROOFSWEEP, "compare", work / "imported", "before"]
    seconds = (best_of(3, partial(measure, [*command, side])).seconds for side in ("renamed", "same"))
    row("`compare` on 5,000 renamed kernels, against equal names", *seconds, "s", 3)


def limits(work: Path) -> None:
    def axes(*sizes: int) -> str:
        return "matrix:\n" + "".join(f"  p{number}: {list(range(size))}\n" for number, size in enumerate(sizes))

    bomb = "x-0: &a0 x\n" + "".join(f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))
    # The slowest case: only the matrix's last points pass `where`.
    late = axes(100, 100, 100) + "where: p0 * 2 > 190"
    commands = []
    for number, text in enumerate(("#" * 11_000_000, axes(101, 100, 100), late, bomb, "where: 9**9**9")):
        (work / f"{number}.yaml").write_text(f"profiler: trace\nrun: 'true'\n{text}")
        commands.append([*ROOFSWEEP, "plan", work / f"{number}.yaml"])
    with zipfile.ZipFile(work / "large.zip", "w") as archive:
        archive.writestr("trace.json", "{}")
        archive.getinfo("trace.json").file_size = 2**40
    commands.append([*ROOFSWEEP, "import", "-o", work / "study", work / "large.zip"])
    capped = partial(resource.setrlimit, resource.RLIMIT_AS, (2**30, 2**30))
    slowest = max(measure(command, status=2, preexec_fn=capped, cwd=work).seconds for command in commands)
    row("The slowest refusal of a limit, within 1 GB of memory", slowest, None, "s", 2)


if __name__ == "__main__":
    if not CORPUS.is_dir():
        sys.exit("The benchmark needs the corpus of real profiles: set ROOFSWEEP_CORPUS.")
    print("| Work | roofsweep | Baseline | Ratio | Target |\n|---|--:|--:|--:|---|")
    parts = (imports, large_study, nothing_to_do, working_files, rounds, overhead, launches, million_launches, renames)
    for part in (*parts, reruns, timeline, limits, settling, search, bisecting, tracking):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as folder:
                part(Path(folder))
