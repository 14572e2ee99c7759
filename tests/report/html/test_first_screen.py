"""The first screen shows the views' answer, and nothing on it passes for a winner where there is none."""

import re

import pytest

from roofsweep.analysis.compare.ranking import contests
from roofsweep.store.variants import Failure
from roofsweep.study.settings import Compare
from roofsweep.views.answer import answer
from roofsweep.views.overview import overview
from tests.report.html.driving import Report
from tests.report.html.made_up import MARKUP
from tests.support.counted import counted, kernel
from tests.support.studies import make_study, timed, variant

COMMAND = f"./gemm --tile 64 '{MARKUP}'"


def runs(kernels):
    return [
        timed({name: [ns * noise for ns in times] for name, times in kernels.items()}) for noise in (0.999, 1, 1.001)
    ]


def plain(text):
    return text.replace("`", "")


def test_the_answer_its_story_and_the_troubles_are_the_overview_s(browser, tmp_path):
    variants = {
        "a": runs({"gemm": [4e6], "copy": [1e6], "still": [2e6]}),
        "b": runs({"gemm": [1e6], "copy": [2e6], "still": [2e6]}),
        "c": [timed({"gemm": 9e6, "copy": 1e6, "still": 2e6}, device="Other GPU")] * 3,
    }
    study = make_study(tmp_path, variants, compare=Compare(gate=True))
    view = overview(study)
    (found,) = view.answers
    with Report(browser, study).lent() as report:
        assert report.headline == found.headline == "b is fastest"
        assert report.card("What changed").get_by_role("listitem").all_text_contents() == found.story
        assert report.column("What changed", "Kernel") == ["gemm", "copy"]
        assert found.statistic in report.card("Answer").text_content()
        assert found.statistic in report.card("Ranking").text_content()
        assert report.column("Ranking", "Verdict") == [row.verdict for row in found.standings]
        assert report.notices("Warnings") == list(map(plain, view.warnings)) != []
        assert report.notices("Gate") == [view.gate.title, *map(plain, view.gate.lines)]


def test_a_lone_kernel_has_one_time_and_one_speed_up(browser, tmp_path):
    """Its median launch is 2x faster, and its sum 3x."""
    study = make_study(tmp_path, {"a": runs({"gemm": [4e6, 4e6, 4e6, 12e6]}), "b": runs({"gemm": [2e6] * 4})})
    with Report(browser, study).lent() as report:
        assert set(re.findall(r"\d\.\d\dx", report.text)) == {"3.00x"}
        assert report.card("What changed").locator("table").count() == 0
        report.go("comparison")
        verdict = report.card("Verdict").text_content()
        assert "All kernels3.00x faster24 ms to 8 ms, sum per run" in verdict
        assert "This kernel2.00x faster4 ms to 2 ms, median launch" in verdict


@pytest.mark.parametrize(
    ("variants", "origin"),
    [
        ({"tile=1": runs({"gemm": [1.29e6] * 3}), "tile=2": runs({"gemm": [1e6] * 5})}, "sweep"),
        ({f"n={n}": [counted(kernel("gemm", 1e6 * n, fp32=50, dram=20))] for n in (1, 100)}, "sweep"),
        ({"a": runs({"sort_keys": [9e6], "scan": [5e6]}), "b": runs({"convolve": [1e6], "pad": [1e6] * 3})}, "import"),
    ],
    ids=["launch counts", "other work", "another program"],
)
def test_with_a_doubt_nothing_passes_for_a_winner(browser, tmp_path, variants, origin):
    study = make_study(tmp_path, variants, origin=origin)
    found = answer(study, contests(study)[0])
    with Report(browser, study).lent() as report:
        assert report.headline == found.headline
        assert found.headline.startswith("No winner")
        assert plain(found.explanation[0]) in report.card("Answer").text_content()
        assert report.page.locator(".tile, [data-tone=faster], [data-tone=slower], [style*='--good']").count() == 0
        assert "Speed-up" not in report.rows("Ranking")[0]
        assert len(set(report.traces("ranking")[0]["marker"]["color"])) == 1
        assert not re.search("★|best|fastest", report.text, re.IGNORECASE)
        report.go("comparison")
        assert not re.search(r"\dx|faster|slower", report.card("Verdict").locator(".tile-value").first.text_content())


def test_where_launch_counts_differ_both_times_and_both_ratios_are_shown(browser, tmp_path):
    variants = {"a": runs({"gemm": [1.29e6] * 3}), "b": runs({"gemm": [1e6] * 5})}
    with Report(browser, make_study(tmp_path, variants)).lent() as report:
        rows = [[row[title] for title in ("Variant", "Time", "Launches", "A launch")] for row in report.rows("Ranking")]
        assert rows == [["a", "3.87 ms", "3", "1.29 ms"], ["b", "5 ms", "5", "1 ms"]]
        assert report.column("Ranking", "Why") == ["", "1.29x per launch, 0.77x summed, inconclusive"]
        report.go("comparison")
        assert "1.29x per launch, 0.77x summed" in report.card("Verdict").locator(".tile").first.text_content()
    (tmp_path / "chosen").mkdir()
    with Report(browser, make_study(tmp_path / "chosen", variants, objective="launch_time")).lent() as report:
        assert "Best variantbTest GPUTime per launch1 ms" in report.card("Answer").text_content()
        assert report.layout("ranking")["xaxis"]["title"]["text"] == "Time per launch (ms)"


def test_a_variant_that_alone_has_a_time_is_not_called_the_best(browser, tmp_path):
    entries = [(variant("a"), runs({"gemm": [4e6]})), (variant("b", failure=Failure("build", "No compiler")), [])]
    with Report(browser, make_study(tmp_path, entries)).lent() as report:
        assert report.card("Answer").locator(".tile-label").first.text_content() == "Variant"


@pytest.fixture(scope="module")
def opened(browser, tmp_path_factory):
    """The baseline failed, with a short log; another variant failed with a long one."""
    long = "\n".join(f"line {number}" for number in range(20))
    entries = [
        (variant("a", failure=Failure("profile", "It crashed", "a.log", COMMAND, "out of memory\nabort")), []),
        (variant("b"), runs({"gemm": [4e6]})),
        (variant("c"), runs({"gemm": [1e6]})),
        (variant("d", failure=Failure("build", "No compiler", "d.log", "make", long)), []),
    ]
    return Report(browser, make_study(tmp_path_factory.mktemp("failed"), entries))


def test_a_failed_baseline_has_a_stand_in(report):
    report.go("study")
    shown = report.card("Answer").text_content()
    assert "The baseline a has no time, so b stands in for it." in shown
    assert "Against b4.00x faster" in shown
    assert report.column("Ranking", "Verdict") == ["faster", "baseline", "failed at profile", "failed at build"]


@pytest.mark.parametrize("view", ["study", "summary", "comparison", "workload"])
def test_a_failure_shows_its_command_and_its_last_lines(report, view):
    report.go(view, variant="a")
    shown = report.page.get_by_role("list", name="Failures").inner_text()
    assert all(text in shown for text in ("a failed at profile: It crashed. Log: a.log", COMMAND, "memory\nabort"))
    report.go(view, variant="d")
    assert "line 19" not in report.page.locator("main").inner_text()
    report.open_menu("The command and last 20 lines of d")
    assert "line 19" in report.page.locator("main").inner_text()
    report.open_menu("The command and last 20 lines of d")


def test_a_printed_objective_is_shown_in_place_of_the_time(browser, project):
    project.write(
        "sweep.yaml",
        """
        profiler: wall
        run: echo rate {rate}
        matrix: {rate: [200, 300]}
        repeats: 1
        metrics: {speed: {pattern: 'rate (.+)', better: higher}}
        objective: speed
        """,
    )
    with Report(browser, project.measure()).lent() as report:
        assert report.headline == "rate=300 is best in speed, unreplicated"
        assert report.column("Ranking", "speed") == ["300", "200"]
        assert [float(row["speed"]) for row in report.csv("Ranking")] == pytest.approx([300, 200])
        report.go("comparison")
        verdict = report.card("Verdict").text_content()
        assert "speed: 1.50x better in speed" in verdict
        assert "kernel" not in verdict
        report.go("workload")
        (run,) = report.rows("Runs")
        assert (run["speed"], run["Taken by"], "Wall time" in run, "Kernel time" in run) == ("300", "wall", True, False)
