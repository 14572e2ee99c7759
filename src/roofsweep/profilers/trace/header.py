"""What a trace's top-level keys say of the device and the tracer. Every one of them is optional."""

import re
from typing import Any

from roofsweep.model import Profile
from roofsweep.profilers.trace.fields import number

_TRACERS = {
    "cupti_version": ("CUPTI", "NVIDIA"),
    "roctracer_version": ("roctracer", "AMD"),
    "rocprofiler-sdk_version": ("rocprofiler-sdk", "AMD"),
}
_VENDORS = {"NVIDIA": r"NVIDIA|Tesla|GeForce|Quadro", "AMD": r"AMD|Radeon", "Intel": r"Intel"}
_CPU = re.compile(r"\b(CPU|Processor|EPYC|Ryzen|Xeon|Core|Grace)\b", re.IGNORECASE)
_SETTINGS = ("record_shapes", "with_stack", "with_flops", "with_modules", "profile_memory")
_VERSIONS = ("cuda_runtime_version", "cuda_driver_version", "hip_runtime_version", "hip_driver_version")
_PROPERTIES = {
    "numSms": "compute units",
    "totalGlobalMem": "memory bytes",
    "warpSize": "warp size",
    "maxThreadsPerMultiprocessor": "threads a compute unit",
    "sharedMemPerBlock": "shared memory bytes a block",
}


def describe(profile: Profile, header: dict[str, Any], device: int | None) -> None:
    properties = _device_properties(header, device)
    profile.device = str(properties["name"]) if properties.get("name") else None
    profile.vendor = _gpu_vendor(profile.device or "")
    for key, (tracer, vendor) in _TRACERS.items():
        if key in header:
            profile.tool_version, profile.vendor = f"{tracer} {header[key]}", vendor
    if profile.vendor == "NVIDIA" and "computeMajor" in properties:
        profile.architecture = f"sm_{properties['computeMajor']}{properties.get('computeMinor', 0)}"
    profile.settings = {key: header[key] for key in _SETTINGS if _is_scalar(header.get(key))}
    profile.system = {name: properties[key] for key, name in _PROPERTIES.items() if _is_scalar(properties.get(key))}
    profile.system |= {key.replace("_", " "): header[key] for key in _VERSIONS if _is_scalar(header.get(key))}
    if isinstance(host := header.get("host_name"), str):
        profile.host = host
    if isinstance(distributed := header.get("distributedInfo"), dict):
        rank = number(distributed.get("rank")) or 0
        profile.rank = int(rank) if 0 <= rank < 2**31 else 0


def _gpu_vendor(device: str) -> str | None:
    """The same firms make CPUs, which a program that times its own kernels may name."""
    if _CPU.search(device):
        return None
    return next((name for name, words in _VENDORS.items() if re.search(words, device)), None)


def _device_properties(header: dict[str, Any], device: int | None) -> dict[str, Any]:
    """On AMD a kernel's `device` is not an `id` of this list, which is harmless where all the devices are alike."""
    listed = header.get("deviceProperties") or header.get("computeProperties")
    entries = [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []
    for entry in entries:
        if number(entry.get("id")) == device:
            return entry
    return entries[0] if len({str(entry.get("name")) for entry in entries}) == 1 else {}


def _is_scalar(value: Any) -> bool:
    return isinstance(value, int | float | str)
