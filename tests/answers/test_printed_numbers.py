"""A program's own number, or its time by the clock, as the objective."""

import pytest

from roofsweep import open_study
from roofsweep.errors import RoofsweepError
from tests.support.commands import roofsweep
from tests.support.screens import shown

RATES = """
profiler: wall
workloads:
  old: {run: sh rate.sh old 200}
  new: {run: sh rate.sh new 300}
repeats: 3
metrics:
  rate: {pattern: 'rate: (\\S+) items/s', better: higher}
objective: rate
"""
PROGRAM = """
echo "$1" >>"$EXECUTIONS"
[ -f "$1.do" ] && . "./$1.do"
echo "rate: 1 items/s while warming up"
echo "rate: $2.$(wc -l <"$EXECUTIONS")1 items/s"
echo "{\\"latency\\": {\\"p50\\": $2.25}}"
"""


@pytest.fixture
def rates(project):
    project.write("rate.sh", PROGRAM)
    project.write("sweep.yaml", RATES)
    return project


def test_a_higher_rate_wins_with_a_speed_up_above_one(rates):
    assert shown(rates.measure())[0] == "new is best in rate"
    with open_study(rates.results) as study:
        best = study.ranking().iloc[0]
        assert (best.variant, best.score) == ("new", pytest.approx(300, abs=1))
        assert study.compare("old", "new").speedup.tolist() == pytest.approx([1.5], abs=0.01)
    assert rates.query("SELECT count(*) FROM run_metrics WHERE metric = 'rate' AND value > 200") == [(6,)]


def test_a_metric_that_is_added_later_is_read_from_the_stored_output(rates):
    rates.measure()
    rates.executions()
    rates.edit("objective: rate", "  p50: {key: latency.p50, better: lower}\nobjective: p50")
    assert shown(rates.measure())[0] == "old is best in p50"
    assert rates.executions() == {}


def test_a_program_that_only_prints_its_rate_is_swept_and_gated(rates):
    rates.edit("new 300", "new 150")
    rates.edit("objective: rate", "objective: rate\ncompare: {gate: true}")
    said = rates.roofsweep("run", "sweep.yaml", status=3).stdout
    assert "1.33x worse in rate" in " ".join(said.split())
    assert (rates.results / "sweep.png").exists()
    assert (rates.results / "report.html").exists()


@pytest.mark.parametrize("printed", ["nothing of the kind", "rate: nan items/s", "rate: many items/s"])
def test_a_metric_that_is_missing_or_no_number_is_never_zero(rates, printed):
    rates.write("new.do", f'echo "{printed}"; exit')
    study = rates.measure()
    said = " ".join(shown(study))
    assert "could not be ranked" in said
    assert study.runs("new")[0].log in said
    assert rates.query("SELECT value FROM run_metrics WHERE variant = 'new' AND metric = 'rate'") == [(None,)] * 3
    roofsweep("compare", rates.results, *study.variants, "--gate", status=1)


def test_wall_times_the_whole_process(project):
    project.write("sweep.yaml", "profiler: wall\nrun: sleep {s}\nmatrix: {s: [0.6, 0.05]}\nrepeats: 1")
    assert shown(project.measure())[0] == "s=0.05 is fastest in wall time, unreplicated"
    with open_study(project.results) as study:
        assert (study.ranking().time_ns > [0.05e9, 0.6e9]).all()


def test_an_objective_that_is_no_metric_is_refused_with_the_nearest(rates):
    rates.edit("objective: rate", "objective: rates")
    with pytest.raises(RoofsweepError, match="Did you mean 'rate'"):
        rates.plan()
