"""The self-test: its CPU part for real, and its GPU part with stand-ins for the compilers and the profilers."""

import os
import re
import shlex
import subprocess
import time
from zipfile import ZipFile

import pytest
from click.testing import CliRunner

from roofsweep.cli import main
from roofsweep.driver import steps
from roofsweep.driver.preparation import Preparation
from roofsweep.selftest import running, session
from roofsweep.selftest.archive import write_archive
from roofsweep.selftest.checks import Check, between, equal, launches, near, verdicts
from roofsweep.selftest.running import run_trial
from roofsweep.selftest.trials import COMPILERS, Skipped, Trial, trials
from roofsweep.study.planner import make_plan
from tests.support import ncu_standin, nsys_standin, rocprof_standin, rocprofv3_standin
from tests.support.commands import roofsweep
from tests.support.needs import ROOT, extra, need, program, torch_python
from tests.support.project import is_alive, run_jobs

PLANTED = "planted-7f3a9c"


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """A folder that is first on PATH, with compilers that "build" the stand-in for the kernels."""
    folder = tmp_path / "bin"
    kernels = shlex.quote(str(ROOT / "tests/support/selftest_kernels.sh"))
    for compiler, _ in COMPILERS.values():
        script(folder / compiler, f'while [ "$1" != -o ]; do shift; done; cp {kernels} "$2"')
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("A_TOKEN", PLANTED)
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture
def quickly(monkeypatch):
    """The workflow's jobs in order, without the seconds that Snakemake takes to start."""

    def measure(arguments, log, limit_s):
        preparation = Preparation(make_plan(log.parent / arguments[0], results=log.parent / "results"), ())
        preparation.start()
        run_jobs(preparation)
        steps.read_runs(preparation.attempt, 1)
        steps.merge_runs(preparation.attempt)
        return True

    monkeypatch.setattr(running, "_run", measure)


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def selftest(monkeypatch, only, *arguments, status):
    """The table's rows, by tool and check, and all that was printed. The tools outside `only` are not run."""

    def chosen(clock_control):
        return [trial for trial in trials(clock_control) if isinstance(trial, Skipped) or trial.tool in only]

    monkeypatch.setattr(session, "trials", chosen)
    result = CliRunner().invoke(main, ["selftest", *arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    rows = [re.split(r"  +", line) for line in result.stdout.split("\n\n")[0].splitlines()[1:]]
    return {(tool, check): rest for tool, check, *rest in rows}, result.stdout


def results(rows, tool):
    return [rest[-1] for (own, _), rest in rows.items() if own == tool]


def archived(path="roofsweep-selftest.zip"):
    with ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    assert [name for name, content in files.items() if PLANTED.encode() in content] == []
    return files


def test_with_no_gpu_it_does_the_cpus_part_and_says_what_it_skipped(tools, tmp_path, monkeypatch):
    rows, printed = selftest(monkeypatch, ["cpu"], status=0)
    assert results(rows, "cpu") == ["ok"] * 8
    assert rows["cpu", "planted slowdown, by rate"][1].startswith("slower, speed-up 0.")
    assert all(rows[tool, "all"][0].startswith("skipped") for tool in ("nsys", "ncu", "rocprofv3", "rocprof-compute"))
    assert "No NVIDIA GPU is visible." in printed
    files = archived()
    assert files["checks.txt"].decode() == printed
    assert {"versions.txt", "cpu.yaml", "cpu.log", "results/cpu/study.db"} < files.keys()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bin", "roofsweep-selftest.zip"]


@pytest.mark.usefixtures("quickly")
def test_pytorch_is_found_on_path_and_checked(tools, monkeypatch):
    monkeypatch.setenv("PATH", f"{torch_python().parent}{os.pathsep}{os.environ['PATH']}")
    rows, _ = selftest(monkeypatch, ["torch"], status=0)
    assert rows["torch", "a script's ranges"] == ["4", "4", "ok"]
    assert rows["torch", "call, without its warm-up"] == ["5", "5", "ok"]


@pytest.mark.usefixtures("quickly")
def test_a_wrong_count_fails_its_check_and_the_rest_go_on(tools, monkeypatch):
    extra("nvidia")
    nsys_standin.install(tools)
    ncu = ncu_standin.install(tools)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.setenv("LOSE_A_NODE", "1")
    rows, _ = selftest(monkeypatch, ["nsys", "ncu"], "--clock-control", "none", status=1)
    assert rows["nsys", "graph"] == rows["ncu", "graph"] == ["9 multiply_add", "6 multiply_add", "FAILED"]
    assert (results(rows, "nsys").count("ok"), results(rows, "ncu").count("ok")) == (6, 10)
    assert rows["ncu", "default timer"] == ["nsys", "nsys", "ok"]
    assert rows["ncu", "FP32 operations per launch"] == ["6.872e+10 within 10%", "6.872e+10", "ok"]
    assert rows["nsys", "planted slowdown, by kernel_time"][1] == "slower, speed-up 0.667"
    assert {run[run.index("--clock-control") + 1] for run in ncu_standin.runs(ncu)} == {"none"}
    files = archived()
    assert {name.rpartition(".")[2] for name in files} == {"txt", "yaml", "log", "db"}
    assert {"results/nsys/study.db", "results/ncu/study.db"} < files.keys()


@pytest.mark.usefixtures("quickly")
def test_refused_counters_fail_with_the_cure_and_the_timer_is_still_checked(tools, monkeypatch):
    nsys_standin.install(tools)
    ncu_standin.install(tools, failure="no-permission")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    rows, printed = selftest(monkeypatch, ["ncu"], status=1)
    assert rows.pop(("ncu", "default timer")) == ["nsys", "nsys", "ok"]
    (result,) = set(results(rows, "ncu"))
    assert re.search(rf"(?m)^{re.escape(result.removeprefix('FAILED '))} .*permission", printed)


@pytest.mark.usefixtures("quickly")
def test_amds_tools_count_the_launches(tools, monkeypatch):
    rocprofv3_standin.install(tools)
    rocprof_standin.install(tools)
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "0")
    rows, _ = selftest(monkeypatch, ["rocprofv3", "rocprof-compute"], status=1)
    assert results(rows, "rocprofv3") == ["ok"] * 7
    assert results(rows, "rocprof-compute").count("ok") == 6
    # The stand-in's counters are not those of these kernels.
    wrong = [(check, float(rest[1]) > 0) for (_, check), rest in rows.items() if rest[-1] == "FAILED"]
    assert wrong == [("FP32 operations per launch", True), ("DRAM bytes per launch", True)]
    archived()


@pytest.mark.usefixtures("quickly")
def test_a_failure_is_explained_once_and_the_environment_that_it_printed_is_not_archived(tools, monkeypatch):
    nsys_standin.install(tools)
    script(tools / "nvcc", 'env; echo "error: no such arch, with A_TOKEN=$A_TOKEN"; exit 1')
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    rows, printed = selftest(monkeypatch, ["nsys"], "-o", "bug.zip", status=1)
    assert len(set(results(rows, "nsys"))) == printed.count("no such arch") == 1
    files = archived("bug.zip")
    assert any(b"no such arch" in content for name, content in files.items() if "/builds/" in name)
    assert "results/nsys/study.db" not in files


@pytest.mark.parametrize("line", ["A_TOKEN={}", "env: {{'A_TOKEN': '{}'}}", '{{\\"A_TOKEN\\":\\"{}\\"}}', "KEY=a\n{}"])
def test_a_variable_is_cut_from_a_log_however_it_is_set_out(tools, tmp_path, monkeypatch, line):
    monkeypatch.setenv("KEY", f"a\n{PLANTED}")
    (tmp_path / "tool.yaml").touch()
    (tmp_path / "tool.log").write_text(f"before\n{line.format(PLANTED)}\nafter")
    write_archive(tmp_path / "bug.zip", tmp_path, {})
    assert re.fullmatch(rb"before\n.*\[environment removed]\nafter", archived("bug.zip")["tool.log"])


@pytest.mark.usefixtures("quickly")
def test_each_kind_of_check_can_fail(tmp_path):
    run = "sh -c 'echo {{\\\"rate\\\": $0}}' "
    sweep = {
        "profiler": "wall",
        "repeats": 5,
        "metrics": {"rate": {"better": "higher"}},
        "workloads": {
            "first": {"run": run + "800"},
            "twin": {"run": run + "400"},
            "slowed": {"run": run + "800 again"},
        },
    }
    rate = "SELECT value FROM run_metrics WHERE variant = ?1 AND metric = 'rate'"
    checks = [
        *verdicts("rate"),
        near("near", "first", rate, 1000, 0.1),
        between("between", "first", rate, 900, 1000),
        equal("equal", "first", rate, 9),
        near("missing", "first", "SELECT NULL WHERE ?1 != ''", 1, 1),
        launches("no such run", "first", "counters", 1),
        Check("broken", "", (), lambda study: 1 / 0),
        equal("right", "first", rate, 800),
    ]
    rows = run_trial(Trial("odd", sweep, checks), tmp_path, 200)
    assert [row.result for row in rows] == ["FAILED"] * 8 + ["ok"]
    assert [row.got for row in rows[:7]] == [
        "slower, speed-up 0.500",
        "same, speed-up 1.000",
        *["800"] * 3,
        "N/A",
        "N/A",
    ]
    assert "ZeroDivisionError" in rows[7].why


def test_a_tool_that_hangs_is_ended_when_the_time_is_up(tmp_path, monkeypatch):
    """The time is up once the program has started, however long that takes here."""
    pid, wait = tmp_path / "pid", subprocess.Popen.wait

    def until_it_hangs(process, timeout=None):
        if timeout != 1000:
            return wait(process, timeout)
        while not (pid.exists() and pid.read_text()) and process.poll() is None:
            time.sleep(0.05)
        return wait(process, 0)

    monkeypatch.setattr(running.subprocess.Popen, "wait", until_it_hangs)
    # Runs are taken in a shuffled order, so it is whichever comes second that hangs.
    second_hangs = "sh -c 'mkdir first && exit; echo $$ >pid; exec sleep 500'"
    workloads = {name: {"run": f"{second_hangs} {name}"} for name in ("a", "b")}
    checks = [launches(name, name, "timing", 1) for name in workloads]
    trial = Trial("slow", {"profiler": "wall", "repeats": 1, "workloads": workloads}, checks)
    hangs, quick = sorted(run_trial(trial, tmp_path, 1000), key=lambda row: row.result)
    assert (quick.result, hangs.result, "--time-limit" in hangs.why) == ("ok", "FAILED", True)
    assert not is_alive(int(pid.read_text()))
    assert [row.why for row in run_trial(trial._replace(tool="late"), tmp_path, 0)] == [hangs.why] * 2


def test_a_gpu_without_its_tool_or_compiler_is_skipped_with_the_cure(tmp_path, monkeypatch):
    rocprofv3_standin.install(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "0")
    skipped = dict(trial for trial in trials(None) if isinstance(trial, Skipped))
    assert skipped["rocprofv3"].startswith("hipcc is not on PATH")
    assert skipped["rocprof-compute"].startswith("rocprof-compute is not installed. It comes with ROCm")


def test_an_archive_that_cannot_be_written_is_refused_before_measuring(tmp_path):
    assert "there is no folder" in roofsweep("selftest", "-o", tmp_path / "missing" / "bug.zip", status=2)


def test_the_kernels_compile(tmp_path):
    flags = ["-O3", "-Werror=all-warnings", "-ldl"]
    subprocess.run([program("nvcc"), session.PROGRAMS / "kernels.cu", *flags, "-o", tmp_path / "out"], check=True)
    need(b"nvToolsExt.h was not found" not in (tmp_path / "out").read_bytes(), "needs NVTX's headers beside nvcc")
