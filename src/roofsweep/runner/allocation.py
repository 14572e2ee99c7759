"""Slurm's variables for a job's nodes and tasks, which Snakemake's job step removes and an MPI launcher needs."""

import json
import os

_SAVED = "ROOFSWEEP_ALLOCATION"
_IN_EVERY_JOB = "SLURM_JOB_NODELIST"


def save_allocation() -> None:
    """Called in the Snakemake that Slurm starts, before that one starts the Snakemake of the job step."""
    if _IN_EVERY_JOB in os.environ:
        os.environ[_SAVED] = json.dumps({name: value for name, value in os.environ.items() if name[:6] == "SLURM_"})


def restore_allocation() -> None:
    """A job that runs inside an `srun` step has that step's variables, and keeps them."""
    saved = json.loads(os.environ.pop(_SAVED, "{}"))
    if _IN_EVERY_JOB not in os.environ:
        os.environ.update(saved)
