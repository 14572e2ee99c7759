"""What is kept of a kernel's lines, how they are matched across an edit, and what other vendors' files give."""

import json
import sqlite3
from contextlib import closing

import pytest

import roofsweep as api
from roofsweep.analysis.kernel.places import where
from roofsweep.model import Kernel, Launch, Profile
from roofsweep.profilers.hotspots import Sampled, gather
from roofsweep.store.fill.source_text import is_users
from tests.support.commands import imported, roofsweep
from tests.support.hot_lines import sampled
from tests.support.rocprof_files import write_database
from tests.support.studies import make_study, timed

BEFORE = "load();\nshuffle(tile[x][y]);\nstore();\n"
LINES = {1: (2000, "LDG", 0), 2: (6000, "LDS IMAD", 900), 3: (2000, "STG", 0)}


def changes(folder, before, after):
    make_study(folder, {"old": [before], "new": [after]}).close()
    with api.open_study(folder) as study:
        rows = study.compare_lines("old", "new").iloc[:, 1:7].astype(object)
    return rows.where(rows.notna(), None).to_numpy().tolist()


def test_a_cold_line_with_waste_is_kept_beside_the_hottest():
    lines = {line: (1000 - line, "FFMA", 0) for line in range(1, 500)} | {700: (1, "LDS", 64)}
    found = sampled(None, lines).kernels[0].hotspots
    assert [spot.line for spot in found.spots] == [*range(1, 13), 700]
    assert found.spots[0].pct == pytest.approx(100 * 999 / 374_251, abs=1e-4)


@pytest.mark.parametrize(
    ("passes", "place"),
    [
        ([80, 10, 10], " at k.cu:1"),
        ([30, 60, 10], " at k.cu:2 and 1"),
        ([10] * 10, ""),
        ([30, *[10] * 7], ""),
        ([3], ""),
    ],
)
def test_a_place_is_named_only_if_it_holds_most_of_the_cost(passes, place):
    found = sampled(None, {line: (100, "LDS", own) for line, own in enumerate(passes, 1)}).kernels[0].hotspots
    assert where(found, "bank_conflicts") == place
    assert where(found, "uncoalesced") == where(found, "divergence") == ""


def test_namesakes_keep_as_many_folders_as_tell_them_apart():
    paths = ["/p/a/util.cuh", "/p/x/../b/util.cuh", r"C:\me\k.cu"]
    found = gather([Sampled(16 * at, 50 - at, path=path, line=1) for at, path in enumerate(paths)], 147, {}, 1)
    assert [spot.file for spot in found.spots] == ["a/util.cuh", "b/util.cuh", "k.cu"]


@pytest.mark.parametrize(
    ("text", "lines", "match"),
    [
        ("//\n\nload();\n\tshuffle( tile[x][y] );\nstore();", (3, 4, 5), "same text"),
        ("//\n\nload();\nshuffle(tile[y][x]);\nstore();", (3, 4, 5), "like instructions"),
        (None, (3, 4, 5), "like instructions"),
        (BEFORE, (1, 2, 3), "same line"),
    ],
)
def test_a_line_is_followed_across_an_edit(tmp_path, text, lines, match):
    after = dict(zip(lines, [(4000, "LDG", 0), (2000, "LDS IMAD", 0), (4000, "STG", 0)], strict=True))
    found = changes(tmp_path, sampled(text and BEFORE, LINES), sampled(text, after, 5e5))
    places = ["k.cu:2", f"k.cu:{lines[1]}", match]
    assert found == [[*places, "excess_passes", 900, 0], [*places, "time_ns", 6e5, 1e5]]


def test_waste_that_moved_to_another_line_is_not_called_gone(tmp_path):
    after = sampled(
        "load();\nstore();\nother();", {1: (2000, "LDG", 0), 2: (2000, "STG", 0), 3: (6000, "LDS IMAD", 800)}
    )
    assert changes(tmp_path, sampled(BEFORE, LINES), after) == [
        ["k.cu:2", None, None, "excess_passes", 900, None],
        [None, "k.cu:3", None, "excess_passes", None, 800],
    ]
    text = roofsweep("compare", tmp_path, "old", "new")
    assert "k.cu:2: excess shared-memory passes 900, on a line that is gone or no longer hot" in text


@pytest.mark.parametrize(("before", "after"), [((15, 85), (6, 94)), ((45, 5), (5, 45))], ids=["noise", "handful"])
def test_few_samples_show_no_change_in_time(tmp_path, before, after):
    old, new = ({line: (samples, "LDG", 0) for line, samples in enumerate(own, 1)} for own in (before, after))
    assert changes(tmp_path, sampled(BEFORE, old), sampled(BEFORE, new, 0.8e6)) == []


@pytest.mark.parametrize(
    ("path", "is_own"),
    [
        ("/home/me/cuda/gemm.cu", True),
        ("/home/me/project/include/gemm.cuh", True),
        ("/usr/src/app/k.cu", True),
        ("/usr/local/cuda-12.4/bin/../targets/x86_64-linux/include/crt/mma.hpp", False),
        ("/sw/cuda/12.2/bin/../include/sm_30_intrinsics.hpp", False),
        ("/home/me/project/cutlass/include/cutlass/arch/mma.h", False),
        ("/home/me/project/third_party/lib/k.cuh", False),
        ("/home/me/project/.venv/lib/python3.12/site-packages/triton/language/standard.py", False),
        ("/home/me/miniforge3/envs/a/include/cuda_fp16.hpp", False),
        (r"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v12.4\include\cuda_fp16.hpp", False),
    ],
)
def test_whose_a_file_is(path, is_own):
    assert is_users(path) == is_own


def test_asking_for_text_without_samples_is_warned_of(tmp_path):
    with make_study(tmp_path, {"a": [timed({"scale": 1000})]}, source_text=True) as study:
        assert "none is stored: it has no samples by line" in study.variant("a").warnings[-1]


def test_a_variant_that_was_only_timed_is_not_expected_to_have_text(tmp_path):
    variants = {"a": [timed({"scale": 1000})], "b": [sampled(BEFORE, LINES, keeps_text=True)]}
    with make_study(tmp_path, variants, source_text=True) as study:
        assert study.variant("a").warnings == study.variant("b").warnings == []


@pytest.mark.parametrize(("flags", "warnings"), [("-O3", 1), ("-O3 -lineinfo", 0), ("--generate-line-info", 0)])
def test_the_plan_warns_of_a_build_that_will_give_no_text(project, flags, warnings):
    build = f"build: nvcc {flags} -o {{build_dir}}/k\nsources: [program.sh]"
    project.write("sweep.yaml", f"profiler: ncu\n{build}\nrun: '{{build_dir}}/k'\nsource_text: true")
    assert sum("-lineinfo" in text for text in project.plan().settings.warnings) == warnings


def test_amd_s_pc_samples_give_lines(tmp_path):
    path = write_database(tmp_path / "amd.db", schema="1.3.0")
    rows = [
        ("/w/k.hip:12", "s_waitcnt vmcnt(0)", 300, 0x1A0, json.dumps({"WAITCNT": 280, "NONE": 20})),
        ("/w/k.hip:12", "v_add_f32_e32 v1, v2, v3", 50, 0x1A4, None),
        ("/w/k.hip:9", "global_load_dword v2, v[0:1], off", 40, "0x180", json.dumps([["ARBITER_NOT_WIN", 30]])),
        ("", "s_endpgm", 10, 0x200, "{"),
        ("/w/k.hip:1", "s_nop", None, None, None),
    ]
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE compute_pcsampling (kernel_uuid, source, instruction, count, offset, stall_reason)")
        db.executemany("INSERT INTO compute_pcsampling VALUES (1, ?, ?, ?, ?, ?)", rows)
    assert roofsweep(
        "query",
        imported(tmp_path / "s", path),
        "SELECT file || ':' || line AS place, pct, stall, address FROM hotspots",
        "--format",
        "csv",
    ).split()[1:] == [
        "k.hip:12,87.5,waitcnt,416",
        "k.hip:9,10.0,arbiter_not_win,384",
        ",2.5,,512",
    ]


@pytest.mark.parametrize(
    ("vendor", "location", "said"),
    [
        ("Intel", "gemm.cpp:44", "It starts at gemm.cpp:44. Advisor records"),
        ("AMD", None, "Counters and traces of AMD's"),
    ],
)
def test_other_vendors_give_what_they_hold_and_say_what_is_missing(tmp_path, vendor, location, said):
    kernel = Kernel("gemm", [Launch(1e6)], source_location=location)
    make_study(tmp_path, {"a": [Profile("advisor", [kernel], vendor=vendor)]}).close()
    with api.open_study(tmp_path) as study:
        rows = study.hotspots()
    assert rows[["file", "line"]].to_numpy().tolist() == ([["gemm.cpp", 44]] if location else [])
    assert rows.samples.isna().all()
    assert f"Hot spots N/A. {said}" in roofsweep("show", tmp_path, "--kernel", "gemm")


@pytest.mark.parametrize(
    ("path", "holder", "is_kept"),
    [
        ("/scratch/tools/include/half.hpp", "1993-2024 NVIDIA Corporation", False),
        ("/home/me/cub/block/reduce.cuh", "(c) 2011-2018, NVIDIA CORPORATION", False),
        ("/home/me/ck/tile.hpp", "(c) 2024, Advanced Micro Devices, Inc", False),
        ("/home/me/tile.cuh", "2024 A. User", True),
        ("/home/me/samples/transpose.cu", "(c) 2022, NVIDIA CORPORATION", True),
    ],
)
def test_a_vendors_header_is_known_in_any_folder(path, holder, is_kept):
    (kernel,) = sampled(f"// Copyright {holder}\nx += 1;", {2: (100, "FADD", 0)}, path=path, keeps_text=True).kernels
    assert bool(kernel.hotspots.text) == is_kept
