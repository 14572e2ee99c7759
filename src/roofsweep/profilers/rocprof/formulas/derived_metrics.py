"""AMD's main metrics from raw counters, under AMD's names and by its newest formulas."""

import math
from collections.abc import Callable, Mapping
from functools import cache

from roofsweep.model import Metric, MetricDefinition
from roofsweep.profilers.rocprof.formulas import work
from roofsweep.profilers.rocprof.formulas.device import (
    INSTRUCTIONS_PER_CYCLE,
    MATRIX_OPS,
    VECTOR_OPS,
    VECTOR_OPS_PER_CYCLE,
    Device,
)
from roofsweep.profilers.rocprof.metric_tables import (
    PEAK,
    PERCENT_OF_PEAK,
    SPEED_OF_LIGHT,
    MetricTables,
    clamp,
    direction,
    first,
    known,
    ratio,
)

Lookup = Callable[[str], float]
# A metric's name, value and unit, and for speed-of-light its peak.
Line = tuple[str, float, str | None]
PeakLine = tuple[str, float, str, float]

_MIX, _L1 = "Compute Units - Instruction Mix", "Vector L1 Data Cache"
_TITLES = {
    SPEED_OF_LIGHT: ("System Speed-of-Light", "System Speed-of-Light"),
    "3.1": ("Memory Chart", "Memory Chart"),
    "7.1": ("Wavefront", "Wavefront Launch Stats"),
    "7.2": ("Wavefront", "Wavefront Runtime Stats"),
    "10.1": (_MIX, "Overall Instruction Mix"),
    "10.2": (_MIX, "VALU Arithmetic Instruction Mix"),
    "10.3": (_MIX, "VMEM Instruction Mix"),
    "10.4": (_MIX, "MFMA Arithmetic Instruction Mix"),
    "11.3": ("Compute Units - Compute Pipeline", "Arithmetic Operations"),
    "12.1": ("Local Data Share (LDS)", "LDS Speed-of-Light"),
    "12.2": ("Local Data Share (LDS)", "LDS Statistics"),
    "15.1": ("Address Processing Unit and Data Return Path (TA/TD)", "Busy and stall metrics"),
    "16.1": (_L1, "vL1D Speed-of-Light"),
    "16.3": (_L1, "vL1D cache access metrics"),
    "17.1": ("L2 Cache", "L2 Speed-of-Light"),
}
_INSTRUCTIONS, _CYCLES, _REQUESTS = "Instructions per kernel", "Cycles per kernel", "Requests per kernel"
_OPS_PER_MATRIX_COUNT = 512
# The sequencer's cycle counters tick once in four cycles.
_QUAD = 4


@cache
def define(table: str, name: str, unit: str | None) -> MetricDefinition:
    section, subsection = _TITLES[table]
    return MetricDefinition(section, name, unit, "Derived from the raw counters.", subsection, None, direction(name))


def derive(means: Mapping[str, float], device: Device, seconds: float) -> MetricTables:
    """`means` holds each counter's mean per launch, so that every ratio is total over total."""

    def counter(name: str) -> float:
        # From gfx940 on, the counters of L2's link to the fabric are named EA0.
        return means.get(name, means.get(name.replace("_EA_", "_EA0_"), math.nan))

    lines = _instruction_lines(counter) | _activity_lines(counter, device, seconds) | _request_lines(counter)
    counts = _tables(lines)
    lines["11.3"] = _operation_lines(counter, counts, device)
    counts = _tables(lines)
    peak_lines = _compute_peaks(counts, device, seconds) + _activity_peaks(counter, device)
    peak_lines += _memory_peaks(counter, counts, device, seconds) + _scalar_peaks(counter, device, seconds)
    speed_of_light = MetricTables(
        (SPEED_OF_LIGHT, Metric(define(SPEED_OF_LIGHT, name, unit), known(value), extra=_against(value, peak)))
        for name, value, unit, peak in peak_lines
    )
    return speed_of_light.filled_from(counts) if speed_of_light.speed_of_light() else counts


def _against(value: float, peak: float) -> dict[str, float | None]:
    return {PEAK: known(peak), PERCENT_OF_PEAK[0]: known(100 * ratio(value, peak))}


def _tables(lines: Mapping[str, list[Line]]) -> MetricTables:
    return MetricTables(
        (table, Metric(define(table, name, unit), value))
        for table, rows in lines.items()
        for name, value, unit in rows
        if math.isfinite(value)
    )


def _cycles(counter: Lookup, device: Device) -> float:
    return counter("GRBM_GUI_ACTIVE") / device.dies


def _instruction_lines(counter: Lookup) -> dict[str, list[Line]]:
    # A flat instruction that reached only the LDS is counted as LDS.
    flat_lds = first(counter("SQ_INSTS_FLAT_LDS_ONLY"), 0)
    classes = {name: counter(f"SQ_INSTS_{name.upper()}") for name in (*work.CLASSES, "MFMA")}
    classes["VMEM"] = clamp(classes["VMEM"] - flat_lds)
    arithmetic = {name: counter(f"SQ_INSTS_VALU_{name}") for name in ("INT32", "INT64")}
    for kind in VECTOR_OPS:
        for name in ("ADD", "MUL", "FMA", "Trans"):
            arithmetic[f"{kind}-{name}"] = counter(f"SQ_INSTS_VALU_{name.upper()}_{kind}")
    arithmetic["Conversion"] = counter("SQ_INSTS_VALU_CVT")
    memory = {
        f"{space} {access}": counter(f"TA_{block}_{access.upper()}_WAVEFRONTS_sum")
        for space, block in (("Global/Generic", "FLAT"), ("Spill/Stack", "BUFFER"))
        for access in ("Read", "Write", "Atomic")
    }
    matrix = {f"MFMA-{kind}": counter(f"SQ_INSTS_VALU_MFMA_{kind}") for kind in MATRIX_OPS}
    tables = {"10.1": classes, "10.2": arithmetic, "10.3": memory, "10.4": matrix}
    return {table: [(name, count, _INSTRUCTIONS) for name, count in rows.items()] for table, rows in tables.items()}


def _operation_lines(counter: Lookup, counts: MetricTables, device: Device) -> list[Line]:
    lines: list[Line] = []
    for kind in MATRIX_OPS:
        vector = work.vector_operations(counts, device, kind) if kind in VECTOR_OPS else 0
        total = vector + _OPS_PER_MATRIX_COUNT * counter(f"SQ_INSTS_VALU_MFMA_MOPS_{kind}")
        lines.append(
            ("INT8 OPs", total, "Iops per kernel") if kind == "I8" else (f"{kind} OPs", total, "Flops per kernel")
        )
    return lines


def _activity_lines(counter: Lookup, device: Device, seconds: float) -> dict[str, list[Line]]:
    cycles = _cycles(counter, device)
    unit_cycles = cycles * device.compute_units
    waves = first(counter("SQ_WAVES"), counter("SPI_CSN_WAVE"), sum(counter(f"SPI_CS{pipe}_WAVE") for pipe in range(4)))
    return {
        "7.1": [("Total Wavefronts", waves, "Wavefronts")],
        "7.2": [
            ("Kernel Time", seconds * 1e9, "ns"),
            ("Kernel Time (Cycles)", cycles, "Cycles"),
            ("Instructions per wavefront", ratio(counter("SQ_INSTS"), waves), "Instructions per wavefront"),
            ("Wave Cycles", _QUAD * counter("SQ_WAVE_CYCLES"), _CYCLES),
            ("Dependency Wait Cycles", _QUAD * counter("SQ_WAIT_ANY"), _CYCLES),
            ("Issue Wait Cycles", _QUAD * counter("SQ_WAIT_INST_ANY"), _CYCLES),
            ("Active Cycles", _QUAD * counter("SQ_ACTIVE_INST_ANY"), _CYCLES),
        ],
        "12.1": [("Utilization", 100 * ratio(counter("SQ_LDS_IDX_ACTIVE"), unit_cycles), "%")],
        "12.2": [
            ("Index Accesses", counter("SQ_LDS_IDX_ACTIVE"), _CYCLES),
            ("Bank Conflict", counter("SQ_LDS_BANK_CONFLICT"), _CYCLES),
        ],
        "15.1": [("Address Processing Unit Busy", 100 * ratio(counter("TA_TA_BUSY_sum"), unit_cycles), "%")],
        "16.1": [("Utilization", 100 * ratio(counter("TCP_GATE_EN2_sum"), counter("TCP_GATE_EN1_sum")), "%")],
        "17.1": [("Utilization", 100 * ratio(counter("TCC_BUSY_sum"), cycles * device.l2_channels), "%")],
    }


def _request_lines(counter: Lookup) -> dict[str, list[Line]]:
    atomics = counter("TCP_TCC_ATOMIC_WITH_RET_REQ_sum") + counter("TCP_TCC_ATOMIC_WITHOUT_RET_REQ_sum")
    chart = {
        "sL1D Rd": "SQC_DCACHE_REQ",
        "sL1D_L2 Rd": "SQC_TC_DATA_READ_REQ",
        "IL1 Fetch": "SQC_ICACHE_REQ",
        "IL1_L2 Rd": "SQC_TC_INST_REQ",
        "Fabric_L2 Rd": "TCC_EA_RDREQ_sum",
        "Fabric_L2 Wr": "TCC_EA_WRREQ_sum",
    }
    return {
        "3.1": [(name, counter(source), None) for name, source in chart.items()],
        "16.3": [
            ("Cache Accesses", counter("TCP_TOTAL_CACHE_ACCESSES_sum"), _REQUESTS),
            ("L1-L2 Read", counter("TCP_TCC_READ_REQ_sum"), _REQUESTS),
            ("L1-L2 Write", counter("TCP_TCC_WRITE_REQ_sum"), _REQUESTS),
            ("L1-L2 Atomic", atomics, _REQUESTS),
        ],
    }


def _compute_peaks(counts: MetricTables, device: Device, seconds: float) -> list[PeakLine]:
    operations, peaks = work.operations(counts, device), device.peaks
    vector_peak = VECTOR_OPS_PER_CYCLE * device.unit_cycles_per_s
    lines = [
        ("VALU FLOPs", sum(operations[op] for op in VECTOR_OPS.values()) / seconds, "FLOP/s", vector_peak),
        ("VALU IOPs", operations["int"] / seconds, "op/s", vector_peak),
    ]
    for kind, op in MATRIX_OPS.items():
        if op in peaks or math.isfinite(operations[op]):
            unit = "op/s" if kind == "I8" else "FLOP/s"
            lines.append((work.matrix_metric(kind), operations[op] / seconds, unit, peaks.get(op, math.nan)))
    return lines


def _activity_peaks(counter: Lookup, device: Device) -> list[PeakLine]:
    cycles = _cycles(counter, device)
    busy = {
        "SALU": counter("SQ_ACTIVE_INST_SCA"),
        "VALU": counter("SQ_ACTIVE_INST_VALU"),
        "MFMA": counter("SQ_VALU_MFMA_BUSY_CYCLES") / _QUAD,
        "VMEM": counter("SQ_ACTIVE_INST_FLAT") + counter("SQ_ACTIVE_INST_VMEM"),
        "Branch": counter("SQ_ACTIVE_INST_MISC"),
        "CU": counter("SQ_BUSY_CU_CYCLES"),
    }
    lanes = ratio(counter("SQ_THREAD_CYCLES_VALU"), counter("SQ_ACTIVE_INST_VALU"))
    instructions = ratio(counter("SQ_INSTS"), counter("SQ_BUSY_CU_CYCLES"))
    # The accumulated level and the wave cycles count the same thing, and some profiles have only the second.
    resident = first(counter("SQ_LEVEL_WAVES_ACCUM") or math.nan, _QUAD * counter("SQ_WAVE_CYCLES"))
    return [
        *(
            (f"{unit} Utilization", 100 * ratio(count, cycles * device.compute_units), "%", 100.0)
            for unit, count in busy.items()
        ),
        ("VALU Active Threads", lanes, "Work-items", device.wave_size),
        ("IPC", instructions, "Instructions per cycle", INSTRUCTIONS_PER_CYCLE),
        ("Wavefront Occupancy", ratio(resident, cycles), "Wavefronts", device.waves_per_unit * device.compute_units),
    ]


def reads_are_estimated(means: Mapping[str, float], device: Device) -> bool:
    """Before 3.5 the tool did not collect the sizes of gfx950's reads."""
    return device.arch == "gfx950" and "TCC_EA0_RDREQ_sum" in means and "TCC_EA0_RDREQ_128B_sum" not in means


def _read_bytes(counter: Lookup, device: Device) -> float:
    requests, small = counter("TCC_EA_RDREQ_sum"), counter("TCC_EA_RDREQ_32B_sum")
    by_size = 32 * small + 64 * counter("TCC_EA_RDREQ_64B_sum") + 128 * counter("TCC_EA_RDREQ_128B_sum")
    if device.arch == "gfx950":
        return first(by_size, 32 * small + 128 * (requests - small))
    has_large_reads = device.architecture.line_bytes == 128 or math.isfinite(counter("TCC_EA0_RDREQ_sum"))
    large = counter("TCC_BUBBLE_sum") if has_large_reads else 0
    return first(by_size, 32 * small + 64 * (requests - small - large) + 128 * large)


def _memory_peaks(counter: Lookup, counts: MetricTables, device: Device, seconds: float) -> list[PeakLine]:
    line_bytes, peaks = device.architecture.line_bytes, device.peaks
    traffic = work.traffic(counts, device, seconds, line_bytes)
    l1_misses = ratio(sum(work.l2_requests(counts).values()), counter("TCP_TOTAL_CACHE_ACCESSES_sum"))
    conflicts, hits = counter("SQ_LDS_BANK_CONFLICT"), counter("TCC_HIT_sum")
    reads, writes = counter("TCC_EA_RDREQ_sum"), counter("TCC_EA_WRREQ_sum")
    written = 64 * counter("TCC_EA_WRREQ_64B_sum") + 32 * (writes - counter("TCC_EA_WRREQ_64B_sum"))
    l2_peak = line_bytes * device.l2_channels * device.clock_hz
    # AMD counts a whole line for each access, in both the value and its peak.
    l1_lines = line_bytes * counter("TCP_TOTAL_CACHE_ACCESSES_sum")
    per_access = ratio(conflicts, counter("SQ_LDS_IDX_ACTIVE") - conflicts)
    return [
        ("Theoretical LDS Bandwidth", traffic["shared"] / seconds, "byte/s", peaks.get("shared", math.nan)),
        ("LDS Bank Conflicts/Access", per_access, "Conflicts per access", device.lds_banks),
        ("vL1D Cache Hit Rate", clamp(100 - 100 * l1_misses), "%", 100),
        ("vL1D Cache BW", l1_lines / seconds, "byte/s", line_bytes * device.unit_cycles_per_s),
        ("L2 Cache Hit Rate", 100 * ratio(hits, hits + counter("TCC_MISS_sum")), "%", 100),
        ("L2 Cache BW", device.l2_line_bytes * counter("TCC_REQ_sum") / seconds, "byte/s", l2_peak),
        ("L2-Fabric Read BW", clamp(_read_bytes(counter, device)) / seconds, "byte/s", device.dram_bytes_per_s),
        ("L2-Fabric Write BW", clamp(written) / seconds, "byte/s", device.dram_bytes_per_s),
        ("L2-Fabric Read Latency", ratio(counter("TCC_EA_RDREQ_LEVEL_sum"), reads), "Cycles", math.nan),
        ("L2-Fabric Write Latency", ratio(counter("TCC_EA_WRREQ_LEVEL_sum"), writes), "Cycles", math.nan),
    ]


def _scalar_peaks(counter: Lookup, device: Device, seconds: float) -> list[PeakLine]:
    lines: list[PeakLine] = []
    for name, block in (("sL1D Cache", "SQC_DCACHE"), ("L1I", "SQC_ICACHE")):
        hits = counter(f"{block}_HITS")
        lines += [
            (f"{name} Hit Rate", 100 * ratio(hits, hits + counter(f"{block}_MISSES")), "%", 100),
            (
                f"{name} BW",
                64 * counter(f"{block}_REQ") / seconds,
                "byte/s",
                64 * device.scalar_caches * device.clock_hz,
            ),
        ]
    latency = ratio(counter("SQ_IFETCH_LEVEL_ACCUM"), counter("SQ_IFETCH"))
    return [*lines, ("L1I Fetch Latency", latency, "Cycles", math.nan)]
