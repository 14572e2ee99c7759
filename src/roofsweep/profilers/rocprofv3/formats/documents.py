"""The JSON of rocprofv3, and the Chrome trace that legacy rocprof writes."""

import json
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from roofsweep.errors import ReportError
from roofsweep.profilers.content import open_text
from roofsweep.profilers.ranges import Stretch
from roofsweep.profilers.rocprof.names import duration_between, kernel_name
from roofsweep.profilers.rocprofv3.records import Copy, Dispatch, OnHost, Process, is_range, lane, setup
from roofsweep.profilers.trace.stream import TraceFile
from roofsweep.profilers.transfers import Allocation

MOST_CHARACTERS = 512 << 20

_WRONG_SHAPE = (LookupError, TypeError, ValueError, AttributeError, OverflowError)
_NO_KERNEL = re.compile(r"Copy(Host|Device|Buffer|Image)\w*|Fill(Buffer|Image)|(Internal)?Marker|<\w+ packet>")
_Json = Mapping[str, Any]


def read_json(path: Path, with_events: bool) -> list[Process]:
    try:
        with open_text(path) as file:
            text = file.read(MOST_CHARACTERS + 1)
        if len(text) > MOST_CHARACTERS:
            cure = "Profile with `--output-format rocpd` or csv, which are read a row at a time."
            raise ReportError(path, f"it is past the limit of {MOST_CHARACTERS >> 20} MB for this format. {cure}")
        document = json.loads(text, strict=False)
    except (ValueError, RecursionError, EOFError, zlib.error, OSError) as error:
        raise ReportError(path, f"it is cut short or damaged ({error}). Copy it again, or profile again.") from error
    try:
        items = document["rocprofiler-sdk-tool"]
        items = items if isinstance(items, list) else [items]
        return [_process(path, item, with_events) for item in items] or [Process(path)]
    except _WRONG_SHAPE as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else "a value in it is not of the expected kind"
        raise ReportError(path, f"{problem}. Use the file as rocprofv3 wrote it, or profile again as CSV.") from error


def _process(path: Path, item: _Json, with_events: bool) -> Process:
    metadata, records = item.get("metadata", {}), item.get("buffer_records", {})
    process = Process(
        path,
        agents={agent["id"]["handle"]: agent for agent in item.get("agents", ())},
        host=_text(metadata.get("node", {}).get("hostname")) or None,
        command=_text(" ".join(metadata.get("command", ()))) or None,
        pid=_text(metadata.get("pid")) or None,
        keeps_events=with_events,
    )
    symbols = {symbol.get("kernel_id"): symbol for symbol in item.get("kernel_symbols", ())}
    counted = item.get("callback_records", {}).get("counter_collection", ())
    launches = records.get("kernel_dispatch") or [each["dispatch_data"] for each in counted]
    process.dispatches = [_dispatch(launch, symbols) for launch in launches]
    names = {counter["id"]["handle"]: _text(counter["name"]) for counter in item.get("counters", ())}
    for each in counted:
        for count in each.get("records", ()):
            if name := names.get(count["counter_id"]["handle"]):
                process.add_count(each["dispatch_data"]["dispatch_info"]["dispatch_id"], name, float(count["value"]))
    _add_calls(process, records, item.get("strings", {}))
    process.is_serialised = bool(counted)
    if with_events:
        _add_records(process, records, item.get("strings", {}))
    return process


def _dispatch(launch: _Json, symbols: Mapping[object, _Json]) -> Dispatch:
    info = launch["dispatch_info"]
    symbol = symbols.get(info["kernel_id"], {"kernel_name": "unknown_kernel"})
    shape = setup(
        *(tuple(info.get(size, {}).get(axis) for axis in "xyz") for size in ("grid_size", "workgroup_size")),
        *map(info.get, ("group_segment_size", "private_segment_size")),
        *map(symbol.get, ("arch_vgpr_count", "accum_vgpr_count", "sgpr_count")),
    )
    name = symbol.get("formatted_kernel_name") or symbol.get("demangled_kernel_name") or symbol["kernel_name"]
    start, end = (int(launch.get(key) or 0) for key in ("start_timestamp", "end_timestamp"))
    number, agent = int(info.get("dispatch_id", 0)), _handle(info, "agent_id")
    times, where = (duration_between(start, end), start), lane(_handle(launch, "stream_id"), _handle(info, "queue_id"))
    return Dispatch(kernel_name(_text(name)), *times, number, agent, _call(launch), shape, 1, where)


def _add_calls(process: Process, records: _Json, strings: _Json) -> None:
    messages = {entry["key"]: entry["value"] for entry in strings.get("marker_api", ())}
    kinds = dict(enumerate(strings.get("buffer_records", ())))
    for marker in records.get("marker_api", ()):
        kind = kinds.get(marker.get("kind", -1), {})
        function = dict(enumerate(kind.get("operations", ()))).get(marker.get("operation", -1), "")
        if is_range(kind.get("kind", "MARKER")) and (message := messages.get(_call(marker))):
            process.add_range(_text(message), _stretch(marker), _call(marker), function)
    for api in ("hsa_api", "hip_api"):
        process.calls |= {call: _stretch(record) for record in records.get(api, ()) if (call := _call(record))}


def _add_records(process: Process, records: _Json, strings: _Json) -> None:
    """Calls, copies and allocations, which are named by their kind and operation."""
    names: dict[tuple[int | None, int | None], str] = {
        (number, operation): _text(name)
        for number, kind in enumerate(strings.get("buffer_records", ()))
        for operation, name in enumerate(kind.get("operations", ()))
    }

    def named(*keys: str) -> Iterator[tuple[str, int, int, _Json]]:
        for record in (record for key in keys for record in records.get(key, ())):
            name = names.get((_whole(record, "kind"), _whole(record, "operation")), "(unnamed)")
            yield name, _whole(record, "start_timestamp") or 0, _whole(record, "end_timestamp") or 0, record

    for name, start, end, own in named("hip_api", "hsa_api", "rccl_api"):
        process.on_host.append(OnHost("call", name, _text(_whole(own, "thread_id")), start, end, _call(own)))
    for name, start, end, own in named("memory_copy"):
        agents, where = (_handle(own, "src_agent_id"), _handle(own, "dst_agent_id")), lane(_handle(own, "stream_id"))
        process.copies.append(Copy(name, start, end, *agents, where, _call(own), _whole(own, "bytes")))
    for name, start, _, own in named("memory_allocation"):
        if "VMEM" not in name:
            allocation = Allocation(
                start, "", str(own.get("address")), _whole(own, "allocation_size"), "FREE" in name, _call(own)
            )
            process.allocations.append((_handle(own, "agent_id"), allocation))


def _handle(record: _Json, key: str) -> int | None:
    return _whole(record.get(key, {}), "handle")


def _whole(record: _Json, key: str) -> int | None:
    """A script that rewrote the file may have given its numbers quotes or a point."""
    return None if record.get(key) is None else int(record[key])


def _call(record: _Json) -> int | None:
    return int(record.get("correlation_id", {}).get("internal", 0)) or None


def _stretch(record: _Json) -> Stretch:
    return Stretch(
        int(record["start_timestamp"] or 0), int(record["end_timestamp"] or 0), int(record.get("thread_id", 0))
    )


def _text(value: object) -> str:
    """Half of a surrogate pair is valid JSON, but cannot be stored or printed."""
    return str(value or "").encode(errors="replace").decode()


def read_legacy_trace(path: Path, with_events: bool) -> list[Process]:
    """A kernel can be there twice: as the profiler saw it, with `KernelName`, and as an operation that HIP traced."""
    profiled = Process(path, is_legacy=True, keeps_events=with_events)
    traced = replace(profiled, dispatches=[])
    for event in TraceFile(path).events():
        if event.get("ph") != "X" or not isinstance(args := event.get("args"), dict):
            continue
        try:
            if "KernelName" in args:
                profiled.dispatches.append(_legacy_dispatch(args["KernelName"], args.get("gpu-id"), args))
                # Counters stand between `obj` and the times, as in the CSV.
                following = dict(pairwise(args)).get("obj", "BeginNs")
                profiled.is_serialised |= not following.endswith("Ns")
            elif "dev-id" in args and not _NO_KERNEL.fullmatch(name := str(args.get("Name") or event.get("name"))):
                traced.dispatches.append(_legacy_dispatch(name, args["dev-id"], args))
            elif with_events:
                with suppress(*_WRONG_SHAPE):
                    _add_legacy_record(traced, str(args.get("Name") or event.get("name")), args)
        except _WRONG_SHAPE:
            profiled.lost = traced.lost = traced.lost + 1
    # The two need not number their devices alike, so the traced copies cannot stand beside the profiled kernels.
    return [replace(profiled, copies=[]) if profiled.dispatches else traced]


def _add_legacy_record(process: Process, name: str, args: _Json) -> None:
    start, end = int(args["BeginNs"]), int(args["EndNs"])
    if name.startswith("Copy") and "dev-id" in args:
        process.copies.append(Copy(name, start, end, int(args["dev-id"]), int(args["dev-id"]), _legacy_lane(args)))
    elif name.startswith(("hip", "hsa_")):
        process.on_host.append(OnHost("call", _text(name), int(args["tid"]), start, end))


def _legacy_lane(args: _Json) -> str:
    return lane(None, _text(str(args["queue-id"])) if "queue-id" in args else None)


def _legacy_dispatch(name: object, gpu: Any, args: _Json) -> Dispatch:
    grid, block, *resources = (
        int(args[key]) if str(args.get(key)).isdecimal() else None
        for key in ("grd", "wgr", "lds", "scr", "arch_vgpr", "accum_vgpr", "sgpr")
    )
    start, agent = int(args["BeginNs"]), None if gpu is None else int(gpu)
    duration = duration_between(start, int(args["EndNs"]))
    shape = setup((grid,), (block,), *resources)
    return Dispatch(kernel_name(str(name)), duration, start, agent=agent, setup=shape, lane=_legacy_lane(args))
