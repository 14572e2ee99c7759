"""Where a variant's span goes, in a terminal or in Markdown."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from roofsweep.activity.records import Gap
from roofsweep.analysis.activity.spans import CAUSES, short_place
from roofsweep.report.text.blocks import Block, Grid, Heading, Items, Paragraph
from roofsweep.report.text.tables import plain
from roofsweep.units import duration, percent, some
from roofsweep.views.activity import ActivitySummary

_MOST_GAPS = 3
_NOTABLE_IDLING = 0.1


def activity_blocks(view: ActivitySummary) -> Iterator[Block]:
    yield Heading(f"Activity of {view.variant}")
    yield Paragraph(view.sentence)
    lines = [*view.notes, *(remedy.sentence for remedy in view.advice)]
    if view.slowest.has_host and view.slowest.idle_share >= _NOTABLE_IDLING:
        rows = [{"part of the span": p.label, "time": duration(p.ns), "share": percent(p.pct)} for p in view.parts]
        yield Grid([dict(row) for row in rows], right=("time", "share"))
        lines.insert(0, _longest_gaps(view.slowest.gaps[:_MOST_GAPS]))
    if lines:
        yield Items(lines)


def _longest_gaps(gaps: Sequence[Gap]) -> str:
    alike = defaultdict(list)
    for gap in gaps:
        where = f" in {plain(str(short_place(gap.around)))}" if gap.around else ""
        alike[CAUSES[gap.cause] + where].append(duration(gap.duration_ns))
    return f"The longest gaps: {'; '.join(f'{some(times)} of {what}' for what, times in alike.items())}."
