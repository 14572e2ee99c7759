"""Writes SQLite files with the tables of an Nsight Systems export. Their numbers are invented."""

import sqlite3
from contextlib import closing
from typing import NamedTuple

from roofsweep.profilers.nsys.export import ALLOCATIONS, CALLS, COPIES, FILLS, GRAPHS, KERNELS, SAMPLED_METRICS, SAMPLES

_SHAPE = "gridX, gridY, gridZ, blockX, blockY, blockZ, registersPerThread, staticSharedMemory, dynamicSharedMemory"
COLUMNS = {
    "StringIds": "id INTEGER PRIMARY KEY, value",
    KERNELS: f"start, end, deviceId, streamId, correlationId, globalPid, demangledName, shortName, {_SHAPE}",
    GRAPHS: "start, end, deviceId, streamId, correlationId, globalPid, graphId",
    CALLS: "start, end, globalTid, correlationId, nameId",
    COPIES: "start, end, deviceId, streamId, correlationId, globalPid, bytes, copyKind, srcKind, dstKind",
    FILLS: "start, end, deviceId, streamId, correlationId, globalPid, bytes",
    ALLOCATIONS: "start, globalPid, deviceId, address, bytes, memKind, memoryOperationType",
    SAMPLES: "timestamp, typeId, metricId, value",
    SAMPLED_METRICS: "typeId, metricId, metricName",
    "NVTX_EVENTS": "start, end, eventType, text, textId, globalTid",
    "TARGET_INFO_GPU": "id, name, smCount, clockRate, memoryBandwidth, computeMajor, computeMinor",
    "TARGET_INFO_CUDA_DEVICE": "gpuId, cudaId, pid",
    "TARGET_INFO_SYSTEM_ENV": "name, value",
    "META_DATA_CAPTURE": "name, value",
    "META_DATA_EXPORT": "name, value",
    "DIAGNOSTIC_EVENT": "severity, text",
}
# The device, and the usual launch, are those of the invented Nsight Compute reports.
GPU = (0, "Invented GPU", 10, 1_000_000_000, 100_000_000_000, 8, 0)
PID = 500


class Launch(NamedTuple):
    """By default it starts when the one before has ended, and its call comes 5 ns earlier. No `name` is a graph."""

    name: str | None = "scale(float *, int)"
    duration_ns: int = 32_000
    start: int | None = None
    called: int | None = None
    pid: int = PID
    thread: int = 1
    device: int = 0
    grid: tuple = (64, 1, 1)
    block: tuple = (256, 1, 1)


class Range(NamedTuple):
    name: str
    start: int
    end: int | None
    pid: int = PID
    thread: int = 1
    kind: int = 59
    registered: bool = False


def global_id(pid, thread=0):
    return 1 << 48 | pid << 24 | thread


def write_export(path, launches=(), ranges=(), *, environment=None, gpus=(GPU,), **more):
    """`more` has further rows, by table. As in a real export, a table with no rows is left out."""
    strings, calls_made, clock = {}, {}, 0

    def key(text):
        return strings.setdefault(text, len(strings))

    rows = {table: [] for table in COLUMNS} | {"TARGET_INFO_GPU": list(gpus)}
    for launch in launches:
        start = clock + 10 if launch.start is None else launch.start
        clock, called = start + launch.duration_ns, start - 5 if launch.called is None else launch.called
        call = calls_made[launch.pid] = calls_made.get(launch.pid, 0) + 1
        rows[CALLS].append((called, called + 1, global_id(launch.pid, launch.thread), call, key("cudaLaunchKernel")))
        span = (start, clock, launch.device, 7, call, global_id(launch.pid))
        if launch.name is None:
            rows[GRAPHS].append((*span, 1))
        else:
            rows[KERNELS].append((*span, key(launch.name), key("short"), *launch.grid, *launch.block, 32, 1024, 512))
    for name, start, end, pid, thread, kind, registered in ranges:
        text = (None, key(name)) if registered else (name, None)
        rows["NVTX_EVENTS"].append((start, end, kind, *text, global_id(pid, thread)))
    variables = [f"{name}={value}" for name, value in (environment or {}).items()]
    key("\0".join(variables))
    rows["TARGET_INFO_SYSTEM_ENV"] = [("Hostname", "node1"), ("DeviceEnvironment", ";".join(variables))]
    rows["META_DATA_CAPTURE"] = [("PROCESS_0:ENVIRONMENT_VARIABLE", variable) for variable in variables]
    rows["META_DATA_EXPORT"] = [("EXPORT_PRODUCT_VERSION", "2025.6.3.0")]
    rows["StringIds"] = [(number, text) for text, number in strings.items()]
    with closing(sqlite3.connect(path)) as db, db:
        for table, own in rows.items():
            if own := [*own, *more.get(table, ())]:
                db.execute(f"CREATE TABLE {table} ({COLUMNS[table]})")
                db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(own[0]))})", own)
    return path
