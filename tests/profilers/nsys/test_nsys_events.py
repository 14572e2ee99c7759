"""The events of exports, and of the table of launches that `nsys stats` prints."""

import math
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from roofsweep.events import Label, Track
from roofsweep.profilers.nsys import profiles, pruning, read
from roofsweep.profilers.nsys.export import ALLOCATIONS, CALLS, COPIES, FILLS, KERNELS, SAMPLED_METRICS, SAMPLES
from roofsweep.selection import Selection
from tests.support.nsys_exports import PID, Launch, Range, global_id, write_export
from tests.support.timelines import busy_and_span, counted, of_kind

OWN = global_id(PID)
TWO = [Launch("a", 100, start=1000), Launch("b", 50, start=2000)]
MEMORY = {
    COPIES: [
        (100, 110, 0, 7, 11, OWN, 4096, 1, 0, 2),
        (200, 220, 0, 8, 12, OWN, 512, 2, 2, 1),
        (300, 330, 0, 8, None, OWN, 64, 11, 0, 4),
    ],
    FILLS: [(400, 440, 0, 7, 13, OWN, 256)],
    ALLOCATIONS: [
        (40, OWN, 0, 0xA0, 1000, 2, 1),
        (10, OWN, 0, 0xA0, 1000, 2, 0),
        (20, OWN, 0, 0xB0, 24, 2, 0),
        (25, OWN, 0, 0xC0, 9999, 1, 0),
        (30, OWN, 0, 0xD0, 7777, 2, 1),
    ],
    SAMPLED_METRICS: [(0x100_0001, 3, "SMs Active [Throughput %]")],
    SAMPLES: [(500, 0x100_0001, 3, 85), (600, 0x100_0001, 4, 1)],
}
TRACE = """Start (us),Duration (us),CorrId,GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Bytes (MB),SrcMemKd,DstMemKd,Device,Strm,Name
3.500,0.250,4,2,1,1,64,1,1,,,,T4 (1),7,k
1.000,0.500,1,,,,,,,2.097,Pageable,Device,T4 (1),7,[CUDA memcpy HtoD]
1.600,0.100,2,,,,,,,0.000,Device,Pinned,T4 (1),7,[CUDA memcpy Device-to-Host]
1.800,0.100,5,,,,,,,0.004,Device,,T4 (1),7,[CUDA memset]
2.000,1.000,3,2,1,1,64,1,1,,,,T4 (1),9,k
"""


@pytest.fixture
def exported(tmp_path):
    def export(*rows, edit="", **more):
        with closing(sqlite3.connect(path := write_export(tmp_path / "report.sqlite", *rows, **more))) as db:
            db.executescript(edit)
        return path

    return export


@pytest.fixture
def real(corpus_2):
    return corpus_2 / "nsys"


def test_a_real_export_gives_its_busy_time_and_span(real):
    (profile,) = read.read(real / "t4_2025.3_cupy-nvtx.sqlite", Selection())
    assert busy_and_span(profile) == (1_131_742_684, 1_790_607_861)
    kinds = Counter(event.track.kind for event in profile.events)
    assert kinds == {"kernel": 3689, "copy": 89, "call": 7417, "range": 786}
    calls = {event.link: event.label.name for event in of_kind(profile, "call")}
    assert Counter(calls[event.link] for event in counted(profile)) == {
        "cudaLaunchKernel": 1994,
        "cuLaunchKernel": 1695,
    }
    assert {(event.label.direction, event.label.is_pageable) for event in of_kind(profile, "copy")} == {
        ("device to host", True)
    }
    assert profile.events.epoch_ns == 1754324972242076786


def test_the_ranks_of_a_real_export_share_its_events(real):
    first, second = read.read(real / "2gpu_2026.2_nvtx-after.sqlite", Selection())
    assert first.events is second.events
    assert {event.track for event in counted(first)} == {Track("kernel", "148", "0", "stream 7")}
    assert {event.track for event in counted(second)} == {Track("kernel", "149", "1", "stream 15")}


def test_events_hold_every_kernel_and_graph_whatever_is_selected(exported):
    launches = [Launch("a", 10), Launch("b", 20), Launch(None, 30), Launch("a", 40), Launch("a", 50, pid=PID + 1)]
    (profile,) = read.read(exported(launches), Selection(include="a", last=1))
    assert [event.label.name for event in of_kind(profile, "kernel")] == ["a", "b", "CUDA graph", "a", "a"]
    assert [(event.track.process, event.start_ns) for event in counted(profile)] == [("500", 100), ("501", 150)]
    assert dict(counted(profile)[0].label.arguments) == {
        "grid": "64x1x1",
        "block": "256x1x1",
        "registers per thread": 32,
        "shared memory": 1536,
    }


def test_a_stored_export_keeps_copies_fills_allocations_and_metrics_but_no_environment(exported):
    pruning.prune(path := exported(TWO, environment={"TOKEN": "planted-4711"}, **MEMORY))
    assert b"planted" not in path.read_bytes()
    (profile,) = read.read_run(path.parent, Selection())
    copies = of_kind(profile, "copy")
    assert [(e.label.name, e.label.is_pageable, e.track.lane, e.duration_ns, e.link, e.amount) for e in copies] == [
        ("Copy host to device", True, "stream 7", 10, 11, 4096),
        ("Copy device to host", False, "stream 8", 20, 12, 512),
        ("Migration host to device", False, "stream 8", 30, -1, 64),
    ]
    assert of_kind(profile, "fill") == [(Track("fill", "500", "0", "stream 7"), Label("Fill"), 400, 40, 13, 256)]
    assert [(e.start_ns, e.amount) for e in of_kind(profile, "allocation")] == [(10, 1000), (20, 1024), (40, 24)]
    (sample,) = of_kind(profile, "counter")
    assert (sample.track.device, sample.track.lane, sample.amount) == ("1", "SMs Active [Throughput %]", 85)


def test_an_import_reads_no_environment_into_events(exported):
    (profile,) = read.read(exported(TWO, environment={"TOKEN": "planted-4711"}), Selection())
    assert "planted" not in repr(profile.events)


def test_a_range_that_was_never_closed_ends_with_the_last_event(exported):
    ranges = [Range("open", 5, None, thread=2), Range("closed", 10, 3000, registered=True)]
    (profile,) = read.read(exported(TWO, ranges), Selection())
    assert [(e.label.name, e.track.lane, e.duration_ns) for e in of_kind(profile, "range")] == [
        ("open", "thread 2", 2995),
        ("closed", "thread 1", 2990),
    ]


@pytest.mark.parametrize("name", ["cudaMemcpyAsync_v3020", "cudaMemcpyAsync_ptsz_v7000", "cudaMemcpyAsync_v2_v11030"])
def test_a_call_has_its_plain_name(exported, name):
    edit = f"UPDATE StringIds SET value = '{name}' WHERE value = 'cudaLaunchKernel'"
    (profile,) = read.read(exported(TWO, edit=edit), Selection())
    assert of_kind(profile, "call")[0][:5] == (
        Track("call", "500", None, "thread 1"),
        Label("cudaMemcpyAsync"),
        995,
        1,
        1,
    )


@pytest.mark.parametrize("damage", ["start = 0", "start = -5", "start = NULL", "end = start - 1", f"end = {2**63 - 1}"])
def test_events_with_impossible_times_are_left_out(exported, damage):
    edit = "".join(
        f"UPDATE {table} SET {damage} WHERE rowid = 1;" for table in (KERNELS, CALLS, COPIES, FILLS, "NVTX_EVENTS")
    )
    path = exported(TWO, [Range("step", 5, 50)], edit=edit, **{table: MEMORY[table] for table in (COPIES, FILLS)})
    (profile,) = read.read(path, Selection(include="b"))
    assert sorted((e.start_ns, e.track.kind) for e in profile.events) == [
        (200, "copy"),
        (300, "copy"),
        (1995, "call"),
        (2000, "kernel"),
    ]
    assert busy_and_span(profile) == (50, 50)


def test_a_launch_that_counts_and_has_no_true_start_leaves_no_events(exported):
    (profile,) = read.read(exported([Launch("a", 100, start=0), Launch("b", 50)]), Selection())
    assert profile.events is None
    assert [(len(kernel.launches), kernel.event_positions) for kernel in profile.kernels] == [(1, ()), (1, ())]


def test_an_export_without_calls_has_its_kernels(exported):
    (profile,) = read.read(exported(TWO, edit=f"DROP TABLE {CALLS}"), Selection())
    assert (len(profile.events), busy_and_span(profile)) == (2, (150, 1050))


def test_verifying_builds_no_events(exported):
    (profile,) = profiles.from_exports({exported(TWO): 0}, Selection(), with_events=False)
    assert (len(profile.kernels), profile.events) == (2, None)


def printed(tmp_path, text):
    (path := tmp_path / "trace.csv").write_text(text)
    return read.read(path, Selection())[0]


def test_a_printed_trace_has_kernels_copies_and_fills(tmp_path):
    profile = printed(tmp_path, TRACE)
    assert busy_and_span(profile) == (1250, 1750)
    assert [(e.track.device, e.track.lane, e.link) for e in counted(profile)] == [
        ("1", "stream 9", 3),
        ("1", "stream 7", 4),
    ]
    up, down = of_kind(profile, "copy")
    assert (up.label.direction, up.label.is_pageable, up.start_ns, up.amount) == (
        "host to device",
        True,
        1000,
        2_097_000,
    )
    assert (down.label.direction, down.label.is_pageable, math.isnan(down.amount)) == ("device to host", False, True)
    assert [event.amount for event in of_kind(profile, "fill")] == [4000]


@pytest.mark.parametrize(("cell", "size"), [("2.000 MiB", 2**21), ("512 B", 512), ("1.5KB", 1500), ("3 words", None)])
def test_a_size_may_have_its_unit_in_the_cell(tmp_path, cell, size):
    up, _ = of_kind(printed(tmp_path, TRACE.replace("Bytes (MB)", "Bytes").replace("2.097", cell)), "copy")
    assert (None if math.isnan(up.amount) else up.amount) == size


def test_starts_in_milliseconds_with_three_decimals_are_fine_enough(tmp_path):
    assert busy_and_span(printed(tmp_path, TRACE.replace("Start (us)", "Start (ms)"))) == (1250, 1_500_250)


@pytest.mark.parametrize(
    "text",
    [
        TRACE.replace("Start (us)", "Start (s)"),
        TRACE.replace("Start (us)", "Other"),
        TRACE.replace("3.500", "0.000"),
        "Time (%),Total Time (ns),Instances,Name\n100.0,40,4,k\n",
    ],
    ids=["coarse", "no starts", "zero", "summary"],
)
def test_a_table_without_true_starts_has_no_events(tmp_path, text):
    profile = printed(tmp_path, text)
    assert (len(profile.kernels), profile.events) == (1, None)
