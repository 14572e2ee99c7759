"""Finding out, at the cost of one run, that a program launches no kernel for its timer to see."""

import io
from collections.abc import Mapping
from contextlib import redirect_stderr, suppress
from pathlib import Path

from roofsweep.driver.child import run_in_child
from roofsweep.driver.quick.parameters import Axis, first_value
from roofsweep.errors import RunError, StudyError
from roofsweep.profilers.grouping import NO_LAUNCHES
from roofsweep.store.read import DATABASE_NAME, Study
from roofsweep.study.plan import RESULTS, Plan


def database_of(sweep: Path) -> Path:
    return RESULTS / sweep.stem / DATABASE_NAME


def is_worth_a_trial(plan: Plan) -> bool:
    """Each variant stops at its first failure anyway, and a stored run shows that there are kernels."""
    has_matrix = len(plan.variants) > len(plan.origin.sweep.workloads)
    return has_matrix and not any(own in plan.stored for own in plan.tasks)


def has_stored_any(plan: Plan) -> bool:
    """Builds count too, and so do runs that were set aside and may come back."""
    return any(plan.folder.glob("[!.]*/*"))


def try_first_values(sweep: Path, matrix: Mapping[str, Axis]) -> None:
    """One run of each command. It is stored like any other, so the sweep does not take it again."""
    first = {name: [first_value(axis)] for name, axis in matrix.items()}
    config = {"matrix": first, "repeats": 1, "baseline": None}
    # The sweep itself meets any other fault again, and reports it.
    with redirect_stderr(io.StringIO()), suppress(RunError):
        run_in_child(sweep, config, again=(), slurm=False, arguments=[str(database_of(sweep))])


def without_kernels(sweep: Path) -> dict[str, str]:
    """The variants in which the timer saw no kernel, each with the reason for its failure."""
    try:
        with Study(database_of(sweep)) as study:
            failures = {name: variant.failure for name, variant in study.variants.items()}
    except StudyError:
        return {}
    return {name: own.reason for name, own in failures.items() if own and NO_LAUNCHES in own.reason}
