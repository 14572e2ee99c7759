"""Finding a metric by what a user calls it: one of ours, a signal, a rate, or one of the vendor's."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from roofsweep.analysis.cache import per_study, shown_kernels
from roofsweep.analysis.kernel.bound import dominant_op
from roofsweep.analysis.kernel.coverage import why_uncounted
from roofsweep.analysis.kernel.diagnosis import Diagnosis, VariantDiagnosis
from roofsweep.analysis.kernel.execution import rate_unit
from roofsweep.analysis.kernel.times import KernelTimes, kernel_times
from roofsweep.errors import StudyError, listed, suggest
from roofsweep.model import Compiled, Metric, MetricDefinition, Rate, Scalar
from roofsweep.names import quantity_label
from roofsweep.signals import FROM_BINARY, SIGNALS
from roofsweep.store.read import Study

FINDINGS: dict[str, Callable[[Diagnosis], Scalar | None]] = {
    "op": lambda kernel: dominant_op(kernel.record.rates),
    "bound": lambda kernel: kernel.bound.name,
    "roof": lambda kernel: kernel.bound.roof,
    "pct_of_roof": lambda kernel: kernel.bound.pct_of_roof,
    "speedup_left": lambda kernel: kernel.bound.speedup_left,
    "advice": lambda kernel: kernel.advice[0].title if kernel.advice else None,
    "gain_pct": lambda kernel: kernel.advice[0].gain_pct if kernel.advice else None,
    "operator": lambda kernel: kernel.record.operator,
}
OWN_COLUMNS = (*KernelTimes._fields, *FINDINGS)

_OF_PEAK = " (% of peak)"
_ADDITIVE = ("launches", "total_ns", "whole_ns", "time_pct")
_DURATION = MetricDefinition("Time", "duration", "ns", "The mean launch.", better="lower")
_LAUNCHES = MetricDefinition("Time", "launches", None, "Launches per run.")
_SYNONYMS = {"name": "kernel", "duration": "mean_ns"}


class Column(NamedTuple):
    """A metric's values by kernel.

    If `adds_up`, a variant's value is their sum, and otherwise their mean weighted by time.
    """

    title: str
    unit: str | None
    values: dict[str, Scalar | None]
    adds_up: bool = False

    @property
    def numbers(self) -> dict[str, float]:
        return {kernel: value for kernel, value in self.values.items() if isinstance(value, int | float)}


def find_metric(study: Study, variant: str, name: str) -> Column | None:
    """Searches our own metrics, then the vendor's, then the speed of light, ignoring case.

    Refuses a name that several metrics have.
    """
    wanted = name.casefold()
    return (
        _own(study, variant, _SYNONYMS.get(wanted, wanted))
        or _vendors(study, variant, name)
        or next((one for one in _speed_of_light(study, variant) if one.title.casefold() == wanted), None)
    )


def require_metric(study: Study, variant: str, name: str) -> Column:
    if (found := find_metric(study, variant, name)) is None:
        cure = why_uncounted(study, variant) or suggest_metric(study, variant, name)
        raise StudyError(f"'{variant}' has no metric '{name}'. {cure}")
    return found


def suggest_metric(study: Study, variant: str, name: str) -> str:
    names = [
        *OWN_COLUMNS,
        *SIGNALS,
        *(_rate_definition(quantity).name for kernel in shown_kernels(study, variant) for quantity in kernel.rates),
        *(column.title for column in _speed_of_light(study, variant)),
        *(one.definition.name for own in _index(study, study.catalogs(variant)).values() for one in own),
    ]
    holding = sorted({one for one in names if name.casefold() in one.casefold()}, key=lambda one: (len(one), one))
    if holding:
        return f"Did you mean one of these? {listed(holding, 8)}"
    return (
        f"{suggest(name, names)} `roofsweep query DB 'SELECT DISTINCT metric FROM metrics'` lists the vendor's metrics."
    )


def fits(pin: str, definition: MetricDefinition) -> bool:
    """A pin is any of a metric's names, or a pattern with `*`. It may fit several."""
    wanted = pin.casefold()
    return wanted in _names(definition) or fnmatchcase(definition.name.casefold(), wanted)


def own_metrics(
    times: KernelTimes, signals: dict[str, float], rates: Sequence[Rate], compiled: Compiled | None = None
) -> list[Metric]:
    """What every profiler's kernels have, in the form of the vendor's metrics.

    Figures from the binary have a section of their own, so that they are compared only with each other.
    """
    return [
        Metric(_DURATION, times.mean_ns, times.min_ns, times.max_ns, times.median_ns),
        Metric(_LAUNCHES, times.launches),
        *(
            Metric(
                MetricDefinition("Signals", name, own.unit or None, own.description, better=own.better), signals[name]
            )
            for name, own in SIGNALS.items()
            if name in signals and not (compiled and name in compiled.filled)
        ),
        *(_of_binary(compiled) if compiled else ()),
        *(Metric(_rate_definition(rate.quantity), rate.per_s) for rate in rates),
    ]


def _of_binary(compiled: Compiled) -> Iterator[Metric]:
    for name, value in compiled.signals.items():
        _, unit, better, _ = SIGNALS[name]
        yield Metric(MetricDefinition("Binary", name, unit or None, FROM_BINARY[name], better=better), value)
    assumed = "It is assumed where the timer names no device."
    architecture = MetricDefinition(
        "Binary", "architecture", None, f"The architecture that these figures are for. {assumed}"
    )
    yield Metric(architecture, compiled.architecture + " (assumed)" * compiled.is_assumed)


def _rate_definition(quantity: str) -> MetricDefinition:
    description = f"{quantity_label(quantity)}, over the kernel's time."
    return MetricDefinition("Rates", f"{quantity}_per_s", rate_unit(quantity), description)


def unit_of(name: str) -> str | None:
    """The unit of one of our own columns, which its name gives."""
    return "ns" if name.endswith("_ns") else "%" if "pct" in name else None


def _own(study: Study, variant: str, name: str) -> Column | None:
    unit = unit_of(name)
    if name in KernelTimes._fields:
        values = {times.kernel: getattr(times, name) for times in kernel_times(study, variant)}
        return Column(name, unit, values, name in _ADDITIVE)
    if name in FINDINGS:
        return Column(name, unit, {one.times.kernel: FINDINGS[name](one) for one in _diagnoses(study, variant)})
    if name in SIGNALS:
        values = {kernel.kernel: kernel.signals.get(name) for kernel in shown_kernels(study, variant)}
        return Column(name, SIGNALS[name].unit or None, values)
    quantity = name.removesuffix("_per_s")
    kernels = shown_kernels(study, variant) if quantity != name else []
    if rates := {kernel.kernel: kernel.rates[quantity] for kernel in kernels if quantity in kernel.rates}:
        return Column(name, rate_unit(quantity), {kernel: rate.per_s for kernel, rate in rates.items()})
    return None


@per_study
def _diagnoses(study: Study, variant: str) -> list[Diagnosis]:
    return VariantDiagnosis(study, variant).kernels


class _Stored(NamedTuple):
    definition: MetricDefinition
    catalog: int
    position: int


@per_study
def _index(study: Study, catalogs: tuple[int, ...]) -> dict[str, list[_Stored]]:
    index = defaultdict(list)
    for catalog in catalogs:
        for position, definition in enumerate(study.definitions(catalog)):
            for name in _names(definition):
                index[name].append(_Stored(definition, catalog, position))
    return dict(index)


def _vendors(study: Study, variant: str, name: str) -> Column | None:
    """A name that several tables use is enough where they all agree."""
    found: dict[MetricDefinition, dict[str, Scalar | None]] = {}
    for definition, *place in _index(study, study.catalogs(variant)).get(name.casefold(), ()):
        if values := study.values_at(variant, *place):
            found.setdefault(definition, {}).update(values)
    if not found:
        return None
    (definition, values), *others = found.items()
    if any(other != values for _, other in others):
        choices = (f"{one.id} ({_path(one)})" if one.id else _path(one) for one in found)
        raise StudyError(f"{len(found)} metrics are named '{name}'. Give an id or a path: {listed(choices, 8)}")
    return Column(name, definition.unit, values)


def _speed_of_light(study: Study, variant: str) -> Iterator[Column]:
    columns: dict[tuple[str, str | None], dict[str, Scalar | None]] = defaultdict(dict)
    for kernel, figures in study.kernel_speed_of_light(variant).items():
        for figure in figures:
            columns[figure.metric, figure.unit][kernel] = figure.value
            columns[figure.metric + _OF_PEAK, "%"][kernel] = figure.pct_of_peak
    return (Column(title, unit, values) for (title, unit), values in columns.items())


def _names(definition: MetricDefinition) -> set[str]:
    """Each way to name it: its name, the vendor's id, or its path."""
    names = (definition.name, definition.id, f"{definition.section}/{definition.name}", _path(definition))
    return {name.casefold() for name in names if name}


def _path(definition: MetricDefinition) -> str:
    return "/".join(filter(None, (definition.section, definition.subsection, definition.name)))
