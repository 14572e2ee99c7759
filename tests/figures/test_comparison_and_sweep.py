import io
from xml.etree import ElementTree

import pytest
from matplotlib.colors import to_hex
from matplotlib.text import Text

from roofsweep.figures.canvas import styled
from roofsweep.figures.scales import short_names
from roofsweep.model import Roof
from roofsweep.store.variants import Declared
from roofsweep.study.settings import Plots
from tests.support.comparisons import WRONG_ANSWER, before_after, counter_run, repeats
from tests.support.figures import comparison, study_roofline, sweep
from tests.support.legibility import faults
from tests.support.studies import make_study, timed, variant

pytestmark = pytest.mark.filterwarnings("error")


def drawn(draw, study):
    """The drawing and its text, once it has made a valid SVG file."""
    with styled():
        drawing, file = draw(study), io.BytesIO()
        drawing.figure.savefig(file, format="svg")
        assert faults(drawing.figure) == []
    ElementTree.fromstring(file.getvalue())
    return drawing, " ".join(" ".join(text.get_text() for text in drawing.figure.findobj(Text)).split())


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    variants = [(variant(f"x={x},y={y}"), repeats({"k": 1e6 * x * y})) for x in (1, 2, 4) for y in (1, 3)]
    variants[-1] = (variant("x=4,y=3", failure=WRONG_ANSWER), [])
    return make_study(tmp_path_factory.mktemp("grid"), variants)


def test_points_and_intervals_are_the_tables(grid):
    drawing, text = drawn(comparison, grid)
    totals = drawing.table[drawing.table.kernel == "(total)"].dropna(subset="speedup")
    lines = [tuple(line.get_xdata()) for line in drawing.figure.axes[0].lines]
    assert len(totals) == 4
    assert all((row.speedup,) in lines and (row.low, row.high) in lines for row in totals.itertuples())
    assert "6.00x slower" in text
    assert "not compared: failed" in text


def test_two_parameters_get_lines_and_a_heat_map(grid):
    drawing, text = drawn(sweep, grid)
    _, by_x, _, heat_map, _ = drawing.figure.axes
    assert list(by_x.lines[0].get_ydata()) == pytest.approx([1e6, 2e6, 4e6], rel=1e-4)
    cells = heat_map.collections[0].get_array().filled(0).ravel()
    assert list(cells) == pytest.approx([1e6, 2e6, 4e6, 3e6, 6e6, 0], rel=1e-4)
    assert "1 ms, best, baseline" in text
    assert "failed at check" in text


def test_a_metric_takes_the_place_of_time(tmp_path):
    variants = {f"mode={mode}": [counter_run(1e6, signals={"registers": n})] for mode, n in (("a", 32), ("b", 48))}
    drawing, text = drawn(sweep, make_study(tmp_path, variants, plots=Plots(metric="registers")))
    assert list(drawing.figure.axes[1].lines[0].get_ydata()) == [32, 48]
    assert "registers per thread" in text


def test_a_large_study_shows_its_extremes_and_keeps_the_rest_in_the_table(tmp_path):
    variants = {f"t={t},n={n}": [timed({"k": 1e6 * t * n})] for t in range(1, 16) for n in range(1, 11)}
    study = make_study(tmp_path, variants, problem=["n"])
    for draw, rows, note in ((comparison, 280, "of 140 pairs are shown"), (sweep, 150, "sweep.csv has them all")):
        drawing, text = drawn(draw, study)
        assert (len(drawing.table), note in text) == (rows, True)
        assert drawing.figure.get_figheight() < 18


def test_many_kernels_with_awkward_names_stay_text(tmp_path):
    kernels = {f"k{number}": 1e6 for number in range(166)} | {"$x^$ & y\x1b": 9e6}
    drawing, text = drawn(comparison, before_after(tmp_path, [timed(kernels)], [timed(kernels)]))
    assert "$x^$ & y" in text
    assert "comparison.csv has 156 more" in text
    assert len(drawing.table) == 168


@pytest.mark.parametrize(
    ("variants", "why_no_comparison", "why_no_sweep"),
    [
        ({"only": [timed({"k": 1e6})]}, "There is one variant", "No parameter varies"),
        ([(variant(f"t={t}", failure=WRONG_ANSWER), []) for t in (1, 2)], "baseline failed at check", "No variant has"),
        ({f"t={t}": [timed({"k": 0})] for t in (1, 2)}, "timer's resolution", "By t"),
    ],
)
def test_with_nothing_to_show_a_figure_says_why(tmp_path, variants, why_no_comparison, why_no_sweep):
    study = make_study(tmp_path, variants)
    assert why_no_comparison in drawn(comparison, study)[1]
    assert why_no_sweep in drawn(sweep, study)[1]


def test_long_names_are_cut_so_that_they_still_differ():
    names = [f"a_long_workload_name_{w},some_parameter=value_number_{p},mode=fast" for w in "ab" for p in (1, 2)]
    short = short_names(names, 30)
    assert (len(set(short)), max(map(len, short)) <= 30) == (4, True)
    assert short_names(["tile=8,n=1", "tile=16,n=1"], 30) == ["tile=8,n=1", "tile=16,n=1"]


def test_unrelated_programs_get_no_point(tmp_path):
    _, text = drawn(comparison, before_after(tmp_path, [timed({"gemm": 9e6, "bias": 1e6})], [timed({"stencil": 1e6})]))
    assert "seem to be different programs" in text
    assert "faster" not in text


def declared_study(folder, runs, **settings):
    declared = Declared(
        {".": {"fp32": 1e6, "dram": 1e5}}, [Roof("fp32", 5e10, "measured"), Roof("dram", 1e10, "measured")]
    )
    return make_study(folder, [(variant(name, declared=declared), own) for name, own in runs.items()], **settings)


def test_a_variant_has_one_colour_in_every_figure(tmp_path):
    times = {"naive": 9e6, "tiled,t=1": 2e6, "tiled,t=2": 3e6, "library": 1e6}
    study = declared_study(tmp_path, {name: repeats({"k": ns}) for name, ns in times.items()})
    marks = [one for one in drawn(study_roofline, study)[0].figure.axes[0].collections if one.get_zorder() > 3]
    by_rate = {one.get_offsets()[0][1]: to_hex(one.get_facecolor()[0]) for one in marks if len(one.get_facecolor())}
    fastest_first = [by_rate[rate] for rate in sorted(by_rate, reverse=True)]
    assert len(set(fastest_first)) == 3
    assert [to_hex(bar.get_facecolor()) for bar in drawn(sweep, study)[0].figure.axes[0].patches] == fastest_first
    points = [line for line in drawn(comparison, study)[0].figure.axes[0].lines if len(line.get_xdata()) == 1]
    assert [to_hex(point.get_color()) for point in points] == fastest_first[:3]


@pytest.mark.parametrize(("others", "label"), [({}, "5.00x"), ({"j": 1e5}, "4.00x per launch")])
def test_an_arrow_gives_the_rankings_speed_up_or_says_that_it_is_of_a_launch(tmp_path, others, label):
    runs = {"before": repeats({"k": [7e6, 4e6, 4e6]} | others), "after": repeats({"k": [1e6] * 3} | others)}
    drawing, text = drawn(study_roofline, declared_study(tmp_path, runs))
    assert any(one.get_text().endswith(label) for one in drawing.figure.texts)
    assert ("is for the median launch" in text) == bool(others)


def test_unrelated_programs_get_no_arrow(tmp_path):
    runs = {"one": [timed({"gemm": 9e6, "fill": 4e5})], "other": [timed({"stencil": 9e6, "fill": 1e5})]}
    drawing, text = drawn(study_roofline, declared_study(tmp_path, runs, origin="import"))
    assert drawing.table["baseline"].isna().all()
    assert "Arrows" not in text


def test_long_names_and_wide_intervals_stay_clear(tmp_path):
    variants = {
        f"{workload * 40},{'p' * 30}={value * 20},n={n}": repeats({"k": 1e6 * n}, (1, 2, 0.7))
        for workload in "ab"
        for value in "uvwxyz"
        for n in (1, 64)
    }
    study = make_study(tmp_path, variants, problem=["n"])
    assert "baseline" in drawn(sweep, study)[1]
    assert "inconclusive" in drawn(comparison, study)[1]
