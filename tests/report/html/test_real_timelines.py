"""The Timeline view's controls on real NVIDIA and AMD traces, against the database."""

from collections import Counter

import pytest

from tests.report.html.timeline_driving import TimelineReport
from tests.support.needs import need
from tests.support.studies import import_study

PAIRS = {
    "nsys": ("corpus-2/nsys/2gpu_2026.2_nvtx-before.sqlite", "corpus-2/nsys/2gpu_2026.2_nvtx-after.sqlite"),
    # The only AMD trace with both calls and ranges, which some controls need on both sides.
    "amd": ("trace/kineto/graph_decode_mi300x.json.gz",) * 2,
}


@pytest.fixture(scope="module", params=PAIRS)
def opened(request, browser, corpus, tmp_path_factory):
    old, new = ((corpus.parent if name.startswith("corpus-2") else corpus) / name for name in PAIRS[request.param])
    need(old.exists() and new.exists(), "needs corpus-2 beside the corpus")
    return TimelineReport(browser, import_study(tmp_path_factory.mktemp("real"), before=old, after=new))


def test_each_side_s_kernels_are_those_of_the_database(report):
    report.go("timeline", variant="after", baseline="before", group="kind", where="Kind:kernel")
    shown = {row["Variant"]: (int(row["Events"]), int(row["Total (ns)"])) for row in report.csv("Groups")}
    for name in ("before", "after"):
        ranks = report.study.activity(report.study.runs(name)[0])
        assert shown[name] == (sum(one.launches for one in ranks), sum(one.busy_ns + one.overlap_ns for one in ranks))


def test_every_control_works(report):
    """The filter keeps the table short, which saves most of the time."""
    report.go("timeline", variant="after", baseline="before", where="Name:= nothing")
    report.click(report.card("Longest gaps").locator("tbody tr").first)
    gap, zoom = report.span("range"), report.span()
    assert gap[1] - gap[0] == max(int(row["Idle (ns)"]) for row in report.csv("Longest gaps"))
    report.keys("w", "d")
    report.drag("Tracks of after", 0.6, 0.5)
    assert zoom[0] < report.span()[0] < zoom[1]
    report.press("Bookmark what is in sight")
    marked = report.span()
    report.click_at("Minimap", 0.5, 10)
    report.drag("Ruler", 0.2, 0.4)
    assert report.share(report.span("range")[1]) == pytest.approx(0.4, abs=0.01)
    report.press("Go to bookmark 1")
    assert report.span() == marked

    report.press("Zoom in")
    assert report.share(marked[1]) == pytest.approx(1.3, abs=0.01)
    report.press("Zoom out")
    assert report.span() == pytest.approx(marked, abs=2)
    report.wheel("Ruler", 0.5, 0, -240)
    assert report.share(marked[1]) == pytest.approx(1.5, abs=0.01)
    report.press("Remove bookmark 1")
    report.press("Zoom to the range")
    assert report.share(report.span("range")[0]) == pytest.approx(1 / 12, abs=0.01)
    report.press("Clear the range")
    assert not {"mark", "range"} & set(report.chosen)

    report.press("Fit all events")
    everything = report.in_sight("before")
    assert everything == sum(len(one.events) for one in report.study.timelines(report.study.runs("before")[0]))
    report.click(report.box("before"))
    assert report.in_sight("before") == 0
    report.select("Density of", "all")
    assert report.in_sight("before") == everything

    longest = report.study.kernel_rows("after")[0]
    report.type("Search events", longest.kernel)
    report.press("Next hit")
    assert report.hits.startswith("1 of ")
    assert report.card("Event").locator("b").text_content() == longest.label
    assert report.page.get_by_role("link", name="Roofline and advice").is_visible()
    report.press("Make it the range")
    report.type("Filter Name", longest.label)
    report.select("Group by", "name")
    assert longest.label in report.column("Groups", "Name")
    report.card("Event").locator("button.link").click()
    report.settle()
    assert "Started" in report.details
    report.page.get_by_role("combobox", name="Align at").select_option(index=1)
    report.settle()
    report.go(**report.chosen | {"where": "Start:= 0", "off": []})
    starting = {row["Variant"] for row in report.csv("Events") if row["Name"] == report.chosen["align"]}
    assert starting == {"before", "after"}
    report.select("Baseline", "")
    assert not report.canvas("Tracks of before").count()


def test_keys_and_clicks_step_through_the_events_and_select_them(report):
    report.go("timeline", variant="after", baseline="", where="Name:= nothing")
    often = max(report.study.kernel_rows("after"), key=lambda row: (row.launches > 1, row.total_ns))
    report.type("Search events", often.kernel)
    reached = []
    for step in ("Enter", "Enter", "Shift+Enter", "Previous hit", "n", "n", "Shift+N"):
        report.press(step) if step == "Previous hit" else report.keys(step)
        reached.append(int(report.hits.split()[0].replace(",", "")))
    assert [hit - reached[0] for hit in reached[:3] + reached[4:]] == [0, 1, 0, 0, 1, 0]
    assert reached[3] != reached[0]

    report.keys("f", "r", "b")
    first, close = report.chosen["event"], report.span()
    assert report.share(report.span("range")[0]) == pytest.approx(1 / 12, abs=0.01)
    assert "mark" in report.chosen
    report.keys("Escape", "s")
    assert not {"range", "event"} & set(report.chosen)
    y = report.height_of("Tracks of after", often.label)
    report.click_at("Tracks of after", 0.5, y, click_count=2)
    assert (report.chosen["event"], report.span()) == (first, close)

    report.keys(".", ".", ",")
    second = report.chosen["event"]
    report.go(**report.chosen | {"zoom": f"{close[0]}_{close[1]}"})
    report.page.keyboard.down("Shift")
    report.click_at("Tracks of after", 0.5, y)
    report.drag("Tracks of after", 0.2, 0.4)
    report.page.keyboard.up("Shift")
    assert report.chosen["event"] == [second, first]
    assert report.share(report.span("range")[1]) == pytest.approx(0.4, abs=0.01)


def test_keys_the_wheel_and_the_minimap_move_the_view(report):
    report.go("timeline", variant="after", baseline="", where="Name:= nothing")
    report.keys("+", "0")
    usual = report.span()
    report.keys("+", "+", "-", "ArrowRight", "ArrowLeft", "a")
    assert report.share(usual[0]) == pytest.approx(-0.15, abs=0.01)
    report.press("Fit the kernels")
    assert report.span() == usual
    report.page.keyboard.down("Control")
    report.wheel("Tracks of after", 0, 0, -240)
    report.page.keyboard.up("Control")
    assert report.share(usual[1]) == pytest.approx(2, abs=0.01)
    report.wheel("Tracks of after", 0.5, 200, 0)
    assert report.share(usual[0]) < -0.1
    report.press("Fit all events")
    whole = report.span()
    report.drag("Minimap", 0.25, 0.5)
    report.drag("Minimap", 0.3, 0.4)
    assert [report.share(end) for end in whole] == pytest.approx([-1.4, 2.6], abs=0.05)


def test_the_runs_align_at_a_selected_range_and_at_any_later_occurrence(report):
    report.go("timeline", variant="after", baseline="before", where="Kind:range")
    (name, on_both_sides), *_ = Counter(row["Name"] for row in report.csv("Events")).most_common()
    report.go("timeline", variant="after", baseline="before", where=f"Name:= {name}")
    report.click(report.card("Events").locator("tbody tr").first)
    assert report.details["Start"] != "0 ns"
    report.press("Align here")
    assert report.details["Start"] == "0 ns"
    # No AMD trace of the corpus repeats a range.
    repeats = on_both_sides > 2
    assert report.page.get_by_role("combobox", name="Occurrence").count() == repeats
    if repeats:
        report.select("Occurrence", "2")
        assert report.details["Start"].startswith("-")
    assert {row["Variant"] for row in report.csv("Events") if row["Start (ns)"] == "0"} == {"before", "after"}
