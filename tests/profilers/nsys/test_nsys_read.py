"""Exports and reports: real ones, and invented ones for what no public file shows."""

import csv
import os
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from roofsweep.cli import main
from roofsweep.errors import ReportError
from roofsweep.model import Launch as Timed
from roofsweep.profilers.nsys import installation, read
from roofsweep.profilers.nsys.export import CALLS, KERNELS
from roofsweep.selection import Selection
from roofsweep.store.fill.importing import import_results
from roofsweep.store.fill.inputs import Input
from roofsweep.store.read import Study
from tests.support import nsys_standin
from tests.support.nsys_exports import GPU, PID, Launch, Range, write_export

PLANTED = "planted-token-4711"


@pytest.fixture
def real(corpus_2):
    return corpus_2 / "nsys"


@pytest.fixture
def profiles_of(tmp_path):
    """`edit` is SQL that changes the export first."""

    def profiles(*rows, selection=None, edit="", **more):
        (path := tmp_path / "report.sqlite").unlink(missing_ok=True)
        write_export(path, *rows, **more)
        with closing(sqlite3.connect(path)) as db:
            db.executescript(edit)
        return read.read(path, selection or Selection())

    return profiles


def times(profile):
    return {kernel.name: [launch.duration_ns for launch in kernel.launches] for kernel in profile.kernels}


def tally(profiles):
    launches = [launch for profile in profiles for kernel in profile.kernels for launch in kernel.launches]
    return len(launches), sum(launch.duration_ns for launch in launches)


def test_every_real_export_gives_its_launches_and_time(real):
    with (real / "SOURCES.tsv").open() as file:
        sources = list(csv.DictReader(file, delimiter="\t"))
    assert len(sources) >= 4
    for source in sources:
        profiles = read.read(real / source["file"], Selection())
        assert tally(profiles) == (int(source["launches"]), int(source["total_kernel_ns"]))
        assert not any(profile.aborted or profile.failed_launches for profile in profiles)
        assert any("window" in warning for warning in profiles[0].warnings) == source["file"].startswith("2gpu")


def test_a_real_range_holds_what_nsys_stats_says(real):
    path = real / "t4_2025.3_cupy-nvtx.sqlite"
    assert tally(read.read(path, Selection(range="Loop"))) == (3677, 1_129_090_520)
    (profile,) = read.read(path, Selection())
    assert sum(kernel.range_ns.get("Loop", 0) for kernel in profile.kernels) == 1_129_090_520
    assert (profile.device, profile.architecture, profile.tool_version) == ("Tesla T4", "sm_75", "2025.3.1.90")
    # NVIDIA's data sheet gives 8.1 TFLOP/s and 320 GB/s.
    roofs = {roof.quantity: roof.per_s for roof in profile.roofs}
    assert (roofs["fp32"], roofs["dram"]) == pytest.approx((8.1e12, 320e9), rel=0.01)


def test_fewer_launches_in_an_equal_window_win_nothing(real, tmp_path):
    import_results(tmp_path, [Input(real / f"2gpu_2026.2_nvtx-{side}.sqlite", side) for side in ("before", "after")])
    assert CliRunner().invoke(main, ["show", str(tmp_path)]).stdout.startswith("No winner, as launch counts differ")
    first, second = read.read(real / "2gpu_2026.2_nvtx-before.sqlite", Selection())
    assert (tally([first]), second.rank, first.device, first.roofs) == ((1993, 270_875_926), 1, None, [])
    assert "FlashAttnFunc" in {name for kernel in first.kernels for name in kernel.range_ns}


def test_launches_are_in_the_order_of_their_starts_with_their_shapes_and_resources(profiles_of):
    launches = [Launch("k<(int)4>()", 30, start=900, grid=(2, 3, 1)), Launch("k<(int)4>()", 70, start=100)]
    ((kernel,),) = (profile.kernels for profile in profiles_of(launches))
    assert (kernel.name, kernel.launches) == ("k<4>()", [Timed(70, "64x1x1", "256x1x1"), Timed(30, "2x3x1", "256x1x1")])
    expected = {"blocks": 35, "block_threads": 256, "registers": 32, "shared_bytes": 1536, "compute_units": 10}
    assert kernel.signals == expected


def test_a_launch_belongs_to_the_ranges_around_its_call_in_its_own_process(profiles_of):
    late = [Launch("k", 2**n, start=1000 + 100 * n, called=at) for n, at in enumerate((5, 15, 25, 45))]
    other = [Launch("k", 64, start=1000, called=15, pid=7, device=1)]
    ranges = [Range("step", 40, None), Range("step", 10, 30, registered=True), Range("inner, op_id = 7", 20, 26)]
    (profile,) = profiles_of(other + late, ranges, selection=Selection(range="step"))
    assert (times(profile), profile.kernels[0].range_ns) == ({"k": [2, 4, 8]}, {"step": 14, "inner": 4})
    with pytest.raises(ReportError, match=r"no range 'stop'\. Did you mean 'step'"):
        profiles_of(late, ranges, selection=Selection(range="stop"))


def test_the_kernels_of_a_graph_share_its_call(profiles_of):
    edit = f"UPDATE {KERNELS} SET correlationId = 1 WHERE correlationId = 2"
    launches = [Launch("a", 100), Launch("b", 200), Launch("c", 400)]
    (profile,) = profiles_of(launches, [Range("replay", 0, 8)], selection=Selection(range="replay"), edit=edit)
    assert times(profile) == {"a": [100], "b": [200]}


@pytest.mark.parametrize(("kind", "kernels", "warnings"), [(59, ["forward"], 1), (60, ["forward", "backward"], 0)])
def test_another_threads_launches_are_in_a_start_end_range_or_warned_of(profiles_of, kind, kernels, warnings):
    launches = [Launch("forward", 10), Launch("backward", 20, thread=2)]
    (profile,) = profiles_of(launches, [Range("step", 0, 99, kind=kind)], selection=Selection(range="step"))
    assert (list(times(profile)), sum("other threads" in line for line in profile.warnings)) == (kernels, warnings)


def test_processes_in_turn_add_up_and_each_warms_up(profiles_of):
    launches = [Launch("k", ns, pid=pid) for pid, ns in ((9, 900), (9, 10), (8, 800), (8, 20))]
    (profile,) = profiles_of(launches, selection=Selection(skip=1, count=5))
    assert (times(profile), profile.kernels[0].unlimited) == ({"k": [10, 20]}, Timed(30, launches=2))


def test_processes_side_by_side_are_ranks(profiles_of):
    first, second = profiles_of([Launch("k", 10, pid=1), Launch("k", 20, pid=2), Launch("k", 40, pid=1)])
    assert (times(first), times(second), second.rank) == ({"k": [10, 40]}, {"k": [20]}, 1)
    assert "used one device at once" in first.warnings[0]


def test_each_device_has_its_own_roofs_whatever_its_number_in_the_process(profiles_of):
    gpus = [GPU, (1, "Newer", 100, 2 * 10**9, 3 * 10**12, 9, 0), (2, "Blank", 0, 0, 0, 0, 0)]
    launches = [Launch(device=0), Launch(device=1)]
    newer, blank = profiles_of(launches, gpus=gpus, TARGET_INFO_CUDA_DEVICE=[(1, 0, PID), (2, 1, PID)])
    assert {roof.quantity: roof.per_s for roof in newer.roofs} == {"dram": 3e12, "fp32": 51.2e12, "inst": 0.8e12}
    assert (newer.device, blank.device, blank.roofs, blank.architecture) == ("Newer", "Blank", [], None)


def test_lost_time_is_counted(profiles_of):
    launches = [Launch("k", 10), Launch("k", 0), Launch(None, 5000, device=1)]
    (profile,) = profiles_of(launches, DIAGNOSTIC_EVENT=[(2, "Not all CUDA events might have been collected.")])
    assert (times(profile), profile.failed_launches, profile.aborted) == ({"k": [10]}, 2, False)
    assert "--cuda-graph-trace=node" in profile.warnings[0]
    assert profiles_of([Launch()], DIAGNOSTIC_EVENT=[(1, "Number of incomplete CUPTI events dropped: 3.")])[0].aborted
    with pytest.raises(ReportError, match=r"graphs were traced whole.*--cuda-graph-trace=node"):
        profiles_of([Launch(None)])


def test_a_graph_outside_the_range_loses_no_time(profiles_of):
    (profile,) = profiles_of([Launch("k", 10), Launch(None)], [Range("r", 0, 8)], selection=Selection(range="r"))
    assert (profile.failed_launches, profile.warnings) == (0, [])


def test_an_export_needs_no_more_than_times_and_names(profiles_of):
    edit = f"CREATE TABLE k AS SELECT start, end, demangledName FROM {KERNELS}; DROP TABLE {KERNELS};"
    edit += f"ALTER TABLE k RENAME TO {KERNELS}; DROP TABLE {CALLS}; DROP TABLE TARGET_INFO_GPU"
    (profile,) = profiles_of([Launch("k", 10)], [Range("r", 0, 8)], edit=edit)
    assert (profile.kernels[0].launches, profile.kernels[0].signals, profile.device) == ([Timed(10)], {}, None)


def test_a_range_needs_the_calls(profiles_of):
    with pytest.raises(ReportError, match="not the calls that launch kernels"):
        profiles_of([Launch()], [Range("r", 0, 8)], edit=f"DROP TABLE {CALLS}", selection=Selection(range="r"))


def test_a_cut_export_is_recognised_and_an_nvprof_database_is_not(tmp_path):
    path = write_export(tmp_path / "cut.sqlite", [Launch()] * 500)
    path.write_bytes(path.read_bytes()[:20_000])
    (refusal,) = import_results(tmp_path / "study", [Input(path)]).refused
    assert "cut short or damaged" in refusal.problem
    assert "nsys export" in refusal.problem
    with closing(sqlite3.connect(other := tmp_path / "old.nvvp")) as db:
        db.executescript(f"CREATE TABLE StringTable (_id_, value); CREATE TABLE {KERNELS} (start, end, name)")
    assert not read.recognise(other, other.read_bytes())


def test_no_recorded_environment_reaches_the_study(tmp_path):
    notes = [(2, f"CUDA could not use {PLANTED}")]
    path = write_export(tmp_path / "a.sqlite", [Launch()], environment={"TOKEN": PLANTED}, DIAGNOSTIC_EVENT=notes)
    assert import_results(tmp_path / "study", [Input(path)]).added == ["a"]
    assert PLANTED.encode() in path.read_bytes()
    assert PLANTED.encode() not in (tmp_path / "study" / "study.db").read_bytes()


@pytest.fixture
def report(tmp_path, monkeypatch):
    """One that the stand-in can export. No nsys is installed yet."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(installation, "installed_copies", lambda env: [])
    (tmp_path / "files").mkdir()
    exported = write_export(tmp_path / "export.sqlite", [Launch("k", 70)])
    (path := tmp_path / "files" / "run.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report " + exported.read_bytes())
    return path


def test_a_report_is_read_through_nsys_and_nothing_is_left_beside_it(report, tmp_path):
    with pytest.raises(ReportError, match=r"none was found. Put it on PATH, or run `nsys export --type sqlite`"):
        read.read(report, Selection())
    nsys_standin.install(tmp_path / "bin")
    assert (times(read.read(report, Selection())[0]), list(report.parent.iterdir())) == ({"k": [70]}, [report])
    report.write_bytes(b"NVIDIA Tegra Profiler Report 99")
    with pytest.raises(ReportError, match=r"run.nsys-rep: it is newer than .*Put a newer nsys on PATH"):
        read.read(report, Selection())


def test_a_folder_gives_a_run_once_unless_its_export_is_stale(report, tmp_path):
    exported = (tmp_path / "export.sqlite").rename(report.with_suffix(".sqlite"))
    report.with_name("run_cuda_gpu_kern_sum.csv").write_text("Time (%),Total Time (ns),Instances,Name\n100.0,70,1,k\n")
    report.with_name("run_cuda_api_sum.csv").write_text("Time (%),Total Time (ns),Num Calls,Name\n100.0,5,1,free\n")
    outcome = import_results(tmp_path / "study", [Input(report.parent)])
    with Study(tmp_path / "study") as study:
        assert (study.db.execute("SELECT total_ns FROM kernels").fetchall(), outcome.refused) == ([(70,)], [])
    os.utime(exported, (0, 0))
    assert not read.is_redundant(report)
