"""A variant against others: verdicts, matched kernels, and kernels that the reader may set against each other."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from roofsweep.analysis.compare.baselines import all_pairs, baselines, steps
from roofsweep.analysis.compare.changes import Change, Comparison
from roofsweep.analysis.compare.comparing import Contrast, compare_pair
from roofsweep.analysis.compare.doubts import Withheld
from roofsweep.analysis.compare.lines import line_changes
from roofsweep.analysis.compare.wording import both_ratios, finding, statistic, verdict_word
from roofsweep.analysis.kernel.times import kernel_times
from roofsweep.kept import Shelf, inputs_of
from roofsweep.model import WHOLE_PROCESS
from roofsweep.store.read import Study
from roofsweep.views.answer import moved_kernels
from roofsweep.views.comparison import match_note, runs_note
from roofsweep.views.page.packing import named
from roofsweep.views.page.roofline import Step, step

# A study in which all pairs together have no more rows than this gets a verdict for each of them.
_MOST_ROWS_FOR_ALL = 6_000
_MOST_CHOSEN = 2_000
_MOST_CHOSEN_PER_SIDE = 20


class Speedup(NamedTuple):
    """`ratio` is None where a single ratio would be mistaken for an answer."""

    ratio: float | None
    low: float | None
    high: float | None
    verdict: str
    finding: str
    cause: str | None


class ChangeRow(NamedTuple):
    """`statistic` says what the two times are. Kernels go by their labels."""

    label: str
    baseline_label: str | None
    baseline_kernels: list[str]
    target_kernels: list[str]
    speedup: Speedup
    withheld: Withheld | None
    both_ratios: str | None
    statistic: str
    baseline_ns: float | None
    target_ns: float | None
    printed: tuple[str, str] | None
    baseline_launches: float | None
    target_launches: float | None
    match_note: str | None
    warnings: tuple[str, ...]
    lines: list[str]


class Pair(NamedTuple):
    """`moved` are the positions of the `kernels` that changed the total most.

    `subject` names what the total measures.
    """

    baseline: str
    subject: str
    runs_note: str
    total: ChangeRow
    kernels: list[ChangeRow]
    moved: list[int]
    step: Step | None


class ChosenKernels(NamedTuple):
    """What `compare --kernels` says of two kernels that are not matched with each other."""

    baseline: str
    runs_note: str
    row: ChangeRow


def speedup(row: Change) -> Speedup:
    low, high = (None, None) if row.withheld else (row.low, row.high)
    return Speedup(row.shown_speedup, low, high, verdict_word(row), finding(row), row.cause)


class Pairs:
    def __init__(self, study: Study, by_claim: Sequence[str], shelf: Shelf) -> None:
        self._study, self._shelf = study, shelf
        self._everyone = list(study.variants) if study.kernel_count * len(study.variants) <= _MOST_ROWS_FOR_ALL else []
        self._sources: dict[str, list[str]] = defaultdict(list)
        for baseline, target in (*steps(study), *all_pairs(study)):
            if baseline not in self._sources[target]:
                self._sources[target].append(baseline)
        self._chosen = self._within_room(by_claim)

    def of(self, target: str, with_arrows: bool) -> list[Pair]:
        """The pairs that `target` is the target of.

        Those with arrows come first: the pair with the previous step, then the pair with its baseline.
        """
        sources = self._sources[target]
        return [
            self._pair(compare_pair(self._study, baseline, target), with_arrows and baseline in sources)
            for baseline in dict.fromkeys((*sources, *self._everyone))
            if baseline != target
        ]

    def inputs(self, target: str) -> list[list[str]]:
        """Identifies everything that `of` reads, as a key for reusing its result."""
        return [inputs_of(self._study, target, *others) for others in (self._sources[target], self._everyone)]

    def chosen_kernels(self, target: str) -> list[object]:
        """`ChosenKernels`, ready for JSON."""
        return self._chosen[target]

    def _within_room(self, by_claim: Sequence[str]) -> dict[str, list[object]]:
        """The chosen kernels that fit, by target. A variant against itself and against its baseline comes first."""
        usual = [(baseline, name) for name in by_claim for baseline in (name, baselines(self._study).get(name, name))]
        others = [(baseline, name) for name in by_claim for baseline in self._everyone]
        chosen: dict[str, list[object]] = defaultdict(list)
        room = _MOST_CHOSEN
        for baseline, target in dict.fromkeys((*usual, *others)):
            inputs = ["chosen", inputs_of(self._study, baseline, target)]
            rows = self._shelf.get(inputs, partial(self._chosen_of, baseline, target))
            if (room := room - len(rows)) < 0:
                break
            chosen[target] += rows
        return chosen

    def _chosen_of(self, baseline: str, target: str) -> object:
        pair = Contrast(self._study, baseline, target)
        rows = (pair.chosen(*both) for both in self._unmatched(pair, baseline, target))
        return named([ChosenKernels(row.baseline, runs_note(row), self._row(row)) for row in rows])

    def _unmatched(self, pair: Contrast, baseline: str, target: str) -> list[tuple[str, str]]:
        """The unmatched pairs among each side's longest kernels, in the runs that are compared."""
        sides = (series.keys() - {WHOLE_PROCESS} for series in pair.series)
        old, new = (
            [row.kernel for row in kernel_times(self._study, name) if row.kernel in timed][:_MOST_CHOSEN_PER_SIDE]
            for name, timed in zip((baseline, target), sides, strict=True)
        )
        if baseline == target:
            return [(one, other) for one, other in product(old, new) if one != other]
        rows = compare_pair(self._study, baseline, target).kernels
        matched = {both for row in rows for both in product(row.baseline_kernels, row.target_kernels)}
        return [both for both in product(old, new) if both not in matched]

    def _pair(self, pair: Comparison, with_arrows: bool) -> Pair:
        whole, positions = pair.total, {id(row): at for at, row in enumerate(pair.kernels)}
        return Pair(
            baseline=whole.baseline,
            subject="All kernels"
            if whole.is_of_kernels
            else str(whole.objective)
            if whole.is_printed
            else "The process",
            runs_note=runs_note(whole),
            total=self._row(whole),
            kernels=list(map(self._row, pair.kernels)),
            moved=[positions[id(row)] for row in moved_kernels(pair, self._study.settings.compare.threshold)],
            step=step(self._study, pair) if with_arrows else None,
        )

    def _row(self, row: Change) -> ChangeRow:
        labels = self._study.labels
        return ChangeRow(
            label=row.label,
            baseline_label=row.baseline_label,
            baseline_kernels=[labels.get(name, name) for name in row.baseline_kernels],
            target_kernels=[labels.get(name, name) for name in row.target_kernels],
            speedup=speedup(row),
            withheld=row.withheld,
            both_ratios=both_ratios(row) if row.counts_differ and row.summed_speedup else None,
            statistic=statistic(row),
            baseline_ns=row.shown_ns[0],
            target_ns=row.shown_ns[1],
            printed=row.shown if row.is_printed else None,
            baseline_launches=row.baseline_launches,
            target_launches=row.target_launches,
            match_note=match_note(row),
            warnings=row.warnings,
            lines=[one.sentence for one in line_changes(self._study, row)],
        )
