"""The full comparison: every metric of matched kernels, side by side."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from roofsweep.analysis.cache import per_study, shown_kernels
from roofsweep.analysis.compare.changes import Change
from roofsweep.analysis.kernel.compiled import compiled_kernels
from roofsweep.analysis.kernel.coverage import is_part_against_whole, why_uncounted
from roofsweep.analysis.kernel.times import kernel_times
from roofsweep.analysis.lookup.metrics import fits, own_metrics
from roofsweep.errors import suggest
from roofsweep.model import Metric, Scalar
from roofsweep.store.read import Study


class Difference(NamedTuple):
    """`percent` is relative to the baseline's magnitude.

    `change` is `better` or `worse` where the direction is known.
    """

    kernel: str
    label: str
    baseline_kernel: str
    section: str
    subsection: str | None
    metric: str
    unit: str | None
    baseline: Scalar | None
    target: Scalar | None
    difference: float | None
    percent: float | None
    change: str | None
    pinned: bool
    baseline_min: float | None
    baseline_max: float | None
    baseline_median: float | None
    target_min: float | None
    target_max: float | None
    target_median: float | None


class Differences(NamedTuple):
    """`hidden` counts the rows that the threshold took out."""

    rows: list[Difference]
    hidden: int
    warnings: list[str]


# Section, subsection, name and unit: values in different units are never subtracted.
_Key = tuple[str, str | None, str, str | None]


def differences(
    study: Study,
    changes: Iterable[Change],
    *,
    common: bool = True,
    pins: Sequence[str] = (),
    threshold: float | None = None,
) -> Differences:
    """For each kernel in `changes`, the pinned metrics and then the rest. The study's own pins come after `pins`.

    `common` keeps only what both sides have. `threshold` hides unpinned metrics that moved by no more than that
    fraction.
    """
    pins = [*pins, *study.settings.compare.pins]
    rows: list[Difference] = []
    used: set[str] = set()
    names: set[str] = set()
    gaps: dict[str, None] = {}
    for change, old_kernel, new_kernel in _kernel_pairs(changes):
        old, new = _metrics(study, change.baseline, old_kernel), _metrics(study, change.target, new_kernel)
        own = []
        sides = (change.baseline, old_kernel), (change.target, new_kernel)
        gaps |= {
            f"{name}: {why}": None for name, kernel in sides if kernel and (why := why_uncounted(study, name, kernel))
        }
        if is_unlike := is_part_against_whole(study, *sides):
            gaps[f"{change.label} has several shapes, and one side's counters cover only a few launches."] = None
        for key, (definition, *_) in (old | new).items():
            before, after = (side.get(key, Metric(definition, None)) for side in (old, new))
            fitting = [pin for pin in pins if fits(pin, before.definition) or fits(pin, after.definition)]
            used.update(fitting)
            names.add(key[2])
            if fitting or (all if common else any)(side.value is not None for side in (before, after)):
                head = (new_kernel or old_kernel, change.label, old_kernel, *key)
                row = _difference(head, before, after, pinned=bool(fitting))
                if is_unlike or (change.withheld and change.speedup is None):
                    row = row._replace(change=None)
                own.append((pins.index(fitting[0]) if fitting else len(pins), row))
        rows += [row for _, row in sorted(own, key=lambda ranked: ranked[0])]
    shown = [row for row in rows if row.pinned or threshold is None or _moved(row, threshold)]
    warnings = [f"The pin '{pin}' matches no metric. {suggest(pin, sorted(names))}" for pin in pins if pin not in used]
    return Differences(shown, len(rows) - len(shown), [*warnings, *gaps])


def _kernel_pairs(changes: Iterable[Change]) -> Iterator[tuple[Change, str, str]]:
    """Metrics of several kernels do not add up, so a fused kernel is set against each that it replaces."""
    for change in changes:
        if change.baseline_kernels or change.target_kernels:
            for old, new in product(change.baseline_kernels or [""], change.target_kernels or [""]):
                yield change, old, new


def _metrics(study: Study, variant: str, kernel: str) -> dict[_Key, Metric]:
    every = [*_own_metrics(study, variant).get(kernel, ()), *study.kernel_metrics(variant, kernel)]
    return {(own.section, own.subsection, own.name, own.unit): metric for metric in every for own in metric[:1]}


@per_study
def _own_metrics(study: Study, variant: str) -> dict[str, list[Metric]]:
    shown = {kernel.kernel: (kernel.signals, list(kernel.rates.values())) for kernel in shown_kernels(study, variant)}
    compiled = compiled_kernels(study, variant)
    return {
        times.kernel: own_metrics(times, *shown.get(times.kernel, ({}, [])), compiled.get(times.kernel))
        for times in kernel_times(study, variant)
    }


def _difference(
    head: tuple[str, str, str, str, str | None, str, str | None], old: Metric, new: Metric, pinned: bool
) -> Difference:
    difference = percent = change = None
    if isinstance(old.value, int | float) and isinstance(new.value, int | float):
        difference = new.value - old.value
        percent = 100 * difference / abs(old.value) if old.value else None
        if difference and (better := old.definition.better or new.definition.better):
            change = "better" if (difference > 0) == (better == "higher") else "worse"
    spreads = (old.min, old.max, old.median, new.min, new.max, new.median)
    return Difference(*head, old.value, new.value, difference, percent, change, pinned, *spreads)


def _moved(row: Difference, threshold: float) -> bool:
    return row.baseline != row.target and (row.percent is None or abs(row.percent) > 100 * threshold)
