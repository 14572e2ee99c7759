import gzip
import json
import random
import time
import tracemalloc
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roofsweep.errors import ReportError
from roofsweep.model import Launch
from roofsweep.profilers.trace import read, stream
from roofsweep.selection import Selection
from tests.profilers.trace.damage import damaged


def event(cat, name, ts, dur, tid=1, args=()):
    return {"ph": "X", "cat": cat, "name": name, "pid": 1, "tid": tid, "ts": ts, "dur": dur, "args": dict(args)}


def kernel(name="k", ts=0, dur=2, **args):
    return event("kernel", name, ts, dur, 7, {key.replace("_", " "): value for key, value in args.items()})


def call(correlation, ts, name="cudaLaunchKernel", tid=1, **args):
    return event("cuda_runtime", name, ts, 1, tid, {"correlation": correlation, **args})


def multiply(names, operator="aten::mm", dims=([10, 20], [20, 30]), kind="float", **args):
    """One call of the operator, whose kernels each take a microsecond."""
    shapes = {"Input Dims": list(dims), "Input type": [kind] * len(dims), **args}
    launches = [[call(at, at + 1), kernel(name, at, 1, correlation=at)] for at, name in enumerate(names)]
    return [event("cpu_op", operator, 0, 50, args=shapes), *(one for pair in launches for one in pair)]


def text(*events, **header):
    return json.dumps({"traceEvents": events, **header})


@pytest.fixture
def profiles_of(tmp_path):
    def profiles(content, **selection):
        path = tmp_path / "file"
        content = text(*content) if isinstance(content, list) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        found = read.read(path, Selection(**selection))
        assert read.recognise(path, path.read_bytes())
        return found

    return profiles


def test_kernels_alone_count_in_launch_order(profiles_of):
    others = [event(cat, "other", 0, 9) for cat in ("gpu_memcpy", "gpu_user_annotation", "cuda_sync", None)]
    events = [
        kernel(ts=9, dur=0),
        kernel(ts=5, dur=1, grid=[4, 2, 1], block=[32]),
        kernel(ts=1, dur=7),
        kernel(dur=None),
    ]
    [profile] = profiles_of(events + others, skip=1)
    assert [(one.name, one.launches) for one in profile.kernels] == [
        ("k", [Launch(1000, "4x2x1", "32x1x1"), Launch(0)])
    ]
    assert (profile.mode, profile.failed_launches) == ("timing", 1)
    assert "shorter than the timer's step" in profile.warnings[0]


@pytest.mark.parametrize(("durations", "step"), [([2, 3.0], 1000), ([2, 0.3], 100), ([2, 3.136], 1)])
def test_the_timers_step_is_taken_from_the_durations(profiles_of, durations, step):
    assert profiles_of([kernel(dur=dur) for dur in durations])[0].resolution_ns == step


def test_every_spelling_of_a_trace_reads_alike(profiles_of):
    events = [kernel("größe"), kernel(dur=3.5)]
    whole = json.dumps({"traceEvents": events}, indent=1, ensure_ascii=False)
    forms = [json.dumps(events), json.dumps(events)[:-1] + ",]", whole.encode("utf-8-sig"), whole.encode("utf-16")]
    forms += [gzip.compress(whole.encode()), whole.replace("3.5", '"3.5"'), whole.replace('"kernel"', '"gpu, Kernel"')]
    assert [profiles_of(form) for form in forms] == [profiles_of(events)] * len(forms)
    [unclosed] = profiles_of(json.dumps(events)[:-1] + ",\n")
    assert (len(unclosed.kernels), "not closed" in unclosed.warnings[0]) == (2, True)


def test_odd_bytes_in_a_name_do_not_cost_the_trace(profiles_of):
    [profile] = profiles_of(text(kernel("NAME")).encode().replace(b"NAME", b"a\t\xff\\ud800"))
    assert profile.kernels[0].name == "a\t\ufffd?"


def test_a_trace_names_its_device_in_either_way(profiles_of):
    [listed] = profiles_of(text(kernel(device=9), deviceProperties=[{"id": 0, "name": "AMD X", "numSms": 8}]))
    [bare] = profiles_of(json.dumps([{"ph": "M", "name": "device_name", "args": {"name": "Mine"}}, kernel()]))
    assert (listed.device, listed.vendor, listed.kernels[0].signals) == ("AMD X", "AMD", {"compute_units": 8})
    assert (bare.device, bare.vendor) == ("Mine", None)


def test_each_device_is_a_profile(profiles_of):
    devices = [{"id": 0, "name": "A"}, {"id": 1, "name": "B"}]
    content = text(kernel("b", device=1), kernel("a", device=0), deviceProperties=devices, distributedInfo={"rank": 4})
    assert [(one.device, one.rank) for one in profiles_of(content)] == [("A", 0), ("B", 1)]
    assert [(one.device, one.rank) for one in profiles_of(content, include="b")] == [("B", 4)]


def test_a_kernel_belongs_to_the_innermost_operator_around_its_call(profiles_of):
    operators = [
        event("cpu_op", "inner", 10, 5, args={"External id": 2}),
        event("cpu_op", "outer", 10, 30, args={"External id": 5}),
        event("cpu_op", "other thread", 11, 50, tid=2),
    ]
    calls = [call(1, 12), call(2, 15), call(3, 45)]
    kernels = [kernel(f"k{at}", at, correlation=at, External_id=at) for at in (1, 2, 3, 5)]
    [profile] = profiles_of([*kernels, kernel("by id", 9, correlation=8, External_id=5), *calls, *operators])
    assert [one.operator for one in profile.kernels] == ["inner", "outer", None, None, "outer"]


def test_amd_launch_shapes_come_from_the_call_and_count_blocks(profiles_of):
    calls = [
        call(1, 0, "hipExtModuleLaunchKernel", grid=[1024, 2, 1], block=[256, 1, 1]),
        call(2, 0, "hipLaunchKernel"),
    ]
    [profile] = profiles_of([*calls, kernel(correlation=1), kernel(correlation=2, grid=[1024], block=[256])])
    assert [launch.grid for launch in profile.kernels[0].launches] == ["4x2x1", "1024x1x1"]


def test_occupancy_is_weighted_by_time_and_zero_is_unknown(profiles_of):
    launches = [(1, 10, 32), (3, 50, 32), (9, 0, 80)]
    events = [kernel(dur=dur, registers_per_thread=n, **{"est. achieved occupancy %": pct}) for dur, pct, n in launches]
    [found] = profiles_of(events)[0].kernels
    assert found.signals == {"registers": 48, "occupancy_pct": 40}
    assert found.metrics[0][1:5] == (48, 32, 80, 32)


@pytest.mark.parametrize(
    ("events", "work"),
    [
        (multiply(["sgemm"]), {"fp32": 12000, "dram": 4400}),
        (
            multiply(["copy", "sgemm", "splitKreduce_kernel"], "aten::addmm", ([30], [10, 20], [20, 30], [])),
            {"fp32": 12000, "dram": 4520},
        ),
        (
            multiply(["Cijk_Ailk_HHS_MT64x64_MI16x16"], "aten::bmm", ([2, 10, 20], [2, 20, 30]), "c10::Half"),
            {"matrix_fp16": 24000, "dram": 4400},
        ),
        (
            multiply(
                ["sgemm"], "aten::bmm", ([2, 10, 20], [2, 20, 30]), **{"Input Strides": [[200, 20, 1], [0, 30, 1]]}
            ),
            {"fp32": 24000, "dram": 6400},
        ),
        (multiply(["cutlass_80_tensorop_s1688gemm"]), {"matrix_tf32": 12000, "dram": 4400}),
        (multiply(["sm80_xmma_gemm_f32f32_f32_nn_ffma"]), {"fp32": 12000, "dram": 4400}),
        (multiply(["gemv2T"], "aten::mv", ([10, 20], [20]), "c10::BFloat16"), {"flop": 400, "dram": 460}),
        (multiply(["sgemm_a", "sgemm_b"]), {}),
        (multiply(["sgemm"], dims=([10, 20], [21, 30])), {}),
        (multiply(["sgemm"], kind="c10::complex<float>"), {}),
        ([*multiply(["sgemm"]), kernel("sgemm", dur=5)], {"fp32": 12000, "dram": 4400}),
    ],
)
def test_matrix_multiplies_get_modelled_work_where_it_is_clear(profiles_of, events, work):
    rates = [rate for one in profiles_of(events)[0].kernels for rate in one.rates]
    assert ({rate.quantity: rate.per_s * 1e-6 for rate in rates}, len(rates)) == (pytest.approx(work), len(work))
    assert {rate.basis for rate in rates} <= {"modelled"}


def test_launches_without_shapes_leave_the_rate_of_those_with_them(profiles_of):
    shapes = {"Input Dims": [[10, 20], [20, 30]], "Input type": ["float"] * 2}
    operators = [event("cpu_op", "aten::mm", 10 * at, 5, args=shapes) for at in range(168)]
    calls = [call(at, 10 * at + 1) for at in range(241)]
    kernels = [kernel("sgemm", at + 1, 2 if at < 168 else 9, correlation=at) for at in range(241)]
    [profile] = profiles_of(operators + calls + kernels)
    work, _ = profile.kernels[0].rates
    assert (work.quantity, work.per_s) == ("fp32", pytest.approx(12000 / 2e-6))
    assert "168 of its 241 launches" in work.note
    assert "record_shapes" not in profile.hints["roofline"]
    assert "record_shapes" in profiles_of(kernels)[0].hints["roofline"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n", "the file is empty"),
        (random.Random(1).randbytes(2000), "not JSON"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "Git LFS pointer"),
        (gzip.compress(text(kernel()).encode())[:-9], "cut short"),
        (gzip.compress(text(kernel()).encode())[:-8] + bytes(8), "gzip data is damaged"),
        ('{"traceEvents": [\n{"ph": "X"}\n{"ph": "X"}]}', "line 3 is not valid JSON"),
        ('{"traceEvents": [' + "[" * 100_000, "nested too deeply"),
        ('{"events": []}', "no `traceEvents` list"),
        (text(), "no kernel launches"),
        (text(event("cpu_op", "aten::mm", 0, 1)), "no kernel launches"),
        (text(kernel(dur=None), kernel(dur=-1)), "none of its 2 kernel launches has a duration"),
        (text(kernel(dur=0)), "none of its 1 kernel launches has a duration"),
        (text(kernel(ts=5, dur=0)), "every duration in it is zero"),
        (text(kernel(name=None)), 'has no "name"'),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_bad_input_is_refused_for_its_cause(profiles_of, content, cause):
    with pytest.raises(ReportError, match=f"file: .*{cause}"):
        profiles_of(content)


def test_a_trace_cut_anywhere_is_called_cut_short(profiles_of):
    whole = text(kernel("é", dur=1.5e-1, queued=None, flag=True), schemaVersion=10)
    for length in range(1, len(whole)):
        with pytest.raises(ReportError, match="cut short"):
            profiles_of(whole[:length])


@pytest.mark.parametrize(
    "head", [b"", b"[1, 2]", b'{"rooflineData": {}}', b"\x1f\x8bjunk", b"SQLite format 3\0", b'see "traceEvents": [']
)
def test_other_files_are_not_claimed(tmp_path, head):
    assert not read.recognise(tmp_path / "file", head)


def test_a_gzip_bomb_is_refused_quickly(profiles_of):
    bomb = gzip.compress(b'{"traceEvents": [') + gzip.compress(b"{}," * 2**20) * 3000
    started = time.process_time()
    with pytest.raises(ReportError, match="unpacks to over 256 MB"):
        profiles_of(bomb)
    assert time.process_time() - started < 2


def test_a_long_trace_is_never_held_whole(tmp_path):
    path = tmp_path / "long.json"
    path.write_text(text(kernel(), *[event("python_function", "f" * 4000, 0, 1)] * 8000))
    tracemalloc.start()
    read.read(path, Selection())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 3


# NaN and Infinity are not JSON, and are read as missing.
NUMBERS = st.integers() | st.floats(allow_nan=False, allow_infinity=False)
SCALARS = st.none() | st.booleans() | NUMBERS | st.text(max_size=90)
OBJECTS = st.dictionaries(st.text(max_size=5), SCALARS | st.lists(SCALARS, max_size=3), max_size=3)


@given(st.lists(OBJECTS, max_size=4), OBJECTS, st.integers(1, 80), st.sampled_from([None, 2]))
def test_streaming_equals_loading_wherever_the_chunks_end(tmp_path_factory, events, header, chunk, indent):
    path = tmp_path_factory.getbasetemp() / "streamed.json"
    path.write_text(json.dumps({"traceEvents": events, **header}, indent=indent))
    trace = stream.TraceFile(path)
    with patch.object(stream, "CHUNK", chunk):
        assert (list(trace.events()), trace.header) == (events, header)


WHOLE = {
    "deviceProperties": [{"id": 0, "name": "NVIDIA X", "numSms": 2, "computeMajor": 8}],
    "distributedInfo": {"rank": 1},
    "traceEvents": [
        *multiply(["sgemm"], **{"Input Strides": [[20, 1], [30, 1]]}),
        kernel(grid=[2], block=[8], device=0),
    ],
}


@settings(max_examples=400)
@given(data=damaged(WHOLE))
def test_a_damaged_trace_is_read_or_refused(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "damaged-trace.json"
    path.write_text(json.dumps(data))
    try:
        profiles = read.read(path, Selection())
    except ReportError:
        return
    for one in (one for profile in profiles for one in profile.kernels):
        assert all(0 <= launch.duration_ns < float("inf") for launch in one.launches)
        assert all(0 < rate.per_s < float("inf") for rate in one.rates)


@pytest.mark.parametrize(
    ("name", "device", "launches", "microseconds", "step", "modelled"),
    [
        ("alexnet_a100_2023", "NVIDIA A100-PG509-200", 79, 10692, 1000, 0),
        ("bert_small_h100", "NVIDIA H100 80GB HBM3", 60, 307.197, 1, 4),
        ("gpu_only_mi210", "AMD Instinct MI210", 562, 5343.422, 1, 0),
        ("graph_decode_mi300x", "AMD Instinct MI300X", 555, 9765.437, 1, 0),
        ("resnet50_v100_before_workers0", "Tesla V100-DGXS-32GB", 8772, 591532, 1000, 3),
        ("resnet50_v100_after_workers4", "Tesla V100-DGXS-32GB", 8868, 594868, 1000, 3),
    ],
)
def test_real_traces(corpus, name, device, launches, microseconds, step, modelled):
    path = corpus / f"trace/kineto/{name}.json.gz"
    assert read.recognise(path, path.read_bytes()[: 1 << 20])
    [profile] = read.read(path, Selection())
    durations = [launch.duration_ns for one in profile.kernels for launch in one.launches]
    assert (profile.device, len(durations), profile.resolution_ns) == (device, launches, step)
    assert sum(durations) == round(microseconds * 1000)
    assert sum(bool(one.rates) for one in profile.kernels) == modelled


def test_real_operators_and_work(corpus):
    [alexnet] = read.read(corpus / "trace/kineto/alexnet_a100_2023.json.gz", Selection("sgemm"))
    assert [one.operator for one in alexnet.kernels] == ["aten::addmm"]
    [bert] = read.read(corpus / "trace/kineto/bert_small_h100.json.gz", Selection("bf16_256x128"))
    [[launch], [rate, _]] = bert.kernels[0].launches, bert.kernels[0].rates
    assert (rate.quantity, rate.per_s * launch.duration_ns / 1e9) == (
        "matrix_bf16",
        pytest.approx(2 * 141 * 512 * 30522),
    )


def test_quoted_numbers_and_a_launch_without_a_device_change_nothing(profiles_of):
    [plain] = profiles_of(json.dumps(WHOLE))
    [quoted] = profiles_of(json.dumps(json.loads(json.dumps(WHOLE), parse_int=str)))
    assert (quoted.kernels, quoted.rank, len(plain.kernels)) == (plain.kernels, 1, 2)
