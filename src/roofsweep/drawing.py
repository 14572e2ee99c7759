"""The figures by name: each is a view, and a module that draws it. Cheap to import, for the workflow."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from roofsweep.analysis.compare.commits import line_of
from roofsweep.errors import StudyError, suggest
from roofsweep.files import write_text
from roofsweep.garbage import garbage_kept
from roofsweep.model import LEVELS, PLAIN_OPS, is_op
from roofsweep.store.read import Study
from roofsweep.study.settings import Legend

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

# By file name: the module in roofsweep.views, and its function.
STUDY_FIGURES = {
    "roofline": ("roofline", "study_roofline"),
    "speed-of-light": ("speed_of_light", "study_speed_of_light"),
    "comparison": ("speedups", "speedups"),
    "sweep": ("sweep_sheet", "sweep_sheet"),
}
_RANGE_FIGURES = {
    "comparison": ("along_commits", "speedups_along_commits"),
    "sweep": ("along_commits", "time_along_commits"),
}
VARIANT_FIGURES = {
    "top-kernels": ("top_kernels", "top_kernels"),
    "roofline": ("roofline", "variant_roofline"),
    "speed-of-light": ("speed_of_light", "variant_speed_of_light"),
    "memory-chart": ("memory_chart", "memory_chart"),
    "instruction-mix": ("instruction_mix", "instruction_mix"),
}

_PLOT_CHOICES: dict[str, Sequence[str]] = {"levels": LEVELS, "legend": get_args(Legend)}
_PLOT_OPTIONS = ("op", "metric", *_PLOT_CHOICES)


class Drawing(NamedTuple):
    """`table` holds the numbers that the figure shows, and is saved beside it."""

    figure: "Figure"
    table: "DataFrame"


def figure_view(study: Study, name: str, variant: str | None = None, **options: Any) -> Any:
    """`options` are those of `plots`, and a variant's figure takes `kernel`, or `pie` and `bars`. None is not given."""
    if name not in STUDY_FIGURES | VARIANT_FIGURES:
        raise StudyError(f"there is no figure '{name}'. {suggest(name, STUDY_FIGURES | VARIANT_FIGURES)}")
    own = {option: value for option, value in options.items() if value}
    if plots := {option: own.pop(option) for option in _PLOT_OPTIONS if option in own}:
        study = _with_plots(study, plots)
    if unfit := own.keys() - (
        {"pie", "bars"} if name == "top-kernels" else {"kernel"} if name in VARIANT_FIGURES else set()
    ):
        raise StudyError(f"the option `{min(unfit)}` does not apply to {name}.")
    if not variant and (own or name not in STUDY_FIGURES):
        if len(study.variants) > 1:
            raise StudyError(
                f"this {name} figure is of one variant. Name it with --variant. {suggest('', study.variants)}"
            )
        (variant,) = study.variants
    if variant and name not in VARIANT_FIGURES:
        raise StudyError(f"there is no figure '{name}' of a variant. {suggest('', VARIANT_FIGURES)}")
    module, function = (VARIANT_FIGURES if variant else STUDY_FIGURES | (_RANGE_FIGURES if line_of(study) else {}))[
        name
    ]
    view = getattr(import_module(f"roofsweep.views.{module}"), function)
    return view(study, study.variant(variant).name, **own) if variant else view(study)


def draw_figure(study: Study, name: str, variant: str | None = None, **options: Any) -> Drawing:
    from roofsweep.figures import draw

    view = figure_view(study, name, variant, **options)
    return Drawing(draw(view), view.table)


@garbage_kept()
def write_figure(paths: Iterable[Path], study: Study, name: str, variant: str | None = None, **options: Any) -> None:
    """Each path gets the figure, or its numbers if it ends in .csv."""
    from roofsweep.figures.canvas import save
    from roofsweep.report.text.tables import as_csv

    figure, table = draw_figure(study, name, variant, **options)
    for path in paths:
        if path.suffix == ".csv":
            write_text(path, as_csv(table))
        else:
            save(figure, path)


def _with_plots(study: Study, plots: dict[str, Any]) -> Study:
    """A sweep file's metric that no variant has only gets a note, but one that is asked for here is refused."""
    from roofsweep.views.sweep import metric_values

    if "levels" in plots:
        plots["levels"] = [plots["levels"]] if isinstance(plots["levels"], str) else list(plots["levels"])
    if "op" in plots and not is_op(plots["op"]):
        raise StudyError(f"'{plots['op']}' is no op. {suggest(plots['op'], [*PLAIN_OPS, 'matrix_fp16'])}")
    for option, choices in _PLOT_CHOICES.items():
        given = plots.get(option, [])
        if odd := [one for one in ([given] if isinstance(given, str) else given) if one not in choices]:
            raise StudyError(f"'{odd[0]}' is no choice for `{option}`. {suggest(odd[0], choices)}")
    study = study.with_settings(plots=replace(study.settings.plots, **plots))
    if "metric" in plots:
        metric_values(study, plots["metric"])
    return study
