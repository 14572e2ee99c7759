"""Made-up runs of a program of three kernels, with counters for some of them."""

from roofsweep.model import Launch, SpeedOfLight
from roofsweep.store.variants import Declared
from tests.support.counted import counted, kernel
from tests.support.studies import timed, variant

# 60, 30 and 10% of the time.
LAUNCHES = {"gemm": [6e3] * 100, "norm": [1e5] * 3, "copy": [1e3] * 100}


def timing(scale=1.0, mixed=False):
    run = timed({name: [ns * scale for ns in own] for name, own in LAUNCHES.items()}, profiler="nsys")
    if mixed:
        run.kernels[0].launches[-1] = Launch(6e3 * scale, "8x1x1", "256x1x1")
    return [run] * 3


def counters(pcts, scale=1.0, whole=False, conflicts=0):
    """`pcts` has each kernel's share of the FP32 roof."""
    kernels = []
    for name, pct in pcts.items():
        signals = {"bank_conflicts": conflicts, "bank_conflict_pct": conflicts / 1e4, "shared_pct": 80}
        one = kernel(name, signals=signals, fp32=pct, dram=pct / 2)
        one.launches = [Launch(ns * scale, "64x1x1", "256x1x1") for ns in LAUNCHES[name][: None if whole else 3]]
        one.speed_of_light = [SpeedOfLight("Compute", pct, 100, pct, "%")]
        kernels.append(one)
    return counted(*kernels, profiler="ncu", confined_to=[] if whole else list(pcts))


def entry(name, *runs, best=None):
    return variant(name, profiler="ncu", declared=Declared(best_counters=best)), list(runs)
