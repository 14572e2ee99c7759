from collections.abc import Sequence
from pathlib import Path

import click

from roofsweep.cli.run import overrides_of
from roofsweep.errors import StudyError
from roofsweep.units import counted, prefixed


@click.command("prune")
@click.argument("sweep", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--yes", is_flag=True, help="Delete them. Without this they are only listed.")
@click.option("--force", is_flag=True, help="Delete them even if that leaves the study without a run.")
@click.option("--config", metavar="KEY=VALUE", multiple=True, help="Override a key, as for `run`.")
def command(sweep: Path, config: Sequence[str], yes: bool, force: bool) -> None:
    """Delete the runs and builds that the sweep file no longer names. The history is never touched.

    \b
    roofsweep prune sweep.yaml --yes
    """
    from roofsweep.driver.prune import delete, leaves_no_run, size_on_disk, unnamed
    from roofsweep.study.planner import make_plan

    plan = make_plan(sweep, overrides_of(config))
    folders = unnamed(plan)
    what = f"{counted(len(folders), 'folder')} ({prefixed(sum(map(size_on_disk, folders)), 'B')})"
    if leaves_no_run(plan, folders) and not force:
        problem = (
            f"That would delete every run in {plan.folder}: none matches {sweep} and its sources as they are now. "
            "`roofsweep plan` says what changed. To delete them anyway, add --force."
        )
        if yes:
            raise StudyError(problem)
        click.echo(f"Warning: {problem}", err=True)
    if folders and yes:
        delete(plan, folders)
    for folder in folders:
        click.echo(folder)
    ending = f"Deleted {what}." if yes else f"{what} would be deleted. Add --yes to do it."
    click.echo(ending if folders else "There is nothing to prune.", err=True)
