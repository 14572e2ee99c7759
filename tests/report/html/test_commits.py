"""A range of commits on the first screen."""

import pytest

from tests.report.html.driving import Report
from tests.support.ranges import BROKEN, SAME, name, noisy, range_study, short

SUBJECT = "<img src=x onerror=alert(1)> `go`"


@pytest.fixture(scope="module")
def opened(browser, tmp_path_factory):
    lines = {"tile=1": noisy([1, SAME, BROKEN, 1], 0.001), "tile=2": noisy([1, SAME, BROKEN, 2], 0.001)}
    return Report(browser, range_study(tmp_path_factory.mktemp("range"), lines, {3: SUBJECT}))


def test_the_commits_are_in_order_with_the_step_marked(report):
    report.go("study")
    assert report.headline == f"tile=2: One of 2 commits from {short(2)} to {short(3)} '{SUBJECT}': 2.00x slower"
    assert report.column("Commits", "Commit") == [short(at) for at in range(4)]
    assert report.column("Commits", "Subject")[3] == SUBJECT
    assert report.column("Commits", "Verdict") == ["", "same", "failed", "slower"]
    drawn = report.page.evaluate(
        "() => { const { data, layout } = document.querySelector('.js-plotly-plot');"
        " return [data[0].y, data[1].x, layout.shapes.map((one) => [one.x0, one.x1])]; }"
    )
    assert [value and round(value) for value in drawn[0]] == [1, 1, None, 2]
    assert drawn[1:] == [[2], [[1.5, 3], [3, 3]]]
    report.go("study", setting="tile=1")
    assert report.column("Commits", "Verdict") == ["", "same", "failed", "same"]


def test_a_step_leads_to_its_comparison(report):
    report.go("study")
    report.click(report.page.get_by_role("link", name="Compare in full"))
    assert (report.chosen["baseline"], report.chosen["variant"]) == (name(1, "tile=2"), name(3, "tile=2"))
    assert "2.00x slower" in report.text


def test_a_commit_s_speed_up_says_what_it_is_over(report):
    report.go("study")
    heading = report.card("Commits").get_by_role("columnheader", name="Speed-up")
    assert heading.get_attribute("title") == "Over the last earlier commit that was timed"


@pytest.mark.parametrize("library", [0.5, 3])
def test_nobody_is_the_best_beside_a_range(browser, tmp_path, library):
    study = range_study(tmp_path, noisy([2, 1], 0.001), others={"library": noisy([library], 0.001)[0]})
    with Report(browser, study).lent() as report:
        assert report.card("Ranking").locator("[style*='--good']").count() == 0
        report.go("summary")
        assert "(best)" not in report.text
