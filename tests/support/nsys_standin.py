"""A stand-in for the nsys executable, for tests on machines without a GPU. Its numbers are invented.

It answers the probe, rejects what that release would reject, really runs the program and leaves a report and its
export, which hold the environment as real ones do. The program may print, a line each:

    launch DURATION_NS KERNEL NAME      a launch; a program that prints none has one of `scale`
    graph DURATION_NS KERNEL NAME       a launch from a CUDA graph
    push NAME, pop                      the ends of an NVTX range
    device N, process PID               where the launches that follow are made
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

from tests.support.nsys_exports import GPU, PID, Launch, Range, write_export

ROOT = Path(__file__).resolve().parents[2]

FAILURES = ("no-kernels", "no-driver", "newer-driver", "elsewhere", "unfinished", "cut", "dropped", "crash", "broken")
"""`crash` is the program's, and `broken` is of nsys itself, before the program starts."""

_NO_EVENTS = (2, "No CUDA events collected. Does the process use CUDA?")
_DIAGNOSTICS = {
    "no-kernels": _NO_EVENTS,
    "no-driver": _NO_EVENTS,
    "newer-driver": (2, "Installed CUDA driver version (13.3) is not supported by this build of Nsight Systems."),
    "dropped": (2, "CUPTI dropped 12 records. Some CUPTI events might be missing."),
}
# Each flag's first release. That of the last is a guess: 2026.1's copy inside Nsight Compute lacks it.
_FLAGS = {
    **dict.fromkeys(("--output", "--trace", "--sample", "--cpuctxsw", "--force-overwrite", "--export"), "2020"),
    **dict.fromkeys(("--capture-range", "--wait"), "2020"),
    "--cuda-graph-trace": "2022.2",
    "--discard-environment": "2026.2",
}
_MAGIC = b"NVIDIA Tegra Profiler Report "


def install(folder, *, version="2026.1.0.0", report=None, failure=None, failures=None):
    """Writes `folder/nsys` and returns its path.

    - `report`, a SQLite export, is copied to where nsys is told to write, in place of what the program printed.
    - `failure`, one of FAILURES, is replayed in the first `failures` runs (by default in all).
    """
    assert failure in (None, *FAILURES)
    folder = Path(folder).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    settings = {"version": version, "report": report and str(report), "failure": failure, "failures": failures}
    (folder / "nsys.json").write_text(json.dumps(settings))
    paths = [str(ROOT), str(ROOT / "src")]
    start = f"import sys; sys.path[:0] = {paths!r}; from {__name__} import main; sys.exit(main())"
    path = folder / "nsys"
    python = shlex.join([sys.executable, "-IS", "-c", start, str(folder)])
    # The shell answers the probe, in a fraction of the time that Python takes to start.
    probe = {
        "--version": f"NVIDIA Nsight Systems version {version}",
        "profile --help": "\n".join(f"\t{flag}=" for flag in _flags(version)),
    }
    answers = "".join(f"'{asked}') echo {shlex.quote(answer)}; exit;;\n" for asked, answer in probe.items())
    path.write_text(f'#!/bin/sh\ncase "$*" in\n{answers}esac\nexec {python} "$@"\n')
    path.chmod(0o755)
    return path


def runs(nsys):
    """The arguments of every profiling run that the stand-in at this path was given."""
    log = Path(nsys).with_name("nsys-runs.jsonl")
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def main():
    folder, *arguments = sys.argv[1:]
    settings = json.loads(Path(folder, "nsys.json").read_text())
    if arguments[0] == "export":
        return _export(Path(arguments[-1]), Path(arguments[arguments.index("-o") + 1]))
    options, program = _parse(arguments[1:], _flags(settings["version"]))
    earlier = len(runs(Path(folder, "nsys")))
    with Path(folder, "nsys-runs.jsonl").open("a") as log:
        log.write(json.dumps(arguments) + "\n")
    failure = settings["failure"] if settings["failures"] is None or earlier < settings["failures"] else None
    if failure == "broken":
        return "Connection to Agent lost. This is most likely a bug."
    if not shutil.which(program[0]):
        return f"Executable '{program[0]}' not found in current directory or standard search paths"
    done = subprocess.run(program, stdout=subprocess.PIPE, text=True, errors="replace")
    print(f"{done.stdout}Collecting data...\nGenerating '/tmp/nsys-report-0000.qdstrm'")
    _leave_report(options, settings["report"], failure, done.stdout)
    return 139 if failure == "crash" else done.returncode if done.returncode >= 0 else 128 - done.returncode


def _flags(version):
    return [flag for flag, since in _FLAGS.items() if since <= version]


def _parse(arguments, flags):
    options, rest = {}, list(arguments)
    while rest and rest[0].startswith("-"):
        word = rest.pop(0)
        flag, sign, value = {"-o": "--output", "-t": "--trace"}.get(word, word).partition("=")
        if flag not in flags:
            sys.exit(f"unrecognised option '{word}'\n\nusage: nsys profile [<args>] [application]")
        if flag in options:
            sys.exit(f"option '{flag}' cannot be specified more than once")
        options[flag] = value if sign else rest.pop(0)
    return options, rest


def _export(report, exported):
    """The stand-in's report is its export behind the real one's first words."""
    content = report.read_bytes().removeprefix(_MAGIC)
    if not content.startswith(b"SQLite"):
        return f"Exportation error: Version not supported: {content.decode()}"
    exported.write_bytes(content)
    return 0


def _leave_report(options, given, failure, output):
    macros = {"%%": "%", "%h": socket.gethostname(), "%p": str(os.getpid())}
    stem = re.sub("%.", lambda found: macros[found[0]], options["--output"])
    report, exported = Path(f"{stem}.nsys-rep"), Path(f"{stem}.sqlite")
    if failure == "elsewhere":
        print(f"Failed to create '{report}': Permission denied.\nGenerated:\n\t/tmp/nsys-report-0000.nsys-rep")
        return
    if failure == "unfinished":
        Path(f"{stem}.qdstrm").touch()
        print(f"Importer error status: The importer timed out\nGenerated:\n\t{stem}.qdstrm")
        return
    if given:
        shutil.copyfile(given, exported)
    else:
        launches, ranges = _printed(output, nodes=options.get("--cuda-graph-trace") == "node")
        more = {"DIAGNOSTIC_EVENT": [_DIAGNOSTICS[failure]]} if failure in _DIAGNOSTICS else {}
        if failure in ("no-kernels", "no-driver", "newer-driver"):
            launches = []
        if failure == "newer-driver":
            more |= {"StringIds": [(10**6, "cudaLaunchKernel")], "CUPTI_ACTIVITY_KIND_RUNTIME": [(1, 2, 3, 4, 10**6)]}
        gpus = [(device, *GPU[1:]) for device in {launch.device for launch in launches}]
        environment = None if options.get("--discard-environment") == "true" else os.environ
        write_export(exported, launches, ranges, environment=environment, gpus=gpus, **more)
    report.write_bytes(_MAGIC + exported.read_bytes())
    if failure == "cut":
        exported.write_bytes(exported.read_bytes()[:5000])
    for step, path in enumerate((report, exported), 1):
        print("".join(f"\r[{step}/2] [{pct}%] {path.name}" for pct in range(0, 101, 5)))
    print(f"Generated:\n\t{report}\n\t{exported}")


def _printed(output, nodes):
    launches, ranges, opened, clock = [], [], [], 0
    place = {"device": 0, "process": PID}
    for word, rest in re.findall(r"^(launch|graph|push|pop|device|process)(?: (.+))?$", output, re.MULTILINE):
        clock += 10
        if word in place and rest.isdigit():
            place[word] = int(rest)
        elif word == "push":
            opened.append((rest, clock))
        elif word == "pop":
            ranges.append(Range(*opened.pop(), clock, place["process"]))
        elif word in ("launch", "graph"):
            duration, name = rest.split(" ", 1)
            name = name if nodes or word == "launch" else None
            launches.append(Launch(name, round(float(duration)), clock, pid=place["process"], device=place["device"]))
            clock += launches[-1].duration_ns
    return launches or [Launch()], ranges
