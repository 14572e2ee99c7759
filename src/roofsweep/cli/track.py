from collections.abc import Sequence
from pathlib import Path

import click

from roofsweep.cli.history import print_history
from roofsweep.cli.run import execute, split_arguments


@click.command("track", context_settings={"ignore_unknown_options": True})
@click.argument("sweep", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("arguments", metavar="[SNAKEMAKE ARGS]...", nargs=-1, type=click.UNPROCESSED)
@click.option("--slurm", is_flag=True, help="Submit the jobs to Slurm, with the shipped Snakemake profile.")
@click.option("--keep-runs", is_flag=True, help="Keep tonight's raw runs. Otherwise they are deleted two nights later.")
def command(sweep: Path, arguments: Sequence[str], slurm: bool, keep_runs: bool) -> None:
    """Measure everything now, and append it to results/<study>/history.db.

    With `compare: {gate: true}`, exit with 3 on a confirmed step or creep until it is fixed or accepted. If it is cut
    short, the same command resumes it. Other arguments go to Snakemake, as for `run`.

    \b
    roofsweep track sweep.yaml
    """
    from roofsweep.driver.tracking import NightWiring
    from roofsweep.errors import RunError
    from roofsweep.store.history.read import History
    from roofsweep.views.history import history_view

    sweep, overrides, invocation = split_arguments(sweep, arguments, slurm)
    wiring = NightWiring(sweep, overrides, invocation, invocation.is_dry)
    if wiring.resumed:
        click.echo(f"Resuming the night that began at {wiring.resumed}.", err=True)
    status = execute(wiring, invocation)
    if invocation.is_dry:
        raise SystemExit(status)
    if not wiring.is_measured:
        click.echo("Nothing was added to the history. Run the same command again to resume.", err=True)
        raise SystemExit(status or RunError.exit_status)
    night = wiring.append()
    with History(wiring.history) as history:
        view, has_gaps = history_view(history, tonight=night), bool(history.gaps(night))
    click.echo()
    print_history(view)
    if not keep_runs:
        wiring.clear_away()
    raise SystemExit(max(status, int(has_gaps), view.gate.exit_status or 0 if view.gate else 0))
