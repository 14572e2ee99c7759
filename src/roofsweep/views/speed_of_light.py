"""Speed of light: each figure as a percentage of its peak, for a variant's kernels and for a study's variants."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pandas import DataFrame

from roofsweep.analysis.compare.featuring import featured
from roofsweep.analysis.kernel.diagnosis import NO_HINT, VariantDiagnosis
from roofsweep.analysis.kernel.execution import with_unit
from roofsweep.analysis.kernel.speed_of_light import SystemRow, stored_system_speed_of_light
from roofsweep.analysis.kernel.times import TOP, hint, kernel_times, why_empty
from roofsweep.analysis.roofline.charts import problems_of
from roofsweep.analysis.roofline.points import roof_warnings
from roofsweep.model import SpeedOfLight
from roofsweep.store.read import Study
from roofsweep.units import MISSING, counted, percent
from roofsweep.views.captions import Caption, Note, Nothing, by_reason, failure_notes, study_subtitle, subtitle
from roofsweep.views.looks import Look, variant_looks
from roofsweep.views.search import best_word

ALL_KERNELS = "(all)"

_MOST_VARIANTS = 24
_MOST_COLUMNS = 8
_MOST_COLUMNS_WITH_VALUES = 3
_COLUMNS = ("variant", "kernel", *SpeedOfLight._fields[:5], "id", "covered_pct", "reason")
_MEASURE = "percent of peak, with each variant's kernels weighted by time"
_NO_PEAKS = "No peak is known, so the table has only values. Declare the device's `roofs`."

_Figures = Sequence[SpeedOfLight]


class Gauge(NamedTuple):
    pct: float | None
    text: str


class GaugeGrid(NamedTuple):
    """A row for each name, and a column for each metric."""

    heading: str
    metrics: list[str]
    rows: dict[str, list[Gauge]]


class SpeedOfLightView(NamedTuple):
    """`figures` are listed in full under `heading`. The rows of the `grids` that are variants have `looks`."""

    caption: Caption
    heading: str
    figures: list[SystemRow]
    grids: list[GaugeGrid]
    looks: dict[str, Look]
    table: DataFrame


def variant_speed_of_light(study: Study, variant: str, kernel: str | None = None) -> SpeedOfLightView | Nothing:
    """The figures over all kernels, with the top kernels below, or the figures for one `kernel`."""
    found = VariantDiagnosis(study, variant)
    chosen = [found.find(kernel)] if kernel else found.kernels
    kernels, hints = [one.times for one in chosen], {one.times: found.hint("speed_of_light", one) for one in chosen}
    by_kernel, why_none = found.speed_of_light, hints[kernels[0]] if kernel else found.hint("speed_of_light")
    rows = [] if kernel else _rows(variant, ALL_KERNELS, found.system_speed_of_light, why_none)
    for times in kernels:
        own = [SystemRow(one, 100) for one in by_kernel.get(times.kernel, ())]
        rows += _rows(variant, times.kernel, own, hints[times])
    table = DataFrame(rows, columns=_COLUMNS)
    title = f"Speed of light: {variant}"
    what = kernels[0].label if len(kernels) == 1 else f"{counted(len(kernels), 'kernel')}, weighted by time"
    shown = found.system_speed_of_light
    if kernel:
        shown = [SystemRow(figure, 100) for figure in by_kernel.get(kernels[0].kernel, ())]
    if not shown:
        return Nothing(Caption(title, subtitle(found.variant)), [why_none], table)
    top = {times.label: by_kernel[times.kernel] for times in kernels[:TOP] if times.kernel in by_kernel}
    grid = _grid("The longest kernels, in percent of peak", top) if len(kernels) > 1 else None
    notes = [
        *failure_notes(found.variant),
        *(Note(warning, True) for warning in roof_warnings(study, variant)),
        *_basis_notes(found),
        *by_reason([(times.label, hints[times]) for times in kernels if times.kernel not in by_kernel]),
    ]
    heading = "All kernels" if len(kernels) > 1 else "Percent of peak"
    caption = Caption(title, subtitle(found.variant, what), notes)
    return SpeedOfLightView(caption, heading, shown, [grid] if grid else [], {}, table)


def study_speed_of_light(study: Study, only: tuple[str, ...] | None = None) -> SpeedOfLightView | Nothing:
    """Each variant's figures over all its kernels. The table holds every variant and figure."""
    names = only or study.variants
    drawn = set(only[:_MOST_VARIANTS] if only else featured(study, _MOST_VARIANTS))
    rows, left_out, notes = [], [], []
    groups: dict[str, dict[str, _Figures]] = defaultdict(dict)
    problems = problems_of(study, list(study.variants))
    for name in names:
        variant = study.variants[name]
        system = [] if variant.disqualified else stored_system_speed_of_light(study, name)
        reason = "" if system else _why_none(study, name)
        rows += _rows(name, ALL_KERNELS, system, reason)
        if not system:
            left_out.append((name, reason))
        elif name in drawn:
            groups[subtitle(variant, problems.get(name)) or "Unnamed device"][name] = [row.figure for row in system]
            notes += _basis_notes(VariantDiagnosis(study, name))
            if any(row.is_partial for row in system):
                notes.append(Note("A figure that only some kernels have covers only those: see `covered_pct`."))
    table = DataFrame(rows, columns=_COLUMNS)
    title = f"Speed of light: {study.settings.name}"
    grids = [grid for heading, own in groups.items() if (grid := _grid(heading, own))]
    left_out += [(name, _NO_PEAKS) for heading, own in groups.items() if not _grid(heading, own) for name in own]
    if not grids:
        return Nothing(Caption(title), [note.text for note in by_reason(left_out)], table)
    if hidden := len(names) - len(left_out) - sum(len(grid.rows) for grid in grids):
        which = f"The first {_MOST_VARIANTS}" if only else f"The baseline and the {best_word(study)}"
        notes.append(Note(f"{which} are shown; {hidden:,} more are in the table."))
    caption = Caption(title, study_subtitle(study, _MEASURE, only=only), [*dict.fromkeys(notes), *by_reason(left_out)])
    return SpeedOfLightView(caption, "", [], grids, variant_looks(study, only), table)


def _why_none(study: Study, variant: str) -> str:
    if study.variant(variant).failure or not kernel_times(study, variant):
        return why_empty(study, variant)
    return hint(study, variant, "speed_of_light") or NO_HINT


def _rows(variant: str, kernel: str, rows: Sequence[SystemRow], reason: str) -> list[tuple[object, ...]]:
    known: list[tuple[object, ...]] = [
        (variant, kernel, *figure[:5], figure.id, covered_pct, None) for figure, covered_pct in rows
    ]
    return known or [(variant, kernel, *(None,) * (len(_COLUMNS) - 3), reason)]


def _basis_notes(found: VariantDiagnosis) -> list[Note]:
    if any(kernel.speed_of_light for kernel in found.profile.kernels):
        return [Note(f"Values and peaks are from {found.profile.profiler}'s counters and its own definitions.")]
    rates = [rate for kernel in found.profile.kernels for rate in kernel.rates]
    work = " and ".join(sorted({rate.basis for rate in rates}))
    roofs = " and ".join(sorted({rate.roof.basis for rate in rates if rate.roof}))
    against = f", against {roofs} roofs." if roofs else f". {found.hint('roofs')}"
    return [Note(f"Values are {work} work over measured time{against}")]


def _grid(heading: str, rows: Mapping[str, _Figures]) -> GaugeGrid | None:
    metrics = _telling_metrics(list(rows.values()))
    with_values = len(metrics) <= _MOST_COLUMNS_WITH_VALUES
    gauges = {
        name: [_gauge(own.get(metric), with_values) for metric in metrics]
        for name, figures in rows.items()
        for own in [{figure.metric: figure for figure in figures}]
    }
    return GaugeGrid(heading, metrics, gauges) if metrics else None


def _gauge(figure: SpeedOfLight | None, with_value: bool) -> Gauge:
    if figure is None:
        return Gauge(None, MISSING)
    value = f" ({with_unit(figure.value, figure.unit)})" if with_value and figure.unit != "%" else ""
    return Gauge(figure.pct_of_peak, percent(figure.pct_of_peak) + value)


def _telling_metrics(rows: Sequence[_Figures]) -> list[str]:
    """Picks the rates nearest their peaks, and the other figures that differ most. They keep the vendor's order."""
    pcts: dict[str, list[float]] = defaultdict(list)
    rates = set()
    for figure in (figure for figures in rows for figure in figures):
        if figure.pct_of_peak is not None:
            pcts[figure.metric].append(figure.pct_of_peak)
            if (figure.unit or "").endswith("/s"):
                rates.add(figure.metric)
    fullest = sorted((metric for metric in pcts if metric in rates), key=lambda metric: -max(pcts[metric]))
    others = sorted((metric for metric in pcts if metric not in rates), key=lambda one: min(pcts[one]) - max(pcts[one]))
    half = _MOST_COLUMNS // 2
    chosen = [*fullest[:half], *others, *fullest[half:]][:_MOST_COLUMNS]
    return [metric for metric in pcts if metric in chosen]
