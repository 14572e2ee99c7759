"""A result is measured again when something that it really depended on has changed, and at no other time."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import roofsweep
from roofsweep.driver.news import age
from roofsweep.driver.preview import describe
from roofsweep.errors import SweepError
from roofsweep.fingerprint import variables
from roofsweep.fingerprint.commands import Named
from roofsweep.fingerprint.digests import content_digest
from roofsweep.fingerprint.headers import names_in_rules
from roofsweep.fingerprint.places import Places
from tests.support.needs import program

INPUTS = Path(__file__).parents[1] / "cases" / "stale.sh"
TIMES = "SELECT variant, total_ns / 1000 FROM kernels"
C_PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
#include "tune.h"
int main(void) {
    fputs("k\\n", fopen(getenv("EXECUTIONS"), "a"));
    FILE *trace = fopen(getenv("ROOFSWEEP_TRACE"), "w");
    fprintf(trace, "[{\\"ph\\":\\"X\\",\\"cat\\":\\"kernel\\",\\"name\\":\\"k\\",\\"ts\\":1,\\"dur\\":%d}]", US);
}
"""
COMPILED = "profiler: trace\nsources: src/k.c\nbuild: cc -g src/k.c -o {build_dir}/k\nrun: '{build_dir}/k'\nrepeats: 2"
READS_DATA = "profiler: trace\nrun: sh reads.sh data.txt\nrepeats: 3"


def times(project):
    return {variant: round(us) for variant, us in project.query(TIMES)}


def edit_results(project, change):
    for path in [*project.results.glob("runs/*/result.json"), *project.results.glob("builds/*/.roofsweep-built")]:
        path.write_text(json.dumps(change(json.loads(path.read_text()))))


def as_first_release(result):
    return {key: value for key, value in result.items() if key not in ("fingerprint", "finished")}


@pytest.fixture
def compiled(project):
    program("cc")
    project.write("src/k.c", C_PROGRAM)
    project.write("src/tune.h", "#define US 100")
    project.write("sweep.yaml", COMPILED)
    return project


@pytest.fixture
def reading(project):
    project.write("reads.sh", 'exec ./program.sh a "$(cat "$1")"')
    project.write("data.txt", "100")
    project.write("sweep.yaml", READS_DATA)
    return project


def test_sixteen_kinds_of_input_are_noticed_and_nothing_else_is(project, monkeypatch):
    program("cc")
    program("make")
    path = os.environ["PATH"]

    def write_study(us):
        subprocess.run(["bash", INPUTS, project.folder, str(us)], check=True)
        project.edit("study: s", "study: sweep")
        monkeypatch.setenv("PATH", f"{project.folder}/venv{us}/bin:{project.folder}/bin:{path}")
        for name, value in {"OMP_NUM_THREADS": us, "CFLAGS": f"-DUS={us}", "PYTHONDONTWRITEBYTECODE": 1}.items():
            monkeypatch.setenv(name, str(value))

    write_study(100)
    project.measure()
    assert list(times(project).values()) == [100] * 16
    write_study(100)
    assert project.prepare().jobs == []
    write_study(900)
    project.measure()
    assert list(times(project).values()) == [900] * 16
    said = "\n".join(project.news)
    named = ("bin/mycc", "tune.h", "libus.so", "Makefile", "$CFLAGS", "pkg/bench.py", "helper.py", "'python3' on PATH")
    assert [name for name in (*named, "data.txt", "$OMP_NUM_THREADS", "bin/tool", ".cfg/v") if name not in said] == []

    project.folder = project.folder.rename(project.folder.with_name("moved"))
    monkeypatch.setenv("PATH", f"{project.folder}/venv900/bin:/new/shell:{project.folder}/bin:{path}")
    for name in ("SSH_TTY", "CUDA_VISIBLE_DEVICES", "SLURM_JOB_ID", "EDITOR"):
        monkeypatch.setenv(name, "7")
    monkeypatch.setattr("socket.gethostname", lambda: "another-node")
    assert project.prepare().jobs == []


def test_a_header_counts_only_if_it_changes_the_program_and_undoing_an_edit_is_free(compiled):
    compiled.measure()
    compiled.write("src/tune.h", "// a comment\n#define US 100")
    assert "Changed: src/tune.h. So sweep is built again" in "\n".join(describe(compiled.plan(), (), None))
    compiled.measure()
    assert compiled.executions() == {"k": 2}
    assert compiled.prepare().jobs == []
    compiled.write("src/tune.h", "#define US 900")
    assert "[3/3] sweep: timing run 2 ok" in compiled.run().stderr
    assert (compiled.executions(), times(compiled)) == ({"k": 2}, {"sweep": 900})
    compiled.write("src/tune.h", "#define US 100")
    compiled.measure()
    assert (compiled.executions(), times(compiled)) == ({}, {"sweep": 100})


def test_a_header_is_noticed_after_the_builds_were_deleted(compiled):
    compiled.measure()
    shutil.rmtree(compiled.results / "builds")
    compiled.write("src/tune.h", "#define US 900")
    compiled.measure()
    assert times(compiled) == {"sweep": 900}


@pytest.mark.parametrize(
    ("tool", "build"),
    [
        ("make", "make -C src && cp src/k {build_dir}"),
        ("cmake", "cmake -S src -B {build_dir}; cmake --build {build_dir}"),
        (
            "nvcc",
            "nvcc -x cu -c src/k.c -o {build_dir}/k.o; nvcc {build_dir}/k.o -o {build_dir}/k",
        ),
    ],
)
def test_headers_are_seen_through_build_tools(compiled, tool, build):
    program(tool)
    program("make")  # which cmake drives
    compiled.write("src/Makefile", "k: k.c")
    compiled.write("src/CMakeLists.txt", "cmake_minimum_required(VERSION 3.16)\nproject(k C)\nadd_executable(k k.c)")
    compiled.edit("cc -g src/k.c -o {build_dir}/k", build)
    compiled.measure()
    assert compiled.prepare().jobs == []
    compiled.write("src/tune.h", "#define US 900")
    assert list(compiled.prepare().pending.freshness.stale.values()) == [["src/tune.h"]] * 3


@pytest.mark.parametrize("stored_by_first_release", [False, True])
@pytest.mark.parametrize(("us", "executions"), [(100, 2), (900, 5)])
def test_two_programs_are_never_pooled(compiled, us, executions, stored_by_first_release):
    """The build learns its number in a way that no fingerprint sees."""
    compiled.write("src/tune.h", "")
    compiled.write("unseen", "100")
    compiled.edit("cc -g", "cc -DUS=$(cat un$(echo seen))")
    compiled.edit("repeats: 2", "repeats: 3")
    compiled.measure()
    compiled.executions()
    compiled.write("unseen", str(us))
    if stored_by_first_release:
        edit_results(compiled, as_first_release)
        assert compiled.prepare().jobs == []
    else:
        shutil.rmtree(compiled.results / "builds")
    compiled.edit("repeats: 3", "repeats: 5")
    compiled.measure()
    assert compiled.executions() == {"k": executions}
    assert (compiled.query("SELECT runs FROM variants"), times(compiled)) == ([(5,)], {"sweep": us})


def test_an_input_edited_while_the_study_runs_splits_no_variant(reading):
    reading.write("a.do", '[ "$(wc -l <"$EXECUTIONS")" = 2 ] && echo 900 >data.txt')
    reading.measure()
    assert (reading.executions(), times(reading)) == ({"a": 5}, {"sweep": 900})
    assert reading.prepare().jobs == []


def test_a_file_that_the_run_writes_is_no_input(reading):
    reading.edit("data.txt", "data.txt --log=out.txt")
    reading.write("a.do", "date +%N >>out.txt")
    reading.measure()
    reading.write("out.txt", "")
    reading.measure()
    assert reading.executions() == {"a": 3}


@pytest.mark.parametrize(("command", "stale"), [("sh reads.sh data.txt", 0), ("python3 reads.py", 1)])
def test_pythons_path_counts_only_where_python_runs(reading, monkeypatch, command, stale):
    reading.write("reads.py", "import os; os.system('./program.sh a 1')")
    reading.write("sweep.yaml", f"profiler: trace\nrun: {command}\nrepeats: 1")
    reading.measure()
    monkeypatch.setenv("PYTHONPATH", str(Path(roofsweep.__file__).parents[1]))
    assert reading.prepare().jobs == []
    monkeypatch.setenv("PYTHONPATH", "/elsewhere")
    assert len(reading.prepare().jobs) == stale


def test_the_clock_times_no_hook_and_modules_and_packages_still_count(project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.folder / "venv"], check=True)
    (site,) = project.folder.glob("venv/lib/*/site-packages")
    project.write(site / "fast/__init__.py", "")
    (site / "fast-1.0.dist-info").mkdir()
    project.write("helper.py", "import fast")
    project.write("main.py", "import helper, os\nassert 'imports' not in os.environ.get('PYTHONPATH', '')")
    project.write("sweep.yaml", "profiler: wall\nrun: venv/bin/python -B main.py\nrepeats: 1")
    assert not project.measure().variant("sweep").failure
    assert project.prepare().jobs == []
    project.write("helper.py", "import fast  # edited")
    (site / "fast-1.0.dist-info").rename(site / "fast-2.0.dist-info")
    (changed,) = project.prepare().pending.freshness.stale.values()
    assert sorted(changed) == ["helper.py", "the package fast (1.0 to 2.0)"]


def test_unwatched_names_measure_nothing_again(reading, monkeypatch):
    reading.measure()
    reading.write("data.txt", "900")
    monkeypatch.setenv("CUDA_LAUNCH_BLOCKING", "1")
    assert set(map(tuple, reading.prepare().pending.freshness.stale.values())) == {
        ("data.txt", "$CUDA_LAUNCH_BLOCKING")
    }
    reading.edit("repeats: 3", "repeats: 3\nunwatched: ['*.txt', CUDA_LAUNCH_BLOCKING]")
    reading.measure()
    assert reading.executions() == {"a": 3}


def test_a_variable_that_the_source_reads_counts_and_only_its_hash_is_stored(compiled, monkeypatch):
    compiled.write("src/tune.h", '#define US atoi(getenv("STEPS"))')
    compiled.edit("src/k.c\n", "src\n")
    for value in ("100 planted-value", "900"):
        monkeypatch.setenv("STEPS", value)
        compiled.measure()
    assert times(compiled) == {"sweep": 900}
    assert not any(b"planted-value" in path.read_bytes() for path in compiled.results.rglob("*") if path.is_file())


def test_a_variable_that_setup_overrides_is_no_change(reading, monkeypatch):
    reading.edit("repeats: 3", "repeats: 1\nsetup: export OMP_NUM_THREADS=4")
    reading.measure()
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    assert reading.prepare().jobs == []
    monkeypatch.setenv("OMP_PROC_BIND", "true")
    assert list(reading.prepare().pending.freshness.stale.values()) == [["$OMP_PROC_BIND"]]


def test_what_only_a_node_has_is_not_taken_for_changed(reading, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "1")
    reading.measure()
    for path in reading.results.glob("fingerprints/*.json"):
        kind, facts, watched = json.loads(path.read_text())
        if kind == "system":
            path.write_text(json.dumps([kind, dict.fromkeys([*facts, "/usr/only/there"], "the node's"), watched]))
    edit_results(reading, lambda result: result | {"fingerprint": result["fingerprint"] | {"host": "node"}})
    assert reading.prepare().jobs == []
    reading.write("data.txt", "900")
    assert list(reading.prepare().pending.freshness.stale.values()) == [["data.txt"]] * 3


@pytest.mark.parametrize("made_by_hand", [False, True])
def test_a_builds_outputs_are_no_sources(compiled, made_by_hand):
    program("make")
    compiled.write("src/Makefile", "k: k.c\n\techo '#define US $(TILE)' >tune.h\n\tcc k.c -o k")
    (compiled.folder / "src/tune.h").unlink()
    if made_by_hand:
        subprocess.run(["make", "-C", "src", "TILE=1"], cwd=compiled.folder, check=True)
    compiled.edit("src/k.c\n", "[src]\nmatrix: {tile: [8, 16]}\n")
    compiled.edit("cc -g src/k.c -o {build_dir}/k", "make -C src TILE={tile}; cp src/k {build_dir}/k")
    compiled.measure()
    assert (compiled.executions(), times(compiled)) == ({"k": 4}, {"tile=8": 8, "tile=16": 16})
    compiled.edit("[8, 16]", "[8, 16, 32]")
    compiled.measure()
    assert (compiled.executions(), times(compiled)["tile=32"]) == ({"k": 2}, 32)
    compiled.edit("k.c -o", "-O1 k.c -o", "src/Makefile")
    compiled.measure()
    assert (compiled.executions(), compiled.news[0].split(". ")[0]) == ({"k": 6}, "Changed: src/Makefile")


@pytest.mark.parametrize("command", ["tool a 1000", "env A=1 tool a 1000"])
def test_a_shell_without_the_program_changes_nothing(project, monkeypatch, command):
    project.write("sweep.yaml", f"profiler: trace\nrun: {command}\nrepeats: 1")
    (project.folder / "bin").mkdir()
    shutil.copy(project.folder / "program.sh", project.folder / "bin" / "tool")
    with monkeypatch.context() as shell:
        shell.setenv("PATH", f"{project.folder}/bin:{os.environ['PATH']}")
        project.measure()
    project.edit("repeats: 1", "repeats: 2")
    with pytest.raises(SweepError, match="'tool' is not on PATH in this shell"):
        project.prepare()
    assert "'tool' is not on PATH" in project.roofsweep("prune", "sweep.yaml", "--yes", status=2).stderr
    assert project.query("SELECT status, runs FROM variants") == [("ok", 1)]


def test_an_edit_is_named_and_keeps_the_database_and_prune_will_not_leave_nothing(project):
    project.measure()
    good = (project.results / "study.db").read_bytes()
    project.edit("#!/bin/sh", "#!/bin/sh\nexit 1", "program.sh")
    assert "--force" in project.roofsweep("prune", "sweep.yaml", "--yes", status=2).stderr
    project.measure()
    assert project.news == ["Changed: program.sh. So each of name=a and name=b is measured again."]
    project.edit("exit 1", "", "program.sh")
    project.measure()
    assert (project.results / "previous.db").read_bytes() == good
    project.edit("1000", "2000")
    project.roofsweep("prune", "sweep.yaml", "--yes", "--force")
    assert [*project.results.glob("runs/*"), *project.results.glob("fingerprints/*.json")] == []


def test_an_interrupted_again_goes_on_where_it_was(project):
    project.edit("repeats: 2", "repeats: 2\nbatch: 1")
    project.measure()
    project.executions()
    cut_short = project.prepare(again=["*"])
    project.start_job(cut_short, cut_short.jobs[0]).wait()
    project.measure(again=["*"])
    assert project.executions() == {"a": 2, "b": 2}
    project.measure(again=["*"])
    assert project.executions() == {"a": 2, "b": 2}


def test_nothing_to_do_tells_the_age(project):
    project.measure()
    edit_results(project, lambda result: result | {"started": "2020-01-01T00:00:00+00:00"})
    assert age(project.prepare().pending).endswith(" days ago: --again '*' measures them afresh.")


def test_specs_do_not_grow_with_the_sources(project):
    for number in range(1000):
        project.write(f"include/header_{number}.h", str(number))
    project.edit("[a, b]", str(list(range(200))))
    project.edit("repeats: 2", "sources: include")
    project.prepare()
    assert sum(path.stat().st_size for path in project.results.rglob("*") if path.is_file()) < 2e6


def is_measured_again_only_after(project, name, text):
    project.measure()
    assert (times(project), project.prepare().jobs) == ({"sweep": 100}, [])
    project.write(name, text)
    project.measure()
    assert (times(project), project.prepare().jobs) == ({"sweep": 900}, [])


@pytest.mark.parametrize(
    ("tool", "build", "edited", "text"),
    [
        ("make", "make -f deep.mk; cp out/k {build_dir}", "src/tune.h", "#define US 900"),
        ("ninja", "ninja; cp k {build_dir}", "src/tune.h", "#define US 900"),
        ("ccache", "ccache cc -c src/k.c -o k.o; cc k.o -o {build_dir}/k", "src/tune.h", "#define US 900"),
        ("make", "make -C src CFLAGS='-isystem none -include us.h'; cp src/k {build_dir}", "src/us.c", "int us = 900;"),
        ("cc", "python3 generate.py >src/tune.h; cc src/k.c -o {build_dir}/k", "tuning.py", "US = 900 "),
        ("cc", "test -f a.h || cp src/tune.h a.h; cc -include a.h src/k.c -o {build_dir}/k", "a.h", "#define US 900"),
    ],
    ids=["deep .d files", "ninja", "ccache", "an object's source", "a generator's module", "a generated default"],
)
def test_what_a_build_reads_is_noticed(compiled, tool, build, edited, text):
    program(tool)
    compiled.write("deep.mk", "k:\n\tmkdir -p out/src\n\tcc -MMD -c src/k.c -o out/src/k.o\n\tcc out/src/k.o -o out/k")
    compiled.write(
        "build.ninja", "rule cc\n command = cc -MD $in -o k\n depfile = k.d\n deps = gcc\nbuild k: cc src/k.c\n"
    )
    compiled.write("generate.py", "import tuning\nprint('#define US', tuning.US)")
    compiled.write("tuning.py", "US = 100")
    compiled.write("source.d", "x" * 300)
    compiled.write("src/Makefile", "k: k.o us.o")
    compiled.write("src/us.h", "extern int us;\n#define US us")
    compiled.write("src/us.c", "int us = 100;")
    compiled.write("src/tune.h", "#ifndef US\n#define US 100\n#endif")
    compiled.edit("cc -g src/k.c -o {build_dir}/k", build)
    compiled.edit("repeats: 2", "repeats: 1")
    is_measured_again_only_after(compiled, edited, text)


def test_names_in_dependency_files_are_unescaped():
    rules = "k.o: a\\ b.h c\\#d.h \\\r\n e$$f.h g\u00a0h.h\r\n"
    assert names_in_rules(rules) == {"k.o:", "a b.h", "c#d.h", "e$f.h", "g\u00a0h.h"}


@pytest.mark.parametrize(
    ("run", "edited", "text"),
    [("env PYTHONPATH=lib python3 b.py", "lib/pkg/us.py", "US = 900 "), ("python3 jit.py", "k.cu", "900")],
)
def test_what_python_reads_is_noticed(project, run, edited, text):
    call = "import os\nos.system(f'./program.sh a {US}')"
    project.write("lib/pkg/__init__.py", "from .us import US")
    project.write("lib/pkg/us.py", "US = 100")
    project.write("b.py", f"from pkg import US\n{call}")
    project.write("k.cu", "100")
    project.write("jit.py", f"US = open('k.cu').read()\n{call}")
    project.write("sweep.yaml", f"profiler: trace\nrun: {run}\nrepeats: 1")
    is_measured_again_only_after(project, edited, text)


def test_a_path_may_climb_out_of_a_linked_folder(reading):
    reading.write("far/inner/any", "")
    reading.write("far/us", "100")
    (reading.folder / "link").symlink_to("far/inner")
    reading.edit("data.txt\nrepeats: 3", "link/../us\nrepeats: 1")
    is_measured_again_only_after(reading, "far/us", "900")


def test_what_a_makefile_removes_writes_or_starts_is_no_input(compiled):
    program("make")
    others = "clean:\n\t-rm -f *.ppm\nrun:\n\t./k > out.txt\n\troofsweep run sweep.yaml"
    compiled.write("Makefile", f"k:\n\tcc src/k.c -o k\n{others}")
    named = Named(compiled.folder, {"PATH": "none"}, is_build=True)
    named.add_script("rm -f src/tune.h; container --rm cc src/k.c")
    assert list(named.files) == [compiled.folder / "src/k.c"]
    compiled.write("sweep.yaml", "profiler: trace\nsources: src\nbuild: make\nrun: ./k\nrepeats: 1")
    for text in ("before", "after"):
        for name in ("image.ppm", "out.txt"):
            compiled.write(name, text)
        compiled.edit("repeats: 1", f"repeats: 1 # {text}")
        compiled.measure()
    assert compiled.executions() == {"k": 1}


def test_a_header_that_is_written_only_if_it_differs_is_an_output_in_the_end(compiled):
    compiled.edit("repeats: 2", "repeats: 1\nmatrix: {us: [8, 16]}")
    compiled.edit("cc -g", "grep -q ' {us}$' src/tune.h || echo '#define US {us}' >src/tune.h; cc")
    for _ in range(3):
        compiled.measure()
    assert (times(compiled), compiled.prepare().jobs) == ({"us=8": 8, "us=16": 16}, [])


def test_a_glob_of_very_many_files_is_passed_over(tmp_path):
    for number in range(2001):
        (tmp_path / f"{number}.jpg").touch()
    named = Named(tmp_path, {"PATH": "none"}, is_build=False)
    named.add_script("train *.jpg 200*.jpg")
    assert {path.name for path in named.files} == {"200.jpg", "2000.jpg"}


def test_a_variable_that_names_the_repository_survives_a_move(tmp_path):
    def hashed(name):
        (tmp_path / name / ".git").mkdir(parents=True)
        home = tmp_path / name / "bench"
        return variables.hashed({"PYTHONPATH": f"{tmp_path}/{name}/src"}, Places(home, home / "results/s"))

    assert hashed("here") == hashed("there")


def test_prune_keeps_the_runs_that_hold_again(reading):
    reading.edit("repeats: 3", "repeats: 1")
    for us in ("100", "900"):
        reading.write("data.txt", us)
        reading.measure()
    reading.write("data.txt", "100")
    reading.roofsweep("prune", "sweep.yaml", "--yes")
    reading.measure()
    assert (reading.executions(), times(reading)) == ({"a": 2}, {"sweep": 100})


def test_a_script_may_name_files_by_its_folder_its_variables_and_in_quotes(project):
    names = {"scripts/common.sh", "data/sizes.txt", "my table (2).txt"}
    for name in names:
        project.write(name, "")
    project.write("scripts/go.sh", 'D=data\n. "$(dirname "$0")/common.sh"\nk "$D/sizes.txt" "my table (2).txt"')
    named = Named(project.folder, {"PATH": "none"}, is_build=False)
    named.add_script("scripts/go.sh")
    assert set(named.files) == {project.folder / name for name in (*names, "scripts/go.sh")}


def test_variants_share_most_of_a_long_list_of_headers(compiled):
    for number in range(400):
        compiled.write(f"src/{number}.h", f"// {number}")
    compiled.write("src/tune.h", "".join(f'#include "{number}.h"\n' for number in range(4, 400)) + "#define US 1")
    compiled.edit("cc -g", "cc -Isrc -include {n}.h")
    compiled.edit("repeats: 2", "repeats: 1\nmatrix: {n: [0, 1, 2, 3]}")
    compiled.measure()
    assert sum(path.read_text().count('.h"') for path in compiled.results.glob("fingerprints/*.json")) < 2 * 400


def test_a_static_library_is_its_code(tmp_path):
    def library(source):
        (tmp_path / "k.c").write_text(source)
        subprocess.run(f"{program('cc')} -g -c k.c && ar rc k.a k.o", shell=True, cwd=tmp_path, check=True)
        return content_digest(tmp_path / "k.a")

    assert library("int us = 1;") == library("// a comment\nint us = 1;") != library("int us = 9;")
