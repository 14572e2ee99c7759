"""A variant's kernels as a table that takes any metric as a column, and can be filtered and sorted."""

from collections.abc import Mapping, Sequence

from pandas import DataFrame

from roofsweep.analysis.kernel.compiled import binary_bases
from roofsweep.analysis.lookup.filters import parse
from roofsweep.analysis.lookup.metrics import OWN_COLUMNS, Column, require_metric
from roofsweep.model import Scalar
from roofsweep.store.read import Study


def kernel_table(
    study: Study,
    variant: str,
    columns: Sequence[str] = (),
    where: Sequence[str] = (),
    sort: str | None = None,
    ascending: bool = False,
) -> DataFrame:
    """`OWN_COLUMNS`, then those asked for and those that are filtered or sorted by. Missing values sort last.

    A signal that some kernels have from the binary gets a further column, with its basis.
    """
    filters = [parse(text) for text in where]
    names = [*OWN_COLUMNS, *columns, *(name for one in filters for name in one.columns), *filter(None, [sort])]
    resolved = {name: require_metric(study, variant, name) for name in dict.fromkeys(names)}
    for column in list(resolved.values()):
        if bases := binary_bases(study, variant, column.title):
            every = dict.fromkeys(column.numbers, "profiler") | bases
            resolved[f"{column.title}_basis"] = Column(f"{column.title}_basis", None, dict(every))
    kept = list(resolved["kernel"].values)
    for one in filters:
        passing = one.passing({name: resolved[name] for name in one.columns})
        kept = [kernel for kernel in kept if kernel in passing]
    if sort:
        kept = _sorted(kept, resolved[sort].values, ascending)
    table = DataFrame({column.title: [column.values.get(kernel) for kernel in kept] for column in resolved.values()})
    table.attrs["units"] = {column.title: column.unit for column in resolved.values()}
    return table


def _sorted(kernels: Sequence[str], values: Mapping[str, Scalar | None], ascending: bool) -> list[str]:
    known = [kernel for kernel in kernels if values.get(kernel) is not None]
    known.sort(key=lambda kernel: (isinstance(values[kernel], str), values[kernel]), reverse=not ascending)
    return known + [kernel for kernel in kernels if values.get(kernel) is None]
