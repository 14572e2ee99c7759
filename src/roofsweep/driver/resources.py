"""What a job asks of the scheduler."""

from roofsweep.model import Scalar
from roofsweep.study.jobs import PlannedJob


def asked_of_scheduler(job: PlannedJob) -> dict[str, Scalar]:
    wants_one_gpu = job.stage != "build" and "gres" not in job.resources
    resources = ({"gpu": 1} if wants_one_gpu else {}) | job.resources
    return {key: value for key, value in resources.items() if (key, value) != ("gpu", 0)}


def gpus_held(job: PlannedJob) -> int:
    """How many of its node's GPUs the job's programs get."""
    return int(job.resources.get("gpu", 1))
