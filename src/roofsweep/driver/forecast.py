"""How many runs a plan may still take, and how long."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from roofsweep.profilers import collector_class
from roofsweep.runner.spec import Task
from roofsweep.study.matrix import MOST_VARIANTS
from roofsweep.study.plan import Plan
from roofsweep.study.planned_variant import PlannedVariant
from roofsweep.study.repeats import first_runs
from roofsweep.study.schema import RepeatKeys
from roofsweep.study.spending import seconds_allowed, seconds_of
from roofsweep.study.sweep import Workload
from roofsweep.units import counted, roughly

_MOST_READ = 500


def forecast(plan: Plan, due: Sequence[Task]) -> Iterator[str]:
    """`due` are the tasks of the next round."""
    least: Counter[str] = Counter(task.mode for task in due if task.stage == "profile")
    most = least + _at_most_later(plan)
    budget, allowed = plan.origin.sweep.budget, seconds_allowed(plan)
    if plan.settings.search and budget:
        unpicked = max(min(budget.variants or MOST_VARIANTS, plan.settings.search.points) - len(plan.variants), 0)
        spans = [
            _runs_per_pick(own, plan.settings.search.points)
            for own in plan.origin.sweep.workloads
            if not own.keys.report
        ]
        first = min((span[0] for span in spans), key=Counter.total, default=Counter())
        utmost = max((span[1] for span in spans), key=Counter.total, default=Counter())
        # A point may have its runs from a wider sweep.
        unmeasured = max(unpicked - len(plan.stored.keys() - plan.tasks.keys()), 0)
        least += Counter({mode: runs * unmeasured * (allowed is None) for mode, runs in first.items()})
        most += Counter({mode: runs * unpicked for mode, runs in utmost.items()})
        if unpicked:
            yield f"The search picks up to {counted(unpicked, 'more variant')} of {plan.settings.search.points:,}."
    if most != least:
        yield f"In all rounds: at least {least.total():,} and at most {counted(most.total(), 'run')}."
    if most and (each := _seconds_per_run(plan)):
        ends = [sum(runs * each.get(mode, max(each.values())) for mode, runs in end.items()) for end in (least, most)]
        low, high = (roughly(min(end, max(allowed, 0) if allowed is not None else math.inf)) for end in ends)
        span = f"about {high}" if low == high else f"{low} to {high}" if least else f"up to {high}"
        yield f"Judging by the runs so far, that is {span} of measuring."


def _runs_per_pick(workload: Workload, points: int) -> tuple[Counter[str], Counter[str]]:
    """The fewest and the most runs."""
    keys = workload.keys
    repeats = RepeatKeys() if keys.repeats is None else keys.repeats
    timing = (
        (repeats, repeats)
        if isinstance(repeats, int)
        else (first_runs(repeats.bounds, points, False), repeats.bounds[1])
    )
    is_counted = (keys.counters or "all") == "all" and collector_class(
        str(keys.profiler and keys.profiler.name)
    ).has_counters
    fewest, most = (Counter(timing=runs, counters=int(is_counted)) for runs in timing)
    return fewest, most


def _at_most_later(plan: Plan) -> Counter[str]:
    later: Counter[str] = Counter()
    problems = defaultdict(list)
    baselines = {pair.baseline for pair in plan.pairs}
    for variant in plan.variants:
        if variant.auto_repeats:
            later["timing"] += max(variant.auto_repeats[1] - _runs(variant, "timing"), 0)
        if variant.best_counters is not None or variant.top_counters:
            problems[tuple(variant.written.get(name) for name in plan.settings.problem)].append(variant)
    later["timing"] += _retakes(plan) if plan.settings.compare.gate else 0
    for rivals in problems.values():
        best = max(len(rivals) if own.best_counters is None else own.best_counters for own in rivals)
        chosen = best + sum(own.name in baselines for own in rivals)
        later["counters"] += chosen if plan.settings.search else min(chosen, len(rivals))
    return later


def _retakes(plan: Plan) -> int:
    """When one side of a gated pair gets a new run, the other side's stored run of that number is taken again."""
    variants = {variant.name: variant for variant in plan.variants}
    pairs = [(variants[pair.baseline], variants[pair.target]) for pair in plan.pairs if pair.baseline]
    targets = Counter(baseline.name for baseline, _ in pairs)
    retakes = 0
    for baseline, target in pairs:
        for old, new in ((baseline, target), (target, baseline)):
            # A baseline may get ahead of one target for the sake of another.
            may_lead = old.auto_repeats and targets[baseline.name] > 1
            ahead = max(_runs(old, "timing"), old.auto_repeats[1] if old.auto_repeats and may_lead else 0)
            retakes += max(min(ahead, new.auto_repeats[1]) - _runs(new, "timing"), 0) if new.auto_repeats else 0
    return retakes


def _runs(variant: PlannedVariant, mode: str) -> int:
    return sum(run.mode == mode and not run.alongside for run in variant.runs)


def _seconds_per_run(plan: Plan) -> dict[str, float]:
    """The mean for each mode. After an edit, the runs from before it are the best guide that there is."""
    own = [run for run in plan.stored if run in plan.tasks]
    by_mode = defaultdict(list)
    for run, seconds in seconds_of(plan, (own or list(plan.stored))[:_MOST_READ]).items():
        by_mode[plan.tasks[run].mode if own else "timing"].append(seconds)
    return {mode: fmean(seconds) for mode, seconds in by_mode.items()}
