"""Sweeps whose runs copy a trace of real kernels."""

import gzip
import itertools
import json
import os
from pathlib import Path

from measuring import CORPUS

from roofsweep.driver.attempt import Attempt
from roofsweep.driver.preparation import Preparation
from roofsweep.study.planner import make_plan

COPYING_SWEEP = "profiler: trace\nrun: cp trace.json {trace}\nenv: {POINT: '{point}'}\n"


def write_trace(path: Path, launches: int) -> None:
    with gzip.open(CORPUS / "trace" / "kineto" / "alexnet_a100_2023.json.gz") as file:
        real = [event for event in json.load(file)["traceEvents"] if event.get("cat") == "kernel"]
    events = list(itertools.islice(itertools.cycle(real), launches))
    starts = itertools.accumulate((event["dur"] + 5 for event in events), initial=1)
    events = [event | {"ts": start} for event, start in zip(events, starts, strict=False)]
    path.write_text(json.dumps({"traceEvents": events}))


def stored_attempt(work: Path, variants: int, repeats: int) -> Attempt:
    """The runs that the plan lacks are written as a job would leave them, in a fraction of the time."""
    write_trace(work / "trace.json", 3)
    (work / "sweep.yaml").write_text(f"{COPYING_SWEEP}repeats: {repeats}\nmatrix: {{point: {list(range(variants))}}}")
    preparation = Preparation(make_plan(work / "sweep.yaml", results=work / "results"))
    result = {
        "command": "cp",
        "tool_version": None,
        "conditions": {},
        "host": "bench",
        "started": "2026-01-01T00:00:00",
    }
    for task in (task for job in preparation.jobs for task in job.tasks):
        folder = preparation.plan.folder / task.folder
        (folder / "report").mkdir(parents=True)
        os.link(work / "trace.json", folder / "report" / "trace.json")
        (folder / "result.json").write_text(json.dumps(result))
    return preparation.attempt
