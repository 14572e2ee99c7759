"""What `plan` and `run` say of stored results: which no longer hold and why, and how old the rest are."""

import time
from collections import defaultdict
from collections.abc import Iterator

from roofsweep.study.jobs import Pending
from roofsweep.study.plan import Plan
from roofsweep.study.superseded import superseded
from roofsweep.units import counted, some

_MOST_LINES = 20
_SPANS = (("day", 86400), ("hour", 3600), ("minute", 60))


def changes(plan: Plan, pending: Pending, with_edits: bool = True) -> Iterator[str]:
    fresh = pending.freshness
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for variant, changed in superseded(plan).items() if with_edits else ():
        groups[some(changed), "is measured again"].append(variant)
    for task in fresh.stale_results:
        if task.id not in fresh.revived:
            then = {"check": "is checked again", "roofs": "has its roofs measured again"}.get(task.stage)
            waits = "is built again, and measured again unless the program is the same"
            then = then or (waits if task.id in fresh.awaiting_build else "is measured again")
            groups[some(fresh.stale[task.id]), then].append(task.variant)
    for (what, then), variants in list(groups.items())[:_MOST_LINES]:
        who = f"each of {_names(variants)}" if len(set(variants)) > 1 else variants[0]
        # A file's name need not be valid text.
        yield f"Changed: {what.encode(errors='replace').decode()}. So {who} {then}."
    if len(groups) > _MOST_LINES:
        yield f"And {counted(len(groups) - _MOST_LINES, 'more change')}."
    if revived := [plan.tasks[own].variant for own in fresh.revived if plan.tasks[own].stage == "profile"]:
        yield f"Kept, since the program is the same again: {counted(len(revived), 'run')} of {_names(revived)}."


def age(pending: Pending) -> str:
    """A sentence to follow "Nothing to do", or nothing for a study that only reads reports."""
    times = [own.when for own in pending.freshness.stored.values() if own.task.stage == "profile"]
    if not times:
        return ""
    newest, oldest = _ago(max(times)), _ago(min(times))
    when = f"{newest} ago" if newest == oldest else f"between {newest} and {oldest} ago"
    return f" The runs were measured {when}: --again '*' measures them afresh."


def _ago(moment: float) -> str:
    seconds = time.time() - moment
    return next((counted(int(seconds // span), unit) for unit, span in _SPANS if seconds >= span), "under a minute")


def _names(variants: list[str]) -> str:
    return some(f"'{name}'" if "," in name else name for name in variants)
