"""A kernel's rates once declared work and roofs are applied."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from roofsweep.model import Basis, Rate, Roof, is_float_op
from roofsweep.selection import Selection


def rates_from_json(stored: Iterable[Sequence[Any]]) -> list[Rate]:
    return [Rate(quantity, per_s, basis, roof and Roof(*roof), note) for quantity, per_s, basis, roof, note in stored]


def declared_work(work: Mapping[str, Mapping[str, float]], kernel: str) -> dict[str, float]:
    """The work per launch of `kernel`. Where several patterns give the same op or level, the first counts."""
    amounts: dict[str, float] = {}
    for pattern, declared in work.items():
        if Selection(include=pattern).admits(kernel):
            amounts = dict(declared) | amounts
    return amounts


def effective_rates(
    counted: Iterable[Rate],
    work: Mapping[str, float],
    launch_ns: float | None,
    device_roofs: Mapping[str, Roof],
    declared_roofs: Mapping[str, Roof],
) -> list[Rate]:
    """Counters beat declared work, which beats a model. A declared roof beats the profiler's."""
    rates = {rate.quantity: rate for rate in counted}
    for quantity, amount in work.items():
        if launch_ns and (quantity not in rates or rates[quantity].basis == "modelled"):
            roof = rates[quantity].roof if quantity in rates else None
            rates[quantity] = Rate(quantity, amount / launch_ns * 1e9, "declared", roof)
    for quantity, rate in rates.items():
        if (roof := declared_roofs.get(quantity) or rate.roof or device_roofs.get(quantity)) is not rate.roof:
            rates[quantity] = rate._replace(roof=roof)
    parts = [rate for rate in rates.values() if is_float_op(rate.quantity)]
    if parts and "flop" not in rates:
        total = sum(part.per_s for part in parts)
        weakest: Basis = next((part.basis for part in parts if part.per_s and part.basis != "measured"), "measured")
        roof = declared_roofs.get("flop") or _roof_of_mix(parts, total)
        rates["flop"] = Rate("flop", total, weakest, roof, "sum of the floating-point ops")
    return list(rates.values())


def _roof_of_mix(parts: Sequence[Rate], total: float) -> Roof | None:
    """The total rate at which the busiest unit would be full, with the ops in these proportions."""
    used = [part for part in parts if part.per_s > 0]
    loads = [(part.per_s / part.roof.per_s, part.roof) for part in used if part.roof and part.roof.per_s > 0]
    if not loads or len(loads) < len(used):
        return None
    load, roof = max(loads, key=lambda loaded: loaded[0])
    return Roof("flop", total / load, roof.basis, f"where this mix of ops meets the {roof.quantity} roof")
