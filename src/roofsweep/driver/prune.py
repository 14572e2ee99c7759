"""Finding and deleting what a study's folder holds beyond its plan."""

import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from roofsweep.driver.lock import hold_study
from roofsweep.files import read_json
from roofsweep.fingerprint.record import FOLDER
from roofsweep.runner.spec import BUILT_NAME, REPLACED, RESULT_NAME, SPEC_NAME, UNFINISHED
from roofsweep.study.checkout import tree_name
from roofsweep.study.jobs import pending_jobs
from roofsweep.study.plan import Plan
from roofsweep.study.superseded import refuse_missing_programs

_OURS = ("runs", "builds", "checks", "roofs", "checkouts", REPLACED, UNFINISHED)


def unnamed(plan: Plan) -> list[Path]:
    pending = pending_jobs(plan)  # which adds the runs that were taken again for gated pairs
    refuse_missing_programs(plan, pending)
    named = {task.folder for task in plan.tasks.values()} | set(pending.freshness.revived.values())
    named |= {tree_name(variant.commit) for variant in plan.variants if variant.commit}
    if unbuilt := {v.commit for v in plan.variants if plan.commit_builds.get(v.build or "") is False}:
        # Which runs are theirs is not known until they are built again.
        named |= {folder for folder in plan.stored.values() if _commit_of(plan.folder / folder) in unbuilt}
    reports = [Path(report) for variant in plan.variants for report in variant.reports]
    return [
        folder
        for parent in _OURS
        for folder in sorted((plan.folder / parent).glob("*"))
        if folder.is_dir()
        and f"{parent}/{folder.name}" not in named
        and not any(report.is_relative_to(folder) for report in reports)
    ]


def _commit_of(run: Path) -> str | None:
    with suppress(OSError, ValueError, KeyError):
        return str(read_json(run / RESULT_NAME)["commit"])
    return None


def leaves_no_run(plan: Plan, folders: Sequence[Path]) -> bool:
    """Whether measurements would go, and none stay."""
    going = set(folders)
    stays = any(plan.folder / folder not in going for folder in plan.stored.values())
    return not stays and any(folder.parent.name in ("runs", REPLACED) for folder in going)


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
        _delete_unused_parts(plan.folder)


def _delete_unused_parts(study: Path) -> None:
    records = [path for name in (RESULT_NAME, SPEC_NAME, BUILT_NAME) for path in study.glob(f"*/*/{name}")]
    used = {name for record in records for name in re.findall(r'"(\w{16})"', record.read_text(errors="replace"))}
    for part in (study / FOLDER).glob("*.json"):
        if part.stem not in used:
            part.unlink()
