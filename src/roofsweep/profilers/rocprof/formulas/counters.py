"""Each counter's statistics over a kernel's launches."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from roofsweep.model import Metric, MetricDefinition
from roofsweep.profilers.rocprof.formats.dispatches import RESOURCES, Dispatches
from roofsweep.profilers.rocprof.formulas.derived_metrics import define
from roofsweep.profilers.rocprof.metric_tables import MetricTables

SECTION = "Raw Counters"
_RESOURCE_METRICS = {
    "grid": ("Grid Size", "Work-items"),
    "workgroup": ("Workgroup Size", "Work-items"),
    "lds": ("LDS Allocation", "byte"),
    "scratch": ("Scratch Allocation", "Bytes per work-item"),
    "vgprs": ("VGPRs", "Registers"),
    "agprs": ("AGPRs", "Registers"),
    "sgprs": ("SGPRs", "Registers"),
}
_BY_CHANNEL = "Each L2 channel's mean per launch, summarised over the channels."

# Mean, least, greatest and median.
Statistics = tuple[float, float, float, float]


class CounterSummary(NamedTuple):
    means: dict[str, float]
    resources: MetricTables
    metrics: list[Metric]

    @property
    def is_void(self) -> bool:
        """Whether the counters say that nothing ran, as they do when collection failed silently."""
        activity = [self.means[name] for name in ("SQ_WAVES", "SQ_INSTS", "SQ_WAVE_CYCLES") if name in self.means]
        return bool(activity) and not any(activity)


class CounterColumns:
    """Most columns are single channels of a few L2 counters. Each such counter is one metric, with them as extras."""

    def __init__(self, dispatches: Dispatches) -> None:
        self._dispatches = dispatches.all
        self._whole: dict[MetricDefinition, int] = {}
        self._by_channel: dict[MetricDefinition, dict[str, int]] = defaultdict(dict)
        for name, column in sorted(dispatches.columns.items()):
            counter, bracket, channel = name.partition("[")
            block = name.partition("_")[0]
            if bracket:
                definition = MetricDefinition(SECTION, f"{counter}[]", None, _BY_CHANNEL, f"{block} by channel")
                self._by_channel[definition][channel.rstrip("]")] = column
            else:
                self._whole[MetricDefinition(SECTION, name, subsection=block)] = column
        self._width = len(dispatches.columns)

    def summarise(self, positions: Sequence[int]) -> CounterSummary:
        dispatches = [self._dispatches[position] for position in positions]
        columns = _columns([dispatch.values for dispatch in dispatches], self._width)
        metrics = [Metric(definition, *found) for definition, at in self._whole.items() if (found := columns[at])]
        means = {definition.name: found[0] for definition, at in self._whole.items() if (found := columns[at])}
        for definition, channels in self._by_channel.items():
            each = {channel: found[0] for channel, at in channels.items() if (found := columns[at])}
            if found := _statistics(each.values()):
                metrics.append(Metric(definition, *found, dict(each)))
        sizes = _columns([dispatch.resources for dispatch in dispatches], len(RESOURCES))
        resources = MetricTables(
            ("7.1", Metric(define("7.1", *_RESOURCE_METRICS[name]), *found))
            for name, found in zip(RESOURCES, sizes, strict=True)
            if found
        )
        return CounterSummary(means, resources, metrics)


def _columns(rows: Sequence[Sequence[float]], width: int) -> list[Statistics | None]:
    """Under iteration multiplexing a launch has only some of the counters, so each is taken over those that have it."""
    if len(rows) == 1:
        found = [(value, value, value, value) if math.isfinite(value) else None for value in rows[0]]
    else:
        found = list(map(_statistics, zip_longest(*rows, fillvalue=math.nan)))
    return found + [None] * (width - len(found))


def _statistics(values: Iterable[float]) -> Statistics | None:
    ordered = sorted(filter(math.isfinite, values))
    if not ordered:
        return None
    count = len(ordered)
    return sum(ordered) / count, ordered[0], ordered[-1], (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
