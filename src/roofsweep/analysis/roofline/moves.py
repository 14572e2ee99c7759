"""The arrows of a roofline: how a kernel moved from one variant to the next."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from roofsweep.analysis.compare.baselines import baselines, steps
from roofsweep.analysis.compare.changes import Change, Comparison
from roofsweep.analysis.compare.comparing import compare_pair
from roofsweep.analysis.compare.wording import both_ratios
from roofsweep.analysis.roofline.charts import Chart, Key, Placed
from roofsweep.store.read import Study
from roofsweep.units import ratio

_SAME_WORK = 1.05
_MOST_KERNELS_PER_STEP = 3


class KernelStep(NamedTuple):
    """`row` holds the speed-up that the arrow shows."""

    baseline: Key
    target: Key
    row: Change


class Move(NamedTuple):
    """`rate_change` is the ratio of the target's operation rate to the baseline's.

    It is set only if the work changed.
    """

    baseline: Placed
    target: Placed
    level: str
    row: Change
    rate_change: float | None

    @property
    def by_launch(self) -> bool:
        return self.row.statistic != "sum" and max(self.row.baseline_launches or 0, self.row.target_launches or 0) > 1

    @property
    def label(self) -> str:
        row = self.row
        notes: list[str] = [row.verdict] if row.verdict in ("same", "inconclusive") and not row.withheld else []
        if self.rate_change:
            notes.append(f"op rate {ratio(self.rate_change)}")
        speedup = ratio(row.speedup) + " per launch" * self.by_launch if row.speedup else "too short to time"
        return (both_ratios(row) if row.withheld else speedup) + (f" ({', '.join(notes)})" if notes else "")


def matches(study: Study, variants: Collection[str], bridge: bool = False) -> list[KernelStep]:
    """The matched kernels of each step among `variants`.

    Of the steps from a baseline into a sweep of one workload's parameters, only that to the fastest is kept.
    With `bridge`, a step that starts outside `variants` starts at its target's baseline instead.
    """
    fans = defaultdict(list)
    for before, target in steps(study):
        baseline = baselines(study).get(target, before) if bridge and before not in variants else before
        if (
            baseline in variants
            and target in variants
            and has_arrows(study, pair := compare_pair(study, baseline, target))
        ):
            fans[fan_of(study, pair)].append(pair)
    return [match for fan in fans.values() for match in matches_of(max(fan, key=claim_in_fan))]


def fan_of(study: Study, pair: Comparison) -> tuple[str, str]:
    """Steps with the same key fan out from one point, so only the one with the highest claim is drawn."""
    return pair.total.baseline, study.variants[pair.total.target].workload


def claim_in_fan(pair: Comparison) -> float:
    return pair.total.speedup or 0.0


def has_arrows(study: Study, pair: Comparison) -> bool:
    """Arrows join only variants that do the same job on the same device."""
    old, new = study.variants[pair.total.baseline], study.variants[pair.total.target]
    return old.device == new.device and pair.total.withheld in (None, "launch counts differ")


def matches_of(pair: Comparison) -> list[KernelStep]:
    """A kernel that is the whole program has the total's speed-up, which is the one that the ranking gives."""
    is_whole = len(pair.kernels) == 1 and pair.total.is_of_kernels
    return [
        KernelStep((row.baseline, before), (row.target, after), pair.total if is_whole else row)
        for row in pair.kernels
        for before in row.baseline_kernels
        for after in row.target_kernels
    ]


def moves(chart: Chart, matched: Collection[KernelStep]) -> Iterator[Move]:
    """The arrows of each step's longest kernels, at the outermost level that both ends have."""
    placed = {(one.kernel.variant, one.kernel.kernel): one for one in chart.kernels}
    drawn: dict[tuple[str, str], int] = defaultdict(int)
    for baseline, target, row in matched:
        step = baseline[0], target[0]
        if baseline in placed and target in placed and drawn[step] < _MOST_KERNELS_PER_STEP:
            old, new = placed[baseline], placed[target]
            if levels := shared_levels(old, new):
                drawn[step] += 1
                yield Move(old, new, levels[0], row, _rate_change(old, new))


def shared_levels(old: Placed, new: Placed) -> list[str]:
    """The levels that both kernels have, from the outermost."""
    levels = {point.level for point in new.points}
    return [point.level for point in old.points if point.level in levels]


def _rate_change(old: Placed, new: Placed) -> float | None:
    """None if the work is the same either per launch or in total, since the launch counts may differ."""
    rate = new.points[0].ops_per_s / old.points[0].ops_per_s
    before, after = old.kernel, new.kernel
    in_all = rate * (after.rated_ns or 1) / (before.rated_ns or 1)
    each = in_all * (before.rated_launches or 1) / (after.rated_launches or 1)
    return None if any(1 / _SAME_WORK < work < _SAME_WORK for work in (in_all, each)) else rate
