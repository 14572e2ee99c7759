"""What the headline, the gate and the database say of the time between kernels."""

import json

import pytest

from roofsweep import open_study
from roofsweep.analysis.activity.choice import kept_runs
from roofsweep.model import WINDOW
from tests.support.activity import stepping
from tests.support.commands import imported, roofsweep, trace
from tests.support.comparisons import before_after, counter_run, rows
from tests.support.studies import make_study

LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"


def runs(kernel_us, pause_us, count=5, **fields):
    return [stepping(kernel_us + run, pause_us + run).profiles(**fields) for run in range(count)]


def headline(folder, **options):
    with open_study(folder, **options) as study:
        (text,) = study.headlines()
    return text


def test_data_loader_workers_read_faster_by_span(corpus, tmp_path):
    traces = corpus / "trace" / "kineto"
    before, after = (traces / f"resnet50_v100_{name}.json.gz" for name in ("before_workers0", "after_workers4"))
    imported(tmp_path, f"before={before}", f"after={after}")
    assert headline(tmp_path) == (
        "Kernel time and span disagree: after is 1.25x faster than before by span, but they tie in kernel time, "
        "unreplicated"
    )
    said = roofsweep("compare", tmp_path, "before", "after", "--objective", "span")
    assert said.startswith("after against before: 1.25x faster by span, unreplicated")
    assert f"idle time 403 ms to 202 ms, of which host work 298 ms to 80 ms (in {LOADER})" in said
    assert "Speed up the input pipeline (up to 30% of the span)" in roofsweep("show", tmp_path, "before")


def test_a_device_that_the_host_waits_for_is_not_called_idle(corpus, tmp_path):
    """The trace is a slice, in which one copy waits for 463 ms."""
    imported(tmp_path, f"decode={corpus / 'trace' / 'kineto' / 'graph_decode_mi300x.json.gz'}")
    assert headline(tmp_path) == (
        "decode takes 9.77 ms; the trace shows no work for 98% of the span, mostly in one wait for the GPU"
    )
    shown = roofsweep("show", tmp_path)
    assert "no work in the trace: synchronisation" in shown
    assert "idle for" not in shown


def test_a_real_trace_gives_its_busy_time_and_span(corpus_2, tmp_path):
    imported(tmp_path, corpus_2 / "nsys" / "t4_2025.3_cupy-nvtx.sqlite")
    with open_study(tmp_path) as study:
        (row,) = study.activity().itertuples()
        assert (row.rank, row.busy_ns, row.span_ns, row.copy_ns) == (0, 1_131_742_684, 1_790_607_861, 322_040)
        assert study.query("SELECT sum(idle_ns) AS ns FROM idle_time").ns[0] == row.span_ns - row.busy_ns
        assert study.query("SELECT direction, copies, bytes FROM copies").values.tolist() == [
            ["device to host", 89, 2_883_944]
        ]
        assert study.query("SELECT cause, around FROM gaps").values.tolist()[0] == ["host", "IO 190"]


def test_faster_kernels_with_a_longer_span_are_not_simply_the_fastest(tmp_path):
    before_after(tmp_path, runs(1000, 10), runs(800, 700))
    assert headline(tmp_path) == (
        "Kernel time and span disagree: before is 1.31x faster than after by span, but after is fastest in kernel time"
    )
    assert headline(tmp_path, objective="span") == "before is fastest by span"
    assert headline(tmp_path, objective="launch_time") == "after is fastest per launch"
    assert "It is 1.31x slower by span, which this gate does not test" in roofsweep(
        "compare", tmp_path, "before", "after", "--gate"
    )
    said = roofsweep("compare", tmp_path, "before", "after", "--gate", "--objective", "span", status=3)
    assert "1.31x slower by span; idle time 66 µs to 2.14 ms, of which host work 0 ns to 2.11 ms (in load)" in said


def test_a_gain_that_the_span_does_not_show_is_named_beside_the_idle_time(tmp_path):
    study = before_after(tmp_path, runs(200, 100_000), runs(100, 100_000))
    assert headline(tmp_path) == (
        "after is fastest; its span is no shorter than that of before; the GPU is idle for over 99% of the span"
    )
    assert rows(study)["(total)"].span_speedup == pytest.approx(1.0013, abs=1e-4)


def test_a_longer_start_up_does_not_take_the_win_from_faster_kernels(tmp_path):
    def compiling(kernel_us, pause_us):
        return [stepping(kernel_us + run, pause_us, steps=2, place="compile").profiles() for run in range(5)]

    before_after(tmp_path, compiling(1000, 300_000), compiling(500, 600_000))
    assert headline(tmp_path) == (
        "after is fastest; the GPU is idle for over 99% of the span, mostly while the host compiles"
    )


@pytest.mark.parametrize(
    ("device", "is_gpu"),
    [
        ("AMD EPYC 9R14", False),
        ("AMD Ryzen 7 7840U w/ Radeon 780M Graphics", False),
        ("Intel(R) Xeon(R) Platinum 8480C", False),
        ("Apple M2", False),
        ("AMD Instinct MI300X", True),
        ("Intel(R) Data Center GPU Max 1550", True),
    ],
)
def test_a_cpu_is_not_idle_between_its_kernels(tmp_path, device, is_gpu):
    events = [{"ph": "X", "cat": "kernel", "name": "k", "ts": 1000 * step, "dur": 100} for step in range(4)]
    (tmp_path / "a.json").write_text(json.dumps({"deviceProperties": [{"name": device}], "traceEvents": events}))
    said = roofsweep("show", imported(tmp_path / "study", tmp_path / "a.json"))
    assert ("the GPU is idle for 87%" in said, "idle" in said, "Record the" in said) == (is_gpu,) * 3
    assert ("kernels run for 400 µs, and 2.7 ms (87%) passes between them" in said) != is_gpu


def test_where_the_two_agree_the_span_goes_unmentioned(tmp_path):
    study = before_after(tmp_path, runs(2000, 10), runs(1000, 10))
    assert headline(tmp_path) == "after is fastest"
    assert rows(study)["(total)"].span_speedup is None
    assert "span" not in roofsweep("compare", tmp_path, "before", "after")


def test_a_noisy_host_makes_no_disagreement(tmp_path):
    def noisy(*pauses_us):
        return [stepping(1000, pause).profiles() for pause in pauses_us]

    before_after(tmp_path / "five", noisy(300, 900, 500, 800, 400), noisy(200, 800, 300, 700, 300))
    before_after(tmp_path / "one", noisy(400), noisy(300))
    assert headline(tmp_path / "five") == "before is fastest, tied with after"
    assert headline(tmp_path / "one") == "before is fastest, tied with after, unreplicated"


def test_a_run_of_several_ranks_has_the_span_of_its_slowest(tmp_path):
    study = make_study(tmp_path, {"a": [stepping(100, 10).profiles() + stepping(50, 300).profiles(first_rank=1)]})
    assert study.runs("a")[0].span_ns == (4 * 50 + 3 * 310) * 1000
    said = roofsweep("show", tmp_path)
    assert "The figures are for rank 1, the slowest of 2 ranks" in said
    assert "from 200 µs (rank 1) to 400 µs (rank 0), an imbalance of 33% above the mean" in said


@pytest.mark.parametrize(
    ("after", "why"),
    [
        ([counter_run(1000)], "has no span"),
        (runs(100, 10, settings={WINDOW: "yes"}), "has a trace of only part of a run"),
        (runs(100, 10, aborted=True), "has a run that ended early"),
        (runs(100, 10, failed_launches=1), "that the profiler failed to measure"),
    ],
)
def test_a_span_that_was_not_measured_is_no_win(tmp_path, after, why):
    before_after(tmp_path, runs(1000, 10), after, objective="span")
    assert headline(tmp_path).endswith("after could not be ranked")
    assert why in roofsweep("compare", tmp_path, "before", "after", "--gate", status=1)


@pytest.mark.parametrize(
    ("timeline", "kept"), [([], "ac"), (["b"], "abc"), (["[bd]"], "abcd"), (["all"], "abcd"), (["none"], "")]
)
def test_events_are_kept_of_the_baseline_the_best_and_those_asked_for(tmp_path, timeline, kept):
    variants = {name: runs(us, 10) for name, us in zip("abcd", (900, 800, 500, 700), strict=True)}
    study = make_study(tmp_path, variants, timeline=timeline)
    assert {name: run.name for name, run in kept_runs(study).items()} == dict.fromkeys(kept, "run-2")
    assert study.db.execute("SELECT count(*) FROM activity").fetchone() == (20,)


def test_a_timeline_can_be_asked_for_later_and_a_wrong_name_is_told(tmp_path):
    files = [trace(tmp_path / f"{name}.json", k=[us, us]) for name, us in zip("abc", (9, 8, 5), strict=True)]
    study = imported(tmp_path / "study", *files)
    imported(study, files[0], "--timeline", "b", "--timeline", "nobody")
    said = roofsweep("show", study)
    assert "`timeline` names 'nobody', which is not a variant" in said
    assert "b: The study that it came from kept no events" in said
    imported(study, files[1], "--timeline", "b")
    assert "kept no events" not in roofsweep("show", study)


def test_a_study_without_timestamps_stores_no_activity(tmp_path):
    study = before_after(tmp_path, [counter_run(2000)], [counter_run(1000)])
    assert [study.db.execute(f"SELECT * FROM {table}").fetchall() for table in ("_activity", "_timelines")] == [[], []]
    assert "Activity" not in roofsweep("show", tmp_path)
