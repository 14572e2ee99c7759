"""A stand-in for the `rocprof-compute` executable, for tests without a GPU.

It parses its command line as the chosen version does, starts the program once a pass, and leaves invented data where
that version would. The program may choose the data by printing a line for each launch:

    KERNEL <duration in ns> <name>

A line `PROCESS` starts those of a child process. A program that prints none gets the launches given to `install`.
The failure texts follow the messages in the sources of rocprof-compute, rocprofiler-sdk and rocminfo; they were not
recorded on a GPU.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

from tests.support.rocprof_files import CEILINGS, LAUNCHES, SYSTEM, Launch, write_database, write_workload

VERSIONS = tuple(f"3.{minor}.0" for minor in range(12))
COUNTER_PASSES = 3
FAILURES = {
    "no_driver": "ROCk module is NOT loaded, possibly no GPU devices\n"
    "{error} Cannot find a supported arch in rocminfo.",
    "unsupported": "{error} Cannot find a supported arch in rocminfo: gfx1100",
    "no_smi": "{error} No GPU detected. Unable to load amd-smi",
    "no_permission": "Unable to open /dev/kfd read-write: Permission denied\n"
    'user is not member of "render" group, the default DRM access group.\n'
    "{error} Cannot find a supported arch in rocminfo.",
    "busy": "W20260202 10:00:00.000000 ioctl.cpp:70] Device 2 has a profiler attached to it. "
    "PMC Counters may be inaccurate.\n{error} Profiling execution failed.",
    "crash": "{error} Memory access fault by GPU node-2 (Agent handle: 0x1) on address 0x0. Reason: Unknown.\n"
    "{error} Profiling execution failed.",
    "no_packages": "{error} The 'pandas>=1.4.3' package was not found in the current execution environment.",
    "no_locale": "{error} Please ensure that the 'en_US.UTF-8' locale is available on your system.",
    "no_kernels": "WARNING No GPU kernel data collected. The workload may not have dispatched any GPU kernels.",
    "analyze": "Traceback (most recent call last):\nModuleNotFoundError: No module named 'sqlalchemy'",
}
_ERROR = "\x1b[31m  ERROR\x1b[0m"
_SCHEMAS = {3: "1.0.0", 4: "1.1.0", 5: "1.3.0", 6: "1.3.0", 7: "1.4.0", 8: "2.0.0", 9: "2.2.0", 10: "2.2.0"}
_RANK_PAIRS = (
    ("SLURM_PROCID", "SLURM_NTASKS"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
)
_HARDWARE_BLOCKS = ("SQ", "SQC", "TA", "TD", "TCP", "TCC", "SPI", "CPC", "CPF")


def install(folder, version="3.7.0", launches=LAUNCHES, failure=None, failures=None, without=()):
    """Writes `folder/rocprof-compute` and returns its path. Installing again changes how it behaves.

    `failure` is a key of FAILURES, met by the first `failures` calls that can meet it (default: all). `without` names
    long options that this build lacks although its version has them.
    """
    settings = {"version": version, "launches": list(map(asdict, launches)), "failure": failure, "failures": failures}
    return write_tool(Path(folder, "rocprof-compute"), __name__, settings | {"without": list(without)})


def write_tool(tool, module, settings):
    """A script that calls `module`'s `main`, with its settings beside it."""
    tool.parent.mkdir(parents=True, exist_ok=True)
    tool.with_suffix(".json").write_text(json.dumps(settings))
    tool.with_suffix(".failed").unlink(missing_ok=True)
    root = str(Path(__file__).resolve().parents[2])
    code = f"import sys; sys.path.insert(0, {root!r}); from {module} import main; main()"
    python = shlex.join([sys.executable, "-S", "-P", "-c", code, str(tool.parent.resolve())])
    tool.write_text(f'#!/bin/sh\nexec {python} "$@"\n')
    tool.chmod(0o755)
    return tool


def calls(tool):
    """The arguments of each call so far."""
    log = tool.with_suffix(".calls")
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def main():
    folder, arguments = Path(sys.argv[1]), sys.argv[2:]
    with (folder / "rocprof-compute.calls").open("a") as log:
        log.write(json.dumps(arguments) + "\n")
    _Tool(folder).run(arguments)


def _stop(message):
    print(f"{_ERROR} {message}")
    sys.exit(1)


class _Tool:
    def __init__(self, folder):
        self.folder = folder
        self.settings = json.loads((folder / "rocprof-compute.json").read_text())
        self.minor = int(self.settings["version"].split(".")[1])

    def run(self, arguments):
        self.fail("no_packages", "no_locale")
        given = self.parser().parse_args(arguments)
        (self.profile if given.mode == "profile" else self.analyze)(given)

    def meets(self, *kinds):
        if self.settings["failure"] not in kinds:
            return False
        with (self.folder / "rocprof-compute.failed").open("a") as tally:
            tally.write(".")
            met = tally.tell() <= (self.settings["failures"] or sys.maxsize)
        if met:
            print(FAILURES[self.settings["failure"]].format(error=_ERROR))
        return met

    def fail(self, *kinds):
        if self.meets(*kinds):
            sys.exit(1)

    def parser(self):
        style = {"formatter_class": argparse.RawTextHelpFormatter, "allow_abbrev": False}
        parser = argparse.ArgumentParser(prog="tool", **style)
        banner = (
            f"{'-' * 40}\nrocprofiler-compute version: {self.settings['version']} (release)\nGit revision:     0000000"
        )
        parser.add_argument("-v", "--version", action="version", version=f"{banner}\n{'-' * 40}")
        modes = parser.add_subparsers(dest="mode", required=True)
        profile, analyze = (
            modes.add_parser(mode, usage=f"rocprof-compute {mode} ...", **style) for mode in ("profile", "analyze")
        )
        for mode, first, last, flags, settings in (
            (profile, 0, 99, "-n --name", {"required": self.minor <= 4}),
            (profile, 0, 6, "-p --path", {}),
            (profile, 5, 9, "--output-directory", {}),
            (profile, 10, 99, "-d --output-directory", {}),
            (profile, 0, 99, "-k --kernel", {"nargs": "+"}),
            (profile, 0, 9, "-d --dispatch", {"nargs": "+"}),
            (profile, 10, 99, "--kernel-iteration-range", {"nargs": "+", "dest": "dispatch"}),
            (profile, 0, 1, "-b --block", {"nargs": "+", "choices": _HARDWARE_BLOCKS}),
            (profile, 2, 99, "-b --block", {"nargs": "+"}),
            (profile, 3, 99, "--set", {}),
            (profile, 0, 99, "--roof-only", {"action": "store_true"}),
            (profile, 0, 99, "--no-roof", {"action": "store_true"}),
            (profile, 0, 99, "--device", {"type": int}),
            (profile, 1, 2, "--format-rocprof-output", {"choices": ("csv", "json")}),
            (profile, 3, 8, "--format-rocprof-output", {"choices": ("csv", "rocpd")}),
            (profile, 5, 99, "--iteration-multiplexing", {"nargs": "?", "choices": ("kernel", "kernel_launch_params")}),
            (profile, 5, 99, "--no-native-tool", {"action": "store_true"}),
            (analyze, 0, 99, "-p --path", {"required": True}),
            (analyze, 0, 99, "--max-stat-num", {"type": int, "default": 10}),
            (analyze, 3, 99, "--output-format", {"choices": ("stdout", "txt", "csv", "db")}),
            (analyze, 3, 99, "--output-name", {}),
        ):
            if first <= self.minor <= last and flags.split()[-1] not in self.settings["without"]:
                blank = {} if "action" in settings else {"metavar": "_"}
                mode.add_argument(
                    *flags.split(), help="\t\t\tNot with\n\t\t\t--set or --bench-only.", **blank, **settings
                )
        profile.add_argument("remaining", nargs=argparse.REMAINDER)
        return parser

    def profile(self, given):
        option = vars(given).get
        if sum(map(bool, (option("block"), option("set"), option("roof_only")))) > 1:
            _stop("--block, --set, and --roof-only are mutually exclusive options.")
        self.fail("no_driver", "unsupported", "no_smi", "no_permission")
        folder, program = self.workload_folder(given), self.program(given.remaining[1:])
        if self.minor >= 8 and folder.exists() and any(folder.iterdir()):
            _stop(f"{folder} is not empty. Use --overwrite.")
        shutil.rmtree(folder, ignore_errors=True)
        system = SYSTEM | {"command": " ".join(program)}
        write_workload(folder, (), system=system, ceilings=None)
        (folder / "log.txt").write_text(f"INFO Rocprofiler-Compute version: {self.settings['version']}\n")
        self.fail("busy", "crash")
        is_rocpd = (option("format_rocprof_output") or ("rocpd" if self.minor >= 5 else "csv")) == "rocpd"
        is_brief = option("set") == "launch_stats" or option("block") in (["7.1"], ["TD"])
        for _ in range(1 if is_brief or option("iteration_multiplexing") else COUNTER_PASSES):
            processes = [own for each in self.execute(program) if (own := self.filtered(each, given))]
            with (folder / "log.txt").open("a") as log:
                log.write("INFO [profiling] Current input file: pmc_perf.txt\n")
                for pid in range(len(processes) * is_rocpd):
                    log.write(f"INFO |-> [rocprofiler-sdk] E1 Opened result file: out/pmc_1/{pid}_results.db\n")
        keeps_one = is_rocpd and self.minor < 5
        if keeps_one and not processes:
            sys.exit("Traceback (most recent call last):\nIndexError: list index out of range")
        launches = [launch for process in processes[: 1 if keeps_one else None] for launch in process]
        if self.meets("no_kernels") or not launches:
            return
        layout = "results.gz" if self.minor >= 9 else "results" if self.minor >= 6 else "long" if is_rocpd else "wide"
        ceilings = None if given.no_roof else CEILINGS
        write_workload(folder, launches, layout, system, ceilings, only="SQ_WAVES" if is_brief else None)
        if self.minor >= 2:
            config = {"format_rocprof_output": "rocpd" if is_rocpd else "csv", "dispatch": given.dispatch}
            config["iteration_multiplexing"] = vars(given).get("iteration_multiplexing")
            (folder / "profiling_config.yaml").write_text(json.dumps(config))
        (folder / "stand-in.json").write_text(json.dumps([list(map(asdict, launches)), system, ceilings, is_rocpd]))

    def workload_folder(self, given):
        option = vars(given).get
        named = option("output_directory") or option("path")
        folder = Path(named or f"workloads/{given.name}/MI300X_A1").absolute()
        if ".." in str(folder):
            _stop("Access denied. Cannot access parent directories in path (i.e. ../)")
        ranks = [os.environ[rank] for rank, size in _RANK_PAIRS if rank in os.environ and size in os.environ]
        return folder / ranks[0] if ranks and self.minor >= 5 else folder

    def program(self, words):
        if not words or not shutil.which(words[0]):
            _stop(f"Your command {' '.join(words[:1])} doesn't point to a executable. Please verify.")
        if self.minor >= 5 and Path(words[0]).name in ("mpirun", "mpiexec", "srun", "orterun"):
            _stop("The workload cannot be an MPI launcher.")
        return words if self.minor >= 8 else shlex.split(" ".join(words))

    def execute(self, program):
        """The launches of each process."""
        env = os.environ | ({"LD_LIBRARY_PATH": "/opt/rocm/lib", "LD_PRELOAD": "libm.so.6"} if self.minor == 3 else {})
        done = subprocess.run(
            program, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
        )
        for line in done.stdout.splitlines():
            print(f"   INFO    |-> [rocprofiler-sdk] {line}")
        if done.returncode:
            _stop("Profiling execution failed.")
        printed = [re.findall(r"^KERNEL (\d+) (.+)$", own, re.MULTILINE) for own in done.stdout.split("\nPROCESS\n")]
        launches = [[replace(Launch(), name=name, duration_ns=int(ns)) for ns, name in own] for own in printed]
        return launches if any(launches) else [[Launch(**fields) for fields in self.settings["launches"]]]

    def filtered(self, launches, given):
        turns, kept = Counter(), []
        bounds = [int(bound) for bound in given.dispatch[0].split(":")] if given.dispatch else [0, sys.maxsize]
        for launch in launches:
            turn = turns[launch.name] + (self.minor >= 5)
            turns[launch.name] += 1
            in_range = bounds[0] <= turn < bounds[-1] + (self.minor >= 5 or len(bounds) == 1)
            names = map(re.escape if self.minor < 2 else str, given.kernel or ())
            if in_range and re.search("|".join(names), launch.name):
                kept.append(launch)
        return kept

    def analyze(self, given):
        self.fail("analyze")
        recorded = Path(given.path) / "stand-in.json"
        if not recorded.exists():
            _stop("No profiling data found.")
        launches, system, ceilings, is_rocpd = json.loads(recorded.read_text())
        if not is_rocpd or vars(given).get("output_format") != "db":
            _stop("Creation of analysis database is only supported for profiling data with rocpd output format.")
        if not re.fullmatch(r"[A-Za-z0-9_-]+", given.output_name):
            _stop("Analysis output name must contain only alphanumeric characters, underscores or hyphens.")
        path = Path("analysis" if self.minor >= 11 else ".") / f"{given.output_name}.db"
        if path.exists():
            _stop(f"Analysis output file {path} already exists.")
        path.parent.mkdir(exist_ok=True)
        workloads = {"/".join(Path(given.path).parts[-2:]): [Launch(**fields) for fields in launches]}
        schema = _SCHEMAS.get(self.minor, "3.0.0")
        write_database(path, workloads, schema, system, ceilings, self.settings["version"], given.max_stat_num)
        print(f"\x1b[33mWARNING\x1b[0m Created file: {path}")
