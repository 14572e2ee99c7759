"""A kernel's metrics: our own, and the vendor's. Their definitions are kept apart, in catalogs that variants share."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TypedDict

from roofsweep.analysis.kernel.diagnosis import Diagnosis, VariantDiagnosis
from roofsweep.analysis.lookup.metrics import fits, own_metrics
from roofsweep.files import digest
from roofsweep.model import Metric, MetricDefinition, Scalar
from roofsweep.store.read import Study

# Position in the catalog and value; then True if min, max and median all equal it, or else those and the rest.
MetricRow = (
    tuple[int, Scalar | None]
    | tuple[int, Scalar | None, Literal[True]]
    | tuple[int, Scalar | None, float | None, float | None, float | None, dict[str, float | None] | None]
)


class Definition(NamedTuple):
    metric: MetricDefinition
    pinned: bool


class VendorMetrics(TypedDict):
    """The metrics of the longest kernels, and of all `together`.

    It holds most of the page's values, so it is packed as it is.
    """

    catalog: int
    kernels: list[list[MetricRow]]
    together: list[MetricRow]
    values: int


class Catalogs:
    """Numbers the metrics and catalogs that parts refer to. The two digests change with each new number."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._own: dict[MetricDefinition, int] = {}
        self._numbers: dict[tuple[MetricDefinition, ...], int] = {}
        self.own_digest = self.vendors_digest = ""

    def own(self, kernel: Diagnosis, in_detail: bool) -> list[MetricRow]:
        """A kernel's times, and if `in_detail` its signals and rates."""
        signals, rates = (kernel.record.signals, kernel.record.rates) if in_detail else ({}, [])
        compiled = kernel.record.compiled if in_detail else None
        known = len(self._own)
        rows = _rows(own_metrics(kernel.times, signals, rates, compiled), self._own)
        if len(self._own) > known:
            self.own_digest = digest(list(self._own))
        return rows

    def vendors(self, found: VariantDiagnosis, most: int) -> VendorMetrics | None:
        """The vendor's metrics for the longest kernels, until there are `most` values."""
        profile = self._study.profile(found.variant.name, with_metrics=True)
        if not profile:
            return None
        by_name = {kernel.name: kernel.metrics for kernel in profile.kernels}
        positions: dict[MetricDefinition, int] = {}
        kernels: list[list[MetricRow]] = []
        values = 0
        for kernel in found.kernels:
            if values >= most:
                break
            kernels.append(_rows(by_name.get(kernel.times.kernel, ()), positions))
            values += len(kernels[-1])
        together = _rows(profile.metrics, positions)
        known = len(self._numbers)
        number = self._numbers.setdefault(tuple(positions), known)
        if number == known:
            self.vendors_digest = digest([self.vendors_digest, list(positions)])
        return VendorMetrics(catalog=number, kernels=kernels, together=together, values=values)

    def of_own(self) -> list[Definition]:
        return self._catalog(self._own)

    def of_vendors(self) -> list[list[Definition]]:
        return list(map(self._catalog, self._numbers))

    def _catalog(self, definitions: Iterable[MetricDefinition]) -> list[Definition]:
        pins = self._study.settings.compare.pins
        return [Definition(one, any(fits(pin, one) for pin in pins)) for one in definitions]


def _rows(metrics: Sequence[Metric], positions: dict[MetricDefinition, int]) -> list[MetricRow]:
    rows: list[MetricRow] = []
    for definition, value, low, high, median, extra in metrics:
        position = positions.setdefault(definition, len(positions))
        if extra or not low == high == median or (low is not None and low != value):
            rows.append((position, value, low, high, median, extra))
        else:
            rows.append((position, value) if low is None else (position, value, True))
    return rows
