"""Studies of made-up ranges of commits."""

import datetime
import hashlib
import random
import tempfile
from pathlib import Path

from roofsweep.store.fill.cache import Shards
from roofsweep.store.fill.merge import merge
from roofsweep.store.fill.shards import Recording
from roofsweep.store.read import Study
from roofsweep.store.variants import Declared, Failure, Variant, VariantRuns
from roofsweep.study.settings import Settings
from tests.support.studies import timed

SAME, BROKEN = "same", "broken"
"""In place of a time: the very program of the last commit that has one, and a commit that does not build."""


def short(at):
    return hashlib.sha1(b"%d" % at).hexdigest()[:7]


def name(at, rest=""):
    return f"commit={short(at)}" + f",{rest}" * bool(rest)


def noisy(times, noise, seed=0, runs=5):
    """Each commit's runs, from its true time in milliseconds."""
    draw = random.Random(seed)
    return [
        ms if ms in (SAME, BROKEN) else [timed({"k": 1e6 * ms * draw.lognormvariate(0, noise)}) for _ in range(runs)]
        for ms in times
    ]


def range_study(folder, lines, subjects=(), declared=(), others=(), **settings):
    """`lines` is each commit's runs, or a mapping from further parameters, as in `n=1`, to that.

    `subjects` are by position, and `others` are the runs of workloads that follow the range, by name.
    """
    lines = lines if isinstance(lines, dict) else {"": lines}
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        entries, shards, last = [], Shards(Path(scratch)), {}

        def stored(key, profiles):
            runs = shards.put(key, [Recording([run], f"{key}-{repeat}") for repeat, run in enumerate(profiles)])
            return [run._replace(name=f"run-{at}", repeat=at) for at, run in enumerate(runs, 1)]

        for at, commit in enumerate(zip(*lines.values(), strict=True)):
            date = datetime.date(2026, 1, 1) + datetime.timedelta(at)
            revision = {"date": f"{date}T12:00:00+00:00", "subject": dict(subjects).get(at, f"Change {at}")}
            for rest, runs in zip(lines, commit, strict=True):
                written = dict(word.split("=") for word in name(at, rest).split(","))
                facts = Declared(commit=short(at).ljust(40, "0"), revision=revision, **dict(declared))
                failure = Failure("build", "cc exited with 1") if runs == BROKEN else None
                if runs not in (SAME, BROKEN):
                    last[rest] = stored(name(at, rest), runs)
                variant = Variant(name(at, rest), "test", dict(written), written, "ncu", failure, facts)
                entries.append(VariantRuns(variant, [] if failure else last[rest]))
        entries += [VariantRuns(Variant(own, own), stored(own, runs)) for own, runs in dict(others).items()]
        shards.close()
        merge(
            folder / "study.db",
            Settings(**{"name": "test", "origin": "sweep", "baseline": "previous"} | settings),
            entries,
        )
    return Study(folder)
