"""The roofline of one launch: its rate of each op and at each level, with the roof at the clock it ran at."""

from collections.abc import Iterator

from roofsweep.model import Basis, Rate, Roof
from roofsweep.profilers.ncu.formulas import opcodes
from roofsweep.profilers.ncu.formulas.constants import constants
from roofsweep.profilers.ncu.formulas.counters import (
    INSTRUCTIONS,
    SECTOR_BYTES,
    WARP,
    WAVEFRONT_BYTES,
    Counters,
    thread_counters,
)
from roofsweep.profilers.ncu.formulas.matrix import matrix_rates
from roofsweep.profilers.ncu.names import ELAPSED, PAIRED_FP32
from roofsweep.profilers.ncu.rated import rated_roofs
from roofsweep.profilers.ncu.recording import THREAD_OPCODES, WARP_OPCODES, Readings, first, product

# Operations per instruction. The FP16 weights are those of ncu 2025.1 on, which counts both halves of a pair.
_WEIGHTS = {
    "fp64": {"dfma": 2, "dadd": 1, "dmul": 1},
    "fp32": {"ffma": 2, "fadd": 1, "fmul": 1, "ffma2": 4, "fadd2": 2, "fmul2": 2},
    "fp16": {"hfma": 4, "hadd": 2, "hmul": 2},
}
_MAJOR_WITH_PAIRED_FP32 = 10
_WRITEBACKS = tuple(f"l1tex__lsu_writeback_active{ending}" for ending in ("_mem_lgds", "_mem_lg", ""))


def launch_rates(counters: Counters) -> list[Rate]:
    rates = [
        *(_float_rate(counters, op) for op in _WEIGHTS),
        *matrix_rates(counters),
        _integer_rate(counters),
        _instruction_rate(counters),
        _dram_rate(counters),
        _l2_rate(counters),
        _l1_rate(counters),
        _shared_rate(counters),
    ]
    return [rate for rate in rates if rate]


def nominal_roofs(readings: Readings) -> Iterator[Roof]:
    """From the device's attributes, at its rated clocks. They stand in where no launch measured a roof."""
    attribute = readings.attribute
    dram = product(attribute("global_memory_bus_width"), 1 / 4, attribute("memory_clock_rate"), 1e3)
    cycles = product(attribute("multiprocessor_count"), attribute("clock_rate"), 1e3)
    capability = (attribute("compute_capability_major") or 0, attribute("compute_capability_minor") or 0)
    return rated_roofs(dram, cycles, capability)


def _rate(quantity: str, per_s: float | None, basis: Basis, roof: Roof | None, note: str | None = None) -> Rate | None:
    return None if per_s is None else Rate(quantity, per_s, basis, roof, note)


def _roof(quantity: str, per_s: float | None, note: str | None = None) -> Roof | None:
    """ncu runs no benchmark: every roof is a peak per cycle times the clock that the launch ran at."""
    return Roof(quantity, per_s, "derived", note) if per_s else None


def _float_rate(counters: Counters, op: str) -> Rate | None:
    weights = _WEIGHTS[op]
    rates = {opcode: counters.rate(*thread_counters(opcode)) for opcode in weights}
    if all(rate is None for rate in rates.values()):
        return None
    fused = next(iter(weights))
    roof = _roof(op, product(weights[fused], first(*map(counters.peak, reversed(thread_counters(fused))))))
    basis: Basis = "measured"
    note = None
    if op == "fp16" and rates["hfma"] and (found := constants(counters)):
        rates["hfma"], basis, note = (1 - found.share) * rates["hfma"], found.basis, found.note
    for opcode in PAIRED_FP32 if op == "fp32" else ():
        if rates[opcode] is None:
            rates[opcode] = _paired_rate(counters, opcode)
            if rates[opcode]:
                basis, note = "derived", "with the paired instructions from their opcodes"
    if missing := [opcode.upper() for opcode, rate in rates.items() if rate is None]:
        basis, note = "estimated", f"a lower bound: {' and '.join(missing)} were not counted"
    return Rate(op, sum(weights[opcode] * (rate or 0.0) for opcode, rate in rates.items()), basis, roof, note)


def _paired_rate(counters: Counters, opcode: str) -> float | None:
    """For a report without the counter, as those of ncu 2025.3 are. None if nothing tells whether any ran."""
    readings = counters.readings
    if readings.attribute("compute_capability_major") != _MAJOR_WITH_PAIRED_FP32:
        return 0.0
    if counts := readings.opcodes.get(THREAD_OPCODES):
        return counts.get(opcode.upper(), 0.0) / counters.seconds
    counts = readings.opcodes.get(WARP_OPCODES)
    return 0.0 if counts and not counts.get(opcode.upper()) else None


def _integer_rate(counters: Counters) -> Rate | None:
    names = thread_counters("integer")
    roof = _roof("int", counters.peak(names[1])) or _roof(
        "int", product(counters.issue_limit, WARP), "the issue limit; the ALU pipe alone reaches half"
    )
    if (counted := counters.rate(*names)) is not None:
        return Rate("int", counted, "measured", roof, "thread instructions, address arithmetic included")
    if counts := counters.readings.opcodes.get(THREAD_OPCODES):
        per_s = opcodes.integer_instructions(counts) / counters.seconds
        return Rate("int", per_s, "derived", roof, "thread instructions by opcode, address arithmetic included")
    return None


def _instruction_rate(counters: Counters) -> Rate | None:
    roof = _roof("inst", counters.issue_limit, "one warp instruction per cycle from each scheduler")
    basis: Basis = "derived" if counters.rate(*INSTRUCTIONS) is None else "measured"
    return _rate("inst", counters.warp_instructions_per_s, basis, roof, "warp instructions")


def dram_rates(counters: Counters) -> tuple[float | None, float | None]:
    """Bytes read and written per second. Blackwell's GB20x chips put `op_` into the names."""
    read, write = (
        first(
            counters.rate(f"dram__bytes_{access}", f"dram__bytes_op_{access}"),
            product(SECTOR_BYTES, counters.rate(f"dram__sectors_{access}", f"dram__sectors_op_{access}")),
        )
        for access in ("read", "write")
    )
    return read, write


def _dram_rate(counters: Counters) -> Rate | None:
    read, write = dram_rates(counters)
    counted = first(counters.rate("dram__bytes"), None if read is None or write is None else read + write)
    pct = counters.get(f"dram__cycles_active{ELAPSED}", f"gpu__dram_throughput{ELAPSED}", f"dram__throughput{ELAPSED}")
    bus = product(counters.readings.attribute("global_memory_bus_width"), 1 / 4, counters.clock("dram"))
    worked_back = counters.peak("dram__bytes_read") or counters.whole(counted, pct)
    roof = _roof("dram", counters.peak("dram__bytes") or bus or worked_back)
    if counted is not None:
        return Rate("dram", counted, "measured", roof)
    return _rate(
        "dram", product(pct, 0.01, roof.per_s if roof else None), "derived", roof, "from its share of the peak"
    )


def _l2_rate(counters: Counters) -> Rate | None:
    definitions = (
        ("lts__lts2xbar_cycles_active", SECTOR_BYTES, "bytes that L2 sent out"),
        ("l1tex__m_xbar2l1tex_read_bytes", 1, "bytes that L1 received from L2"),
        ("lts__t_bytes", 1, "bytes requested of L2"),
        ("lts__t_sectors", SECTOR_BYTES, "bytes requested of L2"),
    )
    return _level_rate(counters, "l2", "lts", definitions)


def _l1_rate(counters: Counters) -> Rate | None:
    definitions = (
        *((counter, WAVEFRONT_BYTES, "L1's return path, at 128 bytes per busy cycle") for counter in _WRITEBACKS),
        ("l1tex__t_bytes", 1, "bytes requested of L1"),
    )
    return _level_rate(counters, "l1", "l1tex", definitions)


def _level_rate(
    counters: Counters, level: str, clock: str, definitions: tuple[tuple[str, int, str], ...]
) -> Rate | None:
    """The rate by the first definition that was collected. Its roof comes from the same counter."""
    for counter, size, note in definitions:
        if (rate := counters.rate(counter)) is not None:
            roof = _roof(level, product(size, counters.peak(counter, clock)), note=note)
            return Rate(level, size * rate, "measured", roof, note)
    return None


def _shared_rate(counters: Counters) -> Rate | None:
    wavefronts = counters.rate("l1tex__data_pipe_lsu_wavefronts_mem_shared")
    if wavefronts is None:
        return None
    # The counter also ticks for shuffles and for starting a block, in kernels that have no shared memory.
    allocated = counters.readings.total("launch__shared_mem_per_block_static", "launch__shared_mem_per_block_dynamic")
    per_s = 0.0 if allocated == 0 else WAVEFRONT_BYTES * wavefronts
    roof = _roof("shared", product(WAVEFRONT_BYTES, counters.sm_cycles_per_s))
    return Rate("shared", per_s, "derived", roof, "128 bytes per pass, bank conflicts included")
