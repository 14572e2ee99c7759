"""A bisection in words: each step as it comes, and what was found."""

from collections.abc import Sequence

from roofsweep.analysis.compare.changes import TOTAL, Change
from roofsweep.analysis.compare.wording import finding
from roofsweep.analysis.rounds.bisection import LEAST_SHARE, Finding, Probe, Span
from roofsweep.git import Commit
from roofsweep.study.settings import Objective
from roofsweep.units import counted
from roofsweep.views.commits import commit_name

_SIDES = {"good": "before the change", "bad": "has the change", "between": "has part of the change"}
_MOST_LISTED = 20
_WHOLE_SHARE = 0.7  # noise alone seldom brings a lone step under this


class Narrator:
    def __init__(self, commits: Sequence[Commit], goal: Objective | None) -> None:
        """There is no `goal` where one kernel is compared."""
        self._commits, self._objective = commits, goal and goal.name

    def step(self, news: Span | Probe) -> str:
        if isinstance(news, Span):
            return f"{self._compared(news)} ({self._runs(news.runs)})"
        start = f"[{counted(news.new - news.old, 'commit')} left]"
        if news.side == "unusable":
            return f"{start} Skipping: {news.reason}"
        return f"{start} {self._named(news.commit)}: {_SIDES[news.side]} ({self._runs(news.runs)})"

    def conclusion(self, found: Finding, cause: str | None) -> list[str]:
        whole, step = found.whole, found.step
        if found.kind == "same":
            same = (
                self._compared(whole) if whole.runs else f"{self._range(whole)} begins and ends with the same program"
            )
            return [f"No difference: {same}."]
        cure = "Raise `max` in `repeats`, lower --threshold, or measure on a quieter machine."
        if found.kind == "unclear":
            likely = [f"The likeliest place is {self._compared(step)}."] if step else []
            return [f"Too noisy for an answer: {self._compared(whole)}.", *likely, cure]
        if not step:
            return [
                f"The change is gradual: {self._compared(whole)}, and no commit causes {LEAST_SHARE:.0%} of that.",
                *(f"  {self._compared(part)}" for part in sorted(found.parts)[:_MOST_LISTED]),
                f"To see each commit, run the sweep with `git: {self._range(whole)}`.",
            ]
        change = self._finding(step) + (f"; {cause}" if cause else "")
        lines = [f"{self._named(step.new)}: {change}."] if found.kind == "culprit" else self._hidden(step, change)
        if step.change / whole.change < _WHOLE_SHARE:
            share = f"{step.change / whole.change:.0%}"
            lines.append(f"That is about {share} of the whole ({self._compared(whole)}). Bisect either side for more.")
        return lines

    def last_line(self, found: Finding) -> str | None:
        """For scripts: the culprit, or the range that hides it."""
        if not found.step or found.kind == "unclear":
            return None
        old, new = self._commits[found.step.old].hash, self._commits[found.step.new].hash
        return new if found.kind == "culprit" else f"{old}..{new}"

    def _hidden(self, step: Span, change: str) -> list[str]:
        suspects = range(step.old + 1, step.new + 1)
        return [
            f"One of these {len(suspects)} commits, of which only the last can be measured: {change}.",
            *(f"  {self._named(commit)}" for commit in suspects[:-1][: _MOST_LISTED - 1]),
            *["  ..."] * (len(suspects) > _MOST_LISTED),
            f"  {self._named(step.new)}",
        ]

    def _named(self, commit: int) -> str:
        return commit_name(self._commits[commit].short, self._commits[commit].subject)

    def _range(self, span: Span) -> str:
        return f"{self._commits[span.old].short}..{self._commits[span.new].short}"

    def _compared(self, span: Span) -> str:
        return f"{self._range(span)} is {self._finding(span)}"

    def _finding(self, span: Span) -> str:
        verdict, speedup, low, high, _, needed, stopped = span.found
        row = Change("", "", TOTAL, speedup, low, high, verdict, TOTAL, objective=self._objective)
        return finding(row._replace(runs_needed=needed if stopped else None))

    @staticmethod
    def _runs(runs: int) -> str:
        return f"{counted(runs, 'run')} per side" if runs else "the same program"
