"""Hot spots in a terminal, which alone may read their text from the user's disk."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from roofsweep.analysis.kernel.diagnosis import Diagnosis
from roofsweep.report.text.blocks import Block, Grid, Heading, Paragraph
from roofsweep.units import MISSING, cut, percent, prefixed
from roofsweep.views.hotspots import HotRow, hot_spots

_NUMBERS = ("samples", "share", "excess passes", "excess sectors")
_LONGEST_CODE = 80
_LEAST_PCT = 2


def hot_spot_blocks(kernel: Diagnosis) -> Iterator[Block]:
    view = hot_spots(kernel, from_disk=True)
    files = {row.place.rpartition(":")[0] for row in view.rows} - {""}
    # A lone file is named once, which leaves the code more room.
    file = files.pop() if len(files) == 1 else None
    yield Heading(f"Hot spots in {file}" if file else "Hot spots")
    rows = [row._replace(place=row.place.replace(f"{file}:", "line ")) if file else row for row in view.rows]
    if rows:
        yield Grid([_cells(row) for row in rows if not row.within or _matters(row)], _NUMBERS)
    yield Paragraph(" ".join(view.notes if view.rows else [f"{MISSING}.", *view.notes]))


def hottest_blocks(kernels: Sequence[Diagnosis]) -> Iterator[Block]:
    """The hottest line of each kernel that has source lines."""
    having = [one for one in kernels if one.record.hotspots and one.record.hotspots.has_lines]
    firsts = [(one.times.label, hot_spots(one, from_disk=True).rows[0]) for one in having]
    if rows := [{"kernel": label} | _cells(row) for label, row in firsts if row.pct]:
        yield Heading("Hottest line of each kernel")
        yield Grid([{name: cell for name, cell in row.items() if name != "samples"} for row in rows], _NUMBERS)


def _matters(row: HotRow) -> bool:
    return bool(row.excess_passes or row.excess_sectors or (row.pct or 0) >= _LEAST_PCT)


def _cells(row: HotRow) -> dict[str, str | Text]:
    indent, code = "  " * bool(row.within), cut(row.code or "", _LONGEST_CODE)
    return {
        "place": indent + row.place,
        "samples": "" if row.samples is None else f"{row.samples:,}",
        "share": "" if row.pct is None else percent(row.pct),
        "main stall": row.stall or "",
        "excess passes": prefixed(row.excess_passes) if row.excess_passes else "",
        "excess sectors": prefixed(row.excess_sectors) if row.excess_sectors else "",
        "code": code and indent + code,
    }
