"""How near the true best a search ends, on whole spaces timed on real GPUs, beside Kernel Tuner."""

import json
import random
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean

from measuring import row

sys.path.append(str(Path(__file__).resolve().parents[2]))

from roofsweep.analysis.rounds.search import next_picks
from roofsweep.study.document import Bare
from roofsweep.study.matrix import read_axis
from roofsweep.study.space import Space
from tests.support import spaces

KERNEL_TUNER = "kernel_tuner==1.5.0"
VARIANTS, SEEDS, NOISE = 200, 30, 0.01


def search(work: Path) -> None:
    subprocess.run([sys.executable, "-m", "venv", work / "venv"], check=True)
    python = work / "venv" / "bin" / "python"
    subprocess.run([python, "-m", "pip", "install", "-qqq", "--disable-pip-version-check", KERNEL_TUNER], check=True)
    ours, theirs = [], []
    for name in spaces.NAMES:
        timed = spaces.load(name)
        features = spaces.as_space(timed).features()
        searches = (spaces.searched(features, timed.times, VARIANTS, seed, NOISE) for seed in range(SEEDS))
        ours.append(100 * fmean(spaces.excess(timed.times, tried) for tried in searches))
        theirs.append(kernel_tuner(python, name, "genetic_algorithm"))
        row(f"{name}: above the true best after {VARIANTS} variants", ours[-1], None, "%", 1.5)
        row("The same, against Kernel Tuner's genetic algorithm", ours[-1], theirs[-1], "%", 1)
        row("The same, against its random sample", ours[-1], kernel_tuner(python, name, "random_sample"), "%")
    row("The mean of the spaces, against its genetic algorithm", fmean(ours), fmean(theirs), "%", 1)
    row(f"Picking a batch in {name}", slowest_batch(features), None, "CPU s", 1)
    million_points()


def kernel_tuner(python: Path, name: str, strategy: str) -> float:
    script, timed = Path(__file__).with_name("kernel_tuner_search.py"), spaces.load(name)
    command = [python, script, spaces.FOLDER / f"{name}.json.gz", strategy, VARIANTS, SEEDS, NOISE]
    printed = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout
    times = dict(zip(timed.points, timed.times, strict=True))
    return 100 * fmean(times[tuple(point)] / timed.best - 1 for point in json.loads(printed.splitlines()[-1]))


def slowest_batch(features) -> float:
    """With much of the budget left, so that both models pick."""
    draw = random.Random(0)
    tried = {place: draw.random() for place in draw.sample(range(len(features)), VARIANTS)}
    start = time.process_time()
    next_picks(features, tried, VARIANTS, 0)
    return time.process_time() - start


def million_points() -> None:
    start = time.process_time()
    axes = [read_axis(name, [Bare(value) for value in range(1, 11)]) for name in "abcdef"]
    space = Space(axes, "threads + c + d + e + f > 7", {"threads": "a * b"})
    row("Listing a million points, with a `where` that reads all", time.process_time() - start, None, "CPU s", 3)
    row("Picking a batch among them", slowest_batch(space.features()), None, "CPU s", 3)
