"""The figures by name: each is a view, and a module that draws it. Cheap to import, for the workflow."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from roofsweep.analysis.compare.commits import line_of
from roofsweep.errors import StudyError, listed, suggest
from roofsweep.files import write_text
from roofsweep.garbage import garbage_kept
from roofsweep.store.read import Study
from roofsweep.views.figure_options import FigureOptions

if TYPE_CHECKING:
    from pandas import DataFrame

    from roofsweep.figures.canvas import StyledFigure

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

# The options that choose what is shown: the figures that take each, and why the others do not.
_TAKEN_BY = {
    "op": ({"roofline"}, "only a roofline is drawn for one op"),
    "levels": ({"roofline"}, "only a roofline is drawn for chosen memory levels"),
    "legend": ({"roofline", "sweep"}, "it has no legend"),
    "metric": ({"sweep"}, "only the sweep figure can show a metric instead of time"),
    "panel": ({"sweep"}, "only the sweep figure has panels to choose from"),
    "pie": ({"top-kernels"}, "only top-kernels has a pie"),
    "bars": ({"top-kernels"}, "only the bars of top-kernels can be chosen"),
    "kernel": (VARIANT_FIGURES.keys() - {"top-kernels"}, "it shows all kernels"),
    "problem": (STUDY_FIGURES.keys(), "it shows one variant"),
    "objective": (STUDY_FIGURES.keys(), "it shows one variant, and so ranks nothing"),
}
# The first release took these for every figure, and scripts that pass them keep working.
_ONLY_WARNED_OF = ("op", "levels", "legend", "metric")


class Drawing(NamedTuple):
    """`table` holds the numbers that the figure shows, and is saved beside it."""

    figure: "StyledFigure"
    table: "DataFrame"


def figure_view(study: Study, name: str, variant: str | None = None, **options: Any) -> Any:
    """`options` are the fields of `FigureOptions`, as a user types them."""
    return _view(study, name, FigureOptions.read(variants=variant, **options))


def draw_figure(study: Study, name: str, variant: str | None = None, **options: Any) -> Drawing:
    """Where there is nothing to draw, the figure says why: every study has the same files."""
    from roofsweep.figures import draw

    view = figure_view(study, name, variant, **options)
    return Drawing(draw(view, FigureOptions.read(**options)).figure, view.table)


@garbage_kept()
def write_figure(paths: Iterable[Path], study: Study, name: str, variant: str | None = None) -> None:
    """Writes a figure with the options of the study's own settings."""
    _write(paths, *draw_figure(study, name, variant))


def draw_on_request(study: Study, name: str, options: FigureOptions, *, needs_data: bool) -> tuple[Drawing, list[str]]:
    """Returns the drawing, and the warnings for the user. With no data, it raises or draws the reason."""
    from roofsweep.figures import draw
    from roofsweep.views.captions import Nothing

    view = _view(study, name, options)
    if isinstance(view, Nothing):
        why = [f"there is no data for a {name} figure.", *view.reasons]
        if needs_data:
            raise StudyError("\n".join(why))
        return Drawing(draw(view, FigureOptions()).figure, view.table), [" ".join(why)]
    page = draw(view, options)
    return Drawing(page.figure, view.table), [*_unused(name, options), *page.warnings]


@garbage_kept()
def write_on_request(paths: Sequence[Path], study: Study, name: str, options: FigureOptions) -> list[str]:
    """Returns the warnings. As in the first release, the files are written even with no data, and say why."""
    if any(path.suffix != ".csv" for path in paths):
        drawing, warnings = draw_on_request(study, name, options, needs_data=False)
        _write(paths, *drawing)
        return warnings
    _write(paths, None, table_on_request(study, name, options))
    return _unused(name, options)


def table_on_request(study: Study, name: str, options: FigureOptions) -> "DataFrame":
    if styles := options.given("size", "font_size", "title", "xlabel", "ylabel", "xlim", "ylim"):
        raise StudyError(f"the option `{min(styles)}` applies to a picture, and only a table was asked for.")
    table: DataFrame = _view(study, name, options).table
    return table


def font_warning(study: Study) -> str | None:
    """What to install, if the study's figures have names that no installed font can write."""
    names = "".join([study.settings.name, *study.settings.metrics, *study.variants, *study.kernel_names()])
    if names.isascii():
        return None
    from roofsweep.figures.fonts import lack_of_fonts

    return lack_of_fonts(names)


def _write(paths: Iterable[Path], figure: "StyledFigure | None", table: "DataFrame") -> None:
    from roofsweep.figures.saving import save
    from roofsweep.report.text.tables import as_csv

    for path in paths:
        if figure and path.suffix != ".csv":
            save(figure, path)
        else:
            write_text(path, as_csv(table))


def _view(study: Study, name: str, options: FigureOptions) -> Any:
    if name not in STUDY_FIGURES | VARIANT_FIGURES:
        raise StudyError(f"there is no figure '{name}'. {suggest(name, STUDY_FIGURES | VARIANT_FIGURES)}")
    if refused := [reason for option, reason in _unfit(name, options).items() if option not in _ONLY_WARNED_OF]:
        raise StudyError(refused[0])
    study = _with_settings(study, options)
    chosen = _chosen_variants(study, options)
    if _is_of_one_variant(study, name, options, chosen):
        (variant,) = chosen or study.variants
        if options.objective:
            raise StudyError(f"the option `objective` does not apply to the {name} of one variant: it ranks nothing.")
        return _function(*VARIANT_FIGURES[name])(study, variant, **options.given("kernel", "pie", "bars"))
    if name in _RANGE_FIGURES and line_of(study):
        if unfit := options.given("variants", "panel"):
            raise StudyError(
                f"the option `{min(unfit)}` does not apply to a git range, which is drawn along all commits."
            )
        return _function(*_RANGE_FIGURES[name])(study, chosen)
    return _function(*STUDY_FIGURES[name])(study, chosen, **options.given("kernel", "panel"))


def _function(module: str, function: str) -> Any:
    return getattr(import_module(f"roofsweep.views.{module}"), function)


def _unfit(name: str, options: FigureOptions) -> dict[str, str]:
    return {
        option: f"the option `{option}` does not apply to {name}: {reason}."
        for option, (figures, reason) in _TAKEN_BY.items()
        if options.given(option) and name not in figures
    }


def _unused(name: str, options: FigureOptions) -> list[str]:
    return [f"{reason} It has no effect." for reason in _unfit(name, options).values()]


def _with_settings(study: Study, options: FigureOptions) -> Study:
    """A sweep file's metric that no variant has only gets a note, but one that is asked for here is refused."""
    plots = options.given("op", "levels", "legend", "metric")
    if options.objective:
        study, plots = study.with_judging(options.objective), {"metric": None} | plots
    if plots:
        study = study.with_settings(plots=replace(study.settings.plots, **plots))
    if options.metric:
        from roofsweep.views.sweep import metric_values

        metric_values(study, options.metric)
    return study


def _chosen_variants(study: Study, options: FigureOptions) -> tuple[str, ...] | None:
    """The chosen variants, in the study's order. None stands for all."""
    if not options.given("variants", "problem"):
        return None
    chosen = set(study.variants)
    if options.variants:
        chosen = {name for one in options.variants for name in study.matching(one) or [study.variant(one).name]}
    if options.problem:
        if options.problem not in study.problems:
            known = f"Choose from: {listed(study.problems)}" if any(study.problems) else "It sets no `problem`."
            raise StudyError(f"the study has no problem '{options.problem}'. {known}")
        chosen &= {variant.name for variant in study.problems[options.problem]}
        if not chosen:
            raise StudyError(f"none of the chosen variants belongs to the problem '{options.problem}'.")
    return tuple(name for name in study.variants if name in chosen)


def _is_of_one_variant(study: Study, name: str, options: FigureOptions, chosen: Sequence[str] | None) -> bool:
    if name not in VARIANT_FIGURES:
        return False
    count = len(chosen or study.variants)
    if name in STUDY_FIGURES and not options.kernel:
        return bool(options.variants) and count == 1
    if count > 1 and (name != "roofline" or not chosen):
        what = f"the {name} figure{' of a kernel' * (name in STUDY_FIGURES)} shows one variant"
        cure = f", but {count:,} were chosen. Draw each by itself." if chosen else ". Name it with --variant."
        raise StudyError(f"{what}{cure} {suggest('', chosen or study.variants)}")
    return count == 1
