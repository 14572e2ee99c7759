"""Letting the results so far choose what the next round measures: a search first, then repeats, then counters."""

import math
from collections.abc import Iterator
from heapq import heapify, heappop, heappush
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roofsweep.analysis.compare.ranking import contests
from roofsweep.analysis.rounds.counters import wanted_counters
from roofsweep.analysis.rounds.repeats import wanted_finals, wanted_runs
from roofsweep.analysis.rounds.search import next_picks
from roofsweep.store.read import Study
from roofsweep.store.variants import NOT_RUN
from roofsweep.study.matrix import MOST_VARIANTS
from roofsweep.study.plan import Plan
from roofsweep.study.points import Pick
from roofsweep.study.spending import SEARCHING_SHARE
from roofsweep.units import counted

_MOST_FAILURES_ALONE = 60


class _Field(NamedTuple):
    """The points of one workload at one problem, which one model searches."""

    workload: int
    indexes: NDArray[np.intp]
    features: NDArray[np.float32]


class Chooser:
    def __init__(self) -> None:
        self._fields: list[_Field] | None = None

    def choose(self, plan: Plan, study: Study, seconds: float) -> str | None:
        """Adds to the plan's choices. Returns the news, which may be empty, or None if it added nothing.

        `seconds` have been spent on measuring.
        """
        choices = plan.origin.choices
        if plan.settings.search and (picks := self._picks(plan, study, seconds)):
            choices.picked |= choices.batch | picks
            choices.batch = picks
            return f"Trying {counted(len(picks), 'more variant')} ({len(plan.variants):,} tried so far)."
        if runs := {name: n for name, n in wanted_runs(study).items() if n > choices.runs.get(name, 0)}:
            choices.runs |= runs
            # A variant that a stopped study never reached still lacks its first runs, which is no repeat.
            repeated = sum(not study.variants[name].disqualified for name in runs)
            return f"Repeating {counted(repeated, 'variant')} to settle the answer." if repeated else ""
        if finals := {name: n for name, n in wanted_finals(study).items() if n > choices.finals.get(name, 0)}:
            choices.finals |= finals
            return f"Timing {counted(len(finals), 'finalist')} again, so that lucky runs in the race do not count."
        if counters := {name: own for name, own in wanted_counters(study).items() if name not in choices.counters}:
            choices.counters |= counters
            return f"Collecting counters for {counted(len(counters), 'variant')}."
        return None

    def _picks(self, plan: Plan, study: Study, seconds: float) -> set[Pick]:
        budget, search, choices = plan.origin.sweep.budget, plan.settings.search, plan.origin.choices
        costs = _costs(plan, study)
        if not budget or not search or search.cut_short or choices.runs or choices.finals or _is_broken(study, costs):
            return set()
        left = (budget.variants or MOST_VARIANTS) - len(costs)
        if budget.time and seconds:
            left = min(left, math.ceil((SEARCHING_SHARE * budget.time - seconds) / seconds * len(costs)))
        self._fields = self._fields or list(_fields(plan))
        tried = [_tried(field, costs) for field in self._fields]
        shares = _shares(left, list(map(len, tried)), [len(field.indexes) for field in self._fields])
        return {
            (field.workload, int(field.indexes[row]))
            for field, own, share in zip(self._fields, tried, shares, strict=True)
            if share
            for row in next_picks(field.features, own, share, search.seed)
        }


def _costs(plan: Plan, study: Study) -> dict[Pick, float | None]:
    is_higher_better = study.settings.goal.is_higher_better
    scores = {place.variant: place.score for contest in contests(study) for place in contest.places}
    costs = {name: 1 / score if is_higher_better else score for name, score in scores.items() if score}
    return {plan.picks[variant.name]: costs.get(variant.name) for variant in plan.variants}


def _is_broken(study: Study, costs: dict[Pick, float | None]) -> bool:
    """Jobs are lost or stopped, or nothing works: more picks would use up the budget and teach nothing."""
    is_unreached = any(v.failure and v.failure.stage == NOT_RUN for v in study.variants.values())
    return is_unreached or (len(costs) >= _MOST_FAILURES_ALONE and not any(costs.values()))


def _fields(plan: Plan) -> Iterator[_Field]:
    for number, space in enumerate(plan.origin.points.spaces):
        names = [name for name in plan.settings.problem if name in space.point(0)]
        problems = np.zeros(len(space), dtype=np.intp)
        for values, cells in map(space.column, names):
            first_of = {value: place for place, value in reversed(list(enumerate(values)))}
            problems = problems * len(values) + np.array([first_of[value] for value in values])[cells]
        features, order = space.features(), np.argsort(problems, kind="stable")
        for indexes in np.split(order, np.flatnonzero(np.diff(problems[order])) + 1):
            yield _Field(number, indexes, features[indexes])


def _tried(field: _Field, costs: dict[Pick, float | None]) -> dict[int, float | None]:
    own = {index: cost for (workload, index), cost in costs.items() if workload == field.workload}
    rows = np.searchsorted(field.indexes, list(own)).clip(max=len(field.indexes) - 1).tolist()
    return {row: own[index] for row, index in zip(rows, own, strict=True) if field.indexes[row] == index}


def _shares(left: int, tried: list[int], sizes: list[int]) -> list[int]:
    """Each further pick goes to the field that has had fewest, unless that is used up."""
    shares = [0] * len(sizes)
    waiting = [(count, number) for number, count in enumerate(tried) if count < sizes[number]]
    heapify(waiting)
    while waiting and (left := left - 1) >= 0:
        count, number = heappop(waiting)
        shares[number] += 1
        if count + 1 < sizes[number]:
            heappush(waiting, (count + 1, number))
    return shares
