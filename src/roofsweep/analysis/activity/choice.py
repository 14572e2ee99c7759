"""Which run stands for a variant's activity, and whose events a study keeps."""

from roofsweep.analysis.activity.spans import median_of
from roofsweep.analysis.cache import per_study
from roofsweep.analysis.compare.baselines import baselines
from roofsweep.analysis.compare.ranking import contests
from roofsweep.store.read import Study
from roofsweep.store.variants import Run

MOST_PROBLEMS = 4
"""Events of the best variant and its baseline are kept for only this many problems."""


def median_run(study: Study, variant: str) -> Run | None:
    """The timing run with the median span. The objective has no say, so that `--objective` finds the same events."""
    return median_of(study.pooled_runs(variant, "timing"))


def chosen_variants(study: Study) -> list[str]:
    """Each problem's baseline and best, the best by span too, and then those that `timeline` names."""
    if study.settings.timeline == ("none",):
        return []
    chosen: list[str | None] = []
    for contest in contests(study)[:MOST_PROBLEMS]:
        spans = {one.variant: run.span_ns for one in contest.places if (run := median_run(study, one.variant))}
        ranked = [place.variant for place in contest.places if place.rank and place.variant in spans] or list(spans)
        if ranked:
            baseline = baselines(study).get(ranked[0])
            by_span = min(ranked, key=lambda name: spans[name] or 0)
            # A baseline that is the best is shown against the runner-up.
            chosen += [baseline, ranked[0], by_span] if baseline else [*ranked[:2], by_span]
    chosen += [name for pattern in study.settings.timeline for name in named_by(study, pattern)]
    return [name for name in dict.fromkeys(chosen) if name and median_run(study, name)]


def named_by(study: Study, pattern: str) -> list[str]:
    return list(study.variants) if pattern == "all" else study.matching(pattern)


@per_study
def kept_runs(study: Study) -> dict[str, Run]:
    """By variant, the runs whose events the study holds."""
    names = study.variants_with_timelines()
    return {name: run for name in names for run in study.runs(name) if run.first_measurement == names[name]}
