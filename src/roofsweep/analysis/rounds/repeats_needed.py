"""Which samples should grow, and to how many runs. It takes plain samples, so that simulations can call it."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

from roofsweep.analysis.compare.racing import field
from roofsweep.analysis.compare.statistics import Sample, estimate, next_look, ties

Sides = Mapping[str, Sample]
Sizes = Sequence[tuple[str, int]]

_CLOSE = math.log(1.25)


class Problem(NamedTuple):
    """The variants that have a time. Unless it `has_winner`, no tie is shown, and so none needs settling."""

    samples: Sides
    is_race: bool
    has_winner: bool = True


def needed_runs(
    problems: Sequence[Problem], baselines: Mapping[str, str], threshold: float, unsettled: Callable[[str, str], Sides]
) -> dict[str, int]:
    """The next size of each automatic sample that an answer waits for.

    `unsettled` takes a baseline and its target, and gives their samples if more runs may settle their verdict.
    """
    samples = {name: one for problem in problems for name, one in problem.samples.items()}
    needed: dict[str, int] = {}
    for problem in problems:
        order = sorted(problem.samples, key=lambda name: samples[name].time_ns)
        if not order:
            continue
        step = (_race if problem.is_race else _contest)(problem, order, threshold)
        sizes = list(step.sizes)
        for baseline, target in ((baselines[name], name) for name in step.judged if baselines.get(name) in samples):
            is_short = samples[baseline].is_short
            sizes += grown({baseline: samples[baseline]} if is_short else unsettled(baseline, target))
        for name, runs in [*sizes, *step.spare] if sizes else ():
            needed[name] = max(runs, needed.get(name, 0))
    # A baseline keeps pace with a target that is close, or drift might turn their verdict.
    for name, runs in [(name, runs) for name, runs in needed.items() if baselines.get(name) in samples]:
        pacer = samples[baselines[name]]
        most = pacer.at_most.runs if _is_close(pacer, samples[name]) else min(pacer.looks, default=0)
        if pacer.runs < (size := min(runs, most)):
            needed[baselines[name]] = max(size, needed.get(baselines[name], 0))
    return needed


def _is_close(one: Sample, other: Sample) -> bool:
    return abs((one.mean or 0.0) - (other.mean or 0.0)) < _CLOSE


def needed_final(
    problem: Problem,
    fresh: Sides,
    baselines: Mapping[str, str],
    threshold: float,
    unsettled: Callable[[str, str], Sides],
) -> dict[str, int]:
    """The next size of each sample of a settled race's final. `fresh` holds all that can have one, even of no runs.

    The first of several that tie is partly lucky, and only runs that had no part in picking it are free of that.
    """
    samples = problem.samples
    order = sorted(samples, key=lambda name: samples[name].time_ns)
    if not order or not problem.is_race:
        return {}
    found = field([samples[name] for name in order], threshold)
    finalists = [order[at] for at in found.finalists]
    pairs = [(baselines[name], name) for name in finalists if baselines.get(name) in samples]
    begun = {name for name, one in fresh.items() if one.runs}
    entrants = set(finalists) if found.tied and problem.has_winner else set()
    sizes: list[tuple[str, int]] = []
    for pair in pairs:
        if {*pair} & (begun | entrants) and _is_close(*(samples[name] for name in pair)):
            entrants |= {*pair}
    if short := {
        name: fresh[name].looks[0] for name in order if name in entrants & fresh.keys() and fresh[name].is_short
    }:
        return short
    for pair in pairs:
        if {*pair} & begun and unsettled(*pair):
            sizes += grown({name: fresh[name] for name in pair if name in fresh})
    return dict(sorted(sizes))


class _Step(NamedTuple):
    """The variants whose verdicts are wanted, the sizes that the ranking needs, and sizes not worth a round alone."""

    judged: list[str]
    sizes: Sizes
    spare: Sizes = ()


def _contest(problem: Problem, order: list[str], threshold: float) -> _Step:
    samples = problem.samples
    if short := [(name, samples[name].looks[0]) for name in order if samples[name].is_short]:
        return _Step([], short)
    tied = compress(order, ties([samples[name] for name in order], threshold)) if problem.has_winner else ()
    return _Step(order, _against(samples, order[0], _open(samples, order[0], tied, threshold)))


def _race(problem: Problem, order: list[str], threshold: float) -> _Step:
    samples = problem.samples
    found = field([samples[name] for name in order], threshold)
    finalists, challengers, stragglers = ([order[at] for at in part] for part in found[:3])
    leader = (finalists or order)[0]
    short = [name for name in finalists if samples[name].is_short]
    rivals = [*short, *challengers, *_open(samples, leader, finalists[1:], threshold)]
    judged = [name for name in (*finalists, *challengers) if not samples[name].is_short]
    return _Step(judged, _against(samples, leader, rivals), _against(samples, leader, stragglers))


def _open(samples: Sides, best: str, tied: Iterable[str], threshold: float) -> Iterator[str]:
    """The ties that more runs may settle.

    A variant that reads `slower` is tied only by the correction for the number of variants, which more runs overcome.
    Two variants that share their runs stay tied however many there are.
    """
    for name in tied:
        found = estimate(samples[best], samples[name], threshold)
        if samples[best] != samples[name] and (found.is_open or found.verdict == "slower"):
            yield name


def _against(samples: Sides, best: str, rivals: Iterable[str]) -> Sizes:
    sizes: list[tuple[str, int]] = []
    for name in rivals:
        names = (name,) if samples[name].is_short else (best, name)
        # One that is far behind will most likely be out at its next look.
        sizes += grown({own: samples[own] for own in names}, catch_up=_is_close(samples[best], samples[name]))
    return sizes


def grown(group: Sides, catch_up: bool = False) -> Sizes:
    """The side with fewer runs goes to its next look, and the other at least as far.

    To `catch_up`, it leaves out a look that the other is past, which saves a round.
    """
    runs = next_look(group.values()) or 0
    if catch_up and any(one.looks and one.runs > runs for one in group.values()) and runs:
        runs = next_look(one._replace(runs=runs) for one in group.values()) or runs
    return [(name, size) for name, one in group.items() if one.runs < (size := min(runs, one.at_most.runs))]
