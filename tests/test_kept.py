"""What is kept between runs must never show: the files equal those made from nothing."""

import os
import shutil

import matplotlib as mpl
import pytest

from roofsweep import artifacts, kept
from roofsweep.analysis.compare import comparing
from roofsweep.drawing import figure_view
from roofsweep.export.optiq import export
from roofsweep.files import write_text
from roofsweep.model import Metric, MetricDefinition, Roof
from roofsweep.report.html import document
from roofsweep.store.variants import Declared
from roofsweep.study.settings import Compare, Plots
from roofsweep.views.page import contents, making, pairs
from tests.support.activity import stepping
from tests.support.comparisons import WRONG_ANSWER, repeats
from tests.support.counted import counted, detailed
from tests.support.repeating import auto_study, wobbling
from tests.support.studies import make_study, variant

TIMES = {"base": 900, "fast": 400, "fair": 600, "slow": 1200}


def measured(name, ns, kernel="step(int)", metric="reads", roofs_times=1, signals=None, **fields):
    """Three timing runs and a counter run."""
    one = detailed(kernel, ns)
    one.signals |= signals or {}
    one.metrics = [Metric(MetricDefinition("Memory", metric), ns)]
    one.rates = [rate._replace(roof=rate.roof._replace(per_s=rate.roof.per_s * roofs_times)) for rate in one.rates]
    return variant(name, **fields), [*repeats({kernel: ns, "tail": 50}, (1, 1.002, 0.998)), counted(one)]


def usual(*added, **changed):
    """A variant that is changed to None is removed."""
    variants = {name: measured(name, ns) for name, ns in TIMES.items()} | changed
    return [*filter(None, variants.values()), *added]


def files(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {str(path): (folder / path).read_bytes() for path in paths if path.parts[0] != ".work"}


def redraw(folder, variants, **settings):
    make_study(folder, variants, **settings).close()
    artifacts.write_all(folder)


def assert_as_from_nothing(folder):
    fresh = folder.with_name("fresh")
    fresh.mkdir()
    shutil.copy(folder / "study.db", fresh)
    artifacts.write_all(fresh)
    ours, theirs = files(folder), files(fresh)
    assert [name for name in ours | theirs if ours.get(name) != theirs.get(name)] == []


@pytest.fixture(scope="module")
def made():
    """What has been made anew. The study is as if large, and a figure is the text of its view, which is quicker."""
    found = []

    def write_view(paths, study, name, variant=None):
        view = figure_view(study, name, variant)
        found.append(("figure", variant))
        for path in paths:
            write_text(path, repr(view._replace(table=view.table.to_numpy().tolist())))

    def note(patch, owner, name, what):
        real = getattr(owner, name)
        patch.setattr(owner, name, lambda *given, **more: found.append(what(*given)) or real(*given, **more))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "cpu_count", lambda: 1)
        patch.setattr(artifacts, "write_figure", write_view)
        patch.setattr(artifacts, "USUAL_ENDINGS", ("svg",))
        patch.setattr(artifacts, "STUDY_FIGURES", ["comparison"])
        patch.setattr(artifacts, "VARIANT_FIGURES", ["roofline"])
        patch.setattr(artifacts, "_ALL_DRAWN_UP_TO", 2)
        patch.setattr(artifacts, "_DRAWN_OF_MANY", 2)
        patch.setattr(export, "MOST_VARIANTS", 2)
        patch.setattr(pairs, "_MOST_ROWS_FOR_ALL", 0)
        patch.setattr(contents, "MOST_KERNELS", 6)
        patch.setattr(document, "_plotly", str)
        note(patch, making, "variant_part", lambda _, found, *__: ("part", found.variant.name))
        note(patch, export, "write_database", lambda *_: ("export", None))
        note(patch, comparing.Contrast, "_causes", lambda pair, *_: ("causes", pair._names[1]))
        yield found


@pytest.fixture(scope="module")
def first(made, tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    redraw(folder, usual())
    return folder


@pytest.fixture
def folder(first, made, tmp_path):
    made.clear()
    return shutil.copytree(first, tmp_path / "study")


def test_an_added_variant_is_all_that_is_made(folder, made):
    redraw(folder, usual(measured("new", 2000)))
    # The first part is always made, since it numbers the metrics and roofs for the rest.
    assert set(made) == {("causes", "new"), ("part", "new"), ("part", "base"), ("figure", None)}
    assert_as_from_nothing(folder)


def only_a_metric_differs():
    one, runs = measured("fast", 400)
    runs[-1].kernels[0].metrics = [Metric(MetricDefinition("Memory", "reads"), 7)]
    return usual(fast=(one, runs))


CHANGES = {
    "removed": (usual(fast=None), {}),
    "measured again": (usual(fast=measured("fast", 450)), {}),
    "only a metric differs": (only_a_metric_differs(), {"run_tag": "again"}),
    "baseline measured again": (usual(base=measured("base", 800)), {}),
    "failed": (usual(fast=measured("fast", 400, failure=WRONG_ANSWER)), {}),
    "new best with new metrics": (usual(measured("new", 100, metric="writes", signals={"l2_hit_pct": 5})), {}),
    "new best with other roofs": (
        usual(measured("new", 100, roofs_times=2)),
        {},
    ),
    "namesake relabels a kernel": (usual(measured("new", 2000, kernel="step(float)")), {}),
    "baseline": (usual(), {"baseline": "fair"}),
    "objective": (usual(), {"objective": "launch_time"}),
    "threshold": (usual(), {"compare": Compare(threshold=0.6, gate=True)}),
    "plots": (usual(), {"plots": Plots(levels=["dram"])}),
    "roof": (usual(fast=measured("fast", 400, declared=Declared(roofs=[Roof("dram", 3e12, "declared")]))), {}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_after_a_change_the_files_are_as_from_nothing(folder, first, change):
    variants, settings = CHANGES[change]
    redraw(folder, variants, **settings)
    assert files(folder)["report.html"] != files(first)["report.html"]
    assert_as_from_nothing(folder)


def test_a_variant_that_a_newcomer_drops_from_the_race_is_compared_again(made, tmp_path):
    runs = {f"tile={number}": [1000 + number] for number in range(9)}
    folder = tmp_path / "study"
    for more in ({}, {"tile=9": wobbling(300, 0.001, 4)}):
        auto_study(folder, runs | more).close()
        artifacts.write_all(folder)
        assert (b"'dropped'" in files(folder)["comparison.svg"]) == bool(more)
    assert_as_from_nothing(folder)


def test_parts_follow_when_a_newcomer_takes_the_numbers_of_their_metrics(folder):
    writing = {name: measured(name, TIMES[name], metric="writes") for name in ("fast", "fair")}
    redraw(folder, usual(**writing))
    redraw(folder, usual(measured("new", 100, metric="atomics"), **writing))
    assert_as_from_nothing(folder)


def test_the_timeline_follows_a_new_best_and_a_variant_measured_again(made, tmp_path):
    folder = tmp_path / "study"
    for kernels_us in ({"base": 90, "fast": 40, "slow": 120}, {"base": 90, "fast": 40, "slow": 150, "new": 10}):
        redraw(folder, {name: [stepping(us, 50).profiles()] for name, us in kernels_us.items()})
    assert b'id="activity-2"' in files(folder)["report.html"]
    assert_as_from_nothing(folder)


@pytest.mark.parametrize("damage", [lambda old: old[:-9] + b"x" * 9, None])
def test_what_is_damaged_or_deleted_is_made_again(folder, first, made, damage):
    for path in [*(folder / kept.FOLDER).iterdir(), *folder.glob("variants/*/*"), folder / "optiq.db"]:
        path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    artifacts.write_all(folder)
    assert files(folder) == files(first)
    assert {("figure", "fast"), ("part", "fast"), ("causes", "fast"), ("export", None)} <= set(made)


def test_nothing_from_other_code_is_used(folder, made, monkeypatch):
    monkeypatch.setattr(kept, "code_digest", lambda: "other")
    artifacts.write_all(folder)
    assert {("figure", "fast"), ("part", "fast"), ("causes", "fast"), ("export", None)} <= set(made)


def test_other_matplotlib_settings_redraw_the_figures(folder, made):
    with mpl.rc_context({"figure.facecolor": "black"}):
        artifacts.write_all(folder)
    assert ("figure", "fast") in made


def test_only_the_last_run_is_kept(folder, first):
    redraw(folder, usual(measured("new", 100)))
    redraw(folder, usual())
    assert files(folder / kept.FOLDER) == files(first / kept.FOLDER)


def test_a_folder_where_nothing_can_be_kept_still_gets_its_files(folder, first):
    shutil.rmtree(folder / kept.FOLDER)
    (folder / kept.FOLDER).touch()
    artifacts.write_all(folder)
    assert files(folder) == files(first)


@pytest.mark.parametrize(("added", "made_again"), [(2, 2), (4, 0)])
def test_a_large_shelf_is_saved_again_once_a_hundredth_of_it_is_new(tmp_path, added, made_again):
    def fill(count):
        new = []
        with kept.shelf_for(study, "squares") as shelf:
            found = [shelf.get(n, lambda n=n: new.append(n) or n * n) for n in range(count)]
        assert found == [n * n for n in range(count)]
        return len(new)

    with make_study(tmp_path, usual()) as study:
        assert [fill(300), fill(300 + added), fill(300 + added)] == [300, added, made_again]
