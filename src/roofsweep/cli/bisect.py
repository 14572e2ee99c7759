from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from roofsweep.cli import options
from roofsweep.cli.compare import fraction
from roofsweep.cli.run import split_arguments
from roofsweep.errors import SweepError

if TYPE_CHECKING:
    from roofsweep.git import Commit


@click.command("bisect", context_settings={"ignore_unknown_options": True})
@click.argument("path", metavar="SWEEP", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("good")
@click.argument("bad")
@click.argument("arguments", metavar="[SNAKEMAKE ARGS]...", nargs=-1, type=click.UNPROCESSED)
@click.option(
    "--variant", metavar="NAME", help="A variant, a workload or a glob.  [default: the one that differs most]"
)
@click.option("--kernel", metavar="NAME", help="Judge by this kernel's time: a label, a part of a name, or a pattern.")
@options.objective
@click.option("--threshold", metavar="PERCENT", callback=fraction, help="The smallest change that counts.")
@click.option("--slurm", is_flag=True, help="Submit the jobs to Slurm, with the shipped Snakemake profile.")
def command(
    path: Path,
    good: str,
    bad: str,
    arguments: Sequence[str],
    variant: str | None,
    kernel: str | None,
    objective: str | None,
    threshold: float | None,
    slurm: bool,
) -> None:
    """Find the commit after GOOD, up to BAD, that made the sweep slower or faster, and say why.

    Its full hash is the last line of standard output. With no single such commit, the exit status is 1. Results land
    in results/<study>-bisect/, and the working tree is left alone. Other arguments are as for `run`.

    \b
    roofsweep bisect sweep.yaml v1.2 main
    """
    from dataclasses import replace

    from roofsweep.analysis.rounds.bisection import Bisection
    from roofsweep.driver.bisecting import OnSnakemake, Sittings
    from roofsweep.study.sittings import plan_sitting, suspects
    from roofsweep.study.sweep import read_sweep
    from roofsweep.units import counted, some
    from roofsweep.views.bisection import Narrator

    path, overrides, invocation = split_arguments(path, arguments, slurm)
    sweep = read_sweep(path, overrides)
    sweep = replace(sweep, settings=sweep.settings.judged(objective, threshold))
    if kernel and objective and sweep.settings.goal.run_metric:
        raise click.UsageError(f"--kernel judges one kernel's time, but '{objective}' covers the whole run. Drop one.")
    commits = _line(path, good, bad)
    chosen = suspects(sweep, commits[-1], variant)
    _say(f"Bisecting {counted(len(commits) - 1, 'commit')}, for {some((f'{own.name!r}' for own in chosen), 'or')}.")
    for warning in plan_sitting(sweep, chosen[:1], [commits[0], commits[-1]], "", {}).settings.warnings:
        _say(f"warning: {warning}")
    if invocation.is_dry:
        return
    sittings = Sittings(sweep, commits, chosen[0], kernel, OnSnakemake(invocation))
    narrator = Narrator(commits, None if kernel else sweep.settings.goal)
    try:
        with sittings.held():
            if chosen[1:]:
                for name, error in sittings.choose(chosen).items():
                    _say(f"Skipping '{name}': {error}", is_result=True)
                name = sittings.suspect.name
                _say(f"Judging by '{name}', which differs most. --variant chooses another.", is_result=True)
            bar = sweep.settings.compare.threshold
            found = Bisection(
                sittings.measure, sittings.suspect.looks, bar, lambda news: _say(narrator.step(news))
            ).find(len(commits) - 1)
            cause = None
            if found.step and found.kind != "unclear":
                sittings.explain(found.step.old, found.step.new, found.step.runs)
                cause = _print_comparison(sittings.folder, kernel)
    except KeyboardInterrupt:
        raise SystemExit("Interrupted. Run the same command again to resume.") from None
    for line in [*narrator.conclusion(found, cause), *filter(None, [narrator.last_line(found)])]:
        _say(line, is_result=True)
    raise SystemExit(int(found.kind != "culprit"))


def _line(sweep: Path, good: str, bad: str) -> "list[Commit]":
    from roofsweep import git

    try:
        repository = git.repository_of(sweep.resolve().parent)
        commits = git.commits_between(repository, good, bad)
        if len(commits) < 2:
            raise ValueError(f"'{good}' and '{bad}' have no history in common. In a shallow clone, fetch more of it.")
        if commits[0].hash != git.resolve(repository, good):
            _say(f"'{good}' is not on the first-parent line of '{bad}', so {commits[0].short} is used instead.")
    except ValueError as error:
        raise SweepError(str(error)) from error
    return commits


def _print_comparison(folder: Path, kernel: str | None) -> str | None:
    """Prints the comparison, and returns the cause of the change."""
    import os

    from roofsweep.analysis.compare.comparing import compare_pair
    from roofsweep.analysis.rounds.sides import row_of
    from roofsweep.cli.compare import print_pair
    from roofsweep.store.read import Study

    with Study(folder) as study:
        pair = compare_pair(study, *study.variants, gated=True)
        print_pair(study, pair)
        cause = row_of(study, pair, kernel).cause
    click.echo(f"Results are in {os.path.relpath(folder)}/. Start with report.html.\n")
    return cause


def _say(line: str, is_result: bool = False) -> None:
    from roofsweep.report.text.tables import plain

    click.echo(plain(line), err=not is_result)
