import csv
import io
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013

from roofsweep.errors import ReportError
from roofsweep.profilers.ncu import read
from roofsweep.profilers.ncu.formats import exports, numbers
from roofsweep.profilers.ncu.profiles import build_profiles
from roofsweep.selection import Selection
from tests.support.ncu_reports import Launch, csv_text, rates, raw_csv, roofline_metrics

LOCALES = {"C": ("", "."), "en": (",", "."), "de": (".", ","), "fr": ("\u202f", ","), "ch": ("'", ".")}
LAUNCHES = [
    Launch("void gemm<(int)64, (bool)1>(float *)", 431_648, roofline_metrics(123.25), grid=(16, 16, 1)),
    Launch("größe(int)", 1_024, roofline_metrics(1.5)),
]
DETAILS = ["ID", "Kernel Name", "Section Name", "Metric Name", "Metric Unit", "Metric Value"]


def spell(value, locale):
    """As ncu does: whole numbers bare, and others with two decimals."""
    group, mark = LOCALES[locale]
    return f"{value:,.{0 if value == int(value) else 2}f}".translate({ord(","): group, ord("."): mark})


def export(locale="C"):
    return raw_csv(LAUNCHES, number=lambda value: spell(value, locale))


def resaved(text, delimiter):
    return csv_text(csv.reader(io.StringIO(text)), delimiter, csv.QUOTE_MINIMAL)


def profiles_of(text):
    return build_profiles(Path("x.csv"), exports.load(Path("x.csv"), text), Selection())


FORMS = {
    **{locale: export(locale).encode() for locale in LOCALES},
    "program output": b'==PROF== Connected\n"odd \xff quote\nID,Name\n' + export().encode() + b"==PROF== Done\nok 1\n",
    "spreadsheet": resaved(export("en"), ",").replace("\n", "\r\n").encode("utf-8-sig"),
    "german spreadsheet": ("sep=;\n" + resaved(export("de"), ";") + ";;;\n").encode("cp1252"),
    "tabs": resaved(export(), "\t").encode(),
    "powershell": export().replace("\n", "\r\n").encode("utf-16"),
    "padded header": export().replace('"ID","Process ID"', '" ID ", "Process ID "').encode(),
    "upper-case header": (export().partition("\n")[0].upper() + "\n" + export().partition("\n")[2]).encode(),
    "no final newline": export().rstrip().encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_spelling_of_a_raw_page_gives_the_same_kernels(read_text, form):
    assert read.recognise(Path("x.txt"), FORMS[form])
    (profile,) = read_text(FORMS[form])
    assert [(kernel.name, kernel.launches[0][:3], rates(kernel)["fp32"].per_s) for kernel in profile.kernels] == [
        ("void gemm<64, 1>(float *)", (431_648, "16x16x1", "256x1x1"), 246.5e9),
        ("größe(int)", (1_024, "64x1x1", "256x1x1"), 3e9),
    ]


def test_the_details_page_has_a_unit_on_each_line_and_labels_with_two_meanings(read_text):
    lines = [
        ("0", "Duration", "usecond", "2.50"),
        ("0", "Memory Throughput", "%", "61.84"),
        ("0", "Memory Throughput", "Gbyte/second", "196.46"),
        ("0", "Novelty", "%", "1"),
        ("0", "Novelty", "Kbyte", "2"),
        ("1", "Duration", "msecond", "1.25"),
    ]
    (profile,) = read_text(csv_text([DETAILS, *([number, "k()", "Section", *rest] for number, *rest in lines)]))
    (kernel,) = profile.kernels
    assert [launch.duration_ns for launch in kernel.launches] == [2_500, 1_250_000]
    assert (kernel.signals["memory_pct"], rates(kernel)["dram"].per_s) == (61.84, approx(196.46e9))
    assert [metric.value for metric in kernel.metrics if "Novelty" in metric.definition.name] == [1, 2000]
    assert profile.resolution_ns == 10_000
    assert "rounds durations" in profile.warnings[0]


@pytest.mark.parametrize("transposed", [False, True])
def test_the_graphical_export_is_read_either_way_round(read_text, transposed):
    rows = [
        ["ID", "Function Name", "Device Name", "Grid Size", "Block Size [block]", "gpu__time_duration.sum [ms]"],
        ["0", "scale", "Invented GPU", "1024,    2,    1", "  32,    8,    1", "1.50"],
        ["1", "add", "Invented GPU", "   1,    1,    1", " 256,    1,    1", "0.25"],
    ]
    rows = [[*row, cell] for row, cell in zip(rows, ["inst_executed [inst]", "1,000 {12}", "5 {3}"], strict=True)]
    text = csv_text(zip(*rows, strict=True) if transposed else rows, quoting=csv.QUOTE_MINIMAL)
    (profile,) = read_text(text.encode("utf-8-sig"))
    assert profile.device == "Invented GPU"
    assert [(kernel.name, kernel.launches[0][:3], kernel.metrics[1].value) for kernel in profile.kernels] == [
        ("scale", (1.5e6, "1024x2x1", "32x8x1"), 1000),
        ("add", (2.5e5, "1x1x1", "256x1x1"), 5),
    ]


def test_joined_exports_keep_their_own_units(read_text):
    scaled = raw_csv([Launch(duration_ns=2.5)], units={"gpu__time_duration.sum": "us"})
    runs = read_text(raw_csv([Launch(duration_ns=640)]) + scaled)
    assert [[launch.duration_ns for launch in run.kernels[0].launches] for run in runs] == [[640], [2500]]


@pytest.mark.parametrize("cell", ["431.648", "431,648"])
def test_three_digits_after_a_mark_are_grouped_in_ncus_output_and_doubtful_elsewhere(read_text, cell):
    text = csv_text([DETAILS, ["0", "k()", "S", "Duration", "ns", cell]])
    assert read_text(text)[0].kernels[0].launches[0].duration_ns == 431_648
    with pytest.raises(ReportError, match=f"line 2: nothing in the file tells whether {cell}"):
        read_text(resaved(text, ";"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (export().partition("\n")[0], "header but no rows"),
        ("".join(export().splitlines(keepends=True)[:2]), "header but no rows"),
        (export()[:-4], "truncated"),
        (export()[:-200], "truncated"),
        (export().rpartition('"größe')[0], "truncated"),
        (csv_text([[*DETAILS, "CC"], ["0", "k()", "S", "Duration", "ns", "32", "8.0"]]) + '"1",', "truncated"),
        (export().replace('"123.25"', '"123,25"'), "mix decimal points and commas"),
        (export().replace('"ns"', '""'), "no known unit"),
        (export().replace('"431648"', '"soon"'), "'soon' is not a time"),
        (raw_csv([Launch(duration_ns=0)]), "every duration in it is zero"),
        (raw_csv([Launch(duration_ns=None, metrics=roofline_metrics())]), "no durations"),
        (csv_text([["Domain", "Kernel Name", "Invocations", "Metric Name", "Average"]]), "--print-summary per-kernel"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_a_bad_export_is_refused_with_its_cause(read_text, text, cause):
    with pytest.raises(ReportError, match=f"export.csv: .*{cause}"):
        read_text(text)


@pytest.mark.parametrize(
    ("unit", "base", "factor"),
    [
        ("nsecond", "ns", 1),
        ("us", "ns", 1e3),
        ("second", "ns", 1e9),
        ("Gbyte/second", "byte/s", 1e9),
        ("Tbyte/s", "byte/s", 1e12),
        ("cycle/nsecond", "hz", 1e9),
        ("Mhz", "hz", 1e6),
        ("sector/us", "sector/s", 1e6),
        ("Kbyte/block", "byte/block", 1e3),
        ("%/Kbyte", "%/byte", 1e-3),
        ("SM", "SM", 1),
        ("", "", 1),
    ],
)
def test_units_lose_their_prefixes(unit, base, factor):
    assert numbers.base_unit(unit) == (base, factor)


@given(st.integers(-(10**15), 10**15), st.sampled_from(list(LOCALES)))
def test_a_number_is_read_back_in_its_locale_and_never_points_to_the_other_mark(hundredths, locale):
    text, mark = spell(hundredths / 100, locale), LOCALES[locale][1]
    assert numbers.parse(text, mark) == approx(hundredths / 100, rel=1e-12)
    assert numbers.evidence([text]).keys() <= {mark, None}


@given(
    st.lists(
        st.tuples(st.text(st.characters(exclude_categories=("C", "Z")), min_size=1), st.integers(1, 10**12)), min_size=1
    ),
    st.sampled_from(list(LOCALES)),
)
def test_any_names_and_durations_survive_an_export(pairs, locale):
    launches = [Launch(f"k{index}{name}", duration) for index, (name, duration) in enumerate(pairs)]
    (profile,) = profiles_of(raw_csv(launches, number=lambda value: spell(value, locale)))
    found = [(kernel.name, kernel.launches[0].duration_ns) for kernel in profile.kernels]
    assert found == [(launch.name, launch.duration_ns) for launch in launches]


@given(st.integers(0, len(export())), st.integers(0, 40), st.text('"\n,.;0e( ', max_size=6))
def test_a_damaged_export_is_read_or_refused_but_never_crashes(start, length, noise):
    with suppress(ReportError):
        assert all(profile.kernels for profile in profiles_of(export()[:start] + noise + export()[start + length :]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_text_that_is_cut_inside_a_character_is_refused(read_text, encoding):
    data = (export() + '"2","1","node1","\U0001f600').encode(encoding)[:-1]
    assert read.recognise(Path("x.csv"), data)
    with pytest.raises(ReportError, match="truncated"):
        read_text(data)
