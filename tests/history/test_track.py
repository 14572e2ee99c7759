"""`roofsweep track` on real sweeps."""

import json
import os
import signal
import sqlite3
from contextlib import chdir, closing
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from roofsweep.cli import main
from roofsweep.driver.invocation import Invocation
from roofsweep.driver.lock import hold_study
from roofsweep.driver.tracking import NightWiring
from roofsweep.store.history.read import History
from roofsweep.views.history import history_view
from tests.support import history
from tests.support.project import DATABASE, finished, interruptible, run_jobs, wait_until

GATE = "compare: {gate: true}\n"


def track(project, *arguments, status=0):
    return project.roofsweep("track", "sweep.yaml", DATABASE, *arguments, status=status)


def rows(project, sql):
    with closing(sqlite3.connect(project.results / "history.db")) as db:
        return db.execute(sql).fetchall()


@pytest.fixture
def a_night(project, monkeypatch):
    """The command's steps, without the second that Snakemake takes."""
    for name in ("ROOFSWEEP_ATTEMPT", "ROOFSWEEP_PYTHON"):
        monkeypatch.setenv(name, "")

    def measure():
        with chdir(project.folder):
            wiring = NightWiring(project.folder / "sweep.yaml", {}, Invocation([]), is_dry=False)
            wiring._lock = hold_study(project.results)
            wiring._preparation.start()
            wiring.begin()
            run_jobs(wiring._preparation)
            project.merge(wiring._preparation).close()
            night = wiring.append()
            wiring.clear_away()
        with History(project.results) as stored:
            return history_view(stored, tonight=night)

    return measure


def test_tracking_finds_the_culprit_in_a_history_of_c_code(project, a_night):
    story = ("comment", "broken", "edit", "comment", "slower", "comment", "edit")
    commits = history.make_history(project, story, history.SWEEP + GATE)
    statuses = []
    for commit in commits[:-1]:
        project.git("checkout", "--quiet", commit.hash)
        statuses.append((view := a_night()).gate.exit_status)
    assert statuses == [0, 0, 1, 0, 0, 0, 3]
    ((change,),) = [trend.changes for trend in view.trends]
    assert (change.finding, change.commits) == ("1.35x slower", [(history.culprit(commits).hash, history.CULPRIT)])
    assert rows(project, "SELECT stage FROM gaps") == [("build",)]
    assert rows(project, 'SELECT "commit", dirty FROM points WHERE kernel IS NULL ORDER BY date') == [
        (commit.hash, False) for commit in commits[:-1] if commit.kind != "broken"
    ]

    project.git("checkout", "--quiet", "main")
    said = " ".join(track(project, status=3).stdout.split())
    assert f"Changed then: commit {history.culprit(commits).hash[:7]} '{history.CULPRIT}'." in said
    assert "Nothing to compare" not in said
    assert len([*project.results.glob("runs/*"), *project.results.glob("replaced/*")]) == 2 * 3
    assert len(list(project.results.glob("builds/*"))) == 2
    assert CliRunner().invoke(main, ["history", str(project.results), "--accept", "*"]).exit_code == 0
    assert a_night().gate.exit_status == 0


def test_an_unchanged_tree_is_measured_and_only_tracked_runs_are_deleted(project, a_night):
    project.measure().close()
    own = {(run / "result.json").read_text() for run in project.results.glob("runs/*")}
    # As if `run` had finished a night that was cut short, so the first night here takes no run.
    (project.results / ".work" / "night.json").write_text(json.dumps(["cut", datetime.now(UTC).isoformat()]))
    for _ in range(4):
        a_night()
    assert project.executions() == {"a": 8, "b": 8}
    assert len(rows(project, "SELECT * FROM samples WHERE kernel IS NULL")) == 16
    aside = {(run / "result.json").read_text() for run in project.results.glob("replaced/*")}
    assert own < aside
    assert len(aside) == 8


def test_a_night_that_is_cut_short_goes_on_and_counts_once(project, a_night):
    project.write("b.do", "touch waiting; sleep 60")
    tracking = project.start("track", "sweep.yaml", DATABASE, preexec_fn=interruptible, start_new_session=True)
    wait_until((project.folder / "waiting").exists)
    os.killpg(tracking.pid, signal.SIGKILL)
    tracking.communicate()
    assert not (project.results / "history.db").exists()
    begun = (project.results / ".work" / "night.json").read_text()
    project.write("b.do", "")
    project.executions()
    assert "Resuming the night" in track(project).stderr
    assert project.executions() == {"a": 1, "b": 2}
    (project.results / ".work" / "night.json").write_text(begun)  # as a kill just after the append leaves it
    a_night()
    assert (project.executions(), len(rows(project, "SELECT * FROM nights"))) == ({}, 1)


def test_an_interrupted_night_is_not_appended(project):
    project.write("b.do", "touch waiting; sleep 60")
    tracking = project.start("track", "sweep.yaml", DATABASE)
    wait_until((project.folder / "waiting").exists)
    tracking.send_signal(signal.SIGTERM)
    assert "Nothing was added to the history" in finished(tracking, 1).stderr
    assert not (project.results / "history.db").exists()


def test_yesterdays_unfinished_night_is_given_up(project, a_night):
    project.measure().close()
    (project.results / ".work" / "night.json").write_text(json.dumps(["old", "2020-01-01T00:00:00+00:00"]))
    (project.results / ".work" / "again.json").write_text('["*"]')
    a_night()
    assert project.executions() == {"a": 4, "b": 4}
    assert rows(project, "SELECT count(*) FROM nights WHERE date > '2021'") == [(1,)]


def test_the_page_has_tonight_and_no_file_has_the_environment(project, monkeypatch):
    monkeypatch.setenv("CUDA_PLANTED", "planted-secret")
    project.write("b.do", 'set -- "$1" 2000')
    project.edit("repeats: 2", f"repeats: 3\n{GATE}")
    page = "results/sweep/report.html"
    done = project.roofsweep("track", "sweep.yaml", page, "--config", "compare={threshold: 5%}")
    assert "History's gate: passed" in done.stdout
    assert rows(project, "SELECT threshold, gated FROM nights") == [(0.05, True)]
    assert 'id="history"' in (project.folder / page).read_text()
    assert b"planted" not in (project.results / "history.db").read_bytes().lower()


def test_a_named_baseline_is_gated_too_and_runs_can_be_kept(project, a_night):
    workloads = "workloads: {old: {run: ./program.sh a 1000}, new: {run: ./program.sh b 2000}}"
    project.write("sweep.yaml", f"profiler: trace\nrepeats: 3\nbaseline: old\n{workloads}\n{GATE}")
    assert "Gate: failed, with 1 regression" in track(project, "--keep-runs", status=3).stdout
    assert len(rows(project, "SELECT * FROM nights")) == 1
    for _ in range(3):
        a_night()
    assert len(list(project.results.glob("replaced/*"))) == 2 * 6  # the kept night's, and the last but one's


def test_a_damaged_history_stops_it_before_any_run(project):
    project.write("results/sweep/history.db", "notes")
    assert "is not a roofsweep history" in track(project, status=2).stderr
    assert project.executions() == {}


def test_a_range_is_refused(project):
    history.make_history(project, ["edit"], history.SWEEP + "git: main~1..main\n")
    assert "is a range of commits" in track(project, status=2).stderr
