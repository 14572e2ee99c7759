"""From an export's tables to events. Standard library only."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache, partial
from itertools import accumulate, compress

from roofsweep.events import CopyDirection, Events, Kind, Label, Track
from roofsweep.model import spell_shape
from roofsweep.profilers.ncu.names import kernel_name
from roofsweep.profilers.nsys.export import (
    ALLOCATIONS,
    COPIES,
    FILLS,
    GRAPHS,
    SAMPLED_METRICS,
    SAMPLES,
    Export,
    Launches,
    Setup,
    pid_of,
    tid_of,
)
from roofsweep.profilers.timestamps import UNPLACED, is_true, last_end
from roofsweep.profilers.transfers import FILL, Allocation, add_allocations, bytes_of, copy_label, link_of

# By ENUM_CUDA_MEMCPY_OPER. CUDA arrays are on the device, and 11 to 13 are migrations of unified memory.
_DIRECTIONS: dict[int, CopyDirection] = {
    **dict.fromkeys((1, 3, 11), "host to device"),
    **dict.fromkeys((2, 4, 12), "device to host"),
    **dict.fromkeys((5, 6, 7, 8), "device to device"),
    9: "host to host",
    **dict.fromkeys((10, 13), "peer to peer"),
}
_COPY_KINDS = {ends: kind for kind, ends in enumerate(("HD", "DH", "HA", "AH", "AA", "AD", "DA", "DD", "HH", "PP"), 1)}
_MIGRATIONS = (11, 12, 13)
# By ENUM_CUDA_MEM_KIND.
_MEMORIES = {0: "pageable", 1: "pinned", 2: "device", 3: "array", 4: "managed", 5: "device", 6: "managed"}
_HOST_MEMORIES = (0, 1)
_ALLOCATION = 0
# As in cudaMemcpyAsync_ptsz_v7000 and cuMemcpyHtoD_v2.
_SUFFIXES = re.compile(r"(?:_v\d+|_ptsz|_ptds)+$")
_ON_DEVICE = ("start", "end", "globalPid", "deviceId", "streamId", "correlationId")


def owner_of(export: Export, process: int | None, device: int | None) -> tuple[str, str]:
    """A track's process and device. The host's number for a device is the same in every process."""
    return str(pid_of(process)), str(export.gpu_of(process, device) or 0)


def stream_lane(stream: int | None) -> str:
    return "stream" if stream is None else f"stream {stream}"


@lru_cache(maxsize=256)
def printed(name: str, source: str | None, target: str | None) -> tuple[Kind, Label] | None:
    """What a row of `nsys stats` without a grid is. Releases write `[CUDA memcpy Host-to-Device]` or `HtoD`."""
    if "memset" in name:
        return "fill", FILL
    if "memcpy" not in name:
        return None
    ends = re.search(r"\b([HDAP])\w*?-?to-?([HDAP])", name)
    direction = _DIRECTIONS.get(_COPY_KINDS.get(ends[1] + ends[2], 0) if ends else 0, "other")
    memories = (own if (own := str(memory).lower()) in _MEMORIES.values() else None for memory in (source, target))
    if (is_migration := "Unified" in name) and direction == "device to device":
        direction = "peer to peer"
    return "copy", copy_label(direction, *memories, is_migration=is_migration)


def add_launches(events: Events, process: str, device: str, launches: Launches) -> Sequence[int]:
    """Returns the position of each."""
    tracks = [events.track_number(Track("kernel", process, device, stream_lane(own.stream))) for own in launches.setups]
    labels = [events.label_number(_kernel_label(setup)) for setup in launches.setups]
    first, starts_ns = len(events), launches.starts_ns
    kept = partial(compress, selectors=starts_ns)
    durations_ns = map(round, kept(launches.durations_ns))
    _extend(events, tracks, labels, list(kept(launches.setup_of)), kept(starts_ns), durations_ns, kept(launches.calls))
    if len(events) - first == len(starts_ns):
        return range(first, len(events))
    counts = accumulate(map(bool, starts_ns))
    return [first + count - 1 if start else UNPLACED for start, count in zip(starts_ns, counts, strict=True)]


def add_the_rest(events: Events, export: Export) -> None:
    """Everything but the kernels, which are added as each process is read."""
    _add_device_work(events, export)
    _add_calls(events, export)
    _add_allocations(events, export)
    _add_samples(events, export)
    _add_ranges(events, export)
    for (epoch_ns,) in export.rows("TARGET_INFO_SESSION_START_TIME", ["utcEpochNs"]):
        if is_true(epoch_ns, epoch_ns) and events:
            # `nsys export --ts-normalize` has added it already.
            events.epoch_ns = 0 if events.start_ns[0] >= epoch_ns else epoch_ns


def _kernel_label(setup: Setup) -> Label:
    named = {
        "grid": spell_shape(setup.grid),
        "block": spell_shape(setup.block),
        "registers per thread": setup.registers,
        "shared memory": setup.shared_bytes,
    }
    return Label(kernel_name(setup.name), tuple((name, value) for name, value in named.items() if value is not None))


def _extend(
    events: Events,
    tracks: Sequence[int],
    labels: Sequence[int],
    kind_of: Sequence[int],
    starts_ns: Iterable[int],
    durations_ns: Iterable[int],
    links: Iterable[int],
) -> None:
    """`kind_of` has each event's position in `tracks` and `labels`."""
    events.track.extend(map(tracks.__getitem__, kind_of))
    events.label.extend(map(labels.__getitem__, kind_of))
    events.start_ns.extend(starts_ns)
    events.duration_ns.extend(durations_ns)
    events.link.extend(links)
    events.amount.extend(array("d", [math.nan]) * len(kind_of))


def _add_calls(events: Events, export: Export) -> None:
    kinds, *columns = export.calls
    if -1 in export.calls.durations_ns:
        timed = [ns >= 0 for ns in export.calls.durations_ns]
        columns = [array(column.typecode, compress(column, timed)) for column in columns]
    tracks = [events.track_number(Track("call", *_on_host(thread))) for thread, _ in kinds]
    labels = [events.label_number(Label(_SUFFIXES.sub("", name))) for _, name in kinds]
    _extend(events, tracks, labels, *columns)
    # Nothing reads them after this, and an export lives on until the next collection of garbage.
    del export.calls


def _add_device_work(events: Events, export: Export) -> None:
    @cache
    def place(process: int | None, device: int | None, stream: int | None) -> tuple[str, str, str]:
        return *owner_of(export, process, device), stream_lane(stream)

    @cache
    def copy(kind: int, source: int, target: int) -> Label:
        memories = _MEMORIES.get(source), _MEMORIES.get(target)
        return copy_label(_DIRECTIONS.get(kind, "other"), *memories, is_migration=kind in _MIGRATIONS)

    copies = export.rows(COPIES, (*_ON_DEVICE, "bytes", "copyKind", "srcKind", "dstKind"))
    for start, end, process, device, stream, call, size, *kinds in copies:
        if is_true(start, end):
            track = Track("copy", *place(process, device, stream))
            events.add(track, copy(*kinds), start, end - start, link_of(call), bytes_of(size))
    for start, end, process, device, stream, call, size in export.rows(FILLS, (*_ON_DEVICE, "bytes")):
        if is_true(start, end):
            track = Track("fill", *place(process, device, stream))
            events.add(track, FILL, start, end - start, link_of(call), bytes_of(size))
    for start, end, process, device, stream, call, graph in export.rows(GRAPHS, (*_ON_DEVICE, "graphId")):
        if is_true(start, end):
            label = Label("CUDA graph", (("graph", graph),) if isinstance(graph, int) else ())
            events.add(Track("kernel", *place(process, device, stream)), label, start, end - start, link_of(call))


def _add_allocations(events: Events, export: Export) -> None:
    columns = ("start", "globalPid", "deviceId", "correlationId", "address", "bytes", "memKind", "memoryOperationType")
    owner = cache(partial(owner_of, export))
    by_process: dict[str, list[Allocation]] = defaultdict(list)
    for start, process, device, call, address, size, memory, operation in export.rows(ALLOCATIONS, columns):
        if memory not in _HOST_MEMORIES:
            pid, gpu = owner(process, device)
            by_process[pid].append(Allocation(start, gpu, address, size, operation != _ALLOCATION, call))
    for pid, allocations in by_process.items():
        add_allocations(events, pid, allocations)


def _add_samples(events: Events, export: Export) -> None:
    """GPU metrics belong to a device, which the low byte of `typeId` numbers, and to no process."""
    metrics = {
        (source, metric): (Track("counter", "", str(source & 0xFF), str(name)), Label(str(name)))
        for source, metric, name in export.rows(SAMPLED_METRICS, ("typeId", "metricId", "metricName"))
        if isinstance(source, int) and name
    }
    for time, source, metric, value in export.rows(SAMPLES, ("timestamp", "typeId", "metricId", "value")):
        if is_true(time, time) and (source, metric) in metrics and isinstance(value, int | float):
            events.add(*metrics[source, metric], time, 0, amount=value)


def _add_ranges(events: Events, export: Export) -> None:
    last = None
    for name, start, end, thread, _ in sorted(export.named_ranges, key=lambda named: named.end is None):
        if end is None:
            last = last or last_end(events)
        if is_true(start, until := last if end is None else end):
            events.add(Track("range", *_on_host(thread)), Label(name), start, (until or 0) - start)


@cache
def _on_host(thread: int | None) -> tuple[str, None, str]:
    return str(pid_of(thread)), None, f"thread {tid_of(thread)}"
