"""The collector against a stand-in, and against the real nsys without a GPU."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

from roofsweep.errors import ProgramError, ReportError, RunError
from roofsweep.profilers.collector import Request
from roofsweep.profilers.nsys import export, installation, read
from roofsweep.profilers.nsys.collect import NsysCollector, NsysOptions, beside
from roofsweep.runner.process import execute
from roofsweep.selection import Selection
from tests.support import ncu_standin, nsys_standin
from tests.support.needs import NCU_VERSIONS, program, real_ncu

PLANTED = "planted-token-4711"


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path / "100% of a run").mkdir()
    return made


@pytest.fixture
def collect(tmp_path, folder):
    """Runs a shell script, or a command, as the runner does, and reads what is left."""

    def run(script="true", nsys=None, launcher=(), selection=None, options=None, **standin):
        nsys = nsys or nsys_standin.install(tmp_path / "bin", **standin)
        collector = NsysCollector(NsysOptions(path=str(nsys), **options or {}))
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TOKEN": PLANTED}
        argv = ["sh", "-c", script] if isinstance(script, str) else script
        request = Request(argv, "timing", selection or Selection(), folder, tmp_path, env, launcher)
        tool = collector.probe(env)
        for command in collector.commands(request, tool):
            done = execute(command.argv, command.cwd, env, tmp_path / "log.txt", 120)
            collector.diagnose(done.output, done.status)
        collector.verify(request, tool)
        return read.read_run(folder, request.selection)

    return run


def printing(*lines):
    return shlex.join(["printf", "%s\\n", *lines])


def times(profile):
    return {kernel.name: [launch.duration_ns for launch in kernel.launches] for kernel in profile.kernels}


def holders_of_the_environment(folder):
    return [path.name for path in folder.rglob("*") if path.is_file() and PLANTED.encode() in path.read_bytes()]


def test_a_run_times_graphs_and_ranges_and_keeps_no_environment(collect, folder):
    steps = ["launch 9 init", "push step", "launch 70 k<(int)8>()", "pop", "push step", "graph 50 k<(int)8>()", "pop"]
    (profile,) = collect(printing(*steps), selection=Selection(range="step", skip_ranges=1))
    assert (times(profile), profile.device, profile.mode) == ({"k<8>()": [50]}, "Invented GPU", "timing")
    assert ([path.name for path in folder.iterdir()], holders_of_the_environment(folder)) == (["report.sqlite"], [])


@pytest.mark.parametrize(("version", "holders"), [("2021.5.1", ["report.nsys-rep"]), ("2026.2.1", [])])
def test_a_kept_report_holds_the_environment_only_where_nsys_cannot_discard_it(collect, folder, version, holders):
    collect(version=version, options={"keep_report": True})
    assert ((folder / "report.nsys-rep").exists(), holders_of_the_environment(folder)) == (True, holders)


def test_each_rank_has_its_report_and_an_idle_one_is_no_fault(collect):
    launcher = ["sh", "-c", 'for rank in 10 2 0; do PMI_RANK=$rank "$@"; done', "sh"]
    script = 'test $PMI_RANK = 0 || echo "launch ${PMI_RANK}00 work"'
    profiles = collect(script, launcher=launcher, selection=Selection(include="work"))
    assert [(profile.rank, times(profile)) for profile in profiles] == [(2, {"work": [200]}), (10, {"work": [1000]})]


@pytest.mark.parametrize(
    ("failure", "message", "kind", "fatal"),
    [
        ("no-kernels", "no kernel launches. nsys said 'No CUDA events collected", RunError, False),
        ("newer-driver", r"driver version \(13.3\) is not supported.*Use a newer Nsight Systems", RunError, True),
        ("elsewhere", "could not write its report where it was told to.*Permission denied", RunError, False),
        ("unfinished", "could not finish its report.*importer timed out", RunError, False),
        ("cut", "export is unfinished", RunError, False),
        ("dropped", "launches may be missing.*dropped 12 records", RunError, False),
        ("broken", "before it wrote a report.*Connection to Agent lost", RunError, False),
        ("crash", r"crashed \(Segmentation fault\)", ProgramError, False),
    ],
)
def test_a_failure_is_named_and_laid_on_the_tool_or_the_program(collect, failure, message, kind, fatal):
    with pytest.raises(RunError, match=message) as raised:
        collect(failure=failure)
    assert (type(raised.value), raised.value.fatal) == (kind, fatal)


def test_what_the_program_prints_is_not_taken_for_a_message_of_nsys(collect):
    with pytest.raises(ProgramError, match=r"exit status 2: .unrecognised option '--n'"):
        collect("echo \"unrecognised option '--n'\"; exit 2")


def test_a_selection_that_leaves_nothing_fails_the_run(collect):
    with pytest.raises(RunError, match=r"no kernel matched.*scale"):
        collect(selection=Selection(include="gemm"))


def test_args_replace_the_defaults_and_whole_graphs_are_lost_time(collect, tmp_path):
    args = ("-t", "cuda,osrt", "--cuda-graph-trace=graph")
    (profile,) = collect(printing("launch 5 a", "graph 2000000 b"), options={"args": args})
    assert (times(profile), profile.failed_launches) == ({"a": [5]}, 1)
    assert "took 2 ms" in profile.warnings[0]
    assert "--trace=cuda,nvtx" not in nsys_standin.runs(tmp_path / "bin" / "nsys")[0]


@pytest.mark.parametrize("args", [("-o", "x"), ("--export=json",), ("--trace=nvtx",), ("-t", "osrt"), ("--",)])
def test_args_that_would_spoil_the_run_are_refused(args):
    with pytest.raises(ValueError, match="`args`"):
        NsysOptions(args=args)


def test_another_program_is_not_taken_for_nsys():
    with pytest.raises(RunError, match="is not NVIDIA Nsight Systems"):
        NsysCollector(NsysOptions(path=program("true"))).probe(os.environ)


def test_nsys_is_found_through_links_and_wrappers_of_ncu(tmp_path, monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    monkeypatch.setattr(installation, "installed_copies", lambda env: [])
    monkeypatch.setattr(installation, "_PACKAGED", tmp_path / "none")
    copies = {}
    for version in ("2024.9.0", "2024.10.0"):
        home = tmp_path / "cuda" / f"nsight-compute-{version}"
        ncu_standin.install(home)
        nsys_standin.install(home / "host" / "target-linux-sbsa-armv8")
        copies[version] = str(nsys_standin.install(home / "host" / "target-linux-x64"))
    (tools := tmp_path / "cuda" / "bin").mkdir()
    (tools / "link").symlink_to("../nsight-compute-2024.9.0/ncu")
    (tools / "site").write_text(f'#!/bin/sh\nexec "{tmp_path}/cuda/nsight-compute-2024.9.0/ncu" "$@"\n')
    (tools / "ncu").write_text('#!/bin/sh\nfor home in "$(dirname "$0")"/../nsight-compute-*; do :; done\n')
    (tools / "ncu").chmod(0o755)
    assert [beside(str(tools / name)) for name in ("link", "site")] == [copies["2024.9.0"]] * 2
    assert installation.find({"PATH": str(tools)}) == copies["2024.10.0"]
    alone = ncu_standin.install(tmp_path / "a" / "b" / "c")
    assert (beside(str(alone)), installation.find({"PATH": str(alone.parent)})) == (None, None)
    assert str(nsys_standin.install(alone.parent)) == beside(str(alone))


def test_doctor_sets_the_driver_against_what_nsys_can_trace(tmp_path):
    nsys_standin.install(tmp_path)
    for release in ("11.8", "12.9", "12.10"):
        (tmp_path / f"libcupti.so.{release}").touch()
    (tmp_path / "nvidia-smi").write_text('#!/bin/sh\n[ "$1" ] && echo "590.1, T4, N/A" || echo "CUDA Version: 13.1"\n')
    (tmp_path / "nvidia-smi").chmod(0o755)
    driver, gpus, fit = NsysCollector(NsysOptions()).examine({"PATH": str(tmp_path)})
    assert (driver.finding, gpus.finding) == ("590.1", "T4")
    assert fit.finding.startswith("traces CUDA up to 12.10, and the driver supports 13.1: if runs show no kernels")


def test_a_sweep_is_measured_and_shares_no_environment(project, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", PLANTED)
    nsys = nsys_standin.install(tmp_path / "bin")
    sweep = f"profiler: {{name: nsys, path: {nsys}}}\nrun: echo launch {{ns}} k\nmatrix: {{ns: [64, 640]}}\nrepeats: 1"
    project.write("sweep.yaml", sweep)
    project.measure().close()
    assert project.query("SELECT variant, total_ns FROM kernels ORDER BY 2") == [("ns=64", 64), ("ns=640", 640)]
    assert project.query("SELECT DISTINCT profiler, tool_version FROM runs") == [("nsys", "2026.1.0.0")]
    assert holders_of_the_environment(project.results) == []


@pytest.fixture(params=NCU_VERSIONS)
def real_nsys(request):
    home = real_ncu(request.param).parent
    found = beside(str(home.parent / "bin" / "ncu"))
    assert found == str(home / "host" / "target-linux-x64" / "nsys")
    return Path(found)


_MARKED = """
#include <nvtx3/nvToolsExt.h>
int main(void) {
    nvtxEventAttributes_t named = {.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    named.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    named.message.registered = nvtxDomainRegisterStringA(0, "registered");
    nvtxRangeId_t whole = nvtxRangeStartA("whole");
    nvtxRangePushA("step"), nvtxRangePushEx(&named), nvtxMarkA("mark"), nvtxRangePop(), nvtxRangePop();
    nvtxRangeEnd(whole);
}
"""


def test_the_real_nsys_takes_our_command_and_its_export_loses_the_environment(
    collect, folder, tmp_path, real_nsys, monkeypatch
):
    headers = next(real_nsys.parent.rglob("nvtx3/nvToolsExt.h")).parents[1]
    compiling = [program("cc"), "-xc", "-", f"-I{headers}", "-ldl", "-o", tmp_path / "marked"]
    subprocess.run(compiling, input=_MARKED, text=True, check=True)
    with pytest.raises(RunError, match="it holds no kernel launches") as raised:
        collect("./marked; true", real_nsys, launcher=["env", "PMI_RANK=3"], options={"keep_report": True})
    assert type(raised.value) is RunError
    ((path, rank),) = export.exports_in(folder).items()
    assert (rank, holders_of_the_environment(folder)) == (3, [path.with_suffix(".nsys-rep").name])
    with export.opened(path) as opened:
        (process,) = {thread for (thread,) in opened.rows("NVTX_EVENTS", ["globalTid"])}
        found = {name: stretch.thread for name, stretch in opened.ranges(process)}
    assert found == {"whole": None, "step": process, "registered": process}
    monkeypatch.setenv("PATH", str(real_nsys.parent))
    with pytest.raises(ReportError, match=r"\.nsys-rep: it holds no kernel launches"):
        read.read(path.with_suffix(".nsys-rep"), Selection())


def test_the_real_nsys_tells_its_own_failures_from_the_programs(collect, real_nsys):
    with pytest.raises(ProgramError, match=r"exit status 3: .Error: n is odd"):
        collect("echo Error: n is odd >&2; echo bye; exit 3", real_nsys)
    with pytest.raises(ProgramError, match="could not start the program"):
        collect(["./missing"], real_nsys)
    with pytest.raises(RunError, match=r"rejected its command line.*--nonsense"):
        collect("true", real_nsys, options={"args": ("--nonsense=1",)})
