"""How a kernel ran: speed of light, the neutral signals, unit activity, stalls and occupancy."""

import re

from roofsweep.model import LEVELS, Rate, Share, SpeedOfLight
from roofsweep.profilers.ncu.formulas import machine_code
from roofsweep.profilers.ncu.formulas.counters import SECTOR_BYTES, WARP
from roofsweep.profilers.ncu.names import ACTIVE, ELAPSED
from roofsweep.profilers.ncu.recording import Readings, first, product, ratio

_SIGNALS = {
    "compute_pct": (f"sm__throughput{ELAPSED}",),
    "memory_pct": (f"gpu__compute_memory_throughput{ELAPSED}",),
    "dram_pct": (f"gpu__dram_throughput{ELAPSED}", f"dram__throughput{ELAPSED}", f"dram__cycles_active{ELAPSED}"),
    "l2_pct": (f"lts__throughput{ELAPSED}",),
    "l1_pct": (f"l1tex__throughput{ACTIVE}", f"l1tex__throughput{ELAPSED}"),
    "fp64_pct": (
        f"sm__pipe_fp64_cycles_active{ELAPSED}",
        f"sm__pipe_fp64_cycles_active{ACTIVE}",
        f"sm__inst_executed_pipe_fp64{ACTIVE}",
    ),
    "matrix_pct": (
        f"sm__pipe_tensor_cycles_active{ELAPSED}",
        f"sm__pipe_tensor_cycles_active_v2{ELAPSED}",
        f"sm__pipe_tensor_cycles_active{ACTIVE}",
    ),
    "issue_pct": (f"sm__issue_active{ELAPSED}", f"smsp__issue_active{ACTIVE}", f"sm__inst_issued{ACTIVE}"),
    "occupancy_pct": (f"sm__warps_active{ACTIVE}",),
    "theoretical_occupancy_pct": ("sm__maximum_warps_per_active_cycle_pct",),
    "blocks": ("launch__grid_size",),
    "block_threads": ("launch__block_size",),
    "waves": ("launch__waves_per_multiprocessor",),
    "registers": ("launch__registers_per_thread",),
    "l1_hit_pct": ("l1tex__t_sector_hit_rate.pct",),
    "l2_hit_pct": ("lts__t_sector_hit_rate.pct",),
    "shared_pct": ("l1tex__data_pipe_lsu_wavefronts_mem_shared.sum.pct_of_peak_sustained_elapsed",),
    "load_store_pct": (f"sm__inst_executed_pipe_lsu{ELAPSED}", f"sm__inst_executed_pipe_lsu{ACTIVE}"),
    "l1_data_pct": (f"l1tex__data_pipe_lsu_wavefronts{ELAPSED}",),
    "special_pct": (f"sm__inst_executed_pipe_xu{ELAPSED}", f"sm__inst_executed_pipe_xu{ACTIVE}"),
    # Atomics on one address all go to one slice of L2, which the mean over the slices hides.
    "atomic_pct": (
        "lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed",
        f"lts__d_atomic_input_cycles_active{ELAPSED}",
    ),
}
_SPEED_OF_LIGHT = {
    "compute_pct": ("Compute (SM) Throughput", "The busiest part of the SMs."),
    "memory_pct": ("Memory Throughput", "The busiest part of L1, L2 and DRAM."),
    "dram_pct": ("DRAM Throughput", "Device memory."),
    "l2_pct": ("L2 Cache Throughput", "The busiest part of L2."),
    "l1_pct": ("L1/TEX Cache Throughput", "The busiest part of L1, over the cycles in which it was active."),
    "occupancy_pct": ("Achieved Occupancy", "Resident warps, as a share of the most that an SM holds."),
}
_RATE_ROWS = {
    "int": ("Integer Operations", "op/s"),
    "inst": ("Warp Instructions", "inst/s"),
    "shared": ("Shared Memory Bandwidth", "byte/s"),
}
_UNITS = {
    "alu": ("ALU", "Most integer, logic and compare instructions."),
    "fma": ("FMA", "FP32 arithmetic and integer multiplication."),
    "fmaheavy": ("FMA heavy", "The half of the FMA pipe that also multiplies integers."),
    "fp16": ("FP16", "Half-precision arithmetic."),
    "fp64": ("FP64", "Double-precision arithmetic."),
    "tensor": ("Tensor", "Matrix instructions."),
    "xu": ("XU", "Transcendental functions and conversions."),
    "lsu": ("LSU", "Loads, stores and atomics."),
    "tex": ("TEX", "Texture and surface instructions."),
    "tma": ("TMA", "Bulk copies between global and shared memory."),
    "adu": ("ADU", "Divergent branches, barriers and indexed constants."),
    "uniform": ("Uniform", "Instructions that a warp runs once for all its threads."),
}
_STALL = re.compile(
    r"smsp__(?:average_warps_issue_stalled_(\w+)_per_issue_active\.ratio|warp_issue_stalled_(\w+)_per_warp_active\.pct)"
)
_STALL_SUBSETS = ("_pipe_l1tex", "_pipe_mio")
_STALLS = {
    "barrier": "Waiting for the block's other warps at a barrier.",
    "branch_resolving": "Waiting for a branch target.",
    "dispatch_stall": "Held back by the dispatcher.",
    "drain": "Waiting for stores to finish after the warp's end.",
    "gmma": "Waiting for a warp-group matrix instruction.",
    "imc_miss": "Waiting for a miss in the constant cache.",
    "lg_throttle": "The queue of global and local memory instructions was full.",
    "long_scoreboard": "Waiting for data from global, local or texture memory.",
    "math_pipe_throttle": "The arithmetic pipe that it needed was busy.",
    "membar": "Waiting at a memory fence.",
    "mio_throttle": "The queue of shared-memory and special instructions was full.",
    "no_instruction": "Waiting for an instruction fetch.",
    "not_selected": "Ready, but another warp was issued.",
    "selected": "Issuing an instruction: not a stall.",
    "short_scoreboard": "Waiting for shared memory or a special function.",
    "sleeping": "Asleep or yielded.",
    "tex_throttle": "The queue of texture instructions was full.",
    "wait": "Waiting out the fixed latency of an earlier instruction.",
}
_OCCUPANCY_LIMITS = {
    "registers": "registers",
    "shared_mem": "shared memory",
    "barriers": "barriers",
    "blocks": "block size",
    "warps": "block size",
}


def signals(readings: Readings, stalls: list[Share], instructions: float | None) -> dict[str, float]:
    found = {signal: readings.get(*names) for signal, names in _SIGNALS.items()}
    conflicts, passes = _bank_conflicts(readings)
    local_sectors = readings.total(*(f"l1tex__t_sectors_pipe_lsu_mem_local_op_{op}.sum" for op in ("ld", "st")))
    waits = [stall.pct for stall in stalls if stall.name in ("long_scoreboard", "lg_throttle")]
    found |= {
        "instructions": instructions,
        "active_lanes_pct": product(readings.get("smsp__thread_inst_executed_per_inst_executed.ratio"), 100 / WARP),
        "compute_units": readings.get("launch__sm_count") or readings.attribute("multiprocessor_count"),
        "shared_bytes": readings.total("launch__shared_mem_per_block_static", "launch__shared_mem_per_block_dynamic"),
        "spill_bytes": product(local_sectors, SECTOR_BYTES),
        "coalescing_pct": _coalescing_pct(readings),
        "bank_conflicts": conflicts,
        "bank_conflict_pct": product(100, ratio(conflicts, passes)),
        "memory_stall_pct": sum(waits) if waits else None,
        "barrier_stall_pct": next((stall.pct for stall in stalls if stall.name == "barrier"), None),
        **machine_code.signals(readings),
    }
    return {signal: float(value) for signal, value in found.items() if value is not None}


def exact_waves(signals: dict[str, float]) -> float:
    """A CSV keeps two decimals, but each SM holds a whole number of blocks."""
    waves, each = signals["waves"], ratio(signals.get("blocks"), signals.get("compute_units"))
    exact = each / max(round(each / waves), 1) if each else waves
    return exact if abs(exact - waves) <= 0.005 else waves


def _bank_conflicts(readings: Readings) -> tuple[float | None, float | None]:
    """Extra passes, and all passes. The hardware counter also counts waits for the cache, so it comes second."""
    for name in ("memory_l1_wavefronts_shared", "memory_l1_sectors_shared"):
        passes, ideal = readings.get(name), readings.get(f"{name}_ideal")
        if passes is not None and ideal is not None:
            return max(passes - ideal, 0), passes
    conflicts, wavefronts = (
        first(readings.get(f"{name}.sum"), readings.total(*(f"{name}_op_{op}.sum" for op in ("ld", "st", "atom"))))
        for name in ("l1tex__data_bank_conflicts_pipe_lsu_mem_shared", "l1tex__data_pipe_lsu_wavefronts_mem_shared")
    )
    return conflicts, wavefronts


def _coalescing_pct(readings: Readings) -> float | None:
    for name in ("memory_l2_theoretical_sectors_global", "memory_l2_sectors_global"):
        if (share := ratio(readings.get(f"{name}_ideal"), readings.get(name))) is not None:
            return min(100 * share, 100.0)
    needed = made = 0.0
    for op in ("ld", "st"):
        name = f"smsp__sass_average_data_bytes_per_sector_mem_global_op_{op}"
        used_pct = first(readings.get(f"{name}.pct"), product(readings.get(f"{name}.ratio"), 100 / SECTOR_BYTES))
        sectors = readings.get(f"l1tex__t_sectors_pipe_lsu_mem_global_op_{op}.sum")
        if used_pct and sectors:
            needed, made = needed + used_pct * sectors, made + sectors
    return min(needed / made, 100.0) if made else None


def speed_of_light(signals: dict[str, float], rates: list[Rate]) -> list[SpeedOfLight]:
    rows = [
        SpeedOfLight(label, signals[signal], 100.0, signals[signal], "%", description)
        for signal, (label, description) in _SPEED_OF_LIGHT.items()
        if signal in signals
    ]
    for rate in rates:
        if rate.per_s or not rate.quantity.startswith("matrix_"):
            label, unit = _rate_row(rate.quantity)
            peak = rate.roof.per_s if rate.roof else None
            rows.append(SpeedOfLight(label, rate.per_s, peak, ratio(100 * rate.per_s, peak), unit, rate.note))
    return rows


def _rate_row(quantity: str) -> tuple[str, str]:
    if quantity in _RATE_ROWS:
        return _RATE_ROWS[quantity]
    if quantity in LEVELS:
        return f"{quantity.upper()} Bandwidth", "byte/s"
    return f"{quantity.upper().replace('MATRIX_', 'Tensor ')} Operations", "op/s" if "int" in quantity else "FLOP/s"


def units(readings: Readings) -> list[Share]:
    """Each pipe's share of its peak, over the whole launch where that was collected and else over active cycles."""
    shares = []
    for pipe, (name, description) in _UNITS.items():
        counters = (f"sm__pipe_{pipe}_cycles_active", f"sm__inst_executed_pipe_{pipe}")
        pct = readings.get(*(counter + suffix for suffix in (ELAPSED, ACTIVE) for counter in counters))
        if pct is not None:
            shares.append(Share(name, pct, description))
    return sorted(shares, key=lambda share: -share.pct)


def stall_pcts(readings: Readings) -> dict[str, float]:
    """One launch's warp time by state. Shares need the total, which a few reasons alone do not give."""
    cycles: dict[str, float] = {}
    pcts: dict[str, float] = {}
    for name, value in readings.numbers.items():
        if "_stalled_" in name and (found := _STALL.fullmatch(name)):
            reason = found[1] or found[2]
            if not reason.endswith(_STALL_SUBSETS):
                (cycles if found[1] else pcts)[reason] = value
    complete = {"selected", "wait", "long_scoreboard"} <= cycles.keys()
    total = sum(cycles.values()) if complete else readings.get("smsp__average_warp_latency_per_inst_issued.ratio")
    return {reason: 100 * value / total for reason, value in cycles.items()} if cycles and total else pcts


def stalls(pcts: dict[str, float]) -> list[Share]:
    return sorted((Share(name, pct, _STALLS.get(name)) for name, pct in pcts.items()), key=lambda share: -share.pct)


def occupancy_limiter(readings: Readings) -> str | None:
    """What allows the fewest blocks on an SM. Nothing limits a launch that can fill it with warps."""
    limits = {name: readings.get(f"launch__occupancy_limit_{name}") for name in _OCCUPANCY_LIMITS}
    known = {name: blocks for name, blocks in limits.items() if blocks}
    if not known or (readings.get("sm__maximum_warps_per_active_cycle_pct") or 0) >= 100 - 1e-6:
        return None
    fewest = min(known.values())
    if known.get("warps") == fewest:
        return _OCCUPANCY_LIMITS["warps"]
    return " and ".join(_OCCUPANCY_LIMITS[name] for name, blocks in known.items() if blocks == fewest)
