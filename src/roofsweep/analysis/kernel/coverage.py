"""Which of a variant's kernels have counters, where `counters` in the sweep file left some without."""

from roofsweep.analysis.cache import per_study
from roofsweep.store.read import Study


@per_study
def counted_kernels(study: Study, variant: str) -> frozenset[str]:
    return frozenset(study.counted_kernels(variant))
