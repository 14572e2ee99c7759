"""Where the `last` launches begin, or the first few end, from a run that only timed them. Standard library only.

ncu cannot count from the end, and replays each launch of a counter run dozens of times. A program need not launch the
same twice (an autotuner goes by the clock), so the counter run skips a number of launches, takes all the rest, and is
checked afterwards.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from roofsweep.profilers.ncu.formats.container import ListedLaunch, read_session
from roofsweep.profilers.ncu.formats.nvtx import ranges_of, selected_groups
from roofsweep.selection import Selection


class Census(NamedTuple):
    """`needed` has the launches of each kernel in each context that the reader must find, `skip` included.

    They come after the first `skipped` launches, and within the first `enough`, if that is fewer than all.
    """

    skipped: int
    needed: dict[tuple[int | None, str], int]
    enough: int | None = None

    def is_met_by(self, report: Path, selection: Selection) -> bool:
        found = _groups(_entries(report), selection)
        return all(len(found.get(key, ())) >= count for key, count in self.needed.items())


def take(report: Path, selection: Selection) -> Census:
    entries = _entries(report)
    most = selection.skip + (selection.last or 0)
    tails = {key: group[-most:] for key, group in _groups(entries, selection).items() if len(group) > selection.skip}
    # Processes run side by side, so their launches have no fixed order.
    is_ordered = len({entry.process for entry in entries}) == 1
    skipped = min((tail[0] for tail in tails.values()), default=0) if is_ordered else 0
    return Census(skipped, {key: len(tail) for key, tail in tails.items()})


def take_first(report: Path, selection: Selection) -> Census:
    entries = _entries(report)
    groups, most = _groups(entries, selection), selection.skip + (selection.count or 0)
    late = [True] * len(entries)
    # The reader, too, passes over `skip_ranges` where the report does not tell one range from the next.
    if selection.skip_ranges and all(each.instance for entry in entries for each in entry.ranges):
        late = ranges_of(entry.ranges for entry in entries).selected(selection)
    ends = {key: kept[:most][-1] for key, group in groups.items() if (kept := [at for at in group if late[at]])}
    enough = max(ends.values(), default=len(entries)) + 1
    is_useful = enough < len(entries) and len({entry.process for entry in entries}) == 1
    return Census(0, {key: groups[key].index(end) + 1 for key, end in ends.items()}, enough if is_useful else None)


def _entries(report: Path) -> list[ListedLaunch]:
    return read_session(report, contexts=True).entries if report.exists() else []


def _groups(entries: Sequence[ListedLaunch], selection: Selection) -> dict[tuple[int | None, str], list[int]]:
    """The reader counts on each device, of which a context has one."""
    groups: dict[tuple[int | None, str], list[int]] = {}
    for name, positions in selected_groups(entries, replace(selection, skip=0, last=None)).items():
        for position in positions:
            groups.setdefault((entries[position].context, name), []).append(position)
    return groups
