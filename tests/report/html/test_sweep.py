"""The sweep's charts are those of the figure, for any parameters that the reader chooses."""

import math
from itertools import pairwise, product

import pytest

from roofsweep.analysis.compare.ranking import contests
from roofsweep.study.settings import Plots
from roofsweep.views.sweep import heat_map, lines, sweep
from roofsweep.views.sweep_sheet import ranking_bars
from tests.report.html.driving import Report
from tests.support.counted import counted, kernel
from tests.support.studies import make_study, timed


@pytest.fixture(scope="module")
def opened(browser, tmp_path_factory):
    variants = {
        f"tile={tile},unroll={unroll},n={n}": [timed({"gemm": 1e6 * n * (1 + abs(tile - 8) / 8 + unroll / 10)})]
        for tile, unroll, n in product((2, 8, 32), range(1, 10), (1, 100))
    }
    return Report(browser, make_study(tmp_path_factory.mktemp("sweep"), variants, origin="sweep", problem=["n"]))


def names(points):
    return [point.place.variant for point in points]


@pytest.mark.parametrize(("parameter", "traces"), [("unroll", 3), ("tile", 2), ("n", 2)])
def test_the_lines_are_the_figure_s(report, parameter, traces):
    report.go("study", problem="n=100", x=parameter)
    points = [point for point in sweep(report.study).points if parameter == "n" or point.params["n"] == 100]
    panel = lines(points, parameter)
    wanted = [("every variant", names(panel.crowd))] * bool(panel.crowd)
    wanted += [(name, names(own)) for name, own in panel.series.items()]
    assert [(trace["name"], trace["customdata"]) for trace in report.traces("lines")] == wanted
    assert len(wanted) == traces
    assert (report.layout("lines")["xaxis"]["type"] == "log") == panel.log_x == (parameter == "tile")


@pytest.mark.parametrize("parameters", [("tile", "n"), ("n", "tile"), ("unroll", "tile")])
def test_a_heat_map_is_coloured_within_each_problem(report, parameters):
    report.go("study", x=parameters[0], y=parameters[1])
    found = sweep(report.study)
    points = [point for point in found.points if "n" in parameters or point.params["n"] == 1]
    panel = heat_map(found, points, parameters)
    (shown,) = report.traces("heat-map")
    assert sum(map(len, shown["z"])) == len(panel.cells)
    for column, row, point, shade in panel.cells:
        assert shown["customdata"][row][column] == point.place.variant
        assert shown["z"][row][column] == pytest.approx(math.log10(shade) if panel.logarithmic else shade)
    assert ("over the problem's best" in report.card("Heat map").text_content()) == ("n" in parameters)
    if "n" in parameters:
        assert [shade for row in shown["z"] for shade in row].count(1) == 2


def test_the_ranking_s_bars_are_the_figure_s(report):
    report.go("study")
    panel = ranking_bars(report.study, contests(report.study)[0])
    layout = report.layout("ranking")
    assert layout["yaxis"]["ticktext"] == [bar.name for bar in panel.bars]
    assert [note["text"] for note in layout["annotations"]] == [bar.text for bar in panel.bars]
    assert f"{len(panel.bars)} of 27" in report.card("Fastest variants").text_content()


def test_a_metric_is_swept_and_a_variant_without_the_parameter_is_a_level(browser, tmp_path):
    pcts = {"library": 80, "own,tile=8": 20, "own,tile=16": 50}
    variants = {name: [counted(kernel("gemm", 1e8 / pct, fp32=pct))] for name, pct in pcts.items()}
    with Report(browser, make_study(tmp_path, variants, plots=Plots(metric="fp32_per_s"))).lent() as report:
        shown = [(trace["name"], trace["x"], trace["y"]) for trace in report.traces("lines")]
        assert shown == [("own", [8, 16], [2e12, 5e12]), ("library", [8, 16], [8e12, 8e12])]
        assert report.layout("lines")["yaxis"]["title"]["text"] == "fp32_per_s (FLOP/s)"


@pytest.mark.parametrize("ratio", [9, 12, 25, 200, 1e5])
def test_the_ticks_of_a_log_axis_stand_apart(browser, tmp_path, ratio):
    variants = {f"tile={tile}": [timed({"gemm": 4e6 * times})] for tile, times in ((1, ratio), (2, 2), (3, 1))}
    with Report(browser, make_study(tmp_path, variants)).lent() as report:
        assert report.layout("lines")["yaxis"]["type"] == "log"
        boxes = [tick.bounding_box() for tick in report.card("Sweep").locator(".ytick text").all()]
        assert len(boxes) >= 2
        assert all(lower["y"] >= upper["y"] + upper["height"] for lower, upper in pairwise(boxes))
