"""The exports, under the names that are public."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from roofsweep.export import perfetto
from roofsweep.export.optiq.export import export_file


class _Opened(Protocol):
    @property
    def path(self) -> Path: ...


def export_optiq(study: _Opened | Path | str, path: Path | str, variants: Sequence[str] | None = None) -> list[str]:
    """Writes `variants`, or else all or the baseline and the best. Returns the names of those that have kernels."""
    return export_file(study if isinstance(study, Path | str) else study.path, path, variants)


def export_perfetto(
    study: _Opened | Path | str,
    path: Path | str,
    variants: Sequence[str] | None = None,
    runs: Sequence[str] | None = None,
) -> list[tuple[str, str]]:
    """Writes whole runs as a Chrome trace. Returns the variant and the name of each.

    `runs` are names, globs or `all`. The default is the median timing run of each of `variants`, or else of the
    baseline and the best.
    """
    return perfetto.export_file(study if isinstance(study, Path | str) else study.path, path, variants, runs)
