"""Every format of rocprofv3 and legacy rocprof, alone and in folders."""

import csv
import gzip
import json
import sqlite3
from contextlib import closing

import pytest

from roofsweep.errors import ReportError
from roofsweep.profilers import reader
from roofsweep.profilers.rocprofv3 import read
from roofsweep.selection import Selection
from roofsweep.store.fill.importing import import_results
from roofsweep.store.fill.inputs import Input
from roofsweep.store.fill.sources import find_sources
from roofsweep.store.read import Study
from tests.support.needs import ROOT
from tests.support.rocprof_files import Launch, write_workload
from tests.support.rocprofv3_files import FIRST_TIMESTAMP, FORMATS, Recorded

STEPS = "KERNEL 7 fill.kd\n" + "".join(
    f"PUSH step#{ns}\nPUSH inner\nKERNEL {ns} a(int, int)\nPOP\nKERNEL 3 b\nPOP\n" for ns in (901, 101, 111)
)
LEGACY = "Index,KernelName,gpu-id,pid,grd,wgr,lds,scr,vgpr,sgpr,obj,{}DispatchNs,BeginNs,EndNs,CompleteNs\n"
TOTALS = '"Name","Calls","TotalDurationNs","AverageNs","Percentage","MinNs"\n"{}",4,400,100.0,100.0,90\n'


def profiles(path, **selection):
    (source,) = find_sources(path, path.parent)
    assert source.kind == "rocprofv3"
    return read.read(source.path, Selection(**selection))


def times(profile):
    return {kernel.name: [launch.duration_ns for launch in kernel.launches] for kernel in profile.kernels}


def totals(found):
    launches = [launch for profile in found for kernel in profile.kernels for launch in kernel.launches]
    return sum(launch.launches for launch in launches), sum(launch.duration_ns for launch in launches)


def all_totals(folder):
    return sorted(totals(reader(each.kind).read(each.path, Selection())) for each in find_sources(folder, folder))


def edit(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement)


@pytest.fixture
def real(corpus_2):
    return corpus_2 / "rocprofv3"


def test_every_real_file_gives_its_launches_and_time_and_the_folder_counts_each_run_once(real):
    with (real / "SOURCES.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["launches"]]
    expected = {row["file"]: (int(row["launches"]), int(row["total kernel ns"])) for row in rows}
    assert {name: totals(profiles(real / name)) for name in expected} == expected
    assert all_totals(real) == sorted(set(expected.values()))


def test_real_files_name_their_device_and_keep_their_counters(real):
    (counted,) = profiles(real / "csv/lds_conflict_counter_collection.csv")
    roofs = {roof.quantity: roof.per_s for roof in counted.roofs}
    assert (counted.device, counted.mode) == ("AMD Instinct MI355X", "counters")
    # AMD's data sheet: 8 TB/s and 2.5 PFLOP/s.
    assert (roofs["dram"], roofs["matrix_fp16"]) == pytest.approx((8e12, 2.5e15), rel=0.03)
    assert "SQ_LDS_BANK_CONFLICT" in {metric.definition.name for metric in counted.kernels[0].metrics}
    (newer,) = profiles(real / "rocpd/flydsl_gfx1250_results.db")
    assert (newer.device, newer.roofs) == ("AMD Radeon Graphics (gfx1250)", [])
    assert newer.kernels[-1].launches[0][1:3] == ("4x192x1", "128x1x1")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("rocprof_results.stats.csv", (4, 40000)),
        ("rocprof_results.json", (1, 10000)),
        ("rocprofv3_kernel_trace.csv", (1, 10000)),
    ],
)
def test_the_small_cases(name, expected):
    assert totals(profiles(ROOT / "tests/cases" / name)) == expected


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_launches_device_and_ranges(tmp_path, kind):
    path = Recorded().play(STEPS).write(tmp_path / "41", kind)
    (profile,) = profiles(path)
    assert times(profile) == {"fill": [7], "a(int, int)": [901, 101, 111], "b": [3, 3, 3]}
    assert [kernel.range_ns for kernel in profile.kernels] == [{"": 7}, {"step": 1113, "inner": 1113}, {"step": 9}]
    assert profile.kernels[0].launches[0][1:3] == ("65x2x1", "64x4x1")
    expected = {"blocks": 130, "block_threads": 256, "shared_bytes": 1024, "scratch_bytes": 0, "compute_units": 304}
    assert profile.kernels[0].signals == expected | ({} if kind == "csv-6.2" else {"registers": 40})
    roofs = {roof.quantity: roof.per_s for roof in profile.roofs if roof.basis == "nominal"}
    assert (roofs["fp32"], roofs["dram"]) == (128 * 304 * 2e9, 4096 * (1250e6 if kind == "rocpd" else 1300e6))
    (warm,) = profiles(path, range="inner", skip_ranges=1, count=1)
    assert (times(warm), warm.kernels[0].unlimited.duration_ns) == ({"a(int, int)": [101]}, 212)


@pytest.mark.parametrize("kind", ["rocpd", "json"])
def test_a_pushed_range_holds_its_thread_and_a_started_one_the_process(tmp_path, kind):
    script = "START all\nPUSH step\nKERNEL 1 forward\nTHREAD 1\nKERNEL 2 backward\nPOP\nSTOP"
    path = Recorded().play(script).write(tmp_path / "41", kind)
    ((pushed,), (started,)) = profiles(path, range="step"), profiles(path, range="all")
    assert (list(times(pushed)), list(times(started)), started.warnings) == (["forward"], ["forward", "backward"], [])
    assert "Left out: 1 launch that other threads made" in pushed.warnings[0]


def test_ranges_without_the_launch_calls_select_nothing_by_guess(tmp_path):
    recorded = Recorded().play(STEPS)
    del recorded.calls[1]
    (some,) = profiles(recorded.write(tmp_path / "some"), range="step")
    assert "The calls of 1 launches were not recorded" in some.warnings[0]
    recorded.calls.clear()
    path = recorded.write(tmp_path / "none")
    assert profiles(path)[0].kernels[1].range_ns == {}
    with pytest.raises(ReportError, match="--hip-runtime-trace"):
        profiles(path, range="step")


def test_launches_without_a_time_or_a_symbol_are_counted_as_failed(tmp_path):
    path = Recorded().play(STEPS).write(tmp_path / "41")
    edit(path, "UPDATE rocpd_kernel_dispatch_0_1 SET start = 0 WHERE dispatch_id = 2")
    edit(path, "UPDATE rocpd_kernel_dispatch_0_1 SET name = NULL WHERE dispatch_id = 1")
    (profile,) = profiles(path)
    assert (profile.failed_launches, times(profile)["a(int, int)"]) == (2, [101, 111])


def test_one_process_in_every_format_is_one_run(tmp_path):
    for kind in ("rocpd", "json", "csv"):
        Recorded().play("KERNEL 5 a").write(tmp_path / "before", kind)
    (tmp_path / "before_kernel_stats.csv").write_text(TOTALS.format("a"))
    (tmp_path / "after_kernel_stats.csv").write_text(TOTALS.format("a"))
    (tmp_path / "after_hip_api_stats.csv").write_text(TOTALS.format("hipMemcpy"))
    assert all_totals(tmp_path) == [(1, 5), (4, 400)]


def test_an_output_folder_has_ranks_that_ran_together_and_runs_that_did_not(tmp_path):
    for pid, start in ((9, 0), (10, 50), (11, 10**9)):
        Recorded(pid, FIRST_TIMESTAMP + start).play(f"KERNEL {pid}00 a").write(tmp_path / f"out/node1/{pid}", "csv")
    found = [(each.workload, each.rank, times(each)["a"]) for each in profiles(tmp_path / "out")]
    assert found == [("9", 0, [900]), ("9", 1, [1000]), ("11", 0, [1100])]
    (tmp_path / "out/node1/12_kernel_trace.csv").touch()
    with pytest.raises(ReportError, match=r"12_kernel_trace\.csv: it is empty"):
        profiles(tmp_path / "out")


def test_rocprof_computes_folder_stays_with_its_reader(tmp_path):
    write_workload(tmp_path / "old", [Launch()], "omniperf")
    Recorded().play("KERNEL 5 a").write(tmp_path / "old/out/41")
    assert [source.kind for source in find_sources(tmp_path, tmp_path)] == ["rocprof-compute"]


def test_counters_add_up_over_units_and_repeat_no_launch(tmp_path):
    rows = [f"{n},Agent 2,41,a,512,256,SQ_WAVES,{value},{n}00,{n}50" for n, value in ((1, 3), (1, 5), (2, 2))]
    header = "Dispatch_Id,Agent_Id,Process_Id,Kernel_Name,Grid_Size,Workgroup_Size,Counter_Name,Counter_Value"
    path = tmp_path / "41_counter_collection.csv"
    path.write_text("\n".join([f"{header},Start_Timestamp,End_Timestamp", *rows]))
    (alone,) = profiles(path)
    assert (alone.mode, times(alone), alone.kernels[0].metrics[-1][1:4]) == ("counters", {"a": [50, 50]}, (5, 2, 8))
    path.write_text("\n".join([header, *(row.rsplit(",", 2)[0] for row in rows)]))
    with pytest.raises(ReportError, match="no start and end timestamps"):
        profiles(path)
    Recorded().play("KERNEL 6 a\nKERNEL 7 a").write(tmp_path / "41", "csv")
    (joined,) = profiles(tmp_path)
    assert (joined.mode, times(joined), joined.kernels[0].metrics[-1].value) == ("counters", {"a": [6, 7]}, 5)


def test_legacy_results_are_timing_runs_unless_they_have_counters(tmp_path):
    path = tmp_path / "results.csv.gz"
    path.write_bytes(
        gzip.compress((LEGACY.format("") + "0,a [clone .kd],0,1,512,256,0,0,8,16,0x1,1,20,50,99").encode())
    )
    (profile,) = profiles(path)
    assert (profile.mode, times(profile), profile.conditions) == ("timing", {"a": [30]}, {"tracer": "legacy rocprof"})
    path.write_text(LEGACY.format("FETCH_SIZE,") + "0,a.kd,0,1,512,256,0,0,8,16,0x1,2.5,1,20,50,99")
    (profile,) = profiles(path)
    assert (profile.mode, profile.kernels[0].metrics[-1].value) == ("counters", 2.5)


def test_a_spreadsheets_row_of_totals_is_never_a_kernel(tmp_path):
    path = tmp_path / "results.csv"
    path.write_text(TOTALS.format("a") + "Total,4,400,,,\n")
    assert totals(profiles(path)) == (4, 400)
    path.write_text(LEGACY.format("") + "0,a,0,1,512,256,0,0,8,16,0x1,1,20,50,99\n" + "," * 12 + "20,50,")
    with pytest.raises(ReportError, match="line 3 names no kernel"):
        profiles(path)


def test_a_legacy_trace_counts_neither_copies_nor_calls_nor_a_kernel_twice(tmp_path):
    def trace(*names):
        events = [{"ph": "X", "args": {"BeginNs": "5", "EndNs": "9", "DurationNs": "4"} | name} for name in names]
        (tmp_path / "results.json").write_text(json.dumps({"traceEvents": events}))
        return times(profiles(tmp_path / "results.json")[0])

    traced = [{"Name": "hipMalloc"}, *({"Name": name, "dev-id": "0"} for name in ("CopyHostToDevice", "a"))]
    assert trace(*traced) == trace(*traced, {"KernelName": "a.kd", "gpu-id": "0"}) == {"a": [4]}


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("api.csv", TOTALS.format("hipMemcpy"), "totals of calls, copies or domains"),
        ("x_marker_api_stats.csv", TOTALS.format("step"), "totals of calls, copies or domains"),
        ("x_agent_info.csv", "Node_Id,Agent_Type\n0,CPU\n", "list of devices"),
        ("x_kernel_stats.csv", TOTALS.format("a"), "only each kernel's total"),
        ("x.json", '{"rocprofiler-sdk-tool": [{"buffer_rec', "cut short"),
        ("x.json", '{"rocprofiler-sdk-tool": [{}]}', "holds no kernel launches"),
        (
            "x.json",
            '{"rocprofiler-sdk-tool": [{"buffer_records": {"kernel_dispatch": [{}]}}]}',
            "lacks 'dispatch_info'",
        ),
        ("x.db", "CREATE TABLE rocpd_kernel_dispatch_0 (id)", "lacks rocpd's view `kernels`"),
        ("x.db", 'CREATE TABLE KERN ("Index", KernelName, BeginNs)', "legacy rocprof's working database"),
        ("x.rpd", 'CREATE TABLE "rocpd_op" (id)', "rocmProfileData"),
    ],
)
def test_what_cannot_be_read_is_refused_for_its_reason(tmp_path, name, content, words):
    if content.startswith("CREATE"):
        edit(tmp_path / name, content)
    else:
        (tmp_path / name).write_text(content)
    with pytest.raises(ReportError, match=words):
        profiles(tmp_path / name, skip=1)


def test_no_recorded_environment_reaches_the_study(tmp_path):
    recorded = Recorded(environment={"TOKEN": "planted-secret"}).play(STEPS)
    paths = [recorded.write(tmp_path / kind, kind) for kind in ("rocpd", "json")]
    assert all(b"planted-secret" in path.read_bytes() for path in paths)
    import_results(tmp_path / "study", list(map(Input, paths)))
    with Study(tmp_path / "study") as study:
        assert len(study.variants) == 2
    assert not [file for file in (tmp_path / "study").rglob("*") if file.is_file() and b"planted" in file.read_bytes()]
