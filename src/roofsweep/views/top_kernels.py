"""Where a variant's time goes: its longest kernels, and the rest as one."""

from typing import NamedTuple

from pandas import DataFrame

from roofsweep.analysis.kernel import times
from roofsweep.analysis.kernel.times import TIME_COLUMNS, KernelTimes
from roofsweep.errors import StudyError, suggest
from roofsweep.store.read import Study
from roofsweep.units import counted
from roofsweep.views.captions import Caption, Note, Nothing, failure_notes, subtitle

PIE_COLUMNS = ("total_ns", "launches")


class TopKernels(NamedTuple):
    """`pie` and `bars` name the columns that those show. There are no `slices` where the profiler gave none."""

    caption: Caption
    rows: list[KernelTimes]
    pie: str
    slices: list[float]
    bars: str
    table: DataFrame


def top_kernels(study: Study, variant: str, pie: str = "total_ns", bars: str = "total_ns") -> TopKernels | Nothing:
    for kind, column, choices in (("pie", pie, PIE_COLUMNS), ("bars", bars, TIME_COLUMNS)):
        if column not in choices:
            raise StudyError(f"the {kind} cannot show '{column}'. {suggest(column, choices)}")
    every = times.kernel_times(study, variant)
    rows, own = times.top_kernels(every), study.variant(variant)
    table, title = DataFrame(rows, columns=KernelTimes._fields), f"Top kernels: {variant}"
    if not rows:
        reason = times.why_empty(study, variant)
        return Nothing(Caption(title), [reason], table.reindex([0]).assign(reason=reason))
    unknown = [column for column in dict.fromkeys((pie, bars)) if all(getattr(row, column) is None for row in rows)]
    notes = [*time_notes(study, variant, len(every)), *(f"The profiler gave no {column_name(one)}." for one in unknown)]
    caption = Caption(title, subtitle(own, counted(len(every), "kernel")), [*failure_notes(own), *map(Note, notes)])
    parts = [row.launches if pie == "launches" else row.whole_ns for row in rows]
    return TopKernels(caption, rows, pie, [] if None in parts else [part or 0 for part in parts], bars, table)


def time_notes(study: Study, variant: str, kernels: int) -> list[str]:
    """Notes that explain the times in a table of kernels."""
    runs = len(study.sampled_runs(variant))
    means = (
        f"Launches and totals are arithmetic means over {runs} runs; the other times are those of single launches."
        * (runs > 1)
    )
    return list(filter(None, (means, times.ranks_caveat(study, variant, kernels), times.shares_caveat(study, variant))))


def column_name(column: str) -> str:
    return column.removesuffix("_ns")
