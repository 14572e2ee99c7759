"""A variant and its kernels in a terminal."""

from collections.abc import Iterator, Sequence

from pandas import DataFrame
from rich.console import RenderableType

from roofsweep.analysis.kernel.bound import roof_name
from roofsweep.analysis.kernel.diagnosis import Diagnosis, VariantDiagnosis
from roofsweep.analysis.kernel.execution import with_unit
from roofsweep.analysis.kernel.speed_of_light import SystemRow
from roofsweep.analysis.kernel.times import TIME_COLUMNS, KernelTimes
from roofsweep.analysis.lookup.metrics import OWN_COLUMNS
from roofsweep.model import WHOLE_PROCESS
from roofsweep.report.text.activity import activity_blocks
from roofsweep.report.text.blocks import Block, Grid, Heading, Items, Paragraph, for_terminal
from roofsweep.report.text.hotspots import hottest_blocks
from roofsweep.report.text.tables import records
from roofsweep.units import MISSING, counted, duration, percent, shown
from roofsweep.views.top_kernels import column_name
from roofsweep.views.variant import VariantSummary

_MAIN_COLUMNS = {"kernel": "label", "launches": "launches", "total": "total_ns", "share": "time_pct", "bound": "bound"}


def variant_text(view: VariantSummary) -> RenderableType:
    """The top kernels, the system speed of light, and each top kernel's bound and first advice."""
    return for_terminal(_variant_blocks(view))


def table_text(found: VariantDiagnosis, table: DataFrame) -> RenderableType:
    """A kernel table, with its main columns and all that were added."""
    added = list(table.columns[len(OWN_COLUMNS) :])
    columns = _MAIN_COLUMNS | {name: name for name in added}
    units = table.attrs["units"]
    rows = [{header: shown(row[name], units[name]) for header, name in columns.items()} for row in records(table)]
    heading = Heading(f"{found.variant.name}: {len(rows):,} of {counted(len(found.kernels), 'kernel')}")
    if not rows:
        return for_terminal([heading, Paragraph("No kernel meets the filter." if found.kernels else found.why_empty)])
    return for_terminal([heading, Grid([dict(row) for row in rows], right=("launches", "total", "share", *added))])


def time_grid(rows: Sequence[KernelTimes], with_totals: bool = True) -> Grid:
    times = [column for column in TIME_COLUMNS[1:] if with_totals or column != "total_ns"]
    cells = [
        (row.label, shown(row.launches, None), *(duration(getattr(row, name)) for name in times), percent(row.time_pct))
        for row in rows
    ]
    return grid(("kernel", "launches", *map(column_name, times), "share"), cells)


def speed_of_light_grid(rows: Sequence[SystemRow]) -> Grid:
    cells = [
        (
            figure.metric,
            *(with_unit(value, figure.unit) for value in (figure.value, figure.peak)),
            percent(figure.pct_of_peak),
            percent(row.covered_pct) if row.is_partial else "",
        )
        for row in rows
        for figure in [row.figure]
    ]
    return grid(("metric", "value", "peak", "of peak", "time covered"), cells)


def grid(headers: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int = 1) -> Grid:
    """The columns after the first `text_columns` are numbers."""
    return Grid([dict(zip(headers, row, strict=True)) for row in rows], right=headers[text_columns:])


def _variant_blocks(view: VariantSummary) -> Iterator[Block]:
    found, variant = view.found, view.found.variant
    if [kernel.times.kernel for kernel in found.kernels] == [WHOLE_PROCESS] and not (variant.failure or view.warnings):
        yield Paragraph(found.hint("roofline"))
        return
    if view.activity:
        yield from activity_blocks(view.activity)
    yield Heading(f"Kernels of {variant.name}" + (f" on {variant.device}" if variant.device else ""))
    if variant.failure or not found.kernels:
        yield Paragraph(found.why_empty)
    if not found.kernels:
        return
    yield time_grid(view.times, view.with_totals)
    yield from map(Paragraph, view.time_notes)
    yield Heading("Speed of light, over all kernels")
    system = found.system_speed_of_light
    yield speed_of_light_grid(system) if system else Paragraph(f"{MISSING}. {found.hint('speed_of_light')}")
    yield Heading("What limits each kernel")
    if view.limited:
        headers = ("kernel", "bound", "nearest roof", "speed-up left", "first advice")
        yield grid(headers, list(map(_limit_row, view.limited)), len(headers))
    yield from map(Paragraph, view.unbound)
    if caveats := [kernel.bound.caveat for kernel in view.limited if kernel.bound.caveat]:
        yield Items(list(dict.fromkeys(caveats)), most=4)
    if view.limited:
        yield Paragraph(
            "The speed-up left assumes the same instructions and traffic, so advice that cuts those can gain more. "
            "`--kernel NAME` shows a kernel in full, with the evidence."
        )
    yield from hottest_blocks(view.limited)
    if view.warnings:
        yield Heading("Warnings", "yellow")
        yield Items(view.warnings)


def _limit_row(kernel: Diagnosis) -> tuple[str, ...]:
    bound = kernel.bound
    return (
        kernel.times.label,
        bound.label + (f", {percent(bound.busy_pct)} busy" if bound.busy_pct else ""),
        f"{percent(bound.pct_of_roof)} of {roof_name(bound.roof)}" if bound.roof else MISSING,
        bound.left,
        kernel.advice[0].heading if kernel.advice else "",
    )
