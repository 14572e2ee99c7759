"""Each vendor's profiler through the runner and into the database, with stand-ins for the tools."""

import pytest

from roofsweep.store.query import view
from tests.support import advisor_standin, ncu_standin, rocprof_standin
from tests.support.needs import extra

PROGRAM = """#!/bin/sh
echo "$1" >>"$EXECUTIONS"
echo "launch $2 work"
echo "KERNEL $2 work"
"""


def sweep(project, workloads):
    project.write("gpu.sh", PROGRAM)
    project.write("sweep.yaml", f"run: sh gpu.sh {{name}} 4000\nmatrix: {{name: [a, b]}}\nrepeats: 2\n{workloads}")


@pytest.fixture
def reads_reports():
    extra("nvidia")


@pytest.mark.usefixtures("reads_reports")
def test_one_study_mixes_profilers_each_with_a_counter_run_and_timing_runs(project, tmp_path):
    tools = {
        "ncu": ncu_standin.install(tmp_path / "ncu"),
        "rocprof-compute": rocprof_standin.install(tmp_path / "amd"),
        "advisor": advisor_standin.install(tmp_path / "intel"),
    }
    lines = [f"  {name}: {{profiler: {{name: {name}, path: '{path}'}}}}" for name, path in tools.items()]
    sweep(project, "\n".join(["workloads:", *lines]))
    project.edit("[a, b]", "[a]")
    study = project.measure()
    assert [variant.failure for variant in study.variants.values()] == [None] * 3
    for name in tools:
        runs = study.runs(f"{name},name=a")
        assert [run.mode for run in runs] == ["timing", "timing", "counters"]
        assert all(run.profiler == name and run.tool_version and run.host and run.started for run in runs)
        assert str(tools[name]) in runs[0].command
        assert view(study, "roofline", f"{name},name=a").intensity.max() > 0
    assert [view(study, "kernels", f"{name},name=a").mean_ns.item() for name in ("ncu", "rocprof-compute")] == [
        4000,
        4000,
    ]


@pytest.mark.parametrize("failure", ["no-driver", "no-permission"])
def test_a_fault_that_would_hit_every_run_stops_the_study_with_its_cure(project, tmp_path, failure):
    ncu = ncu_standin.install(tmp_path / "ncu", failure=failure)
    sweep(project, f"profiler: {{name: ncu, path: '{ncu}'}}\nbatch: 2")
    first, second = project.measure().variants.values()
    assert len(ncu_standin.runs(ncu)) == 1
    assert (first.failure.stage, second.failure.stage) == ("profile", "not run")
    assert f"The study stopped early. {first.failure.reason}" in second.failure.reason


@pytest.mark.usefixtures("reads_reports")
def test_busy_counters_are_tried_again(project, tmp_path):
    ncu = ncu_standin.install(tmp_path / "ncu", failure="busy", failures=1)
    sweep(project, f"profiler: {{name: ncu, path: '{ncu}'}}")
    assert [variant.failure for variant in project.measure().variants.values()] == [None, None]
    assert len(ncu_standin.runs(ncu)) == 7


def test_a_profiler_that_is_missing_is_named_and_other_profilers_go_on(project):
    project.edit("repeats: 2", "repeats: 1\nworkloads: {gpu: {profiler: {name: ncu, path: no-ncu}}, cpu: {}}")
    study = project.measure()
    assert "'no-ncu' was not found" in study.variant("gpu,name=a").failure.reason
    assert project.executions() == {"a": 1, "b": 1}


def test_a_failed_analysis_does_not_cost_the_run(project, tmp_path):
    tool = rocprof_standin.install(tmp_path / "amd", failure="analyze")
    sweep(project, f"profiler: {{name: rocprof-compute, path: '{tool}'}}")
    project.edit("[a, b]}\nrepeats: 2", "[a]}\nrepeats: 0")
    study = project.measure()
    assert (study.variant("name=a").failure, view(study, "kernels").mean_ns.item()) == (None, 4000)
    assert "sqlalchemy" in (project.results / study.runs("name=a")[0].log).read_text()
