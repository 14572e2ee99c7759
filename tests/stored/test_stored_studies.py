"""What users stored with a release opens, whole, in every later one.

Each folder here holds config/cpu.yaml as one format stored it, measured on a CPU, and in views.json what its views held
then. Each `-project` is a user's whole folder. These files never change: a new format gets a new folder.
"""

import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

import roofsweep
from roofsweep.artifacts import write_all
from roofsweep.store.database import FORMAT_VERSION
from roofsweep.store.fill.importing import import_results
from roofsweep.store.fill.inputs import Input
from roofsweep.store.fill.merge import merge
from roofsweep.store.fill.planned import open_results
from roofsweep.study.planned_variant import PlannedRun, PlannedVariant
from roofsweep.study.settings import Settings

FORMATS = sorted(Path(__file__).parent.glob("format-[0-9]"))
each_format = pytest.mark.parametrize("stored", FORMATS, ids=lambda folder: folder.name)


def assert_holds(folder, stored, views=None):
    with roofsweep.open_study(folder) as study:
        for view, then in json.loads((stored / "views.json").read_text()).items():
            if views is None or view in views:
                columns = ", ".join(f'"{column}"' for column in then["columns"])
                now = study.query(f"SELECT json_array({columns}) AS row FROM {view}").row
                assert Counter(map(rounded, map(json.loads, now))) == Counter(map(rounded, then["rows"])), view


def rounded(row):
    """SQLite's JSON keeps 15 digits, and nests what is JSON already."""
    plain = (json.loads(cell) if isinstance(cell, str) and cell.startswith("{") else cell for cell in row)
    return tuple(f"{cell:.10g}" if isinstance(cell, float) else str(cell) for cell in plain)


@each_format
def test_the_database_opens_whole(stored):
    assert_holds(stored, stored)
    with roofsweep.open_study(stored) as study:
        assert study.ranking().variant.tolist()[-1] == "naive,n=256"
        assert set(study.compare("naive,n=256", "tiled,tile=32,n=256").verdict) == {"faster"}


@each_format
def test_the_database_imports_whole(stored, tmp_path):
    import_results(tmp_path, [Input(stored / "study.db")])
    assert_holds(tmp_path, stored)


@each_format
def test_the_runs_read_as_they_did(stored, tmp_path):
    shutil.copytree(stored / "runs", tmp_path / "runs")
    variants = {}
    for folder in (tmp_path / "runs").iterdir():
        spec = json.loads((folder / "spec.json").read_text())
        blank = PlannedVariant(spec["variant"], "", {}, {}, spec["selection"], {}, {}, profiler=spec["profiler"])
        run = PlannedRun(spec["id"], spec["folder"], spec["mode"], spec["repeat"])
        variants.setdefault(blank.name, blank).runs.append(run)
    with open_results(tmp_path, tmp_path) as results:
        merge(tmp_path / "study.db", Settings("again"), results.entries(variants.values()))
    assert_holds(tmp_path, stored, views=("runs", "kernels", "launches"))


def test_every_format_is_stored():
    assert {f"format-{version}" for version in range(1, FORMAT_VERSION + 1)} <= {folder.name for folder in FORMATS}


@each_format
def test_it_has_todays_views_where_it_lies_and_is_never_written(stored, tmp_path):
    (old := tmp_path / "old").mkdir()
    shutil.copy(stored / "study.db", old)
    (old / "study.db").chmod(0o444)
    import_results(tmp_path / "new", [Input(stored / "study.db")])
    with roofsweep.open_study(old) as before, roofsweep.open_study(tmp_path / "new") as after:
        views = after.query("SELECT name FROM sqlite_master WHERE type = 'view'").name
        assert {"bounds", "advice"} <= set(views)
        assert before.query("SELECT bound FROM bounds").bound.notna().tolist() == [True] * 3
        for view in views:
            assert before.query(f"SELECT * FROM {view}").equals(after.query(f"SELECT * FROM {view}")), view
        assert before.kernels().equals(after.kernels())
    write_all(old)
    assert (old / "study.db").read_bytes() == (stored / "study.db").read_bytes()


@each_format
def test_a_stored_study_is_not_measured_again(project, stored):
    shutil.copytree(stored.with_name(f"{stored.name}-project"), project.folder, dirs_exist_ok=True)
    launches = project.query("SELECT * FROM launches")
    project.run()
    assert project.executions() == {}
    assert project.query("PRAGMA user_version") == [(FORMAT_VERSION,)]
    assert project.query("SELECT * FROM launches") == launches != []


def test_a_file_that_lacks_a_column_of_its_format_is_refused_with_the_cure(tmp_path):
    shutil.copy(FORMATS[-1] / "study.db", tmp_path)
    with closing(sqlite3.connect(tmp_path / "study.db")) as db:
        db.execute("ALTER TABLE _runs DROP COLUMN tally")
    with pytest.raises(roofsweep.RoofsweepError, match=r"no such column.*make it again"):
        roofsweep.open_study(tmp_path).ranking()
