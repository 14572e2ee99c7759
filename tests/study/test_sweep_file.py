"""Sweep files as people type them mean what they meant, or get a message that names the line."""

import json
import time

import pytest

from roofsweep.errors import SweepError
from roofsweep.study.schema import SweepKeys
from tests.support.needs import ROOT

START = "profiler: trace\nrun: ./program.sh {n} 1\n"


def planned(project, text):
    (project.folder / "sweep.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return project.plan()


def first_run(plan, variant=0):
    return plan.tasks[plan.variants[variant].runs[0].id]


@pytest.mark.parametrize(
    ("text", "line", "says"),
    [
        ("matrix: {n: [1]}\nrepeets: 3", 4, "unknown key 'repeets'. Did you mean 'repeats'?"),
        ("matrix: {n: [1]}\nkernels:\n  skp: 1", 5, "Did you mean 'skip'?"),
        ("matrix: {n: [1]}\nworkloads:\n  a:\n    evn: {}", 6, "Did you mean 'env'?"),
        ("matrix: {n: [1]}\nworkloads:\n  a:\n    baseline: a", 6, "Move it to the top level"),
        ("matrix: {n: [1]}\nrun: other", 4, "duplicate key 'run': it is also on line 2"),
        ("matrix:\n  n: [1]\n  n: [2]", 5, "duplicate key 'n'"),
        ("matrix: {nn: [1]}", 2, "unknown placeholder {n}. Did you mean 'nn'?"),
        ("matrix: {n: [1]}\ncheck: '{build_dir}/x'", 4, "needs a `build`"),
        ("matrix: {n: [1]}\ncheck: awk '{print $1}'", 4, "Write {{ for a brace"),
        ("matrix: {n: [1, 2]}\nbaseline: {n: 3}", 4, "no variant has n=3. Choose from: 1, 2."),
        ("matrix: {n: [1]}\nworkloads: {before: {}, after: {}}\nbaseline: befor", 5, "Did you mean 'before'?"),
        ("matrix: {n: [1, 2]}\nproblem: n\nbaseline: {n: 1}", 5, "which is in `problem`"),
        ("matrix: {n: [1]}\nproblem: [nn]", 4, "Did you mean 'n'?"),
        ("matrix: {n: [1]}\nsources: [progam.sh]", 4, "Did you mean 'program.sh'?"),
        ("matrix: {n: [1]}\nbuild: make", 4, "it needs `sources`"),
        ("matrix: {n: [1, 2]}\nsources: program.sh\nbuild: make N={n}", 5, "would overwrite each other"),
        ("matrix: {n: [1]}\nenv:\n  A: ${NOT_SET_ANYWHERE}", 5, "NOT_SET_ANYWHERE is not set"),
        ("matrix: {n: [1]}\nenv:\n  A: {n}", 5, "Put quotes around"),
        ("matrix: {n: [1]}\ncheck: {n}/x --verify", 4, "put quotes around"),
        ("matrix:\n\tn: [1]", 4, "Indent with spaces, not tabs"),
        ("matrix: {n: [1, 2\nrepeats: 3", 3, "Close each bracket"),
        ("matrix: {n: [1, 1]}", 3, "the value 1 twice"),
        ("matrix: {n: []}", 3, "has no values"),
        ("matrix: [{n: 1}, {n: 2, m: 3}]", 3, "the same keys"),
        ("matrix: {n: [1]}\nwhere: n > 1", 4, "false at every point"),
        ("matrix: {n: [1]}\nwhere: m > 1", 4, "'m' is not a parameter"),
        ("matrix: {n: [0]}\nwhere: 1 / n", 4, "fails at n=0"),
        ("matrix: {n: [1]}\nwork:\n  k:\n    fp32: n^3", 6, "Write n**3"),
        ("matrix: {n: [1]}\nwork:\n  k:\n    f32: n", 6, "Did you mean 'fp32'?"),
        ("matrix: {n: [1]}\nroofs: {dram: 0}", 4, "above 0"),
        ("matrix: {n: [1]}\nkernels: {include: '('}", 4, "not a regular expression"),
        ("matrix: {n: [1]}\nrepeats: many", 4, "'many' is not a number of runs"),
        ("matrix: {n: [1]}\nrepeats: 0", 4, "timing runs only"),
        ("matrix: {n: [1]}\ntimeout: soon", 4, "not a length of time"),
        ("matrix: {n: [1]}\ncompare: {threshold: 2}", 4, "Write it as 2%"),
        ("matrix: {n: [1]}\nstudy: ../up", 4, "cannot name a folder"),
        ("matrix: {n: [1]}\nworkloads: {a: {profiler: {name: ncu, sett: full}}}", 4, "Did you mean 'set'?"),
        ("matrix: {n: [1]}\nworkloads: {a: {profiler: nvprof}}", 4, "'nvprof' is not a profiler"),
        ("matrix: {n: [1]}\nworkloads: {a: {run: ./program.sh > out}}", 4, "no shell"),
        ("matrix: {n: [1]}\nworkloads: {a: {run: ./missing}}", 4, "matches no file"),
        ("workloads: {old: {report: nothing.ncu-rep}}", 3, "matches no file"),
        ("matrix: {n: [1]}\ngit: main", 4, "not in a usable git repository"),
    ],
)
def test_a_mistake_names_the_file_the_line_and_the_fix(project, text, line, says):
    with pytest.raises(SweepError) as caught:
        planned(project, START + text)
    assert str(caught.value).startswith(f"{project.folder / 'sweep.yaml'}:{line}: ")
    assert says in str(caught.value)
    assert not project.results.exists()


@pytest.mark.parametrize("text", ["", "- a\n- b", "just words", "# a comment"])
def test_a_file_that_is_no_mapping_is_refused(project, text):
    with pytest.raises(SweepError, match="a mapping of keys"):
        planned(project, text)


@pytest.mark.parametrize(
    ("written", "argument", "stored"),
    [
        ("1e3", "1000", 1000),
        ("1_000", "1000", 1000),
        ("010", "010", 10),
        ("'010'", "010", "010"),
        ("no", "no", "no"),
        ("1.10", "1.10", 1.1),
        ("1e-3", "1e-3", 0.001),
        ("1:30:00", "1:30:00", "1:30:00"),
        ("2026-01-02", "2026-01-02", "2026-01-02"),
        ("'crème brûlée; $(x)'", "crème brûlée; $(x)", "crème brûlée; $(x)"),
        ("''", "", ""),
    ],
)
def test_a_value_reaches_the_program_as_it_was_meant(project, written, argument, stored):
    plan = planned(project, f"{START}matrix:\n  n:\n    - {written}")
    assert first_run(plan).argv == ["./program.sh", argument, "1"]
    assert plan.variants[0].params == {"n": stored}
    assert type(plan.variants[0].params["n"]) is type(stored)


def test_versions_that_are_one_number_stay_apart(project):
    plan = planned(project, START + "matrix: {n: [1.1, 1.10]}")
    assert [variant.params["n"] for variant in plan.variants] == ["1.1", "1.10"]


@pytest.mark.parametrize(("written", "seconds"), [("1:30:00", 5400), ("10m", 600), ("1h 30m", 5400), ("0.5", 0.5)])
def test_timeouts(project, written, seconds):
    assert first_run(planned(project, f"{START}matrix: {{n: 1}}\ntimeout: {written}")).timeout_s == seconds


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_is_the_same_study(project, encoding):
    text = START + "matrix: {n: [é, 2]}\ncheck: |\n  true\n  true\n"
    assert planned(project, text.replace("\n", "\r\n").encode(encoding)).tasks == planned(project, text).tasks


def test_a_list_value_is_several_arguments(project):
    plan = planned(project, START + "matrix: {n: [[-a, 'b c'], []]}")
    assert [first_run(plan, i).argv[1:] for i in (0, 1)] == [["-a", "b c", "1"], ["1"]]


def test_mappings_step_together_and_where_filters(project):
    text = "matrix:\n  shape: [{n: 1, m: 2}, {n: 3, m: 4}]\n  fast: [true, false]\nwhere: fast or m > 2"
    names = [variant.name for variant in planned(project, START + text).variants]
    assert names == ["n=1,m=2,fast=true", "n=3,m=4,fast=true", "n=3,m=4,fast=false"]


def test_a_workload_merges_mappings_replaces_values_and_removes_with_null(project):
    text = """matrix: {n: [1], tile: [8, 16]}
where: tile > 8
env: {A: a, B: b}
x-quick: &quick {repeats: 1}
workloads:
  ours: {env: {B: own}}
  library: {<<: *quick, matrix: {tile: null}, where: null, env: {A: null}}
  old: {report: program.sh}
"""
    ours, library, old = planned(project, START + text).variants
    assert (ours.name, ours.env, len(ours.runs)) == ("ours,n=1,tile=16", {"A": "a", "B": "own"}, 5)
    assert (library.name, library.env, len(library.runs)) == ("library,n=1", {"B": "b"}, 1)
    assert (old.name, old.runs) == ("old", [])


def test_work_and_roofs_are_worked_out_for_each_variant(project):
    text = "matrix: {n: [2, 4]}\nwork: {k: {fp32: 2 * n**3}}\nroofs: {dram: 1.55e12}"
    variants = planned(project, START + text).variants
    assert [variant.work for variant in variants] == [{"k": {"fp32": 16}}, {"k": {"fp32": 128}}]
    assert variants[0].roofs == {"dram": 1.55e12}


def values(count):
    return str(list(range(count)))


BOMB = "x-0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"x-{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        pytest.param("#" * 10_000_001, "at most 10 MB", id="size"),
        pytest.param(f"matrix: {{n: {values(101)}, a: {values(100)}, b: {values(100)}}}", "1,000,000", id="points"),
        pytest.param(f"matrix: {{n: {values(1000)}, a: {values(1000)}}}", "20,000 variants", id="variants"),
        pytest.param(BOMB, "aliases expand", id="aliases"),
        pytest.param("matrix: " + "[" * 100_000, "nest", id="depth"),
        pytest.param("matrix: {n: [1]}\nwhere: 9**9**9", "too large", id="power"),
        pytest.param("matrix: {n: [1]}\nwhere: 1 << 10**12", "too large", id="shift"),
        pytest.param("matrix: {n: [x]}\nwhere: n * 10**12", "needs numbers", id="repetition"),
    ],
)
def test_limits_are_refused_quickly(project, text, says):
    start = time.process_time()
    with pytest.raises(SweepError, match=says):
        planned(project, START + text)
    assert time.process_time() - start < 2


@pytest.mark.parametrize("archive", ["old.zip", "old.txz", "OLD.TAR.GZ"])
def test_a_baseline_inside_any_archive_is_left_for_the_merge_to_find(project, archive):
    (project.folder / archive).touch()
    plan = planned(project, f"workloads: {{old: {{report: {archive}}}}}\nbaseline: old,naive")
    assert (plan.settings.baseline, plan.pairs) == ("old,naive", [])


def test_the_shipped_schema_is_current_and_accepts_the_ready_studies():
    import jsonschema
    import yaml

    schema = json.loads((ROOT / "config" / "sweep.schema.json").read_text())
    assert schema == SweepKeys.model_json_schema(), "run `make docs`"
    for study in (ROOT / "config").glob("*.yaml"):
        jsonschema.validate(yaml.safe_load(study.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"repeets": 3}, schema)
