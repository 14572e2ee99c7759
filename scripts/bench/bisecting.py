"""How often `roofsweep bisect` is right among 256 commits, and at what cost, in seeded simulations."""

import random
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

sys.path.append(str(Path(__file__).resolve().parents[2]))

from tests.support.bisecting import Outcome, simulate, stepped

SEEDS = 2000
COMMITS = 256

Case = Callable[[int, int], tuple[Outcome, bool]]
"""From a seed and a commit to what came out, and whether that is true."""


def step(factor: float, noise: float = 0.02, **options: float) -> Case:
    def case(seed: int, at: int) -> tuple[Outcome, bool]:
        outcome = simulate(stepped({at: factor}), noise, seed, **options)
        return outcome, outcome.names(at)

    return case


def broken(seed: int, at: int) -> tuple[Outcome, bool]:
    commits = set(random.Random(-seed).sample(range(1, COMMITS), COMMITS // 5))
    outcome = simulate(stepped({at: 1.1}), 0.02, seed, broken=commits)
    found = outcome.finding.step
    if outcome.finding.kind not in ("culprit", "hidden") or not found:
        return outcome, False
    return outcome, found.old < at <= found.new and commits.issuperset(range(found.old + 1, found.new))


def two_steps(seed: int, at: int) -> tuple[Outcome, bool]:
    other = random.Random(-seed).choice([commit for commit in range(1, COMMITS + 1) if commit != at])
    outcome = simulate(stepped({at: 1.1, other: 1.1}), 0.02, seed)
    return outcome, outcome.names(at) or outcome.names(other)


def no_culprit(factor: float, *kinds: str) -> Case:
    times = [factor ** (commit / COMMITS) for commit in range(COMMITS + 1)]

    def case(seed: int, _: int) -> tuple[Outcome, bool]:
        outcome = simulate(times, 0.02, seed)
        return outcome, outcome.finding.kind in kinds

    return case


CASES = {
    "A 10% step": step(1.1),
    "A 10% speed-up": step(1 / 1.1),
    "A 10% step, with the machine drifting 5% a round": step(1.1, drift=0.05),
    "A 10% step, with one run in 30 slowed by 30%": step(1.1, outliers=1 / 30),
    "A 10% step, with a fifth of the commits broken": broken,
    "Two 10% steps": two_steps,
    "A 5% step": step(1.05),
    "A 10% step at 0.5% noise": step(1.1, 0.005),
    "A 10% step at 5% noise": step(1.1, 0.05),
    "No difference": no_culprit(1, "same", "unclear"),
    "10%, spread evenly": no_culprit(1.1, "gradual"),
    "35%, spread evenly": no_culprit(1.35, "gradual"),
}


def bisecting(_: Path) -> None:
    print("\n| History | Right | Wrong commit | Mean runs | Rounds |\n|---|--:|--:|--:|--:|")
    for label, case in CASES.items():
        results = [case(seed, random.Random(seed + SEEDS).randint(1, COMMITS)) for seed in range(SEEDS)]
        tally = Counter("right" if is_right else one.finding.kind for one, is_right in results)
        right, wrong = tally["right"] / SEEDS, (tally["culprit"] + tally["hidden"]) / SEEDS
        runs, rounds = fmean(one.runs for one, _ in results), fmean(one.rounds for one, _ in results)
        print(f"| {label} | {right:.1%} | {wrong:.2%} | {runs:.0f} | {rounds:.0f} |", flush=True)
