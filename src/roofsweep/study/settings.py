"""The settings that change no measurement. The database keeps them, so that it needs no sweep file.

They are immutable throughout, since results computed from a study are cached for as long as it is open.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from roofsweep.errors import StudyError, suggest
from roofsweep.model import Direction

Legend = Literal["outside", "upper left", "upper right", "lower left", "lower right", "none"]
Baseline = str | Mapping[str, str] | None


OWNER = Path(".work", "sweep-file")
"""In a study's folder: holds the path of its sweep file."""
WALL_METRIC = "wall_ns"
SPAN_METRIC = "span_ns"
TIMES = {
    "kernel_time": "Kernel time per run",
    "launch_time": "Time per launch",
    "span": "Span",
    "wall": "Wall time per run",
}
RUN_METRICS = {"span": SPAN_METRIC, "wall": WALL_METRIC}


class Objective(NamedTuple):
    """One of `TIMES`, or a number that the program prints."""

    name: str
    is_higher_better: bool = False

    @property
    def is_printed(self) -> bool:
        return self.name not in TIMES

    @property
    def run_metric(self) -> str | None:
        """Its name in the view `run_metrics`. None if it is computed from the kernels."""
        return self.name if self.is_printed else RUN_METRICS.get(self.name)

    @property
    def label(self) -> str:
        return TIMES.get(self.name, self.name)

    @property
    def unit(self) -> str | None:
        return None if self.is_printed else "ns"


@dataclass(frozen=True)
class _Immutable:
    def __post_init__(self) -> None:
        for own in fields(self):
            object.__setattr__(self, own.name, _frozen(getattr(self, own.name)))


@dataclass(frozen=True)
class Limit:
    """A bound on a metric of a gated variant's kernels. `growth` is a fraction of the baseline's value."""

    max: float | None = None
    min: float | None = None
    growth: float | None = None


@dataclass(frozen=True)
class Compare(_Immutable):
    """`aliases` maps a pattern for the target's kernel to patterns for the baseline's kernels that it replaces.

    `same_job` declares that the variants of a problem do the same job, even if their kernels and work differ.
    `inconclusive` says whether a gate passes or fails on a verdict that is not settled.
    """

    threshold: float = 0.02
    gate: bool = False
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    limits: Mapping[str, Limit] = field(default_factory=dict)
    pins: Sequence[str] = ()
    same_job: bool = False
    inconclusive: Literal["pass", "fail"] = "pass"


@dataclass(frozen=True)
class Search:
    """`points` counts the valid points of the matrix. `cut_short` says that the time budget ended the search."""

    points: int
    seed: int = 0
    cut_short: bool = False


@dataclass(frozen=True)
class Plots(_Immutable):
    """`metric` is what the sweep charts show in place of time. `variants` says which get figures of their own."""

    op: str | None = None
    levels: Sequence[str] | None = None
    legend: Legend = "outside"
    metric: str | None = None
    pdf: bool = False
    variants: Literal["auto", "all", "none"] = "auto"


@dataclass(frozen=True)
class Settings(_Immutable):
    """With no `objective`, variants are ranked by kernel time, with no winner if time per launch disagrees.

    `metrics` are the numbers that the program prints, each with its better direction. `timeline` names the variants
    whose events are kept in addition to the baseline and the best, or is `all` or `none`.
    """

    name: str
    origin: Literal["sweep", "import"] = "import"
    baseline: Baseline = None
    problem: Sequence[str] = ()
    compare: Compare = field(default_factory=Compare)
    plots: Plots = field(default_factory=Plots)
    warnings: Sequence[str] = ()
    objective: str | None = None
    metrics: Mapping[str, Direction | None] = field(default_factory=dict)
    search: Search | None = None
    source_text: bool = False
    timeline: Sequence[str] = ()

    @property
    def goal(self) -> Objective:
        """The objective in force."""
        return Objective(self.objective or "kernel_time", self.metrics.get(self.objective or "") == "higher")

    @classmethod
    def from_json(cls, stored: Any) -> "Settings":
        limits = {metric: Limit(**limit) for metric, limit in stored["compare"]["limits"].items()}
        compare = Compare(**stored["compare"] | {"limits": limits})
        search = Search(**stored["search"]) if stored.get("search") else None
        return cls(**stored | {"compare": compare, "plots": Plots(**stored["plots"]), "search": search})

    def judged(self, objective: str | None, threshold: float | None = None, same_job: bool = False) -> "Settings":
        """A copy in which the given values override these settings."""
        if objective and objective not in (*TIMES, *self.metrics):
            raise StudyError(f"'{objective}' is not an objective. {suggest(objective, [*TIMES, *self.metrics])}")
        if objective in self.metrics and not self.metrics.get(objective or ""):
            raise StudyError(
                f"the metric '{objective}' does not say which way is better. Add `better: higher` or `lower`."
            )
        compare = replace(self.compare, same_job=same_job or self.compare.same_job)
        compare = compare if threshold is None else replace(compare, threshold=threshold)
        return replace(self, objective=objective or self.objective, compare=compare)

    def __reduce__(self) -> tuple[Any, ...]:
        return Settings.from_json, (self.as_json(),)

    def as_json(self) -> Any:
        return _plain(self)


def _frozen(value: Any) -> Any:
    if isinstance(value, Mapping):
        return MappingProxyType({key: _frozen(own) for key, own in value.items()})
    return tuple(value) if isinstance(value, list) else value


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        value = vars(value)
    return {key: _plain(own) for key, own in value.items()} if isinstance(value, Mapping) else value
