"""Makes each variant's parts of the page, unless a shelf has them from the same inputs."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from roofsweep.analysis.kernel.diagnosis import VariantDiagnosis
from roofsweep.analysis.roofline.charts import SharedLines
from roofsweep.kept import Shelf, inputs_of
from roofsweep.store.read import Study
from roofsweep.views.page.metrics import Catalogs
from roofsweep.views.page.packing import named, packed
from roofsweep.views.page.pairs import Pairs
from roofsweep.views.page.variants import variant_part


class PackedMetrics(NamedTuple):
    text: str
    kernels: int
    values: int


class PartMaker:
    def __init__(self, study: Study, by_claim: Sequence[str], shelf: Shelf) -> None:
        self._study, self._shelf = study, shelf
        self.pairs, self.catalogs, self._lines = Pairs(study, by_claim, shelf), Catalogs(study), SharedLines()
        self._diagnosis = lru_cache(maxsize=1)(partial(VariantDiagnosis, study))

    def variant(self, name: str, details: int) -> str:
        """The variant's packed part. Only the first `details` kernels get more than their times."""

        def make() -> str:
            pairs = self.pairs.of(name, with_arrows=bool(details))
            part = variant_part(self._study, self._diagnosis(name), details, pairs, self.catalogs, self._lines)
            return packed(named(part))

        def numbering() -> object:
            return self.catalogs.own_digest, repr(self._lines.lines) if details else None

        return str(self._get(["variant", self.pairs.inputs(name), details], numbering, make))

    def metrics(self, name: str, most: int) -> PackedMetrics | None:
        """The vendor's metrics, packed, until there are `most` values."""

        def make() -> PackedMetrics | None:
            found = self.catalogs.vendors(self._diagnosis(name), most)
            return PackedMetrics(packed(found), len(found["kernels"]), found["values"]) if found else None

        stored = self._get(["metrics", inputs_of(self._study, name), most], lambda: self.catalogs.vendors_digest, make)
        return PackedMetrics(*stored) if stored else None

    def _get(self, inputs: object, numbering: Callable[[], object], make: Callable[[], object]) -> Any:
        """Parts refer to metrics and roofs by numbers that they share, so the `numbering` so far is an input too.

        A part that adds to it is never kept, since later parts rely on what it added.
        """
        before = numbering()
        return self._shelf.get([inputs, before], make, may_keep=lambda: numbering() == before)
