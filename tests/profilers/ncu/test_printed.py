"""Plain text, summaries, derived durations and appended runs."""

import subprocess
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roofsweep.errors import ReportError
from roofsweep.profilers.ncu import read
from roofsweep.profilers.ncu.formats import exports, text_layouts
from roofsweep.profilers.ncu.profiles import build_profiles
from roofsweep.selection import Selection
from tests.support.ncu_reports import Launch, csv_text, rates, raw_csv, write_report
from tests.support.needs import ROOT, real_ncu

CASES = ROOT / "tests" / "cases" / "ncu"
DETAILS = (CASES / "ncu_details.txt").read_text()
BEFORE_2022_4 = """\
[41] app@127.0.0.1
  void blend<(int)4>(float *), 2021-Jun-08 15:09:54, Context 1, Stream 7
    Section: GPU Speed Of Light
    ------------------------------ --------------- ---------------
    SOL DRAM                                     %           81.00
    Duration                               usecond           20.50
    ------------------------------ --------------- ---------------
    WRN   This kernel is bound by
          memory.
"""


def totals(profile):
    launches = [launch for kernel in profile.kernels for launch in kernel.launches]
    return sum(launch.launches for launch in launches), sum(launch.duration_ns for launch in launches)


@pytest.mark.parametrize(
    ("name", "launches", "total_ns"),
    [
        ("ncu_details.txt", 2, 24_750),
        ("ncu_summary.txt", 10, 100_000),
        ("ncu_summary.csv", 10, 100_000),
        ("ncu_cycles_only_sm.csv", 2, 42_000),
        ("ncu_cycles_only_smsp.csv", 2, 42_000),
        ("ncu_time_duration_avg.csv", 2, 22_000),
    ],
)
def test_each_form_gives_its_launches_and_time(name, launches, total_ns):
    (profile,) = read.read(CASES / name, Selection())
    assert totals(profile) == (launches, total_ns)
    assert ["durations are derived" in warning for warning in profile.warnings] == [True] * ("cycles" in name)


def test_rates_over_a_derived_duration_say_so():
    (profile,) = read.read(CASES / "ncu_cycles_only_sm.csv", Selection())
    found = rates(profile.kernels[0])
    assert (found["fp32"].per_s, found["dram"].per_s) == pytest.approx((4e6 / 42e-6, 24e6 / 42e-6))
    assert (found["fp32"].basis, found["dram"].basis) == ("derived", "derived")


def test_a_report_of_cycles_alone_is_read_too(package, tmp_path):
    metrics = {"sm__cycles_elapsed.avg": 3000.0, "sm__cycles_elapsed.avg.per_second": 1.5e9}
    path = write_report(tmp_path / "r.ncu-rep", [Launch(duration_ns=None, metrics=metrics)])
    assert totals(*read.read(path, Selection())) == (1, 2000)


def test_text_gives_shapes_the_device_and_the_speed_of_light(read_text):
    (profile,) = read_text(DETAILS)
    blend, fold = profile.kernels
    assert (blend.name, fold.name, profile.architecture) == ("blend(float *)", "fold(float *, int)", "sm_89")
    assert (blend.launches[0][:3], blend.signals["compute_pct"]) == ((20_500, "4096x1x1", "256x1x1"), 17)


def test_the_text_of_older_releases_is_read(read_text):
    ((kernel,),) = (profile.kernels for profile in read_text(BEFORE_2022_4))
    assert (kernel.name, kernel.launches[0].duration_ns) == ("void blend<4>(float *)", 20_500)
    assert [finding.message for finding in kernel.findings] == ["This kernel is bound by memory."]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: f"Loading cuda\n---------- ----- -----\nDuration 3 s\n{text}Duration    us   9.00\ndone",
        lambda text: text.replace("==PROF== Disc", "a line of the program's\n" * 50_000 + "==PROF== Disc"),
        lambda text: "".join(f" 0: {line}" for line in text.splitlines(keepends=True)),
        lambda text: "".join(f"2026-01-02T03:04:05.678Z {line}" for line in text.splitlines(keepends=True)),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: (
            text.replace(",", "\0").replace(".", ",").replace("\0 ", ", ").replace("\0", ".").replace("8,9", "8.9")
        ),
        str.rstrip,
        lambda text: text.replace(" ", "\u00a0"),
    ],
    ids=["log", "long log", "srun", "CI", "PowerShell", "German", "trimmed", "web page"],
)
def test_text_is_found_as_logs_keep_it(read_text, change):
    assert totals(*read_text(change(DETAILS))) == (2, 24_750)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (DETAILS[: DETAILS.index("4.25") + 3], "truncated"),
        (DETAILS[: DETAILS.index("4.25") + 5], "truncated"),
        (DETAILS.replace("  fold(float *, int) (4096, 1, 1)x(256, 1, 1), Context 1, Stream 7", ""), "two durations"),
        (DETAILS.replace("Duration", "Lifetime").replace("Elapsed", "Counted"), "no durations"),
        ("== NVTX State ==\n" + (CASES / "ncu_summary.txt").read_text(), "summary by NVTX range"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_bad_text_is_refused_with_its_cause(read_text, text, cause):
    with pytest.raises(ReportError, match=cause):
        read_text(text)


@given(st.integers(0, len(DETAILS)), st.integers(0, 60), st.text(" -,.()x0\n", max_size=6))
def test_damaged_text_is_read_or_refused_but_never_crashes(start, length, noise):
    text = DETAILS[:start] + noise + DETAILS[start + length :]
    with suppress(ReportError):
        runs = exports.load_runs(CASES, text, text_layouts.read_tables(CASES, text))
        assert all(build_profiles(CASES, run, Selection())[0].kernels for run in runs)


def test_a_summarys_counts_are_of_one_launch_and_its_shapes_are_weighed_by_their_launches(read_text):
    rows = [["Process ID", "Kernel Name", "Grid Size", "Invocations", "Metric Name", "Metric Unit", "Average"]]
    for grid, launches, ns, moved in (("(1, 1, 1)", 3, 1000, 500), ("(2, 1, 1)", 1, 2000, 4500)):
        rows.append([1, "k()", grid, launches, "gpu__time_duration.sum", "ns", ns])
        rows.append([1, "k()", grid, launches, "dram__bytes.sum", "byte", moved])
    (profile,) = read_text(csv_text(rows), skip=1)
    (kernel,) = profile.kernels
    assert totals(profile) == (4, 5000)
    assert (rates(kernel)["dram"].per_s, rates(kernel)["dram"].basis) == (pytest.approx(6000 / 5e-6), "estimated")
    assert [each[1:3] for each in kernel.metrics if each.definition.name == "dram__bytes.sum"] == [(1500, None)]
    assert "were not applied" in profile.warnings[0]


@pytest.mark.parametrize(
    ("version", "report", "arguments"),
    [
        ("2026.1.0", "h800_2023.3", []),
        ("2026.1.0", "a10g_2023.1_roofline", ["--page", "raw"]),
        ("2026.1.0", "v100_2019", ["--print-summary", "per-gpu"]),
        ("2023.1", "a10g_2023.1_roofline", ["--print-details", "all"]),
        ("2023.1", "a100_2021.2", ["--print-summary", "per-kernel", "--csv"]),
    ],
)
def test_what_the_real_ncu_prints_agrees_with_its_report(corpus, real, read_text, version, report, arguments):
    (path,) = (corpus / "ncu").glob(f"{report}*")
    (printed,) = read_text(subprocess.check_output([real_ncu(version), "--import", path, *arguments]))
    whole = real(report)
    assert totals(printed) == pytest.approx(totals(whole), rel=2e-3)
    assert (len(printed.kernels), printed.failed_launches) == (len(whole.kernels), whole.failed_launches)
    if "roofline" in report:
        assert rates(printed.kernels[0])["fp32"].per_s == pytest.approx(rates(whole.kernels[0])["fp32"].per_s, rel=0.01)


def test_a_number_of_launches_is_a_number_like_any_other(read_text):
    summary = (CASES / "ncu_summary.csv").read_text()
    assert totals(*read_text(summary.replace('"10",', '"10.0",'))) == (10, 100_000)
    with pytest.raises(ReportError, match="not a number of launches"):
        read_text(summary.replace('"10",', '"2.5",'))


def table(process, ns, **more):
    return raw_csv([Launch(duration_ns=ns, process=process, **more)])


def connected(*processes):
    return "".join(f"==PROF== Connected to process {process} (/bin/app)\n" for process in processes)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (table(1, 32) + table(2, 64), [(None, 0, 32), (None, 0, 64)]),
        (table(1, 32) + table(1, 32), [(None, 0, 32)]),
        (table(1, 32) + table(2, 64, device=1), [(None, 0, 32), (None, 1, 64)]),
        (connected(1, 2) + table(1, 32) + table(2, 64), [(None, 0, 32), (None, 1, 64)]),
        (connected(1) + table(1, 32) + connected(2) + table(2, 64, device=1), [(None, 0, 32), (None, 0, 64)]),
        (
            table(1, 32) + table(2, 96, grid=(9, 1, 1)) + table(3, 64),
            [("run1", 0, 32), ("run2", 0, 96), ("run1", 0, 64)],
        ),
        (DETAILS + DETAILS.replace("20.50", "30.50"), [(None, 0, 24_750), (None, 0, 34_750)]),
    ],
    ids=["repeats", "printed twice", "two devices", "connected together", "in turn", "another size", "text"],
)
def test_appended_tables_are_repeats_ranks_or_other_variants(read_text, text, expected):
    assert [(each.workload, each.rank, totals(each)[1]) for each in read_text(text)] == expected


def test_ranks_that_only_their_devices_suggest_come_with_a_warning(read_text):
    text = table(1, 32) + table(2, 64, device=1)
    assert "taken as ranks of one run" in read_text(text)[0].warnings[0]
    assert not read_text(connected(1, 2) + text)[0].warnings


def test_an_error_or_a_lack_of_durations_costs_only_its_own_run(read_text):
    crashed = connected(2) + "==ERROR== LaunchFailed\n" + table(2, 64)
    runs = read_text(connected(1) + table(1, 32) + crashed + connected(3) + table(3, 96) + table(4, None))
    assert [run.aborted for run in runs] == [False, True, False]
    assert runs[0].warnings[0].startswith("Run 4 of this file is left out: it holds no durations")
