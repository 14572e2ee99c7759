"""What Snakemake's Slurm plugin leaves undone. With any other executor, nothing happens here."""

import re
import subprocess
import time
from collections.abc import Mapping
from functools import cache
from types import SimpleNamespace
from typing import Any

from roofsweep.model import Scalar

_ANSWER_S = 30
_POLL_S = 0.5
# A node keeps some of its memory for itself.
_USABLE = 0.9
_GPUS = re.compile(r"(?:^|,)gpu(?::(?P<model>[^:,(]+))?:(?P<count>\d+)")


def stop_awaiting_polls(executor: Any) -> None:
    """Having cancelled its jobs, the plugin would wait for its next poll, up to three minutes away."""
    if _job_name(executor):
        executor.wait_thread = SimpleNamespace(join=lambda: None)


def cancel_jobs(executor: Any, patience_s: float) -> None:
    """Cancels the jobs and waits for their end. The plugin misses those that it was just submitting or polling."""
    if name := _job_name(executor):
        _ask("scancel", f"--name={name}")
        deadline = time.monotonic() + patience_s
        while _ask("squeue", "--noheader", "--format=%i", f"--name={name}") and time.monotonic() < deadline:
            time.sleep(_POLL_S)


def memory_per_gpu_mb(resources: Mapping[str, Scalar], model: str | None) -> int | None:
    """One GPU's share of the host memory, on the poorest node that the job may get. None if Slurm does not say."""
    wanted = str(resources.get("slurm_partition", "")).split(",")
    shares = []
    for partition, memory, gres in _nodes():
        is_wanted = partition.rstrip("*") in wanted if any(wanted) else partition.endswith("*")
        gpus = list(_GPUS.finditer(gres))
        if is_wanted and any(model in (None, gpu["model"]) for gpu in gpus):
            shares.append(int(_USABLE * int(memory) / max(sum(int(gpu["count"]) for gpu in gpus), 1)))
    return min(shares, default=None)


@cache
def _nodes() -> list[tuple[str, str, str]]:
    return re.findall(r"(?m)^(\S+) (\d+) (\S+)$", _ask("sinfo", "--noheader", "--exact", "--format=%P %m %G"))


def _job_name(executor: Any) -> str | None:
    """The plugin gives all the jobs of one run the same random name."""
    is_slurm = type(executor).__module__ == "snakemake_executor_plugin_slurm"
    return getattr(executor, "run_uuid", None) if is_slurm else None


def _ask(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_ANSWER_S).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""
