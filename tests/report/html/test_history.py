import pytest

from roofsweep.store.history.records import Record
from roofsweep.store.history.write import append
from roofsweep.views.page.history import history_part
from tests.report.html.driving import Report
from tests.support.nights import night, reading
from tests.support.studies import make_study, timed

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def opened(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("history")
    nights = enumerate([(1e6, "570")] * 5 + [(1.2e6, "580")] * 2)
    append(
        folder / "history.db",
        [Record(night(day), [reading(2e3, MARKUP), reading(ns, driver=driver)], {}) for day, (ns, driver) in nights],
    )
    return Report(browser, make_study(folder, {"a": [timed({"k": [1000]})]}))


def plotted(report):
    return report.page.evaluate("document.querySelector('.js-plotly-plot').data.at(-1).y")


def test_the_view_opens_on_the_regression(report):
    report.go("history")
    assert "a is 1.20x slower than its baseline" in report.text
    assert report.notices("Gate")[0] == "History's gate: failed, with 1 regression"
    assert [(row["Variant"], row["Latest"], row["State"]) for row in report.rows("Trends")] == [
        ("a", "1.2 ms", "regressed"),
        (MARKUP, "2 µs", "steady"),
    ]
    assert plotted(report) == [1] * 5 + [1.2] * 2
    assert "in a step on 2026-01-06. Changed then: driver 570 to 580." in report.card("Changes").text_content()


def test_a_row_chooses_its_trend(report):
    report.go("history")
    report.card("Trends").get_by_text(MARKUP).click()
    report.settle()
    assert (report.chosen["trend"], plotted(report)) == (MARKUP, [2] * 7)


def test_a_damaged_history_does_not_cost_the_report(tmp_path):
    with make_study(tmp_path, {"a": [timed({"k": [1000]})]}) as study:
        assert history_part(study) is None
        (tmp_path / "history.db").write_text("notes")
        assert "is not a roofsweep history" in history_part(study).problem
