"""A short document that is written once and shown in a terminal or as Markdown."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from pandas import DataFrame
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from roofsweep.report.text.tables import as_markdown, as_terminal, markdown_text, plain

_LONGEST_ITEM = 500


class Heading(NamedTuple):
    text: str
    style: str = ""


class Paragraph(NamedTuple):
    text: str


class Items(NamedTuple):
    """A list, cut to the first `most`."""

    lines: Sequence[str]
    most: int = 10

    def shown(self) -> list[str]:
        kept = [line if len(line) <= _LONGEST_ITEM else _elided(line) for line in self.lines[: self.most]]
        return kept + [f"and {len(self.lines) - self.most:,} more"] * (len(self.lines) > self.most)


class Grid(NamedTuple):
    """A table of formatted cells. A column that is empty throughout is left out."""

    rows: Sequence[dict[str, str | Text]]
    right: Collection[str] = ()

    def frame(self) -> DataFrame:
        columns = [name for name in self.rows[0] if any(row[name] for row in self.rows)]
        return DataFrame([[row[name] for name in columns] for row in self.rows], columns=columns, dtype=object)


Block = Heading | Paragraph | Items | Grid


def for_terminal(blocks: Iterable[Block]) -> RenderableType:
    parts: list[RenderableType] = []
    for block in blocks:
        if isinstance(block, Heading):
            parts += [Text()] * bool(parts) + [Text(plain(block.text), style=f"bold {block.style}")]
        elif isinstance(block, Paragraph):
            parts.append(Text(plain(block.text)))
        elif isinstance(block, Items):
            parts.append(_bullets(block.shown()))
        else:
            table = as_terminal(block.frame(), right=block.right)
            table.collapse_padding = True
            parts.append(table)
    return Group(*parts)


def for_markdown(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"## {markdown_text(block.text)}\n")
        elif isinstance(block, Paragraph):
            parts.append(f"{markdown_text(block.text)}\n")
        elif isinstance(block, Items):
            parts.append("".join(f"- {markdown_text(line)}\n" for line in block.shown()))
        else:
            parts.append(as_markdown(block.frame(), block.right))
    return "\n".join(parts)


def _bullets(lines: Sequence[str]) -> Table:
    grid = Table.grid(padding=(0, 1))
    grid.add_column()
    grid.add_column(overflow="fold")
    for line in lines:
        grid.add_row("-", Text(plain(line)))
    return grid


def _elided(line: str) -> str:
    """Cuts out the middle, since the end of a message holds its cure or its log."""
    return f"{line[: _LONGEST_ITEM // 2]} … {line[-_LONGEST_ITEM // 2 :]}"
