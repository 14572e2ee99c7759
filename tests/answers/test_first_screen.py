"""Ties, stand-ins for a failed baseline, and one number for one thing."""

import math
import random
import re

import pytest

from roofsweep.analysis.compare.baselines import steps
from roofsweep.analysis.compare.gate import gate
from roofsweep.analysis.compare.statistics import estimate, sample, ties
from roofsweep.store.read import Study
from roofsweep.views.frames import comparisons
from tests.support.commands import imported, roofsweep, trace
from tests.support.comparisons import WRONG_ANSWER, before_after, repeats
from tests.support.screens import shown
from tests.support.studies import make_study, timed, variant


def field(draw, means, runs, noise):
    """The samples of a contest, the fastest first, each with its true mean."""
    drawn = [(sample([mean * math.exp(draw.gauss(0, noise)) for _ in range(runs)], 1e-9), mean) for mean in means]
    return sorted(drawn, key=lambda one: one[0].time_ns)


@pytest.mark.parametrize(("variants", "runs", "noise"), [(21, 5, 0.05), (21, 3, 0.2), (5, 5, 0.1), (200, 3, 0.1)])
def test_identical_variants_are_seldom_ranked_apart_however_many_they_are(variants, runs, noise):
    draw, studies = random.Random(1), 4000 // variants
    fields = [[one for one, _ in field(draw, [1] * variants, runs, noise)] for _ in range(studies)]
    uncorrected = sum(any(estimate(own[0], one, 0.02).verdict == "slower" for one in own) for own in fields)
    corrected = sum(not all(ties(own, 0.02)[1:]) for own in fields)
    assert corrected <= 0.05 * studies < uncorrected


@pytest.mark.parametrize("variants", [21, 2000])
def test_three_runs_still_tell_a_slow_variant_from_the_best(variants):
    found = field(random.Random(1), [1, *[1.12] * (variants - 1)], 3, 0.01)
    assert sum(ties([one for one, _ in found], 0.02)) <= 0.01 * variants


def test_two_variants_tie_just_where_their_verdict_is_not_slower():
    draw = random.Random(2)
    for _ in range(300):
        (best, _), (other, _) = field(draw, [1, 1.06], 5, 0.02)
        assert ties([best, other], 0.02)[1] == (estimate(best, other, 0.02).verdict != "slower")


def test_a_failed_baseline_has_a_stand_in_on_the_first_screen_but_not_at_the_gate(tmp_path):
    variants = [
        (variant("t=1", failure=WRONG_ANSWER), []),
        *((variant(f"t={t}"), repeats({"k": 12e6 / t})) for t in (2, 3, 4)),
    ]
    study = make_study(tmp_path, variants, origin="sweep")
    lines = shown(study)
    assert lines[0] == "t=4 is fastest"
    assert lines[3:6] == [
        "1 t=4 3 ms 2.00x 2.00 to 2.00 faster",
        "2 t=3 4 ms 1.50x 1.50 to 1.50 faster",
        "3 t=2 6 ms baseline",
    ]
    assert "- The baseline t=1 has no time, so t=2 stands in for it." in lines
    assert "Warnings" not in lines
    totals = comparisons(study).query("kernel == '(total)'")
    assert totals.groupby("baseline").speedup.count().to_dict() == {"t=1": 0, "t=2": 2}
    assert gate(study).exit_status == 1


def test_a_lone_kernel_has_one_time_a_run_and_one_speed_up_and_each_says_its_statistic(tmp_path):
    old, new = (repeats({"k": [3 * ns, ns, ns]}, factors) for ns, factors in ((18e6, (1, 1, 1)), (1e6, (0.7, 1, 1.9))))
    before_after(tmp_path, old, new)
    said = roofsweep("show", tmp_path)
    geometric, arithmetic = "5.5 ms", "6 ms"
    assert (geometric in said, arithmetic in said) == (True, False)
    assert set(re.findall(r"[\d.]+x", said)) == {"16.4x"}
    assert "Time is the sum of a run's launches, as the geometric mean of 3 runs." in said
    assert "These are the times of single launches" in said
    compared = roofsweep("compare", tmp_path, "before", "after")
    assert "(total) 3 sum per run 90 ms 5.5 ms 16.4x" in compared
    assert "k 3 median launch 18 ms 1.1 ms 16.4x" in compared


def test_an_outlier_is_named_by_its_number(project, tmp_path):
    project.edit("repeats: 2", "repeats: 5")
    project.write("b.do", '[ "$(grep -c ^b "$EXECUTIONS")" = 3 ] && set -- b 9000\n')
    assert "target's runs: run 3 took 9x the median" in " ".join(shown(project.measure()))
    files = [
        f"{name}={trace(tmp_path / f'{name}{n}.json', k=us + (name == 'b'))}"
        for name in "ab"
        for n, us in enumerate((100, 900, 101, 102))
    ]
    assert "run 2 (b1.json) took" in roofsweep("show", imported(tmp_path / "s", *files))


def test_the_arrows_of_an_import_start_at_its_baseline(tmp_path):
    files = [trace(tmp_path / f"{name}.json", k=us) for name, us in (("fast", 1), ("naive", 9), ("tiled", 3))]
    with Study(imported(tmp_path / "s", *files, "--baseline", "naive")) as study:
        assert steps(study) == [("naive", "fast"), ("naive", "tiled")]


def test_a_long_comparison_keeps_what_changed_and_sums_up_the_rest(tmp_path):
    old = {f"k{number}": 1e6 for number in range(200)} | {"short": 1e5}
    before_after(tmp_path, [timed(old)], [timed(old | {"short": 5e5})])
    said = roofsweep("compare", tmp_path, "before", "after")
    assert "short 1 sum per run 100 µs 500 µs 0.20x" in said
    assert "176 more kernels together went from 176 ms to 176 ms per run" in said
    assert roofsweep("compare", tmp_path, "before", "after", "--all").count("unreplicated") > 200
