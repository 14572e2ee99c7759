"""The document, without a browser."""

import base64
import gc
import gzip
import json
import math
import re
import runpy
from pathlib import Path

import pytest

from roofsweep.artifacts import page
from roofsweep.errors import RoofsweepError
from roofsweep.report.html import document
from roofsweep.store.history.write import append
from roofsweep.store.variants import Declared
from roofsweep.views.page import contents
from tests.report.html.made_up import BASELINE, BEST, MARKUP, sweep_study
from tests.support.counted import counted, kernel
from tests.support.nights import records
from tests.support.studies import make_study, timed, variant

TIMELINE_PARTS = {"timelines", "activity", "timeline"}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    append(folder / "history.db", records([1e6]))
    return sweep_study(folder)


def unpacked(text):
    return json.loads(gzip.decompress(base64.b64decode(text)))


def parts(html):
    return {name: unpacked(text) for name, text in re.findall(r'"application/gzip" id="(.+?)">(.*?)<', html)}


def held(study):
    return {one["name"]: one["held"] for one in parts(page(study))["index"]["variants"]}


def test_the_same_study_gives_the_same_page_and_leaves_the_collector_on(study):
    assert page(study) == page(study)
    assert gc.isenabled()


def test_no_name_reaches_the_markup(study):
    html = page(study)
    assert MARKUP not in html
    assert html.count("</script") == html.count('<script type="')


def test_the_environment_is_only_what_was_declared(study, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "s3cr3t-value")
    found = parts(html := page(study))
    assert "s3cr3t-value" not in html + json.dumps(found)
    assert found["variant-0"]["measured"]["environment"] == [["MODE", "fast"]]


def test_what_json_cannot_hold_becomes_null():
    assert unpacked(document.packed([math.inf, math.nan, "NaN", 1.5])) == [None, None, "NaN", 1.5]


def test_variants_with_the_same_metrics_share_a_catalog(study):
    names = list(parts(page(study)))
    assert sum(name.startswith("metrics-") for name in names) == 7
    assert sum(name.startswith("catalog-") for name in names) == 1


def test_the_best_and_their_baselines_have_the_first_claim_on_room(study, monkeypatch):
    monkeypatch.setattr(contents, "MOST_KERNELS", 10)
    monkeypatch.setattr(contents, "MOST_VALUES", 24)
    found = held(study)
    assert found[BEST] == found[BASELINE] == {"kernels": 4, "details": 4, "metrics": 4}
    assert sum(one["details"] for one in found.values()) == 10
    assert found["tile=16,n=2"] == {"kernels": 4, "details": 0, "metrics": 0}


def test_a_full_page_takes_no_more_details(study, monkeypatch):
    monkeypatch.setattr(contents, "MOST_BYTES", 1)
    assert [name for name, one in held(study).items() if one["details"] or one["metrics"]] == [BASELINE]


def test_one_variant_of_many_kernels_leaves_room_for_the_others(tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "MOST_KERNELS", 10)
    run = timed({f"kernel{number}": 1000 + number for number in range(20)})
    assert [one["details"] for one in held(make_study(tmp_path, {"a": [run], "b": [run]})).values()] == [5, 5]


def test_what_is_declared_already_is_not_asked_for(tmp_path):
    run = timed({"gemm": 1000}, hints={"roofline": "Declare work.", "roofs": "Declare roofs."})
    study = make_study(tmp_path, [(variant("a", declared=Declared(work={"gemm": {"fp32": 1e6, "dram": 1e3}})), [run])])
    assert parts(page(study))["variant-0"]["advised"] == ["roofs"]


def test_without_plotly_it_says_what_to_install(study, monkeypatch):
    monkeypatch.setattr(document, "find_spec", lambda _: None)
    with pytest.raises(RoofsweepError, match="pip install plotly"):
        page(study)


def test_an_arrow_of_a_lone_kernel_has_the_ranking_s_speed_up(tmp_path):
    def runs(durations):
        return [counted(kernel("gemm", durations[0], fp32=10, dram=20)), timed({"gemm": durations}, profiler="test")]

    study = make_study(tmp_path, {"a": runs([4e6, 4e6, 10e6]), "b": runs([2e6, 2e6, 2e6])})
    (pair,) = parts(page(study))["variant-1"]["pairs"]
    assert pair["total"]["speedup"]["ratio"] == pytest.approx(3)
    assert {arrow["label"].split()[0] for arrow in pair["step"]["arrows"]} == {"3.00x"}


def test_unrelated_programs_get_no_arrows(tmp_path):
    def run(own):
        return [
            counted(kernel(own, 9e6, fp32=10, dram=20), kernel(own[::-1], 8e6), kernel("fill", 1e3, fp32=1, dram=9))
        ]

    study = make_study(tmp_path, {"a": run("sort_keys"), "b": run("convolve")}, origin="import")
    (pair,) = parts(page(study))["variant-1"]["pairs"]
    assert pair["total"]["withheld"] == "another program"
    assert pair["step"] is None


def test_the_declarations_are_those_of_the_python_types():
    script = runpy.run_path(str(Path(__file__).parents[3] / "scripts" / "make_page_types.py"))
    assert script["TARGET"].read_text(encoding="utf-8") == script["declarations"](), "Run `make docs`."


def test_the_page_has_only_declared_parts_and_no_declarations(study):
    html = page(study)
    assert {name.partition("-")[0] for name in parts(html)} == set(contents.PARTS) - TIMELINE_PARTS
    modules = json.loads(re.search(r'"importmap">(.*?)</script', html)[1])["imports"]
    assert {Path(name).suffix for name in modules} == {".js"}


def test_a_study_without_timestamps_has_none_of_the_timeline_s_script_and_styles(study):
    html = page(study)
    modules = json.loads(re.search(r'"importmap">(.*?)</script', html)[1])["imports"]
    own = {path.name for path in Path(document.__file__).with_name("assets").glob("timeline/*.js")}
    assert "timeline.js" in own
    assert not own & set(modules)
    assert ".span-bar" not in html


def test_plotly_is_marked_to_be_compiled_at_once(study):
    script = re.search(r'id="plotly">(.*?)</script', page(study), re.DOTALL)[1]
    assert "this, (() => {" in script[:1000]
