"""Real profiles, whose faults are known from their authors or from the vendor's own tool."""

import json
import re

import pytest

from roofsweep.analysis.kernel.diagnosis import VariantDiagnosis
from roofsweep.analysis.kernel.kinds import is_debug_build
from roofsweep.analysis.kernel.speed_of_light import stored_system_speed_of_light
from roofsweep.analysis.roofline.charts import arrange
from roofsweep.analysis.roofline.points import kernel_rates, points, roof_warnings
from roofsweep.store.fill.importing import import_results
from roofsweep.store.fill.inputs import Input
from roofsweep.store.query import view
from roofsweep.store.read import Study
from tests.support.needs import ncu_samples
from tests.support.studies import import_study

ADVISOR_LEVELS = {"L3": "l3", "SLM": "shared", "DRAM": "dram", "HBM": "dram", "GTI": "dram"}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    study = import_study(tmp_path_factory.mktemp("samples"), *sorted(ncu_samples().glob("*/*.ncu-rep")))
    return {name: VariantDiagnosis(study, name).kernels[0] for name in study.variants}


@pytest.fixture(scope="module")
def everything(corpus, package, tmp_path_factory):
    patterns = ("ncu/*rep*", "ncu/csv/*", "rocprof-compute/raw/*/*", "rocprof-compute/db/*", "advisor/*/*.json")
    paths = [path for pattern in (*patterns, "trace/kineto/*") for path in sorted(corpus.glob(pattern))]
    folder = tmp_path_factory.mktemp("corpus")
    import_results(folder, [Input(path, f"{path.parent.name}-{path.name}") for path in paths], None)
    return Study(folder)


@pytest.mark.parametrize(
    ("slow", "fixed", "rule"),
    [
        ("sobelDouble", "sobelFloat", "slow_fp64"),
        ("transposeCoalesced", "transposeNoBankConflicts", "bank_conflicts"),
        ("addConstDouble3", "addConstDouble", "uncoalesced"),
    ],
)
def test_nvidias_samples_get_the_advice_that_their_twins_follow(samples, slow, fixed, rule):
    assert samples[slow].advice[0].rule == rule
    assert rule not in [advice.rule for advice in samples[fixed].advice]


def test_the_double_sobel_is_fp64_bound(samples):
    assert samples["sobelDouble"].bound.label == "FP64-bound"
    assert samples["sobelFloat"].bound.label != "FP64-bound"


@pytest.mark.parametrize(("c_type", "op"), [("float", "fp32"), ("double", "fp64")])
def test_mixbench_follows_the_roof_from_memory_to_compute(everything, c_type, op):
    by_flops = {
        int(found[1]): kernel.bound
        for kernel in VariantDiagnosis(everything, "mixbench-mi200").kernels
        if (found := re.search(rf"benchmark_func<{c_type}, 256, 8u, (\d+)u>", kernel.times.kernel))
    }
    bounds = [by_flops[flops] for flops in sorted(by_flops)]
    assert len(bounds) > 30
    assert all(75 <= bound.pct_of_roof <= 110 for bound in bounds)
    roofs = [bound.roof for bound in bounds]
    assert roofs == ["dram"] * roofs.index(op) + [op] * roofs.count(op)
    assert (bounds[0].kind, bounds[-1].kind) == ("memory", "compute")
    assert roof_warnings(everything, "mixbench-mi200") == []


@pytest.mark.parametrize(
    ("report", "kernel", "rule"),
    [
        ("a10g_2023.1_basic_sgemm-6variants", "basic", "uncoalesced"),
        ("a10g_2023.1_basic_sgemm-6variants", "gmem_coalesce", "poor_locality"),
        ("a10g_2023.1_basic_sgemm-6variants", "smem_blocking", "busy_l1"),
        ("a10g_2023.1_roofline_sgemm-4variants", "one_blocktiling", "shared_traffic"),
        ("rtx3060laptop_2024.2_memory-sections_sgemm-5variants", "Shared", "shared_traffic"),
        ("rtx3070_2020.3_full_integer-scan", "kernel", "barrier_stalls"),
        ("a100_2022.4_full_fp64-4launches", "nodeByPoint5", "tail_wave"),
    ],
)
def test_the_first_advice_is_the_authors_next_step_or_the_vendors_finding(everything, report, kernel, rule):
    assert VariantDiagnosis(everything, f"ncu-{report}.ncu-rep").find(kernel).advice[0].rule == rule


def test_no_real_kernel_is_called_a_debug_build(everything, samples):
    signals = [one.signals for variant in everything.variants for one in everything.shown(variant)]
    signals += [one.record.signals for one in samples.values()]
    assert sum("move_pct" in one for one in signals) > 15
    assert not any(map(is_debug_build, signals))


def test_a_finding_that_repeats_the_advice_is_left_out(samples):
    transpose = samples["transposeCoalesced"]
    left_out = {one.title for one in transpose.record.findings} - {one.title for one in transpose.findings}
    assert left_out == {"Uncoalesced Shared Accesses", "Shared Load Bank Conflicts"}


def test_the_samples_loads_and_divisions_are_those_of_their_source(samples):
    sobel, add = (samples[name].record.signals for name in ("sobelFloat", "addConstDouble"))
    assert (sobel["load_bytes"], sobel["divisions"]) == (1, 2 * 1024 * 1024 / 32)
    assert (add["load_bytes"], add["load_spread_pct"], add["divisions"]) == (8, 100, 0)


def test_the_integer_scan_has_an_integer_roofline(everything):
    variant = "ncu-rtx3070_2020.3_full_integer-scan.ncu-rep"
    (chart,) = arrange(everything, kernel_rates(everything, variant), [variant]).charts
    dram = chart.kernels[0].points[0]
    # The expected figures leave out IMNMX and FLO, which the reader counts: 6% more.
    assert (dram.op, dram.level) == ("int", "dram")
    assert (dram.ops_per_s, dram.intensity) == pytest.approx((1.01e12, 4.34), rel=0.002)


def test_every_kernel_has_a_point_or_a_reason(everything):
    assert len(everything.variants) > 50
    for variant in everything.variants:
        table = arrange(everything, kernel_rates(everything, variant), [variant]).table()
        assert set(table["kernel"]) == set(view(everything, "kernels", variant)["kernel"])
        assert (table["intensity"].gt(0) != table["reason"].notna()).all()


def test_even_the_default_set_gives_an_instruction_roofline(everything):
    kernels = kernel_rates(everything, "ncu-a100_2021.2_default_154launches.ncu-rep")
    assert [bool(points(kernel.rates, "inst")) for kernel in kernels] == [True] * 5


def advisors_own(path):
    """For an export of one kernel."""
    data = json.loads(path.read_text())
    if "gpu" in data:
        return data["gpu"]["roofline_data"]["template"]["loopsAdditionalInfo"][0]["data"][0]
    return data["allLoopsAdditionalInfo"][0]


def test_impacts_and_shares_equal_advisors_own(everything, corpus):
    paths = [*corpus.glob("advisor/full-report/iso3dfd*"), *corpus.glob("advisor/roofline-page/mm_*_1024.json")]
    assert len(paths) == 10
    for path in paths:
        (kernel,) = VariantDiagnosis(everything, f"{path.parent.name}-{path.name}").kernels
        impacts, shares = (
            {ADVISOR_LEVELS[row["label"].split()[0]]: row["val"] for row in chart["metrics"] if row["val"]}
            for chart in advisors_own(path)["memoryMetrics"]["metrics"]
        )
        assert {level.level: level.impact_pct for level in kernel.levels} == pytest.approx(impacts, rel=1e-4)
        assert {level.level: level.share_pct for level in kernel.levels} == pytest.approx(shares, rel=1e-4)


def test_a_roofline_page_does_not_blame_latency_for_what_the_full_report_shows_busy(everything):
    page, full = (VariantDiagnosis(everything, f"{form}-kmeans_gen9.json") for form in ("roofline-page", "full-report"))
    assert full.kernels[0].bound.label == "instruction-bound"
    assert {kernel.bound.label for kernel in page.kernels} == {"no roof near"}


def test_the_quick_system_speed_of_light_is_the_same(everything):
    for variant in everything.variants:
        quick, whole = stored_system_speed_of_light(everything, variant), VariantDiagnosis(everything, variant)
        flat = [
            [part for row in rows for part in (*row.figure, row.covered_pct)]
            for rows in (quick, whole.system_speed_of_light)
        ]
        assert flat[0] == pytest.approx(flat[1])
