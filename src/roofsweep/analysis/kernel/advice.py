"""What to try next. Each rule reads the neutral records, and says nothing without its evidence."""

import operator
from collections.abc import Callable, Iterable, Mapping
from itertools import repeat
from typing import Literal, NamedTuple

from roofsweep.analysis.kernel.bound import NEAR_PCT, Bound, busy_units, credible, is_counted, roof_loads
from roofsweep.analysis.kernel.execution import with_unit
from roofsweep.analysis.kernel.kinds import DEBUG_SIGNS, communicates, is_debug_build
from roofsweep.analysis.kernel.places import where
from roofsweep.analysis.kernel.remedies import REMEDIES
from roofsweep.model import LEVELS, Kernel, Roof
from roofsweep.names import RUNTIME_PREFIX, quantity_label
from roofsweep.signals import SIGNALS, binary_basis, tail_pct
from roofsweep.units import percent

Relation = Literal["<", "<=", ">", ">="]

# A kernel that waits for other devices does on purpose what these rules find.
WAITING_RULES = frozenset(
    ("little_work", "tail_wave", "low_occupancy", "memory_latency", "barrier_stalls", "divergence", "contended_atomics")
)

_HOLDS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_LEAST_GAIN_PCT, _MOST_GAIN_PCT = 2.0, 99.0
_REAL_WASTE_PCT = 10.0
_CACHES = ("l3", "l2", "l1")
_VECTOR_BYTES = 16
# A rule that names the cause silences those that see only its symptom.
_EXPLAINS = {
    "uncoalesced": ("poor_locality", "busy_l1"),
    "contended_atomics": ("poor_locality", "memory_latency"),
    "narrow_loads": ("memory_latency",),
    "shared_traffic": ("busy_l1", "poor_locality"),
    "busy_l1": ("poor_locality",),
}
_MATRIX_TYPES = {"fp64": ("fp64",), "fp32": ("fp32", "tf32", "bf16", "fp16"), "fp16": ("fp16",)}


class Evidence(NamedTuple):
    metric: str
    value: float
    unit: str
    relation: Relation
    threshold: float

    @property
    def sentence(self) -> str:
        threshold = with_unit(self.threshold, self.unit.removesuffix(" of peak"))
        return f"{self.metric} {with_unit(self.value, self.unit)} ({self.relation} {threshold})"


class Advice(NamedTuple):
    """`gain_pct` is a rough estimate of the most time that it could save, and None where there is no telling."""

    rule: str
    title: str
    gain_pct: float | None
    evidence: list[Evidence]
    change: str
    sketch: str

    @property
    def heading(self) -> str:
        return self.title + (f" (up to {percent(self.gain_pct)} of its time)" if self.gain_pct else "")


class _NoEvidenceError(Exception):
    """A rule's condition does not hold, or its figure was not measured."""


class _Case:
    """A kernel as the rules see it. `require` and `signal` end the rule unless their condition holds."""

    def __init__(self, kernel: Kernel, bound: Bound, roofs: Mapping[str, Roof]) -> None:
        self.kernel, self.bound, self.signals = kernel, bound, credible(kernel.signals, kernel.rates)
        self.rates = {rate.quantity: rate for rate in kernel.rates if is_counted(rate)}
        self.roofs = {**roofs, **{rate.quantity: rate.roof for rate in kernel.rates if rate.roof}}
        self.of_roof = roof_loads(kernel.rates)
        self.loads = self.of_roof | {
            unit: max(pct, self.of_roof.get(unit, 0.0)) for unit, pct in busy_units(self.signals).items()
        }
        self.memory = max(self.signals.get("memory_pct", 0.0), self.highest(LEVELS))
        self.compute = max(self.signals.get("compute_pct", 0.0), self.highest(self.loads.keys() - set(LEVELS)))
        self.idle = 100 - max(self.memory, self.compute)
        self.evidence: list[Evidence] = []

    def highest(self, quantities: Iterable[str]) -> float:
        return max(map(self.loads.get, quantities, repeat(0.0)), default=0.0)

    def traffic(self, level: str) -> float | None:
        return self.rates[level].per_s if level in self.rates else None

    def require(self, metric: str, value: float | None, unit: str, relation: Relation, threshold: float) -> float:
        if value is None or not _HOLDS[relation](value, threshold):
            raise _NoEvidenceError
        self.evidence.append(Evidence(metric, value, unit, relation, threshold))
        return value

    def signal(self, name: str, relation: Relation, threshold: float) -> float:
        if (value := self.signals.get(name)) is None or not _HOLDS[relation](value, threshold):
            raise _NoEvidenceError
        basis = binary_basis(name, self.kernel.compiled)
        label = SIGNALS[name].label + (f" ({basis})" if basis else "")
        return self.require(label, value, SIGNALS[name].unit, relation, threshold)

    def require_latency_bound(self) -> None:
        busiest = 100 - self.idle if self.bound.kind == "latency" else None
        self.require("busiest unit", busiest, "% of peak", "<", NEAR_PCT)


def advise(kernel: Kernel, bound: Bound, roofs: Iterable[Roof] = ()) -> list[Advice]:
    """Advice for a kernel, the largest gain first.

    `roofs` are those of the device. The vendor's own advice is in `Kernel.findings`.
    """
    if kernel.name.startswith(RUNTIME_PREFIX):
        return []  # not the user's to change
    case = _Case(kernel, bound, {roof.quantity: roof for roof in roofs})
    if is_debug_build(kernel.signals) or (kernel.compiled and kernel.compiled.is_debug):
        return _apply({"debug_build": _debug_build}, case)
    found = _apply(_WASTE_RULES | _OTHER_RULES, case)
    silenced = {rule for advice in found for rule in _EXPLAINS.get(advice.rule, ())}
    lead = []
    if any(advice.rule in WAITING_RULES for advice in found) and communicates(kernel.name):
        silenced |= WAITING_RULES
        lead = _apply({"communication": lambda _: None}, case)
    found = [advice for advice in found if advice.rule not in silenced]
    # A roof that is filled with wasted work is no reason to stop.
    if all((advice.gain_pct or 0.0) < _REAL_WASTE_PCT for advice in found if advice.rule in _WASTE_RULES):
        found += _apply({f"at_{bound.kind}_roof": _at_roof} if bound.limit else {}, case)
    return lead + sorted(found, key=lambda advice: -(advice.gain_pct or 0.0))


def _apply(rules: Mapping[str, Callable[[_Case], float | None]], case: _Case) -> list[Advice]:
    found = []
    for name, rule in rules.items():
        case.evidence = []
        try:
            gain_pct = rule(case)
        except _NoEvidenceError:
            continue
        if gain_pct is None or gain_pct >= _LEAST_GAIN_PCT or rule is _at_roof:
            title, change, sketch = REMEDIES[name]
            if rule is _low_occupancy and case.kernel.occupancy_limiter:
                title += f", limited by {case.kernel.occupancy_limiter}"
            title += where(case.kernel.hotspots, name)
            found.append(Advice(name, title, gain_pct and min(gain_pct, _MOST_GAIN_PCT), case.evidence, change, sketch))
    return found


def _ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def _debug_build(case: _Case) -> None:
    """If the binary says that it is a debug build, no evidence from the counters is needed."""
    for name, least in DEBUG_SIGNS.items() if is_debug_build(case.signals) else ():
        case.signal(name, ">=", least)


def _replayed(case: _Case) -> float:
    """Infers uncoalesced access where sectors were not counted.

    The widest coalesced access loads the path twice as much as the issue.
    """
    case.signal("shared_bytes", "<=", 0)
    busy = case.signal("l1_data_pct", ">=", NEAR_PCT)
    passes = case.require(
        "ratio of that to the load and store issue", _ratio(busy, case.signals.get("load_store_pct")), "times", ">=", 5
    )
    return min(min(busy, 100) * (1 - 1 / passes), 100 - case.highest(case.loads.keys() - {"l1"}))


def _uncoalesced(case: _Case) -> float:
    if "coalescing_pct" not in case.signals:
        return _replayed(case)
    needed = case.signal("coalescing_pct", "<", 70) / 100
    weight = max(case.memory, case.signals.get("memory_stall_pct", 0.0))
    case.require("memory load or stalls", weight, "%", ">=", 20)
    # Of the excess, what hits in L1 never reaches DRAM.
    missed = 1 - case.signals.get("l1_hit_pct", 0.0) / 100
    dram_after = case.highest(["dram"]) * (needed / missed if missed > needed else 1.0)
    # A memory instruction that is replayed also counts toward the compute side, so only the ops hold the gain down.
    return min(weight * (1 - needed), 100 - dram_after, 100 - case.highest(case.loads.keys() - set(LEVELS)))


def _bank_conflicts(case: _Case) -> float:
    wasted = case.signal("bank_conflict_pct", ">=", 10) / 100
    busy = case.require("shared memory", case.loads.get("shared"), "% of peak", ">=", 10)
    return min(busy * wasted, 100 - case.highest(case.loads.keys() - {"shared", "l1"}))


def _spills(case: _Case) -> float | None:
    launches = case.kernel.launches
    count = sum(launch.launches or 1 for launch in launches)
    seconds = sum(launch.duration_ns for launch in launches) / count / 1e9
    busiest = max(case.traffic(level) or 0.0 for level in ("dram", *_CACHES)) * seconds
    if "spill_bytes" not in case.signals:
        case.signal("scratch_bytes", ">", 0)
        return None
    spilled = case.signal("spill_bytes", ">", 0)
    if not busiest:
        return None
    share = case.require("spills' share of the traffic", min(100 * spilled / busiest, 100.0), "%", ">=", 5)
    return min(share * max(case.memory, case.signals.get("memory_stall_pct", 0.0)) / 100, 100 - case.compute)


def _divergence(case: _Case) -> float:
    return (100 - case.signal("active_lanes_pct", "<", 75)) * min(case.compute, 100) / 100


def _slow_fp64(case: _Case) -> float:
    single, double = case.roofs.get("fp32"), case.roofs.get("fp64")
    slower = case.require(
        "FP32 roof over FP64 roof", _ratio(single.per_s, double.per_s) if single and double else None, "", ">=", 8
    )
    rest = case.highest(case.loads.keys() - {"fp64"})
    busy = case.require("FP64", case.loads.get("fp64"), "% of peak", ">=", max(20, rest))
    return min(min(busy, 100) * (1 - 1 / slower), 100 - rest)


def _reuse(case: _Case, level: str) -> float | None:
    """How many times the level carries what DRAM does; failing a count, how many times as busy it is."""
    counted = _ratio(case.traffic(level), case.traffic("dram"))
    return _ratio(case.loads.get(level), case.loads.get("dram")) if counted is None else counted


def _poor_locality(case: _Case) -> float:
    level = case.bound.limit or ""
    if level not in _CACHES or case.signals.get("coalescing_pct", 100) < 70:
        raise _NoEvidenceError
    busy = case.require(quantity_label(level), case.loads[level], "% of peak", ">=", NEAR_PCT)
    reuse = case.require(f"{quantity_label(level)} over DRAM", _reuse(case, level), "times", ">=", 3)
    return min(min(busy, 100) * (1 - 1 / reuse), 100 - case.highest(case.loads.keys() - {*_CACHES, "shared"}))


def _shared_traffic(case: _Case) -> float:
    if case.bound.limit == "l1":
        # With no count of shared accesses: L1 is full of memory instructions, and few of them are global.
        if "shared" in case.loads:
            raise _NoEvidenceError
        case.signal("shared_bytes", ">", 0)
        busy = case.signal("load_store_pct", ">=", NEAR_PCT)
        case.require("L1 traffic", case.of_roof.get("l1"), "% of peak", "<", 10)
    elif case.bound.limit == "shared":
        busy = case.require("shared memory", case.bound.busy_pct or case.bound.pct_of_roof, "% of peak", ">=", NEAR_PCT)
    else:
        raise _NoEvidenceError
    if "bank_conflict_pct" in case.signals:
        case.signal("bank_conflict_pct", "<", 50)
    if case.signals.get("shared_load_bytes", _VECTOR_BYTES) < _VECTOR_BYTES:
        case.signal("shared_load_bytes", "<", _VECTOR_BYTES)
    return min(min(busy, 100) / 2, 100 - case.highest(case.loads.keys() - {"shared", "l1"}))


def _busy_l1(case: _Case) -> float:
    """Applies where the profile does not separate the cache's load from that of shared memory."""
    if case.bound.limit != "l1" or "shared" in case.loads or "load_store_pct" not in case.signals:
        raise _NoEvidenceError
    busy = case.require("L1 and shared memory", case.loads["l1"], "% of peak", ">=", NEAR_PCT)
    if "shared_bytes" in case.signals:
        case.signal("shared_bytes", ">", 0)
    return min(min(busy, 100) / 2, 100 - case.highest(case.loads.keys() - {"l1"}))


def _narrow_loads(case: _Case) -> float:
    saved = 1 - case.signal("load_bytes", "<=", 4) / _VECTOR_BYTES
    # Only neighbouring addresses make a vector: neither one address for all threads, nor a stride.
    case.signal("coalescing_pct", ">=", 90)
    case.signal("load_spread_pct", ">=", 90)
    outer = case.require("DRAM and L2", case.highest(["dram", "l2"]), "% of peak", "<", 80)
    if case.bound.kind == "latency":
        return _memory_latency(case)
    busy = case.signal("load_store_pct", ">=", NEAR_PCT)
    case.require("shared memory", case.loads.get("shared"), "% of peak", "<", 10)
    return min(min(busy, 100) * saved, 100 - outer)


def _costly_division(case: _Case) -> float:
    share = case.signal("division_pct", ">=", 20) / 100
    busy = case.require("compute", case.compute, "% of peak", ">=", 40)
    return min(min(busy, 100) * share, 100 - case.memory)


def _special_functions(case: _Case) -> float:
    rest = case.highest(case.loads.keys() - {"special"})
    return min(case.signal("special_pct", ">=", max(NEAR_PCT, rest)), 100 - rest)


def _contended_atomics(case: _Case) -> float:
    if case.signals.get("atomic_pct", 0.0) >= NEAR_PCT:
        return min(case.signal("atomic_pct", ">=", NEAR_PCT), 100 - case.highest(case.loads.keys() - {*_CACHES}))
    # One busy unit among many shows in no mean: the whole device waits, and nothing seems to work.
    case.signal("atomic_access_pct", ">=", 30)
    stalled = case.signal("memory_stall_pct", ">=", 70)
    case.signal("occupancy_pct", ">=", 50)
    case.require("busiest unit", 100 - case.idle if case.bound.kind == "latency" else None, "% of peak", "<", 20)
    return case.idle * stalled / 100


def _tail_wave(case: _Case) -> float:
    empty = case.signal("tail_pct", ">=", 20)
    case.signal("waves", ">", 1)
    if case.bound.kind == "latency":
        reached = _ratio(case.signals.get("occupancy_pct"), case.signals.get("theoretical_occupancy_pct"))
        lost = 100 - case.require("achieved over theoretical occupancy", reached and 100 * reached, "%", "<=", 80)
    else:
        # Fewer blocks on a busy compute unit run faster, so only the units that have none are lost.
        each = _ratio(case.signals.get("blocks"), case.signals.get("compute_units")) if case.bound.limit else None
        lost = case.require("compute units without a block", each and tail_pct(each), "%", ">=", 10)
    return min(empty, lost, case.idle)


def _barrier_stalls(case: _Case) -> float:
    # Warps also wait at a barrier for the others' loads, which is no fault of the barrier's.
    stalled = case.signal("barrier_stall_pct", ">=", max(30, case.signals.get("memory_stall_pct", 0.0)))
    case.require_latency_bound()
    return case.idle * stalled / 100 / 2


def _little_work(case: _Case) -> float:
    filled = _ratio(case.signals.get("blocks"), case.signals.get("compute_units"))
    if filled is not None and filled <= 0.9:
        case.require("blocks per compute unit", filled, "", "<=", 0.9)
        return min(100 * (1 - filled), 100 - case.highest(["dram"]))
    waves = case.signal("waves", "<", 0.5)
    case.require_latency_bound()
    return min(100 * (1 - waves), case.idle)


def _low_occupancy(case: _Case) -> float:
    allowed = case.signal("theoretical_occupancy_pct", "<=", 50)
    # A grid that is resident all at once would not use more room.
    case.signal("waves", ">", 1)
    case.require_latency_bound()
    return case.idle * (1 - allowed / 100)


def _memory_latency(case: _Case) -> float:
    stalled = case.signal("memory_stall_pct", ">=", 50)
    case.signal("waves", ">=", 0.5)
    case.require_latency_bound()
    return case.idle * stalled / 100 / 2


def _matrix_unused(case: _Case) -> float:
    op = max(_MATRIX_TYPES, key=lambda op: case.of_roof.get(op, 0.0))
    load = case.require(quantity_label(op), case.of_roof.get(op), "% of peak", ">=", 15)
    case.signal("matrix_pct", "<", 1)
    matrix = next(filter(None, (case.roofs.get(f"matrix_{kind}") for kind in _MATRIX_TYPES[op])), None)
    faster = matrix.per_s / case.roofs[op].per_s if matrix else None
    faster = case.require(
        f"{quantity_label(matrix.quantity) if matrix else ''} roof over {quantity_label(op)} roof",
        faster,
        "",
        ">=",
        1.5,
    )
    # A matrix product reads its operands many times; a long chain of arithmetic on one value does not.
    on_chip = max(case.traffic(level) or 0.0 for level in (*_CACHES, "shared"))
    case.require("traffic on the chip over DRAM", _ratio(on_chip, case.traffic("dram")), "times", ">=", 3)
    return min(min(load, 100) * (1 - 1 / faster), 100 - case.highest(["dram"]))


def _at_roof(case: _Case) -> float:
    bound = case.bound
    pct = bound.pct_of_roof if bound.limit == bound.roof else None
    return max(100 - case.require(quantity_label(bound.roof or ""), pct, "% of peak", ">=", 80), 0.0)


_WASTE_RULES: dict[str, Callable[[_Case], float | None]] = {
    "uncoalesced": _uncoalesced,
    "bank_conflicts": _bank_conflicts,
    "spills": _spills,
    "divergence": _divergence,
    "slow_fp64": _slow_fp64,
    "poor_locality": _poor_locality,
    "shared_traffic": _shared_traffic,
    "busy_l1": _busy_l1,
    "narrow_loads": _narrow_loads,
    "costly_division": _costly_division,
    "special_functions": _special_functions,
    "contended_atomics": _contended_atomics,
}
_OTHER_RULES: dict[str, Callable[[_Case], float | None]] = {
    "little_work": _little_work,
    "tail_wave": _tail_wave,
    "low_occupancy": _low_occupancy,
    "barrier_stalls": _barrier_stalls,
    "memory_latency": _memory_latency,
    "matrix_unused": _matrix_unused,
}
