"""Settling which tool takes the timing runs where the sweep file leaves that open. All of a study's jobs must agree."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from roofsweep.errors import ProgramError, RunError, TimedOutError
from roofsweep.files import read_json, write_json
from roofsweep.profilers.timers import find_timer
from roofsweep.runner.spec import Task
from roofsweep.runner.stages import Result


class Choice(NamedTuple):
    """`why` says what was wrong with the default timer, if the profiler takes its place."""

    tool: str
    why: str | None = None


def chosen(attempt: Path, task: Task) -> Choice | None:
    try:
        return Choice(*read_json(_record(attempt, task)))
    except FileNotFoundError:
        return None


def fell_back(attempt: Path, task: Task) -> bool:
    """For a tentative run that failed: whether the fault was the profiler's, which its counter runs would meet too."""
    choice = chosen(attempt, task)
    return choice is None or choice.tool == task.profiler


def take_run(attempt: Path, task: Task, env: Mapping[str, str], take: Callable[[Task], Result]) -> Result:
    """The first successful run settles the timer for this attempt. Later attempts follow the stored runs."""
    if not task.tentative:
        return take(located(task, env))
    choice, result = chosen(attempt, task), None
    if choice is None:
        tried, result = _try_default(task, env, take)
        choice = _claim(attempt, task, tried)
        result = result if choice.tool == tried.tool else None  # another job was first, and found otherwise
    result = result or take(located(replace(task, timer=choice.tool), env))
    return result | ({"why_no_timer": choice.why} if choice.why else {})


def _try_default(task: Task, env: Mapping[str, str], take: Callable[[Task], Result]) -> tuple[Choice, Result]:
    try:
        return Choice(task.tool), take(located(task, env))
    except (ProgramError, TimedOutError):
        raise
    except RunError as error:
        if error.passing:
            raise
        why = f"{task.tool} was tried first: {error}"
    return Choice(task.profiler, why), take(replace(task, timer=None))


def located(task: Task, env: Mapping[str, str]) -> Task:
    """A timer that the sweep file does not name has no `path` there, so it is sought beside the profiler too."""
    if task.tool == task.profiler or task.names_timer:
        return task
    return replace(task, timer_options={"path": find_timer(task.tool, task.profiler, task.options, env)})


def _claim(attempt: Path, task: Task, choice: Choice) -> Choice:
    """Renaming a folder onto a non-empty one fails on every file system, so only the first job's choice is kept."""
    record = _record(attempt, task)
    own = record.parent.with_name(f".{record.parent.name}.{os.urandom(4).hex()}")
    write_json(own / record.name, choice)
    try:
        own.rename(record.parent)
    except OSError:
        if not record.exists():
            raise
    return Choice(*read_json(record))


def _record(attempt: Path, task: Task) -> Path:
    return attempt / "timers" / task.profiler / "choice.json"
