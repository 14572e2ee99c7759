"""The memory chart of a CDNA device."""

import math

from roofsweep.model import Access, MemoryBlock, MemoryLink
from roofsweep.profilers.rocprof.formulas import work
from roofsweep.profilers.rocprof.formulas.device import Device
from roofsweep.profilers.rocprof.metric_tables import SPEED_OF_LIGHT, MetricTables, clamp, first, known

_ACCESSES: tuple[Access, ...] = ("read", "write", "atomic")
_KERNEL, _LDS, _L1, _SCALAR, _CODE = "Kernel", "LDS", "Vector L1", "Scalar L1", "Instruction L1"
_L2 = "L2"
_SCALAR_LINE_BYTES = 64
_WIDEST_LDS_REQUEST_BYTES = 64 * 16


def hit_rates(tables: MetricTables) -> dict[str, float]:
    names = {
        "l1": ("vL1D Cache Hit Rate", "VL1 Hit"),
        "l2": ("L2 Cache Hit Rate", "L2 Hit"),
        "scalar": ("sL1D Cache Hit Rate", "sL1D Hit"),
        "code": ("L1I Hit Rate", "IL1 Hit"),
    }
    return {
        cache: clamp(first(tables.value(SPEED_OF_LIGHT, name), tables.value("3.1", short)), 100)
        for cache, (name, short) in names.items()
    }


def memory_chart(
    tables: MetricTables, device: Device, seconds: float, line_bytes: float
) -> tuple[list[MemoryBlock], list[MemoryLink]]:
    # No counter tells what the Infinity Cache served from what HBM did, so the two are one block.
    dram = "Infinity Cache + HBM" if device.has_infinity_cache else "HBM"
    links = [
        MemoryLink(near, far, access, known(requests), known(size), known(size / seconds))
        for near, far, access, requests, size in _flows(tables, device, seconds, line_bytes, dram)
    ]
    if all(link.requests is None and link.bytes is None for link in links):
        return [], []
    hits = {cache: known(pct) for cache, pct in hit_rates(tables).items()}
    blocks = [
        MemoryBlock(_KERNEL, 0),
        MemoryBlock(_LDS, 1, "shared", busy_pct=known(tables.value("12.1", "Utilization"))),
        MemoryBlock(_L1, 1, "l1", hits["l1"], known(tables.value("16.1", "Utilization"))),
        MemoryBlock(_SCALAR, 1, hit_pct=hits["scalar"]),
        MemoryBlock(_CODE, 1, hit_pct=hits["code"]),
        MemoryBlock(_L2, 2, "l2", hits["l2"], known(tables.value("17.1", "Utilization"))),
        MemoryBlock(dram, 3, "dram"),
    ]
    return blocks, links


def _flows(
    tables: MetricTables, device: Device, seconds: float, line_bytes: float, behind_l2: str
) -> list[tuple[str, str, Access, float, float]]:
    """Each link with its requests and bytes per launch."""

    def chart(name: str) -> float:
        return tables.count("3.1", name)

    traffic, to_l2 = work.traffic(tables, device, seconds, line_bytes), work.l2_requests(tables)
    fabric = work.dram_bytes(tables, device, seconds)
    flows: list[tuple[str, str, Access, float, float]] = [
        (_KERNEL, _LDS, "all", _lds_requests(tables, traffic["shared"]), traffic["shared"]),
        (_KERNEL, _L1, "all", tables.count("16.3", "Cache Accesses"), traffic["l1"]),
        *((_L1, _L2, access, to_l2[access], to_l2[access] * line_bytes) for access in _ACCESSES),
        (_L2, behind_l2, "read", chart("Fabric_L2 Rd"), fabric["read"]),
        (_L2, behind_l2, "write", chart("Fabric_L2 Wr"), fabric["write"]),
    ]
    for near, far, name in (
        (_KERNEL, _SCALAR, "sL1D Rd"),
        (_SCALAR, _L2, "sL1D_L2 Rd"),
        (_KERNEL, _CODE, "IL1 Fetch"),
        (_CODE, _L2, "IL1_L2 Rd"),
    ):
        flows.append((near, far, "read", chart(name), chart(name) * _SCALAR_LINE_BYTES if far == _L2 else math.nan))
    return flows


def _lds_requests(tables: MetricTables, size: float) -> float:
    """Flat instructions take LDS cycles, and so count toward its bytes, but are not among its instructions."""
    requests = first(tables.count("10.1", "LDS"), tables.count("3.1", "LDS Req"))
    return math.nan if size > requests * _WIDEST_LDS_REQUEST_BYTES else requests
