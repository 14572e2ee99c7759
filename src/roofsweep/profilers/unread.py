"""The files of tools that roofsweep does not read, which are recognised only to say so, and what to do."""

import re
from typing import NamedTuple

from roofsweep.profilers.connection import SQLITE_MAGIC
from roofsweep.profilers.content import decode

_OWN_NUMBER = "or sweep the benchmark with `profiler: wall`, and rank it by what it prints with `metrics`"


class _Tool(NamedTuple):
    """A file is the tool's if one of its `signs` fits: a sign is patterns that must all be found in its start."""

    name: str
    signs: tuple[tuple[str, ...], ...]
    cure: str


_TOOLS = (
    _Tool(
        "nvprof",
        (
            (r"(?m)^==\d+== (NVPROF is profiling|Profiling (result|application):)",),
            (r"(?m)^ *Type +Time\(%\) +Time +Calls +Avg",),
            (r'(?m)^"Type","Time\(%\)","Time","Calls"|^"Start","Duration","Grid X"|^"Device","Kernel","Invocations"',),
            # Nsight Systems has tables of the same kinds, and calls its strings StringIds.
            (r"\ASQLite format 3", r'CREATE TABLE ["`]?StringTable\b', "CUPTI_ACTIVITY_KIND_"),
        ),
        "Profile again with its successors: `nsys profile` for times, or `ncu` for counters.",
    ),
    _Tool(
        "Triton's Proton",
        ((r"\A\s*\[\s*\{", r'"frame"\s*:\s*\{', r'"children"\s*:', r'"metrics"\s*:'),),
        "Sweep the kernel with `call: file.py:function`, or import a trace of PyTorch's profiler or Nsight Systems.",
    ),
    _Tool(
        "NVBench",
        ((r"\A\s*\{", r'"benchmarks"\s*:', r'"axes"\s*:', r'"states"\s*:'), (r"\ABenchmark,Device,Device Name,",)),
        f"Profile it with `nsys` or `ncu`, passing it `--profile`, {_OWN_NUMBER}.",
    ),
    _Tool(
        "Google Benchmark",
        (
            (r"\A\s*\{", r'"context"\s*:', r'"benchmarks"\s*:', r'"(real_time|num_cpus)"\s*:'),
            (r"(?m)^name,iterations,real_time,cpu_time|^Benchmark +Time +CPU +Iterations",),
        ),
        f"Profile the program with `nsys` or `rocprofv3`, {_OWN_NUMBER}.",
    ),
    _Tool(
        "Kernel Tuner",
        (
            (r"\A\s*\{", r'"tune_params_keys"\s*:'),
            (r"\A\s*\{", r'"configuration"\s*:', r'"invalidity"\s*:', r'"measurements"\s*:'),
        ),
        "Put its tunable parameters under `matrix` in a sweep file, and measure them with `roofsweep run`.",
    ),
)


def refusal(head: bytes) -> str | None:
    """Why a file that starts with `head` is not read, if it is one of these."""
    text = head.decode("latin-1") if head.startswith(SQLITE_MAGIC) else decode(head)
    for tool in _TOOLS:
        if any(all(re.search(pattern, text) for pattern in sign) for sign in tool.signs):
            return f"it comes from {tool.name}, whose files roofsweep does not read. {tool.cure}"
    return None
