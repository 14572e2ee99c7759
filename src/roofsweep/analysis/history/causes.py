"""What else changed when a trend did: its kernels and their signals, the commits, and the machine."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from roofsweep import git
from roofsweep.analysis.compare.causes import MOST_OF_THE_CHANGE, clauses, led_by
from roofsweep.analysis.history.steps import Shift
from roofsweep.analysis.history.trends import Trend, time_per_run
from roofsweep.store.history.read import History
from roofsweep.store.history.records import Point, Subject
from roofsweep.study.settings import OWNER
from roofsweep.units import number, some


class Commits:
    """From the repository of the study's sweep file, or else of the current folder."""

    def __init__(self, study: Path) -> None:
        self._folder = Path()
        with suppress(OSError):
            home = (study / os.fsdecode((study / OWNER).read_bytes())).parent
            self._folder = home if home.is_dir() else self._folder
        self.between = cache(self._between)

    def _between(self, old: str, new: str) -> list[git.Commit]:
        """The commits that `new` has added to `old`. None are known if git, or either commit, is not here."""
        with suppress(ValueError, OSError):
            first, *added = git.commits_between(self._folder, old, new)
            return added if first.hash == old else []
        return []


def cause(history: History, trend: Trend, shift: Shift) -> str | None:
    """The kernel that changed most, and those of its figures that would explain the change."""
    old, new = trend.points[shift.after], trend.points[shift.by]
    if trend.subject.kernel:
        return _figures(history, trend.subject, old, new, shift) or None
    sides = {
        subject: [next((point for point in points if point.night is end.night), None) for end in (old, new)]
        for subject, points in trend.kernels.items()
    }
    moved = {
        subject: (1 if shift.rise > 0 else -1) * ((time_per_run(b) if b else 0) - (time_per_run(a) if a else 0))
        for subject, (a, b) in sides.items()
        if a or b
    }
    main = max(moved, key=moved.__getitem__, default=None)
    # A printed number or the wall time may have moved while the kernels did not.
    before_ns = sum(time_per_run(a) for a, _ in sides.values() if a)
    if not main or sum(moved.values()) < MOST_OF_THE_CHANGE * before_ns * min(abs(shift.rise), 1) / 2:
        return None
    before, after = sides[main]
    named = led_by(str(history.labels[main]), moved[main], sum(max(own, 0) for own in moved.values()))
    if not before or not after:
        return f"{named}, which {'joined' if after else 'left'} the longest kernels"
    figures = _figures(history, main, before, after, shift)
    if len(moved) == 1:
        return figures or None
    return f"{named}: {figures}" if figures else named


def _figures(history: History, kernel: Subject, old: Point, new: Point, shift: Shift) -> str:
    found = clauses(history.signals(old.night, kernel), history.signals(new.night, kernel), shift.rise < 0)
    if old.launches and new.launches and number(old.launches) != number(new.launches):
        found.insert(0, f"launches {number(old.launches)} to {number(new.launches)}")
    return ", ".join(found)


def other_changes(points: Sequence[Point]) -> Iterator[str]:
    """Everything other than the commit that changed over these nights."""
    facts = [_facts(point) for point in points]
    for name in dict.fromkeys(name for own in facts for name in own):
        seen = [value for own in facts if (value := own.get(name))]
        if len(set(seen)) > 1:
            yield (
                f"{name} {seen[0]} to {seen[-1]}"
                if len(set(seen)) == 2 and seen[0] != seen[-1]
                else (f"{name} among {some(seen)}")
            )
    if any(point.setup.dirty for point in points):
        yield "the tree had uncommitted edits"


def _facts(point: Point) -> dict[str, str | None]:
    setup = point.setup
    return {
        "driver": setup.driver,
        "host": setup.host,
        "profiler": " ".join(filter(None, (setup.profiler, setup.tool_version))),
        "mode": setup.mode,
        **{name: str(value) for name, value in json.loads(setup.conditions or "{}").items()},
        "study": point.night.study,
    }
