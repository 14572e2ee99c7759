"""The rounds after an attempt's first. Each is planned from what is stored by then."""

import pickle
from collections import Counter
from collections.abc import Callable, Sequence

from roofsweep.driver.attempt import Attempt, frozen_plan
from roofsweep.driver.news import changes
from roofsweep.driver.shelving import move_results
from roofsweep.files import read_json, write_text
from roofsweep.runner.spec import Outcome, Task, is_finished, read_outcome, write_outcome
from roofsweep.study.jobs import Pending, PlannedJob, Underway, pending_jobs
from roofsweep.study.plan import Origin, Plan, plan_from
from roofsweep.units import some

RunJobs = Callable[[Sequence[PlannedJob]], None]

_MOST_TRIES = 2


class Rounds:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._origin: Origin = pickle.loads(attempt.origin_file.read_bytes())
        self._tries = Counter(outcome.name for outcome in (attempt.folder / "outcomes").iterdir())
        self._jobs = len(read_json(attempt.jobs_file))

    def replan(self) -> tuple[Plan, Pending]:
        """Sets aside what has turned out stale, and brings the attempt's plan up to date."""
        self._origin.contents.learn_outputs()
        plan = plan_from(self._origin)
        pending = pending_jobs(plan, underway=Underway(self._settled(), self._jobs))
        self._attempt.announce(list(changes(plan, pending, with_edits=False)))
        move_results(plan, pending)
        self._give_up(pending)
        if self._attempt.plan_file.read_text() != (frozen := frozen_plan(plan)):
            write_text(self._attempt.plan_file, frozen)
        return plan, pending

    def next_jobs(self) -> list[PlannedJob]:
        attempt = self._attempt
        plan, pending = self.replan()
        jobs = self._possible(pending.first_round())
        for task in (task for job in jobs for task in job.tasks):
            self._tries[task.id] += 1
            (attempt.folder / "outcomes" / task.id).unlink(missing_ok=True)
        self._jobs += len(pending.jobs)
        attempt.write_jobs(jobs)
        attempt.write_specs(plan, jobs)
        return jobs

    def _settled(self) -> set[str]:
        """A task that went well may be tried once more, should its result turn out stale. No other is."""
        outcomes = {own: read_outcome(self._attempt.folder, own) for own in self._tries}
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
                cure = "Run again, or list it under `unwatched` if it is no input."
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


def finish_rounds(attempt: Attempt, run_jobs: RunJobs) -> None:
    rounds = Rounds(attempt)
    while jobs := rounds.next_jobs():
        run_jobs(jobs)
    attempt.again_file.unlink(missing_ok=True)


def settle_stopped(attempt: Attempt) -> None:
    """For an attempt that can start no more jobs: its results must pool no two programs either."""
    if attempt.origin_file.exists():
        Rounds(attempt).replan()
