"""The workflow as Snakemake's own users meet it, in a checkout."""

import shutil
import sqlite3
import subprocess

import pytest

from tests.support import warm
from tests.support.needs import ROOT
from tests.support.project import Project, finished

FIGURES = ("roofline", "speed-of-light", "comparison", "sweep")
OF_A_VARIANT = ("top-kernels", "roofline", "speed-of-light", "memory-chart", "instruction-mix")


@pytest.fixture
def checkout(tmp_path):
    shutil.copy(ROOT / "Snakefile", tmp_path)
    for name in ("workflow", "profiles"):
        shutil.copytree(ROOT / name, tmp_path / name, symlinks=True)
    return Project(tmp_path)


def snakemake(checkout, *arguments, status=0, cold=False):
    command = ["snakemake", "--configfile", "sweep.yaml", *arguments]
    done = warm.run(*command, cwd=checkout.folder, stderr=subprocess.STDOUT, cold=cold)
    assert done.returncode == status, done.stdout
    assert "Traceback" not in done.stdout
    return done.stdout


def test_one_command_makes_everything_and_a_second_runs_no_job(checkout, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv("MKL_NUM_THREADS", "7")
    checkout.write("a.do", 'echo "${OMP_NUM_THREADS-unset} $MKL_NUM_THREADS" >threads')
    assert "name=a" in snakemake(checkout, cold=True)
    assert (checkout.folder / "threads").read_text() == "unset 7\n"
    stems = [*FIGURES, *(f"variants/name={name}/{figure}" for name in "ab" for figure in OF_A_VARIANT)]
    names = [f"{stem}.{ending}" for stem in stems for ending in ("svg", "png", "csv")]
    assert all((checkout.results / name).stat().st_size for name in [*names, "summary.md", "report.html", "optiq.db"])

    with sqlite3.connect(checkout.results / "optiq.db") as db:  # as Optiq does on opening it
        db.execute("CREATE TABLE touched (by)")
    assert "Nothing to be done" in snakemake(checkout)
    shutil.rmtree(checkout.folder / ".snakemake")
    again = checkout.roofsweep("run", "sweep.yaml")
    assert ("Nothing to do" in again.stderr, "name=a" in again.stdout) == (True, True)

    asked = ["results/sweep/roofline.pdf", "results/sweep/variants/name=b/top-kernels.pdf"]
    snakemake(checkout, "--", *asked)
    assert all((checkout.folder / name).read_bytes().startswith(b"%PDF") for name in asked)
    snakemake(checkout, "--report", "snakemake.html")
    assert "roofline.svg" in (checkout.folder / "snakemake.html").read_text()
    assert checkout.executions() == {"a": 2, "b": 2}


def test_one_target_follows_an_edit_and_stale_artifacts_go(checkout):
    target = ("--", "results/sweep/comparison.csv")
    checkout.write("results/sweep/variants/gone/roofline.png", "stale")
    checkout.write("results/sweep/notes.txt", "mine")
    snakemake(checkout, *target)
    assert not (checkout.results / "report.html").exists()
    assert [path.name for path in checkout.results.glob("[nv]*/*")] == []
    shutil.rmtree(checkout.folder / ".snakemake")
    checkout.edit("[a, b]", "[a, b, c]")
    checkout.write("c.do", "exit 9")
    assert "exit status 9" in snakemake(checkout, "--config", "repeats=3", *target, status=1)
    assert checkout.executions() == {"a": 3, "b": 3, "c": 1}
    assert (checkout.results / "comparison.csv").read_text().splitlines()[1].startswith("name=a,name=b,")
    assert "unreplicated" not in (checkout.results / "comparison.csv").read_text()
    assert (checkout.results / "notes.txt").exists()


def test_a_dry_run_names_the_variants_and_leaves_nothing(checkout):
    checkout.edit("repeats", "sources: program.sh\nbuild: touch {build_dir}/{name}\nrepeats")
    output = snakemake(checkout, "-n")
    assert ("build name=b" in output, "profile name=a; name=b" in output) == (True, True)
    assert not checkout.results.exists()


def test_a_file_may_be_named_beside_all_the_results(checkout):
    output = snakemake(checkout, "-n", "--", "all", "results/sweep/report.html")
    assert ("rule artifacts:" in output, "rule document:" in output) == (True, False)


def test_a_mistake_stops_before_any_job(checkout):
    checkout.edit("repeats", "repeets")
    assert "sweep.yaml:4: unknown key 'repeets'" in snakemake(checkout, status=1)
    assert "sweep.yaml:4: unknown key 'repeets'" in finished(checkout.start("run", "sweep.yaml"), status=2).stderr
    assert checkout.executions() == {}


def test_the_linter_finds_only_what_is_kept_on_purpose(checkout):
    """docs/architecture.md says why."""
    lines = snakemake(checkout, "--lint", status=1).splitlines()
    findings = {line.strip("* :") for line in lines if line.strip().startswith("*")}
    assert findings == {"Specify a conda environment or container for each rule."}
