"""Where an export must not go."""

from pathlib import Path

from roofsweep.errors import StudyError
from roofsweep.store.read import Study


def refuse_input(study: Study, path: Path) -> None:
    """A report may be a folder, which a new file would change, or lie in an archive."""
    target = path.resolve()
    for name in study.reports():
        report = (study.path.parent / name).resolve()
        if target.is_relative_to(report) or report.is_relative_to(target):
            raise StudyError(f"{path} would replace or change {report}, which the study read. Choose another name.")
