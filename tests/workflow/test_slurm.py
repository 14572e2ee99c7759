"""Sweeps on a real Slurm, with four fake GPUs."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml

from tests.support import ncu_standin
from tests.support.needs import ROOT, extra, need, program
from tests.support.project import NOISE, finished, is_alive, wait_until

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
# Open MPI as root, with loopback and shared memory alone.
LOCAL_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}
QUICK_POLLING = ("--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1")


@pytest.fixture(scope="module")
def running_cluster():
    for name in ("slurmctld", "slurmd", "munged", "sbatch"):
        need(shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin"), f"needs {name}: see scripts/test-cluster.sh")
    need(os.geteuid() == 0, "needs root, to start a cluster")
    extra("slurm")
    with tempfile.TemporaryDirectory() as folder:  # a short path, for munge's socket
        subprocess.run([ROOT / "scripts" / "test-cluster.sh", "start", folder], check=True)
        yield Path(folder)
        subprocess.run([ROOT / "scripts" / "test-cluster.sh", "stop", folder], check=True)


@pytest.fixture
def cluster(running_cluster, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", f"{running_cluster}/slurm.conf")
    monkeypatch.setenv("PATH", f"{running_cluster}/bin:{os.environ['PATH']}")
    (running_cluster / "jobs.txt").write_text("")
    return running_cluster


def queued():
    return subprocess.check_output(["squeue", "--noheader", "--format=%i"], text=True).split()


def test_a_sweep_with_one_failing_variant_is_reported_and_resumed(project, cluster):
    project.write("sweep.yaml", SWEEP)
    project.write("b2.do", "exit 7")
    done = project.roofsweep("run", "sweep.yaml", "--slurm", *QUICK_POLLING, status=1)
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


def test_jobs_get_what_they_ask_for_and_sigterm_cancels_them(project, cluster):
    subprocess.run([program("mpicc"), ROOT / "tests/support/ranks.c", "-o", project.folder / "ranks"], check=True)
    example = re.search(r"(?s)### MPI.*?```yaml\n(.*?)```", (ROOT / "docs" / "clusters.md").read_text())
    ncu = {"name": "ncu", "path": str(ncu_standin.install(project.folder / "tools"))}
    hang = "[ -e once ] && { echo $$ >pid.tmp; mv pid.tmp pid; sleep 200; }; touch once"
    project.write("gpu.sh", f'echo "two $CUDA_VISIBLE_DEVICES" >>"$EXECUTIONS"; {hang}; echo launch 32 work')
    held = {"gres": "gpu:fake-8gb:2", "slurm_extra": "--hold"}
    workloads = {
        "mpi": {"profiler": "trace", "run": "./ranks", "env": LOCAL_MPI, **yaml.safe_load(example[1])},
        "two": {"profiler": ncu, "timer": "ncu", "run": "sh gpu.sh", "resources": held},
    }
    project.write("sweep.yaml", yaml.safe_dump({"repeats": 2, "plots": {"variants": "none"}, "workloads": workloads}))
    run = project.start("run", "sweep.yaml", "--slurm", cold=True)
    wait_until(lambda: run.poll() is not None or ("COMPLETED" in (cluster / "jobs.txt").read_text() and queued()))
    assert run.poll() is None, run.communicate()
    assert sorted(project.lines()) == sorted(2 * [f"rank{rank} 0,1,2,3 sum=6" for rank in range(4)])
    subprocess.run(["scontrol", "release", *queued()], check=True)
    wait_until((project.folder / "pid").exists)
    run.send_signal(signal.SIGTERM)
    assert "two is incomplete: 2 of 3 runs not run. It was interrupted" in finished(run, status=1).stdout
    assert (queued(), is_alive(int((project.folder / "pid").read_text()))) == ([], False)
    assert project.lines()[8:] == ["two 2,3"] * 2
    assert project.query("SELECT stage, runs FROM variants") == [(None, 2), ("incomplete", 1)]
    assert project.query("SELECT DISTINCT ranks FROM runs WHERE variant = 'mpi'") == [(4,)]
    jobs = re.findall(r"JobState=(\w+).*cpu=(\d+),mem=(\w+)", (cluster / "jobs.txt").read_text())
    assert jobs == [("COMPLETED", "4", "8000M"), ("CANCELLED", "1", f"{8000 + 2 * 8 * 1024}M")]


def test_a_noisy_regression_shuts_the_gate_in_few_jobs(project, cluster):
    steps = "[{name: a, us: 1000}, {name: b, us: 1350}]"
    project.write(
        "sweep.yaml", f"profiler: trace\nrun: ./program.sh {{name}} {{us}}\nmatrix: {steps}\ncompare: {{gate: true}}"
    )
    project.edit("compare", "resources: {slurm_partition: gpu, mem_mb: 500}\ncompare")
    for name in "ab":
        project.write(f"{name}.do", NOISE)
    project.run("--slurm", *QUICK_POLLING, status=3)
    order, jobs = project.order(), (cluster / "jobs.txt").read_text().count("JobState=COMPLETED")
    assert order == ["a", "b"] * (len(order) // 2)
    assert 2 <= jobs <= len(order) // 6
