"""The command line: thin commands over the library. Each imports its heavy parts only when it runs."""

import os
import sys
from importlib import import_module

import click

from roofsweep.errors import RoofsweepError
from roofsweep.garbage import collect_seldom
from roofsweep.version import __version__

# Each module has a `command`.
_MODULES = {
    "quick": "quick",
    "init": "init",
    "doctor": "doctor",
    "selftest": "selftest",
    "plan": "plan",
    "run": "run",
    "bisect": "bisect",
    "track": "track",
    "history": "history",
    "import": "import_",
    "show": "show",
    "compare": "compare",
    "query": "query",
    "draw": "draw",
    "export": "export",
    "prune": "prune",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{_MODULES[cmd_name]}").command if cmd_name in _MODULES else None

    def invoke(self, ctx: click.Context) -> object:
        collect_seldom()
        try:
            return super().invoke(ctx)
        except RoofsweepError as error:
            click.echo(f"error: {error}", err=True)
            ctx.exit(error.exit_status)
        except BrokenPipeError:
            # The reader, such as `head`, has had enough. Python would complain again as it closes the stream.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            cure = "Check the path, its permissions and the free space, and run again."
            click.echo(f"error: {where}{error.strerror or error}. {cure}", err=True)
            ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="roofsweep")
def main() -> None:
    """Sweep GPU kernel variants under a profiler: which is fastest, is the difference real, and why.

    Exit status: 0 fine; 1 a variant failed or there is no answer; 2 bad usage or input; 3 a gated regression.
    """
