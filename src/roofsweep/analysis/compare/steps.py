"""Where the time changed along a range of commits: at a step, or in a creep that no single commit shows."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import Literal, NamedTuple

from roofsweep.analysis.cache import per_study
from roofsweep.analysis.compare.changes import Change, has_changed
from roofsweep.analysis.compare.commits import commit_lines, program
from roofsweep.analysis.compare.comparing import compare_totals
from roofsweep.analysis.compare.ranking import places_by_variant, timed_variants
from roofsweep.analysis.compare.statistics import Crowd, Sample
from roofsweep.analysis.compare.timings import like_runs, sample_of
from roofsweep.store.read import Study

# `unconfirmed` reads faster or slower by itself, as one of many links may by chance. `doubted` has no sound ratio.
Outcome = Literal["changed", "unconfirmed", "doubted", "unreplicated", "inconclusive", "same"]


class Span(NamedTuple):
    """Two commits that are different programs. Its `change` has no cause. `between` are the commits that lie there."""

    change: Change
    outcome: Outcome
    between: list[str]

    @property
    def sides(self) -> tuple[str, str]:
        return self.change.baseline, self.change.target

    @property
    def size(self) -> float:
        return abs(math.log(self.change.speedup or 1))

    @property
    def is_open(self) -> bool:
        """Whether more runs may settle it."""
        return self.change.is_open or self.outcome == "unconfirmed"

    @property
    def is_notable(self) -> bool:
        return self.outcome in ("changed", "doubted")


class History(NamedTuple):
    """One line of commits. `links` join each program to the next, over the commits that have no time.

    `stretches` reach from one step to the next, and `whole` from the first commit that is `timed` to the last.
    """

    name: str
    problem: str
    commits: list[str]
    timed: list[str]
    links: list[Span]
    stretches: list[Span]
    whole: Change | None

    @property
    def steps(self) -> list[Span]:
        return [link for link in self.links if link.is_notable]

    @property
    def creeps(self) -> list[Span]:
        return [stretch for stretch in self.stretches if stretch.outcome == "changed"]

    def suspect(self, creep: Span) -> Span | None:
        """The unsettled link that holds most of a creep, which may then be one step that has too few runs."""
        inside, is_slower = {*creep.between, creep.change.target}, creep.change.verdict == "slower"
        links = (link for link in self.links if link.change.target in inside and link.outcome != "same")
        alike = (link for link in links if ((link.change.speedup or 1) < 1) == is_slower)
        return max((link for link in alike if link.size > creep.size / 2), key=lambda link: link.size, default=None)


@per_study
def histories(study: Study) -> list[History]:
    """Steps are corrected for the number of links in the whole study, and creeps for the number of stretches."""
    if not (lines := commit_lines(study)):
        return []
    places = places_by_variant(study)
    timed = {name: [one for one in line if places[one].time_ns is not None] for name, line in lines.items()}
    judges = {name: _Judge(study, line, timed[name]) for name, line in lines.items()}
    links = {name: [judge.span(*pair, link_count(study)) for pair in judge.links] for name, judge in judges.items()}
    stretches = {name: list(_stretches(study, links[name])) for name in lines}
    tests = sum(map(len, stretches.values()))
    return [
        History(
            name,
            places[line[0]].problem,
            line,
            timed[name],
            links[name],
            [judges[name].span(*ends, tests) for ends in stretches[name]],
            compare_totals(study, timed[name][0], timed[name][-1]) if len(timed[name]) > 1 else None,
        )
        for name, line in lines.items()
    ]


@per_study
def link_count(study: Study) -> int:
    """How many chances there are of a false step. A revert compares the same two programs again, and is not one."""
    timed = timed_variants(study)
    programs = ([program(study, name) for name in line if name in timed] for line in commit_lines(study).values())
    return len({frozenset(pair) for line in programs for pair in pairwise(line) if pair[0] != pair[1]})


@per_study
def findings(study: Study) -> list[Span]:
    """The steps and the creeps: the largest of each line, then the second largest, and so on."""
    lines = (sorted(named_spans(study, one), key=lambda span: -span.size) for one in histories(study))
    return [span for tier in zip_longest(*lines) for span in tier if span]


def _largest_unreplicated(study: Study, history: History) -> Span | None:
    """With too few runs any commit may seem a step, so only the largest change is worth naming."""
    threshold = study.settings.compare.threshold
    moved = (link for link in history.links if link.outcome == "unreplicated" and has_changed(link.change, threshold))
    return max(moved, key=lambda link: link.size, default=None)


def landmarks(study: Study) -> list[str]:
    """The commits to show where not all fit: both sides of each finding, then the ends of each line."""
    sides = dict.fromkeys(name for span in findings(study) for name in span.sides)
    ends = {program(study, name): name for one in histories(study) for name in one.timed[:1] + one.timed[-1:]}
    shown = {program(study, name) for name in sides}
    return [*sides, *(name for own, name in ends.items() if own not in shown)]


def named_spans(study: Study, history: History) -> list[Span]:
    return [*history.steps, *history.creeps, *filter(None, [_largest_unreplicated(study, history)])]


def _stretches(study: Study, links: Sequence[Span]) -> Iterator[tuple[str, str]]:
    """The ends of each run of several links that has no step in it."""
    cuts = [-1, *(at for at, link in enumerate(links) if link.is_notable), len(links)]
    for before, after in pairwise(cuts):
        if len(quiet := links[before + 1 : after]) > 1:
            first, last = quiet[0].change.baseline, quiet[-1].change.target
            if program(study, first) != program(study, last):
                yield first, last


class _Judge:
    """Judges pairs on one line of commits. The noise is pooled over the line, counting each program once."""

    def __init__(self, study: Study, line: list[str], timed: Sequence[str]) -> None:
        self._study, self._line = study, line
        self._order = {name: at for at, name in enumerate(line)}
        self.links = [(old, new) for old, new in pairwise(timed) if program(study, old) != program(study, new)]
        programs = {program(study, name): name for name in timed}
        samples = (self._samples(name, name)[0] for name in programs.values())
        self._crowd = Crowd.of([one for one in samples if one])

    def span(self, baseline: str, target: str, tests: int) -> Span:
        change = compare_totals(self._study, baseline, target)
        return Span(change, self._outcome(change, tests), self._line[self._order[baseline] + 1 : self._order[target]])

    def _outcome(self, change: Change, tests: int) -> Outcome:
        if change.withheld:
            return "doubted"
        if change.verdict in ("same", "unreplicated"):
            return change.verdict
        old, new = self._samples(change.baseline, change.target)
        if change.verdict not in ("faster", "slower") or not old or not new:
            return "inconclusive"
        quick, slow = (old, new) if change.verdict == "slower" else (new, old)
        is_real = self._crowd.is_slower(quick, slow, self._study.settings.compare.threshold, tests)
        return "changed" if is_real else "unconfirmed"

    def _samples(self, *names: str) -> list[Sample | None]:
        sides = zip(names, like_runs(self._study, *names), strict=True)
        return [sample_of(self._study, name, runs) for name, runs in sides]
