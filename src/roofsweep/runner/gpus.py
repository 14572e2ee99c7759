"""The GPUs that this process may use."""

import re
import shutil
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_NVIDIA_SMI_TIMEOUT_S = 30


class Gpus(NamedTuple):
    """To select some of these GPUs, set `variable` to their `ids`."""

    vendor: str
    variable: str
    ids: list[str]


def _count_nvidia(env: Mapping[str, str]) -> int:
    if program := shutil.which("nvidia-smi", path=env.get("PATH")):
        with suppress(OSError, subprocess.TimeoutExpired):
            listing = subprocess.run([program, "-L"], env=env, capture_output=True, timeout=_NVIDIA_SMI_TIMEOUT_S)
            return len(re.findall(rb"(?m)^GPU \d+:", listing.stdout))
    return len(list(Path("/dev").glob("nvidia[0-9]*")))


def _count_amd(env: Mapping[str, str]) -> int:
    count = 0
    for node in Path("/sys/class/kfd/kfd/topology/nodes").glob("*/properties"):
        with suppress(OSError):
            count += bool(re.search(r"simd_count [1-9]", node.read_text()))
    return count


def _count_intel(env: Mapping[str, str]) -> int:
    """At most one: integrated and discrete GPUs look alike here, so several count only if the user lists them."""
    vendors = Path("/sys/class/drm").glob("renderD*/device/vendor")
    return any(vendor.read_text().strip() == "0x8086" for vendor in vendors)


# HIP's variable numbers the GPUs that ROCr's leaves, so it is the one to narrow if both are set.
_VENDORS: dict[str, tuple[tuple[str, ...], Callable[[Mapping[str, str]], int]]] = {
    "NVIDIA": (("CUDA_VISIBLE_DEVICES",), _count_nvidia),
    "AMD": (("HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"), _count_amd),
    "Intel": (("ZE_AFFINITY_MASK",), _count_intel),
}
VISIBILITY_VARIABLES = tuple(variable for variables, _ in _VENDORS.values() for variable in variables)


def visible_gpus(env: Mapping[str, str], vendor: str | None = None) -> Gpus | None:
    """The GPUs of `vendor`, or of the first vendor that has any."""
    for name, (variables, count) in _VENDORS.items():
        if vendor not in (None, name):
            continue
        variable = next((variable for variable in variables if variable in env), variables[0])
        listed = env[variable].replace(",", " ").split() if variable in env else map(str, range(count(env)))
        if ids := [gpu for gpu in dict.fromkeys(listed) if gpu not in ("-1", "NoDevFiles")]:
            return Gpus(name, variable, ids)
    return None
