"""`count` and `last` keep some launches, and must not make a rare kernel the top one."""

import pytest

from roofsweep import open_study
from roofsweep.drawing import figure_view
from roofsweep.store.read import Study
from roofsweep.store.variants import Declared
from tests.support.commands import imported, roofsweep, trace
from tests.support.studies import make_study, timed, variant


@pytest.mark.parametrize("option", ["--count", "--last"])
def test_shares_come_from_all_launches_where_the_file_has_them(tmp_path, option):
    imported(tmp_path / "s", trace(tmp_path / "t.json", rare=26, hot=[10] * 97, fill=[1] * 4), option, 1)
    with open_study(tmp_path / "s") as study:
        kernels = study.kernels()
    assert kernels.label.tolist() == ["hot", "rare", "fill"]
    assert kernels.time_pct.tolist() == pytest.approx([97, 2.6, 0.4])
    assert kernels.total_ns.tolist() == [10e3, 26e3, 1e3]
    assert "Shares cover all launches" in roofsweep("show", tmp_path / "s")
    with Study(tmp_path / "s") as study:
        assert figure_view(study, "top-kernels").slices == [970e3, 26e3, 4e3]


@pytest.mark.parametrize(("launches", "is_warned"), [(2, True), (1, False)])
def test_where_the_profiler_stopped_at_count_the_shares_say_what_they_are_of(tmp_path, launches, is_warned):
    limited = variant("a", declared=Declared(kernels={"count": 2}))
    make_study(tmp_path, [(limited, [timed({"rare": 26e3, "hot": [10e3] * launches})])])
    with open_study(tmp_path) as study:
        assert any("Shares cover only the launches" in warning for warning in study.warnings()) == is_warned
