"""Two variants side by side: a verdict and its cause, for the total and for each kernel."""

from collections.abc import Iterator

from roofsweep.analysis.activity.spans import disagreement, span_causes
from roofsweep.analysis.cache import per_study
from roofsweep.analysis.compare import caveats
from roofsweep.analysis.compare.causes import cause_of_total, causes
from roofsweep.analysis.compare.changes import SIDES, TOTAL, Change, Comparison, has_changed
from roofsweep.analysis.compare.commits import on_one_line, program
from roofsweep.analysis.compare.debug_builds import debug_warnings
from roofsweep.analysis.compare.doubts import Doubt, Side, Withheld, find_doubt, other_measure, other_work
from roofsweep.analysis.compare.matching import LONE, Match
from roofsweep.analysis.compare.ranking import was_dropped
from roofsweep.analysis.compare.statistics import Estimate, Sample, estimate, leaning
from roofsweep.analysis.compare.timings import (
    Series,
    kernel_series,
    like_runs,
    looks_at,
    matched,
    score,
    settling_objective,
    total,
)
from roofsweep.analysis.lookup.kernels import find_kernel, find_kernels
from roofsweep.model import WHOLE_PROCESS
from roofsweep.store.read import Study
from roofsweep.units import counted, number

_SAME_RUNS = Estimate("same", 1.0, 1.0, 1.0, 1.0)


@per_study
def compare_pair(
    study: Study, baseline: str, target: str, *, with_causes: bool = True, gated: bool = False
) -> Comparison:
    """`gated` declares that both do the same job, whatever their kernels and work, as a range's commits always do."""
    return _compare(study, baseline, target, with_causes=with_causes, with_parts=True, gated=gated)


@per_study
def compare_totals(study: Study, baseline: str, target: str) -> Change:
    """The `total` of `compare_pair` without its cause, and without the time that a verdict for each kernel takes."""
    return _compare(study, baseline, target, with_causes=False, with_parts=False, gated=False).total


def _compare(
    study: Study, baseline: str, target: str, *, with_causes: bool, with_parts: bool, gated: bool
) -> Comparison:
    gated = gated or on_one_line(study, baseline, target)
    pair = Contrast(study, baseline, target, with_causes, with_parts)
    if not all(pair.runs):
        return pair.blank()
    sides = Side(baseline, pair.runs[0]), Side(target, pair.runs[1])
    doubt = None if pair.faults else (other_measure if gated else find_doubt)(study, *sides)
    matching = matched(study, *pair.runs)
    matches = [
        match for match in matching.matches if match.target != (WHOLE_PROCESS,) or match.baseline != match.target
    ]
    kernels = longest_first([_doubted(pair.kernel(match), doubt) for match in matches])
    kernels, notes = pair.with_code_notes(kernels)
    return Comparison(pair.total(kernels, [*matching.warnings, *notes], doubt), kernels, pair.faults, doubt)


def compare_kernels(study: Study, baseline: str, target: str, baseline_kernel: str, target_kernel: str) -> Comparison:
    """Compares any two kernels, even within one variant. The pair's one row is its `total`."""
    pair = Contrast(study, baseline, target)
    if not all(pair.runs):
        return pair.blank()
    old, new = (
        find_kernel({name: own.kernels[0].label for name, own in series.items()}, wanted, f"'{variant}'")
        for series, wanted, variant in zip(
            pair.series, (baseline_kernel, target_kernel), (baseline, target), strict=True
        )
    )
    return Comparison(pair.chosen(old, new), [], pair.faults)


def narrowed(pair: Comparison, wanted: str) -> Comparison:
    """The comparison with only the kernels that `wanted` finds, on either side."""
    labels = {name: row.baseline_label or "" for row in pair.kernels for name in row.baseline_kernels}
    labels |= {row.kernel: row.label for row in pair.kernels}
    found = set(find_kernels(labels, wanted, "the comparison"))
    return pair._replace(kernels=[row for row in pair.kernels if found & {row.kernel, *row.baseline_kernels}])


def longest_first(rows: list[Change]) -> list[Change]:
    return sorted(rows, key=lambda row: -max(row.baseline_total_ns or 0, row.target_total_ns or 0))


class Contrast:
    """Works out the rows of one pair. Unless `with_parts`, only the total gets a speed-up and a verdict."""

    def __init__(
        self, study: Study, baseline: str, target: str, with_causes: bool = True, with_parts: bool = True
    ) -> None:
        self._study = study
        self._with_causes = with_causes
        self._with_parts = with_parts
        self._variants = study.variant(baseline), study.variant(target)
        self._names = baseline, target
        self._threshold = study.settings.compare.threshold
        self._is_unchanged = on_one_line(study, baseline, target) and program(study, baseline) == program(study, target)
        self._shares_runs = self._is_unchanged or caveats.share_runs(study, baseline, target)
        self._failed = any(variant.disqualified for variant in self._variants)
        self.runs = like_runs(study, baseline, target)
        self._looks = [looks_at(study, *side) for side in zip(self._names, self.runs, strict=True)]
        self.series = [kernel_series(study, runs) for runs in self.runs]
        faults = (caveats.fault(study, *side) for side in zip(self._variants, self.runs, strict=True))
        self.faults = [f"The {side} {fault}." for side, fault in zip(SIDES, faults, strict=True) if fault]

    def blank(self) -> Comparison:
        """The comparison where one side has no runs."""
        row = Change(*self._names, TOTAL, None, None, None, "inconclusive", TOTAL, warnings=tuple(self.faults))
        return Comparison(row._replace(withheld="failed"), [], self.faults)

    def total(self, kernels: list[Change], warnings: list[str], doubt: Doubt | None) -> Change:
        old, new = (total(self._study, runs) for runs in self.runs)
        found = self._estimate(old.sample, new.sample, self._shares_runs)
        if found.verdict == "inconclusive" and caveats.is_rounded_away(self._study, self.runs):
            found = found._replace(runs_needed=None, stopped="hopeless" if any(self._looks) else None)
            warnings = [*warnings, caveats.TOO_FEW_DIGITS]
        goal = self._study.settings.goal
        by_launch = goal.name == "launch_time"
        before, after = (score(goal, side.sample.time_ns) if side.sample else None for side in (old, new))
        row = self._row(TOTAL, TOTAL, found)._replace(
            statistic=goal.name if goal.run_metric else "mean" if by_launch else "sum",
            objective=goal.name,
            baseline_score=before,
            target_score=after,
            baseline_ns=None if goal.is_printed else before,
            target_ns=None if goal.is_printed else after,
            baseline_total_ns=sum(run.total_ns or 0 for run in self.runs[0]) / len(self.runs[0]),
            target_total_ns=sum(run.total_ns or 0 for run in self.runs[1]) / len(self.runs[1]),
            baseline_launches=old.launches,
            target_launches=new.launches,
            summed_speedup=self._estimate(old.kernel_time, new.kernel_time, self._shares_runs).speedup,
            per_launch_speedup=found.speedup if by_launch else None,
            warnings=(
                *self.faults,
                *([doubt.sentence] if doubt else ()),
                *self._warnings(kernels, found, doubt),
                *warnings,
            ),
        )
        if self.faults:
            return withheld(row, "failed" if self._failed else "time is missing")
        if doubt and doubt.kind == "launch counts differ":
            each = self._estimate(old.launch_time, new.launch_time).speedup
            unsettled = row._replace(verdict="inconclusive", low=None, high=None, runs_needed=None, stopped=None)
            return unsettled._replace(per_launch_speedup=each, withheld=doubt.kind)
        if doubt:
            return withheld(row, doubt.kind)
        if row.verdict in ("unreplicated", "inconclusive") and any(was_dropped(self._study, n) for n in self._names):
            row = row._replace(stopped="dropped", runs_needed=None)
        # Kernels explain the clock, or a printed number, only if their time moved the same way.
        is_explained = kernels and (not goal.run_metric or self._explains(row, row.summed_speedup or 1))
        found_causes = [cause_of_total(row, kernels) if is_explained and self._needs_cause(row) else None]
        if not self._shares_runs and (dissent := disagreement(self._study, self.runs)):
            row = row._replace(span_speedup=dissent.speedup)
        if (row.span_speedup and self._with_causes) or (goal.name == "span" and self._needs_cause(row)):
            found_causes.insert(bool(row.span_speedup), "; ".join(span_causes(self._study, self.runs)))
        return row._replace(cause="; ".join(filter(None, found_causes)) or None)

    def kernel(self, match: Match) -> Change:
        old, new = (
            Series.joined([series[name] for name in names]) if names else None
            for series, names in zip(self.series, match[:2], strict=True)
        )
        name, label = " + ".join(match.target or match.baseline), _label(new or old) or ""
        row = self.part(name, label, old, new, identical=match.baseline == match.target)._replace(
            match=match.reason, baseline_label=_label(old), baseline_kernels=match.baseline, target_kernels=match.target
        )
        if old and new and self._needs_cause(row):
            return row._replace(cause="; ".join(self._causes(row, old, new)) or None)
        return row

    def with_code_notes(self, kernels: list[Change]) -> tuple[list[Change], list[str]]:
        """The same machine code is noted once for the total if all kernels have it, and else on those that moved."""
        if self._shares_runs or self.faults or not kernels:
            return kernels, []
        if all(caveats.has_same_code(self._study, row) for row in kernels):
            return kernels, [caveats.SAME_CODE]
        return [self._with_code_note(row) if has_changed(row, self._threshold) else row for row in kernels], []

    def _with_code_note(self, row: Change) -> Change:
        is_same = caveats.has_same_code(self._study, row)
        return row._replace(warnings=(*row.warnings, caveats.KERNEL_HAS_SAME_CODE)) if is_same else row

    def chosen(self, old: str, new: str) -> Change:
        """The row for any two kernels, given by their full names."""
        row = self.kernel(Match((old,), (new,), "chosen by hand"))
        row = self._with_code_note(row)
        sides = map(Side, self._names, self.runs)
        if not self.faults and (doubt := other_work(self._study, *sides)):
            row = withheld(row, doubt.kind)._replace(warnings=(doubt.sentence,))
        return row._replace(warnings=(*self.faults, *caveats.unlike(*self.runs), *row.warnings))

    def part(self, name: str, label: str, old: Series | None, new: Series | None, identical: bool) -> Change:
        """The row of any part of the time. It is `identical` if both sides name the same part."""
        if not old or not new:
            row = Change(*self._names, name, None, None, None, "added" if new else "removed", label)
        elif self._with_parts:
            row = self._both(name, label, old, new, identical and self._shares_runs)
        else:
            row = self._row(name, label, Estimate("inconclusive"))
        row = row._replace(
            baseline_total_ns=old.total_ns if old else None,
            target_total_ns=new.total_ns if new else None,
            baseline_launches=old.launches if old else None,
            target_launches=new.launches if new else None,
        )
        if self._failed:
            return withheld(row, "failed")
        # What is missing from one side may be this very kernel, or some of its launches.
        return withheld(row, "time is missing") if self.faults and not row.per_launch_speedup else row

    def _both(self, name: str, label: str, old: Series, new: Series, identical: bool) -> Change:
        even, objective = old.even and new.even, settling_objective(self._study, self.runs)
        launch = ("median", old.median, new.median) if even else ("mean", old.mean, new.mean)
        summed = self._estimate(old.sum, new.sum, identical)
        each = self._estimate(*launch[1:], identical) if old.rounds and new.rounds else None
        recounted = old.rounds != new.rounds
        # A sum of launches is no evidence where some launches are missing from it.
        by_launch = objective == "launch_time" or bool(self.faults) or (even and not (recounted and objective))
        found = each if each and by_launch else summed
        statistic, before, after = launch if each and by_launch else ("sum", old.sum, new.sum)
        disputed, warnings = False, []
        if each and recounted and not objective and not self.faults:
            found, disputed = caveats.reconciled(found, each, summed, self._threshold)
        elif even and not recounted and {found.verdict, summed.verdict} in ({"same", "slower"}, {"faster", "slower"}):
            warnings = [f"Summed, its launches are {summed.verdict}, unlike its median: a few launches differ."]
        if found.speedup is None:
            warnings.append(caveats.TOO_SHORT)
        return self._row(name, label, found)._replace(
            statistic=statistic,
            baseline_ns=before.time_ns,
            target_ns=after.time_ns,
            per_launch_speedup=each and each.speedup,
            summed_speedup=None if self.faults else summed.speedup,
            baseline_runs=before.runs,
            target_runs=after.runs,
            warnings=tuple(warnings),
            withheld="launch counts differ" if disputed else None,
        )

    def _estimate(self, old: Sample | None, new: Sample | None, identical: bool = False) -> Estimate:
        if not old or not new:
            return Estimate("inconclusive")
        if identical:
            return _SAME_RUNS
        return estimate(old._replace(looks=self._looks[0]), new._replace(looks=self._looks[1]), self._threshold)

    def _row(self, kernel: str, label: str, found: Estimate) -> Change:
        verdict, speedup, low, high, p_slower, needed, stopped = found
        return Change(
            *(*self._names, kernel, speedup, low, high, verdict, label),
            baseline_runs=len(self.runs[0]),
            target_runs=len(self.runs[1]),
            runs_needed=needed,
            p_slower=p_slower,
            stopped=stopped,
        )

    def _needs_cause(self, row: Change) -> bool:
        return self._with_causes and has_changed(row, self._threshold)

    def _causes(self, row: Change, old: Series, new: Series) -> Iterator[str]:
        if len(old.kernels) != len(new.kernels):
            yield f"{counted(len(old.kernels), 'kernel')} became {len(new.kernels)}"
        elif (
            row.statistic == "sum"
            and old.launches
            and new.launches
            and self._explains(row, old.launches / new.launches)
        ):
            yield f"launches {number(old.launches)} to {number(new.launches)}"
        per_launch = row.per_launch_speedup or row.speedup or 1
        if self.runs[0][0].device == self.runs[1][0].device and self._explains(row, per_launch):
            yield from causes(self._study, self._names, (old.kernels, new.kernels), faster=per_launch > 1)

    def _explains(self, row: Change, factor: float) -> bool:
        return leaning(factor, self._threshold) == leaning(row.speedup or 1, self._threshold)

    def _warnings(self, kernels: list[Change], found: Estimate, doubt: Doubt | None) -> Iterator[str]:
        if self._shares_runs:
            if self._names[0] != self._names[1] and not self._is_unchanged:
                yield "Both sides share the same runs, since nothing that affects a measurement differs between them."
            return
        yield from debug_warnings(self._study, self._names)
        yield from caveats.unlike(*self.runs)
        if self.faults:
            return
        yield from caveats.outlier_runs(self._study, self.runs)
        if found.speedup is None:
            yield caveats.TOO_SHORT
        if not doubt:
            counts = {
                row.label: (row.baseline_launches, row.target_launches)
                for row in kernels
                if len(row.baseline_kernels) == len(row.target_kernels) == 1
            }
            paired = not kernels or any(row.baseline_kernels and row.target_kernels for row in kernels)
            yield from caveats.misleading_total(self._study, self._variants, counts, paired)


def _doubted(row: Change, doubt: Doubt | None) -> Change:
    """Kernels that two different programs really share can still be compared."""
    if doubt and row.statistic and (doubt.kind == "other work" or (doubt.kind, row.match) == ("another program", LONE)):
        return withheld(row, doubt.kind)
    return row


def withheld(row: Change, why: Withheld) -> Change:
    """Keeps a row's times, and removes everything that would say which side is better."""
    blank = row._replace(speedup=None, low=None, high=None, per_launch_speedup=None, summed_speedup=None)
    return blank._replace(
        verdict="inconclusive", cause=None, runs_needed=None, p_slower=None, stopped=None, withheld=why
    )


def _label(series: Series | None) -> str | None:
    return " + ".join(kernel.label for kernel in series.kernels) if series else None
