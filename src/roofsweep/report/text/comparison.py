"""One comparison, its metrics and the gate's outcome, for people to read."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.text import Text

from roofsweep.analysis.compare.changes import TOTAL, Change
from roofsweep.analysis.compare.differences import Difference, Differences
from roofsweep.analysis.compare.wording import statistic, verdict_word
from roofsweep.model import Scalar
from roofsweep.names import labels
from roofsweep.report.text.blocks import Block, Grid, Heading, Items, Paragraph
from roofsweep.report.text.tables import plain
from roofsweep.units import MISSING, counted, cut, duration, interval, number, prefixed, ratio
from roofsweep.views.comparison import ComparisonSummary
from roofsweep.views.edit import EditSummary
from roofsweep.views.overview import GateSummary

# With these the Markdown stays within the 65,536 characters of a pull-request comment.
SECTION_LINES = 12
COMMENT_METRICS = 120

_STYLES = {"faster": "green", "better": "green", "slower": "red", "worse": "red", "inconclusive": "yellow"}
_LONGEST_VALUE = 40


def styled(text: str, verdict: str | None) -> Text:
    return Text(text, style=_STYLES.get(verdict or "", ""))


def verdict_cells(row: Change) -> dict[str, str | Text]:
    return {
        "speed-up": "" if row.withheld else ratio(row.speedup),
        "95% interval": interval(row.low, row.high) if row.low and not row.withheld else "",
        "verdict": styled(verdict_word(row), row.verdict),
    }


def comparison_blocks(view: ComparisonSummary, most_lines: int | None) -> Iterator[Block]:
    yield Heading(view.headline)
    if view.rows:
        cells = [_cells(row, view.noun, len(view.rows) > 2) for row in view.rows]
        yield Grid(cells, ("launches", "baseline", "target", "speed-up", "change per run"))
        yield Paragraph(view.footnote)
    yield from _sections(view.sections, most_lines)


def edit_blocks(view: EditSummary, most_lines: int | None) -> Iterator[Block]:
    yield Heading(view.headline)
    if view.rows:
        yield Grid(list(map(_edit_cells, view.rows)), ("previous", "now", "speed-up"))
        yield Paragraph(view.footnote)
    yield from _sections(view.sections, most_lines)


def _edit_cells(row: Change) -> dict[str, str | Text]:
    old, new = row.shown
    what = statistic(row) if row.statistic else ""
    return {"variant": Text(plain(row.target)), "of": what, "previous": old, "now": new, **verdict_cells(row)}


def _sections(sections: dict[str, list[str]], most_lines: int | None) -> Iterator[Block]:
    for title, lines in sections.items():
        yield Heading(title)
        yield Items(lines, most_lines or len(lines))


def metric_blocks(found: Differences, most: int | None = None) -> Iterator[Block]:
    """With `most`, shows only the pinned metrics and those that moved most."""
    rows = found.rows
    if most and len(rows) > most:
        by_move = sorted(range(len(rows)), key=lambda at: (not rows[at].pinned, -_size(rows[at])))
        rows = [rows[at] for at in sorted(by_move[:most])]
    short = labels(row.baseline_kernel for row in rows)
    for (kernel, label, old), own in groupby(rows, key=lambda row: (row.kernel, row.label, row.baseline_kernel)):
        yield Heading(f"Metrics of {label}" + (f", against {short[old]}" if old and old != kernel else ""))
        yield Grid(list(_metric_cells(list(own))), ("baseline", "target", "difference", "percent"))
    notes = list(found.warnings)
    if found.hidden:
        notes.append(f"The threshold hides {counted(found.hidden, 'metric')}.")
    elif not found.rows:
        notes.append("The two sides have no metric in common.")
    if len(rows) < len(found.rows):
        notes.append(f"--format csv has {counted(len(found.rows) - len(rows), 'more metric')}.")
    if notes:
        yield Paragraph(" ".join(notes))


def gate_blocks(view: GateSummary) -> Iterator[Block]:
    yield Heading(view.title, {None: "", 0: "green"}.get(view.exit_status, "red"))
    if view.lines:
        yield Items(view.lines)


def _cells(row: Change, noun: str, with_change: bool) -> dict[str, str | Text]:
    """The two times are those from which the speed-up is computed."""
    counts = dict.fromkeys(number(count) for count in (row.baseline_launches, row.target_launches) if count)
    old, new = row.shown
    is_part = with_change and row.kernel != TOTAL and row.withheld not in ("failed", "time is missing")
    return {
        noun: row.label,
        "launches": " to ".join(counts),
        "of": statistic(row),
        "baseline": old,
        "target": new,
        **verdict_cells(row),
        "change per run": _signed(-row.saved_ns, duration(-row.saved_ns or 0)) if is_part else "",
    }


def _size(row: Difference) -> float:
    return abs(row.percent) if row.percent is not None else 100 if row.baseline != row.target else 0


def _metric_cells(rows: Sequence[Difference]) -> Iterator[dict[str, str | Text]]:
    """Each section opens with a row that names it."""
    sections = defaultdict(list)
    for row in rows:
        path = ["Pinned"] if row.pinned else dict.fromkeys(filter(None, (row.section, row.subsection)))
        cells: dict[str, str | Text] = {
            "metric": f"{row.metric} ({row.unit})" if row.unit else row.metric,
            "baseline": _statistics(row.baseline, row.baseline_min, row.baseline_max),
            "target": _statistics(row.target, row.target_min, row.target_max),
            "difference": styled(_signed(row.difference, prefixed(row.difference)), row.change),
            "percent": styled(
                MISSING if row.percent is None else _signed(row.percent, f"{row.percent:,.1f}%"), row.change
            ),
            "change": styled(row.change or "", row.change),
        }
        sections[" / ".join(path)].append(cells)
    for section, own in sections.items():
        yield dict.fromkeys(own[0], "") | {"metric": Text(plain(section).upper(), style="bold")}
        yield from own


def _statistics(value: Scalar | None, low: float | None, high: float | None) -> str:
    if isinstance(value, str):
        return cut(value, _LONGEST_VALUE)
    return prefixed(value) + (f" ({prefixed(low)} to {prefixed(high)})" if low != high else "")


def _signed(value: float | None, text: str) -> str:
    return f"+{text}" if value and value > 0 else text
