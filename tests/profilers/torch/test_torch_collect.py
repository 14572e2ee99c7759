"""The bootstrap and the reader, on a stand-in. tests/workflow/test_python.py has the real PyTorch."""

import os
import shutil
import subprocess
import sys

import pytest

from roofsweep.errors import ProgramError, RunError
from roofsweep.profilers import collector_class, reader
from roofsweep.profilers.collector import Options, Request
from roofsweep.selection import Selection
from tests.support.needs import ROOT

PYTHON = os.environ.get("ROOFSWEEP_OLD_PYTHON", sys.executable)
GPU = {"STANDIN_GPU": "1"}
CHILD = "subprocess.run([sys.executable, '-c', 'import os, torch; {}'])"


class Program:
    def __init__(self, folder):
        self.cwd, self.folder = folder / "code", folder / "a run"
        for own in (self.cwd, self.folder, folder / "packages"):
            own.mkdir()
        shutil.copy(ROOT / "tests/support/torch_standin.py", folder / "packages/torch.py")
        (folder / "packages/sitecustomize.py").write_text("own = 'the installation\\'s'")
        self.env = os.environ | {"PYTHONPATH": str(folder / "packages")}

    def execute(self, argv, env):
        return subprocess.run(argv, cwd=self.cwd, env=env, capture_output=True, text=True)

    def profile(self, script, argv=(PYTHON, "main.py"), launcher=(), env=()):
        (self.cwd / "main.py").write_text(f"import os, subprocess, sys\n{script}")
        collector = collector_class("torch")(Options())
        request = Request(argv, "timing", Selection(), self.folder, self.cwd, self.env | dict(env), launcher)
        tool = collector.probe(request.env)
        for command in collector.commands(request, tool):
            self.done = self.execute(command.argv, {**request.env, **command.env})
            collector.diagnose(self.done.stderr, self.done.returncode)
        collector.verify(request, tool)
        return reader("torch").read_run(self.folder, request.selection)


@pytest.fixture
def program(tmp_path):
    return Program(tmp_path)


@pytest.mark.parametrize("how", [["main.py"], ["-uO", "-X", "utf8", "-W", "error", "main.py"], ["-m", "main"]])
@pytest.mark.parametrize("end", ["sys.exit(7)", "1 / 0"])
def test_the_program_sees_and_does_just_what_it_would_unprofiled(program, how, end):
    script = f"import torch, sitecustomize\nprint(sys.argv, sys.path, sys.flags, __name__, sitecustomize.own)\n{end}"
    with pytest.raises(ProgramError, match="exit status"):
        program.profile(script, argv := [PYTHON, *how, "-I", "a b"])
    plain = program.execute(argv, program.env)
    assert "__main__ the installation's" in plain.stdout
    assert vars(program.done) == vars(plain)


def test_torch_is_imported_when_the_program_asks_and_a_gpus_kernels_count(program):
    script = "import importlib.util\nimportlib.util.find_spec('torch')\nos.environ['STANDIN_GPU'] = '1'\nimport torch\n"
    [profile] = program.profile(script + "torch.operate('aten::mm', 0, 50); torch.launch('gemm', 2); sys.exit(0)")
    assert [(one.name, one.launches[0].duration_ns) for one in profile.kernels] == [("gemm", 2000)]
    assert (profile.profiler, profile.tool_version, profile.warnings) == ("torch", "PyTorch 0.0", [])
    assert sorted(path.name.partition("-")[0] for path in program.folder.iterdir()) == ["process", "trace"]


def test_with_no_gpu_top_level_operators_stand_in_with_the_work_inside_them(program):
    shapes = {"Input Dims": [[10, 20], [20, 30]], "Input type": ["float", "float"]}
    script = "import torch\ntorch.operate('aten::matmul', 0, 10); torch.operate('aten::relu', 10, 1)\n"
    script += f"for ts in (0, 5): torch.operate('aten::mm', ts, 4, **{shapes})"
    [profile] = program.profile(script, env={"TOKEN": "planted-secret"})
    product, relu = profile.kernels
    assert [(one.name, one.launches[0].duration_ns) for one in profile.kernels] == [
        ("aten::matmul", 10_000),
        ("aten::relu", 1000),
    ]
    assert (product.rates[0][:3], relu.rates) == (("fp32", pytest.approx(2 * 12_000 / 10e-6), "modelled"), [])
    assert (profile.device.startswith("CPU operators"), "not GPU times" in profile.warnings[0]) == (True, True)
    assert "planted-secret" not in repr(profile)


def test_each_rank_is_a_profile_even_where_mpirun_passes_no_variables(program, tmp_path):
    mpirun = tmp_path / "mpirun"
    mpirun.write_text('#!/bin/sh\nfor r in 10 2; do PYTHONPATH=$PACKAGES OMPI_COMM_WORLD_RANK=$r "$@"; done')
    mpirun.chmod(0o755)
    script = "import torch; torch.launch('k', int(os.environ['OMPI_COMM_WORLD_RANK']))"
    profiles = program.profile(script, launcher=[str(mpirun)], env=GPU | {"PACKAGES": program.env["PYTHONPATH"]})
    assert [(one.rank, one.kernels[0].launches[0].duration_ns) for one in profiles] == [(2, 2000), (10, 10_000)]
    assert not profiles[0].warnings


def test_programs_that_follow_one_another_are_not_silently_left_out(program):
    profiles = program.profile(
        f"import torch; torch.launch('k', 1); {CHILD.format('torch.launch(str(2), 2)')}", env=GPU
    )
    assert "only the slowest counts" in profiles[0].warnings[0]


@pytest.mark.parametrize(("child", "aborted"), [('torch.launch("k", 9); os._exit(0)', True), ("os._exit(0)", False)])
def test_a_child_that_used_the_gpu_and_left_no_trace_is_lost_time(program, child, aborted):
    [profile] = program.profile(f"import torch; torch.launch('k', 1); {CHILD.format(child)}", env=GPU)
    assert profile.aborted is aborted


@pytest.mark.parametrize(
    ("script", "arguments", "message"),
    [
        ("import torch; torch.operate('aten::mm', 0, 5)", {"env": GPU}, "sees a GPU, but recorded no kernel launches"),
        ("import torch", {}, "ran no operator"),
        ("pass", {}, "never imported torch"),
        ("import torch", {"env": {"PYTHONPATH": ""}}, "has no PyTorch"),
        ("import torch; os._exit(0)", {}, "without writing its trace"),
        ("import torch; torch.autograd.profiler._prepare_profiler()", {}, "starts PyTorch's profiler by itself"),
        ("import threading; threading.Thread(target=__import__, args=['torch']).start()", {}, "on a thread"),
        (
            "import torch; os.environ['CUDA_VISIBLE_DEVICES'] = '1'; torch.launch('k', 1)",
            {"env": GPU},
            "chose its GPUs after",
        ),
        ("import torch; print('Exceeded max GPU buffer count', file=sys.stderr)", {}, "launches are missing"),
        ("import torch", {"argv": [PYTHON, "-X", "dev", "-uI", "main.py"]}, "-uI would keep the profiler"),
    ],
)
def test_each_failure_has_its_own_message(program, script, arguments, message):
    with pytest.raises(RunError, match=message):
        program.profile(script, **arguments)


def test_the_collector_needs_only_the_standard_library():
    subprocess.run([sys.executable, "-Sc", "import roofsweep.profilers.torch.collect"], cwd=ROOT / "src", check=True)
