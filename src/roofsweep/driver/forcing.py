"""Snakemake's own ways to force jobs. Finished runs are no rule's output, so by themselves they measure nothing."""

from roofsweep.driver.invocation import Invocation
from roofsweep.errors import SweepError


def forced_again(invocation: Invocation) -> list[str]:
    """What `-F` and `-R profile` mean, as values of `--again`.

    A Snakefile is read before it is told what is forced, so this goes by the options.
    """
    options = invocation.options
    forced = set(options.forcerun or ())
    if options.touch:
        return []
    if options.forceall or invocation.rule_name("profile") in forced:
        return ["*"]
    for rule in map(invocation.rule_name, ("build", "check", "roofs")):
        if rule in forced:
            raise SweepError(
                f"`-R {rule}` would repeat nothing that has finished. `roofsweep run --again VARIANT` builds, checks "
                "and measures a variant again, and `--again '*'` or `-F` all of them, with the roofs."
            )
    return []
