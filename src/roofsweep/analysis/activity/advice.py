"""What to do about the time between kernels."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from roofsweep.activity.records import Activity, Cause, Gap
from roofsweep.analysis.activity.spans import compiling_ns, main_gap, may_lack_work, place_of, short_place
from roofsweep.units import counted, duration, percent, some

_WORTH_ADVICE = 0.1  # of the span
_SHARE_OF_A_STALL = 0.01  # of the span
_LOADING = re.compile(r"loader|dataset|iterator|\b(input|load|read)\b", re.IGNORECASE)
_LEAVE_OUT = "leave it out with `range` or `skip` under `kernels`."


class Remedy(NamedTuple):
    """`gain_pct` is the share of the span that it would save at best."""

    rule: str
    title: str
    text: str
    gain_pct: float | None

    @property
    def sentence(self) -> str:
        gain = f" (up to {percent(self.gain_pct)} of the span)" if self.gain_pct else ""
        return f"{self.title}{gain}. {self.text}"


class Imbalance(NamedTuple):
    """The ranks with the most and the least work of their own, and how far the most is above the mean."""

    most: Activity
    least: Activity
    excess: float


def imbalance(ranks: Sequence[Activity]) -> Imbalance | None:
    mean_ns = fmean(rank.compute_ns for rank in ranks) if len(ranks) > 1 else 0
    if not mean_ns:
        return None
    least, *_, most = sorted(ranks, key=lambda rank: rank.compute_ns)
    return Imbalance(most, least, most.compute_ns / mean_ns - 1)


def remedies(slowest: Activity, ranks: Sequence[Activity]) -> list[Remedy]:
    """Advice on the time between kernels, the largest gain first."""
    found = [*(_for_idling(slowest) if slowest.has_host else ()), *_for_ranks(ranks)]
    if not any(one.rule.endswith("copies") for one in found) and _host_copies_ns(slowest) > slowest.span_ns:
        found.append(_copies(slowest, None))
    return sorted(found, key=lambda one: -(one.gain_pct or 0))


def _for_idling(own: Activity) -> Iterator[Remedy]:
    idle = dict(own.idle)
    if (gap := main_gap(own)) and own.idle_share > _WORTH_ADVICE:
        gaps = [gap, *_other_stalls(own)]
        gaps_ns = sum(one.duration_ns for one in gaps)
        yield _for_gaps(own, gaps, 100 * gaps_ns / own.span_ns)
        # How the other gaps divide among the causes is not known, so none may claim more than they hold together.
        idle[gap.cause] -= gaps_ns
        idle = {cause: min(ns, own.idle_ns - gaps_ns) for cause, ns in idle.items()}
    for cause, ns in idle.items():
        if ns >= _WORTH_ADVICE * own.span_ns:
            yield _for_cause(own, cause, ns)


def _other_stalls(own: Activity) -> list[Gap]:
    """The few other gaps in which the host works for longer than all kernels take, as libraries do on first use.

    They are rather the program's rhythm if every stored gap is that long, two are alike, or the host is loading data.
    """
    long = [gap for gap in own.gaps if gap.duration_ns > max(own.busy_ns, _SHARE_OF_A_STALL * own.span_ns)]
    is_one_off = all(gap.cause == "host" and not _LOADING.search(gap.around or "") for gap in long)
    repeats = any(a.around == b.around and a.duration_ns < 2 * b.duration_ns for a, b in combinations(long, 2))
    return long[1:] if is_one_off and not repeats and len(long) < len(own.gaps) else []


def _for_gaps(own: Activity, gaps: Sequence[Gap], gain_pct: float) -> Remedy:
    places = some(filter(None, (short_place(gap.around) for gap in gaps)))
    where, length = f", in {places}" * bool(places), duration(sum(gap.duration_ns for gap in gaps))
    title, lasting = (f"{len(gaps)} longest gaps", "Together they last") if gaps[1:] else ("longest gap", "It lasts")
    text = f"{lasting} {length}{where}. If that is start-up, {_LEAVE_OUT}"
    if may_lack_work(own):
        text += " The host is waiting in it, so the device may be doing work that the trace lacks."
    return Remedy("one_gap", f"Look at the {title}", text, gain_pct)


def _for_cause(own: Activity, cause: Cause, idle_ns: int) -> Remedy:
    place, gain_pct = place_of(own, cause, own.idle[cause]), 100 * idle_ns / own.span_ns
    where = f" Most of it is in {place}." if place else ""
    if cause == "launch":
        each = duration((own.busy_ns + own.overlap_ns) / own.launches)
        text = f"There are {counted(own.launches, 'launch')}, which take {each} on average."
        caution = (
            "If they are already in a graph, only fusion helps. A profiler slows each launch, so expect to gain less."
        )
        return Remedy("graphs", "Capture the launches in a graph, or fuse kernels", f"{text} {caution}", gain_pct)
    if cause == "copies":
        return _copies(own, gain_pct)
    if cause == "synchronisation":
        text = f"Each wait empties the queue of kernels. Read results less often, or wait on an event later.{where}"
        return Remedy("fewer_waits", "Synchronise less often", text, gain_pct)
    if cause == "unknown":
        text = "The trace lacks the launch calls that would show why no kernel ran."
        return Remedy("record_calls", "Record the runtime's calls", text + where, None)
    if 2 * compiling_ns(own) >= idle_ns:
        return Remedy("warm_up", "Warm up before measuring", f"The host is compiling: {_LEAVE_OUT}", gain_pct)
    if place and _LOADING.search(place):
        text = f"The next launch waits for {place}. Overlap that with the kernels, with more workers or by prefetching."
        return Remedy("input_pipeline", "Speed up the input pipeline", text, gain_pct)
    text = f"The host pauses between launches. Move that work to another thread, or queue kernels before it.{where}"
    return Remedy("host_work", "Take host work out of the way", text, gain_pct)


def _copies(own: Activity, gain_pct: float | None) -> Remedy:
    pageable_ns = sum(copies.pageable_ns for copies in own.copies)
    took = f"Copies take {duration(own.copy_ns)} against {duration(own.busy_ns)} of kernels. " * bool(own.copy_ns)
    if 2 * pageable_ns > (own.copy_ns or 0):
        text = "Most use pageable memory, which is slower and blocks the host."
        return Remedy("pinned_copies", "Pin the host's memory", took + text, gain_pct)
    text = "Issue them on a stream of their own, or keep the data on the device."
    return Remedy("overlapped_copies", "Overlap the copies with kernels", took + text, gain_pct)


def _host_copies_ns(own: Activity) -> int:
    return sum(copies.total_ns for copies in own.copies if copies.direction in ("host to device", "device to host"))


def _for_ranks(ranks: Sequence[Activity]) -> Iterator[Remedy]:
    if (found := imbalance(ranks)) and found.excess >= _WORTH_ADVICE:
        saved_ns = found.most.compute_ns * found.excess / (1 + found.excess)
        text = f"Rank {found.most.rank} has the most work, and rank {found.least.rank} the least."
        yield Remedy("balance", "Balance the ranks", text, 100 * saved_ns / max(rank.span_ns for rank in ranks))
