"""Drives Nsight Compute's command line. Standard library only."""

import re
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from roofsweep.errors import ReportError, RunError, suggest
from roofsweep.model import Mode
from roofsweep.profilers import narrowing
from roofsweep.profilers.collector import SHELL_RANK, Collector, Command, Diagnosis, Options, Request, Tool
from roofsweep.profilers.ncu.collecting import census, devices, doctor, failures, filters
from roofsweep.profilers.ncu.collecting.installation import (
    NcuTool,
    gpu_metrics,
    installed_copies,
    interrogate,
    split_values,
)
from roofsweep.profilers.ncu.formats import container, nvtx
from roofsweep.profilers.ncu.names import DURATION, PAIRED_FP32, UNAVAILABLE_METRICS_FILE, kernel_name, reports_in
from roofsweep.selection import Selection

_ROOFLINE = "roofline"
# What the set holds, for releases before 2021.3, which lack it.
_ROOFLINE_SECTIONS = ("SpeedOfLight", "SpeedOfLight_RooflineChart")
SECTIONS = (
    "LaunchStats",
    "Occupancy",
    "ComputeWorkloadAnalysis",
    "MemoryWorkloadAnalysis",
    "MemoryWorkloadAnalysis_Chart",
    "MemoryWorkloadAnalysis_Tables",
    "InstructionStats",
    "SchedulerStats",
    "WarpStateStats",
    "SourceCounters",
)
# A metric that a chip lacks fails the run, so these are on every chip from Volta on.
METRICS = (DURATION, "smsp__sass_thread_inst_executed_op_integer_pred_on.sum")
# Only some Blackwell chips have these. ncu knows those from 2024.4, and its own sections count these from 2026.1.
_PAIRED_COUNTERS = tuple(f"smsp__sass_thread_inst_executed_op_{opcode}_pred_on" for opcode in PAIRED_FP32)
_LACKING_PAIRED = ("2024.4", "2025.")

_RANGE_MODES = ("range", "app-range")
_REPORT = "report.ncu-rep"
_COUNTER_OPTIONS = ("set", "sections", "metrics")
_CONDITIONS = {"clock_control": "base", "cache_control": "all", "replay_mode": "kernel"}
_FLAGS_OF_OPTIONS = {
    "--set": "set",
    "--section": "sections",
    "--metrics": "metrics",
    **{f"--{key.replace('_', '-')}": key for key in (*_CONDITIONS, "target_processes", "nvtx_include", "nvtx_exclude")},
}
_OUR_FLAGS = ("-o", "--export", "-i", "--import", "--log-file", "--quiet", "--")
# `--query-metrics` lists only these, and not what ncu works out itself.
_HARDWARE_COUNTER = re.compile(
    r"(?!(?:launch|device|sass|derived|profiler|numa|nvlink|c2clink)__|\w+(?:pcsamp|maximum_warps|__branch_|memdesc))"
    r"(\w+__\w+)"
)
# ncu's own %q{NAME} takes one variable, and launchers differ in which they set.
_ON_EACH_RANK = f'ncu=$1 folder=$2; shift 2; exec "$ncu" -o "$folder/rank-{SHELL_RANK}-%h-%p.ncu-rep" "$@"'


@dataclass(frozen=True)
class NcuOptions(Options):
    set: str = _ROOFLINE
    sections: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()
    replay_mode: Literal["kernel", "application", "range", "app-range"] | None = None
    nvtx_include: tuple[str, ...] = ()
    nvtx_exclude: tuple[str, ...] = ()
    clock_control: Literal["base", "boost", "force-boost", "none"] | None = None
    cache_control: Literal["all", "none"] | None = None
    target_processes: Literal["all", "application-only"] = "all"

    def __post_init__(self) -> None:
        for flag in _flags_in(self.args):
            if flag in _FLAGS_OF_OPTIONS:
                raise ValueError(f"give {flag} as the profiler's key `{_FLAGS_OF_OPTIONS[flag]}`, not in `args`")
            if flag in _OUR_FLAGS:
                raise ValueError(f"remove {flag} from `args`: roofsweep places the program, the report and the log")


class NcuCollector(Collector[NcuOptions]):
    options_class = NcuOptions
    program = "ncu"
    vendor = "NVIDIA"
    has_ranges = True
    can_confine = True
    counter_options = _COUNTER_OPTIONS
    install_hint = "Install Nsight Compute, which comes with the CUDA toolkit."
    _may_be_idle = False

    @classmethod
    def identity(cls, given: Mapping[str, Any], selection: Selection, mode: Mode) -> dict[str, Any]:
        kept = super().identity(given, selection, mode)
        pattern, limit = _filter(given, selection)
        handed = {"kernel_names": pattern, "first_launches": limit, "range": selection.range}
        return kept | {key: value for key, value in handed.items() if value}

    @classmethod
    def saves_gpu_memory(cls, given: Mapping[str, Any]) -> bool:
        return given.get("replay_mode") not in ("application", "app-range")

    def conditions(self, tool: Tool) -> dict[str, str]:
        flags = tool.flags if isinstance(tool, NcuTool) else {}
        conditions = {}
        for key, usual in _CONDITIONS.items():
            flag = flags.get(f"--{key.replace('_', '-')}")
            conditions[key] = getattr(self.options, key) or (flag and flag.default) or usual
        return conditions

    def find_program(self, env: Mapping[str, str]) -> str:
        on_path = self.options.path or shutil.which(self.program, path=env.get("PATH"))
        elsewhere = [] if on_path else installed_copies(env)
        return elsewhere[0] if elsewhere else super().find_program(env)

    def probe(self, env: Mapping[str, str]) -> NcuTool:
        return interrogate(self.find_program(env), self.options.args, env)

    def commands(self, request: Request, tool: Tool | None) -> Iterator[Command]:
        known = tool if isinstance(tool, NcuTool) else None
        if known:
            self._check_options(known, request.mode)
        if request.selection.range and self.options.replay_mode in _RANGE_MODES:
            raise RunError(
                f"`replay_mode: {self.options.replay_mode}` measures whole ranges, so `kernels: {{range}}` has no "
                "launches to select. Name the range with the profiler's `nvtx_include` instead."
            )
        gpus = devices.visible(request.env)
        if gpus.mig and not self.options.clock_control:
            # A slice's clocks cannot be locked. `conditions` then says so.
            self.options = replace(self.options, clock_control="none")
        selecting, applied = self._filter_arguments(request, known, gpus)
        if applied.exclude and not request.preview:
            narrowing.record(request.folder, applied)
        measuring = self._metric_arguments(request, known)
        if self._can_skip_to_last(request) or self._can_stop_early(request, selecting):
            yield from self._after_census(request, known, measuring, selecting)
        else:
            yield self._command(request, known, [*measuring, *selecting])
            if "--kernel-id" in selecting and _lacks_kernels(request):
                # On import, ncu counts the launches of all kernels that fit one pattern together. So might a run.
                (request.folder / _REPORT).unlink()
                by_name, _ = self._filter_arguments(request, known, gpus, may_limit=False)
                yield from self._after_census(request, known, measuring, by_name)

    def diagnose(self, output: str, status: int) -> None:
        failures.diagnose(output, status, self._may_be_idle)

    def diagnose_timeout(self, output: str) -> None:
        failures.diagnose_timeout(output)

    def verify(self, request: Request, tool: Tool) -> None:
        with _reading_report():
            _verify(reports_in(request.folder), request.selection)

    def examine(self, env: Mapping[str, str]) -> list[Diagnosis]:
        return doctor.examine(env)

    def _command(self, request: Request, tool: NcuTool | None, own: Sequence[str]) -> Command:
        arguments = [*self._run_arguments(request.selection, tool), *own, *self.options.args, *request.argv]
        ncu = tool.path if tool else self.options.path or self.program
        folder = str(request.folder.absolute()).replace("%", "%%")
        if request.launcher:
            argv = [*request.launcher, "sh", "-c", _ON_EACH_RANK, "sh", ncu, folder, *arguments]
        else:
            argv = [ncu, "-o", f"{folder}/{_REPORT}", *arguments]
        which = [word for value in _values_of("--devices", self.options.args) for word in ("--devices", value)]
        reset = [*request.launcher, ncu, *self._turned_off("--config-file", tool), *which, "--clock-control", "reset"]
        # Clocks that ncu did not lock may have been locked by someone else, so it is then only interrupted.
        return Command(argv, request.cwd, undo=["true"] if self.options.clock_control == "none" else reset)

    def _can_skip_to_last(self, request: Request) -> bool:
        """A timing run replays nothing, and `count` already limits a counter run."""
        selection = request.selection
        is_wanted = request.mode == "counters" and selection.last and not (selection.count or selection.skip_ranges)
        return bool(is_wanted and not request.launcher and _takes_filters(vars(self.options)))

    def _can_stop_early(self, request: Request, selecting: Sequence[str]) -> bool:
        """True of a confined run whose launches ncu cannot count per kernel: in a range, by shape or on each GPU."""
        is_wanted = request.selection.confined_to and request.selection.count and "--kernel-id" not in selecting
        return bool(is_wanted and not request.launcher and _takes_names(vars(self.options)))

    def _after_census(
        self, request: Request, tool: NcuTool | None, measuring: Sequence[str], selecting: Sequence[str]
    ) -> Iterator[Command]:
        """Starts at the last launches that are needed, or stops after the first."""
        report, from_last = request.folder / _REPORT, not request.selection.count
        limited = [*measuring, *selecting, "--launch-skip" if from_last else "--launch-count"]
        yield self._command(request, tool, ["--metrics", DURATION, *selecting])
        if request.preview:
            yield self._command(request, tool, [*limited, "N"])
            return
        with _reading_report():
            _verify(reports_in(request.folder), request.selection)
            counted = (census.take if from_last else census.take_first)(report, request.selection)
            report.unlink()
            if launches := counted.skipped or counted.enough:
                self._may_be_idle = from_last
                yield self._command(request, tool, [*limited, str(launches)])
                if counted.is_met_by(report, request.selection):
                    if from_last:
                        narrowing.record(request.folder, request.selection)
                    return
                report.unlink(missing_ok=True)
        yield self._command(request, tool, [*measuring, *selecting])

    def _chosen(self) -> list[tuple[str, str]]:
        """The flags that stand for the options in force in both modes, with their values."""
        chosen = []
        for flag, key in _FLAGS_OF_OPTIONS.items():
            value = getattr(self.options, key)
            if value and key not in _COUNTER_OPTIONS:
                chosen += [(flag, each) for each in ([value] if isinstance(value, str) else value)]
        return chosen

    def _check_options(self, tool: NcuTool, mode: Mode) -> None:
        def lacks(what: str, wanted: str, choices: Sequence[str]) -> RunError:
            return RunError(
                f"ncu {tool.version} ({tool.path}) has no {what} '{wanted}'. {suggest(wanted, choices)} "
                "Change the options under `profiler`, or name another ncu with `path`."
            )

        for flag in (*(flag for flag, _ in self._chosen()), *_flags_in(self.options.args)):
            if flag.startswith("--") and flag not in tool.flags:
                raise lacks("option", flag, [known for known in tool.flags if known.startswith("--")])
        for flag, value in self._chosen():
            choices = [choice for choice in tool.flags[flag].values if choice != "reset"]
            if choices and value not in choices:
                raise lacks(f"`{_FLAGS_OF_OPTIONS[flag]}`", value, choices)
        if mode == "counters":
            # ncu only warns of an unknown set, and then collects nothing.
            if self.options.set not in (_ROOFLINE, *tool.sets):
                raise lacks("set", self.options.set, tool.sets)
            for section in self.options.sections:
                if section not in tool.sections and not section.startswith("regex:"):
                    raise lacks("section", section, tool.sections)

    def _run_arguments(self, selection: Selection, tool: NcuTool | None) -> list[str]:
        arguments = self._turned_off("--config-file", tool)
        uses_nvtx = selection.range or self.options.nvtx_include or self.options.nvtx_exclude
        if uses_nvtx and "--nvtx" not in self.options.args:
            arguments.append("--nvtx")
        # ncu takes what any one of its filters includes, so ours would widen the user's.
        if not self.options.nvtx_include and not filters.user_filters(self.options.args):
            arguments += [word for each in filters.nvtx_includes(selection) for word in ("--nvtx-include", each)]
        return arguments + [word for pair in self._chosen() for word in pair]

    def _turned_off(self, flag: str, tool: NcuTool | None) -> list[str]:
        """Turns off a default feature through which a file in the user's home would change the run."""
        asked_for = any(given.startswith(flag) for given in _flags_in(self.options.args))
        return [flag, "off"] if tool and flag in tool.flags and not asked_for else []

    def _metric_arguments(self, request: Request, tool: NcuTool | None) -> list[str]:
        if request.mode == "timing":
            return ["--metrics", DURATION]
        sets, sections, metrics = [self.options.set], [], [DURATION]
        if self.options.set == _ROOFLINE:
            sections, metrics = list(SECTIONS), list(METRICS)
            if tool and _ROOFLINE not in tool.sets:
                sets, sections = [], [*_ROOFLINE_SECTIONS, *sections]
        if self.options.set in (_ROOFLINE, "detailed", "full"):
            metrics += _paired_metrics(request, tool)
        if self.options.replay_mode in _RANGE_MODES or "graph" in _values_of("--graph-profiling", self.options.args):
            # These cannot patch the machine code. That fails a metric asked for by name, and not a section's.
            metrics = [name for name in metrics if "__sass_" not in name]
        sections = [section for section in sections if not tool or section in tool.sections]
        return [
            *(word for name in sets for word in ("--set", name)),
            *(word for name in dict.fromkeys([*sections, *self.options.sections]) for word in ("--section", name)),
            *("--metrics", ",".join(dict.fromkeys([*metrics, *self._user_metrics(request, tool)]))),
        ]

    def _user_metrics(self, request: Request, tool: NcuTool | None) -> list[str]:
        """The user's metrics that this GPU has. The others are written down, for the reader to warn of."""
        wanted = [name.strip() for entry in self.options.metrics for name in entry.split(",") if name.strip()]
        if not wanted or not tool or request.preview or not (available := gpu_metrics(tool, request.env)):
            return wanted
        lacking = [name for name in wanted if (base := _HARDWARE_COUNTER.match(name)) and base[1] not in available]
        if lacking:
            (request.folder / UNAVAILABLE_METRICS_FILE).write_text("\n".join(lacking) + "\n", encoding="utf-8")
        return [name for name in wanted if name not in lacking]

    def _filter_arguments(
        self, request: Request, tool: NcuTool | None, gpus: devices.Devices, may_limit: bool = True
    ) -> tuple[list[str], Selection]:
        """The arguments that filter launches, and the part of that filter which is not in the run's identity."""
        pattern, limit = _filter(vars(self.options), request.selection)
        excluded = filters.excluded_pattern(request.selection) if _takes_names(vars(self.options)) else None
        pattern = filters.without(excluded, pattern)
        if not may_limit or (gpus.several and not request.launcher):
            limit = None  # ncu counts over all of a program's GPUs, and the reader on each.
        if not (pattern or limit) or (tool and "--kernel-name-base" not in tool.flags):
            return [], Selection()
        name = f"regex:{pattern}" if pattern else ""
        which = ["--kernel-id", f"::{name}:{filters.up_to(limit)}"] if limit else ["--kernel-name", name]
        # By default ncu goes by the bare function name, which all instances of a template share.
        arguments = ["--kernel-name-base", "demangled", *self._turned_off("--rename-kernels", tool), *which]
        return arguments, Selection(exclude=request.selection.exclude if excluded else None)


def _paired_metrics(request: Request, tool: NcuTool | None) -> list[str]:
    if not tool or request.preview or not (tool.version or "").startswith(_LACKING_PAIRED):
        return []
    available = gpu_metrics(tool, request.env)
    return [f"{counter}.sum" for counter in _PAIRED_COUNTERS if counter in available]


def _lacks_kernels(request: Request) -> bool:
    """Whether a confined run's one report has fewer kernels than were named."""
    report, wanted = request.folder / _REPORT, len(request.selection.confined_to)
    if wanted < 2 or request.preview or not report.exists():
        return False
    with _reading_report():
        return len(nvtx.selected_groups(container.read_session(report).entries, request.selection)) < wanted


def _flags_in(args: Sequence[str]) -> list[str]:
    return [word.partition("=")[0] for word in args if word.startswith("-")]


def _values_of(flag: str, args: Sequence[str]) -> list[str]:
    return [value for word, value in pairwise(split_values(args)) if word == flag]


def _takes_filters(options: Mapping[str, Any]) -> bool:
    return not filters.user_filters(options.get("args") or ()) and options.get("replay_mode") not in _RANGE_MODES


def _takes_names(options: Mapping[str, Any]) -> bool:
    """A filter by name does not disturb one by time or device, such as `--profile-from-start`."""
    others = ("--profile-from-start", "--devices", "--nvtx")
    return _takes_filters({**options, "args": [flag for flag in _flags_in(options["args"]) if flag not in others]})


def _filter(options: Mapping[str, Any], selection: Selection) -> tuple[str | None, int | None]:
    """The name pattern and the launch limit that ncu is given. Under NVTX it may count launches outside the ranges."""
    if not _takes_filters(options):
        return selection.include if selection.confined_to and _takes_names({"args": (), **options}) else None, None
    in_ranges = selection.range or options.get("nvtx_include") or options.get("nvtx_exclude")
    return filters.name_pattern(selection), None if in_ranges else filters.launch_limit(selection)


@contextmanager
def _reading_report() -> Iterator[None]:
    try:
        yield
    except ReportError as error:
        raise RunError(f"ncu left a report that cannot be read. {error}") from error


def _verify(reports: Sequence[Path], selection: Selection) -> None:
    found: Counter[str] = Counter()
    selected = timed = False
    for path in reports:
        entries = container.read_session(path).entries
        groups = {name: selection.limit(group) for name, group in nvtx.selected_groups(entries, selection).items()}
        found.update(kernel_name(entry.demangled_name) for entry in entries)
        selected = selected or bool(groups)
        timed = timed or container.any_timed(path, {position for group in groups.values() for position in group})
    if not found:
        raise RunError(failures.NO_KERNEL)
    if not selected:
        listed = ", ".join(f"{name[:60]} ({count})" for name, count in found.most_common(5))
        raise RunError(
            f"No kernel matched: `kernels` leaves none of the launches that ncu profiled: {listed}. "
            "Loosen include, exclude, skip or range."
        )
    if not timed:
        raise RunError(
            "Every selected launch failed under the profiler, and has no duration. "
            "Run the program under compute-sanitizer, or try `replay_mode: application`."
        )


COLLECTOR = NcuCollector
