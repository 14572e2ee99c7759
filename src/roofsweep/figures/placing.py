"""Finds room for labels among the marks of a chart. Coordinates are a page's."""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roofsweep.figures.page import Box

XY = tuple[float, float]
Floats = NDArray[np.float64]

# What it costs to cover each kind of mark. A place that costs TEXT or more is not taken.
TEXT = 1000.0
MARKER = 400.0
ARROW = 120.0
DOT = 25.0
LINE = 12.0

_SHORTER_FORM = 45.0
_REACH = 48
# How much further from its line a label goes, to pass over the markers that lie on the line.
_CLEAR_OF_MARKERS = 1.7
_STEP = 3.0


class Spot(NamedTuple):
    """Where a label's middle goes. `leader` is the line to draw from its mark, if it is not right beside it."""

    x: float
    y: float
    leader: tuple[XY, XY] | None = None


def along(start: XY, end: XY) -> Floats:
    """Points close together on a line."""
    return np.linspace(start, end, max(int(math.dist(start, end) / _STEP), 1) + 1)


def squares(centres: Floats, half: float) -> Floats:
    """A square around each centre, as rows of left, top, right and bottom."""
    return np.hstack([centres - half, centres + half])


def heaps(marks: Sequence[XY], line_height: float) -> list[list[int]]:
    """Groups the marks that lie closely one above another. Each group lists their indexes, from the top."""
    found: list[list[int]] = []
    for at in sorted(range(len(marks)), key=lambda at: marks[at][1]):
        x, y = marks[at]
        near = (
            heap for heap in found if abs(marks[heap[-1]][0] - x) < 12 and y - marks[heap[-1]][1] < 1.7 * line_height
        )
        if heap := next(near, None):
            heap.append(at)
        else:
            found.append([at])
    return found


class Room:
    """A chart's area, and what is already in it."""

    def __init__(self, box: Box) -> None:
        self.box = box
        self._taken: Floats = np.empty((0, 4))
        self._costs: Floats = np.empty(0)

    def take(self, rectangles: Floats, cost: float) -> None:
        self._taken = np.vstack([self._taken, rectangles])
        self._costs = np.concatenate([self._costs, np.full(len(rectangles), cost)])

    def cost(self, rectangles: Floats) -> float:
        """The cost of placing a shape made of several rectangles. Each mark that it touches counts once."""
        if not self._inside(rectangles).all():
            return math.inf
        return float(self._costs[self._touches(rectangles).any(axis=0)].sum())

    def beside(
        self,
        anchors: Sequence[XY],
        radius: float,
        width: float,
        height: float,
        side: int = 1,
        rivals: Sequence[XY] = (),
    ) -> Spot | None:
        """Takes the best place for a label near one of `anchors`: to the right if `side` is 1, to the left if -1.

        It lies nearer its anchor than any of the `rivals`. None if there is no such place that covers no text
        and no marker.
        """
        offsets = _offsets(radius, width, height) * (side, 1, 1)
        origins = np.repeat(np.array(anchors), len(offsets), axis=0)
        centres = origins + np.tile(offsets[:, :2], (len(anchors), 1))
        rectangles = np.hstack([centres - (width / 2, height / 2), centres + (width / 2, height / 2)])  # noqa: RUF005
        costs = np.tile(offsets[:, 2], len(anchors)) + self._touches(rectangles) @ self._costs
        costs[~self._inside(rectangles)] = math.inf
        if rivals:
            nearest = _distances(rectangles[:, None, :], np.array(rivals)).min(axis=1)
            costs[nearest < _distances(rectangles, origins)] = math.inf
        best: tuple[float, int, tuple[XY, XY] | None] = (MARKER, -1, None)
        for at in np.argsort(costs, kind="stable")[:24]:
            if costs[at] >= best[0]:
                break
            leader = _leader(origins[at], rectangles[at], radius)
            cost = costs[at] + (self._crossing(leader) if leader else 0.0)
            best = min(best, (cost, int(at), leader), key=lambda choice: choice[0])
        _, chosen, leader = best
        if chosen < 0:
            return None
        self.take(rectangles[chosen : chosen + 1], TEXT)
        if leader:
            self.take(squares(along(*leader), 1), LINE)
        return Spot(centres[chosen, 0], centres[chosen, 1], leader)

    def column(self, marks: Sequence[XY], radius: float, widths: Sequence[float], height: float) -> list[Spot]:
        """Takes places to the right of a heap, one per mark, in order. Empty if there is no room."""
        (xs, ys), steps = np.array(marks).T, np.arange(len(marks), dtype=np.float64) * (height + 0.5)
        for gap, shift in product((16, 28, 40), (0, 8, 16, 28, -8, -16)):
            lefts, middles = np.full(len(marks), xs.max() + radius + gap), _spread(ys, steps) + shift
            rectangles = np.column_stack([lefts, middles - height / 2, lefts + widths, middles + height / 2])
            if self.cost(rectangles) < LINE:
                self.take(rectangles, TEXT)
                leaders = [
                    ((x + radius, y), (lefts[0] - 2, middle)) for x, y, middle in zip(xs, ys, middles, strict=True)
                ]
                self.take(np.vstack([squares(along(*leader), 1) for leader in leaders]), LINE)
                return [
                    Spot(lefts[0] + width / 2, line[1][1], line) for width, line in zip(widths, leaders, strict=True)
                ]
        return []

    def along_line(
        self, start: XY, end: XY, widths: Sequence[float], shares: Sequence[float]
    ) -> tuple[int, Spot] | None:
        """Takes the best place beside a line for one of a label's forms. Earlier forms are preferred.

        `shares` say how far along the line to try, the best first. Returns the form's position in `widths`.
        """
        length = math.dist(start, end)
        direction = np.subtract(end, start) / length
        above = np.array([direction[1], -direction[0]])
        best: tuple[float, int, Floats] = (TEXT, -1, above)
        for form, width in enumerate(widths):
            steps = np.linspace(4 - width / 2, width / 2 - 4, int(width / _STEP) + 1)[:, None] * direction
            for (rank, share), side in product(enumerate(shares), (1, -1, _CLEAR_OF_MARKERS)):
                cost = form * _SHORTER_FORM + rank + 8 * (side < 0) + 20 * (side > 1) + 3 * max(width - length, 0)
                if cost < best[0]:
                    middle = start + direction * (width / 2 + 4 + share * (length - width - 8)) + above * side * 7.5
                    cost += self.cost(squares(middle + steps, 4.6 / np.abs(above).sum()))
                    best = min(best, (cost, form, middle + steps), key=lambda choice: choice[0])
        _, form, centres = best
        if form < 0:
            return None
        self.take(squares(centres, 4.6), TEXT)
        return form, Spot(*centres.mean(axis=0))

    def _crossing(self, leader: tuple[XY, XY]) -> float:
        """A leader may pass over markers, which cannot be helped in a heap of them, but not text or arrows."""
        costs = self._costs[self._touches(squares(along(*leader)[:-1], 0.3)).any(axis=0)]
        return float(np.where((costs >= TEXT) | (costs == ARROW), costs, np.minimum(costs, LINE) / 2).sum())

    def _touches(self, rectangles: Floats) -> NDArray[np.bool_]:
        ours, theirs = rectangles[:, None, :], self._taken[None, :, :]
        apart_x = (ours[..., 0] >= theirs[..., 2]) | (ours[..., 2] <= theirs[..., 0])
        apart_y = (ours[..., 1] >= theirs[..., 3]) | (ours[..., 3] <= theirs[..., 1])
        return np.asarray(~(apart_x | apart_y))

    def _inside(self, rectangles: Floats) -> NDArray[np.bool_]:
        box = self.box
        low, high = rectangles[:, :2] >= (box.left + 1, box.top), rectangles[:, 2:] <= (box.right, box.bottom - 1)
        return np.asarray(low.all(axis=1) & high.all(axis=1))


def _distances(rectangles: Floats, points: Floats) -> Floats:
    return np.asarray(np.linalg.norm(np.clip(points, rectangles[..., :2], rectangles[..., 2:]) - points, axis=-1))


def _spread(ys: Floats, steps: Floats) -> Floats:
    """Pushes sorted heights apart, in both directions, until they are spaced at least as widely as `steps`."""
    down = np.maximum.accumulate(ys - steps) + steps
    up = np.minimum.accumulate((ys - steps)[::-1])[::-1] + steps
    return (down + up) / 2


def _offsets(radius: float, width: float, height: float) -> Floats:
    """Rows of x and y offsets from a mark to its label, with a cost. A label level with its mark reads best."""
    rows = [(0.0, side * (radius + height / 2 + 1), 22.0) for side in (-1, 1)]
    for gap in (2.5, 16, 34):
        rises = np.arange(-_REACH, _REACH + 1, 4.0) if gap > 10 else (0.0, -4.0, 4.0)
        rows += [
            (side * (radius + gap + width / 2), float(rise), gap * 0.5 + abs(rise) * 0.6 + (side < 0) * 14)
            for side in (1, -1)
            for rise in rises
        ]
    return np.array(rows)


def _leader(origin: Floats, label: Floats, radius: float) -> tuple[XY, XY] | None:
    x, y = origin
    end = min(max(x, label[0]), label[2]), (label[1] + label[3]) / 2
    distance = math.dist((x, y), end)
    if end[0] == x or distance < radius + 8:
        return None
    start = x + (end[0] - x) * radius / distance, y + (end[1] - y) * radius / distance
    return start, end
