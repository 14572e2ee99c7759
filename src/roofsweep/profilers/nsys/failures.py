"""What the messages of nsys mean, in its output and in its reports, and their cures. Standard library only."""

import re
import signal
from collections.abc import Sequence

from roofsweep.errors import ProgramError, RunError
from roofsweep.profilers.failures import SHELL_SIGNAL_BASE, Failure, raise_if_program_failed, raise_known

NEWER_CURE = "Use a newer Nsight Systems: put it on PATH, or name it with `profiler: {name: nsys, path: ...}`."
NEWER_DRIVER = re.compile(r"Installed CUDA driver version \([\d.]+\) is not supported by this build")
LOST_RECORDS = re.compile(
    r"CUPTI dropped [1-9]|incomplete CUPTI events dropped: [1-9]|Some CUPTI events might be missing"
    r"|Could not parse [1-9]\d* CUPTI activity records"
)
LOST_CURE = "Have the program synchronise with the GPU before it ends or stops the profiler, or trace less."

_SPACE_CURE = "Check the free space and permissions of the results folder and of TMPDIR."
_MOST_QUOTED = 3
_NO_PROGRAM = re.compile(r"Executable '.*' not found in current directory.*|No such file or directory: \S.*")
_ELSEWHERE = Failure(
    r"(?P<said>Failed to create '.*\.(nsys-rep|qdrep|qdstrm|sqlite)': .*?)\.?$",
    f"nsys could not write its report where it was told to ({{said}}), and may have left it in TMPDIR. {_SPACE_CURE}",
)
_UNFINISHED = (
    Failure(
        r"(?P<said>Importer error status: .*|Unable to retrieve the importer version.*)",
        f"nsys could not finish its report ({{said}}). {_SPACE_CURE} If they are in order: {NEWER_CURE}",
    ),
    Failure(
        r"(?P<said>Export(ation)? (error|failed): .*)", f"nsys could not export its report ({{said}}). {_SPACE_CURE}"
    ),
)
_REJECTED = Failure(
    r"(?P<said>unrecognised option .*|Illegal .*argument.*|option .*(is ambiguous|more than once).*)",
    "nsys rejected its command line ({said}). Correct `args` under `profiler`.",
)


def diagnose(output: str, status: int) -> None:
    """The program may print anything, so its status is its own only if nsys went on to list the files that it made."""
    lines = output.splitlines()
    ran = any(re.search(r"Generating '.*\.qdstrm'|Generated:$", line) for line in lines)
    if ran and status:
        _raise_program_failure(output, status)
    if not ran and status:
        if missing := _NO_PROGRAM.search(output):
            cure = "Check `run`, and that `build` writes it there."
            raise ProgramError(f"nsys could not start the program ({missing[0].strip()}). {cure}")
        raise_known([_REJECTED], lines)
        said = next((line.strip() for line in lines if line.strip()), "it printed nothing")
        raise RunError(
            f"nsys or its launcher failed with exit status {status} before it wrote a report ({said[:200]}). "
            "Run the logged command by hand to see more."
        )
    raise_known([_ELSEWHERE, *_UNFINISHED], lines)


def why_no_kernels(diagnostics: Sequence[str]) -> str:
    """What follows "it holds no kernel launches". Healthy traces warn of much, so only words on CUDA are quoted."""
    if found := next(filter(None, map(NEWER_DRIVER.search, diagnostics)), None):
        return f"nsys said '{found[0]}'. {NEWER_CURE}"
    on_cuda = dict.fromkeys(" ".join(line.split())[:200] for line in diagnostics if re.search("CUDA|CUPTI", line))
    said = f"nsys said '{' '.join(list(on_cuda)[:_MOST_QUOTED])}' " if on_cuda else ""
    return (
        f"{said}Check that `nvidia-smi` works where the program runs, that the program launches a kernel and ends "
        "normally, that `--trace` includes cuda, and that no other profiler runs inside it."
    )


def _raise_program_failure(output: str, status: int) -> None:
    own, _, after = re.sub(r"(?m)^.*Collecting data\.\.\.$", "", output).partition("Generating '")
    raise_known([_ELSEWHERE, *_UNFINISHED], after.splitlines())
    crashed = 0 < status - SHELL_SIGNAL_BASE <= signal.SIGSYS
    cure = "Run it without the profiler to find the fault."
    raise_if_program_failed(SHELL_SIGNAL_BASE - status if crashed else status, cure, own)
