"""The memory chart: the kernel, L1 and shared memory, L2, and DRAM."""

from roofsweep.model import Access, MemoryBlock, MemoryLink, Rate
from roofsweep.profilers.ncu.formulas.counters import SECTOR_BYTES, WAVEFRONT_BYTES, Counters
from roofsweep.profilers.ncu.formulas.rates import dram_rates
from roofsweep.profilers.ncu.recording import first, product

_KERNEL, _L1, _SHARED, _L2, _DRAM = "Kernel", "L1 cache", "Shared memory", "L2 cache", "DRAM"
_Traffic = tuple[str, str, Access, float | None, float | None]

_L1_ACCESSES: dict[Access, tuple[str, ...]] = {
    "read": ("global_op_ld", "local_op_ld"),
    "write": ("global_op_st", "local_op_st"),
    "atomic": ("global_op_atom", "global_op_red"),
}


def memory_chart(
    counters: Counters, signals: dict[str, float], rates: list[Rate]
) -> tuple[list[MemoryBlock], list[MemoryLink]]:
    """`counters` holds a kernel's means. Requests from the kernel are counted per warp."""
    blocks = [
        MemoryBlock(_KERNEL, 0),
        MemoryBlock(_L1, 1, "l1", signals.get("l1_hit_pct"), signals.get("l1_pct")),
        MemoryBlock(_SHARED, 1, "shared", None, signals.get("shared_pct")),
        MemoryBlock(_L2, 2, "l2", signals.get("l2_hit_pct"), signals.get("l2_pct")),
        MemoryBlock(_DRAM, 3, "dram", None, signals.get("dram_pct")),
    ]
    traffic = [*_l1_traffic(counters), *_shared_traffic(counters), *_l2_traffic(counters)]
    links = [
        MemoryLink(near, far, access, requests, product(per_s, counters.seconds), per_s)
        for near, far, access, requests, per_s in (*traffic, *_dram_traffic(counters, rates))
    ]
    nothing_on_blocks = all(block.hit_pct is None and block.busy_pct is None for block in blocks)
    if nothing_on_blocks and all(link.requests is None and link.bytes is None for link in links):
        return [], []
    return blocks, links


def _l1_traffic(counters: Counters) -> list[_Traffic]:
    traffic: list[_Traffic] = []
    for access, kinds in _L1_ACCESSES.items():
        requests, sectors = (
            counters.readings.total(*(f"l1tex__t_{what}_pipe_lsu_mem_{kind}.sum" for kind in kinds))
            for what in ("requests", "sectors")
        )
        traffic.append((_KERNEL, _L1, access, requests, product(sectors, SECTOR_BYTES / counters.seconds)))
    return traffic


def _shared_traffic(counters: Counters) -> list[_Traffic]:
    """Matrix loads (LDSM) read shared memory, and asynchronous copies (LDGSTS) write it."""
    get = counters.get
    accesses: dict[Access, tuple[str, float | None, float | None]] = {
        "read": (
            "ld",
            get("smsp__sass_inst_executed_op_shared_ld.sum", "sass__inst_executed_shared_loads"),
            get("smsp__inst_executed_op_ldsm.sum"),
        ),
        "write": (
            "st",
            get("smsp__sass_inst_executed_op_shared_st.sum", "sass__inst_executed_shared_stores"),
            get("smsp__inst_executed_op_ldgsts.sum"),
        ),
        "atomic": ("atom", get("smsp__inst_executed_op_shared_atom.sum"), None),
    }
    traffic: list[_Traffic] = []
    for access, (op, plain, special) in accesses.items():
        wavefronts = counters.rate(f"l1tex__data_pipe_lsu_wavefronts_mem_shared_op_{op}")
        if access == "write" and wavefronts is not None:
            wavefronts += counters.rate("smsp__sass_l1tex_data_pipe_lsu_wavefronts_mem_shared_op_ldgsts") or 0
        requests = None if plain is None else plain + (special or 0)
        traffic.append((_KERNEL, _SHARED, access, requests, product(wavefronts, WAVEFRONT_BYTES)))
    return traffic


def _l2_traffic(counters: Counters) -> list[_Traffic]:
    accesses: dict[Access, str] = {"read": "xbar2l1tex_read", "write": "l1tex2xbar_write"}
    traffic: list[_Traffic] = []
    for access, port in accesses.items():
        sectors = counters.rate(f"lts__t_sectors_srcunit_tex_op_{access}")
        per_s = first(counters.rate(f"l1tex__m_{port}_bytes"), product(sectors, SECTOR_BYTES))
        traffic.append((_L1, _L2, access, counters.get(f"lts__t_requests_srcunit_tex_op_{access}.sum"), per_s))
    return traffic


def _dram_traffic(counters: Counters, rates: list[Rate]) -> list[_Traffic]:
    read, write = dram_rates(counters)
    both = next((rate.per_s for rate in rates if rate.quantity == "dram"), None)
    if read is None and write is None and both is not None:
        return [(_L2, _DRAM, "all", None, both)]
    return [(_L2, _DRAM, "read", None, read), (_L2, _DRAM, "write", None, write)]
