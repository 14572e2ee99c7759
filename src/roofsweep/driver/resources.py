"""What a job asks of the scheduler: the sweep file's `resources`, in the terms that make Snakemake's plugin obey."""

import math
import re
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from roofsweep.driver import slurm
from roofsweep.model import Scalar
from roofsweep.profilers import collector_class
from roofsweep.study.jobs import PlannedJob

SAVED_GPUS = "roofsweep_saved_gpus"
"""Not a real resource: the number of a node's GPUs whose memory the job's profiler may save to the host."""

_GRES = re.compile(r"gpu(?::(?P<model>(?!\d+$)[^:,]+))?(?::(?P<count>\d+))?")
_PLUGINS_MODELS = re.compile(r"[\w.]+", re.ASCII)
_LAUNCHER = r"(?<![\w.-])(?:mpirun|mpiexec|srun)(?:\.\w+)?(?!\S)"
_RANKS = r"\s+(?:-n|--?np|--ntasks)[\s=]*(\d+)\b"
_IN_LAUNCHER = re.compile(rf"{_LAUNCHER}(?:.*?{_RANKS})?")
# In a whole command, only the options before the program are the launcher's.
_IN_COMMAND = re.compile(rf"{_LAUNCHER}(?:(?:\s+-\S+(?:\s+[^\s/-][^\s/]*)?)*?{_RANKS})?")
_MEMORY_RESOURCES = {"mem", "mem_mb", "mem_mib", "mem_mb_per_cpu"}
_LARGEST_GPU_GB = 192


class _Gpus(NamedTuple):
    model: str | None
    per_node: int
    total: int


def asked_of_scheduler(job: PlannedJob) -> dict[str, Scalar]:
    wants_one_gpu = job.stage != "build" and "gres" not in job.resources
    asked = ({"gpu": 1} if wants_one_gpu else {}) | job.resources
    if asked.get("gpu") == 0:
        asked = {key: value for key, value in asked.items() if key not in ("gpu", "gpu_model")}
    if "gpu_model" in asked:
        asked["gpu_model"] = str(asked["gpu_model"])  # the plugin fails on a number, such as 3090
    gpus = _gpus(asked)
    if job.stage != "build":
        _ask_for_ranks(asked, job, gpus)
    if _saves_gpu_memory(job) and gpus.total and not _MEMORY_RESOURCES & asked.keys():
        asked[SAVED_GPUS] = gpus.per_node
    if gpus.model and not _PLUGINS_MODELS.fullmatch(gpus.model):
        _ask_past_plugin(asked, gpus)
    return asked


def gpus_held(job: PlannedJob) -> int:
    """How many of its node's GPUs the job's programs get."""
    return int(job.resources.get("gpu", _gpus(job.resources).per_node or 1))


def memory_with_saved_gpus(asked: Mapping[str, Scalar], usual_mb: int) -> int:
    """Room for the GPUs' memory too, within their share of a node: Slurm refuses a job that asks for more than fits."""
    named = re.search(r"--gpus-per-node=([^:\s]+):", str(asked.get("slurm_extra", "")))
    model = _gpus(asked).model or (named[1] if named else None)
    size = re.search(r"(\d+)gb", model or "", re.IGNORECASE)
    gpus = int(asked[SAVED_GPUS])
    enough = usual_mb + gpus * 1024 * (int(size[1]) if size else _LARGEST_GPU_GB)
    return max(usual_mb, min(enough, gpus * (slurm.memory_per_gpu_mb(asked, model) or 0)))


def _gpus(resources: Mapping[str, Scalar]) -> _Gpus:
    """`gres` counts a node's GPUs, and `gpu` the job's."""
    nodes = max(int(resources.get("nodes", 1)), 1)
    if gres := _GRES.fullmatch(str(resources.get("gres", ""))):
        return _Gpus(gres["model"], int(gres["count"] or 1), int(gres["count"] or 1) * nodes)
    model = str(resources.get("gpu_model", "")) or None
    total = int(resources.get("gpu", bool(model)))
    return _Gpus(model, math.ceil(total / nodes), total)


def _ask_for_ranks(asked: dict[str, Scalar], job: PlannedJob, gpus: _Gpus) -> None:
    """Unless a job has `mpi`, the plugin runs it in a step of one task, and takes `tasks` to be for each GPU."""
    launches = [count for task in job.tasks for count in _IN_LAUNCHER.findall(" ".join(task.launcher))]
    launches += [count for task in job.tasks for count in _IN_COMMAND.findall(task.script or " ".join(task.argv))]
    if not launches and not asked.keys() & {"mpi", "tasks", "tasks_per_node", "tasks_per_gpu"}:
        return
    nodes = int(asked.get("nodes", 1))
    per_node = int(asked.pop("tasks_per_node", 0))
    launched = max((int(count or 0) for count in launches), default=0)
    by_gpus = int(asked.get("tasks_per_gpu", 0)) * gpus.total
    tasks = int(asked.get("tasks", 0)) or by_gpus or max(launched, (per_node or 1) * nodes)
    if per_node:
        _add_option(asked, f"--ntasks-per-node={per_node}")
    # The plugin refuses an MPI job of one task, but an empty `mpi` also keeps it from starting a step.
    asked |= {"tasks": tasks, "mpi": asked.get("mpi", "launcher") if tasks > 1 else ""}
    asked.setdefault("tasks_per_gpu", 0)


def _saves_gpu_memory(job: PlannedJob) -> bool:
    counting = (task for task in job.tasks if task.stage == "profile" and task.mode == "counters")
    return any(collector_class(task.profiler).saves_gpu_memory(task.options) for task in counting)


def _ask_past_plugin(asked: dict[str, Scalar], gpus: _Gpus) -> None:
    """The plugin takes no hyphen in a model's name, as in a100-80gb, so sbatch gets it as an option of its own."""
    for key in ("gpu", "gpu_model", *["gres"] * bool(_GRES.fullmatch(str(asked.get("gres"))))):
        asked.pop(key, None)
    _add_option(asked, f"--gpus-per-node={gpus.model}:{gpus.per_node}")
    # Left free, Slurm could spread the tasks over more nodes, each with that many GPUs.
    asked.setdefault("nodes", 1)
    if cpus := int(asked.pop("cpus_per_gpu", 0)):
        asked.setdefault("cpus_per_task", math.ceil(cpus * gpus.total / int(asked.get("tasks", 1))))


def _add_option(asked: dict[str, Scalar], option: str) -> None:
    asked["slurm_extra"] = f"{asked.get('slurm_extra', '')} {shlex.quote(option)}".strip()
