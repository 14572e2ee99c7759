"""The roofline and its controls."""

from itertools import combinations

import pytest

from roofsweep.analysis.roofline.charts import arrange
from roofsweep.analysis.roofline.moves import matches, moves
from roofsweep.analysis.roofline.points import kernel_rates
from roofsweep.model import Roof
from roofsweep.study.settings import Plots
from roofsweep.units import prefixed
from tests.report.html.driving import Report
from tests.report.html.made_up import BASELINE, BEST
from tests.support.counted import counted, kernel
from tests.support.studies import make_study


def test_a_roofline_point_tells_its_numbers_and_selects_its_kernel(report, labels):
    report.go("roofline", overlay="", kernel=labels[1])
    dram = report.chart("roofline-0").locator('[class*="-dram"] .point')
    assert dram.first.bounding_box()["width"] > dram.last.bounding_box()["width"]
    assert report.point_at(dram.first) == (
        "gemmLaunches: 1Sum per run: 8 msIntensity: 20 FLOP/B at DRAM"
        "Performance: 4 TFLOP/s (measured) of 10 TFLOP/s (measured)"
        "Bandwidth: 200 GB/s (measured) of 1 TB/s (declared)Of the roof here: 40%"
    )
    report.click_shape(dram.first)
    assert report.chosen["kernel"] == "gemm"


def test_roofs_and_levels_hide_and_data_types_are_presets(report):
    report.go("roofline", overlay="")
    levels = ["DRAM 1 TB/s, declared", "L2 4 TB/s, measured"]
    assert report.roofs("roofline-0") == ["FP32 10 TFLOP/s, measured", *levels]
    report.open_menu("Roofs")
    report.tick("FP64")
    report.tick("L2 4 TB/s")
    assert report.roofs("roofline-0") == ["FP32 10 TFLOP/s, measured", "FP64 5 TFLOP/s, nominal", levels[0]]
    report.open_menu("Levels")
    report.tick("DRAM")
    assert {level for *_, level in report.points("roofline-0")} == {"l2"}
    report.select("Data type", "fp64")
    assert report.roofs("roofline-0") == ["FP64 5 TFLOP/s, nominal", levels[0]]
    assert report.points("roofline-0") == {(BEST, "gemm", "l2"): (1e9 / 9e11, 1e9)}
    assert "3 kernels not drawn" in report.text
    report.keys("Escape")
    report.chart("roofline-0").locator(".legendtoggle").first.click()
    report.page.wait_for_selector('[class*="-dram"]')


def test_the_roofline_zooms_and_its_legend_moves(report):
    def width():
        low, high = report.layout("roofline-0")["xaxis"]["range"]
        return high - low

    report.go("roofline")
    whole = width()
    report.press("Zoom in")
    assert width() == pytest.approx(0.6 * whole)
    report.press("Zoom out")
    assert width() == pytest.approx(whole)
    box = report.chart("roofline-0").bounding_box()
    report.page.mouse.move(box["x"] + 200, box["y"] + 100)
    report.page.mouse.down()
    report.page.mouse.move(box["x"] + 500, box["y"] + 300, steps=2)
    report.page.mouse.up()
    for place, anchors in {"upper left": ("top", "left"), "lower right": ("bottom", "right")}.items():
        report.select("Legend", place)
        legend = report.layout("roofline-0")["legend"]
        assert (legend["yanchor"], legend["xanchor"]) == anchors
    assert width() < whole / 2
    report.press("Zoom in")
    narrow = width()
    report.select("Legend", "none")
    assert width() == narrow
    assert report.chart("roofline-0").locator(".legend").count() == 0
    report.press("Reset zoom")
    assert width() == pytest.approx(whole)


def test_variants_overlay_with_shapes_and_arrows(report):
    report.go("roofline", overlay="")
    report.type("Add a variant", BASELINE)
    report.keys("Enter")
    shapes = {one["customdata"][0][0]: one["marker"]["symbol"] for one in report.traces("roofline-0") if "uid" in one}
    assert shapes == {BASELINE: "circle", BEST: "square"}
    assert [note["text"] for note in report.layout("roofline-0")["annotations"]] == ["gemm", *["2.00x"] * 3]
    report.page.locator(".chip").first.hover()
    dimmed = report.page.locator(".dimmed").evaluate_all("all => all.map((one) => one.__data__[0].trace.uid)")
    assert dimmed == [one["uid"] for one in report.traces("roofline-0") if "uid" in one][2:]
    report.press(f"Remove {BEST}")
    assert {name for name, *_ in report.points("roofline-0")} == {BASELINE}


@pytest.mark.parametrize(("selected", "speedup"), [(BASELINE, "2.00x"), ("tile=16,n=1", "1.33x")])
def test_a_sweep_gets_one_arrow_to_the_selected_or_the_fastest(report, selected, speedup):
    report.go("roofline", variant=selected)
    assert len({name for name, *_ in report.points("roofline-0")}) == 4
    assert {note["text"] for note in report.layout("roofline-0")["annotations"]} == {"gemm", speedup}


@pytest.mark.parametrize(("view", "chart"), [("roofline", "roofline-0"), ("summary", "summary-roofline")])
@pytest.mark.parametrize("roof", ["FP32 10 TFLOP/s, measured", "L2 4 TB/s, measured"])
def test_a_roof_hidden_in_the_legend_is_clicked_back(report, view, chart, roof):
    def toggle():
        before = report.page.url
        report.chart(chart).locator(".traces", has_text=roof).locator(".legendtoggle").click()
        report.page.wait_for_url(lambda url: url != before)
        report.settle()

    report.go(view, overlay="")
    roofs = report.roofs(chart)
    toggle()
    assert report.roofs(chart) == [one for one in roofs if one != roof] != roofs
    toggle()
    assert report.roofs(chart) == roofs


@pytest.mark.parametrize("op", [None, "fp32"])
def test_auto_draws_the_selected_kernel(browser, tmp_path, op):
    def runs(ns):
        return [counted(kernel("gemm", ns, fp32=50, dram=20), kernel("solve", ns / 4, fp64=30, dram=40))]

    study = make_study(tmp_path, {"a": runs(4e6), "b": runs(2e6)}, plots=Plots(op=op))
    with Report(browser, study).lent() as report:
        for view, chart in (("roofline", "roofline-0"), ("summary", "summary-roofline")):
            for label in ("gemm", "solve"):
                report.go(view, kernel=label)
                assert ("b", label, "dram") in report.points(chart)
        report.select("Data type", "fp32")
        assert ("b", "solve", "dram") not in report.points(chart)


def test_any_choice_of_variants_has_the_figure_s_roofs_and_arrows(browser, tmp_path):
    def runs(ns, clock):
        one = kernel("gemm", ns, fp32=4e7 / ns, dram=20)
        one.rates[0] = one.rates[0]._replace(roof=Roof("fp32", 1e13 * clock, "derived"))
        return [counted(one)]

    variants = {"tile=1": runs(8e6, 1), "tile=2": runs(2e6, 1.05), "tile=3": runs(4e6, 1.5), "tile=4": runs(1e6, 0.97)}
    study = make_study(tmp_path, variants, origin="sweep")
    with Report(browser, study).lent() as report:
        for others in (own for count in range(4) for own in combinations(list(variants)[1:], count)):
            names = ["tile=1", *others]
            (chart,) = arrange(study, [one for name in names for one in kernel_rates(study, name)], names).charts
            report.go("roofline", variant="tile=1", overlay=names)
            lines = [prefixed(roof.per_s, "FLOP/s" if roof.quantity == "fp32" else "B/s") for roof, _ in chart.roofs]
            assert sorted(name.split(",")[0].split(" ", 1)[1] for name in report.roofs("roofline-0")) == sorted(lines)
            arrows = [move.label for move in moves(chart, matches(study, names))]
            assert [note["text"] for note in report.layout("roofline-0")["annotations"]] == ["gemm", *arrows]
            assert len(arrows) == bool(others)
