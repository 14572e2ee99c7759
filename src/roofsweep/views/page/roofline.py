"""Points, roof lines and arrows on every op, since the reader chooses the op and the variants."""

from collections.abc import Sequence
from typing import NamedTuple

from roofsweep.analysis.compare.changes import Comparison
from roofsweep.analysis.roofline.charts import SharedLines, arrange, chart_on
from roofsweep.analysis.roofline.moves import claim_in_fan, fan_of, has_arrows, matches_of, moves, shared_levels
from roofsweep.analysis.roofline.points import KernelRates, common_op, kernel_rates
from roofsweep.model import LEVELS, Rate, Roof
from roofsweep.store.read import Study


class KernelChart(NamedTuple):
    """A kernel alone on an op: its points as level, intensity and percent of the roof, and the roofs drawn above it."""

    points: list[tuple[str, float, float | None]]
    roofs: list[str]


class KernelRoofline(NamedTuple):
    """`op` is the kernel's default op, and `reason` says why it has none. `charts` are by op."""

    op: str | None
    reason: str | None
    charts: dict[str, KernelChart]
    rates: dict[str, Rate]


class Line(NamedTuple):
    """Variants' roofs of one op or level are drawn as one line if they have the same number in `shared`."""

    roof: Roof
    whose: str | None
    shared: int


class VariantRoofs(NamedTuple):
    """`drawn` are the lines of the variant's chart, by op.

    `every` has one for each op and level, for the reader to add.
    """

    drawn: dict[str, list[Line]]
    every: list[Line]


class Arrow(NamedTuple):
    """An arrow between two kernels, named by their labels. It runs at the first of its `levels` that is shown."""

    op: str
    start: str
    end: str
    levels: list[str]
    label: str


class Step(NamedTuple):
    """A pair's arrows. On `op`, its longest matched kernels can both be drawn. A `fan` shows its highest `claim`."""

    op: str | None
    fan: tuple[str, str]
    claim: float
    arrows: list[Arrow]


def kernel_rooflines(study: Study, variant: str, kernels: Sequence[KernelRates]) -> dict[str, KernelRoofline]:
    roofline = arrange(study, kernels, [variant])
    ops = {one.kernel.kernel: chart.op for chart in roofline.charts for one in chart.kernels}
    ops |= {out.kernel.kernel: out.points[0].op for out in roofline.left_out if out.kernel and out.points}
    reasons = {out.kernel.kernel: out.reason for out in roofline.left_out if out.kernel and not out.points}
    return {
        kernel.kernel: KernelRoofline(
            ops.get(kernel.kernel), reasons.get(kernel.kernel), _alone(study, kernel), kernel.rates
        )
        for kernel in kernels
    }


def variant_roofs(study: Study, variant: str, kernels: Sequence[KernelRates], lines: SharedLines) -> VariantRoofs:
    """In `every`, a roof is that of the longest kernel, which measures its clocks best, or else the device's."""

    def line(roof: Roof, whose: str | None = None) -> Line:
        return Line(roof, whose, lines.number(study.variants[variant].device, roof))

    own = [rate.roof for kernel in reversed(kernels) for rate in kernel.rates.values() if rate.roof]
    every = {roof.quantity: roof for roof in (*study.device_roofs(variant).values(), *own) if roof.per_s}
    drawn = {op: [line(*one) for one in chart_on(study, kernels, op).roofs if one.roof.per_s] for op in _ops(kernels)}
    return VariantRoofs(drawn, list(map(line, every.values())))


def step(study: Study, pair: Comparison) -> Step | None:
    if not has_arrows(study, pair):
        return None
    kernels = {kernel[:2]: kernel for name in pair.total[:2] for kernel in kernel_rates(study, name)}
    matched = [match for match in matches_of(pair) if match.baseline in kernels and match.target in kernels]
    both = list(kernels.values())
    arrows = [
        Arrow(op, move.baseline.kernel.label, move.target.kernel.label, shared_levels(*move[:2]), move.label)
        for op in _ops(both)
        for move in moves(chart_on(study, both, op), matched)
    ]
    op = common_op([kernels[key].rates for key in matched[0][:2]]) if matched else None
    return Step(op, fan_of(study, pair), claim_in_fan(pair), arrows)


def _alone(study: Study, kernel: KernelRates) -> dict[str, KernelChart]:
    return {
        chart.op: KernelChart(
            [(point.level, point.intensity, point.pct_of_roof) for point in placed.points],
            [line.roof.quantity for line in chart.roofs],
        )
        for chart in (chart_on(study, [kernel], op) for op in _ops([kernel]))
        for placed in chart.kernels
    }


def _ops(kernels: Sequence[KernelRates]) -> list[str]:
    done = (op for kernel in kernels for op, rate in kernel.rates.items() if op not in LEVELS and rate.per_s > 0)
    return list(dict.fromkeys(done))
