"""How a kernel ran: instruction mix, unit activity, stalls, occupancy and the neutral signals."""

import math
from collections.abc import Mapping

from roofsweep.model import Instructions, MixCategory, Share
from roofsweep.profilers.rocprof.formulas import work
from roofsweep.profilers.rocprof.formulas.device import MATRIX_OPS, VECTOR_OPS, Device
from roofsweep.profilers.rocprof.formulas.memory import hit_rates
from roofsweep.profilers.rocprof.metric_tables import SPEED_OF_LIGHT, MetricTables, clamp, first, ratio
from roofsweep.signals import tail_pct

_UNITS = (
    ("VALU", SPEED_OF_LIGHT, "VALU Utilization", "Vector arithmetic."),
    ("MFMA", SPEED_OF_LIGHT, "MFMA Utilization", "Matrix units."),
    ("SALU", SPEED_OF_LIGHT, "SALU Utilization", "Scalar arithmetic and scalar memory instructions."),
    ("VMEM", SPEED_OF_LIGHT, "VMEM Utilization", "Issue of vector memory instructions."),
    ("Branch", SPEED_OF_LIGHT, "Branch Utilization", "Branch unit."),
    ("LDS", "12.1", "Utilization", "Local data share (shared memory)."),
    ("Address processing", "15.1", "Address Processing Unit Busy", "Turns vector memory instructions into requests."),
)
_STALLS = (
    ("Dependency wait", "Dependency Wait Cycles", "Waiting for memory of any kind, shared memory included."),
    ("Issue wait", "Issue Wait Cycles", "Ready, but the pipeline was busy or another wavefront went first."),
)
_SIMDS = 4
_SCALAR_REGISTERS = 800
_FEWEST_LANES_PER_ACCESS = 4


def instruction_mix(tables: MetricTables) -> list[Instructions]:
    classes = {name: first(tables.count("10.1", name), tables.count("3.1", name)) for name in work.CLASSES}
    if not all(math.isfinite(classes[name]) for name in ("VALU", "VMEM")):
        return []
    # The VALU count includes matrix instructions.
    mix = _with_rest(_arithmetic(tables), Instructions("other", None, "VALU other", classes["VALU"]))
    mix += _with_rest(_vector_memory(tables), Instructions("memory", None, "VMEM other", classes["VMEM"]))
    mix += [
        Instructions("memory", None, "LDS", classes["LDS"]),
        Instructions("memory", None, "SMEM", classes["SMEM"]),
        Instructions("other", None, "SALU", classes["SALU"]),
        Instructions("control", None, "Branch", classes["Branch"]),
    ]
    return _with_rest(mix, Instructions("control", None, "Waits, barriers, messages", work.instructions(tables)))


def _with_rest(parts: list[Instructions], whole: Instructions) -> list[Instructions]:
    counted = [part for part in parts if part.per_launch > 0]
    rest = round(whole.per_launch - sum(part.per_launch for part in counted), 3)
    return [*counted, whole._replace(per_launch=rest)] if rest > 0 else counted


def _arithmetic(tables: MetricTables) -> list[Instructions]:
    names = {f"{kind}-{name}": op for kind, op in VECTOR_OPS.items() for name in ("ADD", "MUL", "FMA", "Trans")}
    names |= {"INT32": "int", "INT64": "int"}
    lines = [Instructions("compute", op, name, tables.count("10.2", name)) for name, op in names.items()]
    lines.append(Instructions("other", None, "Conversion", tables.count("10.2", "Conversion")))
    matrix = [
        Instructions("compute", op, f"MFMA-{kind}", tables.count("10.4", f"MFMA-{kind}"))
        for kind, op in MATRIX_OPS.items()
    ]
    return lines + _with_rest(matrix, Instructions("compute", None, "MFMA other", tables.count("10.1", "MFMA")))


def _vector_memory(tables: MetricTables) -> list[Instructions]:
    """AMD's "Spill/Stack" rows count all buffer instructions, with which libraries also reach global memory."""
    categories: dict[str, MixCategory] = {"Read": "memory", "Write": "memory", "Atomic": "atomic"}
    return [
        Instructions(category, None, f"{shown} {access}", tables.count("10.3", f"{space} {access}"))
        for space, shown in (("Global/Generic", "Global/Generic"), ("Spill/Stack", "Buffer"))
        for access, category in categories.items()
    ]


def units(tables: MetricTables) -> list[Share]:
    shares = [Share(unit, tables.value(table, name), description) for unit, table, name, description in _UNITS]
    return [share for share in shares if math.isfinite(share.pct)]


def stalls(tables: MetricTables) -> list[Share]:
    waiting = sum(tables.value("7.2", name) for _, name, _ in _STALLS)
    if not waiting > 0:
        return []
    return [Share(stall, 100 * tables.value("7.2", name) / waiting, why) for stall, name, why in _STALLS]


def occupancy_limit(tables: MetricTables, device: Device) -> tuple[float, str | None]:
    """The occupancy in percent that the launch's resources allow, and the resource that holds it below 100."""
    names = ("Workgroup Size", "VGPRs", "LDS Allocation")
    threads, vector, lds = (tables.value("7.1", name) for name in names)
    capacity = device.architecture.lds_bytes
    usable = threads > 0 and math.isfinite(vector + lds + capacity + device.waves_per_unit)
    if not usable or any(tables.varies("7.1", name) for name in names):
        return math.nan, None
    waves = math.ceil(threads / device.wave_size)
    file, step = (256, 4) if device.arch == "gfx908" else (512, 8)
    allocated = step * max(math.ceil(_registers(tables, device) / step), 1)
    groups = {
        "block size": device.waves_per_unit // waves,
        "registers": file // allocated * _SIMDS // waves,
        "scalar registers": _SCALAR_REGISTERS // max(first(tables.value("7.1", "SGPRs"), 1), 1) * _SIMDS // waves,
        "shared memory": capacity // lds if lds > 0 else math.inf,
    }
    fewest = min(groups.values())
    pct = 100 * fewest * waves / device.waves_per_unit
    if pct == 0:
        return math.nan, None
    return pct, " and ".join(name for name, count in groups.items() if count == fewest) if pct < 100 else None


def _registers(tables: MetricTables, device: Device) -> float:
    """From gfx90a on, vector and accumulation registers share one file."""
    vector, accumulation = tables.value("7.1", "VGPRs"), first(tables.value("7.1", "AGPRs"), 0)
    return max(vector, accumulation) if device.arch == "gfx908" else vector + accumulation


def signals(tables: MetricTables, device: Device, per_s: Mapping[str, float], allowed_pct: float) -> dict[str, float]:
    found = _throughput(tables, device, per_s) | _launch(tables, device, allowed_pct) | _memory(tables, device)
    return {name: value for name, value in found.items() if math.isfinite(value)}


def _highest(*values: float) -> float:
    return max((value for value in values if math.isfinite(value)), default=math.nan)


def _throughput(tables: MetricTables, device: Device, per_s: Mapping[str, float]) -> dict[str, float]:
    busy = {unit: tables.value(SPEED_OF_LIGHT, f"{unit} Utilization") for unit in ("VALU", "MFMA", "SALU")}
    l2_share = ratio(tables.value(SPEED_OF_LIGHT, "L2 Cache BW"), device.peaks.get("l2", math.nan))
    memory = {
        "dram_pct": 100 * ratio(per_s.get("dram", math.nan), device.dram_bytes_per_s),
        "l2_pct": first(100 * l2_share, tables.pct_of_peak("L2 Cache BW")),
        "l1_pct": tables.pct_of_peak("vL1D Cache BW"),
        "shared_pct": tables.value("12.1", "Utilization"),
    }
    double = sum(tables.count("10.2", f"F64-{name}") for name in ("ADD", "MUL", "FMA", "Trans"))
    special = sum(tables.count("10.2", f"{kind}-Trans") for kind in VECTOR_OPS)
    cycles = device.compute_units * tables.value("7.2", "Kernel Time (Cycles)")
    # Transcendentals run at a quarter of the rate of other vector instructions. For gfx950 half is assumed.
    slower = 2 if device.arch == "gfx950" else 4
    return memory | {
        "special_functions": special,
        "special_pct": clamp(100 * ratio(slower * special, cycles), first(busy["VALU"], 100)),
        "memory_pct": _highest(*memory.values()),
        "compute_pct": _highest(*busy.values()),
        "matrix_pct": busy["MFMA"],
        "fp64_pct": 100 * ratio(double, cycles),
        "instructions": work.instructions(tables),
        "active_lanes_pct": tables.pct_of_peak("VALU Active Threads"),
    }


def _launch(tables: MetricTables, device: Device, allowed_pct: float) -> dict[str, float]:
    work_items, threads = tables.value("7.1", "Grid Size"), tables.value("7.1", "Workgroup Size")
    blocks = math.nan if tables.varies("7.1", "Workgroup Size") else ratio(work_items, threads)
    resident = allowed_pct / 100 * device.waves_per_unit * device.compute_units
    waves = ratio(blocks * -(-threads // device.wave_size), resident)
    return {
        "occupancy_pct": tables.pct_of_peak("Wavefront Occupancy"),
        "theoretical_occupancy_pct": allowed_pct,
        "blocks": blocks,
        "block_threads": threads,
        "compute_units": device.compute_units,
        "waves": waves,
        "tail_pct": tail_pct(waves) if math.isfinite(waves) and not tables.varies("7.1", "Grid Size") else math.nan,
        "registers": _registers(tables, device),
        "shared_bytes": tables.value("7.1", "LDS Allocation"),
        "scratch_bytes": tables.value("7.1", "Scratch Allocation"),
    }


def _memory(tables: MetricTables, device: Device) -> dict[str, float]:
    vector_memory = tables.value("10.1", "VMEM")
    # The counters lack the width of an access, so the widest is assumed and coalescing is an upper bound.
    needed = vector_memory * device.wave_size / _FEWEST_LANES_PER_ACCESS
    waiting = 100 * ratio(tables.value("7.2", "Dependency Wait Cycles"), tables.value("7.2", "Wave Cycles"))
    conflicts = tables.value("12.2", "Bank Conflict")
    hits = hit_rates(tables)
    atomics = sum(tables.value("10.3", f"{space} Atomic") for space in ("Global/Generic", "Spill/Stack"))
    return {
        "atomic_access_pct": clamp(100 * ratio(atomics, vector_memory), 100),
        "l1_hit_pct": hits["l1"],
        "l2_hit_pct": hits["l2"],
        "coalescing_pct": clamp(100 * ratio(needed, tables.value("16.3", "Cache Accesses")), 100),
        "bank_conflicts": tables.count("12.2", "Bank Conflict"),
        "bank_conflict_pct": clamp(100 * ratio(conflicts, tables.value("12.2", "Index Accesses")), 100),
        # No counter tells spills from other traffic, but without scratch memory there are none.
        "spill_bytes": 0.0 if tables.value("7.1", "Scratch Allocation") == 0 else math.nan,
        # One counter covers waits for global and shared memory alike.
        "memory_stall_pct": clamp(waiting, 100) if vector_memory > tables.value("10.1", "LDS") else math.nan,
    }
