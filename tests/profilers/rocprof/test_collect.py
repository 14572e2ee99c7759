"""The collector against a stand-in for each version, and the reader on what they leave."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from roofsweep.errors import ProgramError, RunError
from roofsweep.profilers import collector_class
from roofsweep.profilers.collector import Request
from roofsweep.profilers.confining import confined
from roofsweep.profilers.rocprof import read
from roofsweep.profilers.rocprof.collect import RocprofCollector, RocprofOptions
from roofsweep.profilers.rocprof.collecting import host
from roofsweep.selection import Selection
from tests.support import rocprof_standin
from tests.support.rocprof_files import Launch
from tests.support.rocprof_records import durations, has_warning, metric, rates, speed_of_light

RECORDER = '#!/bin/sh\nprintf "%s\\0" "$PWD" "$PATH" "$@" > "$SEEN"\necho >> "$SEEN.count"\n'
TWO_RANKS = ["sh", "-c", 'for rank in 0 1; do PMI_RANK=$rank PMI_SIZE=2 "$@" || exit; done', "launcher"]
TWO_PROCESSES = ["sh", "-c", "echo KERNEL 500 parent; echo PROCESS; echo KERNEL 700 child"]


class Bench:
    """Does with a collector what the runner does."""

    def __init__(self, root, version="3.7.0", options=None, **stand_in):
        self.root = root
        self.executable = rocprof_standin.install(root / "bin", version, **stand_in)
        self.collector = RocprofCollector(RocprofOptions(**(options or {})))
        self.env = {"PATH": f"{root / 'bin'}:{os.defpath}", "SEEN": str(root / "seen")}
        (root / "app").write_text(RECORDER)
        (root / "app").chmod(0o755)
        self.tool = self.collector.probe(self.env)

    def request(self, mode="counters", argv=("./app",), launcher=(), **selection):
        folder = self.root / f"{mode}-run"
        folder.mkdir()
        return Request(argv, mode, Selection(**selection), folder, self.root, self.env, launcher)

    def run(self, *arguments, **keywords):
        request = self.request(*arguments, **keywords)
        for command in self.collector.commands(request, self.tool):
            done = subprocess.run(
                command.argv, cwd=command.cwd, env={**self.env, **command.env}, capture_output=True, text=True
            )
            if not command.optional:
                self.collector.diagnose(done.stdout + done.stderr, done.returncode)
        self.collector.verify(request, self.tool)
        return read.read_run(request.folder, request.selection)

    def seen(self):
        return (self.root / "seen").read_text().split("\0")[:-1]

    def executions(self):
        return len((self.root / "seen.count").read_text())


@pytest.mark.parametrize("version", rocprof_standin.VERSIONS)
def test_every_version_collects_counters_and_timing(tmp_path, version):
    bench = Bench(tmp_path, version)
    awkward = ["two words", "it's", '"$HOME"', "", "*", "a\nb"]
    (profile,) = bench.run(argv=["./app", *awkward])
    axpy = profile.kernels[0]
    assert bench.seen() == [str(tmp_path), bench.env["PATH"], *awkward]
    assert (profile.mode, profile.tool_version, profile.workload, profile.warnings) == ("counters", version, None, [])
    assert (rates(axpy)["fp32"], rates(axpy)["l1"]) == pytest.approx((640e9, 512e9))
    assert "roofs" not in profile.hints
    has_kernel_metrics = version not in ("3.0.0", "3.1.0", "3.2.0", "3.3.0")
    assert (metric(axpy, "VALU FLOPs").definition.id == "2.1.0") == has_kernel_metrics
    assert len(list(tmp_path.rglob("*.db"))) == (version not in ("3.0.0", "3.1.0", "3.2.0"))

    (timing,) = bench.run("timing", skip=1, count=1)
    assert bench.executions() == rocprof_standin.COUNTER_PASSES + 1
    assert (timing.mode, [durations(kernel) for kernel in timing.kernels]) == ("timing", [[300_000]])
    assert not list((tmp_path / "timing-run").rglob("roofline.csv"))


def test_raw_counters_fill_what_the_database_lacks(tmp_path):
    (profile,) = Bench(tmp_path).run()
    axpy = profile.kernels[0]
    assert speed_of_light(axpy)["VALU FLOPs"].value == pytest.approx(853.333e9, rel=1e-5)
    assert speed_of_light(axpy)["Wavefront Occupancy"][1:4] == pytest.approx((4864, 9728, 50))
    assert metric(axpy, "Wavefront Occupancy").definition.id == "2.1.1"
    assert (axpy.signals["bank_conflict_pct"], metric(axpy, "SQ_WAVES").value) == (20, 4864)
    assert speed_of_light(profile)["Wavefront Occupancy"].value == pytest.approx(4864)


def test_metrics_of_skipped_launches_are_not_shown(tmp_path):
    (profile,) = Bench(tmp_path).run(skip=1)
    assert metric(profile.kernels[0], "Kernel Time").value == pytest.approx(300_000)
    assert has_warning(profile, "only some launches count")


def test_no_kernel_is_cut_from_the_tools_roofline(tmp_path):
    bench = Bench(tmp_path)
    bench.run()
    assert rocprof_standin.calls(bench.executable)[-1][-2:] == ["--max-stat-num", "100000"]


def test_a_folder_with_spaces_reaches_an_old_version(tmp_path):
    bench = Bench(tmp_path / "my study's", "3.4.0")
    (profile,) = bench.run(argv=["./app", "two words"])
    assert bench.seen() == [str(bench.root), bench.env["PATH"], "two words"]
    assert profile.command is None


@pytest.mark.parametrize("version", ["3.3.0", "3.9.0"])
def test_each_rank_is_profiled_and_read(tmp_path, version):
    profiles = Bench(tmp_path, version).run(argv=["sh", "-c", 'echo "KERNEL 1${PMI_RANK}00 step"'], launcher=TWO_RANKS)
    assert [(each.rank, durations(each.kernels[0])) for each in profiles] == [(0, [1000]), (1, [1100])]
    assert len(list(tmp_path.rglob("*.db"))) == 2


@pytest.mark.parametrize("mode", ["counters", "timing"])
def test_no_child_process_is_lost_to_a_version_that_keeps_one_database(tmp_path, mode):
    (profile,) = Bench(tmp_path, "3.4.0").run(mode, TWO_PROCESSES)
    assert {kernel.name: durations(kernel) for kernel in profile.kernels} == {"parent": [500], "child": [700]}
    assert (profile.aborted, profile.warnings) == (False, [])


def test_a_folder_that_lost_a_process_is_no_whole_profile(tmp_path):
    tool = rocprof_standin.install(tmp_path, "3.3.0")
    flags = ["-n", "a", "-p", tmp_path / "a", "--set", "launch_stats", "--format-rocprof-output", "rocpd"]
    subprocess.run([tool, "profile", *flags, "--", "sh", "-c", f"'{TWO_PROCESSES[-1]}'"], check=True)
    (profile,) = read.read(tmp_path / "a", Selection())
    assert profile.aborted
    assert has_warning(profile, "kept one of its 2 processes")


def test_the_program_keeps_its_libraries_before_the_tools(tmp_path):
    bench = Bench(tmp_path, "3.3.0")
    bench.env |= {"LD_LIBRARY_PATH": "/my libs", "LD_PRELOAD": "libc.so.6"}
    (profile,) = bench.run("timing", ["sh", "-c", 'echo "KERNEL 500 $LD_LIBRARY_PATH $LD_PRELOAD"'])
    assert profile.kernels[0].name == "/my libs:/opt/rocm/lib libc.so.6:libm.so.6"


@pytest.mark.parametrize("version", ["3.1.0", "3.2.0"])
def test_kernel_is_plain_text_in_every_version(tmp_path, version):
    launches = [Launch("axpy(float*, int)"), Launch("axpyfloat")]
    (profile,) = Bench(tmp_path, version, {"kernel": ("axpy(float*",)}, launches=launches).run("timing")
    assert [kernel.name for kernel in profile.kernels] == ["axpy(float*, int)"]


def test_an_index_error_is_no_kernel_unless_it_is_the_programs_own(tmp_path):
    with pytest.raises(RunError, match="No kernel matched"):
        Bench(tmp_path / "idle", "3.3.0", launches=[]).run()
    script = "echo IndexError: list index out of range; echo 'E0101 10:00:00.1 7 tool.cpp:1] error'; exit 1"
    with pytest.raises(ProgramError, match='under rocprof-compute: "IndexError: list index out of range"'):
        Bench(tmp_path / "own", "3.3.0").run(argv=["sh", "-c", script])


def test_a_rank_without_the_selected_kernel_is_left_out(tmp_path):
    argv = ["sh", "-c", 'echo "KERNEL 500 step$PMI_RANK"']
    (profile,) = Bench(tmp_path).run("timing", argv, TWO_RANKS, include="step1")
    assert profile.rank == 1
    assert has_warning(profile, "Rank 0 is left out")


def test_a_failed_analysis_does_not_waste_the_run(tmp_path):
    (profile,) = Bench(tmp_path, failure="analyze").run()
    assert rates(profile.kernels[0])["fp32"] == pytest.approx(640e9)
    assert has_warning(profile, "analyze` failed")


def test_either_of_the_database_and_the_raw_counters_is_enough(tmp_path):
    bench = Bench(tmp_path)
    bench.run()
    run = tmp_path / "counters-run"
    (database,) = run.rglob("*.db")
    whole = database.read_bytes()
    database.write_bytes(whole[:5000])
    assert has_warning(read.read_run(run, Selection())[0], "Only the raw counters were read")
    database.write_bytes(whole)
    for file in run.rglob("results_*"):
        file.unlink()
    bench.collector.verify(Request([], "counters", Selection(), run, tmp_path, {}), bench.tool)
    assert rates(read.read_run(run, Selection())[0].kernels[0])["fp32"] == pytest.approx(640e9)


@pytest.mark.parametrize(
    ("failure", "words", "passing", "fatal"),
    [
        ("no_driver", "no AMD GPU or no driver", False, True),
        ("no_smi", "no AMD GPU or no driver", False, True),
        ("unsupported", "does not support the GPU.*rocprofv3", False, True),
        ("no_permission", "no permission.*render", False, True),
        ("busy", "counters are busy", True, False),
        ("crash", "program crashed.*Memory access fault", False, False),
        ("no_kernels", "No kernel matched", False, False),
        ("no_packages", "lacks Python packages", False, True),
        ("no_locale", "en_US.UTF-8", False, True),
    ],
)
def test_each_failure_has_its_own_message(tmp_path, failure, words, passing, fatal):
    with pytest.raises(RunError, match=words) as raised:
        Bench(tmp_path, failure=failure).run("timing")
    assert (raised.value.passing, raised.value.fatal) == (passing, fatal)


@pytest.mark.parametrize(
    ("folder", "options", "request_", "words"),
    [
        ("a", {}, {"argv": ["false"]}, "program crashed or exited with an error"),
        ("a", {}, {"argv": ["./missing"]}, "not an executable"),
        ("a", {}, {"include": "gemm"}, "no kernel matched.*axpy"),
        ("a", {}, {"skip": 2}, "no kernel matched"),
        ("a", {"kernel": ("gemm",)}, {}, "No kernel matched"),
        ("a", {"args": ("--fast",)}, {}, "refused its command line.*--fast"),
        ("1..2", {}, {}, "any path with '..'"),
    ],
)
def test_a_mistake_in_the_study_is_named(tmp_path, folder, options, request_, words):
    with pytest.raises(RunError, match=words):
        Bench(tmp_path / folder, options=options).run("timing", **request_)


def test_a_run_with_only_zero_durations_fails(tmp_path):
    with pytest.raises(RunError, match="every duration in it is zero"):
        Bench(tmp_path, launches=[Launch(duration_ns=0)]).run("timing")


def test_warnings_fail_a_run_only_if_its_counters_are_shared():
    collector = RocprofCollector(RocprofOptions())
    collector.diagnose(
        "Device 2 could not be locked for profiling due to lack of permissions (capability SYS_PERFMON)", 0
    )
    with pytest.raises(RunError, match="busy"):
        collector.diagnose("Device 2 has a profiler attached to it. PMC Counters may be inaccurate.", 0)
    with pytest.raises(RunError, match=r"status 3 \(ERROR something new\)"):
        collector.diagnose("\x1b[31mERROR\x1b[0m something new\n", 3)


def test_the_installed_build_decides_which_flags_are_passed(tmp_path):
    bench = Bench(tmp_path, "3.5.0", without=["--set", "--output-directory", "--output-format"])
    assert bench.run("timing")
    assert bench.run()
    assert not list(tmp_path.rglob("*.db"))


def test_an_option_that_the_version_lacks_is_an_error(tmp_path):
    with pytest.raises(RunError, match=r"3\.4\.0 has no --iteration-multiplexing") as raised:
        Bench(tmp_path, "3.4.0", {"iteration_multiplexing": "kernel"})
    assert raised.value.fatal


def test_a_missing_or_foreign_profiler_is_fatal(tmp_path):
    with pytest.raises(RunError, match="was not found"):
        RocprofCollector(RocprofOptions()).probe({"PATH": str(tmp_path)})
    with pytest.raises(RunError, match=r"is not rocprof-compute 3\.0 or later"):
        RocprofCollector(RocprofOptions(path=sys.executable)).probe(os.environ)


def preview(tmp_path, mode, selection, **options):
    request = Request(["./app", "a b"], mode, selection, tmp_path / "run", tmp_path, {}, ["srun"], preview=True)
    commands = list(RocprofCollector(RocprofOptions(**options)).commands(request, None))
    assert not list(tmp_path.iterdir())
    assert len(commands) == (2 if mode == "counters" else 1)
    assert commands[0].argv[:4] == ["srun", "rocprof-compute", "profile", "--output-directory"]
    return " ".join(commands[0].argv[5:-3])


def test_options_become_flags_of_the_modes_that_they_affect(tmp_path):
    options = {"blocks": ("2", "4"), "kernel": ("gemm",), "benchmark_device": 1, "args": ("--no-native-tool",)}
    assert (
        preview(tmp_path, "counters", Selection(), **options) == "--block 2 4 --device 1 --kernel gemm --no-native-tool"
    )
    assert (
        preview(tmp_path, "timing", Selection(), **options)
        == "--set launch_stats --no-roof --kernel gemm --no-native-tool"
    )


@pytest.mark.parametrize(
    ("selection", "multiplexing", "limit"),
    [
        (Selection(include="gemm", skip=2, count=5, last=3), None, 7),
        (Selection(skip=2, last=3), None, None),
        (Selection(count=5, split="shape"), None, None),
        (Selection(count=5), "kernel", None),
    ],
)
def test_launches_are_limited_only_where_none_that_counts_is_lost(tmp_path, selection, multiplexing, limit):
    flags = preview(tmp_path, "counters", selection, iteration_multiplexing=multiplexing)
    identity = RocprofCollector.identity({"iteration_multiplexing": multiplexing}, selection, "counters")
    assert identity.get("launches") == limit
    assert flags.endswith(f"--kernel-iteration-range 1:{limit}") if limit else "range" not in flags


def test_identity_holds_only_what_changes_the_mode():
    given = {"blocks": ["2"], "benchmark": False, "analyze": False, "kernel": ["gemm"], "args": ["-V"]}
    selection = Selection(include="gemm", count=3)
    assert RocprofCollector.identity(given, selection, "counters") == given | {"launches": 3}
    assert RocprofCollector.identity(given, selection, "timing") == {"kernel": ["gemm"], "args": ["-V"], "launches": 3}
    assert RocprofCollector.identity({}, replace(selection, count=None), "timing") == {}


@pytest.mark.parametrize(
    "options",
    [{"blocks": ("2",), "roof_only": True}, {"roof_only": True, "benchmark": False}, {"args": ("--block=2",)}],
)
def test_options_that_cannot_work_are_refused(options):
    with pytest.raises(ValueError, match=r"`blocks`|`benchmark: false`"):
        RocprofOptions(**options)


def test_doctor_reports_driver_gpus_and_permission(tmp_path, monkeypatch):
    monkeypatch.setattr(host, "KFD", tmp_path / "kfd")
    monkeypatch.setattr(host, "TOPOLOGY", tmp_path)
    collector = collector_class("rocprof-compute")(RocprofOptions())
    assert "amdgpu driver" in collector.examine({})[0].cure
    (tmp_path / "kfd").touch()
    for node, target in enumerate((0, 90010, 90402)):
        (tmp_path / str(node)).mkdir()
        (tmp_path / str(node) / "properties").write_text(f"simd_count 4\ngfx_target_version {target}\n")
    assert [line[1:] for line in collector.examine({})][1] == ("gfx90a, gfx942", None)
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert "render" in collector.examine({})[2].cure


def test_collecting_and_reading_import_only_the_standard_library():
    code = (
        "import json, sys; before = set(sys.modules); "
        "from roofsweep.profilers.rocprof import collect, read; "
        "from roofsweep.profilers.rocprof.collecting import evidence; "
        "new = {name.split('.')[0] for name in set(sys.modules) - before}; "
        "print(json.dumps(sorted(new - sys.stdlib_module_names)))"
    )
    assert json.loads(subprocess.check_output([sys.executable, "-c", code])) == ["roofsweep"]


@pytest.mark.parametrize("mode", ["timing", "counters"])
@pytest.mark.parametrize(
    ("version", "count", "total_ns"), [("3.4.0", 1, 400_000), ("3.7.0", 1, None), ("3.7.0", 3, 400_000)]
)
def test_launches_past_count_are_unknown_only_if_the_tool_stopped_there(tmp_path, mode, version, count, total_ns):
    (profile,) = Bench(tmp_path, version).run(mode, count=count)
    assert profile.kernels[0].unlimited == (total_ns and (total_ns, None, None, 2))


TEMPLATES = (
    'for ns in 1 2 3 4 5; do for k in "gemm<64>" "gemm<128>" fill; do echo "KERNEL ${ns}00 void $k()"; done; done'
)


@pytest.mark.parametrize(
    ("version", "options", "collected", "kept"),
    [
        ("3.1.0", {}, 10, [200, 300, 400]),
        ("3.3.0", {"kernel": ("gemm",)}, 5, [200, 300, 400]),
        ("3.10.0", {}, 4, [200, 300, 400]),
        ("3.7.0", {"iteration_multiplexing": "kernel"}, 5, [200, 300, 400, 500]),
    ],
)
def test_a_confined_run_takes_as_little_as_the_version_can(tmp_path, version, options, collected, kept):
    selection = confined({"skip": 1}, ["void gemm<64>() [clone .kd]"])
    (profile,) = Bench(tmp_path, version, options).run(argv=["sh", "-c", TEMPLATES], **selection)
    (kernel,) = profile.kernels
    assert [launch.duration_ns for launch in kernel.launches] == kept
    (recorded,) = (tmp_path / "counters-run").rglob("stand-in.json")
    assert len(json.loads(recorded.read_text())[0]) == collected
