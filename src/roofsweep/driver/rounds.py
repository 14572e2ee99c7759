"""The rounds after an attempt's first. Each is planned from what is stored by then."""

import os
import pickle
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from roofsweep.driver import steps
from roofsweep.driver.attempt import Attempt
from roofsweep.driver.news import changes
from roofsweep.driver.preparation import frozen_plan, record_given_up, write_jobs, write_specs
from roofsweep.driver.shelving import move_results
from roofsweep.files import read_json, write_text
from roofsweep.runner.spec import OUT_OF_TIME, Outcome, Task, is_finished, read_outcome, seconds_measured, write_outcome
from roofsweep.store.read import DATABASE_NAME, Study
from roofsweep.study.jobs import Pending, PlannedJob, Underway, pending_jobs
from roofsweep.study.plan import Origin, Plan
from roofsweep.study.planner import plan_from
from roofsweep.study.spending import seconds_allowed
from roofsweep.units import some

if TYPE_CHECKING:
    from roofsweep.driver.choosing import Chooser

RunJobs = Callable[[Sequence[PlannedJob]], None]

_MOST_TRIES = 2


class Rounds:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._origin: Origin = pickle.loads(attempt.origin_file.read_bytes())
        self._tries = Counter(outcome.name for outcome in (attempt.folder / "outcomes").iterdir())
        self._jobs = len(read_json(attempt.jobs_file))
        self._chooser: Chooser | None = None

    def replan(self) -> tuple[Plan, Pending]:
        """Sets aside what has turned out stale, and brings the attempt's plan up to date."""
        self._origin.contents.learn_outputs()
        plan = plan_from(self._origin)
        pending = pending_jobs(
            plan, underway=Underway(self._settled(), self._jobs, seconds_measured(self._attempt.folder))
        )
        self._attempt.announce(list(changes(plan, pending, with_edits=False)))
        move_results(plan, pending)
        self._give_up(pending)
        record_given_up(self._attempt, plan)
        if self._attempt.plan_file.read_text() != (frozen := frozen_plan(plan)):
            write_text(self._attempt.plan_file, frozen)
        return plan, pending

    def next_jobs(self) -> list[PlannedJob]:
        attempt = self._attempt
        while True:
            plan, pending = self.replan()
            jobs = self._possible(pending.first_round())
            with _environment_kept():
                if jobs or not self._choose_more(plan):
                    break
        for task in (task for job in jobs for task in job.tasks):
            self._tries[task.id] += 1
            (attempt.folder / "outcomes" / task.id).unlink(missing_ok=True)
        self._jobs += len(pending.jobs)
        write_jobs(attempt, jobs)
        write_specs(attempt, plan, jobs)
        return jobs

    def _choose_more(self, plan: Plan) -> bool:
        allowed, spent = seconds_allowed(plan), seconds_measured(self._attempt.folder)
        if not plan.is_adaptive or (allowed is not None and spent >= allowed):
            return False
        from roofsweep.driver.choosing import Chooser  # which takes a second to import

        self._chooser = self._chooser or Chooser()
        so_far = self._attempt.folder / DATABASE_NAME
        with steps.as_step(self._attempt):
            steps.merge_into(self._attempt, so_far)
            with Study(so_far) as study:
                news = self._chooser.choose(plan, study, spent + (self._origin.choices.seconds_before or 0))
        so_far.unlink()
        self._attempt.announce([news] if news else [])
        return news is not None

    def _settled(self) -> set[str]:
        """A task that went well may be tried once more, should its result turn out stale. No other is."""
        outcomes = {own: read_outcome(self._attempt.folder, own) for own in self._tries}
        outcomes = {own: outcome for own, outcome in outcomes.items() if not outcome or outcome.reason != OUT_OF_TIME}
        builds = self._attempt.study / "builds"
        return {
            own
            for own, outcome in outcomes.items()
            if not outcome or outcome.status != "ok" or self._tries[own] >= _MOST_TRIES or (builds / own).exists()
        }

    def _give_up(self, pending: Pending) -> None:
        for task in pending.freshness.stale_results:
            if self._tries[task.id] >= _MOST_TRIES:
                what = some(pending.freshness.stale[task.id])
                cure = "Run again, or list it under `unwatched` if it is not an input."
                write_outcome(self._attempt.folder, task.id, Outcome("not run", f"{what} kept changing. {cure}"))

    def _possible(self, jobs: Sequence[PlannedJob]) -> list[PlannedJob]:
        """No job is queued for tasks whose build or check has failed already."""
        coming: set[str] = set()
        for job in jobs:
            job.tasks = [task for task in job.tasks if self._can_run(task, coming)]
            coming |= {task.folder for task in job.tasks}
        kept = [job for job in jobs if job.tasks]
        for job in kept:
            job.after = [other.name for other in kept if other.name in job.after] if job.after else []
        return kept

    def _can_run(self, task: Task, coming: set[str]) -> bool:
        obstacle = task.unmet_need(lambda need: need in coming or is_finished(self._attempt.study / need))
        if obstacle:
            write_outcome(self._attempt.folder, task.id, Outcome("not run", obstacle))
        return not obstacle


@contextmanager
def _environment_kept() -> Iterator[None]:
    """The model's library sets variables for OpenMP as it is imported, which must not reach the measured program."""
    before = set(os.environ)
    yield
    for name in os.environ.keys() - before:
        del os.environ[name]


def finish_rounds(attempt: Attempt, run_jobs: RunJobs) -> None:
    rounds = Rounds(attempt)
    while jobs := rounds.next_jobs():
        run_jobs(jobs)
    attempt.again_file.unlink(missing_ok=True)


def settle_stopped(attempt: Attempt) -> None:
    """For an attempt that can start no more jobs: its results must pool no two programs either."""
    if attempt.origin_file.exists():
        Rounds(attempt).replan()
