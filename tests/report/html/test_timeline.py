"""The Timeline view, on traces whose every time is known."""

import json
from functools import partial

import pytest

from roofsweep.artifacts import page
from roofsweep.store import timelines as stored
from roofsweep.views.activity import activity_summary
from roofsweep.views.page import timelines
from roofsweep.views.page.events import timeline_part
from tests.report.html.test_page import TIMELINE_PARTS, parts
from tests.report.html.timeline_driving import COPIES_Y, KERNELS_Y, MARKUP, PLANTED, TimelineReport, write_trace
from tests.support.studies import import_study

US = 1000
ZOOM = f"0_{1000 * US}"
TRACKS = "Tracks of after"
near = partial(pytest.approx, abs=2 * US)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The kernels change places and one is renamed, so only their matching can give them one colour."""
    folder = tmp_path_factory.mktemp("timeline")
    return import_study(
        folder / "study",
        before=write_trace(folder / "a.json", 1000, [("gemm<16>", 200), (MARKUP, 100), ("removed", 20)]),
        after=write_trace(folder / "b.json", 500, [("gemm<32>", 80), (MARKUP, 100)]),
        other=write_trace(folder / "c.json", 2000, [("gemm<64>", 400), (MARKUP, 100)]),
    )


@pytest.fixture(scope="module")
def opened(browser, study):
    return TimelineReport(browser, study)


@pytest.fixture
def alone(report):
    report.go("timeline", variant="after", baseline="", zoom=ZOOM)
    return report


def test_the_view_opens_without_plotly_and_words_the_activity_as_python_does(report):
    report.go("timeline", variant="after")
    assert report.page.evaluate("typeof Plotly") == "undefined"
    summary, text = activity_summary(report.study, "after"), report.card("Activity").text_content()
    assert summary.sentence.startswith("In a span of 1.19 ms, the device is busy for 540 µs")
    said = [summary.sentence, *summary.notes, *(one.title for one in summary.advice)]
    assert all(sentence in text for sentence in said)
    before, after = (report.canvas(f"Span of {name}").bounding_box()["width"] for name in ("before", "after"))
    assert after / before == pytest.approx(1190 / 2340, abs=0.01)


def test_a_gap_zooms_to_its_place_and_lists_what_ran_in_it(alone):
    alone.click(alone.card("Longest gaps").locator("tbody tr").first)
    assert alone.span("range") == (190 * US, 500 * US)
    assert alone.span() == (112_500, 577_500)
    assert alone.column("Events", "Kind") == ["range", "copy", "range", "range", "counter", "operator", "call"]


@pytest.mark.parametrize(
    ("names", "shown"),
    [
        (["attention_forward", "attention_forward_fused"], ["…forward", "…forward_fused"]),
        (["flashAttentionForwardV1", "flashAttentionForwardV2"], ["…ForwardV1", "…ForwardV2"]),
        (["tiled,n=4096,tile=16", "tiled,n=4096,tile=32"], ["…tile=16", "…tile=32"]),
        (["mm_naive", "mm_tiled"], ["mm_naive", "mm_tiled"]),
    ],
)
def test_long_names_begin_near_where_they_differ(report, names, shown):
    assert [report.call("format.js", "toldApart", name, names) for name in names] == shown


def test_long_names_that_begin_alike_can_be_told_apart(browser, tmp_path):
    names, shown = ("resnet50_a100_workers-0", "resnet50_a100_workers-4"), {"…0", "…4"}
    traces = {name: write_trace(tmp_path / f"{name}.json", 1000 + at, [("k", 200)]) for at, name in enumerate(names)}
    pair = TimelineReport(browser, import_study(tmp_path / "study", **traces))
    pair.go("timeline", variant=names[1])
    for table in ("Longest gaps", "Events"):
        assert set(pair.column(table, "Variant")) == shown
        assert {row["Variant"] for row in pair.csv(table)} == set(names)
    for card in ("Activity", "Timeline"):
        assert {pair.card(card).get_by_title(name, exact=True).text_content() for name in names} == shown


def test_the_baseline_is_above_and_matched_kernels_share_a_colour(report):
    report.go("timeline", variant="after", zoom=ZOOM)
    assert report.canvas("Tracks of before").bounding_box()["y"] < report.canvas(TRACKS).bounding_box()["y"]
    old = [report.pixel("Tracks of before", us * US, 22) for us in (100, 260, 330)]
    new = [report.pixel(TRACKS, us * US, 22) for us in (40, 140)]
    assert old[:2] == new
    assert len({tuple(colour) for colour in old}) == 3
    assert report.pixel(TRACKS, 330 * US, 22)[3] == 0
    report.select("Baseline", "")
    assert not report.canvas("Tracks of before").count()


def test_aligning_puts_both_ranges_at_zero(report):
    report.go("timeline", variant="after", where="Name:= step")
    report.select("Align at", "step")
    report.select("Occurrence", "3")
    starts = [(row["Variant"], int(row["Start (ns)"]) // US) for row in report.csv("Events")]
    assert starts == [("before", -2000), ("before", -1000), ("after", -1000), ("after", -500)] + [
        (name, 0) for name in ("before", "after")
    ]
    report.click(report.card("Events").locator("tbody tr").nth(3))
    report.press("Align here")
    assert (report.chosen["occurrence"], report.details["Start"]) == ("2", "0 ns")


def test_the_mouse_zooms_and_pans(alone):
    alone.drag(TRACKS, 0.5, 0.4)
    assert alone.span() == near((100 * US, 1100 * US))
    alone.wheel("Ruler", 0.2, 0, -240)
    assert alone.span() == near((200 * US, 700 * US))
    alone.page.keyboard.down("Control")
    alone.wheel(TRACKS, 0, 0, -240)
    alone.page.keyboard.up("Control")
    assert alone.span() == near((200 * US, 450 * US))
    alone.wheel(TRACKS, 0.5, 200, 0)
    assert alone.span()[0] > 220 * US
    alone.press("Fit all events")
    assert alone.span() == (-49_900, 1_504_900)
    alone.drag("Minimap", 0.25, 0.5)
    assert alone.span() == near((338_800, 727_500))
    alone.drag("Minimap", 0.3, 0.4)
    assert alone.span() == near((494_280, 882_980))
    alone.click_at("Minimap", 0.25, 10)
    assert sum(alone.span()) / 2 == near(338_800)


def test_buttons_and_keys_zoom_and_pan_and_the_tabs_keep_the_place(alone):
    alone.press("Zoom in")
    assert alone.span() == (187_500, 812_500)
    alone.keys("d", "ArrowRight", "a")
    assert alone.span() == (281_250, 906_250)
    alone.keys("ArrowLeft", "w", "s")
    alone.press("Zoom out")
    assert alone.span() == (0, 1000 * US)
    assert ZOOM in alone.page.get_by_role("link", name="Summary").get_attribute("href")
    alone.keys("0")
    assert alone.span() == (-23_800, 1_213_800)


def test_the_tree_hides_tracks_from_the_canvas_the_table_and_the_histogram(alone):
    assert alone.in_sight("after") == 18
    alone.click(alone.box("after / Process 40 / Host"))
    assert set(alone.column("Events", "Kind")) == {"kernel", "copy"}
    assert alone.box("after").evaluate("box => box.indeterminate")
    assert alone.in_sight("after") == 6
    alone.select("Density of", "all")
    assert alone.in_sight("after") == 18
    alone.click(alone.box("after / Process 40 / Device 0 / stream 7 / kernels"))
    assert alone.pixel(TRACKS, 40 * US, 22)[3] == 0
    alone.click(alone.box("after"))
    assert len(alone.rows("Events")) == 27
    alone.click(alone.box("after"))
    assert "Every track is hidden" in alone.text


def test_an_event_has_its_arguments_its_call_and_a_way_to_its_kernel(alone):
    alone.click_at(TRACKS, 0.54, KERNELS_Y)
    expected = {"Start": "500.000 µs", "Duration": "80 µs", "grid": "8x1x1", "After its call began": "15 µs"}
    assert alone.details.items() >= expected.items()
    link = alone.page.get_by_role("link", name="Roofline and advice").get_attribute("href")
    assert "view=kernel" in link
    assert "kernel=gemm" in link
    alone.press("cudaLaunchKernel", within="Event")
    assert alone.details["Start"] == "485.000 µs"
    assert alone.details["Started"].startswith("gemm")
    alone.keys(".")
    assert alone.details["Start"] == "575.000 µs"
    alone.keys(",", ",", "f")
    assert alone.span() == (74_500, 80_500)
    alone.go("timeline", variant="after", baseline="", zoom=ZOOM)
    alone.click_at(TRACKS, 0.22, COPIES_Y, click_count=2)
    assert alone.details.items() >= {"Size": "1 MB", "Rate": "20 GB/s", "Host memory": "pageable"}.items()
    assert alone.span() == (195 * US, 255 * US)


def test_a_range_drives_the_table_its_filters_its_groups_and_their_files(alone):
    alone.drag("Ruler", 0.04, 0.54)
    assert alone.span("range") == near((40 * US, 540 * US))
    alone.go("timeline", variant="after", baseline="", range=f"{40 * US}_{540 * US}")
    alone.type("Filter Kind", "kernel")
    alone.select("Group by", "name")
    groups = [(row["Events"], row["In the range (ns)"], row["Total (ns)"]) for row in alone.csv("Groups")]
    assert groups == [("1", "100000", "100000"), ("2", "80000", "160000")]
    alone.type("Filter Duration", "> 90us")
    assert [row["Start (ns)"] for row in alone.csv("Events")] == ["90000"]
    assert alone.column("Groups", "Events") == ["1"]
    alone.press("Zoom to the range")
    assert alone.span() == (-10 * US, 590 * US)
    alone.press("Clear the range")
    assert alone.column("Groups", "Total") == ["300 µs"]


def test_selected_events_or_a_drag_with_shift_make_the_range(alone):
    alone.click_at(TRACKS, 0.04, KERNELS_Y)
    alone.page.keyboard.down("Shift")
    alone.drag(TRACKS, 0.3, 0.4)
    assert alone.span("range") == near((300 * US, 400 * US))
    alone.click_at(TRACKS, 0.64, KERNELS_Y)
    alone.page.keyboard.up("Shift")
    assert alone.details["Their durations"] == "180 µs"
    alone.press("Make it the range")
    assert alone.span("range") == (0, 690 * US)
    alone.keys("Escape")
    assert not {"range", "event"} & set(alone.chosen)


def test_search_steps_through_its_hits_and_a_link_holds_the_place(alone):
    alone.type("Search events", "GEMM")
    assert alone.hits == "3 hits"
    alone.keys("Enter", "Enter")
    assert (alone.hits, alone.details["Start"]) == ("2 of 3", "500.000 µs")
    alone.press("Next hit")
    alone.keys("b", "r")
    marked = alone.span()
    assert marked[0] < 1000 * US < 1080 * US < marked[1]
    alone.keys("n")
    assert alone.hits == "1 of 3"
    alone.press("Previous hit")
    alone.press("Fit the kernels")
    alone.reload()
    assert (alone.hits, alone.span("range")) == ("3 of 3", (1000 * US, 1080 * US))
    alone.press("Go to bookmark 1")
    assert alone.span() == marked
    alone.press("Remove bookmark 1")
    assert "mark" not in alone.chosen


def test_an_event_s_name_stays_text(alone):
    alone.page.mouse.move(*alone.place(TRACKS, 0.14, KERNELS_Y))
    assert alone.page.get_by_role("tooltip").locator("small").text_content() == MARKUP
    alone.select("Align at", MARKUP)
    alone.type("Search events", MARKUP)
    alone.press("Next hit")
    alone.press("Bookmark what is in sight")
    alone.select("Group by", "name")
    alone.go(**alone.chosen | {"baseline": ""})
    assert (alone.hits, alone.value("Align at")) == ("2 of 6", MARKUP)
    assert alone.card("Event").locator("b").text_content() == MARKUP
    assert alone.page.get_by_role("button", name="Go to bookmark 1").text_content().endswith(MARKUP)
    assert alone.column("Events", "Name").count(MARKUP) == 3
    assert alone.column("Groups", "Name").count(MARKUP) == 1
    assert MARKUP in alone.column("Longest gaps", "The host was in")
    assert [row["Full name"] for row in alone.csv("Events")].count(f"'{MARKUP}") == 6
    assert not alone.page.locator("img").count()


def test_a_link_that_cannot_be_followed_is_ignored_with_a_notice(report):
    strays = {"zoom": "9_1", "range": "x", "event": "1.999", "off": "7.0", "mark": "m", "align": "no", "where": "A:1"}
    report.go("timeline", variant="after", **strays)
    assert report.text.count("It is ignored.") == len(strays)
    assert report.canvas(TRACKS).is_visible()


def test_a_variant_whose_events_were_not_kept_has_its_activity_and_says_how_to_keep_them(report):
    report.go("timeline", variant="other")
    assert "In a span of 4.51 ms" in report.card("Activity").text_content()
    assert "--timeline" in report.card("Timeline").text_content()
    report.click(report.card("Timeline").get_by_role("link", name="after"))
    assert report.canvas(TRACKS).is_visible()


def test_the_summary_links_to_the_view(report):
    """Its charts are left undrawn, since Plotly takes a second to start."""
    card = """async () => {
      const cards = await (await import("summary.js")).summaryView();
      return cards.find((one) => one?.ariaLabel === "Activity");
    }"""
    report.go("timeline", variant="after")
    found = report.page.evaluate_handle(card)
    assert "In a span of 1.19 ms" in found.text_content()
    assert "view=timeline" in found.query_selector("a").get_attribute("href")


def test_the_page_holds_no_name_as_markup_and_nothing_of_the_environment(study):
    found = parts(html := page(study))
    assert {name.partition("-")[0] for name in found} >= TIMELINE_PARTS
    assert MARKUP not in html
    assert PLANTED not in html + json.dumps(found)


def test_events_past_the_page_s_room_are_left_out_and_it_says_so(study, monkeypatch):
    monkeypatch.setattr(timelines, "MOST_EVENT_BYTES", 1)
    found = parts(page(study))
    assert found["timelines"]["kept"] == ["before"]
    assert "this page leaves its events out" in found["activity-1"]["why_no_events"]


def test_a_window_is_said_to_be_one(study, monkeypatch):
    (run,) = study.runs("after")
    window = stored.within_limit(study.timelines(run), 8)
    monkeypatch.setattr(study, "timelines", lambda _: window)
    (said,) = timeline_part(study, "after", run).notes
    assert f"a window of {len(window[0].events)} of this run's 27 events" in said


def test_an_event_that_is_selected_again_is_scrolled_to_again(browser, tmp_path):
    path = write_trace(tmp_path / "a.json", 1000, [("gemm", 200)])
    trace = json.loads(path.read_text())
    call = {"ph": "X", "cat": "cpu_op", "ts": 1_000_030, "dur": 50, "pid": 40}
    trace["traceEvents"] += [call | {"name": f"op{thread}", "tid": thread} for thread in range(100, 160)]
    path.write_text(json.dumps(trace))
    with TimelineReport(browser, import_study(tmp_path / "study", a=path)).lent() as report:
        pane, row = report.page.locator(".pane"), report.card("Events").get_by_text("op159")
        for _ in range(2):
            report.click(row)
            assert pane.evaluate("pane => pane.scrollTop") > 0
            report.keys("Escape")
            pane.evaluate("pane => { pane.scrollTop = 0 }")
