"""history.db: what it keeps, its views, and what it survives."""

import os
import re
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from roofsweep.analysis.history.readings import record_of
from roofsweep.errors import NewerStudyError, StudyError
from roofsweep.files import locked
from roofsweep.model import Kernel, Launch, Profile
from roofsweep.store.history.read import History
from roofsweep.store.history.records import Acceptance
from roofsweep.store.history.write import append, join
from roofsweep.store.query import view_columns
from tests.support.needs import ROOT
from tests.support.nights import night, records
from tests.support.studies import make_study


@pytest.fixture
def path(tmp_path):
    append(tmp_path / "history.db", records([100, 110, 120]))
    return tmp_path / "history.db"


def rows(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def test_a_night_keeps_samples_signals_and_the_machine(tmp_path):
    def run(ns):
        kernels = [Kernel("gemm", [Launch(ns)] * 2, signals={"registers": 64}), Kernel("copy", [Launch(100)])]
        system = {"driver_version": "580.1", "cwd": "/planted"}
        return Profile("ncu", kernels, device="A100", tool_version="2026.1", host="node1", system=system)

    with make_study(tmp_path, {"a": [run(1000), run(4000)]}) as study:
        append(path := tmp_path / "history.db", [record_of(study, night(0))])
    assert rows(path, "SELECT kernel, value FROM samples ORDER BY 1, 2") == [
        *[(None, 2100), (None, 8100), ("copy", 100), ("copy", 100), ("gemm", 1000), ("gemm", 4000)]
    ]
    facts = "objective, round(value), runs, launches, device, driver, host, profiler, tool_version"
    assert rows(path, f"SELECT {facts} FROM points WHERE kernel = 'gemm'") == [
        ("launch_time", 2000, 2, 2, "A100", "580.1", "node1", "ncu", "2026.1")
    ]
    assert rows(path, "SELECT kernel, signal, value FROM signals") == [("gemm", "registers", 64)]
    assert b"planted" not in path.read_bytes()


def test_a_time_that_is_not_whole_leaves_a_gap(tmp_path):
    cut = Profile("ncu", [Kernel("gemm", [Launch(10)])], aborted=True)
    with make_study(tmp_path, {"a": [cut]}) as study:
        assert record_of(study, night(0))[1:] == ([], {"a": "no whole time"})


def test_another_days_run_is_not_tonights(tmp_path):
    def run(started):
        return Profile("ncu", [Kernel("gemm", [Launch(10)])], started=started)

    with make_study(tmp_path, {"a": [run("2025-12-31T02:00:00+00:00")], "b": [run(night(0).date)]}) as study:
        found = record_of(study, night(0))
    assert ({one.subject.variant for one in found.readings}, found.gaps) == ({"b"}, {"a": "stale"})


@pytest.mark.parametrize("change", ["value = -1", "value = 'x'", "setup = 9", "runs = 0"])
def test_a_point_that_cannot_be_true_is_damage(path, change):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(f"UPDATE _points SET {change}")
    with History(path) as history, pytest.raises(StudyError, match="is damaged"):
        history.points()


@pytest.mark.parametrize(
    "change",
    [
        "_nights SET date = x'00'",
        "_nights SET date = 'Monday'",
        "_nights SET threshold = 'x'",
        "_series SET variant = x'ff'",
        "_setups SET revision = x'ff'",
        "_setups SET conditions = '[1]'",
    ],
)
def test_a_field_of_the_wrong_type_is_damage(path, change):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(f"UPDATE {change}")
    with pytest.raises(StudyError, match="is damaged"), History(path) as history:
        history.verify()


def test_the_manual_has_every_view_and_column(path):
    manual = (ROOT / "docs" / "history.md").read_text().partition("## The file")[2]
    with History(path) as history:
        for view, columns in view_columns(history).items():
            assert re.sub(r" \(.*?\)|:.*", "", re.search(rf"\| `{view}` \| (.*) \|", manual)[1]).split(", ") == columns


def test_the_first_format_still_opens_and_grows(tmp_path):
    shutil.copy(ROOT / "tests" / "stored" / "history-format-1.db", path := tmp_path / "history.db")
    assert append(path, records([300], first=2)) == 1
    assert rows(path, "SELECT round(value) FROM points ORDER BY date") == [(100,), (200,), (300,)]
    assert rows(path, "SELECT signal, value FROM signals") == [("registers", 32)] * 2
    assert rows(path, "SELECT variant, note FROM accepted") == [("a", "known")]


def test_a_night_is_never_added_twice_or_changed(path):
    assert append(path, records([999, 999, 999, 130])) == 1
    assert rows(path, "SELECT round(value) FROM points ORDER BY date") == [(100,), (110,), (120,), (130,)]


def test_a_kill_leaves_it_as_it_was_and_the_next_night_goes_on(path):
    def until_killed():
        yield from records([1] * 50, first=3)
        os.kill(os.getpid(), signal.SIGKILL)

    before = path.read_bytes()
    if not (child := os.fork()):
        try:
            append(path, until_killed())
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    assert path.read_bytes() == before
    assert append(path, records([130], first=3)) == 1
    assert sorted(one.name for one in path.parent.glob("*history*")) == [".history.db.lock", "history.db"]


def test_a_join_takes_everything_once(tmp_path):
    ours, theirs = tmp_path / "ours.db", tmp_path / "theirs.db"
    append(ours, records([1, 2], "ours", first=1, kernel="k", signals={"registers": 32}))
    other = records([3], "theirs", kernel="k", signals={"dram_pct": 50.5, "registers": 40}, revision="abc")
    append(theirs, [other[0]._replace(gaps={"b": "build"})], [Acceptance("theirs0", "a", "today", "why")])
    assert (join(ours, theirs), join(ours, theirs), join(ours, ours)) == (1, 0, 0)
    for view in ("nights", "points", "samples", "signals", "gaps", "accepted"):
        wanted = set(rows(theirs, f"SELECT * FROM {view}"))
        assert set(rows(ours, f"SELECT * FROM {view} WHERE night = 'theirs0'")) == wanted != set()
    with History(ours) as history:
        assert [round(point.value) for (series,) in [history.points().values()] for point in series] == [3, 1, 2]


def test_a_link_stays_a_link(path):
    (link := path.with_name("link.db")).symlink_to(path)
    append(link, records([130], first=3))
    assert link.is_symlink()
    assert len(rows(path, "SELECT * FROM nights")) == 4


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda whole: b"", "not a roofsweep history"),
        (lambda whole: b"notes", "not a roofsweep history"),
        (lambda whole: whole[: len(whole) // 2], "damaged or cut short"),
        (lambda whole: whole[:-4096] + b"\xff" * 4096, "damaged or cut short"),
    ],
)
def test_a_bad_file_is_refused_and_left_alone(path, spoil, said):
    path.write_bytes(bad := spoil(path.read_bytes()))
    with pytest.raises(StudyError, match=said):
        append(path, records([1], first=9))
    assert path.read_bytes() == bad


def test_a_newer_format_is_refused(path):
    rows(path, "PRAGMA user_version = 99")
    with pytest.raises(NewerStudyError, match="has format 99"):
        append(path)


def test_two_do_not_write_at_once(path):
    with locked(path.with_name(".history.db.lock"), ""), pytest.raises(StudyError, match="being written"):
        append(path)
