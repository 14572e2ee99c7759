"""What each kind of task does, given its environment and a folder to work in. Failures raise RunError."""

import json
import math
import shlex
import signal
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from roofsweep.errors import RunError, TimedOutError
from roofsweep.model import LEVELS, Mode, is_op
from roofsweep.profilers import collector_class
from roofsweep.profilers.collector import Collector, Request, Tool
from roofsweep.runner.process import Done, execute
from roofsweep.runner.spec import REPORT_FOLDER, Task, fill_late, without_late
from roofsweep.selection import Selection

Result = dict[str, Any]


def collector_for(task: Task) -> Collector[Any]:
    return _collector(task.tool, task.options if task.tool == task.profiler else task.timer_options)


def _collector(name: str, given: Mapping[str, Any]) -> Collector[Any]:
    kind = collector_class(name)
    options: dict[str, Any] = {key: tuple(value) if isinstance(value, list) else value for key, value in given.items()}
    return kind(kind.options_class(**options))


def request_for(task: Task, env: Mapping[str, str], folder: Path) -> Request:
    """In a counter run, what the program writes for its timer goes beside the report."""
    collector = collector_for(task)
    own = collector.placeholder_values(folder / REPORT_FOLDER)
    for_timer = {name: value for name, value in _placeholders(task, folder).items() if name not in own}
    filled = dict(zip(env, fill_late(list(env.values()), own | for_timer), strict=True))
    return Request(
        argv=fill_late(task.argv, own | for_timer),
        mode=task.mode,
        selection=selection_for(task.tool, task.mode, task.selection),
        folder=folder / REPORT_FOLDER,
        cwd=Path(task.site.cwd),
        env=filled | _as_variables(for_timer),
        launcher=task.launcher,
    )


def selection_for(tool: str, mode: Mode, kernels: Mapping[str, Any]) -> Selection:
    """A tool that sees no ranges may count all launches, but must not time them as if they were in the range."""
    selection = Selection(**kernels)
    if not selection.range or collector_class(tool).has_ranges:
        return selection
    if mode == "timing":
        raise RunError(f"{tool} sees no ranges, so it cannot time '{selection.range}' alone. Choose another `timer`.")
    return selection.without_range()


def preview(task: Task, env: Mapping[str, str], study: Path, tool: Tool | None) -> list[str]:
    """The commands that a task would run."""
    if task.script is not None:
        return [task.script]
    request = replace(request_for(task, env, study / task.folder), preview=True)
    return [shlex.join(command.argv) for command in collector_for(task).commands(request, tool)]


def build(task: Task, env: Mapping[str, str], log: Path) -> None:
    if task.shares_folder and "MAKEFLAGS" not in task.site.env:
        # make goes by file times, and would take another variant's objects for up to date.
        env = {**env, "MAKEFLAGS": "B"}
    done = _shell(task, env, log)
    if done.status:
        raise RunError(f"The build {_ended(done)}: {done.last_line} Fix the source or `build`.")


def check(task: Task, env: Mapping[str, str], folder: Path, log: Path) -> Result:
    done = _shell(task, _with_outputs(task, env, folder), log)
    if done.status:
        raise RunError(f"The check {_ended(done)}: {done.last_line} Fix the kernel or `check`.")
    return {}


def roofs(task: Task, env: Mapping[str, str], folder: Path, log: Path) -> Result:
    done = _shell(task, _with_outputs(task, env, folder), log)
    if done.status:
        raise RunError(f"The roofs command {_ended(done)}: {done.last_line} Fix it, or declare the roofs.")
    return {"roofs": _printed_roofs(done.output)}


def profile(task: Task, env: Mapping[str, str], folder: Path, log: Path, tool: Tool) -> Result:
    collector = collector_for(task)
    request = request_for(task, env, folder)
    request.folder.mkdir()
    commands, walls_ns = [], []
    for command in collector.commands(request, tool):
        commands.append(shlex.join(command.argv))
        own_env = {**request.env, **command.env}
        with suppress(RunError) if command.optional else nullcontext():
            try:
                done = execute(
                    command.argv, command.cwd, own_env, log, task.timeout_s, end_leftovers=True, undo=command.undo
                )
            except TimedOutError as error:
                collector.diagnose_timeout(error.output)
                raise
            walls_ns.append(done.wall_ns)
            collector.diagnose(done.output, done.status)
    collector.record(request, walls_ns[0])
    collector.verify(request, tool)
    how = {"tool": task.tool, "tool_version": tool.version, "conditions": collector.conditions(tool)}
    return {"command": "\n".join(commands), "wall_ns": walls_ns[0]} | how


def _shell(task: Task, env: Mapping[str, str], log: Path) -> Done:
    """A failure anywhere in a pipeline, or on any line, fails the command: a wrong answer must not slip through."""
    argv = ["bash", "-e", "-o", "pipefail", "-c", str(task.script)]
    run = partial(execute, argv, Path(task.site.cwd), without_late(env), log, task.timeout_s, shown=task.script)
    # A build may leave a compiler cache's server running.
    return run(limit="build_timeout") if task.stage == "build" else run(end_leftovers=True)


def _with_outputs(task: Task, env: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Adds a place for the files that its profiler asks for, since the program may write them whenever it runs."""
    late = _placeholders(task, folder)
    return dict(zip(env, fill_late(list(env.values()), late), strict=True)) | _as_variables(late)


def _placeholders(task: Task, folder: Path) -> dict[str, str]:
    tools = {task.profiler, task.timer or task.profiler}
    return {name: value for tool in tools for name, value in _collector(tool, {}).placeholder_values(folder).items()}


def _as_variables(placeholders: Mapping[str, str]) -> dict[str, str]:
    return {f"ROOFSWEEP_{name.upper()}": value for name, value in placeholders.items()}


def _ended(done: Done) -> str:
    if done.status < 0 and -done.status in signal.valid_signals():
        return f"crashed ({signal.strsignal(-done.status)})"
    return f"failed with exit status {done.status}"


def _printed_roofs(output: str) -> dict[str, float]:
    """The last JSON object in the output, which may also hold a compiler's messages."""
    example = 'It should print {"fp32": 19.5e12, "dram": 1.55e12}, per second.'
    try:
        printed, _ = json.JSONDecoder().raw_decode(output[output.rindex("{") :])
    except ValueError as error:
        raise RunError(f"The roofs command printed no JSON object. {example}") from error
    for quantity, per_s in printed.items():
        if quantity not in LEVELS and not is_op(quantity):
            raise RunError(f"The roofs command printed '{quantity}', which is not an op or a level. {example}")
        if type(per_s) not in (int, float) or not 0 < per_s < math.inf:
            raise RunError(f"The roofs command printed {per_s!r} for {quantity}, not a number above 0. {example}")
    if not printed:
        raise RunError(f"The roofs command printed no roofs. {example}")
    return dict(printed)
