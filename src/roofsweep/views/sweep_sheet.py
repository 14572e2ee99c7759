"""Which panels the sweep figure has."""

from collections.abc import Sequence
from typing import NamedTuple

from pandas import DataFrame

from roofsweep import units
from roofsweep.analysis.compare.ranking import Contest, Place, contests
from roofsweep.errors import StudyError, listed, suggest
from roofsweep.store.read import Study
from roofsweep.units import counted, duration
from roofsweep.views.answer import as_shown, baselines_in_use, headline, leading, measure
from roofsweep.views.captions import Caption, Note, study_subtitle
from roofsweep.views.looks import Look, variant_looks, without_problem
from roofsweep.views.search import best_word, by_effect, naming, short_name
from roofsweep.views.second_opinion import disputed_problems
from roofsweep.views.sweep import HeatMap, Lines, Sweep, heat_map, lines, of_variants, sweep, sweep_table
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
    """The first places, the best variant's baseline however far behind it is, and a few unranked variants."""

    problem: str
    headline: str
    measure: str
    unit: str | None
    bars: list[RankingBar]
    left_out: int
    has_winner: bool
    of_metric: bool = False

    @property
    def title(self) -> str:
        order = "In the order of the ranking" if self.of_metric else "Ranking"
        return ", ".join(filter(None, (order if self.has_winner else "By time, with no winner", self.problem)))


Panel = RankingBars | Lines | HeatMap


class SweepSheet(NamedTuple):
    """A panel that was asked for `alone` has its heading in the subtitle."""

    caption: Caption
    sweep: Sweep
    panels: list[Panel]
    columns: int
    looks: dict[str, Look]
    table: DataFrame
    alone: bool = False


def sweep_sheet(study: Study, only: tuple[str, ...] | None = None, panel: str | None = None) -> SweepSheet:
    """`only` selects variants. Ranks and marks such as "best" still refer to the whole study."""
    found, title, table = _sweep_of(study, only), f"Sweep: {study.settings.name}", of_variants(sweep_table(study), only)
    varying, notes = found.varying, [found.note] if found.note else []
    if panel:
        sheet = _sheet(study, title, [_named_panel(study, only, panel)], 1, notes, table, only)
        subtitle = study_subtitle(study, heading(sheet.panels[0], found), only=only)
        return sheet._replace(caption=sheet.caption._replace(subtitle=subtitle), alone=True)
    tuned = by_effect(study, [name for name in varying if name not in study.settings.problem])
    sizes = [name for name in varying if name in study.settings.problem]
    if not varying or not any(point.value is not None for point in found.points):
        why = "No variant has a result." if varying else "No parameter varies, so there is only the ranking."
        return ranking_sheet(study, title, " ".join([why, *notes]), table, only, with_metric=not varying)
    across: list[Panel] = [lines(found.points, name, sampled=found.sampled) for name in sizes[:2]]
    if len(tuned) < 2 and len(varying) > 1:
        first, second, *_ = *tuned, *sizes
        across.append(heat_map(found, found.points, (first, second)))
    contested = [contest for contest in _contests(study, only) if len(_places(contest, only)) > 1]
    groups = [_panels_of(study, contest, tuned, only) for contest in contested[:_MOST_PANELS]]
    shown = groups[: max((_MOST_PANELS - len(across)) // max(map(len, groups), default=1), 1)]
    if len(shown) < len(contested) or len(tuned) > _MOST_PARAMETERS or len(sizes) > 2:
        notes.append("Not every problem and parameter has a panel; sweep.csv has them all.")
    columns = len(shown[0]) if shown and len(shown[0]) in (2, 3) else 2
    return _sheet(study, title, [one for group in shown for one in group] + across, columns, notes, table, only)


def ranking_sheet(
    study: Study, title: str, note: str, table: DataFrame, only: tuple[str, ...] | None, with_metric: bool = False
) -> SweepSheet:
    """The ranking alone, for a study that has nothing else to show."""
    every = _contests(study, only)
    rankings = [ranking_bars(study, contest, only) for contest in every[: _MOST_PANELS - 1]]
    panels: list[Panel] = [_metric_bars(study, one) if with_metric else one for one in rankings]
    more = len(every) - len(panels)
    notes = [note] + [f"sweep.csv has {counted(more, 'more problem')}."] * bool(more)
    return _sheet(study, title, panels, 2, notes, table, only)


def heading(panel: Panel, found: Sweep) -> str:
    if isinstance(panel, RankingBars):
        return panel.title
    if isinstance(panel, Lines):
        what = f"By {panel.parameter}"
    else:
        what = (
            f"Best{' found' * found.sampled} in each cell" if panel.crowded else f"By {' and '.join(panel.parameters)}"
        )
    return ", ".join(filter(None, (what, panel.problem)))


def ranking_bars(study: Study, contest: Contest, only: Sequence[str] | None = None) -> RankingBars:
    places = [as_shown(study, place) for place in _places(contest, only)]
    ranked = [place for place in leading(study, contest._replace(places=places), _MOST_BARS) if place.rank]
    unranked = [place for place in places if not place.rank][: _MOST_UNRANKED if ranked else _MOST_BARS]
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
        len(places) - len(bars),
        not contest.doubt and contest.problem not in disputed_problems(study),
    )


def _sweep_of(study: Study, only: Sequence[str] | None) -> Sweep:
    found, chosen = sweep(study), set(only or ())
    return found._replace(points=[point for point in found.points if point.place.variant in chosen]) if only else found


def _places(contest: Contest, only: Sequence[str] | None) -> list[Place]:
    chosen = set(only or ())
    return [place for place in contest.places if place.variant in chosen] if only else contest.places


def _contests(study: Study, only: Sequence[str] | None) -> list[Contest]:
    return [contest for contest in contests(study) if _places(contest, only)]


def _named_panel(study: Study, only: Sequence[str] | None, panel: str) -> Panel:
    """`panel` is `ranking`, one parameter for a line chart, or two with a comma for a heat map."""
    found, every = _sweep_of(study, only), _contests(study, only)
    names = [] if panel == "ranking" and panel not in found.varying else [name.strip() for name in panel.split(",")]
    if odd := [name for name in names if name not in found.varying]:
        raise StudyError(
            f"there is no panel '{odd[0]}'. A panel is the ranking, a parameter that varies, or two of those with a "
            f"comma. {suggest(odd[0], ['ranking', *found.varying])}"
        )
    if len(names) > 2 or len(set(names)) < len(names):
        raise StudyError(f"there is no panel '{panel}'. A heat map needs two different parameters.")
    if every[1:] and not set(names) & set(study.settings.problem):
        raise StudyError(
            f"the panel '{panel}' needs one problem, since different problems cannot be compared. "
            f"Choose one with --problem: {listed(contest.problem for contest in every)}"
        )
    if not names:
        return _metric_bars(study, ranking_bars(study, every[0], only))
    if not any(point.value is not None and point.params.keys() >= set(names) for point in found.points):
        raise StudyError(f"no variant has a result to draw in the panel '{panel}'. The panel 'ranking' shows why.")
    problem = "" if every[1:] else every[0].problem
    if len(names) == 1:
        return lines(found.points, names[0], problem, found.sampled)
    return heat_map(found, found.points, (names[0], names[1]), problem)


def _metric_bars(study: Study, ranking: RankingBars) -> RankingBars:
    """The same rows, with the length of each bar set by the sweep's metric, if it has one."""
    found = sweep(study)
    if not found.metric:
        return ranking
    values = {point.place.variant: point.value for point in found.points}
    bars = []
    for place, name, text in ranking.bars:
        value = values[place.variant]
        shown = (units.MISSING if value is None else found.text(value)) if place.rank else text
        bars.append(RankingBar(place._replace(score=value, score_low=None, score_high=None, best=False), name, shown))
    return ranking._replace(measure=found.label, unit=found.unit, bars=bars, of_metric=True)


def _panels_of(study: Study, contest: Contest, tuned: Sequence[str], only: Sequence[str] | None) -> list[Panel]:
    found = _sweep_of(study, only)
    own = [point for point in found.points if point.place.problem == contest.problem]
    panels: list[Panel] = [ranking_bars(study, contest, only)]
    if any(point.value is not None for point in own):
        present = [name for name in tuned if any(name in point.params for point in own)][:_MOST_PARAMETERS]
        panels += [lines(own, name, contest.problem, found.sampled) for name in present]
        if len(present) > 1:
            panels.append(heat_map(found, own, (present[0], present[1]), contest.problem))
    return panels


def _sheet(
    study: Study,
    title: str,
    panels: list[Panel],
    columns: int,
    remarks: list[str],
    table: DataFrame,
    only: tuple[str, ...] | None,
) -> SweepSheet:
    found, rankings = sweep(study), [panel for panel in panels if isinstance(panel, RankingBars)]
    if maps := [panel for panel in panels if isinstance(panel, HeatMap)]:
        has_best = any(cell.point.place.best for one in maps for cell in one.cells)
        remarks = remarks + [f"In a heat map, the {best_word(study)} is in bold or has a star."] * has_best
        remarks += ["A blank cell was not tried, or is not a valid combination."] * found.sampled
    shows_objective = not found.metric or any(not panel.of_metric for panel in rankings)
    if shows_objective and any(place.score_low for contest in contests(study) for place in contest.places):
        what = "Values" if study.settings.goal.is_printed else "Times"
        remarks = [f"{what} are geometric means over runs, and error bars are their 95% intervals.", *remarks]
    headlines = [Note(f"{panel.headline}.", not panel.has_winner) for panel in rankings]
    notes = [*headlines, Note(" ".join(remarks + naming(study) * bool(rankings))), *warning_notes(study)]
    caption = Caption(title, study_subtitle(study, only=only), notes)
    return SweepSheet(caption, found, panels, min(columns, len(panels)), variant_looks(study, only), table)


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
