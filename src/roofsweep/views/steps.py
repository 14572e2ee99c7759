"""The answer for a range of commits: its steps in words, and its commits in order."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from roofsweep.analysis.cache import per_study
from roofsweep.analysis.compare.baselines import baselines
from roofsweep.analysis.compare.changes import Change
from roofsweep.analysis.compare.commits import program
from roofsweep.analysis.compare.comparing import compare_pair, compare_totals
from roofsweep.analysis.compare.doubts import Side, other_job
from roofsweep.analysis.compare.ranking import Place, contests, places_by_variant
from roofsweep.analysis.compare.steps import History, Span, histories, named_spans
from roofsweep.analysis.compare.timings import like_runs
from roofsweep.analysis.compare.wording import finding, sentence, verdict_word, why_stopped
from roofsweep.store.read import Study
from roofsweep.store.variants import NOT_RUN
from roofsweep.study.pairs import COMMIT, is_chained
from roofsweep.study.repeats import FEWEST_RUNS
from roofsweep.units import counted, interval, ratio, some
from roofsweep.views.commits import commit_name

_MOST_IN_A_HEADLINE = 3
_FEWEST_FOLDED = 2


class CommitRow(NamedTuple):
    """`change` compares it with the last earlier commit that was timed, and `against` with a named baseline."""

    place: Place
    commit: str
    date: str
    subject: str
    change: Change | None
    verdict: str
    is_notable: bool
    against: Change | None


class Folded(NamedTuple):
    """Consecutive commits with nothing to report, shown as one row."""

    commits: int


class Finding(NamedTuple):
    """A step or a creep. `where` names its commits, which lie after the position `first` and up to `last`."""

    where: str
    change: Change
    first: int
    last: int
    is_creep: bool
    remarks: list[str]

    @property
    def text(self) -> str:
        return f"{self.where}: {sentence(self.change)}"

    @property
    def in_full(self) -> str:
        low, high = self.change.low, self.change.high
        bounds = f" The speed-up's 95% interval is {interval(low, high)}." if low and not self.change.withheld else ""
        return " ".join([f"{self.text}.{bounds}", *self.remarks])


class RangeAnswer(NamedTuple):
    """One line of commits.

    `name` distinguishes it from the other lines of its problem. `notes` say what is left unsettled.
    """

    name: str
    problem: str
    rows: list[CommitRow]
    findings: list[Finding]
    notes: list[str]
    is_settled: bool

    @property
    def title(self) -> str:
        return ",".join(filter(None, (self.name, self.problem)))

    def largest(self, most: int) -> list[Finding]:
        """The largest findings, in the order of the commits."""
        return sorted(sorted(self.findings, key=_smallness)[:most], key=lambda one: one.last)

    def in_brief(self, most: int) -> list[CommitRow | Folded]:
        """Keeps at most `most` commits: both ends, then the findings, then the failures. The rest are folded."""
        if len(self.rows) <= most:
            return list(self.rows)
        largest = sorted(self.findings, key=_smallness)
        claims = [0, len(self.rows) - 1, *(at for one in largest for at in (one.last, one.first))]
        claims += [at for at, row in enumerate(self.rows) if row.is_notable]
        kept = set(list(dict.fromkeys(claims))[:most])
        brief: list[CommitRow | Folded] = []
        for is_kept, positions in groupby(range(len(self.rows)), kept.__contains__):
            own = [self.rows[at] for at in positions]
            brief += own if is_kept or len(own) < _FEWEST_FOLDED else [Folded(len(own))]
        return brief


@per_study
def range_answers(study: Study) -> list[RangeAnswer]:
    """The answer for each line of commits, in the order of the problems."""
    places = places_by_variant(study)
    order = {contest.problem: at for at, contest in enumerate(contests(study))}
    return [_answer(study, one, places) for one in sorted(histories(study), key=lambda one: order[one.problem])]


def ranges_of(study: Study, problem: str) -> list[RangeAnswer]:
    return [one for one in range_answers(study) if one.problem == problem]


def range_headline(lines: Sequence[RangeAnswer]) -> str:
    """The largest findings of a problem's lines, in the order of the commits.

    Only the very largest is given with its cause.
    """
    found = [(line, one) for line in lines for one in line.findings]
    if not found:
        return _without_steps(lines)
    largest = sorted(range(len(found)), key=lambda at: _smallness(found[at][1]))[:_MOST_IN_A_HEADLINE]
    texts = []
    for at in sorted(largest):
        line, one = found[at]
        text = one.text if at == largest[0] else f"{one.where}: {finding(one.change)}"
        texts.append(f"{line.name}: {text}" if lines[1:] else text)
    more = [f"And {counted(len(found) - len(texts), 'smaller change')}"] * (len(found) > len(texts))
    return ". ".join(texts + more)


def _smallness(one: Finding) -> float:
    speedup = one.change.speedup or 1
    return min(speedup, 1 / speedup)


def _without_steps(lines: Sequence[RangeAnswer]) -> str:
    commits = {row.commit for line in lines for row in line.rows}
    untimed = {row.commit for line in lines for row in line.rows if row.place.time_ns is None}
    if not any(row.change for line in lines for row in line.rows):
        return f"Nothing to compare: {len(untimed):,} of {counted(len(commits), 'commit')} could not be timed"
    found = "" if all(line.is_settled for line in lines) else " found"
    return f"No step{found} in {counted(len(commits), 'commit')}" + f"; {len(untimed):,} could not be timed" * bool(
        untimed
    )


def _answer(study: Study, history: History, places: dict[str, Place]) -> RangeAnswer:
    found = [_finding(study, history, span) for span in named_spans(study, history)]
    return RangeAnswer(
        ",".join(part for part in history.name.split(",") if part not in history.problem.split(",")),
        history.problem,
        list(_rows(study, history, places)),
        sorted(found, key=lambda one: one.last),
        list(_notes(study, history)),
        all(span.outcome in ("same", "changed") for span in (*history.links, *history.stretches)),
    )


def _rows(study: Study, history: History, places: dict[str, Place]) -> Iterator[CommitRow]:
    links = {link.change.target: link for link in history.links}
    earlier = dict(zip(history.timed[1:], history.timed, strict=False))
    named = {} if is_chained(study.variants.values(), study.settings.baseline) else baselines(study)
    for name in history.commits:
        place, link = places[name], links.get(name)
        change, against = (
            compare_totals(study, other[name], name) if name in other and place.time_ns is not None else None
            for other in (earlier, named)
        )
        if place.time_ns is None:
            verdict = "no time" if not place.stage else NOT_RUN if place.stage == NOT_RUN else "failed"
        else:
            verdict = (
                "unconfirmed" if link and link.outcome == "unconfirmed" else verdict_word(change) if change else ""
            )
        is_notable = place.time_ns is None or bool(link and (link.is_notable or link.outcome == "unconfirmed"))
        revision = study.variants[name].declared.revision or {}
        date, subject = revision.get("date", "")[:10], revision.get("subject", "")
        yield CommitRow(place, _hash(study, name), date, subject, change, verdict, is_notable, against)


def _hash(study: Study, variant: str) -> str:
    return study.variants[variant].written[COMMIT]


def _commit(study: Study, variant: str) -> str:
    return commit_name(_hash(study, variant), (study.variants[variant].declared.revision or {}).get("subject", ""))


def _finding(study: Study, history: History, span: Span) -> Finding:
    baseline, target = span.sides
    pair, remarks = compare_pair(study, baseline, target), []
    where, is_creep = _commit(study, target), span in history.creeps
    if is_creep and (suspect := history.suspect(span)):
        at = suspect.change.target
        where = f"Between {_hash(study, baseline)} and {_hash(study, target)}, perhaps at {_commit(study, at)}"
        remarks.append(f"No commit is confirmed as a step, but {_hash(study, at)} accounts for most of the change.")
    elif is_creep:
        where = f"A creep from {_hash(study, baseline)} to {_hash(study, target)}"
        remarks.append(f"None of its {counted(len(span.between) + 1, 'commit')} shows it alone.")
    elif span.between:
        where = f"One of {len(span.between) + 1:,} commits from {_hash(study, span.between[0])} to {where}"
        untimed = some(_commit(study, name) for name in span.between)
        remarks.append(f"The step lies somewhere in that stretch, since {untimed} could not be timed.")
    if pair.doubt:
        remarks.append(pair.doubt.sentence)
    elif unlike := other_job(study, *map(Side, span.sides, like_runs(study, baseline, target))):
        remarks.append(f"The job may have changed: {unlike.reason}.")
    return Finding(where, pair.total, history.commits.index(baseline), history.commits.index(target), is_creep, remarks)


def _notes(study: Study, history: History) -> Iterator[str]:
    def having(outcome: str) -> list[Change]:
        return [span.change for span in history.links if span.outcome == outcome]

    if whole := history.whole:
        programs = counted(len({program(study, name) for name in history.timed}), "program")
        yield (
            f"From {_hash(study, whole.baseline)} to {_hash(study, whole.target)}: {finding(whole)}. "
            f"The {len(history.timed):,} commits that were timed amount to {programs}."
        )
    if having("unreplicated"):
        yield f"With under {FEWEST_RUNS} runs per commit, a step cannot be distinguished from noise."
    suspects = [f"{_hash(study, row.target)} ({finding(row)})" for row in having("unconfirmed")]
    suspects += [
        f"{_hash(study, span.sides[0])} to {_hash(study, span.sides[1])} ({finding(span.change)})"
        for span in history.stretches
        if span.outcome == "unconfirmed"
    ]
    if suspects:
        yield f"Unconfirmed, since among so many commits it may be chance: {some(suspects)}."
    if unsettled := having("inconclusive"):
        ends = [max(row.high, 1 / row.low) for row in unsettled if row.low and row.high]
        hidden = f", and may hide a step of up to {ratio(max(ends))}" if ends else ""
        stops = why_stopped(unsettled)
        yield f"{counted(len(unsettled), 'commit')} {'are' if unsettled[1:] else 'is'} inconclusive{hidden}.{stops}"
    if (suspects or unsettled) and not any(study.variants[name].declared.auto_repeats for name in history.timed):
        yield "`repeats: auto` adds runs where they may settle a verdict."
