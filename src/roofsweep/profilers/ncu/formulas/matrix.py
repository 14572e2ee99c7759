"""Tensor-core work of one launch, from the best of three sources: operation counters, opcodes, instruction counts."""

import re
from typing import NamedTuple

from roofsweep.model import Rate, Roof
from roofsweep.profilers.ncu.formulas import opcodes
from roofsweep.profilers.ncu.formulas.counters import Counters
from roofsweep.profilers.ncu.names import ACTIVE, ELAPSED
from roofsweep.profilers.ncu.recording import WARP_OPCODES_IN_FULL, product

_PREFIX = "sm__ops_path_tensor_"
_COUNTER = re.compile(rf"{_PREFIX}(?P<instruction>op_[a-z]+_)?src_(?P<source>\w+?)(_dst_[a-z0-9]+)?(_sparsity_o\w+)?")
_MIXED_SOURCES = {"fp16_bf16_tf32": "fp16", "fp4_fp6_fp8": "fp8", "fp4_fp6": "fp6"}
_PARTS = {"fp16_bf16_tf32": ("fp16", "bf16", "tf32"), "fp4_fp6_fp8": ("fp4_fp6", "fp8")}
_OLD_OPERATIONS_PER_INSTRUCTION = 512
_NEARLY_ALL = 0.99


class _Path(NamedTuple):
    counter: str
    source: str
    by_instruction: bool
    per_s: float
    peak: float | None


def matrix_rates(counters: Counters) -> list[Rate]:
    return _from_counters(counters) or _from_opcodes(counters) or _from_instructions(counters)


def _from_counters(counters: Counters) -> list[Rate]:
    names = sorted({name.partition(".")[0] for name in counters.readings.numbers if name.startswith(_PREFIX)})
    paths = [
        _Path(name, found["source"], bool(found["instruction"]), per_s, counters.peak(name))
        for name in names
        if (found := _COUNTER.fullmatch(name)) and (per_s := counters.rate(name)) is not None
    ]
    by_op: dict[str, list[_Path]] = {}
    for path in paths:
        if not _counted_by_type(path, paths):
            by_op.setdefault(f"matrix_{_MIXED_SOURCES.get(path.source, path.source)}", []).append(path)
    return [_combine(op, _without_overlap(paths)) for op, paths in by_op.items()]


def _counted_by_type(mixed: _Path, paths: list[_Path]) -> bool:
    """Whether this is a counter of several input types whose work the counters of those types explain."""
    names = tuple(mixed.counter.replace(mixed.source, part) for part in _PARTS.get(mixed.source, ()))
    parts = [path for path in paths if path.counter.startswith(names)]
    return bool(parts) and _sum(parts) >= _NEARLY_ALL * mixed.per_s


def _without_overlap(paths: list[_Path]) -> list[_Path]:
    """Totals and their parts count the same work. Parts have the truer peak, so they win if they explain it all."""
    totals = _finest([path for path in paths if not path.by_instruction])
    by_instruction = _finest([path for path in paths if path.by_instruction])
    return by_instruction if by_instruction and _sum(by_instruction) >= _NEARLY_ALL * _sum(totals) else totals


def _finest(paths: list[_Path]) -> list[_Path]:
    kept = list(paths)
    for total in sorted(paths, key=lambda path: -len(path.counter)):
        parts = [path for path in kept if path.counter.startswith(f"{total.counter}_") and path.source == total.source]
        if parts:
            dropped = [total] if _sum(parts) >= _NEARLY_ALL * total.per_s else parts
            kept = [path for path in kept if path not in dropped]
    return kept


def _sum(paths: list[_Path]) -> float:
    return sum(path.per_s for path in paths)


def _combine(op: str, paths: list[_Path]) -> Rate:
    """The roof of a mix is the rate at which it would keep the units busy. An idle op shows its lowest peak."""
    used = [path for path in paths if path.per_s]
    peak: float | None = None
    if not used:
        peak = min((path.peak for path in paths if path.peak), default=None)
    elif all(path.peak for path in used):
        peak = _sum(used) / sum(path.per_s / path.peak for path in used if path.peak)
    note = ", ".join(path.counter.removeprefix(_PREFIX) for path in used) or None
    return Rate(op, _sum(paths), "measured", Roof(op, peak, "derived", note) if peak else None, note)


def _from_opcodes(counters: Counters) -> list[Rate]:
    work: dict[str, float] = {}
    for opcode, count in counters.readings.opcodes.get(WARP_OPCODES_IN_FULL, {}).items():
        if count and (op := opcodes.matrix_op(opcode)):
            if (operations := opcodes.matrix_operations(opcode)) is None:
                return []
            work[op] = work.get(op, 0.0) + count * operations / counters.seconds
    # One pipe serves every type, so how busy it was gives a roof only where there is one type.
    busy_pct = counters.get(f"sm__pipe_tensor_cycles_active{ELAPSED}") if len(work) == 1 else None
    rates = []
    for op, per_s in work.items():
        peak = counters.whole(per_s, busy_pct)
        roof = Roof(op, peak, "estimated", "the rate at which the tensor pipe would be full") if peak else None
        rates.append(Rate(op, per_s, "derived", roof, "from the shapes of its matrix instructions"))
    return rates


def _from_instructions(counters: Counters) -> list[Rate]:
    """ncu's formula before 2025.1, which knows neither the type nor the shape of an instruction."""
    instructions = counters.rate("smsp__inst_executed_pipe_tensor", "sm__inst_executed_pipe_tensor")
    if instructions is None:
        return []
    # The pipe also runs HFMA2.MMA, which is not a matrix instruction.
    if (listed := counters.readings.opcodes.get(WARP_OPCODES_IN_FULL)) and not any(map(opcodes.matrix_op, listed)):
        instructions = 0.0
    kinds = {"hmma": "matrix_fp16", "imma": "matrix_int8", "dmma": "matrix_fp64"}
    op = kinds[max(kinds, key=lambda kind: counters.get(f"sm__inst_executed_pipe_tensor_op_{kind}{ACTIVE}") or 0)]
    note = "512 operations per instruction, which is too few after Volta; the type is a guess"
    peak = product(_OLD_OPERATIONS_PER_INSTRUCTION, counters.peak("sm__inst_executed_pipe_tensor"))
    roof = Roof(op, peak, "estimated", note) if peak else None
    return [Rate(op, _OLD_OPERATIONS_PER_INSTRUCTION * instructions, "estimated", roof, note)]
