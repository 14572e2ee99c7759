import logging
import os
import sys
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from roofsweep.errors import SweepError

if TYPE_CHECKING:
    from roofsweep.driver.wiring import MainWiring

DRY_RUN_FLAGS = {"-n", "-np", "-pn", "--dry-run", "--dryrun"}
_WORDY_FLAGS = {"--verbose", "-p", "--printshellcmds", "--lint", "--report"}


@click.command("run", context_settings={"ignore_unknown_options": True})
@click.argument("sweep", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("arguments", metavar="[SNAKEMAKE ARGS]...", nargs=-1, type=click.UNPROCESSED)
@click.option("--slurm", is_flag=True, help="Submit the jobs to Slurm, with the shipped Snakemake profile.")
@click.option("--again", metavar="VARIANT", multiple=True, help="Measure a variant, a workload or a glob again.")
def command(sweep: Path, arguments: Sequence[str], slurm: bool, again: Sequence[str]) -> None:
    """Build, check and profile what is not done yet, then make the results.

    Results land in results/<study>/, below the current folder. Other arguments go to Snakemake: -n for a dry run,
    paths to make those files alone, --config KEY=VALUE to override a key. -F and -R profile mean --again '*'.

    \b
    roofsweep run sweep.yaml
    """
    from roofsweep.driver.attempt import Preparation
    from roofsweep.driver.forcing import forced_again
    from roofsweep.driver.wiring import MainWiring
    from roofsweep.study.planner import make_plan

    sweep, overrides, for_snakemake = split_arguments(sweep, arguments, slurm)
    again = [*again, *forced_again(for_snakemake)]
    wiring = MainWiring(Preparation(make_plan(sweep, overrides), again), for_snakemake, Path.cwd())
    raise SystemExit(execute(wiring, for_snakemake))


def execute(wiring: "MainWiring", for_snakemake: list[str]) -> int:
    """Runs the workflow, and gives the exit status."""
    from roofsweep.driver.lock import hold_study
    from roofsweep.driver.scheduler import Messages
    from roofsweep.driver.wiring import MainWiring

    MainWiring.prepared = wiring
    is_dry = bool(DRY_RUN_FLAGS & set(for_snakemake))
    if not is_dry:
        hold_study(wiring.attempt.study).close()  # refuses at once, not after Snakemake has started
    messages = Messages(quiet=not is_dry and not _WORDY_FLAGS & set(for_snakemake))
    status = _snakemake(for_snakemake, messages)
    if messages.found_nothing_to_do and not is_dry:
        wiring.repeat_conclusion()
    return status if wiring.exit_status is None else wiring.exit_status


def split_arguments(sweep: Path, arguments: Sequence[str], slurm: bool) -> tuple[Path, dict[str, str], list[str]]:
    """The sweep file, its overrides and Snakemake's arguments. It goes to the folder that `--directory` names."""
    rest = list(arguments)
    if folders := _take(rest, ("-d", "--directory"), many=False):
        sweep = sweep.absolute()
        Path(folders[-1]).mkdir(parents=True, exist_ok=True)
        os.chdir(folders[-1])
    overrides = overrides_of(_take(rest, ("-C", "--config"), many=True))
    return sweep, overrides, [*_workflow_flags(rest), *(_slurm_flags() if slurm else []), *rest]


def _take(arguments: list[str], flags: Sequence[str], many: bool) -> list[str]:
    """Removes an option that the plan depends on, and returns its values."""
    values: list[str] = []
    while found := [at for at, word in enumerate(arguments) if word.partition("=")[0] in flags]:
        _, _, attached = arguments.pop(found[0]).partition("=")
        after = arguments[found[0] :]
        own = (
            []
            if attached
            else list(takewhile(lambda word: "=" in word and word[0] != "-", after))
            if many
            else after[:1]
        )
        del arguments[found[0] : found[0] + len(own)]
        values += [attached] if attached else own
    return values


def overrides_of(settings: Sequence[str]) -> dict[str, str]:
    return {key: value for key, _, value in (setting.partition("=") for setting in settings)}


def _slurm_flags() -> list[str]:
    from importlib.util import find_spec

    from roofsweep.driver.wiring import workflow_folder

    if not find_spec("snakemake_executor_plugin_slurm"):
        raise SweepError("--slurm needs Snakemake's Slurm plugin. Install roofsweep with its `slurm` extra.")
    return ["--profile", str(workflow_folder() / "profiles" / "slurm")]


def _workflow_flags(arguments: Sequence[str]) -> list[str]:
    from roofsweep.driver.wiring import workflow_folder

    has_profile = any(word.startswith("--workflow-profile") for word in arguments)
    profile = [] if has_profile else ["--workflow-profile", str(workflow_folder() / "profiles" / "default")]
    return [*profile, "--snakefile", str(workflow_folder() / "Snakefile")]


def _snakemake(arguments: list[str], messages: logging.Filter) -> int:
    """In this process, so that killing it leaves no scheduler behind that still starts jobs."""
    from snakemake.cli import main

    logging.getLogger("snakemake.logging").addFilter(messages)
    logging.raiseExceptions = False  # or a full disk brings a traceback for each line of Snakemake's log
    try:
        main(arguments)
    except SystemExit as ending:
        if isinstance(ending.code, str):
            print(ending.code, file=sys.stderr)
        return ending.code if isinstance(ending.code, int) else 1
    except KeyboardInterrupt:
        return 1
    return 0
