"""`git: A..B`, on real repositories."""

import shutil
from collections import Counter

import pytest

from roofsweep.driver.preview import describe
from roofsweep.driver.prune import unnamed
from roofsweep.errors import SweepError
from tests.support.history import SWEEP, culprit, make_history
from tests.support.screens import shown

HARNESS = "import subprocess, kernel\nsubprocess.run(['{}/program.sh', 'k', str(kernel.US)])"


def commit(project, **files):
    for name, text in files.items():
        project.write(name.replace("_", "."), text)
    project.git("add", *(name.replace("_", ".") for name in files))
    project.git("commit", "--message=Edit")


def times(project):
    return [round(us) for (us,) in project.query("SELECT total_ns / 1000 FROM kernels")]


def test_a_range_measures_each_program_once_and_names_the_culprit(project):
    commits = make_history(project, sweep=SWEEP + "git: main~10..main")
    assert "The builds go first" in "\n".join(describe(project.plan(), (), None))
    assert not project.results.exists()
    study = project.measure()
    assert project.executions() == {own.program: 3 for own in commits if own.kind != "broken"}
    assert [variant.declared.commit for variant in study.variants.values()] == [own.hash for own in commits]
    assert [variant.failure.stage for variant in study.variants.values() if variant.failure] == ["build"]
    assert f"{culprit(commits).hash[:7]} '{culprit(commits).subject}': 1.35x slower" in " ".join(shown(study))
    assert study.settings.warnings == ()
    assert set(project.query("SELECT dirty, \"commit\" FROM runs WHERE status = 'ok'")) == {
        (0, own.hash) for own in commits if own.kind not in ("broken", "comment")
    }

    project.edit("main~10", "main~2")
    for folder in ("checkouts", "builds"):
        shutil.rmtree(project.results / folder)
    assert Counter(folder.parent.name for folder in unnamed(project.plan()))["runs"] < len(project.plan().stored)
    project.measure()
    assert (project.executions(), len(list(project.results.glob("checkouts/*")))) == ({}, 3)
    assert project.prepare().jobs == []


def test_commits_without_a_build_differ_by_what_they_name_and_list(project):
    project.git("init", "--initial-branch=main")
    commit(project, run_sh='exec "$1/program.sh" k "$(cat us.txt)"', us_txt="100")
    commit(project, notes_md="no change")
    commit(project, us_txt="900")
    project.write("sweep.yaml", "profiler: trace\nrun: sh run.sh {sweep_dir}\ngit: main~2..\nrepeats: 1")
    project.measure()
    assert (project.executions(), sorted(times(project))) == ({"k": 2}, [100, 100, 900])


def test_todays_harness_measures_an_old_revision_or_says_that_it_does_not(project):
    project.git("init", "--initial-branch=main")
    for us in (100, 900):
        commit(project, kernel_py=f"US = {us}")
    project.write("bench.py", HARNESS.format(project.folder))
    project.write("sweep.yaml", "profiler: trace\nrun: python3 -B bench.py\ngit: main~1..main\nrepeats: 1")
    assert "bench.py is missing from 2 commits" in project.plan().settings.warnings[0]
    project.edit("bench.py", "{sweep_dir}/bench.py")
    reasons = [variant.failure.reason for variant in project.measure().variants.values()]
    assert ["kernel.py from the working tree" in reason for reason in reasons] == [True, True]
    project.write("bench/run.py", HARNESS.format(project.folder))
    project.edit("bench.py", "bench/run.py\nenv: {PYTHONPATH: .}")
    project.measure()
    assert sorted(times(project)) == [100, 900]
    project.folder = project.folder.rename(project.folder.with_name("moved"))
    assert project.prepare().jobs == []


def test_a_run_of_the_working_tree_records_its_commit_and_whether_it_had_edits(project):
    (first,) = make_history(project, story=())
    project.edit("Draft", "Sketch", "kernel.c")
    project.measure()
    assert project.query('SELECT DISTINCT "commit", dirty FROM runs') == [(first.hash, 1)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("git: main..main~1", "Name the older one first"),
        ("git: main~1...main", "with two dots"),
        ("git: main~9..main", "'main~9' is not a commit"),
        ("git: main~1..main\nmatrix: {commit: [1]}", "Rename the one in the matrix"),
    ],
)
def test_mistakes_in_a_range(project, keys, message):
    make_history(project, story=("edit",), sweep=SWEEP + keys)
    with pytest.raises(SweepError, match=rf"sweep.yaml:6: git: .*{message}"):
        project.plan()
