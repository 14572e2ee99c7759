"""Automatic repeats on made-up runs with log-normal noise, through the product's own decisions."""

import math
import random
from typing import NamedTuple

from roofsweep.analysis.compare.racing import beaten
from roofsweep.analysis.compare.statistics import Sample, estimate, sample
from roofsweep.analysis.rounds.repeats import wanted_finals, wanted_runs
from roofsweep.analysis.rounds.repeats_needed import Problem, needed_final, needed_runs
from roofsweep.store.variants import Declared
from roofsweep.study.repeats import final_looks, final_runs, first_runs, heats, is_race, looks, race_looks
from tests.support.studies import make_study, timed, variant

AUTO = (3, 30)
THRESHOLD = 0.02


class Outcome(NamedTuple):
    """`rounds` holds the totals that each round asked for. `fresh` holds the runs of a race's final.

    `samples` give the figures, and `raced` the order.
    """

    runs: dict[str, list[float]]
    samples: dict[str, Sample]
    rounds: list[dict[str, int]]
    raced: dict[str, Sample]
    fresh: dict[str, list[float]]
    final_rounds: list[dict[str, int]]

    @property
    def best(self):
        order = sorted(self.raced, key=lambda name: self.raced[name].time_ns)
        if order[0] not in self.fresh:
            return order[0]
        out = beaten({name: self.samples[name] for name in self.fresh}, THRESHOLD)
        return next(name for name in order if name in self.fresh and name not in out)

    @property
    def found(self):
        """Of the second variant against the first."""
        return self.against_baseline(list(self.samples)[1])

    @property
    def runs_a_variant(self):
        return sum(map(len, [*self.runs.values(), *self.fresh.values()])) / len(self.runs)

    def against_baseline(self, name):
        return estimate(next(iter(self.samples.values())), self.samples[name], THRESHOLD)


def simulate(times, noise, seed, span=AUTO, run_by_run=False):
    """`times` are each variant's true time, the baseline first. With `run_by_run`, every round is cut short."""
    draw, racing = random.Random(seed), is_race(len(times), gated=False)
    uncounted = heats(span) if racing else 0
    baseline, *targets = times
    baselines, own_looks = dict.fromkeys(targets, baseline), race_looks(span) if racing else looks(*span)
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
    raced, fresh, final_rounds = dict(samples), {}, []
    empty = {name: Sample(0, None, 0, final_looks(span, one.runs + uncounted)) for name, one in raced.items()}
    while final_runs(span) and racing:
        so_far = empty | {name: samples[name] for name in fresh}
        if not (wanted := needed_final(Problem(raced, racing), so_far, baselines, THRESHOLD, unsettled)):
            break
        final_rounds.append(wanted)
        for name, total in wanted.items():
            own = fresh.setdefault(name, [])
            own += [1e6 * times[name] * draw.lognormvariate(0, noise) for _ in range(total - len(own))]
            samples[name] = sample(own, 1.0)._replace(looks=empty[name].looks)
    return Outcome(runs, samples, rounds, raced, fresh, final_rounds)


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


def replay_final(folder, raced, fresh):
    """The same for the final of a settled race."""
    rounds, counts = [], {}
    while True:
        runs = {name: own + fresh.get(name, [])[: counts.get(name, 0)] for name, own in raced.items()}
        study = auto_study(folder, runs, finals=counts)
        assert wanted_runs(study) == {}
        if not (wanted := wanted_finals(study)):
            return rounds, study
        study.close()
        assert all(counts.get(name, 0) < total <= len(fresh[name]) for name, total in wanted.items()), wanted
        rounds.append(wanted)
        counts = counts | wanted
