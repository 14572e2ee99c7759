import pytest

from roofsweep.errors import StudyError
from roofsweep.study.pairs import find_pairs
from tests.support.studies import variant


def pairs(names, baseline=None, problem=()):
    return {
        pair.target: pair.baseline or pair.note for pair in find_pairs(list(map(variant, names)), baseline, problem)
    }


TILES = ["tile=16,n=1", "tile=16,n=2", "tile=32,n=1", "tile=32,n=2"]


@pytest.mark.parametrize("baseline", [None, {"tile": "16"}, {"tile": "1.6e1"}, "tile=16,n=1"])
def test_a_variant_meets_the_baseline_at_its_own_size(baseline):
    found = pairs(TILES, baseline, ["n"])
    assert (found["tile=32,n=1"], found["tile=32,n=2"]) == ("tile=16,n=1", "tile=16,n=2")


def test_a_baseline_of_values_keeps_the_other_parameters_equal():
    assert pairs(TILES, {"tile": "32"}) == {"tile=16,n=1": "tile=32,n=1", "tile=16,n=2": "tile=32,n=2"}


def test_with_no_problem_the_first_variant_is_everyones_baseline():
    assert set(pairs(TILES).values()) == {"tile=16,n=1"}


def test_only_parameters_that_both_have_count():
    names = ["library,n=1", "library,n=2", "ours,tile=8,n=2", "ours,tile=16,n=2", "ours,tile=8,n=3"]
    assert pairs(names) == {
        "ours,tile=8,n=2": "library,n=2",
        "ours,tile=16,n=2": "library,n=2",
        "ours,tile=8,n=3": "no baseline variant has the same parameters",
    }
    assert pairs(names, "ours")["library,n=2"].startswith("2 baseline variants fit")


def test_a_baseline_of_values_stays_within_the_workload():
    names = ["a,tile=8", "a,tile=16", "b,tile=8", "b,tile=16"]
    assert pairs(names, {"tile": "8"}) == {"a,tile=16": "a,tile=8", "b,tile=16": "b,tile=8"}
    assert set(pairs(names, {"workload": "b", "tile": "16"}).values()) == {"b,tile=16"}


def test_one_variant_has_no_pair():
    assert pairs(["only"]) == {}


@pytest.mark.parametrize(
    ("names", "problem", "expected"),
    [
        ("commit=9,n=1 commit=9,n=2 commit=3,n=1 commit=3,n=2 commit=5,n=1", (), {2: 0, 3: 1, 4: 2}),
        ("a,commit=9 a,commit=3 b,commit=9 b,commit=3", (), {1: 0, 3: 2}),
        ("library old,commit=9 old,commit=3 tree", (), {2: 1, 3: 2}),
        ("a,n=1 a,n=2 b,n=1 b,n=2 c,n=2", (), {2: 0, 3: 1, 4: 3}),
        ("n=1,tile=8 n=1,tile=4 n=1,tile=2 n=2,tile=8 n=2,tile=4", ["n"], {1: 0, 2: 1, 4: 3}),
        ("x=1,y=5,z=0 x=2,y=6,z=0 x=3,y=7,z=0", (), {1: 0, 2: 1}),
        ("n=1 n=2", ["n"], {}),
        ("a previous b", (), {0: 1, 2: 1}),
    ],
)
def test_previous_is_the_one_before_with_the_same_other_parameters(names, problem, expected):
    names = names.split()
    assert pairs(names, "previous", problem) == {names[new]: names[old] for new, old in expected.items()}


def test_commits_cannot_be_both_compared_and_different_jobs():
    with pytest.raises(StudyError, match="'commit' is in `problem`"):
        pairs(["commit=a", "commit=b"], "previous", ["commit"])
