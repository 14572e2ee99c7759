"""Two variants by the operators or the ranges that launched their kernels, which outlast a change of kernels."""

from collections import defaultdict

from roofsweep.analysis.compare.changes import Comparison
from roofsweep.analysis.compare.comparing import Contrast, compare_pair, longest_first, withheld
from roofsweep.analysis.compare.timings import Runs, Series, resolution_of
from roofsweep.errors import StudyError, suggest
from roofsweep.store.read import Study
from roofsweep.store.records import Timing

BY = ("kernel", "operator", "range")

_TAKES = {
    "operator": "That needs a PyTorch trace that also records CPU activity.",
    "range": "Mark ranges in the program with NVTX, ROCTx or `record_function`, and use a timer that records them.",
}


def compare_by(study: Study, baseline: str, target: str, by: str, *, gated: bool = False) -> Comparison:
    """The same total, with a row for each part: the sum of its launches. Ranges nest, so their rows overlap."""
    if by not in BY:
        raise StudyError(f"variants cannot be compared by '{by}'. {suggest(by, BY)}")
    if by != "kernel" and study.settings.objective == "launch_time":
        raise StudyError(f"`--by {by}` sums launches, so it cannot use `launch_time`. Add `--objective kernel_time`.")
    by_kernel, pair = compare_pair(study, baseline, target, gated=gated), Contrast(study, baseline, target)
    if by == "kernel" or not all(pair.runs):
        return by_kernel
    old, new = (_parts(study, runs, by) for runs in pair.runs)
    for name, own in ((baseline, old), (target, new)):
        if list(own) == [f"(no {by})"]:
            cure = f"{_TAKES[by]} Leave `--by` out to compare by kernel."
            raise StudyError(f"the profile of '{name}' does not say in which {by} its kernels were launched. {cure}")
    rows = [pair.part(name, name, old.get(name), new.get(name), identical=True) for name in old | new]
    if (why := by_kernel.total.withheld) and why not in ("another program", "minor kernels decide"):
        rows = [withheld(row, why) if row.statistic else row for row in rows]
    return by_kernel._replace(kernels=longest_first(rows))


def _parts(study: Study, runs: Runs, by: str) -> dict[str, Series]:
    """A part is not launched, so it has no count and no spread."""
    found: dict[str, dict[int, Timing]] = defaultdict(dict)
    for position, run in enumerate(runs):
        for part, total_ns in study.part_times(run, by).items():
            name = part or f"(no {by})"
            found[name][position] = Timing(name, name, None, total_ns)
    return {name: Series([by_run], len(runs), resolution_of(runs)) for name, by_run in found.items()}
