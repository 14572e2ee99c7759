"""One attempt at a study: a folder under .work/attempts/ that freezes the plan for its jobs.

Snakemake's own rerun triggers miss changes and invent others, so it is only ever shown new files. A changed plan,
another roofsweep, or anything left to measure, makes a new attempt. Otherwise the last one stands and Snakemake finds
nothing to do.
"""

import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from roofsweep.driver.resources import asked_of_scheduler, gpus_held
from roofsweep.errors import NewerStudyError, StudyError
from roofsweep.files import read_json, write_json, write_text
from roofsweep.runner.environment import THREAD_VARIABLES
from roofsweep.runner.spec import BUILT_NAME, JobSpec
from roofsweep.store.read import DATABASE_NAME, Study
from roofsweep.study.jobs import PlannedJob, pending_jobs
from roofsweep.study.plan import OWNER, Plan, PlannedRun, PlannedVariant
from roofsweep.study.settings import Settings
from roofsweep.version import code_digest

REPLACED = "replaced"

_MOST_NAMED = 12


@dataclass(frozen=True)
class Attempt:
    folder: Path

    @property
    def study(self) -> Path:
        return self.folder.parents[2]

    @property
    def plan_file(self) -> Path:
        return self.folder / "plan.json"

    @property
    def jobs_file(self) -> Path:
        return self.folder / "jobs.json"

    @property
    def read_stamp(self) -> Path:
        """There once every run has been read. It holds the number that could not be."""
        return self.folder / "read"

    @property
    def passed_file(self) -> Path:
        """The conclusion, kept once the study has ended well."""
        return self.folder / "passed"

    def read_plan(self) -> tuple[Settings, list[PlannedVariant]]:
        stored = read_json(self.plan_file)
        variants = [PlannedVariant(**v | {"runs": [PlannedRun(*r) for r in v["runs"]]}) for v in stored["variants"]]
        return Settings.from_json(stored["settings"]), variants


class Preparation:
    """An attempt as the main process knows it. Until `start`, nothing outside its own folder is touched."""

    def __init__(self, plan: Plan, again: Sequence[str] = ()) -> None:
        _refuse_imported(plan.folder / DATABASE_NAME)
        self.plan = plan
        self.jobs, self._replaced = pending_jobs(plan, again)
        variants = [vars(variant) for variant in plan.variants]
        frozen = json.dumps({"code": code_digest(), "settings": plan.settings.as_json(), "variants": variants})
        self._attempts = plan.folder / ".work" / "attempts"
        standing = None if self.jobs else self._standing(frozen)
        self.is_new = standing is None
        self.attempt = standing or Attempt(self._attempts / os.urandom(4).hex())
        if self.is_new:
            write_text(self.attempt.plan_file, frozen)
            write_json(self.attempt.jobs_file, {job.name: _outline(job) for job in self.jobs})

    def start(self) -> None:
        """Ends earlier attempts, whose jobs then stop, and writes the specs. The caller holds the study's lock."""
        for other in self._attempts.iterdir():
            if other != self.attempt.folder:
                shutil.rmtree(other, ignore_errors=True)
        for half_written in self.plan.folder.glob(".*.tmp"):
            half_written.unlink()
        (self.plan.folder / OWNER).write_bytes(os.fsencode(os.path.relpath(self.plan.sweep_file, self.plan.folder)))
        for folder in self._replaced:
            self._set_aside(self.plan.folder / folder)
        inherited = {name: os.environ.get(name) for name in THREAD_VARIABLES}
        (self.attempt.folder / "outcomes").mkdir(exist_ok=True)
        for job in self.jobs:
            spec = JobSpec(str(self.plan.folder), gpus_held(job), inherited, job.tasks)
            write_text(self.attempt.folder / "specs" / f"{job.name}.json", json.dumps(spec, default=vars))

    def abandon(self) -> None:
        """Removes what a dry run wrote."""
        if self.is_new:
            shutil.rmtree(self.attempt.folder, ignore_errors=True)
            for folder in self.attempt.folder.parents[:4]:
                if not folder.is_dir() or any(folder.iterdir()):
                    break
                folder.rmdir()

    def _standing(self, frozen: str) -> Attempt | None:
        for stamp in self._attempts.glob("*/read"):
            attempt = Attempt(stamp.parent)
            if stamp.read_text() == "0" and attempt.plan_file.is_file() and attempt.plan_file.read_text() == frozen:
                return attempt
        return None

    def _set_aside(self, folder: Path) -> None:
        """Only `roofsweep prune` deletes a measurement."""
        if folder.parent.name == "builds":
            (folder / BUILT_NAME).unlink(missing_ok=True)
        elif folder.exists():
            (self.plan.folder / REPLACED).mkdir(exist_ok=True)
            folder.rename(self.plan.folder / REPLACED / f"{folder.name}.{datetime.now(UTC):%Y%m%dT%H%M%S%f}")


def _outline(job: PlannedJob) -> dict[str, Any]:
    """What the rules need of a job."""
    variants = list(dict.fromkeys(task.variant for task in job.tasks))
    more = f" and {len(variants) - _MOST_NAMED} more" if len(variants) > _MOST_NAMED else ""
    return {
        "message": f"{job.stage} {'; '.join(variants[:_MOST_NAMED])}{more}",
        "after": job.after,
        "resources": asked_of_scheduler(job),
        "retries": max(task.retries for task in job.tasks),
    }


def _refuse_imported(database: Path) -> None:
    try:
        with Study(database) as study:
            imported = study.settings.origin == "import"
    except NewerStudyError:
        raise
    except StudyError:
        return  # missing or damaged: the merge makes it anew
    if imported:
        raise StudyError(f"{database} was made by `roofsweep import` and would be lost. Choose another `study` name.")
