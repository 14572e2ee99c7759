"""A kernel's instruction mix in a full report: what it says of precision, of the roofs to use, and of instructions."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from roofsweep.model import Instructions, MixCategory
from roofsweep.profilers.advisor.formats.payload import Json, number
from roofsweep.profilers.advisor.formulas.totals import add_up

_CLASSES: dict[int, tuple[str, MixCategory]] = {
    1: ("other", "other"),
    2: ("basic", "compute"),
    3: ("FMA", "compute"),
    4: ("math", "compute"),
    5: ("divide", "compute"),
    6: ("power", "compute"),
    7: ("store", "memory"),
    8: ("load", "memory"),
    9: ("SLM store", "memory"),
    10: ("SLM load", "memory"),
    11: ("move", "other"),
    12: ("bit", "compute"),
    13: ("control flow", "control"),
    14: ("sync", "control"),
    15: ("atomic", "atomic"),
    16: ("SLM atomic", "atomic"),
    17: ("vector", "compute"),
}
_FLOAT, _INTEGERS = 2, (3, 4)
_FLOAT_OPS = {64: "fp64", 32: "fp32", 16: "fp16"}


class MixLine(NamedTuple):
    name: str
    category: MixCategory
    op: str | None
    bits: int
    operations: float
    instructions: float


def entries(flat: Sequence[Any]) -> list[MixLine]:
    found = []
    for at in range(0, len(flat), 5):
        kind, data_type, bits = map(int, flat[at : at + 3])
        operations, instructions = flat[at + 3 : at + 5]
        counts = [(number(giga) or 0.0) * 1e9 for giga in (operations, instructions)]
        name, category = _CLASSES.get(kind, (f"class {kind}", "other"))
        op = _FLOAT_OPS.get(bits) if data_type == _FLOAT else "int" if data_type in _INTEGERS else None
        found.append(MixLine(name, category, op if category == "compute" else None, bits, *counts))
    return found


def entries_of_program(groups: Json) -> list[MixLine]:
    """The summary's mix of all kernels together, which is labelled and, unlike a kernel's own, complete."""
    kinds = {name.upper(): kind for kind, (name, _) in _CLASSES.items()} | {"MAD": 3}
    flat = []
    for line in (line for group in groups.values() for line in group["instructions"]):
        title = line["dataType"]["title"]
        data_type = _INTEGERS[0] if "INT" in title else _FLOAT if title in ("HP", "SP", "DP") else 0
        if line["instruction"] not in kinds:
            return []
        counts = (line[key]["value"] for key in ("operationCount", "instructionCount"))
        flat += [kinds[line["instruction"]], data_type, line["dataSize"]["value"], *counts]
    return entries(flat)


def float_operations(mix: Iterable[MixLine], total: float) -> dict[str, float]:
    """The operations by precision if the mix accounts for the total, and otherwise the total alone."""
    by_op = add_up({entry.op: entry.operations} for entry in mix if entry.op and entry.op != "int")
    return by_op if math.isclose(sum(by_op.values()), total, rel_tol=0.01) else {"flop": total}


def shares(mix: Sequence[MixLine], op: str, total: float) -> dict[str, float]:
    """The op's operations as Advisor's peaks divide them: integers by width, floats into adds and FMAs."""
    parts = [
        {f"Int{entry.bits}" if op == "int" else entry.name.replace("basic", "Add"): entry.operations / total}
        for entry in mix
        if entry.op == op
    ]
    return add_up([*parts, {"Int32": unlisted_share(mix, total)}] if parts and op == "int" else parts)


def unlisted_share(mix: Iterable[MixLine], integer_operations: float) -> float:
    """Advisor 2024.0 drops a class's 32-bit integer entry from a kernel's mix if the class has a 64-bit one too."""
    return 1 - sum(entry.operations for entry in mix if entry.op == "int") / integer_operations


def signals(mix: Sequence[MixLine], launches: int) -> dict[str, float]:
    """A division counts as one instruction, though it is much slower than most."""
    if not (total := sum(entry.instructions for entry in mix)):
        return {}
    divisions = sum(entry.instructions for entry in mix if entry.name == "divide")
    special = sum(entry.instructions for entry in mix if entry.name in ("math", "power"))
    return {
        "divisions": divisions / launches,
        "division_pct": 100 * divisions / total,
        "special_functions": special / launches,
    }


def instructions(mix: Iterable[MixLine], launches: int) -> list[Instructions]:
    counts = add_up(
        {(entry.category, entry.op, f"{entry.name} {entry.bits}-bit" if entry.bits else entry.name): entry.instructions}
        for entry in mix
    )
    return [Instructions(*line, count / launches) for line, count in counts.items() if count > 0]
