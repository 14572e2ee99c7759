"""A history's series, each with its course."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from roofsweep.analysis.compare.gate import LEAST_TESTED_SHARE
from roofsweep.analysis.compare.statistics import Sample
from roofsweep.analysis.history.steps import Course, course
from roofsweep.store.history.read import History
from roofsweep.store.history.records import Acceptance, Point, Subject
from roofsweep.study.settings import Objective

Series = dict[Subject, list[Point]]


class Trend(NamedTuple):
    """`host` is set where hosts stand for devices. A whole variant's trend has the series of all its `kernels`."""

    subject: Subject
    label: str | None
    host: str | None
    points: list[Point]
    course: Course
    accepted: dict[int, Acceptance]
    kernels: Series

    @property
    def sign(self) -> int:
        return _sign(self.subject)


def trends(history: History, threshold: float) -> list[Trend]:
    """Each variant as a whole, and after it the kernels that are judged by themselves."""
    families: dict[tuple[str, str | None], Series] = defaultdict(dict)
    for subject, points in history.points().items():
        families[subject.variant, subject.device][subject] = points
    apart = [one for (_, device), family in families.items() for one in _by_machine(family, device)]
    chosen = [(host, family, subject) for host, family in apart for subject in _judged(family)]
    # The many kernels must not make the test of the few variants stricter.
    wholes = sum(subject.kernel is None for *_, subject in chosen)
    acceptances = {(one.night, one.variant): one for one in history.acceptances}
    found = []
    for host, family, subject in chosen:
        points, sign = family[subject], _sign(subject)
        keys = ((point.night.key, subject.variant) for point in points)
        accepted = {at: acceptances[key] for at, key in enumerate(keys) if key in acceptances}
        costs, errors = [sign * math.log(p.value) for p in points], [p.spread / math.sqrt(p.runs) for p in points]
        own = course(costs, errors, threshold, accepted, len(chosen) if subject.kernel else wholes)
        kernels = {} if subject.kernel else {other: series for other, series in family.items() if other.kernel}
        found.append(Trend(subject, history.labels[subject], host, points, own, accepted, kernels))
    return found


def interval_of(point: Point) -> tuple[float, float] | tuple[None, None]:
    return Sample(point.runs, math.log(point.value), point.spread**2).interval_ns


def time_per_run(point: Point) -> float:
    """A kernel's time per run."""
    return point.value * (point.launches or 1)


def _sign(subject: Subject) -> int:
    return -1 if subject.better == "higher" else 1


def _by_machine(family: Series, device: str | None) -> Iterator[tuple[str | None, Series]]:
    """Where the profiler names no device, hosts that alternate count as separate devices, and a lasting move to another
    host counts as a change.
    """
    points = sorted((p for s, own in family.items() if not s.kernel for p in own), key=lambda point: point.night.date)
    turns = [host for host, _ in groupby(point.setup.host for point in points)]
    if device or len(turns) == len(set(turns)):
        yield None, family
        return
    for host in dict.fromkeys(turns):
        own = {subject: [p for p in series if p.setup.host == host] for subject, series in family.items()}
        yield host, {subject: series for subject, series in own.items() if series}


def _judged(family: Series) -> Sequence[Subject]:
    """The variant, and as in a pair's gate each kernel with over 1% of the time, unless it is the only one.

    Kernels are judged only if the objective is a time of kernels.
    """
    wholes = [subject for subject in family if not subject.kernel]
    if not wholes:
        return []
    newest = max(wholes, key=lambda subject: family[subject][-1].night.date)
    last = family[newest][-1].night
    times = {s: time_per_run(own[-1]) for s, own in family.items() if s.kernel and own[-1].night is last}
    if len(times) < 2 or Objective(newest.objective).run_metric:
        return wholes
    least = LEAST_TESTED_SHARE * sum(times.values())
    return [*wholes, *sorted((subject for subject in times if times[subject] > least), key=lambda s: -times[s])]
