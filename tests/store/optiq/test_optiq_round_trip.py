"""Exports of whole profiles, held to Optiq's rules and read back as an AMD database."""

import re

import pytest

from roofsweep.export.optiq.export import export_optiq
from roofsweep.model import LEVELS
from roofsweep.profilers.rocprof.read import read
from roofsweep.selection import Selection
from tests.store.optiq import rules
from tests.store.optiq.viewer import query, workloads
from tests.support.rocprof_files import write_database, write_workload
from tests.support.rocprof_records import durations, flop_per_s, rates
from tests.support.studies import import_study

AMD_DATABASE = "rocprof-compute/db/rocprof_compute_23ed6f36.db"
REAL = {
    "amd-database": [AMD_DATABASE],
    "amd-raw": ["rocprof-compute/raw/vcopy", "rocprof-compute/raw/multikernel"],
    "nvidia": [
        "ncu/rtx4060ti_2025.4_tensor_flashattn-before.ncu-rep",
        "ncu/a100_2022.4_full_fp64-4launches.ncu-rep",
        "ncu/csv/details_rules_thousands_cc75_numba.csv",
    ],
    "intel": ["advisor/full-report/iso3dfd_pvc_1_basic.json", "advisor/roofline-page"],
    "trace": ["trace/kineto/bert_small_h100.json.gz", "trace/kineto/gpu_only_mi210.json.gz"],
    "mixed": [
        "rocprof-compute/raw/vcopy/MI200",
        "ncu/a10g_2023.1_roofline_sgemm-4variants.ncu-rep",
        "advisor/full-report/kmeans_gen9.json",
        "trace/kineto/gpu_only_mi210.json.gz",
    ],
}
MADE_UP = {
    **{f"schema-{schema}": (write_database, {"schema": schema}) for schema in ("1.1.0", "1.3.0", "2.2.0", "3.0.0")},
    "raw-folder": (write_workload, {}),
}
PREFIXES = {"G": 1e9, "M": 1e6, "k": 1e3}
SECONDS = {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1}


@pytest.fixture(scope="module", params=[*MADE_UP, *REAL])
def exported(request, tmp_path_factory):
    """The export's path, and each variant's profile with what is read back of it."""
    folder = tmp_path_factory.mktemp("optiq")
    if request.param in REAL:
        paths = [request.getfixturevalue("corpus") / name for name in REAL[request.param]]
        if any(path.suffix == ".ncu-rep" for path in paths):
            request.getfixturevalue("package")
    else:
        write, options = MADE_UP[request.param]
        paths = [folder / "input"]
        write(paths[0], **options)
    with import_study(folder / "study", *paths) as study:
        names = export_optiq(study, folder / "optiq.db")
        assert names == list(study.variants)
        ours = [study.profile(name, with_metrics=True) for name in names]
    return folder / "optiq.db", list(zip(ours, read(folder / "optiq.db", Selection()), strict=True))


def kernel_pairs(exported):
    for ours, theirs in exported[1]:
        for kernel, back in zip(ours.kernels, theirs.kernels, strict=True):
            assert back.name.endswith(kernel.name)
            yield ours, kernel, back


def unprefixed(value, unit):
    if time := re.fullmatch(r"([mun]?s)(/\w+)?", unit or ""):
        return value * SECONDS[time[1]]
    prefix = re.match(r"([GMk])(B|op)\b", unit or "")
    return value * PREFIXES[prefix[1]] if prefix else value


def statistics(metrics):
    """By table title, name and statistic. The export may add to a name or a title, but only at its end."""
    found = {}
    for definition, value, low, high, median, _ in metrics:
        title = re.sub(r"( \([\d.]+\))+$", "", definition.subsection or definition.section)
        title = "System Speed-of-Light" if (definition.id or "").startswith("2.1.") else title
        name = re.sub(r" \[.*\]$", "", definition.name)
        for statistic, number in enumerate((value, low, high, median)):
            if isinstance(number, int | float):
                found[title, name, statistic] = unprefixed(number, definition.unit)
    return found


def figures(speed_of_light):
    return {
        (row.metric, field): getattr(row, field)
        for row in speed_of_light
        for field in ("value", "peak", "pct_of_peak")
        if getattr(row, field) is not None
    }


@pytest.mark.parametrize("rule", rules.RULES)
def test_the_export_keeps_optiqs_rule(exported, rule):
    rule(exported[0])


def test_devices_and_durations_come_back(exported):
    assert all(theirs.device == ours.device for ours, theirs in exported[1] if ours.device)
    for _, kernel, back in kernel_pairs(exported):
        assert durations(back) == pytest.approx(durations(kernel), abs=0.5)


def test_metrics_come_back(exported):
    compared = 0
    for _, kernel, back in kernel_pairs(exported):
        expected, found = statistics(kernel.metrics), statistics(back.metrics)
        assert {key: found.get(key) for key in expected} == pytest.approx(expected, rel=1e-12)
        compared += len(expected)
    assert compared


def test_speed_of_light_comes_back(exported):
    pairs = [*exported[1], *((kernel, back) for _, kernel, back in kernel_pairs(exported))]
    for ours, theirs in pairs:
        if ours.speed_of_light:
            assert figures(theirs.speed_of_light) == pytest.approx(figures(ours.speed_of_light), rel=1e-12)


def test_rates_come_back(exported):
    for profile, kernel, back in kernel_pairs(exported):
        expected, found = rates(kernel), rates(back) | {"flop": flop_per_s(back)}
        if profile.profiler != "rocprof-compute":
            on_chart = {"flop", *LEVELS} - {"l3"} if expected.get("flop") else set()
            expected = {name: rate for name, rate in expected.items() if rate and name in on_chart}
        # Optiq takes whole nanoseconds, and a duration in raw counters may be a mean over the passes.
        rounding = max(abs(round(ns) - ns) / ns for ns in durations(kernel))
        assert {name: found.get(name) for name in expected} == pytest.approx(expected, rel=1e-9 + 1.01 * rounding)


def test_ceilings_come_back(exported):
    for (ours, theirs), shown in zip(exported[1], workloads(exported[0]), strict=True):
        known = [*ours.roofs, *(rate.roof for kernel in ours.kernels for rate in kernel.rates if rate.roof)]
        stated = [roof for roof in theirs.roofs if roof.basis != "nominal" and roof.quantity != "matrix_fp6_fp4"]
        assert len(stated) == len(shown.ceilings)
        for roof in stated:
            assert pytest.approx(roof.per_s) in [own.per_s for own in known if own.quantity == roof.quantity]


@pytest.mark.parametrize("exported", ["schema-1.3.0", "raw-folder"], indirect=True)
def test_an_export_can_be_imported_and_exported_again(exported, tmp_path):
    with import_study(tmp_path, exported[0]) as study:
        export_optiq(study, tmp_path / "again.db")
    rules.check(tmp_path / "again.db")
    (first,), (second,) = workloads(exported[0]), workloads(tmp_path / "again.db")
    assert {table: [row[:2] for row in rows] for table, rows in second.definitions.items() if table != "100.3"} == {
        table: [row[:2] for row in rows] for table, rows in first.definitions.items() if table != "100.3"
    }


@pytest.mark.parametrize("exported", ["amd-database"], indirect=True)
def test_amds_own_database_keeps_every_id_statistic_and_value(exported, corpus):
    def values(path):
        sql = "SELECT kernel_name, metric_id, metric_name, value_name, value, unit FROM compute_kernel_metric_view"
        found = {}
        for *key, value, unit in query(path, f"{sql} WHERE abs(value) < 1e308 AND metric_id NOT LIKE '100.%'"):
            prefix = re.fullmatch(r"([GMk])(b|flop|i?op)(/s|ps|s)", unit or "", re.IGNORECASE)
            found[tuple(key)] = value * (PREFIXES[prefix[1]] if prefix and key[3] != "Pct of Peak" else 1)
        return found

    expected, found = values(corpus / AMD_DATABASE), values(exported[0])
    assert len(expected) > 40_000
    assert found.keys() == expected.keys()
    assert all(abs(found[key] - value) <= 1e-12 * abs(value) for key, value in expected.items())
