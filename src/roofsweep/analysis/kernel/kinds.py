"""Kernels whose counters do not mean what they seem to: debug builds, and those that wait for other devices."""

import re
from collections.abc import Mapping

# With `nvcc -G`, copies were 36% to 72% of the instructions, and in optimised code up to 37%, but only in kernels so
# small that the compiler knows the space of every pointer.
DEBUG_SIGNS = {"move_pct": 35, "generic_access_pct": 50}

_LIBRARIES = re.compile(r"(?<![a-z])(nccl|rccl|msccl|oneccl|nvshmem|rocshmem|deep_ep)", re.IGNORECASE)
_COLLECTIVES = re.compile(
    r"(?<!block)(?<!warp)(?<![sm])all(reduce|gather)|all(to|2)all|reducescatter|crossdevicereduce"
    r"|(intranode|internode(ll)?|a2a|(^|::)ep)(::)?(notify|dispatch|combine|cachednotify)|dispatchcombine"
)


def is_debug_build(signals: Mapping[str, float]) -> bool:
    return all(signals.get(name, 0.0) >= least for name, least in DEBUG_SIGNS.items())


def communicates(kernel: str) -> bool:
    """Judges by the kernel's own name, since its arguments' types may name a library whose work it does not do."""
    name = re.split(r"[<(]", kernel.replace("(anonymous namespace)", "").removeprefix("void "))[0]
    return bool(_LIBRARIES.search(name) or _COLLECTIVES.search(name.lower().replace("_", "")))
