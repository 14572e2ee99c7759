"""The events of rocprofv3's and legacy rocprof's files."""

import json
import math

import pytest

from roofsweep.events import Track
from roofsweep.profilers.rocprofv3 import read
from roofsweep.selection import Selection
from tests.support.rocprofv3_files import CPUS, FIRST_TIMESTAMP, FORMATS, QUEUED_NS, Recorded
from tests.support.timelines import busy_and_span, counted, of_kind

STEP = "START step\nKERNEL 100 a\nCOPY 300\nKERNEL 50 __amd_rocclr_fillBufferAligned\nKERNEL 200 a\nSTOP"
AT = FIRST_TIMESTAMP


@pytest.fixture
def real(corpus_2):
    return corpus_2 / "rocprofv3"


@pytest.mark.parametrize(
    ("name", "busy_ns", "span_ns", "lanes"),
    [
        ("csv/docs_2024-08_kernel_trace.csv", 299_425, 301_795, {f"queue {n}" for n in (1, 2, 3, 4)}),
        ("csv/llama_decode_kernel_trace.csv", 1_857_381, 180_266_420, {"stream 2"}),
        ("legacy/gunrock_results.csv", 9_025_354, 90_020_927, {"queue 0", "queue 1"}),
        ("rocpd/flydsl_gfx1250_results.db", 48_884, 1_004_685_554, {"queue 1"}),
    ],
)
def test_a_real_trace_gives_its_busy_time_and_span(real, name, busy_ns, span_ns, lanes):
    (profile,) = read.read(real / name, Selection())
    assert busy_and_span(profile) == (busy_ns, span_ns)
    assert ({track.lane for track in profile.events.tracks}, profile.events.epoch_ns) == (lanes, None)


@pytest.mark.parametrize("name", ["csv/lds_conflict_counter_collection.csv", "legacy/gunrock_results.stats.csv"])
def test_counters_and_totals_have_no_events(real, name):
    assert [profile.events for profile in read.read(real / name, Selection())] == [None]


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_events(tmp_path, kind):
    recorded = Recorded(environment={"TOKEN": "planted-4711"}).play(STEP)
    recorded.copies += [
        ("DEVICE_TO_HOST", CPUS, 0, 8, 0, AT + 2 * QUEUED_NS, AT + 2 * QUEUED_NS + 7),
        ("DEVICE_TO_DEVICE", CPUS, CPUS + 1, 8, 0, AT + 3 * QUEUED_NS, AT + 3 * QUEUED_NS + 9),
    ]
    recorded.allocations += [
        ("FREE", 0, 0xA0, 0, AT + 4),
        ("ALLOCATE", CPUS, 0xA0, 1000, AT + 1),
        ("ALLOCATE", 0, 0xB0, 9999, AT + 2),
        ("ALLOCATE", CPUS, 0xC0, 24, AT + 3),
        ("FREE", 0, 0xB0, 0, AT + 5),
    ]
    (profile,) = read.read(recorded.write(tmp_path / "node1-41", kind), Selection(include="^a$"))
    assert busy_and_span(profile) == (300, 650)
    kernels, copies = of_kind(profile, "kernel"), of_kind(profile, "copy")
    assert [event.label.name for event in kernels] == ["a", "__amd_rocclr_fillBufferAligned", "a"]
    assert (kernels[0].track, kernels[0].start_ns) == (Track("kernel", "41", "2", "queue 1"), AT + QUEUED_NS)
    assert kernels[0].label.arguments[:3] == (("grid", "65x2x1"), ("block", "64x4x1"), ("LDS", 1024))
    assert [(event.label.direction, event.duration_ns) for event in copies] == [
        ("host to device", 300),
        ("device to host", 7),
        ("peer to peer", 9),
    ]
    assert {event.track for event in copies} == {Track("copy", "41", "2", "stream 3")}
    assert math.isnan(copies[0].amount) if kind.startswith("csv") else copies[0].amount == 4096
    calls = {event.link: event.label.name for event in of_kind(profile, "call")}
    assert (len(calls), calls[kernels[0].link], calls[copies[0].link]) == (4, "hipLaunchKernel", "hipMemcpyAsync")
    (step,) = of_kind(profile, "range")
    assert (step.track, step.label.name, step.duration_ns) == (Track("range", "41", None, "thread 41"), "step", 50)
    assert [(e.track.device, e.amount) for e in of_kind(profile, "allocation")] == [("2", 1000), ("2", 1024), ("2", 24)]
    assert "planted" not in repr(profile.events)


@pytest.mark.parametrize("kind", ["rocpd", "json", "csv"])
def test_events_with_impossible_times_are_left_out(tmp_path, kind):
    recorded = Recorded().play("KERNEL 100 a")
    for start, end in ((0, AT), (-5, AT), (AT, AT - 1), (AT, 2**63 - 1), (None, AT)):
        recorded.launches.append(("b", 0, 41, 0, start, end))
        recorded.calls.append(("hipFree", 41, 99, start, end))
        recorded.ranges.append(("bad", False, 41, 98, start, end))
        recorded.copies.append(("HOST_TO_DEVICE", 0, CPUS, 8, 97, start, end))
    (profile,) = read.read(recorded.write(tmp_path / "41", kind), Selection(include="a"))
    assert [event.label.name for event in profile.events] == ["a", "hipLaunchKernel"]


@pytest.mark.parametrize("times", [(0, 50), (2**63 - 51, 2**63 - 1)])
def test_a_launch_that_counts_and_has_no_true_start_leaves_no_events(tmp_path, times):
    recorded = Recorded().play("KERNEL 100 a")
    recorded.launches.append(("a", 0, 41, 0, *times))
    (profile,) = read.read(recorded.write(tmp_path / "41"), Selection())
    assert (len(profile.kernels[0].launches), profile.kernels[0].event_positions, profile.events) == (2, (), None)


@pytest.mark.parametrize("kind", ["rocpd", "csv"])
def test_a_range_that_was_never_closed_ends_with_the_last_event(tmp_path, kind):
    recorded = Recorded().play("KERNEL 100 a")
    recorded.ranges.append(("open", False, 41, 98, AT, None))
    (profile,) = read.read(recorded.write(tmp_path / "41", kind), Selection())
    assert [(event.label.name, event.duration_ns) for event in of_kind(profile, "range")] == [("open", QUEUED_NS + 100)]


@pytest.mark.parametrize("kind", ["rocpd", "csv"])
def test_the_processes_of_a_host_share_events_and_other_hosts_do_not(tmp_path, kind):
    for rank, host, pid, now in ((0, "a", 41, AT), (0, "a", 42, AT + 1000), (1, "a", 43, AT), (2, "b", 41, AT)):
        Recorded(pid, now, host=host).play("KERNEL 100 k").write(tmp_path / str(rank) / f"{host}-{pid}", kind)
    first, second, third = read.read_run(tmp_path, Selection())
    assert first.events is second.events
    assert [len(of_kind(profile, "kernel")) for profile in (first, third)] == [3, 1]
    assert [event.track.process for event in counted(first) + counted(second)] == ["41", "42", "43"]
    assert busy_and_span(first) == (200, 1100)
    assert [profile.events for profile in read.read_run(tmp_path, Selection(), with_events=False)] == [None] * 3


def legacy(tmp_path, *arguments):
    events = [{"ph": "X", "name": "event", "args": own | {"DurationNs": "1"}} for own in arguments]
    (path := tmp_path / "results.json").write_text(json.dumps({"traceEvents": events}))
    return read.read(path, Selection())[0]


@pytest.mark.parametrize("spelt", [str, float])
def test_json_whose_numbers_were_rewritten_keeps_its_copies(tmp_path, spelt):
    recorded = Recorded(now=FIRST_TIMESTAMP - 1)
    recorded.play("KERNEL 100 a\nCOPY 300\nKERNEL 200 a")
    recorded.write(tmp_path / "p", "json")
    path = tmp_path / "p_results.json"
    path.write_text(json.dumps(json.loads(path.read_text(), parse_int=spelt)))
    (copy,) = of_kind(read.read(path, Selection())[0], "copy")
    assert (copy.label.direction, copy.duration_ns, copy.amount) == ("host to device", 300, 4096)


def test_a_legacy_trace_has_kernels_copies_and_calls_without_their_arguments(tmp_path):
    profile = legacy(
        tmp_path,
        {"Name": "hipMemcpy", "tid": "7", "args": "planted-4711", "BeginNs": "10", "EndNs": "40"},
        {"Name": "CopyHostToDevice", "dev-id": "2", "queue-id": "0", "BeginNs": "20", "EndNs": "30"},
        {"Name": "k", "dev-id": "2", "queue-id": "0", "BeginNs": "50", "EndNs": "90"},
    )
    assert sorted((e.start_ns, e.label.name, e.track.lane) for e in profile.events) == [
        (10, "hipMemcpy", "thread 7"),
        (20, "Copy host to device", "queue 0"),
        (50, "k", "queue 0"),
    ]
    assert "planted" not in repr(profile.events)


@pytest.mark.parametrize(("counters", "has_events"), [({}, True), ({"Wavefronts": "8"}, False)])
def test_a_legacy_trace_with_counters_has_no_events(tmp_path, counters, has_events):
    launch = {"KernelName": "k", "gpu-id": "2", "obj": "0x0", **counters, "BeginNs": "50", "EndNs": "90"}
    assert (legacy(tmp_path, launch).events is not None) == has_events
