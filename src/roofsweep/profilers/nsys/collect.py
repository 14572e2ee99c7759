"""Drives `nsys profile`. Standard library only."""

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from roofsweep.errors import ReportError, RunError
from roofsweep.profilers.collector import SHELL_RANK, Collector, Command, Diagnosis, Options, Request, Tool, ask
from roofsweep.profilers.ncu.collecting import doctor
from roofsweep.profilers.nsys import export, failures, installation, profiles, pruning
from roofsweep.profilers.nsys.installation import NsysTool, beside

__all__ = ["COLLECTOR", "beside"]

# Left alone, nsys also samples the CPU, and records a CUDA graph as one span without its kernels.
_DEFAULTS = {"--trace": "cuda,nvtx", "--sample": "none", "--cpuctxsw": "none", "--cuda-graph-trace": "node"}
_DISCARD = "--discard-environment"
_SHORT = {"-t": "--trace", "-s": "--sample", "-o": "--output", "-f": "--force-overwrite"}
_OUR_FLAGS = ("--output", "--export", "--force-overwrite", "--")
# The %q{NAME} of nsys takes one variable, and launchers differ in which they set.
_ON_EACH_RANK = f'nsys=$1 folder=$2; shift 2; exec "$nsys" profile -o "$folder/rank-{SHELL_RANK}-%h-%p" "$@"'


@dataclass(frozen=True)
class NsysOptions(Options):
    keep_report: bool = False

    def __post_init__(self) -> None:
        given = _given(self.args)
        if ours := [flag for flag in given if flag in _OUR_FLAGS]:
            raise ValueError(f"remove {ours[0]} from `args`: roofsweep places the program and the report")
        if "cuda" not in re.split("[,-]", given.get("--trace", "cuda")):
            raise ValueError("add cuda to --trace in `args`: without it no kernel is timed")


class NsysCollector(Collector[NsysOptions]):
    options_class = NsysOptions
    program = "nsys"
    vendor = "NVIDIA"
    has_counters = False
    has_ranges = True
    install_hint = installation.INSTALL_HINT

    def conditions(self, tool: Tool) -> dict[str, str]:
        return dict(profiles.CONDITIONS)

    def find_program(self, env: Mapping[str, str]) -> str:
        return (not self.options.path and installation.find(env)) or super().find_program(env)

    def probe(self, env: Mapping[str, str]) -> NsysTool:
        return installation.interrogate(self.find_program(env), env)

    def commands(self, request: Request, tool: Tool | None) -> Iterator[Command]:
        flags = tool.flags if isinstance(tool, NsysTool) else _DEFAULTS
        given = _given(self.options.args)
        # Releases that lack --cuda-graph-trace always trace nodes.
        chosen = {flag: value for flag, value in (_DEFAULTS | {_DISCARD: "true"}).items() if flag in flags}
        arguments = [
            *(f"{flag}={value}" for flag, value in chosen.items() if flag not in given),
            *("--force-overwrite=true", "--export=sqlite"),
            *self.options.args,
            *request.argv,
        ]
        nsys = tool.path if tool else self.options.path or self.program
        folder = str(request.folder.absolute()).replace("%", "%%")
        if request.launcher:
            yield Command([*request.launcher, "sh", "-c", _ON_EACH_RANK, "sh", nsys, folder, *arguments], request.cwd)
        else:
            yield Command([nsys, "profile", "-o", f"{folder}/report", *arguments], request.cwd)

    def diagnose(self, output: str, status: int) -> None:
        failures.diagnose(output, status)

    def verify(self, request: Request, tool: Tool) -> None:
        exports = export.exports_in(request.folder)
        reports = [path for path in request.folder.iterdir() if path.name.endswith(export.REPORT_SUFFIXES)]
        if not exports or any(report.with_suffix(".sqlite") not in exports for report in reports):
            raise RunError(
                "nsys could not finish its report: an export is missing. Check the space in the results folder and in "
                "TMPDIR, and that every rank can write to the results folder."
            )
        try:
            for path in exports:
                pruning.prune(path)
            for report in [] if self.options.keep_report else reports:
                report.unlink()
            found = profiles.from_exports(exports, request.selection, with_events=False)
        except ReportError as error:
            fatal = isinstance(error, profiles.NewerDriverError)
            raise RunError(f"nsys left a report that gives no times: {error.problem}", fatal=fatal) from error
        if found[0].aborted:
            raise RunError(found[0].warnings[-1])

    def examine(self, env: Mapping[str, str]) -> list[Diagnosis]:
        of_driver = [line for line in doctor.examine(env) if line.subject in ("NVIDIA driver", "NVIDIA GPUs")]
        return [*of_driver, *_against_driver(self.find_program(env), env)]


def _given(args: Sequence[str]) -> dict[str, str]:
    """The flags by their long names, each with what would be its value."""
    given = {}
    for word, following in zip(args, [*args[1:], ""], strict=False):
        if word.startswith("-"):
            flag, _, value = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:].lstrip("="))
            given[_SHORT.get(flag, flag)] = value or following
    return given


def _against_driver(nsys: str, env: Mapping[str, str]) -> Iterator[Diagnosis]:
    smi, newest = shutil.which("nvidia-smi", path=env.get("PATH")), installation.newest_cuda(nsys)
    if smi and newest and (driver := re.search(r"CUDA Version: *(\d+)\.(\d+)", ask([smi], env).stdout)):
        finding = f"traces CUDA up to {newest[0]}.{newest[1]}, and the driver supports {driver[1]}.{driver[2]}"
        if tuple(map(int, driver.groups())) > newest:
            # It then tries its newest library, which works with some drivers.
            finding += ": if runs show no kernels, install a newer Nsight Systems"
        yield Diagnosis("nsys and the driver", finding)


COLLECTOR = NsysCollector
