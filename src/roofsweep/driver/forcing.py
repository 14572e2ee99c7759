"""Snakemake's own ways to force jobs. Finished runs are no rule's output, so by themselves they measure nothing."""

import re
from collections.abc import Sequence

from roofsweep.errors import SweepError

_MAY_FORCE = re.compile(r"-[A-Za-z]*[FR]|--force")


def forced_again(arguments: Sequence[str]) -> list[str]:
    """What `-F` and `-R profile` mean, as values of `--again`.

    A Snakefile is read before it is told what is forced, so this goes by the command line.
    """
    if not any(map(_MAY_FORCE.match, arguments)):
        return []
    from snakemake.cli import get_argument_parser

    given, _ = get_argument_parser().parse_known_args(list(arguments))
    rules = set(given.forcerun or ())
    if given.touch:
        return []
    if given.forceall or "profile" in rules:
        return ["*"]
    if refused := sorted(rules & {"build", "check", "roofs"}):
        raise SweepError(
            f"`-R {refused[0]}` would repeat nothing that has finished. `roofsweep run --again VARIANT` builds, checks "
            "and measures a variant again, and `--again '*'` or `-F` all of them, with the roofs."
        )
    return []
