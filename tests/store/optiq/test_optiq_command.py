"""Which variants are exported, and where to."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from roofsweep.cli import main
from tests.store.optiq import rules
from tests.store.optiq.viewer import workloads
from tests.support.studies import make_study, timed

NAMES = ["tile=8,n=1", "tile=8,n=2", "tile=16,n=2", "tile=[8],n=2"]


@pytest.fixture
def folder(tmp_path):
    make_study(tmp_path, {name: [timed({"k": 100})] for name in NAMES}).close()
    return tmp_path


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """The baseline is the slowest, and the last variant the fastest."""
    folder = tmp_path_factory.mktemp("large")
    make_study(folder, {f"tile={n}": [timed({"k": 1000 - n})] for n in range(70)}).close()
    return folder


def export(*arguments):
    return CliRunner().invoke(main, ["export", *map(str, arguments)], catch_exceptions=False)


def names(path):
    return [workload.name for workload in workloads(path)]


@pytest.mark.parametrize("given", ["", "study.db"])
def test_all_variants_go_beside_the_study(folder, given):
    result = export(folder / given)
    assert (result.exit_code, result.stdout) == (0, "")
    assert result.stderr == f"Exported 4 variants to {folder / 'optiq.db'}.\n"
    assert names(folder / "optiq.db") == NAMES


@pytest.mark.parametrize(
    ("patterns", "expected"), [(["tile=16,n=2", "*n=2"], [2, 1, 3]), (["tile=[8],n=2"], [3]), (["tile=8,n=?"], [0, 1])]
)
def test_variants_are_selected_by_name_or_glob(folder, patterns, expected):
    export(folder, "-o", folder / "new" / "some.db", *(f"--variant={pattern}" for pattern in patterns))
    assert names(folder / "new" / "some.db") == [NAMES[at] for at in expected]


def test_a_selection_that_matches_nothing_is_refused(folder):
    result = export(folder, "--variant", "tile=8,n=1", "--variant", "tile=17,n=2")
    assert result.exit_code == 2
    assert "Did you mean 'tile=16,n=2'?" in result.stderr
    assert not (folder / "optiq.db").exists()


def test_a_large_study_gives_the_baseline_and_the_best_and_says_so(large):
    result = export(large)
    assert names(large / "optiq.db") == [f"tile={n}" for n in (0, *range(69, 6, -1))]
    assert "only 64 of the study's variants" in result.stderr
    assert all("only 64 of the study's variants" in workload.notes for workload in workloads(large / "optiq.db"))


def test_a_selection_may_be_of_any_size(large):
    export(large, "-o", large / "all.db", "--variant", "*")
    assert len(names(large / "all.db")) == 70


@pytest.mark.parametrize("target", ["study.db", "link.db", "other.db"])
def test_no_study_is_overwritten(folder, target):
    (folder / "link.db").symlink_to("study.db")
    shutil.copy(folder / "study.db", folder / "other.db")
    before = (folder / "study.db").read_bytes()
    result = export(folder, "-o", folder / target)
    assert result.exit_code == 2
    assert "is a study" in result.stderr
    assert (folder / target).read_bytes() == before


@pytest.mark.parametrize(
    ("target", "words"), [("a.sqlite", "end in .db"), ("a.DB", "end in .db"), ("study.db/a.db", "could not be written")]
)
def test_an_unusable_output_is_refused(folder, target, words):
    result = export(folder, "-o", folder / target)
    assert result.exit_code == 2
    assert words in result.stderr
    assert [path.name for path in folder.iterdir()] == ["study.db"]


def test_the_journal_of_an_earlier_export_does_not_reach_the_new_one(folder):
    path = folder / "optiq.db"
    export(folder)
    with closing(sqlite3.connect(path)) as viewer:
        viewer.executescript("PRAGMA journal_mode = WAL; UPDATE compute_workload SET name = 'stale ' || name")
        left = {file: file.read_bytes() for file in folder.glob("optiq.db-*")}
    assert len(left) == 2
    for file, content in left.items():
        file.write_bytes(content)
    export(folder)
    assert sorted(file.name for file in folder.iterdir()) == ["optiq.db", "study.db"]
    assert names(path) == NAMES
    rules.check(path)
