"""Which variant is fastest within each problem, and which cannot be told from it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import nsmallest
from itertools import chain, compress
from typing import NamedTuple

from roofsweep.analysis.cache import per_study
from roofsweep.analysis.compare.caveats import fault
from roofsweep.analysis.compare.doubts import (
    Doubt,
    Side,
    other_counts,
    other_program,
    other_weights,
    other_work,
    weighs_alike,
)
from roofsweep.analysis.compare.racing import beaten, field
from roofsweep.analysis.compare.statistics import Sample, Stop, estimate, next_look, ties
from roofsweep.analysis.compare.timings import Runs, are_of_a_final, race_runs, sample_of, score, total
from roofsweep.analysis.compare.work import load_work
from roofsweep.analysis.kernel.times import kernel_times
from roofsweep.store.read import Study
from roofsweep.store.variants import Variant
from roofsweep.units import some

_MOST_WEIGHED = 5


class Place(NamedTuple):
    """One row of the ranking. A variant with no `rank` has a `note` that says why.

    `score` is the objective. So is `time_ns`, unless the objective is a printed number: then it is the kernel time.
    One that is `dropped` lost a race, and was repeated no further.
    """

    problem: str
    rank: int | None
    variant: str
    time_ns: float | None = None
    low_ns: float | None = None
    high_ns: float | None = None
    best: bool = False
    tied: bool = False
    times_best: float | None = None
    launches: float | None = None
    runs: int = 0
    mode: str | None = None
    status: str = "ok"
    stage: str | None = None
    reason: str | None = None
    log: str | None = None
    note: str | None = None
    kernel_time_ns: float | None = None
    launch_time_ns: float | None = None
    score: float | None = None
    score_low: float | None = None
    score_high: float | None = None
    dropped: bool = False


class Contest(NamedTuple):
    """The variants that do one job, the fastest first. `problem` reads `n=4096`, and is empty if there is but one.

    With a `doubt`, they are only listed by time, and none is the best. A variant without a ranked rival is not marked
    best either. The `finalists` have their places from a race, and their figures from fresh runs.
    """

    problem: str
    places: list[Place]
    warnings: list[str]
    doubt: Doubt | None
    unsettled_ties: dict[str, Stop]
    finalists: tuple[str, ...] = ()

    @property
    def by_both_objectives(self) -> bool:
        """Whether to show the time per launch beside the kernel time, since the two disagree."""
        return bool(self.doubt and self.doubt.kind == "launch counts differ")


@per_study
def places_by_variant(study: Study) -> dict[str, Place]:
    return {place.variant: place for contest in contests(study) for place in contest.places}


@per_study
def timed_variants(study: Study) -> set[str]:
    """The variants that have a complete time."""
    return {name for name, place in places_by_variant(study).items() if place.time_ns is not None}


def has_no_time(study: Study) -> bool:
    """Whether any variant lacks a complete time."""
    return any(place.time_ns is None for contest in contests(study) for place in contest.places)


def was_dropped(study: Study, variant: str) -> bool:
    return bool(study.variants[variant].declared.raced) and variant in _dropped(study)


@per_study
def _dropped(study: Study) -> set[str]:
    return {place.variant for contest in contests(study) for place in contest.places if place.dropped}


@per_study
def contests(study: Study) -> list[Contest]:
    study.load_runs()
    found = [_contest(study, problem, variants) for problem, variants in study.problems.items()]
    # A sweep file has its own order, but files come as a shell sorts them: 1024 before 256.
    return sorted(found, key=lambda one: _by_numbers(one.problem)) if study.settings.origin == "import" else found


def _by_numbers(text: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text)]


def _contest(study: Study, problem: str, variants: Sequence[Variant]) -> Contest:
    runs, apart = _like_runs(study, variants)
    notes = {v.name: fault(study, v, runs[v.name]) for v in variants}
    notes |= {name: notes[name] or "has only a counter run, which is not ranked against timing runs" for name in apart}
    entrants = [Side(name, runs[name]) for name, note in notes.items() if not note]
    samples = {name: sample for name, own in entrants if (sample := sample_of(study, name, own))}
    finalists = tuple(name for name, own in entrants if are_of_a_final(study, name, own))
    raced = samples | {n: one for n in finalists if (one := sample_of(study, n, race_runs(study, n, runs[n])))}
    order = sorted(entrants, key=lambda side: raced[side.variant].time_ns)
    tied, dropped = _standings(study, {name: raced[name] for name, _ in order})
    if order and order[0].variant in finalists:
        final = {name: samples[name] for name, _ in order if name in finalists}
        out = beaten(final, study.settings.compare.threshold)
        winner = next(name for name in final if name not in out)
        tied, dropped = (tied | {order[0].variant}) - out - {winner}, dropped - {winner}
        order.sort(key=lambda side: side.variant != winner)
    doubt = _doubt(study, entrants, order)
    places = []
    for rank, (name, own) in enumerate(order, 1):
        fastest_ns = samples[order[0].variant].time_ns
        place = _place(study, problem, study.variants[name], own, samples[name])._replace(
            rank=rank,
            dropped=name in dropped,
            best=not doubt and rank == 1 < len(order),
            tied=not doubt and name in tied,
            times_best=samples[name].time_ns / fastest_ns if fastest_ns and not doubt else None,
        )
        places.append(place)
    unranked = [_unranked(study, problem, v, runs[v.name], notes[v.name]) for v in variants if notes[v.name]]
    stops = {p.variant: _given_up(study, raced[order[0].variant], raced[p.variant]) for p in places if p.tied}
    unsettled = {name: stop for name, stop in stops.items() if stop}
    return Contest(
        problem, places + unranked, [*_warnings(entrants), *_drift(study, entrants)], doubt, unsettled, finalists
    )


def _standings(study: Study, by_time: dict[str, Sample]) -> tuple[set[str], set[str]]:
    """The variants that are tied with the first, and those that were dropped from a race."""
    names, samples, threshold = list(by_time), list(by_time.values()), study.settings.compare.threshold
    raced = {name for name in names if study.variants[name].declared.raced}
    if not raced:
        return set(compress(names, ties(samples, threshold) if samples else ())), set()
    found = field(samples, threshold)
    repeated = {name for name in _declared_baselines(study) & raced if not by_time[name].is_short}
    return {names[at] for at in found.tied}, ({names[at] for at in found.dropped} & raced) - repeated


@per_study
def _declared_baselines(study: Study) -> set[str]:
    return {pair.baseline for pair in study.pairs if pair.baseline}


def _given_up(study: Study, best: Sample, other: Sample) -> Stop | None:
    """Why automatic repeats left a tie that is not shown to be within the threshold."""
    found = estimate(best, other, study.settings.compare.threshold)
    is_spent = found.verdict == "slower" and (best.looks or other.looks) and not next_look((best, other))
    return "max" if is_spent else found.stopped


def _doubt(study: Study, written: Sequence[Side], by_time: Sequence[Side]) -> Doubt | None:
    """Why no best can be named. Of several rivals, the one that shows it most plainly comes first."""
    if len(written) < 2:
        return None
    first, *rivals = by_time
    load_work(study, [side.variant for side in by_time])
    by_launch = sorted(rivals, key=lambda side: (total(study, side.runs).launch_time or Sample(0, None, 0)).time_ns)
    doubts = chain(
        (other_program(study, written[0], side) for side in written[1:]),
        (other_work(study, first, side) for side in reversed(rivals)),
        (other_counts(study, first, side) for side in by_launch),
        (other_weights(study, first, side) for side in _nearest(study, first, rivals)),
    )
    return next(filter(None, doubts), None)


def _nearest(study: Study, first: Side, rivals: Sequence[Side]) -> Iterator[Side]:
    """The rivals that another weighting of the kernels would most likely put first. Matching all takes too long."""
    yield from rivals[:_MOST_WEIGHED]
    if weighs_alike(study, first):
        rest = rivals[_MOST_WEIGHED:]
        yield from nsmallest(_MOST_WEIGHED, rest, lambda s: sum(row.whole_ns for row in kernel_times(study, s.variant)))


def _like_runs(study: Study, variants: Sequence[Variant]) -> tuple[dict[str, Runs], list[str]]:
    """Each variant's runs, and the variants whose runs are of another kind than those that are ranked."""
    timing = {v.name: _timing_runs(study, v) for v in variants}
    sound = [v.name for v in variants if not v.failure or (timing[v.name] and not v.disqualified)]
    untimed = [name for name in sound if not timing[name]]
    if not untimed:
        return timing, []
    counters = {v.name: tuple(study.pooled_runs(v.name, "counters")) for v in variants}
    timed = len(sound) - len(untimed)
    # A few traces among imported reports must not leave all the reports without a rank.
    if timed > 1 and (study.settings.origin != "import" or timed >= len(untimed)):
        return timing | {name: counters[name] for name in untimed}, untimed
    return {name: counters[name] or timing[name] for name in timing}, []


def _timing_runs(study: Study, variant: Variant) -> Runs:
    """A variant that was timed again alongside all its partners is ranked by those runs, to keep drift out."""
    retaken = _retaken_with(study, variant.name)
    is_renewed = retaken and not variant.declared.raced and _partners(study)[variant.name] <= set(retaken)
    return tuple(study.pooled_runs(variant.name, "timing", alongside=retaken[-1] if is_renewed else None))


def _retaken_with(study: Study, name: str) -> list[str]:
    """The partners alongside which a variant was timed again, the latest last."""
    retakes = (run for run in study.runs(name) if run.alongside and run.status == "ok")
    return [str(run.alongside) for run in sorted(retakes, key=lambda run: run.started or "")]


@per_study
def _partners(study: Study) -> dict[str, set[str]]:
    partners = defaultdict(set)
    for baseline, target, _ in study.pairs:
        if baseline:
            partners[baseline].add(target)
            partners[target].add(baseline)
    return partners


def _drift(study: Study, entrants: Sequence[Side]) -> Iterator[str]:
    for name, runs in entrants:
        for partner in _retaken_with(study, name)[-1:]:
            both = (runs, tuple(study.pooled_runs(name, "timing", alongside=partner)))
            old, new = (sample_of(study, name, own) if own else None for own in both)
            if old and new and estimate(old, new, study.settings.compare.threshold).verdict in ("faster", "slower"):
                yield (
                    f"The ranking mixes runs from before and after the machine changed: the time of {name} differed "
                    f"when it ran alongside {partner}. Go by the verdicts, or measure all variants with `--again`."
                )
                return


def _unranked(study: Study, problem: str, variant: Variant, runs: Runs, note: str | None) -> Place:
    """It gets a time only if its measurement is complete."""
    sample = None if fault(study, variant, runs) else sample_of(study, variant.name, runs)
    return _place(study, problem, variant, runs, sample)._replace(note=note)


def _place(study: Study, problem: str, variant: Variant, runs: Runs, sample: Sample | None) -> Place:
    """A variant's place, without its rank."""
    place = Place(problem, None, variant.name, runs=len(runs))
    if failure := variant.failure:
        place = place._replace(status="failed", stage=failure.stage, reason=failure.reason, log=failure.log)
    if not sample:
        return place
    whole, goal = total(study, runs), study.settings.goal
    interval = sample.interval_ns
    low, high = whole.kernel_time.interval_ns if goal.is_printed else interval
    ends = sorted(score(goal, end) for end in interval if end)
    return place._replace(
        time_ns=(whole.kernel_time if goal.is_printed else sample).time_ns,
        score=score(goal, sample.time_ns),
        score_low=ends[0] if ends else None,
        score_high=ends[1] if ends else None,
        low_ns=low,
        high_ns=high,
        launches=whole.launches,
        mode=runs[0].mode,
        kernel_time_ns=whole.kernel_time.time_ns,
        launch_time_ns=whole.launch_time.time_ns if whole.launch_time else None,
    )


def _warnings(entrants: Sequence[Side]) -> Iterator[str]:
    firsts = [side.runs[0] for side in entrants]
    if len(devices := dict.fromkeys(run.device or "an unnamed device" for run in firsts)) > 1:
        yield f"The ranking spans several devices ({some(devices)})."
    if len({run.mode for run in firsts}) > 1:
        yield "The ranking mixes counter runs and timing runs. Collecting counters changes durations."
    elif len(tools := dict.fromkeys(run.profiler or "" for run in firsts)) > 1 and len(devices) == 1:
        yield f"The ranking mixes times from {some(tools)}, which time the same kernel differently."
