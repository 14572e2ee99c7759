"""The span as a second opinion on kernel time, and why two spans differ."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from roofsweep.activity.records import Activity, Cause, Gap
from roofsweep.analysis.cache import per_study
from roofsweep.analysis.compare.statistics import Estimate, Sample, estimate, leaning, sample
from roofsweep.analysis.compare.timings import Runs, has_window, resolution_of
from roofsweep.store.read import Study
from roofsweep.store.variants import Run
from roofsweep.units import cut, duration

CAUSES: dict[Cause, str] = {
    "launch": "launch overhead",
    "synchronisation": "synchronisation",
    "copies": "copies",
    "host": "host work",
    "unknown": "unknown causes",
}

# A span takes in all the noise of the host, so a single run must differ by this much to be worth a word.
_PLAIN_DIFFERENCE = 0.1
_NOTABLE_PART = 0.25
_LONGEST_NAME = 64
_SHORTEST_START_UP_NS = 1_000_000
_COMPILING = re.compile(r"compil|autotun|\bjit\b|ModuleLoad|LibraryLoad", re.IGNORECASE)


class Disagreement(NamedTuple):
    """The span's result where it disagrees with kernel time. Unless it `has_changed`, the span stayed the same."""

    speedup: float
    has_changed: bool
    is_replicated: bool


def median_of(runs: Sequence[Run]) -> Run | None:
    """The run with the median span, or None if no run has a span."""
    ordered = sorted((run for run in runs if run.span_ns is not None), key=lambda run: run.span_ns or 0)
    return ordered[(len(ordered) - 1) // 2] if ordered else None


@per_study
def slowest_rank(study: Study, run: Run | None) -> Activity | None:
    return max(study.activity(run), key=lambda own: own.span_ns, default=None) if run else None


def main_gap(own: Activity) -> Gap | None:
    """The gap that holds most of the idle time, if it is long enough to be start-up."""
    gap = own.gaps[0] if own.gaps else None
    return gap if gap and 2 * gap.duration_ns > own.idle_ns and gap.duration_ns >= _SHORTEST_START_UP_NS else None


def may_lack_work(own: Activity) -> bool:
    """Whether the main gap is a wait. A device that keeps the host waiting for so long is hardly idle."""
    gap = main_gap(own)
    return gap is not None and gap.cause == "synchronisation"


def compiling_ns(own: Activity) -> int:
    return sum(place.idle_ns for place in own.places if _COMPILING.search(place.name))


def _may_hold_start_up(own: Activity | None) -> bool:
    return own is not None and (bool(main_gap(own)) or 2 * compiling_ns(own) > own.idle_ns)


def span_sample(runs: Runs) -> Sample | None:
    spans = [run.span_ns for run in runs if run.span_ns]
    return sample(spans, resolution_of(runs)) if runs and len(spans) == len(runs) else None


def disagreement(study: Study, sides: tuple[Runs, Runs]) -> Disagreement | None:
    """Only kernel time gets a second opinion: the other objectives were chosen in its place."""
    if study.settings.goal.name != "kernel_time":
        return None
    old, new = map(span_sample, sides)
    if not old or not new or has_window(study, sides):
        return None
    threshold = study.settings.compare.threshold
    kernels = (sample([run.total_ns or 0 for run in runs], resolution_of(runs)) for runs in sides)
    by_kernels, by_span = estimate(next(kernels), next(kernels), threshold), estimate(old, new, threshold)
    if not by_kernels.speedup or not by_span.speedup:
        return None
    if leaning(by_kernels.speedup, threshold) == leaning(by_span.speedup, threshold):
        return None
    # How long two programs take to start or to compile says nothing against their kernels.
    if all(_may_hold_start_up(slowest_rank(study, median_of(runs))) for runs in sides):
        return None
    is_replicated = by_span.verdict != "unreplicated"
    if _is_plain(by_span, threshold):
        return Disagreement(by_span.speedup, True, is_replicated)
    is_same = by_span.verdict == "same" or (not is_replicated and leaning(by_span.speedup, threshold) == "same")
    return Disagreement(by_span.speedup, False, is_replicated) if is_same and _is_plain(by_kernels, threshold) else None


def _is_plain(found: Estimate, threshold: float) -> bool:
    if found.verdict == "unreplicated":
        return leaning(found.speedup or 1, max(threshold, _PLAIN_DIFFERENCE)) != "same"
    return found.verdict in ("faster", "slower")


def span_causes(study: Study, sides: tuple[Runs, Runs]) -> Iterator[str]:
    """What moved besides kernel time, between the two median runs."""
    old, new = (slowest_rank(study, median_of(runs)) for runs in sides)
    if not old or not new:
        return
    # Where the span stayed the same, what needs a cause is that it did not follow the kernels.
    moved_ns = new.span_ns - old.span_ns
    if leaning(old.span_ns / (new.span_ns or 1), study.settings.compare.threshold) == "same":
        moved_ns = (old.busy_ns + old.overlap_ns) - (new.busy_ns + new.overlap_ns)

    def explains(before_ns: int, after_ns: int) -> bool:
        return bool(moved_ns) and (after_ns - before_ns) / moved_ns >= _NOTABLE_PART

    if explains(old.idle_ns, new.idle_ns):
        what = "idle time" if old.has_host or new.has_host else "time between kernels"
        yield f"{what} {duration(old.idle_ns)} to {duration(new.idle_ns)}{_idle_cause(old, new)}"
    if explains(new.overlap_ns, old.overlap_ns):
        yield f"overlap between kernels {duration(old.overlap_ns)} to {duration(new.overlap_ns)}"
    if explains(old.uncounted_ns, new.uncounted_ns):
        yield f"kernels that do not count {duration(old.uncounted_ns)} to {duration(new.uncounted_ns)}"


def _idle_cause(old: Activity, new: Activity) -> str:
    more, less = (old, new) if old.idle_ns > new.idle_ns else (new, old)
    cause = max(more.idle, key=lambda own: more.idle[own] - less.idle.get(own, 0))
    if cause == "unknown":
        return ""
    place = place_of(more, cause, more.idle[cause] - less.idle.get(cause, 0))
    figures = f"{duration(old.idle.get(cause, 0))} to {duration(new.idle.get(cause, 0))}"
    return f", of which {CAUSES[cause]} {figures}" + (f" (in {place})" if place else "")


def place_of(activity: Activity, cause: Cause, idle_ns: int) -> str | None:
    """The range, operator or call that holds half of this much idle time, or more."""
    found = (place.name for place in activity.places if place.cause == cause and 2 * place.idle_ns >= idle_ns)
    return short_place(next(found, None))


def short_place(name: str | None) -> str | None:
    return name and cut(name, _LONGEST_NAME)
