"""The samples by which a bisection compares two variants."""

from roofsweep.analysis.compare.changes import Change, Comparison
from roofsweep.analysis.compare.comparing import compare_pair
from roofsweep.analysis.compare.statistics import Sample
from roofsweep.analysis.compare.timings import Series, kernel_series, like_runs, total
from roofsweep.analysis.lookup.kernels import find_kernel, find_kernels
from roofsweep.errors import RunError
from roofsweep.store.read import Study

_RECOUNTED = "The kernel's launch counts differ, and its summed and per-launch times disagree. Choose an `--objective`."


def sides_of(study: Study, old: str, new: str, runs: int, kernel: str | None) -> tuple[Sample, Sample]:
    """Both sides' samples of the objective, or of one kernel, from their first `runs` runs."""
    pair = compare_pair(study, old, new, with_causes=False, gated=True)
    if pair.faults:
        raise RunError(" ".join(pair.faults))
    row = row_of(study, pair, kernel)
    if row.withheld:
        raise RunError(pair.doubt.sentence if pair.doubt else _RECOUNTED)
    if not row.statistic:
        raise RunError(f"Only one side has {row.label}. If it was renamed, say so in `compare: aliases`.")
    first = [own[:runs] for own in like_runs(study, old, new)]
    if kernel:
        series = zip(
            (kernel_series(study, own) for own in first), (row.baseline_kernels, row.target_kernels), strict=True
        )
        parts = [[own[name] for name in names if name in own] for own, names in series]
        before, after = (getattr(Series.joined(own), row.statistic) if own else None for own in parts)
    else:
        before, after = (total(study, own).sample for own in first)
    if not before or not after or before.mean is None or after.mean is None:
        raise RunError("The timer saw no time. Give the program more work.")
    if min(before.runs, after.runs) < 2:
        raise RunError("Too few of the runs have the same kernels, device and tool to be compared.")
    return before, after


def row_of(study: Study, pair: Comparison, kernel: str | None) -> Change:
    """The total's row, or the row of the one kernel that has this name on either side."""
    if not kernel:
        return pair.total
    rows = {name: row for row in pair.kernels for name in (*row.baseline_kernels, *row.target_kernels)}
    labels = {name: study.labels[name] for name in rows}
    found = {rows[name] for name in find_kernels(labels, kernel, "the comparison")}
    return found.pop() if len(found) == 1 else rows[find_kernel(labels, kernel, "the comparison")]
