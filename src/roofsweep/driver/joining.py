"""How the Snakefile joins a workflow: as the main one, included, or as a module. A parent may have several studies."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote, unquote

from roofsweep.driver.attempt import Attempt
from roofsweep.driver.configuration import configured_sweep, has_parent, is_configured_by_snakefile, module_name
from roofsweep.driver.forcing import forced_again
from roofsweep.driver.hooks import Hooks
from roofsweep.driver.invocation import Invocation
from roofsweep.driver.preparation import Preparation
from roofsweep.driver.stopping import Stopper
from roofsweep.driver.wiring import MainWiring, RoundWiring, ScheduledWiring, Wiring
from roofsweep.errors import RoofsweepError, SweepError
from roofsweep.runner.allocation import save_allocation
from roofsweep.runner.environment import ATTEMPT_VARIABLE, ATTEMPTS_VARIABLE, PYTHON_VARIABLE, ROUND_VARIABLE
from roofsweep.study.plan import RESULTS
from roofsweep.study.planner import make_plan

_MEASURING_RULES = ("build", "check", "roofs", "profile")
_NO_PROFILES = ("--profile=none", "--workflow-profile=none")


def wire(workflow: Any) -> Wiring:
    """Called at the top of the Snakefile."""
    if _Studies.current is None or _Studies.current.workflow is not workflow:
        _Studies.current = _Studies(workflow)
    with _exiting_on_error():
        return _Studies.current.enter()


def hand_back() -> None:
    """Called at the end of the Snakefile."""
    assert _Studies.current is not None
    _Studies.current.leave()


class _Studies:
    """The studies of one workflow. Snakemake reads a module again for each `use rule`, and finds its study planned."""

    current: ClassVar["_Studies | None"] = None

    def __init__(self, workflow: Any) -> None:
        self.workflow = workflow
        self._configs: list[object] = []
        self._wirings: list[Wiring] = []
        self._rules_before: set[str] = set()
        self._target_before: str | None = None
        self._folder = Path.cwd()
        self._has_parent = has_parent(workflow)
        self._hooks = Hooks(workflow, self._before_planning) if workflow.is_main_process else None

    def enter(self) -> Wiring:
        workflow = self.workflow
        self._rules_before, self._target_before = {rule.name for rule in workflow.rules}, workflow.default_target
        if (config := [module_name(workflow), workflow.config]) not in self._configs:
            self._wirings.append(self._wiring())
            self._configs.append(deepcopy(config))
            if workflow.is_main_process:
                attempts = ",".join(quote(os.fsencode(own.attempt.folder)) for own in self._wirings)
                os.environ.update({ATTEMPTS_VARIABLE: attempts, PYTHON_VARIABLE: sys.executable})
        return self._wirings[self._configs.index(config)]

    def leave(self) -> None:
        """`localrules:` would miss the names that a parent gives, and `default_target:` would replace the parent's."""
        workflow = self.workflow
        ours = {rule.name for rule in workflow.rules} - self._rules_before
        workflow.localrules(*(ours - {*_rule_names(workflow).values()}))
        if module_name(workflow):
            workflow.default_target = self._target_before

    def _wiring(self) -> Wiring:
        if not self._hooks:
            save_allocation()
            folder = os.environ[ATTEMPTS_VARIABLE].split(",")[len(self._wirings)]
            return Wiring(Attempt(Path(unquote(folder, errors="surrogateescape"))))
        if ROUND_VARIABLE in os.environ:
            wiring: ScheduledWiring = RoundWiring(Attempt(Path(os.environ[ATTEMPT_VARIABLE])))
        else:
            wiring = MainWiring.prepared or self._planned()
        self._hooks.add(wiring)
        return wiring

    def _planned(self) -> MainWiring:
        workflow, module = self.workflow, module_name(self.workflow)
        plan = make_plan(configured_sweep(workflow))
        results = f"{RESULTS}/{plan.settings.name}"
        if any(own.results == results for own in self._wirings):
            raise SweepError(f"Two sweeps would share {results}/. Give one its own name with `study:`.")
        if workflow.modifier.path_modifier.replace_prefix(f"{results}/") != f"{results}/":
            raise SweepError(f"The module '{module}' takes no prefix. Remove it: `study:` names the results' folder.")
        # With --directory, Snakemake has left the folder that the shell still names.
        folder = Path(os.environ.get("PWD", ".") if workflow.overwrite_workdir else workflow.workdir_init).absolute()
        kind, arguments = (MainWiring, sys.argv[1:]) if _is_command_line() else (_ApiWiring, list(_NO_PROFILES))
        invocation = Invocation(arguments, str(folder), _rule_names(workflow) if self._has_parent else None)
        again = workflow.config_settings.config.get("again", [])
        again = again if isinstance(again, list) else [str(again)]
        return kind(Preparation(plan, [*again, *forced_again(invocation)]), invocation)

    def _before_planning(self) -> None:
        """Called once every Snakefile has been read."""
        workflow, asked = self.workflow, self.workflow.dag_settings
        if Path.cwd() != self._folder:
            raise SystemExit("error: `workdir:` comes too late for roofsweep. Move it to the top of the Snakefile.")
        if not self._has_parent and is_configured_by_snakefile(workflow):
            raise SystemExit("error: The config comes too late for roofsweep. Move it above the `include:`.")
        if workflow.default_target is None and not asked.targets and not asked.target_jobs:
            asked.targets = {target for wiring in self._wirings for target in wiring.targets}


class _ApiWiring(MainWiring):
    """Snakemake's Python API has no arguments to pass on, yet later rounds must run where the first does."""

    def start(self, workflow: Any, stopper: Stopper) -> None:
        limits = workflow.resource_settings
        options = {"executor": workflow.executor_plugin.name, "cores": limits.cores, "jobs": limits.nodes}
        arguments = [*_NO_PROFILES, *(f"--{name}={value}" for name, value in options.items() if value)]
        self._invocation = replace(self._invocation, arguments=arguments)
        super().start(workflow, stopper)


def _rule_names(workflow: Any) -> dict[str, str]:
    return {rule: name for rule in _MEASURING_RULES if (name := workflow.modifier.avail_rulename(rule))}


def _is_command_line() -> bool:
    """As `snakemake` or `python -m snakemake`, and not through its Python API."""
    program = Path(sys.argv[0])
    return program.name == "snakemake" or program.parts[-2:] == ("snakemake", "__main__.py")


@contextmanager
def _exiting_on_error() -> Iterator[None]:
    try:
        yield
    except (RoofsweepError, OSError) as error:
        raise SystemExit(f"error: {error}") from error
