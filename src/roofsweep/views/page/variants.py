"""One variant's part of the page: its kernels, its roofs, and the pairs that it is the target of."""

from typing import Literal, NamedTuple, get_args

from roofsweep.analysis.kernel.coverage import uneven_samples
from roofsweep.analysis.kernel.diagnosis import VariantDiagnosis
from roofsweep.analysis.kernel.times import TOP, KernelTimes, top_kernels
from roofsweep.analysis.roofline.charts import SharedLines
from roofsweep.analysis.roofline.points import kernel_rates, warnings_of
from roofsweep.model import SpeedOfLight
from roofsweep.store.read import Study
from roofsweep.views.page.failures import FailureNote, failure_note
from roofsweep.views.page.kernels import Details, kernel_details
from roofsweep.views.page.metrics import Catalogs, MetricRow
from roofsweep.views.page.pairs import Pair
from roofsweep.views.page.roofline import KernelRoofline, VariantRoofs, kernel_rooflines, variant_roofs
from roofsweep.views.page.workload import Measured, how_measured
from roofsweep.views.top_kernels import time_notes
from roofsweep.views.troubles import FailureGroup

Topic = Literal["roofline", "roofs", "speed_of_light", "memory", "instructions", "execution", "metrics"]


class KernelPart(NamedTuple):
    """`metrics` are roofsweep's own, and refer to the index's catalog.

    If it `is_uneven`, its counters are from a few launches of several shapes. Once the page is full, a kernel gets no
    `details` and no `roofline`.
    """

    times: KernelTimes
    metrics: list[MetricRow]
    is_uneven: bool
    details: Details | None = None
    roofline: KernelRoofline | None = None


class SystemFigure(NamedTuple):
    figure: SpeedOfLight
    covered_pct: float
    is_partial: bool


class VariantPart(NamedTuple):
    """`hints` say why there is nothing on a topic. For the `advised` topics, the profiler says what to collect.

    `others` stands for all but the top kernels. `descriptions` explain the speed-of-light figures.
    """

    kernels: list[KernelPart]
    others: KernelTimes | None
    time_notes: list[str]
    failure: FailureNote | None
    why_empty: str | None
    hints: dict[Topic, str]
    advised: list[Topic]
    warnings: list[str]
    measured: Measured
    has_whole_counters: bool
    pairs: list[Pair]
    speed_of_light: list[SystemFigure] | None = None
    descriptions: list[tuple[str, str | None]] | None = None
    roofs: VariantRoofs | None = None


def variant_part(
    study: Study, found: VariantDiagnosis, details: int, pairs: list[Pair], catalogs: Catalogs, lines: SharedLines
) -> VariantPart:
    """Only the first `details` kernels get more than their times."""
    variant, times = found.variant, [kernel.times for kernel in found.kernels]
    declared = {"roofline": variant.declared.work, "roofs": variant.declared.roofs}
    uneven = uneven_samples(study, variant.name)
    part = VariantPart(
        kernels=[
            KernelPart(one.times, catalogs.own(one, at < details), one.times.kernel in uneven)
            for at, one in enumerate(found.kernels)
        ],
        others=top_kernels(times)[-1] if len(times) > TOP else None,
        time_notes=time_notes(study, variant.name, len(times)),
        failure=failure_note(FailureGroup([variant.name], variant.failure)) if variant.failure else None,
        why_empty=None if times else found.why_empty,
        hints={topic: found.hint(topic) for topic in get_args(Topic)},
        advised=[
            topic
            for topic in get_args(Topic)
            if (found.uncounted or topic in found.profile.hints) and not declared.get(topic)
        ],
        warnings=variant.warnings,
        measured=how_measured(study, found),
        has_whole_counters=bool(study.pooled_runs(variant.name, "counters")),
        pairs=pairs,
    )
    return _in_detail(study, found, part, details, lines) if details else part


def _in_detail(study: Study, found: VariantDiagnosis, part: VariantPart, most: int, lines: SharedLines) -> VariantPart:
    name, system = found.variant.name, found.system_speed_of_light
    rates = kernel_rates(study, name)
    rooflines = kernel_rooflines(study, name, rates)
    detailed = [
        brief._replace(
            details=kernel_details(kernel, found.speed_of_light.get(kernel.times.kernel, ())),
            roofline=rooflines[kernel.times.kernel],
        )
        for kernel, brief in zip(found.kernels[:most], part.kernels, strict=False)
    ]
    described = [row.figure for row in system] + [row for own in found.speed_of_light.values() for row in own]
    return part._replace(
        kernels=detailed + part.kernels[most:],
        warnings=[*part.warnings, *warnings_of(rates)],
        speed_of_light=[SystemFigure(row.figure, row.covered_pct, row.is_partial) for row in system],
        descriptions=list({figure.metric: figure.description for figure in described}.items()),
        roofs=variant_roofs(study, name, rates, lines),
    )
