"""Measuring time: what the stored runs took, and what `budget: {time}` leaves."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace

from roofsweep.files import read_json
from roofsweep.runner.spec import OUT_OF_TIME, RESULT_NAME, Outcome
from roofsweep.study.plan import Plan
from roofsweep.units import roughly

SEARCHING_SHARE = 0.8
"""The share of a time budget for searching. The rest is for repeats of the best, which are needed to name a winner."""


def seconds_of(plan: Plan, runs: Iterable[str]) -> dict[str, float]:
    found = {}
    for run in runs:
        with suppress(OSError, ValueError, KeyError):
            found[run] = float(read_json(plan.folder / plan.stored[run] / RESULT_NAME)["seconds"])
    return found


def seconds_allowed(plan: Plan) -> float | None:
    """The measuring time that the budget leaves for this attempt."""
    budget = plan.origin.sweep.budget
    return budget.time - (plan.origin.choices.seconds_before or 0) if budget and budget.time else None


def keep_to_time(plan: Plan, todo: set[str], unusable: Collection[str], spent_now: float) -> set[str]:
    """Returns the runs for which no time is left. A variant with no run at all keeps its first, marked as not run."""
    budget, choices, search = plan.origin.sweep.budget, plan.origin.choices, plan.settings.search
    if not budget or not budget.time:
        return set()
    if choices.seconds_before is None:
        choices.seconds_before = sum(seconds_of(plan, plan.tasks.keys() - todo - set(unusable)).values())
        choices.seconds_before += sum(failure.seconds for failure in plan.given_up.values())
    spent = choices.seconds_before + spent_now
    if (
        search
        and spent >= SEARCHING_SHARE * budget.time
        and len(plan.variants) < min(search.points, budget.variants or search.points)
    ):
        plan.settings = replace(plan.settings, search=replace(search, cut_short=True))
    if spent < budget.time:
        return set()
    note = f"The time budget of {roughly(budget.time)} is used up, so runs may be missing. Raise it to go on from here."
    plan.settings = replace(plan.settings, warnings=[*plan.settings.warnings, note])
    late = {own for own in todo if plan.tasks[own].stage == "profile"}
    unreached = [variant for variant in plan.variants if variant.runs and all(run.id in late for run in variant.runs)]
    if search:
        baselines = {pair.baseline for pair in plan.pairs}
        left_out = {variant.name for variant in unreached} - baselines
        plan.variants = [variant for variant in plan.variants if variant.name not in left_out]
        plan.pairs = [pair for pair in plan.pairs if pair.target not in left_out]
    for variant in unreached:
        unfinished = [own for own in (variant.check, variant.runs[0].id) if own in todo]
        plan.given_up |= dict.fromkeys(map(str, unfinished), Outcome("not run", OUT_OF_TIME))
    return late - plan.given_up.keys()
