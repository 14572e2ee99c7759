"""What is left to do of a plan, in order and packed into jobs."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from roofsweep.errors import SweepError, suggest
from roofsweep.files import digest, slug
from roofsweep.model import Scalar
from roofsweep.profilers import narrowing
from roofsweep.runner.gpus import VISIBILITY_VARIABLES
from roofsweep.runner.spec import REPORT_FOLDER, Stage, Task, is_finished
from roofsweep.selection import Selection
from roofsweep.study.freshness import Freshness
from roofsweep.study.plan import Plan, retake_id
from roofsweep.study.planned_variant import PlannedRun, PlannedVariant
from roofsweep.study.spending import keep_to_time

DEFAULT_BATCH = 60

_STAGES: tuple[Stage, ...] = ("build", "check", "roofs", "profile")


@dataclass
class PlannedJob:
    """`name` is safe in a path and on a scheduler's command line. `after` names the jobs that come first."""

    name: str
    stage: Stage
    tasks: list[Task]
    resources: dict[str, Scalar]
    after: list[str] = field(default_factory=list)


class Pending(NamedTuple):
    """`replaced` holds the folders of the finished tasks that are to be done again, whatever their fingerprint."""

    jobs: list[PlannedJob]
    replaced: list[str]
    freshness: Freshness
    commit_builds: Collection[str]

    @property
    def moves_results(self) -> bool:
        return bool(self.replaced or self.freshness.revived or self.freshness.stale_results)

    @property
    def tasks(self) -> list[Task]:
        return [task for job in self.jobs for task in job.tasks]

    def first_round(self) -> list[PlannedJob]:
        """The builds alone, if they may turn out to make the programs that were measured before."""
        builds = [job for job in self.jobs if job.stage == "build"]
        awaited = {task.build for task in self.tasks if task.id in self.freshness.awaiting_build}
        awaited.update(self.commit_builds)
        return builds if any(task.id in awaited for job in builds for task in job.tasks) else self.jobs


class Underway(NamedTuple):
    """What an attempt's earlier rounds did: the tasks not to try again, the number of jobs, and the measuring time."""

    settled: Collection[str]
    jobs: int
    seconds: float


def pending_jobs(plan: Plan, again: Sequence[str] = (), underway: Underway | None = None) -> Pending:
    """Also adds to the plan the runs that are, or were, taken again for gated pairs, and takes from it those that
    are neither stored nor to be taken."""
    settled, earlier_jobs, seconds = underway or ((), 0, 0.0)
    fresh = Freshness(plan, underway is not None)
    forced = forced_tasks(plan, again) | {own for own, task in plan.tasks.items() if _lacks_launches(plan, own, task)}
    fresh.forget(forced)
    if fresh.stale and not underway:  # what changed may have mended them
        plan.given_up.clear()
    plan.given_up = {own: outcome for own, outcome in plan.given_up.items() if own not in forced}
    unusable = {own for own, task in plan.tasks.items() if own in fresh.stale or not _is_done(plan, task)}
    todo = {own for own in unusable - fresh.revived.keys() if plan.tasks[own].stage != "build"} | forced
    spare = {own for own in todo - plan.wanted if plan.tasks[own].stage == "profile"}
    todo -= spare
    replaced = [plan.tasks[own].folder for own in forced if _is_done(plan, plan.tasks[own])]
    retakes = _add_retakes(plan, todo, forced | fresh.stale.keys(), replaced, fresh, settled)
    todo = todo.union(*retakes.values()).difference(settled, plan.given_up)
    spare |= keep_to_time(plan, todo, spare, seconds)
    todo = todo.difference(spare, plan.given_up)
    for variant in plan.variants if spare else ():
        variant.runs = [run for run in variant.runs if run.id not in spare]
    needed = {Path(folder).name for own in todo for folder in plan.tasks[own].needs if folder.startswith("builds/")}
    # What was built in place may since have been overwritten, and a build with no fingerprint may be of anything.
    doubtful = {own for own in needed if own in plan.in_place or not fresh.has_fingerprint(own)}
    unknown = {own for own, is_known in plan.commit_builds.items() if not is_known or own in fresh.stale}
    builds = (needed & (unusable | doubtful) | unknown).difference(settled, plan.given_up)
    replaced += [plan.tasks[own].folder for own in builds - forced if _is_done(plan, plan.tasks[own])]
    todo |= builds
    _settle_timers(plan, todo)
    return Pending(_packed(plan, _ordered(plan, todo, retakes), earlier_jobs), replaced, fresh, plan.commit_builds)


def _settle_timers(plan: Plan, todo: set[str]) -> None:
    """A study that has timing runs goes on with their timer, whatever the default is now."""
    open_runs = defaultdict(list)
    for task in plan.tasks.values():
        if task.tool != task.profiler and not task.names_timer:
            open_runs[task.profiler].append(task)
    for tasks in open_runs.values():
        if due := [task for task in tasks if task.id in todo]:
            earlier = next(filter(None, (plan.taken_by(task.id) for task in tasks if task.id not in todo)), None)
            plan.tasks |= {task.id: replace(task, timer=earlier or task.timer, tentative=not earlier) for task in due}


def _is_done(plan: Plan, task: Task) -> bool:
    return task.id in plan.stored if task.stage == "profile" else is_finished(plan.folder / task.folder)


def _lacks_launches(plan: Plan, run: str, task: Task) -> bool:
    """Whether this run is stored, but was collected for a narrower `kernels` than the task's."""
    folder = plan.stored.get(run)
    return bool(folder and not narrowing.serves(plan.folder / folder / REPORT_FOLDER, Selection(**task.selection)))


def forced_tasks(plan: Plan, again: Sequence[str]) -> set[str]:
    forced: set[str | None] = set()
    for wanted in again:
        chosen = [v for v in plan.variants if wanted in (v.name, v.workload) or fnmatchcase(v.name, wanted)]
        if not chosen:
            names = [variant.name for variant in plan.variants]
            raise SweepError(f"'{wanted}' matches no variant or workload to measure again. {suggest(wanted, names)}")
        for variant in chosen:
            forced |= {variant.build, variant.check, *(run.id for run in variant.runs)}
        if len(chosen) == len(plan.variants):
            forced |= {variant.roofs_task for variant in chosen}
    return set(filter(None, forced))


def _add_retakes(
    plan: Plan, todo: set[str], forced: set[str], replaced: list[str], fresh: Freshness, tried: Collection[str]
) -> dict[str, list[str]]:
    """When one side of a gated pair is timed, the other is too. Returns those to run, by the run that they go with."""
    if not plan.settings.compare.gate and plan.stored.keys() <= plan.tasks.keys():
        return {}  # none is due, and none is stored
    variants = {variant.name: variant for variant in plan.variants}
    retakes = defaultdict(list)
    for baseline, target in ((variants[p.baseline], variants[p.target]) for p in plan.pairs if p.baseline):
        for old, new in ((baseline, target), (target, baseline)):
            earlier: list[str] = []
            for old_run, new_run in zip(_timing(old), _timing(new), strict=False):
                own = retake_id(old_run.id, new_run.id)
                is_forced = old_run.id in forced or new_run.id in forced
                old_task, new_task = plan.tasks[old_run.id], plan.tasks[new_run.id]
                if own in plan.stored and (
                    is_forced or _lacks_launches(plan, own, old_task) or fresh.is_stale(old_task, plan.stored[own])
                ):
                    replaced.append(plan.stored.pop(own))
                is_stored = own in plan.stored
                due = plan.settings.compare.gate and new_run.id in todo and old_run.id not in todo and not is_stored
                if not due and not is_stored and own not in tried:
                    continue
                folder = plan.stored.get(own, f"runs/{slug(old.name)}-{own}")
                plan.tasks[own] = replace(
                    old_task,
                    id=own,
                    folder=folder,
                    needs=old_task.needs + new_task.needs,
                    unless_failed=new_task.unless_failed + earlier,
                )
                plan.placements[own] = plan.placements[old_run.id]
                old.runs.append(PlannedRun(own, folder, "timing", old_run.repeat, alongside=new.name))
                earlier = [*earlier, own]
                if due:
                    retakes[new_run.id].append(own)
                # With no baseline beside it, a target's run would be judged against another day's.
                if new is target:
                    plan.tasks[new_run.id] = replace(new_task, unless_failed=new_task.unless_failed + earlier)
    return retakes


def _timing(variant: PlannedVariant) -> list[PlannedRun]:
    """The timing runs up to the first gap in their numbers, since a race's final has no counterpart."""
    own = [run for run in variant.runs if run.mode == "timing" and not run.alongside]
    return [run for number, run in enumerate(own, 1) if run.repeat == number]


def _ordered(plan: Plan, todo: set[str], retakes: dict[str, list[str]]) -> Iterator[tuple[tuple[object, ...], Task]]:
    """Each task with its problem. Runs go repeat by repeat, so that drift hits all variants alike."""
    entries: dict[str, tuple[tuple[object, ...], Task]] = {}
    for variant in plan.variants:
        group = tuple(variant.written.get(name) for name in plan.settings.problem)
        runs = [own for run in variant.runs if not run.alongside for own in (*retakes.get(run.id, ()), run.id)]
        for own in (variant.build, variant.check, variant.roofs_task, *runs):
            if own in todo:
                entries.setdefault(str(own), (group, plan.tasks[str(own)]))
    yield from sorted(entries.values(), key=lambda e: (_STAGES.index(e[1].stage), e[1].mode != "timing", e[1].repeat))


def _packed(plan: Plan, ordered: Iterator[tuple[tuple[object, ...], Task]], earlier_jobs: int) -> list[PlannedJob]:
    alike = defaultdict(list)
    for group, task in ordered:
        devices = [task.site.env.get(variable) for variable in VISIBILITY_VARIABLES]
        # A build that the scheduler refuses holds back its whole batch, so builds placed differently stay apart.
        builds = [plan.placements[Path(need).name] for need in task.needs if need.startswith("builds/")][:1]
        alike[digest([task.stage, group, plan.placements[task.id], builds, task.profiler, devices])].append(task)
    jobs: list[PlannedJob] = []
    makers: dict[str, str] = {}
    for tasks in alike.values():
        resources, batch = plan.placements[tasks[0].id]
        size = batch or math.ceil(len(tasks) / math.ceil(len(tasks) / DEFAULT_BATCH))
        for start in range(0, len(tasks), size):
            own = tasks[start : start + size]
            after = dict.fromkeys(makers[folder] for task in own for folder in task.needs if folder in makers)
            jobs.append(
                PlannedJob(_job_name(earlier_jobs + len(jobs) + 1, own), own[0].stage, own, resources, list(after))
            )
            makers |= {task.folder: jobs[-1].name for task in own}
    return jobs


def _job_name(number: int, tasks: Sequence[Task]) -> str:
    variants = list(dict.fromkeys(task.variant for task in tasks))
    first = re.sub(r"[^A-Za-z0-9.]+", "_", variants[0])[:40]
    return f"{tasks[0].stage}-{number}-{first}" + (f"-and-{len(variants) - 1}-more" if variants[1:] else "")
