"""What the page shows of real NVIDIA, AMD and Intel profiles, against the database."""

from collections import Counter
from pathlib import Path

import pytest

from roofsweep.analysis.compare.comparing import compare_pair
from roofsweep.analysis.compare.differences import differences
from roofsweep.analysis.kernel.diagnosis import VariantDiagnosis
from roofsweep.units import duration, prefixed, ratio
from tests.report.html.driving import VIEWS, Report
from tests.support.needs import extra
from tests.support.studies import import_study

FILES = {
    "nvidia-before": "ncu/rtx4060ti_2025.4_tensor_flashattn-before.ncu-rep",
    "nvidia": "ncu/rtx4060ti_2025.4_tensor_flashattn-after.ncu-rep",
    "amd": "rocprof-compute/db/rocprof_compute_23ed6f36.db",
    "intel-before": "advisor/full-report/iso3dfd_pvc_1_basic.json",
    "intel": "advisor/full-report/iso3dfd_pvc_3_optimized.json",
    "trace": "trace/kineto/bert_small_h100.json.gz",
}
vendors = pytest.mark.parametrize("name", ["nvidia", "amd", "intel"])


@pytest.fixture(scope="module")
def opened(browser, corpus, tmp_path_factory):
    extra("nvidia")
    paths = {name: corpus / path for name, path in FILES.items()}
    return Report(browser, import_study(tmp_path_factory.mktemp("real"), **paths))


def cell(text):
    """A CSV file's cell as the database has it."""
    try:
        return float(text) if text else None
    except ValueError:
        return text.removeprefix("'")


def stored(report, sql, *values):
    return report.study.db.execute(sql, values).fetchall()


def longest(report, name):
    return VariantDiagnosis(report.study, name).kernels[0]


def test_unrelated_programs_get_no_best_and_no_speed_up(report):
    report.go("study")
    assert "No winner, as the variants seem to be different programs" in report.text
    assert {row["Variant"] for row in report.rows("Ranking") if row["Speed-up"]} == {"nvidia"}
    report.go("comparison", baseline="nvidia", variant="amd")
    assert "different programs" in report.card("Verdict").text_content()


@vendors
def test_the_summary_has_the_database_s_times(report, name):
    report.go("summary", variant=name)
    times = stored(report, "SELECT label, total_ns, min_ns FROM kernels WHERE variant = ? ORDER BY 2 DESC", name)
    shown = [(row["Kernel"], row["Total"], row["Min"]) for row in report.rows("Top kernels")]
    assert shown == [(label, duration(total), duration(least)) for label, total, least in times]
    assert report.traces("pie")[0]["values"] == [total for _, total, _ in times]
    system = VariantDiagnosis(report.study, name).system_speed_of_light
    assert [cell(row["Of peak (%)"]) for row in report.csv("System speed of light")] == [
        row.figure.pct_of_peak for row in system
    ]
    described = next(row.figure for row in system if row.figure.description)
    assert described.description in report.page.get_by_role("cell", name=described.metric).first.get_attribute("title")


@vendors
def test_every_roofline_point_is_the_database_s(report, name):
    report.go("roofline", variant=name, overlay="")
    sql = "SELECT op, label, level, intensity, ops_per_s FROM roofline WHERE variant = ? AND intensity > 0"
    rows = stored(report, sql, name)
    assert rows
    for op in {row[0] for row in rows}:
        report.select("Data type", op)
        wanted = {(name, label, level): (x, y) for own, label, level, x, y in rows if own == op}
        assert report.points("roofline-0") == wanted


@vendors
def test_kernel_details_are_the_database_s(report, name):
    report.go("kernel", variant=name)
    kernel = longest(report, name)
    sql = "SELECT metric, value, peak, pct_of_peak FROM speed_of_light WHERE variant = ? AND kernel = ?"
    shown = [
        (row["Metric"], *(cell(row[title]) for title in ("Value", "Peak", "Of peak (%)")))
        for row in report.csv("Speed of light")
    ]
    assert shown == stored(report, sql, name, kernel.times.kernel)
    assert kernel.bound.sentence in report.card("Kernel").text_content()
    assert report.card("Advice").locator("summary .clip").all_text_contents() == [
        one.title for one in (*kernel.advice, *kernel.record.findings)
    ]
    chart = report.chart("memory").text_content()
    assert all(prefixed(link.bytes_per_s, "B/s") in chart for link in kernel.record.memory_links)
    assert report.card("Kernels").locator("td.name").first.get_attribute("title") == kernel.times.kernel


@vendors
def test_the_table_view_has_every_metric(report, name):
    report.go("table", variant=name)
    sql = "SELECT section, metric, value, min, max FROM metrics WHERE variant = ? AND kernel = ?"
    wanted = stored(report, sql, name, longest(report, name).times.kernel)
    rows = report.csv("Metrics")[-len(wanted) :]
    assert [(row["Section"], row["Metric"]) for row in rows] == [row[:2] for row in wanted]
    assert [tuple(cell(row.get(title)) for title in ("Value", "Min", "Max")) for row in rows] == [
        (cell(value) if isinstance(value, str) else value, *spread) for _, _, value, *spread in wanted
    ]
    assert set(report.page.locator("[role=tab] .clip").all_text_contents()) > {row[0] for row in wanted}


def test_the_vendor_s_figures_for_all_kernels_are_there(report):
    report.go("table", variant="amd", section="Wavefront")
    report.press("All kernels")
    wanted = stored(report, "SELECT value FROM variant_metrics WHERE variant = 'amd' AND section = 'Wavefront'")
    name, rows = report.named_csv("Metrics")
    assert [(cell(row["Value"]),) for row in rows] == wanted
    assert name.endswith("-amd-all-kernels-wavefront-metrics.csv")
    assert {row["Kernel"] for row in rows} == {"All kernels"}


def test_metrics_of_one_name_get_different_headings(report):
    report.go("kernel", variant="amd")
    sql = "SELECT id, section, value FROM metrics WHERE variant = 'amd' AND kernel = ? AND metric = 'Utilization'"
    namesakes = stored(report, sql, longest(report, "amd").times.kernel)
    assert len(namesakes) >= 3
    for metric_id, *_ in namesakes:
        report.type("Add a metric as a column", f"Utilization {metric_id}")
        report.keys("Enter")
    for row in (report.rows("Kernels")[0], report.csv("Kernels")[0]):
        titles = [title for title in row if "Utilization" in title]
        assert [title.split(" / ")[0] for title in titles] == [section for _, section, _ in namesakes]
    assert [cell(row[title]) for title in titles] == [value for *_, value in namesakes]


@pytest.mark.parametrize("name", ["nvidia", "intel"])
def test_the_comparison_equals_the_command_s(report, name):
    report.go("comparison", baseline=f"{name}-before", variant=name)
    (change,) = compare_pair(report.study, f"{name}-before", name).kernels
    assert change.baseline_label != change.label
    assert report.page.get_by_label("Baseline kernel").input_value() == change.baseline_label
    assert f"This kernel{ratio(change.speedup)} {change.verdict}" in report.card("Verdict").text_content()
    report.type("Threshold", "5")
    wanted = differences(report.study, [change], threshold=0.05).rows
    shown = report.csv("Metrics")
    assert len(wanted) > 10
    assert Counter((cell(row["Difference"]), cell(row["Percent"]), row["Change"] or None) for row in shown) == Counter(
        (row.difference, row.percent, row.change) for row in wanted
    )


@vendors
def test_workload_details_name_the_device_and_the_vendor_s_report(report, name):
    report.go("workload", variant=name)
    ((device, path),) = stored(report, "SELECT device, report FROM runs WHERE variant = ?", name)
    assert report.rows("System")[0] == {"Name": "device", "Value": device}
    assert path in report.card("Command and report").text_content()


def test_each_device_has_its_own_chart(report):
    report.go("roofline", variant="amd", overlay=list(FILES))
    drawn = [{name for name, *_ in report.points(f"roofline-{at}")} for at in range(3)]
    assert drawn == [{"nvidia-before", "nvidia"}, {"amd"}, {"intel-before", "intel"}]


@pytest.mark.parametrize("view", VIEWS[1:5])
def test_a_trace_says_what_to_collect(report, view):
    report.go(view, variant="trace")
    assert "A trace has no" in report.text


@vendors
def test_every_control_works_without_an_error_or_a_request(report, name):
    """The `report` fixture fails on either."""
    saved = []
    report.page.on("download", lambda download: saved.append(download))
    walk = Path(__file__).with_name("walk.js").read_text(encoding="utf-8")
    worked = []
    for view in VIEWS:
        found = report.page.evaluate(walk, [f"#view={view}&variant={name}", worked])
        assert found["worked"]
        assert not found["lost"]
        worked += found["worked"]
    files = sum(": Download " in control for control in worked)
    while len(saved) < files:
        report.page.wait_for_event("download")
    assert {Path(download.suggested_filename).suffix for download in saved} == {".csv", ".png", ".svg"}
