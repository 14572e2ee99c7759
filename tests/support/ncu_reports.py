"""Writes small Nsight Compute reports and CSV exports with invented numbers. Standard library only.

The reports follow the layout in NVIDIA's Customization Guide, so the real ncu and ncu_report open them.
"""

import csv
import io
import struct
from dataclasses import dataclass, field
from pathlib import Path

ELAPSED = ".avg.pct_of_peak_sustained_elapsed"
CODE_START = 0x7F00_0000_0000
DEVICE = {
    "device__attribute_display_name": "Invented GPU",
    "device__attribute_architecture": 368,
    "device__attribute_chip": 368,
    "device__attribute_implementation": 368,
    "device__attribute_compute_capability_major": 8,
    "device__attribute_compute_capability_minor": 0,
    "device__attribute_multiprocessor_count": 10,
    "device__attribute_clock_rate": 1_000_000,
    "device__attribute_memory_clock_rate": 1_000_000,
    "device__attribute_global_memory_bus_width": 400,
}


@dataclass
class Launch:
    """A float is stored as a counter, an int as an attribute and a dict as a metric with named instances.

    `pushed` and `started` are its open NVTX ranges, each a name and a number that tells it from its namesakes. A name
    may follow `domain@`. `elsewhere` are pushed on another thread.

    `code` is its cubin for sm_80, loaded at CODE_START, and `files` the text that ncu imported, by path.
    """

    name: str = "scale(float *, int)"
    duration_ns: float | None = 32_000.0
    metrics: dict = field(default_factory=dict)
    grid: tuple = (64, 1, 1)
    block: tuple = (256, 1, 1)
    process: int = 100
    device: int = 0
    stream: int = 7
    pushed: tuple = ()
    started: tuple = ()
    elsewhere: tuple = ()
    code: bytes | None = None
    files: dict = field(default_factory=dict)

    def values(self):
        shape = {
            f"launch__{kind}_dim_{axis}": size
            for kind in ("grid", "block")
            for axis, size in zip("xyz", getattr(self, kind), strict=True)
        }
        duration = {} if self.duration_ns is None else {"gpu__time_duration.sum": float(self.duration_ns)}
        ids = {"device__attribute_device_index": self.device, "launch__stream_id": self.stream}
        return DEVICE | ids | shape | duration | self.metrics


def roofline_metrics(ffma_per_cycle=100.0, dram_bytes_per_s=4e10):
    """A 1 GHz device with roofs of 1.28e12 FP32 operations and 1e11 DRAM bytes a second."""
    work = {"fadd": 0.0, "fmul": 0.0, "ffma": ffma_per_cycle, "dadd": 0.0, "dmul": 0.0, "dfma": 0.0}
    return {
        **{f"smsp__sass_thread_inst_executed_op_{op}_pred_on.sum.per_cycle_elapsed": n for op, n in work.items()},
        "sm__sass_thread_inst_executed_op_ffma_pred_on.sum.peak_sustained": 640.0,
        "sm__sass_thread_inst_executed_op_dfma_pred_on.sum.peak_sustained": 320.0,
        **{f"{unit}__cycles_elapsed.avg.per_second": 1e9 for unit in ("sm", "smsp", "dram")},
        "dram__bytes.sum.per_second": dram_bytes_per_s,
        "dram__bytes.sum.peak_sustained": 100.0,
        f"sm__inst_executed{ELAPSED}": 25.0,
        f"sm__throughput{ELAPSED}": 25.0,
        f"gpu__compute_memory_throughput{ELAPSED}": dram_bytes_per_s / 1e9,
        f"gpu__dram_throughput{ELAPSED}": dram_bytes_per_s / 1e9,
    }


def rates(kernel):
    return {rate.quantity: rate for rate in kernel.rates}


def write_report(path, launches, *, version="2023.1.1.0", command="ncu --set roofline ./app"):
    launches = list(launches)
    system = _message((1, "Linux"), (3, "Invented CPU"), (4, "x86_64"), (5, "node1"))
    versions = _message((1, "Nsight Compute Target"), (2, f"{version} (build 1) (public-release)"))
    session = _message((2, 1_700_000_000), (3, system), (4, system), (8, versions), (11, command))
    blocks = [_framed(_message((1, 0), (2, 0), (3, session), (5, 0)))]
    ids = {}
    for number, launch in enumerate(launches):
        values = launch.values()
        new = [name for name in values if name not in ids]
        ids.update({name: index for index, name in enumerate(new, len(ids))})
        sources = [_framed(_source(number, launch))] if launch.code else []
        payload = b"".join(sources) + _framed(_result(number, launch, values, ids))
        strings = _message(*((1, name) for name in new))
        process = _message((1, launch.process), (2, "node1"), (3, "app"))
        blocks += [_framed(_message((1, len(sources)), (2, 1), (4, strings), (5, len(payload)), (6, process))), payload]
    Path(path).write_bytes(b"NVR\0" + _framed(_message((1, 7))) + b"".join(blocks))
    return Path(path)


def raw_csv(launches, units=None, number=str):
    """What `ncu --csv --page raw` prints. `number` spells each value."""
    units = {"gpu__time_duration.sum": "ns"} | (units or {})
    names = sorted({name for launch in launches for name in launch.values()})
    lead = ["ID", "Process ID", "Host Name", "Kernel Name", "Block Size", "Grid Size", "Device", "CC"]
    rows = [lead + names, [""] * len(lead) + [units.get(name, "") for name in names]]
    for index, launch in enumerate(launches):
        values = [launch.values().get(name, "n/a") for name in names]
        cells = [_cell(value, number) for value in values]
        rows.append(
            [index, launch.process, "node1", launch.name, launch.block, launch.grid, launch.device, "8.0", *cells]
        )
    return csv_text(rows)


def csv_text(rows, delimiter=",", quoting=csv.QUOTE_ALL):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _cell(value, number):
    if isinstance(value, dict):
        return f"{number(sum(value.values()))} ({'; '.join(f'{key}: {number(n)}' for key, n in value.items())})"
    return value if isinstance(value, str) else number(value)


def _result(number, launch, values, ids):
    names = [
        (5, launch.name.partition("(")[0] if launch.code else launch.name),
        (6, launch.name.partition("(")[0]),
        (7, launch.name),
    ]
    shapes = [(9, _xyz((0, 0, 0))), (10, _xyz(launch.grid)), (11, _xyz(launch.block))]
    metrics = [(13, _metric(ids[name], value)) for name, value in values.items()]
    head = [(1, 1), (2, number), (3, 1), (4, number), *names, (8, 3), *shapes]
    nvtx = [(21, _nvtx(launch))] if launch.pushed or launch.started or launch.elsewhere else []
    return _message(
        *head,
        *metrics,
        (15, _message((1, number + 1 if launch.code else 0))),
        *nvtx,
        (22, 1 + launch.device),
        (23, launch.stream),
    )


def _source(number, launch):
    files = _message(*((1, _message((1, path), (2, text))) for path, text in launch.files.items()))
    name = launch.name.partition("(")[0]
    moved = _message((1, _message((1, name), (2, CODE_START), (3, _symbol(launch.code, name)))))
    return _message((1, number + 1), (4, launch.code), (5, 8), (6, 8 << 16), (7, 0), (8, files or None), (9, moved))


def _symbol(elf, name):
    """Its index in the symbol table."""
    (table,), (size, count) = struct.unpack_from("<Q", elf, 40), struct.unpack_from("<2H", elf, 58)
    sections = [struct.unpack_from("<4xI16x2QI", elf, table + at * size) for at in range(count)]
    ((_, start, length, strings),) = (section for section in sections if section[0] == 2)
    names = [sections[strings][1] + at for (at,) in struct.iter_unpack("<I20x", elf[start : start + length])]
    return next(index for index, at in enumerate(names) if elf.startswith(name.encode() + b"\0", at))


def _nvtx(launch):
    every = (*launch.pushed, *launch.started, *launch.elsewhere)
    domains = list(dict.fromkeys(["", *(name.rpartition("@")[0] for name, _ in every)]))

    def by_domain(ranges, encode):
        for index, domain in enumerate(domains):
            own = [encode(name.rpartition("@")[2], n) for name, n in ranges if name.rpartition("@")[0] == domain]
            yield _message((1, index), *((3, each) for each in own))

    def thread(number, ranges):
        stacks = by_domain(ranges, lambda name, call: _message((1, name), (2, _attributes(name)), (3, call)))
        return _message((1, number), *((2, stack) for stack in stacks))

    return _message(
        *((1, _message((1, index), (2, name or "<default domain>"))) for index, name in enumerate(domains)),
        (2, thread(1, launch.pushed)),
        (2, thread(2, launch.elsewhere)),
        *((3, each) for each in by_domain(launch.started, lambda name, own: _message((1, own), (2, name)))),
        (4, 0),
    )


def _attributes(name):
    colour, payload, text = _message((1, 1), (2, 0xFF00FF00)), _message((1, 0)), _message((1, 1), (2, name))
    return _message((1, 2), (2, 0), (3, colour), (4, payload), (5, text))


def _metric(name_id, value):
    if not isinstance(value, dict):
        return _message((1, name_id), (2, _value(value)))
    instances = [(3, _message((1, _value(key)), (2, _value(count)))) for key, count in value.items()]
    return _message((1, name_id), (2, _value(sum(value.values()))), *instances)


def _value(value):
    return _message(({str: 1, float: 3, int: 5}[type(value)], value))


def _xyz(sizes):
    return _message(*enumerate(sizes, 1))


def _message(*fields):
    return b"".join(_field(number, value) for number, value in fields if value is not None)


def _field(number, value):
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | 1) + struct.pack("<d", value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _framed(data):
    return struct.pack("<I", len(data)) + data
