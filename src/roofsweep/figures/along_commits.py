"""Values along the commits of a range, with its steps numbered and its failed commits crossed."""

import math

from matplotlib.axes import Axes

from roofsweep.figures.canvas import GREY, PALETTE
from roofsweep.figures.legend import DASH, LegendBelow, LegendEntry
from roofsweep.figures.page import INK, WARNING, Box, Page
from roofsweep.figures.scales import limits, linear_ticks, log_ticks
from roofsweep.figures.text import SMALL, TEXT, one_line, text_width, wrap
from roofsweep.units import duration, prefixed
from roofsweep.views.along_commits import AlongCommits, Track
from roofsweep.views.steps import Finding

_WIDTH, _LEFT, _RIGHT = 760, 54, 8
_HEADING, _NUMBERS, _BELOW, _LINE, _GAP, _INDENT = 16, 14, 30, 12, 10, 12
_HEIGHT, _HEIGHT_OF_SEVERAL = 210, 120
_LEAST_HEIGHT = 60
_MOST_LISTED = 8
_MOST_TICKS = 11
_MANY_COMMITS = 60
_COLOURS = {"faster": PALETTE[2], "slower": PALETTE[3]}

_Key = list[tuple[str, Finding | None, str]]


def draw(page: Page, view: AlongCommits) -> None:
    width, count = page.set_width(_WIDTH), len(view.tracks)
    if page.options.legend:
        page.warn("the option `legend` does not apply to a git range. It has no effect.")
    keys = [_key(track, width - _INDENT) for track in view.tracks]
    legends = [_legend(track, width) for track in view.tracks]
    above = _NUMBERS + _HEADING * any(track.heading for track in view.tracks)
    belows = [_BELOW + _LINE * len(key) + (one.height if one else 0) for key, one in zip(keys, legends, strict=True)]
    around = count * (above + _GAP) - _GAP + sum(belows)
    usual = min(_HEIGHT_OF_SEVERAL if count > 1 else _HEIGHT, 0.45 * width)
    height, top = (page.set_height(around + count * usual, around + count * _LEAST_HEIGHT) - around) / count, 0.0
    for track, key, legend, below in zip(view.tracks, keys, legends, belows, strict=True):
        page.heading(0, top + 6, track.heading, width)
        box = Box(_LEFT, top + above, width - _LEFT - _RIGHT, height)
        axes = page.axes(box)
        _draw_values(page, axes, view, track)
        _draw_commits(page, box, axes, track)
        _draw_findings(page, box, axes, track, key)
        page.y_label(box, 5, view.axis, Box(0, box.top - _NUMBERS, width, _NUMBERS + height + _BELOW))
        if legend:
            legend.draw(page, 0, box.bottom + below - legend.height)
        top = box.bottom + below + _GAP


def _legend(track: Track, width: float) -> LegendBelow | None:
    entries = [LegendEntry(name, DASH, PALETTE[4 + at]) for at, name in enumerate(track.levels)]
    return LegendBelow([("", entries)], width) if entries else None


def _draw_values(page: Page, axes: Axes, view: AlongCommits, track: Track) -> None:
    values = {at: value for at, (value, _, _) in enumerate(track.points) if value is not None}
    bounded = [(at, low, high) for at, (_, low, high) in enumerate(track.points) if low and high]
    size = 2.2 if len(track.points) > _MANY_COMMITS * page.width / _WIDTH else 4.5
    every = [value for one in view.tracks for value, _, _ in one.points if value is not None]
    # A gap in the line keeps a commit that has no time from seeming to have one.
    line = [values.get(at, math.nan) for at in range(len(track.points))]
    axes.plot(line, "o", linestyle="none" if view.threshold else "-", color=PALETTE[0], markersize=size, linewidth=1)
    if bounded:
        axes.vlines(*zip(*bounded, strict=True), color=PALETTE[0], linewidth=size / 5, alpha=0.6)
    middles = [*values.values(), *track.levels.values()] or [1.0]
    ends = [end for _, *both in bounded for end in both]
    if view.threshold is not None:
        band = 1 / (1 + view.threshold), 1 + view.threshold
        axes.axhspan(*band, color=GREY, alpha=0.15, linewidth=0)
        low, high = _limits([*middles, *band], ends)
        margin = max((high / low) ** 0.1, 1.01)
        axes.set(yscale="log", ylim=limits(page, "ylim", (low / margin, high * margin), every, log=True))
        log_ticks(page, axes.yaxis, lambda value: f"{value:g}x")
    else:
        low, high = _limits(middles, ends)
        # Noise within a few percent must not fill the height, and pass for a change.
        margin = max(0.12 * (high - low), 0.05 * abs(high)) or 1
        fitted = max(low - margin, min(low, 0)), high + margin
        axes.set(ylim=limits(page, "ylim", fitted, every, log=False, is_time=view.unit == "ns"))
        linear_ticks(page, axes.yaxis, duration if view.unit == "ns" else prefixed, 5)
    axes.grid(axis="y")
    for at, level in enumerate(track.levels.values()):
        axes.axhline(level, color=PALETTE[4 + at], linestyle="--", linewidth=1)


def _limits(middles: list[float], ends: list[float]) -> tuple[float, float]:
    """One very wide interval must not squeeze every point into the middle."""
    near = [min(max(end, min(middles) / 1.25), max(middles) * 1.25) for end in ends]
    return min(middles + near), max(middles + near)


def _draw_commits(page: Page, box: Box, axes: Axes, track: Track) -> None:
    rows = track.line.rows
    widest = max(text_width(text, SMALL) for row in rows for text in (row.commit, row.date))
    step = math.ceil(len(rows) / max(min(_MOST_TICKS, int(box.width / (widest + 8))), 1))
    ticks = [at for at in range(0, len(rows), step) if _x(box, track, at) + widest / 2 <= page.width + page.margin]
    axes.set(xlim=(-0.5, len(rows) - 0.5))
    axes.set_xticks(ticks, [one_line(rows[at].commit) for at in ticks])
    for at in ticks:
        page.text(_x(box, track, at), box.bottom + 20, one_line(rows[at].date), SMALL, color=GREY, ha="center")
    failed = [at for at, row in enumerate(rows) if row.place.time_ns is None]
    axes.plot(failed, [0.04] * len(failed), "x", color=WARNING, markersize=5, transform=axes.get_xaxis_transform())


def _draw_findings(page: Page, box: Box, axes: Axes, track: Track, key: _Key) -> None:
    for step in track.line.findings:
        if step.last - step.first > 1:
            axes.axvspan(step.first + 0.5, step.last, color=_colour(step), alpha=0.1, linewidth=0)
        if not step.is_creep:
            axes.axvline(step.last, color=_colour(step), linewidth=1, zorder=1)
    free = -math.inf
    for row, (number, one, text) in enumerate(key):
        y = box.bottom + _BELOW + _LINE * (row + 0.5)
        page.text(_INDENT, y, text)
        if one:
            x = max(_x(box, track, (one.first + one.last) / 2 if one.is_creep else one.last), free)
            free = x + 8
            page.text(x, box.top - 7, number, color=_colour(one), weight="bold", ha="center")
            page.text(0, y, number, color=_colour(one), weight="bold")


def _key(track: Track, width: float) -> _Key:
    """The lines of text below a panel. The first line of each finding carries its number."""
    listed = track.line.largest(_MOST_LISTED)
    lines = [
        (str(number), None if row else one, text)
        for number, one in enumerate(listed, 1)
        for row, text in enumerate(wrap(one.text, width, TEXT, math.ceil(3 * _WIDTH / width)))
    ]
    rest = len(track.line.findings) - len(listed)
    return lines + [("", None, f"and {rest:,} smaller")] * bool(rest)


def _colour(one: Finding) -> str:
    return _COLOURS.get(one.change.verdict, INK)


def _x(box: Box, track: Track, position: float) -> float:
    return box.left + box.width * (position + 0.5) / len(track.points)
