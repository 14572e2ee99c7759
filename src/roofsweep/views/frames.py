"""A study as DataFrames: what the CSV files hold, and what the Python API hands out."""

from collections.abc import Iterable, Sequence

from pandas import DataFrame, Series, concat

from roofsweep.analysis.compare.baselines import all_pairs, baselines
from roofsweep.analysis.compare.changes import Change
from roofsweep.analysis.compare.comparing import compare_pair
from roofsweep.analysis.compare.differences import Difference, Differences
from roofsweep.analysis.compare.lines import LineChange, line_changes
from roofsweep.analysis.compare.parts import compare_by
from roofsweep.analysis.compare.ranking import Place, contests
from roofsweep.analysis.kernel.table import kernel_table
from roofsweep.analysis.kernel.times import kernel_times
from roofsweep.analysis.lookup.kernels import find_kernels
from roofsweep.analysis.lookup.metrics import find_metric, require_metric
from roofsweep.store.query import view
from roofsweep.store.read import Study
from roofsweep.views.answer import headline

_TEXT_COLUMNS = ("variant", "kernel", "label", "op", "bound", "roof", "advice", "operator")
_PLACE_NUMBERS = [name for name, kind in Place.__annotations__.items() if kind == float | None]


def ranking(study: Study) -> DataFrame:
    """A row for each variant. `tied` marks those, other than the best, that are not shown to be slower than it."""
    rows = [
        (*place, text) for contest in contests(study) for text in [headline(study, contest)] for place in contest.places
    ]
    frame = DataFrame(rows, columns=[*Place._fields, "headline"])
    return frame.astype(dict.fromkeys(_PLACE_NUMBERS, "float") | {"rank": "Int64"})


def with_parameters(study: Study, frame: DataFrame) -> DataFrame:
    """Puts `workload` and a column for each parameter after `variant`.

    A name that is taken gets the prefix `param_`.
    """
    variants = [study.variants[name] for name in frame["variant"]]
    own = {"workload": Series([variant.workload for variant in variants], dtype=object)}
    for name in parameters(study):
        column = f"param_{name}" if name in (*frame.columns, "workload") else name
        own[column] = Series([variant.params.get(name) for variant in variants], dtype=object)
    after = list(frame.columns).index("variant") + 1
    return concat([frame.iloc[:, :after], DataFrame(own), frame.iloc[:, after:]], axis=1)


def parameters(study: Study) -> list[str]:
    return list(dict.fromkeys(name for variant in study.variants.values() for name in variant.params))


def variants(study: Study) -> DataFrame:
    """The ranking in the order written, with the parameters, the device, and the total against the baseline."""
    frame = ranking(study).set_index("variant").loc[list(study.variants)].reset_index()
    frame = frame.join(
        DataFrame([(v.profiler, v.device) for v in study.variants.values()], columns=["profiler", "device"])
    )
    changes = (compare_pair(study, baseline, target).total for target, baseline in baselines(study).items())
    totals = as_frame(change._replace(speedup=change.shown_speedup) for change in changes)
    against = totals.set_index("target")[
        ["baseline", "speedup", "low", "high", "verdict", "withheld", "cause", "stopped"]
    ]
    return with_parameters(study, frame.join(against, on="variant")).infer_objects()


def kernels(study: Study, variant: str | None, columns: Sequence[str] = ()) -> DataFrame:
    """The kernel table of one variant, or of all. A metric that only some variants have is missing in the rest."""
    names = [study.variant(variant).name] if variant else list(study.variants)
    found = {name: [column for column in columns if find_metric(study, name, column)] for name in names}
    for column in columns:
        if not any(column in own for own in found.values()):
            require_metric(study, names[0], column)
    tables = {name: kernel_table(study, name, own) for name, own in found.items()}
    rows = [{"variant": name} | row for name, table in tables.items() for row in table.to_dict("records")]
    titles = dict.fromkeys(title for table in tables.values() for title in table.columns)
    frame = DataFrame(rows, columns=["variant", *titles])
    numbers = [title for title in frame.columns if title not in _TEXT_COLUMNS and frame[title].isna().all()]
    return frame.astype(dict.fromkeys(numbers, float))


def of_kernels(study: Study, name: str, variant: str | None, kernel: str | None) -> DataFrame:
    """The rows of the view `name`."""
    if variant:
        study.variant(variant)
    if not kernel:
        return view(study, name, variant)
    labels = {times.kernel: times.label for times in kernel_times(study, variant)} if variant else study.labels
    found = find_kernels(labels, kernel, f"'{variant}'" if variant else "the study")
    return concat([view(study, name, variant, own) for own in found], ignore_index=True)


def comparison(study: Study, baseline: str, target: str, by: str) -> DataFrame:
    return flattened(as_frame(compare_by(study, baseline, target, by).rows))


def changed_lines(study: Study, baseline: str, target: str) -> DataFrame:
    rows = [
        (row.label, *one) for row in compare_pair(study, baseline, target).kernels for one in line_changes(study, row)
    ]
    numbers = [name for name, kind in LineChange.__annotations__.items() if kind == float | None]
    return DataFrame(rows, columns=["label", *LineChange._fields]).astype(dict.fromkeys(numbers, float))


def comparisons(study: Study) -> DataFrame:
    """The row `(total)`, then a row for each kernel, of every variant that has a baseline."""
    return flattened(as_frame(row for pair in all_pairs(study) for row in compare_pair(study, *pair).rows))


def metric_differences(found: Differences) -> DataFrame:
    return DataFrame(found.rows, columns=list(Difference._fields))


def as_frame(rows: Iterable[Change]) -> DataFrame:
    numbers = [name for name, kind in Change.__annotations__.items() if kind in (float | None, int | None)]
    return DataFrame(list(rows), columns=list(Change._fields)).astype(dict.fromkeys(numbers, float))


def flattened(frame: DataFrame) -> DataFrame:
    """A comparison with text in place of its tuples, for a CSV file."""
    return frame.drop(columns="target_kernels").assign(
        baseline_kernels=frame["baseline_kernels"].map(" + ".join), warnings=frame["warnings"].map(" ".join)
    )
