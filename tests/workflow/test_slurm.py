"""A sweep on a real Slurm, with two fake GPUs."""

import os
import re
import shutil
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.needs import ROOT, need

SWEEP = """
profiler: trace
sources: [program.sh]
build: echo "build ${CUDA_VISIBLE_DEVICES:--}" >>"$EXECUTIONS"; cp program.sh {build_dir}/program
run: "{build_dir}/program {name}{n} 1000"
matrix: {name: [a, b], n: [1, 2]}
problem: [n]
repeats: 2
plots: {variants: none}
resources: {slurm_partition: gpu, runtime: 5, mem_mb: 500, build: {slurm_partition: cpu}}
"""
QUICK_POLLING = ("--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1")


@pytest.fixture
def cluster(monkeypatch):
    need(shutil.which("slurmctld", path=f"{os.environ['PATH']}:/usr/sbin"), "needs Slurm: see scripts/test-cluster.sh")
    need(os.geteuid() == 0 and find_spec("snakemake_executor_plugin_slurm"), "needs root and the slurm extra")
    with tempfile.TemporaryDirectory() as folder:  # a short path, for munge's socket
        subprocess.run([ROOT / "scripts" / "test-cluster.sh", "start", folder], check=True)
        monkeypatch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
        monkeypatch.setenv("PATH", f"{folder}/bin:{os.environ['PATH']}")
        yield Path(folder)
        subprocess.run([ROOT / "scripts" / "test-cluster.sh", "stop", folder], check=True)


def test_a_sweep_with_one_failing_variant_is_reported_and_resumed(project, cluster):
    project.write("sweep.yaml", SWEEP)
    project.write("b2.do", "exit 7")
    done = project.roofsweep("run", "sweep.yaml", "--slurm", *QUICK_POLLING, status=1, cold=True)
    assert "exit status 7" in done.stdout
    assert (project.results / "report.html").exists()
    devices = dict(map(str.split, project.lines()))
    assert devices["build"] == "-"
    assert devices["a1"] == devices["b1"] in ("0", "1")
    assert project.executions() == {"build": 1, "a1": 2, "b1": 2, "a2": 2, "b2": 1}
    jobs = re.findall(r"JobState=(\w+) Partition=(\w+) TimeLimit=(\d+).*mem=(\w+)", (cluster / "jobs.txt").read_text())
    assert jobs == [("COMPLETED", partition, "5", "500M") for partition in ("cpu", "gpu", "gpu")]

    # The resumed job is cancelled once, as a time limit or a lost node would end it.
    project.write("b2.do", 'rm b2.do; SLURM_CONF="$CLUSTER/slurm.conf" scancel "$SLURM_JOB_ID"; sleep 60')
    project.edit('"$CLUSTER', f'"{cluster}', "b2.do")
    project.run("--slurm", *QUICK_POLLING, cold=True)
    assert project.executions() == {"b2": 3}
    assert project.query("SELECT DISTINCT status, runs FROM variants") == [("ok", 2)]
