"""The tables of `nsys stats`: as the real program prints them, and as logs and spreadsheets leave them."""

import gzip
import shutil
import subprocess

import pytest

from roofsweep.errors import ReportError
from roofsweep.model import Launch
from roofsweep.profilers.nsys import read
from roofsweep.profilers.nsys.collect import beside
from roofsweep.selection import Selection
from tests.support.needs import NCU_VERSIONS, ROOT, real_ncu

CSV = (ROOT / "tests" / "cases" / "nsys_kern_sum.csv").read_text()
TEXT = (ROOT / "tests" / "cases" / "nsys_stats.txt").read_text()
BLEND = {"blend(float *)": [(40_000, 4)]}
BOTH = BLEND | {"fold(float *, int)": [(10_000, 2)]}
CALLS = """
 Time (%)  Total Time (ns)  Num Calls     Name
 --------  ---------------  ---------  ----------
    100.0          999,000          1  cudaMalloc

"""
OLD = """CUDA Kernel Statistics (nanoseconds)

Time(%)  Total Time   Instances  Average  Name
-------  ----------  ----------  -------  --------------
  100.0       40000           4  10000.0  blend(float *)

Time(%)  Total Time  Operations  Average  Name
-------  ----------  ----------  -------  ------------------
  100.0       77777           1  77777.0  [CUDA memcpy HtoD]
"""
TRACE = """Start (ns),Duration (ns),CorrId,GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Reg/Trd,Device,Name
300,30,4,2,1,1,64,1,1,16,T4 (0),"k<(int)1, (bool)0>()"
100,99,1,None,None,None,None,None,None,None,T4 (0),[CUDA memcpy HtoD]
200,20,2,8,2,1,64,1,1,16,T4 (0),"k<(int)1, (bool)0>()"
250,50,3,1,1,1,32,1,1,16,A100 (1),other
"""


@pytest.fixture
def profiles_of(tmp_path):
    def profiles(content, **selection):
        data = content.encode() if isinstance(content, str) else content
        (path := tmp_path / "slurm-1.out").write_bytes(data)
        assert read.recognise(path, data[: 2**20])
        return read.read(path, Selection(**selection))

    return profiles


def totals(profile):
    return {kernel.name: [(one.duration_ns, one.launches) for one in kernel.launches] for kernel in profile.kernels}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (CSV, BOTH),
        (f"Processing [a.sqlite] with [sum.py]...\n{CSV}\nTime (%),Total Time (ns),Num Calls,Name\n100,5,1,f\n", BOTH),
        (CSV.replace("\n20.0", "\nsrun: step 1 is done\n20.0"), BOTH),
        (CSV.replace(",", ";").replace(".", ",").replace("*; int", "*, int").encode("utf-16"), BOTH),
        ("Time (%),Total Time (ms),Instances,Name\n100.0,0.040,4,blend(float *)\n", BLEND),
        (TEXT, BLEND),
        (OLD, BLEND),
        (TEXT.translate(str.maketrans(",.", ".,")), BLEND),
        ("".join(f"3: {line}\r\n" for line in (CALLS + TEXT + CALLS).splitlines()), BLEND),
        (TEXT.replace("\n    100.0     ", "\n\x1b[32m100.0").replace(" ", "\u00a0"), BLEND),
        ("epoch 1, loss 2\n" * 200_000 + CALLS + TEXT + "\n   12.5 seconds in all\n", BLEND),
        (gzip.compress(TEXT.encode()), BLEND),
    ],
    ids=["csv", "among", "stray", "sheet", "ms", "text", "2020", "german", "labelled", "pasted", "long log", "gzip"],
)
def test_a_summary_gives_totals(profiles_of, content, expected):
    (profile,) = profiles_of(content)
    assert (totals(profile), profile.warnings) == (expected, [])


def test_a_trace_gives_each_devices_launches_without_copies(profiles_of):
    first, second = profiles_of(CSV + TRACE)
    assert first.kernels[0].name == "k<1, 0>()"
    assert [kernel.launches for kernel in first.kernels] == [
        [Launch(20, "8x2x1", "64x1x1"), Launch(30, "2x1x1", "64x1x1")]
    ]
    assert (first.device, second.device, second.rank, totals(second)) == ("T4", "A100", 1, {"other": [(50, 1)]})
    assert [totals(profile) for profile in profiles_of(TRACE, skip=1)] == [{"k<1, 0>()": [(30, 1)]}]


def test_several_runs_in_a_log_are_never_added(profiles_of):
    first, second = profiles_of(f"{TEXT}\n{TEXT.replace('40,000', '20,000')}")
    assert [(one.workload, *totals(one)["blend(float *)"]) for one in (first, second)] == [
        ("table1", (40_000, 4)),
        ("table2", (20_000, 4)),
    ]


def test_what_a_summary_cannot_give_is_said(profiles_of):
    (profile,) = profiles_of(CSV.rpartition("20.0,")[0])
    assert (profile.aborted, "only 80% of the time" in profile.warnings[0]) == (True, True)
    (profile,) = profiles_of(TEXT.replace("float *)", "float …"), skip=1)
    assert ["cut long names" in profile.warnings[0], "`skip`" in profile.warnings[1]] == [True, True]
    with pytest.raises(ReportError, match="records no ranges"):
        profiles_of(CSV, range="step")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV[:-8], "line 3 does not fit"),
        (CSV[:-50], "line 3 does not fit"),
        (TEXT.rstrip()[:-60], "line 5 does not fit"),
        (CSV.replace("40000", "4e"), "'4e' in line 2 is not a number"),
        (CSV.replace("Time (ns)", "Time (ticks)"), "'ticks', an unknown unit"),
        (CSV + ",50000,6,,,,,,\n", "line 4 has no name. If it is a row of totals"),
        (CALLS, "without a table of kernels"),
        ("SKIPPED: a.sqlite does not contain CUDA kernel data.", "recorded no kernel"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(profiles_of, content, message):
    with pytest.raises(ReportError, match=message):
        profiles_of(content)


@pytest.mark.parametrize("version", NCU_VERSIONS)
def test_what_the_real_nsys_prints_of_a_real_export_gives_its_launches_and_time(corpus_2, tmp_path, version):
    source = corpus_2 / "nsys" / "rtx4070_2026.1_jax-nvtx.sqlite"
    shutil.copyfile(source, tmp_path / "a.sqlite")
    forms = {"gpu_trace": ("csv", "column"), "gpu_kern_sum": ("table",), "gpu_kern_gb_sum": ("column",)}
    asked = [(f"cuda_{name}", form) for name, own in (forms | {"gpu_sum": ("tsv",)}).items() for form in own]
    options = [word for at, (name, form) in enumerate(asked) for word in ("-r", name, "-f", form, "-o", f"out{at}")]
    subprocess.run([beside(real_ncu(version)), "stats", "-q", *options, "a.sqlite"], cwd=tmp_path, check=True)
    printed = sorted(tmp_path.glob("out*"))
    assert len(printed) == len(asked)
    for path in printed:
        (profile,) = read.read(path, Selection())
        launches = [launch for kernel in profile.kernels for launch in kernel.launches]
        found = sum(launch.launches for launch in launches), sum(launch.duration_ns for launch in launches)
        assert (found, profile.aborted) == ((94, 50_478_769), False), path.name
