"""A study as a database that ROCm Optiq opens."""

import sys
from collections.abc import Sequence
from pathlib import Path

from roofsweep.analysis.kernel.coverage import counted_kernels
from roofsweep.analysis.kernel.speed_of_light import kernel_speed_of_light, system_speed_of_light
from roofsweep.analysis.kernel.times import kernel_times
from roofsweep.errors import StudyError
from roofsweep.export.optiq.workload import Workload
from roofsweep.export.optiq.write import write_database
from roofsweep.garbage import garbage_kept
from roofsweep.model import Profile
from roofsweep.store.database import is_study
from roofsweep.store.read import Study
from roofsweep.store.variants import Variant
from roofsweep.units import counted

# Optiq reads all workloads as it opens a file.
MOST_VARIANTS = 64


@garbage_kept()
def export_optiq(study: Study, path: Path | str, variants: Sequence[str] | None = None) -> list[str]:
    """Writes `variants`, or else all or the baseline and the best. Returns the names of those that have kernels."""
    path = Path(path)
    _check_target(path)
    names = list(dict.fromkeys(variants or usual_variants(study)))
    chosen = [_workload(study, study.variant(name)) for name in names]
    measured = [workload for workload in chosen if workload.profile.kernels]
    notes = []
    if len(names) < len(study.variants):
        which = "selected" if variants else "the baseline and the best; `roofsweep export --variant` selects others"
        # Without the study's size, so that the file stays the same as the study grows.
        notes.append(f"The export holds only {len(measured):,} of the study's variants ({which}).")
    if empty := [workload.variant.name for workload in chosen if not workload.profile.kernels]:
        listed = ", ".join(empty[:5]) + (", ..." if empty[5:] else "")
        notes.append(f"Nothing was measured for {counted(len(empty), 'variant')}: {listed}.")
    write_database(path, measured or chosen or [_workload(study, Variant("(no variants)", ""))], notes)
    for note in notes:
        print(f"{path}: {note}", file=sys.stderr)
    return [workload.variant.name for workload in measured]


def export_file(database: Path | str, path: Path | str, variants: Sequence[str] | None) -> list[str]:
    with Study(database) as study:
        return export_optiq(study, path, variants)


def _check_target(path: Path) -> None:
    if not path.name.endswith(".db"):
        raise StudyError(f"{path}: Optiq opens only files whose names end in .db. Choose such a name.")
    if path.is_file():
        with path.open("rb") as file:
            if is_study(file.read(100)):
                raise StudyError(f"{path} is a study, which the export would replace. Choose another name.")


def usual_variants(study: Study) -> list[str]:
    if len(study.variants) <= MOST_VARIANTS:
        return list(study.variants)
    from roofsweep.analysis.compare.featuring import featured

    return featured(study, MOST_VARIANTS)


def _workload(study: Study, variant: Variant) -> Workload:
    profile = study.profile(variant.name, with_metrics=True) if variant.name in study.variants else None
    if profile is None:
        return Workload(variant, Profile(variant.profiler or "", []), {}, {}, [])
    by_kernel = kernel_speed_of_light(study, variant.name, profile)
    times = {row.kernel: row for row in study.kernel_rows(variant.name)}
    system = system_speed_of_light(profile, by_kernel, kernel_times(study, variant.name))
    if profile.confined_to:
        # Optiq adds up launches, and would set a few of these against all of the others.
        profile.kernels = [kernel for kernel in profile.kernels if kernel.name in counted_kernels(study, variant.name)]
    return Workload(variant, profile, times, by_kernel, system)
