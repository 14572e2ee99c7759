import json
import random
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roofsweep.errors import ReportError
from roofsweep.model import Launch
from roofsweep.profilers.advisor import read
from roofsweep.profilers.advisor.formats import lz64
from roofsweep.selection import Selection
from roofsweep.signals import SIGNALS
from tests.profilers.trace.damage import damaged
from tests.support.advisor_exports import as_html, full_report, loop, pack, pack_fields, roofline_page, row


@pytest.fixture
def profile_of(tmp_path):
    def profile(data, **selection):
        path = tmp_path / "export"
        content = json.dumps(data) if isinstance(data, dict) else data
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        [found] = read.read(path, Selection(**selection))
        assert read.recognise(path, path.read_bytes())
        return found

    return profile


def rates(kernel):
    return {rate.quantity: rate.per_s / 1e9 for rate in kernel.rates}


def metric(kernel, section, name):
    [found] = [m for m in kernel.metrics if m.definition[:2] == (section, name)]
    return found.value, found.definition.unit


def test_a_full_report_gives_each_kernel_once_and_no_transfers(profile_of):
    profile = profile_of(full_report(row("a"), row("b", seconds=0.5, count=1)))
    assert [(kernel.name, kernel.launches) for kernel in profile.kernels] == [
        ("a", [Launch(2e9, "16x16x1", "16x16x1", 4)]),
        ("b", [Launch(5e8, "16x16x1", "16x16x1", 1)]),
    ]
    assert (profile.device, profile.vendor, profile.warnings) == ("Stand-in GPU", "Intel", [])
    assert "PRIVATE" not in repr(profile)


def test_a_full_report_gives_rates_signals_and_the_rest(profile_of):
    profile = profile_of(full_report(row(issues=[["issue_gpu_grf_spills", 2, 1, {}], ["issue_gpu_new_kind"]])))
    [kernel] = profile.kernels
    assert rates(kernel) == pytest.approx({"fp32": 200, "int": 50, "dram": 75, "l3": 100})
    assert {roof.quantity: roof.per_s / 1e9 for roof in profile.roofs} == pytest.approx(
        {"fp64": 500, "fp32": 2000, "flop": 2000, "int": 800, "dram": 100, "l3": 400, "shared": 1600}
    )
    shape = {"blocks": 256, "block_threads": 256, "waves": 8, "shared_bytes": 16384}
    busy = {"memory_pct": 75, "dram_pct": 75, "issue_pct": 60, "occupancy_pct": 90}
    assert kernel.signals == pytest.approx(
        shape | busy | dict.fromkeys(("divisions", "division_pct", "special_functions"), 0)
    )
    assert kernel.signals.keys() <= SIGNALS.keys()
    assert {unit.name: unit.pct for unit in kernel.units} == pytest.approx(
        {"XVE Array Active": 60, "XVE Array Stalled": 30}
    )
    assert kernel.instructions == [
        ("compute", "fp32", "FMA 32-bit", 3e9),
        ("compute", "int", "basic 64-bit", 1.5e9),
        ("memory", None, "load", 5e8),
    ]
    assert [finding.title for finding in kernel.findings] == ["Register spills", "New kind"]
    assert kernel.source_location == "main.cpp:7"
    assert metric(kernel, "GPU Memory", "Total, GB") == (37.5, "GB/launch")
    links = {(link.far, link.access): link.bytes for link in kernel.memory_links}
    assert (links["HBM", "read"], links["HBM", "write"], links["SLM", "all"]) == (25e9, 12.5e9, None)


@pytest.mark.parametrize(
    ("mix", "expected"),
    [
        ([3, 2, 32, 400, 1, 2, 3, 64, 100, 1], {"fp32": "SP Vector MAD Peak", "int": "Int64 Vector Add Peak"}),
        ([3, 2, 32, 40, 1, 2, 2, 32, 360, 1], {"fp32": "SP Vector Add Peak", "int": None}),
        (
            [3, 2, 64, 400, 1, 2, 3, 64, 80, 1, 3, 4, 32, 20, 1],
            {"fp64": "DP Vector MAD Peak", "int": "Int32 Vector Add Peak"},
        ),
        ([3, 2, 32, 100, 1], {"flop": None, "int": None}),
    ],
)
def test_the_mix_decides_the_precision_and_the_roof(profile_of, mix, expected):
    [kernel] = profile_of(full_report(row(mix=mix))).kernels
    assert {rate.quantity: rate.roof and rate.roof.note for rate in kernel.rates[:2]} == expected


def test_the_mix_gives_divisions_and_special_functions(profile_of):
    [kernel] = profile_of(full_report(row(count=2, mix=[3, 2, 32, 4, 5, 5, 2, 32, 1, 2, 4, 2, 32, 1, 1]))).kernels
    found = [kernel.signals[name] for name in ("divisions", "division_pct", "special_functions")]
    assert found == pytest.approx([1e9, 25, 0.5e9])


def test_rows_of_one_kernel_add_up_or_split_by_shape(profile_of):
    report = full_report(row(), row(seconds=6.0, count=1, items="512 x 512", active=0.2, stack="GPU Stack 1"))
    profile = profile_of(report)
    [kernel] = profile.kernels
    assert rates(kernel)["fp32"] == pytest.approx(800 / 8)
    assert metric(kernel, "XVE Array", "Active") == (pytest.approx((60 * 2 + 20 * 6) / 8), "%")
    assert metric(kernel, "GPU Compute Performance", "GFLOP") == (160, "Gop/launch")
    assert metric(kernel, "Kernel Details", "Instances") == (5, None)
    assert "2 GPUs or stacks" in profile.warnings[0]
    assert len(profile_of(report, split="shape").kernels) == 2


def test_launch_limits_cannot_apply_to_totals_and_say_so(profile_of):
    profile = profile_of(full_report(row("a"), row("b")), skip=1, exclude="b")
    assert [(kernel.name, kernel.launches[0].launches) for kernel in profile.kernels] == [("a", 4)]
    assert "were not applied" in profile.warnings[0]


def test_a_survey_alone_gives_times_and_says_what_to_collect(profile_of):
    profile = profile_of(full_report(row(), second_pass=False))
    assert rates(profile.kernels[0]).keys() == {"dram", "l3"}
    assert profile.hints.keys() == {"roofline", "roofs", "instructions"}


def test_counters_that_sampling_missed_are_missing_and_not_zero(profile_of):
    profile = profile_of(full_report(row(threads=0, dram=0.0, l3=0.0, active=0.0, occupancy=0.0)))
    [kernel] = profile.kernels
    assert (kernel.units, kernel.memory_links, metric(kernel, "L3", "Total, GB")[0]) == ([], [], None)
    assert "occupancy_pct" not in kernel.signals
    assert "missed 1 of 1" in profile.warnings[0]


def test_a_page_counts_parts_once_and_uses_the_roof_of_its_memory_level(profile_of):
    loops = [loop(1, children="[1, 2]"), loop(2, seconds=1.5), loop(3, seconds=0.5), loop(4, "b", locat="b.cpp:3")]
    levels = [loop(1, level="L3-", gigabytes=300), loop(1, level="CARM-"), loop(1, level="L3+SLM ", gigabytes=999)]
    profile = profile_of(roofline_page(*loops, other_levels=levels))
    assert [kernel.launches for kernel in profile.kernels] == [[Launch(2e9, launches=None)]] * 2
    assert rates(profile.kernels[0]) == pytest.approx({"flop": 200, "dram": 75, "l3": 150})
    assert [roof[1:3] for roof in profile.roofs if roof.quantity == "dram"] == [(pytest.approx(200e9), "nominal")]
    assert profile.kernels[1].source_location == "b.cpp:3"


@pytest.mark.parametrize(
    ("chart", "ops"),
    [({"measureY": "GINTOPS"}, {"int"}), ({"measureY": "GOPS"}, set()), ({"withCallstacks": 1}, set())],
)
def test_a_page_gives_only_the_op_that_it_draws(profile_of, chart, ops):
    profile = profile_of(roofline_page(loop(1), **chart))
    assert rates(profile.kernels[0]).keys() == {"dram", *ops}
    assert ("roofline" in profile.hints) == (not ops)


def test_an_old_cpu_page_written_as_javascript_gets_the_roofs_of_its_threads(profile_of):
    sets = [
        f"{{threadCount: {n}, roofs: [{{name: 'L1 Bandwidth', desc: 'it\\'s \"a: b\"', val: {n}}}]}}" for n in (1, 2, 4)
    ]
    page = roofline_page(loop(1, "it's {x: 1}", level=None), roofs="", allRoofs="SETS")
    page["threadsInfo"] = {"usedNumberOfThreads": 2}
    profile = profile_of(as_html(json.dumps(page).replace('"SETS"', f"[{','.join(sets)}]")))
    assert profile.roofs == [("l1", pytest.approx(1e11), "measured", "L1 Bandwidth, 2 threads")]
    assert (profile.kernels[0].name, rates(profile.kernels[0])) == (
        "it's {x: 1}",
        pytest.approx({"flop": 200, "l1": 75}),
    )


@pytest.mark.parametrize(
    "data", [full_report(row("größe<\U0001d465>")), roofline_page(loop(1, "größe"))], ids=["report", "page"]
)
def test_every_form_of_an_export_reads_alike(profile_of, data):
    text = json.dumps(data, ensure_ascii=False, indent=1)
    forms = [as_html(data), text.encode("utf-8-sig"), text.encode("utf-16"), text.replace("\n", "\r\n")]
    forms.append(pack(json.dumps(data, ensure_ascii=False)) + "\n")
    assert [profile_of(form) for form in forms] == [profile_of(data)] * len(forms)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "the file is empty"),
        (random.Random(1).randbytes(2000), "not an Advisor export"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "Git LFS pointer"),
        (json.dumps(full_report(row()))[:900], "cut short"),
        (as_html(full_report(row()))[:900], "cut short"),
        (as_html(roofline_page(loop(1)))[:400], "cut short"),
        ("<html><title>Intel Advisor Report</title>", "holds no Advisor data"),
        ('sep=,\n\n"Intel(R) Advisor Command Line Tool\n', "Advisor CSV table"),
        ('{"a": 1}', "not an Advisor export"),
        ('{"gpu": ' + "[" * 100_000, "nested too deeply"),
        ({"cpu": {}, "projectData": {}}, "no GPU kernels"),
        ({"gpu": {"gpu_bottom_up": 3}}, "laid out in a way"),
        (full_report(), "no kernel launches"),
        (roofline_page(), "no kernel launches"),
        (full_report(row(seconds="")), "none of its kernels has a duration"),
        (roofline_page(loop(1, seconds=None)), "none of its kernels has a duration"),
        (full_report(row(seconds=0.0)), "none of its kernels has a duration"),
    ],
    ids=lambda value: value if isinstance(value, str) and 0 < len(value) < 40 else "",
)
def test_bad_input_is_refused_for_its_cause(profile_of, content, cause):
    with pytest.raises(ReportError, match=f"export: .*{cause}"):
        profile_of(content)


@pytest.mark.parametrize(
    "head", [b"", b'{"traceEvents": []}', b"<html><title>roofsweep</title>", b"ID,Name\n", b"\x00\xff"]
)
def test_other_files_are_not_claimed(tmp_path, head):
    assert not read.recognise(tmp_path / "file", head)


@given(st.text() | st.text("ab€", max_size=300))
def test_packed_text_comes_back(text):
    assert lz64.decode(pack(text)) == text


def test_a_packed_bomb_is_refused_quickly():
    bomb = pack_fields([(0, 2), (ord("a"), 8), *((code, code.bit_length()) for code in range(4, 60_000))])
    started = time.process_time()
    with pytest.raises(ValueError, match="unpacks to over 128 MB"):
        lz64.decode(bomb)
    assert time.process_time() - started < 2


@settings(max_examples=300)
@given(data=damaged(full_report(row())) | damaged(roofline_page(loop(1, children="[1]"), loop(2))))
def test_a_damaged_export_is_read_or_refused(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "damaged.json"
    path.write_text(json.dumps(data))
    try:
        [profile] = read.read(path, Selection())
    except ReportError:
        return
    assert all(0 < rate.per_s < float("inf") for kernel in profile.kernels for rate in kernel.rates)
    assert any(launch.duration_ns > 0 for kernel in profile.kernels for launch in kernel.launches)


def test_values_that_cannot_be_stored_do_not_get_through(profile_of):
    [kernel] = profile_of(full_report(row("a\ud800", dram=1e308, l3=float("nan")))).kernels
    assert (kernel.name, rates(kernel).keys()) == ("a?", {"fp32", "int"})


@pytest.mark.parametrize("spell", [str, float])
def test_numbers_may_be_respelled_by_a_tool_that_saved_the_json_again(profile_of, spell):
    for data in (full_report(row()), roofline_page(loop(1, children=[1]), loop(2), withCallstacks=0)):
        respelled = json.loads(json.dumps(data), parse_int=spell, parse_float=spell)
        assert profile_of(respelled).kernels == profile_of(data).kernels


def test_integer_work_that_the_mix_drops_is_32_bit_and_gets_a_warning(profile_of):
    profile = profile_of(full_report(row(gintop=200.0)))
    assert profile.kernels[0].rates[1].roof.note == "Int32 Vector Add Peak"
    assert "leaves out up to 50%" in profile.warnings[0]
