"""The kernel table: its columns, filters and bars."""

import pytest

from roofsweep.model import Metric, MetricDefinition
from tests.report.html.driving import Report
from tests.support.studies import make_study, timed


def test_the_kernel_table_takes_a_metric_and_sorts_missing_values_last(report, labels):
    report.go("kernel")
    report.type("Add a metric as a column", "stal")
    report.keys("ArrowDown", "Enter")
    assert report.column("Kernels", "stalls") == ["N/A", "1000", "N/A", "N/A"]
    for first in (labels[1], labels[1], labels[0]):
        report.press("stalls")
        assert report.kernels[0] == first
    report.press("Total", within="Kernels")
    report.press("Total", within="Kernels")
    assert report.kernels == labels[::-1]
    report.press("Total", within="Kernels")
    report.press("Remove column stalls")
    assert "stalls" not in report.rows("Kernels")[0]


@pytest.mark.parametrize(
    ("filters", "kept"),
    [
        ({"Kernel": "LIKE %onerror%"}, [1]),
        ({"Kernel": "like g_mm"}, [0]),
        ({"Kernel": "NOT LIKE %<%"}, [0, 3]),
        ({"Total": "> 400us"}, [0]),
        ({"Total": ">= 400us AND < 8ms"}, [1]),
        ({"Total": "<= 2000 or = 8 ms"}, [0, 3]),
        ({"Share": "= 95"}, [0]),
        ({"Total": "!= 40us", "Kernel": "1"}, [1, 3]),
        ({"Total": "> soon"}, [0, 1, 2, 3]),
    ],
)
def test_filters_combine(report, labels, filters, kept):
    report.go("kernel")
    for title, text in filters.items():
        report.type(f"Filter {title}", text)
    assert report.kernels == [labels[position] for position in kept]
    assert ("The filter of Total is ignored" in report.text) == (len(kept) == 4)


def test_a_filter_that_cannot_be_read_says_why_and_keeps_every_row(report, labels):
    report.go("kernel", variant="tile=64,n=1")
    report.type("Filter Total", "> 1,5ms")
    assert "Write decimals with a point: 1.5ms." in report.page.get_by_role("alert").inner_text()
    assert report.kernels == labels
    report.type("Filter Total", "= 9.6")
    assert report.column("Kernels", "Total") == ["9.6 ms"]
    assert report.page.get_by_role("alert").count() == 0


def test_filters_clear_and_bars_turn_off_and_the_table_hides(report, labels):
    report.go("kernel")
    report.type("Filter Kernel", "nothing")
    assert "The filters keep 0 of 4 rows." in report.text
    report.press("Clear filters")
    assert report.kernels == labels
    bars = report.card("Kernels").locator("tbody tr").first.locator(".bar")
    assert bars.count() == 7
    report.press("Bars in Total")
    assert bars.count() == 6
    report.tick("Bars")
    assert bars.count() == 0
    report.press("Hide table")
    assert report.card("Kernels").locator("table").count() == 0
    report.press("Show table")
    assert report.card("Kernels").get_by_role("img", name="Has advice").count() > 0


def test_a_column_has_every_kernel_s_value_though_their_descriptions_differ(browser, tmp_path):
    profile = timed({"gemm": 2000, "copy": 1000}, mode="counters")
    for value, kernel in enumerate(profile.kernels, 1):
        kernel.metrics = [Metric(MetricDefinition("Cache", "hits", "%", f"Of {kernel.name}."), value)]
    with Report(browser, make_study(tmp_path, {"a": [profile]})).lent() as report:
        report.go("table", search="hits")
        report.press("Send hits to the kernel table")
        report.go("kernel")
        assert report.column("Kernels", "hits") == ["1", "2"]
