"""The step that all readers share: from a file's launches to the kernels that count.

A reader gives a launch that was not timed the duration UNTIMED. A duration of 0 is one below the timer's step.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from roofsweep.errors import ReportError
from roofsweep.model import Launch, Profile
from roofsweep.profilers.ranges import Ranges
from roofsweep.selection import Selection

UNTIMED = math.nan
NO_LAUNCHES = "no kernel launches"
"""In the refusal of every timer that saw no kernel at all. A stored failure keeps only its words to be known by."""


class IdleError(ReportError):
    """No selected kernel ran, so no time is lost. That is allowed for some of a run's ranks."""


@dataclass
class Kept:
    """`positions` are those of the timed launches that count, by kernel, and `failed` counts the untimed ones.

    `unlimited` and `range_ns` hold each kernel's fields of those names, where it has them.
    """

    positions: dict[str, list[int]] = field(default_factory=dict)
    failed: int = 0
    unlimited: dict[str, Launch] = field(default_factory=dict)
    range_ns: dict[str, dict[str, float]] = field(default_factory=dict)


def keep_launches(
    names: Sequence[str],
    launches: Sequence[Launch],
    selection: Selection,
    *,
    stopped: bool = False,
    ranges: Ranges | None = None,
) -> Kept:
    """Untimed launches keep their places in `skip` and `count`, so that those mean the same in every run.

    `stopped` tells that the profiler was to collect no more than `count` asks for.
    """
    ranges = ranges or Ranges((), [()] * len(launches))
    kept, groups = (
        Kept(),
        selection.after_skip(names, launches, ranges.selected(selection) if selection.range else None),
    )
    is_cut = stopped and any(len(group) >= (selection.count or math.inf) for group in groups.values())
    durations_ns = [launch.duration_ns for launch in launches]
    untimed = {at for at, ns in enumerate(durations_ns) if not 0 <= ns < math.inf}
    for name, group in groups.items():
        chosen = selection.limit(group)
        timed = [at for at in chosen if at not in untimed] if untimed else chosen
        kept.failed += sum(launches[at].launches or 1 for at in untimed.intersection(chosen)) if untimed else 0
        if timed:
            kept.positions[name] = timed
            if ranges.names:
                kept.range_ns[name] = ranges.time_by_range(
                    zip(timed, map(durations_ns.__getitem__, timed), strict=True)
                )
            if (selection.count or selection.last) and not is_cut:
                kept.unlimited[name] = total([launches[at] for at in group if at not in untimed])
    return kept


def require_launches(
    path: Path,
    names: Sequence[str],
    launches: Sequence[Launch],
    selection: Selection,
    *,
    stopped: bool = False,
    ranges: Ranges | None = None,
) -> Kept:
    """`keep_launches`, refusing a file in which nothing is left to show."""
    if not launches:
        raise IdleError(path, f"it holds {NO_LAUNCHES}. Profile again, and check that the program runs a kernel.")
    kept = keep_launches(names, launches, selection, stopped=stopped, ranges=ranges)
    if not kept.positions and not kept.failed:
        if selection.range and not (ranges and any(ranges.selected(selection))):
            raise IdleError(path, (ranges or Ranges((), ())).why_none(selection))
        found = ", ".join(name[:60] for name in list(dict.fromkeys(names))[:5])
        raise IdleError(
            path,
            f"no kernel matched: `kernels` leaves none of its {len(launches)} launches (of {found}). "
            "Loosen include, exclude or skip.",
        )
    if not any(launches[at].duration_ns > 0 for positions in kept.positions.values() for at in positions):
        raise ReportError(path, "every duration in it is zero or missing, so nothing was timed. Profile again.")
    return kept


def for_totals(selection: Selection, source: str, warnings: list[str]) -> Selection:
    """The part of `selection` that applies to kernels' totals. Adds a warning if a part does not."""
    if selection.limits_launches:
        warnings.append(
            f"{source} gives only each kernel's total, so `skip`, `count` and `last` were not applied: "
            "warm-up launches are included."
        )
    return replace(selection, skip=0, count=None, last=None)


def total(launches: Sequence[Launch]) -> Launch:
    counts = [launch.launches or 0 for launch in launches]
    return Launch(math.fsum(launch.duration_ns for launch in launches), launches=sum(counts) if all(counts) else None)


def mark_aborted(profiles: Sequence[Profile], evidence: str) -> None:
    """Marks all the ranks of a run, since the one that was cut short may have been the slowest."""
    for profile in profiles:
        profile.aborted = True
        profile.warnings.append(f"The profile ended early, so launches may be missing: {evidence}")
