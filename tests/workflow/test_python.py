"""Unedited scripts and `call`, under the real PyTorch on a CPU. Starting it is slow, so each test does that seldom."""

import shutil
import subprocess

import pytest

from roofsweep.study.planner import make_plan
from tests.support.commands import roofsweep
from tests.support.needs import ROOT, torch_python

GATE = """
profiler: torch
env: {OMP_NUM_THREADS: 1}
matrix: {waste: [1, 1000]}
compare: {gate: true}
"""
TRAIN = """
import sys
import torch

assert "torch._inductor" not in sys.modules
x, wasted = torch.ones(64, 256), torch.rand(300 * int(sys.argv[1]))
weights = torch.ones(256, 256, requires_grad=True)
for step in range(4):
    with torch.profiler.record_function("train"):
        (x @ weights).sum().backward()
        wasted.argsort()
"""
LOOP = """
import torch

if __name__ == "__main__":
    weights = torch.ones(8, requires_grad=True)
    optimiser = torch.optim.SGD([weights])
    workers = {"num_workers": 1, "multiprocessing_context": "spawn", "persistent_workers": True}
    loader = torch.utils.data.DataLoader(torch.ones(5, 8), None, **workers)
    for x in loader:
        weights.dot(x).backward()
        optimiser.step()
"""
BENCH = """
import torch

def product(waste):
    x, wasted = torch.ones(64, 64), torch.rand(300 * waste)
    tuned = []

    def timed():
        assert not torch.autograd.is_multithreading_enabled()
        tuned.append(tuned[-1] if tuned else x.exp())
        return x @ x, wasted.argsort()

    return timed
"""


@pytest.fixture(autouse=True)
def users_python(monkeypatch):
    monkeypatch.setenv("PATH", str(torch_python().parent), prepend=":")
    monkeypatch.setenv("TOKEN", "planted-secret")


def launches(project):
    return set(project.query("SELECT kernel, launches FROM kernels"))


def test_the_users_python_has_no_roofsweep(tmp_path):
    assert subprocess.run(["python3", "-c", "import roofsweep"], cwd=tmp_path, capture_output=True).returncode == 1


def test_an_unedited_script_is_swept_and_gated(project):
    project.write("train.py", TRAIN)
    keys = "run: python3 -u train.py {waste}\nkernels: {range: train, skip_ranges: 1}\nrepeats: 2"
    project.write("sweep.yaml", GATE + keys)
    project.measure().close()
    assert "not GPU times" in roofsweep("show", project.results)
    assert "slower" in roofsweep("compare", project.results, "waste=1", "waste=1000", "--gate", status=3)
    assert launches(project) >= {("aten::matmul", 3), ("autograd::engine::evaluate_function: MmBackward0", 3)}
    work = "SELECT per_s * total_ns / 1e9 / launches FROM rates WHERE kernel = 'aten::matmul' AND quantity = 'fp32'"
    assert project.query(f"{work} AND variant = 'waste=1000'") == [(pytest.approx(2 * 64 * 256 * 256),)]
    assert b"planted-secret" not in (project.results / "study.db").read_bytes()


def test_a_function_is_swept_and_gated_without_its_set_up_and_warm_up(project):
    project.write("bench.py", BENCH)
    project.write("sweep.yaml", GATE + "call: {function: bench.py:product, launches: 4}\nrepeats: 1")
    project.measure().close()
    roofsweep("compare", project.results, "waste=1", "waste=1000", "--gate", status=3)
    assert launches(project) == {("aten::matmul", 4), ("aten::argsort", 4)}


def test_the_example_runs(project):
    shutil.copytree(ROOT / "examples/softmax", project.folder.parent / "examples/softmax")
    shutil.copy(ROOT / "config/python.yaml", project.folder / "sweep.yaml")
    for old, new in {"demo-python": "sweep", "repeats: auto": "repeats: 1", "[256, 4096]": "[256]"}.items():
        project.edit(old, new)
    project.measure().close()
    assert launches(project) >= {("aten::softmax", 10), ("aten::logsumexp", 10), ("aten::amax", 10)}
    assert "is fastest" in roofsweep("show", project.results)


def test_the_triton_study_fits_its_functions(tmp_path):
    assert len(make_plan(ROOT / "config/triton.yaml", results=tmp_path).variants) == 12


def test_each_of_torchruns_workers_is_a_rank(project):
    project.write("ranks.py", "import os, torch\nfor _ in range(1 + int(os.environ['RANK'])): torch.ones(9)")
    launcher = "torchrun --nproc-per-node 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0"
    project.write(
        "sweep.yaml", f"profiler: torch\nlauncher: {launcher} --local-addr 127.0.0.1\nrun: ranks.py\nrepeats: 1"
    )
    project.measure().close()
    assert project.query("SELECT rank, count(*) FROM launches GROUP BY rank") == [(0, 1), (1, 2)]


def test_a_training_loop_has_steps_and_its_spawned_loader_is_left_out(project):
    project.write("loop.py", LOOP)
    project.write(
        "sweep.yaml", "profiler: torch\nrun: python3 loop.py\nkernels: {range: step, skip_ranges: 2}\nrepeats: 1"
    )
    project.measure().close()
    assert launches(project) >= {("aten::dot", 3)}
    assert "Not ranked" not in roofsweep("show", project.results)


def test_a_script_that_profiles_by_itself_is_told_what_to_do(project):
    project.write("own.py", "import torch\nwith torch.profiler.profile(): torch.ones(9)")
    project.write("sweep.yaml", "profiler: torch\nrun: python3 -m own\nrepeats: 1")
    project.measure().close()
    [(reason,)] = project.query("SELECT reason FROM runs")
    assert "use `profiler: trace`" in reason
