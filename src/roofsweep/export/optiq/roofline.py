"""Ceilings and points for Optiq's roofline, whose slots and labels are fixed."""

from collections import defaultdict

from roofsweep.export.optiq.values import number
from roofsweep.export.optiq.workload import Workload
from roofsweep.model import LEVELS, Kernel, Roof, is_float_op
from roofsweep.names import quantity_label

# In the order of the columns of a point.
_BANDWIDTHS = {"dram": "HBMBw", "l2": "L2Bw", "l1": "L1Bw", "shared": "LDSBw"}
_FLOATS = {
    "fp64": "FP64Flops",
    "fp32": "FP32Flops",
    "fp16": "FP16Flops",
    "matrix_fp64": "MFMAF64Flops",
    "matrix_fp32": "MFMAF32Flops",
    "matrix_fp16": "MFMAF16Flops",
    "matrix_bf16": "MFMABF16Flops",
    "matrix_fp8": "MFMAF8Flops",
    "matrix_fp6": "MFMAF6Flops",
    "matrix_fp4": "MFMAF4Flops",
}
_KEYS = _BANDWIDTHS | _FLOATS | {"matrix_int8": "MFMAI8Ops"}
# Other profilers' integer roofs need not be those of 32-bit arithmetic.
_AMD_KEYS = _KEYS | {"int": "I32Ops"}


def ceilings(workload: Workload) -> dict[str, Roof]:
    """The roofs by Optiq's key. It can crash unless it has both bandwidth and FLOP roofs, so it gets both or none."""
    keys, profile = _AMD_KEYS if workload.has_amd_metrics else _KEYS, workload.profile
    candidates = defaultdict(list)
    for roof in (*profile.roofs, *(rate.roof for kernel in profile.kernels for rate in kernel.rates)):
        if roof and roof.quantity in keys and (number(roof.per_s, 1e-9) or 0) > 0:
            candidates[roof.quantity].append(roof)
    # Roofs can differ with a kernel's clock. The chart has one set, and no point should lie above it for that.
    roofs = [max(found, key=lambda roof: (roof.basis != "nominal", roof.per_s)) for found in candidates.values()]
    # Beside AMD's benchmarked ceilings a theoretical one would pass for measured.
    if workload.has_amd_metrics and any(roof.basis == "measured" for roof in roofs):
        roofs = [roof for roof in roofs if roof.basis != "nominal"]
    quantities = {roof.quantity for roof in roofs}
    if quantities.isdisjoint(_BANDWIDTHS) or quantities.isdisjoint(_FLOATS):
        return {}
    return {keys[roof.quantity]: roof for roof in roofs}


def point(kernel: Kernel) -> tuple[float | None, ...] | None:
    """GFLOP/s and the intensity at each level, for a kernel that does floating-point work."""
    rates = {rate.quantity: rate.per_s for rate in kernel.rates if rate.per_s > 0}
    if "flop" not in rates:
        return None
    intensities = (number(rates["flop"] / rates[level]) if level in rates else None for level in _BANDWIDTHS)
    return number(rates["flop"], 1e-9), *intensities


def without_slot(workload: Workload) -> list[str]:
    """The levels and floating-point ops that the kernels used and the chart has no ceiling for."""
    used = {rate.quantity for kernel in workload.profile.kernels for rate in kernel.rates if rate.per_s > 0}
    return sorted(quantity_label(name) for name in used - _KEYS.keys() if name in LEVELS or is_float_op(name))
