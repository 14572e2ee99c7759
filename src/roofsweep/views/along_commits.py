"""The figures of a range: time, or each commit's speed-up, along the commits in order."""

from typing import NamedTuple

from pandas import DataFrame

from roofsweep.analysis.compare.commits import line_of
from roofsweep.errors import StudyError
from roofsweep.store.read import Study
from roofsweep.units import counted
from roofsweep.views.captions import Caption, Note, study_subtitle
from roofsweep.views.frames import comparisons
from roofsweep.views.looks import without_problem
from roofsweep.views.steps import CommitRow, RangeAnswer, range_answers, range_headline
from roofsweep.views.sweep import MOST_LEVELS, of_variants, sweep, sweep_table
from roofsweep.views.troubles import warning_notes

_MOST_PANELS = 6

Bounds = tuple[float | None, float | None, float | None]


class Track(NamedTuple):
    """`points` are each commit's value, low and high. `levels` are the few variants of its problem with no commit."""

    line: RangeAnswer
    heading: str
    points: list[Bounds]
    levels: dict[str, float]


class AlongCommits(NamedTuple):
    """With a `threshold`, the values are speed-ups."""

    caption: Caption
    tracks: list[Track]
    axis: str
    unit: str
    threshold: float | None
    table: DataFrame


def time_along_commits(study: Study, only: tuple[str, ...] | None = None) -> AlongCommits:
    found = sweep(study)
    points = {point.place.variant: (point.value, point.low, point.high) for point in found.points}
    tracks = [
        Track(line, _heading(line), [points[row.place.variant] for row in line.rows], _levels(study, line.problem))
        for line in _drawn(study, only)
    ]
    what = "Values" if study.settings.goal.is_printed else "Times"
    notes = [found.note, not found.metric and f"{what} are geometric means over runs, with their 95% intervals."]
    caption = _caption(study, "Sweep", [note for note in notes if note], only)
    return AlongCommits(caption, tracks, found.label, found.unit, None, of_variants(sweep_table(study), only))


def speedups_along_commits(study: Study, only: tuple[str, ...] | None = None) -> AlongCommits:
    threshold = study.settings.compare.threshold
    is_named = any(row.against for line in range_answers(study) for row in line.rows)
    tracks = [
        Track(line, _heading(line), [_speedup(row, is_named) for row in line.rows], {}) for line in _drawn(study, only)
    ]
    notes = [f"The band is the {100 * threshold:g}% threshold, and thin lines are 95% intervals over runs."]
    if others := len(study.variants) - len(line_of(study)):
        notes.append(f"comparison.csv also has the {counted(others, 'variant')} outside the range.")
    axis = f"Speed-up over the {'baseline' if is_named else 'commit before'}"
    table = of_variants(comparisons(study), only, "target")
    return AlongCommits(_caption(study, "Comparison", notes, only), tracks, axis, "x", threshold, table)


def _lines(study: Study, only: tuple[str, ...] | None) -> list[RangeAnswer]:
    """`only` holds the variants of one problem."""
    lines = [line for line in range_answers(study) if not only or line.rows[0].place.variant in only]
    if not lines:
        raise StudyError("the git range was not run on that problem. Choose another, or leave the problem out.")
    return lines


def _drawn(study: Study, only: tuple[str, ...] | None) -> list[RangeAnswer]:
    every = _lines(study, only)
    kept = sorted(range(len(every)), key=lambda at: not every[at].findings)[:_MOST_PANELS]
    return [every[at] for at in sorted(kept)]


def _heading(line: RangeAnswer) -> str:
    return ": ".join(filter(None, (line.title, "" if line.findings else range_headline([line]))))


def _levels(study: Study, problem: str) -> dict[str, float]:
    levels = {
        without_problem(point.place.variant, problem): point.value
        for point in sweep(study).points
        if point.place.problem == problem and point.place.variant not in line_of(study) and point.value is not None
    }
    return levels if len(levels) <= MOST_LEVELS else {}


def _speedup(row: CommitRow, is_named: bool) -> Bounds:
    change = row.against if is_named else row.change
    return (change.speedup, change.low, change.high) if change and not change.withheld else (None, None, None)


def _caption(study: Study, kind: str, notes: list[str], only: tuple[str, ...] | None) -> Caption:
    every = _lines(study, only)
    notes = ["The oldest commit is on the left.", *notes]
    if any(row.place.time_ns is None for line in every for row in line.rows):
        notes.append("A cross is a commit that could not be timed.")
    if rest := len(every) - len(_drawn(study, only)):
        notes.append(f"report.html has the commits of {counted(rest, 'more setting')}.")
    title = f"{kind}: {study.settings.name}"
    return Caption(title, study_subtitle(study, only=only), [Note(" ".join(notes)), *warning_notes(study)])
