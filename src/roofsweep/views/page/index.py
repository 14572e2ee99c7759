"""What the page knows from the start: the variants, the answer to each problem, and what went wrong."""

from collections.abc import Mapping
from typing import NamedTuple

from roofsweep.analysis.compare.baselines import baselines
from roofsweep.analysis.compare.changes import Change
from roofsweep.analysis.compare.gate import gate
from roofsweep.analysis.compare.ranking import Contest, Place, contests, places_by_variant
from roofsweep.analysis.compare.steps import findings
from roofsweep.analysis.compare.wording import finding
from roofsweep.analysis.kernel.times import TOP
from roofsweep.model import LEVELS, Scalar
from roofsweep.names import op_unit, quantity_label
from roofsweep.store.read import Study
from roofsweep.study.settings import Legend
from roofsweep.version import __version__
from roofsweep.views.answer import answer, as_shown, measure, standing
from roofsweep.views.overview import GateSummary, gate_summary
from roofsweep.views.page.failures import FailureNote, failure_note
from roofsweep.views.page.metrics import Definition
from roofsweep.views.page.pairs import Speedup, speedup
from roofsweep.views.search import SearchSummary, is_partial, search_summary
from roofsweep.views.second_opinion import disputed_problems
from roofsweep.views.sweep import sweep
from roofsweep.views.sweep_sheet import place_text
from roofsweep.views.troubles import failures, warnings


class Held(NamedTuple):
    """How many kernels a variant has, and for how many of them the page holds details and metrics."""

    kernels: int
    details: int
    metrics: int


class VariantEntry(NamedTuple):
    """Each of `params` is a name, a value, and the value as it was written. `change` is against its `baseline`."""

    id: int
    name: str
    workload: str
    params: list[tuple[str, Scalar, str]]
    device: str | None
    profiler: str | None
    baseline: str | None
    failed: bool
    place: Place
    verdict: str
    change: Speedup | None
    why: str | None
    held: Held


class ContestEntry(NamedTuple):
    """A problem's `Answer`. `compared` is the variant that the `story` is about.

    It `is_disputed` if kernel time and span name different winners.
    The page opens with the variant `first`: the fastest, or in a range the commit of the largest step.
    """

    problem: str
    headline: str
    explanation: list[str]
    statistic: str
    by_both_objectives: bool
    in_doubt: bool
    is_disputed: bool
    compared: str | None
    story: list[str]
    variants: list[str]
    first: str


class FailureList(NamedTuple):
    title: str
    notes: list[FailureNote]


class RooflineSettings(NamedTuple):
    op: str | None
    levels: list[str] | None
    legend: Legend


class Index(NamedTuple):
    """`tuned` are the parameters that vary within a problem. `labels` and `units` are by op or level.

    If `sampled`, a search left points untried.
    """

    name: str
    version: str
    variants: list[VariantEntry]
    contests: list[ContestEntry]
    measure: str
    is_printed: bool
    tuned: list[str]
    failures: FailureList | None
    warnings: list[str]
    gate: GateSummary | None
    search: SearchSummary | None
    sampled: bool
    threshold: float
    top: int
    plots: RooflineSettings
    levels: list[str]
    labels: dict[str, str]
    units: dict[str, str]
    own_metrics: list[Definition]


def study_index(study: Study, held: Mapping[str, Held], own_metrics: list[Definition]) -> Index:
    settings, plots, failed = study.settings, study.settings.plots, failures(study)
    places = places_by_variant(study)
    quantities = [*LEVELS, *study.quantities(), *filter(None, [plots.op])]
    return Index(
        name=settings.name,
        version=__version__,
        variants=[_variant(study, number, places[name], held[name]) for number, name in enumerate(study.variants)],
        contests=[_contest(study, contest) for contest in contests(study)],
        measure=measure(study),
        is_printed=settings.goal.is_printed,
        tuned=[name for name in sweep(study).varying if name not in settings.problem],
        failures=FailureList(failed.title, list(map(failure_note, failed.groups))) if failed else None,
        warnings=warnings(study),
        gate=gate_summary(gate(study)) if settings.compare.gate else None,
        search=search_summary(study),
        sampled=is_partial(study),
        threshold=settings.compare.threshold,
        top=TOP,
        plots=RooflineSettings(plots.op, list(plots.levels) if plots.levels else None, plots.legend),
        levels=list(LEVELS),
        labels={name: quantity_label(name) for name in quantities},
        units={name: "B" if name in LEVELS else op_unit(name) for name in quantities},
        own_metrics=own_metrics,
    )


def _variant(study: Study, number: int, place: Place, held: Held) -> VariantEntry:
    variant, row = study.variants[place.variant], standing(study, place, with_causes=True)
    return VariantEntry(
        id=number,
        name=variant.name,
        workload=variant.workload,
        params=[(key, value, variant.written[key]) for key, value in variant.params.items()],
        device=variant.device,
        profiler=variant.profiler,
        baseline=baselines(study).get(variant.name),
        failed=variant.disqualified,
        place=as_shown(study, place),
        verdict=place_text(study, place) if place.time_ns is None else row.verdict,
        change=speedup(row.change) if row.change else None,
        why=place.note or (_why(row.change) if row.change else None) or ("lost the race" if place.dropped else None),
        held=held,
    )


def _why(change: Change) -> str | None:
    """Where the span disagrees, the cause is of the span, and alone it would seem to explain the verdict."""
    if change.shown_speedup is None:
        return finding(change)
    return "; ".join(filter(None, (finding(change), change.cause))) if change.span_speedup else change.cause


def _contest(study: Study, contest: Contest) -> ContestEntry:
    found, names = answer(study, contest), [place.variant for place in contest.places]
    steps = (span.change.target for span in findings(study))
    return ContestEntry(
        problem=found.problem,
        headline=found.headline,
        explanation=found.explanation,
        statistic=found.statistic,
        by_both_objectives=found.by_both_objectives,
        in_doubt=bool(contest.doubt),
        is_disputed=contest.problem in disputed_problems(study),
        compared=found.pair.total.target if found.pair else None,
        story=found.story,
        variants=names,
        first=next((name for name in steps if name in names), names[0]),
    )
