"""A study's variants beside their earlier versions, from the database that was kept before the last edit."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from roofsweep.errors import StudyError
from roofsweep.store.fill.merge import merge
from roofsweep.store.read import DATABASE_NAME, PREVIOUS_NAME, Study
from roofsweep.store.variants import VariantRuns, unique
from roofsweep.units import some

_OTHER_KERNELS = "Its `kernels` setting was different, so the two totals may not cover the same launches."


class Edit(NamedTuple):
    """`study` holds only the `pairs`. Each is an earlier version of a variant, and the one that was measured again."""

    study: Study
    pairs: list[tuple[str, str]]
    unchanged: list[str]
    added: list[str]
    removed: list[str]


@contextmanager
def last_edit(now: Study, variant: str | None = None) -> Iterator[Edit]:
    """What the last edit changed, for one variant or for all."""
    path = now.path.with_name(PREVIOUS_NAME)
    if not path.exists():
        raise StudyError(
            f"there is no {path} to compare with. `roofsweep run` keeps one when it measures a variant again after "
            "an edit."
        )
    names = [now.variant(variant).name] if variant else list(now.variants)
    with Study(path) as before, tempfile.TemporaryDirectory(prefix="roofsweep-") as scratch:
        common = [name for name in names if name in before.variants]
        if not common:
            raise StudyError(
                f"{path} lacks {some(names)}: it has {some(before.variants)}. To compare variants of other names, join "
                f"the two: roofsweep import -o both previous={path} now={now.path}"
            )
        is_same = {name: _is_unchanged(before, now, name) for name in common}
        changed = [name for name in common if not is_same[name]]
        pairs = list(zip(unique((f"{name} (previous)" for name in changed), now.variants), changed, strict=True))
        entries = [
            *(_earlier(before, now, name, shown) for shown, name in pairs),
            *(VariantRuns(now.variants[name], now.runs(name)) for name in changed),
        ]
        merge(Path(scratch, DATABASE_NAME), replace(now.settings, baseline=None), entries)
        added = [name for name in names if name not in before.variants]
        removed = [] if variant else [name for name in before.variants if name not in now.variants]
        with Study(scratch) as both:
            yield Edit(both, pairs, [name for name in common if is_same[name]], added, removed)


def _is_unchanged(before: Study, now: Study, name: str) -> bool:
    """Adding repeats is not an edit, and samples that share runs cannot be tested against each other."""
    old, new = ({run.digest for run in study.sampled_runs(name)} for study in (before, now))
    return bool(old & new) and not now.variants[name].disqualified


def _earlier(before: Study, now: Study, name: str, shown: str) -> VariantRuns:
    variant = before.variants[name]
    warnings = [_OTHER_KERNELS] * (variant.declared.kernels != now.variants[name].declared.kernels)
    declared = replace(variant.declared, warnings=[*variant.declared.warnings, *warnings])
    return VariantRuns(replace(variant, name=shown, declared=declared), before.runs(name))
