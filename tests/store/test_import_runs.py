"""`roofsweep import results/s/runs` gives the variants back, and never pools two programs."""

import json
import shutil
from pathlib import Path

import pytest

from roofsweep.selection import Selection
from roofsweep.store.fill.importing import ImportOptions, import_results
from roofsweep.store.fill.inputs import Input
from roofsweep.store.read import Study
from tests.stored.test_stored_studies import assert_holds
from tests.support.studies import import_study

STORED = Path(__file__).parents[1] / "stored"


class Runs:
    """Stores runs as jobs do, one after the other. Each has two launches of the given length."""

    def __init__(self, folder):
        self.folder, self.count = folder, 0

    def add(self, us, repeats, variant="k", home="/old/place", mode="timing", site=None, built=None, **spec):
        for repeat in repeats:
            self.count += 1
            own = f"{self.count:016x}"
            folder = self.folder / f"any-{own}"
            events = [{"ph": "X", "cat": "kernel", "name": "work", "ts": at, "dur": us} for at in (1, 2)]
            where = {"cwd": f"{home}/config", "env": {}, "files": {f"{home}/config/k.sh": "1"}} | (site or {})
            usual = {"argv": [f"{home}/results/s/builds/b/k"], "launcher": [], "needs": ["builds/b"], "selection": {}}
            usual |= {"id": own, "variant": variant, "mode": mode, "repeat": repeat, "profiler": "trace", "options": {}}
            result = {"command": "k", "tool_version": None, "conditions": {}, "host": "node"}
            result |= {"started": f"2026-01-01T00:00:{self.count:02}+00:00", "fingerprint": {"built": built}}
            (folder / "report").mkdir(parents=True)
            (folder / "report" / "trace.json").write_text(json.dumps({"traceEvents": events}))
            (folder / "spec.json").write_text(json.dumps(usual | {"site": where} | spec))
            (folder / "result.json").write_text(json.dumps(result))
        return folder

    def imported(self):
        with import_study(self.folder.with_name("imported"), self.folder) as study:
            return {name: [run.total_ns / 2000 for run in study.runs(name)] for name in study.variants}


@pytest.fixture
def runs(tmp_path):
    return Runs(tmp_path / "runs")


def test_the_runs_of_the_first_release_give_its_study(tmp_path):
    with import_study(tmp_path, STORED / "format-1" / "runs") as study, Study(STORED / "format-1") as then:
        for query in (
            "SELECT * FROM params",
            "SELECT variant, workload, status, profiler, runs FROM variants",
            "SELECT variant, run, mode, repeat, started, total_ns FROM runs",
            "SELECT * FROM pairs",
        ):
            assert sorted(study.db.execute(query)) == sorted(then.db.execute(query))
    assert_holds(tmp_path, STORED / "format-1", views=("kernels", "launches"))
    assert len(import_results(tmp_path, [Input(STORED / "format-1" / "runs")]).known) == 3


def test_an_edit_keeps_the_old_runs_apart_and_a_move_does_not(project, tmp_path):
    shutil.copytree(STORED / "format-1-project", project.folder, dirs_exist_ok=True)
    project.edit("repeats: 3", "repeats: 4")
    project.measure()
    project.edit("1000", "9000")
    project.edit("repeats: 4", "repeats: 1")
    project.edit("[a, b]", "[a]")
    project.measure()
    (project.results / "study.db").unlink()
    with import_study(tmp_path / "imported", project.results) as study:
        found = {name: [run.total_ns // 10**6 for run in study.runs(name)] for name in study.variants}
        assert found == {"name=a": [9], "name=b": [1] * 4, "name=a,earlier=1": [1] * 4}
        assert [pair.baseline for pair in study.pairs] == ["name=a"] * 2
        assert "superseded" in study.variant("name=a,earlier=1").warnings[0]


@pytest.mark.parametrize(
    "change",
    [
        {"argv": ["other"]},
        {"needs": ["builds/c"]},
        {"launcher": ["mpirun"]},
        {"program_on_path": "2"},
        {"site": {"env": {"TILE": "8"}}},
        {"site": {"sources": "2"}},
        {"site": {"files": {"/old/place/config/k.sh": "2"}}},
        {"built": "2"},
        {"built": "2", "unless_failed": [f"{3:016x}"]},
    ],
    ids=str,
)
def test_later_repeats_of_another_program_are_not_pooled(runs, change):
    runs.add(100, [1, 2, 3], built="1")
    runs.add(900, [4, 5], **{"built": "1"} | change)
    assert runs.imported() == {"k": [900] * 2, "k,earlier=1": [100] * 3}


@pytest.mark.parametrize(
    "change", [{"home": "/a/new/hôme"}, {"needs": ["builds/b", "checks/c"]}, {"timeout_s": 5}, {"built": "1"}], ids=str
)
def test_later_repeats_of_the_same_program_are(runs, change):
    runs.add(100, [1, 2])
    runs.add(101, [3], **change)
    assert runs.imported() == {"k": [100, 100, 101]}


def test_a_repeat_that_comes_again_begins_anew_whatever_its_spec(runs):
    for us, repeats in ((100, [1, 2, 3]), (200, [1]), (300, [1, 2])):
        runs.add(us, repeats)
    assert runs.imported() == {"k": [300] * 2, "k,earlier=1": [200], "k,earlier=2": [100] * 3}


def test_a_counter_run_goes_with_its_own_program(runs):
    runs.add(100, [1, 2])
    runs.add(110, [1], mode="counters")
    runs.add(900, [1, 2], argv=["other"])
    assert runs.imported() == {"k": [900, 900], "k,earlier=1": [100, 100, 110]}
    with Study(runs.folder.with_name("imported")) as study:
        assert [run.mode for run in study.runs("k,earlier=1")] == ["timing", "timing", "counters"]


def test_parameters_come_from_the_names(runs, tmp_path):
    for name in ("new,v=1.1,shape=8,16,x=2.5", "new,v=1.10,shape=-O2 -g,x=4", "old"):
        runs.add(1, [1], name)
    with import_study(tmp_path / "imported", runs.folder) as study:
        assert [(one.workload, one.params) for one in study.variants.values()] == [
            ("new", {"v": "1.1", "shape": "8,16", "x": 2.5}),
            ("new", {"v": "1.10", "shape": "-O2 -g", "x": 4}),
            ("old", {}),
        ]


@pytest.mark.parametrize(("given", "launches"), [(Selection(), 1), (Selection(count=2), 2)])
def test_the_last_selection_holds_unless_another_is_given(runs, tmp_path, given, launches):
    runs.add(100, [1])
    runs.add(100, [2], selection={"skip": 1})
    import_results(tmp_path / "imported", [Input(runs.folder)], ImportOptions(selection=given))
    with Study(tmp_path / "imported") as study:
        assert study.kernel_rows("k")[0].launches == launches


@pytest.mark.parametrize(
    ("file", "text", "says"),
    [
        ("spec.json", "{", "is damaged"),
        ("spec.json", "[]", "is damaged"),
        ("result.json", '{"started": "2026-02"}', "'host' is missing"),
        ("result.json", None, "No such file"),
        ("report/trace.json", "{", "any-0000000000000003/report: "),
    ],
)
def test_a_damaged_run_is_named_and_the_rest_are_kept(runs, tmp_path, file, text, says):
    damaged = runs.add(100, [1, 2, 3]) / file
    damaged.write_text(text) if text else damaged.unlink()
    (refused,) = import_results(tmp_path / "imported", [Input(runs.folder)]).refused
    assert says in str(refused)
    with Study(tmp_path / "imported") as study:
        assert len(study.runs("k")) == 2


def test_an_archive_of_runs_and_another_profile_gives_both(runs, tmp_path):
    shutil.copy(runs.add(100, [1, 2]) / "report" / "trace.json", runs.folder / "loose.json")
    archive = Path(shutil.make_archive(str(tmp_path / "lot"), "zip", runs.folder))
    with import_study(tmp_path / "imported", archive) as study:
        assert {name: len(study.runs(name)) for name in study.variants} == {"k": 2, "loose": 1}


def test_no_variable_of_a_spec_reaches_the_database(runs):
    runs.add(100, [1], site={"env": {"TOKEN": "planted-value"}})
    assert runs.imported() == {"k": [100]}
    assert b"planted-value" not in (runs.folder.with_name("imported") / "study.db").read_bytes()


def test_a_run_keeps_its_commit_and_whether_the_tree_was_dirty(runs):
    given = [{"commit": "a" * 40, "dirty": True}, {"commit": "b" * 40, "dirty": False}, {}, {"commit": [], "dirty": {}}]
    for repeat, own in enumerate(given, 1):
        result = runs.add(100, [repeat], variant="commit=1234567") / "result.json"
        result.write_text(json.dumps(json.loads(result.read_text()) | own))
    expected = [("a" * 40, True), ("b" * 40, False), (None, None), (None, None)]
    with import_study(runs.folder.with_name("imported"), runs.folder) as study:
        assert study.db.execute('SELECT "commit", dirty FROM runs').fetchall() == expected
        assert study.runs("commit=1234567")[0].dirty is True
        assert study.variant("commit=1234567").params == {"commit": "1234567"}
