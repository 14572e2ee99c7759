"""The real workflow, ended rudely."""

import os
import random
import signal
import time
from contextlib import suppress

import psutil

from tests.support.project import DATABASE, finished, interruptible, wait_until


def finished_runs(project):
    """Each with the time at which it started, which a repeat would change."""
    return {run.name: (run / "result.json").read_text() for run in project.results.glob("runs/*")}


def test_kill_9_at_any_moment_repeats_no_finished_run(project):
    names = [f"v{number}" for number in range(8)]
    project.edit("[a, b]", str(names))
    project.edit("repeats: 2", "repeats: 5\nbatch: 10\nsources: program.sh\nbuild: touch {build_dir}/built")
    for name in names:
        project.write(f"{name}.do", "sleep 0.1")
    chance, kept, kills = random.Random(6), {}, 12
    for kill in range(kills):
        before = len(project.lines())
        run = project.start("run", "sweep.yaml", DATABASE, stdout=None, stderr=None, cold=kill < 2)
        # Start-up takes most of a run, so all but the first kills wait until it measures.
        if kill >= 2:
            wait_until(lambda: len(project.lines()) > before or run.poll() is not None)  # noqa: B023
        time.sleep(chance.uniform(0, 2.5 if kill < 2 else 0.35))
        # Every third kill hits the main process alone, so that its jobs outlive it.
        victims = [] if kill % 3 == 2 or run.poll() is not None else psutil.Process(run.pid).children(recursive=True)
        run.kill()
        for victim in victims:
            with suppress(psutil.NoSuchProcess):
                victim.kill()
        run.wait()
        assert kept.items() <= finished_runs(project).items()
        kept = finished_runs(project)
    assert kept
    project.run()
    assert kept.items() <= finished_runs(project).items()
    assert project.query("SELECT DISTINCT status, runs FROM variants") == [("ok", 5)]
    assert 40 <= len(project.lines()) <= 40 + kills


def test_ctrl_c_leaves_a_study_of_what_finished_and_a_second_run_is_refused_meanwhile(project):
    project.write("b.do", "touch waiting; sleep 200")
    project.edit("repeats: 2", "repeats: 2\nplots: {variants: none}")
    run = project.start("run", "sweep.yaml", start_new_session=True, preexec_fn=interruptible)
    wait_until((project.folder / "waiting").exists)
    assert "is already running" in project.roofsweep("run", "sweep.yaml", status=2).stderr
    os.killpg(run.pid, signal.SIGINT)
    output = finished(run, status=1).stdout
    assert ("name=a takes" in output, "It was interrupted" in output) == (True, True)
    assert project.query("SELECT variant FROM kernels") == [("name=a",)]
    assert all((project.results / name).exists() for name in ("report.html", "roofline.svg", "optiq.db"))
    (project.folder / "b.do").unlink()
    project.run()
    assert project.order() == ["a", "b", "b", "a", "b"]


def test_a_lost_job_is_tried_again_and_one_that_always_dies_stops_no_other(project):
    project.edit("[a, b]", "[a, b, c]")
    project.write("a.do", "rm a.do; kill -9 $PPID; sleep 9")
    project.run()
    assert project.executions() == {"a": 3, "b": 2, "c": 2}
    project.edit("[a, b, c]", "[d, e]")
    project.write("d.do", "kill -9 $PPID; sleep 9")
    assert "Its job was killed" in project.run(status=1).stdout
    assert project.executions() == {"d": 2, "e": 2}


def test_two_studies_in_one_folder_do_not_disturb_each_other(project):
    project.write("other.yaml", (project.folder / "sweep.yaml").read_text().replace("[a, b]", "[c, d]"))
    runs = [project.start("run", f"{name}.yaml", f"results/{name}/study.db") for name in ("sweep", "other")]
    outputs = [finished(run).stdout for run in runs]
    assert ("name=a" in outputs[0], "name=c" in outputs[0], "name=c" in outputs[1]) == (True, False, True)
    assert project.executions() == {"a": 2, "b": 2, "c": 2, "d": 2}
