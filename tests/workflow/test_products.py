"""The demo, and a study of real reports."""

import csv
import os
import subprocess
import sys

import pytest

from roofsweep.store.query import query
from roofsweep.store.read import Study
from roofsweep.study.planner import make_plan
from tests.support.needs import ROOT, extra, program


def test_the_demo_measures_real_kernels_under_their_roof(tmp_path):
    program("cc")
    quick = ["results/demo-cpu/study.db", "--config", "matrix={n: [256]}", "repeats=3"]
    command = [sys.executable, ROOT / "scripts" / "demo.py", *quick]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "on the CPU" in done.stderr
    with Study(tmp_path / "results" / "demo-cpu") as study:
        points = query(study, "SELECT * FROM roofline WHERE op = 'fp32'").set_index("variant")
    assert len(points) == 6
    assert points.intensity.tolist() == pytest.approx([256 / 6] * 6)
    assert set(points.peak_ops_basis) == {"measured"}
    assert points.ops_per_s["naive,n=256"] < min(points.ops_per_s.max(), points.peak_ops_per_s.min())


@pytest.mark.parametrize("name", ["cpu", "nvidia", "amd", "intel", "integer"])
def test_the_ready_studies_plan(name, tmp_path):
    plan = make_plan(ROOT / "config" / f"{name}.yaml", results=tmp_path)
    assert all(pair.baseline for pair in plan.pairs)
    assert plan.variants
    assert plan.settings.warnings == ()


def test_a_sweep_of_existing_reports_gives_one_study(project, corpus):
    extra("nvidia")
    reports = {
        "before": "ncu/rtx4060ti_2025.4_tensor_flashattn-before.ncu-rep",
        "after": "ncu/rtx4060ti_2025.4_tensor_flashattn-after.ncu-rep",
        "sgemm": "ncu/a10g_2023.1_roofline_sgemm-4variants.ncu-rep",
        "amd": "rocprof-compute/db/rocprof_compute_23ed6f36.db",
    }
    lines = [
        f"  {name}: {{report: '{os.path.relpath(corpus / path, project.folder)}'}}" for name, path in reports.items()
    ]
    project.write("sweep.yaml", "\n".join(["workloads:", *lines]))
    project.roofsweep("run", "sweep.yaml")
    kernels = dict(project.query("SELECT variant, count(*) FROM kernels GROUP BY variant"))
    assert kernels == {"before": 1, "after": 1, "sgemm": 4, "amd": 7}
    with (project.results / "comparison.csv").open() as file:
        total = next(row for row in csv.DictReader(file) if (row["target"], row["kernel"]) == ("after", "(total)"))
    assert (round(float(total["speedup"]), 2), total["verdict"]) == (1.41, "unreplicated")
    assert len(list(project.results.glob("variants/*/*.png"))) == 20
