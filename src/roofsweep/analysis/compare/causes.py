"""Why a kernel's time changed: the few figures that moved, in the direction that would explain it.

Each suspect is scored by the share of the slower side's time that its change could account for. The scores are
rough: they only choose and order the clauses, and are never shown.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from roofsweep.analysis.cache import hot_lines, per_study, shown_kernels
from roofsweep.analysis.compare.changes import Change
from roofsweep.analysis.compare.debug_builds import debug_cause, is_debug
from roofsweep.analysis.kernel.bound import NEAR_PCT, credible, roof_loads
from roofsweep.analysis.kernel.compiled import compiled_kernels
from roofsweep.analysis.kernel.coverage import is_part_against_whole
from roofsweep.analysis.kernel.places import where
from roofsweep.model import Compiled, HotSpots
from roofsweep.names import quantity_label
from roofsweep.signals import FROM_BINARY, SIGNALS, binary_mark
from roofsweep.store.read import Study
from roofsweep.store.records import Timing
from roofsweep.units import percent, prefixed

_MOST_CAUSES = 3
MOST_OF_THE_CHANGE = 0.5
_LEAST_SCORE = 0.04
_LEAST_OF_FIRST = 0.25
_LEAST_MOVE = 0.1
_LEAST_POINTS = 5
_UNKNOWN_WEIGHT = 0.3
_FREE_REGISTERS = 32  # this few never limit occupancy on any device
_OF_BINARY = "binary_"
_L1_OF_ROOF = "l1_roof_pct"

# A kernel's signals, its work per launch by op or level, and its L1 traffic in percent of that roof.
# Signals from the binary have names of their own, so that they are never compared with a profiler's.
Figures = dict[str, float]


class _Suspect(NamedTuple):
    """Of a `family` of figures that tell one story, only the strongest is named."""

    score: float
    figure: str
    family: str


def causes(study: Study, variants: Sequence[str], kernels: Sequence[Sequence[Timing]], faster: bool) -> list[str]:
    """Clauses such as `shared-memory bank conflicts 65M to 0`. In both sequences, the baseline comes first."""
    sides = [[(variant, kernel.kernel) for kernel in own] for variant, own in zip(variants, kernels, strict=True)]
    figures = [[kernel_figures(study, variant).get(kernel, {}) for variant, kernel in side] for side in sides]
    binaries = [[compiled_kernels(study, variant).get(kernel) for variant, kernel in side] for side in sides]
    # The flag moves every counter, so none of them is the cause.
    if flag := debug_cause(*map(is_debug, figures, binaries)):
        return [flag]
    if any(is_part_against_whole(study, *pair) for pair in product(*sides)):
        return []
    old, new = map(_together, figures)
    costly = sides[0 if faster else 1]
    spots = hot_lines(study, costly[0][0]).get(costly[0][1]) if len(costly) == 1 else None
    known = filter(None, (own for side in binaries for own in side))
    compiled = max(known, key=lambda own: own.is_assumed, default=None)
    found = clauses(old, new, faster, spots, compiled)
    return found or _shape_change(*kernels) + _registers_change(old, new, faster, compiled)


def clauses(
    old: Figures, new: Figures, faster: bool, spots: HotSpots | None = None, compiled: Compiled | None = None
) -> list[str]:
    """`spots` belong to the slower side. `compiled` gives the words that mark a figure from the binary."""
    if flag := debug_cause(is_debug([old]), is_debug([new])):
        return [flag]
    old, new, taken = _on_one_basis(old, new)
    slow, fast = (old, new) if faster else (new, old)
    suspects = sorted((one for one in _Evidence(slow, fast).suspects() if one.score >= _LEAST_SCORE), reverse=True)
    strongest: dict[str, _Suspect] = {}
    for suspect in suspects:
        if suspect.score >= _LEAST_OF_FIRST * suspects[0].score:
            strongest.setdefault(suspect.family, suspect)
    named = [suspect.figure for suspect in strongest.values()][:_MOST_CAUSES]
    if not named:
        return []
    if faster and len(named) < _MOST_CAUSES and (limit := _new_limit(slow, fast)) and limit not in named:
        named.append(limit)
    return [_clause(figure, old, new, _marks(taken, compiled)) + where(spots, figure) for figure in named]


def cause_of_total(whole: Change, kernels: list[Change]) -> str | None:
    """The kernel that did most to move the total the way it went."""
    if len(kernels) == 1:
        return kernels[0].cause
    sign = 1 if (whole.speedup or 1) > 1 else -1
    main = max(kernels, key=lambda row: sign * row.saved_ns)
    gross = sum(max(sign * row.saved_ns, 0) for row in kernels)
    if not gross:
        return None
    named = led_by(main.label, sign * main.saved_ns, gross)
    if main.verdict in ("added", "removed"):
        return f"{named}, which was {main.verdict}"
    return f"{named}: {main.cause}" if main.cause else named


def led_by(label: str, own_ns: float, gross_ns: float) -> str:
    """Names the kernel that moved most. `gross_ns` is the sum of all the moves in that direction."""
    return f"{'mostly' if own_ns > MOST_OF_THE_CHANGE * gross_ns else 'spread over kernels, led by'} {label}"


@per_study
def kernel_figures(study: Study, variant: str) -> dict[str, Figures]:
    found = {}
    for kernel, _, launches, total_ns, signals, rates in shown_kernels(study, variant):
        figures = found[kernel] = credible(signals, list(rates.values()))
        if compiled := compiled_kernels(study, variant).get(kernel):
            for name, value in compiled.signals.items():
                figures[_OF_BINARY + name] = value
                if name in compiled.filled:
                    del figures[name]
        if launches:
            figures |= {quantity: rate.per_s * total_ns / launches / 1e9 for quantity, rate in rates.items()}
        if (pct := roof_loads(list(rates.values())).get("l1")) is not None:
            figures[_L1_OF_ROOF] = pct
    return found


def _on_one_basis(old: Figures, new: Figures) -> tuple[Figures, Figures, set[str]]:
    """Where either side lacks a profiler's figure, both use the one from the binary.

    Also gives those figures' names.
    """
    both = old.keys() & new.keys()
    taken = {name for name in FROM_BINARY if name not in both and _OF_BINARY + name in both}
    if "spill_bytes" in both:
        taken -= {"scratch_bytes", "spill_store_bytes"}  # the counters say what they cost
    before, after = (side | {name: side[_OF_BINARY + name] for name in taken} for side in (old, new))
    return before, after, taken


def _registers_change(old: Figures, new: Figures, faster: bool, compiled: Compiled | None) -> list[str]:
    """Where occupancy was not measured, registers stand for it."""
    old, new, taken = _on_one_basis(old, new)
    slow, fast = (old, new) if faster else (new, old)
    if "occupancy_pct" in old.keys() & new.keys() or not _fall("registers", slow, fast):
        return []
    return [_clause("registers", old, new, _marks(taken, compiled))] * (slow["registers"] > _FREE_REGISTERS)


def _marks(taken: set[str], compiled: Compiled | None) -> dict[str, str]:
    return {name: f" ({binary_mark(name, compiled) if compiled else 'binary'})" for name in taken}


def _together(kernels: Sequence[Figures]) -> Figures:
    """The figures of a kernel, or for fused kernels the sums of those figures that add up."""
    if len(kernels) == 1:
        return kernels[0]
    additive = ("dram", "l2", "flop", "instructions", "bank_conflicts", "spill_bytes")
    return {name: sum(kernel[name] for kernel in kernels) for name in additive if all(name in k for k in kernels)}


class _Evidence:
    def __init__(self, slow: Figures, fast: Figures) -> None:
        self._slow, self._fast = slow, fast

    def suspects(self) -> Iterator[_Suspect]:
        memory = self._busy("memory_pct", "dram_pct", "l2_pct", "l1_pct")
        conflicted = self._busy("shared_pct", "l1_pct") * self._slow.get("bank_conflict_pct", 30) / 100
        spilled = min(self._slow.get("spill_bytes", 0) / (self._slow.get("l1") or self._slow.get("dram") or 1), 1)
        yield _Suspect(2 * self._fell("bank_conflicts") * conflicted, "bank_conflicts", "conflicts")
        if "bank_conflicts" not in self._slow:
            yield _Suspect(2 * self._fell("bank_conflict_pct") * conflicted, "bank_conflict_pct", "conflicts")
        yield _Suspect(2 * self._fell("fp64_pct") * self._busy("fp64_pct"), "fp64_pct", "arithmetic")
        yield _Suspect(2 * self._rose("coalescing_pct") * memory, "coalescing_pct", "access")
        yield _Suspect(2 * self._fell("spill_bytes") * spilled * memory, "spill_bytes", "spills")
        yield _Suspect(self._fell("scratch_bytes") * _UNKNOWN_WEIGHT, "scratch_bytes", "spills")
        yield _Suspect(self._fell("spill_store_bytes") * _UNKNOWN_WEIGHT, "spill_store_bytes", "spills")
        yield _Suspect(self._rose("active_lanes_pct"), "active_lanes_pct", "instructions")
        yield _Suspect(
            self._fell("instructions") * self._busy("issue_pct", "compute_pct"), "instructions", "instructions"
        )
        yield _Suspect(self._fell("flop") * self._busy("compute_pct", "issue_pct"), "flop", "arithmetic")
        yield from self._slow_arithmetic()
        if "instructions" not in self._slow:
            yield _Suspect(self._fell("issue_pct") * self._busy("issue_pct"), "issue_pct", "instructions")
        for level in ("dram", "l2"):
            yield _Suspect(self._fell(level) * self._busy(f"{level}_pct"), level, "traffic")
        # L1's load includes shared memory's, so its traffic explains less of it, and no more than the time it takes.
        l1_load = min(self._busy("l1_pct") / 3, self._slow.get(_L1_OF_ROOF, 100) / 100)
        yield _Suspect(self._fell("l1") * l1_load, "l1", "access")
        yield _Suspect(self._fell("shared") * self._busy("shared_pct"), "shared", "conflicts")
        for hits in ("l1_hit_pct", "l2_hit_pct"):
            yield _Suspect(self._points(hits) * memory / 2, hits, "traffic")
        yield _Suspect(-self._points("memory_stall_pct") / 2, "memory_stall_pct", "stalls")
        yield _Suspect(-self._points("barrier_stall_pct") / 2, "barrier_stall_pct", "stalls")
        yield _Suspect(2 * self._fell("atomic_pct") * self._busy("atomic_pct"), "atomic_pct", "atomics")
        if self._slow.get("atomic_pct", 0) < NEAR_PCT:
            waits = self._slow.get("memory_stall_pct", 0) / 100
            yield _Suspect(-self._points("atomic_access_pct") * waits, "atomic_access_pct", "atomics")
        yield from self._narrow_loads()
        if self._slow.get("matrix_pct", 100) < 1:
            yield _Suspect(2 * self._rose("matrix_pct"), "matrix_pct", "arithmetic")
        idle = 1 - self._busy("compute_pct", "memory_pct")
        yield _Suspect(self._rose("occupancy_pct") * idle, "occupancy_pct", "parallelism")
        if self._slow.get("waves", 1) < 1:
            yield _Suspect(self._rose("blocks") * (1 - self._slow["waves"]), "blocks", "parallelism")
        elif self._fast.get("waves", 0) >= 1:
            yield _Suspect(-self._points("tail_pct") * idle, "tail_pct", "parallelism")

    def _slow_arithmetic(self) -> Iterator[_Suspect]:
        """Weighted to come before the counts of instructions and operations, which fall with these."""
        dividing = self._slow.get("division_pct", 0) / 100 * self._busy("compute_pct", "issue_pct")
        yield _Suspect(4 * self._fell("divisions") * dividing, "divisions", "functions")
        # A division holds a reciprocal.
        if not self._fell("divisions") or dividing < _LEAST_SCORE:
            special = self._slow.get("special_pct", 0) / 100
            yield _Suspect(2 * self._fell("special_functions") * special, "special_functions", "functions")

    def _narrow_loads(self) -> Iterator[_Suspect]:
        shared = self._slow.get("shared_pct", 0) / 100
        yield _Suspect(self._rose("shared_load_bytes") * shared, "shared_load_bytes", "width")
        issuing = max(self._slow.get("load_store_pct", 0) / 100 - 2 * shared, 0)
        waiting = self._slow.get("memory_stall_pct", 0) / 100 * (1 - self._busy("memory_pct"))
        yield _Suspect(self._rose("load_bytes") * max(issuing, waiting), "load_bytes", "width")

    def _busy(self, *signals: str) -> float:
        """How loaded the slower side was, by the first of the signals that it has."""
        for name in signals:
            if name in self._slow:
                return min(self._slow[name] / 100, 1)
        return _UNKNOWN_WEIGHT

    def _fell(self, figure: str) -> float:
        return _fall(figure, self._slow, self._fast)

    def _rose(self, figure: str) -> float:
        return _fall(figure, self._fast, self._slow)

    def _points(self, figure: str) -> float:
        if figure not in self._slow or figure not in self._fast:
            return 0
        moved = self._fast[figure] - self._slow[figure]
        return moved / 100 if abs(moved) >= _LEAST_POINTS else 0


def _fall(figure: str, before: Figures, after: Figures) -> float:
    """The fraction by which a figure fell, or 0 if it hardly moved."""
    if not before.get(figure) or figure not in after:
        return 0
    drop = before[figure] - after[figure]
    if drop < _LEAST_MOVE * before[figure] or (figure.endswith("_pct") and drop < _LEAST_POINTS):
        return 0
    return drop / before[figure]


def _new_limit(slow: Figures, fast: Figures) -> str | None:
    """The one rate worth naming although it rose with the speed: the one that is now near its peak."""
    known = [name for name in ("dram_pct", "l2_pct", "matrix_pct", "compute_pct") if name in slow and name in fast]
    busiest = max(known, key=fast.__getitem__, default=None)
    return busiest if busiest and fast[busiest] >= NEAR_PCT and _fall(busiest, fast, slow) else None


def _clause(figure: str, old: Figures, new: Figures, marks: dict[str, str]) -> str:
    before, after = old[figure], new[figure]
    if figure in SIGNALS:
        label, unit = SIGNALS[figure][:2]
    else:
        label, unit = (
            ("floating-point operations", "") if figure == "flop" else (f"{quantity_label(figure)} traffic", "B")
        )
    if not unit.startswith("%"):
        moved = f"{prefixed(before, unit)} to {prefixed(after, unit)}{marks.get(figure, '')}"
        return f"{label.replace('Shared', 'shared-memory')} {moved}"
    clause = f"{label} {percent(before)} to {percent(after)}{unit[1:]}"
    if figure == "occupancy_pct":
        roomy, tight = (new, old) if after > before else (old, new)
        if _fall("theoretical_occupancy_pct", roomy, tight):
            freed = [name for name in ("registers", "shared_bytes") if _fall(name, tight, roomy)]
            clause += "".join(f", with {_clause(name, old, new, marks)}" for name in freed[:1])
    return clause


def _shape_change(old: Sequence[Timing], new: Sequence[Timing]) -> list[str]:
    """All that a profile without counters can show."""
    if len(old) != 1 or len(new) != 1 or max(old[0].shapes, new[0].shapes) > 1:
        return []
    shapes = (("grid", old[0].grid, new[0].grid), ("block", old[0].block, new[0].block))
    return [f"{name} {before} to {after}" for name, before, after in shapes if before and after and before != after]
