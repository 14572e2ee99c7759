"""Every control, in Chromium, on invented records."""

import shlex
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from roofsweep.analysis.compare.comparing import compare_pair
from roofsweep.cli import query, show
from roofsweep.model import Rate, Roof
from roofsweep.store.variants import Failure
from roofsweep.study.settings import Compare, Plots
from roofsweep.units import interval
from roofsweep.views.page import contents, pairs
from tests.report.html.driving import VIEWS, Report
from tests.report.html.made_up import BASELINE, BEST, FAILED, FORMULA, MARKUP, TAGS, sweep_study
from tests.support.studies import make_study, timed, variant


def test_the_first_screen_has_the_best_its_verdict_and_the_failures(report):
    report.go("study")
    total = compare_pair(report.study, BASELINE, BEST).total
    answer = report.card("Answer").text_content()
    assert f"{BEST} is fastest" in answer
    assert f"Against {BASELINE}2.00x faster95% interval {interval(total.low, total.high)}" in answer
    assert total.cause in report.card("What changed").text_content()
    assert f"{FAILED} failed at build: error: {MARKUP}. Log: builds/0/log" in report.text
    assert report.column("Ranking", "tile") == ["32", "64", "16", "8"]
    assert report.column("Ranking", "Verdict") == ["faster", "faster", "faster", "baseline"]


def test_each_problem_has_its_own_ranking_and_sweep(report):
    report.go("study")
    report.click(report.page.get_by_role("button", name="n=2"))
    assert report.column("Ranking", "Verdict") == ["faster", "faster", "baseline", "failed at build"]
    assert report.column("Ranking", "Time")[-1] == "N/A"
    (line,) = report.traces("lines")
    assert line["x"] == [8, 16, 32, 64]
    assert line["y"] == [pytest.approx(ms, rel=1e-4) for ms in (33.768, 25.326, 16.884)] + [None]
    assert "failed" in report.chart("heat-map").text_content()
    report.select("Parameter across", "n")
    assert [trace["name"] for trace in report.traces("lines")] == ["tile=8", "tile=16", "tile=32", "tile=64"]


def test_the_study_leads_to_a_variant_and_to_its_comparison(report):
    report.go("study")
    report.click(report.card("Ranking").get_by_text("tile=16,n=1"))
    assert report.chosen == {"view": "summary", "variant": "tile=16,n=1"}
    report.page.go_back()
    report.click(report.card("What changed").get_by_text("gemm", exact=True))
    assert report.chosen == {"view": "comparison", "variant": BEST, "kernel": "gemm"}
    assert report.value("Baseline kernel") == "gemm"
    report.go("study")
    report.click_shape(report.chart("ranking").locator(".point").last)
    assert report.chosen["variant"] == BASELINE


def test_the_summary_shares_one_selection(report, labels):
    report.go("summary")
    report.select("Bar chart by", "launches")
    report.press("Launches", within="Share")
    assert report.traces("bars")[0]["x"] == report.traces("pie")[0]["values"] == [1, 1, 1, 1]
    report.click_shape(report.chart("bars").locator(".point path").nth(1))
    assert report.chosen["kernel"] == labels[1]
    assert report.page.locator("tr[aria-selected=true] td").first.text_content() == labels[1]
    report.click_shape(report.chart("pie").locator(".slice:has([style*='rgb(0, 158, 115)']) text"))
    assert report.traces("bars")[0]["marker"]["opacity"].index(1) == 2
    report.click(report.card("Top kernels").locator("tbody tr").last)
    assert report.traces("pie")[0]["pull"] == [0, 0, 0, 0.07]


def test_a_kernel_has_its_evidence_and_says_what_to_collect(report):
    report.go("kernel")
    advice = report.card("Advice")
    assert not advice.locator("pre").first.is_visible()
    advice.get_by_text("Uncoalesced global access").click()
    assert "coalescing 25%" in advice.locator("li").first.inner_text()
    assert advice.locator("pre").first.is_visible()
    assert report.column("Bandwidth utilisation", "Of roof") == ["20%", "22%"]
    assert report.column("Operation utilisation", "Basis")[-1] == "measured / nominal"
    assert report.column("Impacts and shares", "Impact") == ["47%", "53%"]
    assert "read: requests N/A1 MB · 200 GB/s" in report.chart("memory").text_content()
    assert report.column("Instruction mix", "Share") == ["75%", "25%"]
    report.press("Detail")
    assert report.column("Instruction mix", "Instructions") == [TAGS, "load"]
    assert "Collect the stalls section." in report.card("Stalls").text_content()


def test_metrics_have_tabs_search_and_pins(report):
    report.go("table", variant=BASELINE)
    report.click(report.page.get_by_role("tab", name="Cache"))
    (hits,) = report.rows("Metrics")
    assert [hits[title] for title in ("ID", "Value", "Min", "Median", "Max")] == ["3.1.0", "40", "1", "50", "99"]
    report.keys("/", *"stals", "ArrowLeft", "l")
    assert report.column("Metrics", "Metric") == ["stalls"]
    report.press("Pin stalls")
    report.press("Send stalls to the kernel table")
    report.type("Search metrics", "")
    report.click(report.page.get_by_role("tab", name="Pinned"))
    assert report.column("Metrics", "Metric") == ["hits", "stalls"]
    report.press("Pin hits")
    assert report.column("Metrics", "Metric") == ["stalls"]
    report.click(report.page.get_by_role("link", name="Kernel details"))
    assert report.column("Kernels", "stalls") == ["2000"] * 4


def test_workload_details_say_how_it_was_measured(report):
    report.go("workload")
    report.select("Variant", BASELINE)
    assert f"./gemm {MARKUP}" in report.card("Command and report").text_content()
    assert report.column("Parameters", "Value") == ["test", "8", "1", "fast"]
    assert report.column("Runs", "Mode") == ["counters", "timing", "timing", "timing"]


@pytest.mark.parametrize("view", VIEWS[1:])
def test_a_failed_variant_says_why_in_every_view(report, view):
    report.go(view, variant=FAILED)
    assert f"error: {MARKUP}" in report.text


@pytest.mark.parametrize("view", VIEWS)
def test_names_stay_text(report, labels, view):
    for label in labels[1:3]:
        report.go(view, kernel=label)
        assert report.page.locator("img, svg a").count() == 0
        assert view == "workload" or label in report.text
    assert report.page.title() == f"{MARKUP} · roofsweep"


def test_names_stay_text_in_charts_and_files(report, labels):
    assert labels[1:] == [MARKUP, TAGS, FORMULA]
    report.go("summary", bars="launches")
    for position, label in enumerate(labels):
        assert report.point_at(report.chart("bars").locator(".point path").nth(position), 0.4).startswith(label)
        report.page.mouse.move(0, 0)
        report.page.wait_for_selector(".hovertext", state="detached")
    picture = ElementTree.parse(report.download("Download By kernel as SVG"))
    assert {MARKUP, TAGS} < {"".join(text.itertext()) for text in picture.findall(".//{*}text")}
    assert report.download("Download Roofline as PNG").read_bytes().startswith(b"\x89PNG")
    rows = report.csv("Top kernels")
    assert [row["Full name"] for row in rows] == ["gemm", MARKUP, TAGS, f"'{FORMULA}"]
    assert [float(row["Total (ns)"]) for row in rows] == [row.total_ns for row in report.study.kernel_rows(BEST)]


def test_it_works_by_keyboard(report, labels):
    report.go("workload")
    report.keys("4")
    report.page.get_by_label("Filter Max").focus()
    report.keys("Tab", "ArrowDown", "Enter", "ArrowDown", "Enter")
    assert report.chosen == {"view": "kernel", "kernel": labels[2]}
    report.keys("5")
    report.page.get_by_role("tab", name="All").focus()
    report.keys("ArrowDown", "ArrowDown")
    assert report.chosen["section"] == "Signals"


def test_it_follows_the_system_s_theme_until_told_otherwise(report):
    def papers():
        page = report.page.evaluate("document.documentElement.dataset.theme")
        return page, report.layout("ranking")["paper_bgcolor"] == "#ffffff"

    report.go("study")
    report.page.emulate_media(color_scheme="dark")
    report.page.wait_for_selector("[data-theme=dark]")
    report.settle()
    assert papers() == ("dark", False)
    report.press("Theme: auto")
    assert papers() == ("light", True)
    report.press("Theme: light")
    report.press("Theme: dark")
    report.page.emulate_media(color_scheme="light")


def test_what_is_left_out_is_named_with_commands_that_give_it(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "MOST_KERNELS", 10)
    monkeypatch.setattr(contents, "MOST_VALUES", 24)
    monkeypatch.setattr(pairs, "_MOST_ROWS_FOR_ALL", 0)
    monkeypatch.chdir(tmp_path)
    with Report(browser, sweep_study(tmp_path)).lent() as report:
        assert report.column("Ranking", "Left out") == ["", "details, metrics", "details, metrics", ""]
        for view in VIEWS[1:-1]:
            report.go(view, variant="tile=8,n=2")
            report.go(view, variant="tile=16,n=1")
            assert "To stay small, this page leaves out" in report.text
        lines = report.page.locator(".empty pre").text_content().splitlines()
        for line, command, wanted in zip(lines, (show, query), ("gemm", "stalls"), strict=True):
            assert wanted in CliRunner().invoke(command.command, shlex.split(line)[2:]).output
        report.go("comparison", baseline="tile=16,n=1")
        assert f"roofsweep compare study.db tile=16,n=1 {BEST}" in report.card("Verdict").text_content()


def test_devices_keep_their_own_roofs_and_the_study_s_settings_hold(browser, tmp_path):
    def run(device, roof, ns):
        profile = timed({f"k{number}": ns + number for number in range(230)}, device=device)
        profile.kernels[0].rates = [Rate("fp32", 2e12, "measured"), Rate("dram", 1e11, "measured")]
        profile.roofs = [Roof("fp32", roof, "declared")]
        return profile

    runs = {"small": [run("Small GPU", 1e12, 1000)] * 3, "big": [run("Big GPU", 9e12, 5000)] * 3}
    study = make_study(tmp_path, runs, compare=Compare(gate=True), plots=Plots(legend="lower left"))
    with Report(browser, study).lent() as report:
        troubles = report.card("Failures and warnings").text_content()
        assert all(
            text in troubles for text in ("Gate: failed", "k0 in small is above the FP32 roof", "several devices")
        )
        report.go("roofline", overlay=["small", "big"])
        assert [report.roofs(f"roofline-{at}") for at in (0, 1)] == [[f"FP32 {t} TFLOP/s, declared"] for t in (1, 9)]
        assert report.layout("roofline-0")["legend"]["yanchor"] == "bottom"
        report.go("summary")
        report.click(report.card("Top kernels").get_by_text("others (220 kernels)"))
        assert "Memory chart" in report.card("Not measured").text_content()
        assert len(report.csv("Kernels")) == 230
        report.press("Show more (200 of 230)")
        assert len(report.rows("Kernels")) == 230


def test_a_study_in_which_everything_failed_still_opens(browser, tmp_path):
    study = make_study(tmp_path, [(variant(f"tile={n}", failure=Failure("not run", "stopped")), []) for n in (1, 2)])
    with Report(browser, study).lent() as report:
        assert "Nothing could be ranked" in report.text
        for view in VIEWS:
            report.go(view)
            assert "not run: stopped" in report.text


def test_the_pie_s_shares_read_as_the_table_s(report):
    report.go("summary")
    assert report.chart("pie").locator(".slicetext").first.text_content() == "95%"
    assert report.column("Top kernels", "Share")[0] == "95%"


def test_the_ranking_names_both_parts_where_both_are_cut(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "MOST_KERNELS", 4)
    monkeypatch.setattr(contents, "MOST_VALUES", 0)
    with Report(browser, sweep_study(tmp_path)).lent() as report:
        assert report.column("Ranking", "Left out")[0] == "some details, metrics"
