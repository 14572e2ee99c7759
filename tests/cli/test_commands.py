import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from roofsweep.cli import main
from roofsweep.profilers import PROFILERS
from roofsweep.study.planner import make_plan
from roofsweep.workers import Standby
from tests.support import ncu_standin
from tests.support.commands import trace
from tests.support.studies import make_study, timed

HOSTILE = "=cmd|' /C calc'!A0 [red]\x1b[31m"


@pytest.fixture
def roofsweep(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path / "study", {"n=1": [timed({HOSTILE: 1500})], "n=2": [timed({"k": 2})]}).path


def test_help_imports_nothing_heavy():
    code = "import sys; from roofsweep.cli import main; main(['--help'], standalone_mode=False); print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "doctor" in words
    assert not {"pandas", "numpy", "matplotlib", "pydantic", "snakemake", "rich"} & set(words)


def test_the_answer_does_not_wait_for_matplotlib(roofsweep, tmp_path):
    roofsweep("import", "--db-only", "-o", "s", trace(tmp_path / "a.json", k=5), trace(tmp_path / "b.json", k=9))
    code = "import sys; from roofsweep.conclusion import *; print(conclude(Path(sys.argv[1])).text, *sys.modules)"
    said = subprocess.run([sys.executable, "-c", code, tmp_path / "s"], capture_output=True, text=True, check=True)
    assert said.stdout.startswith("a ")
    assert "matplotlib" not in said.stdout.split()


def test_an_import_that_is_interrupted_before_it_draws_leaves_no_old_report(roofsweep, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    roofsweep("import", "--db-only", "-o", "s", trace(tmp_path / "a.json", k=5))
    (tmp_path / "s" / "report.html").touch()
    monkeypatch.setattr(Standby, "call", interrupt)
    roofsweep("import", "-o", "s", trace(tmp_path / "b.json", k=6), status=1)
    assert not (tmp_path / "s" / "report.html").exists()


def test_query_keeps_numbers_nulls_and_text_as_they_are(roofsweep, study):
    sql = "SELECT kernel, launches, total_ns, NULL AS nothing_here FROM kernels WHERE variant = 'n=1'"
    assert json.loads(roofsweep("query", study, sql, "--format", "json").stdout) == [
        {"kernel": HOSTILE, "launches": 1, "total_ns": 1500.0, "nothing_here": None}
    ]
    assert roofsweep("query", study, sql, "--format", "csv").stdout.splitlines()[1].startswith("'=cmd")
    table = roofsweep("query", study.parent, sql).stdout
    assert ("[red]" in table, "\x1b" in table, "N/A" in table) == (True, False, True)
    assert "ops_per_s" in roofsweep("query", study).stdout


@pytest.mark.parametrize(
    ("sql", "says"),
    [
        ("SELECT * FROM kernel", "Did you mean 'kernels'?"),
        ("SELECT mean FROM kernels", "Did you mean 'mean_ns'?"),
        ("DELETE FROM _runs", "can only be read"),
        ("SELECT 1; SELECT 2", "one statement"),
    ],
)
def test_bad_sql_gets_a_cure(roofsweep, study, sql, says):
    assert says in roofsweep("query", study, sql, status=2).stderr


def test_import_names_each_bad_file_keeps_the_good_and_exits_with_2(roofsweep, tmp_path):
    (tmp_path / "tile=8.json").write_text('[{"ph": "X", "cat": "kernel", "name": "k", "ts": 0, "dur": 5}]')
    (tmp_path / "empty.ncu-rep").touch()
    result = roofsweep("import", "-o", "out", "a=b=tile=8.json", "empty.ncu-rep", "gone.csv", status=2)
    assert ("empty.ncu-rep: the file is empty" in result.stderr, "gone.csv: there is no such" in result.stderr) == (
        True,
        True,
    )
    assert "a=b" in result.stdout
    assert (tmp_path / "out" / "variants" / "a=b" / "top-kernels.svg").exists()


def test_plan_shows_what_is_done_and_the_commands_and_spends_nothing(roofsweep, project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.measure()
    project.edit("repeats: 2", "repeats: 3\nworkloads: {cpu: {}, gpu: {profiler: {name: ncu, path: no-ncu}}}")
    output = roofsweep("plan", "sweep.yaml").stdout
    assert "timing   1 of 3 to do  ./program.sh a 1000" in output
    assert "--set roofline" in output
    assert "The ncu commands are provisional" in output
    assert "To do: 10 runs" in output
    assert project.executions() == {"a": 2, "b": 2}


@pytest.mark.parametrize("profiler", PROFILERS)
@pytest.mark.parametrize("source", ["my kernel.cu", "a.cpp", "train.py"])
def test_init_writes_a_file_that_plans_for_the_source_beside_it(roofsweep, tmp_path, profiler, source):
    (tmp_path / source).touch()
    roofsweep("init", "--profiler", profiler)
    named = next(line for line in (tmp_path / "sweep.yaml").read_text().splitlines() if line.startswith("sources"))
    (tmp_path / json.loads(named.partition(":")[2])[0]).touch()
    assert {variant.profiler for variant in make_plan(tmp_path / "sweep.yaml").variants} == {profiler}
    assert "exists already" in roofsweep("init", status=2).stderr


def test_doctor_gives_the_cure_for_a_gpu_without_its_profiler(roofsweep, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("roofsweep.profilers.ncu.collect.installed_copies", lambda *_: [])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    output = roofsweep("doctor", status=1).stdout
    assert ("2 NVIDIA GPUs visible" in output, "Install Nsight Compute" in output) == (True, True)
    ncu_standin.install(tmp_path)
    assert "runs stay within 0, 1" in CliRunner().invoke(main, ["doctor"]).stdout


def test_draw_takes_options_and_refuses_what_does_not_fit(roofsweep, study, tmp_path):
    roofsweep("draw", study, "top-kernels", "--variant", "n=2", "--bars", "max_ns", "-o", "a.svg", "-o", "a.csv")
    assert "<svg" in (tmp_path / "a.svg").read_text()
    assert "k," in (tmp_path / "a.csv").read_text()
    assert "Did you mean 'roofline'" in roofsweep("draw", study, "rofline", "-o", "a.png", status=2).stderr
    assert "--variant" in roofsweep("draw", study, "memory-chart", "-o", "a.png", status=2).stderr
