"""Where kernels lie on the roofline, the roofs above them, and why a kernel has no place there."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from roofsweep.analysis.cache import shown_kernels
from roofsweep.analysis.kernel.bound import TOLERATED_PCT, above_roof, dominant_op, pct_of_roof, roof_name
from roofsweep.analysis.kernel.times import kernel_times
from roofsweep.model import LEVELS, Basis, Rate, is_float_op
from roofsweep.names import quantity_label
from roofsweep.store.read import Study
from roofsweep.units import counted, percent


class KernelRates(NamedTuple):
    """`total_ns` is the kernel's time per run, with the launches that `count` or `last` left out where those are known.

    `rates` are by op or level. They are over `rated_launches` that took `rated_ns`, in the counter run if there is one.
    """

    variant: str
    kernel: str
    label: str
    total_ns: float
    rates: dict[str, Rate]
    rated_ns: float | None = None
    rated_launches: float | None = None


class RooflinePoint(NamedTuple):
    """`pct_of_roof` is a share of what the op's and the level's roofs allow at this intensity, and needs both."""

    op: str
    level: str
    intensity: float
    ops_per_s: float
    bytes_per_s: float
    peak_ops_per_s: float | None
    peak_bytes_per_s: float | None
    pct_of_roof: float | None
    ops_basis: Basis
    bytes_basis: Basis
    peak_ops_basis: Basis | None
    peak_bytes_basis: Basis | None


def kernel_rates(study: Study, variant: str) -> list[KernelRates]:
    """Every kernel of a variant, with or without rates, the longest first."""
    kernels = {
        one.kernel: KernelRates(variant, one.kernel, one.label, one.whole_ns, {})
        for one in kernel_times(study, variant)
    }
    for shown in shown_kernels(study, variant):
        if shown.rates:
            total_ns = kernels[shown.kernel].total_ns if shown.kernel in kernels else shown.total_ns
            kernels[shown.kernel] = KernelRates(
                variant, shown.kernel, shown.label, total_ns, shown.rates, shown.total_ns, shown.launches
            )
    return list(kernels.values())


def points(rates: Mapping[str, Rate], op: str, levels: Collection[str] | None = None) -> list[RooflinePoint]:
    """A point for each level that had traffic, from the outermost. Empty if the kernel did none of the op."""
    work = rates.get(op)
    if not work or work.per_s <= 0:
        return []
    moved = [rates[level] for level in LEVELS if level in rates and (not levels or level in levels)]
    return [_point(work, traffic) for traffic in moved if traffic.per_s > 0]


def _point(work: Rate, traffic: Rate) -> RooflinePoint:
    of_op, of_level = pct_of_roof(work), pct_of_roof(traffic)
    return RooflinePoint(
        work.quantity,
        traffic.quantity,
        intensity=work.per_s / traffic.per_s,
        ops_per_s=work.per_s,
        bytes_per_s=traffic.per_s,
        peak_ops_per_s=work.roof.per_s if work.roof else None,
        peak_bytes_per_s=traffic.roof.per_s if traffic.roof else None,
        pct_of_roof=None if of_op is None or of_level is None else max(of_op, of_level),
        ops_basis=work.basis,
        bytes_basis=traffic.basis,
        peak_ops_basis=work.roof.basis if work.roof else None,
        peak_bytes_basis=traffic.roof.basis if traffic.roof else None,
    )


def why_no_point(rates: Mapping[str, Rate], op: str | None, levels: Collection[str] | None = None) -> tuple[str, bool]:
    """For a kernel with no `points`: the reason, and whether collecting more would cure it."""
    own = dominant_op(rates.values())
    if op and own and (op not in rates or rates[op].per_s <= 0):
        fact = f"It does no {roof_name(op)} work" if op in rates else f"Its {roof_name(op)} work was not counted"
        return f"{fact}; it has a point with op `{own}`.", False
    wanted = [level for level in LEVELS if level in rates and (not levels or level in levels)]
    if not own:
        if rates.keys() - set(LEVELS):
            return f"It does none of the ops that were counted ({_listed(rates.keys() - set(LEVELS))}).", True
        return "No operations were counted." if rates else "No operations or bytes were counted.", True
    if wanted:
        return f"It moved no bytes at {_listed(wanted)}, so it has no intensity.", False
    if others := [level for level in LEVELS if level in rates]:
        return f"Traffic was counted only at {_listed(others)}, which `levels` leaves out.", False
    return "No bytes were counted.", True


def _listed(quantities: Iterable[str]) -> str:
    return ", ".join(sorted(map(quantity_label, quantities)))


def common_op(kernels: Sequence[Mapping[str, Rate]]) -> str | None:
    """The one op on which kernels that are compared can all be drawn, or failing that the most of them."""
    own = [op for rates in kernels if (op := dominant_op(rates.values()))]
    if len(set(own)) <= 1:
        return next(iter(own), None)
    # FP64 against FP32 is drawn as all floating-point work, of which each side's own type is the bulk.
    return max(("flop", "int", "inst", *own), key=lambda op: sum(_does(rates, op) for rates in kernels))


def _does(rates: Mapping[str, Rate], op: str) -> bool:
    if op == "flop":
        own = dominant_op(rates.values())
        return own is not None and (own == op or is_float_op(own))
    return op in rates and rates[op].per_s > 0


def roof_warnings(study: Study, variant: str) -> list[str]:
    """A warning for each roof that a kernel of the variant is more than 10% above."""
    return warnings_of(kernel_rates(study, variant))


def study_roof_warnings(study: Study) -> list[str]:
    names = [name for name in study.variants_above(TOLERATED_PCT) if not study.variants[name].disqualified]
    return warnings_of((kernel for name in names for kernel in kernel_rates(study, name)), name_variants=True)


def warnings_of(kernels: Iterable[KernelRates], name_variants: bool = False) -> list[str]:
    over: dict[str, list[tuple[float, KernelRates, Rate]]] = defaultdict(list)
    for kernel in kernels:
        for rate in above_roof(list(kernel.rates.values())):
            over[rate.quantity].append((pct_of_roof(rate) or 0.0, kernel, rate))
    warnings = []
    for quantity, found in over.items():
        pct, kernel, rate = max(found, key=lambda one: one[0])
        who = f"{kernel.label} in {kernel.variant}" if name_variants else kernel.label
        others = f" (as {'is' if len(found) == 2 else 'are'} {counted(len(found) - 1, 'other')})" if found[1:] else ""
        cache = ": the data may come from a cache" if quantity == "dram" else ""
        warnings.append(
            f"{who} is above the {roof_name(quantity)} roof{others}, at {percent(pct)} of it. Check the "
            f"{rate.basis} {'bytes' if quantity in LEVELS else 'operations'} and the "
            f"{rate.roof.basis if rate.roof else ''} roof{cache}."
        )
    return warnings
