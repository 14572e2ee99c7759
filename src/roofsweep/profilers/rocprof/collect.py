"""Drives `rocprof-compute profile` and `analyze`. Standard library only."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from roofsweep.errors import ReportError, RunError
from roofsweep.model import Mode
from roofsweep.profilers.collector import SHELL_RANK, Collector, Command, Diagnosis, Options, Request, Tool, ask
from roofsweep.profilers.confining import functions_in
from roofsweep.profilers.rocprof.collecting import failures, layout
from roofsweep.profilers.rocprof.collecting.host import examine_host
from roofsweep.profilers.rocprof.formats.dispatches import pass_files
from roofsweep.profilers.rocprof.names import version_numbers
from roofsweep.selection import Selection

_COUNTER_ONLY = ("blocks", "set", "roof_only", "benchmark", "benchmark_device", "iteration_multiplexing", "analyze")
_OWN_FLAGS = {
    **dict.fromkeys(
        ("-n", "--name", "-p", "--path", "--output-directory", "--subpath"), "roofsweep chooses the folder"
    ),
    **dict.fromkeys(("-b", "--block"), "use `blocks`"),
    **dict.fromkeys(("-d", "--dispatch", "--kernel-iteration-range"), "use `kernels: {skip: ..., count: ...}`"),
    "--set": "use `set`",
    "--roof-only": "use `roof_only`",
    "--iteration-multiplexing": "use `iteration_multiplexing`",
    "--format-rocprof-output": "roofsweep chooses the format",
    "--": "the program belongs in `run`",
}
_SPECIAL = re.compile(r"[\\^$.|?*+()\[\]{}]")
_LOADER_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD")
_RESTORE = 'case $NAME in *"$ROOFSWEEP_NAME"*) ;; *) export NAME="$ROOFSWEEP_NAME${NAME:+:$NAME}" ;; esac\n'
_IN_RANK_FOLDER = f'tool=$0 folder=$1; shift; exec "$tool" profile --path "$folder/{SHELL_RANK}" "$@"'


@dataclass(frozen=True)
class RocprofOptions(Options):
    kernel: tuple[str, ...] = ()
    blocks: tuple[str, ...] = ()
    set: str | None = None
    roof_only: bool = False
    benchmark: bool = True
    benchmark_device: int = 0
    iteration_multiplexing: Literal["kernel", "kernel_launch_params"] | None = None
    analyze: bool = True

    def __post_init__(self) -> None:
        if sum(map(bool, (self.blocks, self.set, self.roof_only))) > 1:
            raise ValueError("rocprof-compute takes only one of `blocks`, `set` and `roof_only`")
        if self.roof_only and not self.benchmark:
            raise ValueError("`roof_only` measures the roofs, so it cannot go with `benchmark: false`")
        for word in self.args:
            if advice := _OWN_FLAGS.get(word.partition("=")[0]):
                raise ValueError(f"`args` cannot hold {word}: {advice}")


@dataclass(frozen=True)
class RocprofTool(Tool):
    """`flags` are the long options of `profile`. They decide, since a development build may lack its release's."""

    flags: frozenset[str]
    writes_database: bool

    def since(self, *version: int) -> bool:
        return version_numbers(self.version) >= version

    @property
    def keeps_one_process(self) -> bool:
        """Whether, asked for rocpd, it reads one process's database and deletes the others."""
        return "--format-rocprof-output" in self.flags and self.since(3, 3) and not self.since(3, 5)


_NEWEST_FLAGS = (
    "--output-directory", "--kernel-iteration-range", "--block", "--set", "--roof-only", "--iteration-multiplexing",
)  # fmt: skip
_NEWEST = RocprofTool("rocprof-compute", "3.10", frozenset(_NEWEST_FLAGS), writes_database=True)


class RocprofCollector(Collector[RocprofOptions]):
    options_class = RocprofOptions
    program = "rocprof-compute"
    vendor = "AMD"
    can_confine = True
    counter_options = _COUNTER_ONLY
    install_hint = "It comes with ROCm 6.3 and later, as the package rocprofiler-compute."

    @classmethod
    def identity(cls, given: Mapping[str, Any], selection: Selection, mode: Mode) -> dict[str, Any]:
        identity = super().identity(given, selection, mode)
        limit = _launch_limit(selection, multiplexed=bool(identity.get("iteration_multiplexing")))
        return identity | ({"launches": limit} if limit else {})

    def probe(self, env: Mapping[str, str]) -> RocprofTool:
        path = self.find_program(env)
        version = re.search(r"version: *(\d\S*)", _answer([path, "--version"], env))
        if not version or version_numbers(version[1]) < (3,):
            raise RunError(f"{path} is not rocprof-compute 3.0 or later. {self.install_hint}", fatal=True)
        flags = _long_options(_answer([path, "profile", "--help"], env))
        # Help needs none of analyze's packages, which may be missing; an analyze that fails does no harm.
        analyze = _long_options(ask([path, "analyze", "--help"], env).stdout) if self.options.analyze else frozenset()
        tool = RocprofTool(path, version[1], flags, "--output-format" in analyze)
        self._counter_flags(tool)
        return tool

    def commands(self, request: Request, tool: Tool | None) -> Iterator[Command]:
        known = tool if isinstance(tool, RocprofTool) else _NEWEST
        path = tool.path if tool else self.options.path or self.program
        program, env = _program(request, known)
        flags = self._counter_flags(known) if request.mode == "counters" else _timing_flags(known)
        start = [*request.launcher, *_profile(path, request, known), *flags, *self._common_flags(request, known)]
        analyses = request.mode == "counters" and known.writes_database and self.options.analyze
        if analyses and known.keeps_one_process:
            # Only this format can be analysed into a database. The default, CSV, has every process.
            yield Command([*start, "--format-rocprof-output", "rocpd", "--", *program], request.cwd, env)
            if request.preview or _kept_every_process(request):
                yield from _analyses(path, request)
                return
            shutil.rmtree(request.folder / request.mode)
            analyses = False
        yield Command([*start, "--", *program], request.cwd, env)
        if analyses:
            yield from _analyses(path, request)

    def diagnose(self, output: str, status: int) -> None:
        failures.raise_for(output, status)

    def verify(self, request: Request, tool: Tool) -> None:
        from roofsweep.profilers.rocprof.collecting.evidence import check_run

        try:
            check_run(request.folder, request.mode, request.selection)
        except ReportError as error:
            raise RunError(f"{Path(error.path).name}: {error.problem}") from error

    def examine(self, env: Mapping[str, str]) -> list[Diagnosis]:
        return examine_host("AMD counter permission")

    def _counter_flags(self, tool: RocprofTool) -> list[str]:
        options = self.options
        asked: dict[str, tuple[str, Sequence[str] | None]] = {
            "blocks": ("--block", options.blocks or None),
            "set": ("--set", [options.set] if options.set else None),
            "roof_only": ("--roof-only", [] if options.roof_only else None),
            "iteration_multiplexing": (
                "--iteration-multiplexing",
                [options.iteration_multiplexing] if options.iteration_multiplexing else None,
            ),
        }
        flags = []
        for option, (flag, values) in asked.items():
            if values is not None and flag not in tool.flags:
                raise RunError(
                    f"rocprof-compute {tool.version} has no {flag}. Remove the profiler option `{option}`, or upgrade.",
                    fatal=True,
                )
            flags += [] if values is None else [flag, *values]
        # To 3.2 the benchmark would otherwise run on every GPU.
        return flags + (["--device", str(options.benchmark_device)] if options.benchmark else ["--no-roof"])

    def _common_flags(self, request: Request, tool: RocprofTool) -> list[str]:
        # From 3.2 the names become one ECMAScript pattern, to which some of Python's escapes are errors.
        names = [_SPECIAL.sub(r"\\\g<0>", name) if tool.since(3, 2) else name for name in self.options.kernel]
        if (pattern := request.selection.confined_to and request.selection.include) and not self._names_in_args():
            names = [pattern] if tool.since(3, 2) else functions_in(pattern)
        flags = ["--kernel", *names] if names else []
        multiplexed = request.mode == "counters" and bool(self.options.iteration_multiplexing)
        # Before 3.5 the range starts at 0 and, under some backends, counts the launches of all kernels together.
        limit = _launch_limit(request.selection, multiplexed=multiplexed) if tool.since(3, 5) else None
        ranges = [flag for flag in ("--kernel-iteration-range", "--dispatch") if flag in tool.flags]
        if limit and ranges:
            flags += [ranges[0], f"1:{limit}" if limit > 1 else "1"]
        return [*flags, *self.options.args]

    def _names_in_args(self) -> bool:
        return any(word.partition("=")[0] in ("-k", "--kernel") for word in self.options.args)


def _launch_limit(selection: Selection, *, multiplexed: bool) -> int | None:
    """The user's patterns are left to the reader: the tool spells names otherwise, and could lose launches."""
    if selection.count is None or selection.split or multiplexed:
        return None
    return selection.skip + selection.count


def _answer(argv: Sequence[str], env: Mapping[str, str]) -> str:
    answer = ask(argv, env)
    if answer.returncode:
        try:
            failures.raise_for(answer.stdout, answer.returncode)
        except RunError as error:
            raise RunError(str(error), fatal=True) from error
    return failures.plain(answer.stdout)


def _long_options(help_text: str) -> frozenset[str]:
    """Descriptions mention options too, but are indented further."""
    lines = re.findall(r"^  -.*", failures.plain(help_text), re.MULTILINE)
    spelled = (re.match(r"  (?:-\w[^,\t]{0,40}, )?(--[\w-]+)", line) for line in lines)
    return frozenset(found[1] for found in spelled if found)


def _timing_flags(tool: RocprofTool) -> list[str]:
    """Launch statistics fit one pass. 3.0 and 3.1 know only hardware blocks, of which TD is the smallest."""
    if "--set" in tool.flags:
        return ["--set", "launch_stats", "--no-roof"]
    return ["--block", "7.1" if tool.since(3, 2) else "TD", "--no-roof"]


def _profile(path: str, request: Request, tool: RocprofTool) -> list[str]:
    folder = str(request.folder.absolute() / request.mode)
    if "--output-directory" in tool.flags:
        return [path, "profile", "--output-directory", folder]
    name = ["--name", request.mode]
    if request.launcher:
        # These versions know nothing of ranks, and each would delete the folder of the others.
        return ["sh", "-c", _IN_RANK_FOLDER, path, folder, *name]
    return [path, "profile", "--path", folder, *name]


def _program(request: Request, tool: RocprofTool) -> tuple[list[str], dict[str, str]]:
    """A script shields the program from two faults.

    Before 3.8 the tool joins the program's words and splits them again. The loader's variables are replaced with the
    tool's own by 3.3, and may be by 3.4, which starts the program in the same way.
    """
    replaces = tool.since(3, 3) and not tool.since(3, 5)
    replaced = [name for name in _LOADER_VARIABLES if replaces and request.env.get(name)]
    if not replaced and (tool.since(3, 8) or all(shlex.quote(word) == word for word in request.argv)):
        return list(request.argv), {}
    script = request.folder.absolute() / layout.LAUNCH_SCRIPT
    by_path = shlex.quote(str(script)) == str(script)
    if not request.preview:
        restore = "".join(_RESTORE.replace("NAME", name) for name in replaced)
        restore += "" if by_path else f"PATH=${{PATH#{shlex.quote(str(script.parent))}:}}\n"
        script.write_bytes(os.fsencode(f"#!/bin/sh\n{restore}exec {shlex.join(request.argv)}\n"))
        script.chmod(0o755)
    env = {f"ROOFSWEEP_{name}": request.env[name] for name in replaced}
    if by_path:
        return [str(script)], env
    return [script.name], env | {"PATH": f"{script.parent}:{request.env.get('PATH', os.defpath)}"}


def _kept_every_process(request: Request) -> bool:
    """False also if a log does not say how many processes there were."""
    folders = layout.workload_folders(request.folder, request.mode)
    return all(layout.most_processes(folder) == 1 for folder in folders if pass_files(folder))


def _analyses(path: str, request: Request) -> Iterator[Command]:
    """Each writes into its working folder. The raw counters are enough, so a failure here is not the run's."""
    run = request.folder.absolute()
    workloads = [run / request.mode] if request.preview else layout.workload_folders(run, request.mode)
    for number, workload in enumerate(workloads):
        folder = layout.analysis_folder(run, number)
        if not request.preview:
            folder.mkdir(parents=True, exist_ok=True)
        flags = ["--output-format", "db", "--output-name", "analysis", "--max-stat-num", "100000"]
        program = str(Path(path).absolute()) if os.sep in path else path
        yield Command([program, "analyze", "--path", str(workload), *flags], folder, optional=True)


COLLECTOR = RocprofCollector
