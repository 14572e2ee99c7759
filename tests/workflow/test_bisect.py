import signal
from contextlib import chdir

import pytest
from click.testing import CliRunner

from roofsweep import artifacts
from roofsweep.cli import main
from roofsweep.driver import bisecting
from roofsweep.store.read import Study
from tests.support import ncu_standin, warm
from tests.support.history import SWEEP, culprit, make_history
from tests.support.project import finished, wait_until

SCRIPTED = "profiler: trace\nrun: sh kernel.sh\n"


@pytest.fixture
def bisect(project, monkeypatch):
    """The command, without the seconds that Snakemake and the figures take."""

    def run_jobs(attempt, jobs):
        for spec in (attempt.spec_file(job.name) for job in jobs):
            assert warm.run("roofsweep.runner", spec, spec.with_suffix(".done"), cwd=".").returncode == 0

    monkeypatch.setattr(bisecting, "OnSnakemake", lambda _: run_jobs)
    monkeypatch.setattr(artifacts, "write_all", lambda _: None)

    def command(*arguments, status=0):
        with chdir(project.folder):
            done = CliRunner().invoke(main, ["bisect", "sweep.yaml", *arguments], catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done

    return command


def scripted(project, scripts, sweep=SCRIPTED):
    """A commit for each text of kernel.sh."""
    project.write("sweep.yaml", sweep)
    project.git("init", "--initial-branch=main")
    project.git("add", "program.sh")
    for number, script in enumerate(scripts):
        project.write("kernel.sh", script)
        project.git("add", "kernel.sh")
        project.git("commit", "--allow-empty", f"--message=Change {number}")
    return project.git("rev-list", "--reverse", "main").split()


def two_kernels(first, second):
    events = [
        f'{{"ph": "X", "cat": "kernel", "name": "{name}", "ts": 0, "dur": {duration}}}'
        for name, duration in (("scale", first), ("gemm", second))
    ]
    return f"echo '[{', '.join(events)}]' >\"$ROOFSWEEP_TRACE\"; echo rate: {10**9 // first}"


def state(project):
    files = {path: path.stat().st_mtime_ns for path in project.folder.glob(".git/**/*") if path.is_file()}
    return files, (project.folder / "kernel.c").read_text()


def test_the_culprit_of_a_real_history_is_found_after_a_kill_and_the_working_tree_is_left_alone(project, bisect):
    commits = make_history(project, ("comment", "edit", "comment", "broken", "edit", "slower", "comment", "comment"))
    project.write("kernel.c", "work in progress")
    before, arguments = state(project), ("bisect", "sweep.yaml", commits[0].hash, "main")
    first = project.start(*arguments, stdout=warm.DEVNULL, stderr=warm.DEVNULL)
    wait_until(lambda: len(project.lines()) >= 2)
    first.send_signal(signal.SIGKILL)
    first.wait()
    bisect(*arguments[2:])  # the steps between, without a start of Snakemake for each
    done = project.roofsweep(*arguments)
    assert done.stdout.splitlines()[-1] == culprit(commits).hash
    assert f"{culprit(commits).hash[:7]} 'Raise the iteration count': 1.35x slower" in done.stdout
    assert f"Skipping: {commits[4].hash[:7]} failed at build" in done.stderr
    # The ends, v2 and v5 beside GOOD, and the culprit beside its parent. Commits of comments cost nothing.
    assert project.executions() == {"v0": 9, "v2": 3, "v5": 6, "v6": 6}
    assert state(project) == before
    assert project.git("status", "--short") == "M kernel.c"
    results = project.folder / "results"
    assert [path.name for path in results.iterdir()] == ["sweep-bisect"]
    assert (results / "sweep-bisect" / "report.html").exists()
    with Study(results / "sweep-bisect") as study:
        assert [own.declared.commit for own in study.variants.values()] == [commits[5].hash, commits[6].hash]


def test_a_stop_request_ends_the_jobs(project):
    commits = scripted(project, ["./program.sh a 1000; sleep 60", "./program.sh b 2000"])
    process = project.start("bisect", "sweep.yaml", *commits)
    wait_until(project.lines)
    process.terminate()
    assert "Run the same command again to resume" in finished(process, 1).stderr
    assert project.order() == ["a"]


def test_each_probe_takes_turns_with_a_known_commit_and_nothing_is_measured_twice(project, bisect):
    commits = scripted(
        project, [f"./program.sh {name} {time}" for name, time in {"a": 2000, "b": 2000, "c": 1000}.items()]
    )
    done = bisect(commits[0], "main")
    assert project.order() == list("ac" * 3 + "ab" * 3 + "bc" * 3)
    assert "'Change 2': 2.00x faster" in done.stdout
    assert bisect(commits[0], "main").stdout == done.stdout
    assert project.order() == []


def test_commits_that_fail_their_check_hide_the_culprit_and_cost_no_runs(project, bisect):
    scripts = ["./program.sh a 1000", "./program.sh b 1000 # wrong", "./program.sh c 2000"]
    commits = scripted(project, scripts, SCRIPTED + 'check: test -z "$(grep wrong kernel.sh)"')
    done = bisect(commits[0], "main", status=1)
    assert done.stdout.splitlines()[-1] == f"{commits[0]}..{commits[2]}"
    assert "One of these 2 commits" in done.stdout
    assert project.executions() == {"a": 3, "c": 3}


def test_a_commit_that_crashes_is_skipped_but_not_an_end(project, bisect):
    commits = scripted(project, ["./program.sh a 1000", "exit 3", "./program.sh b 1000", "./program.sh c 2000"])
    assert bisect(commits[0], "main").stdout.splitlines()[-1] == commits[3]
    assert f"error: {commits[1][:7]} failed at profile" in bisect(commits[1], "main", status=1).stderr
    assert not (project.folder / "results" / "sweep-bisect" / "study.db").exists()


def test_a_fault_of_the_machine_is_no_broken_commit(project, bisect, monkeypatch):
    commits = scripted(
        project, [f"./program.sh {name} {time}" for name, time in {"a": 1000, "b": 1000, "c": 2000}.items()]
    )
    run_jobs = bisecting.OnSnakemake([])
    monkeypatch.setattr(bisecting, "OnSnakemake", lambda _: lambda *jobs: project.lines()[5:] or run_jobs(*jobs))
    done = bisect(commits[0], "main", status=1)
    assert "was not run" in done.stderr
    assert not done.stdout


def test_no_difference_and_a_gradual_one_are_said(project, bisect):
    times = (1000, 1000, 1100, 1210, 1331, 1464)
    commits = scripted(project, [f"./program.sh a {time} # {at}" for at, time in enumerate(times)])
    assert bisect(*commits[:2], status=1).stdout.startswith("No difference")
    assert bisect(commits[1], "main", status=1).stdout.startswith("The change is gradual")
    assert bisect(commits[1], "main", "--threshold", "60%", status=1).stdout.startswith("No difference")


def test_a_build_in_place_is_made_once_a_commit(project, bisect):
    sweep = "profiler: trace\nsources: kernel.sh\nbuild: echo build >>$EXECUTIONS; cp kernel.sh made\nrun: sh made"
    commits = scripted(project, ["./program.sh a 1000", "./program.sh b 2000", "./program.sh c 2000"], sweep)
    assert bisect(commits[0], "main").stdout.splitlines()[-1] == commits[1]
    assert project.executions() == {"build": 3, "a": 6, "b": 3, "c": 3}


def test_ends_that_are_one_program_are_not_run(project, bisect):
    commits = make_history(project, ("comment", "comment"))
    assert "ends with the same program" in bisect(commits[0].hash, "main", status=1).stdout
    assert project.executions() == {}


def test_a_kernel_or_a_printed_number_has_a_culprit_of_its_own(project, bisect):
    scripts = [two_kernels(10, 1000), two_kernels(15, 1000), two_kernels(15, 2000)]
    commits = scripted(project, scripts, SCRIPTED + "metrics: {rate: {pattern: 'rate: (\\d+)', better: higher}}")
    assert bisect(commits[0], "main").stdout.splitlines()[-1] == commits[2]
    assert bisect(commits[0], "main", "--kernel", "scale").stdout.splitlines()[-1] == commits[1]
    assert f"1.50x worse in rate.\n{commits[1]}\n" in bisect(commits[0], "main", "--objective", "rate").stdout
    assert "Did you mean 'scale'?" in bisect(commits[0], "main", "--kernel", "scael", status=2).stderr


def test_of_several_variants_the_one_that_differs_is_followed_with_todays_harness(project, bisect):
    sweep = """
    profiler: trace
    run: sh {sweep_dir}/harness.sh {name}
    matrix: {name: [a, b, c]}
    problem: [name]
    workloads: {before: {git: main~1}, after: {}}
    compare: {gate: true}
    """
    commits = scripted(project, ["a=1000 b=1000", "a=1000 b=1500", "a=1001 b=1500"], sweep)
    project.write("harness.sh", 'set -u; . ./kernel.sh; eval "./program.sh $1 \\$$1"')
    done = bisect(commits[0], "main")
    assert f"Skipping 'after,name=c': {commits[0][:7]} failed" in done.stdout
    assert "Judging by 'after,name=b'" in done.stdout
    assert done.stdout.splitlines()[-1] == commits[1]
    assert project.executions()["a"] == 6
    assert bisect(commits[0], "main", "--variant", "before,name=a", status=1).stdout.startswith("No difference")


@pytest.mark.parametrize(
    ("keys", "suspects"),
    [
        ("git: main~1..main", "'sweep'."),
        ("git: '{commit}'\nmatrix: {commit: [main~1, main], n: [1, 2]}", "'n=1' or 'n=2'."),
        ("matrix: [{m: 1, n: 2}, {m: 3, n: 4}]\nwhere: m > 1", "'m=3,n=4'."),
    ],
)
def test_a_dry_run_names_the_variants_apart_from_their_revisions(project, bisect, keys, suspects):
    commits = scripted(project, ["", ""], SCRIPTED + keys)
    assert bisect(*commits, "-n").stderr == f"Bisecting 1 commit, for {suspects}\n"
    assert not (project.folder / "results").exists()


def test_a_kernel_that_is_taken_from_today_gets_a_warning(project, bisect):
    commits = scripted(project, ["./program.sh a 1000", "./program.sh a 2000"], SCRIPTED)
    project.edit("kernel.sh", "{sweep_dir}/kernel.sh")
    assert "warning: kernel.sh changes along the range" in bisect(*commits, "-n").stderr


def test_bad_input_names_the_cure(project, bisect):
    commits = make_history(project, ("comment",), SWEEP + "matrix: {n: {from: 1, to: 21}}")
    assert "'mian' is not a commit" in bisect("mian", "main", status=2).stderr
    assert "Name the older one first" in bisect("main", commits[0].hash, status=2).stderr
    assert "Choose with --variant" in bisect("main~1", "main", status=2).stderr
    assert "Did you mean 'n=12'?" in bisect("main~1", "main", "--variant", "m=12", status=2).stderr
    assert "Drop one" in bisect("main~1", "main", "--kernel", "work", "--objective", "wall", status=2).stderr


def test_only_the_culprit_and_its_parent_get_counter_runs(project, bisect, package, tmp_path):
    ncu = ncu_standin.install(tmp_path / "tools")
    sweep = f"profiler: {{name: ncu, path: '{ncu}'}}\ntimer: trace\nrun: sh kernel.sh\ncounters: {{best: 1}}"
    commits = scripted(project, ["./program.sh a 1000", "./program.sh b 1000", "./program.sh c 2000"], sweep)
    bisect(commits[0], "main")
    assert project.executions() == {"a": 6, "b": 7, "c": 7}
    with Study(project.folder / "results" / "sweep-bisect") as study:
        assert [len(study.pooled_runs(name, "counters")) for name in study.variants] == [1, 1]
