from functools import partial
from pathlib import Path

import click


@click.command("selftest")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    default="roofsweep-selftest.zip",
    show_default=True,
    help="The archive for a bug report.",
)
@click.option(
    "--clock-control",
    type=click.Choice(["base", "boost", "force-boost", "none"]),
    help="How ncu locks the GPU's clocks. Give none on a shared GPU.  [default: ncu's]",
)
@click.option(
    "--time-limit",
    metavar="SECONDS",
    type=click.IntRange(min=1),
    default=330,
    show_default=True,
    help="Checks that have not finished by then count as failed.",
)
def command(output: Path, clock_control: str | None, time_limit: int) -> None:
    """Measure programs whose launches and work are known, with each timer and profiler that is here.

    Prints each expected value beside the measured one. The exit status is 1 if a check failed. With no GPU it does the
    CPU's part, and says what it skipped.
    """
    from roofsweep.selftest.session import selftest, table

    if not output.parent.is_dir():
        raise click.BadParameter(f"there is no folder {output.parent}. Make it first.", param_hint="--output")
    rows = selftest(output, clock_control, time_limit, partial(click.echo, err=True))
    click.echo(table(rows), nl=False)
    click.echo(f"For a bug report, attach {output}.", err=True)
    raise SystemExit(int(any(row.result == "FAILED" for row in rows)))
