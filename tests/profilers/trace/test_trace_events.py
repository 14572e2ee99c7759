import json
import math

import pytest

from roofsweep.events import Label, Track
from roofsweep.profilers.trace import read
from roofsweep.profilers.trace.events import Trace
from roofsweep.selection import Selection
from tests.profilers.trace.test_trace_read import call, event, kernel, text


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trace.json"


@pytest.fixture
def events_of(path):
    def events(*written, **header):
        path.write_text(text(*written, **header))
        return read.read(path, Selection())[0].events

    return events


def of_kind(events, kind):
    return [one for one in events if one.track.kind == kind]


def test_devices_share_all_kernels_and_point_at_their_own_selected_launches(path):
    written = [kernel("k", 30, 3, device=0), kernel("other", 20, 1, device=0), kernel("k", 10, 2), kernel("k", 0, 1)]
    path.write_text(text(call(1, -1e14), *written, kernel("k", 5, 4, device=1), kernel("k", 7, 1, device=1, stream=2)))
    first, second = read.read(path, Selection(include="^k$", skip=1))
    assert first.events is second.events
    assert len(first.events) == 6
    found = [[profile.events[at] for at in profile.kernels[0].event_positions] for profile in (first, second)]
    assert [[(one.track.device, one.track.lane, one.start_ns, one.duration_ns) for one in own] for own in found] == [
        [("0", "stream 7", 10_000, 2000), ("0", "stream 7", 30_000, 3000)],
        [("1", "stream 2", 7000, 1000)],
    ]


def test_a_kernel_is_in_the_process_of_its_call_with_the_shape_that_rocm_leaves_there(events_of):
    launch = call(5, 1, "hipExtModuleLaunchKernel", tid=3, grid=[512], block=[256], **{"shared memory": 64})
    called, ran = events_of(launch, kernel(ts=4, correlation=5, device=9, stream=3) | {"pid": 9})
    assert (called.track, called.link) == (Track("call", "1", None, "thread 3"), 5)
    assert (ran.track, ran.link) == (Track("kernel", "1", "9", "stream 3"), 5)
    assert ran.label == Label("k", (("grid", "2x1x1"), ("block", "256x1x1"), ("shared memory", 64)))


def test_two_processes_in_one_file_keep_their_kernels(events_of):
    calls = [call(1, 0) | {"pid": 10}, call(2, 0) | {"pid": 20}]
    events = events_of(*calls, kernel(ts=2, correlation=2, device=1), kernel(ts=3, correlation=1, device=0))
    assert [one.track.process for one in of_kind(events, "kernel")] == ["20", "10"]


@pytest.mark.parametrize(
    ("category", "name", "args", "direction", "is_pageable"),
    [
        ("Memcpy", "Memcpy HtoD (Pageable -> Device)", {}, "host to device", True),
        ("gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", {}, "device to host", False),
        ("gpu_memcpy", "Memcpy PtoP (Device -> Device)", {}, "peer to peer", False),
        ("gpu_memcpy", "copy", {"kind": "DtoD"}, "device to device", False),
        ("gpu_memcpy", "CopyHostToDevice", {}, "host to device", False),
        ("copy", "upload", {"direction": "host to device", "pageable": True}, "host to device", True),
        ("copy", "upload", {"direction": ["sideways"]}, "other", False),
    ],
)
def test_copies(events_of, category, name, args, direction, is_pageable):
    [copy] = of_kind(events_of(kernel(), event(category, name, 3, 1.5, "stream 7", {"bytes": 8, **args})), "copy")
    assert copy.label == Label(name, (), direction, is_pageable)
    assert (copy.track, copy.duration_ns, copy.amount) == (Track("copy", "1", "0", "stream 7"), 1500, 8)


def test_a_fill_may_lack_its_size(events_of):
    [fill] = of_kind(events_of(kernel(), event("gpu_memset", "Memset (Device)", 3, 1)), "fill")
    assert fill.label.direction is None
    assert math.isnan(fill.amount)


def test_ranges_in_every_spelling(events_of):
    begin = {"ph": "B", "cat": "range", "pid": 1, "tid": 1}
    pairs = [begin | {"name": "open", "ts": 1}, begin | {"name": "pair", "ts": 2}, begin | {"ph": "E", "ts": 4}]
    others = [
        event("user_annotation", "new", 5, 1),
        event("Operator", "old", 6, 1),
        event("Operator", "aten::mm", 6, 1),
    ]
    events = events_of(kernel(ts=8), *pairs, *others, event("gpu_user_annotation", "new", 8, 2))
    found = {one.label.name: (one.start_ns, one.duration_ns) for one in of_kind(events, "range")}
    assert found == {"open": (1000, 9000), "pair": (2000, 2000), "new": (5000, 1000), "old": (6000, 1000)}
    assert [one.label.name for one in of_kind(events, "operator")] == ["aten::mm"]


def test_arguments_are_taken_by_name(events_of):
    planted = {"Call stack": "/home/PLANTED/train.py", "env": "PLANTED"}
    operator = event("cpu_op", "aten::relu", 0, 1, args={"Input Dims": [[2, 3]], "Input type": ["float"], **planted})
    others = [event(category, "x", 0, 1, args=planted) for category in ("kernel", "copy", "runtime", "range")]
    counter = {"ph": "C", "name": "c", "ts": 0, "args": planted}
    events = events_of(operator, *others, counter, event("python_function", "/home/PLANTED/train.py", 0, 1))
    assert events[0].label.arguments == (("input shapes", "[[2, 3]]"), ("input types", "['float']"))
    assert "PLANTED" not in repr(events)


def test_counters_and_allocations(events_of):
    def memory(ts, **args):
        return {"ph": "i", "name": "[memory]", "pid": 1, "ts": ts, "args": args}

    on_gpu = {"Device Type": 1, "Device Id": 0, "Total Allocated": 900}
    counter = {"ph": "C", "name": "power", "pid": 1, "ts": 1, "args": {"value": 2.5, "limit": 3}}
    events = events_of(
        kernel(device=9), counter, memory(2, Bytes=100, **on_gpu), memory(4, Bytes=-3), memory(3, Bytes=8)
    )
    assert [(one.track.device, one.track.lane, one.amount) for one in events][1:] == [
        (None, "power", 2.5),
        (None, "power limit", 3),
        ("9", "memory held", 900),
        (None, "memory held, less that at the start", 5),
        (None, "memory held, less that at the start", 8),
    ]


@pytest.mark.parametrize(
    ("ts", "base", "start_ns", "epoch_ns"),
    [
        ("1695835573023613.001", None, 1695835573023613001, 0),
        ('"1695835573023613.001"', None, 1695835573023613001, 0),
        ("1695835573023613", 1695000000000000000, 1695835573023613000, 0),
        ("8796093022207.999", 1759300074000000001, 8796093022207999, 1759300074000000001),
        ("9796093022207.001", "soon", 9796093022207001, None),
        ("-2.5", None, -2500, None),
    ],
)
def test_starts_are_exact(path, ts, base, start_ns, epoch_ns):
    path.write_text(text(kernel(ts="TS"), baseTimeNanoseconds=base).replace('"TS"', ts))
    events = read.read(path, Selection())[0].events
    assert (events[0].start_ns, events.epoch_ns) == (start_ns, epoch_ns)


@pytest.mark.parametrize(
    "starts",
    [[None], [1, None], [5, 5], [0, 1], [0, 1, 3, 7], [0, 7e9, 7e9 + 500], [1, 1e14], [1e300], [2**70], ["x"], [[1]]],
    ids=json.dumps,
)
def test_untrue_timestamps_give_durations_alone(path, starts):
    path.write_text(text(*(kernel(ts=ts, dur=100) for ts in starts)))
    [profile] = read.read(path, Selection())
    assert (profile.events, profile.kernels[0].event_positions) == (None, ())
    assert len(profile.kernels[0].launches) == len(starts)


def test_true_kernels_may_overlap(events_of):
    assert len(events_of(*(kernel(ts=at, dur=100, stream=at) for at in range(4)))) == 4
    assert len(events_of(*(kernel(ts=ts, dur=100) for ts in (0, 60, 150)))) == 3


@pytest.mark.parametrize(("ts", "dur"), [(0, 5), (None, 5), (1e15, 5), (7e9, 1e14), (7e9, -1), (7e9, None), (1e99, 1)])
def test_other_events_with_stray_times_are_left_out(events_of, ts, dur):
    others = [event(category, "x", ts, dur) for category in ("copy", "fill", "runtime", "range", "cpu_op")]
    events = events_of(*others, kernel(ts=7e9))
    assert (len(events), len(events.tracks), events.labels) == (1, 1, [Label("k")])


def test_on_the_cpu_top_level_operators_are_the_kernels(path):
    path.write_text(text(event("cpu_op", "aten::mm", 2, 3), event("cpu_op", "aten::linear", 1, 5)))
    [profile] = read.read_traces([(Trace(path, on_cpu=True), None)], Selection(), ended_well=True)
    assert [(one.track, one.label.name, one.duration_ns) for one in profile.events] == [
        (Track("operator", "1", None, "thread 1"), "aten::mm", 3000),
        (Track("kernel", "1", "cpu", "thread 1"), "aten::linear", 5000),
    ]
    assert list(profile.kernels[0].event_positions) == [1]


def test_a_run_can_be_checked_without_its_events(path):
    path.write_text(text(kernel()))
    assert len(read.read_run(path.parent, Selection())[0].events) == 1
    assert read.read_run(path.parent, Selection(), with_events=False)[0].events is None


def test_a_thread_may_be_written_with_a_point(events_of):
    [called] = of_kind(events_of(kernel(), call(1, 0, tid=3.0) | {"pid": 1.0}), "call")
    assert called.track == Track("call", "1", None, "thread 3")


def test_an_operator_of_impossible_length_hides_no_other_on_the_cpu(path):
    path.write_text(text(event("cpu_op", "aten::odd", 1, 1e308), event("cpu_op", "aten::mm", 2, 3)))
    assert list(Trace(path, on_cpu=True).durations_ns) == [0, 3000]
