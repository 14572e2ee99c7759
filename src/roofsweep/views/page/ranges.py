"""The commits of a study's ranges, and the steps along them. Variants go by their ids."""

from collections.abc import Mapping
from typing import NamedTuple

from roofsweep.store.read import Study
from roofsweep.views.page.pairs import Speedup, speedup
from roofsweep.views.steps import range_answers


class CommitEntry(NamedTuple):
    """`change` compares it with the last earlier commit that was timed, and `over_baseline` with a named baseline."""

    id: int
    commit: str
    date: str
    subject: str
    change: Speedup | None
    verdict: str
    over_baseline: float | None


class StepEntry(NamedTuple):
    """`first` and `last` are the positions of the two commits that were compared."""

    text: str
    first: int
    last: int
    is_creep: bool
    verdict: str


class CommitLine(NamedTuple):
    """`name` distinguishes it from the other lines of its problem."""

    name: str
    problem: str
    commits: list[CommitEntry]
    steps: list[StepEntry]
    notes: list[str]


def commit_lines(study: Study, ids: Mapping[str, int]) -> list[CommitLine]:
    return [
        CommitLine(
            line.name,
            line.problem,
            [
                CommitEntry(
                    *(ids[row.place.variant], row.commit, row.date, row.subject),
                    change=speedup(row.change) if row.change else None,
                    verdict=row.verdict,
                    over_baseline=row.against.shown_speedup if row.against else None,
                )
                for row in line.rows
            ],
            [StepEntry(one.in_full, one.first, one.last, one.is_creep, one.change.verdict) for one in line.findings],
            line.notes,
        )
        for line in range_answers(study)
    ]
