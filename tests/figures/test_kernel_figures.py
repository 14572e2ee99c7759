import random
from xml.etree import ElementTree

import pytest

from roofsweep.analysis.kernel.diagnosis import VariantDiagnosis
from roofsweep.errors import StudyError
from roofsweep.figures import canvas
from roofsweep.figures.saving import save
from roofsweep.figures.text import SMALL, fit_label, text_width
from roofsweep.model import Roof
from roofsweep.store.variants import Declared, Failure
from roofsweep.study.settings import Plots
from tests.support.counted import counted, detailed, kernel
from tests.support.figures import (
    instruction_mix,
    memory_chart,
    study_roofline,
    study_speed_of_light,
    top_kernels,
    variant_roofline,
    variant_speed_of_light,
)
from tests.support.legibility import faults, texts, words
from tests.support.needs import extra
from tests.support.studies import import_study, make_study, timed, variant

OF_COUNTERS = (variant_roofline, variant_speed_of_light, memory_chart, instruction_mix)
OF_A_VARIANT = (*OF_COUNTERS, top_kernels)
OF_A_STUDY = (study_roofline, study_speed_of_light)
HOSTILE = "$\\frac{$ </svg>--\x01 " + "LongName" * 250


@pytest.fixture(autouse=True)
def _styled():
    with canvas.styled():
        yield


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    hints = dict.fromkeys(("roofline", "speed_of_light", "memory", "instructions", "execution"), "Collect counters.")
    return make_study(
        tmp_path_factory.mktemp("figures"),
        [
            (variant("full"), [counted(kernel("blind", 9e6), detailed("step", 2e6), detailed("tail", 1e6))]),
            (variant("w" * 300), [counted(detailed(HOSTILE), kernel("over", 1e3, fp32=150, dram=9))]),
            (variant("trace"), [timed({"step": 1e6}, hints=hints)]),
            (variant("broken", failure=Failure("build", "No compiler.", "build.log")), []),
        ],
    )


def arrows(figure):
    return [artist for axes in figure.axes for artist in axes.patches if artist.get_gid() == "arrow"]


@pytest.mark.parametrize("draw", OF_A_VARIANT)
def test_any_name_is_text_and_fits(study, draw, tmp_path):
    figure, _ = draw(study, "w" * 300)
    assert faults(figure) == []
    save(figure, tmp_path / "figure.svg")
    assert ElementTree.parse(tmp_path / "figure.svg").getroot().tag.endswith("svg")


@pytest.mark.parametrize("draw", OF_A_VARIANT)
def test_a_failed_variant_says_why(study, draw):
    figure, table = draw(study, "broken")
    assert "failed at build: No compiler." in words(figure)
    assert "No compiler." in table["reason"].item()


@pytest.mark.parametrize("draw", OF_COUNTERS)
def test_a_trace_says_what_to_collect(study, draw):
    figure, table = draw(study, "trace")
    assert "Nothing to draw" in words(figure)
    assert "Collect counters." in words(figure)
    assert table["reason"].str.endswith("Collect counters.").all()


@pytest.mark.parametrize("draw", OF_COUNTERS)
def test_a_kernel_with_no_data_is_listed_and_the_others_are_drawn(study, draw):
    figure, table = draw(study, "full")
    assert any(": blind. " in text.get_text() for text in texts(figure))
    assert set(table.dropna(subset="reason")["kernel"]) == {"blind"}
    assert set(table["kernel"]) >= {"blind", "step", "tail"}


@pytest.mark.parametrize("draw", OF_COUNTERS)
def test_one_kernel_can_be_drawn_alone(study, draw):
    figure, table = draw(study, "full", kernel="tail")
    assert set(table["kernel"]) == {"tail"}
    assert "Test GPU · tail" in words(figure)


@pytest.mark.parametrize("draw", OF_A_STUDY)
def test_a_study_lists_the_variants_that_it_cannot_draw(study, draw):
    figure, table = draw(study)
    assert set(table["variant"]) == set(study.variants)
    assert "Not drawn: broken. It failed" in words(figure)
    assert faults(figure) == []


def test_a_point_above_its_roof_is_warned_of(study):
    assert "over is above the FP32 roof, at 150%" in words(variant_roofline(study, "w" * 300).figure)
    assert "above the" not in words(variant_roofline(study, "full").figure)


def test_the_roofline_draws_its_table_on_log_axes_and_sizes_by_time(study):
    figure, table = variant_roofline(study, "full")
    (axes,) = figure.axes
    marks = [one for one in axes.collections if hasattr(one, "get_sizes") and len(one.get_offsets()) > 1]
    drawn = sorted(tuple(xy) for one in marks for xy in one.get_offsets().tolist())
    assert drawn == sorted(table.dropna(subset="level")[["intensity", "ops_per_s"]].itertuples(index=False, name=None))
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    assert marks[0].get_sizes().min() > marks[1].get_sizes().min()
    assert "FP32 10 TFLOP/s (measured)" in words(figure)


def test_what_the_memory_chart_lacks_reads_not_available(study):
    shown = words(memory_chart(study, "full").figure)
    assert all(text in shown for text in ("hits 35% busy N/A", "read: 4k requests 300 MB · 300 GB/s", "bytes N/A"))


def test_the_pie_and_the_bars_take_other_columns(study):
    assert "3 launches" in words(top_kernels(study, "full", pie="launches", bars="mean_ns").figure)
    with pytest.raises(StudyError, match="Did you mean 'mean_ns'"):
        top_kernels(study, "full", bars="mean")


@pytest.mark.parametrize("legend", ["upper left", "lower right", "none"])
def test_the_legend_goes_where_it_is_asked(tmp_path, legend):
    study = make_study(tmp_path, {"a": [counted(detailed())]}, plots=Plots(legend=legend))
    figure, _ = variant_roofline(study, "a")
    assert faults(figure) == []
    to_axes = figure.axes[0].transAxes.inverted()
    places = [to_axes.transform(t.get_window_extent().p0) for t in texts(figure) if t.get_text() == "Level"]
    corners = [f"{'upper' if y > 0.5 else 'lower'} {'left' if x < 0.5 else 'right'}" for x, y in places if 0 < x < 1]
    assert corners == ([] if legend == "none" else [legend])


@pytest.mark.parametrize("seed", range(3))
def test_a_sweep_at_one_intensity_has_a_chart_for_each_problem_and_every_label(tmp_path, seed):
    draw, roofs = random.Random(seed), [Roof("fp32", 50e9, "measured"), Roof("dram", 10e9, "measured")]
    names = ["naive", "reordered", *(f"tiled,tile={tile}" for tile in (8, 16, 32, 64))]
    variants = [
        (
            variant(f"{name},n={n}", declared=Declared({"gemm": {"fp32": 2 * n**3, "dram": 12 * n**2}}, roofs)),
            [timed({"gemm": 2 * n**3 / (1 if name == "naive" else draw.uniform(12, 24))})],
        )
        for name in names
        for n in (256, 512)
    ]
    figure, table = study_roofline(make_study(tmp_path, variants, baseline="naive", problem=["n"]))
    assert (len(figure.axes), len(arrows(figure)), faults(figure)) == (2, 4, [])
    assert [[text.get_text() for text in texts(figure)].count(name) for name in names] == [3] * 6
    fastest = table[table["variant"].str.match(r"tiled.*n=512")].nlargest(1, "ops_per_s")
    assert fastest["baseline"].item() == "naive,n=512"
    assert "Counts: declared. Roofs: measured." in words(figure)


def test_a_large_study_features_a_few_and_tabulates_all(tmp_path):
    runs = {f"tile={n}": [counted(kernel(ns=1e9 / n, fp32=n / 4, dram=n % 50 + 1))] for n in range(1, 321)}
    study = make_study(tmp_path, runs)
    for draw, rest in ((study_roofline, "316 other variants"), (study_speed_of_light, "296 more are in the table")):
        figure, table = draw(study)
        assert (table["variant"].nunique(), faults(figure)) == (320, [])
        assert all(text in words(figure) for text in (rest, "tile=1 ", "tile=320"))


@pytest.mark.parametrize(
    "path",
    [
        "ncu/rtx3070_2020.3_full_integer-scan.ncu-rep",
        "ncu/a10g_2023.1_roofline_sgemm-4variants.ncu-rep",
        "rocprof-compute/raw/mixbench/mi200",
        "rocprof-compute/db/rocprof_compute_23ed6f36.db",
        "advisor/full-report/iso3dfd_pvc_3_optimized.json",
    ],
)
def test_nothing_overlaps_or_is_cut_off_in_real_profiles(corpus, tmp_path, path):
    if path.endswith(".ncu-rep"):
        extra("nvidia")
    study = import_study(tmp_path, real=corpus / path)
    for figure, _ in (*(draw(study, "real") for draw in OF_A_VARIANT), *(draw(study) for draw in OF_A_STUDY)):
        assert "Nothing to draw" not in words(figure)
        assert faults(figure) == []


def test_the_iso3dfd_series_is_a_chain_of_arrows(corpus, tmp_path):
    study = import_study(tmp_path, *sorted(corpus.glob("advisor/full-report/iso3dfd*")))
    figure, table = study_roofline(study)
    first, second, third = study.variants
    steps = table.dropna(subset="baseline")
    assert list(zip(steps["baseline"], steps["variant"], strict=True)) == [(first, second), (second, third)]
    assert steps["speedup"].tolist() == pytest.approx([14.761 / 7.397, 7.397 / 3.787], rel=1e-3)
    assert (len(figure.axes), len(arrows(figure)), faults(figure)) == (1, 2, [])
    assert all(label in words(figure) for label in ("2.00x", "1.95x"))


def test_kernels_from_different_ranks_are_not_summed_into_a_runs_time(tmp_path):
    ranks = [timed({"gemm": 100e3, "reduce": 5e3}, rank=0), timed({"gemm": 10e3, "reduce": 90e3}, rank=1)]
    shown = words(top_kernels(make_study(tmp_path, {"a": [ranks]}), "a").figure)
    assert "slowest of 2 ranks" in shown
    assert "190 µs per run" not in shown


def test_a_kernel_alone_on_its_chart_is_not_labelled_as_its_whole_variant(tmp_path):
    run = counted(kernel("main", 9e6, fp32=30, dram=20), kernel("speck", 1e3, fp64=30, dram=20))
    labels = [text.get_text() for text in texts(study_roofline(make_study(tmp_path, {"only": [run]})).figure)]
    assert (labels.count("main"), labels.count("speck"), labels.count("only")) == (1, 1, 1)


def test_the_memory_chart_explains_hits_over_100_and_bytes_that_the_roofline_counts_otherwise(tmp_path):
    odd = detailed()
    odd.memory_blocks[1] = odd.memory_blocks[1]._replace(hit_pct=101.2)
    odd.memory_links[2] = odd.memory_links[2]._replace(bytes_per_s=5e12)
    study = make_study(tmp_path, {"plain": [counted(detailed())], "odd": [counted(odd)]})
    plain, noted = (words(memory_chart(study, name).figure) for name in study.variants)
    assert "A hit rate over 100% (L1)" in noted
    assert "Shared: its links carry 5 TB/s, but the roofline counts 7 TB/s" in noted
    assert "over 100%" not in plain
    assert "its links carry" not in plain


@pytest.mark.parametrize("width", [70, 110, 150])
@pytest.mark.parametrize("mark", ["init_xorwow_engin…provider", "generate_xorwow, …provider", "rocprim, 6"])
def test_a_cut_label_keeps_what_tells_it_apart_and_has_one_ellipsis(mark, width):
    label = fit_label(f"trampoline_kernel ({mark})", width, SMALL)
    assert text_width(label, SMALL) <= width
    assert label.count("…") <= 1
    assert f"({mark[:6]}" in label


@pytest.mark.parametrize("draw", [variant_roofline, variant_speed_of_light])
def test_what_is_declared_already_is_not_asked_for(tmp_path, draw):
    hints = {"roofline": "Declare them with `work`.", "roofs": "Declare them with `roofs`."}
    declared = Declared({"gemm": {"fp32": 1e6, "dram": 1e3}}, [Roof("fp64", 1e12, "declared")])
    run = timed({"gemm": 1e6, "other": 1e5}, hints=hints)
    study = make_study(tmp_path, [(variant("bare"), [run]), (variant("declared", declared=declared), [run])])
    assert "Declare them" in VariantDiagnosis(study, "bare").hint("roofs")
    shown = words(draw(study, "declared").figure)
    assert "Declare them" not in shown
    assert "Check that `roofs` covers" in shown
