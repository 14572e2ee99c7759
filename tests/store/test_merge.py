import sqlite3
from dataclasses import replace

import pytest

from roofsweep.errors import StudyError
from roofsweep.model import (
    Finding,
    Instructions,
    Kernel,
    Launch,
    MemoryBlock,
    MemoryLink,
    Metric,
    MetricDefinition,
    Profile,
    Rate,
    Roof,
    Share,
    SpeedOfLight,
)
from roofsweep.store.query import query
from roofsweep.store.read import Study
from roofsweep.store.variants import Declared
from tests.support.studies import make_study, timed, variant

PUBLIC_COLUMNS = {
    "variants": "variant workload status reason profiler device runs",
    "params": "variant name value",
    "kernels": "variant kernel label launches total_ns min_ns max_ns mean_ns median_ns",
    "launches": "variant run mode rank kernel duration_ns grid block",
    "roofline": "variant kernel op level ops_per_s bytes_per_s intensity peak_ops_per_s peak_bytes_per_s basis",
    "speed_of_light": "variant kernel metric value peak pct_of_peak unit",
    "metrics": "variant kernel section metric value min max median unit description",
}
KERNEL = Kernel(
    "k'; DROP TABLE _runs; --",
    [Launch(2000.0, "1x1x1", "32x1x1")],
    rates=[Rate("dram", 5e9, "measured", Roof("dram", 1e10, "measured")), Rate("int", 1e9, "measured")],
    speed_of_light=[SpeedOfLight("DRAM", 5e9, 1e10, 50.0, "B/s", "Device memory.", "1.1")],
    metrics=[
        Metric(MetricDefinition("Memory", "bytes", "B", "Moved."), 10, 9.0, 11.0, 10.0, {"Q1": 9.5}),
        Metric(MetricDefinition("Launch", "cache"), "PreferNone"),
        Metric(MetricDefinition("Launch", "unknown"), None),
    ],
    signals={"registers": 32},
    instructions=[Instructions("compute", "int", "IADD", 7.0)],
    units=[Share("ALU", 12.0)],
    stalls=[Share("wait", 80.0, "Waiting.")],
    memory_blocks=[MemoryBlock("L2", 1, "l2", 50.0)],
    memory_links=[MemoryLink("L2", "DRAM", "read", None, 10.0, 5e9)],
    findings=[Finding("Title", "Message.", 3.0)],
    occupancy_limiter="registers",
    source_location="k.cu:3",
    operator="mm",
)


def rows(study, sql):
    return study.db.execute(sql).fetchall()


def test_the_public_views_keep_their_columns(tmp_path):
    study = make_study(tmp_path, {"a": [timed({"k": 1})]})
    for view, columns in PUBLIC_COLUMNS.items():
        assert list(query(study, f"SELECT * FROM {view}").columns)[: len(columns.split())] == columns.split()
    assert rows(study, "PRAGMA user_version") == [(2,)]
    assert rows(study, "PRAGMA journal_mode") != [("wal",)]


def test_a_kernel_comes_back_as_it_went_in(tmp_path):
    study = make_study(
        tmp_path, {"first": [timed({"other": 1})], "a": [Profile("ncu", [KERNEL], hints={"roofs": "x"})]}
    )
    profile = study.profile("a", with_metrics=True)
    assert (profile.kernels, profile.hints) == ([KERNEL], {"roofs": "x"})


def test_times_come_from_the_timing_runs_and_rates_from_the_counter_run(tmp_path):
    runs = [timed({KERNEL.name: [100, 300]}), timed({KERNEL.name: [200, 1000]}), Profile("ncu", [KERNEL])]
    study = make_study(tmp_path, {"n=4": runs})
    statistics = "SELECT launches, total_ns, min_ns, max_ns, mean_ns, median_ns FROM kernels"
    assert rows(study, statistics) == [(2, 800, 100, 1000, 400, 250)]
    assert rows(study, "SELECT op, level, ops_per_s, intensity, peak_ops_per_s FROM roofline") == [
        ("int", "dram", 1e9, 0.2, None)
    ]
    assert rows(study, "SELECT name, value, typeof(value) FROM params") == [("n", 4, "integer")]


def test_a_total_without_launches_has_no_invented_statistics(tmp_path):
    study = make_study(tmp_path, {"a": [Profile("advisor", [Kernel("k", [Launch(900.0, launches=None)])])]})
    assert rows(study, "SELECT launches, total_ns, min_ns, mean_ns, median_ns FROM kernels") == [
        (None, 900, None, None, None)
    ]


def test_a_run_of_several_ranks_takes_the_slowest(tmp_path):
    study = make_study(tmp_path, {"a": [[timed({"k": 100}, rank=0), timed({"k": 300}, rank=1)]]})
    assert rows(study, "SELECT total_ns FROM kernels") == [(300,)]
    assert rows(study, "SELECT rank, duration_ns FROM launches") == [(0, 100), (1, 300)]


@pytest.mark.parametrize("odd", [{"device": "Other GPU"}, {"tool_version": "2"}, {"conditions": {"clock": "none"}}])
def test_unlike_runs_are_never_pooled(tmp_path, odd):
    study = make_study(tmp_path, {"a": [timed({"k": 100}), timed({"k": 900}, **odd), timed({"k": 100})]})
    assert rows(study, "SELECT mean_ns FROM kernels") == [(100,)]
    assert "1 of its runs are left out" in study.variant("a").warnings[0]


def test_declared_work_fills_only_what_counters_lack_and_declared_roofs_win(tmp_path):
    declared = Declared({"^k": {"fp32": 8000, "dram": 1}, "typo": {"fp64": 1}}, [Roof("dram", 2e10, "declared")])
    study = make_study(tmp_path, [(variant("a", declared=declared), [Profile("ncu", [KERNEL])])])
    point = "SELECT ops_per_s, bytes_per_s, peak_bytes_per_s, basis, bytes_basis FROM roofline WHERE op = 'fp32'"
    assert rows(study, point) == [(4e9, 5e9, 2e10, "declared", "measured")]
    assert "'typo' matches none" in study.variant("a").warnings[0]


def test_a_trace_gets_its_speed_of_light_from_declared_work(tmp_path):
    declared = Declared({"k": {"fp32": 1000}}, [Roof("fp32", 2e10, "measured")])
    study = make_study(tmp_path, [(variant("a", declared=declared), [timed({"k": 100}), timed({"k": 300})])])
    assert rows(study, "SELECT metric, value, peak, pct_of_peak FROM speed_of_light") == [
        ("FP32 operations", 5e9, 2e10, 25)
    ]


def test_flop_sums_the_float_ops_under_the_roof_of_their_mix(tmp_path):
    rates = [Rate("fp32", 10, "measured"), Rate("matrix_fp16", 100, "measured"), Rate("matrix_int8", 7, "measured")]
    roofs = [Roof("fp32", 20, "measured"), Roof("matrix_fp16", 1000, "measured")]
    study = make_study(tmp_path, {"a": [Profile("ncu", [replace(KERNEL, rates=rates)], roofs=roofs)]})
    assert rows(study, "SELECT ops_per_s, peak_ops_per_s FROM roofline WHERE op = 'flop'") == [(110, 220)]


def test_pooled_shapes_get_a_warning(tmp_path):
    kernel = Kernel("k", [Launch(1.0, "1x1x1", "32x1x1"), Launch(9.0, "9x1x1", "32x1x1")])
    assert "split: shape" in make_study(tmp_path, {"a": [Profile("ncu", [kernel])]}).variant("a").warnings[0]


def test_a_newer_format_a_cut_file_and_a_foreign_file_are_refused(tmp_path):
    path = make_study(tmp_path, {"a": [timed({"k": 1})]}).path
    whole = path.read_bytes()
    with sqlite3.connect(path) as db:
        db.execute("PRAGMA user_version = 99")
    for content, says in ((path.read_bytes(), "Upgrade roofsweep"), (whole[:5000], "cut short"), (b"x", "not a roofs")):
        path.write_bytes(content)
        with pytest.raises(StudyError, match=says):
            Study(path)


def test_numbers_that_are_not_finite_are_stored_as_missing(tmp_path):
    nan = float("nan")
    kernel = replace(KERNEL, rates=[Rate("fp32", 1.0, "measured", Roof("fp32", nan, "measured"))])
    profile = Profile("ncu", [kernel], system={"clock": nan}, roofs=[Roof("fp32", float("inf"), "measured")])
    study = make_study(tmp_path, {"a": [profile]})
    assert rows(study, "SELECT system FROM runs") == [('{"clock":null}',)]
    assert rows(study, "SELECT DISTINCT peak_ops_per_s FROM roofline") == [(None,)]


def test_runs_that_are_loaded_together_are_those_of_each_variant(tmp_path):
    runs = {"b": [timed({"k": [1000]}), timed({"k": [2000]})], "none": [], "a": [timed({"k": [3000]})]}
    singly, together = make_study(tmp_path, runs), Study(tmp_path)
    together.load_runs()
    together.close()
    assert [[run.total_ns for run in together.runs(name)] for name in runs] == [[1000, 2000], [], [3000]]
    assert all(together.runs(name) == singly.runs(name) for name in runs)


def test_work_that_is_read_together_is_that_of_each_variant(tmp_path):
    def counted(**per_s):
        rates = [Rate(quantity, value, "measured") for quantity, value in per_s.items()]
        return [Profile("ncu", [Kernel("k", [Launch(1e9)] * 2, rates), Kernel("once", [Launch(1e9)], rates)])]

    study = make_study(tmp_path, {"a": counted(dram=5, inst=0), "b": counted(dram=7, l2=1), "c": counted(inst=1)})
    assert study.work(["b", "a"], ["dram", "inst"]) == {"a": {"dram": (15, 10)}, "b": {"dram": (21, 14)}}
