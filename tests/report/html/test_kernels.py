"""What the page says of a variant's kernels is what the views say."""

import pytest

from roofsweep.analysis.kernel.diagnosis import VariantDiagnosis
from roofsweep.analysis.lookup.metrics import own_metrics
from roofsweep.model import Launch
from roofsweep.store.variants import Declared
from roofsweep.study.settings import Compare
from roofsweep.views.memory_chart import memory_layout
from roofsweep.views.top_kernels import time_notes
from tests.report.html.driving import Report
from tests.support.counted import counted, detailed, kernel
from tests.support.studies import make_study, variant


@pytest.fixture(scope="module")
def opened(browser, tmp_path_factory):
    """One launch of each kernel was kept. `often` has the shortest, and most of the time."""
    kernels = [detailed("step", 4e6), kernel("often", 1e6, int=70, dram=5), kernel("over", 2e6, fp32=1, l1=500)]
    for one, launches in zip(kernels, (1, 94, 1), strict=True):
        one.unlimited = Launch(one.launches[0].duration_ns * launches, launches=launches)
    entries = [(variant("a", declared=Declared(kernels={"count": 1})), [counted(*kernels)])]
    pins = Compare(pins=["duration", "DRAM_per_s", "bank_*"])
    return Report(browser, make_study(tmp_path_factory.mktemp("kernels"), entries, compare=pins))


def diagnosis(report, name):
    return VariantDiagnosis(report.study, "a").find(name)


def test_shares_and_the_pie_are_of_all_launches(report):
    report.go("summary")
    rows = [(row["Kernel"], row["Share"], row["Total"]) for row in report.rows("Top kernels")]
    assert rows == [("often", "94%", "1 ms"), ("step", "4%", "4 ms"), ("over", "2%", "2 ms")]
    assert report.traces("pie")[0]["values"] == [94e6, 4e6, 2e6]
    (note,) = time_notes(report.study, "a", 3)
    assert note.replace("`", "") in report.card("Top kernels").text_content()
    report.go("kernel")
    assert note.replace("`", "") in report.card("Kernels").text_content()
    assert "Sum per run94 ms94% of the variant" in report.card("Kernel").text_content()


def test_a_kernel_with_no_bound_has_none_anywhere(report):
    report.go("kernel", kernel="over")
    assert report.column("Kernels", "Bound") == [
        *(diagnosis(report, one).bound.name for one in ("often", "step")),
        "N/A",
    ]
    shown = report.card("Kernel").text_content()
    assert "BoundN/A" in shown
    assert "far above its roof, so it cannot give a bound" in shown
    assert "-bound" not in shown


def test_the_memory_chart_has_the_figure_s_layout(report):
    report.go("kernel", kernel="step")
    wanted, layout = memory_layout(diagnosis(report, "step").record), report.layout("memory")
    boxes = [(box["x0"], box["y0"], box["y1"]) for box in layout["shapes"][::2]]
    assert boxes == [(block.column, block.top, block.bottom) for block in wanted.blocks]
    assert [note["y"] for note in layout["annotations"] if note["showarrow"]] == [link.y for link in wanted.links]
    assert all(link.above.text + link.below.text in report.chart("memory").text_content() for link in wanted.links)


def test_our_own_metrics_and_their_pins_are_the_command_s(report):
    report.go("table", kernel="step")
    one = diagnosis(report, "step")
    wanted = own_metrics(one.times, one.record.signals, one.record.rates)
    shown = [(row["Section"], row["Metric"], row["Unit"] or None, float(row["Value"])) for row in report.csv("Metrics")]
    assert shown == [(*metric.definition[:3], metric.value) for metric in wanted]
    report.press("Send dram_per_s to the kernel table")
    report.click(report.page.get_by_role("tab", name="Pinned"))
    assert report.column("Metrics", "Metric") == ["duration", "bank_conflict_pct", "dram_per_s"]
    report.go("kernel")
    assert report.column("Kernels", "dram_per_s") == ["50G", "200G", "N/A"]
    assert report.column("Operation utilisation", "Achieved") == ["3.5 TOP/s"]
