"""`call` in the sweep file, and its harness. tests/workflow/test_python.py runs it with the real PyTorch."""

import ast
import os
import subprocess
import sys

import pytest

from roofsweep.errors import SweepError
from roofsweep.study.call import command
from tests.support.needs import ROOT, program

SWEEP = "profiler: torch\ncall: bench.py:work\nmatrix: {n: [1]}\nrepeats: 1\n"
BENCH = "def work(n):\n    return lambda: print('call')\n"
ROCTX = """
#include <stdio.h>
int roctxRangePushA(const char *name) { printf("push %s\\n", name); return fflush(stdout); }
int roctxRangePop(void) { puts("pop"); return fflush(stdout); }
"""


@pytest.fixture
def plan(project):
    def planned(sweep=SWEEP, bench=BENCH):
        project.write("sweep.yaml", sweep)
        project.write("bench.py", bench)
        return project.plan()

    return planned


def execute(plan, **env):
    [task] = plan.tasks.values()
    argv = [sys.executable, "-u", *task.argv[1:]]
    return subprocess.run(argv, cwd=task.site.cwd, env=os.environ | env, capture_output=True, text=True)


def test_parameters_arrive_as_typed_keywords(plan):
    matrix = (
        """{n: 1e3, x: 0.5, on: true, off: False, word: "true", digits: "7", text: a=b c, dims: [[2, "3", false]]}"""
    )
    bench = "def work(**given):\n    print(given)\n    return int\nif __name__ == '__main__':\n    print('main')"
    done = execute(plan(SWEEP.replace("{n: [1]}", matrix), bench))
    typed = {"digits": "7", "dims": [2, "3", False], "n": 1000, "off": False, "on": True, "text": "a=b c"}
    assert done.stdout == f"{typed | {'word': 'true', 'x': 0.5}}\n"


def test_the_warm_up_comes_before_the_range_and_the_launches_inside_it(plan, project, tmp_path):
    project.write("nvtx.py", "def push_range(name): print('push', name)\ndef pop_range(): print('pop')")
    (tmp_path / "lib").mkdir()
    build = [program("cc"), "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "lib/librocprofiler-sdk-roctx.so"]
    subprocess.run(build, input=ROCTX, text=True, check=True)
    sweep = SWEEP.replace("bench.py:work", "{function: bench.py:work, warmup: 2, launches: 3}")
    done = execute(plan(sweep), ROCM_PATH=str(tmp_path))
    assert done.stdout.splitlines() == ["call"] * 2 + ["push roofsweep_call"] * 2 + ["call"] * 3 + ["pop"] * 2


@pytest.mark.parametrize(
    ("bench", "message"),
    [
        ("def other(n): pass", "bench.py has no function 'work'"),
        ("work = lambda size=1: int", "unexpected keyword argument 'n'"),
        ("def work(n, m): pass", "missing a required argument: 'm'"),
        ("def work(n): pass", "returned NoneType, which cannot be called"),
    ],
)
def test_a_function_that_does_not_fit_says_so_without_a_traceback(plan, bench, message):
    done = execute(plan(bench=bench))
    assert (done.returncode, message in done.stderr, len(done.stderr.splitlines())) == (1, True, 1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{n: [1]}", "{nn: [1]}", r":2: call: work\(\) has no parameter 'nn'"),
        ("bench.py:", "bnch.py:", "matches no file.*Did you mean 'bench.py'"),
        (":work", "", "does not name a function"),
        ("bench.py:work", "{launches: 3}", "does not name a function"),
        ("bench.py:work", "{function: bench.py:work, lanches: 3}", "Did you mean 'launches'"),
        ("bench.py:work", "{function: bench.py:work, warmup: 0}", "greater than or equal to 1"),
        ("repeats: 1", "run: ./program.sh", "takes the place of `run`"),
        ("torch", "trace", "Use `torch`"),
        ("torch", "advisor", "would count the set-up and the warm-up"),
        ("torch", "ncu\ntimer: wall", "wall cannot be confined to a range"),
        ("torch\ncall: bench.py:work", "wall\nrun: sleep {n}\nkernels: {skip: 1}", "cannot select kernels"),
        ("repeats: 1", "kernels: {range: inner}", ":4: kernels: the warm-up.*`skip_ranges`: 3"),
    ],
)
def test_mistakes_are_found_before_anything_runs(plan, old, new, message):
    with pytest.raises(SweepError, match=message):
        plan(SWEEP.replace(old, new))


def test_the_selection_is_confined_unless_it_names_a_range_and_skips_its_warm_up(plan):
    assert plan(SWEEP + "kernels: {include: k}").variants[0].kernels == {"include": "k", "range": "roofsweep_call"}
    assert plan(SWEEP + "kernels: {range: a, skip_ranges: 3}").variants[0].kernels == {"range": "a", "skip_ranges": 3}


def test_a_workload_may_replace_call_with_run_or_name_only_the_function(plan):
    workloads = "workloads: {a: {run: ./program.sh}, b: {call: bench.py:work}}"
    found = plan(SWEEP.replace("bench.py:work", "{python: python3 -O}") + workloads)
    assert [task.argv[:2] for task in found.tasks.values()] == [["./program.sh"], ["python3", "-O"]]
    assert [variant.kernels for variant in found.variants] == [{}, {"range": "roofsweep_call"}]


def test_the_file_is_in_the_identity_and_the_harness_is_not(plan, tmp_path, monkeypatch):
    [first] = plan().tasks
    edited = [plan(bench=BENCH + "# edited"), plan(SWEEP.replace("[1]", '["1"]'))]
    edited += [plan(SWEEP.replace("bench.py:work", "{function: bench.py:work, launches: 2}"))]
    assert len({first, *(own for one in edited for own in one.tasks)}) == 4
    (tmp_path / "harness.py").write_text("# another release's")
    monkeypatch.setattr(command, "HARNESS", str(tmp_path / "harness.py"))
    [moved] = plan().tasks.values()
    assert (moved.id, moved.argv[1]) == (first, command.HARNESS)


@pytest.mark.parametrize("file", ["study/call/harness.py", "profilers/torch/bootstrap.py"])
def test_what_runs_in_the_users_python_stands_alone_and_keeps_to_python_3_9(file):
    module = ast.parse((ROOT / "src/roofsweep" / file).read_text(), feature_version=(3, 9))
    imported = {node.module for node in ast.walk(module) if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in ast.walk(module) if isinstance(node, ast.Import) for alias in node.names}
    assert {name.partition(".")[0] for name in imported} <= sys.stdlib_module_names


@pytest.mark.parametrize(
    ("head", "gets"),
    [
        ("def work(n, twice):", "['n', 'twice']"),
        ("def work(n):", "['n']"),
        ("import functools\n@functools.cache\ndef work(n, twice):", "['n', 'twice']"),
        ("import functools\n@functools.cache\ndef work(n):", "['n']"),
    ],
)
def test_a_function_gets_the_derived_values_that_it_names(plan, head, gets):
    planned = plan(f"{SWEEP}\nderived: {{twice: 2 * n}}", f"{head}\n    print(sorted(locals()))\n    return int")
    assert execute(planned).stdout == f"{gets}\n"


def test_a_derived_value_that_the_function_does_not_name_measures_nothing_again(plan):
    assert plan(f"{SWEEP}\nderived: {{twice: 2 * n}}").tasks.keys() == plan().tasks.keys()
