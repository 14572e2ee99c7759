"""A DataFrame as CSV, JSON, Markdown or a terminal table. Its cells are text wherever they go."""

import json
import re
import sys
from collections.abc import Collection
from typing import Any

from pandas import DataFrame
from pandas.api.types import is_numeric_dtype
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from roofsweep.units import MISSING, is_missing

_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]+([eE][+-]?\d+)?$)")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_MARKDOWN = re.compile(r"[\\`*\[\]|~$#@!]|(?<![^\W_])_|_(?![^\W_])")
_PIPED_WIDTH = 200


def console() -> Console:
    """Standard output, with no markup: only `Text` objects carry styles."""
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else _PIPED_WIDTH)


def plain(value: object) -> str:
    """One line with no terminal escapes."""
    return MISSING if is_missing(value) else _CONTROL.sub(" ", str(value))


def markdown_text(value: object) -> str:
    escaped = _MARKDOWN.sub(r"\\\g<0>", plain(value))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def as_csv(frame: DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame.copy()
    for position, kind in enumerate(frame.dtypes):
        if not is_numeric_dtype(kind):
            safe.isetitem(position, frame.iloc[:, position].astype(object).map(_spreadsheet_text).to_numpy())
    header = [str(_spreadsheet_text(name)) for name in frame.columns]
    return safe.to_csv(index=False, header=header, lineterminator="\n")


def records(frame: DataFrame) -> list[dict[str, Any]]:
    """The rows, ready for JSON: what is missing is None."""
    rows = frame.astype(object).itertuples(index=False)
    return [{str(k): None if is_missing(v) else v for k, v in zip(frame.columns, row, strict=True)} for row in rows]


def as_json(frame: DataFrame) -> str:
    return json.dumps(records(frame), indent=1, default=str) + "\n"


def as_markdown(frame: DataFrame, right: Collection[str] = ()) -> str:
    """Cells are shown as they are, so format numbers first. The columns in `right` are aligned right."""
    rule = ["--:" if name in right else "---" for name in frame.columns]
    rows = [map(markdown_text, row) for row in frame.itertuples(index=False)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (map(markdown_text, frame.columns), rule, *rows))


def as_terminal(frame: DataFrame, right: Collection[str] = ()) -> Table:
    """Like `as_markdown`. A cell that is a `Text` keeps its style."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in frame.columns:
        table.add_column(Text(plain(name)), justify="right" if name in right else "left", overflow="fold")
    for row in frame.itertuples(index=False):
        table.add_row(*(cell if isinstance(cell, Text) else Text(plain(cell)) for cell in row))
    return table


def _spreadsheet_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
