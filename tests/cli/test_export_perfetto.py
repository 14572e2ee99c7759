import gzip
import json
import shutil
from functools import partial

import pytest

from roofsweep.model import Kernel, Launch, Profile
from roofsweep.profilers.trace import read
from roofsweep.report.export import export_perfetto
from roofsweep.selection import Selection
from roofsweep.store import timelines
from roofsweep.store.fill import shards
from tests.profilers.trace.test_trace_read import call, event, kernel, text
from tests.support.commands import imported, roofsweep, trace
from tests.support.studies import make_study


def export(study, *arguments, status=0):
    return roofsweep("export", study, "--format", "perfetto", *arguments, status=status)


def exported(study, *arguments):
    """The events, each with the names of its process and its thread."""
    export(study, *arguments)
    events = json.loads(gzip.decompress((study / "perfetto.json.gz").read_bytes()))["traceEvents"]
    processes = {one["pid"]: one["args"]["name"] for one in events if one["name"] == "process_name"}
    threads = {one["tid"]: one["args"]["name"] for one in events if one["name"] == "thread_name"}
    shown = [one for one in events if one["ph"] != "M"]
    return [one | {"process": processes[one["pid"]], "thread": threads.get(one.get("tid"))} for one in shown]


def study_of(folder, *events, options=()):
    (folder / "a.json").write_text(text(*events))
    return imported(folder / "study", folder / "a.json", *options)


def kernel_times(profiles):
    return [{one.name: one.launches for one in profile.kernels} for profile in profiles]


@pytest.fixture
def three(tmp_path):
    """The study keeps the events of `base` and `best`, and not those of `other`."""
    times = {"base": [30, 10, 20], "best": [5], "other": [15]}
    files = [f"{name}={trace(tmp_path / 'in' / f'{name}{us}.json', k=us)}" for name in times for us in times[name]]
    return imported(tmp_path / "study", *files, "--baseline", "base")


@pytest.mark.parametrize(
    ("arguments", "runs"),
    [
        ([], [("base", 20), ("best", 5)]),
        (["--variant", "oth*", "--variant", "base"], [("other", 15), ("base", 20)]),
        (["--variant", "base", "--run", "all"], [("base", 30), ("base", 10), ("base", 20)]),
        (["--run", "base10.json", "--run", "*1?.json"], [("base", 10), ("other", 15)]),
    ],
)
def test_the_chosen_runs_each_start_at_zero(three, arguments, runs):
    assert [(one["process"], one["ts"], one["dur"]) for one in exported(three, *arguments)] == [
        (f"{name} | {name}{us}.json | rank 0 | device 0", 0, us) for name, us in runs
    ]


def test_flows_counters_and_arguments(tmp_path):
    name = 'k<"é\\">'
    written = [
        call(70, 100, "cudaGraphLaunch", env="PLANTED"),
        kernel(name, 102.001, 2, correlation=70, grid=[4, 2], env="PLANTED"),
        kernel("other", 105, 1, correlation=70),
        event("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", 110, 1, 7, {"bytes": 64, "correlation": 71}),
        call(71, 111, "cudaMemcpy"),
        {"ph": "C", "name": "power", "pid": 1, "ts": 101, "args": {"value": 2.5}},
    ]
    events = exported(study_of(tmp_path, *written, options=["--exclude", "other"]))
    assert "PLANTED" not in str(events)
    found = {one["name"]: one for one in events}
    launch, ran, other, copy = (found[key] for key in ("cudaGraphLaunch", name, "other", written[3]["name"]))
    assert (launch["process"], launch["thread"], launch["ts"]) == ("a | a.json | rank 0 | host", "thread 1", 0)
    assert (ran["thread"], ran["ts"]) == ("stream 7", 2.001)
    assert ran["args"] == {"grid": [4, 2, 1], "device": 0, "correlation": 1}
    assert launch["flow_out"] is ran["flow_in"] is other["flow_in"] is True
    assert launch["bind_id"] == ran["bind_id"] == other["bind_id"] != found["cudaMemcpy"]["bind_id"]
    assert other["args"]["selected"] is False
    assert copy["args"] == {"direction": "host to device", "pageable": True, "device": 0, "bytes": 64, "correlation": 2}
    assert "flow_in" not in copy  # by the trace's clocks, it began before its call
    assert (found["power"]["ph"], found["power"]["ts"], found["power"]["args"]) == ("C", 1, {"value": 2.5})


def test_what_overlaps_without_nesting_gets_another_row(tmp_path):
    spans = {"outer": (0, 10), "inner": (0, 4), "astride": (8, 5), "next": (10, 1)}
    kernels = [kernel("long", 20, 10), kernel("within", 22, 1), kernel("after", 30, 1)]
    events = exported(study_of(tmp_path, *(event("range", name, *span) for name, span in spans.items()), *kernels))
    assert {one["name"]: one["thread"] for one in events} == {
        **dict.fromkeys(["outer", "inner", "next"], "thread 1"),
        "astride": "thread 1 (overlap 2)",
        **dict.fromkeys(["long", "after"], "stream 7"),
        "within": "stream 7 (overlap 2)",
    }


def test_a_run_that_is_kept_in_part_is_written_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "within_limit", partial(timelines.within_limit, most=2))
    study = imported(tmp_path / "study", trace(tmp_path / "a.json", k=[1, 2, 3, 4]), "--skip", "1")
    assert [one["dur"] for one in exported(study)] == [1, 2, 3, 4]
    (tmp_path / "a.json").unlink()
    assert "keeps only a part of the events" in export(study, status=2)


def test_a_kernel_cut_out_of_a_profile_has_no_events_and_the_cure_names_the_real_option(tmp_path):
    study = imported(tmp_path / "study", trace(tmp_path / "a.json", k=[1, 2]), "--variants-by", "kernel")
    assert "without `--variants-by kernel`" in export(study, status=2)


def test_a_report_in_an_archive_is_read_again(three, tmp_path):
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "in")
    study = imported(tmp_path / "unpacked", archive)
    assert sorted(one["dur"] for one in exported(study, "--run", "all")) == [5, 10, 15, 20, 30]


def test_a_report_that_changed_or_is_gone_is_refused(three, tmp_path):
    report = tmp_path / "in" / "other15.json"
    report.write_text(report.read_text().replace('"ts": 1', '"ts": 2'))
    assert f"{report}: it has changed since the study read it" in export(three, "--run", "all", status=2)
    shutil.rmtree(report.parent)
    assert f"{report}: it is no longer there" in export(three, "--variant", "other", status=2)
    assert not list(three.glob("*perfetto*"))
    assert [one["dur"] for one in exported(three)] == [20, 5]


def test_a_sweeps_runs_are_read_again_wherever_they_are_now(project, tmp_path):
    project.write("a.do", 'echo \'[{"ph":"X","cat":"kernel","name":"w","ts":9,"dur":3}]\' >"$ROOFSWEEP_TRACE.1"')
    project.measure().close()
    study = project.results.rename(tmp_path / "moved")
    expected = sorted(one["dur"] for one in exported(study, "--run", "all"))
    assert expected == [3, 3, 1000.1, 1000.2, 1000.3, 1000.4]
    packed = imported(tmp_path / "packed", shutil.make_archive(tmp_path / "runs", "gztar", study / "runs"))
    assert sorted(one["dur"] for one in exported(packed, "--run", "all")) == expected

    export(study, "--variant", "name=a", "-o", tmp_path / "a.json")
    ranks = read.read(tmp_path / "a.json", Selection())
    assert [(one.rank, [own.name for own in one.kernels]) for one in ranks] == [(0, ["work"]), (1, ["w"])]

    reports = list(study.glob("runs/*/report/trace.json"))
    assert "would replace or change" in export(study, "-o", reports[0].with_name("trace.2.json"), status=2)
    for report in reports:
        report.write_text(report.read_text().replace("1000.", "2000."))
    assert "has changed since the study read it" in export(study, "--run", "all", status=2)


@pytest.mark.parametrize(
    ("profiler", "cause"), [("ncu", "serialises"), ("wall", "sees nothing inside"), ("nsys", "no true timestamps")]
)
def test_runs_without_events_say_why(tmp_path, profiler, cause):
    make_study(tmp_path, {"a": [Profile(profiler, [Kernel("k", [Launch(5)])], mode="timing")]}).close()
    assert cause in export(tmp_path, status=2)


def test_a_run_without_events_is_left_out_beside_others(three, tmp_path):
    (tmp_path / "counted.json").write_text(text(kernel(ts=None)))
    imported(three, tmp_path / "counted.json")
    said = export(three, "--run", "all")
    assert "Left out 1 run. For example, the run 'counted.json' of 'counted' has no events" in said
    assert "Exported 5 runs" in said


def test_no_file_is_replaced_but_an_earlier_export(three, tmp_path):
    foreign, report = trace(tmp_path / "foreign.json", k=1), tmp_path / "in" / "best5.json"
    for path in (three / "study.db", foreign, report):
        before = path.read_bytes()
        assert "Choose another name" in export(three, "-o", path, status=2)
        assert path.read_bytes() == before
    again = tmp_path / "again.json"
    assert export_perfetto(three, again, ["best"]) == [("best", "best5.json")]
    assert export_perfetto(three, again, runs=["oth*"]) == [("other", "other15.json")]
    assert "which the study read" in export(imported(three, again), "-o", again, status=2)
    database = foreign.rename(tmp_path / "foreign.db")
    assert "which the study read" in roofsweep("export", imported(three, database), "-o", database, status=2)


def test_wrong_choices_are_named(three):
    assert "or one of: best5.json" in export(three, "--variant", "best", "--run", "base*", status=2)
    assert "Add --format perfetto" in roofsweep("export", three, "--run", "all", status=2)


@pytest.mark.parametrize("name", ["bert_small_h100", "graph_decode_mi300x"])
def test_a_real_trace_comes_back_with_its_kernels_and_calls(corpus, tmp_path, name):
    path = corpus / "trace" / "kineto" / f"{name}.json.gz"
    export(imported(tmp_path, path))
    before, after = (read.read(each, Selection()) for each in (path, tmp_path / "perfetto.json.gz"))
    assert kernel_times(after) == kernel_times(before)
    assert [one.operator for one in after[0].kernels] == [one.operator for one in before[0].kernels]
    assert (after[0].device, len(after[0].events)) == (before[0].device, len(before[0].events))
