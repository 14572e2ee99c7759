"""How often tracking raises a false step and places a true one, in seeded simulations; and a year's history."""

import sys
from pathlib import Path
from statistics import fmean

import numpy as np
from measuring import ROOFSWEEP, measure, row

sys.path.append(str(Path(__file__).resolve().parents[2]))

from roofsweep.analysis.history.readings import MOST_KERNELS, MOST_WITH_SIGNALS
from roofsweep.signals import SIGNALS
from roofsweep.store.history.records import Reading, Record, Setup, Subject
from roofsweep.store.history.write import append
from tests.support.nights import RUNS, is_step_placed, judged, night, nightly

SEEDS = 2_000
NIGHTLY_SEEDS = 1_000
FLAT = [1] * 100
FIGURES = (*SIGNALS, "dram", "l2", "l1", "flop", "fp32")


def decisions() -> None:
    for of_nights, kind in ((True, "a night"), (False, "a run")):
        false = fmean(bool(judged(FLAT, 0.02, seed, of_nights).shifts) for seed in range(SEEDS))
        row(f"100 flat nights, 2% noise {kind}: a false step", 100 * false, None, "%", 5)
        ever = [any(one.shifts for one in nightly(FLAT, 0.02, seed, of_nights)) for seed in range(NIGHTLY_SEEDS)]
        row("The same, on any of the 100 nights", 100 * fmean(ever), None, "%", 5)
        placed = fmean(is_step_placed(seed, of_nights) for seed in range(SEEDS))
        row("A 5% step among them: not placed within two nights", 100 * (1 - placed), None, "%", 10)
    for step in (1.05, 1.1):
        row(f"Nights until a {step - 1:.0%} step shuts the gate, 2% noise a night", delay(step), None, "nights")
    for noise in (0.02, 0.005):
        found = [judged(np.linspace(1, 1.1, 100), noise, seed) for seed in range(SEEDS)]
        missed = fmean(not one.is_regressed for one in found)
        row(f"10% of creep in 100 nights, {100 * noise:g}% noise a night: missed", 100 * missed, None, "%")
        stepped = fmean(any(shift.kind == "step" for shift in one.shifts) for one in found)
        row("Some of it is called a step", 100 * stepped, None, "%")


def delay(step: float) -> float:
    def nights(seed: int) -> int:
        return next((n for n in range(1, 50) if judged([1] * 50 + [step] * n, 0.02, seed).is_regressed), 50)

    return fmean(map(nights, range(200)))


def year_of_nights(kernels: int, nights: range):
    random = np.random.default_rng(nights.start)
    for day in nights:
        setup, readings = Setup(random.bytes(20).hex(), False, "node", "580.65", "nsys", "2026.1", "timing", "{}"), []
        for variant, kernel in np.ndindex(100, kernels + 1):
            name = f"void kernel_{kernel}<float, 128>(float const*, float*, int)" if kernel else None
            samples = (1e6 * (1 + variant) * random.normal(1, 0.01, RUNS)).tolist()
            figures = FIGURES if 0 < kernel <= MOST_WITH_SIGNALS else ()
            signals = dict(zip(figures, random.uniform(0, 100, len(figures)).tolist(), strict=True))
            subject = Subject(f"tile={variant}", name, "A100", "launch_time" if kernel else "kernel_time")
            readings.append(Reading(subject, name, setup, fmean(samples), 0.01, 10, samples, signals))
        yield Record(night(day), readings, {})


def year(work: Path) -> None:
    for kernels in (1, MOST_KERNELS):
        path = work / f"{kernels}.db"
        append(path, year_of_nights(kernels, range(365)))
        size = path.stat().st_size / 1e6
        row(f"history.db: 365 nights of 100 variants, {RUNS} runs, kernels: {kernels}", size, None, "MB", 100)
        row("`roofsweep history` of it", measure([*ROOFSWEEP, "history", path]).seconds, None, "s")


def tracking(work: Path) -> None:
    decisions()
    year(work)
