"""How many runs `repeats: auto` takes to an answer, and how often that is right, in seeded simulations."""

import math
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import fmean

from measuring import row

sys.path.append(str(Path(__file__).resolve().parents[2]))

from roofsweep.analysis.rounds.repeats import wanted_runs
from tests.support import spaces
from tests.support.repeating import auto_study, simulate

PAIR_SEEDS = 10_000
RACE_SEEDS = 100
FIXED = (5, 5)


def pair(change: float, noise: float, **options: object) -> tuple[dict[str, float], float]:
    """The percentage of each verdict, and the mean runs a side."""
    outcomes = [simulate({"before": 1, "after": change}, noise, seed, **options) for seed in range(PAIR_SEEDS)]
    verdicts = Counter(one.found.verdict for one in outcomes)
    shares = {verdict: 100 * verdicts[verdict] / PAIR_SEEDS for verdict in ("faster", "slower")}
    return shares, fmean(one.runs_a_variant for one in outcomes)


def pairs() -> None:
    for noise, most in ((0.02, 0.1), (0.05, 0.5)):
        shares, runs = pair(1, noise)
        row(f"Identical code, {noise:.0%} noise: called changed", sum(shares.values()), None, "%", most)
        row("Its runs a side", runs, None, "runs")
    row("A change at the threshold, 2% noise: called slower", pair(1.02, 0.02)[0]["slower"], None, "%", 2.5)
    row("The same, killed after every run", pair(1.02, 0.02, run_by_run=True)[0]["slower"], None, "%")
    for change, noise, most_runs in ((1.05, 0.02, None), (1.35, 0.15, 10), (1.1, 0.005, 3.01)):
        shares, runs = pair(change, noise)
        label = f"{change - 1:.0%} slower, {100 * noise:g}% noise: missed"
        row(label, 100 - shares["slower"], None, "%", 1)
        row("The same, with `repeats: 5`", 100 - pair(change, noise, span=FIXED)[0]["slower"], None, "%")
        row("Its runs a side", runs, None, "runs", most_runs)


def race(label: str, times: dict[str, float], noise: float, most_runs: float | None = None) -> None:
    runs, rounds, wrong, flattered, covered = [], [], [], [], []
    for seed in range(RACE_SEEDS):
        one = simulate(times, noise, seed)
        runs.append(one.runs_a_variant)
        rounds.append(len(one.rounds) + len(one.final_rounds))
        low, high = one.samples[one.best].interval_ns
        covered.append(low <= 1e6 * times[one.best] <= high)
        wrong.append(times[one.best] > 1.02 * min(times.values()))
        flattered.append(math.log(1e6 * times[one.best] / one.samples[one.best].time_ns))
    row(f"Race {label}, {noise:.0%} noise: runs a variant", fmean(runs), None, "runs", most_runs)
    row("Its rounds", fmean(rounds), None, "rounds")
    row("Its winner is over 2% behind the true best", 100 * fmean(wrong), None, "%", 5)
    row("Its winner's time is too low by", 100 * fmean(flattered), None, "%")
    row("Its winner's interval holds the true time", 100 * fmean(covered), None, "%")


def races() -> None:
    for name in spaces.NAMES:
        race(name, {str(at): ms for at, ms in enumerate(spaces.load(name).times) if ms}, 0.01, 1.2)
    race("30 variants 1% apart", {str(at): 1.3 - at / 100 for at in range(30)}, 0.05)
    for noise in (0.01, 0.05):
        race("200 equal variants", dict.fromkeys(map(str, range(200)), 1.0), noise)


def deciding(work: Path) -> None:
    times = spaces.load("dedispersion_MI250X").times
    for count, most in ((200, 1), (len(times), 5)):
        outcome = simulate({f"point={at}": ms for at, ms in enumerate(times[:count])}, 0.01, seed=0)
        with auto_study(work, outcome.runs) as study:
            start = time.process_time()
            wanted_runs(study)
            row(f"Choose the next runs of {count:,} variants", time.process_time() - start, None, "CPU s", most)


def settling(work: Path) -> None:
    pairs()
    races()
    deciding(work)
