"""What to try next. Each rule reads the neutral records, and says nothing without its evidence."""

import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple

from roofsweep.analysis.kernel.bound import NEAR_PCT, Bound, busy_units, credible, is_counted, roof_loads
from roofsweep.analysis.kernel.execution import with_unit
from roofsweep.analysis.kernel.places import where
from roofsweep.analysis.kernel.remedies import REMEDIES
from roofsweep.model import LEVELS, Kernel, Roof
from roofsweep.names import RUNTIME_PREFIX, quantity_label
from roofsweep.signals import SIGNALS
from roofsweep.units import percent

Relation = Literal["<", "<=", ">", ">="]

_HOLDS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_LEAST_GAIN_PCT, _MOST_GAIN_PCT = 2.0, 99.0
_REAL_WASTE_PCT = 10.0
_CACHES = ("l3", "l2", "l1")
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
        return max((self.loads.get(quantity, 0.0) for quantity in quantities), default=0.0)

    def traffic(self, level: str) -> float | None:
        return self.rates[level].per_s if level in self.rates else None

    def require(self, metric: str, value: float | None, unit: str, relation: Relation, threshold: float) -> float:
        if value is None or not _HOLDS[relation](value, threshold):
            raise _NoEvidenceError
        self.evidence.append(Evidence(metric, value, unit, relation, threshold))
        return value

    def signal(self, name: str, relation: Relation, threshold: float) -> float:
        return self.require(SIGNALS[name].label, self.signals.get(name), SIGNALS[name].unit, relation, threshold)

    def require_latency_bound(self) -> None:
        busiest = 100 - self.idle if self.bound.kind == "latency" else None
        self.require("busiest unit", busiest, "% of peak", "<", NEAR_PCT)


def advise(kernel: Kernel, bound: Bound, roofs: Iterable[Roof] = ()) -> list[Advice]:
    """The largest gain first. `roofs` are the device's. The vendor's own advice is in `Kernel.findings`."""
    if kernel.name.startswith(RUNTIME_PREFIX):
        return []  # not the user's to change
    case = _Case(kernel, bound, {roof.quantity: roof for roof in roofs})
    waste = _apply(_WASTE_RULES, case)
    found = waste + _apply(_OTHER_RULES, case)
    # A roof that is filled with wasted work is no reason to stop.
    if all((advice.gain_pct or 0.0) < _REAL_WASTE_PCT for advice in waste):
        found += _apply({f"at_{bound.kind}_roof": _at_roof} if bound.limit else {}, case)
    return sorted(found, key=lambda advice: -(advice.gain_pct or 0.0))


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


def _uncoalesced(case: _Case) -> float:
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
    share = case.require("its share of the traffic", min(100 * spilled / busiest, 100.0), "%", ">=", 5)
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


def _little_work(case: _Case) -> float:
    filled = _ratio(case.signals.get("blocks"), case.signals.get("compute_units"))
    if filled is not None and filled <= 0.9:
        case.require("blocks a compute unit", filled, "", "<=", 0.9)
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
    faster = case.require(f"{quantity_label(matrix.quantity) if matrix else ''} roof over it", faster, "", ">=", 1.5)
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
}
_OTHER_RULES: dict[str, Callable[[_Case], float | None]] = {
    "little_work": _little_work,
    "low_occupancy": _low_occupancy,
    "memory_latency": _memory_latency,
    "matrix_unused": _matrix_unused,
}
