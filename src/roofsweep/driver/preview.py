"""A plan in words: its variants, what is left to do of each, and the commands."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from roofsweep.driver.forecast import forecast
from roofsweep.driver.news import age, changes
from roofsweep.driver.preparation import frozen_plan, standing_attempt
from roofsweep.errors import RunError
from roofsweep.files import digest
from roofsweep.profilers.collector import Tool
from roofsweep.runner.spec import Stage, Task, without_late
from roofsweep.runner.stages import collector_for, preview
from roofsweep.runner.timing import located
from roofsweep.study.jobs import pending_jobs
from roofsweep.study.plan import Plan
from roofsweep.study.planned_variant import PlannedVariant
from roofsweep.study.superseded import refuse_missing_programs
from roofsweep.units import counted

_NOUNS: dict[Stage, str] = {"build": "build", "check": "check", "roofs": "roof measurement", "profile": "run"}


def describe(plan: Plan, again: Sequence[str], most: int | None) -> Iterator[str]:
    pending = pending_jobs(plan, again)
    refuse_missing_programs(plan, pending)
    jobs = pending.jobs
    todo = {task.id for job in jobs for task in job.tasks}
    tools = _Tools()
    baselines = {pair.target: pair.baseline or f"none, since {pair.note}" for pair in plan.pairs}
    for variant in plan.variants[:most]:
        yield variant.name + (f"  (baseline: {baselines[variant.name]})" if variant.name in baselines else "")
        yield from (f"  {line}" for line in _variant_lines(plan, variant, todo, tools))
    if most and len(plan.variants) > most:
        yield f"... and {counted(len(plan.variants) - most, 'more variant')}: --all lists them."
    yield ""
    yield from (f"Warning: {warning}" for warning in plan.settings.warnings)
    yield from tools.notes
    yield from changes(plan, pending)
    left = Counter(task.stage for job in jobs for task in job.tasks)
    done = sum(task.id in plan.stored and task.id not in todo for task in plan.tasks.values())
    what = ", ".join(counted(left[stage], noun) for stage, noun in _NOUNS.items() if left[stage])
    yield f"{plan.folder}: {counted(len(plan.variants), 'variant')}, {counted(done, 'run')} done."
    is_over = not jobs and (not plan.is_adaptive or standing_attempt(plan.folder, frozen_plan(plan)))
    if is_over:
        yield f"Nothing to build or measure.{age(pending)}"
        return
    yield (
        f"To do: {what}, in {counted(len(jobs), 'job')}."
        if jobs
        else "The stored runs will decide whether more are needed."
    )
    if not all(plan.commit_builds.values()):
        yield "The builds go first. Commits that build the same program then share their runs."
    yield from forecast(plan, pending.tasks)


def _variant_lines(plan: Plan, variant: PlannedVariant, todo: set[str], tools: "_Tools") -> Iterator[str]:
    yield from (f"{'report':<9}{'':<14}{path}" for path in variant.reports)
    if variant.commit:
        yield f"{'git':<9}{'':<14}{variant.commit} {(variant.revision or {}).get('subject', '')}".rstrip()
    groups = {"build": [variant.build], "check": [variant.check], "roofs": [variant.roofs_task]}
    for run in variant.runs:
        groups.setdefault("retake" if run.alongside else run.mode, []).append(run.id)
    for name, ids in groups.items():
        tasks = [plan.tasks[own] for own in ids if own]
        if not tasks or (name == "roofs" and tasks[0].variant != variant.name):
            continue
        waiting = [task for task in tasks if task.id in todo]
        state = "done" if not waiting else "to do" if len(tasks) == 1 else f"{len(waiting)} of {len(tasks)} to do"
        for number, command in enumerate(tools.commands((waiting or tasks)[0], plan.folder)):
            heading = "" if number else f"{name:<9}{state:<13}"
            yield f"{heading:<22} {command}"


class _Tools:
    """Asks each profiler once. One that is not on this host gives provisional commands."""

    def __init__(self) -> None:
        self._known: dict[str, Tool | None] = {}
        self.notes: list[str] = []

    def commands(self, task: Task, study: Path) -> list[str]:
        env = {**os.environ, **without_late(task.site.env)}
        task = self._as_here(task, env) if task.stage == "profile" else task
        tool = self._tool(task, env) if task.stage == "profile" else None
        try:
            return preview(task, env, study, tool)
        except RunError as error:
            return [f"would fail: {error}"]

    def _as_here(self, task: Task, env: dict[str, str]) -> Task:
        """With the default timer that this host has, or else with none."""
        try:
            return located(task, env)
        except RunError as error:
            note = f"{error} If the job finds none either, {task.profiler} takes the timing runs itself."
            self.notes += [note] * (task.tentative and note not in self.notes)
            return replace(task, timer=None) if task.tentative else task

    def _tool(self, task: Task, env: dict[str, str]) -> Tool | None:
        loads = bool(task.site.modules or task.site.setup) and bool(collector_for(task).program)
        key = digest([task.tool, task.options, task.timer_options, env.get("PATH"), loads])
        if key not in self._known:
            self._known[key] = None
            try:
                if loads:
                    raise RunError("The job finds it after `modules` and `setup`.")
                self._known[key] = collector_for(task).probe(env)
            except RunError as error:
                self.notes.append(f"The {task.tool} commands are provisional. {error}")
        return self._known[key]
