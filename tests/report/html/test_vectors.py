"""The page's filters, formats, CSV cells and differences, on the cases that the Python passes too."""

import csv
import io

import pytest
from pandas import DataFrame

from roofsweep.analysis.compare.comparing import compare_pair
from roofsweep.analysis.compare.differences import differences
from roofsweep.model import Metric, MetricDefinition
from roofsweep.report.text.tables import as_csv
from tests.report.html.driving import Report
from tests.support.studies import make_study, timed
from tests.vectors import CELLS, DIFFERENCES, FILTERS, FORMATS

_FILTER = """async ([title, text, values]) => {
  const [{ parseFilter }, { duration, percent, reading }] = [await import("filter.js"), await import("format.js")];
  const [unit, format] = { total_ns: ["ns", duration], time_pct: ["%", percent] }[title] ?? [null, reading];
  const { passes, fault } = parseFilter(text, { title, unit, values });
  return fault ?? [...values.keys()].filter((at) => passes(values[at], [format(values[at])]));
}"""


@pytest.fixture(scope="module")
def opened(browser, tmp_path_factory):
    return Report(browser, make_study(tmp_path_factory.mktemp("small"), {"a": [timed({"gemm": 1000})]}))


@pytest.mark.parametrize("name", FORMATS)
def test_numbers_read_as_in_the_terminal(report, name):
    assert [[*given, report.call("format.js", name, *given)] for *given, _ in FORMATS[name]] == FORMATS[name]


@pytest.mark.parametrize(("column", "text", "outcome"), [*FILTERS["kept"], *FILTERS["refused"]])
def test_a_filter_does_what_it_does_in_the_terminal(report, column, text, outcome):
    assert report.page.evaluate(_FILTER, [column, text, FILTERS["columns"][column]]) == outcome


def test_text_is_kept_from_being_a_formula_as_in_the_command_s_files(report):
    texts = [text for text, _ in CELLS]
    saved = "\n".join(["name", *(report.call("download.js", "csvCell", text) for text in texts)])
    for file in (saved, as_csv(DataFrame({"name": texts}))):
        assert [row["name"] for row in csv.DictReader(io.StringIO(file))] == [cell for _, cell in CELLS]


def test_differences_are_those_of_the_command(report, tmp_path):
    def run(side):
        profile = timed({"gemm": 1000}, mode="counters")
        profile.kernels[0].metrics = [
            Metric(MetricDefinition("Cases", str(at), better=case[2]), case[side])
            for at, case in enumerate(DIFFERENCES)
        ]
        return [profile]

    study = make_study(tmp_path, {"a": run(0), "b": run(1)})
    every, moved = (
        {row.metric: row for row in differences(study, changes, common=False, threshold=threshold).rows}
        for changes in [compare_pair(study, "a", "b").kernels]
        for threshold in (None, 0.25)
    )
    for at, (old, new, better, *wanted) in enumerate(DIFFERENCES):
        row = every[str(at)]
        assert [row.difference, row.percent, row.change, row.metric in moved] == wanted
        shown = report.call("difference.js", "difference", old, new, better)
        assert [*shown.values(), report.call("difference.js", "hasMoved", old, new, 25)] == wanted
