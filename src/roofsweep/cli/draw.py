from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import click

from roofsweep.cli import options as shared
from roofsweep.model import LEVELS
from roofsweep.study.settings import Legend

_ENDINGS = (".svg", ".png", ".pdf", ".csv")
_TIME_COLUMNS = ["total_ns", "launches", "min_ns", "max_ns", "mean_ns", "median_ns"]


@click.command("draw")
@click.argument("database", metavar="DB", type=click.Path(path_type=Path))
@click.argument("figure")
@click.option("-o", "--output", "paths", metavar="FILE", multiple=True, required=True, type=click.Path(path_type=Path))
@click.option(
    "--variant",
    "variants",
    metavar="NAME",
    multiple=True,
    help="Draw only this variant. Repeat it, or give a glob, for several.",
)
@click.option("--problem", metavar="NAME", help="Draw only the variants of this problem, such as n=4096.")
@click.option("--kernel", help="Draw only this kernel.")
@shared.objective
@click.option("--metric", help="A metric for the sweep figure to show instead of the objective.")
@click.option(
    "--panel",
    help="One panel of the sweep figure: ranking, a parameter's name, or two names with a comma for a heat map.",
)
@click.option("--op", help="The roofline's op, such as fp32, matrix_fp16 or int.")
@click.option("--level", "levels", type=click.Choice(LEVELS), multiple=True, help="The roofline's memory levels.")
@click.option("--pie", type=click.Choice(_TIME_COLUMNS[:2]), help="What top-kernels' pie chart shows.")
@click.option("--bars", type=click.Choice(_TIME_COLUMNS), help="What top-kernels' bar chart shows.")
@click.option("--size", help="A width, such as 3.3in or 84mm, or a width and a height, such as 8.4x6cm.")
@click.option(
    "--font-size",
    metavar="POINTS",
    help="The size of the axis labels. Everything else scales with it.  [default: 8.5, or 8 with --size]",
)
@click.option("--title", help="Replace the usual title and subtitle. Give '' for none.")
@click.option("--notes/--no-notes", default=True, help="Whether to write the notes below the figure.")
@click.option("--legend", type=click.Choice(get_args(Legend)), help="Where the legend goes.")
@click.option("--xlabel", help="The x axis's label.")
@click.option("--ylabel", help="The y axis's label.")
@click.option("--xlim", nargs=2, metavar="LOW HIGH", help="The x axis's limits, such as 0.5, 20T, 2ms or auto.")
@click.option("--ylim", nargs=2, metavar="LOW HIGH", help="The y axis's limits.")
def command(database: Path, figure: str, paths: Sequence[Path], **options: Any) -> None:
    """Draw one figure with options of your choice, as .svg, .png, .pdf or .csv.

    A study has roofline, speed-of-light, comparison and sweep. A variant has top-kernels, roofline, speed-of-light,
    memory-chart and instruction-mix.

    \b
    roofsweep draw results/gemm roofline --op fp32 --level l2 -o l2.pdf
    roofsweep draw results/gemm sweep --panel tile --size 3.3x2.2in --title '' --no-notes -o tile.pdf
    """
    from roofsweep.drawing import write_on_request
    from roofsweep.report.text.tables import plain
    from roofsweep.store.read import Study
    from roofsweep.views.figure_options import FigureOptions

    if odd := [path for path in paths if path.suffix not in _ENDINGS]:
        raise click.UsageError(f"{odd[0]} must end in one of {', '.join(_ENDINGS)}.")
    with Study(database) as study:
        for warning in write_on_request(paths, study, figure, FigureOptions.read(**options)):
            click.echo(f"warning: {plain(warning)}", err=True)
