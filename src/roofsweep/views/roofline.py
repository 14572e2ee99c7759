"""Rooflines of a variant's kernels and of a study's variants: a chart for each device and op, and what goes on it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pandas import DataFrame

from roofsweep.analysis.compare.ranking import contests
from roofsweep.analysis.kernel.diagnosis import VariantDiagnosis
from roofsweep.analysis.kernel.execution import rate_unit
from roofsweep.analysis.kernel.times import TOP, hint
from roofsweep.analysis.lookup.kernels import find_kernel
from roofsweep.analysis.roofline.charts import Chart, Key, LeftOut, Roofline, arrange
from roofsweep.analysis.roofline.moves import Move, matches, moves
from roofsweep.analysis.roofline.points import KernelRates, kernel_rates, study_roof_warnings, warnings_of
from roofsweep.names import quantity_label
from roofsweep.store.read import Study
from roofsweep.study.settings import Legend
from roofsweep.units import counted, prefixed
from roofsweep.views.captions import (
    Caption,
    Note,
    Nothing,
    by_basis,
    by_reason,
    failure_notes,
    some_names,
    study_subtitle,
    subtitle,
)
from roofsweep.views.looks import Look, variant_looks, without_problem

_MOVE_COLUMNS = ("baseline", "speedup", "rate_change")


class Marked(NamedTuple):
    """What has a marker of its own: a kernel in a variant's figure, and a variant in the study's."""

    look: Look
    time_ns: float | None


class Rooflines(NamedTuple):
    """`noun` says what the `series` are, and `series_of` which one each kernel is in. `moves` go with `charts`."""

    caption: Caption
    charts: list[Chart]
    moves: list[list[Move]]
    noun: str
    series: dict[str, Marked]
    series_of: dict[Key, str]
    labels: dict[Key, str]
    legend: Legend
    table: DataFrame


def variant_roofline(study: Study, variant: str, kernel: str | None = None) -> Rooflines | Nothing:
    """Each kernel is on the chart of its dominant op, unless `plots.op` names one for all."""
    own, kernels = study.variant(variant), _kernels(study, variant, kernel)
    roofline = arrange(study, kernels, [variant])
    caption = Caption(
        f"Roofline: {variant}",
        subtitle(own, kernels[0].label if len(kernels) == 1 else counted(len(kernels), "kernel")),
    )
    left_out = by_reason((out.kernel.label if out.kernel else out.variant, out.reason) for out in roofline.left_out)
    if not roofline.charts:
        return Nothing(caption, _why_nothing(roofline, left_out), roofline.table())
    top = sorted(_drawn(roofline), key=lambda one: -one.total_ns)[:TOP]
    labels = {one[:2]: one.label for one in top if len(_drawn(roofline)) <= TOP}
    notes = [*failure_notes(own), *(Note(warning, True) for warning in warnings_of(kernels))]
    if len(kernels) == 1:
        point = roofline.charts[0].kernels[0].points[0]
        labels = {top[0][:2]: prefixed(point.ops_per_s, rate_unit(point.op))}
        bounds = [one.bound for one in VariantDiagnosis(study, variant).kernels if one.times.kernel == top[0].kernel]
        notes += [Note(bound._replace(caveat=None).sentence) for bound in bounds if bound.name]
    return Rooflines(
        caption._replace(notes=[*notes, *_basis_notes(study, roofline, []), *left_out]),
        roofline.charts,
        [[] for _ in roofline.charts],
        "kernel",
        {one.kernel: Marked(Look(one.label, at, at), one.total_ns) for at, one in enumerate(top)},
        {one[:2]: one.kernel for one in kernels},
        labels,
        study.settings.plots.legend,
        roofline.table(),
    )


def study_roofline(study: Study, only: tuple[str, ...] | None = None, kernel: str | None = None) -> Rooflines | Nothing:
    """Matched kernels share an op, and arrows join them. In a large study most variants are dots."""
    names, looks = list(only or study.variants), variant_looks(study, only)
    sound = [name for name in names if not study.variants[name].disqualified]
    kernels = [one for name in sound for one in _kernels(study, name, kernel)]
    chosen = {name for name in names if looks[name].shape is not None}
    counts = Counter(one.variant for one in kernels)
    matched = matches(study, chosen, bridge=bool(only))
    roofline = arrange(study, kernels, names, [match[:2] for match in matched])
    arrows = [list(moves(chart, matched)) for chart in roofline.charts]
    every_arrow = [move for own in arrows for move in own]
    caption = Caption(f"Roofline: {study.settings.name}", study_subtitle(study, kernel or "", only=only))
    left_out, table = by_reason(_by_variant(roofline.left_out)), _with_moves(roofline.table(), every_arrow)
    if not roofline.charts:
        return Nothing(caption, _why_nothing(roofline, left_out), table)
    above = warnings_of(kernels, name_variants=True) if only else study_roof_warnings(study)
    warnings = [Note(warning, True) for warning in above]
    return Rooflines(
        caption._replace(notes=[*warnings, *_basis_notes(study, roofline, every_arrow), *left_out]),
        roofline.charts,
        arrows,
        "variant",
        _variant_series(study, looks, chosen & {one.variant for one in _drawn(roofline)}),
        {one[:2]: looks[one.variant].name if one.variant in chosen else one.variant for one in kernels},
        {key: label for chart in roofline.charts for key, label in _study_labels(chart, chosen, counts).items()},
        study.settings.plots.legend,
        table,
    )


def _kernels(study: Study, variant: str, wanted: str | None) -> list[KernelRates]:
    kernels = kernel_rates(study, variant)
    if not wanted:
        return kernels
    name = find_kernel({one.kernel: one.label for one in kernels}, wanted, f"'{variant}'")
    return [one for one in kernels if one.kernel == name]


def _why_nothing(roofline: Roofline, left_out: Sequence[Note]) -> list[str]:
    """A reason that holds for everything needs no names."""
    reasons = {out.reason for out in roofline.left_out}
    return list(reasons) if len(reasons) == 1 else [note.text for note in left_out]


def _drawn(roofline: Roofline) -> list[KernelRates]:
    return [placed.kernel for chart in roofline.charts for placed in chart.kernels]


def _variant_series(study: Study, looks: dict[str, Look], marked: set[str]) -> dict[str, Marked]:
    """A series that is one variant has its time in the ranking."""
    times = {place.variant: place.time_ns for contest in contests(study) for place in contest.places}
    return {
        look.name: Marked(look, times[variant] if look.name == variant else None)
        for variant, look in looks.items()
        if variant in marked
    }


def _study_labels(chart: Chart, chosen: set[str], counts: Counter[str]) -> dict[tuple[str, str], str]:
    """Labels a point with its variant if that has one kernel. Otherwise labels each of the longest kernels once."""
    kernels = [placed.kernel for placed in chart.kernels if placed.kernel.variant in chosen]
    labels = {one[:2]: without_problem(one.variant, chart.problem) for one in kernels if counts[one.variant] == 1}
    longest = {one.label: one for one in sorted(kernels, key=lambda one: one.total_ns) if counts[one.variant] > 1}
    for one in sorted(longest.values(), key=lambda one: -one.total_ns)[: TOP // 2]:
        labels[one.variant, one.kernel] = one.label
    return labels


def _with_moves(table: DataFrame, arrows: Sequence[Move]) -> DataFrame:
    """An arrow is on the row of the point that it ends at."""
    ends = {
        (*move.target.kernel[:2], move.level): (move.baseline.kernel.variant, move.row.speedup, move.rate_change)
        for move in arrows
    }
    keys = zip(table["variant"], table["kernel"], table["level"], strict=True)
    return table.join(DataFrame([ends.get(key, (None,) * 3) for key in keys], columns=_MOVE_COLUMNS))


def _by_variant(left_out: Sequence[LeftOut]) -> list[tuple[str, str]]:
    """Names and reasons. A variant stands for its kernels where they share a reason."""
    counts = Counter((out.variant, out.reason) for out in left_out)
    named = {}
    for variant, kernel, reason, _ in left_out:
        count = counts[variant, reason]
        what = f"{count:,} kernels of " if count > 1 else f"{kernel.label} of " if kernel else ""
        named[variant, reason] = what + variant
    return [(name, reason) for (_, reason), name in named.items()]


def _basis_notes(study: Study, roofline: Roofline, arrows: Sequence[Move]) -> list[Note]:
    charts = roofline.charts
    kinds = {
        (rate.basis, rate.quantity, bool(rate.roof)): kernel.variant
        for chart in charts
        for kernel, points in chart.kernels
        for rate in (kernel.rates[chart.op], *(kernel.rates[point.level] for point in points))
    }
    counts = by_basis(kind[:2] for kind in kinds)
    roofs = by_basis((roof.basis, roof.quantity) for chart in charts for roof, _ in chart.roofs)
    unroofed = {quantity: variant for (_, quantity, roofed), variant in kinds.items() if not roofed}
    verdicts = {move.row.verdict for move in arrows}
    lead = f"Arrows give the speed-up in time{', unreplicated' * ('unreplicated' in verdicts)}. " if verdicts else ""
    if study.settings.objective != "launch_time" and any(move.by_launch for move in arrows):
        lead += '"Per launch" is for the median launch; the ranking sums all launches of all kernels. '
    notes = [Note(f"{lead}Counts: {counts}." + (f" Roofs: {roofs}." if roofs else ""))]
    if unroofed:
        variant = next(iter(unroofed.values()))
        cure = hint(study, variant, "roofs") or hint(study, variant, "roofline") or "Declare one with `roofs`."
        where = "" if len(_drawn(roofline)) == 1 or not roofs else ", for some kernels or all"
        notes.append(Note(f"No roof is known for {', '.join(map(quantity_label, unroofed))}{where}. {cure}"))
    if apart := list(dict.fromkeys(placed.kernel.label for chart in charts for placed in chart.off_the_lines())):
        notes.append(Note(f"The roofs of {some_names(apart)} are over 10% from those drawn: see the table."))
    return notes
