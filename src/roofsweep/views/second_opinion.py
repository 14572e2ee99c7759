"""What the span adds to an answer: where it disagrees with kernel time, and where the device is mostly idle."""

from collections.abc import Iterator
from typing import NamedTuple

from roofsweep.analysis.activity.spans import Disagreement, disagreement, span_sample
from roofsweep.analysis.cache import per_study
from roofsweep.analysis.compare.baselines import baselines
from roofsweep.analysis.compare.ranking import Contest, Place, contests
from roofsweep.analysis.compare.statistics import Sample, ties
from roofsweep.analysis.compare.timings import like_runs
from roofsweep.store.read import Study
from roofsweep.units import ratio
from roofsweep.views.activity import activity_summary, idle_clause

_MOST_REMEDIES = 2


class Dissent(NamedTuple):
    """`first` leads in kernel time, and `found` is the span of `other` against it."""

    first: Place
    other: Place
    found: Disagreement


def dissent(study: Study, contest: Contest) -> Dissent | None:
    return None if contest.doubt else _dissent(study, tuple(place for place in contest.places if place.rank))


@per_study
def _dissent(study: Study, ranked: tuple[Place, ...]) -> Dissent | None:
    if len(ranked) < 2 or study.settings.goal.name != "kernel_time":
        return None
    first = ranked[0]
    if not _span_of(study, first):
        return None
    spans = {one: span for one in ranked if (span := _span_of(study, one))}
    by_span = sorted(spans, key=lambda place: spans[place].time_ns)
    # Among many variants one has the shortest span by luck, which the ties allow for.
    is_level = ties([spans[place] for place in by_span], study.settings.compare.threshold)[by_span.index(first)]
    if by_span[0] != first and not is_level:
        other = by_span[0]
    else:
        other = next((one for one in ranked if one.variant == baselines(study).get(first.variant)), ranked[1])
    found = disagreement(study, like_runs(study, first.variant, other.variant))
    if not found or (found.has_changed and (found.speedup < 1 or other != by_span[0] or is_level)):
        return None
    return Dissent(first, other, found)


def _span_of(study: Study, place: Place) -> Sample | None:
    return span_sample(tuple(study.pooled_runs(place.variant, "timing")))


@per_study
def disputed_problems(study: Study) -> set[str]:
    """The problems in which a variant other than the first has the shorter span."""
    return {one.problem for one in contests(study) if (own := dissent(study, one)) and own.found.has_changed}


def dissenting_headline(study: Study, contest: Contest) -> str | None:
    """If a variant other than the first has the shorter span, neither is simply the fastest."""
    if not (own := dissent(study, contest)) or not own.found.has_changed:
        return None
    first, other = own.first.variant, own.other.variant
    kernels = "they tie" if own.other.tied else f"{first} is fastest"
    return (
        f"Kernel time and span disagree: {other} is {ratio(own.found.speedup)} faster than {first} by span, but "
        f"{kernels} in kernel time{'' if own.found.is_replicated else ', unreplicated'}"
    )


def headline_clauses(study: Study, contest: Contest) -> Iterator[str]:
    if (own := dissent(study, contest)) and not own.found.has_changed:
        yield f"its span is no shorter than that of {own.other.variant}"
    if (subject := _subject(study, contest)) and (clause := idle_clause(study, subject)):
        yield clause


def explanation(study: Study, contest: Contest) -> Iterator[str]:
    """Explains the span only where it matters to the answer. `show` and the page have it for every variant."""
    own, subject = dissent(study, contest), _subject(study, contest)
    if own:
        yield "The span also counts the time between kernels. To rank and gate by it, choose `objective: span`."
    is_relevant = own or study.settings.goal.name == "span" or (subject and idle_clause(study, subject))
    if subject and is_relevant and (view := activity_summary(study, subject)):
        yield f"{subject}: {view.sentence}"
        yield from (remedy.sentence for remedy in view.advice[:_MOST_REMEDIES])


def _subject(study: Study, contest: Contest) -> str | None:
    """The variant that a reader would choose."""
    if (own := dissent(study, contest)) and own.found.has_changed:
        return own.other.variant
    first = contest.places[0] if contest.places else None
    return first.variant if first and first.rank and not contest.doubt else None
