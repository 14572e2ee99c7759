"""Why a variant's stored runs no longer match its identities, and whether a program is merely missing from PATH."""

import os
import socket
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from roofsweep.errors import SweepError
from roofsweep.files import read_json, slug
from roofsweep.fingerprint.checking import program_label
from roofsweep.fingerprint.record import Parts
from roofsweep.runner.spec import RESULT_NAME, SPEC_NAME, Task
from roofsweep.study.jobs import Pending
from roofsweep.study.plan import Plan


def superseded(plan: Plan) -> dict[str, list[str]]:
    """The names of what changed, for each variant that has runs in the study's folder and none that it still names."""
    parts = Parts(plan.folder)
    return {task.variant: _differences(plan, parts, task, spec) for task, spec, _ in _earlier_runs(plan)}


def refuse_missing_programs(plan: Plan, pending: Pending) -> None:
    """In a shell that lacks a program, every run would fail, and the failures would replace a good study."""
    if pending.jobs:
        for program, where in (*_missing_main_programs(plan), *pending.freshness.missing_programs()):
            raise SweepError(
                f"'{program}' is not on PATH in this shell. It was{f' at {where}' if where else ''} when this study "
                "was measured, so nothing has been changed. Activate the environment or load the module that has it. "
                f"If it is meant to be gone, add `unwatched: [{program}]` to the sweep file."
            )


def _missing_main_programs(plan: Plan) -> Iterator[tuple[str, None]]:
    """A program's hash is part of an identity, so without the program no stored run is found."""
    for task, spec, result in _earlier_runs(plan):
        program = task.argv[0]
        if "/" in program or task.program_on_path or task.site.modules or task.site.setup:
            continue
        was_found = spec.get("program_on_path", result["host"] == socket.gethostname() and not spec["site"]["setup"])
        if was_found and spec["argv"][0] == program and program not in plan.origin.sweep.unwatched:
            yield program, None


def _earlier_runs(plan: Plan) -> Iterator[tuple[Task, Any, Any]]:
    """Each superseded variant's first task, with the spec and the result of its newest earlier run."""
    unnamed = defaultdict(list)
    for own, folder in plan.stored.items():
        if own not in plan.tasks:
            unnamed[Path(folder).name.rpartition("-")[0]].append(plan.folder / folder)
    for variant in plan.variants if unnamed else ():
        folders = unnamed.get(slug(variant.name))
        is_known = plan.commit_builds.get(variant.build or "", True)
        if folders and is_known and variant.runs and not any(run.id in plan.stored for run in variant.runs):
            try:
                newest = max(folders, key=lambda folder: read_json(folder / RESULT_NAME)["started"])
                yield plan.tasks[variant.runs[0].id], read_json(newest / SPEC_NAME), read_json(newest / RESULT_NAME)
            except (OSError, ValueError, KeyError):
                continue


def _differences(plan: Plan, parts: Parts, task: Task, spec: Any) -> list[str]:
    places, site = plan.origin.places, spec["site"]
    then = {os.path.relpath(path, site["cwd"]): own for path, own in site["files"].items()}
    now = {os.path.relpath(path, task.site.cwd): own for path, own in task.site.files.items()}
    listed = parts.get(site["sources"]) if site.get("sources") else None
    cwd_then = site["cwd"] if "/checkouts/" in site["cwd"] else places.home
    then |= {
        os.path.relpath(places.path(name), cwd_then): own for name, own in (listed.facts if listed else {}).items()
    }
    if task.site.sources:
        sources = plan.origin.contents.parts[task.site.sources].facts
        now |= {os.path.relpath(places.path(name), task.site.cwd): own for name, own in sources.items()}
    changed = sorted(name for name in then.keys() | now.keys() if then.get(name) != now.get(name))
    if spec.get("program_on_path", task.program_on_path) != task.program_on_path and spec["argv"][0] == task.argv[0]:
        changed.append(program_label(task.argv[0]))
    is_other_commit = "/checkouts/" in site["cwd"] and site["cwd"] != task.site.cwd
    return changed or ["the commit" if is_other_commit else "the sweep file"]
