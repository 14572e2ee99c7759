"""What a history keeps of a study: each variant's objective, and its longest kernels."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta

from roofsweep.analysis.compare.causes import kernel_figures
from roofsweep.analysis.compare.caveats import fault
from roofsweep.analysis.compare.timings import Runs, kernel_series, score, total
from roofsweep.store.history.records import Night, Reading, Record, Setup, Subject
from roofsweep.store.read import Study

MOST_KERNELS = 12
MOST_WITH_SIGNALS = 5

_CLOCKS_APART = timedelta(hours=1)


def record_of(study: Study, night: Night) -> Record:
    """A time that cannot be trusted leaves a gap, and never a point."""
    readings: list[Reading] = []
    gaps, earliest = {}, datetime.fromisoformat(night.date) - _CLOCKS_APART
    for name, variant in study.variants.items():
        runs = tuple(study.sampled_runs(name))
        if any(run.started and datetime.fromisoformat(run.started) < earliest for run in runs):
            gaps[name] = "stale"  # an edit before a night was resumed can bring an earlier day's runs back
            continue
        own = [] if fault(study, variant, runs) else list(_readings(study, name, runs))
        readings += own
        if not own:
            gaps[name] = variant.failure.stage if variant.failure else "no whole time"
    return Record(night, readings, gaps)


def _readings(study: Study, variant: str, runs: Runs) -> Iterator[Reading]:
    whole, goal, setup, device = total(study, runs), study.settings.goal, _setup(study, variant, runs), runs[0].device
    if not whole.sample or whole.sample.mean is None:
        return
    subject = Subject(variant, None, device, goal.name, "higher" if goal.is_higher_better else "lower")
    value, spread = score(goal, whole.sample.time_ns), math.sqrt(whole.sample.variance)
    yield Reading(subject, None, setup, value, spread, whole.launches, whole.scores, {})
    figures = kernel_figures(study, variant)
    longest = sorted(kernel_series(study, runs).items(), key=lambda item: -item[1].total_ns)[:MOST_KERNELS]
    for place, (name, series) in enumerate(longest):
        if series.mean.mean is not None:
            known = figures.get(name, {}) if place < MOST_WITH_SIGNALS else {}
            yield Reading(
                Subject(variant, name, device, "launch_time"),
                series.kernels[0].label,
                setup,
                series.mean.time_ns,
                math.sqrt(series.mean.variance),
                series.launches,
                [timing.total_ns / (timing.launches or 1) for timing in series.members[0].values()],
                {signal: value for signal, value in known.items() if math.isfinite(value)},
            )


def _setup(study: Study, variant: str, runs: Runs) -> Setup:
    last = max(runs, key=lambda run: run.started or "")
    hosts = ", ".join(sorted({run.host for run in runs if run.host}))
    drivers = ", ".join(study.drivers(variant))
    tool = last.profiler, last.tool_version, last.mode, last.conditions
    return Setup(last.commit, last.dirty, hosts or None, drivers or None, *tool)
