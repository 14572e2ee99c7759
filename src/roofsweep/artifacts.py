"""The files that are made from study.db. Cheap to import, since the workflow takes their names from here."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from roofsweep.drawing import STUDY_FIGURES, VARIANT_FIGURES, write_figure
from roofsweep.errors import StudyError, suggest
from roofsweep.files import slug, write_text
from roofsweep.garbage import garbage_kept
from roofsweep.store.read import Study
from roofsweep.study.settings import Plots
from roofsweep.workers import in_parallel, meanwhile

if TYPE_CHECKING:
    from roofsweep.kept import Shelf

DOCUMENTS = ("summary.md", "report.html", "optiq.db")
USUAL_ENDINGS = ("svg", "png", "csv")

_ALL_DRAWN_UP_TO = 16
_DRAWN_OF_MANY = 4
# These compare every variant with its baseline.
_SLOWEST = ("report", "comparison")
# These go last, so that the workers end together.
_QUICKEST = ("top-kernels", "summary")


def endings(plots: Plots) -> tuple[str, ...]:
    return (*USUAL_ENDINGS, "pdf") if plots.pdf else USUAL_ENDINGS


def write_files(study: Study, paths: Sequence[Path], workers: int = 1, with_variants: bool = False) -> None:
    """Makes artifacts from their paths alone. `with_variants` adds the figures in variants/."""
    from roofsweep import kept
    from roofsweep.analysis.compare.ranking import contests

    folder = study.path.parent
    paths = [*paths, *(_variant_files(study) if with_variants else ())]
    lots: dict[Path, list[Path]] = {}
    for path in sorted(paths, key=lambda path: (path.stem not in _SLOWEST, path.stem in _QUICKEST)):
        lots.setdefault(path.with_suffix(""), []).append(path)
    with garbage_kept():
        # Before the workers start, so that what they all need is worked out once.
        if any(path.stem in _SLOWEST for path in paths):
            contests(study)
            kept.load_comparisons(study)
        _write_lots(study, list(lots.values()), workers)
    if with_variants:
        kept.forget_all_but(study, [*(folder / name for name in DOCUMENTS), *folder.glob("variants/*/*")])


def write_all(folder: Path) -> None:
    remove_all(folder)
    with Study(folder) as study:
        figures = [f"{name}.{end}" for name in STUDY_FIGURES for end in endings(study.settings.plots)]
        paths = [folder / name for name in (*DOCUMENTS, *figures)]
        write_files(study, paths, min(os.cpu_count() or 1, 8), with_variants=True)


def remove_all(folder: Path) -> None:
    """Removes the files made from an earlier database, so that none passes for new. The user's own files stay."""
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
def page(study: Study, shelf: "Shelf | None" = None) -> str:
    """The text of report.html."""
    from roofsweep.report.html.document import render
    from roofsweep.views.page.contents import gather

    return render(*gather(study, shelf))


def _write_lots(study: Study, lots: Sequence[Sequence[Path]], workers: int) -> None:
    write = partial(_write_lot, study)
    documents = [lot for lot in lots if lot[0].name in DOCUMENTS]
    figures = [lot for lot in lots if lot[0].name not in DOCUMENTS]
    if workers < 2 or not documents or not figures or len(study.variants) > _ALL_DRAWN_UP_TO:
        in_parallel(write, lots, workers, start=study.reopen)
        return
    # A small study's documents take about as long as it takes to load matplotlib, which they do not need.
    with meanwhile(write, documents, start=study.reopen):
        import_module("roofsweep.figures.saving")
        in_parallel(write, figures, workers, start=study.reopen)


def _write_lot(study: Study, paths: Sequence[Path]) -> None:
    """One document, or one figure with several endings. A study's figures are never kept: any variant changes them."""
    first = paths[0]
    if first.name == "optiq.db":
        _write_export(study, first)
    elif first.name in DOCUMENTS:
        _write_document(study, first)
    elif first.parent.resolve() == study.path.parent.resolve():
        write_figure(paths, study, first.stem)
    else:
        _write_variant_figure(study, paths, first.stem, _variant_at(study, first.parent))


def _write_variant_figure(study: Study, paths: Sequence[Path], name: str, variant: str) -> None:
    from roofsweep import kept
    from roofsweep.figures.setup import matplotlib_setup

    inputs = [kept.inputs_of(study, variant), matplotlib_setup()]
    if missing := [path for path in paths if not kept.restore_file(study, path, inputs)]:
        write_figure(missing, study, name, variant)
        for path in missing:
            kept.keep_file(study, path, inputs)


def _write_export(study: Study, path: Path) -> None:
    from roofsweep import kept
    from roofsweep.export.optiq.export import export_optiq, usual_variants
    from roofsweep.export.optiq.write import remove_journals

    names = usual_variants(study)
    inputs = [kept.inputs_of(study, *names), len(names) == len(study.variants)]
    remove_journals(path)
    if not kept.restore_file(study, path, inputs):
        export_optiq(study, path)
        kept.keep_file(study, path, inputs)


def _variant_files(study: Study) -> list[Path]:
    from roofsweep.analysis.compare.featuring import featured

    plots = study.settings.plots
    names = [] if plots.variants == "none" else list(study.variants)
    if plots.variants == "auto" and len(names) > _ALL_DRAWN_UP_TO:
        names = featured(study, _DRAWN_OF_MANY)
    folders = [study.path.parent / "variants" / slug(name) for name in names]
    return [folder / f"{name}.{end}" for folder in folders for name in VARIANT_FIGURES for end in endings(plots)]


def _variant_at(study: Study, folder: Path) -> str:
    names = {slug(name): name for name in study.variants}
    if folder.name not in names:
        raise StudyError(f"{folder} is not the folder of any variant. {suggest(folder.name, names)}")
    return names[folder.name]


def _write_document(study: Study, path: Path) -> None:
    if path.name == "summary.md":
        from roofsweep.report.text.overview import markdown
        from roofsweep.views.overview import overview

        write_text(path, markdown(overview(study)))
    else:
        from roofsweep.kept import shelf_for

        with shelf_for(study, path.name) as shelf:
            write_text(path, page(study, shelf))
