"""A history for people: each trend's state, each change with what else changed then, and the gate."""

import math
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple, get_args

from roofsweep.analysis.history.causes import Commits, cause, other_changes
from roofsweep.analysis.history.steps import FEWEST_NIGHTS, Shift
from roofsweep.analysis.history.trends import Trend, interval_of, trends
from roofsweep.errors import StudyError, suggest
from roofsweep.store.history.read import History
from roofsweep.store.history.records import Night, Point
from roofsweep.study.settings import Objective
from roofsweep.units import counted, ratio, some
from roofsweep.views.commits import commit_name
from roofsweep.views.overview import GateSummary

State = Literal["regressed", "suspected", "accepted", "improved", "steady", "too new", "ended"]

_STATES: tuple[State, ...] = get_args(State)
_MOST_COMMITS = 50
# What a history stores in place of a failure's stage, in words.
_GAP_WORDS = {"no whole time": "part of its time is missing", "stale": "its runs are from an earlier night"}
_MOST_NIGHTS_DRAWN = 100_000


class NamedCommit(NamedTuple):
    hash: str
    subject: str


class TrendChange(NamedTuple):
    """`at` is a position among the trend's nights. It came between the nights `after` and `by`, whose commits are
    `good` and `bad`. `commits` are the first of the `commit_count` that git has between those."""

    kind: Literal["step", "creep"]
    at: int
    after: int
    by: int
    when: str
    slowdown: float
    finding: str
    cause: str | None
    good: str | None
    bad: str | None
    commits: list[NamedCommit]
    commit_count: int
    also: list[str]
    is_accepted: bool
    sentence: str


class TrendNights(NamedTuple):
    """A list for each fact, the oldest night first. `level` is the fitted one, where there is one."""

    date: list[str]
    value: list[float]
    low: list[float | None]
    high: list[float | None]
    level: list[float | None]
    commit: list[str | None]


class TrendView(NamedTuple):
    """`against` compares the last level with the baseline, in words.

    `nights` is None where a large history has no room.
    """

    name: str
    variant: str
    kernel: str | None
    device: str | None
    measure: str
    unit: str | None
    state: State
    night_count: int
    latest: float
    low: float | None
    high: float | None
    baseline: float
    slowdown: float
    against: str
    changes: list[TrendChange]
    nights: TrendNights | None


class HistoryView(NamedTuple):
    """The trends that need attention come first."""

    headline: str
    span: str
    trends: list[TrendView]
    gate: GateSummary | None


def history_view(
    history: History, variant: str = "*", tonight: Night | None = None, gated: bool = False
) -> HistoryView:
    """The gate judges one night, by default the latest, and so only that night's devices."""
    nights = history.nights
    if not nights:
        raise StudyError(f"{history.path} holds no night. `roofsweep track sweep.yaml` adds one.")
    tonight = tonight or nights[-1]
    every, telling = _with_states(history, tonight.threshold), _Telling(history)
    several = len({_device(trend) for trend, _ in every}) > 1
    views = [(trend, telling.trend(trend, state, several)) for trend, state in every]
    judged = [view for trend, view in views if trend.points[-1].night == tonight]
    shown = [view for _, view in views if _fits(view.variant, variant)]
    if every and not shown:
        raise _no_variant(history, variant)
    span = f"{counted(len(nights), 'night')}, {some(map(_day, (nights[0], nights[-1])), 'to')}"
    gaps = history.gaps(tonight)
    missing = some(f"{name} ({_GAP_WORDS.get(stage, stage)})" for name, stage in gaps.items())
    span += f". The last night has no time for {missing}" * bool(gaps)
    gate = _gate(judged, gaps, tonight) if tonight.gate or gated else None
    return HistoryView(_headline(shown, tonight.threshold), span, shown, gate)


def unaccepted(history: History, variant: str, device: str | None = None) -> list[Trend]:
    """The trends of these variants that are regressed or suspected."""
    every = _with_states(history, history.nights[-1].threshold) if history.nights else []
    if not any(_fits(trend.subject.variant, variant) for trend, _ in every):
        raise _no_variant(history, variant)
    devices = list(dict.fromkeys(filter(None, (_device(trend) for trend, _ in every))))
    if device and device not in devices:
        raise StudyError(f"{history.path} has no device '{device}'. {suggest(device, devices)}")
    return [
        trend
        for trend, state in every
        if state in ("regressed", "suspected") and _fits(trend.subject.variant, variant)
        if device in (None, _device(trend))
    ]


def _fits(name: str, wanted: str) -> bool:
    return wanted in (name, name.partition(",")[0]) or fnmatchcase(name, wanted)


def _no_variant(history: History, wanted: str) -> StudyError:
    names = [subject.variant for subject in history.labels]
    return StudyError(f"{history.path} has no variant '{wanted}'. {suggest(wanted, names)}")


def _with_states(history: History, threshold: float) -> list[tuple[Trend, State]]:
    every = trends(history, threshold)
    newest = {_device(t): t.points[-1].night for t in sorted(every, key=lambda trend: trend.points[-1].night.date)}
    gaps = {device: history.gaps(night) for device, night in newest.items()}
    found: list[tuple[Trend, State]] = []
    for trend in every:
        is_live = trend.points[-1].night == newest[_device(trend)] or trend.subject.variant in gaps[_device(trend)]
        found.append((trend, _state(trend) if is_live else "ended"))
    return sorted(found, key=lambda one: _STATES.index(one[1]))


def _state(trend: Trend) -> State:
    course = trend.course
    if course.is_regressed:
        return "regressed"
    if course.unconfirmed and course.unconfirmed > 0:
        return "accepted" if max(trend.accepted, default=0) > course.levels[-1].last else "suspected"
    if len(trend.points) < FEWEST_NIGHTS:
        return "too new"
    if course.shifts and course.shifts[-1].rise > 0 and _is_accepted(trend, course.shifts[-1]):
        return "accepted"
    return "improved" if _rise(trend) < -math.log1p(trend.points[-1].night.threshold) else "steady"


def _is_accepted(trend: Trend, shift: Shift) -> bool:
    return shift.rise > 0 and any(night >= shift.at for night in trend.accepted)


def _rise(trend: Trend) -> float:
    course = trend.course
    return course.levels[-1].mean + (0 if course.is_regressed else course.unconfirmed or 0) - course.baseline.mean


def _device(trend: Trend) -> str | None:
    return trend.subject.device or trend.host


def _day(night: Night) -> str:
    return night.date[:10]


def _in_words(trend: Trend, rise: float) -> str:
    words = ("worse", "better") if Objective(trend.subject.objective).is_printed else ("slower", "faster")
    factor = ratio(math.exp(abs(rise)))
    return "same" if factor == ratio(1) else f"{factor} {words[rise < 0]}"


class _Telling:
    def __init__(self, history: History) -> None:
        self._history, self._commits, self._room = history, Commits(history.path.parent), _MOST_NIGHTS_DRAWN

    def trend(self, trend: Trend, state: State, with_device: bool) -> TrendView:
        subject, goal, last = trend.subject, Objective(trend.subject.objective), trend.points[-1]
        name = subject.variant + f", kernel {trend.label}" * bool(subject.kernel)
        name += f" on {_device(trend) or 'an unnamed device'}" * with_device
        name += f" ({subject.objective})" * (state == "ended" and not subject.kernel)
        low, high = interval_of(last)
        is_drawn = not subject.kernel or bool(trend.course.shifts) or self._room > 0
        self._room -= len(trend.points)
        return TrendView(
            name,
            subject.variant,
            trend.label,
            _device(trend),
            goal.label,
            goal.unit,
            state,
            len(trend.points),
            last.value,
            low,
            high,
            math.exp(trend.sign * trend.course.baseline.mean),
            math.exp(_rise(trend)),
            "" if state == "too new" else _in_words(trend, _rise(trend)),
            [self._change(trend, shift, name) for shift in trend.course.shifts],
            _nights(trend) if is_drawn else None,
        )

    def _change(self, trend: Trend, shift: Shift, name: str) -> TrendChange:
        points = trend.points[shift.after : shift.by + 1]
        good, bad = points[0].setup.revision, points[-1].setup.revision
        commits = self._commits.between(good, bad) if good and bad and good != bad else []
        named = [NamedCommit(commit.hash, commit.subject) for commit in commits[:_MOST_COMMITS]]
        also = [*_code_change(good, bad, named, len(commits)), *other_changes(points)]
        when, why = _when(trend.points, shift), cause(self._history, trend, shift)
        finding, is_accepted = _in_words(trend, shift.rise), _is_accepted(trend, shift)
        sentence = f"{name}: {finding} {'in a step' if shift.kind == 'step' else 'gradually,'} {when}"
        sentence += " (accepted)" * is_accepted + f"; {why}" * bool(why)
        sentence += f". Changed then: {'; '.join(also)}." if also else ". No other change was recorded then."
        facts = (why, good, bad, named, len(commits), also, is_accepted, sentence)
        return TrendChange(shift.kind, shift.at, shift.after, shift.by, when, math.exp(shift.rise), finding, *facts)


def _when(points: Sequence[Point], shift: Shift) -> str:
    after, first, likely, last = (_day(points[at].night) for at in (shift.after, shift.after + 1, shift.at, shift.by))
    if shift.kind == "creep":
        return f"from about {after} to {last}"
    return f"on {likely}" if first == last else f"about {likely} ({first} to {last})"


def _code_change(good: str | None, bad: str | None, commits: Sequence[NamedCommit], count: int) -> list[str]:
    if not good or not bad or good == bad:
        return []
    span, named = f"{good[:7]}..{bad[:7]}", [commit_name(commit.hash[:7], commit.subject) for commit in commits]
    if count == 1:
        return [f"commit {named[0]}"]
    if not count:
        return [f"commit {good[:7]} to {bad[:7]}"]
    return [f"{counted(count, 'commit')}, {span}" + f" ({some(named)})" * (count <= 3)]


def _nights(trend: Trend) -> TrendNights:
    levels: list[float | None] = [None] * len(trend.points)
    for one in trend.course.levels:
        levels[one.first : one.last + 1] = [_short(math.exp(trend.sign * one.mean))] * (one.last + 1 - one.first)
    intervals = [interval_of(point) for point in trend.points]
    return TrendNights(
        [point.night.date for point in trend.points],
        [_short(point.value) for point in trend.points],
        [low and _short(low) for low, _ in intervals],
        [high and _short(high) for _, high in intervals],
        levels,
        [point.setup.revision and point.setup.revision[:7] + "+" * bool(point.setup.dirty) for point in trend.points],
    )


def _short(value: float) -> float:
    return float(f"{value:.5g}")


def _headline(views: Sequence[TrendView], threshold: float) -> str:
    if not views:
        return "No variant has a time yet"
    first = views[0]
    others = {(view.variant, view.device) for view in views if view.state == first.state}
    more = f"; {counted(len(others) - 1, 'more variant')} regressed too" * (len(others) > 1)
    if first.state == "regressed":
        return f"{first.name} is {first.against} than its baseline{more}"
    if first.state == "suspected":
        return f"{first.name} has lately been {first.against}, which more nights may confirm"
    if first.state in ("too new", "ended"):
        return f"Too few nights for a trend, which needs {FEWEST_NIGHTS}"
    return f"No open regression beyond {100 * threshold:g}%"


def _gate(views: Sequence[TrendView], gaps: dict[str, str], night: Night) -> GateSummary:
    regressed = [view for view in views if view.state == "regressed"]
    suspected = [view for view in views if view.state == "suspected"]
    lines = [f"{view.name} is {view.against} than its baseline." for view in regressed]
    if regressed:
        cure = f"`roofsweep history DIR --accept {shlex.quote(regressed[0].variant)}`"
        lines[0] += f" Fix it, or accept it with {cure}."
    lines += [f"{some(gaps)} gave no time on the last night."] * bool(gaps)
    lines += [f"{view.name} has lately been {view.against}, which is not yet confirmed." for view in suspected]
    if new := [view.name for view in views if view.state == "too new"]:
        lines.append(f"Not judged before {FEWEST_NIGHTS} nights: {some(new)}.")
    if regressed:
        return GateSummary(3, f"History's gate: failed, with {counted(len(regressed), 'regression')}", lines)
    if gaps or (suspected and night.gate == "fail"):
        return GateSummary(1, "History's gate: failed, since a measurement is missing or gives no answer", lines)
    return GateSummary(0, "History's gate: passed", lines)
