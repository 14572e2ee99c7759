"""Where launch counts differ, kernel time and the time a launch can name different winners."""

import pytest

from roofsweep import open_study
from roofsweep.analysis.compare.gate import gate
from roofsweep.model import Kernel, Launch, Profile
from tests.support.commands import imported, roofsweep, trace
from tests.support.comparisons import before_after, repeats
from tests.support.screens import shown
from tests.support.studies import make_study

MS = 1e6


@pytest.fixture
def harness(tmp_path):
    """The kernel that is 1.29x faster was launched four times against three."""
    return imported(
        tmp_path / "study", trace(tmp_path / "old.json", k=[129] * 3), trace(tmp_path / "new.json", k=[100] * 4)
    )


def test_objectives_that_disagree_name_no_winner_give_both_and_say_how_to_choose(harness):
    said = roofsweep("show", harness)
    assert said.startswith("No winner, as launch counts differ: old leads in kernel time, new leads in time per launch")
    assert "1 old 387 µs 3 129 µs baseline 2 new 400 µs 4 100 µs inconclusive" in said
    assert "new is 1.29x faster per launch and 1.03x slower summed" in said
    assert "`objective: launch_time`" in said
    with open_study(harness) as study:
        assert not study.ranking().best.any()
    compared = roofsweep("compare", harness, "old", "new", "--gate", status=1)
    assert compared.startswith("new against old: 1.29x per launch, 0.97x summed, inconclusive")


@pytest.mark.parametrize(
    ("objective", "headline", "speedup", "status"),
    [("launch_time", "new is fastest per launch", 1.29, 0), ("kernel_time", "old is fastest", 387 / 400, 3)],
)
def test_a_chosen_objective_ranks_compares_and_gates(harness, tmp_path, objective, headline, speedup, status):
    roofsweep("compare", harness, "old", "new", "--gate", "--objective", objective, status=status)
    imported(harness, tmp_path / "old.json", "--objective", objective)
    with open_study(harness) as study:
        assert study.headlines() == [f"{headline}, unreplicated"]
        assert study.compare("old", "new").speedup.tolist() == pytest.approx([speedup] * 2)
        assert study.gate().exit_status == status


def test_the_sweep_file_chooses_the_objective_and_measures_nothing_again(project):
    project.measure()
    project.executions()
    project.edit("repeats: 2", "repeats: 2\nobjective: launch_time")
    assert project.measure().settings.objective == "launch_time"
    assert project.executions() == {}


@pytest.mark.parametrize(
    ("old", "new", "headline"),
    [
        pytest.param({"k": [2 * MS] * 4}, {"k": [MS] * 5}, "after is fastest", id="both agree"),
        pytest.param(
            {"k": [MS] * 1000}, {"k": [MS] * 1001}, "before is fastest, tied with after", id="one launch more"
        ),
        pytest.param(
            {"k": [2 * MS] * 4},
            {"k": [MS] * 8},
            "No winner, as launch counts differ: after and before tie in kernel time, after leads in time per launch",
            id="a harness that fills a fixed time",
        ),
        pytest.param(
            {"k": [MS] * 4},
            {"k": [MS] * 8},
            "No winner, as launch counts differ: before leads in kernel time, after and before tie in time per launch",
            id="the same kernel more often",
        ),
        pytest.param(
            {"hot": [2 * MS] * 50, "init": 5 * MS, "poll": [10] * 3},
            {"hot": [MS] * 50, "init": 9 * MS, "poll": [10] * 4},
            "after is fastest",
            id="counts that do not turn the result",
        ),
    ],
)
def test_only_counts_that_turn_the_result_raise_a_doubt(tmp_path, old, new, headline):
    said = " ".join(shown(before_after(tmp_path, repeats(old), repeats(new))))
    assert said.replace("before and after tie", "after and before tie").startswith(headline)


@pytest.mark.parametrize(
    ("new", "status"),
    [([MS] * 8, 3), ([0.8 * MS] * 8, 1), ([1.25 * MS] * 2, 1), ([MS] * 2, 0)],
    ids=["only more launches", "faster but more", "slower but fewer", "only fewer"],
)
@pytest.mark.parametrize("runs", [1, 5])
def test_the_gate_has_no_answer_where_one_objective_gains_and_the_other_loses(tmp_path, new, status, runs):
    assert (
        gate(before_after(tmp_path, repeats({"k": [MS] * 4})[:runs], repeats({"k": new})[:runs])).exit_status == status
    )


def test_a_launch_of_fused_kernels_is_set_against_one_of_each_part(tmp_path):
    old, new = repeats({"scale": [MS] * 3, "add": [2 * MS] * 3}), repeats({"fused": [2 * MS] * 7})
    lines = shown(before_after(tmp_path, old, new, objective="launch_time", origin="sweep"))
    assert lines[3].startswith("1 after 2 ms 1.50x")


def test_a_total_with_no_launch_count_has_no_time_a_launch(tmp_path):
    runs = {"page": [Profile("advisor", [Kernel("k", [Launch(MS, launches=None)])])]}
    assert "it has no launch counts" in " ".join(shown(make_study(tmp_path, runs, objective="launch_time")))
