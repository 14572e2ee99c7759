"""What ncu's messages mean, and their cures. Standard library only."""

import re
import signal

from roofsweep.errors import ProgramError, RunError
from roofsweep.profilers.failures import KILLED_FOR_MEMORY, SHELL_SIGNAL_BASE, Failure, last_error, raise_known

DRIVER_CURE = (
    "Run on a machine or partition with an NVIDIA GPU, and check that `nvidia-smi` works there. In a container, pass "
    "the GPU in (`--gpus all`, `--nv`), and keep CUDA's `stubs` folder off LD_LIBRARY_PATH."
)
PERMISSION_CURE = (
    "Have an administrator set `options nvidia NVreg_RestrictProfilingToAdminUsers=0` in /etc/modprobe.d and reload "
    "the driver, or run as root (in a container, with `--cap-add SYS_ADMIN`)."
)
SAVED_MEMORY = (
    "To replay a kernel, ncu saves the GPU's memory to the host, so a counter run needs that much on top of the "
    "program's own. `replay_mode: application` saves nothing."
)
NO_KERNEL = (
    "No kernel matched: ncu profiled none. Check that the program launches one on this GPU, and loosen "
    "`kernels` and the NVTX filter. In `nvtx_include`, a push/pop range needs a trailing slash: `step/`."
)


# Causes come before their consequences: most are followed by "returned an error code" and "No kernels were profiled".
_FAILURES = (
    Failure(
        r"failed to connect to the CUDA driver|Driver could not be loaded",
        f"ncu found no NVIDIA driver. {DRIVER_CURE}",
        fatal=True,
    ),
    # This one names ERR_NVGPUCTRPERM too, though ncu does not know the cause.
    Failure(
        r"driver resource was unavailable or",
        "The GPU's counters are busy, or this user may not read them: ncu cannot tell which. Most often a monitor "
        "holds them: pause it with `dcgmi profile --pause`, or wait for the other profiler. If `roofsweep doctor` "
        f"finds no permission: {PERMISSION_CURE}",
        passing=True,
    ),
    Failure(
        r"ERR_NVGPUCTRPERM|does not have permission to (access|profile)",
        f"This user has no permission to read the GPU's performance counters. {PERMISSION_CURE}",
        fatal=True,
    ),
    Failure(
        r"driver is not compatible",
        "This ncu and the NVIDIA driver do not fit together. Use the ncu of the CUDA release that `nvidia-smi` names, "
        "with `profiler: {name: ncu, path: ...}`, or update the driver.",
        fatal=True,
    ),
    Failure(
        r"Profiling is not supported on",
        "This ncu cannot profile this GPU. Use a release that supports it: Pascal needs 2019.5, Volta an ncu of "
        "CUDA 12 or before, and Blackwell 2024.4 or later.",
    ),
    Failure(
        r"driver resource was unavailable",
        "The GPU's counters are busy: another tool holds them. Wait for the other profiler, or pause monitoring with "
        "`dcgmi profile --pause`.",
        passing=True,
    ),
    Failure(
        r"Failed to open(/create)? lock file|InterprocessLockFailed",
        "ncu cannot open its lock file, which another user may own. Have it removed, or set TMPDIR in `env`.",
    ),
    Failure(
        r"\b[Ll]ock(ing)? (the )?(GPU )?clock",
        "ncu could not lock the GPU's clocks, as happens on a MIG slice. Set `clock_control: none` under `profiler`.",
        fatal=True,
    ),
    Failure(
        r"Use --help for further details|is not supported with '|did not match any section",
        "ncu rejected its command line ({said}). Correct the options under `profiler`.",
    ),
    Failure(
        r"Failed to find metric",
        "This GPU lacks a metric that was asked for ({said}). `ncu --query-metrics` lists those that it has.",
    ),
    Failure(
        r"does not exist or is not an executable",
        "ncu could not start the program ({said}). Check `run`, and that `build` writes it there.",
    ),
    Failure(r"Unable to write to file", "ncu could not write its report ({said}). Check disk space and permissions."),
    Failure(
        r"Unexpected number of profiled kernels",
        "The program launched different kernels in each pass. Make it deterministic, or use `replay_mode: kernel`.",
    ),
    Failure(
        r"Unknown Error on device|UnknownError",
        "ncu itself failed ({said}), which need not be the kernel's fault. Check that this ncu fits the driver and "
        "that no other profiler or monitor uses the GPU. If memory is short, try `replay_mode: application`.",
    ),
    Failure(
        r"Failed to profile|LaunchFailed",
        "A kernel failed under the profiler ({said}). Run the program under compute-sanitizer. If it is sound, try "
        "`replay_mode: application`, which need not save and restore the GPU's memory.",
    ),
)
_PROGRESS = re.compile(r'==PROF== Profiling "(.*?)"(?: - (\d+))?(.*)')
_OWN_LINE = re.compile(r"==(PROF|ERROR|WARNING)==.*")
_CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGKILL)


def error_lines(output: str) -> list[str]:
    """Only ncu's own lines count, since the program may print anything. A launcher may put a rank before them."""
    return [line.strip() for line in re.findall(r"==ERROR== (.*)", output)]


def diagnose(output: str, status: int, may_be_idle: bool = False) -> None:
    errors = error_lines(output)
    raise_known(_FAILURES, errors)
    codes = re.findall(r"==ERROR== The application returned an error code \((-?\d+)\)", output)
    if other := [line for line in errors if not line.startswith("The application returned")]:
        raise RunError(f"ncu failed: {other[0]} Run the logged command by hand to see more.")
    if codes:
        raise ProgramError(_ending("The program", int(codes[0]), output, reported=True))
    if status:
        raise RunError(_ending("ncu or its launcher", status, output, reported=False))
    # Among several ranks, one that launches nothing is not a fault.
    is_idle = re.search(r"==(WARNING|PROF)== No kernels were profiled", output) and "==PROF== Report:" not in output
    if is_idle and not may_be_idle:
        raise RunError(NO_KERNEL)


def diagnose_timeout(output: str) -> None:
    """ncu ends a launch's line of progress with its number of passes."""
    if not (launches := list(_PROGRESS.finditer(output))):
        return
    name, number, progress = launches[-1].groups()
    is_slow = "taking more time than expected" in output[launches[-1].start() :]
    if "pass" not in progress and (is_slow or "nccl" in name.lower()):
        word = "nccl" if "nccl" in name.lower() else re.split(r"[<(]", name.removeprefix("void "))[0]
        raise RunError(
            f"It timed out, since ncu hung in the kernel {name[:100]}. One that waits for another kernel or rank, as "
            "NCCL's do, never ends under replay, and more time will not help. Name the kernels that you want with "
            f"`kernels: {{include: ...}}`, or leave this one out with `kernels: {{exclude: {word}}}`."
        )
    if int(number or 0):
        raise RunError(
            f"It timed out after ncu had profiled {int(number):,} launches. Profile fewer, with `count`, `include` or "
            "`range` under `kernels`, or raise `timeout`."
        )


def _ending(who: str, code: int, output: str, reported: bool) -> str:
    """ncu reports a signal by its bare number, so 11 may also be an exit status."""
    number = abs(code) % SHELL_SIGNAL_BASE
    crash = number in _CRASHES and (reported or not 0 < code < SHELL_SIGNAL_BASE)
    what = f"crashed with code {code} ({signal.Signals(number).name})" if crash else f"failed with exit status {code}"
    said = f': "{words}"' if (words := last_error(_OWN_LINE.sub("", output))) else ""
    if crash and number == signal.SIGKILL:
        return f"{who} {what}{said}. {KILLED_FOR_MEMORY} {SAVED_MEMORY}"
    return f"{who} {what}{said}. Run it without the profiler{', or under compute-sanitizer,' * crash} to find out why."
