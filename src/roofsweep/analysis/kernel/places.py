"""Where in the source a cost arises, for advice and causes to name."""

from roofsweep.model import Cost, HotSpots
from roofsweep.units import some

# By rule of advice, and by signal.
_COSTS: dict[str, Cost] = {
    "bank_conflicts": "excess_passes",
    "bank_conflict_pct": "excess_passes",
    "uncoalesced": "excess_sectors",
    "coalescing_pct": "excess_sectors",
    "slow_fp64": "fp64",
    "fp64_pct": "fp64",
    "spills": "spills",
    "spill_bytes": "spills",
    "memory_latency": "memory_stalls",
    "memory_stall_pct": "memory_stalls",
    "barrier_stalls": "barriers",
    "barrier_stall_pct": "barriers",
    "contended_atomics": "atomics",
    "atomic_pct": "atomics",
    "atomic_access_pct": "atomics",
    "costly_division": "divisions",
    "special_functions": "special",
    "divisions": "divisions",
    "division_pct": "divisions",
    "special_pct": "special",
}
_MOST_PLACES = 3
_LEAST_SHARE, _LEAST_TOGETHER = 0.15, 0.5
_LEAST_AMOUNT = 20


def where(found: HotSpots | None, subject: str) -> str:
    """Such as ` at transpose.cu:95`, for a rule or a signal. Empty unless a few lines hold most of its cost."""
    cost = _COSTS.get(subject)
    if not found or not cost or (total := found.costs.get(cost, 0)) < _LEAST_AMOUNT:
        return ""
    large = [spot for spot in found.spots if spot.file and spot.costs.get(cost, 0) >= _LEAST_SHARE * total]
    named = sorted(large, key=lambda spot: (-spot.costs[cost], spot.line))[:_MOST_PLACES]
    if sum(spot.costs[cost] for spot in named) < _LEAST_TOGETHER * total:
        return ""
    is_one_file = len({spot.file for spot in named}) == 1
    return " at " + some(str(spot.line) if at and is_one_file else spot.place for at, spot in enumerate(named))
