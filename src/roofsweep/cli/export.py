from collections.abc import Sequence
from pathlib import Path

import click

from roofsweep.units import counted


@click.command("export")
@click.argument("database", metavar="DB", type=click.Path(path_type=Path))
@click.option(
    "--format",
    "kind",
    type=click.Choice(["optiq", "perfetto"]),
    default="optiq",
    show_default=True,
    help="A database of kernels and metrics for ROCm Optiq, or whole runs as a trace for Perfetto.",
)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="For Optiq, its name must end in .db. A trace is gzipped if its name ends in .gz.  "
    "[default: optiq.db or perfetto.json.gz beside the study]",
)
@click.option(
    "--variant",
    "patterns",
    metavar="NAME_OR_GLOB",
    multiple=True,
    help="Export these variants, in this order.  "
    "[default: all; for Perfetto, or with over 64 variants, the baseline and the best]",
)
@click.option(
    "--run",
    "runs",
    metavar="NAME_OR_GLOB",
    multiple=True,
    help="For Perfetto, export these runs, or `all`. Without --variant, they may belong to any variant.  "
    "[default: each variant's median timing run]",
)
def command(database: Path, kind: str, output: Path | None, patterns: Sequence[str], runs: Sequence[str]) -> None:
    """Write a study for ROCm Optiq, or its runs for Perfetto.

    DB is a study.db or its folder.

    \b
    roofsweep export results/gemm -o large.db --variant '*n=4096'
    roofsweep export results/gemm --format perfetto --variant after --run all
    """
    from roofsweep.export.target import refuse_input
    from roofsweep.store.read import Study

    if runs and kind != "perfetto":
        raise click.UsageError("--run chooses the runs of a trace. Add --format perfetto, or leave --run out.")
    with Study(database) as study:
        variants = [name for pattern in patterns for name in study.matching(pattern) or [study.variant(pattern).name]]
        if kind == "perfetto":
            from roofsweep.export.perfetto import export_perfetto

            path = output or study.path.with_name("perfetto.json.gz")
            exported = counted(len(export_perfetto(study, path, variants, runs)), "run")
        else:
            from roofsweep.export.optiq.export import export_optiq

            if output and output.exists():
                refuse_input(study, output)
            path = output or study.path.with_name("optiq.db")
            exported = counted(len(export_optiq(study, path, variants)), "variant")
    click.echo(f"Exported {exported} to {click.format_filename(path)}.", err=True)
