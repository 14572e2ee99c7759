"""Where a variant's time goes, in its median timing run: kernels, and each cause of idle time."""

from collections.abc import Iterator
from typing import NamedTuple

from roofsweep.activity.records import Activity
from roofsweep.analysis.activity.advice import Remedy, imbalance, remedies
from roofsweep.analysis.activity.choice import kept_runs, median_run, named_by
from roofsweep.analysis.activity.spans import CAUSES, compiling_ns, main_gap, may_lack_work, place_of, slowest_rank
from roofsweep.analysis.compare.timings import has_window
from roofsweep.store.read import Study
from roofsweep.store.variants import Run
from roofsweep.units import counted, duration, percent, prefixed, some

KEEP_EVENTS = "To keep its events, name it in the sweep file's `timeline`, or import it again with `--timeline`."

_MOSTLY = 0.5
_NEARLY_ALL = 0.99
_NOTABLE_OVERLAP = 0.01


class Part(NamedTuple):
    """A part of the span. `key` is `busy`, `uncounted` or a cause of idle time."""

    key: str
    label: str
    ns: int
    pct: float


class ActivitySummary(NamedTuple):
    """Everything but `ranks` describes the `slowest` rank.

    The `parts` add up to its span, and `notes` are whole sentences.
    """

    variant: str
    run: Run
    slowest: Activity
    ranks: list[Activity]
    sentence: str
    parts: list[Part]
    notes: list[str]
    advice: list[Remedy]


def activity_summary(study: Study, variant: str) -> ActivitySummary | None:
    """None where there are no timestamps, as under a profiler that runs kernels one at a time."""
    run = median_run(study, variant)
    if not run or not (own := slowest_rank(study, run)):
        return None
    ranks = study.activity(run)
    return ActivitySummary(
        variant,
        run,
        own,
        ranks,
        _sentence(own),
        list(_parts(own)),
        list(_notes(study, run, own, ranks)),
        remedies(own, ranks),
    )


def idle_clause(study: Study, variant: str) -> str | None:
    """A clause for the headline if the device is mostly idle. Idle time does not matter when ranking per launch."""
    own = slowest_rank(study, median_run(study, variant))
    if not own or own.idle_share <= _MOSTLY or not own.has_host or study.settings.objective == "launch_time":
        return None
    clause = f"{_device(own)} is idle for {_idle_share(own)} of the span"
    if 2 * compiling_ns(own) > own.idle_ns:
        return f"{clause}, mostly while the host compiles"
    if may_lack_work(own):
        return f"the trace shows no work for {_idle_share(own)} of the span, mostly in one wait for {_device(own)}"
    return f"{clause}, mostly in one gap" if main_gap(own) else clause


def timeline_warnings(study: Study) -> Iterator[str]:
    for pattern in study.settings.timeline:
        names = named_by(study, pattern)
        if not names and pattern != "none":
            yield f"`timeline` names '{pattern}', which is not a variant."
        if lost := [name for name in names if median_run(study, name) and name not in kept_runs(study)]:
            yield f"{some(lost)}: The study that it came from kept no events. Import its profile again for a timeline."


def _device(own: Activity) -> str:
    return "the GPU" if own.is_gpu else "the device"


def _idle_share(own: Activity) -> str:
    return "over 99%" if own.idle_share > _NEARLY_ALL else percent(100 * own.idle_share)


def _sentence(own: Activity) -> str:
    if not own.has_host:
        between = f", and {duration(own.idle_ns)} ({_idle_share(own)}) passes between them" if own.idle_ns else ""
        return f"In a span of {duration(own.span_ns)}, kernels run for {duration(own.busy_ns)}{between}."
    text = f"In a span of {duration(own.span_ns)}, {_device(own)} is busy for {duration(own.busy_ns)}"
    if not own.idle_ns:
        return f"{text}, and never idle."
    if may_lack_work(own):
        unseen = f"{duration(own.idle_ns)} ({_idle_share(own)})"
        return f"{text}. The trace shows no work for {unseen}, mostly in one wait for {_device(own)}."
    text += f" and idle for {duration(own.idle_ns)} ({_idle_share(own)})"
    cause, ns = next(iter(own.idle.items()))
    if cause == "unknown":
        return f"{text}."
    place = place_of(own, cause, ns)
    return f"{text}. The main cause is {CAUSES[cause]}: {duration(ns)}{f', mostly in {place}' if place else ''}."


def _parts(own: Activity) -> Iterator[Part]:
    parts = [("busy", "kernels", own.busy_ns), ("uncounted", "kernels that do not count", own.uncounted_ns)]
    for cause, ns in own.idle.items():
        state = "no work in the trace" if cause == "synchronisation" and may_lack_work(own) else "idle"
        parts.append((cause, f"{state}: {CAUSES[cause]}" if own.has_host else "between kernels", ns))
    return (Part(key, label, ns, 100 * ns / own.span_ns) for key, label, ns in parts if ns)


def _notes(study: Study, run: Run, own: Activity, ranks: list[Activity]) -> Iterator[str]:
    if has_window(study, [(run,)]):
        yield "The trace covers only part of a longer run, so the span depends on the length of the trace."
    if own.overlap_ns > _NOTABLE_OVERLAP * own.busy_ns:
        yield f"Kernels overlap, so their times add up to {duration(own.overlap_ns)} more than the busy time."
    for copies in own.copies:
        rate = copies.bytes_per_s
        size = f" ({prefixed(copies.bytes, 'B')} at {prefixed(rate, 'B/s')})" if rate else ""
        noun = "copy" if copies.copies == 1 else "copies"
        way = "" if copies.direction == "other" else f" from {copies.direction}"
        yield f"{copies.copies:,} {noun}{way} took {duration(copies.total_ns)}{size}."
    if found := imbalance(ranks):
        apart = " other than collectives" if any(rank.compute_ns != rank.busy_ns for rank in ranks) else ""
        yield (
            f"The figures are for rank {own.rank}, the slowest of {counted(len(ranks), 'rank')}. "
            f"Kernels{apart} take from {duration(found.least.compute_ns)} (rank {found.least.rank}) to "
            f"{duration(found.most.compute_ns)} (rank {found.most.rank}), an imbalance of "
            f"{percent(100 * found.excess)} above the mean."
        )
