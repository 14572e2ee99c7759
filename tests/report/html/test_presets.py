"""Presets, in the browser and in files."""

import json

from tests.report.html.driving import Report
from tests.report.html.made_up import BASELINE, MARKUP
from tests.support.studies import make_study, timed


def test_presets_and_the_selection_outlive_the_page(report, labels, tmp_path):
    report.go("kernel", variant=BASELINE, kernel=labels[1])
    report.type("Add a metric as a column", "3.1.0")
    report.keys("Enter")
    report.type("Filter hits", "> 38")
    report.open_menu("Presets")
    report.type("Preset name", MARKUP)
    report.press("Save")
    saved = report.download("Save to file")
    report.reload()
    assert report.column("Kernels", "hits") == ["40", "39"]
    assert report.page.get_by_label("Full name").text_content() == MARKUP
    report.open_menu("Presets")
    report.press("Reset")
    assert report.kernels == labels
    report.press(MARKUP)
    assert report.kernels == labels[:2]
    report.press(f"Delete preset {MARKUP}")
    report.press("Reset")
    odd = tmp_path / "odd.json"
    odd.write_text(json.dumps({"presets": 3}))
    for path, said in ((odd, "odd.json is not a presets file"), (saved, "Loaded 1 preset")):
        with report.page.expect_file_chooser() as asked:
            report.press("Load from file")
        asked.value.set_files(path)
        report.page.get_by_text(said).wait_for()
        report.settle()
    assert report.kernels == labels[:2]
    report.keys("Escape")


def save(report, name):
    report.type("Preset name", name)
    report.press("Save")


def names(report):
    return report.page.locator("#actions button.wide").all_text_contents()


def load(report, path):
    with report.page.expect_file_chooser() as asked:
        report.press("Load from file")
    asked.value.set_files(path)
    said = report.page.get_by_text(f"from {path.name}").inner_text()
    report.settle()
    return said


def small_report(browser, folder, beside=None):
    folder.mkdir()
    report = Report(browser, make_study(folder, {"a": [timed({"gemm": 2000, "fill": 1000})]}, name=folder.name), beside)
    report.go("kernel")
    report.open_menu("Presets")
    return report


def test_two_open_reports_keep_each_other_s_presets(browser, tmp_path):
    first = small_report(browser, tmp_path / "first")
    second = small_report(browser, tmp_path / "second", beside=first)
    save(first, "one")
    second.page.get_by_role("button", name="one", exact=True).wait_for()
    save(second, "two")
    first.page.get_by_role("button", name="two", exact=True).wait_for()
    save(first, "three")
    second.page.get_by_role("button", name="three", exact=True).wait_for()
    second.press("Delete preset one")
    second.reload()
    assert names(second) == ["two", "three"]
    assert not first.faults + second.faults


def test_two_tabs_of_one_study_keep_each_other_s_pins(browser, tmp_path):
    first = small_report(browser, tmp_path / "study")
    second = Report(browser, first.study, beside=first)
    for report in (first, second):
        report.keys("Escape")
        report.go("table")
    first.press("Pin duration")
    second.page.get_by_role("button", name="Pin duration", pressed=True).wait_for()
    second.press("Pin launches")
    second.reload()
    assert second.column("Metrics", "Pin") == ["★", "★"]


def test_a_loaded_preset_replaces_none(browser, tmp_path):
    report = small_report(browser, tmp_path / "study")
    report.type("Filter Kernel", "fill")
    save(report, "mine")
    theirs, again = tmp_path / "theirs.json", tmp_path / "again.json"
    for path in (theirs, again):
        path.write_bytes(report.download("Save to file").read_bytes())
    report.type("Filter Kernel", "gemm")
    save(report, "mine")
    assert "You have another named mine, so this one is mine (2)." in load(report, theirs)
    assert report.kernels == ["fill"]
    load(report, again)
    assert names(report) == ["mine", "mine (2)"]
    report.press("mine")
    assert report.kernels == ["gemm"]


def test_presets_last_until_closing_where_the_browser_keeps_nothing(browser, tmp_path):
    report = small_report(browser, tmp_path / "study")
    report.page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('refused') } }")
    for name in ("one", "two"):
        save(report, name)
    assert names(report) == ["one", "two"]
    assert "This browser cannot store presets" in report.page.get_by_role("status").inner_text()
