"""Writes small rocprofv3 files in each format. All numbers are invented: none is a measurement."""

import csv
import json
import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

FORMATS = ("rocpd", "json", "csv", "csv-6.2")
# Above 2**53, so that reading them as floats would show.
FIRST_TIMESTAMP = 13_000_000_000_000_001
QUEUED_NS = 1_000_000
GPU = {
    "name": "gfx942", "product_name": "AMD Instinct MI300X", "device_id": 29857, "cu_count": 304, "num_xcc": 8,
    "num_shader_banks": 32, "wave_front_size": 64, "max_waves_per_cu": 32, "max_engine_clk_fcompute": 2000,
}  # fmt: skip
CPUS = 2


@dataclass
class Recorded:
    """One process. Each kernel runs long after its call, and so after the ranges around that call have closed."""

    pid: int = 41
    now: int = FIRST_TIMESTAMP
    launches: list = field(default_factory=list)
    calls: list = field(default_factory=list)
    ranges: list = field(default_factory=list)
    environment: dict = field(default_factory=dict)
    host: str = "node1"
    # Each as direction, source agent, target agent, bytes, call, start and end.
    copies: list = field(default_factory=list)
    # Each as ALLOCATE or FREE, agent, address, bytes and start.
    allocations: list = field(default_factory=list)

    def play(self, script):
        """Lines of `KERNEL <ns> <name>`, `PUSH <name>`, `POP`, `START <name>`, `STOP`, `DEVICE <n>` and `THREAD <n>`.

        The kernels between `GRAPH` and `END` come from one call. `COPY <ns>` sends 4096 bytes to the device.
        """
        device, thread, in_graph, opened, call = 0, self.pid, False, [], 0
        free_at = self.now + QUEUED_NS
        for verb, rest in re.findall(
            r"^(KERNEL|COPY|PUSH|POP|START|STOP|DEVICE|THREAD|GRAPH|END)\b ?(.*)$", script, re.M
        ):
            self.now += 10
            if verb == "GRAPH" or (verb == "KERNEL" and not in_graph):
                call = self.now - FIRST_TIMESTAMP
                function = "hipGraphLaunch" if verb == "GRAPH" else "hipLaunchKernel"
                self.calls.append((function, thread, call, self.now, self.now + 5))
            if verb == "KERNEL":
                ns, name = rest.split(" ", 1)
                self.launches.append((name, device, thread, call, free_at, free_at + int(ns)))
                free_at += int(ns)
            elif verb == "COPY":
                own = self.now - FIRST_TIMESTAMP
                self.calls.append(("hipMemcpyAsync", thread, own, self.now, self.now + 5))
                self.copies.append(("HOST_TO_DEVICE", 0, CPUS + device, 4096, own, free_at, free_at + int(rest)))
                free_at += int(rest)
            elif verb in ("PUSH", "START"):
                opened.append((rest, verb == "START", thread, self.now - FIRST_TIMESTAMP, self.now))
            elif verb in ("POP", "STOP"):
                self.ranges.append((*opened.pop(), self.now))
            elif verb == "DEVICE":
                device = int(rest)
            elif verb == "THREAD":
                thread = self.pid + int(rest)
            else:
                in_graph = verb == "GRAPH"
        self.now = free_at
        return self

    def write(self, prefix, kind="rocpd"):
        """Returns the file that has the launches, which come last first."""
        Path(prefix).parent.mkdir(parents=True, exist_ok=True)
        numbered = list(enumerate(self.launches, start=1))[::-1]
        if kind.startswith("csv"):
            return self._csv(prefix, numbered, kind == "csv-6.2")
        return (self._rocpd if kind == "rocpd" else self._json)(prefix, numbered)

    def _agents(self):
        count = max((launch[1] for launch in self.launches), default=0) + 1
        return [GPU | {"node_id": CPUS + gpu, "logical_node_id": CPUS + gpu} for gpu in range(count)]

    def _csv(self, prefix, numbered, is_old):
        def table(ending, rows):
            if rows:
                with Path(f"{prefix}_{ending}.csv").open("w", newline="") as file:
                    writer = csv.DictWriter(file, rows[0], quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
                    writer.writeheader()
                    writer.writerows(rows)

        def call_row(domain, function, thread, call, start, end):
            return {"Domain": domain, "Function": function, "Process_Id": self.pid, "Thread_Id": thread,
                    "Correlation_Id": call, "Start_Timestamp": start, "End_Timestamp": end}  # fmt: skip

        def launch_row(number, name, gpu, thread, call, start, end):
            row = {"Kind": "KERNEL_DISPATCH", "Agent_Id": CPUS + gpu, "Kernel_Name": name, "Correlation_Id": call,
                   "Queue_Id": 1, "Start_Timestamp": start, "End_Timestamp": end}  # fmt: skip
            new = {"Agent_Id": f"Agent {CPUS + gpu}", "Thread_Id": thread, "Dispatch_Id": number, "Scratch_Size": 0,
                   "LDS_Block_Size": 1024, "VGPR_Count": 32, "Accum_VGPR_Count": 8, "SGPR_Count": 16}  # fmt: skip
            row |= {"Private_Segment_Size": 0, "Group_Segment_Size": 1024} if is_old else new
            sizes = zip("XYZ", (64, 4, 1), (4097, 8, 1), strict=True)
            for axis, threads, items in sizes:
                row |= {f"Workgroup_Size_{axis}": threads, f"Grid_Size_{axis}": items}
            return row

        table("kernel_trace", [launch_row(number, *launch) for number, launch in numbered])
        table("hip_api_trace", [call_row("HIP_RUNTIME_API", *call) for call in self.calls])
        table("marker_api_trace", [call_row("MARKER_CORE_API", name, *rest) for name, _, *rest in self.ranges])
        table("memory_copy_trace", [
            {"Kind": "MEMORY_COPY", "Direction": f"MEMORY_COPY_{way}", "Stream_Id": 3,
             "Source_Agent_Id": f"Agent {source}", "Destination_Agent_Id": f"Agent {target}", "Correlation_Id": call,
             "Start_Timestamp": start, "End_Timestamp": end}
            for way, source, target, _, call, start, end in self.copies
        ])  # fmt: skip
        table("memory_allocation_trace", [
            {"Kind": "MEMORY_ALLOCATION", "Operation": f"MEMORY_ALLOCATION_{what}", "Agent_Id": f"Agent {agent}",
             "Allocation_Size": size, "Address": hex(address), "Correlation_Id": 0, "Start_Timestamp": start,
             "End_Timestamp": start + 1}
            for what, agent, address, size, start in self.allocations
        ])  # fmt: skip
        agents = [{"Agent_Type": "GPU"} | {key.title(): it for key, it in gpu.items()} for gpu in self._agents()]
        cpus = [dict.fromkeys(agents[0], 0) | {"Agent_Type": "CPU", "Node_Id": cpu} for cpu in range(CPUS)]
        table("agent_info", cpus + agents)
        return Path(f"{prefix}_kernel_trace.csv")

    def _rocpd(self, prefix, numbered):
        own, banks = ("0-1", self.pid), {"mem_banks": [{"mem_clk_max": 1250}]}
        functions = {True: "roctxProcessRangeA", False: "roctxThreadRangeA"}
        tables = {
            "rocpd_info_process(guid, pid, hostname, command, environment)": [
                (*own, self.host, "./app", json.dumps(self.environment))
            ],
            "rocpd_info_agent(guid, absolute_index, name, extdata)": [
                (own[0], gpu["node_id"], gpu["name"], json.dumps(gpu | banks)) for gpu in self._agents()
            ],
            "rocpd_kernel_dispatch(guid, pid, dispatch_id, name, agent_abs_index, tid, stack_id, start, `end`)": [
                (*own, number, name, CPUS + gpu, *rest) for number, (name, gpu, *rest) in numbered
            ],
            "memory_copies(guid, pid, stream_id, name, src_agent_abs_index, dst_agent_abs_index, size, stack_id, "
            "start, `end`)": [(*own, 3, f"MEMORY_COPY_{way}", *rest) for way, *rest in self.copies],
            "memory_allocations(guid, pid, level, type, agent_abs_index, address, size, start)": [
                (*own, "REAL", what[:5], *rest) for what, *rest in self.allocations
            ],
            "rocpd_region(guid, pid, category, extdata, name, tid, stack_id, start, `end`)": [
                *((*own, "HIP_RUNTIME_API_EXT", "{}", *call) for call in self.calls),
                *(
                    (*own, "MARKER_CORE_RANGE_API", json.dumps({"message": name}), functions[is_wide], *rest)
                    for name, is_wide, *rest in self.ranges
                ),
            ],
        }
        path = Path(f"{prefix}_results.db")
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            for declared, rows in tables.items():
                name, columns = declared.split("(")
                db.execute(f"CREATE TABLE {name}_0_1 ({columns}")
                db.execute(f"CREATE VIEW {name} AS SELECT * FROM {name}_0_1")
                db.executemany(f"INSERT INTO {name}_0_1 VALUES ({'?,' * columns.count(',')}?)", rows)
            db.execute("CREATE VIEW processes AS SELECT guid, pid, hostname, command FROM rocpd_info_process")
            db.execute("CREATE VIEW regions AS SELECT * FROM rocpd_region")
            db.execute(
                "CREATE VIEW kernels AS SELECT *, 4097 grid_x, 8 grid_y, 1 grid_z, 64 workgroup_x, 4 workgroup_y, "
                "1 workgroup_z, 1024 lds_size, 0 scratch_size, 32 vgpr_count, 8 accum_vgpr_count, 16 sgpr_count, "
                "0 stream_id, 1 queue_id FROM rocpd_kernel_dispatch WHERE name IS NOT NULL"
            )
        return path

    def _json(self, prefix, numbered):
        def record(thread, call, start, end, **more):
            return {"thread_id": thread, "correlation_id": {"internal": call, "external": 0},
                    "start_timestamp": start, "end_timestamp": end, **more}  # fmt: skip

        def agent(number):
            return {"handle": self.pid * 9 + CPUS - number}

        def info(number, name, gpu):
            return {"dispatch_id": number, "kernel_id": names.index(name), "agent_id": {"handle": self.pid * 9 - gpu},
                    "group_segment_size": 1024, "private_segment_size": 0, "grid_size": {"x": 4097, "y": 8, "z": 1},
                    "workgroup_size": {"x": 64, "y": 4, "z": 1}, "queue_id": {"handle": 1}}  # fmt: skip

        names = ["0", *dict.fromkeys(launch[0] for launch in self.launches)]
        functions = list(dict.fromkeys(call[0] for call in self.calls))
        ways = ["NONE", "HOST_TO_HOST", "HOST_TO_DEVICE", "DEVICE_TO_HOST", "DEVICE_TO_DEVICE"]
        uses = ["NONE", "ALLOCATE", "VMEM_ALLOCATE", "FREE", "VMEM_FREE"]
        registers = {"arch_vgpr_count": 32, "accum_vgpr_count": 8, "sgpr_count": 16}
        item = {
            "metadata": {"pid": self.pid, "command": ["./app"], "node": {"hostname": self.host},
                         "environment": self.environment},
            "agents": [gpu | {"id": {"handle": self.pid * 9 - at}} for at, gpu in enumerate(self._agents())],
            "kernel_symbols": [
                {"kernel_id": at, "formatted_kernel_name": name, **registers} for at, name in enumerate(names)
            ],
            "strings": {
                "marker_api": [{"key": each[3], "value": each[0]} for each in self.ranges],
                "buffer_records": [
                    {"kind": "MARKER_CORE_RANGE_API", "operations": ["roctxThreadRangeA", "roctxProcessRangeA"]},
                    {"kind": "HIP_RUNTIME_API", "operations": functions},
                    {"kind": "MEMORY_COPY", "operations": [f"MEMORY_COPY_{way}" for way in ways]},
                    {"kind": "MEMORY_ALLOCATION", "operations": [f"MEMORY_ALLOCATION_{use}" for use in uses]},
                ],
            },
            "buffer_records": {
                "kernel_dispatch": [record(*each[2:], dispatch_info=info(n, *each[:2])) for n, each in numbered],
                "hip_api": [record(*rest, kind=1, operation=functions.index(name)) for name, *rest in self.calls],
                "memory_copy": [
                    record(self.pid, *rest, kind=2, operation=ways.index(way), src_agent_id=agent(source),
                           dst_agent_id=agent(target), bytes=size, stream_id={"handle": 3})
                    for way, source, target, size, *rest in self.copies
                ],
                "memory_allocation": [
                    record(self.pid, 0, start, start + 1, kind=3, operation=uses.index(use), agent_id=agent(number),
                           address=hex(address), allocation_size=size)
                    for use, number, address, size, start in self.allocations
                ],
                "marker_api": [record(*rest, kind=0, operation=int(is_wide)) for _, is_wide, *rest in self.ranges],
            },
        }  # fmt: skip
        path = Path(f"{prefix}_results.json")
        path.write_text(json.dumps({"rocprofiler-sdk-tool": [item]}))
        return path
