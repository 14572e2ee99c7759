"""Where a variant's time goes."""

from collections.abc import Sequence
from typing import NamedTuple

from roofsweep.analysis.cache import per_study
from roofsweep.analysis.kernel.coverage import why_uncounted
from roofsweep.store.read import Study
from roofsweep.store.records import KernelRow
from roofsweep.units import counted

TOP = 10
OTHERS = "others"
TIME_COLUMNS = ("launches", "total_ns", "min_ns", "max_ns", "mean_ns", "median_ns")

_CHECK_WORK = "Check that a pattern of `work` matches the kernel, and gives both an op and a level."
_CHECK_ROOFS = "Check that `roofs` covers each op and level of the kernel."


class KernelTimes(NamedTuple):
    """A stored `KernelRow` with its weight. `time_pct` is the kernel's share of the variant's `whole_ns`.

    `whole_ns` is `total_ns`, unless `count` or `last` kept only some launches and the time of all is known.
    """

    kernel: str
    label: str
    launches: float | None
    total_ns: float
    min_ns: float | None
    max_ns: float | None
    mean_ns: float | None
    median_ns: float | None
    time_pct: float | None
    whole_ns: float


@per_study
def kernel_times(study: Study, variant: str) -> list[KernelTimes]:
    """The times of a variant's kernels, the largest share first."""
    study.variant(variant)
    rows = study.kernel_rows(variant)
    unlimited = all(row.unlimited_ns is not None for row in rows)
    wholes = [(row.unlimited_ns or 0.0) if unlimited else row.total_ns for row in rows]
    every = sum(wholes)
    times = [
        KernelTimes._make((*row[:-1], 100 * ns / every if every else None, ns))
        for row, ns in zip(rows, wholes, strict=True)
    ]
    return sorted(times, key=lambda row: -row.whole_ns)


def top_kernels(times: Sequence[KernelTimes], most: int = TOP) -> list[KernelTimes]:
    """The first kernels, then one row for all the others. The median of several cannot be had from their medians."""
    rest = times[most:]
    if not rest:
        return list(times)
    launches, lows, highs, shares = (
        None if None in values else values
        for column in ("launches", "min_ns", "max_ns", "time_pct")
        for values in [[getattr(row, column) for row in rest]]
    )
    total_ns = sum(row.total_ns for row in rest)
    others = KernelTimes(
        OTHERS,
        f"{OTHERS} ({counted(len(rest), 'kernel')})",
        launches=sum(launches) if launches else None,
        total_ns=total_ns,
        min_ns=min(lows) if lows else None,
        max_ns=max(highs) if highs else None,
        mean_ns=total_ns / sum(launches) if launches else None,
        median_ns=None if rest[1:] else rest[0].median_ns,
        time_pct=sum(shares) if shares else None,
        whole_ns=sum(row.whole_ns for row in rest),
    )
    return [*times[:most], others]


def why_empty(study: Study, variant: str) -> str:
    """Says why a variant has no kernels."""
    if failure := study.variant(variant).failure:
        return failure.sentence("It") + (f" Log: {failure.log}" if failure.log else "")
    return "It has no finished run."


def ranks_caveat(study: Study, variant: str, kernels: int) -> str | None:
    ranks = max((run.ranks or 1 for run in study.runs(variant)), default=1)
    if ranks == 1 or kernels == 1:
        return None
    return f"Each kernel's time is from the slowest of {ranks:,} ranks, so together they can exceed a run's time."


def shares_caveat(study: Study, variant: str) -> str | None:
    """Says what the shares cover, where `count` or `last` left launches out."""
    if shares_are_partial(study, variant):
        return (
            "Shares cover only the launches that `count` or `last` keeps, since the rest were not recorded: a kernel "
            "that is launched often takes more of the program's time than is shown."
        )
    if any(row.unlimited_ns != row.total_ns for row in _limited_rows(study, variant)):
        return "Times cover the launches that `count` or `last` keeps. Shares cover all launches."
    return None


def shares_are_partial(study: Study, variant: str) -> bool:
    return any(row.unlimited_ns is None for row in _limited_rows(study, variant))


def _limited_rows(study: Study, variant: str) -> list[KernelRow]:
    """A lone kernel has all the time, whatever was left out."""
    rows = study.kernel_rows(variant) if study.variant(variant).declared.launch_limit else []
    return rows if len(rows) > 1 else []


def hint(study: Study, variant: str, topic: str, kernel: str | None = None) -> str | None:
    """What to collect for one of the topics of `Profile.hints`."""
    return why_uncounted(study, variant, kernel) or hints_of(study, variant).get(topic)


@per_study
def hints_of(study: Study, variant: str) -> dict[str, str]:
    """A profiler does not see the sweep file, which may declare work or roofs.

    With a timer, it is their only source.
    """
    (mode, hints), declared = study.hints(variant), study.variant(variant).declared
    for topic, is_declared, check in (
        ("roofline", declared.work, _CHECK_WORK),
        ("roofs", declared.roofs, _CHECK_ROOFS),
    ):
        if is_declared and topic in hints:
            hints[topic] = check if mode == "timing" else f"{hints[topic]} {check}"
    return hints
