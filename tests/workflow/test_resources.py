"""What Snakemake's Slurm plugin makes of a sweep file's resources, without a cluster."""

import shlex
from types import SimpleNamespace

import pytest

from roofsweep.driver import slurm
from roofsweep.driver.preparation import Preparation
from roofsweep.driver.wiring import Wiring
from roofsweep.errors import RunError
from roofsweep.profilers.failures import raise_if_program_failed
from roofsweep.profilers.ncu.collecting.failures import diagnose
from tests.support.needs import extra

NODES = """
cpu* 512000 (null)
gpu 1000000 gpu:a100-80gb:4(S:0-1)
gpu 200000 gpu:v100:4(S:0-1),tmp:100
big 2000000 gpu:2
"""


class Resources(dict):
    __getattr__ = dict.get


def resources(project, keys, stage="profile", executor="slurm", defaults=None):
    """Those that the rule gives the first job of `stage`."""
    project.write("sweep.yaml", f"{{profiler: wall, run: ./program.sh -n 4096, {keys}}}")
    if "profiler:" in keys:
        project.edit("profiler: wall, ", "")
    settings = SimpleNamespace(default_resources=defaults)
    workflow = SimpleNamespace(resource_settings=settings, executor_plugin=SimpleNamespace(name=executor))
    wiring = Wiring(Preparation(project.plan()).attempt)
    job = SimpleNamespace(job=next(name for name in wiring.jobs if name.startswith(stage)))
    return Resources({key: value(job) for key, value in wiring.resources(stage, workflow).items()})


def sbatch_options(asked):
    extra("slurm")
    from snakemake_executor_plugin_slurm import get_submit_command, set_gres_string, validate_slurm_extra

    job = SimpleNamespace(resources=asked, threads=1)
    validate_slurm_extra(job)
    unused = dict.fromkeys(("run_uuid", "slurm_logfile", "comment_str", "account", "partition", "workdir"), "")
    words = shlex.split(get_submit_command(job, unused) + set_gres_string(job))
    return " ".join(word for word in words[words.index("--comment") + 2 :] if word != "--cpus-per-task=1")


@pytest.mark.parametrize(
    ("keys", "options"),
    [
        ("", "--gpus=1"),
        ("resources: {gpu: 0}", "--ntasks=1"),
        ("resources: {gres: 'gpu:2'}", "--gres=gpu:2"),
        ("resources: {gpu_model: 3090}", "--gpus=3090:1"),
        ("resources: {gpu_model: a100}", "--gpus=a100:1"),
        ("resources: {gpu_model: a100-80gb}", "--nodes=1 --ntasks=1 --gpus-per-node=a100-80gb:1"),
        (
            "resources: {gres: 'gpu:a100-80gb:2', cpus_per_gpu: 4, slurm_extra: --exclusive}",
            "--nodes=1 --ntasks=1 --cpus-per-task=8 --exclusive --gpus-per-node=a100-80gb:2",
        ),
        (
            "launcher: srun -n8, resources: {gpu_model: a100-80gb, gpu: 8, nodes: 2}",
            "--nodes=2 --ntasks=8 --gpus-per-node=a100-80gb:4",
        ),
        ("launcher: mpirun -n 4, resources: {gpu: 4}", "--ntasks=4 --gpus=4"),
        ("launcher: mpirun, resources: {gpu: 4, tasks: 4}", "--ntasks=4 --gpus=4"),
        ("launcher: mpirun, resources: {gpu: 4, tasks: 4, mpi: mpirun}", "--ntasks=4 --gpus=4"),
        ("launcher: mpirun --bind-to none", "--gpus=1"),
        ("launcher: /opt/bin/mpiexec.hydra --mca a b -np 3, resources: {gpu: 0}", "--ntasks=3"),
        ("launcher: 'srun --ntasks={n}', matrix: {n: [2, 6, 4]}", "--ntasks=6 --gpus=1"),
        ("launcher: torchrun --nproc-per-node 4, resources: {gpu: 4}", "--gpus=4"),
        ("launcher: srun, resources: {nodes: 2, gres: 'gpu:4'}", "--nodes=2 --ntasks=2 --gres=gpu:4"),
        (
            "launcher: srun, resources: {nodes: 2, tasks_per_node: 4, gpu: 8}",
            "--nodes=2 --ntasks=8 --ntasks-per-node=4 --gpus=8",
        ),
        ("launcher: srun, resources: {gpu: 2, tasks_per_gpu: 3}", "--ntasks-per-gpu=3 --ntasks=6 --gpus=2"),
    ],
)
def test_sbatch_is_asked_for_what_the_sweep_file_means(project, keys, options):
    assert sbatch_options(resources(project, keys)) == options


@pytest.mark.parametrize(
    ("check", "tasks"),
    [
        ("cd . && mpirun --bind-to core -n 2 ./program.sh -n 9", 2),
        ("mpirun python3 check.py -n 4096", 1),
        ("mpirun --oversubscribe ./program.sh -n 4096", 1),
        ("./program.sh -n 4096", None),
    ],
)
def test_a_check_gets_the_ranks_that_it_launches(project, check, tasks):
    assert resources(project, f"launcher: mpirun -n 4, check: {check}", "check").tasks == tasks


@pytest.mark.parametrize(("gres", "seen"), [("gpu:2", "4,5"), ("gpu:a100-80gb:2", "4,5"), ("gpu:a100", "4")])
def test_the_program_sees_as_many_gpus_as_gres_asks_for(project, monkeypatch, gres, seen):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6")
    project.edit("repeats: 2", f"repeats: 1\nresources: {{gres: '{gres}'}}")
    project.measure()
    assert project.lines() == [f"a {seen}", f"b {seen}"]


@pytest.mark.parametrize(
    ("keys", "more", "mem_mb"),
    [
        ("profiler: ncu, resources: {slurm_partition: gpu, gpu_model: a100-80gb}", {}, 8000 + 80 * 1024),
        ("profiler: ncu, resources: {slurm_partition: gpu, gres: 'gpu:a100-80gb:2'}", {}, 8000 + 160 * 1024),
        ("profiler: ncu, resources: {slurm_partition: gpu}", {}, 45000),
        ("profiler: ncu, resources: {slurm_partition: big}", {}, 8000 + 192 * 1024),
        ("profiler: ncu, resources: {slurm_partition: gpu}", {"defaults": {"mem_mb": 60000}}, 60000),
        ("profiler: ncu, resources: {slurm_partition: gpu}", {"executor": "local"}, 8000),
        ("profiler: ncu, resources: {slurm_partition: gpu, mem_mb: 500}", {}, 500),
        ("profiler: ncu, resources: {slurm_partition: gpu, mem_mb_per_cpu: 500}", {}, None),
        ("profiler: ncu", {}, 8000),
        ("profiler: {name: ncu, replay_mode: application}, resources: {slurm_partition: gpu}", {}, None),
        ("resources: {slurm_partition: gpu}", {}, None),
    ],
)
def test_a_counter_run_gets_room_for_the_gpus_memory_where_it_fits(project, monkeypatch, keys, more, mem_mb):
    monkeypatch.setattr(slurm, "_ask", lambda *_: NODES)
    monkeypatch.setattr(slurm, "_nodes", slurm._nodes.__wrapped__)
    assert resources(project, keys, **more).mem_mb == mem_mb


@pytest.mark.parametrize(
    ("output", "status"), [("==ERROR== The application returned an error code (9).", 9), ("", -9), ("", 137)]
)
def test_a_killed_counter_run_names_the_saved_memory(output, status):
    with pytest.raises(RunError, match=r"raise `mem_mb`.*saves the GPU's memory to the host.*replay_mode: application"):
        diagnose(output, status)


def test_a_killed_program_names_memory():
    with pytest.raises(RunError, match=r"crashed \(Killed\).*raise `mem_mb`"):
        raise_if_program_failed(-9)
