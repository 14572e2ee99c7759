"""The figures that mean the same on every device. Readers fill them in; advice, causes and limits are built on them."""

import math
from typing import NamedTuple

from roofsweep.model import Compiled, Direction


class Signal(NamedTuple):
    label: str
    unit: str
    better: Direction | None
    description: str


def tail_pct(waves: float) -> float:
    """The share of all waves that a partial last wave leaves empty. It is 0 for a single wave.

    Use it only for launches of one shape, since the fractional part of a mean says nothing.
    """
    whole = math.ceil(round(waves, 6))
    return round(100 * (1 - waves / whole), 4) if whole > 1 else 0.0


SIGNALS = {
    "compute_pct": Signal("compute", "% of peak", None, "Throughput of the busiest compute unit."),
    "memory_pct": Signal("memory", "% of peak", None, "Throughput of the busiest part of the memory system."),
    "dram_pct": Signal("DRAM", "% of peak", None, "Device memory throughput."),
    "l2_pct": Signal("L2", "% of peak", None, "L2 cache throughput."),
    "l1_pct": Signal("L1", "% of peak", None, "L1 cache throughput."),
    "fp64_pct": Signal("FP64 pipe", "% of peak", None, "How busy the double-precision units were."),
    "matrix_pct": Signal("matrix units", "% of peak", "higher", "How busy the matrix units were."),
    "issue_pct": Signal("issue slots", "% of peak", "higher", "Share of the cycles in which an instruction issued."),
    "instructions": Signal("instructions", "", "lower", "Warp or wavefront instructions per launch."),
    "active_lanes_pct": Signal("active lanes", "%", "higher", "Lanes at work in the average instruction."),
    "occupancy_pct": Signal(
        "occupancy", "%", "higher", "Resident warps or wavefronts, as a share of the most that fit."
    ),
    "theoretical_occupancy_pct": Signal(
        "theoretical occupancy", "%", "higher", "The occupancy that the launch's resources allow."
    ),
    "blocks": Signal("blocks", "", None, "Blocks or work-groups per launch."),
    "block_threads": Signal("threads per block", "", None, "Threads or work-items in a block."),
    "compute_units": Signal("compute units", "", None, "Units of the device that blocks are spread over."),
    "waves": Signal("waves", "", None, "How many times the grid's blocks would fill the device."),
    "registers": Signal("registers per thread", "", "lower", "Vector registers allocated to each thread."),
    "shared_bytes": Signal("shared memory per block", "B", None, "Shared memory allocated to each block."),
    "scratch_bytes": Signal("scratch per thread", "B", "lower", "Private memory in use beyond registers."),
    "spill_bytes": Signal("spill traffic", "B", "lower", "Traffic per launch to spilled registers and private arrays."),
    "spill_store_bytes": Signal(
        "spill stores per thread", "B", "lower", "What the compiler spills, with each store in the code counted once."
    ),
    "l1_hit_pct": Signal("L1 hit rate", "%", "higher", "Requests to the L1 cache that hit."),
    "l2_hit_pct": Signal("L2 hit rate", "%", "higher", "Requests to the L2 cache that hit."),
    "coalescing_pct": Signal(
        "coalescing", "%", "higher", "The share of global memory transactions that perfect coalescing would still need."
    ),
    "bank_conflicts": Signal(
        "shared-memory bank conflicts", "", "lower", "Extra shared-memory passes per launch that conflicts caused."
    ),
    "bank_conflict_pct": Signal(
        "bank-conflict share", "%", "lower", "Shared-memory passes that were due to bank conflicts."
    ),
    "shared_pct": Signal("shared memory", "% of peak", None, "How busy shared memory was, conflicts included."),
    "memory_stall_pct": Signal("memory stalls", "%", "lower", "Share of warp time spent waiting for global memory."),
    "barrier_stall_pct": Signal("barrier stalls", "%", "lower", "Share of warp time spent waiting at a barrier."),
    "tail_pct": Signal(
        "room left by the last wave", "%", "lower", "The part of all waves that a partial last one leaves empty."
    ),
    "load_store_pct": Signal("load and store issue", "% of peak", None, "Memory instructions, global or shared."),
    "l1_data_pct": Signal("L1 data path", "% of peak", None, "Passes that loads and stores took, global or shared."),
    "load_bytes": Signal(
        "bytes per global load", "B", "higher", "Bytes that a thread reads in the average global load."
    ),
    "load_spread_pct": Signal(
        "spread of a load",
        "%",
        None,
        "Bytes that a warp's global load touches, over the bytes that its threads read. "
        "It is lower if they share addresses, and higher if they stride.",
    ),
    "shared_load_bytes": Signal(
        "bytes per shared load", "B", "higher", "Bytes that a thread reads in the average shared-memory load."
    ),
    "atomic_pct": Signal("atomic unit", "% of peak", None, "How busy the busiest of L2's atomic units was."),
    "atomic_access_pct": Signal("atomic accesses", "%", None, "Global memory instructions that are atomic."),
    "special_pct": Signal(
        "special-function unit", "% of peak", None, "Transcendental functions, and on NVIDIA conversions too."
    ),
    "special_functions": Signal(
        "special-function instructions", "", "lower", "Reciprocals, roots, exponentials and the like, per launch."
    ),
    "divisions": Signal("divisions", "", "lower", "Divisions per launch, one for each warp or sub-group."),
    "division_pct": Signal("instructions that divide", "%", "lower", "An estimate of the share that divisions take."),
    "move_pct": Signal("register copies", "%", "lower", "Instructions that only copy a register."),
    "generic_access_pct": Signal(
        "generic loads and stores", "%", None, "Loads and stores whose memory space the compiler did not work out."
    ),
}

# The signals that a program's file gives too, and what they mean there.
FROM_BINARY = {
    "registers": "Vector registers that a thread's code uses. The device allocates them in steps.",
    "shared_bytes": "Static shared memory. What a launch adds to it is not in the binary.",
    "scratch_bytes": "A thread's stack: spilled registers, private arrays and calls.",
    "spill_store_bytes": SIGNALS["spill_store_bytes"].description,
}


def binary_basis(name: str, compiled: Compiled | None) -> str:
    """The mark shown beside a signal that came from the program's file. Empty if it came from the profiler."""
    return binary_mark(name, compiled) if compiled and name in compiled.filled else ""


def binary_mark(name: str, compiled: Compiled) -> str:
    return "static, " * (name == "shared_bytes") + compiled.basis
