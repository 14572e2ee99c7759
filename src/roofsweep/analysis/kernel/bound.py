"""What limits a kernel: how near it is to each roof, and the roof or the busy unit that bounds it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from roofsweep.analysis.kernel.kinds import is_debug_build
from roofsweep.model import LEVELS, Basis, Rate, is_float_op
from roofsweep.names import quantity_label
from roofsweep.units import MISSING, number, percent, some

NEAR_PCT = 60.0
TOLERATED_PCT = 110.0

Kind = Literal["compute", "memory", "latency", "far", "unknown"]

# How much busier a unit must be than the nearest roof, or a whole side than its parts, to be named in its place.
_CLEAR_LEAD_PCT = 10.0
# The least floating-point work to speak of, as a fraction of the rate of each of these ops.
_LEAST_FLOAT_WORK = {"int": 0.01, "inst": 0.1}
_BUSY_SIGNALS = {
    "dram": "dram_pct",
    "l2": "l2_pct",
    "l1": "l1_pct",
    "shared": "shared_pct",
    "fp64": "fp64_pct",
    "matrix": "matrix_pct",
    "inst": "issue_pct",
    "special": "special_pct",
}
_SIDES = {"compute": "compute_pct", "memory": "memory_pct"}
_LOAD_SIGNALS = (*_BUSY_SIGNALS.values(), *_SIDES.values(), "load_store_pct", "atomic_pct")
_ADJECTIVES = {
    "inst": "instruction",
    "flop": "floating-point",
    "int": "integer",
    "shared": "shared-memory",
    "special": "special-function",
}
_UNCOUNTED: tuple[Basis, ...] = ("declared", "modelled")


class Utilisation(NamedTuple):
    """One op or level against its roof. `dominant` marks the op that the kernel's roofline shows by default."""

    quantity: str
    per_s: float
    peak_per_s: float | None
    pct_of_peak: float | None
    basis: Basis
    peak_basis: Basis | None
    dominant: bool


class Bound(NamedTuple):
    """`roof` is the nearest roof. `speedup_left` is what filling the `limit`, or else the fullest unit, would give.

    `limit` is what bounds the kernel: that roof, or a unit that is `busy_pct` busy with work that no roof counts. It is
    an op, a level, `matrix`, `special`, `compute` or `memory`, and None if nothing is near its peak.
    """

    kind: Kind
    label: str
    limit: str | None = None
    busy_pct: float | None = None
    roof: str | None = None
    pct_of_roof: float | None = None
    speedup_left: float | None = None
    caveat: str | None = None

    @property
    def name(self) -> str | None:
        """None where no bound is known."""
        return None if self.kind == "unknown" else self.label

    @property
    def left(self) -> str:
        return MISSING if self.speedup_left is None else f"{number(self.speedup_left, 2)}x"

    @property
    def sentence(self) -> str:
        busy = [] if self.busy_pct is None else [f"{percent(self.busy_pct)} busy"]
        nearest = [f"{percent(self.pct_of_roof)} of the {roof_name(self.roof)} roof"] if self.roof else []
        # The speed-up left follows the figure that it comes from.
        lead, rest = (busy, nearest) if busy else (nearest, [])
        if self.speedup_left:
            lead = [*lead, f"{self.left if self.speedup_left >= 1.05 else 'nothing'} left for this work"]
        parts = [part for part in (", ".join(lead), *rest) if part]
        return f"{self.label}{': ' if parts else ''}{'; '.join(parts)}.{f' {self.caveat}' if self.caveat else ''}"


def roof_name(quantity: str) -> str:
    """The word for an op or a level that goes before `roof` or `-bound`."""
    return _ADJECTIVES.get(quantity) or quantity_label(quantity)


def pct_of_roof(rate: Rate) -> float | None:
    return 100 * rate.per_s / rate.roof.per_s if rate.roof and rate.roof.per_s > 0 else None


def is_counted(rate: Rate) -> bool:
    return rate.basis not in _UNCOUNTED


def dominant_op(rates: Iterable[Rate]) -> str | None:
    """The floating-point or matrix op nearest its roof; `int`, then `inst`, where there is none to speak of."""
    done = {rate.quantity: rate for rate in rates if rate.per_s > 0}
    least = max((share * done[op].per_s for op, share in _LEAST_FLOAT_WORK.items() if op in done), default=0.0)
    typed = [rate for op, rate in done.items() if is_float_op(op) or op.startswith("matrix_")]
    if "flop" in done and (not typed or (done["flop"].roof and not any(rate.roof for rate in typed))):
        typed = [done["flop"]]
    if typed := [rate for rate in typed if rate.per_s >= least]:
        # A trace of one type that has a roof must not hide the bulk of the work, which has none.
        roofed = all(rate.roof for rate in typed)
        return max(typed, key=lambda rate: (pct_of_roof(rate) or 0.0) if roofed else rate.per_s).quantity
    return next((op for op in ("int", "inst") if op in done), None)


def utilisation(rates: Sequence[Rate]) -> list[Utilisation]:
    """The ops that the kernel did, the fullest first, and then its levels from the outermost."""
    dominant = dominant_op(rates)
    ops = [rate for rate in _without_repeats(rates, dominant) if rate.quantity not in LEVELS and rate.per_s > 0]
    levels = [rate for level in LEVELS for rate in rates if rate.quantity == level]
    return [
        Utilisation(
            rate.quantity,
            rate.per_s,
            rate.roof.per_s if rate.roof else None,
            pct_of_roof(rate),
            rate.basis,
            rate.roof.basis if rate.roof else None,
            rate.quantity == dominant,
        )
        for rate in (*sorted(ops, key=lambda rate: -(pct_of_roof(rate) or 0.0)), *levels)
    ]


def above_roof(rates: Sequence[Rate]) -> list[Rate]:
    return [rate for rate in _without_total(rates) if (pct_of_roof(rate) or 0.0) > TOLERATED_PCT]


def credible(signals: Mapping[str, float], rates: Sequence[Rate]) -> dict[str, float]:
    """The signals, without impossible loads and the loads of units whose rates are impossible."""
    kept = dict(signals)
    for name in _incredible(signals, rates):
        kept.pop(name, None)
    return kept


def _incredible(signals: Mapping[str, float], rates: Sequence[Rate]) -> set[str]:
    found = {name for name in _LOAD_SIGNALS if signals.get(name, 0.0) > TOLERATED_PCT}
    # Declared work above its roof says nothing against what the counters measured.
    return found | {_BUSY_SIGNALS.get(rate.quantity, "") for rate in above_roof(rates) if is_counted(rate)}


def busy_units(signals: Mapping[str, float]) -> dict[str, float]:
    """A level's load may cover only its active cycles, so it is capped by the memory system's load over all cycles."""
    cap = signals.get("memory_pct", float("inf"))
    if "load_store_pct" in signals:  # one of the parts of L1's figure, and so the least that it can be
        signals = {"l1_pct": signals["load_store_pct"], **signals}
    return {
        unit: min(signals[signal], cap) if unit in LEVELS else signals[signal]
        for unit, signal in _BUSY_SIGNALS.items()
        if signal in signals
    }


def roof_loads(rates: Sequence[Rate]) -> dict[str, float]:
    """Percent of each roof. Far above a roof, either the count or the roof is wrong, so that is left out."""
    loads = ((rate.quantity, pct_of_roof(rate)) for rate in _without_total(rates))
    return {quantity: pct for quantity, pct in loads if pct is not None and pct <= TOLERATED_PCT}


def find_bound(rates: Sequence[Rate], measured: Mapping[str, float]) -> Bound:
    rates = _without_total(rates)  # once, as the merge asks this of every kernel
    bound = _find_bound(rates, measured)
    if bound.limit == "l1" and _is_mostly_shared(busy := bound.busy_pct or bound.pct_of_roof or 0.0, rates, measured):
        bound = _held(bound, "shared", busy)
    if is_debug_build(measured):
        return bound._replace(caveat="This is a debug build, and optimised code may be bound by something else.")
    return bound


def _find_bound(rates: Sequence[Rate], measured: Mapping[str, float]) -> Bound:
    signals, loads = credible(measured, rates), roof_loads(rates)
    roof, pct = _highest(loads)
    nearest = Bound("unknown", MISSING, caveat=_caveat(rates))
    if roof and pct > 0:
        nearest = nearest._replace(roof=roof, pct_of_roof=pct)
    unit, busy = _highest(busy_units(signals))
    side, side_busy = _highest({side: signals[signal] for side, signal in _SIDES.items() if signal in signals})
    fullest = max(pct, busy, side_busy)
    if side_busy >= NEAR_PCT and (side_busy > busy + _CLEAR_LEAD_PCT or busy < NEAR_PCT):
        unit, busy = side, side_busy
    if unit and busy >= NEAR_PCT and (pct < NEAR_PCT or busy > pct + _CLEAR_LEAD_PCT):
        return _held(nearest, roof if unit == "matrix" and roof and roof.startswith(unit) else unit, busy)
    if roof and pct >= NEAR_PCT:
        return _held(nearest, roof, None)
    if over := [roof_name(rate.quantity) for rate in above_roof(rates)]:
        return Bound(
            "unknown", MISSING, caveat=f"The {some(over)} figure is far above its roof, so it cannot give a bound."
        )
    if len(signals) < len(measured):
        return Bound("unknown", MISSING, caveat="A unit reads far above its peak, so it cannot give a bound.")
    sees_memory = "memory_pct" in signals or any(quantity in LEVELS for quantity in loads)
    sees_compute = "compute_pct" in signals or any(quantity not in LEVELS for quantity in loads)
    if sees_memory and sees_compute:
        return _far_from_roofs(nearest._replace(speedup_left=100 / fullest if fullest >= 1 else None), rates, signals)
    unseen = " or ".join(side for side, seen in (("compute", sees_compute), ("memory", sees_memory)) if not seen)
    return nearest._replace(caveat=f"Nothing shows how near {unseen} is to its peak.")


def _is_mostly_shared(l1_busy: float, rates: Sequence[Rate], measured: Mapping[str, float]) -> bool:
    """Where L1 and shared memory are one unit, its figure counts the work of both."""
    shared = max(credible(measured, rates).get("shared_pct", 0.0), roof_loads(rates).get("shared", 0.0))
    return "load_store_pct" in measured and shared >= l1_busy / 2


def _far_from_roofs(nearest: Bound, rates: Sequence[Rate], signals: Mapping[str, float]) -> Bound:
    """Latency is blamed only if counters show the issue slots and the memory system to be idle."""
    counted = roof_loads([rate for rate in rates if is_counted(rate)]).keys()
    sees_issue = "inst" in counted or "compute_pct" in signals or "issue_pct" in signals
    if sees_issue and ("memory_pct" in signals or counted & set(LEVELS)):
        return nearest._replace(kind="latency", label="latency-bound")
    doubt = "It may be limited by latency, or by work that was not counted."
    return nearest._replace(kind="far", label="no roof near", caveat=" ".join(filter(None, (doubt, nearest.caveat))))


def _held(nearest: Bound, limit: str, busy_pct: float | None) -> Bound:
    name = limit if limit in (*_SIDES, "matrix") else roof_name(limit)
    kind: Kind = "memory" if limit in (*LEVELS, "memory") else "compute"
    left = max(100 / (busy_pct or nearest.pct_of_roof or 100), 1.0)
    return nearest._replace(kind=kind, label=f"{name}-bound", limit=limit, busy_pct=busy_pct, speedup_left=left)


def _highest(pcts: Mapping[str, float]) -> tuple[str | None, float]:
    return max(pcts.items(), key=lambda item: item[1]) if pcts else (None, 0.0)


def _caveat(rates: Sequence[Rate]) -> str | None:
    notes = []
    if unroofed := [rate for rate in _without_total(rates) if rate.per_s > 0 and not rate.roof]:
        notes.append(f"No roof is known for {', '.join(quantity_label(rate.quantity) for rate in unroofed)}.")
    if uncounted := next((rate for rate in rates if rate.quantity in LEVELS and not is_counted(rate)), None):
        notes.append(f"The traffic is {uncounted.basis}: the real traffic may be nearer its roof.")
    return " ".join(notes) or None


def _without_total(rates: Sequence[Rate]) -> Sequence[Rate]:
    """`flop` counts as a roof of its own only where it is nearer than those of its parts."""
    for total in rates:
        if total.quantity == "flop":
            parts = [pct_of_roof(rate) or 0.0 for rate in rates if is_float_op(rate.quantity) and rate.per_s > 0]
            if parts and (pct_of_roof(total) or 0.0) <= max(parts) * (1 + 1e-6):
                return [rate for rate in rates if rate is not total]
    return rates


def _without_repeats(rates: Sequence[Rate], dominant: str | None) -> Sequence[Rate]:
    parts = sum(is_float_op(rate.quantity) and rate.per_s > 0 for rate in rates)
    return rates if parts > 1 or dominant == "flop" else _without_total(rates)
