"""A kernel's operations and traffic, from its metrics."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from roofsweep.model import Rate, is_float_op
from roofsweep.profilers.rocprof.formulas.device import L1_ACCESS_BYTES, MATRIX_OPS, VECTOR_OPS, Device
from roofsweep.profilers.rocprof.metric_tables import SPEED_OF_LIGHT, MetricTables, clamp, first

CLASSES = ("VALU", "VMEM", "LDS", "SALU", "SMEM", "Branch")
_WAVEFRONTS = ("Total Wavefronts", "Dispatched Wavefronts")
_BANDWIDTHS = {"dram": "HBM", "l2": "L2 Cache", "l1": "L1 Cache", "shared": "LDS"}


class RooflineRow(NamedTuple):
    """A kernel's row of the database's roofline table: all floating-point work, and its intensity by level."""

    flop_per_s: float
    intensities: Mapping[str, float]


def matrix_metric(kind: str) -> str:
    return "MFMA IOPs (Int8)" if kind == "I8" else f"MFMA FLOPs ({kind})"


def vector_operations(tables: MetricTables, device: Device, kind: str) -> float:
    add, multiply, transcendental, fused = (
        tables.count("10.2", f"{kind}-{name}") for name in ("ADD", "MUL", "Trans", "FMA")
    )
    return device.wave_size * (add + multiply + transcendental + 2 * fused)


def operations(tables: MetricTables, device: Device) -> dict[str, float]:
    """Operations per launch, by op."""
    counts = {op: vector_operations(tables, device, kind) for kind, op in VECTOR_OPS.items()}
    for kind, op in MATRIX_OPS.items():
        # Table 11.3 adds a type's vector and matrix work together. Rounding removes what subtraction leaves over.
        both = tables.count("11.3", "INT8 OPs" if kind == "I8" else f"{kind} OPs")
        counts[op] = clamp(round(both - (counts[VECTOR_OPS[kind]] if kind in VECTOR_OPS else 0), 2))
    counts["int"] = device.wave_size * (tables.count("10.2", "INT32") + tables.count("10.2", "INT64"))
    counts["inst"] = instructions(tables)
    return counts


def instructions(tables: MetricTables) -> float:
    """Wavefront instructions per launch. A product of two means is the mean only if one of them is constant."""
    by_class = sum(tables.count("10.1", name) for name in CLASSES)
    if any(tables.varies("7.1", name) for name in _WAVEFRONTS):
        return by_class
    return first(tables.value("7.2", "Instructions per wavefront") * tables.value("7.1", *_WAVEFRONTS), by_class)


def l2_requests(tables: MetricTables) -> dict[str, float]:
    """Requests per launch from the vector L1 cache to L2."""
    return {
        access.lower(): first(tables.count("16.3", f"L1-L2 {access}"), tables.count("3.1", f"VL1_L2 {short}"))
        for access, short in (("Read", "Rd"), ("Write", "Wr"), ("Atomic", "Atomic"))
    }


def dram_bytes(tables: MetricTables, device: Device, seconds: float) -> dict[str, float]:
    """Bytes per launch between L2 and the fabric. Writes include atomics."""
    sizes = {"gfx908": (32, 64), "gfx90a": (32, 64), "gfx950": (32, 64, 128)}.get(device.arch or "")
    read = sum(size * tables.count("17.6", f"Read ({size}B)") for size in sizes) if sizes else math.nan
    write = sum(size * tables.count("17.6", f"Write and Atomic ({size}B)") for size in (32, 64))
    return {
        "read": first(read, tables.value(SPEED_OF_LIGHT, "L2-Fabric Read BW") * seconds),
        "write": first(write, tables.value(SPEED_OF_LIGHT, "L2-Fabric Write BW") * seconds),
    }


def traffic(tables: MetricTables, device: Device, seconds: float, line_bytes: float) -> dict[str, float]:
    """Bytes per launch, by level."""
    lds_cycles = clamp(tables.count("12.2", "Index Accesses") - tables.count("12.2", "Bank Conflict"))
    return {
        "dram": sum(dram_bytes(tables, device, seconds).values()),
        "l2": line_bytes * sum(l2_requests(tables).values()),
        "l1": L1_ACCESS_BYTES * tables.count("16.3", "Cache Accesses") if math.isfinite(line_bytes) else math.nan,
        "shared": 4 * device.lds_banks * lds_cycles,
    }


def rates(
    tables: MetricTables, device: Device, seconds: float, line_bytes: float, point: RooflineRow | None
) -> list[Rate]:
    """Counts over the mean duration come first: before 3.7 the tool's own rates are means of ratios.

    `line_bytes` is what the tool's rates and `point` count for each request to L1 or L2.
    """
    counts = operations(tables, device) | traffic(tables, device, seconds, line_bytes)
    stated = _stated_rates(tables)
    per_s = {name: first(count / seconds, stated.get(name, math.nan)) for name, count in counts.items()}
    per_s = {name: rate for name, rate in per_s.items() if math.isfinite(rate)}
    if not all(op in per_s for op in VECTOR_OPS.values()):
        matrix = sum(rate for op, rate in per_s.items() if op.startswith("matrix_") and is_float_op(op))
        per_s["flop"] = point.flop_per_s if point else tables.value(SPEED_OF_LIGHT, "VALU FLOPs") + matrix
    if point and point.flop_per_s > 0:
        per_s |= _at_point(per_s, point)
    if "l1" in per_s and line_bytes > L1_ACCESS_BYTES:
        per_s["l1"] = first(counts["l1"] / seconds, per_s["l1"] * L1_ACCESS_BYTES / line_bytes)
    notes = _notes(device, line_bytes)
    return [Rate(name, rate, "measured", note=notes.get(name)) for name, rate in per_s.items() if math.isfinite(rate)]


def _notes(device: Device, line_bytes: float) -> dict[str, str]:
    notes = {"int": "an instruction counts once per lane, while the roof counts a multiply-add twice"}
    if math.isfinite(line_bytes):
        notes |= {"l1": f"{L1_ACCESS_BYTES} bytes per access", "l2": f"{line_bytes:.0f} bytes per request"}
    if device.has_infinity_cache:
        notes["dram"] = "the traffic that leaves L2, of which the Infinity Cache may serve a part"
    return notes


def _stated_rates(tables: MetricTables) -> dict[str, float]:
    stated = {op: tables.value("4.1", f"VALU FLOPs ({kind})") for kind, op in VECTOR_OPS.items()}
    for kind, op in MATRIX_OPS.items():
        names = matrix_metric(kind), matrix_metric(kind).replace("MFMA", "WMMA")
        stated[op] = first(tables.value("4.1", *names), tables.value(SPEED_OF_LIGHT, *names))
    stated |= {level: tables.value("4.1", f"{name} Bandwidth") for level, name in _BANDWIDTHS.items()}
    stated["int"] = tables.value(SPEED_OF_LIGHT, "VALU IOPs")
    stated["shared"] = first(stated["shared"], tables.value(SPEED_OF_LIGHT, "Theoretical LDS Bandwidth"))
    return stated


def _at_point(per_s: Mapping[str, float], point: RooflineRow) -> dict[str, float]:
    """The rates that put the kernel exactly where the tool's roofline has it."""
    fitted = {level: point.flop_per_s / intensity for level, intensity in point.intensities.items() if intensity > 0}
    parts = {op: rate for op, rate in per_s.items() if is_float_op(op)}
    if "flop" not in per_s and (total := sum(parts.values())) > 0:
        return fitted | {op: rate * point.flop_per_s / total for op, rate in parts.items()}
    return fitted | {"flop": point.flop_per_s}
