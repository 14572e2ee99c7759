"""The options of `draw` and `Study.figure`."""

import io
import re

import matplotlib as mpl
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image

import roofsweep
from roofsweep.cli import main
from roofsweep.conclusion import conclude
from roofsweep.figures.page import Box
from roofsweep.figures.placing import Room
from roofsweep.figures.text import without_shared_ends
from roofsweep.model import Roof
from roofsweep.store.variants import Declared
from tests.support.comparisons import counter_run, repeats
from tests.support.counted import counted, detailed
from tests.support.legibility import faults, texts, words
from tests.support.ranges import noisy, range_study
from tests.support.studies import make_study, timed, variant

pytestmark = pytest.mark.filterwarnings("error")

BARE = {"title": "", "notes": False}
TILES = {8: 4e6, 16: 1e6, 32: 2e6}
# Matplotlib brings STIX. The other is one of the rarest Chinese letters.
ONLY_IN_STIX, IN_NO_FONT = "\U0001d4d0", "\U0003134a"


def opened(study):
    study.close()
    return roofsweep.open_study(study.path)


@pytest.fixture(scope="module")
def tiles(tmp_path_factory):
    declared = Declared(
        {"k": {"fp32": 1e6, "dram": 1e5}}, [Roof("fp32", 5e9, "measured"), Roof("dram", 1e9, "measured")]
    )
    variants = [
        (
            variant(f"tile={tile},n={n}", declared=declared),
            [*repeats({"k": [ns * n / 2] * 2}), counter_run(ns * n / 2, signals={"registers": tile + n})],
        )
        for tile, ns in TILES.items()
        for n in (1, 2)
    ]
    return opened(make_study(tmp_path_factory.mktemp("tiles"), variants, problem=["n"]))


@pytest.fixture(scope="module")
def one(tmp_path_factory):
    return opened(make_study(tmp_path_factory.mktemp("one"), {"a": [counted(detailed("step"), detailed("tail", 1e5))]}))


def draw(study, *arguments):
    return CliRunner().invoke(main, ["draw", str(study.path), *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize("size", ["3.3x2in", "8.382x5.08cm", "83.82mm x 2in", (3.3, 2)])
def test_a_size_is_in_inches_centimetres_or_millimetres(tiles, size):
    assert tiles.figure("sweep", panel="n", size=size, **BARE).get_size_inches() == pytest.approx([3.3, 2])


def test_files_have_exactly_the_size_and_no_type_3_font_whatever_matplotlibrc_says(tiles, tmp_path):
    files = [tmp_path / f"figure.{ending}" for ending in ("pdf", "svg", "png")]
    with mpl.rc_context({"savefig.bbox": "tight", "pdf.fonttype": 3, "savefig.dpi": 40}):
        outputs = (word for file in files for word in ("-o", file))
        assert draw(tiles, "sweep", "--panel", "n", "--size", "3.3x2.5in", "--no-notes", *outputs).output == ""
    pdf = files[0].read_bytes()
    assert (b"/MediaBox [ 0 0 237.6 180 ]" in pdf, b"/FontFile2" in pdf, b"/Type3" in pdf) == (True, True, False)
    assert 'width="237.6pt" height="180pt"' in files[1].read_text()
    with Image.open(files[2]) as png:
        assert (png.size, round(png.info["dpi"][0])) == ((990, 750), 300)


@pytest.mark.parametrize("name", ["roofline", "speed-of-light", "comparison", "sweep"])
def test_a_studys_figures_are_legible_in_a_column(tiles, name):
    figure = tiles.figure(name, problem="n=2", size="3.3in")
    assert (figure.get_figwidth(), faults(figure)) == (3.3, [])


@pytest.mark.parametrize("name", ["top-kernels", "roofline", "speed-of-light", "memory-chart", "instruction-mix"])
def test_a_variants_figures_are_legible_in_a_column(one, name):
    figure = one.figure(name, "a", size="3.3in")
    assert (figure.get_figwidth(), faults(figure)) == (3.3, [])


def test_a_range_is_legible_in_a_column_and_takes_no_panel(tmp_path):
    study = opened(range_study(tmp_path, noisy([1] * 6 + [1.5] * 6, 0.002, runs=3)))
    figure = study.figure("sweep", size="3.3x3in", ylim=(0, "2ms"))
    assert (figure.axes[0].get_ylim(), faults(figure)) == ((0, 2e6), [])
    with pytest.raises(roofsweep.RoofsweepError, match="does not apply to a git range"):
        study.figure("sweep", panel="commit")


def test_ticks_of_uneven_values_are_thinned_until_they_are_clear(tmp_path):
    study = opened(make_study(tmp_path, {f"n={n}": [timed({"k": 1e6 + n})] for n in (1000, 1001, 1002, 1500, 3000)}))
    figure = study.figure("sweep", panel="n", size="3.3in", **BARE)
    assert (list(figure.axes[0].get_xticks()), faults(figure)) == ([1000, 1500, 3000], [])


def test_title_labels_limits_and_font_size_are_as_given(tiles):
    figure = tiles.figure(
        "sweep", panel="tile", problem="n=2", title="Ours", notes=False, font_size=17,
        xlabel="Tile size", ylabel="Time", xlim=(4, 40), ylim=("500us", "10ms"),
    )  # fmt: skip
    (axes,) = figure.axes
    assert (axes.get_xlim(), axes.get_ylim(), faults(figure)) == ((4, 40), (5e5, 1e7), [])
    assert {text.get_text(): text.get_fontsize() for text in figure.texts} == {"Ours": 24, "Tile size": 17, "Time": 17}
    assert {label.get_fontsize() for label in axes.get_xticklabels()} == {15}
    assert list(axes.lines[0].get_ydata()) == pytest.approx([2 * ns for ns in TILES.values()], rel=1e-4)


def test_a_panel_shows_any_objective_or_metric(tiles):
    line = tiles.figure("sweep", panel="tile", problem="n=2", objective="launch_time").axes[0].lines[0]
    assert list(line.get_ydata()) == pytest.approx(list(TILES.values()), rel=1e-4)
    bars = tiles.figure("sweep", panel="ranking", problem="n=1", metric="registers")
    assert [bar.get_width() for bar in bars.axes[0].patches] == [17, 33, 9]
    cells = tiles.figure("sweep", panel="tile,n", metric="registers").axes[0].collections[0].get_array()
    assert cells.tolist() == [[9, 17, 33], [10, 18, 34]]


@pytest.mark.parametrize(
    ("name", "column", "expected"),
    [*((name, "variant", {8, 32}) for name in ("roofline", "speed-of-light", "sweep")), ("comparison", "target", {32})],
)
def test_several_variants_are_all_kept(tiles, tmp_path, name, column, expected):
    assert (
        draw(tiles, name, "--variant", "tile=8,n=1", "--variant", "tile=3*,n=1", "-o", tmp_path / "a.csv").output == ""
    )
    assert set(pd.read_csv(tmp_path / "a.csv")[column]) == {f"tile={tile},n=1" for tile in expected}


def test_the_best_of_those_chosen_is_not_called_the_best(tiles):
    shown = words(tiles.figure("sweep", ["tile=8,n=1", "tile=32,n=1"], panel="ranking"))
    assert ("2 of 6 variants" in shown, "tile=16,n=1 is fastest" in shown, ", best" in shown) == (True, True, False)


def test_an_arrow_passes_over_a_step_that_was_not_chosen(tmp_path):
    declared = Declared({"k": {"fp32": 1e6, "dram": 1e5}})
    steps = [
        (variant(name, declared=declared), repeats({"k": ns})) for name, ns in zip("abc", (6e6, 3e6, 1e6), strict=True)
    ]
    arrow = opened(make_study(tmp_path, steps)).roofline(["a", "c"]).iloc[1]
    assert (arrow.baseline, arrow.variant, arrow.speedup) == ("a", "c", pytest.approx(6))


def test_limits_that_hide_a_point_say_so_and_take_its_label_and_arrow(tiles):
    with pytest.warns(UserWarning, match="`ylim` leaves out 1 of the 3 values"):
        figure = tiles.figure("roofline", problem="n=1", ylim=("600M", None), legend="none", **BARE)
    shown = [text.get_text() for text in texts(figure)]
    assert ("tile=16,n=1" in shown, "tile=8,n=1" in shown, list(figure.axes[0].patches)) == (True, False, [])


def test_a_warning_outlives_the_notes(tmp_path):
    study = opened(make_study(tmp_path, {"a": [timed({"k": 1e6})]}, warnings=["The GPU was shared."]))
    with pytest.warns(UserWarning, match="The GPU was shared."):
        assert "shared" not in words(study.figure("sweep", notes=False))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("sweep", {"size": "3 feet"}, "is not a size"),
        ("sweep", {"size": 0}, "out of range"),
        ("sweep", {"size": "1in"}, "a width of at least 2.57 in"),
        ("sweep", {"font_size": "nan"}, "is not a font size"),
        ("sweep", {"xlim": (2, 1)}, "low end first"),
        ("sweep", {"xlim": 3}, "a low and a high end"),
        ("sweep", {"ylim": (0, "1e999")}, "is not a limit"),
        ("sweep", {"ylabel": "Time"}, "--panel"),
        ("sweep", {"panel": "tiel"}, "Did you mean 'tile'"),
        ("sweep", {"panel": "tile"}, "--problem: n=1; n=2"),
        ("sweep", {"panel": "n,n"}, "two different parameters"),
        ("sweep", {"panel": "tile,n", "xlim": (1, 2)}, "a cell for each value"),
        ("sweep", {"panel": "n", "ylim": (0, 5)}, "from 1 ms to 8 ms. A time needs its unit"),
        ("sweep", {"problem": "n=3"}, "Choose from: n=1; n=2"),
        ("sweep", {"kernel": "k"}, "it shows all kernels"),
        ("roofline", {"panel": "tile"}, "only the sweep figure has panels"),
        ("roofline", {"xlim": (0, 10)}, "logarithmic"),
        ("roofline", {"xlim": (1, "2ms")}, "this axis is not"),
        ("comparison", {"ylim": (1, 2)}, "rows instead of a y axis"),
        ("comparison", {"variant": "tile=8,*"}, "no baseline to compare"),
        ("speed-of-light", {"xlabel": "x"}, "it has no axes"),
        ("top-kernels", {"variant": "tile=8,*"}, "shows one variant, but 2 were chosen"),
    ],
)
def test_an_option_that_cannot_apply_is_refused_with_the_reason(tiles, name, options, message):
    with pytest.raises(roofsweep.RoofsweepError, match=re.escape(message)):
        tiles.figure(name, **options)


def test_a_table_takes_no_size(tiles):
    with pytest.raises(roofsweep.RoofsweepError, match="only a table was asked for"):
        tiles.roofline(size="3.3in")


def test_the_least_height_that_an_error_names_will_do(tiles):
    with pytest.raises(roofsweep.RoofsweepError, match="height of at least") as refusal:
        tiles.figure("comparison", size="3.3x1in")
    least = re.search(r"at least (\S+) in", str(refusal.value))[1]
    assert faults(tiles.figure("comparison", size=f"3.3x{least}in")) == []


def test_options_that_the_first_release_ignored_get_a_warning(tiles, tmp_path):
    done = draw(tiles, "comparison", "--op", "fp32", "-o", tmp_path / "a.csv")
    assert (done.exit_code, "warning: the option `op` does not apply" in done.stderr) == (0, True)


def test_with_no_data_draw_warns_and_writes_the_reason_and_python_raises(tmp_path):
    runs = {name: [timed({"k": 1e6}, hints={"roofline": "Choose another profiler."})] for name in "ab"}
    study, reason = opened(make_study(tmp_path, runs)), "No operations or bytes were counted. Choose another profiler."
    done = draw(study, "roofline", "--xlim", "1", "2", "-o", tmp_path / "a.svg", "-o", tmp_path / "a.csv")
    assert (done.exit_code, done.stderr) == (0, f"warning: there is no data for a roofline figure. {reason}\n")
    assert "Nothing to draw" in (tmp_path / "a.svg").read_text()
    assert "Choose another profiler." in (tmp_path / "a.csv").read_text()
    with pytest.raises(roofsweep.RoofsweepError, match=reason):
        study.figure("roofline")


def test_a_letter_comes_from_whichever_font_has_it(tmp_path, caplog):
    study = opened(make_study(tmp_path, {f"m={ONLY_IN_STIX}{n}": [timed({"k": 1e6 * n})] for n in (1, 2)}))
    study.figure("sweep", panel="m", title=ONLY_IN_STIX).savefig(pdf := io.BytesIO(), format="pdf")
    assert b"LastResort" not in pdf.getvalue()
    assert [record for record in caplog.records if record.levelname == "WARNING"] == []


def test_a_letter_that_no_font_has_gets_one_warning_with_the_cure(tmp_path):
    study = opened(make_study(tmp_path, {f"{IN_NO_FONT}{n}": [timed({"k": 1e6 * n})] for n in (1, 2)}))
    (warning,) = draw(study, "comparison", "-o", tmp_path / "a.png", "-o", tmp_path / "a.svg").stderr.splitlines()
    assert warning.startswith(f"warning: No installed font has {IN_NO_FONT},")
    assert "apt install fonts-wqy-microhei" in warning
    assert conclude(tmp_path).text.count("No installed font") == 1


def test_an_arrows_label_is_not_put_beyond_another_arrow():
    room, rivals = Room(Box(0, 0, 200, 200)), [(104.0, float(y)) for y in range(0, 200, 2)]
    assert room.beside([(100, 100)], 1.5, 30, 10).x > 100
    assert room.beside([(100, 50)], 1.5, 30, 10, rivals=rivals).x < 100


def test_labels_lose_what_they_all_share():
    assert without_shared_ends(["mm_basic_1024", "mm_nd_range_1024"]) == ["basic", "nd_range"]
    assert without_shared_ends(["mm_a", "mm_a"]) == ["mm_a", "mm_a"]


def test_a_log_axis_shows_the_lower_end_of_an_interval(tmp_path):
    times = {8: (20e6, (0.99, 1, 1.01)), 16: (4e6, (0.99, 1, 1.01)), 32: (1e6, (0.88, 1, 1.13))}
    variants = [(variant(f"tile={tile}"), repeats({"k": [ns]}, noise)) for tile, (ns, noise) in times.items()]
    (axes,) = opened(make_study(tmp_path, variants)).figure("sweep", panel="tile").axes
    lowest = min(y for bars in axes.collections for bar in bars.get_segments() for _, y in bar)
    assert axes.get_yscale() == "log"
    assert axes.get_ylim()[0] < lowest < 0.75e6
