"""Ranges, derived values, and the numbered points of a matrix."""

import pickle
import subprocess
import sys
from itertools import product

import pytest

from roofsweep.errors import SweepError
from roofsweep.study.document import parse_document
from roofsweep.study.matrix import read_axis
from roofsweep.study.space import Space


@pytest.fixture
def plan(project):
    def planned(text, run="run: ./program.sh {n} 1"):
        project.write("sweep.yaml", f"profiler: trace\n{run}\n{text}")
        return project.plan()

    return planned


def argv(plan, variant=0):
    return plan.tasks[plan.variants[variant].runs[0].id].argv[1:]


def space(matrix, where=None, **derived):
    return Space([read_axis(*item) for item in parse_document(None, matrix).data.items()], where, derived)


@pytest.mark.parametrize(
    ("given", "values"),
    [
        ("{from: 1, to: 3}", "1 2 3"),
        ("{from: 16, to: 70, step: 16}", "16 32 48 64"),
        ("{from: 16, to: 256, times: 2}", "16 32 64 128 256"),
        ("{from: 0.1, to: 0.3, step: 0.1}", "0.1 0.2 0.3"),
        ("{from: 1e3, to: 100_000, times: 10}", "1000 10000 100000"),
        ("{from: 1, to: -1, step: -1}", "1 0 -1"),
        ("{from: 8, to: 2, times: 0.5}", "8 4 2"),
        ("{from: 5, to: 5}", "5"),
    ],
)
def test_a_range_is_the_list_of_its_values(plan, given, values):
    ranged, listed = plan(f"matrix: {{n: {given}}}"), plan(f"matrix: {{n: [{values.replace(' ', ', ')}]}}")
    assert [one.name for one in ranged.variants] == [f"n={value}" for value in values.split()]
    assert ranged.variants == listed.variants


def test_a_workload_may_change_one_end_of_a_range(plan):
    planned = plan("matrix: {n: {from: 1, to: 2}}\nworkloads: {a: {}, b: {matrix: {n: {to: 3}}}}")
    assert [one.name for one in planned.variants] == ["a,n=1", "a,n=2", "b,n=1", "b,n=2", "b,n=3"]


@pytest.mark.parametrize(
    ("matrix", "run", "name"),
    [
        ("{span: {from: 1, to: 9}}", "./program.sh {from} {to}", "from=1,to=9"),
        ("{copy: {from: host, to: device}}", "./program.sh 1 1", "from=host,to=device"),
        ("{span: {from: 1, to: 9, n: 2}}", "./program.sh {n} 1", "from=1,to=9,n=2"),
        ("{span: [{from: 1, to: 9}]}", "./program.sh 1 1", "from=1,to=9"),
    ],
)
def test_parameters_named_from_and_to_stay_one_step(plan, matrix, run, name):
    assert [one.name for one in plan(f"matrix: {matrix}", f"run: {run}").variants] == [name]


@pytest.mark.parametrize(
    ("matrix", "text"),
    [
        ("\n  n: range(16,256,16)", "range(16,256,16)"),
        ("{n: range(16,256,16)}", "range(16"),
        ("{n: [range(16, 256, 32)]}", "range(16"),
        ("\n  n: np.arange(4)", "np.arange(4)"),
        ("{n: 1..8}", "1..8"),
        ("{n: ['range(4)', main..topic, orange(1)]}", None),
    ],
)
def test_text_that_looks_like_a_range_gets_a_warning(plan, matrix, text):
    starts = [warning.partition(" for a value")[0] for warning in plan(f"matrix: {matrix}").settings.warnings]
    assert starts == [f"'n' has the text '{text}'"] * bool(text)


@pytest.mark.parametrize(
    ("text", "line", "says"),
    [
        ("matrix: {n: {from: 1, to: 9, stpe: 2}}", 3, "Did you mean 'step'?"),
        ("matrix: {n: {to: 9}}", 3, "needs both `from` and `to`"),
        ("matrix: {n: {from: 1, to: 4k}}", 3, "`to` in the range of 'n' is not an unquoted number"),
        ("matrix: {n: {from: 9, to: 1}}", 3, "Swap `from` and `to`"),
        ("matrix: {n: {from: 1, to: 9, step: 0}}", 3, "never ends"),
        ("matrix: {n: {from: 0, to: 9, times: 2}}", 3, "must be above 0"),
        ("matrix: {n: {from: 1, to: 9, step: 2, times: 2}}", 3, "both `step` and `times`"),
        ("matrix: {n: {from: 1, to: 1e12}}", 3, "over 1,000,000 values"),
        ("matrix: {m: [1]}\nderived:\n  n: mm * 2", 5, "'mm' is not a parameter. Did you mean 'm'?"),
        ("matrix: {n: [1]}\nderived:\n  n: 2", 5, "'n' is in the matrix too"),
        ("matrix: {m: [1]}\nderived:\n  n: k\n  k: m", 5, "'k' is used before it is derived"),
        ("matrix: {m: [1, 0]}\nderived:\n  k: 1 / m\n  n: k", 5, "'1 / m' fails at m=0"),
        ("matrix: {m: [1, 0]}\nderived:\n  n: 1 / m\nwhere: n > 0", 5, "'1 / m' fails at m=0"),
        ("matrix: {m: [-1]}\nderived:\n  n: m ** 0.5", 5, "gives no usable value at m=-1"),
        ("derived:\n  build_dir: 1", 4, "cannot name a parameter"),
        ("matrix: {m: [1, 2]}\nderived: {n: m * 2}\nbaseline: {n: 2}", 5, "'n' is derived"),
    ],
)
def test_a_mistake_names_its_line(plan, text, line, says):
    with pytest.raises(SweepError, match=f"sweep.yaml:{line}: ") as caught:
        plan(text)
    assert says in str(caught.value)


def test_a_derived_value_is_used_as_a_parameter_but_names_and_pairs_nothing(plan):
    planned = plan(
        "matrix: {tile: [0, 8, 16, 64]}\nderived: {n: 64 / tile, third: n / 5, big: tile > 8}\n"
        "where: tile != 0 and n > 1\nwork: {k: {fp32: n * 10}}",
        "run: ./program.sh {n} {third} {big}",
    )
    assert [(one.name, one.params) for one in planned.variants] == [("tile=8", {"tile": 8}), ("tile=16", {"tile": 16})]
    assert [argv(planned, 0), argv(planned, 1)] == [["8", "1.6", "false"], ["4", "0.8", "true"]]
    assert planned.variants[1].work == {"k": {"fp32": 40}}
    assert planned.pairs == [("tile=8", "tile=16", None)]


def test_a_derived_value_may_set_the_problem(plan):
    planned = plan("matrix: {m: [2, 4], tile: [1, 2]}\nderived: {n: m * m}\nproblem: [m, n]")
    assert (planned.variants[3].name, planned.variants[3].params) == ("m=4,tile=2", {"m": 4, "tile": 2, "n": 16})
    assert planned.pairs == [("m=2,tile=1", "m=2,tile=2", None), ("m=4,tile=1", "m=4,tile=2", None)]


def test_a_long_chain_of_derived_values_takes_no_exponential_time():
    chain = {f"d{place}": f"d{place - 1} + d{place - 1}" for place in range(1, 60)}
    assert space("{d0: [1]}", **chain).point(0)["d59"].value == 2**59


def test_points_are_numbered_in_order_and_found_again_after_pickling():
    matrix = "{a: [3, 1, 2], shape: [{m: 1, n: 9}, {m: 2, n: 5}], b: [x, y], c: [1, 2]}"
    points = pickle.loads(pickle.dumps(space(matrix, "size * c > 10 and m < a", size="a * n")))
    every = product((3, 1, 2), ((1, 9), (2, 5)), "xy", (1, 2))
    expected = [(a, m, n, b, c, a * n) for a, (m, n), b, c in every if a * n * c > 10 and m < a]
    listed = [points.point(index) for index in range(len(points))]
    assert [tuple(value.value for value in point.values()) for point in listed] == expected
    assert [points.find({k: v.written for k, v in point.items()}) for point in listed] == list(range(len(expected)))
    assert points.find({"a": "1", "m": "1", "n": "9", "b": "x", "c": "2"}) is None
    assert points.find({"a": "3", "m": "1", "n": "5", "b": "x", "c": "2"}) is None
    assert points.find({"a": "3"}) is None


def test_features_are_orders_alignments_and_categories():
    steps = "{s: [{n: 64, k: a}, {n: 16, k: b}, {n: 48, k: c}], fixed: [7]}"
    columns = space(steps, small="n < 20").features().T.tolist()
    assert columns == [[1, 0, 0], [1, 0, 0.5], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 1, 0]]


def test_planning_needs_no_numpy():
    code = "import sys, roofsweep.study.space; print(sorted({'numpy', 'sklearn'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
