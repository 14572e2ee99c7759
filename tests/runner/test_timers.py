"""A light tool times and counters explain. The stand-ins' programs take 4 µs under ncu and 3 µs under nsys."""

import json

import pytest

from roofsweep.profilers.confining import confined
from roofsweep.store.fill.pairing import pair_names
from roofsweep.store.query import view
from tests.support import ncu_standin, nsys_standin, rocprof_standin, rocprofv3_standin
from tests.support.commands import roofsweep
from tests.support.needs import extra
from tests.support.screens import shown
from tests.support.studies import import_study

PROGRAM = """#!/bin/sh
[ -f "$1.do" ] && . "./$1.do"
if grep -qa nsys "/proc/$PPID/cmdline"; then
    echo "$1-nsys" >>"$EXECUTIONS"
    echo "push step"; echo "launch 3000 void work<(int)16, (bool)1>(const float *)"; echo pop
else
    echo "$1-other" >>"$EXECUTIONS"
    echo "launch 4000 void work<16, 1>(const T1 *)"
    echo "KERNEL 4000 work"
fi
"""


@pytest.fixture
def tools(project, tmp_path_factory):
    """The folder of an ncu with no nsys beside it yet."""
    extra("nvidia")
    folder = tmp_path_factory.mktemp("tools")
    project.write("gpu.sh", PROGRAM)
    profiler = f"profiler: {{name: ncu, path: '{ncu_standin.install(folder)}'}}"
    project.write("sweep.yaml", f"{profiler}\nrun: sh gpu.sh {{name}}\nmatrix: {{name: [a, b]}}\nrepeats: 2")
    return folder


def takers(study, variant="name=a"):
    return [(run.mode, run.profiler) for run in study.runs(variant)]


def test_nsys_times_by_default_and_its_kernels_get_the_counters(project, tools):
    nsys_standin.install(tools)
    study = project.measure()
    assert takers(study) == [("timing", "nsys"), ("timing", "nsys"), ("counters", "ncu")]
    assert view(study, "kernels", "name=a").mean_ns.tolist() == [3000]
    assert set(view(study, "roofline", "name=a").kernel) == set(view(study, "kernels", "name=a").kernel)
    assert "serialises" not in " ".join(shown(study))
    assert "step" in roofsweep("compare", project.results, "name=a", "name=b", "--by", "range")


@pytest.mark.parametrize(("failure", "why"), [(None, "neither on PATH nor beside ncu"), ("unfinished", "tried first")])
def test_where_nsys_does_not_work_ncu_times_and_says_what_that_distorts(project, tools, failure, why):
    nsys = failure and nsys_standin.install(tools, failure=failure)
    study = project.measure()
    assert takers(study) == takers(study, "name=b") == [("timing", "ncu"), ("timing", "ncu"), ("counters", "ncu")]
    said = " ".join(shown(study))
    assert "serialises launches" in said
    assert why in said
    assert not nsys or len(nsys_standin.runs(nsys)) == 1


def test_a_study_goes_on_with_the_timer_that_it_has(project, tools):
    project.measure()
    project.executions()
    nsys_standin.install(tools)
    project.edit("[a, b]}\nrepeats: 2", "[a, c]}\nrepeats: 3")
    project.measure()
    assert project.executions() == {"a-other": 1, "c-other": 4}


def test_a_named_timer_takes_its_own_runs_and_no_counter_run_again(project, tools):
    project.edit("repeats: 2", "repeats: 2\ntimer: ncu")
    assert "serialises" not in " ".join(shown(project.measure()))
    project.executions()
    project.edit("timer: ncu", f"timer: {{name: nsys, path: '{nsys_standin.install(tools)}'}}")
    assert takers(project.measure()) == [("timing", "nsys"), ("timing", "nsys"), ("counters", "ncu")]
    assert project.executions() == {"a-nsys": 2, "b-nsys": 2}


def test_a_program_that_crashes_is_no_reason_to_leave_the_timer(project, tools):
    nsys_standin.install(tools)
    project.write("a.do", "exit 7")
    study = project.measure()
    assert study.variant("name=a").disqualified
    assert takers(study, "name=b")[0] == ("timing", "nsys")


def test_refused_counters_leave_the_ranking_and_exit_with_1(project, tools):
    nsys_standin.install(tools)
    ncu = ncu_standin.install(tools, failure="no-permission")
    said = " ".join(project.run(status=1).stdout.split() + roofsweep("show", project.results).split())
    assert "is fastest" in said
    assert "NVreg_RestrictProfilingToAdminUsers" in said
    assert len(ncu_standin.runs(ncu)) == 1
    assert project.query("SELECT count(*) FROM runs WHERE mode = 'timing' AND status = 'ok'") == [(4,)]


def test_rocprofv3_times_for_rocprof_compute(project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rocm")
    rocprofv3_standin.install(folder)
    project.write("gpu.sh", PROGRAM)
    profiler = f"profiler: {{name: rocprof-compute, path: '{rocprof_standin.install(folder)}'}}"
    project.write("sweep.yaml", f"{profiler}\nrun: sh gpu.sh {{name}}\nmatrix: {{name: [a]}}\nrepeats: 1")
    assert takers(project.measure()) == [("timing", "rocprofv3"), ("counters", "rocprof-compute")]


@pytest.mark.parametrize(
    ("counted", "timed"),
    [
        ("void scan<16, 1>(const T1 *, int)", "void scan<(int)16, (bool)1>(const float *, int)"),
        ("<unnamed>::add(float *)", "(anonymous namespace)::add(float*)"),
        ("gemm(float*).kd", "_Z4gemmPf"),
        ("add [grid 130x1x1, block 256x1x1]", "add [grid 65x2x1, block 64x4x1]"),
    ],
)
def test_two_spellings_of_a_kernel_pair(counted, timed):
    assert pair_names([counted, "other"], [timed, "other"]) == {counted: timed}


def test_two_instances_of_a_template_never_pair():
    assert pair_names(["void scan<16>(T1 *)"], ["void scan<(int)32>(float *)"]) == {}


def test_a_confined_run_in_an_imported_folder_is_no_part_of_the_timing(project, tools, tmp_path_factory):
    project.write("gpu.sh", "for _ in 1 2 3 4 5; do echo launch 900 large; echo launch 100 small; done")
    project.edit("[a, b]", "[a]")
    project.measure()
    for path in project.results.glob("runs/*/spec.json"):
        if (spec := json.loads(path.read_text()))["mode"] == "counters":
            path.write_text(json.dumps(spec | {"selection": confined({}, ["large"])}))
    study = import_study(tmp_path_factory.mktemp("imported"), project.results / "runs")
    assert view(study, "kernels").launches.tolist() == [5, 5]
    assert set(view(study, "rates")[["kernel", "launches"]].itertuples(False, None)) == {("large", 3)}


def test_counters_go_to_the_baseline_and_the_best_and_raising_a_limit_adds_only_what_is_missing(project, tools):
    nsys_standin.install(tools)
    project.edit("[a, b]}\nrepeats: 2", "[a, b, c]}\nrepeats: 1\ncounters: none")
    for name, ns in {"a": 900, "b": 100, "c": 500}.items():
        project.write(f"{name}.do", f"echo 'launch {ns} void other(float *)'")
    project.measure()
    assert project.executions() == {"a-nsys": 1, "b-nsys": 1, "c-nsys": 1}
    counted = []
    for old, new in (("none", "{best: 1, top: 1}"), ("top: 1", "top: 2"), ("best: 1", "best: 2")):
        project.edit(old, new)
        study = project.measure()
        counted.append([len(takers(study, name)) - 1 for name in study.variants])
        assert not any(name.endswith("nsys") for name in project.order())
    assert counted == [[1, 1, 0], [2, 2, 0], [2, 2, 1]]
    assert not project.prepare().is_new
