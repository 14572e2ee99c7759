"""Signals, forcing, and waiting for another study."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from roofsweep.cli.run import split_arguments
from roofsweep.driver.forcing import forced_again
from roofsweep.driver.invocation import Invocation
from roofsweep.driver.lock import hold_study
from roofsweep.driver.stopping import record_unfinished
from roofsweep.errors import StudyError, SweepError
from roofsweep.runner import locks
from roofsweep.runner.gpus import Gpus
from roofsweep.runner.interrupts import interruption_mark
from roofsweep.runner.spec import Outcome, write_outcome
from tests.support import warm
from tests.support.needs import ROOT
from tests.support.project import DATABASE, finished, is_alive, wait_until

PLAIN = ("snakemake", "--snakefile", ROOT / "workflow" / "Snakefile", "--configfile", "sweep.yaml")
# Stands for Snakemake: it starts a job through a shell. Its group also holds a process that is no descendant.
SCHEDULER = """
import subprocess, sys
from pathlib import Path
from types import SimpleNamespace
from roofsweep.driver.stopping import Stopper

stopper = Stopper(Path(sys.argv[1]).parent.parent)
stopper.listen(SimpleNamespace(scheduler=None))
subprocess.run("sleep 60 >/dev/null 2>&1 & echo $! >bystander", shell=True)
try:
    subprocess.Popen(["bash", "-c", '"$0" -m roofsweep.runner "$1" receipt | cat', sys.executable, sys.argv[1]]).wait()
except KeyboardInterrupt:
    stopper.await_jobs()
    print("stopped", flush=True)
    Path("stopped").touch()
"""


def hang_in_b(project):
    project.write("b.do", "rm b.do; echo $$ >pid.tmp; mv pid.tmp pid; sleep 200")


def hanging_program(project):
    wait_until((project.folder / "pid").exists)
    return int((project.folder / "pid").read_text())


@pytest.mark.parametrize("command", [("roofsweep", "run", "sweep.yaml"), PLAIN], ids=["roofsweep", "snakemake"])
def test_sigterm_ends_the_batch_and_leaves_a_study_of_what_finished(project, command):
    project.edit("repeats: 2", "repeats: 2\nplots: {variants: none}")
    hang_in_b(project)
    run = warm.start(*command, cwd=project.folder)
    program = hanging_program(project)
    run.send_signal(signal.SIGTERM)
    assert "name=a is incomplete: 1 of 2 runs not run. It was interrupted" in finished(run, status=1).stdout
    assert not is_alive(program)
    assert project.order() == ["a", "b"]
    assert project.query("SELECT stage, runs FROM variants") == [("incomplete", 1), ("not run", 0)]
    project.measure()
    assert project.order() == ["b", "a", "b"]


@pytest.mark.parametrize(
    ("send", "ending", "ignored"),
    [
        (os.kill, signal.SIGINT, None),
        (os.killpg, signal.SIGINT, None),
        (os.kill, signal.SIGTERM, signal.SIGINT),
        (os.kill, signal.SIGTERM, signal.SIGHUP),
        (os.killpg, signal.SIGTERM, None),
        (os.kill, signal.SIGHUP, None),
    ],
)
def test_each_way_to_stop_reaches_the_jobs_and_nothing_else(project, send, ending, ignored):
    def dispose():
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN if number == ignored else signal.SIG_DFL)

    hang_in_b(project)
    preparation = project.prepare()
    (spec,) = preparation.attempt.folder.glob("specs/*.json")
    terminal, screen = pty.openpty()
    command = [sys.executable, "-c", SCHEDULER, spec]
    run = subprocess.Popen(command, cwd=project.folder, stdout=screen, start_new_session=True, preexec_fn=dispose)
    os.close(screen)
    program = hanging_program(project)
    with ExitStack() as stack:
        stack.callback(os.close, terminal)
        if ending == signal.SIGHUP:
            stack.close()
        if ignored:
            os.killpg(run.pid, ignored)
            assert not interruption_mark(preparation.attempt.folder).exists()
        send(run.pid, ending)
        send(run.pid, ending)  # as `timeout` does
        assert run.wait(30) == 0
    assert (project.folder / "stopped").exists()
    assert not is_alive(program)
    bystander = int((project.folder / "bystander").read_text())
    assert is_alive(bystander) or send is os.killpg
    if is_alive(bystander):
        os.kill(bystander, signal.SIGKILL)
    assert project.start_job(preparation, preparation.jobs[0]).wait() == 130, "a job that starts late must do nothing"
    assert project.order() == ["a", "b"]


def test_only_what_failed_before_the_stop_counts_as_failed(project):
    project.edit("[a, b]", "[a, b, c, d]")
    preparation = project.prepare()
    attempt, (a, b, c, *_) = preparation.attempt.folder, preparation.jobs[0].tasks
    write_outcome(attempt, a.id, Outcome("failed", "It crashed."))
    os.utime(attempt / "outcomes" / a.id, (1, 1))
    write_outcome(attempt, b.id, Outcome("running", "Its job was killed."))
    interruption_mark(attempt).touch()
    write_outcome(attempt, c.id, Outcome("failed", "The program crashed (Terminated)."))
    record_unfinished(attempt)
    failures = [variant.failure for variant in project.merge(preparation).variants.values()]
    assert [failure.stage for failure in failures] == ["profile", "not run", "not run", "not run"]
    assert all("It was interrupted" in failure.reason for failure in failures[1:])


def test_forcing_measures_again_through_both_commands(project):
    project.measure()
    assert project.executions() == {"a": 2, "b": 2}
    project.write("forcing/config.yaml", "forceall: true")
    assert "profile" not in project.run("--profile", "forcing").stderr
    assert project.executions() == {"a": 2, "b": 2}
    finished(warm.start(*PLAIN, "-R", "profile", "--", DATABASE, cwd=project.folder))
    assert project.executions() == {"a": 2, "b": 2}
    assert len(list(project.results.glob("replaced/*"))) == 8


@pytest.mark.parametrize(
    ("arguments", "again"),
    [
        ("-nF", ["*"]),
        ("--forcerun merge profile", ["*"]),
        ("-R merge", []),
        ("-f results/s/roofline.svg", []),
        ("-F --touch", []),
    ],
)
def test_what_each_forcing_flag_means(arguments, again):
    assert forced_again(Invocation(arguments.split())) == again


def test_options_are_read_as_snakemake_reads_them(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.write("site/config.yaml", "dry-run: true\nconfig: {repeats: 5, batch: 2}")
    arguments = "--profile site --config repeats=3 timeout=9 -C study=s results/s/study.db -kd work"
    sweep, overrides, invocation = split_arguments(Path("sweep.yaml"), arguments.split(), slurm=False)
    assert (sweep, Path.cwd()) == (project.folder / "sweep.yaml", project.folder / "work")
    assert overrides == {"repeats": "3", "batch": "2", "timeout": "9", "study": "s"}
    assert (invocation.is_dry, invocation.options.targets) == (True, ["results/s/study.db"])
    with pytest.raises(SweepError, match="unrecognized arguments: --nonsense"):
        split_arguments(sweep, ["--nonsense"], slurm=False)


def test_forcing_another_stage_points_to_again():
    with pytest.raises(SweepError, match=r"-R build.*--again VARIANT"):
        forced_again(Invocation(["-R", "build"]))


@pytest.mark.parametrize(
    ("visible", "hold", "what"),
    [
        ("", lambda: locks.lease(None, 0), "the CPU"),
        ("3", lambda: locks.lease(Gpus("NVIDIA", "CUDA_VISIBLE_DEVICES", ["3"]), 1), "a GPU"),
        ("", lambda: locks.turn("working"), "the end of a build, check or analysis"),
    ],
    ids=["cpu", "gpu", "turn"],
)
def test_a_study_that_waits_says_for_whom_once(project, monkeypatch, tmp_path, visible, hold, what):
    project.edit("repeats: 2", "repeats: 1\nbatch: 1")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setenv("ROOFSWEEP_ATTEMPT", "/home/me/results/other/.work/attempts/1")
    preparation, said = project.prepare(), tmp_path / "said"
    with hold(), said.open("a") as stderr:
        jobs = [project.start_job(preparation, job, stderr=stderr) for job in preparation.jobs]
        wait_until(lambda: said.read_text().endswith("\n"))
        assert project.executions() == {}
    assert [job.wait() for job in jobs] == [0, 0]
    whom = f"the study in /home/me/results/other (process {os.getpid()})"
    assert said.read_text() == f"Waiting for {what}, behind {whom}.\n"
    assert project.executions() == {"a": 1, "b": 1}


def test_a_second_run_is_told_which_process_holds_the_study(tmp_path):
    hold_study(tmp_path).close()
    with hold_study(tmp_path), pytest.raises(StudyError, match=rf"running, as process {os.getpid()} on \S+ since 2"):
        hold_study(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "limit"),
    [
        ("", None),
        ("--max-jobs-per-timespan 5/1m", (5, 60)),
        ("--executor touch", (100, 1)),
        ("--max-jobs-per-second 0", (100, 1)),
    ],
)
def test_local_jobs_have_no_rate_limit_unless_the_user_sets_one(monkeypatch, arguments, limit):
    given = []
    monkeypatch.setattr("snakemake.cli.args_to_api", lambda options, _: given.append(options.max_jobs_per_timespan))
    Invocation(arguments.split()).run()
    assert [one and (one.max_jobs, one.timespan) for one in given] == [limit]
