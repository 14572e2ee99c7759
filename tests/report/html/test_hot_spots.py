"""Hot spots in Kernel details, and the lines of a comparison."""

import pytest

from tests.report.html.driving import Report
from tests.support.hot_lines import sampled
from tests.support.studies import make_study

TEXT = "load();\nif (a </script><b>x</b>) tile[x][y] = 0;\n"


@pytest.fixture(scope="module")
def opened(browser, tmp_path_factory):
    before = sampled(TEXT, {1: (250, "LDG", 0), 2: (750, "STS", 4000)}, keeps_text=True)
    after = sampled(f"\n{TEXT}", {2: (250, "LDG", 0), 3: (750, "STS", 0)})
    study = make_study(tmp_path_factory.mktemp("hot"), {"old": [before], "new": [after]}, source_text=True)
    return Report(browser, study)


def test_lines_stand_over_their_instructions_and_their_text_is_text(report):
    report.go("kernel", variant="old")
    rows = [(row["Place"], row["Code"], row["Share"], row["Excess passes"]) for row in report.rows("Hot spots")]
    assert rows[:2] == [("k.cu:2", TEXT.splitlines()[1], "75%", "4k"), ("+0x200", "STS", "75%", "4k")]
    assert report.card("Source").locator("[data-hot] code").all_text_contents() == TEXT.splitlines()


def test_without_text_it_says_how_to_get_it(report):
    report.go("kernel", variant="new")
    assert "set source_text: true" in report.card("Hot spots").text_content()
    assert report.card("Source").count() == 0


def test_a_comparison_lists_the_lines(report):
    report.go("comparison", variant="new")
    assert report.notices("Source lines whose cost changed") == [
        "k.cu:2, now line 3: excess shared-memory passes 4k to 0"
    ]
