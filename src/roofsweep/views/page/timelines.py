"""The Timeline view's parts: each variant's activity, and the events of those whose events the study keeps."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple

from roofsweep.activity.records import Activity
from roofsweep.analysis.activity.advice import Remedy
from roofsweep.analysis.activity.choice import kept_runs
from roofsweep.analysis.activity.spans import CAUSES
from roofsweep.analysis.compare.baselines import baselines
from roofsweep.analysis.compare.timings import like_runs, matched
from roofsweep.analysis.kernel.times import kernel_times
from roofsweep.kept import Shelf, inputs_of
from roofsweep.store.read import Study
from roofsweep.views.activity import KEEP_EVENTS, ActivitySummary, Part, activity_summary
from roofsweep.views.page.events import timeline_part
from roofsweep.views.page.packing import named, packed

MOST_EVENT_BYTES = 10_000_000
"""Once the events in a page take this many bytes, those of further variants are left out."""

_MOST_FOR_ALL_PAIRS = 8
_NO_ROOM = "To stay small, this page leaves its events out. `roofsweep export --format perfetto` writes them."

Colours = list[tuple[str, int]]
"""Kernels' labels, each with its place in a palette."""


class Beside(NamedTuple):
    """A variant that can be shown above another. Matched kernels have one colour."""

    baseline: str
    baseline_colours: Colours
    target_colours: Colours


class GapRow(NamedTuple):
    start_ns: int
    duration_ns: int
    key: str
    cause: str
    around: str | None


class RankRow(NamedTuple):
    rank: int
    device: str | None
    launches: int
    span_ns: int
    busy_ns: int
    compute_ns: int
    idle_ns: int
    copy_ns: int | None


class ActivityPart(NamedTuple):
    """An `ActivitySummary`. Where the page lacks the variant's events, `why_no_events` says how to get them."""

    sentence: str
    span_ns: int
    parts: list[Part]
    notes: list[str]
    advice: list[Remedy]
    gaps: list[GapRow]
    ranks: list[RankRow]
    why_no_events: str | None
    colours: Colours
    beside: list[Beside]


class TimelineIndex(NamedTuple):
    """`kept` are the variants whose events the page has."""

    kept: list[str]


def timeline_parts(study: Study, ids: Mapping[str, int], by_claim: Sequence[str], shelf: Shelf) -> dict[str, str]:
    """The packed parts, by name. A study without timestamps has none."""
    parts, kept, room = {}, [], MOST_EVENT_BYTES
    for name in (name for name in by_claim if name in kept_runs(study) and activity_summary(study, name)):
        if room > 0:
            parts[f"timeline-{ids[name]}"] = part = packed(named(timeline_part(study, name, kept_runs(study)[name])))
            kept.append(name)
            room -= len(part)
    for name in by_claim:
        make = partial(_packed_activity, study, name, kept)
        # One with events is shown beside others, so it depends on them too.
        if activity := make() if name in kept_runs(study) else shelf.get(["activity", inputs_of(study, name)], make):
            parts[f"activity-{ids[name]}"] = activity
    return {"timelines": packed(named(TimelineIndex(kept))), **parts} if parts else {}


def _packed_activity(study: Study, variant: str, kept: list[str]) -> str | None:
    summary = activity_summary(study, variant)
    return packed(named(_activity(study, summary, kept))) if summary else None


def _activity(study: Study, summary: ActivitySummary, kept: list[str]) -> ActivityPart:
    name, own = summary.variant, summary.slowest
    is_kept = name in kept
    others = kept if len(kept) <= _MOST_FOR_ALL_PAIRS else [one for one in kept if one == baselines(study).get(name)]
    why = _NO_ROOM if name in kept_runs(study) else f"The study has no timeline of this variant. {KEEP_EVENTS}"
    gaps = own.gaps if own.has_host else []
    return ActivityPart(
        sentence=summary.sentence,
        span_ns=own.span_ns,
        parts=summary.parts,
        notes=summary.notes,
        advice=summary.advice,
        gaps=[GapRow(gap.start_ns, gap.duration_ns, gap.cause, CAUSES[gap.cause], gap.around) for gap in gaps],
        ranks=list(map(_rank, summary.ranks)),
        why_no_events=None if is_kept else why,
        colours=_by_label(study, _places(study, name)) if is_kept else [],
        beside=[_beside(study, other, name) for other in others if is_kept and other != name],
    )


def _rank(own: Activity) -> RankRow:
    return RankRow._make(getattr(own, field) for field in RankRow._fields)


def _places(study: Study, variant: str) -> dict[str, int]:
    """Each kernel's position in the Summary, by its full name."""
    return {row.kernel: place for place, row in enumerate(kernel_times(study, variant))}


def _by_label(study: Study, places: Mapping[str, int]) -> Colours:
    return [(study.labels[name], place) for name, place in places.items()]


def _beside(study: Study, baseline: str, target: str) -> Beside:
    """The target keeps its own colours, and a kernel that only the baseline has gets an unused colour."""
    old: dict[str, int] = {}
    new = _places(study, target)
    unused = count(len(new))
    for match in matched(study, *like_runs(study, baseline, target)).matches:
        places = [new[name] for name in match.target if name in new]
        place = min(places) if places else next(unused)
        old |= dict.fromkeys(match.baseline, place)
        new |= dict.fromkeys(match.target, place)
    return Beside(baseline, _by_label(study, old), _by_label(study, new))
