"""Parameters from file names, globs, and competitors that share one report."""

import pytest

from roofsweep import open_study
from tests.support.commands import CASES, imported, roofsweep, trace
from tests.support.needs import extra


@pytest.fixture
def files(tmp_path):
    for name, us in {"naive_64": 40, "tiled_v2_64": 10, "naive_512": 900, "tiled_v2_512": 1800}.items():
        trace(tmp_path / "in" / f"mm_{name}.json", k=us)
    return tmp_path / "in"


def test_parameters_come_from_names_and_each_problem_has_its_own_best(files, tmp_path):
    imported(tmp_path / "s", files, "--params", "mm_{impl}_{n}", "--problem", "n", "--baseline", "impl=tiled_v2")
    with open_study(tmp_path / "s") as study:
        found = study.variants().set_index(["impl", "n"])
    assert found.index[found.best].tolist() == [("naive", 512), ("tiled_v2", 64)]
    assert found.speedup.dropna().to_dict() == pytest.approx({("naive", 512): 2, ("naive", 64): 0.25})


def test_files_with_equal_values_are_repeats_and_folders_may_hold_values(tmp_path):
    for tile in (8, 16):
        for repeat in range(3):
            trace(tmp_path / f"tile{tile}" / f"run{repeat}.json", k=800 / tile + repeat / 10)
    with open_study(imported(tmp_path / "s", tmp_path / "tile*", "--params", "tile{tile}/run*")) as study:
        assert study.variants()[["variant", "runs"]].to_numpy().tolist() == [["tile=8", 3], ["tile=16", 3]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--params", "mm"], "names no parameter"),
        (["--params", "mm_{n}_{n}"], "names 'n' twice"),
        (["--params", "gemm_{n}"], "its name does not fit --params 'gemm_{n}'"),
        (["--params", "mm_{impl}_{kind}_64"], "mm_naive_64.json: its name does not fit"),
        (["--params", "mm_{impl}_{n}", "--problem", "N"], "Did you mean 'n'?"),
        (["--problem", "n"], "Take it from the files' names"),
    ],
)
def test_a_pattern_or_problem_that_does_not_fit_says_so(files, tmp_path, options, message):
    assert message in roofsweep("import", "--db-only", "-o", tmp_path / "s", files, *options, status=2)


def test_a_name_that_reads_two_ways_is_not_guessed(tmp_path):
    file = trace(tmp_path / "mm_tiled_v2_half.json", k=1)
    said = roofsweep("import", "-o", tmp_path / "s", file, "--params", "mm_{impl}_{type}", status=2)
    assert "can read its name as tiled,v2_half or tiled_v2,half" in said


def test_a_glob_after_a_name_gives_repeats_in_their_natural_order(tmp_path):
    for repeat in (1, 2, 10):
        trace(tmp_path / f"run{repeat}.json", k=repeat)
    with open_study(imported(tmp_path / "s", f"n=1={tmp_path}/run*.json")) as study:
        assert study.query("SELECT variant, run FROM runs").to_numpy().tolist() == [
            ["n=1", f"run{repeat}.json"] for repeat in (1, 2, 10)
        ]
    assert "matches none as a glob" in roofsweep("import", "-o", tmp_path / "s", f"x={tmp_path}/no*.json", status=2)


def test_a_file_whose_name_looks_like_a_glob_is_itself(tmp_path):
    trace(tmp_path / "k1.json", k=1)
    with open_study(imported(tmp_path / "s", f"a={trace(tmp_path / 'k[1].json', k=7)}")) as study:
        assert study.headlines() == ["a takes 7 µs"]


def test_kernels_of_one_file_compete_by_launch(tmp_path):
    files = [trace(tmp_path / f"{n}.json", naive=90 + n, tiled=[30 + n / 10] * 5) for n in range(3)]
    with open_study(imported(tmp_path / "one", files[0], "--variants-by", "kernel")) as study:
        assert study.ranking()[["variant", "time_ns"]].round().to_numpy().tolist() == [["tiled", 30e3], ["naive", 90e3]]
    with open_study(imported(tmp_path / "all", *(f"mm={file}" for file in files), "--variants-by", "kernel")) as study:
        assert study.compare("mm,naive", "mm,tiled").verdict[0] == "faster"


def test_launches_that_were_lost_matter_to_a_kernels_total_alone(tmp_path):
    imported(tmp_path, CASES / "trace_zero_ts" / "slow0.json", "--variants-by", "kernel")
    assert roofsweep("show", tmp_path).startswith("blend takes 130 µs per launch")
    assert roofsweep("show", tmp_path, "--objective", "kernel_time").startswith("Nothing could be ranked")


def test_the_library_wins_among_the_real_gemms_of_one_report(tmp_path, corpus):
    extra("nvidia")
    imported(tmp_path, corpus / "ncu/a10g_2023.1_metrics-all_sgemm-12variants.ncu-rep", "--variants-by", "kernel")
    with open_study(tmp_path) as study:
        best = study.ranking().iloc[0]
    assert (best.variant, best.best, best.time_ns) == ("ampere_sgemm_128x64_nn", True, pytest.approx(150e3, rel=0.005))


def test_problems_are_in_the_order_of_their_numbers_and_a_later_list_replaces_them(files, tmp_path):
    with open_study(imported(tmp_path / "s", files, "--params", "mm_{impl}_{n}", "--problem", "n")) as study:
        assert study.ranking().problem.unique().tolist() == ["n=64", "n=512"]
    with open_study(imported(tmp_path / "s", files, "--params", "mm_{impl}_{n}", "--problem", "impl")) as study:
        assert study.ranking().problem.unique().tolist() == ["impl=naive", "impl=tiled_v2"]


def test_sums_by_range_are_refused_under_the_time_a_launch(files, tmp_path):
    compare = ("compare", imported(tmp_path / "s", files), "mm_naive_64", "mm_tiled_v2_64", "--by", "range")
    assert "Add `--objective kernel_time`" in roofsweep(*compare, "--objective", "launch_time", status=2)
