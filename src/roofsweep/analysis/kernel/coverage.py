"""Which of a variant's kernels have counters, where `counters` in the sweep file left some without."""

from roofsweep.analysis.cache import per_study
from roofsweep.profilers import PROFILERS, collector_class
from roofsweep.store.read import Study
from roofsweep.store.variants import confined_runs
from roofsweep.units import counted


@per_study
def is_confined(study: Study, variant: str) -> bool:
    """Whether a variant's counters cover only a few launches of some kernels.

    Its other kernels show what the timer saw.
    """
    return bool(confined_runs(study.runs(variant)))


@per_study
def counted_kernels(study: Study, variant: str) -> frozenset[str]:
    return frozenset(study.counted_kernels(variant))


@per_study
def uneven_samples(study: Study, variant: str) -> frozenset[str]:
    """The kernels of several shapes that have counters for a few launches. Those may be far from their mean."""
    timing = study.pooled_runs(variant, "timing") if is_confined(study, variant) else []
    mixed = (one.kernel for run in timing[:1] for one in study.timings(run) if one.shapes > 1)
    return counted_kernels(study, variant).intersection(mixed)


def is_part_against_whole(study: Study, one: tuple[str, str], other: tuple[str, str]) -> bool:
    """Whether two kernels' counters cover launches too different to compare. Each is a variant and a kernel."""
    sides = (one, other), (other, one)
    return any(
        kernel in uneven_samples(study, variant) and study.pooled_runs(rival, "counters")
        for (variant, kernel), (rival, _) in sides
    )


def why_uncounted(study: Study, variant: str, kernel: str | None = None) -> str | None:
    """The reason and the cure, if the `counters` setting left this variant or kernel without counters."""
    if is_confined(study, variant):
        having = counted_kernels(study, variant)
        if kernel is None or kernel in having:
            return None
        return f"Counters were taken for only {counted(len(having), 'kernel')}: raise `top` under `counters`."
    own, runs = study.variant(variant), study.runs(variant)
    best = own.declared.best_counters
    if own.disqualified or any(run.mode == "counters" for run in runs):
        return None
    if best is not None:
        whom = f"the baseline and the {best:,} best" if best else "the baseline alone"
        return f"Counters are taken for {whom}: raise `best` under `counters`."
    # A run with no log is an existing report, and was collected as its author chose.
    if study.settings.origin == "import" or not any(run.log for run in runs):
        return None
    if own.declared.top_counters:
        return "Its counter run comes once the timing is settled: run the study again."
    has_counters = own.profiler in PROFILERS and collector_class(own.profiler).has_counters
    return "No counter run was taken: change `counters: none`, say to `{best: 3}`." if has_counters else None
