"""Which commit of a line made a difference. Commits are numbered from 0, and each is only ever timed beside another.

The same measurements always lead to the same questions, so a bisection resumes by going through its stored runs.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from statistics import fmean
from typing import Literal, NamedTuple

from scipy.special import stdtrit

from roofsweep.analysis.compare.statistics import Estimate, Sample, estimate
from roofsweep.errors import RunError

LEAST_SHARE = 0.4
"""A culprit's least share of the whole difference. It is under half, so the first of two equal steps counts."""

_WRONG_TURN = 0.002  # the chance per look

Sides = tuple[Sample, Sample]
Measure = Callable[[int, int, int], Sides | None]
"""Gives this many runs of each of two commits, taken in turns, or None if they are the same program.

It may raise UnusableError.
"""
Side = Literal["good", "bad", "between", "unusable"]


class UnusableError(RunError):
    """A commit does not build, fails, or lacks what is compared."""

    def __init__(self, commit: int, message: str) -> None:
        super().__init__(message)
        self.commit = commit


class Span(NamedTuple):
    """Two commits compared, with `runs` runs per side."""

    old: int
    new: int
    found: Estimate
    runs: int

    @property
    def change(self) -> float:
        """A logarithm, above 0 for a slowdown."""
        return -math.log(self.found.speedup or 1)


class Probe(NamedTuple):
    """Where a commit was placed, among the commits after `old` up to `new`."""

    commit: int
    side: Side
    old: int
    new: int
    runs: int = 0
    reason: str | None = None


class Finding(NamedTuple):
    """`step` holds the culprit; with `hidden`, also unusable commits; with `unclear`, the likeliest commits, if any.

    `parts` are all the spans within the whole that were compared.
    """

    kind: Literal["culprit", "hidden", "same", "gradual", "unclear"]
    whole: Span
    step: Span | None = None
    parts: Sequence[Span] = ()


class Bisection:
    """`looks` are the numbers of runs per side at which a pair is judged. `tell` hears of each result as it comes."""

    def __init__(
        self,
        measure: Measure,
        looks: tuple[int, ...],
        threshold: float,
        tell: Callable[[Span | Probe], None] = lambda _: None,
    ) -> None:
        self._measure, self._looks, self._threshold, self._tell = measure, looks, threshold, tell
        self._samples: dict[tuple[int, int], Sides] = {}
        self._unusable: dict[int, Probe] = {}
        self._parts: list[Span] = []
        self._least = 0.0  # with the sign of the whole difference

    def find(self, last: int) -> Finding:
        whole = self._compare(0, last, lambda found: not found.is_open)
        if whole.found.verdict not in ("slower", "faster"):
            return Finding("same" if whole.found.verdict == "same" else "unclear", whole)
        self._least = LEAST_SHARE * whole.change
        step = self._search(whole)
        if step:
            return Finding("culprit" if step.new - step.old == 1 else "hidden", whole, step, self._parts)
        doubtful = [part for part in self._parts if part.found.verdict == "inconclusive" and self._is_large(part)]
        return Finding("unclear" if doubtful else "gradual", whole, doubtful[0] if doubtful else None, self._parts)

    def _search(self, span: Span) -> Span | None:
        """The first step within a span whose ends are known to differ."""
        if self._middle(span.old, span.new) is None:
            return span
        # Where halving ends is only a lead. If it is no step, a probe was misplaced or the change is spread out.
        for old, new in self._halve(span):
            part = self._compare(old, new, self._is_decided)
            self._parts.append(part)
            if self._is_large(part) and part.found.verdict == span.found.verdict and (step := self._search(part)):
                return step
        return None

    def _halve(self, span: Span) -> list[tuple[int, int]]:
        """Splits the span, with the likeliest parts first."""
        old, new, between = span.old, span.new, list[int]()
        change, runs = span.change, span.runs
        while not between and (commit := self._middle(old, new)) is not None:
            try:
                side, seen, own = self._place(span.old, commit, change)
            except UnusableError as error:
                if error.commit != commit:
                    raise
                self._unusable[commit] = Probe(commit, "unusable", old, new, reason=str(error))
                self._tell(self._unusable[commit])
                continue
            self._tell(Probe(commit, side, old, new, own))
            if side == "bad":  # which is one more measurement of the change
                new, change, runs = commit, (change * runs + seen * own) / (runs + own), runs + own
            elif side == "good":
                old = commit
            else:
                between = [commit]
        return [(a, b) for a, b in (*pairwise([old, *between, new]), (span.old, old), (new, span.new)) if a < b]

    def _middle(self, old: int, new: int) -> int | None:
        """The middle of the longest stretch between unusable commits, since those tend to be consecutive."""
        edges = [old, *sorted(commit for commit in self._unusable if old < commit < new), new]
        before, after = max(pairwise(edges), key=lambda ends: ends[1] - ends[0])
        return (before + after) // 2 if after - before > 1 else None

    def _place(self, known: int, commit: int, change: float) -> tuple[Side, float, int]:
        """Places a commit by the third of the change in which it lies, once noise cannot have put it there."""
        side: Side = "good"
        seen, runs = 0.0, 0
        for runs, (old, new) in self._looks_at(known, commit):
            seen = (new.mean or 0) - (old.mean or 0)
            share, margin = seen / change, self._margin(old, new) / abs(change)
            side = "good" if share < 1 / 3 else "bad" if share > 2 / 3 else "between"
            if (side == "good" or share > margin) and (side == "bad" or 1 - share > margin):
                return side, seen, runs
        return side, seen, runs

    def _margin(self, old: Sample, new: Sample) -> float:
        """A few runs say little about the noise, so a pair's variance is taken to be at least that of all pairs."""
        samples = [one for sides in self._samples.values() for one in sides]
        weights = [one.runs - 1 for one in samples]
        usual = fmean([one.variance for one in samples], weights)
        variance = max(usual, (old.variance + new.variance) / 2)
        return float(stdtrit(sum(weights), 1 - _WRONG_TURN)) * math.sqrt(variance / old.runs + variance / new.runs)

    def _compare(self, old: int, new: int, is_enough: Callable[[Estimate], bool]) -> Span:
        """Compares two commits by the test of `repeats: auto`."""
        span = Span(old, new, Estimate("same", 1.0, 1.0, 1.0), 0)
        for runs, sides in self._looks_at(old, new):
            before, after = (one._replace(looks=self._looks) for one in sides)
            span = Span(old, new, estimate(before, after, self._threshold), runs)
            if is_enough(span.found):
                break
        self._tell(span)
        return span

    def _is_decided(self, found: Estimate) -> bool:
        """Whether a part holds enough of the change, or is sure not to."""
        if not (found.low and found.high and found.speedup):
            return False
        if max(-math.log(end) / self._least for end in (found.low, found.high)) < 1:
            return True
        return not found.is_open and (found.verdict == "inconclusive" or -math.log(found.speedup) / self._least >= 1)

    def _is_large(self, part: Span) -> bool:
        return part.change / self._least >= 1

    def _looks_at(self, old: int, new: int) -> Iterator[tuple[int, Sides]]:
        for runs in self._looks:
            if (sides := self._measure(old, new, runs)) is None:
                return
            self._samples[old, new] = sides
            yield runs, sides
