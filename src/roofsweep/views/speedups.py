"""Which speed-ups the comparison figure shows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pandas import DataFrame

from roofsweep.analysis.compare.baselines import baselines
from roofsweep.analysis.compare.changes import TOTAL, Change, Comparison
from roofsweep.analysis.compare.comparing import compare_pair
from roofsweep.analysis.compare.wording import finding, statistic
from roofsweep.errors import StudyError
from roofsweep.store.read import Study
from roofsweep.study.repeats import FEWEST_RUNS
from roofsweep.units import counted, duration
from roofsweep.views.captions import Caption, Note, clipped, some_names, study_subtitle
from roofsweep.views.frames import comparisons
from roofsweep.views.looks import Look, variant_looks
from roofsweep.views.search import naming, short_name
from roofsweep.views.sweep import of_variants
from roofsweep.views.sweep_sheet import SweepSheet, ranking_sheet
from roofsweep.views.troubles import warning_notes

_MOST_ROWS = 24
_MOST_DETAILED_PAIRS = 4
_MOST_BASELINES = 7


class Speedup(NamedTuple):
    """`look` is set where the row stands for a variant."""

    label: str
    row: Change
    look: Look | None = None

    @property
    def finding(self) -> str:
        alone = self.row.verdict in ("added", "removed")
        return finding(self.row._replace(runs_needed=None)) + f" ({duration(abs(self.row.saved_ns))})" * alone


class Speedups(NamedTuple):
    """`groups` are each a heading and its rows."""

    caption: Caption
    groups: list[tuple[str, list[Speedup]]]
    threshold: float
    axis: str
    table: DataFrame


def speedups(study: Study, only: tuple[str, ...] | None = None) -> Speedups | SweepSheet:
    """`only` chooses the targets. Each keeps its own baseline."""
    targets = {target: baseline for target, baseline in baselines(study).items() if not only or target in only}
    if only and not targets:
        raise StudyError(f"there is no baseline to compare {some_names(only)} with. Choose a variant that has one.")
    pairs = [compare_pair(study, baseline, target) for target, baseline in targets.items()]
    title, table = f"Comparison: {study.settings.name}", of_variants(comparisons(study), only, "target")
    if not any(pair.total.speedup for pair in pairs):
        return ranking_sheet(study, title, _why_empty(study, pairs), table, only)
    detailed = len(pairs) <= _MOST_DETAILED_PAIRS and any(len(pair.kernels) > 1 for pair in pairs)
    groups = list(_by_kernel(pairs) if detailed else _by_baseline(study, pairs, variant_looks(study, only)))
    notes = [_legend(study, pairs, [one.row for _, own in groups for one in own], detailed), *warning_notes(study)]
    caption = Caption(title, study_subtitle(study, "speed-up over the baseline", only=only), notes)
    goal = study.settings.goal
    axis = f"Factor of improvement in {goal.name}" if goal.is_printed else "Speed-up (baseline time / target time)"
    return Speedups(caption, groups, study.settings.compare.threshold, axis, table)


def _why_empty(study: Study, pairs: Sequence[Comparison]) -> str:
    if len(study.variants) == 1:
        return "There is one variant, so there is nothing to compare."
    if pairs:
        return f"No pair could be compared. {pairs[0].total.warnings[0]}"
    return f"No pair could be compared: {study.pairs[0].note if study.pairs else 'every variant is a baseline'}."


def _by_kernel(pairs: Sequence[Comparison]) -> Iterator[tuple[str, list[Speedup]]]:
    for pair in pairs:
        kernels = pair.kernels[: _MOST_ROWS // max(len(pairs), 2) - 1] if len(pair.kernels) > 1 else []
        heading = f"{clipped(pair.total.target, 60)} against {clipped(pair.total.baseline, 60)}"
        yield (
            heading,
            [
                Speedup("all kernels" if pair.total.is_of_kernels else statistic(pair.total), pair.total),
                *(Speedup(row.label, row) for row in kernels),
            ],
        )


def _by_baseline(
    study: Study, pairs: Sequence[Comparison], looks: dict[str, Look]
) -> Iterator[tuple[str, list[Speedup]]]:
    """Where not all pairs fit, keeps the largest gains and the largest losses."""
    every = sorted(pairs, key=lambda pair: (bool(pair.total.withheld), -(pair.total.speedup or 0)))
    groups = defaultdict(list)
    for pair in every:
        groups[pair.total.baseline].append(pair)
    if len(groups) > _MOST_BASELINES or (len(groups) > 1 and len(groups) == len(pairs)):
        yield "each against its own baseline", _totals(study, _extremes(every, _MOST_ROWS), looks)
        return
    for baseline in filter(groups.__contains__, study.variants):
        yield (
            f"against {clipped(short_name(study, baseline), 80)}",
            _totals(study, _extremes(groups[baseline], _MOST_ROWS // len(groups)), looks),
        )


def _totals(study: Study, pairs: Sequence[Comparison], looks: dict[str, Look]) -> list[Speedup]:
    return [Speedup(short_name(study, pair.total.target), pair.total, looks[pair.total.target]) for pair in pairs]


def _extremes(pairs: Sequence[Comparison], most: int) -> list[Comparison]:
    if len(pairs) <= most:
        return list(pairs)
    sound = [pair for pair in pairs if not pair.total.withheld] or list(pairs)
    worst = most // 4
    return sound if len(sound) <= most else sound[: most - worst] + sound[len(sound) - worst :]


def _legend(study: Study, pairs: Sequence[Comparison], rows: Sequence[Change], detailed: bool) -> Note:
    notes = [f"The band is the {100 * study.settings.compare.threshold:g}% threshold."]
    if any(row.low for row in rows):
        notes.append("Thin lines are 95% intervals over runs.")
    if any(row.verdict == "unreplicated" for row in rows):
        notes.append(f"Hollow points have under {FEWEST_RUNS} runs per side, and so no interval.")
    more = sum(len(pair.kernels) for pair in pairs if len(pair.kernels) > 1) - (len(rows) - len(pairs))
    if detailed and more:
        notes.append(f"The longest kernels are shown; comparison.csv has {more:,} more.")
    if len(rows) < len(pairs):
        notes.append(f"The best and the worst of {counted(len(pairs), 'pair')} are shown; comparison.csv has all.")
    if any(row.kernel != TOTAL and statistic(row) == "median launch" for row in rows):
        notes.append("Where a kernel's launches are alike, the speed-up is for its median launch.")
    return Note(" ".join(notes + naming(study)))
