"""The page of a searched study."""

from itertools import product

from roofsweep.study.settings import Search
from tests.report.html.driving import Report
from tests.support.studies import make_study, timed


def test_the_page_says_how_much_was_tried_and_shows_what_matters_first(browser, tmp_path):
    variants = {
        f"idle={idle},tile={tile}": [timed({"gemm": 1e6 / tile + idle})] for idle, tile in product(range(10), (1, 2, 4))
    }
    report = Report(browser, make_study(tmp_path, variants, origin="sweep", search=Search(600)))
    report.go("study")
    text = report.page.inner_text("main")
    for words in ("fastest of the 30 tried, of 600", "30 of 600 variants tried (5%)", "tile (100%)", "Best found"):
        assert words in text
    assert [trace["name"] for trace in report.traces("lines")] == ["each one tried", "best found"]
    assert report.layout("heat-map")["xaxis"]["ticktext"] == ["1", "2", "4"]
