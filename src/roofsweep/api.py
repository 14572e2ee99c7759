"""The public Python API. Its imports wait until they are needed, since every job imports this package."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

Paths = Path | str | Sequence[Path | str]


class Gate(NamedTuple):
    """What `roofsweep run` would conclude. As a bool, it is true only if the gate passed."""

    passed: bool
    exit_status: int
    regressions: list[str]
    broken: list[str]
    warnings: list[str]

    def __bool__(self) -> bool:
        return self.passed


class Study:
    """A study, open for reading. Its DataFrames may gain columns in a later release, and never lose one.

    `objective` and `same_job` override the study's own settings. Kernels and metrics are found as on the
    command line.
    """

    def __init__(self, path: Path | str, *, objective: str | None = None, same_job: bool = False) -> None:
        from roofsweep.store import read

        self._study = read.Study(path).with_judging(objective, same_job=same_job)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        from roofsweep.views.overview import in_brief

        return f"<roofsweep.Study {self.path} (closed)>" if self._study.is_closed else in_brief(self._study)

    def _repr_markdown_(self) -> str | None:
        """What a notebook shows: the first screen."""
        from roofsweep.report.text.overview import markdown_screen
        from roofsweep.views.overview import overview

        return None if self._study.is_closed else markdown_screen(overview(self._study, quick=True), self.path.parent)

    @property
    def path(self) -> Path:
        """The path of its study.db."""
        return self._study.path

    def close(self) -> None:
        self._study.close()

    def headlines(self) -> list[str]:
        """The answer in one sentence, for each `problem`."""
        from roofsweep.analysis.compare.ranking import contests
        from roofsweep.views.answer import headline

        return [headline(self._study, contest) for contest in contests(self._study)]

    def warnings(self) -> list[str]:
        from roofsweep.views.troubles import warnings

        return list(warnings(self._study))

    def query(self, sql: str, values: Sequence[object] = ()) -> "DataFrame":
        """Runs SQL on the views, with `values` for its `?` marks."""
        from roofsweep.store.query import query

        return query(self._study, sql, values)

    def ranking(self) -> "DataFrame":
        """The variants within each `problem`, the fastest first."""
        from roofsweep.views import frames

        return frames.ranking(self._study)

    def variants(self) -> "DataFrame":
        """A row for each variant, in the order written: its parameters as columns, its place, and its speed-up."""
        from roofsweep.views import frames

        return frames.variants(self._study)

    def kernels(self, variant: str | None = None, columns: Sequence[str] = ()) -> "DataFrame":
        """Times, shares, bound, first advice and operator. `columns` adds any metrics, as `show --column` does."""
        from roofsweep.views import frames

        return frames.kernels(self._study, variant, [columns] if isinstance(columns, str) else columns)

    def metrics(self, variant: str | None = None, kernel: str | None = None) -> "DataFrame":
        """The profiler's own metrics, a row for each kernel and metric."""
        from roofsweep.views import frames

        return frames.of_kernels(self._study, "metrics", variant, kernel)

    def activity(self) -> "DataFrame":
        """A row for each rank of each run that has timestamps: its span, and its busy, idle and copying time."""
        from roofsweep.store.query import view

        return view(self._study, "activity")

    def hotspots(self, variant: str | None = None, kernel: str | None = None) -> "DataFrame":
        """Each kernel's hottest source lines, or its hottest instructions where it was built without lines."""
        from roofsweep.views import frames

        return frames.of_kernels(self._study, "hotspots", variant, kernel)

    def roofline(self, variant: str | Sequence[str] | None = None, **options: Any) -> "DataFrame":
        """The points that `figure("roofline")` draws with the same options, and the reason for any that it cannot."""
        from roofsweep.drawing import table_on_request
        from roofsweep.views.figure_options import FigureOptions

        return table_on_request(self._study, "roofline", FigureOptions.read(**{"variants": variant} | options))

    def compare(self, baseline: str, target: str, *, by: str = "kernel") -> "DataFrame":
        """The rows that `roofsweep compare --format csv` prints. `by` may also be `operator` or `range`."""
        from roofsweep.views import frames

        return frames.comparison(self._study, baseline, target, by)

    def compare_lines(self, baseline: str, target: str) -> "DataFrame":
        """The source lines that gained or lost time or waste, matched across edits."""
        from roofsweep.views import frames

        return frames.changed_lines(self._study, baseline, target)

    def gate(self, baseline: str | None = None, target: str | None = None) -> Gate:
        """Judges one pair, or every variant against its baseline, whether or not the sweep file asks for a gate."""
        from roofsweep.analysis.compare.gate import gate
        from roofsweep.analysis.compare.wording import merged
        from roofsweep.errors import StudyError

        if bool(baseline) != bool(target):
            raise StudyError("gate() takes both a baseline and a target, or neither.")
        found = gate(self._study, [(baseline, target)] if baseline and target else None)
        remarks = merged(found.regressions), merged(found.broken), merged(found.warnings)
        return Gate(not found.exit_status, found.exit_status, *remarks)

    def figure(self, name: str, variant: str | Sequence[str] | None = None, **options: Any) -> "Figure":
        """Any figure of `roofsweep draw`. `variant` is a name, a glob, or a list of those.

        These options choose what is shown: problem, kernel, objective, metric, panel, op, levels, pie and bars.
        These set how it looks: size, font_size, title, notes, legend, xlabel, ylabel, xlim and ylim.

            study.figure("sweep", panel="tile", size="3.3x2.2in", title="", notes=False).savefig("tile.pdf")
        """
        from warnings import warn

        from roofsweep.drawing import draw_on_request
        from roofsweep.views.figure_options import FigureOptions

        chosen = FigureOptions.read(**{"variants": variant} | options)
        drawing, warnings = draw_on_request(self._study, name, chosen, needs_data=True)
        for warning in warnings:
            warn(warning, stacklevel=2)
        return drawing.figure


def open_study(path: Path | str, *, objective: str | None = None, same_job: bool = False) -> Study:
    """Opens a study.db, or the folder that holds one. Raises RoofsweepError if it cannot."""
    return Study(path, objective=objective, same_job=same_job)


def import_profiles(
    profiles: Paths | Mapping[str, Paths],
    output: Path | str,
    *,
    baseline: str | Mapping[str, object] | None = None,
    variants_by: str = "file",
    params: str | None = None,
    problem: str | Sequence[str] = (),
    objective: str | None = None,
    same_job: bool = False,
    kernels: Mapping[str, Any] | None = None,
    source_text: bool | None = None,
    timeline: str | Sequence[str] = (),
    db_only: bool = False,
) -> Study:
    """Does what `roofsweep import` does, and opens the study.

    `profiles` are paths or globs, or a mapping of variants' names to them. `kernels` is as in a sweep file. If any
    input is refused, the rest are kept and RoofsweepError names it.
    """
    from roofsweep.artifacts import remove_all, write_all
    from roofsweep.errors import StudyError, suggest
    from roofsweep.store.fill.importing import ImportOptions, import_results
    from roofsweep.store.fill.inputs import read_paths, read_selection

    if variants_by not in ("file", "kernel"):
        raise StudyError(f"`variants_by` cannot be '{variants_by}'. {suggest(variants_by, ('file', 'kernel'))}")
    values = {name: str(value) for name, value in baseline.items()} if isinstance(baseline, Mapping) else baseline
    sizes = [problem] if isinstance(problem, str) else problem
    kept = [timeline] if isinstance(timeline, str) else timeline
    selection, by_kernel = read_selection(kernels or {}), variants_by == "kernel"
    options = ImportOptions(values, selection, by_kernel, params, sizes, objective, same_job, source_text, kept)
    outcome = import_results(Path(output), read_paths(profiles), options)
    if db_only and outcome.rewritten:
        remove_all(Path(output))
    elif not db_only and (outcome.added or outcome.known or outcome.rewritten):
        write_all(Path(output))
    if outcome.refused:
        kept = f"\nThe rest are in {output}." if outcome.added or outcome.known else ""
        raise StudyError("\n".join(map(str, outcome.refused)) + kept)
    return Study(output)


def run(
    sweep: Path | str,
    *,
    config: Mapping[str, object] | None = None,
    again: str | Sequence[str] = (),
    slurm: bool = False,
    arguments: Sequence[str] = (),
) -> Study:
    """Does what `roofsweep run` does, and opens the study. `config` overrides keys, and `arguments` go to Snakemake.

    A failed variant or a closed gate raises nothing: see `variants()` and `gate()`. RoofsweepError means no results.
    """
    from roofsweep.driver.child import run_in_child

    return Study(
        run_in_child(Path(sweep), config or {}, [again] if isinstance(again, str) else again, slurm, arguments)
    )
