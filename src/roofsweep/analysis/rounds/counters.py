"""Which counter runs `counters: {best, top}` still asks for, once the timing is settled."""

from roofsweep.analysis.compare.commits import on_one_line, with_twins
from roofsweep.analysis.compare.ranking import contests
from roofsweep.analysis.compare.steps import findings
from roofsweep.analysis.kernel.coverage import counted_kernels
from roofsweep.analysis.kernel.times import kernel_times
from roofsweep.profilers import collector_class
from roofsweep.store.read import Study
from roofsweep.store.variants import Variant, asked_of, confined_runs
from roofsweep.study.pairs import is_chained


def wanted_counters(study: Study) -> dict[str, list[str] | None]:
    """For each variant: None for a whole counter run, or the timer's names of the kernels that no stored run covers."""
    compared = _compared(study)
    ranks = {place.variant: place.rank for contest in contests(study) for place in contest.places}
    wanted = {}
    for name, variant in study.variants.items():
        best, top, rank = variant.declared.best_counters, variant.declared.top_counters, ranks.get(name)
        is_chosen = bool(top) if best is None else name in compared or (rank is not None and rank <= best)
        if is_chosen and not variant.failure and (lacking := _lacking(study, variant)) != []:
            wanted[name] = lacking
    return {name: own for name, own in with_twins(study, wanted).items() if not study.variants[name].failure}


def _compared(study: Study) -> set[str | None]:
    """The baselines, and both sides of each step. A commit that is merely the baseline of the next does not count."""
    chained = is_chained(study.variants.values(), study.settings.baseline)
    pairs = (pair for pair in study.pairs if not (chained and on_one_line(study, pair.target, pair.baseline or "")))
    return {pair.baseline for pair in pairs} | {name for span in findings(study) for name in span.sides}


def _lacking(study: Study, variant: Variant) -> list[str] | None:
    name, top = variant.name, variant.declared.top_counters
    timing = study.pooled_runs(name, "timing")
    if not timing or study.pooled_runs(name, "counters"):
        return []
    collector = collector_class(str(variant.profiler))
    if not collector.has_counters:
        return []
    if not top or not collector.can_confine or timing[0].profiler == "wall":
        return None
    # One that a run was asked for and did not find would not be found by another.
    covered = {*asked_of(confined_runs(study.runs(name))), *counted_kernels(study, name)}
    return [row.kernel for row in kernel_times(study, name)[:top] if row.kernel not in covered]
