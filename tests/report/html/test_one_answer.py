"""One study says the same in the terminal, Markdown, its CSV files, its figures, the page and the API."""

import csv
import html
import re

import pytest

import roofsweep as api
from roofsweep.artifacts import write_files
from roofsweep.drawing import figure_view
from roofsweep.store.variants import Declared
from roofsweep.units import duration, interval, ratio
from roofsweep.views.overview import overview
from roofsweep.views.sweep_sheet import RankingBars
from tests.report.html.driving import Report
from tests.support.activity import stepping
from tests.support.commands import roofsweep
from tests.support.comparisons import STEADY, WRONG_ANSWER, repeats
from tests.support.counted import counted, kernel
from tests.support.studies import make_study, variant

HEADLINES = [
    "n=1: tile=16,n=1 is fastest, tied with tile=32,n=1; tile=64,n=1 could not be ranked",
    "n=2: No winner, as launch counts differ: tile=8,n=2 leads in kernel time, tile=16,n=2 leads in time per launch",
]
WARNINGS = [
    "tile=64,n=1: Not ranked: it has 5 launches that the profiler failed to measure, so its time is incomplete.",
    "tile=32,n=1: Outlier among the target's runs: run 6 took 1.49x the median. "
    "It is counted, and widens the interval.",
    "step in tile=16,n=1 is above the FP32 roof, at 1111% of it. Check the measured operations and the measured roof.",
    "tile=8,n=2: The fan was off.",
]
# Time, speed-up, interval and verdict.
NUMBERS = {
    "tile=16,n=1": ("1.5 ms", "4.00x", "3.99 to 4.01", "faster"),
    "tile=32,n=1": ("1.62 ms", "3.70x", "3.12 to 4.39", "faster"),
    "tile=8,n=1": ("6 ms", "", "", "baseline"),
    "tile=8,n=2": ("3.87 ms", "", "", "baseline"),
    "tile=16,n=2": ("4 ms", "", "", "inconclusive"),
}


@pytest.fixture(scope="module")
def opened(browser, tmp_path_factory):
    """The kernel's first launch is slow on one side alone, so its median launch has another speed-up than its sum."""
    variants = [
        (variant("tile=8,n=1"), [counted(kernel(fp32=20, dram=9)), *repeats({"step": [3e6, 1e6, 1e6, 1e6]})]),
        (variant("tile=16,n=1"), [counted(kernel(ns=2e4, fp32=1111, dram=9)), *repeats({"step": [3.75e5] * 4})]),
        (variant("tile=32,n=1"), repeats({"step": [3.79e5] * 4}, (*STEADY, 1.49))),
        (variant("tile=64,n=1"), repeats({"step": [1e3] * 3}, failed_launches=1)),
        (variant("tile=128,n=1", failure=WRONG_ANSWER), []),
        (variant("tile=8,n=2", declared=Declared(warnings=["The fan was off."])), repeats({"step": [1.29e6] * 3})),
        (variant("tile=16,n=2"), repeats({"step": [1e6] * 4})),
    ]
    study = make_study(tmp_path_factory.mktemp("one"), variants, problem=["n"], origin="sweep")
    write_files(study, [study.path.with_name(name) for name in ("summary.md", "sweep.csv", "comparison.csv")])
    return Report(browser, study)


def numbers(time_ns, speedup=None, low=None, high=None, verdict="baseline", withheld=None):
    """From unrounded figures, in which what is missing is None, NaN or empty."""
    speedup, low, high = (float(one) if one and one == one and not withheld else None for one in (speedup, low, high))
    return duration(float(time_ns)), ratio(speedup) if speedup else "", interval(low, high) if low else "", verdict


def in_the_terminal(report):
    said = roofsweep("show", report.study.path).split("Kernels of")[0]
    row = r"\d (\S+) (\S+ ms)(?: \d \S+ ms)?(?: (\S+x) (\S+ to \S+))? (baseline|faster|inconclusive)"
    return (
        re.findall(r"(?<!,)(n=\d: .*?) # variant", said),
        said.split("Warnings - ")[1].strip().split(" - "),
        {name: tuple(rest) for name, *rest in re.findall(row, said)},
    )


def in_markdown(report):
    text = html.unescape(report.study.path.with_name("summary.md").read_text()).replace("\\", "")
    rows = []
    for table in re.findall(r"(?m)(?:^\|.*\n)+", text):
        header, _, *lines = ([cell.strip() for cell in line.split("|")] for line in table.splitlines())
        rows += [dict(zip(header, line, strict=True)) for line in lines]
    return (
        re.findall(r"## (n=\d.*)", text),
        re.findall(r"(?m)^- (.*)", text.split("## Warnings")[1]),
        {
            row["variant"]: tuple(row.get(key, "") for key in ("time", "speed-up", "95% interval", "verdict"))
            for row in rows
        },
    )


def in_csv_files(report):
    """They hold no list of warnings, but each pair's own."""
    places, changes = (
        list(csv.DictReader(report.study.path.with_name(name).read_text().splitlines()))
        for name in ("sweep.csv", "comparison.csv")
    )
    totals = {row["target"]: row for row in changes if row["kernel"] == "(total)"}
    assert f"tile=32,n=1: {totals['tile=32,n=1']['warnings']}" == WARNINGS[1]
    against = {
        name: [row[key] for key in ("speedup", "low", "high", "verdict", "withheld")] for name, row in totals.items()
    }
    found = {row["variant"]: numbers(row["time_ns"], *against.get(row["variant"], ())) for row in places if row["rank"]}
    return list(dict.fromkeys(row["headline"] for row in places)), None, found


def in_figure_data(report):
    sheet, speedups = (figure_view(report.study, name) for name in ("sweep", "comparison"))
    rankings = [panel for panel in sheet.panels if isinstance(panel, RankingBars)]
    against = {one.label: (*one.row[3:7], one.row.withheld) for _, own in speedups.groups for one in own}
    for view in (sheet, speedups):
        assert [note.text for note in view.caption.notes[-4:]] == [*WARNINGS[:3], "summary.md has 1 more warning."]
    places = [bar.place for panel in rankings for bar in panel.bars if bar.place.rank]
    found = {place.variant: numbers(place.time_ns, *against.get(place.variant, ())) for place in places}
    return [panel.headline for panel in rankings], None, found


def in_the_page(report):
    headlines, found = [], {}
    for problem in ("n=1", "n=2"):
        report.go("study", problem=problem)
        headlines.append(report.headline)
        for row in report.rows("Ranking"):
            if row["Rank"][-1].isdigit():
                found[row["Variant"]] = tuple(
                    row.get(key, "") for key in ("Time", "Speed-up", "95% interval", "Verdict")
                )
    return headlines, report.notices("Warnings"), found


def in_the_api(report):
    with api.open_study(report.study.path) as study:
        rows = study.variants().dropna(subset="rank").fillna({"verdict": "baseline", "withheld": ""})
        columns = ["variant", "time_ns", "speedup", "low", "high", "verdict", "withheld"]
        return study.headlines(), study.warnings(), {name: numbers(*rest) for name, *rest in rows[columns].to_numpy()}


@pytest.mark.parametrize("read", [in_the_terminal, in_markdown, in_csv_files, in_figure_data, in_the_page, in_the_api])
def test_every_medium_has_the_same_headlines_warnings_and_numbers(report, read):
    headlines, warnings, found = read(report)
    assert headlines == HEADLINES
    assert found == NUMBERS
    assert warnings == (None if read in (in_csv_files, in_figure_data) else WARNINGS)


@pytest.mark.parametrize(("pause_us", "is_best"), [(10, True), (700, False)], ids=["span agrees", "span disagrees"])
def test_the_first_in_kernel_time_is_marked_best_only_if_no_other_has_a_shorter_span(
    browser, tmp_path, pause_us, is_best
):
    steps = {"tile=8,unroll=1": (1000, 10), "tile=16,unroll=2": (800, pause_us)}
    runs = {
        name: [stepping(us + run, pause + run).profiles() for run in range(5)] for name, (us, pause) in steps.items()
    }
    study = make_study(tmp_path, runs)
    report, sheet = Report(browser, study), figure_view(study, "sweep")
    assert report.headline.startswith("tile=16,unroll=2 is fastest" if is_best else "Kernel time and span disagree")
    (bars,) = (panel for panel in sheet.panels if isinstance(panel, RankingBars))
    marks = {
        "terminal": overview(study).answers[0].standings[0].place.best,
        "figure's bar": "best" in bars.bars[0].text,
        "figure's title": bars.has_winner,
        "figure's point": any(point.place.best for point in sheet.sweep.points),
        "figure's note": any("has a star" in note.text for note in sheet.caption.notes),
        "page's bar in the table": "--good" in report.card("Ranking").inner_html(),
        "page's bars in the chart": len(set(report.traces("ranking")[0]["marker"]["color"])) > 1,
        "page's tile": "Best variant" in report.text,
        "page's chart": "Fastest variants" in report.text,
    }
    why = report.rows("Ranking")[0].get("Why", "")  # an empty column is left out
    assert why.startswith("1.25x faster in kernel time, but 1.31x slower by span; idle time") != is_best
    report.go("summary")
    marks["page's menu"] = "tile=16,unroll=2 (best)" in report.page.locator("option").all_text_contents()
    assert marks == dict.fromkeys(marks, is_best)
    with api.open_study(tmp_path) as stored:
        assert stored.ranking().best.tolist() == [True, False]
