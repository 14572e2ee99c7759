"""The files that are made from study.db. Cheap to import, since the workflow takes their names from here."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from roofsweep.drawing import STUDY_FIGURES, VARIANT_FIGURES, write_figure
from roofsweep.errors import StudyError, suggest
from roofsweep.files import slug, write_text
from roofsweep.garbage import garbage_kept
from roofsweep.store.read import Study
from roofsweep.study.settings import Plots
from roofsweep.workers import in_parallel

DOCUMENTS = ("summary.md", "report.html", "optiq.db")
USUAL_ENDINGS = ("svg", "png", "csv")

_ALL_DRAWN_UP_TO = 16
_DRAWN_OF_MANY = 4


def endings(plots: Plots) -> tuple[str, ...]:
    return (*USUAL_ENDINGS, "pdf") if plots.pdf else USUAL_ENDINGS


def write_files(study: Study, paths: Sequence[Path]) -> None:
    """Makes artifacts from their paths alone, drawing each figure once."""
    stems: dict[Path, list[Path]] = {}
    for path in paths:
        if path.name in DOCUMENTS:
            _write_document(study, path)
        else:
            stems.setdefault(path.with_suffix(""), []).append(path)
    for stem, own in stems.items():
        of_study = stem.parent.resolve() == study.path.parent.resolve()
        write_figure(own, study, stem.name, None if of_study else _variant_at(study, stem.parent))


def write_variant_figures(folder: Path, workers: int) -> None:
    with Study(folder) as study:
        lots = _variant_files(study)
    in_parallel(partial(_write_lot, folder), lots, workers)


def write_all(folder: Path) -> None:
    remove_all(folder)
    with Study(folder) as study:
        figures = [folder / f"{name}.{end}" for name in STUDY_FIGURES for end in endings(study.settings.plots)]
        summary, page, export = (folder / name for name in DOCUMENTS)
        # The longest first. What is in one lot shares its ranking, comparisons and rates.
        lots = [[page], [summary, *figures], [export], *_variant_files(study)]
    in_parallel(partial(_write_lot, folder), lots, min(os.cpu_count() or 1, 8))


def remove_all(folder: Path) -> None:
    """What an earlier database gave must not be taken for the new one's. The user's own files stay."""
    variant_folders = [own for own in folder.glob("variants/*") if own.is_dir()]
    for place, figures in ((folder, STUDY_FIGURES), *((own, VARIANT_FIGURES) for own in variant_folders)):
        for name in figures:
            for ending in (*USUAL_ENDINGS, "pdf"):
                (place / f"{name}.{ending}").unlink(missing_ok=True)
    for name in DOCUMENTS:
        (folder / name).unlink(missing_ok=True)
    for own in variant_folders:
        with suppress(OSError):
            own.rmdir()


@garbage_kept()
def page(study: Study) -> str:
    """The text of report.html."""
    from roofsweep.report.html.document import render
    from roofsweep.views.page.contents import gather

    return render(*gather(study))


def _write_lot(folder: Path, paths: Sequence[Path]) -> None:
    with Study(folder) as study:
        write_files(study, paths)


def _variant_files(study: Study) -> list[list[Path]]:
    from roofsweep.analysis.compare.featuring import featured

    plots = study.settings.plots
    names = [] if plots.variants == "none" else list(study.variants)
    if plots.variants == "auto" and len(names) > _ALL_DRAWN_UP_TO:
        names = featured(study, _DRAWN_OF_MANY)
    folders = [study.path.parent / "variants" / slug(name) for name in names]
    return [[folder / f"{name}.{end}" for name in VARIANT_FIGURES for end in endings(plots)] for folder in folders]


def _variant_at(study: Study, folder: Path) -> str:
    names = {slug(name): name for name in study.variants}
    if folder.name not in names:
        raise StudyError(f"{folder} is no variant's folder. {suggest(folder.name, names)}")
    return names[folder.name]


def _write_document(study: Study, path: Path) -> None:
    if path.name == "summary.md":
        from roofsweep.report.text.overview import markdown
        from roofsweep.views.overview import overview

        write_text(path, markdown(overview(study)))
    elif path.name == "report.html":
        write_text(path, page(study))
    else:
        from roofsweep.export.optiq.export import export_optiq

        export_optiq(study, path)
