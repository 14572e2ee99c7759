"""Whole search spaces that were timed on real GPUs: Kernel Tuner's cache files, in corpus-2/tuning."""

import gzip
import json
import random
from functools import cache
from typing import NamedTuple

from roofsweep.analysis.rounds.search import next_picks
from roofsweep.study.matrix import Axis, unquoted_value
from roofsweep.study.space import Space
from tests.support.needs import CORPUS, corpus_folder

FOLDER = CORPUS.resolve().with_name("corpus-2") / "tuning"
NAMES = ("convolution_A100", "convolution_MI250X", "dedispersion_MI250X")


class TimedSpace(NamedTuple):
    """`parameters` maps each to its values, in the order of a point's. `times` are in ms, and None if it failed."""

    parameters: dict[str, list[int]]
    points: list[tuple[int, ...]]
    times: list[float | None]

    @property
    def best(self):
        return min(time for time in self.times if time is not None)


@cache
def load(name):
    corpus_folder("corpus-2")
    return read(FOLDER / f"{name}.json.gz")


def read(path):
    stored = json.loads(gzip.decompress(path.read_bytes()))
    names, results = stored["tune_params_keys"], stored["cache"].values()
    return TimedSpace(
        {name: stored["tune_params"][name] for name in names},
        [tuple(result[name] for name in names) for result in results],
        [None if isinstance(result["time"], str) else result["time"] for result in results],
    )


def as_space(timed):
    """The product's own `Space` of those points, as one list of steps, in the same order."""
    rows = [tuple(unquoted_value(str(value)) for value in point) for point in timed.points]
    return Space([Axis(tuple(timed.parameters), rows)])


def searched(features, times, budget, seed, noise=0.01):
    """Searches with one noisy run of each pick. Returns what was measured, by row."""
    draw, tried = random.Random(seed), {}
    while picks := next_picks(features, tried, budget - len(tried), seed):
        tried |= {row: times[row] and times[row] * draw.lognormvariate(0, noise) for row in picks}
    return tried


def excess(times, tried):
    """How far the true time of the one that was measured fastest lies above the true best, as a fraction."""
    winner = min((row for row in tried if tried[row] is not None), key=tried.get)
    return times[winner] / min(time for time in times if time is not None) - 1
