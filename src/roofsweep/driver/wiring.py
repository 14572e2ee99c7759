"""All that the Snakefile knows: paths, each job's inputs and resources, and what to do at the start and the end."""

import atexit
import os
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, ClassVar

import click

from roofsweep import artifacts
from roofsweep.drawing import STUDY_FIGURES, VARIANT_FIGURES
from roofsweep.driver import steps
from roofsweep.driver.attempt import Attempt
from roofsweep.driver.herald import Herald
from roofsweep.driver.invocation import Invocation
from roofsweep.driver.lock import hold_study
from roofsweep.driver.news import age
from roofsweep.driver.preparation import Preparation
from roofsweep.driver.resources import SAVED_GPUS, memory_with_saved_gpus
from roofsweep.driver.rounds import settle_stopped
from roofsweep.driver.stopping import Stopper, record_unfinished
from roofsweep.errors import RoofsweepError
from roofsweep.files import read_json, write_text
from roofsweep.runner import locks
from roofsweep.runner.environment import ATTEMPT_VARIABLE
from roofsweep.runner.interrupts import interruption_mark
from roofsweep.store.read import DATABASE_NAME
from roofsweep.study.plan import RESULTS

# Where the profile gives no number. The Slurm profile has the same.
_USUAL_RESOURCES = {"runtime": 120, "mem_mb": 8000}


class Wiring:
    """The view of a process that runs one job, as on a cluster's node. It reads nothing but the attempt's folder."""

    study_figures = tuple(STUDY_FIGURES)
    variant_figures = tuple(VARIANT_FIGURES)
    documents = artifacts.DOCUMENTS

    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt
        self.results = f"{RESULTS}/{attempt.study.name}"
        self.work = f"{self.results}/.work/attempts/{attempt.folder.name}"
        self.database = f"{self.results}/{DATABASE_NAME}"
        self.drawn = f"{self.work}/{steps.VARIANTS_STAMP}"
        self.step_environment = f"{ATTEMPT_VARIABLE}={shlex.quote(self.work)}"
        self.jobs: dict[str, dict[str, Any]] = read_json(attempt.jobs_file)
        self.retries = max((job["retries"] for job in self.jobs.values()), default=0)
        self.is_new = self.draws_in_one_job = False
        self.targets: list[str] = []

    def receipts(self, names: Any = None) -> list[str]:
        return [f"{self.work}/receipts/{name}" for name in (self.jobs if names is None else names)]

    def earlier_receipts(self, wildcards: Any) -> list[str]:
        return self.receipts(self.jobs[wildcards.job]["after"])

    def message(self, wildcards: Any) -> str:
        return str(self.jobs[wildcards.job]["message"])

    def resources(self, stage: str, workflow: Any) -> dict[str, Callable[[Any], object]]:
        """Only those that some job sets: the rest are left to the Snakemake profile."""

        def asked(key: str) -> Callable[[Any], object]:
            return lambda wildcards: _resource(self.jobs[wildcards.job]["resources"], key, workflow)

        keys = {key for name, job in self.jobs.items() if name.startswith(stage) for key in job["resources"]}
        return {key: asked(key) for key in sorted({"mem_mb" if key == SAVED_GPUS else key for key in keys})}


class ScheduledWiring(Wiring):
    """The view of a process that schedules jobs. `driver/hooks.py` calls its three methods."""

    exit_status: int | None = None
    _stopper = Stopper()

    def start(self, workflow: Any, stopper: Stopper) -> None:
        self._stopper = stopper
        stopper.add(self.attempt.folder)
        stopper.listen(workflow)

    def succeed(self) -> None:
        pass

    def fail(self) -> None:
        self._stopper.await_jobs()


class RoundWiring(ScheduledWiring):
    """The view of the process that schedules a later round, which is to run its jobs and no more."""

    def __init__(self, attempt: Attempt) -> None:
        super().__init__(attempt)
        self.targets = self.receipts()


class MainWiring(ScheduledWiring):
    """The view of the process that the user started."""

    prepared: ClassVar["MainWiring | None"] = None
    """Set by `roofsweep run`, which then runs Snakemake in its own process and exits with `exit_status`."""

    def __init__(self, preparation: Preparation, invocation: Invocation) -> None:
        from roofsweep.driver.progress import Reporter

        super().__init__(preparation.attempt)
        self.is_new = preparation.is_new
        # Files that the user or a parent workflow asks for by name are made alone.
        wants_all = not invocation.is_of_parent and "all" in (invocation.options.targets or ["all"])
        self.draws_in_one_job = self.is_new and wants_all
        self._preparation = preparation
        self._reporter = Reporter(self.attempt, is_named=invocation.is_of_parent)
        self._invocation = invocation
        self._herald = Herald(self.attempt, Path(self.results), self._reporter.stop)
        self._lock: IO[bytes] | None = None
        self.endings = artifacts.endings(preparation.plan.settings.plots)
        names = [*self.documents, *(f"{figure}.{ending}" for figure in self.study_figures for ending in self.endings)]
        self._artifacts = [self.database, *(f"{self.results}/{name}" for name in names)]
        files = [self.database] if self.draws_in_one_job else self._artifacts
        self.targets = [*files, f"{self.work}/read", self.drawn]
        if not self.attempt.passed_file.exists():
            # Snakemake calls no handler when it has nothing to do, and a closed gate must fail every run.
            self.targets.append(f"{self.work}/concluding/{os.urandom(4).hex()}")
        atexit.register(lambda: None if self._lock else preparation.abandon())

    def start(self, workflow: Any, stopper: Stopper) -> None:
        with self._exiting_on_error():
            self._lock = hold_study(self.attempt.study)
            interruption_mark(self.attempt.folder).unlink(missing_ok=True)
            super().start(workflow, stopper)
            with locks.waiting_for(self.attempt.study / ".work" / "steps"):
                self._preparation.start()
                self._invocation.save(self.attempt)
            self._reporter.start()
            if not self._invocation.is_of_parent:  # whose other studies may still be measuring
                self._herald.start()

    def succeed(self) -> None:
        self._herald.stop()
        self._reporter.stop()
        with self._exiting_on_error():
            if self.attempt.read_stamp.exists():
                self.attempt.drop_specs()
            if self.attempt.read_stamp.exists() and Path(self.database).exists():
                self._conclude(broken=False)

    def repeat_conclusion(self) -> None:
        print(f"Nothing to do: every result is up to date.{age(self._preparation.pending)}", file=sys.stderr)
        if self.attempt.passed_file.exists():
            click.echo(self.attempt.passed_file.read_text(encoding="utf-8"))
        else:
            self._conclude(broken=False)

    def fail(self) -> None:
        """A job was killed, refused or stopped, so Snakemake merged nothing. What did finish still makes a study."""
        with self._exiting_on_error():
            super().fail()
            self._herald.stop()
            self._reporter.stop()
            if not self.attempt.read_stamp.exists():
                print("Some jobs did not finish. Making the results from the runs that did.", file=sys.stderr)
                os.environ[ATTEMPT_VARIABLE] = str(self.attempt.folder)  # for the locks to name
                record_unfinished(self.attempt.folder)
                settle_stopped(self.attempt)
                with steps.as_step(self.attempt):
                    steps.merge_runs(self.attempt, self._why_unfinished())
                    artifacts.write_all(self.attempt.study)
            if Path(self.database).exists():
                self._conclude(broken=True)

    def _why_unfinished(self) -> list[str]:
        """A warning is needed, since the runs of a round that was never planned leave no variant marked incomplete."""
        if not self._preparation.plan.is_adaptive:
            return []
        what = "was interrupted" if interruption_mark(self.attempt.folder).exists() else "lost a job and ended"
        return [f"The study {what} before its last round, so the answer may still change. Run it again to resume."]

    def _conclude(self, broken: bool) -> None:
        from roofsweep.conclusion import last_words

        text, status = self._herald.tell()
        ending = last_words(Path(self.results))
        print(ending, flush=True)
        plan = self._preparation.plan
        no_roofs = any(
            task.stage == "roofs" and not (plan.folder / task.folder).exists() for task in plan.tasks.values()
        )
        self.exit_status = status or int(broken or no_roofs)
        if not self.exit_status and all(map(os.path.exists, self._artifacts)):
            write_text(self.attempt.passed_file, f"{text}\n{ending}")

    @contextmanager
    def _exiting_on_error(self) -> Iterator[None]:
        try:
            yield
        except (RoofsweepError, OSError) as error:
            self.exit_status = getattr(error, "exit_status", 1) if self._lock is None else 1
            raise SystemExit(f"error: {error}") from error
        except KeyboardInterrupt:
            raise SystemExit("Interrupted. Run the same command again to resume.") from None


def _resource(asked: dict[str, Any], key: str, workflow: Any) -> object:
    """A rule's resource hides the profile's default from all its jobs, so those that do not set it get that here."""
    if key in asked or key not in _USUAL_RESOURCES:
        return asked.get(key)
    default = (workflow.resource_settings.default_resources or {}).get(key)
    written = str(getattr(default, "raw", default))
    usual = int(written) if written.isdigit() else _USUAL_RESOURCES[key]
    if key == "mem_mb" and SAVED_GPUS in asked and getattr(workflow.executor_plugin, "name", "") == "slurm":
        return memory_with_saved_gpus(asked, usual)
    return usual
