"""The tasks of one variant. Like those of its runs (runs.py), their identities must be the same in every release."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from roofsweep.files import shell_words
from roofsweep.fingerprint.places import Places
from roofsweep.model import Scalar
from roofsweep.profilers import collector_class
from roofsweep.profilers.timers import default_timer
from roofsweep.runner.spec import Site, Stage, Task, late_placeholder
from roofsweep.study.call import command as calling
from roofsweep.study.checkout import Checkout
from roofsweep.study.commits import BuiltCommit
from roofsweep.study.content import Contents, Files, missing_file
from roofsweep.study.matrix import Point
from roofsweep.study.runs import RunTasks, identity
from roofsweep.study.sweep import Workload
from roofsweep.study.template import Words, fill_shell, fill_text, fill_words

DEFAULT_RETRIES = 2
DEFAULT_TIMEOUT_S = 3600.0

_HARDWARE_RESOURCES = ("slurm_partition", "partition", "queue", "gpu_model", "gres", "constraint", "clusters")
_LEAST_BUILD_TIMEOUT_S = 60.0
# A build that makes, and then copies into {build_dir}, does its work in the source folder.
_MAKERS = re.compile(r"g?make|cmake|ninja|n?vcc|hipcc|cc|c\+\+|g(cc|\+\+)|clang(\+\+)?|icpx|cargo|.*\.sh")
_COPIERS = re.compile("cp|mv|install|rsync|ln")
_WHOLE_RESOURCES = re.compile(r"\w+_mb(_per_\w+)?|cpus_per_\w+|tasks\w*|nodes|gpu")
_ANY_BUILD, _ANY_HOME = "BUILD_DIR", "/SWEEP_DIR"


def selection_of(workload: Workload) -> dict[str, Any]:
    return workload.keys.kernels.model_dump(exclude_none=True) if workload.keys.kernels else {}


class VariantTasks:
    """Every command is filled in twice: with no paths for its identity, and with them for the job."""

    def __init__(
        self, name: str, workload: Workload, point: Point, checkout: Checkout | None, places: Places, contents: Contents
    ) -> None:
        self._places, study = places, places.study
        keys = workload.keys
        assert keys.profiler is not None
        self._name, self._workload, self._keys, self._study, self._contents = name, workload, keys, study, contents
        self._profiler = str(keys.profiler.name)
        self._collector = collector_class(self._profiler)
        self._timer = str(keys.timer.name) if keys.timer else default_timer(self._profiler, workload.options)
        # A program that writes its own trace does so under the counter profiler too.
        self._writer = collector_class(str(keys.timer.name)) if keys.timer else self._collector
        self._cwd = checkout.folder if checkout else places.home
        self._is_of_range = bool(checkout and checkout.is_of_range)
        self._checkout, self._point = checkout, point
        self._commit = checkout and checkout.commit
        own = {parameter: value.words for parameter, value in point.items()}
        self._params = {"sweep_dir": str(places.home)} | own
        self._abstract_params = {"sweep_dir": _ANY_HOME} | own
        self._late = {late: late_placeholder(late) for late in self._writer.placeholders}
        self._abstract: Words = self._abstract_params | ({"build_dir": _ANY_BUILD} if keys.build else {})
        self._concrete: Words = self._params
        self.resources, self.build_resources = self._resources()
        with workload.at("sources"):
            patterns = [fill_text(pattern, self._abstract_params) for pattern in keys.sources or ()]
            self._patterns = [pattern for pattern in patterns if not pattern.startswith(_ANY_HOME)]
            self._todays = [
                pattern.removeprefix(f"{_ANY_HOME}/") for pattern in patterns if pattern.startswith(_ANY_HOME)
            ]
            self._sources = self._listed_sources()
        self._abstract_site = self._site(self._abstract)
        self.builds_in_place = bool(keys.build) and "{build_dir}" not in str([keys.build, keys.env, keys.setup])
        self.scripts: list[Path] = []
        """The scripts in the working tree that the commands name."""
        self.todays: set[str] = set()
        """What a range's commands name from {sweep_dir}."""
        self.build = self._build()
        self.built = (
            BuiltCommit(checkout, study / self.build.folder) if checkout and self.build and self._is_of_range else None
        )
        self.site = self._site(self._concrete)

    def check(self) -> Task | None:
        if not self._keys.check:
            return None
        with self._workload.at("check"):
            outputs = self._writer(self._writer.options_class()).placeholder_values
            script = fill_shell(self._keys.check, {**self._abstract, **outputs(Path("/"))})
            programs = self._programs(shell_words(script))
            own = identity(check=script, programs=programs.identity, **self._shared_identity(shell_words(script)))
            scratch = outputs(self._study / ".work" / "locks")
            unique = {name: f"{path}.{own}" for name, path in scratch.items()}
            script = fill_shell(self._keys.check, {**self._concrete, **unique})
        return self._task("check", own, f"checks/{own}", programs, script=script)

    def roofs(self) -> tuple[str, Task] | None:
        """The task, and a key that is equal for the variants that can share it."""
        command = (self._keys.roofs or {}).get("command")
        if not command:
            return None
        with self._workload.at("roofs", "command"):
            script = fill_shell(command, self._abstract)
            programs = self._programs(shell_words(script))
        shared = identity(roofs=script, hardware=self._hardware(), **self._site_identity())
        own = identity(shared=shared, sources=self._sources.identity, programs=programs.identity)
        task = self._task("roofs", own, f"roofs/{own}", programs, script=fill_shell(command, self._concrete))
        return shared, task if "{build_dir}" in command or self.builds_in_place else replace(task, needs=[])

    def runs(self, check: Task | None) -> RunTasks:
        with self._workload.at("launcher"):
            launcher = fill_words(self._keys.launcher or [], self._abstract_params)
        with self._workload.at("call" if self._keys.call else "run"):
            if self._keys.call and not self.build:
                self._point = calling.checked_point(self._keys.call, self._point, self._params, self._cwd)
            words = self._command(self._abstract, calling.ANY_HARNESS)
            programs = self._programs([*launcher, *words])
            on_path = self._main_program(words)
            common = identity(
                run=words,
                launcher=launcher,
                programs=programs.identity,
                program_on_path=on_path,
                sitting=self._workload.sitting,
                **self._shared_identity([*launcher, *words]),
            )
        selection = selection_of(self._workload)
        template = self._task(
            "profile",
            "",
            "",
            programs,
            argv=self._command(self._concrete, calling.HARNESS),
            launcher=fill_words(self._keys.launcher or [], self._params),
            selection=selection,
            program_on_path=on_path,
        )
        needs = [*template.needs, *([check.folder] if check else [])]
        return RunTasks(self._workload, replace(template, needs=needs), common)

    def _command(self, values: Words, harness: str) -> list[str]:
        if self._keys.call:
            return calling.command(self._keys.call, self._point, values, harness)
        return fill_words(self._keys.run or [], {**values, **self._late})

    def _build(self) -> Task | None:
        """A commit of a range always has one, which checks it out."""
        if not (command := self._keys.build or ("true" if self._is_of_range else None)):
            return None
        with self._workload.at("build"):
            script = fill_shell(command, self._abstract)
            words = shell_words(script)
            programs = self._programs(words, scripts_only=True)
            if self._checkout and any(a in ("cd", "-C") and b.rstrip("/") == _ANY_HOME for a, b in pairwise(words)):
                raise ValueError(
                    "it would build the working tree for every revision. It starts in the revision's own folder, so "
                    "stay there. To use the working tree's Makefile, write `make -f {sweep_dir}/Makefile`."
                )
        # A variable that holds a parameter which the build does not mention still reaches the compiler.
        own = identity(
            build=script,
            sources=self._sources.identity,
            scripts=programs.identity,
            commit=self._commit,
            hardware=self._hardware(self.build_resources),
            **self._site_identity(),
        )
        self._concrete = self._params | {"build_dir": str(self._study / "builds" / own)}
        site = replace(self._site(self._concrete), files=programs.by_path, sources=self._sources.part)
        script = fill_shell(command, self._concrete)
        return Task(
            "build",
            own,
            self._name,
            f"builds/{own}",
            site,
            self._profiler,
            script=script,
            timeout_s=self._keys.build_timeout or max(self._keys.timeout or DEFAULT_TIMEOUT_S, _LEAST_BUILD_TIMEOUT_S),
            retries=self._retries,
            shares_folder=self.builds_in_place or (_mentions(words, _MAKERS) and _mentions(words, _COPIERS)),
        )

    def _task(self, stage: Stage, own: str, folder: str, programs: Files, **particular: Any) -> Task:
        return Task(
            stage,
            own,
            self._name,
            folder,
            replace(self.site, files=programs.by_path, sources=self._sources.part),
            self._profiler,
            needs=[self.build.folder] if self.build else [],
            options=self._located(self._workload.options),
            timer=self._timer,
            timer_options=self._located(self._workload.timer_options),
            names_timer=bool(self._keys.timer),
            timeout_s=self._keys.timeout or DEFAULT_TIMEOUT_S,
            retries=self._retries,
            **particular,
        )

    @property
    def _retries(self) -> int:
        return DEFAULT_RETRIES if self._keys.retries is None else self._keys.retries

    def _located(self, options: dict[str, Any]) -> dict[str, Any]:
        if "/" not in (options.get("path") or ""):
            return options
        return options | {"path": str(self._workload.document.path.resolve().parent / options["path"])}

    def _site(self, values: Words) -> Site:
        env = {}
        for variable, template in (self._keys.env or {}).items():
            with self._workload.at("env", variable):
                env[variable] = fill_text(template or "", {**values, **self._late})
        with self._workload.at("modules"):
            modules = [
                name
                for given in self._keys.modules or ()
                for name in fill_text(given, {**self._params, **values}).split()
            ]
        with self._workload.at("setup"):
            setup = self._keys.setup and fill_shell(self._keys.setup, values)
        revision = self._checkout and [self._checkout.commit, str(self._checkout.repository), str(self._checkout.tree)]
        return Site(str(self._cwd), env, modules, setup, checkout=revision)

    def _site_identity(self) -> dict[str, object]:
        return {
            "env": self._abstract_site.env,
            "modules": self._abstract_site.modules,
            "setup": self._abstract_site.setup,
        }

    def _listed_sources(self) -> Files:
        """A commit of a range is not checked out yet, so its hash stands for its sources."""
        patterns = [] if self._is_of_range else self._patterns
        own = self._contents.sources(self._cwd, patterns, optional=self._checkout is not None)
        if not self._todays:
            return own
        todays = self._contents.sources(self._places.home, self._todays)
        return self._contents.joined(own, todays)

    def _shared_identity(self, words: list[str]) -> dict[str, object]:
        made_from = {"sources": self._sources.identity, "build": self.build and self.build.id, "commit": self._commit}
        if self.built and self.built.is_known:
            concrete = [
                word.replace(_ANY_HOME, str(self._places.home)).replace(_ANY_BUILD, str(self._concrete["build_dir"]))
                for word in words
            ]
            listed = self._contents.matching(self._cwd, self._patterns)
            made_from = {"sources": self._sources.identity, "program": self.built.program(concrete, self.site, listed)}
        return {**made_from, "hardware": self._hardware(), **self._site_identity()}

    def _hardware(self, resources: Mapping[str, Scalar] | None = None) -> dict[str, Scalar]:
        given = self.resources if resources is None else resources
        hardware = {key: value for key, value in given.items() if key in _HARDWARE_RESOURCES}
        return hardware | ({"gpu": given["gpu"]} if given.get("gpu", 1) not in (0, 1) else {})

    def _programs(self, words: list[str], scripts_only: bool = False) -> Files:
        """A build in place makes the programs, so they cannot be part of what decides whether to build."""
        inner = [word for flag, script in pairwise(words) if flag in ("-c", "-lc") for word in shell_words(script)]
        named = [*words, *inner, *shell_words(self._abstract_site.setup or "")]
        if self._checkout:
            relative = [word for word in named if not word.startswith("/")]
            self.scripts += map(Path, self._contents.programs(self._places.home, relative, scripts_only=True).by_path)
        if self._is_of_range:
            self.todays |= {word.removeprefix(f"{_ANY_HOME}/") for word in named if word.startswith(f"{_ANY_HOME}/")}
            named = [word for word in named if word.startswith("/")]
        programs = self._contents.programs(self._cwd, named, scripts_only or self.builds_in_place)
        self._refuse_working_tree(programs)
        return programs

    def _refuse_working_tree(self, files: Files) -> None:
        for name in files.by_path:
            if self._checkout and self._checkout.has_own(Path(name)):
                cure = "Use a relative path, or {sweep_dir} if you do want the working tree's file."
                raise ValueError(f"{name} is in the working tree, so `git` would not apply. {cure}")

    def _main_program(self, words: list[str]) -> str | None:
        """The content of a program found on PATH. Only the job can tell which that is after modules and set-up."""
        if not words:
            raise ValueError("the command is empty. Name the program.")
        site, program = self._abstract_site, words[0]
        if "/" in program and program[0] != "/" and not self.build and not (self._cwd / program).is_file():
            raise ValueError(missing_file(self._cwd, program))
        return None if site.modules or site.setup else self._contents.on_path(program, site.env.get("PATH"))

    def _resources(self) -> tuple[dict[str, Scalar], dict[str, Scalar]]:
        given = dict(self._keys.resources or {})
        for_builds = given.pop("build", {})
        with self._workload.at("resources"):
            if not isinstance(for_builds, dict):
                raise ValueError("`build` holds resources of its own, such as {slurm_partition: cpu}.")
            measuring, building = (_resource_values(own, self._params) for own in (given, for_builds))
        for_gpus = ("gpu", "gres", "mpi", "tasks", "nodes")
        kept = {key: value for key, value in measuring.items() if not any(word in key for word in for_gpus)}
        return measuring, kept | building


def _resource_values(given: Mapping[str, Any], values: Words) -> dict[str, Scalar]:
    resources: dict[str, Scalar] = {}
    for key, template in given.items():
        if not key.isidentifier() or not isinstance(template, str):
            raise ValueError(f"'{key}' should be a Snakemake resource with one value, such as mem_mb: 8000.")
        text = fill_text(template, values)
        resources[key] = int(text) if text.isascii() and text.isdigit() and not key.startswith("slurm_") else text
        if _WHOLE_RESOURCES.fullmatch(key) and not isinstance(resources[key], int):
            raise ValueError(f"`{key}` should be a whole number, not '{text}'. A GPU's type goes in `gpu_model`.")
    return resources


def _mentions(words: list[str], programs: re.Pattern[str]) -> bool:
    return any(programs.fullmatch(Path(word).name) for word in words)
