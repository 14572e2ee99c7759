"""How a kernel ran: its occupancy and what limits it, its launch, and its use of registers."""

from typing import NamedTuple

from roofsweep.model import LEVELS, Kernel
from roofsweep.names import op_unit
from roofsweep.signals import SIGNALS, binary_basis
from roofsweep.units import MISSING, number, percent, prefixed

_ALWAYS = ("occupancy_pct", "theoretical_occupancy_pct", "registers", "spill_bytes")
_IF_KNOWN = (
    "spill_store_bytes",
    "scratch_bytes",
    "shared_bytes",
    "blocks",
    "block_threads",
    "waves",
    "active_lanes_pct",
    "coalescing_pct",
    "bank_conflict_pct",
)
_LIMITER = "occupancy limited by"


class Fact(NamedTuple):
    name: str
    value: float | str | None
    unit: str
    basis: str = ""

    @property
    def shown(self) -> str:
        value = self.value if isinstance(self.value, str) else with_unit(self.value, self.unit)
        return f"{value} ({self.basis})" if self.basis else value


def with_unit(value: float | None, unit: str | None) -> str:
    if value is None:
        return MISSING
    if unit and unit.startswith("%"):
        return percent(value) + unit[1:]
    if unit and (unit == "B" or unit.endswith("/s")):
        return prefixed(value, unit.replace("byte", "B").replace("op/", "OP/"))
    return f"{prefixed(value) if abs(value) >= 1e6 else number(value)} {unit or ''}".rstrip()


def rate_unit(quantity: str) -> str:
    return "B/s" if quantity in LEVELS else f"{op_unit(quantity)}/s"


def execution_facts(kernel: Kernel) -> list[Fact]:
    """Empty if nothing is known. Otherwise occupancy, registers and spills are there, as None if need be."""
    signals = kernel.signals
    if not any(name in signals for name in (*_ALWAYS, *_IF_KNOWN)):
        return []
    names = (*_ALWAYS, *(name for name in _IF_KNOWN if name in signals))
    facts = [
        Fact(SIGNALS[name].label, signals.get(name), SIGNALS[name].unit, binary_basis(name, kernel.compiled))
        for name in names
    ]
    full = signals.get("theoretical_occupancy_pct", 0) >= 100 - 1e-6
    facts.insert(2, Fact(_LIMITER, kernel.occupancy_limiter or ("nothing" if full else None), ""))
    return facts
