"""The selection of a counter run that is confined to some kernels."""

import json

import pytest

from roofsweep.profilers.confining import confined
from roofsweep.runner.stages import selection_for
from roofsweep.selection import Selection
from roofsweep.store.fill.pairing import pair_names

# Each kernel as several tools spell it.
SPELLINGS = [
    (
        "void gemm<(int)64, (int)32>(const T1 *)",
        "void gemm<64, 32>(float const*) [clone .kd]",
        "_Z4gemmILi64ELi32EEvPKf",
    ),
    ("void gemm<(unsigned long)32, (int)64>(T1)", "void gemm<32ul,64>(int) [grid 4x1x1, block 64x1x1]"),
    ("void gemm<(int)640, (int)32>()", "void gemm<640, 32>()"),
    ("gemm_tail(float *)", "gemm_tail(float*)", "_Z9gemm_tailPf.kd"),
    (
        "void <unnamed>::apply<ops::Fill<float>, (bool)1>(T1)",
        "void (anonymous namespace)::apply<ops::Fill<float>, true>()",
    ),
    (
        "void apply<ops::gelu(ops::Iter &)::[lambda(float) (instance 2)]>(T1)",
        "void apply<ops::gelu(ops::Iter&)::{lambda(float)#2}>(ops::gelu(ops::Iter&)::{lambda(float)#2})",
    ),
    ("triton_fused_1", "triton_fused_1.kd"),
    ("triton_fused_12",),
]


@pytest.mark.parametrize("own", SPELLINGS)
def test_a_kernel_is_found_in_any_spelling_and_told_from_its_namesakes(own):
    for timed in own:
        selection = Selection(**confined({}, [timed]))
        admitted = {name for names in SPELLINGS for name in names if selection.admits(name)}
        assert admitted == set(own)
        assert ":" not in selection.include


def test_instances_that_differ_in_their_lambdas_are_paired_with_the_timers():
    counted = [f"void apply<4, ops::{op}(Iter &)::[lambda(float) (instance 1)]>(int, T2)" for op in ("gelu", "tanh")]
    lambdas = [f"ops::{op}(Iter&)::{{lambda(float)#1}}" for op in ("gelu", "tanh", "relu")]
    timed = [f"void apply<4, {one}>(int, {one})" for one in lambdas]
    assert pair_names(counted, timed) == dict(zip(counted, timed, strict=False))
    assert pair_names(["void gemm<(int)64, (int)32, (int)64>(T1)"], ["void gemm<64, 32, 32>(int)"]) == {}


def test_the_users_selection_is_kept_and_only_narrowed():
    given = {"include": "^k", "exclude": "x", "skip": 5, "count": 50, "range": "step", "split": "shape"}
    narrowed = json.loads(json.dumps(confined(given, ["k2", "k1"])))
    assert narrowed == confined(given, ["k1", "k2"])
    assert narrowed | {"include": "^k"} == given | {"count": 3, "confined_to": ["k1", "k2"]}
    assert Selection(**confined({"count": 2}, ["k"])).limit(list(range(9))) == [0, 1]
    assert Selection(**confined({"count": 8, "last": 6}, ["k"])).limit(list(range(9))) == [5, 6, 7]


def test_a_tool_that_sees_no_ranges_takes_the_last_launches():
    selection = selection_for("rocprof-compute", "counters", confined({"range": "step"}, ["k"]))
    assert selection.limit(list(range(9))) == [6, 7, 8]


def test_many_kernels_still_fit_a_command_line():
    instances = [f"void apply<Functor{number}, {number}>()" for number in range(2000)]
    assert confined({}, instances)["include"] == r"(\bapply\b|5apply)"
    assert confined({}, [f"kernel_{number}" for number in range(2000)])["include"] is None
