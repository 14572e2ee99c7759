from collections.abc import Sequence
from pathlib import Path

import click

from roofsweep.cli.run import overrides_of


@click.command("plan")
@click.argument("sweep", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--again", metavar="VARIANT", multiple=True, help="As for `run`.")
@click.option("--all", "everything", is_flag=True, help="List every variant of a large study, not the first 40.")
@click.option("--config", metavar="KEY=VALUE", multiple=True, help="Override a key, as for `run`.")
def command(sweep: Path, config: Sequence[str], again: Sequence[str], everything: bool) -> None:
    """Show what would run and what is done, with the commands. Nothing is built or measured.

    \b
    roofsweep plan sweep.yaml
    """
    from roofsweep.driver.preview import describe
    from roofsweep.study.planner import make_plan

    for line in describe(make_plan(sweep, overrides_of(config)), again, most=None if everything else 40):
        click.echo(line)
