"""A stand-in for the ncu executable, for tests on machines without a GPU. Its numbers are invented.

It answers the probe, rejects what that release would reject, really runs the program and leaves a report. The program
may name its own launches by printing lines of `launch DURATION_NS KERNEL NAME`, and its ranges with
`push NAME` and `pop`.
"""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from tests.support.ncu_reports import Launch, roofline_metrics, write_report

ROOT = Path(__file__).resolve().parents[2]

_EXIT_CODE = "==ERROR== The application returned an error code ({}).\n"
_NO_KERNELS = "==WARNING== No kernels were profiled.\n"
FAILURES = {
    "no-driver": (
        "==ERROR== Nsight Compute failed to connect to the CUDA driver (stub libcuda.so[.1] on path?).\n"
        + _EXIT_CODE.format(1),
        1,
    ),
    "no-permission": (
        "==ERROR== ERR_NVGPUCTRPERM - The user does not have permission to access NVIDIA GPU Performance Counters on "
        "the target device 0.\n" + _NO_KERNELS,
        1,
    ),
    "busy": (
        "==ERROR== Profiling failed because a driver resource was unavailable. Ensure that no other tool (like DCGM) "
        "is concurrently collecting profiling data.\n" + _EXIT_CODE.format(9) + _NO_KERNELS,
        9,
    ),
    "no-kernels": (_NO_KERNELS, 0),
    "crash": (_EXIT_CODE.format(11), 11),
}

# Each flag's first release, and its default (None for a switch).
_FLAGS = {
    **dict.fromkeys(("--nvtx", "--list-sections", "--list-sets", "--query-metrics"), ("2019.1", None)),
    **dict.fromkeys(("--export", "--set", "--section", "--metrics", "--kernel-id"), ("2019.1", "")),
    **dict.fromkeys(
        ("--nvtx-include", "--nvtx-exclude", "--launch-count", "--launch-skip", "--devices"), ("2019.1", "")
    ),
    "--target-processes": ("2019.1", "application-only"),
    "--clock-control": ("2019.1", "base"),
    "--cache-control": ("2019.5", "all"),
    "--replay-mode": ("2020.2", "kernel"),
    "--kernel-name": ("2021.1", ""),
    "--kernel-name-base": ("2021.1", "function"),
    "--app-replay-mode": ("2022.3", "strict"),
    "--graph-profiling": ("2022.4", "node"),
    "--config-file": ("2023.1", "1"),
    "--rename-kernels": ("2024.2", "1"),
}
_CHOICES = {
    "--clock-control": {"base": "2019.1", "none": "2019.1", "boost": "2026.1"},
    "--replay-mode": {"kernel": "2020.2", "application": "2020.2", "range": "2022.1", "app-range": "2023.1"},
}
_SETS = {"default": "2019.5", "full": "2019.5", "roofline": "2021.3"}
_SECTIONS = (
    "ComputeWorkloadAnalysis InstructionStats LaunchStats MemoryWorkloadAnalysis MemoryWorkloadAnalysis_Chart "
    "MemoryWorkloadAnalysis_Tables Nvlink Occupancy SchedulerStats SourceCounters SpeedOfLight "
    "SpeedOfLight_RooflineChart WarpStateStats"
)
_METRICS = "dram__bytes gpu__time_duration lts__t_bytes smsp__sass_thread_inst_executed_op_integer_pred_on"


def install(folder, *, version="2023.1.1.0", report=None, failure=None, failures=None, counters=""):
    """Writes `folder/ncu` and returns its path.

    - `report` is copied to where ncu is told to write. Without one, a report is made of the launches that the program
      printed (one of `scale` if it printed none), with roofline counters unless durations alone were asked for.
    - `failure`, a key of FAILURES, is replayed in the first `failures` runs (by default in all).
    - `counters` names those that its GPU has beyond the usual ones.
    """
    folder = Path(folder).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    settings = {"version": version, "report": report and str(report), "failure": failure, "failures": failures}
    (folder / "ncu.json").write_text(json.dumps(settings))
    start = f"import sys; sys.path.insert(0, {str(ROOT)!r}); from {__name__} import main; sys.exit(main())"
    path = folder / "ncu"
    python = shlex.join([sys.executable, "-IS", "-c", start, str(folder)])
    # The shell answers the probe, which is most of the calls, in a fraction of the time that Python takes to start.
    answers = "".join(
        f"{pattern}) printf '%s\\n' {shlex.quote(answer)}; exit;;\n"
        for pattern, answer in _answers(version, counters).items()
    )
    path.write_text(f'#!/bin/sh\nfor last; do :; done\ncase "$1 $last" in\n{answers}esac\nexec {python} "$@"\n')
    path.chmod(0o755)
    return path


def runs(ncu):
    """The arguments of every profiling run that the stand-in at this path was given, and its interruptions."""
    log = Path(ncu).with_name("ncu-runs.jsonl")
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def main():
    folder, *arguments = sys.argv[1:]
    settings = json.loads(Path(folder, "ncu.json").read_text())
    version = settings["version"]
    options, program = _parse(arguments, version)
    earlier = len(runs(Path(folder, "ncu")))
    _log(folder, arguments)
    if options.get("--clock-control") == "reset":
        return 0
    if not shutil.which(program[0]):
        _fail(f"'{program[0]}' does not exist or is not an executable.")
    try:
        done = subprocess.run(program, stdout=subprocess.PIPE, text=True, errors="replace")
    except KeyboardInterrupt:
        _log(folder, ["interrupted"])
        return 130
    print(done.stdout, end="")
    if settings["failure"] and (settings["failures"] is None or earlier < settings["failures"]):
        output, status = FAILURES[settings["failure"]]
        print(output, end="")
        return status
    if done.returncode:
        print(_EXIT_CODE.format(abs(done.returncode)), end="")
        return abs(done.returncode)
    _leave_report(options, settings, done.stdout, shlex.join(["ncu", *arguments]))
    return 0


def _log(folder, arguments):
    with Path(folder, "ncu-runs.jsonl").open("a") as log:
        log.write(json.dumps(arguments) + "\n")


def _answers(version, counters):
    """By a shell's pattern for the first and the last argument."""
    rule = "-" * 20 + "\n"
    heading = f"{rule}Identifier\n{rule}"
    return {
        "'--version '*": f"NVIDIA (R) Nsight Compute Command Line Profiler\nA stand-in\nVersion {version} (build 1)",
        "'--help '*": "\n".join(_help(version)),
        "*' --list-sets'": heading + "".join(f"{name} \n" for name in _available(_SETS, version)),
        "*' --list-sections'": heading + "".join(f"{name} \n" for name in _SECTIONS.split()),
        "*' --query-metrics'": "".join(f"{name}  Counter\n" for name in f"{_METRICS} {counters}".split()),
    }


def _help(version):
    for flag, (since, default) in _FLAGS.items():
        if since <= version:
            yield f"  {flag}" + ("" if default is None else f" arg (={default})" if default else " arg")
            yield from (" " * 42 + choice for choice in _available(_CHOICES.get(flag, {}), version))


def _available(first_releases, version):
    return [name for name, since in first_releases.items() if since <= version]


def _parse(arguments, version):
    options, rest = {}, list(arguments)
    while rest and rest[0].startswith("-"):
        flag = rest.pop(0)
        flag = "--export" if flag == "-o" else flag
        if flag not in _FLAGS or _FLAGS[flag][0] > version:
            _fail(f"unrecognised option '{flag}'. Use --help for further details.")
        value = None if _FLAGS[flag][1] is None else rest.pop(0)
        options[flag] = [*options.get(flag, []), value] if flag == "--nvtx-include" else value
    return options, rest


def _fail(message):
    print(f"==ERROR== {message}")
    sys.exit(1)


def _leave_report(options, settings, output, command):
    macros = {"%%": "%", "%h": socket.gethostname(), "%p": str(os.getpid())}
    path = re.sub("%.", lambda found: macros[found[0]], options["--export"]).removesuffix(".ncu-rep") + ".ncu-rep"
    if settings["report"]:
        shutil.copyfile(settings["report"], path)
    else:
        metrics = roofline_metrics() if "--set" in options or "--section" in options else {}
        launches = list(_printed(output, metrics, "--nvtx" in options)) or [Launch(metrics=metrics)]
        launches = list(_filtered(launches, options))[int(options.get("--launch-skip", 0)) :]
        if not (launches := launches[: int(options.get("--launch-count", len(launches)))]):
            print(_NO_KERNELS, end="")
            return
        write_report(path, launches, version=settings["version"], command=command)
    print(f"==PROF== Report: {path}")


def _printed(output, metrics, with_ranges):
    stack = []
    for number, line in enumerate(output.splitlines()):
        if found := re.fullmatch(r"launch (\S+) (.+)", line):
            yield Launch(found[2], float(found[1]), metrics, pushed=tuple(stack) * with_ranges)
        elif line.startswith("push "):
            stack.append((line.removeprefix("push "), number))
        elif line == "pop":
            stack.pop()


def _filtered(launches, options):
    name, _, numbers = options.get("--kernel-id", ":::").removeprefix("::").rpartition(":")
    pattern = (options.get("--kernel-name") or name).removeprefix("regex:")
    seen = {}
    for launch in launches:
        key = bool(re.search(pattern, launch.name)) if os.environ.get("NCU_COUNTS_TOGETHER") else launch.name
        seen[key] = seen.get(key, 0) + 1
        included = options.get("--nvtx-include")
        if included and not any(f"{name}/" in included for name, _ in launch.pushed):
            continue
        if re.search(pattern, launch.name) and re.fullmatch(numbers or ".*", str(seen[key])):
            yield launch
