"""Options that several commands share."""

import click

objective = click.option(
    "--objective",
    metavar="NAME",
    help="kernel_time, launch_time, span, wall, or one of the study's metrics.  [default: the study's]",
)
same_job = click.option(
    "--same-job", is_flag=True, help="Compare variants even if they share no kernels or their work differs tenfold."
)
