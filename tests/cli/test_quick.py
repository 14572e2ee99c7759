"""`roofsweep quick`: the sweep file that a command line gives, and a few real sweeps."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from roofsweep.cli import main, quick
from roofsweep.driver import machine
from roofsweep.driver.lock import hold_study
from roofsweep.profilers.rocprofv3 import collect as rocprofv3
from roofsweep.study.planner import make_plan
from tests.support import nsys_standin, rocprofv3_standin
from tests.support.needs import ROOT

TRACED = ("--timer", "trace", "-r", "3", "-m", "us=2000,1000", "--", "./program.sh", "t{us}", "{us}")


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Runs a command line as far as its sweep file, in a folder with programs that print their arguments."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(quick, "_run", lambda arguments: 0)
    for name in ("gemm", "old", "new", "verify", "my program"):
        Path(name).write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
        Path(name).chmod(0o755)
    Path("gemm.c").touch()

    def invoke(line, status=0):
        result = CliRunner().invoke(main, ["quick", *shlex.split(line)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stderr

    return invoke


def planned(name="quick.yaml"):
    """Each variant's first run."""
    plan = make_plan(Path(name))
    return {variant.name: plan.tasks[variant.runs[0].id] for variant in plan.variants}


def test_it_ranks_and_leaves_a_file_that_measures_nothing_again(project):
    done = project.roofsweep("quick", *TRACED)
    assert "us=1000 is fastest" in done.stdout
    assert "roofsweep run quick.yaml" in done.stderr
    assert project.executions() == {"t1000": 3, "t2000": 3}
    project.roofsweep("run", "quick.yaml", "results/quick/study.db")
    assert project.executions() == {}

    project.write("t500.do", "exit 7")
    failed = project.roofsweep("quick", *(word.replace("2000,", "2000,500,") for word in TRACED), status=1)
    assert "exit status 7" in failed.stdout
    assert project.executions() == {"t500": 1}


def test_a_program_without_kernels_costs_one_run_and_gets_the_cure(project, tmp_path):
    nsys = nsys_standin.install(tmp_path / "bin", failure="no-kernels", failures=1)
    line = ("quick", "--timer", "nsys", "-r", "1", "-m", "n=1..3", "--", "echo", "{n}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(nsys.parent), prepend=":")
        assert "add `--timer wall`" in project.roofsweep(*line, status=1).stderr
        assert len(nsys_standin.runs(nsys)) == 1
        project.roofsweep(*line)
    assert [run[-1] for run in nsys_standin.runs(nsys)[1:]] == ["1", "2", "3"]


def test_a_pytorch_program_without_operators_costs_one_run(project, tmp_path, monkeypatch):
    (packages := tmp_path / "packages").mkdir()
    shutil.copy(ROOT / "tests/support/torch_standin.py", packages / "torch.py")
    monkeypatch.setenv("PYTHONPATH", str(packages), prepend=":")
    project.write("idle.py", "import sys, torch; print(sys.argv[1], file=open('started', 'a'))")
    line = ("quick", "--timer", "torch", "-r", "1", "-m", "n=1..3", "--", sys.executable, "idle.py", "{n}")
    assert "ran no operator" in project.roofsweep(*line, status=1).stderr
    assert (project.folder / "started").read_text().split() == ["1"]


def test_again_on_a_new_study_keeps_the_trial_run(project, tmp_path, monkeypatch):
    nsys = nsys_standin.install(tmp_path / "bin")
    monkeypatch.setenv("PATH", str(nsys.parent), prepend=":")
    project.roofsweep("quick", "--again=*", "--timer", "nsys", "-r", "1", "-m", "n=1,2", "--", "echo", "{n}")
    assert [run[-1] for run in nsys_standin.runs(nsys)] == ["1", "2"]


def test_again_takes_anew_the_runs_that_were_set_aside(project):
    project.roofsweep("quick", *TRACED)
    (replaced := project.folder / "results" / "quick" / "replaced").mkdir()
    for run in list(project.folder.glob("results/quick/runs/*")):
        run.rename(replaced / f"{run.name}.20260101T000000000000.stale")
    project.executions()
    project.roofsweep("quick", "--again=*", "--timeout", "5m", *TRACED)
    assert project.executions() == {"t1000": 3, "t2000": 3}


def test_the_file_reads_as_one_written_by_hand(write):
    build = "--build 'cc -DTILE={tile} gemm.c -o {build_dir}/gemm'"
    write(f"-m tile=8,16 -m n=256..1024:x2 --problem n --baseline tile=16 {build} -- {{build_dir}}/gemm {{n}}")
    assert Path("quick.yaml").read_text().splitlines()[2:] == [
        "profiler: wall",
        "sources: [gemm.c]",
        "build: cc -DTILE={tile} gemm.c -o {build_dir}/gemm",
        'run: "{build_dir}/gemm {n}"',
        "matrix:",
        "  tile: [8, 16]",
        "  n: {from: 256, to: 1024, times: 2}",
        "problem: [n]",
        "baseline: {tile: 16}",
        "repeats: auto",
    ]


@pytest.mark.parametrize(
    ("values", "arguments"),
    [
        ("1..3", [["1"], ["2"], ["3"]]),
        ("0.1..0.3:0.1", [["0.1"], ["0.2"], ["0.3"]]),
        ("1..2,8..32:x4", [["1"], ["2"], ["8"], ["32"]]),
        ("010,no,null,1.10", [["010"], ["no"], ["null"], ["1.10"]]),
        (",--fast", [[], ["--fast"]]),
        (r"a b,c\,d,{e},#f: *g", [["a b"], ["c,d"], ["{e}"], ["#f: *g"]]),
        ("-O2,[-O3 -Wl,-s]", [["-O2"], ["-O3", "-Wl,-s"]]),
    ],
)
def test_values_reach_the_program(write, values, arguments):
    write(shlex.join(["-m", f"x={values}", "--", "./gemm", "{x}"]))
    assert [run.argv[1:] for run in planned().values()] == arguments


@pytest.mark.parametrize(
    "word",
    ["a b", "it's", '"', "", "|", "--", "-m", '{"a": {"b": 1}}', "{print $1}", "${HOME}", "{}", "a\\\nb", "é\x7f: #"],
)
def test_an_argument_reaches_the_program_as_it_was_typed(write, word):
    write(shlex.join(["--", "./my program", word]))
    assert [run.argv for run in planned().values()] == [["./my program", word]]


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("""'./gemm "a b" {n}'""", "a b\n8\n"),
        ("-- './gemm {n} | tr 8 9 && echo ${UNSET:-x}'", "9\nx\n"),
        ("""-- ./gemm '{"n": {n}}' {{n}} {{{n}}}""", '{"n": 8}\n{n}\n{8}\n'),
        ("-- N={n} printenv N", "8\n"),
        ("'N={n} printenv N'", "8\n"),
    ],
)
def test_commands_do_what_they_would_in_a_shell(write, command, printed):
    write(f"-m n=8 {command}")
    (run,) = planned().values()
    assert subprocess.check_output(run.argv, env=os.environ | run.site.env, text=True) == printed


def test_a_crash_before_a_pipe_fails_the_run(write):
    write("'false | cat'")
    (run,) = planned().values()
    assert subprocess.run(run.argv).returncode == 1


@pytest.mark.parametrize(
    ("line", "variants"),
    [
        ("-- ./gemm 1", ["gemm"]),
        ("./old ./new", ["old", "new"]),
        ("-- './gemm --n=1' './gemm --n=2'", ["gemm --n 1", "gemm --n 2"]),
        ("-n before ./old -- ./new 1", ["before", "new"]),
        ("./old ./old", ["old", "old (2)"]),
        ("-m t=1,2 ./old './new {t}'", ["old", "new,t=1", "new,t=2"]),
        ("-m t=1,2 --build 'cc -D{t} gemm.c -o {build_dir}/k' ./old {build_dir}/k", ["old", "k,t=1", "k,t=2"]),
    ],
)
def test_several_commands_are_workloads(write, line, variants):
    write(line)
    assert list(planned()) == variants


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("-m n=1,2", "there is no command"),
        ("-- ./gemm {tile}", "Give it some with -m tile="),
        ("-m tile=1,2 -- ./gemm {tiel}", "Did you mean 'tile'?"),
        ("-m tile=1,2 -- ./gemm", "no command uses {tile}"),
        ("-m tile -- ./gemm {tile}", "needs a name and values"),
        ("-m a-b=1 -- ./gemm {a-b}", "cannot name a parameter"),
        ("-m n=1 -m n=2 -- ./gemm {n}", "given twice"),
        ("-m n=1,1 -- ./gemm {n}", "error: matrix: 'n' has the value 1 twice"),
        ("-m n=9..1 -- ./gemm {n}", "never reaches 1"),
        ("-m n=1..9..2 -- ./gemm {n}", "is not a range"),
        ("-m n=1,2 --problem m -- ./gemm {n}", "problem"),
        ("-m n=1,2 --baseline n=3 -- ./gemm {n}", "no variant has n=3"),
        ("-r often ./gemm", "error: repeats"),
        ("--build true ./gemm", "--source"),
        ("-m n=1,2 --build 'cc -DN={n} gemm.c -o gemm' ./gemm", "Build into {build_dir}"),
        ("--build 'cc gemm.c -o {build_dir}/gemm' ./gemm", "no command uses what is built"),
        ("./gemmm", "Did you mean 'gemm'?"),
        ("gemm", "Write ./gemm"),
        ("./gemm 4096", "put `--` before its command"),
        ("./gemm --size 4096", "put `--` before the command"),
        ('"./gemm \'a"', "Close the quote"),
        ("--again ./old ./new", "put --again after the commands"),
        ("-n a -n a ./old ./new", "two commands are named 'a'"),
        ("--study ../up ./gemm", "study"),
        ("-- ./gemm \udcff", "not UTF-8"),
    ],
)
def test_a_mistake_gets_its_cure_and_leaves_nothing(write, line, said):
    before = set(Path().iterdir())
    assert said in write(line, status=2)
    assert set(Path().iterdir()) == before


def test_a_builds_sources_are_its_text_files_and_not_its_outputs(write):
    Path("Makefile").write_text("gemm.o: gemm.c")
    Path("gemm.o").write_bytes(b"\x7fELF\0")
    write("--build 'make gemm.o && cc gemm.c gemm.o -o gemm' ./gemm")
    assert "sources: [Makefile, gemm.c]\n" in Path("quick.yaml").read_text()


def test_only_an_unedited_file_is_replaced(write):
    write("./old")
    write("./new")
    assert list(planned()) == ["new"]
    edited = Path("quick.yaml").read_text() + "# mine\n"
    Path("quick.yaml").write_text(edited)
    assert "so this sweep is quick-2.yaml" in write("./gemm")
    assert "left as it is" in write("--study quick ./gemm", status=2)
    assert Path("quick.yaml").read_text() == edited
    with hold_study(Path("results/quick-2")):
        assert "already running" in write("./old", status=2)
    assert list(planned("quick-2.yaml")) == ["gemm"]


@pytest.mark.parametrize(
    ("options", "passed"),
    [("--again", ["results/quick/study.db", "--again=*"]), ("--report --again gemm", ["--again=gemm"])],
)
def test_options_are_passed_to_run(write, monkeypatch, options, passed):
    calls = []
    monkeypatch.setattr(quick, "_run", lambda arguments: calls.append(arguments) or 3)
    write(f"{options} -- ./gemm", status=3)
    assert calls == [["quick.yaml", *passed]]


def test_another_study_keeps_its_results(write):
    Path("results/quick").mkdir(parents=True)
    Path("results/quick/study.db").touch()
    assert "results/quick holds another study" in write("./gemm")
    assert [path.name for path in Path().glob("*.yaml")] == ["quick-2.yaml"]


def test_a_gpus_timer_is_picked_only_with_its_tool_and_its_gpu(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "0")
    monkeypatch.setattr(rocprofv3, "examine_host", lambda subject: [])
    timer, why = machine.best_timer()
    assert (timer, "rocprofv3: not installed" in why) == ("wall", True)
    rocprofv3_standin.install(tmp_path)
    nsys_standin.install(tmp_path)
    assert machine.best_timer()[0] == "rocprofv3"
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "")
    assert machine.best_timer()[0] == "wall"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho '590.1, Invented GPU, N/A'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    assert machine.best_timer()[0] == "nsys"


def test_the_manuals_command_lines_make_sweep_files(write):
    lines = re.findall(r"(?m)^roofsweep quick (.*?)(?:  +#.*)?$", (ROOT / "docs" / "commands.md").read_text())
    assert len(lines) > 3
    for line in lines:
        write(line)
        assert planned()
