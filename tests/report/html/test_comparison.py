"""The comparison view: which sides it takes, and what it says of them."""

import shlex

import pytest
from click.testing import CliRunner

from roofsweep.analysis.compare.comparing import compare_kernels
from roofsweep.analysis.compare.differences import differences
from roofsweep.analysis.compare.wording import sentence
from roofsweep.cli import compare
from roofsweep.units import duration, interval
from roofsweep.views.page import pairs
from tests.report.html.driving import Report
from tests.report.html.made_up import BASELINE, BEST, FORMULA, MARKUP, TAGS, sweep_study
from tests.support.counted import counted, kernel
from tests.support.some_counters import counters, entry, timing
from tests.support.studies import make_study, timed


def test_the_comparison_colours_differences_and_filters_them(report):
    report.go("comparison")
    assert "This kernel2.00x faster16 ms to 8 ms, sum per run" in report.card("Verdict").text_content()
    pinned, duration = report.rows("Metrics")[:2]
    assert [pinned[title] for title in ("Metric", "Baseline", "Target", "Difference", "Percent", "Change")] == (
        ["hits", "40", "80", "+40", "+100%", "better"]
    )
    assert (duration["Percent"], duration["Change"]) == ("-50%", "better")
    assert "stalls" not in report.column("Metrics", "Metric")
    report.press("All")
    report.type("Threshold", "50")
    assert report.column("Metrics", "Metric") == ["hits", "flop_per_s", "fp32_per_s", "stalls"]
    assert report.rows("Metrics")[-1]["Target"] == report.rows("Metrics")[-1]["Percent"] == "N/A"
    report.type("Threshold", "")
    report.select("Category", "Time")
    report.type("Search metrics", "launches")
    report.tick("Min, median, max")
    assert [(row["Metric"], row["max"]) for row in report.rows("Metrics")] == [("hits", "99"), ("launches", "N/A")]


def test_any_kernel_compares_with_any_other(report, labels):
    report.go("comparison")
    report.select("Target kernel", labels[1])
    assert report.page.get_by_label("Baseline kernel").input_value() == labels[1]
    report.select("Baseline", "tile=16,n=1")
    report.press("Swap baseline and target")
    assert "All kernels0.67x slower" in report.card("Verdict").text_content()
    assert report.page.locator('td.tinted[data-tone="worse"]').count() == 3
    report.select("Baseline kernel", "gemm")
    assert "These kernels13.3x faster" in report.card("Verdict").text_content()
    report.click(report.card("Kernels").locator("tbody tr").last)
    assert report.value("Target kernel") == report.value("Baseline kernel") == FORMULA
    report.select("Target", "tile=16,n=2")
    report.select("Baseline", BEST)
    assert "different problems (n=1 and n=2)" in report.text


@pytest.fixture(scope="module")
def opened_regression(browser, tmp_path_factory):
    """The baseline is the fastest. One kernel is renamed, one removed and one added."""

    def runs(kernels):
        return [timed({name: ns * noise for name, ns in kernels.items()}) for noise in (0.999, 1, 1.001)]

    variants = {
        "old": runs({"gemm": 4e6, "scale_v1": 1e6, "transpose": 3e4}),
        "new": runs({"gemm": 8e6, "scale_v2": 1e6, "fill": 2e4}),
    }
    return Report(browser, make_study(tmp_path_factory.mktemp("regression"), variants))


@pytest.fixture
def regression(opened_regression):
    with opened_regression.lent():
        yield opened_regression


def sides(report):
    return [report.value(name) for name in ("Baseline", "Baseline kernel", "Target", "Target kernel")]


@pytest.mark.parametrize("choices", [{}, {"variant": "old"}, {"variant": "new"}])
def test_a_baseline_that_is_the_fastest_keeps_its_side(regression, choices):
    regression.go("comparison", **choices)
    assert sides(regression) == ["old", "gemm", "new", "gemm"]
    assert "This kernel0.50x slower" in regression.card("Verdict").text_content()
    regression.select("Target kernel", "scale_v2")
    assert sides(regression) == ["old", "scale_v1", "new", "scale_v2"]


def test_the_baseline_s_selected_kernel_opens_with_its_match(regression):
    regression.go("comparison", variant="old", kernel="scale_v1")
    assert sides(regression) == ["old", "scale_v1", "new", "scale_v2"]
    regression.press("Swap baseline and target")
    assert sides(regression) == ["new", "scale_v2", "old", "scale_v1"]
    regression.select("Target kernel", "gemm")
    assert sides(regression) == ["new", "gemm", "old", "gemm"]


def test_the_baseline_can_be_made_the_target_too(regression):
    regression.go("comparison")
    regression.select("Target", "old")
    assert sides(regression) == ["old", "gemm", "old", "gemm"]


def test_a_chosen_baseline_kernel_stays_until_it_is_let_go(report, labels):
    report.go("comparison")
    report.select("Baseline kernel", labels[2])
    for label in labels[1:]:
        report.select("Target kernel", label)
        assert sides(report) == [BASELINE, labels[2], BEST, label]
    report.select("Target", "tile=16,n=1")
    assert sides(report) == [BASELINE, labels[2], "tile=16,n=1", labels[3]]
    report.select("Baseline kernel", "")
    report.select("Target kernel", "gemm")
    assert sides(report) == [BASELINE, "gemm", "tile=16,n=1", "gemm"]


@pytest.mark.parametrize(
    ("view", "card"), [("comparison", "Kernels"), ("study", "What changed")], ids=["comparison", "study"]
)
@pytest.mark.parametrize(
    ("label", "verdict", "side", "other", "kernels"),
    [
        ("fill", "added", "Target", "Baseline", ["", "fill"]),
        ("transpose", "removed", "Baseline", "Target", ["transpose", ""]),
    ],
)
def test_an_unmatched_kernel_stands_alone_until_it_gets_a_partner(
    regression, view, card, label, verdict, side, other, kernels
):
    regression.go(view)
    regression.click(regression.card(card).get_by_text(label, exact=True))
    assert sides(regression)[1::2] == kernels
    assert f"This kernel{verdict}" in regression.card("Verdict").text_content()
    assert label in regression.page.locator("tr[aria-selected=true]").text_content()
    assert list(regression.rows("Metrics")[0]) == ["Pin", "Metric", "Unit", side]
    regression.select(f"{other} kernel", "gemm")
    assert sides(regression)[1::2] == [kernel or "gemm" for kernel in kernels]
    assert regression.rows("Metrics")[0]["Change"] == {"added": "better", "removed": "worse"}[verdict]


def test_a_removed_kernel_is_no_partner_for_one_chosen_elsewhere(regression):
    regression.go("comparison", variant="old", kernel="transpose")
    assert sides(regression) == ["old", "transpose", "new", ""]
    regression.press("Swap baseline and target")
    assert sides(regression) == ["new", "", "old", "transpose"]
    regression.press("Swap baseline and target")
    regression.click(regression.page.get_by_role("link", name="Table view"))
    regression.select("Kernel", "scale_v2")
    regression.click(regression.page.get_by_role("link", name="Comparison"))
    assert sides(regression) == ["old", "scale_v1", "new", "scale_v2"]


def test_a_chosen_baseline_stays_within_its_problem(report):
    report.go("comparison", baseline="tile=16,n=1")
    report.select("Target", "tile=64,n=1")
    assert report.value("Baseline") == "tile=16,n=1"
    report.select("Target", "tile=32,n=2")
    assert report.value("Baseline") == "tile=8,n=2"
    report.go("study", baseline="tile=16,n=1", baseline_kernel=FORMULA, overlay=BEST)
    report.click(report.page.get_by_role("button", name="n=2"))
    assert report.chosen == {"view": "study", "problem": "n=2"}


def test_sorting_leaves_pinned_metrics_on_top(report):
    report.go("comparison")
    for order in (["flop_per_s", "fp32_per_s"], [MARKUP, "launches"], ["duration", "launches"]):
        report.press("Target", within="Metrics")
        assert report.column("Metrics", "Metric")[:3] == ["hits", *order]
        assert report.card("Metrics").locator("tr.group").first.text_content() == "Pinned"


def test_a_threshold_that_cannot_be_read_says_so(report):
    report.go("comparison", threshold="1,5")
    assert "The threshold 1,5 is ignored" in report.card("Metrics").text_content()


@pytest.mark.parametrize("baseline", [BEST, BASELINE, "tile=64,n=1"])
def test_two_chosen_kernels_have_the_command_s_verdict(report, baseline):
    report.go("comparison", baseline=baseline, baseline_kernel="gemm", kernel=MARKUP)
    row = compare_kernels(report.study, baseline, BEST, "gemm", MARKUP).total
    shown = report.card("Verdict").text_content()
    assert f"{MARKUP} against gemm: {sentence(row)}." in shown
    assert "Times are geometric means of 3 runs per side." in shown
    times = f"{duration(row.baseline_ns)} to {duration(row.target_ns)}, sum per run"
    assert f"{times}95% interval {interval(row.low, row.high)}" in shown
    assert f"These kernels{ {BEST: '20.0x', BASELINE: '40.0x'}.get(baseline, '24.0x') } faster" in shown


def test_chosen_kernels_with_no_room_get_the_command_that_compares_them(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(pairs, "_MOST_CHOSEN", 0)
    monkeypatch.chdir(tmp_path)
    with Report(browser, sweep_study(tmp_path)).lent() as report:
        for baseline, finding in ((BEST, "10.0x faster"), (BASELINE, "20.0x faster")):
            report.go("comparison", baseline=baseline, baseline_kernel=MARKUP, kernel=TAGS)
            line = report.card("Verdict").locator("pre").text_content()
            assert finding in CliRunner().invoke(compare.command, shlex.split(line)[2:]).output


@pytest.mark.parametrize("baseline_kernel", ["gemm", "copy"])
def test_no_metric_is_better_or_worse_where_the_kernels_are_not_compared(browser, tmp_path, baseline_kernel):
    variants = {
        f"n={n}": [counted(kernel("gemm", 1e6 * n, fp32=50, dram=20), kernel("copy", 1e5 * n, fp32=1, dram=20))]
        for n in (1, 100)
    }
    study = make_study(tmp_path, variants, origin="sweep")
    change = compare_kernels(study, "n=1", "n=100", baseline_kernel, "gemm").total
    assert {row.change for row in differences(study, [change]).rows} == {None}
    with Report(browser, study).lent() as report:
        report.go("comparison", variant="n=100", baseline="n=1", baseline_kernel=baseline_kernel)
        assert "not compared" in report.card("Verdict").locator(".tile").last.text_content()
        assert set(report.column("Metrics", "Change")) == {""}
        assert {row["Change"] for row in report.csv("Metrics")} == {""}
        assert report.page.locator("[data-tone=better], [data-tone=worse]").count() == 0


@pytest.mark.parametrize(
    ("mixed", "whole", "is_judged"), [(False, True, True), (True, False, True), (True, True, False)]
)
def test_a_few_launches_of_several_shapes_are_no_better_than_all(browser, tmp_path, mixed, whole, is_judged):
    slow, quick = counters({"gemm": 30}, 2, whole, conflicts=8e5), counters({"gemm": 60})
    study = make_study(tmp_path, [entry("a", *timing(2, mixed), slow), entry("b", *timing(1, mixed), quick)])
    change = compare_kernels(study, "a", "b", "gemm", "gemm").total
    assert any(row.change for row in differences(study, [change]).rows) == is_judged
    with Report(browser, study).lent() as report:
        for baseline, target in ("ab", "ba"):
            report.go("comparison", variant=target, baseline=baseline, kernel="gemm")
            assert any(report.column("Metrics", "Change")) == is_judged
            assert ("only a few launches" in report.card("Metrics").text_content()) != is_judged


def test_the_headings_come_back_when_the_sorted_column_goes(report):
    report.go("comparison", spreads=1)
    headings = report.card("Metrics").locator("tr.group")
    unsorted = headings.all_text_contents()
    report.click(report.page.get_by_role("button", name="min", exact=True).first)
    assert headings.all_text_contents() == ["Pinned", "Others"]
    report.tick("Min, median, max")
    assert headings.all_text_contents() == unsorted
