"""Finding and deleting what a study's folder holds beyond its plan."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from roofsweep.driver.attempt import REPLACED
from roofsweep.driver.lock import hold_study
from roofsweep.runner.job import UNFINISHED
from roofsweep.study.jobs import pending_jobs
from roofsweep.study.plan import Plan

_OURS = ("runs", "builds", "checks", "roofs", "checkouts", REPLACED, UNFINISHED)


def unnamed(plan: Plan) -> list[Path]:
    pending_jobs(plan)  # adds the runs that baselines took alongside gated targets
    named = {task.folder for task in plan.tasks.values()}
    named |= {f"checkouts/{variant.commit[:16]}" for variant in plan.variants if variant.commit}
    reports = [Path(report) for variant in plan.variants for report in variant.reports]
    return [
        folder
        for parent in _OURS
        for folder in sorted((plan.folder / parent).glob("*"))
        if folder.is_dir()
        and f"{parent}/{folder.name}" not in named
        and not any(report.is_relative_to(folder) for report in reports)
    ]


def size_on_disk(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*"))


def delete(plan: Plan, folders: Sequence[Path]) -> None:
    with hold_study(plan.folder):
        bin_ = plan.folder / UNFINISHED / "pruned"
        for folder in folders:
            shutil.rmtree(bin_, ignore_errors=True)
            bin_.parent.mkdir(exist_ok=True)
            if folder.exists():
                # Out of sight first: half a folder must not pass for a finished run.
                shutil.rmtree(folder.rename(bin_))
