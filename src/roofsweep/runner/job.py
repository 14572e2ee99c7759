"""Running a job's tasks in order. A failure is recorded, and stops only what depends on it."""

import os
import shutil
import socket
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from roofsweep.errors import PlanOutdatedError, RunError
from roofsweep.files import digest, read_json, write_json
from roofsweep.fingerprint.places import Places
from roofsweep.fingerprint.taking import Observer
from roofsweep.profilers import collector_class
from roofsweep.profilers.collector import Tool
from roofsweep.runner import locks, stages, timing
from roofsweep.runner.building import Build, made_before
from roofsweep.runner.environment import site_environment, users_environment
from roofsweep.runner.gpus import visible_gpus
from roofsweep.runner.revision import check_out
from roofsweep.runner.sources import Sources
from roofsweep.runner.spec import (
    AFTER_A_FAILURE,
    BUILD_LOG_NAME,
    LOG_NAME,
    OUT_OF_TIME,
    REPORT_FOLDER,
    RESULT_NAME,
    SPEC_NAME,
    UNFINISHED,
    VERDICT_MARK,
    JobSpec,
    Outcome,
    Task,
    is_finished,
    read_outcome,
    seconds_measured,
    without_late,
    write_outcome,
)
from roofsweep.runner.watching import with_fingerprint

KILLED = "Its job was killed: by the scheduler, for time or memory, or by hand. Check `resources`, and run again."

_FIRST_PAUSE_S = 2.0


class Job:
    def __init__(self, spec_path: Path) -> None:
        self._spec_path = spec_path
        self._spec = JobSpec.read(spec_path)
        self._attempt = spec_path.parent.parent
        self._study = Path(self._spec.study)
        self._environments: dict[str, dict[str, str]] = {}
        self._tools: dict[str, Tool] = {}
        self._users = users_environment(self._spec.inherited)
        places = Places(Path(self._spec.home), self._study)
        self._seconds: dict[str, float] = defaultdict(float)
        self._observer = Observer(places, self._users, self._spec.submitted, bool(locks.scheduler_job()))
        self._sources = Sources(self._observer)
        self._held = ExitStack()
        self._devices: Mapping[str, str] | None = None

    def run(self) -> None:
        with self._held:
            for task in self._spec.tasks:
                if not self._spec_path.exists():
                    return  # a newer attempt has taken over
                earlier = read_outcome(self._attempt, task.id) or Outcome("running")
                if earlier.status == "running":
                    write_outcome(self._attempt, task.id, self._outcome(task, earlier))

    def _outcome(self, task: Task, earlier: Outcome) -> Outcome:
        if is_finished(self._study / task.folder):
            return Outcome("ok")
        if obstacle := self._obstacle(task):
            return Outcome("not run", obstacle)
        # The last of a job's tries is kept for the tasks after the one that keeps killing it.
        if earlier.tries >= max(task.retries, 1):
            return earlier._replace(status="failed")
        tries = 0
        while True:
            tries += 1
            folder = self._study / (task.folder if task.stage == "build" else _scratch_name(task))
            log = folder / (BUILD_LOG_NAME if task.stage == "build" else LOG_NAME)
            running = Outcome("running", _if_killed(task), str(log.relative_to(self._study)), earlier.tries + 1)
            try:
                self._try(task, folder, log, running)
            except KeyboardInterrupt:
                write_outcome(self._attempt, task.id, Outcome("not run", "It was interrupted. Run again."))
                raise
            except OSError as error:
                cure = "Check the free space and permissions of the results folder, and run again."
                return running._replace(
                    status="failed", reason=f"Its results could not be stored ({error}). {cure}", is_passing=True
                )
            except PlanOutdatedError as error:
                return Outcome("not run", str(error))
            except RunError as error:
                with suppress(OSError), log.open("a", encoding="utf-8", errors="replace") as file:
                    file.write(f"\n{VERDICT_MARK}{error}\n")
                if error.passing and tries <= task.retries:
                    time.sleep(_FIRST_PAUSE_S * 2 ** (tries - 1))
                    continue
                failure = running._replace(status="failed", reason=str(error), is_passing=error.passing or error.fatal)
                failure = failure._replace(seconds=self._seconds[task.id])
                if error.fatal:
                    write_outcome(self._attempt, _stop_key(task), failure)
                    if task.tentative and timing.fell_back(self._attempt, task):
                        write_outcome(self._attempt, _stop_key(replace(task, timer=None)), failure)
                return failure
            return Outcome("ok")

    def _obstacle(self, task: Task) -> str | None:
        if unmet := task.unmet_need(lambda need: is_finished(self._study / need)):
            return unmet
        if task.stage == "profile" and (stop := read_outcome(self._attempt, _stop_key(task))):
            return f"The study stopped early. {stop.reason}"
        outcomes = (read_outcome(self._attempt, other) for other in task.unless_failed)
        if any(outcome and outcome.status == "failed" for outcome in outcomes):
            return AFTER_A_FAILURE
        allowed = self._spec.seconds
        if task.stage == "profile" and allowed is not None and seconds_measured(self._attempt) >= allowed:
            return OUT_OF_TIME
        return None

    def _try(self, task: Task, folder: Path, log: Path, running: Outcome) -> None:
        env = None
        if task.stage != "build":
            env = self._environment(task, log)
            env |= self._lease(task, env)
        # A job that outlived an earlier attempt may be working on this same task.
        with locks.waiting_for(
            self._study / ".work" / "locks" / (digest(task.site.cwd) if task.shares_folder else task.id)
        ):
            if is_finished(self._study / task.folder) or not self._spec_path.exists():
                if env is not None:
                    shutil.rmtree(folder, ignore_errors=True)
                return
            with locks.turn("measuring" if task.stage in ("profile", "roofs") else "working"):
                write_outcome(self._attempt, task.id, running)
                if env is None:
                    self._build(task, folder, log)
                else:
                    self._measure(task, env, folder, log)

    def _build(self, task: Task, folder: Path, log: Path) -> None:
        earlier = made_before(folder)
        shutil.rmtree(folder, ignore_errors=True)
        Build(task, self._environment(task, log), self._observer, self._sources).run(earlier)

    def _measure(self, task: Task, env: Mapping[str, str], folder: Path, log: Path) -> None:
        write_json(folder / SPEC_NAME, asdict(task))
        self._sources.verify(task.site)
        started, clock = datetime.now(UTC), time.monotonic()
        with self._counting_time(task):
            result = with_fingerprint(
                task, env, folder, self._observer, self._sources, partial(self._do, task, folder, log)
            )
        self._sources.verify(task.site)
        facts = {"host": socket.gethostname(), "started": started.isoformat(), "seconds": time.monotonic() - clock}
        commit, dirty = (task.site.checkout[0], False) if task.site.checkout else self._spec.head
        write_json(folder / RESULT_NAME, result | facts | {"devices": self._devices, "commit": commit, "dirty": dirty})
        _publish(folder, self._study / task.folder)
        for failed in (self._study / UNFINISHED).glob(f"*{task.id}.*"):
            shutil.rmtree(failed, ignore_errors=True)

    @contextmanager
    def _counting_time(self, task: Task) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            if task.stage == "profile":
                self._seconds[task.id] += time.monotonic() - started
            if task.stage == "profile" and self._spec.seconds is not None:
                count = self._attempt / "seconds" / self._spec_path.name
                write_json(count, (read_json(count) if count.exists() else 0) + time.monotonic() - started)

    def _do(self, task: Task, folder: Path, log: Path, env: Mapping[str, str]) -> stages.Result:
        if task.stage == "profile":
            return timing.take_run(self._attempt, task, env, partial(self._profile, env, folder, log))
        return (stages.check if task.stage == "check" else stages.roofs)(task, env, folder, log)

    def _profile(self, env: Mapping[str, str], folder: Path, log: Path, task: Task) -> stages.Result:
        shutil.rmtree(folder / REPORT_FOLDER, ignore_errors=True)  # of a timer that did not work
        return stages.profile(task, env, folder, log, self._tool(task, env))

    def _environment(self, task: Task, log: Path) -> dict[str, str]:
        log.parent.mkdir(parents=True, exist_ok=True)
        key = task.site.key
        if key not in self._environments:
            check_out(task.site)
            self._environments[key] = site_environment(task.site, self._users, log)
        return dict(self._environments[key])

    def _lease(self, task: Task, env: Mapping[str, str]) -> Mapping[str, str]:
        """One lease serves the whole job, so that the variants that it compares run on the same GPU."""
        if self._devices is None:
            gpus = visible_gpus(env, collector_class(task.profiler).vendor) if self._spec.gpus else None
            self._devices = self._held.enter_context(locks.lease(gpus, self._spec.gpus))
        return self._devices

    def _tool(self, task: Task, env: Mapping[str, str]) -> Tool:
        key = digest([task.tool, task.options, task.timer_options, env.get("PATH")])
        if key not in self._tools:
            self._tools[key] = stages.collector_for(task).probe(without_late(env))
        return self._tools[key]


def _if_killed(task: Task) -> str:
    saves = task.mode == "counters" and collector_class(task.profiler).saves_gpu_memory(task.options)
    return KILLED + " A counter run saves the GPU's memory to the host, so it may need a larger `mem_mb`." * saves


def _scratch_name(task: Task) -> str:
    return f"{UNFINISHED}/{Path(task.folder).name}.{os.urandom(3).hex()}"


def _stop_key(task: Task) -> str:
    """A key for the runs that would meet the same fatal fault. A study may mix tools, installations and partitions."""
    where = [task.site.modules, task.site.setup, task.site.env.get("PATH"), os.environ.get("SLURM_JOB_PARTITION")]
    return f"stop-{digest([task.tool, task.options, task.timer_options, where])}"


def _publish(folder: Path, target: Path) -> None:
    """The data reaches the disk before the name does, so that a crash leaves no half-written result."""
    for path in folder.rglob("*"):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                os.fsync(file.fileno())
    target.parent.mkdir(exist_ok=True)
    if not target.exists():
        folder.rename(target)
