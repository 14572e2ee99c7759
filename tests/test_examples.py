import json
import os
import subprocess

import pytest
import yaml

from roofsweep.profilers import reader
from roofsweep.runner.environment import site_environment
from roofsweep.selection import Selection
from roofsweep.study.planner import make_plan
from tests.support.needs import ROOT, program

EXAMPLES = ROOT / "examples"
METHODS = [("naive", 16), ("reordered", 16), ("tiled", 8), ("tiled", 32)]


def build(folder, source, *flags):
    binary = folder / source.stem
    warnings = ["-Wall", "-Wextra", "-Werror"]
    subprocess.run([program("cc"), "-O3", *warnings, "-I", EXAMPLES / "gemm", *flags, source, "-o", binary], check=True)
    return binary


@pytest.fixture(scope="module")
def roofs(tmp_path_factory):
    return json.loads(subprocess.check_output(build(tmp_path_factory.mktemp("peak"), EXAMPLES / "peak.c")))


def test_the_peak_benchmark_prints_plausible_roofs(roofs):
    assert roofs.keys() == {"fp32", "dram", "l2"}
    assert 1e8 < roofs["dram"] < roofs["l2"] < 2e12
    assert 1e9 < roofs["fp32"] < 1e12


@pytest.mark.parametrize(("method", "tile"), METHODS)
def test_each_method_is_right_writes_a_trace_and_stays_under_the_roof(tmp_path, roofs, method, tile):
    gemm = build(tmp_path, EXAMPLES / "gemm/gemm.c", f"-DMETHOD={method}", f"-DTILE={tile}")
    subprocess.run([gemm, "96", "--verify"], check=True)
    subprocess.run([gemm, "128"], env={**os.environ, "ROOFSWEEP_TRACE": str(tmp_path / "trace.json")}, check=True)
    [profile] = reader("trace").read_run(tmp_path, Selection())
    [kernel] = profile.kernels
    assert (kernel.name, len(kernel.launches), bool(profile.device)) == ("gemm", 4, True)
    assert 2 * 128**3 / (min(launch.duration_ns for launch in kernel.launches) / 1e9) < roofs["fp32"]


@pytest.mark.parametrize(
    "fault",
    [
        "c[i * n + j] = sum + (i == 40 && j == 0);",
        "if (i + j) c[i * n + j] = sum;",
        "c[j * n + i] = sum;",
        "c[i * n + (j ^ 1)] = sum;",
    ],
    ids=["one wrong", "one unwritten", "transposed", "swapped"],
)
def test_the_check_finds_a_wrong_answer(tmp_path, fault):
    source = tmp_path / "wrong.c"
    source.write_text((EXAMPLES / "gemm/gemm.c").read_text().replace("c[i * n + j] = sum;", fault))
    done = subprocess.run([build(tmp_path, source, "-DMETHOD=naive"), "64", "--verify"], capture_output=True, text=True)
    assert (done.returncode, "wrong answer" in done.stderr) == (1, True)


@pytest.mark.parametrize("source", ["gemm/gemm.cu", "hash/hash.cu"])
def test_the_cuda_examples_compile(tmp_path, source):
    subprocess.run([program("nvcc"), "-Werror=all-warnings", EXAMPLES / source, "-o", tmp_path / "out"], check=True)


@pytest.mark.parametrize("study", ["nvidia.yaml", "integer.yaml"])
@pytest.mark.parametrize(("smi_status", "arch"), [(0, "native"), (6, "all")])
def test_the_cuda_studies_build_machine_code_on_a_node_with_or_without_a_gpu(tmp_path, study, smi_status, arch):
    for name, script in {"nvidia-smi": f"exit {smi_status}", "nvcc": 'echo "$@"'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    builds = [
        task for task in make_plan(ROOT / "config" / study, results=tmp_path).tasks.values() if task.stage == "build"
    ]
    given = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    env = site_environment(builds[0].site, given, tmp_path / "log")
    for task in builds:
        assert f"-arch={arch} " in subprocess.check_output(["bash", "-c", task.script], env=env, text=True)


@pytest.mark.parametrize("study", sorted((ROOT / "config").glob("*.yaml")), ids=lambda path: path.name)
def test_a_ready_study_lists_every_header_that_its_sources_include(study):
    sources = {(study.parent / name).resolve() for name in yaml.safe_load(study.read_text())["sources"]}
    for source in sources:
        included = [line.split('"')[1] for line in source.read_text().splitlines() if line.startswith('#include "')]
        assert {(source.parent / name).resolve() for name in included} <= sources
