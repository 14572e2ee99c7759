"""Studies for tests, from made-up records or from real files."""

import tempfile
from pathlib import Path

from roofsweep.model import BEFORE_FINAL, Kernel, Launch, Profile
from roofsweep.store.fill.cache import Shards
from roofsweep.store.fill.importing import ImportOptions, import_results
from roofsweep.store.fill.inputs import Input
from roofsweep.store.fill.merge import merge
from roofsweep.store.fill.shards import Recording
from roofsweep.store.read import Study
from roofsweep.store.variants import Variant, VariantRuns
from roofsweep.study.settings import Settings


def timed(kernels, **fields):
    """A timing run. `kernels` maps a name to a duration in nanoseconds, or to a list of them."""
    records = [
        Kernel(name, [Launch(float(ns), "64x1x1", "256x1x1") for ns in (times if isinstance(times, list) else [times])])
        for name, times in kernels.items()
    ]
    return Profile(**{"profiler": "trace", "kernels": records, "mode": "timing", "device": "Test GPU"} | fields)


def variant(name, **fields):
    """Reads the workload and the parameters from a name such as `after,n=4096`."""
    words = name.split(",")
    written = dict(word.split("=", 1) for word in words if "=" in word)
    params = {key: int(value) if value.isdigit() else value for key, value in written.items()}
    return Variant(name, "test" if "=" in words[0] else words[0], params, written, **fields)


def make_study(folder, variants, run_tag="", finals=(), **settings):
    """`variants` maps a name to its runs, or is a list of (Variant, runs). A run is a Profile, or one for each rank.

    Runs of one name in two studies are the same measurement, unless `run_tag` differs.
    `finals` maps a name to how many of its last runs are of a race's final.
    """
    pairs = [(variant(name), runs) for name, runs in variants.items()] if isinstance(variants, dict) else variants
    with tempfile.TemporaryDirectory() as scratch:
        entries, shards = [], Shards(Path(scratch))
        for one, runs in pairs:
            recordings = [
                Recording(run if isinstance(run, list) else [run], f"{run_tag}{one.name}-{repeat}")
                for repeat, run in enumerate(runs)
            ]
            stored = enumerate(shards.put(one.name, recordings))
            raced = len(runs) - dict(finals).get(one.name, 0)
            repeats = [at + 1 if at < raced else BEFORE_FINAL + at + 1 - raced for at in range(len(runs))]
            own = [run._replace(name=f"run-{at}", repeat=repeats[at]) for at, run in stored]
            entries.append(VariantRuns(one, own))
        shards.close()
        merge(folder / "study.db", Settings(**{"name": "test"} | settings), entries)
    return Study(folder)


def import_study(folder, *paths, baseline=None, **named):
    """A study of real files. A keyword names its variant."""
    inputs = [*map(Input, paths), *(Input(path, name) for name, path in named.items())]
    outcome = import_results(folder, inputs, ImportOptions(baseline))
    assert not outcome.refused, outcome.refused
    return Study(folder)
