"""A stand-in for the `rocprofv3` executable, for tests without a GPU.

It starts the program once and leaves invented files where the chosen release of ROCm would. As under the stand-in for
rocprof-compute, the program may choose the data by printing `KERNEL <duration in ns> <name>` for each launch, and one
that prints none gets the launches given to `install`. `Recorded.play` has the lines for ranges, devices and graphs.
A line `PROCESS` starts the records of a child process, and `PROCESS killed` those of one that never writes them.

The failure texts follow the sources of rocprofiler-sdk and HIP; they were not recorded on a GPU.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.rocprof_files import LAUNCHES
from tests.support.rocprof_standin import calls, write_tool
from tests.support.rocprofv3_files import FIRST_TIMESTAMP, Recorded

__all__ = ["calls", "install"]

VERSIONS = {"6.2": None, "6.4": None, "7.0": "1.0.0", "7.2": "1.1.0"}
FAILURES = {
    "no_driver": "HIP error: no ROCm-capable device is detected",
    "no_permission": "Unable to open /dev/kfd read-write: Permission denied",
    "no_library": "Fatal error: Failed to resolve path. '/opt/rocm/lib/librocprofiler-sdk.so' does not exist",
    "two_copies": "F20260202 10:00:00.000000 41 registration.cpp:99] ROCPROFILER_REGISTER_LIBRARY is already set",
    "busy": "E20260202 10:00:00.000000 41 tool.cpp:99] Context has a conflict with another context",
    "crash": "*** Aborted at 1770000000 (unix time) ***\nPC: @     0x7f0000000000 rocprofiler::tool::write_rocpd()",
    "no_kernels": "",
}


def install(folder, version="7.2", launches=LAUNCHES, failure=None, failures=None):
    """Writes `folder/rocprofv3` and returns its path. Installing again changes how it behaves.

    `failure` is a key of FAILURES, met by the first `failures` runs (default: all).
    """
    script = "".join(f"KERNEL {launch.duration_ns} {launch.name}\n" for launch in launches)
    settings = {"version": version, "script": script, "failure": failure, "failures": failures}
    return write_tool(Path(folder, "rocprofv3"), __name__, settings)


def main():
    folder, arguments = Path(sys.argv[1]), sys.argv[2:]
    with (folder / "rocprofv3.calls").open("a") as log:
        log.write(json.dumps(arguments) + "\n")
    settings = json.loads((folder / "rocprofv3.json").read_text())
    split = arguments.index("--") if "--" in arguments else len(arguments)
    given = _parser(settings["version"]).parse_args(arguments[:split])
    if settings["failure"]:
        with (folder / "rocprofv3.failed").open("a") as tally:
            tally.write(".")
            if tally.tell() <= (settings["failures"] or sys.maxsize):
                print(FAILURES[settings["failure"]])
                sys.exit(settings["failure"] != "no_kernels")
    try:
        done = subprocess.run(arguments[split + 1 :], stdout=subprocess.PIPE, text=True, errors="replace")
    except OSError as error:
        sys.exit(f'  File "/opt/rocm/bin/rocprofv3", line 1, in run\n  File "os", line 1, in _execvpe\n{error!r}')
    print(done.stdout, end="", flush=True)
    _record(done.stdout if re.search(r"^KERNEL \d+ ", done.stdout, re.M) else settings["script"], given, settings)
    if done.returncode < 0:
        os.kill(os.getpid(), -done.returncode)
    sys.exit(done.returncode)


def _parser(version):
    parser = argparse.ArgumentParser(prog="rocprofv3", allow_abbrev=False)
    for flag in ("--kernel-trace", "--marker-trace", "--hip-runtime-trace", "--memory-copy-trace", "--stats"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("-d", "--output-directory", default=".")
    parser.add_argument("-o", "--output-file", default="%hostname%/%pid%")
    parser.add_argument("--output-format", choices=("csv", "json", "rocpd")[: 3 if VERSIONS[version] else 2])
    if VERSIONS[version]:
        parser.formatter_class = argparse.RawTextHelpFormatter
        about = f"         version: {VERSIONS[version]}\n    rocm_version: {version}.0"
        parser.add_argument("--version", action="version", version=about)
    return parser


def _record(script, given, settings):
    now, pieces = FIRST_TIMESTAMP, re.split(r"^PROCESS\b(.*)$", script, flags=re.M)
    for child, (fate, own) in enumerate(zip(["", *pieces[1::2]], pieces[::2], strict=True)):
        recorded = Recorded(os.getpid() + child, now, environment=dict(os.environ)).play(own)
        now = recorded.now
        if os.environ.get("ROCPROF_TRUNCATE_KERNELS"):
            recorded.launches = [(name.partition("(")[0], *rest) for name, *rest in recorded.launches]
        recorded.ranges *= given.marker_trace
        recorded.calls *= given.hip_runtime_trace
        recorded.copies *= given.memory_copy_trace
        if fate:
            waiting = Path(os.environ.get("ROCPROF_TMPDIR", "."), ".rocprofv3")
            waiting.mkdir(parents=True, exist_ok=True)
            (waiting / f"1-{recorded.pid}-kernel_trace.dat").write_text(own)
        elif recorded.launches and given.kernel_trace:
            name = given.output_file.replace("%hostname%", recorded.host).replace("%pid%", str(recorded.pid))
            kind = "csv-6.2" if settings["version"] == "6.2" else given.output_format
            written = recorded.write(Path(given.output_directory, name), kind)
            print(f"E20260202 10:00:00.000000 41 output_stream.cpp:99] Opened result file: {written}", flush=True)
