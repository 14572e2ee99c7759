from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from roofsweep.cli import run
from roofsweep.errors import RunError

_TIMERS = ("nsys", "rocprofv3", "torch", "trace", "wall")
_say = partial(click.echo, err=True)


class _Quick(click.Command):
    """Click drops `--`, which here tells one command's words from several quoted commands."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args else len(args)
        try:
            rest = super().parse_args(ctx, args[:at])
        except click.NoSuchOption as error:
            cure = "If it is your program's, put `--` before the command."
            raise click.UsageError(f"{error.format_message()} {cure}", ctx) from error
        ctx.params["words"] = args[at + 1 :]
        return rest


@click.command("quick", cls=_Quick)
@click.argument("strings", metavar="['COMMAND']... [-- PROGRAM [ARGUMENT]...]", nargs=-1)
@click.option(
    "-m",
    "--matrix",
    metavar="NAME=VALUES",
    multiple=True,
    help="Values for {NAME}: 8,16,32 or a range: 1..4, 16..256:16 (in steps of 16), 16..256:x2 (doubling).",
)
@click.option("--build", metavar="COMMAND", help="A shell command that builds the program, into {build_dir}.")
@click.option(
    "--source",
    "sources",
    metavar="PATH",
    multiple=True,
    help="A file, folder or glob whose edits are to be measured.  [default: the files that --build names]",
)
@click.option("--check", metavar="COMMAND", help="A shell command. A variant that fails it is not timed.")
@click.option(
    "-r",
    "--repeats",
    "--runs",
    metavar="N|auto",
    default="auto",
    show_default=True,
    help="Timing runs per variant. auto takes 3 to 30, until the answer is settled.",
)
@click.option("--timer", type=click.Choice(_TIMERS), help="[default: a GPU's timer if one works here, or else wall]")
@click.option("--problem", metavar="NAME", multiple=True, help="Rank only within equal values of this parameter.")
@click.option("--baseline", metavar="VARIANT", help="A command's name, or values like tile=16.  [default: the first]")
@click.option("-n", "--name", "names", metavar="NAME", multiple=True, help="A name for each command, in order.")
@click.option("--timeout", metavar="TIME", help="For each run, such as 90s or 10m.  [default: 1h]")
@click.option("--study", metavar="NAME", help="Write NAME.yaml and results/NAME/.  [default: quick]")
@click.option(
    "--again",
    metavar="[VARIANT]",
    multiple=True,
    is_flag=False,
    flag_value="*",
    help="Measure everything again, or only a variant, a command or a glob.",
)
@click.option("--report", is_flag=True, help="Also make the figures and report.html, which takes some seconds.")
def command(
    strings: Sequence[str],
    words: Sequence[str],
    matrix: Sequence[str],
    timer: str | None,
    study: str | None,
    again: Sequence[str],
    report: bool,
    **options: Any,
) -> None:
    """Time a command at several values, or several commands, with no sweep file.

    Prints the ranking, and leaves a sweep file, quick.yaml, which you can edit and run.

    \b
    roofsweep quick -m tile=8,16 -- ./gemm {tile}
    roofsweep quick './old 4096' './new 4096'
    """
    from roofsweep.driver.lock import hold_study
    from roofsweep.driver.machine import best_timer
    from roofsweep.driver.quick import file, trial
    from roofsweep.driver.quick.commands import read_commands
    from roofsweep.driver.quick.keys import Request, sweep_keys
    from roofsweep.driver.quick.parameters import read_matrix
    from roofsweep.files import write_text

    commands, axes = read_commands(strings, words), read_matrix(matrix)
    timer, why = (timer, f"Timing with {timer}.") if timer else best_timer()
    text = file.sweep_text(sweep_keys(Request(commands, axes, timer, **options)))
    path = file.choose_file(study)
    plan = file.checked_plan(path, text, again)
    with hold_study(plan.folder):  # the file of a study that is running must stay
        is_repeated = path.exists() and path.read_text(encoding="utf-8") == text
        write_text(path, text)

    _say(why)
    if not study and (reason := file.why_taken(Path(f"{file.DEFAULT_STUDY}.yaml"))):
        _say(f"{reason}, so this sweep is {path}.")
    has_shown_kernels = is_repeated and trial.database_of(path).exists() and not trial.without_kernels(path)
    if timer != "wall" and not has_shown_kernels and trial.is_worth_a_trial(plan):
        again = again if trial.has_stored_any(plan) else ()  # or the trial's runs would be taken twice
        _say("Trying the first values once, to see that the program launches a kernel.")
        trial.try_first_values(path, axes)
        if idle := trial.without_kernels(path):
            name, reason = next(iter(idle.items()))
            raise RunError(f"{name}: {reason}\nThe other variants were not run. {_whole_program_cure(timer)}")

    targets = [] if report else [str(trial.database_of(path))]
    status = _run([str(path), *targets, *(f"--again={name}" for name in again)])
    if status and trial.without_kernels(path):
        _say(_whole_program_cure(timer))
    elif status or report:
        _say(f"The sweep file is {path}.")
    else:
        _say(f"The sweep file is {path}. For the figures and the report, with no new runs: roofsweep run {path}")
    raise SystemExit(status)


def _run(arguments: list[str]) -> int:
    try:
        run.command.main(arguments, standalone_mode=False)
    except SystemExit as ending:
        if isinstance(ending.code, str):
            raise
        return ending.code or 0
    return 0


def _whole_program_cure(timer: str) -> str:
    return f"{timer} times kernels only. To time the whole program instead, add `--timer wall`."
