"""Which counter runs `counters: {best, top}` asks for."""

from roofsweep.analysis.rounds.counters import wanted_counters
from roofsweep.store.variants import Declared, Failure
from tests.support.studies import make_study, timed, variant

KERNELS = {"small": 1e3, "large": 9e3, "middle": 5e3}


def entry(name, scale=1.0, *counter_runs, best=None, top=None, profiler="ncu", timer="nsys", **fields):
    declared = Declared(best_counters=best, top_counters=top)
    timing = timed({kernel: ns * scale for kernel, ns in KERNELS.items()}, profiler=timer)
    return variant(name, profiler=profiler, declared=declared, **fields), [timing] * 3 + list(counter_runs)


def counted(*kernels, asked=None):
    confined_to = list(kernels if asked is None else asked)
    return timed(dict.fromkeys(kernels, 2e3), profiler="ncu", mode="counters", confined_to=confined_to)


def test_best_is_the_baseline_and_the_fastest_of_each_problem(tmp_path):
    scales = {1: {1: 4, 2: 3, 3: 1, 4: 2}, 2: {1: 1, 2: 2, 3: 4, 4: 3}}
    entries = [entry(f"n={n},t={t}", scale, best=2) for n in scales for t, scale in scales[n].items()]
    wanted = wanted_counters(make_study(tmp_path, entries, problem=("n",)))
    assert wanted == dict.fromkeys(["n=1,t=1", "n=1,t=3", "n=1,t=4", "n=2,t=1", "n=2,t=2"])


def test_top_names_only_what_no_run_covers(tmp_path):
    entries = [
        entry("bare", top=2),
        entry("raised", 1, counted("large"), top=3),
        entry("twice", 1, counted("large"), counted("middle"), top=2),
        entry("whole", 1, counted(*KERNELS, asked=()), top=3),
        entry("not_found", 1, counted("large", asked=["large", "middle"]), top=2),
        entry("namesake", 1, counted("large", "middle", asked=["large"]), top=2),
        entry("top_taken_out", 1, counted("large"), best=99),
        entry("failed", top=2, failure=Failure("counters", "Refused.")),
        entry("no_key"),
    ]
    assert wanted_counters(make_study(tmp_path, entries)) == {
        "bare": ["large", "middle"],
        "raised": ["middle", "small"],
        "top_taken_out": None,
    }


def test_a_run_is_whole_where_it_cannot_be_confined(tmp_path):
    entries = [
        entry("clock", top=1, timer="wall"),
        entry("intel", top=1, profiler="advisor", timer="advisor"),
        entry("timer_alone", top=1, profiler="nsys"),
    ]
    assert wanted_counters(make_study(tmp_path, entries)) == {"clock": None, "intel": None}
