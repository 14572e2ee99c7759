"""By the launch, or with few launches kept, a set-up kernel weighs as much as the one that takes the time."""

import pytest

from roofsweep.analysis.compare.gate import gate
from tests.support.commands import imported, roofsweep, trace
from tests.support.comparisons import before_after, repeats
from tests.support.screens import shown

NO_WINNER = "No winner, as kernels that take little of the time would decide"


@pytest.mark.parametrize(
    ("new", "headline", "status"),
    [
        pytest.param({"init": 5e5, "k": [1.3e5] * 100}, NO_WINNER, 3, id="a faster set-up hides a slower kernel"),
        pytest.param({"init": 1e6, "k": [0.9e5] * 100}, NO_WINNER, 0, id="the set-up hides a faster kernel"),
        pytest.param({"init": 5e5, "k": [0.7e5] * 100}, "after is fastest per launch", 0, id="both are faster"),
    ],
)
def test_by_the_launch(tmp_path, new, headline, status):
    study = before_after(tmp_path, repeats({"init": 1e6, "k": [1e5] * 100}), repeats(new), objective="launch_time")
    assert shown(study)[0] == headline
    assert gate(study).exit_status == status


def test_with_few_launches_kept(tmp_path):
    old = trace(tmp_path / "old.json", hot=[10] * 300, rare=[80])
    new = trace(tmp_path / "new.json", hot=[13] * 300, rare=[40])
    said = roofsweep("show", imported(tmp_path / "few", old, new, "--count", "3"))
    assert said.startswith(NO_WINNER)
    assert "1.39x slower than new in the launches that `count` or `last` keeps, but 1.28x faster" in said
    cured = imported(tmp_path / "cured", old, new, "--count", "3", "--exclude", "rare")
    assert roofsweep("show", cured).startswith("old is fastest")
