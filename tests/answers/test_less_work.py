"""A variant that does a tenth of the work has not won."""

import pytest

from roofsweep import open_study
from roofsweep.analysis.compare.gate import gate
from roofsweep.model import Kernel, Launch, Profile, Rate
from roofsweep.store.variants import Declared
from roofsweep.study.settings import Compare
from tests.support.commands import imported, roofsweep
from tests.support.comparisons import before_after, repeats
from tests.support.screens import shown
from tests.support.studies import make_study, variant

NO_WINNER = "No winner, as the variants do different amounts of work"


def run(ms, name="gemm", launches=1, signals=None, **work):
    """`work` is for one launch."""
    rates = [Rate(quantity, amount / ms * 1e3, "measured") for quantity, amount in work.items()]
    kernel = Kernel(name, [Launch(ms * 1e6)] * launches, rates, signals=signals or {})
    return [Profile("ncu", [kernel], device="Test GPU")]


def threads(count):
    return {"blocks": count, "block_threads": 256}


SMALL, LARGE = run(1, fp32=2e9, dram=12e6), run(53_466, fp32=2e12, dram=12e8)


def test_two_sizes_of_one_kernel_have_no_best_and_no_speed_up(tmp_path):
    before_after(tmp_path, LARGE, SMALL)
    said = roofsweep("show", tmp_path)
    assert said.startswith(NO_WINNER)
    assert "before has 1,000 times the floating-point operations of after" in said
    assert "--problem n" in said
    assert "53,466" not in said + roofsweep("compare", tmp_path, "before", "after")
    with open_study(tmp_path) as study:
        assert study.compare("before", "after").speedup.isna().all()
        assert study.variants()[["speedup", "times_best"]].isna().all(axis=None)
        assert study.roofline().baseline.isna().all()


@pytest.mark.parametrize(
    ("old", "new", "has_winner"),
    [
        pytest.param(run(9, fp32=1e10), run(1, fp32=1e9), False, id="tenfold"),
        pytest.param(run(4, fp32=4e9), run(1, fp32=1e9), True, id="fourfold"),
        pytest.param(run(9, fp32=1e9), run(1, fp32=2e10), True, id="more work and still faster"),
        pytest.param(run(30, fp32=1e9, inst=9e8, dram=5e8), run(1, fp32=1e9, inst=3e7, dram=1e7), True, id="tuned"),
        pytest.param(run(9, int=1e10, dram=1e9), run(1, int=1e9, dram=1e8), False, id="an integer kernel"),
        pytest.param(run(9, int=1e10, dram=1e8), run(1, int=1e9, dram=1e8), True, id="fewer address calculations"),
        pytest.param(
            run(9, "naive", inst=2e9, dram=2e9), run(1, "tiled", inst=1e8, dram=1e8), True, id="another kernel"
        ),
        pytest.param(
            run(9, fp32=1e10), run(1, fp32=1e7, signals={"matrix_pct": 70}), True, id="matrix work that was not counted"
        ),
        pytest.param(
            run(9, signals=threads(64), dram=1e9), run(1, signals=threads(64), dram=1e8), True, id="now coalesced"
        ),
        pytest.param(
            run(9, signals=threads(640), inst=1e9),
            run(1, signals=threads(64), inst=1e8),
            False,
            id="no traffic counted",
        ),
        pytest.param(
            run(9, "copy", signals=threads(640), inst=1e9, dram=1e9),
            run(1, "copy_v2", signals=threads(64), inst=1e8, dram=1e8),
            False,
            id="renamed, and all a tenth",
        ),
        pytest.param(run(999, signals=threads(16_000)), run(1, signals=threads(16)), False, id="a thousandth the grid"),
        pytest.param(run(9, signals=threads(16_000)), run(1, signals=threads(16)), True, id="a grid-stride loop"),
    ],
)
def test_what_counts_as_another_job(tmp_path, old, new, has_winner):
    assert shown(before_after(tmp_path, old, new))[0] == ("after is fastest, unreplicated" if has_winner else NO_WINNER)


def test_ten_times_the_launches_is_a_matter_for_the_objective(tmp_path):
    study = before_after(tmp_path, run(1, launches=20, fp32=1e9), run(2, fp32=1e9), objective="launch_time")
    assert shown(study)[0] == "before is fastest per launch, unreplicated"


def test_a_sweep_over_a_size_is_pointed_to_problem(tmp_path):
    sizes = [(variant(f"n={n}", declared=Declared({"k": {"dram": 8 * n}})), repeats({"k": n})) for n in (1000, 100_000)]
    said = " ".join(shown(make_study(tmp_path, sizes, origin="sweep")))
    assert said.startswith(NO_WINNER)
    assert "`problem: [n]`" in said
    assert shown(make_study(tmp_path, sizes, origin="sweep", problem=["n"]))[0] == "n=1000: n=1000 takes 1 µs"


def test_the_user_can_vouch_for_a_better_algorithm(tmp_path):
    assert shown(before_after(tmp_path, LARGE, SMALL, compare=Compare(same_job=True)))[0].startswith("after is fastest")
    before_after(tmp_path, LARGE, SMALL)
    assert "53,466x faster" in roofsweep("compare", tmp_path, "before", "after", "--same-job")


def test_a_gate_takes_its_pair_for_one_job(tmp_path):
    assert gate(before_after(tmp_path, SMALL, LARGE)).exit_status == 3
    passed = gate(before_after(tmp_path, LARGE, SMALL))
    assert passed.exit_status == 0
    assert any("1,000 times the floating-point operations" in remark.text for remark in passed.warnings)


def test_real_sizes_of_a_library_call_are_ranked_apart(tmp_path, corpus):
    pages = corpus / "advisor" / "roofline-page"
    mixed = roofsweep("show", imported(tmp_path / "mixed", pages / "mm_mkl_DG1_*"))
    assert mixed.startswith("No winner")
    assert "`problem`" in mixed
    imported(tmp_path / "apart", pages / "mm_*_DG1_*", "--params", "mm_{impl}_DG1_{n}", "--problem", "n")
    with open_study(tmp_path / "apart") as study:
        assert study.headlines() == [
            "n=1024: impl=mkl,n=1024 is fastest, unreplicated",
            "n=10240: impl=mkl,n=10240 takes 5.42 s",
        ]


def test_a_variant_that_never_reaches_the_main_kernel_has_not_won(tmp_path):
    whole, cut_short = repeats({"init": 1e4, "solve": [1e6] * 5}), repeats({"init": 1e4})
    said = " ".join(shown(before_after(tmp_path, whole, cut_short, origin="sweep")))
    assert said.startswith(NO_WINNER)
    assert "after never launches solve, where before spends nearly all its time" in said
    replaced = repeats({"init": 1e4, "direct": 1e4})
    assert shown(before_after(tmp_path, whole, replaced, origin="sweep"))[0] == "after is fastest"


def test_chosen_kernels_and_metrics_of_two_sizes_are_neither_better_nor_worse(tmp_path):
    before_after(tmp_path, LARGE, SMALL)
    said = roofsweep("compare", tmp_path, "before", "after", "--kernels", "gemm", "gemm", "--metrics", "common")
    assert "not compared: other work" in said
    assert "better" not in said
