"""The answer for one problem: which variant is fastest, whether that is real, and why."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from roofsweep.analysis.cache import per_study
from roofsweep.analysis.compare.baselines import baselines, stand_ins
from roofsweep.analysis.compare.changes import Change, Comparison, has_changed
from roofsweep.analysis.compare.commits import line_of
from roofsweep.analysis.compare.comparing import compare_pair, compare_totals
from roofsweep.analysis.compare.ranking import Contest, Place
from roofsweep.analysis.compare.statistics import leaning
from roofsweep.analysis.compare.timings import has_window
from roofsweep.analysis.compare.wording import STOPS, runs_needed, sentence, verdict_word
from roofsweep.store.read import Study
from roofsweep.study.pairs import is_chained
from roofsweep.study.settings import Objective
from roofsweep.units import counted, duration, shown, some
from roofsweep.views import second_opinion
from roofsweep.views.search import among, short_name, what_matters
from roofsweep.views.steps import RangeAnswer, range_headline, ranges_of

_MOST_PLACES = 10
_MOST_KERNELS = 3
_BY_WHAT = {"launch_time": " per launch", "span": " by span", "wall": " in wall time"}
_STATISTICS = {
    "kernel_time": "Time is the sum of a run's launches",
    "launch_time": "Time is the sum of each kernel's mean launch",
    "span": "Time is the span from the first kernel's start to the last one's end",
    "wall": "Time is the wall time of the whole process",
}
_DOUBTS = {
    "another program": "the variants seem to be different programs",
    "other work": "the variants do different amounts of work",
    "minor kernels decide": "kernels that take little of the time would decide",
}
_AGAINST_THE_LAST = " A commit's speed-up is over the last earlier commit that was timed."
_LEAST_MOVE = 0.002  # of the total


class Standing(NamedTuple):
    """A place in the ranking, with its total against its baseline if it has one."""

    place: Place
    change: Change | None
    is_baseline: bool
    label: str

    @property
    def verdict(self) -> str:
        if self.change:
            return verdict_word(self.change)
        return "baseline" if self.is_baseline else ""


class Answer(NamedTuple):
    """`explanation` says why there is no winner, or why the baseline is not the one that was asked for.

    `standings` are the first places, and `left_out` counts the rest that have a time. If `by_both_objectives`, the
    launches and both times belong in the table. `story` tells what changed in `pair`, the first comparison that has a
    speed-up. The commits of `ranges` are not among the standings.
    """

    problem: str
    goal: Objective
    headline: str
    explanation: list[str]
    statistic: str
    standings: list[Standing]
    left_out: int
    by_both_objectives: bool
    pair: Comparison | None
    story: list[str]
    ranges: list[RangeAnswer]


def answer(study: Study, contest: Contest) -> Answer:
    ranges, everyone = ranges_of(study, contest.problem), contest.places
    if ranges:
        others = [one for one in everyone if one.variant not in line_of(study)]
        contest = contest._replace(places=others, doubt=None, unsettled_ties={})
    places = [as_shown(study, one) for one in leading(study, contest)]
    rows = [standing(study, place) for place in places]
    compared = [row.change for row in rows if row.change and row.change.shown_speedup]
    pair = compare_pair(study, *compared[0][:2]) if compared and not contest.doubt else None
    story = list(_story(pair, study.settings.compare.threshold)) if pair else []
    if needs := [f"{one.target} needs {runs_needed(one.runs_needed)}" for one in compared[1:] if one.runs_needed]:
        story.append(f"For a verdict, {some(needs)}.")
    return Answer(
        contest.problem,
        study.settings.goal,
        headline(study, contest),
        [*_explanation(study, contest), *_stops(contest, compared)],
        _statistic(study, [one for one in everyone if one.time_ns is not None] if ranges else places)
        + _AGAINST_THE_LAST * bool(ranges),
        rows,
        sum(place.time_ns is not None for place in contest.places) - len(places),
        contest.by_both_objectives,
        pair,
        story,
        ranges,
    )


def as_shown(study: Study, place: Place) -> Place:
    """Nothing is marked best under a headline that names no winner. A range of commits has no ties either."""
    if ranges_of(study, place.problem):
        return place._replace(best=False, tied=False)
    is_disputed = place.best and place.problem in second_opinion.disputed_problems(study)
    return place._replace(best=False) if is_disputed else place


def headline(study: Study, contest: Contest) -> str:
    ranges = ranges_of(study, contest.problem)
    if ranges:
        text = range_headline(ranges)
    else:
        text = second_opinion.dissenting_headline(study, contest) or _headline(study, contest)
        text = "; ".join([text, *second_opinion.headline_clauses(study, contest)])
    return f"{contest.problem}: {text}" if contest.problem else text


def measure(study: Study) -> str:
    """The label of the objective, for an axis or a column."""
    return study.settings.goal.label


def standing(study: Study, place: Place, with_causes: bool = False) -> Standing:
    baseline = baselines(study).get(place.variant)
    change = None
    if baseline and place.time_ns is not None:
        pair = baseline, place.variant
        change = compare_pair(study, *pair).total if with_causes else compare_totals(study, *pair)
    return Standing(place, change, place.variant in baselines_in_use(study), short_name(study, place.variant))


def leading(study: Study, contest: Contest, most: int = _MOST_PLACES) -> list[Place]:
    """The first places, and the baseline of the best however far behind it is."""
    timed = [place for place in contest.places if place.time_ns is not None]
    baseline = baselines(study).get(timed[0].variant) if timed else None
    return timed[:most] + [place for place in timed[most:] if place.variant == baseline]


def moved_kernels(pair: Comparison, threshold: float) -> list[Change]:
    """The kernels that changed the total most. A lone kernel is left out, since it is the total."""
    moved = [row for row in pair.kernels if row.verdict in ("added", "removed") or has_changed(row, threshold)]
    moved = [row for row in moved if abs(row.saved_ns) >= _LEAST_MOVE * (pair.total.baseline_total_ns or 0)]
    return sorted(moved, key=lambda row: -abs(row.saved_ns)) if len(pair.kernels) > 1 else []


@per_study
def baselines_in_use(study: Study) -> set[str]:
    return set(baselines(study).values())


def _headline(study: Study, contest: Contest) -> str:
    ranked = [place for place in contest.places if place.rank]
    if not ranked:
        return "Nothing could be ranked"
    first, goal = ranked[0], study.settings.goal
    if len(ranked) == 1:
        each = {"launch_time": " per launch", "span": " by span"}.get(goal.name, "")
        others = [place.variant for place in contest.places[1:]]
        unranked = f"; {_few(others)} could not be ranked" if others else ""
        verb = f"has {goal.name}" if goal.is_printed else "takes"
        return f"{first.variant} {verb} {shown(first.score, goal.unit)}{each}{unranked}"
    if contest.by_both_objectives:
        if has_window(study, [tuple(study.pooled_runs(place.variant, "timing")) for place in ranked]):
            return "No winner, as launch counts differ between traces that cover only part of a run"
        threshold = study.settings.compare.threshold
        summed = _leader({place.variant: place.kernel_time_ns for place in ranked}, threshold)
        each = _leader({place.variant: place.launch_time_ns for place in ranked}, threshold)
        return f"No winner, as launch counts differ: {summed} in kernel time, {each} in time per launch"
    if contest.doubt:
        return f"No winner, as {_DOUBTS[contest.doubt.kind]}"
    tied = [place.variant for place in ranked if place.tied]
    how = f"best in {goal.name}" if goal.is_printed else f"fastest{_BY_WHAT.get(goal.name, '')}"
    text = f"{first.variant} is {how}{among(study, contest)}"
    text += (f", tied with {_few(tied)}" if tied else "") + (", unreplicated" if first.score_low is None else "")
    # One that failed is out of the race, but one whose time was lost may be the fastest.
    unknown = [place.variant for place in contest.places if not place.rank and not place.stage]
    return text + (f"; {_few(unknown)} could not be ranked" if unknown else "")


def _few(names: Sequence[str]) -> str:
    return some(names) if len(names) < 3 else f"{len(names):,} others"


def _leader(times_ns: dict[str, float | None], threshold: float) -> str:
    known = sorted((ns, name) for name, ns in times_ns.items() if ns)
    level = [name for ns, name in known if leaning(ns / known[0][0], threshold) == "same"]
    return f"{some(level)} {'tie' if level[1:] else 'leads'}"


def _explanation(study: Study, contest: Contest) -> Iterator[str]:
    if contest.doubt:
        yield contest.doubt.sentence
    for (baseline, problem), stand_in in stand_ins(study).items():
        if problem == contest.problem and not _is_told_by_a_range(study, baseline):
            yield f"The baseline {baseline} has no time, so {stand_in} stands in for it."
    if not ranges_of(study, contest.problem):
        yield from second_opinion.explanation(study, contest)
        yield from what_matters(study, contest)


def _is_told_by_a_range(study: Study, baseline: str) -> bool:
    return baseline in line_of(study) and is_chained(study.variants.values(), study.settings.baseline)


def _stops(contest: Contest, compared: Sequence[Change]) -> Iterator[str]:
    if dropped := sum(place.dropped for place in contest.places):
        yield (
            f"{dropped:,} of {counted(len(contest.places), 'variant')} dropped out of the race, with no prospect of a "
            "clear win. The figures for the rest leave out their first run, which was used to select them."
        )
    if contest.places and contest.places[0].variant in contest.finalists:
        yield (
            "The ranks come from the race. Its times would flatter the leaders, so the figures of "
            f"{counted(len(contest.finalists), 'finalist')} come from fresh runs, and may be out of order."
        )
    elif dropped and any(place.tied for place in contest.places):
        yield "Which of the tied variants comes first is partly luck."
    for stop, text in STOPS.items():
        verdicts = [row.target for row in compared if row.stopped == stop]
        ties = [name for name, own in contest.unsettled_ties.items() if own == stop]
        parts = [
            f"{what} {some(names)}" for what, names in (("the verdict on", verdicts), ("the tie with", ties)) if names
        ]
        if parts:
            yield f"Not settled: {', and '.join(parts)}. {text}"


def _statistic(study: Study, places: Sequence[Place]) -> str:
    """Says what the times in the table are."""
    if not places:
        return ""
    goal = study.settings.goal
    printed = f"{goal.name} is what the program printed ({'higher' if goal.is_higher_better else 'lower'} is better)"
    fewest, most = (extreme(place.runs for place in places) for extreme in (min, max))
    noun = "counter run" if all(place.mode == "counters" for place in places) else "run"
    runs = counted(most, noun) if fewest == most else f"{fewest} to {counted(most, noun)}"
    return f"{_STATISTICS.get(goal.name, printed)}, {'from' if most == 1 else 'as the geometric mean of'} {runs}."


def _story(pair: Comparison, threshold: float) -> Iterator[str]:
    whole = pair.total
    yield f"{whole.target} against {whole.baseline}: {sentence(whole)}."
    for row in moved_kernels(pair, threshold)[:_MOST_KERNELS]:
        amount = f"{duration(abs(row.saved_ns))} {'less' if row.saved_ns > 0 else 'more'} per run"
        yield f"{row.label}, {amount}: {sentence(row)}."
