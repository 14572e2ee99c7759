"""One variant on one screen: where its time goes, and what limits each of its longest kernels."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from roofsweep.analysis.compare.ranking import contests
from roofsweep.analysis.kernel.diagnosis import Diagnosis, VariantDiagnosis
from roofsweep.analysis.kernel.times import KernelTimes, top_kernels
from roofsweep.analysis.roofline.points import roof_warnings
from roofsweep.errors import StudyError
from roofsweep.store.read import Study
from roofsweep.units import counted
from roofsweep.views.activity import ActivitySummary, activity_summary
from roofsweep.views.top_kernels import time_notes


class VariantSummary(NamedTuple):
    """A kernel is either among the `limited`, with a bound, or counted in `unbound`, and never both.

    With one kernel no total is shown, since the ranking already gives that time by its own statistic.
    """

    found: VariantDiagnosis
    times: list[KernelTimes]
    with_totals: bool
    time_notes: list[str]
    limited: list[Diagnosis]
    unbound: list[str]
    warnings: list[str]
    activity: ActivitySummary | None


def best_variant(study: Study) -> str:
    """The best variant of the first problem that has a ranking, or else the first variant."""
    ranked = (place.variant for contest in contests(study) for place in contest.places if place.rank)
    if name := next(ranked, None) or next(iter(study.variants), None):
        return name
    raise StudyError(f"{study.path} has no variants. Run its sweep file, or import a profile into it.")


def variant_summary(study: Study, variant: str, top: int) -> VariantSummary:
    found = VariantDiagnosis(study, variant)
    longest = found.kernels[:top]
    runs = study.sampled_runs(variant)
    with_totals = len(found.kernels) > 1 or len(runs) == 1
    lone = [f"These are the times of single launches, over all {len(runs)} runs."]
    return VariantSummary(
        found,
        top_kernels([kernel.times for kernel in found.kernels], top),
        with_totals,
        time_notes(study, variant, len(found.kernels)) if with_totals else lone,
        [kernel for kernel in longest if kernel.bound.name],
        list(_unbound(found, [kernel for kernel in longest if not kernel.bound.name])),
        list(dict.fromkeys((*roof_warnings(study, variant), *found.variant.warnings))),
        activity_summary(study, variant),
    )


def _unbound(found: VariantDiagnosis, kernels: Sequence[Diagnosis]) -> Iterator[str]:
    if uncounted := [kernel for kernel in kernels if kernel.uncounted]:
        yield f"No bound is known for {counted(len(uncounted), 'kernel')}. {uncounted[0].uncounted}"
    yield from _why_unbound(found, [kernel for kernel in kernels if not kernel.uncounted])
    for kernel in kernels:
        if kernel.advice:
            yield f"{kernel.times.label}: {kernel.advice[0].heading}."


def _why_unbound(found: VariantDiagnosis, kernels: Sequence[Diagnosis]) -> Iterator[str]:
    if not kernels:
        return
    reasons = list(dict.fromkeys(kernel.bound.caveat for kernel in kernels if kernel.record.rates))
    topic = (
        "roofs"
        if any(rate.per_s and not rate.roof for kernel in kernels for rate in kernel.record.rates)
        else "roofline"
    )
    hint = found.hint(topic) if topic in found.profile.hints or not reasons else None
    yield " ".join(filter(None, (f"No bound is known for {counted(len(kernels), 'kernel')}.", *reasons[:2], hint)))
