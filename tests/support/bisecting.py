"""Bisections of made-up histories, through the product's own decisions."""

import math
import random
from collections import defaultdict
from typing import NamedTuple

from roofsweep.analysis.compare.statistics import sample
from roofsweep.analysis.rounds.bisection import Bisection, Finding, Probe, UnusableError
from roofsweep.study.repeats import looks


class Outcome(NamedTuple):
    finding: Finding
    runs: int
    rounds: int
    skipped: int

    def names(self, commit):
        return self.finding.kind == "culprit" and self.finding.step.new == commit


def stepped(steps, commits=256):
    """The time of each commit, from the factors of some."""
    times = [1.0]
    for commit in range(1, commits + 1):
        times.append(times[-1] * steps.get(commit, 1))
    return times


def simulate(times, noise, seed, broken=(), drift=0.0, outliers=0.0, threshold=0.02):
    """The machine's speed takes a random step of `drift` between rounds, and a tenth of that between runs.

    A share `outliers` of the runs is 30% slow.
    """
    draw, taken = random.Random(seed), defaultdict(lambda: ([], []))
    machine, rounds = 0.0, 0

    def measure(old, new, runs):
        nonlocal machine, rounds
        for commit in {old, new}.intersection(broken):
            raise UnusableError(commit, "It does not build.")
        sides = taken[old, new]
        if len(sides[0]) < runs:
            machine, rounds = machine + draw.gauss(0, drift), rounds + 1
        while len(sides[0]) < runs:
            for side, commit in zip(sides, (old, new), strict=True):
                machine += draw.gauss(0, drift / 10)
                slowed = 1.3 if draw.random() < outliers else 1
                side.append(1e6 * times[commit] * slowed * math.exp(machine + draw.gauss(0, noise)))
        return tuple(sample(side[:runs], 1) for side in sides)

    told: list[object] = []
    finding = Bisection(measure, looks(3, 30), threshold, told.append).find(len(times) - 1)
    skipped = sum(isinstance(one, Probe) and one.side == "unusable" for one in told)
    return Outcome(finding, sum(len(side) for sides in taken.values() for side in sides), rounds, skipped)
