"""Which panels the sweep figure has."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from pandas import DataFrame

from roofsweep import units
from roofsweep.analysis.compare.ranking import Contest, Place, contests
from roofsweep.store.read import Study
from roofsweep.units import counted, duration
from roofsweep.views.answer import baselines_in_use, headline, leading, measure
from roofsweep.views.captions import Caption, Note, study_subtitle
from roofsweep.views.looks import Look, variant_looks, without_problem
from roofsweep.views.search import best_word, by_effect, naming, short_name
from roofsweep.views.sweep import HeatMap, Lines, Sweep, heat_map, lines, sweep, sweep_table
from roofsweep.views.troubles import warning_notes

_MOST_PANELS = 9
_MOST_PARAMETERS = 4
_MOST_BARS = 12
_MOST_UNRANKED = 3


class RankingBar(NamedTuple):
    place: Place
    name: str
    text: str


class RankingBars(NamedTuple):
    """The first places, the best's baseline however far behind it is, and a few that have no rank."""

    problem: str
    headline: str
    measure: str
    unit: str | None
    bars: list[RankingBar]
    left_out: int
    has_winner: bool

    @property
    def title(self) -> str:
        return ", ".join(filter(None, ("Ranking" if self.has_winner else "By time, with no winner", self.problem)))


Panel = RankingBars | Lines | HeatMap


class SweepSheet(NamedTuple):
    caption: Caption
    sweep: Sweep
    panels: list[Panel]
    columns: int
    looks: dict[str, Look]
    table: DataFrame


def sweep_sheet(study: Study) -> SweepSheet:
    found, title = sweep(study), f"Sweep: {study.settings.name}"
    varying, notes = found.varying, [found.note] if found.note else []
    tuned = by_effect(study, [name for name in varying if name not in study.settings.problem])
    sizes = [name for name in varying if name in study.settings.problem]
    if not varying or not any(point.value is not None for point in found.points):
        why = "No variant has a result." if varying else "No parameter varies, so there is only the ranking."
        return ranking_sheet(study, title, " ".join([why, *notes]), sweep_table(study))
    across: list[Panel] = [lines(found.points, name, sampled=found.sampled) for name in sizes[:2]]
    if len(tuned) < 2 and len(varying) > 1:
        first, second, *_ = *tuned, *sizes
        across.append(heat_map(found, found.points, (first, second)))
    contested = [contest for contest in contests(study) if len(contest.places) > 1]
    groups = [_panels_of(study, contest, tuned) for contest in contested[:_MOST_PANELS]]
    shown = groups[: max((_MOST_PANELS - len(across)) // max(map(len, groups), default=1), 1)]
    if len(shown) < len(contested) or len(tuned) > _MOST_PARAMETERS or len(sizes) > 2:
        notes.append("Not every problem and parameter has a panel; sweep.csv has them all.")
    if found.sampled and any(isinstance(panel, HeatMap) for panel in chain(across, *shown)):
        notes.append("A blank cell was not tried, or is no valid point.")
    columns = len(shown[0]) if shown and len(shown[0]) in (2, 3) else 2
    return _sheet(
        study, title, [panel for group in shown for panel in group] + across, columns, notes, sweep_table(study)
    )


def ranking_sheet(study: Study, title: str, note: str, table: DataFrame) -> SweepSheet:
    """The ranking alone, for a study that has nothing else to show."""
    every = contests(study)
    panels: list[Panel] = [ranking_bars(study, contest) for contest in every[: _MOST_PANELS - 1]]
    more = len(every) - len(panels)
    return _sheet(
        study, title, panels, 2, [note] + [f"sweep.csv has {counted(more, 'more problem')}."] * bool(more), table
    )


def ranking_bars(study: Study, contest: Contest) -> RankingBars:
    ranked = [place for place in leading(study, contest, _MOST_BARS) if place.rank]
    unranked = [place for place in contest.places if not place.rank][: _MOST_UNRANKED if ranked else _MOST_BARS]
    bars = [
        RankingBar(
            one,
            without_problem(short_name(study, one.variant), contest.problem),
            place_text(study, one, contest.by_both_objectives),
        )
        for one in ranked + unranked
    ]
    return RankingBars(
        contest.problem,
        headline(study, contest),
        measure(study),
        study.settings.goal.unit,
        bars,
        len(contest.places) - len(bars),
        not contest.doubt,
    )


def _panels_of(study: Study, contest: Contest, tuned: Sequence[str]) -> list[Panel]:
    found = sweep(study)
    own = [point for point in found.points if point.place.problem == contest.problem]
    panels: list[Panel] = [ranking_bars(study, contest)]
    if any(point.value is not None for point in own):
        present = [name for name in tuned if any(name in point.params for point in own)][:_MOST_PARAMETERS]
        panels += [lines(own, name, contest.problem, found.sampled) for name in present]
        if len(present) > 1:
            panels.append(heat_map(found, own, (present[0], present[1]), contest.problem))
    return panels


def _sheet(
    study: Study, title: str, panels: list[Panel], columns: int, remarks: list[str], table: DataFrame
) -> SweepSheet:
    if any(place.score_low for contest in contests(study) for place in contest.places):
        what = "Values" if study.settings.goal.is_printed else "Times"
        remarks = [f"{what} are geometric means over runs, and error bars their 95% intervals.", *remarks]
    headlines = [Note(f"{panel.headline}.", not panel.has_winner) for panel in panels if isinstance(panel, RankingBars)]
    caption = Caption(
        title, study_subtitle(study), [*headlines, Note(" ".join(remarks + naming(study))), *warning_notes(study)]
    )
    return SweepSheet(caption, sweep(study), panels, min(columns, len(panels)), variant_looks(study), table)


def place_text(study: Study, place: Place, with_launch_time: bool = False) -> str:
    failure = study.variants[place.variant].failure
    if not place.rank:
        return failure.state if failure else "not ranked"
    is_baseline = place.variant in baselines_in_use(study)
    marks = {best_word(study): place.best, "tied": place.tied, "baseline": is_baseline}
    marks |= {"dropped": place.dropped and not is_baseline, "incomplete": bool(failure)}
    each = f" ({duration(place.launch_time_ns)} per launch)" if with_launch_time else ""
    return ", ".join(
        [units.shown(place.score, study.settings.goal.unit) + each, *(mark for mark, holds in marks.items() if holds)]
    )
