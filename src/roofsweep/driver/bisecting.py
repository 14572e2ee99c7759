"""The measurements of a bisection. Each is an attempt at one study, whose jobs run as those of a later round do."""

import math
import os
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from roofsweep import artifacts, git
from roofsweep.analysis.rounds.bisection import Sides, UnusableError
from roofsweep.analysis.rounds.sides import sides_of
from roofsweep.driver import steps
from roofsweep.driver.attempt import Attempt
from roofsweep.driver.forcing import forced_again
from roofsweep.driver.invocation import Invocation
from roofsweep.driver.lock import hold_study
from roofsweep.driver.preparation import Preparation, write_jobs
from roofsweep.driver.rounds import Rounds
from roofsweep.driver.scheduler import Scheduler
from roofsweep.driver.stopping import Stopper
from roofsweep.errors import RunError, StudyError, SweepError, listed
from roofsweep.files import digest
from roofsweep.runner import locks
from roofsweep.runner.environment import ATTEMPT_VARIABLE
from roofsweep.runner.spec import read_outcome
from roofsweep.store.read import DATABASE_NAME, Study
from roofsweep.store.variants import INCOMPLETE, NOT_RUN, Failure
from roofsweep.study.jobs import PlannedJob
from roofsweep.study.repeats import FEWEST_RUNS
from roofsweep.study.sittings import Suspect, places_of, plan_sitting
from roofsweep.study.sweep import Sweep
from roofsweep.units import counted

RunJobs = Callable[[Attempt, Sequence[PlannedJob]], None]

_TIMES_ALONE = {"counters": "none", "roofs": None}
_BEFORE_RUNS = ("build", "check")
_ALL_STAGES = (*_BEFORE_RUNS, "roofs", "profile")


class Sittings:
    """Times commits of a line, by their numbers, in pairs. `suspect` is the variant, once there is only one."""

    def __init__(
        self, sweep: Sweep, commits: Sequence[git.Commit], suspect: Suspect, kernel: str | None, run_jobs: RunJobs
    ) -> None:
        self.suspect = suspect
        self.folder = places_of(sweep).study
        self._sweep, self._commits, self._kernel, self._run_jobs = sweep, commits, kernel, run_jobs
        self._programs: dict[int, str] = {}

    @contextmanager
    def held(self) -> Iterator[None]:
        """An earlier bisection's answer must not be taken for this one's."""
        with hold_study(self.folder) as lock:
            # A scheduler that outlives a kill must not keep the next start out.
            os.register_at_fork(after_in_child=lock.close)
            artifacts.remove_all(self.folder)
            (self.folder / DATABASE_NAME).unlink(missing_ok=True)
            yield

    def choose(self, suspects: Sequence[Suspect]) -> dict[str, Exception]:
        """Picks the variant that changed most between the ends, preferring a slowdown. Returns why any were skipped.

        The runs that pick it would exaggerate its change, so they are used for nothing else.
        """
        ends = 0, len(self._commits) - 1
        sitting = digest([self._commits[end].hash for end in ends])
        changes, errors = dict[int, float](), dict[str, Exception]()
        with self._study(suspects, ends, sitting, _TIMES_ALONE | {"repeats": FEWEST_RUNS}) as study:
            names = list(study.variants)
            for number, pair in enumerate(zip(names[::2], names[1::2], strict=True)):
                try:
                    self._refuse_failures(study, pair, ends)
                    old, new = sides_of(study, *pair, FEWEST_RUNS, self._kernel)
                except (RunError, StudyError) as error:
                    errors[suspects[number].name] = error
                    continue
                change, doubt = (new.mean or 0) - (old.mean or 0), math.sqrt((old.variance + new.variance) / old.runs)
                # Less its standard error, or the noisiest variant would win.
                changes[number] = math.copysign(max(abs(change) - doubt, 1e-3 * abs(change)), change)
        if not changes:
            raise errors[suspects[0].name]
        bar = math.log1p(self._sweep.settings.compare.threshold)
        self.suspect = suspects[max(changes, key=lambda own: (changes[own] > 2 * bar, abs(changes[own])))]
        return errors

    def measure(self, old: int, new: int, runs: int) -> Sides | None:
        if self._program(old) == self._program(new):
            return None
        keys = _TIMES_ALONE | {"repeats": runs}
        with self._study([self.suspect], (old, new), self._sitting(old, new), keys) as study:
            before, after = study.variants
            self._refuse_failures(study, (before, after), (old, new))
            try:
                return sides_of(study, before, after, runs, self._kernel)
            except (RunError, StudyError) as error:
                if (old, new) == (0, len(self._commits) - 1):
                    raise
                raise UnusableError(new, f"{self._commits[new].short} cannot be compared: {error}") from error

    def explain(self, old: int, new: int, runs: int) -> None:
        """Makes an ordinary study of a pair's runs, with its counters and its artifacts."""
        # Automatic repeats keep the very test that settled it. But they go by the total, and might ask for more.
        keys = {"repeats": runs if self._kernel else self.suspect.repeats, "counters": self.suspect.counters}
        attempt = self._attempt([self.suspect], (old, new), self._sitting(old, new), keys, _ALL_STAGES)
        with steps.as_step(attempt):
            steps.merge_runs(attempt)
            artifacts.write_all(self.folder)
        attempt.drop_specs()

    def _sitting(self, old: int, new: int) -> str:
        """Names a pair by its two programs, so that commits which build an already timed program cost no run."""
        return digest([self._program(old), self._program(new)])

    def _program(self, commit: int) -> str:
        """Builds and checks a commit, and returns its program's id. No run is then spent beside a broken commit."""
        if commit not in self._programs:
            with self._study([self.suspect], [commit], "", _TIMES_ALONE | {"repeats": 1}, _BEFORE_RUNS) as study:
                (variant,) = study.variants.values()
                if variant.failure and variant.failure.stage in _BEFORE_RUNS:
                    raise self._error(study, commit, variant.failure)
                (planned,) = Attempt(study.path.parent).read_plan()[1]
                self._programs[commit] = planned.runs[0].id
        return self._programs[commit]

    def _refuse_failures(self, study: Study, names: Sequence[str], commits: Sequence[int]) -> None:
        failures = [(at, own) for name, at in zip(names, commits, strict=True) if (own := study.variants[name].failure)]
        for commit, failure in sorted(failures, key=lambda own: own[1].stage in (NOT_RUN, INCOMPLETE)):
            raise self._error(study, commit, failure)

    def _error(self, study: Study, commit: int, failure: Failure) -> RunError:
        """A fault of the machine or the scheduler ends the bisection, or every commit would look broken."""
        attempt = study.path.parent
        outcomes = (read_outcome(attempt, own.name) for own in attempt.glob("outcomes/[!.]*"))
        text = failure.sentence(self._commits[commit].short)
        text += f" Log: {os.path.relpath(self.folder / failure.log)}" if failure.log else ""
        is_passing = failure.stage in (NOT_RUN, INCOMPLETE) or any(own and own.is_passing for own in outcomes)
        return RunError(text) if is_passing else UnusableError(commit, text)

    @contextmanager
    def _study(
        self,
        suspects: Sequence[Suspect],
        commits: Sequence[int],
        sitting: str,
        keys: Mapping[str, Any],
        stages: Collection[str] = _ALL_STAGES,
    ) -> Iterator[Study]:
        attempt = self._attempt(suspects, commits, sitting, keys, stages)
        with steps.as_step(attempt):
            steps.merge_into(attempt, attempt.folder / DATABASE_NAME)
        with Study(attempt.folder / DATABASE_NAME) as study:
            yield study

    def _attempt(
        self,
        suspects: Sequence[Suspect],
        commits: Sequence[int],
        sitting: str,
        keys: Mapping[str, Any],
        stages: Collection[str],
    ) -> Attempt:
        plan = plan_sitting(self._sweep, suspects, [self._commits[n] for n in commits], sitting, keys)
        if self._programs.keys() >= set(commits):
            plan.in_place.clear()  # each was made since the start, in a checkout that no other build uses
        preparation = Preparation(plan)
        attempt, jobs, rounds = preparation.attempt, preparation.jobs, None
        with locks.waiting_for(self.folder / ".work" / "steps"):
            preparation.start()
        if not jobs and plan.is_adaptive:
            rounds = Rounds(attempt)
            jobs = rounds.next_jobs()
        while jobs := [job for job in jobs if job.stage in stages]:
            write_jobs(attempt, jobs)
            self._run_jobs(attempt, jobs)
            rounds = rounds or Rounds(attempt)
            jobs = rounds.next_jobs()
        return attempt


class OnSnakemake:
    """Runs an attempt's jobs with these options of Snakemake's."""

    def __init__(self, invocation: Invocation) -> None:
        if targets := invocation.options.targets:
            raise SweepError(f"'{targets[0]}' is one argument too many. Name a sweep file, GOOD and BAD.")
        if forced_again(invocation):
            raise SweepError("A bisection resumes from its stored runs. To start afresh, delete its results folder.")
        self._invocation = invocation

    def __call__(self, attempt: Attempt, jobs: Sequence[PlannedJob]) -> None:
        os.environ[ATTEMPT_VARIABLE] = str(attempt.folder)
        for job in jobs:
            what = counted(len(job.tasks), "run" if job.stage == "profile" else job.stage.removesuffix("s"))
            print(f"  {what}: {listed(dict.fromkeys(task.variant for task in job.tasks), 4)}", file=sys.stderr)
        self._invocation.save(attempt)
        Stopper(attempt.folder).listen(None)
        Scheduler(attempt).run(jobs)
