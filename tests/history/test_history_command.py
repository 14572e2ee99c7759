import json

import pytest

from roofsweep.store.history.records import Record
from roofsweep.store.history.write import append
from tests.support.commands import roofsweep
from tests.support.nights import night, reading, records

STEP = [1e6] * 5 + [1.2e6] * 2


@pytest.fixture
def path(tmp_path):
    return tmp_path / "history.db"


def view(path, *arguments, status=0):
    said = roofsweep("history", path, "--format", "json", *arguments, status=status)
    return json.loads(said[said.index("{") :])


def states(path, *arguments):
    return {trend["name"]: trend["state"] for trend in view(path, *arguments)["trends"]}


def test_a_step_comes_with_what_else_changed(path):
    then = {"driver": ("570", "580"), "host": ("n1", "n2"), "revision": ("a" * 40, "b" * 40), "dirty": (False, True)}
    append(path, records(STEP, **{name: [old] * 5 + [new] * 2 for name, (old, new) in then.items()}))
    text = " ".join(roofsweep("history", path.parent, "--gate", status=3).split())
    assert text.startswith("a is 1.20x slower than its baseline")
    assert "a 7 ▁▁▁▁▁██ 1.2 ms 1.2 ms to 1.2 ms 1 ms 1.20x slower regressed" in text
    assert (
        "a: 1.20x slower in a step on 2026-01-06. Changed then: commit aaaaaaa to bbbbbbb; driver 570 to 580; "
        "host n1 to n2; the tree had uncommitted edits."
    ) in text
    assert "## History's gate: failed, with 1 regression" in roofsweep("history", path, "--format", "md")


def test_a_step_names_its_kernel_and_the_signal_that_moved(path):
    def of(day, ns):
        kernels = [
            reading(ns, kernel="gemm", signals={"instructions": ns, "issue_pct": 90}),
            reading(500, kernel="copy"),
        ]
        return Record(night(day), [reading(ns + 500), *kernels], {})

    append(path, [of(day, ns) for day, ns in enumerate([1000] * 5 + [1500] * 2)])
    found = {trend["name"]: [one["cause"] for one in trend["changes"]] for trend in view(path)["trends"]}
    moved = "instructions 1k to 1.5k"
    assert found == {"a": [f"mostly gemm: {moved}"], "a, kernel gemm": [moved], "a, kernel copy": []}


def test_a_kernel_is_gated_although_the_total_hides_it(path):
    kernels = [
        (reading(900 - moved, kernel="big"), reading(100 + moved, kernel="small")) for moved in [0] * 5 + [50] * 2
    ]
    append(path, [Record(night(day), [reading(1000), *own], {}) for day, own in enumerate(kernels)])
    assert states(path) == {"a, kernel small": "regressed", "a, kernel big": "improved", "a": "steady"}


def test_a_falling_rate_is_worse(path):
    append(path, records([120] * 5 + [100] * 2, objective="rate"))
    found = view(path, "--gate", status=3)
    assert found["headline"] == "a is 1.20x worse than its baseline"
    assert found["trends"][0]["baseline"] == pytest.approx(120)


def test_an_accepted_step_opens_the_gate_until_the_next(path):
    append(path, records(STEP))
    assert states(path, "--accept", "*", "--note", "a bounds check", "--gate") == {"a": "accepted"}
    assert "a bounds check" in roofsweep("query", path, "SELECT note FROM accepted")
    assert "nothing to accept" in roofsweep("history", path, "--accept", "a")
    append(path, records([1.2e6, 1.2e6, 1.5e6, 1.5e6], first=7))
    assert view(path, "--gate", status=3)["headline"] == "a is 1.25x slower than its baseline"


def test_a_step_can_be_accepted_on_its_first_night(path):
    append(path, records(STEP[:-1]))
    assert (states(path, "--gate"), states(path, "--accept", "a")) == ({"a": "suspected"}, {"a": "accepted"})
    append(path, records(STEP))
    assert states(path, "--gate") == {"a": "accepted"}


def test_a_suspected_step_has_no_answer_under_inconclusive_fail(path):
    append(path, [*records(STEP[:-2]), Record(night(5, gate="fail"), [reading(1.2e6)], {})])
    assert view(path, "--gate", status=1)["gate"]["lines"] == [
        "a has lately been 1.20x slower, which is not yet confirmed."
    ]


def test_joined_devices_stay_apart_and_the_gate_is_of_the_last(path, tmp_path):
    append(path, records(STEP, "a"))
    append(tmp_path / "other" / "history.db", records([3e6] * 8, "b", device="GPU B"))
    assert states(path, "--join", tmp_path / "other", "--gate") == {"a on GPU A": "regressed", "a on GPU B": "steady"}
    assert states(path, "--accept", "a", "--device", "GPU B")["a on GPU A"] == "regressed"


def test_hosts_that_take_turns_stand_for_unnamed_devices(path):
    append(path, records([1e6, 3e6] * 5, device=None, host=["x", "y"] * 5))
    assert states(path) == {"a on x": "steady", "a on y": "steady"}


def test_a_variant_that_left_is_not_gated_and_one_that_failed_is(path):
    append(path, [*records(STEP), Record(night(7), [reading(1, "b")], {})])
    assert states(path, "--gate") == {"b": "too new", "a (kernel_time)": "ended"}
    append(path, [Record(night(8), [reading(1, "b")], {"a": "build"})])
    assert "a gave no time on the last night." in view(path, "--gate", status=1)["gate"]["lines"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["zzz"], "has no variant 'zzz'. Choose from: a."),
        (["--accept", "zzz"], "has no variant 'zzz'"),
        (["--accept", "a", "--device", "GPU Z"], "has no device 'GPU Z'"),
        (["--note", "why"], "go with --accept"),
        (["--join", "nowhere"], "nowhere does not exist. `roofsweep track"),
    ],
)
def test_bad_arguments_are_named(path, arguments, said):
    append(path, records(STEP))
    assert said in roofsweep("history", path, *arguments, status=2)
