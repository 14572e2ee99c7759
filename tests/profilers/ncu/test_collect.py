import os
import re
import subprocess
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roofsweep.errors import RunError
from roofsweep.profilers.collector import Request
from roofsweep.profilers.confining import confined
from roofsweep.profilers.ncu import read
from roofsweep.profilers.ncu.collect import METRICS, SECTIONS, NcuCollector, NcuOptions
from roofsweep.profilers.ncu.collecting import doctor, filters
from roofsweep.profilers.ncu.formats.container import read_session
from roofsweep.selection import Selection
from tests.support import ncu_standin
from tests.support.ncu_reports import Launch, write_report
from tests.support.needs import NCU_VERSIONS, ncu_samples, real_ncu

EVERYTHING = Selection()
TWO_RANKS = ["sh", "-c", 'for rank in 1 0; do PMI_RANK=$rank "$@" || exit; done', "mpirun"]
GEMM_64 = "void gemm<64, true>(float const*)"
NO_GPU = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}


@pytest.fixture
def request_for(tmp_path):
    def make(argv=("true",), mode="counters", selection=EVERYTHING, launcher=(), env=NO_GPU):
        folder = tmp_path / f"run {len(list(tmp_path.iterdir()))} 100%"
        folder.mkdir()
        return Request(argv, mode, selection, folder, tmp_path, env, launcher)

    return make


@cache
def probed(path):
    return NcuCollector(NcuOptions(path=str(path))).probe(os.environ)


@pytest.fixture(scope="module")
def standin(tmp_path_factory):
    return cache(lambda **settings: probed(ncu_standin.install(tmp_path_factory.mktemp("bin"), **settings)))


def run(tool, request, **options):
    collector = NcuCollector(NcuOptions(**options))
    for command in collector.commands(request, tool):
        done = subprocess.run(command.argv, cwd=command.cwd, env=request.env, capture_output=True, text=True)
        collector.diagnose(done.stdout + done.stderr, done.returncode)
    collector.verify(request, tool)


def command_line(tool, request, **options):
    (command,) = NcuCollector(NcuOptions(**options)).commands(request, tool)
    return " ".join(command.argv)


def test_a_counter_run_asks_for_everything_and_a_timing_run_for_durations(standin, request_for):
    options = {"clock_control": "none", "sections": ("Nvlink",), "nvtx_include": ("step/",)}
    counters, timing = (command_line(standin(), request_for(mode=mode), **options) for mode in ("counters", "timing"))
    assert "--set roofline" in counters
    assert re.findall(r"--section (\w+)", counters) == [*SECTIONS, "Nvlink"]
    assert "op_integer" in counters
    assert timing.endswith(" --metrics gpu__time_duration.sum true")
    assert "--se" not in timing
    for line in (counters, timing):
        assert "--nvtx --clock-control none --target-processes all --nvtx-include step/" in line


def test_another_set_is_collected_alone(standin, request_for):
    assert command_line(standin(), request_for(), set="full").endswith(
        "--set full --metrics gpu__time_duration.sum true"
    )


@pytest.mark.parametrize("version", ["2020.3.1.0", "2022.2.1.0", "2026.1.0.0"])
def test_no_release_meets_an_option_that_it_lacks(standin, request_for, version):
    tool = standin(version=version)
    run(tool, request_for(selection=Selection(include="scale", count=3)))
    arguments = ncu_standin.runs(tool.path)[-1]
    assert ("--config-file" in arguments) == (version > "2023")
    assert ("roofline" in arguments) != ("SpeedOfLight_RooflineChart" in arguments)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"args": ("--app-replay-mode=relaxed",)}, "has no option '--app-replay-mode'"),
        ({"clock_control": "boost"}, "has no `clock_control` 'boost'"),
        ({"replay_mode": "app-range"}, "has no `replay_mode` 'app-range'"),
        ({"set": "ful"}, "has no set 'ful'. Did you mean 'full'"),
        ({"sections": ("Ocupancy",)}, "Did you mean 'Occupancy'"),
    ],
)
def test_what_the_user_asked_for_and_this_release_lacks_is_an_error(standin, request_for, options, message):
    with pytest.raises(RunError, match=f"ncu 2022.2.1.0 .*{message}"):
        command_line(standin(version="2022.2.1.0"), request_for(), **options)


@pytest.mark.parametrize("args", [("--set", "full"), ("--clock-control=none",), ("-o", "x")])
def test_arguments_that_would_clash_with_ours_are_refused(args):
    with pytest.raises(ValueError, match="`args`"):
        NcuOptions(args=args)


def test_a_metric_that_the_gpu_lacks_is_dropped_with_a_warning(package, standin, request_for):
    request = request_for()
    run(standin(), request, metrics=("lts__t_bytes.sum,sm__novelty.sum", "launch__grid_size"))
    assert ncu_standin.runs(standin().path)[-1][-2].split(",") == [*METRICS, "lts__t_bytes.sum", "launch__grid_size"]
    assert "sm__novelty.sum" in read.read_run(request.folder, EVERYTHING)[0].warnings[0]


@pytest.mark.parametrize(
    ("version", "has_them", "asked"),
    [("2025.3.1.0", True, True), ("2025.3.1.0", False, False), ("2026.1.0.0", True, False)],
)
def test_paired_fp32_is_asked_for_where_the_sections_lack_it(standin, request_for, version, has_them, asked):
    counters = [f"smsp__sass_thread_inst_executed_op_{op}2_pred_on" for op in ("ffma", "fadd", "fmul")]
    line = command_line(standin(version=version, counters=" ".join(counters) * has_them), request_for())
    assert [f"{counter}.sum" in line for counter in counters] == [asked] * 3


def test_a_launcher_starts_one_ncu_for_each_rank(package, standin, request_for):
    program = ["sh", "-c", 'echo "launch $((32 + 32 * PMI_RANK)) $1"', "app", "a b$'"]
    request = request_for(program, "timing", launcher=TWO_RANKS)
    run(standin(), request)
    profiles = read.read_run(request.folder, EVERYTHING)
    found = [(each.rank, each.mode, each.kernels[0].name, each.kernels[0].launches[0][0]) for each in profiles]
    assert found == [(0, "timing", "a b$'", 32), (1, "timing", "a b$'", 64)]


def test_a_preview_needs_no_profiler(request_for):
    assert command_line(None, request_for()).startswith("ncu -o ")


def test_conditions_spell_out_this_releases_defaults(standin):
    conditions = NcuCollector(NcuOptions(cache_control="none")).conditions(standin())
    assert conditions == {"clock_control": "base", "cache_control": "none", "replay_mode": "kernel"}


def test_identity_holds_just_what_changes_the_collection():
    given_options = {"set": "full", "metrics": ["a"], "clock_control": "none"}
    selection = Selection(include="^gemm", exclude="init", skip=2, count=3, last=1)
    filtered = {"kernel_names": "gemm", "first_launches": 5}
    assert NcuCollector.identity(given_options, selection, "counters") == given_options | filtered
    assert NcuCollector.identity(given_options, selection, "timing") == {"clock_control": "none"} | filtered
    assert NcuCollector.identity({}, Selection(include=r"gemm<\d+>", exclude="a", skip=1, last=2), "timing") == {}


@pytest.mark.parametrize(
    ("selection", "options", "expected"),
    [
        (Selection(skip=1, count=2), {}, "--kernel-id :::[1-3]"),
        (Selection(include="^(a|b_.*c)$", count=2), {}, "--kernel-id ::regex:a|b_.*c:[1-2]"),
        (Selection(include="a", count=2, split="shape"), {}, "--kernel-name regex:a"),
        (Selection(include="a", count=2), {"nvtx_include": ("r/",)}, "--kernel-name regex:a"),
        (Selection(include="a", count=2), {"args": ("--launch-count", "3")}, None),
        (Selection(include="a", count=2), {"replay_mode": "range"}, None),
        (Selection(include="gemm<64", exclude="a", skip=2), {}, None),
        (Selection(include="(?i)a|b"), {}, None),
    ],
)
def test_ncu_filters_only_where_no_launch_can_be_lost(standin, request_for, selection, options, expected):
    line = command_line(standin(), request_for(selection=selection), **options)
    assert line.endswith(f"--kernel-name-base demangled {expected} true") if expected else "--kernel" not in line


def test_launches_are_not_limited_over_several_gpus(request_for):
    request = request_for(selection=Selection(count=2), env={"CUDA_VISIBLE_DEVICES": "0,1"})
    assert "--kernel" not in command_line(None, request)


@given(st.integers(1, 1200))
def test_the_launch_pattern_matches_exactly_the_first_numbers(limit):
    pattern = re.compile(filters.up_to(limit))
    assert [number for number in range(2000) if pattern.fullmatch(str(number))] == list(range(1, limit + 1))


@given(
    st.lists(st.from_regex(r"\^?(\.\*)?[ab]{0,2}(\.\*b)?\$?", fullmatch=True), min_size=1, max_size=3),
    st.sampled_from(["{}", "^({})$", "(?:{})", "(?!{})", "({})|b"]),
    st.text("ab", max_size=4),
)
def test_the_name_pattern_admits_whatever_the_selection_does(choices, frame, name):
    include = frame.format("|".join(choices))
    pattern = filters.name_pattern(Selection(include=include))
    assert pattern is None or not Selection(include=include).admits(name) or re.search(pattern, f"void {name}")


@pytest.mark.parametrize(
    ("failure", "message", "passing", "fatal"),
    [
        ("no-driver", "no NVIDIA driver.*nvidia-smi", False, True),
        ("no-permission", "no permission.*NVreg_RestrictProfilingToAdminUsers", False, True),
        ("busy", "counters are busy.*dcgmi", True, False),
        ("no-kernels", "No kernel matched", False, False),
        ("crash", "program crashed with code 11 .SIGSEGV", False, False),
    ],
)
def test_each_failure_has_its_cause_and_cure(failure, message, passing, fatal):
    with pytest.raises(RunError, match=message) as caught:
        NcuCollector(NcuOptions()).diagnose(*ncu_standin.FAILURES[failure])
    assert (caught.value.passing, caught.value.fatal) == (passing, fatal)


@pytest.mark.parametrize(
    ("output", "status", "message"),
    [
        ("[3] ==ERROR== Cannot lock GPU clock frequencies on MIG!", 1, "clock_control: none"),
        ("==ERROR== Something new.", 0, "ncu failed: Something new"),
        ("", -9, "ncu or its launcher crashed.*SIGKILL"),
    ],
)
def test_other_failures_are_named_too(output, status, message):
    with pytest.raises(RunError, match=message):
        NcuCollector(NcuOptions()).diagnose(output, status)


def test_the_programs_own_words_and_an_idle_rank_are_no_failure(standin, request_for):
    request = request_for(["echo", "ERR_NVGPUCTRPERM\n==WARNING== No kernels were profiled."])
    run(standin(), request)
    assert (request.folder / "report.ncu-rep").exists()


def test_a_failing_or_missing_program_fails_the_run(standin, request_for):
    with pytest.raises(RunError, match="program failed with exit status 3"):
        run(standin(), request_for(["sh", "-c", "exit 3"]))
    with pytest.raises(RunError, match="could not start the program"):
        run(standin(), request_for(["./absent"]))


def test_a_passing_fault_passes(standin, request_for):
    tool = standin(failure="busy", failures=1)
    with pytest.raises(RunError, match="busy"):
        run(tool, request_for())
    run(tool, request_for())


@pytest.mark.parametrize(
    ("durations", "selection", "message"),
    [
        (None, EVERYTHING, "ncu profiled none"),
        ([], EVERYTHING, "ncu profiled none"),
        ([32, 32], Selection(skip=2), r"leaves none of .* k \(2\)"),
        ([32, float("nan")], Selection(last=1), "Every selected launch failed"),
        ([None], EVERYTHING, "Every selected launch failed"),
    ],
)
def test_a_run_succeeds_only_if_a_selected_kernel_was_timed(request_for, durations, selection, message):
    request = request_for(selection=selection)
    if durations is not None:
        write_report(request.folder / "report.ncu-rep", [Launch("k", duration) for duration in durations])
    with pytest.raises(RunError, match=message):
        NcuCollector(NcuOptions()).verify(request, None)


def test_real_reports_are_verified_without_nvidias_software(corpus, request_for):
    untimed = set()
    for path in (corpus / "ncu").glob("*-rep*"):
        request = request_for()
        (request.folder / "report.ncu-rep").symlink_to(path)
        try:
            NcuCollector(NcuOptions()).verify(request, None)
        except RunError:
            untimed.add(path.stem)
    assert untimed == {"a100_2022.4_full_failed-launch-nan", "xavier_2019_launch-only"}


def test_the_probe_finds_ncu_in_the_toolkit_and_refuses_its_namesakes(tmp_path):
    ncu_standin.install(tmp_path / "bin")
    assert NcuCollector(NcuOptions()).probe({"PATH": "/nowhere", "CUDA_HOME": str(tmp_path)}).version == "2023.1.1.0"
    with pytest.raises(RunError, match="is not NVIDIA Nsight Compute"):
        NcuCollector(NcuOptions(path="true")).probe(os.environ)


@pytest.mark.parametrize(("setting", "cured"), [("0", False), ("1", True)])
def test_the_doctor_reports_driver_gpus_and_permission(tmp_path, monkeypatch, setting, cured):
    monkeypatch.setattr(doctor, "DRIVER_PARAMETERS", tmp_path / "params")
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    collector, env = NcuCollector(NcuOptions()), {"PATH": str(tmp_path)}
    assert "nvidia-smi" in collector.examine(env)[0].cure
    (tmp_path / "params").write_text(f"RmProfilingAdminOnly: {setting}\n")
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho '550.90, Invented GPU, [N/A]'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    driver, gpus, permission = collector.examine(env)
    assert (driver.finding, gpus.finding, bool(permission.cure)) == ("550.90", "Invented GPU", cured)


EVERY_OPTION = {
    "sections": ("Nvlink", "regex:Numa.*"),
    "replay_mode": "application",
    "nvtx_include": ("step/", "domain@range"),
    "nvtx_exclude": ("warm up/",),
    "clock_control": "none",
    "cache_control": "none",
    "target_processes": "application-only",
    "args": ("--app-replay-mode", "relaxed"),
}


@pytest.mark.parametrize("version", NCU_VERSIONS)
@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ({}, {}),
        ({"metrics": ("dram__bytes.sum",)}, {"selection": Selection(include="a|b", skip=5, count=120)}),
        ({}, {"mode": "timing", "selection": Selection(count=1), "launcher": ["env", "PMI_RANK=3"]}),
        (EVERY_OPTION, {"selection": Selection(include="^gemm")}),
        ({"set": "full", "replay_mode": "range"}, {}),
        ({}, {"selection": Selection(**confined({"skip": 2, "exclude": "fill"}, [GEMM_64, "scale"]))}),
    ],
)
def test_the_real_ncu_accepts_our_command_lines(request_for, version, options, settings):
    """`true` never reaches the driver, so ncu has accepted its options if it gets as far as complaining of that."""
    with pytest.raises(RunError, match=r"no NVIDIA driver|ncu profiled none"):
        run(probed(real_ncu(version)), request_for(**settings), **options)


@pytest.mark.parametrize(("version", "clock"), [("2026.1.0", "boost"), ("2023.1", "base")])
def test_the_real_ncu_is_understood(request_for, version, clock):
    tool = probed(real_ncu(version))
    assert tool.version.startswith(version)
    assert {"roofline", "full"} <= set(tool.sets)
    assert set(SECTIONS) <= set(tool.sections)
    assert ("boost" in tool.flags["--clock-control"].values) == (clock == "boost")
    assert NcuCollector(NcuOptions()).conditions(tool)["clock_control"] == clock
    with pytest.raises(RunError, match="ncu rejected its command line"):
        run(tool, request_for(), args=("--app-replay-mode", "relaxed"))


@pytest.mark.parametrize(("version", "chips"), [("2026.1.0", "gb202"), ("2023.1", "gv100")])
def test_our_metrics_exist_on_the_newest_and_oldest_chips(version, chips):
    listing = subprocess.run([real_ncu(version), "--query-metrics", "--chips", chips], capture_output=True, text=True)
    assert {name.partition(".")[0] for name in METRICS} <= set(listing.stdout.split())


STEPS = """for step in 1 2 3 4 5 6 7 8; do
    echo "launch 9 void gemm<(int)64, (bool)1>(const T1 *)"
    echo "push step"
    echo "launch ${step}00 void gemm<(int)64, (bool)1>(const T1 *)"
    echo "launch 50 void gemm<(int)128, (bool)1>(const T1 *)"
    echo "launch 50 gemm_tail()"
    echo pop
done"""


@pytest.mark.parametrize(
    ("kernels", "collected", "durations"),
    [
        ({}, 3, [9, 100, 9]),
        ({"skip": 1, "count": 1}, 2, [100]),
        ({"last": 5}, 3, [700, 9, 800]),
        ({"split": "shape"}, 3, [9, 100, 9]),
        ({"range": "step", "skip": 1}, 4, [200, 300, 400]),
        ({"range": "step", "skip_ranges": 2}, 5, [300, 400, 500]),
    ],
)
def test_a_confined_run_replays_a_few_launches_of_its_kernels(
    package, standin, request_for, kernels, collected, durations
):
    request = request_for(["sh", "-c", STEPS], selection=Selection(**confined(kernels, [GEMM_64])))
    run(standin(), request)
    assert len(read_session(request.folder / "report.ncu-rep").entries) == collected
    ((kernel,),) = (profile.kernels for profile in read.read_run(request.folder, request.selection))
    assert [launch.duration_ns for launch in kernel.launches] == durations
    assert kernel.rates


@pytest.mark.parametrize(("together", "collected"), [("", 6), ("yes", 8)])
def test_a_confined_run_gets_every_kernel_however_ncu_counts(standin, request_for, together, collected):
    script = "for name in a a a a a b b b b b; do echo launch 1 $name; done"
    env, selection = NO_GPU | {"NCU_COUNTS_TOGETHER": together}, Selection(**confined({}, ["a", "b"]))
    run(standin(), request := request_for(["sh", "-c", script], selection=selection, env=env))
    assert len(read_session(request.folder / "report.ncu-rep").entries) == collected


def test_the_real_ncu_finds_a_kernel_by_our_pattern():
    """On import, since there is no GPU."""
    (report,) = ncu_samples().rglob("transposeCoalesced.ncu-rep")
    ((name,),) = [{entry.demangled_name for entry in read_session(report).entries}]
    for kernel, is_found in ((name, True), ("transpose(float*)", False)):
        which = [
            "--kernel-name-base",
            "demangled",
            "--kernel-name",
            f"regex:{confined({}, [kernel, GEMM_64])['include']}",
        ]
        printed = subprocess.run([real_ncu(), "-i", report, *which], capture_output=True, text=True).stdout
        assert ("transposeCoalesced" in printed) == is_found


def test_a_confined_run_that_stopped_too_early_is_taken_in_full(standin, request_for):
    """Its other kernel is launched later the second time."""
    script = "echo push step; [ -f ran ] && for _ in 1 2 3; do echo launch 1 a; done; touch ran\n"
    script += "for _ in 1 2 3 4 5; do echo launch 1 a; echo launch 2 b; done; echo pop"
    request = request_for(["sh", "-c", script], selection=Selection(**confined({"range": "step"}, ["a", "b"])))
    run(standin(), request)
    assert len(read_session(request.folder / "report.ncu-rep").entries) == 13


@pytest.mark.parametrize("version", NCU_VERSIONS)
def test_the_real_ncu_accepts_a_confined_run_that_stops_early(request_for, version):
    request = replace(request_for(selection=Selection(**confined({"range": "step"}, [GEMM_64]))), preview=True)
    collector = NcuCollector(NcuOptions())
    _, counting = collector.commands(request, probed(real_ncu(version)))
    argv = ["3" if word == "N" else word for word in counting.argv]
    done = subprocess.run(argv, env=NO_GPU, capture_output=True, text=True)
    with pytest.raises(RunError, match=r"no NVIDIA driver|ncu profiled none"):
        collector.diagnose(done.stdout + done.stderr, done.returncode)
