import pytest

from roofsweep.errors import SweepError
from roofsweep.study.planner import make_plan
from tests.support.needs import program

SWEEP = """
profiler: trace
sources: [kernel.sh, program.sh]
build: cp kernel.sh {build_dir}/
run: sh {build_dir}/kernel.sh
workloads:
  before: {git: main}
  after: {}
repeats: 3
compare: {gate: true}
"""


@pytest.fixture
def repository(project):
    """Two commits: main, and a branch on which the kernel is slower."""
    program("git")
    project.write("sweep.yaml", SWEEP)
    project.write("kernel.sh", "./program.sh old 1000")
    project.write(".gitignore", "results/\n.snakemake/")
    project.git("init", "--initial-branch=main")
    project.git("add", ".")
    project.git("commit", "--message=Add the kernel")
    project.git("switch", "--create", "work")
    project.write("kernel.sh", "./program.sh new 1200")
    project.git("commit", "--all", "--message=Slow it down")
    return project


def test_a_regression_closes_the_gate_on_every_run_until_it_is_cured(repository):
    done = repository.roofsweep("run", "sweep.yaml", status=3)
    assert repository.order() == ["old", "new"] * 3
    assert "slower" in done.stdout
    assert all((repository.results / name).exists() for name in ("report.html", "comparison.png", "summary.md"))
    repository.roofsweep("run", "sweep.yaml", status=3)
    repository.run(status=3)
    repository.roofsweep("compare", "results/sweep", "before", "after", "--gate", status=3)
    assert repository.executions() == {}
    repository.write("kernel.sh", "./program.sh cured 1000")  # not committed
    repository.run()
    assert repository.order() == ["old", "cured"] * 3
    assert repository.git("status", "--short") == "M kernel.sh"
    assert repository.git("worktree", "list").count("\n") == 0


def test_a_branch_is_measured_again_only_when_it_has_moved(repository):
    repository.edit("gate: true", "gate: false")
    repository.measure()
    repository.executions()
    repository.git("commit", "--all", "--message=Open the gate")
    repository.measure()
    assert repository.executions() == {}
    repository.git("branch", "--force", "main", "work")
    study = repository.measure()
    assert repository.executions() == {"new": 3}
    assert study.variant("before").declared.commit == repository.git("rev-parse", "main")


def test_a_sweep_file_in_a_subfolder_runs_in_that_folder_of_the_checkout(repository):
    repository.write("bench/sweep.yaml", "profiler: trace\nrun: ../program.sh a 1\ngit: main")
    plan = make_plan(repository.folder / "bench" / "sweep.yaml", results=repository.folder / "results")
    commit = repository.git("rev-parse", "main")
    assert {task.site.cwd for task in plan.tasks.values()} == {f"{repository.results}/checkouts/{commit[:16]}/bench"}


def test_a_revision_that_is_not_there_names_its_line(repository):
    repository.edit("git: main", "git: mian")
    with pytest.raises(SweepError, match=r"sweep.yaml:6: git: 'mian' is not a commit"):
        repository.plan()


def test_a_revision_cannot_run_the_working_trees_script(repository):
    repository.edit("sh {build_dir}/kernel.sh", f"sh '{repository.folder}/kernel.sh'")
    with pytest.raises(SweepError, match="is in the working tree"):
        repository.plan()
