"""A range's commits in order, and what changed along them."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from roofsweep.report.text.blocks import Block, Grid, Items, Paragraph
from roofsweep.report.text.comparison import styled
from roofsweep.report.text.tables import plain
from roofsweep.study.settings import Objective
from roofsweep.units import counted, cut, ratio, shown
from roofsweep.views.steps import CommitRow, Folded, RangeAnswer

_MOST_LINES = 3
_MOST_ROWS = 24
_MOST_ROWS_OF_SEVERAL = 8
_LONGEST_SUBJECT = 26  # so that a row fits in 80 columns


def range_blocks(lines: Sequence[RangeAnswer], goal: Objective, score_header: str) -> Iterator[Block]:
    """Where not all of a problem's lines fit, those with findings come first."""
    listed = sorted(lines, key=lambda line: not line.findings)[:_MOST_LINES]
    most = _MOST_ROWS_OF_SEVERAL if lines[1:] or lines[0].problem else _MOST_ROWS
    for line in listed:
        if lines[1:]:
            yield Paragraph(f"{line.name}:")
        rows = [_cells(row, goal, score_header) for row in line.in_brief(most)]
        yield Grid([dict.fromkeys(rows[0], "") | row for row in rows], (score_header, "speed-up", "over baseline"))
        yield from (Items(texts) for texts in ([one.in_full for one in line.findings], line.notes) if texts)
    if rest := len(lines) - len(listed):
        yield Paragraph(f"report.html has the commits of {counted(rest, 'more setting')}.")


def _cells(row: CommitRow | Folded, goal: Objective, score_header: str) -> dict[str, str | Text]:
    if isinstance(row, Folded):
        return {"commit": "…", "subject": Text(counted(row.commits, "commit"), style="dim")}
    speedup, against = (one and one.shown_speedup for one in (row.change, row.against))
    return {
        "commit": Text(plain(row.commit), style="bold" if row.is_notable else ""),
        "date": row.date,
        "subject": cut(row.subject, _LONGEST_SUBJECT),
        score_header: shown(row.place.score, goal.unit) if row.place.score else "",
        "speed-up": ratio(speedup) if speedup else "",
        "verdict": styled(row.verdict, row.verdict),
        "over baseline": ratio(against) if against else "",
    }
