"""A study's first screen, in the terminal and as summary.md."""

from collections.abc import Iterator
from pathlib import Path

from rich.console import RenderableType
from rich.text import Text

from roofsweep.report.text.blocks import Block, Grid, Heading, Items, Paragraph, for_markdown, for_terminal
from roofsweep.report.text.commits import range_blocks
from roofsweep.report.text.comparison import gate_blocks, verdict_cells
from roofsweep.report.text.tables import markdown_text, plain
from roofsweep.units import counted, duration, number, shown
from roofsweep.views.answer import Answer, Standing
from roofsweep.views.looks import without_problem
from roofsweep.views.overview import Overview

WARNINGS_ON_A_SCREEN = 12
_WARNINGS_IN_A_FILE = 200
_FIGURES = {
    "comparison": "Speed-up against the baseline",
    "sweep": "Ranking and sweep",
    "roofline": "Roofline",
    "speed-of-light": "Speed of light",
}


def terminal(view: Overview, folder: Path) -> RenderableType:
    """`folder` is the study's folder, for the paths of logs."""
    return for_terminal(_blocks(view, folder, WARNINGS_ON_A_SCREEN))


def markdown_screen(view: Overview, folder: Path) -> str:
    """The first screen as Markdown, for a notebook."""
    return for_markdown(_blocks(view, folder, WARNINGS_ON_A_SCREEN))


def markdown(view: Overview) -> str:
    """The text of summary.md, whose links and logs are relative to the study's folder."""
    figures = "".join(f"![{title}]({name}.png)\n\n" for name, title in _FIGURES.items())
    body = for_markdown(_blocks(view, Path(), _WARNINGS_IN_A_FILE))
    return (
        f"# {markdown_text(view.name)}\n\n{body}\n## Figures\n\n{figures}"
        "Each figure has its numbers in a CSV file of the same name. [report.html](report.html) has every metric.\n"
    )


def _blocks(view: Overview, folder: Path, most_warnings: int) -> Iterator[Block]:
    for answer in view.answers:
        yield from _answer(answer, view.naming)
    if view.more_headlines:
        what = "steps of" if view.answers[0].ranges else "best found in" if view.search else "best of"
        yield Heading(f"The {what} {counted(len(view.more_headlines), 'more problem')}")
        yield Items(view.more_headlines)
    if view.search:
        yield Heading(view.search.title)
        yield from [Items(view.search.lines)] * bool(view.search.lines)
    if view.failures:
        yield Heading(view.failures.title, "red")
        yield Items([group.line(folder) for group in view.failures.groups])
    if view.warnings:
        yield Heading("Warnings", "yellow")
        yield Items(view.warnings, most_warnings)
    if view.gate:
        yield from gate_blocks(view.gate)


def _answer(answer: Answer, naming: list[str]) -> Iterator[Block]:
    yield Heading(answer.headline)
    if answer.ranges:
        yield from range_blocks(answer.ranges, answer.goal, _score_header(answer))
    if not answer.standings:
        yield from [Paragraph(answer.statistic.strip())] * bool(answer.ranges)
        return
    several = len({row.change.baseline for row in answer.standings if row.change}) > 1
    rows = [_cells(row, answer, several) for row in answer.standings]
    yield Grid(rows, ("#", _score_header(answer), "launches", "per launch", "speed-up"))
    more = [f"sweep.csv and comparison.csv have {counted(answer.left_out, 'more variant')}."] * bool(answer.left_out)
    yield Paragraph(" ".join([answer.statistic, *naming]))
    if lines := [*answer.explanation, *answer.story, *more]:
        yield Items(lines)


def _cells(row: Standing, answer: Answer, several_baselines: bool) -> dict[str, str | Text]:
    place, change = row.place, row.change
    both = {"launches": number(place.launches), "per launch": duration(place.launch_time_ns)}
    verdict: dict[str, str | Text] = {"speed-up": "", "95% interval": "", "verdict": row.verdict}
    verdict |= verdict_cells(change) if change else {}
    if place.dropped and row.verdict not in ("dropped", "baseline"):
        verdict["verdict"] = Text.assemble(verdict["verdict"], ", dropped" if change else "dropped")
    return {
        "#": f"{'=' if place.tied else ''}{place.rank or '-'}",
        "variant": Text(plain(row.label), style="bold" if place.best else ""),
        _score_header(answer): shown(place.score, answer.goal.unit),
        **(both if answer.by_both_objectives else {}),
        **verdict,
        "against": without_problem(change.baseline, place.variant) if change and several_baselines else "",
    }


def _score_header(answer: Answer) -> str:
    """The trailing space keeps a metric's name from clashing with another column's."""
    return f"{answer.goal.name} " if answer.goal.is_printed else "time"
