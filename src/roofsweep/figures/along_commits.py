"""Values along the commits of a range, with its steps numbered and its failed commits crossed."""

import math
from itertools import accumulate

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from roofsweep.figures.canvas import GREY, PALETTE
from roofsweep.figures.page import INK, SMALL, TEXT, WARNING, Box, Page, fit, one_line, text_width, wrap
from roofsweep.figures.scales import linear_ticks, log_ticks
from roofsweep.units import duration, prefixed
from roofsweep.views.along_commits import AlongCommits, Track
from roofsweep.views.steps import Finding

_WIDTH, _LEFT, _RIGHT = 760, 62, 26
_ABOVE, _BELOW, _LINE, _GAP = 30, 34, 12, 10
_HEIGHT, _HEIGHT_OF_SEVERAL = 210, 120
_MOST_LISTED = 8
_MOST_TICKS = 11
_MANY_COMMITS = 60
_COLOURS = {"faster": PALETTE[2], "slower": PALETTE[3]}


def draw(view: AlongCommits) -> Figure:
    height = _HEIGHT_OF_SEVERAL if view.tracks[1:] else _HEIGHT
    lengths = [_ABOVE + height + _BELOW + _LINE * len(_key(track)) + _GAP for track in view.tracks]
    page = Page(view.caption, _WIDTH, sum(lengths) - _GAP)
    for track, top in zip(view.tracks, accumulate(lengths, initial=0), strict=False):
        page.heading(0, top + 4, track.heading, _WIDTH)
        box = Box(_LEFT, top + _ABOVE, _WIDTH - _LEFT - _RIGHT, height)
        axes = page.axes(box)
        _draw_values(axes, view, track)
        _draw_commits(page, box, axes, track)
        _draw_findings(page, box, axes, track)
        label = fit(view.axis, height + _ABOVE + _BELOW, SMALL)
        page.text(4, box.top + height / 2, label, SMALL, rotation=90, ha="center", va="center")
    return page.figure


def _draw_values(axes: Axes, view: AlongCommits, track: Track) -> None:
    values = {at: value for at, (value, _, _) in enumerate(track.points) if value is not None}
    bounded = [(at, low, high) for at, (_, low, high) in enumerate(track.points) if low and high]
    size = 2.2 if len(track.points) > _MANY_COMMITS else 4.5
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
        axes.set(yscale="log", ylim=(low / margin, high * margin))
        log_ticks(axes.yaxis, lambda value: f"{value:g}x")
    else:
        low, high = _limits(middles, ends)
        # Noise within a few percent must not fill the height, and pass for a change.
        margin = max(0.12 * (high - low), 0.05 * abs(high)) or 1
        axes.set(ylim=(max(low - margin, min(low, 0)), high + margin))
        linear_ticks(axes.yaxis, duration if view.unit == "ns" else prefixed, 5)
    axes.grid(axis="y")
    for at, (name, level) in enumerate(track.levels.items()):
        axes.axhline(level, color=PALETTE[4 + at], linestyle="--", linewidth=1, label=fit(name, 160, SMALL))
    if track.levels:
        axes.legend(fontsize=SMALL, ncols=len(track.levels), frameon=False, loc="best")


def _limits(middles: list[float], ends: list[float]) -> tuple[float, float]:
    """One very wide interval must not squeeze every point into the middle."""
    near = [min(max(end, min(middles) / 1.25), max(middles) * 1.25) for end in ends]
    return min(middles + near), max(middles + near)


def _draw_commits(page: Page, box: Box, axes: Axes, track: Track) -> None:
    rows = track.line.rows
    widest = max(text_width(text, SMALL) for row in rows for text in (row.commit, row.date))
    ticks = range(0, len(rows), math.ceil(len(rows) / max(min(_MOST_TICKS, int(box.width / (widest + 8))), 1)))
    axes.set(xlim=(-0.5, len(rows) - 0.5))
    axes.set_xticks(ticks, [one_line(rows[at].commit) for at in ticks])
    for at in ticks:
        page.text(_x(box, track, at), box.bottom + 20, one_line(rows[at].date), SMALL, color=GREY, ha="center")
    failed = [at for at, row in enumerate(rows) if row.place.time_ns is None]
    axes.plot(failed, [0.04] * len(failed), "x", color=WARNING, markersize=5, transform=axes.get_xaxis_transform())


def _draw_findings(page: Page, box: Box, axes: Axes, track: Track) -> None:
    for step in track.line.findings:
        if step.last - step.first > 1:
            axes.axvspan(step.first + 0.5, step.last, color=_colour(step), alpha=0.1, linewidth=0)
        if not step.is_creep:
            axes.axvline(step.last, color=_colour(step), linewidth=1, zorder=1)
    free = -math.inf
    for row, (number, one, text) in enumerate(_key(track)):
        y = box.bottom + _BELOW + _LINE * (row + 0.5)
        page.text(box.left, y, text)
        if one:
            x = max(_x(box, track, (one.first + one.last) / 2 if one.is_creep else one.last), free)
            free = x + 8
            page.text(x, box.top - 7, number, color=_colour(one), weight="bold", ha="center")
            page.text(box.left - 12, y, number, color=_colour(one), weight="bold")


def _key(track: Track) -> list[tuple[str, Finding | None, str]]:
    """The lines below a panel. The first of each finding has its number."""
    listed = track.line.largest(_MOST_LISTED)
    lines = [
        (str(number), None if row else one, text)
        for number, one in enumerate(listed, 1)
        for row, text in enumerate(wrap(one.text, _WIDTH - _LEFT - _RIGHT, TEXT, 3))
    ]
    rest = len(track.line.findings) - len(listed)
    return lines + [("", None, f"and {rest:,} smaller")] * bool(rest)


def _colour(one: Finding) -> str:
    return _COLOURS.get(one.change.verdict, INK)


def _x(box: Box, track: Track, position: float) -> float:
    return box.left + box.width * (position + 0.5) / len(track.points)
