"""The signals that the executed opcodes give: the marks of a debug build, divisions, and the width of loads."""

import re
from collections.abc import Mapping

from roofsweep.profilers.ncu.formulas.counters import SECTOR_BYTES, WARP
from roofsweep.profilers.ncu.recording import WARP_OPCODES, WARP_OPCODES_IN_FULL, Readings, product, ratio

Counts = Mapping[str, float]

# No instruction divides. Each sequence has one opcode that marks it, and is this much longer than a multiplication,
# at the least, as nvcc 13.0 compiles it for sm_80, sm_90 and sm_120: FP32, FP64 and integer.
_DIVISIONS = {re.compile(r"FCHK"): 11, re.compile(r"MUFU\.RCP64H"): 19, re.compile(r"I2F\b.*\.RP\b"): 17}
_ATOMICS = ("ATOM", "ATOMG", "RED", "REDG")
_BYTES = {"U8": 1, "S8": 1, "U16": 2, "S16": 2, "64": 8, "128": 16, "256": 32}


def signals(readings: Readings) -> dict[str, float | None]:
    in_full = readings.opcodes.get(WARP_OPCODES_IN_FULL)
    counts = in_full or readings.opcodes.get(WARP_OPCODES) or {}
    if not (total := sum(counts.values())):
        return {}
    generic, atomics = _count(counts, "LD", "ST"), _count(counts, *_ATOMICS)
    in_global = _count(counts, "LDG", "STG", "LDGSTS")
    found = {
        # Not IMAD.MOV, which only the optimiser makes.
        "move_pct": 100 * _count(counts, "MOV") / total,
        "generic_access_pct": ratio(100 * generic, generic + in_global + _count(counts, "LDS", "STS")),
        "atomic_access_pct": ratio(100 * atomics, atomics + generic + in_global),
        "special_functions": _count(counts, "MUFU"),
    }
    return found | (_from_modifiers(readings, in_full, total) if in_full else {})


def _from_modifiers(readings: Readings, counts: Counts, total: float) -> dict[str, float | None]:
    divisions = [(n, cost) for opcode, n in counts.items() for mark, cost in _DIVISIONS.items() if mark.match(opcode)]
    width = _mean_bytes(counts, "LDG", "LDGSTS")
    sectors, requests = (readings.get(f"l1tex__t_{x}_pipe_lsu_mem_global_op_ld.sum") for x in ("sectors", "requests"))
    return {
        "divisions": sum(n for n, _ in divisions),
        "division_pct": min(100 * sum(n * cost for n, cost in divisions) / total, 100.0),
        "load_bytes": width,
        "load_spread_pct": ratio(product(100, SECTOR_BYTES, sectors), product(requests, WARP, width)),
        # Where matrix loads do the work, the few plain ones say nothing.
        "shared_load_bytes": None if _count(counts, "LDSM") else _mean_bytes(counts, "LDS"),
    }


def _count(counts: Counts, *names: str) -> float:
    return sum(n for opcode, n in counts.items() if opcode.partition(".")[0] in names)


def _mean_bytes(counts: Counts, *names: str) -> float | None:
    loads = [(opcode.split("."), n) for opcode, n in counts.items() if opcode.partition(".")[0] in names]
    moved = sum(n * next((_BYTES[part] for part in parts if part in _BYTES), 4) for parts, n in loads)
    return ratio(moved, sum(n for _, n in loads))
