"""What goes into the page. In a large study, the best variants and their baselines have the first claim on room."""

from roofsweep.analysis.compare.featuring import featured
from roofsweep.analysis.kernel.times import kernel_times
from roofsweep.kept import Shelf
from roofsweep.store.read import Study
from roofsweep.views.page.events import TimelinePart
from roofsweep.views.page.history import HistoryPart, history_part
from roofsweep.views.page.index import Held, Index, study_index
from roofsweep.views.page.making import PartMaker
from roofsweep.views.page.metrics import Definition, VendorMetrics
from roofsweep.views.page.packing import named, packed
from roofsweep.views.page.pairs import ChosenKernels
from roofsweep.views.page.ranges import CommitLine, commit_lines
from roofsweep.views.page.sweep import SweepCharts, sweep_charts
from roofsweep.views.page.timelines import ActivityPart, TimelineIndex, timeline_parts
from roofsweep.views.page.variants import VariantPart

MOST_BYTES = 40_000_000
MOST_KERNELS = 2_000
MOST_VALUES = 600_000

# The type of each kind of part. Where there are several of a kind, a number follows its name.
PARTS = {
    "index": Index,
    "sweep": SweepCharts,
    "ranges": list[CommitLine],
    "variant": VariantPart,
    "chosen": list[ChosenKernels],
    "metrics": VendorMetrics,
    "catalog": list[Definition],
    "history": HistoryPart,
    "timelines": TimelineIndex,
    "activity": ActivityPart,
    "timeline": TimelinePart,
}

_MOST_RANKED_FIRST = 500
_SHARE_OF_ONE = 0.5


def gather(study: Study, shelf: Shelf | None = None) -> tuple[Index, dict[str, str]]:
    """The index, which the page opens with, and the other parts, packed, by name.

    Every variant has its kernels' times and its verdicts. `held` in its entry says how many of its kernels, from the
    longest, also have their details and their metrics. Parts that the `shelf` has are not made again.
    """
    ids, order = {name: number for number, name in enumerate(study.variants)}, _by_claim(study)
    shelf = shelf or Shelf()
    maker, room = PartMaker(study, order, shelf), _Room(study)
    parts, held = {"sweep": packed(named(sweep_charts(study, ids)))}, {}
    parts["ranges"] = packed(named(commit_lines(study, ids)))
    for name in order:
        kernels = len(kernel_times(study, name))
        details = room.for_details(kernels)
        parts[f"variant-{ids[name]}"] = room.take(maker.variant(name, details))
        if chosen := maker.pairs.chosen_kernels(name):
            parts[f"chosen-{ids[name]}"] = room.take(packed(chosen))
        metrics = maker.metrics(name, room.for_values()) if room.for_values() else None
        if metrics:
            parts[f"metrics-{ids[name]}"] = room.take(metrics.text, metrics.values)
        held[name] = Held(kernels, details, metrics.kernels if metrics else 0)
    catalogs = maker.catalogs
    parts |= {f"catalog-{number}": packed(named(catalog)) for number, catalog in enumerate(catalogs.of_vendors())}
    if history := history_part(study):
        parts["history"] = packed(named(history))
    parts |= timeline_parts(study, ids, order, shelf)
    return study_index(study, held, catalogs.of_own()), parts


def _by_claim(study: Study) -> list[str]:
    first = featured(study, min(len(study.variants) - 1, _MOST_RANKED_FIRST))
    return list(dict.fromkeys([*first, *study.variants]))


class _Room:
    """Counts limit the time to make the page, and bytes limit its size. One of several variants gets at most half."""

    def __init__(self, study: Study) -> None:
        self._share = _SHARE_OF_ONE if len(study.variants) > 1 else 1
        self._kernels, self._values, self._bytes = MOST_KERNELS, MOST_VALUES, MOST_BYTES

    def for_details(self, kernels: int) -> int:
        granted = min(kernels, self._kernels, int(self._share * MOST_KERNELS)) if self._bytes > 0 else 0
        self._kernels -= granted
        return granted

    def for_values(self) -> int:
        return max(min(self._values, int(self._share * MOST_VALUES)), 0) if self._bytes > 0 else 0

    def take(self, part: str, values: int = 0) -> str:
        self._bytes -= len(part)
        self._values -= values
        return part
