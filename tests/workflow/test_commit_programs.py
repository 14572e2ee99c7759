"""Commits that differ never share their runs, and today's code is never timed as a revision's."""

import pytest

from roofsweep.errors import SweepError
from tests.support.needs import program

RANGE = "profiler: trace\ngit: main~1..main\nrepeats: 1\n"
MAIN = """
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
%s
static int number_in(const char *name) { int us = 0; fscanf(fopen(name, "r"), "#define US %%d", &us); return us; }
int main(void) {
    fprintf(fopen(getenv("EXECUTIONS"), "a"), "k -\\n");
    FILE *trace = fopen(getenv("ROOFSWEEP_TRACE"), "w");
    fprintf(trace, "[{\\"ph\\": \\"X\\", \\"cat\\": \\"kernel\\", \\"name\\": \\"k\\", \\"ts\\": 0, ");
    fprintf(trace, "\\"dur\\": %%d}]", %s);
}
"""
INTO = "sources: [main.c]\nbuild: cc main.c -o {build_dir}/main\nrun: '{build_dir}/main'\n"
LIBRARY = "cc -shared -fPIC us.c -o libus.so"
DEFINE, FUNCTION = "#define US %d", "int us(void) { return %d; }"


def history(project, sweep, files, name, texts):
    """A commit for each text of the file `name`."""
    program("cc")
    project.git("init", "--initial-branch=main")
    for own, text in {"sweep.yaml": RANGE + sweep, **files}.items():
        project.write(own, text)
    for text in texts:
        project.write(name, text)
        project.git("add", ".")
        project.git("commit", "--message=Edit")


def times(project):
    return sorted(round(us) for (us,) in project.query("SELECT total_ns / 1000 FROM kernels"))


@pytest.mark.parametrize(
    ("sweep", "files", "name", "text"),
    [
        pytest.param(INTO, {"main.c": MAIN % ("", 'number_in("us.dat")')}, "us.dat", DEFINE, id="data"),
        pytest.param(
            INTO, {"main.c": MAIN % ('#include "k.cuh"', 'number_in("k.cuh")')}, "k.cuh", DEFINE, id="compiled twice"
        ),
        pytest.param(
            f"sources: [us.c]\nbuild: {LIBRARY}; cc main.c -o {{build_dir}}/main -ldl\nrun: '{{build_dir}}/main'",
            {"main.c": MAIN % ("", '((int (*)(void))dlsym(dlopen("./libus.so", RTLD_NOW), "us"))()')},
            "us.c",
            FUNCTION,
            id="a library made in place",
        ),
        pytest.param(
            "sources: [main.c]\nbuild: cc main.c -o main\nrun: python3 -IS bench.py",
            {"main.c": MAIN % ('#include "us.h"', "US"), "bench.py": "import os; os.system('./main')"},
            "us.h",
            DEFINE,
            id="a program that Python starts",
        ),
    ],
)
def test_commits_that_differ_have_runs_of_their_own(project, sweep, files, name, text):
    history(project, sweep, files, name, [text % 100, text % 900])
    project.measure().close()
    assert times(project) == [100, 900]


def test_comments_prose_outputs_and_unwatched_files_cost_no_run(project):
    sweep = "sources: [main.c]\nbuild: cc -g -c main.c; cc main.o -o main\nrun: sh -c './main; date +%N >out.txt'\n"
    history(project, sweep + "unwatched: [tests/*]", {}, "main.c", [MAIN % ("", 100)])
    for name in ("README.md", "tests/new.py"):
        project.write(name, "new")
    history(project, sweep + "unwatched: [tests/*] # again", {}, "main.c", [MAIN % ("/* A\nnote. */", 100)])
    project.measure().close()
    assert (project.executions(), project.prepare().jobs) == ({"k": 1}, [])


@pytest.mark.parametrize(
    ("sweep", "files", "name", "text"),
    [
        pytest.param(
            INTO.replace("cc main.c", "cc -I. {sweep_dir}/main.c"),
            {"main.c": MAIN % ('#include "us.h"', "US")},
            "us.h",
            DEFINE,
            id="a header",
        ),
        pytest.param(
            "run: sh {sweep_dir}/bench.sh",
            {"bench.sh": 'cd "$(dirname "$0")"; sh kernel.sh'},
            "kernel.sh",
            "./program.sh k %d",
            id="a script that finds itself",
        ),
        pytest.param(
            "run: python3 -B bench.py\nenv: {PYTHONPATH: '{sweep_dir}/src'}",
            {"bench.py": "import os, util, us; os.system(f'./program.sh k {us.US}')", "util.py": ""},
            "src/us.py",
            "US = %d",
            id="an editable install",
        ),
    ],
)
def test_todays_code_does_not_pass_for_an_old_commits(project, sweep, files, name, text):
    history(project, sweep, files, name, [text % 100, text % 900])
    with project.measure() as study:
        old, new = study.variants.values()
        assert f"It takes {name} from the working tree" in old.failure.reason
    assert (new.failure, times(project)) == (None, [900])


def test_todays_files_serve_where_they_are_listed(project):
    sweep = "run: sh {sweep_dir}/bench/run.sh\nsources: ['{sweep_dir}/bench']"
    files = {"bench/run.sh": '. "$(dirname "$0")/name.sh"; ./program.sh $name $(cat us)', "bench/name.sh": "name=old"}
    history(project, sweep, files, "us", ["100", "900"])
    project.write("bench/name.sh", "name=new")
    project.measure().close()
    assert (project.executions(), times(project)) == ({"new": 2}, [100, 900])


def test_a_build_of_the_working_tree_is_refused(project):
    history(project, "sources: [us]\nbuild: make -C {sweep_dir}\nrun: ./main", {}, "us", "12")
    with pytest.raises(SweepError, match="build the working tree for every revision"):
        project.plan()


def test_an_installed_copy_does_not_pass_for_an_old_commit(project):
    sweep = "run: python3 -B bench.py\nenv: {PYTHONPATH: '{sweep_dir}/../site-packages'}"
    project.write("../site-packages/ours/us.py", "US = 900")
    bench = "import os; from ours import us; os.system(f'./program.sh k {us.US}')"
    history(project, sweep, {"bench.py": bench}, "src/ours/us.py", ["US = 100", "US = 900"])
    with project.measure() as study:
        assert "imported the installed ours/us.py" in next(iter(study.variants.values())).failure.reason
    assert times(project) == [900]


def test_commits_that_build_into_one_place_are_refused(project):
    sweep = "sources: [main.c]\nbuild: cc main.c -o ../main\nrun: ../main"
    history(project, sweep, {}, "main.c", [MAIN % ("", 100), MAIN % ("", 900)])
    with pytest.raises(SweepError, match="the same program would be timed for every commit"):
        project.measure()
    assert project.executions() == {}


def test_a_kernel_that_is_taken_for_the_harness_gets_a_warning(project):
    history(project, "run: sh {sweep_dir}/kernel.sh", {}, "kernel.sh", ["./program.sh k 100", "./program.sh k 900"])
    (warning,) = project.plan().settings.warnings
    assert warning.startswith("kernel.sh changes along the range, but every commit gets the working tree's")
    project.edit("repeats: 1", "unwatched: [kernel.sh]")
    assert not project.plan().settings.warnings
