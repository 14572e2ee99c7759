"""Whether a change may pass: no slowdown that chance cannot explain, no limit broken, and nothing unmeasured."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from roofsweep.analysis.compare import caveats
from roofsweep.analysis.compare.changes import TOTAL, Change, Comparison
from roofsweep.analysis.compare.commits import on_one_line
from roofsweep.analysis.compare.comparing import compare_pair
from roofsweep.analysis.compare.doubts import Side, other_job
from roofsweep.analysis.compare.statistics import holm, leaning
from roofsweep.analysis.compare.steps import findings, histories, link_count
from roofsweep.analysis.compare.timings import has_window, like_runs, mean_of
from roofsweep.analysis.compare.wording import runs_needed, sentence, why_stopped
from roofsweep.analysis.kernel.compiled import binary_bases, binary_figures, compiled_kernels, why_not_from_binary
from roofsweep.analysis.kernel.coverage import is_part_against_whole, why_uncounted
from roofsweep.analysis.kernel.times import KernelTimes
from roofsweep.analysis.lookup.metrics import require_metric
from roofsweep.errors import StudyError
from roofsweep.signals import binary_mark
from roofsweep.store.read import Study
from roofsweep.study.pairs import Pair, is_chained
from roofsweep.study.repeats import FEWEST_RUNS
from roofsweep.study.settings import Limit
from roofsweep.units import number, percent, ratio, some

# A kernel is tested by itself if it takes more than this share of the time.
LEAST_TESTED_SHARE = 0.01
# Causes are costly, and a report lists only the first regressions.
_MOST_EXPLAINED = 50


class Remark(NamedTuple):
    """`target` is None for what concerns the whole study."""

    target: str | None
    text: str

    def __str__(self) -> str:
        return f"{self.target}: {self.text}" if self.target else self.text


@dataclass
class GateOutcome:
    """`broken` lists what failed or is missing. Warnings do not close the gate."""

    pairs: int = 0
    regressions: list[Remark] = field(default_factory=list)
    broken: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)

    @property
    def exit_status(self) -> int:
        return 3 if self.regressions else 1 if self.broken else 0


def gate(study: Study, pairs: Iterable[Pair | tuple[str, str]] | None = None) -> GateOutcome:
    """`pairs` are (baseline, target); by default, the study's own."""
    outcome = GateOutcome()
    involved = set()
    for baseline, target, *note in study.pairs if pairs is None else pairs:
        involved |= {baseline, target}
        if baseline is None or baseline == target:
            why = "it is its own baseline" if baseline else next(filter(None, note), "it has no baseline")
            outcome.broken.append(Remark(target, f"Nothing to compare with: {why}."))
        else:
            outcome.pairs += 1
            _judge(study, compare_pair(study, baseline, target, with_causes=False, gated=True), outcome)
    if not involved:
        outcome.broken.append(Remark(None, "Nothing to compare: the gate needs a baseline and another variant."))
    if pairs is None:
        failed = [v for v in study.variants.values() if v.failure and v.name not in involved]
        outcome.broken += [Remark(None, v.failure.sentence(v.name)) for v in failed if v.failure]
        outcome.regressions += _creeps(study)
    return outcome


def may_settle(study: Study, baseline: str, target: str) -> bool:
    """Whether more runs may settle a row that the gate tests. A slowdown is settled once it shuts the gate."""
    pair = compare_pair(study, baseline, target, with_causes=False, gated=True)
    rows = [] if pair.faults else _tested(study, pair)
    slower = _slower(rows, study.settings.compare.threshold, _chances(study, pair.total))
    return any(row.is_open or (row.verdict == "slower" and row not in slower) for row in rows)


def _judge(study: Study, pair: Comparison, outcome: GateOutcome) -> None:
    target, settings = pair.total.target, study.settings.compare
    if pair.faults or (pair.total.speedup is None and not pair.doubt):
        outcome.broken += [Remark(target, text) for text in pair.faults or pair.total.warnings]
        return
    cut_short = [study.variant(name) for name in (pair.total.baseline, target)]
    outcome.broken += [Remark(target, v.failure.sentence(v.name)) for v in cut_short if v.failure]
    runs = like_runs(study, pair.total.baseline, target)
    if apart := caveats.time_apart(*runs):
        outcome.warnings.append(Remark(target, apart))
    sides = Side(pair.total.baseline, runs[0]), Side(target, runs[1])
    if unlike := other_job(study, *sides):
        outcome.warnings.append(
            Remark(target, f"The gate assumes that both do the same job, although {unlike.reason}.")
        )
    if pair.doubt:
        (outcome.broken if _is_open(study, pair.total) else outcome.warnings).append(
            Remark(target, pair.doubt.sentence)
        )
    if leaning(pair.total.span_speedup or 1, settings.threshold) == "slower":
        slower_by = ratio(1 / (pair.total.span_speedup or 1))
        text = f"It is {slower_by} slower by span, which this gate does not test. To test it, set `objective: span`."
        outcome.warnings.append(Remark(target, text))
    rows = _tested(study, pair)
    chances = _chances(study, pair.total)
    slower = _slower(rows, settings.threshold, chances)
    # A lone kernel and the total are one regression.
    named = [pair.total] if len(pair.kernels) == 1 and pair.total in slower else slower
    if slower and len(outcome.regressions) < _MOST_EXPLAINED:
        explained = compare_pair(study, pair.total.baseline, target, gated=True).rows
        named = [explained[pair.rows.index(row)] for row in named]
    outcome.regressions += [Remark(target, _named(row)) for row in named]
    passes = settings.inconclusive == "pass"
    doubts = _doubts([row for row in rows if row not in slower], rows, passes, chances)
    (outcome.warnings if passes or slower else outcome.broken).extend(Remark(target, text) for text in doubts)
    for metric, limit in settings.limits.items():
        (_check_printed if metric in study.settings.metrics else _check_limit)(study, pair, metric, limit, outcome)


def _tested(study: Study, pair: Comparison) -> list[Change]:
    kernels = [] if study.settings.goal.run_metric else [row for row in pair.kernels if _is_tested(row, pair)]
    is_total_void = pair.doubt and (pair.total.speedup is None or _is_open(study, pair.total))
    return kernels if is_total_void else [pair.total, *kernels]


def _is_open(study: Study, whole: Change) -> bool:
    """Whether unequal launch counts leave the gate without an answer.

    A harness may launch a slower kernel less often, or a faster one more often. So it is open if the launches are
    slower, or if they are faster while their sum is slower.
    """
    if has_window(study, like_runs(study, whole.baseline, whole.target)):
        return True
    each, summed = (
        leaning(one or 1, study.settings.compare.threshold) for one in (whole.per_launch_speedup, whole.speedup)
    )
    return each == "slower" or (each, summed) == ("faster", "slower")


def _is_tested(row: Change, pair: Comparison) -> bool:
    """A lone kernel that only repeats the total would make the correction stricter for nothing."""
    if not row.speedup:
        return False
    if len(pair.kernels) == 1:
        return not pair.doubt and not math.isclose(row.speedup, pair.total.speedup or 0)
    return _share(row, pair.total) > LEAST_TESTED_SHARE


def _share(row: Change, whole: Change) -> float:
    sides = ((row.baseline_total_ns, whole.baseline_total_ns), (row.target_total_ns, whole.target_total_ns))
    return max(part / total for part, total in sides if part is not None and total)


def _chances(study: Study, whole: Change) -> int:
    """Among many commits, one reads slower by chance. A step has been corrected for that already."""
    is_link = on_one_line(study, *whole[:2]) and is_chained(study.variants.values(), study.settings.baseline)
    is_step = is_link and any(span.sides == whole[:2] and span.change.verdict == "slower" for span in findings(study))
    return max(link_count(study), 1) if is_link and not is_step else 1


def _creeps(study: Study) -> list[Remark]:
    """The gradual slowdowns, which no pair of neighbours shows. With a named baseline, only that is gated against."""
    is_judged = is_chained(study.variants.values(), study.settings.baseline)
    rows = (creep.change for one in histories(study) if is_judged for creep in one.creeps)
    return [
        Remark(row.target, f"{sentence(row)} than {row.baseline}, with no step confirmed between them.")
        for row in rows
        if row.verdict == "slower"
    ]


def _slower(rows: list[Change], threshold: float, chances: int) -> list[Change]:
    tested = [row for row in rows if row.p_slower is not None]
    rejected = holm([chances * (row.p_slower or 0) for row in tested])
    significant = {id(row) for row, is_rejected in zip(tested, rejected, strict=True) if is_rejected}
    return [row for row in rows if id(row) in significant or _plainly_slower(row, threshold)]


def _plainly_slower(row: Change, threshold: float) -> bool:
    is_disputed = row.withheld and row.kernel != TOTAL
    return row.p_slower is None and not is_disputed and leaning(row.speedup or 1, threshold) == "slower"


def _doubts(passed: list[Change], rows: list[Change], passes: bool, chances: int) -> Iterator[str]:
    outcome = "which passes" if passes else "which fails under `inconclusive: fail`"
    if any(row.p_slower is None for row in rows):
        yield f"With under {FEWEST_RUNS} runs per side the gate uses the plain ratio, which noise can move."
    if unsettled := [row for row in passed if row.verdict == "inconclusive"]:
        needed = [row.runs_needed for row in unsettled if row.runs_needed]
        cure = f" It takes {runs_needed(max(needed))} to settle." if needed else ""
        why = why_stopped(unsettled)
        yield f"The verdict on {some(row.label for row in unsettled)} is inconclusive, {outcome}.{why}{cure}"
    for row in passed:
        if row.verdict == "slower":
            state = "Passes only after" if passes else "Unsettled after"
            yield f"{state} Holm's correction for {len(rows) * chances} tests: {_named(row)}"


def _named(row: Change) -> str:
    if row.withheld:
        counts = f"{number(row.target_launches)} launches against {number(row.baseline_launches)}"
        return f"{row.label} {ratio(1 / (row.speedup or 1))} slower summed, in {counts}."
    return f"{row.label} {sentence(row)}."


def _check_limit(study: Study, pair: Comparison, metric: str, limit: Limit, outcome: GateOutcome) -> None:
    target = pair.total.target
    try:
        new = _numbers(study, target, metric)
        old = {} if limit.growth is None else _numbers(study, pair.total.baseline, metric)
    except StudyError as error:
        outcome.broken.append(Remark(target, f"The limit on '{metric}' cannot be checked: {error}"))
        return
    baseline, unchecked, signal = pair.total.baseline, defaultdict(list), metric.casefold()
    for row in pair.kernels:
        for name in row.target_kernels:
            lacking = [(target, name)] if name not in new else []
            lacking += [(baseline, one) for one in row.baseline_kernels if limit.growth is not None and one not in old]
            why = next(filter(None, (_why_lacking(study, metric, *side) for side in lacking)), None)
            before = max((old[one] for one in row.baseline_kernels if one in old), default=None)
            is_unlike = any(
                is_part_against_whole(study, (baseline, one), (target, name)) for one in row.baseline_kernels
            )
            if before is not None and is_unlike and metric not in KernelTimes._fields:
                before, why = None, "One side's counters cover a few launches of several shapes: use `split: shape`."
            basis, value = binary_bases(study, target, signal).get(name), new.get(name)
            if before is not None and (
                basis or binary_bases(study, baseline, signal).keys() & set(row.baseline_kernels)
            ):
                before, why = None, _check_binary_growth(study, row, name, signal, limit, outcome)
            if why:
                unchecked[why].append(row.label)
            if value is None and not why:
                outcome.warnings.append(Remark(target, f"{row.label} has no '{metric}', so its limit is unchecked."))
            elif value is not None and (breach := _breach(limit, before, value)):
                shown = number(value) + (f" ({basis})" if basis else "")
                outcome.regressions.append(Remark(target, f"{row.label} {metric} is {shown}, {breach}."))
    outcome.warnings += [Remark(target, text) for text in _binary_caveats(study, target, signal)]
    for why, labels in unchecked.items():
        outcome.warnings.append(Remark(target, f"The limit on '{metric}' is unchecked for {some(labels)}. {why}"))


def _why_lacking(study: Study, metric: str, variant: str, kernel: str | None = None) -> str | None:
    reasons = why_uncounted(study, variant, kernel), why_not_from_binary(study, variant, metric.casefold())
    return " ".join(filter(None, reasons)) or None


def _check_binary_growth(
    study: Study, row: Change, kernel: str, signal: str, limit: Limit, outcome: GateOutcome
) -> str | None:
    """Checks growth on both sides' binaries, since one side has no other figure.

    Returns why it is unchecked, if it is.
    """
    old, new = (binary_figures(study, variant, signal) for variant in (row.baseline, row.target))
    if kernel not in new or not old.keys() >= set(row.baseline_kernels):
        return "One side's figure comes from the binary and the other's from the profiler. They count differently."
    if breach := _breach(Limit(growth=limit.growth), max(old[one] for one in row.baseline_kernels), new[kernel]):
        basis = binary_mark(signal, compiled_kernels(study, row.target)[kernel])
        outcome.regressions.append(
            Remark(row.target, f"{row.label} {signal} is {number(new[kernel])} ({basis}), {breach}.")
        )
    return None


def _binary_caveats(study: Study, variant: str, signal: str) -> Iterator[str]:
    kernels = [compiled_kernels(study, variant)[name] for name in binary_bases(study, variant, signal)]
    if kernels and signal == "shared_bytes":
        yield f"The limit on '{signal}' is checked on the binary, which lacks the shared memory that a launch adds."
    if assumed := sorted({own.architecture for own in kernels if own.is_assumed}):
        yield f"The limit on '{signal}' assumes that the device ran the binary's {some(assumed)} code."


def _check_printed(study: Study, pair: Comparison, metric: str, limit: Limit, outcome: GateOutcome) -> None:
    target = pair.total.target
    before, value = (mean_of(runs, metric) for runs in like_runs(study, pair.total.baseline, target))
    if value is None or (before is None and limit.growth is not None):
        outcome.broken.append(Remark(target, f"The limit on '{metric}' cannot be checked: a run did not print it."))
    elif breach := _breach(limit, before, value):
        outcome.regressions.append(Remark(target, f"{metric} is {number(value)}, {breach}."))


def _numbers(study: Study, variant: str, metric: str) -> dict[str, float]:
    column = require_metric(study, variant, metric)
    if not column.numbers:
        why = _why_lacking(study, metric, variant) or ""
        raise StudyError(f"no kernel of '{variant}' has it as a number. {why}".strip())
    return column.numbers


def _breach(limit: Limit, before: float | None, value: float) -> str | None:
    if limit.max is not None and value > limit.max:
        return f"above the limit of {number(limit.max)}"
    if limit.min is not None and value < limit.min:
        return f"below the limit of {number(limit.min)}"
    if limit.growth is not None and before is not None and value - before > (limit.growth + 1e-12) * abs(before):
        return f"up from {number(before)} by more than {percent(100 * limit.growth)}"
    return None
