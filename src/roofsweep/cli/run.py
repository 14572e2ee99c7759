import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from roofsweep.errors import SweepError
from roofsweep.version import SNAKEFILE

if TYPE_CHECKING:
    from roofsweep.driver.invocation import Invocation
    from roofsweep.driver.wiring import MainWiring

# Snakemake's options that ask for its own messages.
_WORDY_OPTIONS = (
    *("verbose", "printshellcmds", "debug_dag", "logger"),
    *("lint", "report", "list_rules", "list_target_rules"),
)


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
    from roofsweep.driver.forcing import forced_again
    from roofsweep.driver.preparation import Preparation
    from roofsweep.driver.wiring import MainWiring
    from roofsweep.study.planner import make_plan

    sweep, overrides, invocation = split_arguments(sweep, arguments, slurm)
    again = [*again, *forced_again(invocation)]
    wiring = MainWiring(Preparation(make_plan(sweep, overrides), again), invocation)
    raise SystemExit(execute(wiring, invocation))


def execute(wiring: "MainWiring", invocation: "Invocation") -> int:
    """Runs the workflow, and gives the exit status."""
    from roofsweep.driver.lock import hold_study
    from roofsweep.driver.scheduler import Messages
    from roofsweep.driver.wiring import MainWiring

    MainWiring.prepared = wiring
    if not invocation.is_dry:
        hold_study(wiring.attempt.study).close()  # refuses at once, not after Snakemake has started
    is_wordy = invocation.is_dry or any(getattr(invocation.options, option) for option in _WORDY_OPTIONS)
    messages = Messages(quiet=not is_wordy)
    status = _snakemake(invocation)
    if not status and messages.found_nothing_to_do and not invocation.is_dry:
        wiring.repeat_conclusion()
    return status if wiring.exit_status is None else wiring.exit_status


def split_arguments(sweep: Path, arguments: Sequence[str], slurm: bool) -> tuple[Path, dict[str, str], "Invocation"]:
    """The sweep file, its overrides and Snakemake's options. It goes to the folder that `--directory` names."""
    from roofsweep.driver.invocation import Invocation

    settings, rest = _take_settings(arguments)
    # The user's own --workflow-profile comes later, and so wins.
    ours = ["--workflow-profile", SNAKEFILE.parent / "profiles" / "default", *(_slurm_flags() if slurm else [])]
    invocation = Invocation([*map(str, ours), "--snakefile", str(SNAKEFILE), *rest])
    options = invocation.options
    if any(file.resolve() != sweep.resolve() for file in options.configfile or ()):
        raise SweepError(f"--configfile would be ignored, since {sweep} is the sweep file. Use --config KEY=VALUE.")
    if options.directory:
        sweep = sweep.absolute()
        Path(options.directory).mkdir(parents=True, exist_ok=True)
        os.chdir(options.directory)
    return sweep, overrides_of([*(options.config or ()), *settings]), invocation


def _take_settings(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Our --config may be repeated, and a target may follow it. Snakemake's allows neither."""
    settings, rest, is_taking = [], [], False
    for word in arguments:
        flag, _, attached = word.partition("=")
        if flag in ("-C", "--config"):
            settings += [attached] if attached else []
            is_taking = not attached
        elif is_taking := is_taking and "=" in word and not word.startswith("-"):
            settings.append(word)
        else:
            rest.append(word)
    return settings, rest


def overrides_of(settings: Sequence[str]) -> dict[str, str]:
    return {key: value for key, _, value in (setting.partition("=") for setting in settings)}


def _slurm_flags() -> list[str]:
    from importlib.util import find_spec

    if not find_spec("snakemake_executor_plugin_slurm"):
        raise SweepError("--slurm needs Snakemake's Slurm plugin. Install roofsweep with its `slurm` extra.")
    return ["--profile", str(SNAKEFILE.parent / "profiles" / "slurm")]


def _snakemake(invocation: "Invocation") -> int:
    """In this process, so that killing it leaves no scheduler behind that still starts jobs."""
    from snakemake.exceptions import print_exception

    logging.raiseExceptions = False  # or a full disk brings a traceback for each line of Snakemake's log
    try:
        return int(not invocation.run())
    except SystemExit as ending:
        if isinstance(ending.code, str):
            print(ending.code, file=sys.stderr)
        return ending.code if isinstance(ending.code, int) else 1
    except KeyboardInterrupt:
        return 1
    except Exception as error:  # as Snakemake's own `main` does
        print_exception(error)
        return 1
