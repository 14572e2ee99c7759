"""Whether one variant does so much less work than another that the two cannot be doing one job."""

from collections.abc import Sequence
from typing import NamedTuple

from roofsweep.analysis.cache import per_study, remember, shown_kernels
from roofsweep.analysis.compare.confined import like_parts
from roofsweep.analysis.kernel.bound import dominant_op, is_counted
from roofsweep.analysis.kernel.coverage import is_confined
from roofsweep.model import is_float_op
from roofsweep.names import bare_name
from roofsweep.store.read import Study
from roofsweep.store.records import Shown, Work

# About tenfold, but low enough to catch a matrix product of twice the size.
OTHER_JOB = 7.9

_BEYOND_TUNING = 100
_MOST_OUT_OF_STEP = 2
_LEAST_TRAFFIC_RATIO = 2
_LEAST_MATRIX_PCT = 1
_MUCH_DIVISION_PCT = 20
_NOUNS = {
    "flop": "floating-point operations",
    "int": "integer operations",
    "inst": "instructions",
    "dram": "DRAM bytes",
}


class MoreWork(NamedTuple):
    times: float
    what: str


def more_work(study: Study, larger: str, smaller: str, times_slower: float) -> MoreWork | None:
    """Floating-point operations are the job itself.

    Without them, everything else that was counted must show more work.
    """
    more, less, objective = _work(study, larger), _work(study, smaller), study.settings.objective
    parts = None
    if (is_confined(study, larger) or is_confined(study, smaller)) and (
        more.keys() & less.keys() or times_slower >= _BEYOND_TUNING
    ):
        parts = like_parts(study, larger, smaller)
        more, less = map(_added_up, parts)
    ratios = {name: _ratio(more[name], less[name], objective) for name in more if name in less}
    if max(ratios.values(), default=0) < OTHER_JOB and (ratios or times_slower < _BEYOND_TUNING):
        return None
    sides = parts or (shown_kernels(study, larger), shown_kernels(study, smaller))
    same_kernels = {bare_name(one.kernel) for one in sides[0]} == {bare_name(one.kernel) for one in sides[1]}
    if "flop" in ratios and all(map(_is_float_work, sides)) and not _lost_divisions(*sides):
        # Another kernel may use matrix units that were not counted, but then it still moves the same data.
        agreed = same_kernels or ratios.get("dram", _LEAST_TRAFFIC_RATIO) >= _LEAST_TRAFFIC_RATIO
        return MoreWork(ratios["flop"], _NOUNS["flop"]) if agreed and ratios["flop"] >= OTHER_JOB else None
    ratios.pop("flop", None)
    many, few = map(_threads, sides)
    threads = _ratio(many, few, objective) if many and few else None
    if not ratios:
        is_other_size = same_kernels and min(threads or 0, times_slower) >= _BEYOND_TUNING
        return MoreWork(threads, "threads") if threads and is_other_size else None
    declared = not any(is_counted(rate) for side in sides for kernel in side for rate in kernel.rates.values())
    name = min(ratios, key=ratios.__getitem__)
    if ratios[name] >= OTHER_JOB and (declared or _is_no_tuning(ratios, threads, same_kernels)):
        return MoreWork(ratios[name], _NOUNS[name])
    return None


def _lost_divisions(more: list[Shown], less: list[Shown]) -> bool:
    """A division counts as ten operations or more, and the multiplication that replaces it as one."""
    if not more or not less:
        return False
    before, after = (max(side, key=lambda one: one.total_ns).signals.get("division_pct") for side in (more, less))
    return before is not None and after is not None and before >= max(_MUCH_DIVISION_PCT, 2 * after)


def _is_no_tuning(ratios: dict[str, float], threads: float | None, same_kernels: bool) -> bool:
    """Tuning can cut traffic or instructions tenfold.

    A change of size scales both together, and usually the threads too.
    """
    has_both = "dram" in ratios and len(ratios) > 1
    if same_kernels:
        return has_both or (threads >= OTHER_JOB if threads else "dram" in ratios)
    every = [*ratios.values(), threads or 0]
    in_step = has_both and max(every) <= _MOST_OUT_OF_STEP * min(every)
    return in_step or ("dram" in ratios and min(ratios.values()) >= _BEYOND_TUNING)


def _threads(kernels: list[Shown]) -> Work | None:
    each = [kernel.signals.get("blocks", 0) * kernel.signals.get("block_threads", 0) for kernel in kernels]
    if not each or not all(each):
        return None
    return Work(sum(threads * (kernel.launches or 1) for threads, kernel in zip(each, kernels, strict=True)), sum(each))


def _ratio(more: Work, less: Work, objective: str | None) -> float:
    """More launches of the same work, or the same work in more launches, is a matter for the objective."""
    summed, each = more.total / less.total, more.a_launch / less.a_launch
    if not objective:
        return min(summed, each)
    return each if objective == "launch_time" else summed


def load_work(study: Study, variants: Sequence[str]) -> None:
    """For a caller that will ask about all these variants: they are quicker to read together."""
    for variant, work in study.work(variants, _NOUNS).items():
        remember(work, _work, study, variant)


@per_study
def _work(study: Study, variant: str) -> dict[str, Work]:
    return study.work([variant], _NOUNS)[variant]


def _added_up(kernels: list[Shown]) -> dict[str, Work]:
    found = {}
    for name in _NOUNS:
        done = [(one.rates[name].per_s * one.total_ns / 1e9, one.launches or 1) for one in kernels if name in one.rates]
        if total := sum(amount for amount, _ in done):
            found[name] = Work(total, sum(amount / launches for amount, launches in done))
    return found


def _is_float_work(kernels: list[Shown]) -> bool:
    """Whether most of the time is in kernels whose floating-point work was counted in full."""
    counted_ns = 0.0
    for kernel in kernels:
        op = dominant_op(kernel.rates.values()) or ""
        counts_matrix = any(name.startswith("matrix_") and rate.per_s for name, rate in kernel.rates.items())
        if (op == "flop" or is_float_op(op)) and (
            counts_matrix or kernel.signals.get("matrix_pct", 0) < _LEAST_MATRIX_PCT
        ):
            counted_ns += kernel.total_ns
    return 2 * counted_ns >= sum(kernel.total_ns for kernel in kernels)
