"""`roofsweep compare --previous`: each variant against itself before the last edit."""

import csv
import json
import re
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from roofsweep.cli import main
from roofsweep.store.variants import Declared
from tests.support.comparisons import WRONG_ANSWER, repeats
from tests.support.studies import make_study, variant


def edited(folder, before, now, run_tag="new", **settings):
    make_study(folder, before).close()
    (folder / "study.db").rename(folder / "previous.db")
    make_study(folder, now, run_tag, **settings).close()
    return folder


def times(**ns):
    return {name: repeats({"gemm": own}) for name, own in ns.items()}


def run(folder, *arguments, status=0):
    result = CliRunner().invoke(main, ["compare", str(folder), "--previous", *arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def words(text):
    return " ".join(text.split())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return edited(tmp_path_factory.mktemp("study"), times(a=2e6, b=1e6, gone=1e6), times(a=1e6, b=1.25e6, new=1e6))


def test_each_variant_has_a_verdict_against_its_earlier_self(folder):
    text = words(run(folder).stdout)
    assert text.startswith("2 variants against their previous runs: 1 faster, 1 slower")
    assert re.search(r"a sum per run 2 ms 1 ms 2\.00x .* faster b sum per run 1 ms 1\.25 ms 0\.80x .* slower", text)
    assert "new: not in the previous study. - gone: only in the previous study." in text
    assert "| a |" in run(folder / "study.db", "--format", "md").stdout


def test_one_variant_gets_the_full_comparison(folder, tmp_path):
    assert run(folder, "a").stdout.startswith("a against a (previous): 2.00x faster")
    edited(tmp_path, {"k": repeats({"gemm": [1e6] * 4})}, {"k": repeats({"gemm": [1e6] * 2})}, objective="kernel_time")
    assert "launches 4 to 2" in run(tmp_path).stdout


def test_csv_and_json_have_every_row_and_nothing_else(folder):
    result = run(folder, "--format", "csv", "--gate", status=3)
    rows = [(row["baseline"], row["kernel"], row["verdict"]) for row in csv.DictReader(result.stdout.splitlines())]
    assert rows == [
        (f"{name} (previous)", kernel, verdict)
        for name, verdict in (("a", "faster"), ("b", "slower"))
        for kernel in ("(total)", "gemm")
    ]
    assert "warning: new: not in the previous study." in result.stderr
    speedups = [row["speedup"] for row in json.loads(run(folder, "--format", "json").stdout)]
    assert speedups == pytest.approx([2, 2, 0.8, 0.8])


@pytest.mark.parametrize(("arguments", "status"), [((), 3), (("a",), 0), (("b",), 3), (("--threshold", "50%"), 0)])
def test_the_gate(folder, arguments, status):
    assert "Gate: " in run(folder, "--gate", *arguments, status=status).stdout


def test_the_studys_objective_holds(tmp_path):
    before, now = ({name: repeats({"gemm": own}) for name in "ab"} for own in ([2e6], [1e6] * 4))
    edited(tmp_path, before, now, objective="launch_time")
    assert "2 faster" in run(tmp_path).stdout
    assert "2 slower" in run(tmp_path, "--objective", "kernel_time").stdout


def test_the_same_runs_get_no_verdict_even_with_more_repeats(tmp_path):
    edited(tmp_path, {name: runs[:3] for name, runs in times(a=1e6, b=1e6).items()}, times(a=1e6, b=1e6), run_tag="")
    assert "a and b: not measured again" in run(tmp_path).stdout
    assert "- a: not measured again" in run(tmp_path, "a").stdout
    assert json.loads(run(tmp_path, "--format", "json").stdout) == []
    assert len(run(tmp_path, "--format", "csv").stdout.splitlines()) == 1
    assert "Nothing to compare" in run(tmp_path, "--gate", status=1).stdout


def test_an_edit_that_broke_a_variant_is_no_win(tmp_path):
    now = [(variant("a", failure=WRONG_ANSWER), repeats({"gemm": 1e3})), (variant("b", failure=WRONG_ANSWER), [])]
    text = run(edited(tmp_path, times(a=1e6, b=1e6), now), status=1).stdout
    assert ("2 not compared" in text, "failed at check" in text, "faster" in text) == (True, True, False)


def test_another_selection_is_warned_of(tmp_path):
    edited(tmp_path, times(a=2e6), [(variant("a", declared=Declared(kernels={"skip": 1})), repeats({"gemm": 1e6}))])
    assert "`kernels` setting was different" in words(run(tmp_path).stdout)


def test_a_long_table_keeps_what_moved_most(tmp_path):
    before = times(**{f"v{at}": 1e6 for at in range(27)})
    text = words(run(edited(tmp_path, before, before | times(v26=9e6))).stdout)
    assert ("v26 sum per run 1 ms 9 ms" in text, "list 2 more" in text) == (True, True)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["new"], "lacks new: it has a, b and gone"),
        (["neww"], "Did you mean 'new'"),
        (["a", "b"], "name one or none"),
        (["--metrics", "all"], "need a single variant"),
    ],
)
def test_mistakes_are_named(folder, arguments, says):
    assert says in run(folder, *arguments, status=2).stderr


def test_without_a_previous_study_or_a_common_variant_it_says_so(tmp_path):
    assert "lacks b: it has a." in run(edited(tmp_path, times(a=1e6), times(b=1e6)), status=2).stderr
    (tmp_path / "previous.db").unlink()
    assert "`roofsweep run` keeps one" in run(tmp_path, status=2).stderr


def test_a_real_edit_of_a_study_from_the_first_release(project):
    shutil.copytree(Path(__file__).parents[1] / "stored" / "format-1-project", project.folder, dirs_exist_ok=True)
    shutil.copy(project.results / "study.db", project.results / "previous.db")
    project.edit("{name} 1000", "{name} 4000")
    project.measure()
    assert "2 slower" in run(project.results).stdout
