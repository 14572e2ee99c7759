"""What Optiq would show of made-up records. Every export is also held to all of its rules."""

import math
import sqlite3
from contextlib import closing

import pytest

from roofsweep.export.optiq.export import export_optiq
from roofsweep.model import Kernel, Launch, Metric, MetricDefinition, Profile, Rate, Roof, SpeedOfLight
from roofsweep.store.variants import Declared, Failure
from tests.store.optiq import rules
from tests.store.optiq.viewer import workloads
from tests.support.studies import make_study, timed, variant

ROOFS = [Roof("fp32", 20e12, "measured"), Roof("dram", 1.5e12, "measured")]


@pytest.fixture
def export(tmp_path):
    def exported(variants):
        with make_study(tmp_path, variants) as study:
            export_optiq(study, tmp_path / "optiq.db")
        rules.check(tmp_path / "optiq.db")
        return workloads(tmp_path / "optiq.db")

    return exported


def metric(name, value, *statistics, section="Memory", extra=None, **fields):
    return Metric(MetricDefinition(section, name, **fields), value, *statistics, extra=extra)


def kernel(name="k", ns=1000.0, **fields):
    return Kernel(name, [Launch(ns)], **fields)


def run(*kernels, profiler="ncu", **fields):
    return [Profile(profiler, list(kernels), **fields)]


def having(*metrics, profiler="ncu"):
    return run(kernel(metrics=list(metrics)), profiler=profiler)


def amd(*metrics):
    return having(*metrics, profiler="rocprof-compute")


def rates(**per_s):
    return [Rate(quantity, rate, "measured") for quantity, rate in per_s.items()]


def test_a_metric_has_one_id_whatever_else_each_variant_has(export):
    numbers = {"a": range(25), "b": range(30, 8, -2)}
    found = export({name: having(*(metric(f"m{n}", n + 0.5) for n in own)) for name, own in numbers.items()})
    ids = {}
    for workload in found:
        shown = [line for line in workload.lines("k") if line.id.startswith("101.") and line.values.get("Value")]
        assert {line.name: line.values["Value"] for line in shown} == {f"m{n}": n + 0.5 for n in numbers[workload.name]}
        assert all(ids.setdefault(line.name, line.id) == line.id for line in shown)


def test_profilers_share_the_common_tables_and_no_others(export):
    def profile(profiler):
        return run(kernel(metrics=[metric("Reads", 1.0)], signals={"l2_hit_pct": 50.0}), profiler=profiler)

    one, other = export({"one": profile("ncu"), "other": profile("advisor")})
    assert one.line("Reads").id != other.line("Reads").id
    assert one.line("L2 hit rate", "k") == other.line("L2 hit rate", "k")
    assert one.line("L2 hit rate", "k").values == {"Value": 50}


def test_amd_metrics_keep_their_ids_across_gaps_and_architectures(export):
    old, new = export(
        {
            "old": amd(metric("Hits", 1.0, id="17.3.11"), metric("Misses", 2.0, id="17.3.2")),
            "new": amd(metric("Hits", 3.0, id="17.3.12"), metric("Probes", 4.0, id="17.3.11")),
        }
    )
    assert (old.line("Hits", "k").id, old.line("Hits", "k").values) == ("17.3.11", {"Avg": 1})
    assert (new.line("Hits", "k").id, new.line("Hits", "k").values) == ("17.3.12", {"Avg": 3})
    assert (old.line("Misses", "k").values, new.line("Misses", "k").values) == ({"Avg": 2}, {})


def test_a_metric_derived_from_raw_counters_takes_the_id_that_a_database_gave_it(export):
    titled = {"section": "Wavefront", "subsection": "Wavefront Launch Stats"}
    raw, analysed = export(
        {"raw": amd(metric("SGPRs", 8.0, **titled)), "analysed": amd(metric("SGPRs", 9.0, id="7.1.7", **titled))}
    )
    assert raw.line("SGPRs").id == analysed.line("SGPRs").id == "7.1.7"


def test_part_of_a_memory_chart_stays_off_the_diagram(export):
    (found,) = export({"raw": amd(metric("IL1 Fetch", 5.0, section="Memory Chart", subsection="Memory Chart"))})
    assert [line.values for line in found.lines("k") if line.id.startswith("3.1.")] == [{"Value": None}]
    assert found.line("IL1 Fetch", "k").values == {"Value": 5}


def test_the_memory_chart_gets_one_value_a_metric(export):
    (found,) = export({"a": amd(metric("L2 Hit", 50.0, 40.0, 60.0, id="3.1.44"))})
    assert found.line("L2 Hit", "k").values == {"Value": 50}


def test_a_median_is_not_called_an_average(export):
    (found,) = export({"a": amd(metric("Stall", 3.0, 1.0, 9.0, 3.0, id="16.2.0", extra={"Q1": 2.0, "Q3": 4.0}))})
    assert list(found.line("Stall", "k").values.items()) == [
        ("Min", 1),
        ("Q1", 2),
        ("Median", 3),
        ("Q3", 4),
        ("Max", 9),
    ]


@pytest.mark.parametrize("identifier", ["total", "1.2", "2.2.99999999", "07.01.02", "5.1.0"])
def test_odd_and_repeated_ids_lose_no_value(export, identifier):
    (found,) = export({"a": amd(metric("x", 1.0, id=identifier), metric("y", 2.0, id=identifier))})
    assert [list(found.line(name, "k").values.values()) for name in "xy"] == [[1], [2]]


def test_a_section_of_many_tables_goes_on_in_another_category(export):
    (found,) = export({"a": having(*(metric(f"m{n}", 1.0, subsection=f"part {n}") for n in range(11)))})
    assert [found.line(f"m{n}").id for n in (0, 8, 9, 10)] == ["101.1.0", "101.9.0", "102.1.0", "102.2.0"]


def test_what_optiq_would_abort_on_is_left_out(export):
    odd = {"text": "Ampere", "infinite": math.inf, "tiny": 1e-310, "huge": 2**70, "absent": None}
    profile = run(
        kernel(metrics=[metric(name, value, extra={"it's": math.nan}) for name, value in odd.items()]),
        system={"clock": math.nan, "dies": 2},
        settings={"limit": math.inf},
    )
    (found,) = export({"a": profile})
    shown = {line.name: line.values["Value"] for line in found.lines("k") if line.id.startswith("101.")}
    assert shown == {"infinite": None, "tiny": 0, "huge": 2.0**70, "absent": None}
    assert found.system == {"dies": 2}


@pytest.mark.parametrize(
    ("unit", "values", "shown_unit", "shown"),
    [
        ("byte/s", (2e12, 0.0), "GB/s", (2000, 0)),
        ("FLOP/s", (2e12, 4e6), "MFLOP/s", (2e6, 4)),
        ("s", (0.5, 0.002), "ms", (500, 2)),
        ("GB/launch", (0.004, 0.002), "MB/launch", (4, 2)),
        ("cycle", (7.0, 8.0), "cycle", (7, 8)),
    ],
)
def test_units_suit_two_decimals_and_agree_between_variants(export, unit, values, shown_unit, shown):
    found = export({name: having(metric("m", value, unit=unit)) for name, value in zip("ab", values, strict=True)})
    lines = [workload.line("m", "k") for workload in found]
    assert {line.unit for line in lines} == {shown_unit}
    assert [line.values["Value"] for line in lines] == pytest.approx(shown)


def test_counts_by_wave_are_not_paired_with_counts_by_kernel(export):
    _, other = export({per: amd(metric("VALU", 1.0, id="10.1.0", unit=f"per {per}")) for per in ("kernel", "wave")})
    assert other.line("VALU [per wave]").id == "10.1.0"


def test_the_summary_is_weighted_by_time_and_says_what_it_covers(export):
    def moving(name, ns, per_s):
        return kernel(name, ns, speed_of_light=[SpeedOfLight("Bandwidth", per_s, 1e12, per_s / 1e10, "byte/s")])

    (found,) = export({"a": run(moving("x", 100.0, 8e11), moving("y", 300.0, 4e11), kernel("z", 400.0))})
    summary = found.line("Bandwidth")
    assert (summary.id, summary.unit) == ("2.1.0", "GB/s")
    assert summary.values == pytest.approx({"Value": 500, "Peak": 1000, "Pct of Peak": 50, "Pct of Time Covered": 50})
    assert found.line("Bandwidth", "x").values["Pct of Peak"] == 80
    assert set(found.line("Bandwidth", "z").values.values()) == {None}


def test_a_point_is_a_rate_and_its_intensities(export):
    work = kernel(rates=rates(fp32=3e12, matrix_tf32=1e12, dram=1e12, l2=2e12, l1=0.0, l3=5e11))
    (found,) = export({"a": run(work, kernel("sort", rates=rates(fp32=0.0, int=1e12, dram=1e12)), roofs=ROOFS)})
    assert found.point("k") == pytest.approx((4000, 4, 2, None, None))
    assert found.point("sort") is None
    assert found.ceilings == {"FP32Flops": 20000, "HBMBw": 1500}
    assert "no ceiling for L3, Matrix TF32" in found.notes
    assert found.line("Integer", "sort").values["Value"] == pytest.approx(1000)


@pytest.mark.parametrize("other", ["l2", "matrix_tf32", "flop", "int"])
def test_bandwidths_without_a_ceiling_that_optiq_can_name_give_no_chart(export, other):
    (found,) = export({"a": run(kernel(rates=rates(dram=1e9)), roofs=[ROOFS[1], Roof(other, 1e12, "measured")])})
    assert found.ceilings == {}
    assert "no roofline" in found.notes


def test_a_ceiling_is_the_highest_that_a_kernel_ran_under(export):
    def clocked(name, peak):
        return kernel(name, rates=[Rate("fp32", 1e12, "measured", Roof("fp32", peak, "measured"))])

    roofs = [Roof("fp32", 20e12, "nominal"), Roof("dram", 1e12, "nominal")]
    (found,) = export({"a": run(clocked("x", 14e12), clocked("y", 15e12), roofs=roofs)})
    assert found.ceilings == {"FP32Flops": 15000, "HBMBw": 1000}
    assert found.config["roof HBMBw"] == "DRAM, nominal"


def test_a_theoretical_ceiling_does_not_pass_for_one_of_amds_benchmark(export):
    (found,) = export({"a": run(kernel(), profiler="rocprof-compute", roofs=[*ROOFS, Roof("fp16", 1e12, "nominal")])})
    assert found.ceilings.keys() == {"FP32Flops", "HBMBw"}


def test_declared_work_is_marked_in_the_kernels_name(export):
    declared = Declared(work={"gemm": {"fp32": 4e6, "dram": 1e6}}, roofs=ROOFS)
    (found,) = export([(variant("a", declared=declared), [timed({"gemm": 1000, "init": 10})])])
    assert list(found.kernels) == ["[declared work] gemm", "init"]
    assert found.point("[declared work] gemm") == pytest.approx((4000, 4, None, None, None))


@pytest.mark.parametrize(
    ("launch", "name", "mean_ns"),
    [
        (Launch(900.0, launches=3), "[3 launches as one] k", 300),
        (Launch(900.0, launches=None), "[all launches as one] k", None),
        (Launch(5e9), "[over 4.29 s: read only the total] k", 5e9),
    ],
)
def test_durations_that_optiq_would_misstate_are_marked(export, launch, name, mean_ns):
    (found,) = export({"a": run(Kernel("k", [launch]))})
    assert found.durations(name) == [launch.duration_ns]
    assert found.line("Time a launch", name).values.get("Value") == mean_ns


def test_a_duration_beyond_64_bits_is_marked(export):
    (found,) = export({"a": [timed({"k": [2**64, 2**64]})]})
    assert found.line("Time a launch", "[over 4.29 s: read only table 100.1] k").values["Value"] == 2**64


def test_dispatches_go_with_the_metrics_and_the_timing_runs_have_a_table(export):
    timing = [timed({"k": [ns, ns + 20], "late": 5}) for ns in (100, 120)]
    (found,) = export({"a": [*run(kernel(ns=999.6)), *timing]})
    assert found.durations("k") == [1000]
    assert found.line("Time a launch", "k").values == {"Value": 120, "Min": 100, "Median": 120, "Max": 140}
    assert found.line("Time a run", "k").values["Value"] == 240
    assert "1 kernel (late)" in found.notes


def test_names_and_parameters_stay_text(export):
    name = '\'); DROP TABLE compute_kernel; -- "µ"'
    (found,) = export({f"tag={name}": [timed({name: 1})]})
    assert (found.name, list(found.kernels), found.config["parameter tag"]) == (f"tag={name}", [name], name)


def test_failed_variants_are_marked_or_left_out(export):
    failure = Failure("profile", "it crashed")
    _, marked = export(
        [
            (variant("fine"), [timed({"k": 1})]),
            (variant("partly", failure=failure), [timed({"k": 1})]),
            (variant("wholly", failure=failure), []),
        ]
    )
    assert (marked.name, marked.config["failure"]) == ("partly (failed)", "profile: it crashed")
    assert "Nothing was measured for 1 variant: wholly." in marked.notes


@pytest.mark.parametrize(
    ("variants", "name"), [([(variant("a", failure=Failure("build", "no")), [])], "a (failed)"), ([], "(no variants)")]
)
def test_a_study_with_no_measurement_still_gives_a_file(export, variants, name):
    (found,) = export(variants)
    (placeholder,) = found.kernels
    assert found.name == name
    assert "nothing was measured" in placeholder
    assert {value for line in found.lines(placeholder) for value in line.values.values()} == {None}


@pytest.mark.parametrize(
    ("rule", "damage"),
    [
        (rules.is_recognised, "ALTER TABLE compute_metadata ADD COLUMN note"),
        (rules.has_what_every_version_reads, "DROP VIEW compute_roofline_data"),
        (rules.has_unique_names_and_small_ids, "UPDATE compute_kernel SET kernel_uuid = 1 << 40"),
        (rules.gives_every_kernel_whole_durations, "DELETE FROM compute_dispatch"),
        (rules.numbers_rows_by_position, "CREATE INDEX i ON compute_metric_definition (workload_id, metric_id)"),
        (rules.numbers_rows_by_position, "DELETE FROM compute_metric_definition WHERE metric_id = '100.1.1'"),
        (rules.keeps_titles_and_own_tables_apart, "UPDATE compute_metric_definition SET table_name = 'One'"),
        (rules.gives_every_table_values_and_columns, "DELETE FROM compute_workload_metric_value WHERE metric_uuid = 1"),
        (rules.holds_only_normal_numbers, "UPDATE compute_kernel_metric_value SET value = 1e-310"),
        (rules.holds_strict_json, """UPDATE compute_workload SET sys_info_extdata = '{"a": NaN}'"""),
        (rules.has_a_sound_roofline, """UPDATE compute_workload SET roofline_bench_extdata = '{"HBMBw": 1.0}'"""),
        (
            rules.pairs_only_rows_of_one_unit,
            "UPDATE compute_metric_definition SET metric_id = '1.1.0', name = 'same'",
        ),
        (rules.is_indexed_and_not_in_wal_mode, "PRAGMA journal_mode = WAL"),
    ],
)
def test_each_rule_notices_its_fault(export, rule, damage):
    (found,) = export({"a": [timed({"k": 1})]})
    with closing(sqlite3.connect(found.path)) as db:
        db.executescript(damage)
    with pytest.raises(AssertionError):
        rule(found.path)
