"""Which samples should grow, and to how many runs. It takes plain samples, so that simulations can call it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from roofsweep.analysis.compare.racing import field
from roofsweep.analysis.compare.statistics import Sample, estimate, next_look, ties

Sides = Mapping[str, Sample]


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
    needed = {name: samples[name].looks[0] for name in baselines.values() if name in samples and samples[name].is_short}
    for problem in problems:
        order = sorted(problem.samples, key=lambda name: samples[name].time_ns)
        running, groups = (_race if problem.is_race else _contest)(problem, order, threshold)
        groups += [unsettled(baselines[name], name) for name in running if baselines.get(name) in samples]
        _raise_to(needed, (size for group in groups for size in _grown(group)))
    # A baseline keeps pace with its targets, so that drift hits both sides alike.
    paced = [(baselines[name], runs) for name, runs in needed.items() if baselines.get(name) in samples]
    _raise_to(needed, ((name, min(runs, samples[name].looks[-1])) for name, runs in paced if samples[name].looks))
    return needed


def _contest(problem: Problem, order: list[str], threshold: float) -> tuple[list[str], list[Sides]]:
    """Those whose verdicts are wanted, and the groups that go on to their next look."""
    samples = problem.samples
    if short := [name for name in order if samples[name].is_short]:
        return [], [{name: samples[name]} for name in short]
    return order, list(_open_ties(samples, order, threshold)) if problem.has_winner and order else []


def _race(problem: Problem, order: list[str], threshold: float) -> tuple[list[str], list[Sides]]:
    if not order:
        return [], []
    samples = problem.samples
    found = field([samples[name] for name in order], threshold)
    finalists, challengers = ([order[at] for at in part] for part in (found.finalists, found.challengers))
    groups: list[Sides] = [{name: samples[name]} for name in finalists if samples[name].is_short]
    if not finalists:
        return [], [{name: samples[name]} for name in challengers if samples[name].is_short]
    leader = finalists[0]
    for name in challengers:
        groups.append({name: samples[name]} | ({} if samples[name].is_short else {leader: samples[leader]}))
    groups += [pair for name in finalists[1:] if _is_open(pair := {n: samples[n] for n in (leader, name)}, threshold)]
    return [*finalists, *(name for name in challengers if not samples[name].is_short)], groups


def _open_ties(samples: Sides, order: Sequence[str], threshold: float) -> Iterator[Sides]:
    for name, is_tied in zip(order, ties([samples[name] for name in order], threshold), strict=True):
        if is_tied and _is_open(pair := {own: samples[own] for own in (order[0], name)}, threshold):
            yield pair


def _is_open(tie: Sides, threshold: float) -> bool:
    """One that reads `slower` is tied only by the correction for the number of variants, which more runs overcome."""
    best, other = tie.values()
    found = estimate(best, other, threshold)
    return found.is_open or found.verdict == "slower"


def _grown(group: Sides) -> Iterator[tuple[str, int]]:
    """The side with fewer runs goes to its next look, and the other at least as far."""
    if runs := next_look(group.values()):
        for name, one in group.items():
            if one.looks and one.runs < (size := min(runs, one.looks[-1])):
                yield name, size


def _raise_to(needed: dict[str, int], sizes: Iterable[tuple[str, int]]) -> None:
    for name, runs in sizes:
        needed[name] = max(runs, needed.get(name, 0))
