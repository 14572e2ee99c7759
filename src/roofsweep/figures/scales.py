"""The limits of axes, and ticks that have room for their labels."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, NullLocator

from roofsweep.errors import StudyError
from roofsweep.figures.page import Page
from roofsweep.figures.text import SMALL, one_line, text_width
from roofsweep.units import duration, prefixed
from roofsweep.views.captions import clipped

Text = Callable[[float], str]

_TICK_GAP, _TICK_HEIGHT = 8.0, 13.0
_MOST_TICKS = 10


def short_names(names: Sequence[str], longest: int) -> list[str]:
    """Shortens variant names that are too long. Words that all share go first, then the parameters' names."""
    words = [one_line(name).split(",") for name in names]
    shared = set.intersection(*map(set, words)) if len(set(names)) > 1 else set()
    distinct = [[word for word in own if word not in shared] or own for own in words]
    values = [[word.rpartition("=")[2] for word in own] for own in distinct]
    for choice in (words, distinct, values):
        if all(len(",".join(own)) <= longest for own in choice):
            return [",".join(own) for own in choice]
    return [
        clipped(",".join(clipped(word, max(longest // len(own) - 1, 6)) for word in own), longest) for own in values
    ]


def limits(
    page: Page, option: str, fitted: tuple[float, float], values: Sequence[float], *, log: bool, is_time: bool = False
) -> tuple[float, float]:
    """The `fitted` limits, with the ends that `xlim` or `ylim` gives. It warns if that hides `values`."""
    if not (given := getattr(page.options, option)):
        return fitted
    if given.is_time and not is_time:
        raise StudyError(f"`{option}` is a time, but this axis is not. Give plain numbers.")
    if log and any(end is not None and end <= 0 for end in given[:2]):
        raise StudyError(f"`{option}` must be above 0, since this axis is logarithmic.")
    low, high = (usual if end is None else end for usual, end in zip(fitted, given[:2], strict=True))
    hidden = sum(not low <= value <= high for value in values)
    if low >= high or (values and hidden == len(values)):
        first, last = map(duration if is_time else prefixed, (min(values or fitted), max(values or fitted)))
        unit = " A time needs its unit, as in 2ms." * (is_time and not given.is_time)
        raise StudyError(f"nothing lies within `{option}`: the values run from {first} to {last}.{unit}")
    if hidden:
        page.warn(f"`{option}` leaves out {hidden:,} of the {len(values):,} values.")
    return low, high


def linear_ticks(page: Page, axis: Axis, text: Text, most: int) -> None:
    """Sets evenly spaced ticks on an axis whose limits are set."""
    _set_first_that_fits(page, axis, text, _even_ticks(axis, most, (1, 2, 4, 5, 10)))


def log_ticks(page: Page, axis: Axis, text: Text) -> None:
    """Round ticks for a log axis whose limits are set. Matplotlib's own are maths text, and absent on a short axis."""
    low, high = axis.get_view_interval()
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    choices = list(_even_ticks(axis, 6, (1, 2, 5, 10)))[:4] if high / low < 4 else []
    every = [(1, 1.5, 2, 3, 5, 7), (1, 2, 3, 5)] * bool(high / low < 10) + [(1, 2, 5), (1, 3)]
    choices += [[lead * 10.0**power for power in powers for lead in leads] for leads in every]
    choices += [[10.0**power for power in powers if power % step == 0] for step in range(1, len(powers) + 1)]
    axis.set_minor_locator(NullLocator())
    _set_first_that_fits(page, axis, text, choices)


def _even_ticks(axis: Axis, most: int, steps: Sequence[int]) -> Iterator[list[float]]:
    """Sets of evenly spaced ticks, from the most to the fewest."""
    for count in range(most, 0, -1):
        yield list(MaxNLocator(count, steps=steps).tick_values(*axis.get_view_interval()))


def _set_first_that_fits(page: Page, axis: Axis, text: Text, choices: Iterable[list[float]]) -> None:
    (low, high), is_x = axis.get_view_interval(), axis is axis.axes.xaxis
    shown: list[float] = []
    for choice in choices:
        ticks = [tick for tick in choice if low - 1e-9 * abs(low) <= tick <= high + 1e-9 * abs(high)]
        labels = [text(tick) if tick else "0" for tick in ticks]
        halves = [(text_width(label, SMALL) + _TICK_GAP if is_x else _TICK_HEIGHT) / 2 for label in labels]
        spans = [(at - half, at + half) for at, half in zip(page.places(axis, ticks), halves, strict=True)]
        if is_x and spans and spans[-1][1] - _TICK_GAP / 2 > page.width + 2 * page.margin:
            ticks = ticks[:-1]
        is_clear = all(before[1] <= after[0] for before, after in pairwise(spans)) and len(set(labels)) == len(labels)
        if is_clear and len(shown) < len(ticks) <= _MOST_TICKS:
            shown = ticks
        if len(shown) > 1:
            break
    axis.set_ticks(shown, [text(tick) if tick else "0" for tick in shown])
