"""The collector against a stand-in for each release, and the reader on what they leave."""

import os
import subprocess

import pytest

from roofsweep.errors import ProgramError, RunError
from roofsweep.profilers.collector import Request
from roofsweep.profilers.rocprofv3 import read
from roofsweep.profilers.rocprofv3.collect import Rocprofv3Collector, Rocprofv3Options, beside
from roofsweep.selection import Selection
from roofsweep.store.query import view
from tests.support import rocprofv3_standin

TWO_RANKS = ["sh", "-c", 'for rank in 0 1; do PMI_RANK=$rank SLURM_PROCID=0 "$@" || exit; done', "launcher"]
STEPS = "".join(f"PUSH step\nKERNEL {ns} a\nGRAPH\nKERNEL 1 b\nKERNEL 2 b\nEND\nPOP\n" for ns in (900, 100, 110))


def printing(lines):
    return ["sh", "-c", f'printf "%s" "{lines}"']


@pytest.fixture
def run(tmp_path):
    """Does with the collector what the runner does."""

    def run(argv, version="7.2", launcher=(), env=None, options=None, failure=None, folder="run", **selection):
        rocprofv3_standin.install(tmp_path / "bin", version, failure=failure)
        env = {"PATH": f"{tmp_path / 'bin'}:{os.defpath}"} | (env or {})
        collector = Rocprofv3Collector(Rocprofv3Options(**(options or {})))
        tool = collector.probe(env)
        assert tool.version == rocprofv3_standin.VERSIONS[version]
        request = Request(argv, "timing", Selection(**selection), tmp_path / folder, tmp_path, env, launcher)
        request.folder.mkdir()
        for command in collector.commands(request, tool):
            done = subprocess.run(command.argv, cwd=command.cwd, env=env | command.env, capture_output=True, text=True)
            collector.diagnose(done.stdout + done.stderr, done.returncode)
        collector.verify(request, tool)
        return read.read_run(request.folder, request.selection)

    return run


def times(profile):
    return {kernel.name: [launch.duration_ns for launch in kernel.launches] for kernel in profile.kernels}


@pytest.mark.parametrize(("version", "ending"), [("6.2", ".csv"), ("6.4", ".csv"), ("7.2", ".db")])
def test_every_release_times_the_steps_after_warm_up_with_their_graphs(run, tmp_path, version, ending):
    (profile,) = run(printing(f"KERNEL 5000 fill\n{STEPS}"), version, range="step", skip_ranges=1)
    assert times(profile) == {"a": [100, 110], "b": [1, 2, 1, 2]}
    assert (profile.mode, profile.device, profile.warnings) == ("timing", "AMD Instinct MI300X", [])
    assert {file.suffix for file in (tmp_path / "run/0").iterdir()} == {ending}


@pytest.mark.parametrize(
    ("options", "kinds"),
    [
        ({"args": ["--memory-copy-trace"]}, {"kernel", "copy", "call", "range"}),
        ({"ranges": False}, {"kernel"}),
    ],
)
def test_a_run_has_the_events_that_were_asked_for(run, options, kinds):
    (profile,) = run(printing(f"COPY 50\n{STEPS}"), options=options)
    assert {event.track.kind for event in profile.events} == kinds


def test_arguments_arrive_intact(run, tmp_path):
    awkward = ["two words", "it's", "--", ""]
    run(["sh", "-c", 'printf "%s|" "$@" >> seen', "app", *awkward], launcher=["env"])
    assert (tmp_path / "seen").read_text().split("|")[:-1] == awkward


def test_child_processes_add_up_on_each_device(run):
    first, second = run(printing("KERNEL 10 a\nPROCESS\nKERNEL 20 a\nDEVICE 1\nKERNEL 5 a\nPROCESS\n"))
    assert [(each.rank, times(each)) for each in (first, second)] == [(0, {"a": [10, 20]}), (1, {"a": [5]})]


def test_ranks_that_share_a_slurm_task_stay_apart(run):
    profiles = run(printing("KERNEL 1${PMI_RANK} a\n"), launcher=TWO_RANKS)
    assert [(each.rank, times(each)) for each in profiles] == [(0, {"a": [10]}), (1, {"a": [11]})]


def test_a_rank_that_wrote_nothing_is_named(run):
    (profile,) = run(["sh", "-c", "[ $PMI_RANK = 0 ] && echo PROCESS killed; echo KERNEL 7 a"], launcher=TWO_RANKS)
    assert (profile.rank, profile.aborted) == (1, True)
    assert "Rank 0 is left out" in profile.warnings[0]
    assert "was killed or called _exit" in profile.warnings[1]


def test_the_environment_is_discarded_and_inherited_settings_are_not_obeyed(run, tmp_path):
    env = {"TOKEN": "planted-" * 2000, "ROCPROF_TRUNCATE_KERNELS": "1", "ROCPROF_TMPDIR": "/nowhere"}
    (profile,) = run(printing("KERNEL 7 a(int)\nPROCESS killed\nKERNEL 1 b\n"), env=env)
    assert (times(profile), profile.aborted) == ({"a(int)": [7]}, True)
    (database,) = (tmp_path / "run").rglob("*.db")
    assert b"planted" not in database.read_bytes()


@pytest.mark.parametrize(
    ("failure", "words", "fatal"),
    [
        ("no_driver", "found no AMD GPU", True),
        ("no_permission", "render and video groups", True),
        ("no_library", "cannot start .Failed to resolve path", True),
        ("two_copies", "different copies of ROCm", False),
        ("busy", "Another profiler is inside", False),
        ("crash", "rocprofv3 crashed in rocprofiler::tool", False),
        ("no_kernels", "^rocprofv3 recorded no kernel launches", False),
    ],
)
def test_the_tools_failures_are_not_the_programs(run, failure, words, fatal):
    with pytest.raises(RunError, match=words) as caught:
        run(["true"], failure=failure)
    assert (type(caught.value), caught.value.fatal) == (RunError, fatal)


@pytest.mark.parametrize(
    ("argv", "words"),
    [
        (["sh", "-c", "echo tile too large; exit 3"], 'exit status 3: "tile too large"'),
        (["sh", "-c", "echo 'ValueError: n'; echo bye; kill -SEGV $$"], 'Segmentation fault.: "ValueError: n"'),
        (["sh", "-c", "echo rocprofv3 caught signal 6..."], "crashed .signal 6"),
        (["./missing"], "cannot be started"),
    ],
)
def test_a_failing_program_is_quoted_although_it_left_a_trace(run, argv, words):
    with pytest.raises(ProgramError, match=words):
        run(argv)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"include": "other"}, "no kernel matched"),
        ({"range": "stpe"}, "no range 'stpe'. Did you mean 'step'"),
        ({"range": "step", "options": {"ranges": False}}, "Remove the profiler's option"),
        ({"folder": "50%poor"}, "would replace '%p'"),
        ({"options": {"args": ("--newer",)}}, "refused its command line .unrecognized arguments: --newer"),
    ],
)
def test_a_run_that_cannot_give_the_answer_fails(run, given, words):
    with pytest.raises(RunError, match=words):
        run(printing(STEPS), **given)


def test_a_damaged_file_is_not_taken_for_an_idle_process(run, tmp_path):
    with pytest.raises(RunError, match=r"x-1_results\.db: rocprofv3 left it empty"):
        run(["sh", "-c", "touch run/0/x-1_results.db"], launcher=["env"])


def test_a_study_is_ranked_by_its_range_and_keeps_no_environment(project, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "planted-secret")
    tool = rocprofv3_standin.install(tmp_path / "bin")
    project.write("gpu.sh", 'printf "KERNEL 9000 work\\nPUSH step\\nKERNEL $1 work\\nPOP\\n"')
    keys = "run: sh gpu.sh {ns}\nmatrix: {ns: [300, 200]}\nrepeats: 1\nkernels: {range: step}"
    project.write("sweep.yaml", f"profiler: {{name: rocprofv3, path: '{tool}'}}\n{keys}")
    study = project.measure()
    assert [view(study, "kernels", name).total_ns.item() for name in study.variants] == [300, 200]
    assert [(run.mode, run.tool_version) for run in study.runs("ns=200")] == [("timing", "1.1.0")]
    assert not [file for file in project.results.rglob("*.db") if b"planted-secret" in file.read_bytes()]


def test_options_that_would_mislead_are_refused():
    with pytest.raises(ValueError, match="does not filter a trace"):
        Rocprofv3Options(args=("--kernel-include-regex=a",))


def test_beside_finds_the_tracer_of_the_same_rocm(tmp_path):
    script = tmp_path / "rocm-7.2/libexec/rocprofiler-compute/rocprof-compute"
    script.parent.mkdir(parents=True)
    script.touch()
    assert beside(str(script)) is None
    other, own = (rocprofv3_standin.install(tmp_path / root / "bin") for root in ("usr", "rocm-7.2"))
    (other.parent / "rocprof-compute").symlink_to(script)
    assert beside(str(other.parent / "rocprof-compute")) == str(own)
    assert beside(str(other.parent / "plain")) == str(other)
