"""Reports with invented samples around code that nvcc compiled: what is read, and where source text may go."""

import base64
import gzip
import re
from types import SimpleNamespace

import pytest

import roofsweep as api
from roofsweep.artifacts import write_all
from roofsweep.profilers.ncu import read
from roofsweep.report.html.document import render
from roofsweep.selection import Selection
from roofsweep.store.read import Study
from roofsweep.views.page.contents import gather
from tests.support import ncu_standin
from tests.support.commands import imported, roofsweep
from tests.support.hot_lines import compiled, launch, listing
from tests.support.ncu_reports import CODE_START, write_report
from tests.support.project import Project

KERNEL = """\
// planted_far


extern "C" __global__ void scale(float* a, int n) {
    int i = threadIdx.x;  // planted_near
    float x = a[i * n];  // planted_hot
#include "mine.cuh"
#include "third_party/theirs.cuh"
    a[i] = x;
}
"""
HEADER = "x *= 2.5f;  // planted_header\n"
LIBRARY = "x = __shfl_xor_sync(~0u, x, 1);  // planted_library\n"
FLAGS = "-cubin -arch=sm_80 -lineinfo"


@pytest.fixture(scope="module")
def built(package, tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    files = {folder / "k.cu": KERNEL, folder / "mine.cuh": HEADER, folder / "third_party/theirs.cuh": LIBRARY}
    for path, text in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    code = compiled(folder / "k.cu", "-lineinfo")
    texts = listing(code, folder / "blank.ncu-rep")
    load, multiply, shuffle = (next(at for at in texts if name in texts[at]) for name in ("LDG", "FMUL", "SHFL"))
    stalls = {"long_scoreboard": {multiply: 600}, "lg_throttle": {load: 200}, "no_instructions": {shuffle: 50}}
    stalls["selected"] = {shuffle: 150}
    sectors = {
        "memory_l2_theoretical_sectors_global": {load: 900},
        "memory_l2_theoretical_sectors_global_ideal": {load: 100},
    }
    metrics = sectors | {"inst_executed": dict.fromkeys(texts, 1)}

    bare = write_report(folder / "bare.ncu-rep", [launch(code, stalls, metrics)])
    held = {str(path): text for path, text in files.items()}
    whole = write_report(folder / "whole.ncu-rep", [launch(code, stalls, metrics, files=held)])
    return SimpleNamespace(folder=folder, code=code, load=load, bare=bare, whole=whole)


def planted(*paths):
    """Those of the planted words that are in these files, or packed in a page among them."""
    data = b"".join(path.read_bytes() for path in paths if path.is_file())
    data += b"".join(gzip.decompress(base64.b64decode(part)) for part in re.findall(rb"H4sI[\w+/]+=*", data))
    return {word.decode() for word in re.findall(rb"planted_(far|near|hot|header|library)", data)}


def page(folder):
    with Study(folder) as study:
        (folder / "page.html").write_text(render(*gather(study)))
    return folder / "page.html"


def kernel_of(path, *launches):
    return read.read(write_report(path, launches), Selection())[0].kernels[0]


def test_lines_come_with_their_stalls_and_waste(built, tmp_path):
    with api.import_profiles(built.bare, tmp_path, db_only=True) as study:
        rows = study.hotspots()[["file", "samples", "pct", "stall", "excess_sectors"]].to_numpy().tolist()
        assert study.hotspots().line.tolist()[:2] == [1, 6]
        assert study.hotspots().excess_passes.isna().all()
    assert rows == [
        ["mine.cuh", 600, 60, "long_scoreboard", 0],
        ["k.cu", 200, 20, "lg_throttle", 800],
        ["theirs.cuh", 200, 20, "no_instruction", 0],
    ]
    assert str(built.folder / "k.cu").encode() not in (tmp_path / "study.db").read_bytes()
    text = roofsweep("show", tmp_path, "--kernel", "scale")
    assert "the files on this disk may differ from those that were built" in text
    assert "planted" not in text


def test_without_lines_it_gives_instructions_and_the_flag(built, tmp_path):
    code = compiled(built.folder / "k.cu")
    write_report(tmp_path / "a.ncu-rep", [launch(code, {"lg_throttle": {built.load: 150}})])
    text = roofsweep("show", imported(tmp_path / "study", tmp_path / "a.ncu-rep", "--source-text"), "--kernel", "scale")
    assert f"{built.load - CODE_START:+#x} 150 100% lg_throttle LDG" in text
    assert "Build with `-lineinfo` for source lines" in text
    assert "none is stored: its hot spots have no lines" in roofsweep("show", tmp_path / "study")


def test_a_handful_of_samples_has_no_shares_until_launches_add_up(built, tmp_path):
    short = launch(built.code, {"lg_throttle": {built.load: 9}})
    assert kernel_of(tmp_path / "a.ncu-rep", short).hotspots.spots[0][1:5] == (6, 9, None, None)
    assert "Only 9 samples: too few" in roofsweep(
        "show", imported(tmp_path / "s", tmp_path / "a.ncu-rep"), "-k", "scale"
    )
    found = kernel_of(tmp_path / "b.ncu-rep", *[short] * 25).hotspots
    assert (found.launches, *found.spots[0][1:5]) == (20, 6, 180, 100, "lg_throttle")


def test_enough_samples_are_of_the_longest_launch_alone(built, tmp_path):
    short = launch(built.code, {"wait": {CODE_START: 5000}})
    long = launch(built.code, {"lg_throttle": {built.load: 2000}}, duration_ns=1e6)
    assert [spot[1:4] for spot in kernel_of(tmp_path / "a.ncu-rep", short, long).hotspots.spots] == [(6, 2000, 100)]


def test_no_file_holds_source_text_unasked(built, tmp_path):
    write_all(imported(tmp_path, built.whole))
    roofsweep("export", tmp_path, "-o", tmp_path / "optiq.db")
    assert (tmp_path / "report.html").exists()
    assert planted(built.whole) == {"far", "near", "hot", "header", "library"}
    assert planted(*tmp_path.rglob("*")) == set()


def test_on_request_it_holds_the_user_s_own_lines_around_the_hot_ones(built, tmp_path):
    folder = imported(tmp_path / "a", built.whole)
    imported(folder, built.whole, "--source-text")
    assert planted(folder / "study.db") == planted(page(folder)) == {"near", "hot", "header"}
    with api.open_study(folder) as study:
        assert study.hotspots().text.dropna().tolist() == [HEADER.rstrip(), KERNEL.splitlines()[5]]
    assert planted(imported(tmp_path / "copy", folder / "study.db") / "study.db") == set()
    assert "hot" in planted(imported(folder, f"other={built.bare}") / "study.db")
    assert "are not in the report" in roofsweep("show", folder, "other")
    assert planted(imported(folder, built.whole, "--no-source-text") / "study.db") == set()


def test_the_terminal_reads_a_file_only_while_it_is_unchanged(built, tmp_path):
    imported(tmp_path, built.whole)
    assert "float x = a[i * n]; // planted_hot" in roofsweep("show", tmp_path, "--kernel", "scale")
    try:
        (built.folder / "k.cu").write_text(f"// a new first line\n{KERNEL}")
        text = roofsweep("show", tmp_path, "--kernel", "scale")
    finally:
        (built.folder / "k.cu").write_text(KERNEL)
    assert re.findall(r"planted_\w+", text) == ["planted_header", "planted_library"]


def test_a_sweep_takes_text_from_unchanged_files_and_measures_nothing_again(built, project, tmp_path):
    ncu = ncu_standin.install(tmp_path / "tools", report=built.bare)
    sweep = f"""
        profiler: {{name: ncu, path: {ncu}}}
        sources: [k.cu]
        build: nvcc {FLAGS} k.cu -o {{build_dir}}/k.cubin
        run: ./program.sh a 1000
        env: {{ROOFSWEEP_TRACE: /dev/null}}
        repeats: 0
        source_text: false
    """
    own = Project(built.folder, sweep)
    own.measure().close()
    assert own.executions() == {"a": 1}
    assert planted(*own.results.rglob("*")) == set()
    assert "planted_hot" in roofsweep("show", own.results, "--kernel", "scale")
    own.edit("source_text: false", "source_text: true")
    own.measure().close()
    assert planted(own.results / "study.db") == {"near", "hot", "header"}
    copy = imported(tmp_path / "copy", own.results / "runs", "--source-text") / "study.db"
    assert planted(copy) == {"near", "hot", "header"}
    own.edit("source_text: true", "source_text: false")
    own.measure().close()
    assert planted(own.results / "study.db") == set()
    assert own.executions() == {}
    try:
        own.edit("planted_hot", "planted_hot, edited", "k.cu")
        assert planted(imported(tmp_path / "late", own.results / "runs", "--source-text") / "study.db") == {"header"}
    finally:
        (built.folder / "k.cu").write_text(KERNEL)


def test_a_report_workload_follows_the_key(built, project):
    project.write("sweep.yaml", f"report: {built.whole}\nsource_text: false")
    project.measure().close()
    assert planted(*project.results.rglob("*")) == set()
    project.edit("false", "true")
    project.measure().close()
    assert planted(project.results / "study.db") == {"near", "hot", "header"}


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig"])
def test_any_encoding_and_line_ends_give_the_same_lines(built, tmp_path, encoding):
    source = tmp_path / "grün.cu"
    text = '// \f\nextern "C" __global__ void scale(float* a) {\n    a[0] *= 2;  // größer\n}\n'.replace("\n", "\r\n")
    source.write_bytes(text.encode(encoding))
    code = compiled(source, "-lineinfo")
    store = next(at for at, own in listing(code, tmp_path / "a.ncu-rep").items() if "STG" in own)
    write_report(
        tmp_path / "a.ncu-rep", [launch(code, {"wait": {store: 100}}, files={str(source): source.read_bytes()})]
    )
    assert "line 3 100 100% wait a[0] *= 2; // gr" in roofsweep(
        "show", imported(tmp_path / "s", tmp_path / "a.ncu-rep"), "-k", "scale"
    )
    with api.import_profiles(tmp_path / "a.ncu-rep", tmp_path / "s", source_text=True, db_only=True) as study:
        assert (study.hotspots().file.item(), study.hotspots().text.item()[:21]) == ("grün.cu", "    a[0] *= 2;  // gr")
