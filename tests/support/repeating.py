"""Automatic repeats on made-up runs with log-normal noise, through the product's own decisions."""

import math
import random
from typing import NamedTuple

from roofsweep.analysis.compare.statistics import Sample, estimate, sample
from roofsweep.analysis.rounds.repeats import wanted_runs
from roofsweep.analysis.rounds.repeats_needed import Problem, needed_runs
from roofsweep.store.variants import Declared
from roofsweep.study.repeats import first_runs, heats, is_race, looks
from tests.support.studies import make_study, timed, variant

AUTO = (3, 30)
THRESHOLD = 0.02


class Outcome(NamedTuple):
    """`rounds` holds the totals that each round asked for."""

    runs: dict[str, list[float]]
    samples: dict[str, Sample]
    rounds: list[dict[str, int]]

    @property
    def best(self):
        return min(self.samples, key=lambda name: self.samples[name].time_ns)

    @property
    def found(self):
        """Of the second variant against the first."""
        return self.against_baseline(list(self.samples)[1])

    @property
    def runs_a_variant(self):
        return sum(map(len, self.runs.values())) / len(self.runs)

    def against_baseline(self, name):
        return estimate(next(iter(self.samples.values())), self.samples[name], THRESHOLD)


def simulate(times, noise, seed, span=AUTO, run_by_run=False):
    """`times` are each variant's true time, the baseline first. With `run_by_run`, every round is cut short."""
    draw, racing = random.Random(seed), is_race(len(times), gated=False)
    uncounted = heats(span) if racing else 0
    baseline, *targets = times
    baselines, own_looks = dict.fromkeys(targets, baseline), looks(span[0], span[1] - uncounted)
    runs, samples, rounds = {name: [] for name in times}, {}, []

    def unsettled(*pair):
        sides = {name: samples[name] for name in pair}
        return sides if estimate(*sides.values(), THRESHOLD).is_open else {}

    wanted = dict.fromkeys(times, first_runs(span, len(times), gated=False))
    while wanted:
        rounds.append(wanted)
        for name, total in wanted.items():
            more = 1 if run_by_run else total - len(runs[name])
            runs[name] += [1e6 * times[name] * draw.lognormvariate(0, noise) for _ in range(more)]
            samples[name] = sample(runs[name][uncounted:] or runs[name], 1.0)._replace(looks=own_looks)
        needed = needed_runs([Problem(samples, racing)], baselines, THRESHOLD, unsettled)
        wanted = {name: size + uncounted for name, size in needed.items()}
    return Outcome(runs, samples, rounds)


def wobbling(ns, noise, runs):
    """Times that lie above and below `ns` in turn."""
    return [ns * math.exp(noise * (-1) ** run) for run in range(runs)]


def automatic(name, span=AUTO, **fields):
    return variant(name, declared=Declared(auto_repeats=list(span)), **fields)


def auto_study(folder, runs, span=AUTO, **settings):
    """`runs` maps a name to its runs: each is the time of one kernel, or the times of several by name."""
    profiles = {
        name: [timed(run if isinstance(run, dict) else {"k": run}) for run in own] for name, own in runs.items()
    }
    return make_study(folder, [(automatic(name, span), own) for name, own in profiles.items()], **settings)


def replay(folder, runs, counts, **settings):
    """The rounds that real studies ask for, from `counts` of these runs on, and the last study."""
    rounds = []
    while True:
        study = auto_study(folder, {name: own[: counts[name]] for name, own in runs.items()}, **settings)
        if not (wanted := wanted_runs(study)):
            return rounds, study
        study.close()
        assert all(counts[name] < total <= len(runs[name]) for name, total in wanted.items()), wanted
        rounds.append(wanted)
        counts = counts | wanted
