"""Real profiles against the values that AMD's own tool gives for them."""

import csv
import re
import sqlite3
from contextlib import closing
from functools import cache
from statistics import fmean, median

import pytest

from roofsweep.profilers.rocprof import read
from roofsweep.signals import SIGNALS
from tests.support.rocprof_records import (
    durations,
    flop_per_s,
    has_warning,
    metric,
    rates,
    read_one,
    roofs,
    speed_of_light,
)

DATABASE = "db/rocprof_compute_23ed6f36.db"
GEMMS = ["no_swizzle/MI300", "swizzle/MI300"]
COPIES = ["vcopy/MI100", "vcopy/MI200", "vcopy/MI300X_A1_rocpd", "vcopy/MI350"]
profile_of = cache(read_one)


def expected(amd, folder, kind):
    (path,) = (amd / "expected" / folder).glob(f"{kind}_*.csv")
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def plain(name):
    return re.sub(r"( \[clone \.kd\]|\.kd)$", "", name.replace("\n", ""))


def query(amd, sql):
    with closing(sqlite3.connect(f"{(amd / DATABASE).as_uri()}?immutable=1", uri=True)) as connection:
        return connection.execute(sql).fetchall()


def kernel_named(profile, part):
    (kernel,) = (kernel for kernel in profile.kernels if part in kernel.name)
    return kernel


def test_database_kernel_statistics_equal_its_own_view(amd):
    columns = ", ".join(f"duration_ns_{name}" for name in ("sum", "min", "max", "median", "mean"))
    rows = query(amd, f"SELECT kernel_name, dispatch_count, {columns} FROM compute_kernel_view")
    ours = {
        kernel.name: tuple(statistic(durations(kernel)) for statistic in (len, sum, min, max, median, fmean))
        for kernel in profile_of(amd / DATABASE).kernels
    }
    assert ours == {row[0]: row[1:] for row in rows}


def test_database_roofline_points_are_reproduced(amd):
    kernels = {kernel.name: kernel for kernel in profile_of(amd / DATABASE).kernels}
    rows = query(
        amd,
        "SELECT kernel_name, total_flops, l1_cache_data, l2_cache_data, hbm_cache_data "
        "FROM compute_kernel_roofline_data JOIN compute_kernel USING (kernel_uuid)",
    )
    assert len(rows) == 7
    for name, gigaflops, *intensities in rows:
        flop, found = flop_per_s(kernels[name]), rates(kernels[name])
        assert flop == pytest.approx(gigaflops * 1e9, rel=1e-9)
        assert [flop / found[level] for level in ("l1", "l2", "dram")] == pytest.approx(intensities, rel=1e-9)


def test_database_keeps_every_metric_under_a_unique_name(amd):
    profile = profile_of(amd / DATABASE)
    for owner in (profile, *profile.kernels):
        assert len({(m.definition.section, m.definition.subsection, m.definition.name) for m in owner.metrics}) == 1942
    assert not [m for m in profile.metrics if re.match(r"G[bfi]|Nano", m.definition.unit or "")]


def test_database_integer_kernel_has_work_and_traffic(amd):
    kernel = kernel_named(profile_of(amd / DATABASE), "init_xorwow_engines")
    # One launch, so the tool's means of ratios are right values too.
    assert rates(kernel)["int"] == pytest.approx(speed_of_light(kernel)["VALU IOPs"].value)
    stated = {each.definition.name: each.value for each in kernel.metrics if each.definition.section == "Roofline"}
    for level, name in {"dram": "HBM", "l2": "L2 Cache", "l1": "L1 Cache", "shared": "LDS"}.items():
        assert rates(kernel)[level] == pytest.approx(stated[f"{name} Bandwidth"])
    assert kernel.signals["bank_conflict_pct"] == pytest.approx(100 * 0.88285 / 1.88285, rel=1e-4)


@pytest.mark.parametrize("folder", ["multikernel/MI200", *GEMMS, *COPIES])
def test_kernel_times_equal_the_tools(amd, folder):
    kernels = sorted(profile_of(amd / "raw" / folder).kernels, key=lambda kernel: sum(durations(kernel)))
    rows = sorted(expected(amd, folder, "top_kernels"), key=lambda row: float(row["Sum(ns)"]))
    for kernel, row in zip(kernels, rows, strict=True):
        ours = [statistic(durations(kernel)) for statistic in (len, sum, fmean, median)]
        assert ours == pytest.approx(
            [float(row[key]) for key in ("Count", "Sum(ns)", "Mean(ns)", "Median(ns)")], rel=1e-5
        )


@pytest.mark.parametrize(("folder", "line_ratio"), [("mixbench/mi200", 1), *((folder, 2) for folder in GEMMS)])
def test_roofline_points_equal_the_tools_but_for_the_line_size(amd, folder, line_ratio):
    kernels = {kernel.name: kernel for kernel in profile_of(amd / "raw" / folder).kernels}
    rows = expected(amd, folder, "roofline_points")
    assert len(rows) == len(kernels)
    for row in rows:
        kernel = kernels[plain(row["kernel_name"])]
        flop, found = flop_per_s(kernel), rates(kernel)
        assert flop == pytest.approx(float(row["gflops"]) * 1e9, rel=1e-6)
        ours = [flop / found["l1"], flop * line_ratio / found["l2"], flop / found["dram"]] if flop else [0] * 3
        assert ours == pytest.approx([float(row[key]) for key in ("ai_l1", "ai_l2", "ai_hbm")], rel=1e-6)


@pytest.mark.parametrize("folder", COPIES)
def test_speed_of_light_is_near_the_tools_means_of_ratios(amd, folder):
    ours = speed_of_light(profile_of(amd / "raw" / folder).kernels[0])
    compared = 0
    for row in expected(amd, folder, "sol_all"):
        is_halved = (folder, row["Metric"]) == ("vcopy/MI350", "L2-Fabric Read BW")
        if row["Avg"] and row["Metric"] != "Active CUs":
            scale = 1e9 if row["Unit"].startswith("G") else 1
            assert ours[row["Metric"]].value == pytest.approx(float(row["Avg"]) * scale * (1 + is_halved), rel=0.08), (
                row
            )
            assert float(row["Peak"] or 0) == 0 or ours[row["Metric"]].peak == pytest.approx(
                float(row["Peak"]) * scale
            ), row
            compared += 1
    assert compared >= 15


@pytest.mark.parametrize("folder", COPIES[1:])
def test_a_copy_reads_its_array_once(amd, folder):
    kernel = profile_of(amd / "raw" / folder).kernels[0]
    (link,) = (link for link in kernel.memory_links if (link.near, link.access) == ("L2", "read"))
    assert link.bytes == pytest.approx(8 * 2**20, rel=0.005)
    assert (flop_per_s(kernel), kernel.signals["coalescing_pct"]) == (0, 100)
    assert rates(kernel)["int"] > 0
    assert {rate.basis for rate in kernel.rates if rate.quantity == "dram"} == {
        "estimated" if "350" in folder else "measured"
    }


@pytest.mark.parametrize(("c_type", "op"), [("float", "fp32"), ("double", "fp64")])
def test_mixbench_follows_the_measured_roof_from_memory_to_compute(amd, c_type, op):
    profile = profile_of(amd / "raw/mixbench/mi200")
    (peak, basis), (bandwidth, _) = roofs(profile)[op], roofs(profile)["dram"]
    found = sorted(
        (rates(kernel) for kernel in profile.kernels if f"benchmark_func<{c_type}," in kernel.name),
        key=lambda each: each[op] / each["dram"],
    )
    shares = [(each["dram"] / bandwidth, each[op] / peak) for each in found]
    assert (basis, len(shares)) == ("measured", 33)
    assert all(0.75 <= max(pair) <= 1.1 for pair in shares), shares
    compute_bound = [compute > memory for memory, compute in shares]
    assert compute_bound == sorted(compute_bound)
    assert set(compute_bound) == {False, True}


@pytest.mark.parametrize("folder", GEMMS)
def test_gemm_does_its_known_work_on_a_device_that_was_recorded_wrongly(amd, folder):
    profile = profile_of(amd / "raw" / folder)
    kernel = kernel_named(profile, "micro_tk")
    assert rates(kernel)["matrix_bf16"] * fmean(durations(kernel)) / 1e9 == pytest.approx(2 * 4096**3)
    assert (profile.device, roofs(profile)["dram"]) == ("AMD Instinct MI325X", (6144e9, "nominal"))
    assert has_warning(profile, "single die")
    # The tool printed 8.9% and 2.4%, taking one of the eight dies for the whole device.
    assert kernel.signals["matrix_pct"] == pytest.approx(71, abs=1)
    assert kernel.signals["occupancy_pct"] == pytest.approx(19.4, abs=0.2)
    assert (kernel.signals["theoretical_occupancy_pct"], kernel.occupancy_limiter) == (
        25,
        "registers and shared memory",
    )


def test_the_tail_and_the_transcendentals_of_real_kernels(amd):
    copy = profile_of(amd / "raw" / "vcopy" / "MI300X_A1_rocpd").kernels[0]
    # 4,096 blocks, of which 304 compute units hold 8 each.
    assert copy.signals["tail_pct"] == pytest.approx(100 * (1 - 4096 / (2 * 304 * 8)), abs=1e-3)
    assert (copy.signals["special_pct"], copy.signals["atomic_access_pct"]) == (0, 0)
    normal = max(profile_of(amd / "raw" / GEMMS[0]).kernels, key=lambda one: one.signals.get("special_pct", 0))
    in_the_mix = sum(line.per_launch for line in normal.instructions if line.detail.endswith("-Trans"))
    assert normal.signals["special_functions"] == in_the_mix > 0
    assert 0 < normal.signals["special_pct"] < normal.signals["compute_pct"]


def test_swizzling_changes_cache_hits_and_scalar_work_but_not_bank_conflicts(amd):
    """What is swizzled is the order of the blocks, not the layout of shared memory."""
    plain_order, swizzled = (kernel_named(profile_of(amd / "raw" / folder), "micro_tk") for folder in GEMMS)
    assert plain_order.signals["bank_conflicts"] == swizzled.signals["bank_conflicts"] == 0
    assert swizzled.signals["l2_hit_pct"] > plain_order.signals["l2_hit_pct"] + 2
    assert metric(swizzled, "SALU").value > 1.5 * metric(plain_order, "SALU").value


def test_counters_that_say_nothing_ran_give_no_figures(amd):
    profile = profile_of(amd / "raw/multikernel/MI200")
    assert has_warning(profile, "no wavefront ran")
    assert not any(kernel.rates or kernel.speed_of_light for kernel in profile.kernels)
    assert metric(profile.kernels[0], "SQ_WAVES").value == 0


def test_every_profile_is_recognised_and_consistent(amd):
    for path in (amd / DATABASE, *amd.glob("raw/*/*")):
        assert read.recognise(path, b"" if path.is_dir() else path.read_bytes()[: 2**20])
        profile = profile_of(path)
        assert not has_warning(profile, "same kernels")
        for kernel in profile.kernels:
            assert kernel.signals.keys() <= SIGNALS.keys()
            assert kernel.rates or "roofline" in profile.hints
            assert all(rate.per_s <= 1.1 * roofs(profile)[rate.quantity][0] for rate in kernel.rates), kernel.name
            if kernel.instructions:
                assert sum(line.per_launch for line in kernel.instructions) == pytest.approx(
                    kernel.signals["instructions"], rel=0.02
                )


def test_other_vendors_files_are_not_claimed(corpus):
    others = [path for path in corpus.rglob("*") if "rocprof-compute" not in path.parts]
    assert others
    for path in others:
        assert not read.recognise(path, b"" if path.is_dir() else path.read_bytes()[: 2**20]), path


def test_lds_requests_are_unknown_where_flat_instructions_made_the_traffic(amd):
    links = [kernel.memory_links[0] for kernel in profile_of(amd / DATABASE).kernels]
    requests = {round(link.bytes / 1e6): link.requests for link in links if link.far == "LDS"}
    assert (requests[925], requests[81]) == (None, 184320)
