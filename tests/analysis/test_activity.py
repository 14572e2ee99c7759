"""Span, busy time and the causes of idle time, on runs whose right values can be worked out by eye."""

import pytest

from roofsweep.activity.clock import has_timestamps, run_clock
from roofsweep.activity.measuring import measure_activity
from roofsweep.analysis.activity.advice import remedies
from roofsweep.store.timelines import timelines_of, within_limit
from tests.support.activity import US, Scene, stepping
from tests.support.studies import make_study, timed


def ranks_of(profiles):
    return measure_activity(profiles, run_clock(profiles))


def activity(scene):
    (own,) = ranks_of(scene.profiles())
    assert own.idle_ns == sum(own.idle.values())
    return own


def idle_us(scene):
    return {cause: ns / US for cause, ns in activity(scene).idle.items()}


def rules(scene):
    own = activity(scene)
    return [remedy.rule for remedy in remedies(own, [own])]


def test_overlapping_kernels_are_busy_once():
    own = activity(Scene().kernel(100, 50).kernel(120, 10, stream=8).kernel(140, 30, stream=8).kernel(200, 100))
    assert (own.span_ns, own.busy_ns, own.overlap_ns, own.idle) == (200 * US, 170 * US, 20 * US, {"unknown": 30 * US})
    assert own.copy_ns is None


def test_kernels_that_do_not_count_are_neither_busy_nor_idle():
    scene = Scene().kernel(0, 500, "warm", counts=False).kernel(1000, 10).kernel(1020, 60, "flush", counts=False)
    scene.kernel(1090, 10).kernel(5000, 10, "check", counts=False).copy(600, 100, 8)
    own = activity(scene)
    assert (own.span_ns, own.busy_ns, own.uncounted_ns, own.idle_ns) == (100 * US, 20 * US, 60 * US, 20 * US)
    assert (own.copy_ns, own.copies) == (0, [])


def test_copies_have_bytes_and_a_rate_by_direction_also_outside_the_span():
    scene = Scene().kernel(1000, 10)
    scene.copy(0, 300, 3e6, is_pageable=True)
    scene.copy(400, 100, 1e6, is_pageable=True)
    scene.copy(1100, 50, float("nan"), "device to host")
    own = activity(scene)
    assert own.copy_ns == 450 * US
    assert [(c.direction, c.copies, c.bytes, c.bytes_per_s) for c in own.copies] == [
        ("host to device", 2, 4e6, 1e10),
        ("device to host", 1, None, None),
    ]
    assert rules(scene) == ["pinned_copies"]


def test_copy_calls_without_copies_mean_that_copies_were_not_recorded():
    scene = Scene().kernel(100, 10, called=90)
    assert activity(scene).copy_ns == 0
    scene.call("hipMemcpy", 0, 50)
    assert activity(scene).copy_ns is None


def first():
    return Scene().kernel(100, 100, called=90)


def test_a_short_way_to_the_next_launch_is_launch_overhead():
    assert idle_us(first().kernel(260, 10, called=250)) == {"launch": 60}


def test_a_long_pause_is_the_hosts_and_has_its_innermost_range():
    scene = first().kernel(1210, 10, called=1200)
    scene.range("step #3", 0, 2000)
    scene.range("read batch 17", 300, 800)
    scene.range("brief", 690, 20)
    scene.range("of another thread", 350, 700, thread=2)
    own = activity(scene)
    assert idle_us(scene) == {"host": 1000, "launch": 10}
    assert own.gaps == [(100 * US, 1010 * US, "host", "read batch 17")]
    assert own.places == [("read batch", "host", 1010 * US)]


@pytest.mark.parametrize(("thread", "expected"), [(1, {"synchronisation": 50, "launch": 10}), (2, {"launch": 60})])
def test_a_wait_counts_only_on_a_thread_that_launches(thread, expected):
    scene = first().kernel(260, 10, called=250)
    scene.call("cudaStreamSynchronize", 100, 110, thread=thread)
    assert idle_us(scene) == expected


@pytest.mark.parametrize(("start", "cause"), [(150, "synchronisation"), (210, "host")])
def test_freeing_memory_is_a_wait_only_while_a_kernel_runs(start, cause):
    scene = first().kernel(5010, 10, called=5000)
    scene.call("cudaFree", start, 4700)
    assert idle_us(scene) == {cause: 4800, "launch": 10}


def test_a_kernel_that_was_queued_long_ago_waits_for_something():
    assert idle_us(first().kernel(1200, 10, called=100)) == {"synchronisation": 950, "launch": 50}


def test_a_launch_call_that_loads_code_is_no_launch_overhead():
    assert idle_us(first().kernel(9210, 10, called=200, call_length=9000)) == {"host": 9010}


def test_a_blocking_copy_costs_its_call_and_the_way_back():
    scene = first().kernel(660, 10, called=650)
    scene.copy(300, 200, 8, link=scene.call("cudaMemcpy", 210, 400, link=99))
    assert idle_us(scene) == {"copies": 450, "launch": 10}


def test_a_copy_within_the_device_costs_only_its_own_time():
    scene = first().kernel(310, 10, called=300)
    scene.copy(250, 4, 8, "device to device", link=scene.call("cudaMemcpyAsync", 230, 15, link=99))
    assert idle_us(scene) == {"launch": 106, "copies": 4}


@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        (stepping(5, 20), ["graphs"]),
        (stepping(500, 1000, place="enumerate(DataLoader)"), ["input_pipeline"]),
        (stepping(500, 1000, place="XlaCompile"), ["warm_up"]),
        (stepping(500, 1000, place="plan"), ["host_work"]),
        (stepping(500, 1000, place="IO"), ["host_work"]),
        (stepping(500, 1000, steps=2), ["one_gap"]),
        (stepping(5, 20, steps=2), ["graphs"]),
        (stepping(5000, 20), []),
    ],
)
def test_advice_follows_the_cause(scene, expected):
    assert rules(scene) == expected


@pytest.mark.parametrize(
    ("pauses_ms", "place", "expected"),
    [
        ([900, 130, 50, 0.3, 0.3], "conv", [("Look at the 3 longest gaps", 100)]),
        ([900, 100, 80, 0.3, 0.3], "conv", [("Look at the longest gap", 83), ("Take host work out of the way", 17)]),
        ([900, 130, 50, 0.3], "DataLoader", [("Look at the longest gap", 83), ("Speed up the input pipeline", 17)]),
        ([2000, 700, 300, 140, 60], "conv", [("Look at the longest gap", 62), ("Take host work out of the way", 37)]),
    ],
)
def test_a_few_stalls_are_start_up_and_many_are_the_programs_rhythm(pauses_ms, place, expected):
    scene, now = first(), 200
    for pause in (round(1000 * ms) for ms in pauses_ms):
        scene.range(place, now, pause)
        scene.kernel(now + pause + 10, 100, called=now + pause)
        now += pause + 110
    (own,) = ranks_of(scene.profiles())
    assert [(one.title, round(one.gain_pct)) for one in remedies(own, [own])] == expected


def test_imbalance_leaves_out_the_collectives_that_wait():
    scene = Scene().kernel(0, 900).kernel(900, 100, "ncclDevKernel_AllReduce")
    scene.kernel(0, 300, device="1").kernel(300, 700, "ncclDevKernel_AllReduce", device="1")
    ranks = ranks_of(scene.profiles())
    assert [(own.busy_ns, own.compute_ns) for own in ranks] == [(1000 * US, 900 * US), (1000 * US, 300 * US)]
    (remedy,) = remedies(ranks[0], ranks)
    assert (remedy.rule, remedy.gain_pct) == ("balance", pytest.approx(30))


@pytest.mark.parametrize(("epoch_ns", "starts_us"), [(40 * US, [0, 140]), (10**12, [0, 0]), (None, [0, 0])])
def test_ranks_share_a_clock_only_if_their_hosts_agree(epoch_ns, starts_us):
    profiles = Scene(0).kernel(100, 500).profiles() + Scene(epoch_ns).kernel(200, 500).profiles(first_rank=1)
    found = timelines_of(profiles)
    assert [(one.events.start_ns[0] + one.offset_ns) / US for one in found] == starts_us
    assert {one.shared_clock for one in found} == {starts_us != [0, 0]}


def test_a_run_has_no_span_unless_every_rank_has_one():
    assert not has_timestamps([*first().profiles(), timed({"k": 5}, rank=1)])


def test_a_timeline_is_stored_whole(tmp_path):
    scene = stepping(5, 20)
    scene.copy(3, 2, 64.0, is_pageable=True)
    study = make_study(tmp_path, {"a": [scene.profiles()]})
    (kept,) = study.timelines(study.runs("a")[0])
    assert repr(list(kept.events)) == repr(list(scene.events))
    assert (kept.kernels, kept.offset_ns, kept.window_ns) == ({"k": [2, 5, 8, 11]}, -30 * US, None)


def test_beyond_the_limit_a_window_is_kept():
    scene = stepping(5, 20, steps=100)
    scene.range("all", 0, 10_000)
    (kept,) = within_limit(timelines_of(scene.profiles()), most=30)
    assert (kept.recorded, len(kept.events), kept.window_ns) == (301, 31, (0, 350 * US))
    assert [kept.events[at].start_ns for at in kept.kernels["k"]] == [(30 + 35 * step) * US for step in range(10)]
