"""What a search tried, and which parameters mattered. The best that it found need not be the best there is."""

from collections.abc import Iterator
from typing import NamedTuple

from roofsweep.analysis.cache import per_study
from roofsweep.analysis.compare.ranking import Contest, contests
from roofsweep.analysis.rounds.effects import Effect, effects
from roofsweep.store.read import Study
from roofsweep.store.variants import NOT_RUN
from roofsweep.units import counted, percent, some

_MOST_NAMES = 8
_LONGEST_NAME = 40


class SearchSummary(NamedTuple):
    title: str
    lines: list[str]


@per_study
def tried(study: Study) -> int:
    return sum(not one.failure or one.failure.stage != NOT_RUN for one in study.variants.values())


def is_partial(study: Study) -> bool:
    """Whether a search left points untried."""
    return bool(study.settings.search and tried(study) < study.settings.search.points)


def among(study: Study, contest: Contest) -> str:
    """The words that follow "is fastest". The number of points is known only for all problems together."""
    if not study.settings.search or not is_partial(study):
        return ""
    own = sum(place.stage != NOT_RUN for place in contest.places)
    in_all = "" if study.settings.problem else f", of {study.settings.search.points:,}"
    return f" of the {own:,} tried{in_all}"


def best_word(study: Study) -> str:
    return "best found" if is_partial(study) else "best"


def extent(study: Study) -> str:
    """How many variants there are, for a subtitle."""
    if study.settings.search and is_partial(study):
        return f"{tried(study):,} of {counted(study.settings.search.points, 'variant')} tried"
    return counted(len(study.variants), "variant")


def short_name(study: Study, name: str) -> str:
    """A variant's values without their names, where a search has too many parameters for whole names to fit."""
    variant = study.variants[name]
    words = {"workload": variant.workload} | variant.written
    return "/".join(words[key] for key in _keys(study)) or name


def naming(study: Study) -> list[str]:
    """The note that explains a `short_name`, if any is used."""
    return [f"Variants are listed as {' / '.join(_keys(study))}."] * bool(_keys(study))


def search_summary(study: Study) -> SearchSummary | None:
    if not (search := study.settings.search):
        return None
    if not is_partial(study):
        ended = ["The time budget ended the measuring early."] * search.cut_short
        return SearchSummary(f"Search: all {extent(study)} tried", ended)
    key = "time" if search.cut_short else "variants"
    lines = ["The time budget ended the search."] * search.cut_short
    lines.append(f"An untried variant may be better. Raise `{key}` in `budget` to go on from these results.")
    return SearchSummary(f"Search: {extent(study)} ({percent(100 * tried(study) / search.points)})", lines)


def what_matters(study: Study, contest: Contest) -> Iterator[str]:
    """Sentences on which parameters matter. There are none where the variants' times cannot be compared."""
    results = sum(bool(place.rank) for place in contest.places)
    if not study.settings.search or contest.doubt or not results:
        return
    found = _effects(study, contest.problem)
    if found is None:
        yield f"Too little was tried to tell which parameters matter: {counted(results, 'result')}."
        return
    measure = study.settings.goal.name if study.settings.goal.is_printed else "time"
    shares = [f"{_named(one)} ({100 * one.share:.0f}%)" for one in found if one.share]
    if shares:
        yield (
            f"What matters among those tried, by the share of the variation in {measure} "
            f"that only that parameter explains: {some(shares, most=_MOST_NAMES)}."
        )
    if rest := [_named(one) for one in found if not one.share]:
        yield f"No clear effect so far, which does not rule one out: {some(rest, most=_MOST_NAMES)}."


def by_effect(study: Study, names: list[str]) -> list[str]:
    """Sorts parameters by their effect in a search's first problem, since only a few can be drawn."""
    found = _effects(study, contests(study)[0].problem) if study.settings.search and names else None
    shares = {effect.names[0]: effect.share or 0 for effect in found or ()}
    return sorted(names, key=lambda name: -shares.get(name, 0))


@per_study
def _effects(study: Study, problem: str) -> list[Effect] | None:
    places = next(contest.places for contest in contests(study) if contest.problem == problem)
    ranked = [(study.variants[one.variant], one.score) for one in places if one.rank and one.score is not None]
    return effects([{"workload": one.workload} | one.params for one, _ in ranked], [score for _, score in ranked])


@per_study
def _keys(study: Study) -> list[str]:
    if not study.settings.search or max(map(len, study.variants), default=0) <= _LONGEST_NAME:
        return []
    words = [{"workload": one.workload} | one.written for one in study.variants.values()]
    if any(own.keys() != words[0].keys() for own in words):
        return []
    return [key for key in words[0] if len({own[key] for own in words}) > 1]


def _named(effect: Effect) -> str:
    return " with ".join(effect.names)
