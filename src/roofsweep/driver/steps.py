"""The workflow's local steps: read, merge and draw."""

import fcntl
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from roofsweep.artifacts import remove_all, write_files
from roofsweep.driver.attempt import Attempt
from roofsweep.errors import StudyError
from roofsweep.files import write_text
from roofsweep.runner import locks
from roofsweep.store.fill.merge import merge
from roofsweep.store.fill.planned import PlannedResults, build_warnings, open_results
from roofsweep.store.read import DATABASE_NAME, Study
from roofsweep.study.planned_variant import PlannedVariant
from roofsweep.study.settings import Settings
from roofsweep.workers import in_parallel

VARIANTS_STAMP = "variants-drawn"

_VARIANTS_PER_WORKER = 25
# Shards that hold just the runs of a database are a little smaller than it.
_SHARD_SIZE_RATIO = 1.25


@contextmanager
def as_step(attempt: Attempt) -> Iterator[None]:
    """Keeps out of the way of timing runs. A step that outlived its attempt must not overwrite a newer one's files."""
    with locks.waiting_for(attempt.study / ".work" / "steps", fcntl.LOCK_SH), locks.turn("working"):
        if not attempt.plan_file.exists():
            raise StudyError("A newer run of this study has taken over.")
        yield


def read_runs(attempt: Attempt, workers: int) -> None:
    """Fills the cache of shards, from which the merge then copies."""
    _, variants = attempt.read_plan()
    with _results(attempt) as results:
        unread = list(filter(results.may_be_unread, variants))
    _read_in_parallel(attempt, unread, workers)
    with _results(attempt) as results:
        failures = [variant.failure for variant, _ in results.entries(unread)]
    write_text(attempt.read_stamp, str(sum(failure.stage == "read" for failure in failures if failure)))


def merge_runs(attempt: Attempt, warnings: Sequence[str] = ()) -> None:
    settings, variants = attempt.read_plan()
    settings = replace(settings, warnings=[*warnings, *settings.warnings])
    database = attempt.study / DATABASE_NAME
    with _results(attempt) as results:
        entries = results.entries(variants)
        remove_all(attempt.study)
        merge(database, _with_warnings(attempt, settings, variants), entries)
        attempt.merged_stamp.touch()
        results.shards.shrink(_SHARD_SIZE_RATIO * database.stat().st_size)


def draw(attempt: Attempt, outputs: Sequence[Path], workers: int) -> None:
    """The ranking decides which variants are drawn unasked, so one stamp stands for their files among the `outputs`."""
    paths = [path for path in outputs if path.name != VARIANTS_STAMP]
    with Study(attempt.study) as study:
        write_files(study, paths, workers, with_variants=len(paths) < len(outputs))


def merge_into(attempt: Attempt, path: Path) -> None:
    """Writes the study as it stands to any path. The artifacts, the read stamp and unplanned runs all stay."""
    settings, variants = attempt.read_plan()
    with _results(attempt) as results:
        merge(path, _with_warnings(attempt, settings, variants), results.entries(variants), with_timelines=False)
        results.shards.shrink(_SHARD_SIZE_RATIO * path.stat().st_size, keep_unasked=True)


def _with_warnings(attempt: Attempt, settings: Settings, variants: Sequence[PlannedVariant]) -> Settings:
    return replace(settings, warnings=[*settings.warnings, *build_warnings(attempt.study, variants)])


@contextmanager
def _results(attempt: Attempt) -> Iterator[PlannedResults]:
    with open_results(attempt.study, attempt.folder) as results:
        results.shards.drop_outdated()
        yield results


def _read_in_parallel(attempt: Attempt, variants: Sequence[PlannedVariant], workers: int) -> None:
    """Each worker takes neighbours, so that the merge appends one shard after another."""
    size = max(math.ceil(len(variants) / workers), _VARIANTS_PER_WORKER)
    if len(variants) > size:
        lots = [variants[first : first + size] for first in range(0, len(variants), size)]
        in_parallel(partial(_read_some, attempt), lots, workers)


def _read_some(attempt: Attempt, variants: Sequence[PlannedVariant]) -> None:
    with open_results(attempt.study, attempt.folder) as results:
        results.entries(variants)
