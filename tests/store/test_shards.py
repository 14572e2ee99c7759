"""A run is read once, and what is kept of it takes about the room that it takes in the database."""

import json
import shutil
from pathlib import Path

import pytest

from roofsweep.driver import steps
from roofsweep.driver.preparation import Preparation
from roofsweep.profilers.trace import read as trace
from roofsweep.store.fill import cache, shards
from roofsweep.store.read import Study

SWEEP = "profiler: trace\nrun: ./program.sh {{n}}\nmatrix: {{n: {points}}}\nrepeats: {repeats}\n{more}"
RESULT = {
    "command": "program",
    "tool_version": None,
    "conditions": {},
    "host": "node",
    "started": "2026-01-01T00:00:00",
}


def write_trace(path, us, launches=2):
    events = [{"ph": "X", "cat": "kernel", "name": "work", "ts": at, "dur": us} for at in range(launches)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"traceEvents": events}))


def stored(project, points, repeats=1, more="", launches=2):
    """An attempt whose runs are there as a job would leave them. A launch takes 100 x n + repeat microseconds."""
    project.write("sweep.yaml", SWEEP.format(points=list(points), repeats=repeats, more=more))
    preparation = Preparation(project.plan())
    for task in (task for job in preparation.jobs for task in job.tasks):
        folder = project.results / task.folder
        write_trace(folder / "report" / "trace.json", 100 * int(task.argv[-1]) + task.repeat, launches)
        (folder / "result.json").write_text(json.dumps(RESULT))
    return preparation.attempt


def merged(attempt, workers=1):
    steps.read_runs(attempt, workers)
    steps.merge_runs(attempt)
    return attempt.study / "study.db"


def times(database):
    with Study(database) as study:
        query = "SELECT DISTINCT variant, repeat, duration_ns FROM launches JOIN runs USING (variant, run)"
        return sorted(study.db.execute(query))


def right(points, repeats):
    return sorted((f"n={n}", at, 1000.0 * (100 * n + at)) for n in points for at in range(1, repeats + 1))


def shard_bytes(project):
    return sum(path.stat().st_size for path in project.results.glob(".work/shards/*"))


@pytest.fixture
def reads(monkeypatch):
    """Gives the number of runs that were read since it was last asked."""
    folders, real = [], trace.read_run
    monkeypatch.setattr(trace, "read_run", lambda folder, *rest: folders.append(folder) or real(folder, *rest))
    return lambda: len([folders.pop() for _ in range(len(folders))])


@pytest.mark.parametrize("workers", [1, 2])
def test_many_small_variants_take_less_room_than_their_database(project, workers):
    database = merged(stored(project, range(60)), workers)
    assert times(database) == right(range(60), 1)
    assert shard_bytes(project) < database.stat().st_size


def test_so_do_many_small_reports(project):
    for n in range(40):
        write_trace(project.folder / f"{n}.json", n + 1)
    project.write("sweep.yaml", f"report: '{{n}}.json'\nmatrix: {{n: {list(range(40))}}}")
    database = merged(Preparation(project.plan()).attempt)
    assert project.query("SELECT sum(mean_ns) FROM kernels") == [(820_000,)]
    assert shard_bytes(project) < database.stat().st_size


def test_each_round_reads_only_its_own_runs_and_leaves_the_study_alone(project, reads, tmp_path):
    database = merged(stored(project, range(3)))
    before = database.read_bytes()
    (project.results / "summary.md").write_text("kept")
    assert reads() == 3
    for repeats in range(2, 9):
        attempt = stored(project, range(3), repeats)
        steps.merge_into(attempt, tmp_path / "round.db")
        assert (reads(), times(tmp_path / "round.db")) == (3, right(range(3), repeats))
        assert shard_bytes(project) <= 1.25 * (tmp_path / "round.db").stat().st_size
    assert (database.read_bytes(), attempt.read_stamp.exists()) == (before, False)
    assert (project.results / "summary.md").read_text() == "kept"


def test_a_round_keeps_the_runs_beyond_its_plan(project, reads, tmp_path):
    merged(stored(project, range(4), launches=2000))
    steps.merge_into(stored(project, [0]), tmp_path / "round.db")
    assert (times(merged(stored(project, range(4)))), reads()) == (right(range(4), 1), 4)


def test_the_database_does_not_depend_on_the_order_of_reading(project):
    for repeats in (1, 2):
        attempt = stored(project, range(3), repeats)
        with Study(merged(attempt)) as study:
            in_rounds = list(study.db.iterdump())
    shutil.rmtree(project.results / ".work" / "shards")
    with Study(merged(attempt)) as study:
        assert list(study.db.iterdump()) == in_rounds


def test_a_deleted_database_is_merged_again_with_no_reading(project, reads):
    attempt = stored(project, range(3), 2)
    merged(attempt).unlink()
    assert (times(merged(attempt)), reads()) == (right(range(3), 2), 6)


@pytest.mark.parametrize("full_pages", [8192, 40])
def test_runs_that_left_the_plan_give_their_room_back(project, reads, monkeypatch, full_pages):
    monkeypatch.setattr(cache, "_FULL_PAGES", full_pages)
    merged(stored(project, range(8), launches=2000))
    for _ in range(2):
        database = merged(stored(project, [1, 6]))
        assert times(database) == right([1, 6], 1)
        assert shard_bytes(project) <= 1.25 * database.stat().st_size
    assert reads() == 8


def test_other_kernels_or_other_code_read_again(project, reads, monkeypatch):
    merged(stored(project, range(3)))
    attempt = stored(project, range(3), more="kernels: {skip: 1}")
    merged(attempt)
    assert (reads(), project.query("SELECT DISTINCT launches FROM kernels")) == (6, [(1,)])
    earlier = set(project.results.glob(".work/shards/*"))
    monkeypatch.setattr(shards, "code_digest", lambda *_: "later")
    steps.read_runs(attempt, 1)
    assert (reads(), list(filter(Path.exists, earlier))) == (3, [])


@pytest.mark.parametrize("kept_bytes", [0, 5000])
def test_a_damaged_shard_is_read_again(project, reads, kept_bytes):
    attempt = stored(project, range(3))
    merged(attempt)
    (shard,) = project.results.glob(".work/shards/*")
    shard.write_bytes(shard.read_bytes()[:kept_bytes])
    assert (times(merged(attempt)), reads()) == (right(range(3), 1), 6)


@pytest.mark.parametrize("damaged", ["result.json", "report/trace.json"])
def test_a_damaged_run_is_counted_among_runs_that_were_read_before(project, damaged):
    merged(stored(project, range(2)))
    attempt = stored(project, range(3))
    (path,) = project.results.glob(f"runs/n=2-*/{damaged}")
    path.write_text("{")
    steps.read_runs(attempt, 1)
    assert attempt.read_stamp.read_text() == "1"


def test_an_interrupted_reading_keeps_what_it_has_read(project, reads, monkeypatch):
    attempt, counting = stored(project, range(3)), trace.read_run

    def interrupted(folder, *rest):
        if folder.parent.name.startswith("n=2"):
            raise KeyboardInterrupt
        return counting(folder, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(trace, "read_run", interrupted)
        steps.read_runs(attempt, 1)
    assert (times(merged(attempt)), reads()) == (right(range(3), 1), 3)
