import click


@click.command("doctor")
def command() -> None:
    """Check this host's profilers, GPUs, counter permission and scheduler.

    Each fault comes with its fix, and makes the exit status 1. On a cluster, also run it on a GPU node.
    """
    from roofsweep.driver.machine import examine
    from roofsweep.version import __version__

    lines = list(examine())
    width = max(len(line.subject) for line in lines)
    click.echo(f"roofsweep {__version__}")
    for subject, finding, cure in lines:
        mark = click.style("fault", fg="red") if cure else " " * 5
        click.echo(f"{mark} {subject:<{width}}  {finding}")
        if cure:
            click.echo(f"{'':<{width + 6}}  {cure}")
    raise SystemExit(int(any(line.cure for line in lines)))
