"""Whole search spaces that were timed on real GPUs: Kernel Tuner's cache files, in corpus-2/tuning."""

import gzip
import json
import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tests.support.needs import ROOT, need

FOLDER = Path(os.environ.get("ROOFSWEEP_CORPUS", ROOT.parent / "shared" / "corpus")).with_name("corpus-2") / "tuning"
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
    path = FOLDER / f"{name}.json.gz"
    need(path.is_file(), "needs corpus-2 beside the corpus")
    return read(path)


def read(path):
    stored = json.loads(gzip.decompress(path.read_bytes()))
    names, results = stored["tune_params_keys"], stored["cache"].values()
    return TimedSpace(
        {name: stored["tune_params"][name] for name in names},
        [tuple(result[name] for name in names) for result in results],
        [None if isinstance(result["time"], str) else result["time"] for result in results],
    )
