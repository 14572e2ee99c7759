"""Which runs a variant has: those that its keys or the results so far ask for, and all that are stored."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from roofsweep.files import read_json
from roofsweep.model import BEFORE_FINAL
from roofsweep.profilers import collector_class
from roofsweep.runner.spec import REPLACED, SPEC_NAME, Task
from roofsweep.study import matrix
from roofsweep.study.plan import STALE_MARK, Plan
from roofsweep.study.planned_variant import PlannedVariant
from roofsweep.study.repeats import first_runs
from roofsweep.study.runs import CONFINED_PREFIX, RunTasks
from roofsweep.study.schema import CounterKeys, RepeatKeys
from roofsweep.study.sweep import Workload

DEFAULT_REPEATS = 5


class RunPlanner:
    """`known` holds the ids of the runs that are stored, or set aside and may come back."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._sweep = plan, plan.origin.sweep
        self._points, self._choices = plan.origin.points, plan.origin.choices
        self.known = plan.stored.keys() | _shelved_runs(plan.folder)
        self._confined = defaultdict(list)
        for own in sorted(plan.stored):
            self._confined[own[:CONFINED_PREFIX]].append(own)

    def runs(self, variant: PlannedVariant, workload: Workload, point: matrix.Point, own: RunTasks) -> list[Task]:
        """The timing runs in order, then the counter runs. Every stored one counts, wanted or not."""
        wanted = self._timing_runs_wanted(variant, workload, point)
        runs = self._series(own, 0, wanted) if wanted else []
        if 1 < len(runs) < BEFORE_FINAL:
            runs += self._series(own, BEFORE_FINAL, self._choices.finals.get(variant.name, 0))
        if collector_class(str(workload.keys.profiler and workload.keys.profiler.name)).has_counters:
            runs += self._counter_runs(variant, workload, own, [run.id for run in runs[:wanted]])
        return runs

    def _series(self, own: RunTasks, before: int, wanted: int) -> list[Task]:
        runs: list[Task] = []
        for number in count(1):
            run = own.timing_id(before + number, self._plan.taken_by)
            if number > wanted and run not in self.known:
                break
            runs.append(own.task(run, "timing", before + number, [earlier.id for earlier in runs[:wanted]]))
        self._plan.wanted.update(run.id for run in runs[:wanted])
        return runs

    def _timing_runs_wanted(self, variant: PlannedVariant, workload: Workload, point: matrix.Point) -> int:
        repeats, is_gated = workload.keys.repeats, self._plan.settings.compare.gate
        if repeats is None:
            is_search = self._points.is_searched or (self._sweep.budget and self._sweep.budget.variants)
            repeats = RepeatKeys() if is_gated or is_search else DEFAULT_REPEATS
        if isinstance(repeats, int):
            return repeats
        variant.auto_repeats = repeats.bounds
        rivals = self._points.total if self._points.is_searched else self._rivals[self._problem_of(point)]
        rivals = 2 if self._points.ranges else rivals  # every commit counts, so none can be dropped
        return max(first_runs(repeats.bounds, rivals, is_gated), self._choices.runs.get(variant.name, 0))

    @cached_property
    def _rivals(self) -> Counter[tuple[str | None, ...]]:
        return Counter(self._problem_of(self._points[pick][1]) for pick in self._points)

    def _problem_of(self, point: matrix.Point) -> tuple[str | None, ...]:
        return tuple(point[name].written if name in point else None for name in self._plan.settings.problem)

    def _counter_runs(
        self, variant: PlannedVariant, workload: Workload, own: RunTasks, timing: list[str]
    ) -> list[Task]:
        keys, whole = workload.keys.counters or "all", own.counters_id()
        if isinstance(keys, CounterKeys):
            variant.best_counters, variant.top_counters = keys.best, keys.top
        chosen = self._choices.counters.get(variant.name, [])
        if keys == "all" or chosen is None:
            self._plan.wanted.add(whole)
            return [own.task(whole, "counters", 1, timing)]
        selections = {run: self._stored_selection(run) for run in self._confined.get(own.confined_prefix(), ())}
        if chosen:
            run, selections[run] = own.confined_to(chosen)
            self._plan.wanted.add(run)
        parts = [
            replace(own.task(run, "counters", 1, timing), selection=s) for run, s in sorted(selections.items()) if s
        ]
        return [own.task(whole, "counters", 1, timing)] * (whole in self.known) + parts

    def _stored_selection(self, run: str) -> dict[str, Any] | None:
        try:
            return dict(read_json(self._plan.folder / self._plan.stored[run] / SPEC_NAME)["selection"])
        except (OSError, ValueError, KeyError):
            return None


def _shelved_runs(folder: Path) -> set[str]:
    """The ids of the runs that were set aside for their fingerprint, and may come back."""
    return {run.name.rsplit(".", 2)[0].rpartition("-")[2] for run in folder.glob(f"{REPLACED}/*{STALE_MARK}")}
