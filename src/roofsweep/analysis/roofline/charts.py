"""Sorts kernels into roofline charts, one for each device and op, so that no point lies under another's roof."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pandas import DataFrame

from roofsweep.analysis.cache import per_study
from roofsweep.analysis.compare.ranking import contests
from roofsweep.analysis.kernel.bound import dominant_op
from roofsweep.analysis.kernel.times import hint, why_empty
from roofsweep.analysis.roofline.points import KernelRates, RooflinePoint, common_op, points, why_no_point
from roofsweep.model import LEVELS, Roof
from roofsweep.store.read import Study

MOST_CHARTS = 12

Key = tuple[str, str]

_MOST_PROBLEMS = 4
_SAME_ROOF = 1.1
_MOST_LINES_PER_ROOF = 3
# A short launch measures its clocks badly, so a roof that holds for less of a variant's time gets no line.
_LEAST_SHARE = 0.1
_DECLARE = "Check that the counter run measured it, or declare its `work`."
_NO_ROOM = f"The figure holds {MOST_CHARTS} charts; its point is in the table, and on its variant's own roofline."


class Placed(NamedTuple):
    kernel: KernelRates
    points: list[RooflinePoint]


class LeftOut(NamedTuple):
    """`kernel` is None for a whole variant. It has `points` if it was left out only for lack of room."""

    variant: str
    kernel: KernelRates | None
    reason: str
    points: Sequence[RooflinePoint] = ()


class RoofLine(NamedTuple):
    """Roofs within 10% of each other are one line. Where an op or a level has several, `whose` tells them apart."""

    roof: Roof
    whose: str | None = None


@dataclass
class Chart:
    """`problem` reads `n=4096`, and is empty if the chart covers all problems."""

    device: str | None
    op: str
    problem: str = ""
    kernels: list[Placed] = field(default_factory=list)
    roofs: list[RoofLine] = field(default_factory=list)

    @property
    def total_ns(self) -> float:
        return sum(placed.kernel.total_ns for placed in self.kernels)

    def off_the_lines(self) -> list[Placed]:
        """The kernels that have a roof of their own, at their own clock or instruction, unlike any that is drawn."""
        return [
            placed
            for placed in self.kernels
            if not all(any(_alike(own, line.roof) for line in self.roofs) for own in _own_roofs(placed))
        ]


class Roofline(NamedTuple):
    charts: list[Chart]
    left_out: list[LeftOut]

    def table(self) -> DataFrame:
        """A row for each point, and one with a `reason` for whatever has none."""
        nothing = (None,) * len(RooflinePoint._fields)
        rows: list[tuple[object, ...]] = [
            (*placed.kernel[:4], chart.device, *point, None)
            for chart in self.charts
            for placed in chart.kernels
            for point in placed.points
        ]
        rows += [
            (*(out.kernel[:4] if out.kernel else (out.variant, None, None, None)), None, *point, out.reason)
            for out in self.left_out
            for point in list[tuple[object, ...]](out.points) or [nothing]
        ]
        return DataFrame(rows, columns=(*KernelRates._fields[:4], "device", *RooflinePoint._fields, "reason"))


def arrange(
    study: Study, kernels: Sequence[KernelRates], variants: Sequence[str], matched: Iterable[tuple[Key, Key]] = ()
) -> Roofline:
    """Kernels of one name, and the pairs in `matched`, are compared and so share an op. `plots.op` overrides it."""
    plots = study.settings.plots
    roofs = {name: _device_roofs(study, name) for name in variants}
    ops = {} if plots.op else _shared_ops(kernels, matched)
    measured = {kernel.variant for kernel in kernels}
    left_out = [LeftOut(name, None, why_empty(study, name)) for name in variants if name not in measured]
    problems = problems_of(study, variants)
    charts: dict[object, Chart] = {}
    for kernel in kernels:
        op = plots.op or ops[kernel.variant, kernel.kernel]
        found = points(kernel.rates, op, plots.levels) if op else []
        if not found and not plots.op and (op := dominant_op(kernel.rates.values())):
            found = points(kernel.rates, op, plots.levels)
        if not op or not found:
            reason, curable = why_no_point(kernel.rates, op, plots.levels)
            cure = hint(study, kernel.variant, "roofline", kernel.kernel) or _DECLARE
            left_out.append(LeftOut(kernel.variant, kernel, f"{reason} {cure}" if curable else reason))
            continue
        device = study.variants[kernel.variant].device
        # Devices with no name are known only by their roofs.
        identity = device or tuple(roof.per_s for roof in roofs[kernel.variant].values())
        problem = problems.get(kernel.variant, "")
        charts.setdefault((identity, op, problem), Chart(device, op, problem)).kernels.append(Placed(kernel, found))
    kept, dropped = _within_room(list(charts.values()))
    left_out += [LeftOut(kernel.variant, kernel, _NO_ROOM, points=found) for kernel, found in dropped]
    for chart in kept:
        chart.roofs = _roof_lines(chart, roofs, plots.levels)
    return Roofline(kept, left_out)


def chart_on(study: Study, kernels: Sequence[KernelRates], op: str) -> Chart:
    """Kernels of one device on an op that the reader chooses, at every level."""
    placed = [Placed(kernel, found) for kernel in kernels if (found := points(kernel.rates, op))]
    if not placed:
        return Chart(None, op)
    first = placed[0].kernel.variant
    chart = Chart(study.variants[first].device, op, kernels=placed)
    chart.roofs = _roof_lines(chart, {first: _device_roofs(study, first)}, None)
    return chart


class SharedLines:
    """Numbers the roofs of variants that may come to share a chart. Those that would be one line get one number."""

    def __init__(self) -> None:
        self.lines: dict[tuple[str | None, str], list[Roof]] = defaultdict(list)

    def number(self, device: str | None, roof: Roof) -> int:
        """The roof's number among that device's lines for the same op or level."""
        lines = self.lines[device, roof.quantity]
        found = next((number for number, line in enumerate(lines) if _alike(line, roof)), len(lines))
        if found == len(lines):
            lines.append(roof)
        return found


def problems_of(study: Study, variants: Sequence[str]) -> dict[str, str]:
    """Each variant's problem. Where a few problems each have variants to compare, each gets charts of its own."""
    if len(variants) == 1 or not 1 < len(every := contests(study)) <= min(_MOST_PROBLEMS, len(variants) / 2):
        return {}
    return {place.variant: contest.problem for contest in every for place in contest.places}


@per_study
def _device_roofs(study: Study, variant: str) -> dict[str, Roof]:
    return study.device_roofs(variant)


def _shared_ops(kernels: Sequence[KernelRates], matched: Iterable[tuple[Key, Key]]) -> dict[Key, str | None]:
    merged: dict[str, str] = {}

    def group_of(name: str) -> str:
        while name in merged:
            name = merged[name]
        return name

    for (_, before), (_, after) in matched:
        if group_of(before) != group_of(after):
            merged[group_of(after)] = group_of(before)
    groups = defaultdict(list)
    for kernel in kernels:
        groups[group_of(kernel.kernel)].append(kernel)
    return {
        (kernel.variant, kernel.kernel): op
        for group in groups.values()
        for op in [common_op([kernel.rates for kernel in group])]
        for kernel in group
    }


def _within_room(charts: list[Chart]) -> tuple[list[Chart], list[Placed]]:
    """Keeps the charts that fit, starting with the longest of each device and problem, and gives what is left out."""
    by_device = defaultdict(list)
    for chart in charts:
        by_device[chart.device, chart.problem].append(chart)
    ranked = [
        (rank, chart)
        for own in by_device.values()
        for rank, chart in enumerate(sorted(own, key=lambda chart: -chart.total_ns))
    ]
    dropped = [chart for _, chart in sorted(ranked, key=lambda pair: pair[0])[MOST_CHARTS:]]
    kept = [chart for _, chart in ranked if not any(chart is other for other in dropped)]
    return kept, [placed for chart in dropped for placed in chart.kernels]


def _own_roofs(placed: Placed) -> list[Roof]:
    """All floating-point work has no ceiling of its own: it lies under that of the type that the kernel uses."""
    rates, op = placed.kernel.rates, placed.points[0].op
    own_op = dominant_op(rates.values()) if op == "flop" else None
    ceiling = (rates[own_op].roof if own_op and own_op not in ("int", "inst") else None) or rates[op].roof
    return [roof for roof in (ceiling, *(rates[point.level].roof for point in placed.points)) if roof]


def _alike(one: Roof, other: Roof) -> bool:
    return one.quantity == other.quantity and 1 / _SAME_ROOF <= one.per_s / other.per_s <= _SAME_ROOF


def _roof_lines(chart: Chart, roofs: Mapping[str, Mapping[str, Roof]], levels: Sequence[str] | None) -> list[RoofLine]:
    variant_ns: dict[str, float] = defaultdict(float)
    for kernel, _ in chart.kernels:
        variant_ns[kernel.variant] += kernel.total_ns
    held: dict[str, list[tuple[Roof, KernelRates, float]]] = defaultdict(list)
    for placed in sorted(chart.kernels, key=lambda placed: -placed.kernel.total_ns):
        kernel = placed.kernel
        for roof in _own_roofs(placed):
            held[roof.quantity].append((roof, kernel, kernel.total_ns / (variant_ns[kernel.variant] or 1)))
    lines = [line for own in held.values() for line in _lines_of(own)]
    counted = {level for kernel, _ in chart.kernels for level in kernel.rates}
    uncounted = [level for level in levels or LEVELS if level not in counted]
    first = roofs[chart.kernels[0].kernel.variant]
    return lines + [RoofLine(first[level]) for level in uncounted if level in first]


def _lines_of(held: Sequence[tuple[Roof, KernelRates, float]]) -> list[RoofLine]:
    """Each line has the value of the longest kernel under it."""
    groups: list[tuple[Roof, list[KernelRates], list[float]]] = []
    for roof, kernel, share in held:
        group = next((group for group in groups if _alike(group[0], roof)), None)
        if group is None:
            groups.append(group := (roof, [], []))
        group[1].append(kernel)
        group[2].append(share)
    groups.sort(key=lambda group: -sum(group[2]))
    kept = [groups[0], *(group for group in groups[1:_MOST_LINES_PER_ROOF] if sum(group[2]) >= _LEAST_SHARE)]
    if len(kept) == 1:
        return [RoofLine(kept[0][0])]
    one_variant = len({kernel.variant for _, kernel, _ in held}) == 1
    lines = []
    for roof, kernels, _ in kept:
        names = list(dict.fromkeys(kernel.label if one_variant else kernel.variant for kernel in kernels))
        lines.append(RoofLine(roof, names[0] + (f" +{len(names) - 1}" if names[1:] else "")))
    return lines
