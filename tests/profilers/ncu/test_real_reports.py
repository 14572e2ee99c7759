import csv
import subprocess
import sys
from itertools import pairwise

import pytest
from pytest import approx  # noqa: PT013

from roofsweep.errors import ReportError
from roofsweep.model import LEVELS, is_op
from roofsweep.profilers import reader
from roofsweep.profilers.ncu import read
from roofsweep.profilers.ncu.formats import container
from roofsweep.profilers.ncu.names import kernel_name
from roofsweep.selection import Selection
from roofsweep.signals import SIGNALS
from tests.support.ncu_reports import rates
from tests.support.needs import extra, ncu_samples, real_ncu

SGEMM = "a10g_2023.1_roofline"
# Launches that were timed, and launches that failed.
LAUNCHES = {
    "a100_2020.3": (1, 0),
    "a100_2021.2": (154, 0),
    "a100_2022.4_full_fp64": (4, 0),
    "a100_2024.1_full_cutlass-int-tensor-a": (3, 0),
    "a100_2024.1_full_cutlass-int-tensor-b": (3, 0),
    "a10g_2023.1_basic": (5, 1),
    "a10g_2023.1_metrics": (12, 0),
    SGEMM: (4, 0),
    "a40": (2, 0),
    "gtx1660ti": (4, 0),
    "h800": (4, 1),
    "rtx2060": (8, 0),
    "rtx3060": (5, 0),
    "rtx3070": (1, 0),
    "rtx4060ti_2025.4_tensor_flashattn-after": (1, 0),
    "rtx4060ti_2025.4_tensor_flashattn-before": (1, 0),
    "v100": (30, 0),
    "csv/details_metrics": (9, 0),
    "csv/details_rules": (1, 0),
}


def one_launch(path, launch_id):
    names = [kernel_name(entry.demangled_name) for entry in container.read_session(path).entries]
    (profile,) = read.read(path, Selection(skip=names[:launch_id].count(names[launch_id]), count=1))
    return next(kernel for kernel in profile.kernels if kernel.name == names[launch_id])


def figures(kernel):
    """By the column names of EXPECTED.tsv."""
    found = rates(kernel)
    result = {
        "duration_ns": kernel.launches[0].duration_ns,
        "sm_pct": kernel.signals["compute_pct"],
        "mem_pct": kernel.signals["memory_pct"],
        "warp_inst": kernel.signals["instructions"],
        "warp_inst_per_s": found["inst"].per_s,
        "dram_bytes_per_s": found["dram"].per_s,
        "peak_dram_bytes_per_s": found["dram"].roof.per_s,
    }
    for op, name in {"fp64": "fp64", "fp32": "fp32", "fp16": "fp16", "matrix_fp16": "tensor"}.items():
        if rate := found.get(op):
            column = "tensor_ops_per_s" if name == "tensor" else f"{name}_flops"
            result[column], result[f"peak_{column}"] = rate.per_s, rate.roof.per_s
            result[f"ai_{name}_dram"] = rate.per_s / found["dram"].per_s
            result[f"rule_{name}_pct"] = round(100 * rate.per_s / rate.roof.per_s)
    return result


def test_figures_equal_nvidias_launch_by_launch(corpus, package):
    lines = [line for line in (corpus / "ncu/EXPECTED.tsv").read_text().splitlines() if not line.startswith("#")]
    rows = list(csv.DictReader(lines, delimiter="\t"))
    assert len(rows) >= 18
    for row in rows:
        file, launch_id, name = row.pop("file"), int(row.pop("launch_id")), row.pop("kernel")
        sample = file.partition("NVIDIA:extras/samples/")[2]
        kernel = one_launch(ncu_samples() / sample if sample else corpus / "ncu" / file, launch_id)
        assert name in kernel.name
        ours = figures(kernel)
        for column, text in row.items():
            if text:
                rounding = 0.005 if column in ("sm_pct", "mem_pct") else 0
                assert ours[column] == approx(float(text), rel=1e-3, abs=rounding), (file, launch_id, column)


@pytest.mark.parametrize(("start", "counts"), LAUNCHES.items())
def test_every_file_gives_its_launches_and_well_formed_records(real, start, counts):
    profile = real(start)
    assert (sum(len(kernel.launches) for kernel in profile.kernels), profile.failed_launches) == counts
    assert profile.mode == "counters"
    for kernel in profile.kernels:
        assert kernel.signals.keys() <= SIGNALS.keys()
        assert all(is_op(rate.quantity) or rate.quantity in LEVELS for rate in kernel.rates)
        assert all(rate.per_s <= 1.02 * rate.roof.per_s for rate in kernel.rates if rate.roof)
        assert len({metric.definition[:2] for metric in kernel.metrics}) == len(kernel.metrics)
        assert all("@" not in finding.message for finding in kernel.findings)
        assert not kernel.stalls or sum(stall.pct for stall in kernel.stalls) == approx(100)
        if kernel.instructions:
            total = sum(line.per_launch for line in kernel.instructions)
            assert total == approx(kernel.signals["instructions"], rel=0.05)


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        ("xavier", "no durations"),
        ("csv/details_prof-lines", "no durations: its 9 launches"),
        ("a100_2022.4_full_failed", "every launch failed"),
        ("csv/raw_nan", "every launch failed"),
    ],
)
def test_files_with_no_times_are_refused_for_the_true_reason(real, start, cause):
    with pytest.raises(ReportError, match=cause):
        real(start)


def test_every_file_is_recognised_and_no_other_vendors(corpus):
    for path in corpus.rglob("*"):
        if path.is_file():
            ours = path.parent == corpus / "ncu/csv" or path.name.endswith(read.SUFFIXES)
            with path.open("rb") as file:
                assert read.recognise(path, file.read(1 << 16)) == ours, path


def assert_same_kernels(ours, reference, rel, at_least):
    compared = 0
    for kernel, original in zip(ours.kernels, reference.kernels, strict=True):
        for launch, expected in zip(kernel.launches, original.launches, strict=True):
            assert launch == (approx(expected.duration_ns, rel=rel), *expected[1:])
        for rate in kernel.rates:
            expected = rates(original)[rate.quantity]
            assert rate.per_s == approx(expected.per_s, rel=rel), rate
            assert not rate.roof or rate.roof.per_s == approx(expected.roof.per_s, rel=max(rel, 5e-3)), rate
        assert kernel.signals == approx({key: original.signals[key] for key in kernel.signals}, rel=rel, abs=0.02)
        compared += len(kernel.rates) + len(kernel.signals)
    assert compared >= at_least


@pytest.mark.parametrize(
    ("export", "report", "rel", "at_least"),
    [
        ("raw_base_ncu2026.csv", SGEMM, 1e-3, 92),
        ("raw_base_ncu2026_de", SGEMM, 1e-3, 92),
        ("raw_auto_ncu2023", SGEMM, 1e-3, 92),
        ("details-all", SGEMM, 6e-3, 64),
        ("raw_instances", "rtx4060ti_2025.4_tensor_flashattn-after", 1e-3, 38),
        ("raw_nvtx", "a100_2024.1_full_cutlass-int-tensor-a", 1e-3, 64),
    ],
)
def test_a_csv_agrees_with_its_report(real, export, report, rel, at_least):
    assert_same_kernels(real(f"csv/{export}"), real(report), rel, at_least)


@pytest.mark.parametrize("export", ["raw_base_ncu2026.csv", "raw_base_ncu2026_de", "raw_auto_ncu2023"])
def test_a_raw_csv_has_its_reports_names_and_every_metric(real, export):
    for kernel, original in zip(real(f"csv/{export}").kernels, real(SGEMM).kernels, strict=True):
        assert kernel.name == original.name
        ours = {metric.definition[:2]: metric.value for metric in kernel.metrics}
        assert ours == {
            metric.definition[:2]: value if isinstance(value, str) else approx(value, rel=1e-4, abs=0.0051)
            for metric in original.metrics
            for value in [metric.value]
        }


def test_opcodes_in_a_csv_cell_give_the_reports_mix(real):
    report = real("rtx4060ti_2025.4_tensor_flashattn-after").kernels[0]
    assert real("csv/raw_instances").kernels[0].instructions == report.instructions
    assert ("compute", "matrix_fp16", "HMMA", 8388608) in report.instructions


def test_work_equals_what_the_algorithms_need(real):
    for kernel in (*real(SGEMM).kernels, *real("csv/details_metrics").kernels[:1]):
        assert rates(kernel)["fp32"].per_s * kernel.launches[0].duration_ns / 1e9 == approx(2 * 1024**3, rel=1e-3)
    (attention,) = real("rtx4060ti_2025.4_tensor_flashattn-after").kernels
    work = rates(attention)["matrix_fp16"].per_s * attention.launches[0].duration_ns / 1e9
    assert work == approx(4 * 8 * 4096**2 * 64)


def test_an_integer_kernel_has_a_place_on_the_roofline(real):
    found = rates(real("rtx3070").kernels[0])
    assert found["fp32"].per_s == 0
    assert found["int"].per_s == approx(1.010e12, rel=1e-3)
    assert found["int"].per_s / found["dram"].per_s == approx(4.343, rel=1e-3)


def test_a_matrix_roof_from_opcodes_is_the_data_sheets(real):
    rate = rates(real("a40").kernels[1])["matrix_int8"]
    clock = rates(real("a40").kernels[1])["inst"].roof.per_s / (4 * 84)
    assert (rate.basis, rate.roof.basis) == ("derived", "estimated")
    assert rate.roof.per_s == approx(84 * 2048 * clock, rel=0.01)


def test_a_report_with_no_speed_of_light_still_has_a_point(real):
    found = rates(real("rtx3060").kernels[0])
    assert found["inst"].per_s / found["inst"].roof.per_s == approx(3.478 / 4, rel=1e-3)
    assert found["dram"].per_s / found["dram"].roof.per_s == approx(0.512, rel=1e-3)


def test_the_session_is_described(real):
    profile = real(SGEMM)
    assert (profile.device, profile.architecture, profile.tool_version) == ("NVIDIA A10G", "sm_86", "2023.1.1.0")
    assert profile.started == "2025-03-09T14:24:01+00:00"
    assert profile.settings == {"set": "roofline"}
    assert profile.system["driver_version"] == "550.90.07"
    assert profile.hints.keys() == {"memory", "instructions", "execution", "hotspots"}
    assert real("rtx3060").conditions["replay_mode"] == "application"


def test_a_2019_grid_is_given_in_blocks(real):
    assert real("v100").kernels[0].launches[0][1:3] == ("1x1x1", "128x1x1")


def test_findings_come_with_estimates_of_the_whole_kernel_first(real):
    findings = real("csv/details_rules").kernels[0].findings
    assert findings[0][::2] == ("Uncoalesced Global Access", 74.14)
    local = next(finding for finding in findings if finding.title == "High Pipe Utilization")
    assert local.gain_pct is None
    assert "98.9%" in local.message
    gains = [finding.gain_pct or 0 for finding in real("h800").kernels[0].findings]
    assert gains[0] > 0
    assert all(earlier >= later for earlier, later in pairwise(gains))


@pytest.mark.parametrize(
    ("faulty", "fixed", "signal", "expected"),
    [
        ("sobelDouble", "sobelFloat", "fp64_pct", (85.2, 0)),
        ("transposeCoalesced", "transposeNoBankConflicts", "bank_conflict_pct", (93.9, 0)),
        ("addConstDouble3", "addConstDouble", "coalescing_pct", (33.3, 100)),
    ],
)
def test_signals_tell_nvidias_faulty_samples_from_their_fixed_twins(package, faulty, fixed, signal, expected):
    paths = [next(ncu_samples().glob(f"*/{name}.ncu-rep")) for name in (faulty, fixed)]
    kernels = [read.read(path, Selection())[0].kernels[0] for path in paths]
    assert [kernel.signals[signal] for kernel in kernels] == approx(expected, abs=0.1)
    assert all(kernel.source_location.rpartition(":")[0].endswith(".cu") for kernel in kernels)


def test_hfma2_that_the_machine_code_shows_to_set_registers_are_no_work(package, monkeypatch):
    """No sample has the idiom, so one is read as if its IMAD were that and its FFMA were FP16."""
    import ncu_report

    path, real_text = next(ncu_samples().glob("*/sobelFloat.ncu-rep")), ncu_report.IAction.sass_by_pc
    (result,) = read._load(path)[0].results
    assert result.readings().constant_hfma2_share == 0
    threads = result.readings().opcodes["sass__thread_inst_executed_true_per_opcode"]

    def text(action, address):
        line = real_text(action, address)
        return "HFMA2 R0, -RZ, RZ, 0, 0" if "IMAD" in line else line.replace("FFMA", "HFMA2")

    monkeypatch.setattr(ncu_report.IAction, "sass_by_pc", text)
    share = read._load(path)[0].results[0].readings().constant_hfma2_share
    assert share == approx(threads["IMAD"] / (threads["IMAD"] + threads["FFMA"]), rel=0.01)


def test_real_kernels_that_only_set_registers_with_hfma2_have_no_fp16_instructions(real):
    for start in ("a100_2022.4_full_fp64", "h800"):
        assert "fp16" not in {line.data_type for line in real(start).kernels[0].instructions}


def test_the_memory_chart_of_a_transpose_moves_the_matrix_once_each_way(package):
    (profile,) = read.read(next(ncu_samples().glob("*/transposeNoBankConflicts.ncu-rep")), Selection())
    links = [link for link in profile.kernels[0].memory_links if link.access != "atomic"]
    assert [link.bytes for link in links] == approx([4 * 8192**2] * 8, rel=0.02)


def test_ncu_itself_stands_in_for_the_package(corpus, real, monkeypatch):
    reference = real("rtx3070")
    monkeypatch.setitem(sys.modules, "ncu_report", None)
    monkeypatch.setenv("PATH", str(real_ncu().parent), prepend=":")
    (profile,) = read.read(next(corpus.glob("ncu/rtx3070*")), Selection())
    assert_same_kernels(profile, reference, 1e-3, at_least=33)
    assert profile.kernels[0].name == reference.kernels[0].name
    assert profile.kernels[0].instructions == reference.kernels[0].instructions
    assert profile.kernels[0].findings
    assert profile.tool_version == reference.tool_version


def test_an_ncu_older_than_the_report_says_so(corpus, monkeypatch):
    monkeypatch.setitem(sys.modules, "ncu_report", None)
    monkeypatch.setenv("PATH", str(real_ncu("2023.1").parent), prepend=":")
    with pytest.raises(ReportError, match=r"could not import it.*pip install ncu-report"):
        read.read(next(corpus.glob("ncu/rtx4060ti*after*")), Selection())


def test_a_compressed_report_is_read_whole_or_not_at_all(corpus, real, tmp_path):
    path = tmp_path / "small.ncu-repz"
    subprocess.run([real_ncu(), "-i", next(corpus.glob(f"ncu/{SGEMM}*")), "-o", path], check=True, capture_output=True)
    data = path.read_bytes()
    assert read.recognise(path, data)
    assert_same_kernels(read.read(path, Selection())[0], real(SGEMM), 1e-9, at_least=92)
    for share in (0.1, 0.5, 0.9):
        path.write_bytes(data[: int(share * len(data))])
        with pytest.raises(ReportError, match="truncated"):
            read.read(path, Selection())


def test_a_details_page_with_labels_gives_the_roofline(corpus, real, read_text):
    command = [real_ncu(), "-i", next(corpus.glob(f"ncu/{SGEMM}*")), "--csv", "--print-details", "all"]
    (profile,) = read_text(subprocess.run(command, check=True, capture_output=True).stdout)
    assert_same_kernels(profile, real(SGEMM), 6e-3, at_least=40)
    assert {"fp64", "fp32", "fp16", "dram"} <= rates(profile.kernels[0]).keys()


def test_the_roofline_hint_names_only_what_the_report_lacks(corpus):
    extra("nvidia")
    (profile,) = reader("ncu").read(corpus / "ncu" / "rtx4060ti_2025.4_tensor_flashattn-after.ncu-rep", Selection())
    assert profile.hints["roofline"].endswith("to add FP16.")
