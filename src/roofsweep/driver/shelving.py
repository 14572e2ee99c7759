"""Setting results aside and taking them back. Nothing here deletes a measurement."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

from roofsweep.errors import StudyError
from roofsweep.files import read_json, replacing, write_json
from roofsweep.runner.spec import BUILT_NAME, REPLACED
from roofsweep.store.read import DATABASE_NAME, PREVIOUS_NAME, Study
from roofsweep.study.jobs import Pending
from roofsweep.study.plan import STALE_MARK, Plan


def move_results(plan: Plan, pending: Pending) -> None:
    for folder in pending.replaced:
        _set_aside(plan.folder, folder, "")
    for task in pending.freshness.stale_results:
        _set_aside(plan.folder, task.folder, STALE_MARK)
    for own, folder in pending.freshness.revived.items():
        (plan.folder / folder).rename(plan.folder / plan.tasks[own].folder)


def keep_previous(plan: Plan, pending: Pending) -> None:
    """Keeps the database if it has a variant all of whose runs are about to give way to others."""
    going = {*pending.replaced, *(task.folder for task in pending.freshness.stale_results)}
    staying = {
        v.name: {Path(run.folder).name for run in v.runs if run.folder not in going} for v in plan.variants if v.runs
    }
    try:
        with Study(plan.folder) as study:
            held = study.finished_runs()
    except StudyError:
        return
    if any(held[name].isdisjoint(staying[name]) for name in held.keys() & staying.keys()):
        with replacing(plan.folder / PREVIOUS_NAME) as temporary:
            shutil.copyfile(plan.folder / DATABASE_NAME, temporary)


def _set_aside(study: Path, name: str, mark: str) -> None:
    folder = study / name
    if folder.parent.name == "builds":
        # The rest of its mark lets the new build tell whether it made the same again.
        write_json(folder / BUILT_NAME, read_json(folder / BUILT_NAME) | {"folder": None})
    elif folder.exists():
        (study / REPLACED).mkdir(exist_ok=True)
        folder.rename(study / REPLACED / f"{folder.name}.{datetime.now(UTC):%Y%m%dT%H%M%S%f}{mark}")
