"""The public Python API, as a notebook uses it."""

import io
from contextlib import chdir

import pandas as pd
import pytest
from matplotlib.figure import Figure

import roofsweep
from roofsweep import RoofsweepError
from roofsweep.drawing import STUDY_FIGURES, VARIANT_FIGURES
from roofsweep.model import Finding, Metric, MetricDefinition
from roofsweep.report.export import export_optiq
from roofsweep.store import read
from tests.support.commands import trace
from tests.support.comparisons import WRONG_ANSWER, repeats
from tests.support.counted import counted, detailed, kernel
from tests.support.studies import make_study, variant


def runs(ns):
    step = detailed("step", ns)
    step.operator, step.findings = "aten::mm", [Finding("Its own rule", "Text.", 12.0)]
    step.metrics = [Metric(MetricDefinition("Cache", "hits", "%"), 35.0)]
    return [counted(step, kernel("copy", 1e4, dram=90)), *repeats({"step": ns, "copy": 1e4})]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    variants = [(variant(f"tile={tile},mode=x"), runs(ns)) for tile, ns in ((8, 2e6), (16, 1e6), (32, 3e6))]
    make_study(folder, [*variants, (variant("tile=64,mode=x", failure=WRONG_ANSWER), [])]).close()
    return roofsweep.open_study(folder)


def test_the_public_names_stay():
    assert {"RoofsweepError", "Study", "__version__", "open_study", "import_profiles", "run"} <= set(roofsweep.__all__)


def test_variants_have_their_parameters_as_columns(study):
    frame = study.variants()
    assert (frame.tile.tolist(), frame.tile.dtype.kind, set(frame.param_mode)) == ([8, 16, 32, 64], "i", {"x"})
    assert frame["rank"].tolist() == [2, 1, 3, pd.NA]
    assert frame.verdict.fillna("").tolist() == ["", "faster", "slower", "inconclusive"]
    assert frame.speedup[1] == pytest.approx(2.01 / 1.01)


def test_kernels_have_bound_advice_and_operator_as_the_views_do(study):
    frame = study.kernels(columns="hits")
    assert frame.loc[0, ["label", "bound", "advice", "operator", "hits"]].tolist() == [
        *("step", "shared-memory-bound", "Shared-memory bank conflicts", "aten::mm", 35)
    ]
    joined = frame.merge(study.query("SELECT * FROM bounds"), on=["variant", "kernel"])
    assert len(joined) == len(frame) == 6
    assert joined.bound_x.tolist() == joined.bound_y.tolist()
    assert joined.speedup_left_x.tolist() == joined.speedup_left_y.tolist()
    advice = study.query("SELECT * FROM advice WHERE variant = 'tile=8,mode=x' AND label = 'step'")
    assert advice[["title", "gain_pct", "source"]].iloc[[0, -1]].to_numpy().tolist() == [
        [frame.advice[0], frame.gain_pct[0], "roofsweep"],
        ["Its own rule", 12, "test"],
    ]


def test_metrics_and_rooflines_are_of_all_or_of_what_is_named(study):
    assert study.metrics().value.tolist() == [35] * 3
    assert study.metrics("tile=8,mode=x", "STEP").value.tolist() == [35]
    points = study.roofline("tile=8,mode=x", kernel="step", levels="dram")
    assert points[["op", "level", "intensity"]].to_numpy().tolist() == [["fp32", "dram", 5]]
    assert set(study.roofline().variant) == set(study.variants().variant)


def test_the_gate_is_true_only_if_it_passed(study):
    closed, opened = study.gate(), study.gate("tile=8,mode=x", "tile=16,mode=x")
    assert (bool(closed), closed.exit_status, bool(opened), opened.exit_status) == (False, 3, True, 0)
    assert closed.regressions[0].startswith("tile=32,mode=x: (total) 1.50x slower")


@pytest.mark.parametrize(
    ("name", "of"), [*((name, None) for name in STUDY_FIGURES), *((name, "tile=8,mode=x") for name in VARIANT_FIGURES)]
)
def test_every_figure_is_a_matplotlib_figure_that_can_be_saved_and_shown(study, name, of):
    figure = study.figure(name, of)
    assert isinstance(figure, Figure)
    figure.savefig(io.BytesIO(), format="svg")
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_the_repr_gives_the_answer_also_once_it_is_closed(study):
    assert (
        repr(study)
        == f"<roofsweep.Study {study.path}: 4 variants\n  tile=16,mode=x is fastest\n  1 of 4 variants failed>"
    )
    assert study._repr_markdown_().startswith("## tile=16,mode=x is fastest")
    with roofsweep.open_study(study.path) as closed:
        pass
    assert repr(closed).endswith("(closed)>")
    with pytest.raises(RoofsweepError, match="is closed"):
        closed.ranking()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda study: study.kernels("tile=9"), "has no variant 'tile=9'"),
        (lambda study: study.kernels(columns=["hitz"]), "Did you mean 'hits'"),
        (lambda study: study.metrics(kernel="stop"), "Did you mean 'step'"),
        (lambda study: study.figure("rooflines"), "Did you mean 'roofline'"),
        (lambda study: study.figure("memory-chart"), "shows one variant"),
        (lambda study: study.figure("sweep", colour="red"), "`colour` does not apply"),
        (lambda study: study.figure("roofline", levels=["l9"]), "not a choice for `levels`"),
        (
            lambda study: study.compare("tile=8,mode=x", "tile=16,mode=x", by="op"),
            "Choose from: kernel, operator, range",
        ),
        (lambda study: study.gate("tile=8,mode=x"), "both a baseline and a target"),
        (lambda study: roofsweep.open_study(study.path, objective="launch"), "Did you mean 'launch_time'"),
        (lambda study: roofsweep.import_profiles([], study.path.parent), "nothing to import"),
        (lambda study: roofsweep.import_profiles("a", study.path.parent, kernels={"cuont": 1}), "Did you mean 'count'"),
        (
            lambda study: roofsweep.import_profiles("a", study.path.parent, kernels={"count": 0}),
            "`kernels: count` is wrong",
        ),
        (lambda study: roofsweep.run("no-such-sweep.yaml"), "no-such-sweep.yaml"),
    ],
)
def test_a_mistake_raises_one_kind_of_error_with_its_cure(study, call, message):
    with pytest.raises(RoofsweepError, match=message):
        call(study)


def test_the_optiq_export_keeps_its_documented_name(study, tmp_path):
    with read.Study(study.path) as inner:
        for number, given in enumerate((study, inner, study.path)):
            assert export_optiq(given, tmp_path / f"{number}.db", variants=["tile=8,mode=x"]) == ["tile=8,mode=x"]


def test_profiles_are_imported_by_name_glob_or_pattern(tmp_path):
    for name, us in (("old_1", 20), ("old_2", 21), ("new_1", 10)):
        trace(tmp_path / f"{name}.json", k=[99, us])
    named = {"before": tmp_path / "old_*.json", "after": [tmp_path / "new_1.json"]}
    study = roofsweep.import_profiles(named, tmp_path / "a", kernels={"skip": 1})
    assert study.variants()[["variant", "runs", "launches"]].to_numpy().tolist() == [["before", 2, 1], ["after", 1, 1]]
    assert (tmp_path / "a" / "report.html").exists()
    study = roofsweep.import_profiles(
        tmp_path / "*.json", tmp_path / "b", params="{v}_{n}", problem="n", baseline={"v": "old"}, db_only=True
    )
    assert study.variants().dropna(subset="baseline").baseline.tolist() == ["v=old,n=1"]
    with pytest.raises(RoofsweepError, match=r"(?s)gone.json: there is no such file.*The rest are in"):
        roofsweep.import_profiles([tmp_path / "new_1.json", tmp_path / "gone.json"], tmp_path / "c", db_only=True)


def test_a_sweep_is_run_and_a_run_that_made_nothing_does_not_pass_off_an_old_study(project):
    with chdir(project.folder):
        study = roofsweep.run("sweep.yaml", config={"repeats": 3}, arguments=["results/sweep/study.db"])
        assert study.variants().runs.tolist() == [3, 3]
        with pytest.raises(RoofsweepError, match="made no results"):
            roofsweep.run("sweep.yaml", config={"repeats": 4}, arguments=["no-such-target"])
    assert project.executions() == {"a": 3, "b": 3}
