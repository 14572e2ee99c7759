"""A history's trends, changes and gate, for people to read."""

from collections.abc import Iterator, Sequence

import numpy as np
from rich.text import Text

from roofsweep.report.text.blocks import Block, Grid, Heading, Items, Paragraph
from roofsweep.report.text.comparison import gate_blocks
from roofsweep.units import counted, shown
from roofsweep.views.history import HistoryView, TrendView

_BARS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 20
_LEAST_HEIGHT = 0.1
_STYLES = {"regressed": "red", "suspected": "yellow", "improved": "green", "too new": "dim", "ended": "dim"}


def history_blocks(view: HistoryView, most: int, with_kernels: bool = False) -> Iterator[Block]:
    """Without `with_kernels`, a kernel is listed only if it has changed."""
    yield Heading(view.headline)
    listed = [one for one in view.trends if with_kernels or not one.kernel or one.changes or one.state == "suspected"]
    more = " Kernel times are per launch." * any(trend.kernel for trend in listed[:most])
    several = len({trend.device for trend in listed}) > 1
    if listed:
        yield Grid([_cells(trend, several) for trend in listed[:most]], ("nights", "latest", "baseline"))
    more += f" --top lists {counted(len(listed) - most, 'more trend')}." * (len(listed) > most)
    yield Paragraph(f"{view.span}.{more}")
    # A kernel's change is told once, with its variant's.
    told = {(one.variant, one.device, change.when) for one in listed if not one.kernel for change in one.changes}
    changes = [
        change.sentence
        for trend in listed
        for change in reversed(trend.changes)
        if with_kernels or not trend.kernel or (trend.variant, trend.device, change.when) not in told
    ]
    if changes:
        yield Heading("Changes")
        yield Items(changes, most)
    if view.gate:
        yield from gate_blocks(view.gate)


def _cells(trend: TrendView, with_device: bool) -> dict[str, str | Text]:
    return {
        "variant": trend.variant,
        "kernel": trend.kernel or "",
        "device": (trend.device or "unnamed") * with_device,
        "nights": str(trend.night_count),
        "trend": _bars(trend.nights.value) if trend.nights else "",
        "latest": shown(trend.latest, trend.unit),
        "95% interval": f"{shown(trend.low, trend.unit)} to {shown(trend.high, trend.unit)}" if trend.low else "",
        "baseline": shown(trend.baseline, trend.unit),
        "vs baseline": trend.against,
        "state": Text(trend.state, style=_STYLES.get(trend.state, "")),
    }


def _bars(values: Sequence[float]) -> str:
    """A sparkline in which each bar is the median of some nights. Noise alone must not fill its height."""
    values = [float(np.median(part)) for part in np.array_split(values, min(len(values), _MOST_BARS))]
    low = min(values)
    height = max(max(values) - low, _LEAST_HEIGHT * low)
    return "".join(_BARS[round((value - low) / height * (len(_BARS) - 1))] for value in values)
