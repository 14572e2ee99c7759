"""Made-up nights, for seeded simulations of tracking and for histories that no sweep has to measure."""

import math
from datetime import UTC, datetime, timedelta
from statistics import geometric_mean

import numpy as np

from roofsweep.analysis.history.steps import course
from roofsweep.store.history.records import Night, Reading, Record, Setup, Subject

THRESHOLD = 0.02
RUNS = 5


def noisy(truth, noise, seed, of_nights=True):
    """Log costs and their errors. The noise is that of whole nights, which repeats cannot lessen, or of each run."""
    random = np.random.default_rng(seed)
    runs = np.log(truth)[:, None] + random.normal(0, noise / 10 if of_nights else noise, (len(truth), RUNS))
    runs += random.normal(0, noise * of_nights, (len(truth), 1))
    return list(runs.mean(axis=1)), list(runs.std(axis=1, ddof=1) / math.sqrt(RUNS))


def judged(truth, noise, seed=0, of_nights=True, **options):
    return course(*noisy(truth, noise, seed, of_nights), THRESHOLD, **options)


def nightly(truth, noise, seed, of_nights=True):
    """What each night in turn would have made of the history so far."""
    costs, errors = noisy(truth, noise, seed, of_nights)
    return (course(costs[:end], errors[:end], THRESHOLD) for end in range(1, len(costs) + 1))


def is_step_placed(seed, of_nights=True):
    """Whether a step of 5% among 100 nights at 2% noise is found within two nights, and nothing else is."""
    at = 10 + seed % 81
    found = judged([1] * at + [1.05] * (100 - at), 0.02, seed, of_nights).shifts
    return len(found) == 1 and found[0].kind == "step" and abs(found[0].at - at) <= 2


def night(day, tag="", gate="pass"):
    date = datetime(2026, 1, 1, 2, tzinfo=UTC) + timedelta(days=day)
    return Night(f"{tag}{day}", date.isoformat(), "gemm", THRESHOLD, gate, "0")


def reading(value, variant="a", kernel=None, device="GPU A", objective="kernel_time", signals=None, **setup):
    subject = Subject(variant, kernel, device, objective, "higher" if objective == "rate" else "lower")
    samples = [value * 0.999, value, value / 0.999]
    return Reading(subject, kernel, Setup(**setup), geometric_mean(samples), 0.001, 1, samples, signals or {})


def records(values, tag="", first=0, **fields):
    """A night for each value. A field that is a list has a value for each night."""
    return [
        Record(night(first + at, tag), [reading(value, **_of_night(fields, at))], {}) for at, value in enumerate(values)
    ]


def _of_night(fields, at):
    return {name: value[at] if isinstance(value, list) else value for name, value in fields.items()}
