"""From a plan to an attempt.

Snakemake's own rerun triggers miss changes and invent others, so it is only ever shown new files. A changed plan,
another roofsweep, or anything left to measure, makes a new attempt. Otherwise the last one stands and Snakemake finds
nothing to do.
"""

import json
import os
import pickle
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from roofsweep import git
from roofsweep.driver.attempt import Attempt
from roofsweep.driver.news import changes
from roofsweep.driver.resources import asked_of_scheduler, gpus_held
from roofsweep.driver.shelving import keep_previous, move_results
from roofsweep.errors import NewerStudyError, StudyError
from roofsweep.files import read_json, write_json, write_text
from roofsweep.fingerprint import variables
from roofsweep.fingerprint.record import Parts
from roofsweep.runner.environment import THREAD_VARIABLES
from roofsweep.runner.spec import JobSpec, write_outcome
from roofsweep.store.read import DATABASE_NAME, Study
from roofsweep.study.debug_flags import debug_flag_warnings
from roofsweep.study.jobs import PlannedJob, pending_jobs
from roofsweep.study.plan import Plan
from roofsweep.study.settings import OWNER
from roofsweep.study.spending import seconds_allowed
from roofsweep.study.superseded import refuse_missing_programs
from roofsweep.version import code_digest

_MOST_NAMED = 12


class Preparation:
    """An attempt as the main process knows it. Until `start`, nothing outside its own folder is touched."""

    def __init__(self, plan: Plan, again: Sequence[str] = ()) -> None:
        _refuse_imported(plan.folder / DATABASE_NAME)
        self.plan = plan
        self._again = list(again)
        self._attempts = plan.folder / ".work" / "attempts"
        fresh = Attempt(self._attempts / os.urandom(4).hex())
        self.pending = pending_jobs(plan, () if is_resumed(fresh, again) else again)
        refuse_missing_programs(plan, self.pending)
        self.jobs = self.pending.first_round()
        frozen = frozen_plan(plan)
        standing = None if self.jobs or self.pending.moves_results else standing_attempt(plan.folder, frozen)
        self.is_new = standing is None
        self.attempt = standing or fresh
        if self.is_new:
            write_text(self.attempt.plan_file, frozen)
            write_jobs(self.attempt, self.jobs)

    def start(self) -> None:
        """Ends earlier attempts, whose jobs then stop, and writes the specs. The caller holds the study's lock."""
        if self.is_new:
            record_given_up(self.attempt, self.plan)
        for other in self._attempts.iterdir():
            if other != self.attempt.folder:
                shutil.rmtree(other, ignore_errors=True)
        for half_written in self.plan.folder.glob(".*.tmp"):
            half_written.unlink()
        (self.plan.folder / OWNER).write_bytes(os.fsencode(os.path.relpath(self.plan.sweep_file, self.plan.folder)))
        if self.is_new:
            news = [f"Warning: {text}" for text in debug_flag_warnings(self.plan.tasks.values())] if self.jobs else []
            news += changes(self.plan, self.pending) if self.jobs or self.pending.moves_results else []
            self.attempt.announce(news)
            keep_previous(self.plan, self.pending)
        move_results(self.plan, self.pending)
        if self._again and self.jobs:
            write_json(self.attempt.again_file, self._again)
        elif not self.jobs:
            self.attempt.again_file.unlink(missing_ok=True)
        if self.jobs or (self.is_new and self.plan.is_adaptive):
            self.attempt.origin_file.write_bytes(pickle.dumps(self.plan.origin))
        write_specs(self.attempt, self.plan, self.jobs)

    def abandon(self) -> None:
        """Removes what a dry run wrote."""
        if self.is_new:
            shutil.rmtree(self.attempt.folder, ignore_errors=True)
            for folder in self.attempt.folder.parents[:4]:
                if not folder.is_dir() or any(folder.iterdir()):
                    break
                folder.rmdir()


def write_jobs(attempt: Attempt, jobs: Sequence[PlannedJob]) -> None:
    write_json(attempt.jobs_file, {job.name: _outline(job) for job in jobs})


def write_specs(attempt: Attempt, plan: Plan, jobs: Sequence[PlannedJob]) -> None:
    places, parts = plan.origin.places, Parts(plan.folder)
    for sources in {task.site.sources for job in jobs for task in job.tasks if task.site.sources}:
        parts.put(plan.origin.contents.parts[sources])
    inherited = {name: os.environ.get(name) for name in THREAD_VARIABLES}
    submitted = variables.hashed(os.environ, places)
    head = git.head_of(places.home) if jobs else (None, None)
    (attempt.folder / "outcomes").mkdir(exist_ok=True)
    for job in jobs:
        spec = JobSpec(
            str(plan.folder),
            str(places.home),
            gpus_held(job),
            inherited,
            submitted,
            job.tasks,
            seconds_allowed(plan),
            head,
        )
        write_text(attempt.spec_file(job.name), json.dumps(spec, default=vars))


def record_given_up(attempt: Attempt, plan: Plan) -> None:
    for task, outcome in plan.given_up.items():
        if not (attempt.folder / "outcomes" / task).exists():
            write_outcome(attempt.folder, task, outcome)
    if plan.settings.search:
        plan.origin.choices.failed = {task: own for task, own in plan.given_up.items() if own.status == "failed"}
        plan.origin.choices.save_search(attempt.study, plan.origin.points)


def standing_attempt(study: Path, frozen: str) -> Attempt | None:
    """An attempt that went through all its rounds, and ended with this very plan."""
    for stamp in study.glob(".work/attempts/*/read"):
        attempt = Attempt(stamp.parent)
        if stamp.read_text() == "0" and attempt.plan_file.is_file() and attempt.plan_file.read_text() == frozen:
            return attempt
    return None


def frozen_plan(plan: Plan) -> str:
    variants = [vars(variant) for variant in plan.variants]
    budget = plan.origin.sweep.budget and plan.origin.sweep.budget.model_dump()
    return json.dumps(
        {"code": code_digest(), "settings": plan.settings.as_json(), "budget": budget, "variants": variants}
    )


def is_resumed(attempt: Attempt, again: Sequence[str]) -> bool:
    """Whether this very `--again` was cut short. It has set the old runs aside, so what is there now is its own."""
    return bool(again) and attempt.again_file.exists() and read_json(attempt.again_file) == list(again)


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
