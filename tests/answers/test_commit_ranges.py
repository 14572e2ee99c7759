"""A range of commits is answered with its steps."""

import random
from itertools import pairwise

import pytest

from roofsweep.analysis.compare.baselines import baselines, steps
from roofsweep.analysis.compare.comparing import compare_pair
from roofsweep.analysis.compare.featuring import featured
from roofsweep.analysis.compare.gate import gate
from roofsweep.analysis.compare.ranking import contests
from roofsweep.analysis.compare.statistics import Crowd, estimate, sample
from roofsweep.analysis.compare.steps import link_count
from roofsweep.analysis.rounds.counters import wanted_counters
from roofsweep.analysis.rounds.repeats import wanted_runs
from roofsweep.drawing import draw_figure
from roofsweep.store.variants import Failure
from roofsweep.study.settings import Compare
from roofsweep.views.answer import answer, headline
from roofsweep.views.troubles import warnings
from tests.support.comparisons import counter_run, repeats
from tests.support.legibility import faults, words
from tests.support.ranges import BROKEN, SAME, name, noisy, range_study, short
from tests.support.repeating import AUTO, wobbling
from tests.support.screens import markdown, shown
from tests.support.studies import make_study, timed, variant

CULPRIT = "Raise the iteration count"


def steady(*times):
    return [ms if ms in (SAME, BROKEN) else repeats({"k": 1e6 * ms}) for ms in times]


def wobbly(ms, noise, runs):
    return [timed({"k": ns}) for ns in wobbling(1e6 * ms, noise, runs)]


def headlines(study):
    return [headline(study, contest) for contest in contests(study)]


def test_the_headline_names_the_step_and_its_cause(tmp_path):
    runs = steady(1, SAME, 1, 1.35, SAME)
    for at, ms in ((2, 1), (3, 1.35)):
        runs[at].append(counter_run(1e6 * ms, signals={"instructions": 1e6 * ms}))
    study = range_study(tmp_path, runs, {3: CULPRIT})
    assert headlines(study) == [f"{short(3)} '{CULPRIT}': 1.35x slower; instructions 1M to 1.35M"]
    assert [line for line in shown(study) if " 2026-" in line] == [
        f"{short(0)} 2026-01-01 Change 0 1 ms",
        f"{short(1)} 2026-01-02 Change 1 1 ms 1.00x same",
        f"{short(2)} 2026-01-03 Change 2 1 ms 1.00x same",
        f"{short(3)} 2026-01-04 {CULPRIT} 1.35 ms 0.74x slower",
        f"{short(4)} 2026-01-05 Change 4 1.35 ms 1.00x same",
    ]
    assert (warnings(study), link_count(study)) == ([], 2)
    assert steps(study) == [(name(2), name(3))]
    assert featured(study, 3) == [name(2), name(3), name(0)]
    row = study.db.execute("SELECT * FROM commits").fetchall()[3]
    assert row == (name(3), short(3).ljust(40, "0"), "2026-01-04T12:00:00+00:00", CULPRIT)


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        (steady(1, SAME, 1.01), "No step in 3 commits"),
        (steady(1, BROKEN, SAME), "No step in 3 commits; 1 could not be timed"),
        (steady(BROKEN, 1, BROKEN), "Nothing to compare: 2 of 3 commits could not be timed"),
        (steady(BROKEN, BROKEN), "Nothing to compare: 2 of 2 commits could not be timed"),
        ([wobbly(1, 0.05, 4), wobbly(1.03, 0.05, 4)], "No step found in 2 commits"),
        (steady(1, 1.015, 1.03, 1.045), f"A creep from {short(0)} to {short(3)}: 1.04x slower"),
        (
            steady(2, 1, 1.017, 1.034, 1.051),
            f"{short(1)} 'Change 1': 2.00x faster. A creep from {short(1)} to {short(4)}: 1.05x slower",
        ),
        (
            [*steady(1, 1), wobbly(1.2, 0.3, 4), *steady(1.2)],
            f"Between {short(0)} and {short(3)}, perhaps at {short(2)} 'Change 2': 1.20x slower",
        ),
        (steady(1, 1.5, 1), f"{short(1)} 'Change 1': 1.50x slower. {short(2)} 'Change 2': 1.50x faster"),
        (steady(1, BROKEN, BROKEN, 2), f"One of 3 commits from {short(1)} to {short(3)} 'Change 3': 2.00x slower"),
        ([wobbly(ms, 0, 1) for ms in (1, 1.05, 1.5, 1.45)], f"{short(2)} 'Change 2': 1.43x slower, unreplicated"),
        (
            [repeats({"k": [1e6] * launches}) for launches in (2, 4)],
            f"{short(1)} 'Change 1': 1.00x per launch, 0.50x summed, inconclusive",
        ),
    ],
)
def test_headlines(tmp_path, runs, expected):
    assert headlines(range_study(tmp_path, runs)) == [expected]


def test_each_problem_and_setting_has_its_own_steps(tmp_path):
    lines = {"n=1,tile=1": steady(1, 1), "n=1,tile=2": steady(1, 2), "n=2,tile=1": steady(4, 4)}
    study = range_study(tmp_path, lines, problem=["n"])
    assert headlines(study) == [f"n=1: tile=2: {short(1)} 'Change 1': 2.00x slower", "n=2: No step in 2 commits"]


def test_a_named_baseline_and_a_workload_outside_the_range_keep_their_verdicts(tmp_path):
    study = range_study(tmp_path, steady(1, 2, 2), others={"tree": repeats({"k": 5e5})}, baseline=name(0))
    lines = shown(study)
    assert lines[0] == f"{short(1)} 'Change 1': 2.00x slower"
    assert f"{short(2)} 2026-01-03 Change 2 2 ms 1.00x same 0.50x" in lines
    assert f"- tree against {name(0)}: 2.00x faster." in lines


def test_the_last_variant_with_a_time_stands_in_and_the_gate_still_counts_the_failure(tmp_path):
    broken = variant("b", failure=Failure("build", "no"))
    sound = [(variant(own), repeats({"k": 1e6})) for own in "acd"]
    study = make_study(tmp_path, [sound[0], (broken, []), *sound[1:]], baseline="previous")
    assert baselines(study) == {"b": "a", "c": "a", "d": "c"}
    assert answer(study, contests(study)[0]).explanation == ["The baseline b has no time, so a stands in for it."]
    assert gate(study).exit_status == 1


def test_what_is_a_step_alone_may_be_chance_among_many(tmp_path):
    before, after = wobbly(1, 0.01, 6), wobbly(1.038, 0.01, 6)
    few = range_study(tmp_path / "few", [before, after])
    many = range_study(tmp_path / "many", [wobbly(1.02, 0.01, 6)] * 30 + [before, after, wobbly(1.02, 0.01, 6)])
    assert compare_pair(many, name(30), name(31)).total.verdict == "slower"
    assert headlines(few) + headlines(many) == [f"{short(1)} 'Change 1': 1.04x slower", "No step found in 33 commits"]
    assert f"{short(31)} 2026-02-01 Change 31 1.04 ms 0.96x unconfirmed" in shown(many)
    assert (gate(few).exit_status, gate(many).exit_status) == (3, 0)
    twins = range_study(tmp_path / "twins", [before, *[SAME] * 30, after])
    assert headlines(twins) == [f"{short(31)} 'Change 31': 1.04x slower"]


def test_noise_makes_no_steps_in_200_commits_and_hides_no_large_one():
    draw, plain, false, found = random.Random(1), 0, 0, 0
    for _ in range(60):
        times = [1e6] * 199 + [1.3e6]
        samples = [sample([ns * draw.lognormvariate(0, 0.04) for _ in range(5)], 1) for ns in times]
        crowd, (*flat, step) = Crowd.of(samples), (sorted(pair, key=lambda one: one.mean) for pair in pairwise(samples))
        slower = [pair for pair in flat if estimate(*pair, 0.02).verdict == "slower"]
        plain += bool(slower)
        false += any(crowd.is_slower(*pair, 0.02, 199) for pair in slower)
        found += crowd.is_slower(*step, 0.02, 199)
    assert (plain > 30, false, found) == (True, 0, 60)


@pytest.mark.parametrize(("times", "status"), [((1, 1.015, 1.03, 1.045), 3), ((1.045, 1.03, 1.015, 1), 0)])
def test_a_slower_creep_shuts_the_gate(tmp_path, times, status):
    assert gate(range_study(tmp_path, steady(*times), compare=Compare(gate=True))).exit_status == status


def test_automatic_repeats_go_to_the_open_verdicts_and_their_twins(tmp_path):
    runs = [wobbly(1, 0.0002, 3)] * 9 + [wobbly(2, 0.0002, 3), SAME, BROKEN, wobbly(2.1, 0.03, 3), wobbly(9, 0.0002, 3)]
    study = range_study(tmp_path, runs, declared={"auto_repeats": list(AUTO)})
    assert not any(one.declared.raced for one in study.variants.values())
    assert wanted_runs(study) == {name(9): 6, name(10): 6, name(12): 6}


def test_counters_for_the_best_also_take_both_sides_of_each_step(tmp_path):
    study = range_study(tmp_path, steady(1, 1.01, 1.01, SAME, 2, 2, 2), declared={"best_counters": 1})
    assert set(wanted_counters(study)) == {name(0), name(2), name(3), name(4)}


def test_a_long_range_is_brief_and_its_subjects_are_text(tmp_path):
    subject = "\x1b[31m<b>|$x$</b>"
    study = range_study(tmp_path, noisy([1] * 40 + [BROKEN] + [1] * 9 + [1.5] * 20, 0.002, runs=3), {50: subject})
    lines = shown(study)
    assert [line.split()[0] for line in lines[3:12]] == [
        *(short(0), "…", short(40), "…", short(49), short(50), "…", short(69), "-")
    ]
    assert "… 39 commits" in lines
    assert "\x1b" not in "".join(lines)
    assert r"\[31m&lt;b&gt;\|\$x\$&lt;/b&gt;" in markdown(study)
    for figure in (draw_figure(study, own).figure for own in ("sweep", "comparison")):
        assert f"{short(50)} ' [31m<b>|$x$</b>': 1.50x slower" in words(figure)
        assert not faults(figure)
        values, failed, step = figure.axes[0].lines
        assert (len(values.get_ydata()), list(failed.get_xdata()), step.get_xdata()[0]) == (70, [40], 50)


@pytest.mark.parametrize("figure", ["sweep", "comparison"])
def test_a_range_with_no_time_at_all_is_drawn(tmp_path, figure):
    assert "Nothing to compare" in words(draw_figure(range_study(tmp_path, [BROKEN] * 2), figure).figure)
