"""A variant that fails stops no other, is shown with its stage, reason and log, and is all that the next run does."""

import signal

import pytest

from tests.support.project import is_alive, wait_until

THREE = """
profiler: trace
sources: [program.sh]
build: test ! -f {name}.breaks; cp program.sh {build_dir}/program
check: test ! -f {name}.wrong || {{ echo 'error in row 7'; exit 1; }}
run: "{build_dir}/program {name} 1000"
matrix: {name: [a, b, c]}
repeats: 2
timeout: 1s
"""


@pytest.mark.parametrize(
    ("file", "content", "stage", "reason", "tried"),
    [
        ("b.breaks", "", "build", "exit status 1", {}),
        ("b.wrong", "", "check", "error in row 7", {}),
        ("b.do", "kill -SEGV $$", "profile", "crashed (Segmentation fault)", {"b": 1}),
        ("b.do", "exit 0", "profile", "wrote no trace", {"b": 1}),
        ("b.do", "sleep 60", "profile", "timed out after 1 s", {"b": 1}),
    ],
)
def test_a_failure_stops_no_other_and_only_it_is_done_again(project, file, content, stage, reason, tried):
    project.write("sweep.yaml", THREE)
    project.write(file, content)
    study = project.measure()
    assert project.executions() == {"a": 2, "c": 2} | tried
    assert project.query("SELECT variant, status FROM variants") == [
        ("name=a", "ok"),
        ("name=b", "failed"),
        ("name=c", "ok"),
    ]
    failure = study.variant("name=b").failure
    assert failure.stage == stage
    assert reason in failure.reason
    assert failure.reason in (project.results / failure.log).read_text()
    (project.folder / file).unlink()
    assert not project.measure().variant("name=b").failure
    assert project.executions() == {"b": 2}


def test_a_check_that_is_added_later_disqualifies_without_measuring(project):
    project.measure()
    project.executions()
    project.edit("repeats", "check: test {name} = a\nrepeats")
    assert project.measure().variant("name=b").failure.stage == "check"
    assert project.executions() == {}


def test_a_timeout_ends_the_whole_process_tree(project):
    project.edit("repeats: 2", "repeats: 1\ntimeout: 1s")
    project.write("a.do", "sleep 60 & echo $! >child; (setsid sleep 60 & echo $! >daemon); trap '' TERM; wait")
    project.measure()
    assert not any(is_alive(int((project.folder / name).read_text())) for name in ("child", "daemon"))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_batch_ends_its_program_and_shows_the_rest_as_not_run(project, ending):
    project.edit("[a, b]", "[a, b, c]")
    project.write("b.do", "sleep 0.2; echo $$ >pid.tmp; mv pid.tmp pid; sleep 60")  # once the job knows its id
    preparation = project.prepare()
    job = project.start_job(preparation, preparation.jobs[0])
    wait_until((project.folder / "pid").exists)
    job.send_signal(ending)
    job.wait()
    wait_until(lambda: not is_alive(int((project.folder / "pid").read_text())), seconds=5)
    study = project.merge(preparation)
    assert "Its job was killed" in study.variant("name=b").failure.reason
    assert study.variant("name=c").failure.stage == "not run"
    assert study.variant("name=a").failure.stage == "incomplete"
    assert project.query("SELECT status FROM runs WHERE variant = 'name=a'") == [("ok",), ("not run",)]
    (project.folder / "b.do").unlink()
    project.executions()
    project.measure()
    assert project.order() == ["b", "c", "a", "b", "c"]


@pytest.mark.parametrize("stage", ["build", "profile"])
def test_an_edit_while_jobs_wait_is_never_stored_under_the_old_identity(project, stage):
    project.write("sweep.yaml", THREE)
    preparation = project.prepare()
    for job in preparation.jobs:
        if job.stage == stage:
            project.write("program.sh", "#!/bin/sh\nexit 0")
            project.write("sweep.yaml", "not even: [valid")
        project.start_job(preparation, job).wait()
    assert (
        "program.sh changed after the study was planned" in project.merge(preparation).variant("name=a").failure.reason
    )
    assert project.executions() == {}
    assert not (project.results / "runs").exists()


def test_a_full_disk_stores_no_half_result(project):
    """A limit on file size fails writes as a full disk does."""
    import resource

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    project.write("b.do", """{ echo '{"traceEvents": ['; yes '{"ph": "X", "cat": "kernel", "name": "work", "dur": 1},' |
        head -99; echo '{}]}'; } >"$ROOFSWEEP_TRACE"; exit 0""")  # fmt: skip
    preparation = project.prepare()
    project.start_job(preparation, preparation.jobs[0], preexec_fn=limit).wait()
    assert project.merge(preparation).variant("name=b").failure.stage == "profile"
    project.executions()
    project.measure()
    assert project.executions() == {"b": 2}
    assert project.query("SELECT launches FROM kernels WHERE variant = 'name=b'") == [(99,)]


def test_a_damaged_run_is_named_and_kept(project):
    project.measure()
    trace = next(project.results.glob("runs/name=a-*/report/*"))
    trace.write_text("{")
    for shard in project.results.glob(".work/shards/*"):
        shard.unlink()
    failure = project.measure().variant("name=a").failure
    assert (failure.stage, "--again 'name=a'" in failure.reason, trace.exists()) == ("read", True, True)


@pytest.mark.parametrize(
    ("command", "says"), [("exit 4", "exit status 4"), ("echo 5", "no JSON"), ("""echo '{{"ram": 1}}'""", "not an op")]
)
def test_a_roofs_command_that_fails_costs_only_the_roofs(project, command, says):
    project.edit("repeats", f"roofs:\n  command: |\n    {command}\nrepeats")
    variant = project.measure().variant("name=a")
    assert not variant.failure
    assert says in variant.warnings[0]


def test_a_build_that_hangs_is_ended(project):
    project.edit(
        "repeats: 2",
        "repeats: 1\nsources: program.sh\nbuild_timeout: 1s\nbuild: test {name} = a || sleep 60 >{build_dir}/x",
    )
    assert "Raise `build_timeout`" in project.measure().variant("name=b").failure.reason
    assert project.executions() == {"a": 1}


def test_too_few_gpus_fail_the_run(project, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    project.edit("repeats: 2", "resources: {gpu: 4}")
    assert "asks for 4 GPUs" in project.measure().variant("name=a").failure.reason
    assert project.executions() == {}
