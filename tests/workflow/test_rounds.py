"""Results choose the next runs."""

import os
import signal
from collections import Counter

import pytest

from roofsweep.analysis.compare.gate import gate
from roofsweep.analysis.compare.ranking import contests
from roofsweep.driver.attempt import Attempt
from roofsweep.driver.preview import describe
from roofsweep.driver.prune import unnamed
from roofsweep.errors import SweepError
from roofsweep.store.read import Study
from tests.support import warm
from tests.support.needs import ROOT
from tests.support.project import DATABASE, NOISE, wait_until
from tests.support.replay import write_replay

PAIR = "profiler: trace\nrun: ./program.sh {name} {us}\nmatrix: [{name: a, us: 1000}, {name: b, us: %d}]\n"
BOWL = """
profiler: trace
sources: program.sh
build: test {x} != 3; echo built >>"$EXECUTIONS"; echo {x} {y} >{build_dir}/point
run: ./program.sh {x}-{y} {us}
matrix: {x: {from: 1, to: 30}, y: {from: 1, to: 30}}
derived: {us: 1000 + 30 * abs(x - 20) + 30 * abs(y - 9)}
budget: {variants: 12}
"""


def said(project):
    return "\n".join(describe(project.plan(), (), None))


def make_noisy(project):
    for name in "ab":
        project.write(f"{name}.do", NOISE)


def test_a_clear_difference_takes_three_runs_a_side_and_then_nothing(project):
    project.write("sweep.yaml", PAIR % 1100 + "repeats: auto")
    assert "at least 6 and at most 60 runs" in said(project)
    project.measure()
    assert project.order() == ["a", "b"] * 3
    assert (project.prepare().is_new, "Nothing to build or measure" in said(project)) == (False, True)


def test_a_study_that_a_missing_profiler_stopped_announces_no_repeats(project):
    project.write("sweep.yaml", (PAIR % 1100).replace("trace", "{name: nsys, path: /absent/nsys}") + "repeats: auto")
    stages = [variant.failure.stage for variant in project.measure().variants.values()]
    (folder,) = project.results.glob(".work/attempts/*")
    assert (stages, Attempt(folder).news()) == (["profile", "not run"], [])


def test_a_gate_repeats_until_a_noisy_regression_shows_and_stays_shut(project):
    project.write("sweep.yaml", PAIR % 1350 + "compare: {gate: true}")
    make_noisy(project)
    assert gate(project.measure()).exit_status == 3
    order = project.order()
    assert (order == ["a", "b"] * (len(order) // 2), len(order) > 6) == (True, True)
    project.edit("compare:", "repeats: 3\ncompare:")
    assert gate(project.measure()).exit_status == 3
    assert (project.executions(), unnamed(project.plan())) == ({}, [])


def test_after_an_edit_the_forecast_counts_the_retakes_and_the_ranking_goes_by_them(project):
    project.write("sweep.yaml", PAIR % 1000 + "repeats: {min: 5}\ncompare: {gate: true}")
    for name in "ab":
        project.write(f"{name}.do", 'set -- "$1" $(($2 * 2))')
    project.measure()
    for name in "ab":
        project.write(f"{name}.do", "")
    project.edit("{min: 5}", "auto")
    project.edit("a, us: 1000", "a, us: 1200")
    assert "at least 6 and at most 60 runs" in said(project)
    (contest,) = contests(project.measure())
    assert [place.time_ns for place in contest.places] == pytest.approx([1e6, 1.2e6], rel=1e-3)


def test_a_ranking_that_mixes_sittings_says_if_the_machine_changed(project):
    project.write("sweep.yaml", PAIR.replace("]", ", {name: c, us: 1500}]") % 1100 + "compare: {gate: true}")
    project.measure()
    project.write("a.do", 'set -- "$1" 2000')
    project.edit("1100", "2200")
    assert "before and after the machine changed" in contests(project.measure())[0].warnings[0]


def test_the_time_of_failed_picks_is_spent_for_good(project):
    project.write("sweep.yaml", "profiler: trace\nrun: ./program.sh p {x}\nmatrix: {x: {from: 1, to: 50}}\n")
    project.edit("matrix", "repeats: 1\nbudget: {time: 1s}\nmatrix")
    project.write("p.do", 'test "$2" = 1 || { sleep 1; exit 1; }')
    project.measure()
    assert len(project.order()) <= 2
    assert not project.prepare().is_new


@pytest.mark.parametrize(("inconclusive", "status"), [("pass", 0), ("fail", 1)])
def test_an_unsettled_gate(project, inconclusive, status):
    project.write(
        "sweep.yaml", PAIR % 1020 + f"repeats: {{max: 4}}\ncompare: {{gate: true, inconclusive: {inconclusive}}}"
    )
    make_noisy(project)
    assert gate(project.measure()).exit_status == status
    assert max(project.executions().values()) <= 4


def test_stored_runs_beyond_repeats_are_not_taken_again_when_they_go_stale(project, monkeypatch):
    project.measure()
    project.executions()
    project.edit("repeats: 2", "repeats: 1")
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    project.measure()
    assert project.executions() == {"a": 1, "b": 1}
    assert project.query("SELECT DISTINCT status, runs FROM variants") == [("ok", 1)]
    assert not project.prepare().is_new


def test_a_race_repeats_only_the_baseline_and_the_contenders(project):
    project.write("sweep.yaml", "profiler: trace\nrun: ./program.sh {us} {us}\nrepeats: auto\nmatrix:\n  us: ")
    project.edit("us: ", f"us: {[9000, 1000, *range(2000, 9000, 700)]}")
    assert contests(project.measure())[0].places[0].variant == "us=1000"
    counts = project.executions()
    assert min(counts["9000"], counts["1000"]) >= 3
    assert [counts[str(us)] for us in range(4100, 9000, 700)] == [1] * 7


def test_the_final_of_a_race_is_stored_and_not_taken_again(project):
    project.write("sweep.yaml", "profiler: trace\nrun: ./program.sh {us} {us}\nrepeats: auto\nmatrix:\n  us: ")
    project.edit("us: ", f"us: {[9000, 1000, 1001, *range(3000, 9000, 1000)]}")
    study = project.measure()
    assert [run.repeat for run in study.pooled_runs("us=1000", "timing")] == list(range(1001, 1007))
    assert "us=1000: final run 6" in {task.title for task in project.plan().tasks.values()}
    assert project.order()[-12:] == ["1000", "1001"] * 6
    assert (project.prepare().is_new, unnamed(project.plan())) == (False, [])


def test_a_search_builds_only_its_picks_and_a_larger_budget_goes_on(project):
    project.write("sweep.yaml", BOWL)
    assert "picks up to 11 more variants of 900" in said(project)
    first = set(project.measure().variants)
    assert (len(first), project.executions()["built"] <= 12) == (12, True)
    assert not project.prepare().is_new
    project.edit("variants: 12", "variants: 20")
    study = project.measure()
    assert (len(study.variants), first < set(study.variants), project.executions()["built"] <= 8) == (20, True, True)
    assert {pair.baseline for pair in study.pairs} == {"x=1,y=1"}
    assert unnamed(project.plan()) == []


def test_a_budget_that_grows_to_the_whole_matrix_still_races(project):
    project.write("sweep.yaml", "profiler: trace\nrun: ./program.sh p {x}\nmatrix: {x: {from: 1, to: 30}}\n")
    project.edit("matrix", "budget: {variants: 30}\nmatrix")
    assert "To do: 30 runs" in said(project)


@pytest.mark.parametrize(
    ("reference", "span"),
    [
        ("report: old.json", "at least 9 and at most 270"),
        ("run: ./program.sh r 1, repeats: 2", "at least 11 and at most 272"),
    ],
)
def test_the_forecast_of_a_search_does_not_go_by_its_baseline(project, reference, span):
    project.write("old.json", '{"traceEvents": []}')
    tuned = "{run: './program.sh p {x}', matrix: {x: {from: 1, to: 30}}}"
    workloads = f"workloads: {{ref: {{{reference}}}, tuned: {tuned}}}"
    project.write("sweep.yaml", f"profiler: trace\n{workloads}\nbudget: {{variants: 10}}")
    assert span in said(project)


def test_a_failed_pick_is_not_tried_again_unless_asked(project):
    project.write("sweep.yaml", "profiler: trace\nrun: ./program.sh p{x} 100{x}\nmatrix: {x: {from: 1, to: 5}}\n")
    project.edit("matrix", "repeats: 1\nbudget: {variants: 4}\nmatrix")
    for x in range(2, 6):
        project.write(f"p{x}.do", "exit 1")
    project.measure()
    assert list(project.executions().values()) == [1] * 4
    for _ in range(2):
        project.edit("repeats: 1", "repeats: 1 ")
        failed = [name for name, variant in project.measure().variants.items() if variant.failure]
    assert (project.executions(), len(failed)) == ({}, 3)
    project.measure(again=failed[:1])
    assert len(project.executions()) == 1


def test_a_search_counts_what_a_whole_sweep_measured(project):
    project.edit("[a, b]", "[a, b, c, d]")
    project.measure()
    project.executions()
    project.edit("repeats: 2", "repeats: 2\nbudget: {variants: 2}")
    assert (len(project.measure().variants), project.executions(), unnamed(project.plan())) == (4, {}, [])


def test_each_problem_is_searched_with_a_baseline_of_its_own(project):
    project.write(
        "sweep.yaml", "profiler: trace\nrun: ./program.sh p {x}{n}\nmatrix: {x: {from: 1, to: 40}, n: [1, 2]}\n"
    )
    project.edit("matrix", "repeats: 1\nproblem: n\nbaseline: {x: 7}\nbudget: {variants: 8}\nmatrix")
    study = project.measure()
    assert Counter(pair.baseline for pair in study.pairs) == {"x=7,n=1": 3, "x=7,n=2": 3}


def test_a_time_budget_ends_with_a_report_and_a_larger_one_goes_on(project):
    project.edit("repeats: 2", "repeats: 9\nbudget: {time: 1.8s}")
    for name in "ab":
        project.write(f"{name}.do", "sleep 0.5")
    study = project.measure()
    assert 2 <= len(project.order()) <= 4
    assert ("time budget" in study.settings.warnings[0], [v.failure for v in study.variants.values()]) == (
        True,
        [None] * 2,
    )
    project.measure()
    assert project.order() == []
    project.edit("repeats: 9\nbudget: {time: 1.8s}", "repeats: 3\nbudget: {time: 1h}")
    assert "of measuring" in said(project)
    assert project.measure().settings.warnings == ()
    assert len(project.lines()) == 6


@pytest.mark.parametrize(("budget", "variants"), [("{time: 0.1s}", 2), ("{time: 0.1s, variants: 40}", 1)])
def test_a_variant_that_time_did_not_reach_is_not_run_or_not_picked(project, budget, variants):
    names = ["a", *range(variants - 1 or 49)]
    project.edit("[a, b]", str(names))
    project.edit("repeats: 2", f"repeats: 2\nbudget: {budget}")
    project.write("a.do", "sleep 0.2")
    study = project.measure()
    stages = [variant.failure and variant.failure.stage for variant in study.variants.values()]
    assert (stages, project.order()) == ([None, "not run"][:variants], ["a"])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("repeats: always", "not a number of runs"),
        ("repeats: {min: 9, max: 4}", "`min` is above `max`"),
        ("repeats: {most: 9}", "unknown key 'most'"),
        ("repeats: {min: 1}", "greater than or equal to 3"),
        ("counters: 3", "not a valid choice"),
        ("counters: {bset: 3}", "Did you mean 'best'"),
        ("budget: {seed: 1}", "sets no limit"),
        ("budget: 200", "should be a mapping"),
        ("budget: {variants: 2}\ncompare: {gate: true}", "a gate must see every variant"),
    ],
)
def test_mistakes_in_the_keys(project, keys, message):
    project.edit("[a, b]", "[a, b, c]")
    project.edit("repeats: 2", keys)
    with pytest.raises(SweepError, match=rf"sweep.yaml:\d.*{message}"):
        project.plan()


def test_a_real_space_is_searched_killed_and_resumed_by_plain_snakemake_with_no_run_repeated(project):
    space = write_replay(project.folder, variants=50)
    run = project.start("run", "sweep.yaml", DATABASE, start_new_session=True, stdout=None, stderr=None)
    wait_until(lambda: len(project.lines()) > 25, seconds=200)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    stored = {path: path.read_text() for path in project.results.glob("runs/*/result.json")}
    arguments = ("-s", ROOT / "workflow" / "Snakefile", "--configfile", "sweep.yaml", "--", DATABASE)
    warm.run("snakemake", *arguments, cwd=project.folder)
    assert all(path.read_text() == then for path, then in stored.items())
    with Study(project.results) as study:
        assert (len(study.variants), study.settings.search.points) == (50, len(space.points))
        taken = sum(run.status != "not run" for name in study.variants for run in study.runs(name))
        best = contests(study)[0].places[0]
    assert taken <= len(project.lines()) <= taken + 1  # the one that the kill cut short
    assert best.runs >= 3
    assert best.time_ns < 2e6 * space.best
    assert not project.prepare().is_new
