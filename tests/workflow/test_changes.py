"""Only what changed is measured."""

import os
import shutil

import pytest

from roofsweep.analysis.compare.comparing import compare_pair
from roofsweep.analysis.compare.gate import gate
from roofsweep.driver import preparation
from roofsweep.driver.prune import unnamed
from roofsweep.errors import SweepError
from roofsweep.store.fill import shards
from roofsweep.store.query import view
from roofsweep.study.planner import make_plan
from tests.support.needs import program

SWEEP = """
profiler: trace
sources: ["{name}.src"]
build: cp program.sh {build_dir}/program
run: "{build_dir}/program {name} {us}"
matrix:
  name: [a, b]
  us: [1000]
workloads:
  one: {}
  two: {env: {MODE: x}, matrix: {name: [c]}}
baseline: {workload: one, name: a}
repeats: 2
compare: {threshold: 2%}
"""


@pytest.fixture
def measured(project):
    project.write("sweep.yaml", SWEEP)
    for name in "abcd":
        project.write(f"{name}.src", "first")
    project.measure()
    assert project.order() == ["a", "b", "c", "a", "b", "c"]
    return project


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("[a, b]", "[a, b, d]", {"d": 2}),
        ("MODE: x", "MODE: y", {"c": 2}),
        ("repeats: 2", "repeats: 3", {"a": 1, "b": 1, "c": 1}),
        ("two: {", "two: {resources: {slurm_partition: other}, ", {"c": 2}),
        ("cp program.sh", "cp -p program.sh", {"a": 2, "b": 2, "c": 2}),
        ("  name: [a, b]\n  us: [1000]", "  us: [1e3]\n  name: [b, a]", {}),
        ("  two:", "  renamed:", {}),
        ("2%}", "5%, aliases: {work: [work]}}\nplots: {legend: none}\ntimeout: 5m\nresources: {mem_mb: 9}", {}),
        ("repeats: 2", "repeats: 1\nwork: {work: {fp32: 5}}\nroofs: {fp32: 9}\nkernels: {last: 1}", {}),
    ],
)
def test_an_edit_to_the_sweep_file(measured, old, new, expected):
    measured.edit(old, new)
    assert not any(variant.failure for variant in measured.measure().variants.values())
    assert measured.executions() == expected


def test_an_edited_source_counts_even_with_an_older_time_and_undoing_it_costs_nothing(measured):
    measured.write("b.src", "second")
    os.utime(measured.folder / "b.src", (0, 0))
    measured.measure()
    assert measured.executions() == {"b": 2}
    measured.write("b.src", "first")
    measured.measure()
    assert measured.executions() == {}


def test_an_edited_script_that_run_names_counts(project):
    project.measure()
    project.executions()
    project.edit("#!/bin/sh", "#!/bin/sh\n# edited", "program.sh")
    project.measure()
    assert project.executions() == {"a": 2, "b": 2}


def test_touching_moving_and_upgrading_measure_nothing(measured, monkeypatch):
    measured.folder = measured.folder.rename(measured.folder.with_name("moved"))
    for path in measured.folder.rglob("*"):
        os.utime(path)
    shutil.rmtree(measured.results / "builds")
    for module in (preparation, shards):
        monkeypatch.setattr(module, "code_digest", lambda *_: "later")
    assert measured.prepare().jobs == []
    assert len(view(measured.measure(), "kernels")) == 3
    assert measured.executions() == {}


def test_a_variant_can_be_forced_and_its_old_runs_are_kept_until_pruned(measured):
    measured.measure(again=["*name=b*"])
    assert measured.executions() == {"b": 2}
    assert len(list(measured.results.glob("replaced/*/report/*"))) == 2
    with pytest.raises(SweepError, match="matches no variant"):
        measured.prepare(again=["nobody"])


def test_pruning_deletes_only_what_the_sweep_no_longer_names_and_only_when_told(measured):
    measured.edit("[a, b]", "[a]")
    measured.measure()
    assert sorted(folder.parent.name for folder in unnamed(measured.plan())) == ["builds", "runs", "runs"]
    assert "Add --yes" in measured.roofsweep("prune", "sweep.yaml").stderr
    assert len(list(measured.results.glob("runs/*"))) == 6
    measured.roofsweep("prune", "sweep.yaml", "--yes")
    assert len(list(measured.results.glob("runs/*"))) == 4
    assert measured.prepare().jobs == []


def test_a_gated_targets_baseline_is_timed_again_alongside_it_once(measured):
    measured.edit("2%}", "2%, gate: true}")
    measured.write("b.src", "second")
    study = measured.measure()
    assert measured.order() == ["a", "b", "a", "b"]
    baseline = "one,name=a,us=1000"
    fresh = study.pooled_runs(baseline, "timing", alongside="one,name=b,us=1000")
    own = study.pooled_runs(baseline, "timing", alongside="two,name=c,us=1000")
    assert [run.alongside for run in fresh + own] == ["one,name=b,us=1000"] * 2 + [None] * 2
    measured.measure()
    assert measured.executions() == {}
    assert not [folder for folder in unnamed(measured.plan()) if "name=a" in folder.name]


def test_a_build_in_place_is_made_again_before_anything_is_measured(project):
    text = "profiler: trace\nsources: program.sh\nbuild: cp program.sh built\nrun: ./built a 1000\nrepeats: 1"
    project.write(
        "sweep.yaml", text.replace("cp program.sh built", "cp /bin/sh built").replace("built a", "built program.sh a")
    )
    project.measure()
    assert project.prepare().jobs == []
    project.write("built", "overwritten")
    project.edit("repeats: 1", "repeats: 2")
    assert not project.measure().variant("sweep").failure
    assert project.executions() == {"a": 2}


def test_roofs_are_measured_once_for_all_variants(project):
    command = """echo roofs >>"$EXECUTIONS"; echo 'warning: noise {{'; echo '{{"fp32": 4e9}}'"""
    project.edit("repeats: 2", f"repeats: 1\nwork: {{work: {{fp32: 1e6}}}}\nroofs:\n  command: |\n    {command}")
    project.measure()
    project.edit("[a, b]", "[c, a, b]")
    project.measure()
    assert project.executions() == {"roofs": 1, "a": 1, "b": 1, "c": 1}
    assert project.query("SELECT DISTINCT peak_ops_per_s, peak_ops_basis FROM roofline") == [(4e9, "measured")]


def test_a_gated_target_is_timed_again_when_only_its_baseline_changed(measured):
    measured.edit("2%}", "2%, gate: true}")
    measured.write("a.src", "second")
    for name in "abc":
        measured.write(f"{name}.do", 'set -- "$1" 2000')  # the machine has become slower
    study = measured.measure()
    assert measured.order() == ["b", "c", "a"] * 2
    assert compare_pair(study, "one,name=a,us=1000", "one,name=b,us=1000").total.speedup == pytest.approx(1, rel=0.01)


def test_a_target_is_not_timed_without_its_baseline_beside_it(measured):
    measured.edit("2%}", "2%, gate: true}")
    measured.write("b.src", "second")
    measured.write("a.do", "exit 1")
    assert gate(measured.measure()).exit_status == 1
    assert measured.order() == ["a"]
    (measured.folder / "a.do").unlink()
    assert gate(measured.measure()).exit_status == 0
    assert measured.order() == ["a", "b"] * 2


MAKEFILE = "built: program.sh\n\techo './program.sh $(US) $(US)' >built\n"


def test_make_in_the_source_folder_gives_each_variant_its_own_program(project):
    program("make")
    project.write("Makefile", MAKEFILE)
    build = "sources: Makefile\nbuild: make US={us} && cp built {build_dir}/"
    project.write(
        "sweep.yaml", f"profiler: trace\n{build}\nrun: sh {{build_dir}}/built\nmatrix: {{us: [1, 2, 4]}}\nrepeats: 1"
    )
    preparation = project.prepare()
    for job in [project.start_job(preparation, job) for job in preparation.jobs if job.stage == "build"]:
        job.wait()
    assert project.measure().settings.warnings == ()
    assert project.order() == ["1", "2", "4"]


def test_builds_that_ignore_their_parameter_get_a_warning_and_an_unlisted_source_counts(project):
    project.write("kernel.c", "")
    project.edit("repeats: 2", "repeats: 1\nsources: program.sh\nbuild: cat kernel.c >{build_dir}/out; true {name}")
    (identical,) = project.measure().settings.warnings
    assert "the very same files" in identical
    project.write("kernel.c", "edited")
    project.measure()
    assert project.executions() == {"a": 2, "b": 2}


@pytest.mark.parametrize("keys", ["run: ./program.sh a 1\nsetup: source ./site.sh", "run: bash -c 'sh site.sh; true'"])
def test_a_script_counts_wherever_a_command_names_it(project, keys):
    project.write("sweep.yaml", f"profiler: trace\n{keys}")
    identities = []
    for text in ("true", "true # edited"):
        project.write("site.sh", text)
        identities.append(project.plan().variants[0].runs[0].id)
    assert identities[0] != identities[1]


def test_another_sweep_file_of_the_same_name_cannot_take_the_study(project):
    project.measure()
    project.write("other/sweep.yaml", "profiler: trace\nrun: 'true'")
    with pytest.raises(SweepError, match="its own name with `study:`"):
        make_plan(project.folder / "other" / "sweep.yaml", results=project.folder / "results")
