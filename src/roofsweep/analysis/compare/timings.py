"""A variant's runs as samples: one number per run, for the whole and for each kernel."""

import math
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from statistics import fmean, geometric_mean
from typing import NamedTuple

from roofsweep.analysis.cache import per_study
from roofsweep.analysis.compare.matching import Identity, Matching, match_kernels
from roofsweep.analysis.compare.statistics import Sample, sample
from roofsweep.model import Mode
from roofsweep.store.read import Study
from roofsweep.store.records import Timing
from roofsweep.store.tally import tallies_of
from roofsweep.store.variants import Run, pooled, step_of
from roofsweep.study.repeats import final_looks, is_final
from roofsweep.study.settings import Objective

Runs = tuple[Run, ...]

_UNEVEN_MEAN = 1.2
_UNEVEN_TENTH = 1.5
_FEWEST_STEPS = 2


class Total(NamedTuple):
    """All kernels together. `sample` is the study's objective, and None if the profile cannot give that.

    It holds the logarithms of a cost, so that less is always better: those of a rate are negated. `scores` are each
    run's value of the objective. `launch_time` is the sum of each kernel's mean launch. `counts` are each kernel's
    launches, in the first run. `step` is how far the timer's resolution, or rounding in print, may move one run's
    score.
    """

    sample: Sample | None
    kernel_time: Sample
    launch_time: Sample | None
    scores: list[float]
    launches: float | None
    counts: list[int]
    step: float
    failed_launches: int
    aborted: bool
    is_window: bool


class Series:
    """A kernel, or several that stand for one, in each run that launched it."""

    def __init__(self, members: Sequence[dict[int, Timing]], runs: int, resolution_ns: float) -> None:
        self.members = members
        self.kernels = [next(iter(member.values())) for member in members]
        self._runs = runs
        self._resolution_ns = resolution_ns
        launched = sorted({run for member in members for run in member})
        self._by_run = [[member[run] for member in members if run in member] for run in launched]

    @classmethod
    def joined(cls, parts: Sequence["Series"]) -> "Series":
        first = parts[0]
        members = [member for part in parts for member in part.members]
        return first if len(parts) == 1 else cls(members, first._runs, first._resolution_ns)

    @cached_property
    def total_ns(self) -> float:
        """The mean time per run."""
        return sum(timing.total_ns for run in self._by_run for timing in run) / self._runs

    @cached_property
    def launches(self) -> float | None:
        counts = [timing.launches for run in self._by_run for timing in run]
        return None if None in counts else sum(filter(None, counts)) / self._runs

    @cached_property
    def rounds(self) -> float | None:
        """How often the whole was launched. None if that is unknown, or if its kernels do not go in step."""
        if not self.launches or any(timing.launches != run[0].launches for run in self._by_run for timing in run):
            return None
        return self.launches / len(self.members)

    @cached_property
    def even(self) -> bool:
        """Whether the median stands for the launches."""
        timings = [timing for run in self._by_run for timing in run]
        if self.rounds is None or not all(timing.median_ns for timing in timings):
            return False
        return 2 * sum(_is_even(timing, self._resolution_ns) for timing in timings) > len(timings)

    @cached_property
    def median(self) -> Sample:
        return sample([sum(timing.median_ns or 0 for timing in run) for run in self._by_run], self._resolution_ns)

    @cached_property
    def mean(self) -> Sample:
        means = [sum(timing.total_ns / (timing.launches or 1) for timing in run) for run in self._by_run]
        return sample(means, self._resolution_ns)

    @cached_property
    def sum(self) -> Sample:
        step_ns = _step_ns([kernel.launches for kernel in self.kernels], self._resolution_ns)
        return sample([sum(timing.total_ns for timing in run) for run in self._by_run], step_ns)


def like_runs(study: Study, baseline: str, target: str) -> tuple[Runs, Runs]:
    """Timing runs if both sides have them, else counter runs, else whatever each side has."""
    modes: tuple[Mode, ...] = ("timing", "counters")
    first = [tuple(study.pooled_runs(baseline, mode, alongside=target)) for mode in modes]
    second = [tuple(study.pooled_runs(target, mode, alongside=baseline)) for mode in modes]
    alike = (both for both in zip(first, second, strict=True) if all(both))
    return next(alike, (first[0] or first[1], second[0] or second[1]))


@per_study
def total(study: Study, runs: Runs) -> Total:
    tallies, resolution_ns = tallies_of(runs), resolution_of(runs)
    counts = [count for own in tallies for count in own.launches]
    sums, step_ns = [run.total_ns or 0 for run in runs], _step_ns(tallies[0].launches, resolution_ns)
    each = [own.launch_ns or 0 for own in tallies]
    each_step_ns = resolution_ns * math.sqrt(len(tallies[0].launches))
    kernel_time, launch_time = sample(sums, step_ns), None if None in counts else sample(each, each_step_ns)
    goal = study.settings.goal
    if goal.run_metric:
        chosen, scores, step = _of_runs(goal, runs)
    else:
        chosen, scores, step = (
            (launch_time, each, each_step_ns) if goal.name == "launch_time" else (kernel_time, sums, step_ns)
        )
    return Total(
        chosen,
        kernel_time,
        launch_time,
        scores,
        None if None in counts else sum(filter(None, counts)) / len(runs),
        sorted(count or 0 for count in tallies[0].launches),
        step,
        sum(own.failed_launches for own in tallies),
        any(own.aborted for own in tallies),
        any(own.is_window for own in tallies),
    )


def sample_of(study: Study, variant: str, runs: Runs) -> Sample | None:
    """The objective, with the looks that automatic repeats take at it."""
    found, looks = total(study, runs).sample, looks_at(study, variant, runs)
    return found._replace(looks=looks) if found and looks else found


def looks_at(study: Study, variant: str, runs: Runs) -> tuple[int, ...]:
    declared = study.variants[variant].declared
    if not are_of_a_final(study, variant, runs):
        return declared.looks
    return final_looks(declared.auto_repeats or (), len(race_runs(study, variant, runs)) + declared.heats)


def are_of_a_final(study: Study, variant: str, runs: Runs) -> bool:
    return bool(runs) and is_final(runs[0].repeat) and bool(study.variants[variant].declared.heats)


def race_runs(study: Study, variant: str, runs: Runs) -> Runs:
    """The runs that give the variant its rank, where `runs` give its figures. A final has no say in who won."""
    if not are_of_a_final(study, variant, runs):
        return runs
    earlier = [run for run in study.runs(variant) if not is_final(run.repeat)]
    return tuple(pooled(earlier, "timing", heats=study.variants[variant].declared.heats)) or runs


def has_window(study: Study, sides: Sequence[Runs]) -> bool:
    return any(runs and total(study, runs).is_window for runs in sides)


def settling_objective(study: Study, sides: Sequence[Runs]) -> str | None:
    """The chosen objective, if it settles unequal launch counts. A sum cannot, if a trace covers only part of a run."""
    objective = study.settings.objective
    return None if objective == "kernel_time" and has_window(study, sides) else objective


def score(goal: Objective, cost: float) -> float:
    """Converts a sample's cost back into a value of the objective."""
    return 1 / cost if goal.is_higher_better else cost


def mean_of(runs: Sequence[Run], metric: str) -> float | None:
    """The ranking's mean, the geometric one, unless a value is not above 0. None unless every run has the number."""
    values = [value for run in runs if (value := run.metric(metric)) is not None]
    if not values or len(values) < len(runs):
        return None
    # Logarithms would put a steady 5 just over a limit of 5.
    return values[0] if len(set(values)) == 1 else geometric_mean(values) if min(values) > 0 else fmean(values)


def _of_runs(goal: Objective, runs: Runs) -> tuple[Sample | None, list[float], float]:
    """There is no sample if any run lacks the number: leaving that run out might flatter the rest."""
    values = [value for run in runs if (value := run.metric(str(goal.run_metric))) is not None and value > 0]
    if len(values) < len(runs):
        return None, [], 0.0
    # A program that prints 12 every time has not measured 12.000. The clock, and older studies, have no stored step.
    step = min(
        run.metric(step_of(str(goal.run_metric))) or _step(value) for run, value in zip(runs, values, strict=True)
    )
    step = resolution_of(runs) if goal.name == "span" else step
    found = sample(values, step)
    return found._replace(mean=-(found.mean or 0.0)) if goal.is_higher_better else found, values, step


def _step(value: float) -> float:
    return 1.0 if value == int(value) else 10.0 ** int(Decimal(repr(value)).as_tuple().exponent)


@per_study
def kernel_series(study: Study, runs: Runs) -> dict[str, Series]:
    found: dict[str, dict[int, Timing]] = defaultdict(dict)
    for position, run in enumerate(runs):
        for timing in study.timings(run):
            found[timing.kernel][position] = timing
    resolution_ns = resolution_of(runs)
    return {name: Series([by_run], len(runs), resolution_ns) for name, by_run in found.items()}


def matched(study: Study, baseline: Runs, target: Runs) -> Matching:
    return _matched(study, _identities(study, baseline), _identities(study, target))


@per_study
def _matched(study: Study, baseline: tuple[Identity, ...], target: tuple[Identity, ...]) -> Matching:
    return match_kernels(baseline, target, study.settings.compare.aliases)


def _identities(study: Study, runs: Runs) -> tuple[Identity, ...]:
    kernels = [series.kernels[0] for series in kernel_series(study, runs).values()]
    return tuple(
        Identity(k.kernel, k.label, k.source_location, k.operator, k.grid, k.block, k.launches) for k in kernels
    )


def resolution_of(runs: Runs) -> float:
    return max((run.resolution_ns or 1.0 for run in runs), default=1.0)


def _step_ns(launches: Sequence[int | None], resolution_ns: float) -> float:
    """One kernel's launches may all be rounded the same way; different kernels' are rounded independently."""
    return resolution_ns * math.hypot(*(count or 1 for count in launches))


def _is_even(timing: Timing, resolution_ns: float) -> bool:
    """The longest launch is left out: a warm-up or an interruption is what the median is there to ignore."""
    launches, median = timing.launches or 1, timing.median_ns or 0
    if timing.shapes > 1 or median < _FEWEST_STEPS * resolution_ns:
        return False
    rest = (timing.total_ns - (timing.max_ns or 0)) / (launches - 1) if launches > 1 else median
    return rest <= _UNEVEN_MEAN * median and median <= _UNEVEN_TENTH * (timing.p10_ns or 0)
