"""What a comparison finds: a row for the total, and one for each kernel."""

from typing import NamedTuple

from roofsweep.analysis.compare.doubts import Doubt, Withheld
from roofsweep.analysis.compare.statistics import Stop, Verdict, leaning
from roofsweep.study.settings import Objective
from roofsweep.units import duration, shown

TOTAL = "(total)"
SIDES = ("baseline", "target")


class Change(NamedTuple):
    """One row of a comparison. docs/comparing.md describes the columns."""

    baseline: str
    target: str
    kernel: str
    speedup: float | None
    low: float | None
    high: float | None
    verdict: Verdict
    label: str
    cause: str | None = None
    statistic: str | None = None
    baseline_ns: float | None = None
    target_ns: float | None = None
    baseline_total_ns: float | None = None
    target_total_ns: float | None = None
    baseline_launches: float | None = None
    target_launches: float | None = None
    per_launch_speedup: float | None = None
    summed_speedup: float | None = None
    baseline_runs: int = 0
    target_runs: int = 0
    runs_needed: int | None = None
    p_slower: float | None = None
    match: str | None = None
    baseline_label: str | None = None
    baseline_kernels: tuple[str, ...] = ()
    target_kernels: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    withheld: Withheld | None = None
    objective: str | None = None
    baseline_score: float | None = None
    target_score: float | None = None
    stopped: Stop | None = None
    span_speedup: float | None = None

    @property
    def is_open(self) -> bool:
        """Whether more runs may settle it."""
        return self.verdict == "inconclusive" and self.low is not None and not self.withheld and not self.stopped

    @property
    def counts_differ(self) -> bool:
        """Whether there are two ratios to show: per launch, and summed."""
        return bool(self.per_launch_speedup) and self.baseline_launches != self.target_launches

    @property
    def shown_speedup(self) -> float | None:
        """The speed-up, or None where a single ratio would be mistaken for an answer."""
        return None if self.withheld else self.speedup

    @property
    def is_printed(self) -> bool:
        """Whether the row compares a number that the program prints, and not a time."""
        return bool(self.objective and Objective(self.objective).is_printed)

    @property
    def is_of_kernels(self) -> bool:
        """Whether the row compares kernel times, and not the span, wall time or a printed number."""
        return not (self.objective and Objective(self.objective).run_metric)

    @property
    def shown(self) -> tuple[str, str]:
        """The two figures behind the speed-up. For a kernel that only one side has, its time per run."""
        if self.is_printed:
            return shown(self.baseline_score, None), shown(self.target_score, None)
        old, new = self.shown_ns
        return duration(old), duration(new)

    @property
    def shown_ns(self) -> tuple[float | None, float | None]:
        return (self.baseline_ns, self.target_ns) if self.statistic else (self.baseline_total_ns, self.target_total_ns)

    @property
    def saved_ns(self) -> float:
        return (self.baseline_total_ns or 0) - (self.target_total_ns or 0)


class Comparison(NamedTuple):
    """`kernels` come longest first. `faults` say why the measurement cannot be trusted, and `doubt` why the times do
    not tell which side is faster. Both are among the total's warnings too.
    """

    total: Change
    kernels: list[Change]
    faults: list[str]
    doubt: Doubt | None = None

    @property
    def rows(self) -> list[Change]:
        return [self.total, *self.kernels]


def has_changed(row: Change, threshold: float) -> bool:
    """Judges by the row's verdict, or by its plain ratio if there are too few runs for a verdict."""
    if row.verdict == "unreplicated" and row.speedup:
        return leaning(row.speedup, threshold) != "same"
    return row.verdict in ("faster", "slower")
