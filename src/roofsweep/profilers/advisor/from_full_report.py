"""The full report (`--report=all`) of a GPU collection."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from roofsweep.model import Access, Kernel, Launch, Profile, Share, SpeedOfLight
from roofsweep.profilers.advisor.formats import issues, summary
from roofsweep.profilers.advisor.formats.kernel_table import KernelRow, KernelTable, mean, metrics
from roofsweep.profilers.advisor.formats.payload import Json, number
from roofsweep.profilers.advisor.formulas import mix
from roofsweep.profilers.advisor.formulas.roofs import Peaks
from roofsweep.profilers.advisor.formulas.totals import Totals, add_up, duration_ns, select, to_kernel
from roofsweep.selection import Selection

_ACCESSES: dict[str, Access] = {"Read, GB": "read", "Write, GB": "write"}
_NEGLIGIBLE_SHARE = 0.01
_SECOND_PASS = (
    "The report has no operation counts. Collect both passes, with "
    "`advisor --collect=roofline --profile-gpu`, and export it again."
)


def read(path: Path, data: Json, selection: Selection) -> Profile:
    gpu = data["gpu"]
    table = KernelTable(gpu["gpu_bottom_up"])
    template = (gpu.get("roofline_data") or {}).get("template") or {}
    entries = [entry for kind in template.get("roofs") or [] for entry in kind["data"]]
    roofs = Peaks(entries, str(template.get("memoryLevel") or "DRAM").removesuffix("gpu"))
    profile = _profile(gpu.get("summary") or {}, data.get("projectData") or {})
    profile.roofs = roofs.of_device()
    rows = table.kernels
    names = [row.text("fdFunctionName") or row.text("fdOclKernelName") or "(unnamed)" for row in rows]
    kept = select(path, profile, names, [_launch(row) for row in rows], selection)
    unlisted = [0.0]
    for name, members in kept.positions.items():
        own = [rows[at] for at in members]
        own_mix = _mix(gpu, own, alone=len(table.kernels) == 1)
        kernel = _kernel(name, table, own, own_mix, roofs)
        kernel.unlimited = kept.unlimited.get(name)
        _add_activity(kernel)
        _add_shapes(kernel, own, _thread_slots(profile))
        profile.kernels.append(kernel)
        if own_mix and (total := _sum(own, "fdSelfGINTOPcount")):
            unlisted.append(mix.unlisted_share(own_mix, total * 1e9))
    if max(unlisted) > _NEGLIGIBLE_SHARE:
        profile.warnings.append(
            f"Advisor's instruction mix leaves out up to {max(unlisted):.0%} of a kernel's integer operations. "
            "The rates are complete."
        )
    _add_caveats(profile, table, [rows[at] for members in kept.positions.values() for at in members])
    return profile


def _profile(overview: Json, project: Json) -> Profile:
    profile = Profile("advisor", [], vendor="Intel")
    gpu = (overview.get("platform-information") or {}).get("GPU Info")
    summary.describe(profile, gpu, overview.get("cpu-platform-information"), overview.get("get-collection-information"))
    profile.metrics = summary.program_metrics(overview.get("program-metrics"), overview.get("performance-char"))
    context = (project.get("contextValues") or {}).get("survey") or {}
    if "GPU Name" not in profile.system:
        # Advisor 2024.0 has no name for Ponte Vecchio.
        pci_id = number(context.get("gpuPciDeviceId"))
        profile.device = f"Intel GPU 0x{int(pci_id):04x}" if pci_id else None
    profile.tool_version = f"build {project['buildNumber']}" if project.get("buildNumber") else None
    profile.command = str(context.get("commandLine") or project.get("appPath") or "").strip() or None
    profile.settings = {key: str(context[key]) for key in ("targetGPU", "gpuSamplingInterval") if context.get(key)}
    if ticks_per_s := number(context.get("gpuGpuTimestampFrequency")):
        profile.resolution_ns = 1e9 / ticks_per_s
    return profile


def _mix(gpu: Json, rows: Sequence[KernelRow], alone: bool) -> list[mix.MixLine]:
    """A program's only kernel has the program's mix."""
    own = [entry for row in rows for entry in mix.entries((gpu.get("operations_maps") or {}).get(row.id) or [])]
    if own and alone:
        with suppress(LookupError, TypeError):
            return mix.entries_of_program(gpu["summary"]["gpu-ops-and-bandwidth"]["instructionMix"]) or own
    return own


def _launch(row: KernelRow) -> Launch:
    """Advisor's global size counts work-items, and our grid work-groups."""
    items, group = _sizes(row, "fdGpuComputeGlobalDim"), _sizes(row, "fdGpuComputeLocalDim")
    if not items or not group:
        return Launch(duration_ns(row.seconds), launches=row.count)
    grid = (math.ceil(total / size) for total, size in zip(items, group, strict=True))
    return Launch(duration_ns(row.seconds), "x".join(map(str, grid)), "x".join(map(str, group)), row.count)


def _sizes(row: KernelRow, field: str) -> list[int]:
    sizes = [int(size) for size in re.findall(r"\d+", row.text(field).replace(",", ""))]
    return [*sizes, 1, 1][:3] if sizes and all(sizes) else []


def _kernel(
    name: str, table: KernelTable, rows: Sequence[KernelRow], own_mix: list[mix.MixLine], roofs: Peaks
) -> Kernel:
    totals = Totals([_launch(row) for row in rows], traffic=_traffic(table, rows, roofs.memory))
    if (floats := _sum(rows, "fdSelfGFLOPcount")) is not None:
        totals.operations |= mix.float_operations(own_mix, floats * 1e9)
    if (integers := _sum(rows, "fdSelfGINTOPcount")) is not None:
        totals.operations["int"] = integers * 1e9
    for op, count in totals.operations.items():
        if count > 0 and (shares := mix.shares(own_mix, op, count)):
            totals.op_roofs[op] = roofs.of_op(op, shares)
    kernel = to_kernel(name, totals, roofs)
    kernel.metrics = metrics(table, rows)
    kernel.findings = issues.findings(issue for row in rows for issue in row.issues)
    kernel.source_location = rows[0].text("fdSourceLocation") or None
    if totals.count:
        kernel.instructions = mix.instructions(own_mix, totals.count)
        kernel.signals |= mix.signals(own_mix, totals.count)
        if (spilled := _sum(rows, "fdGpuSpillFillTrafficGB")) is not None:
            kernel.signals["spill_bytes"] = spilled * 1e9 / totals.count
    return kernel


def _sum(rows: Sequence[KernelRow], field: str) -> float | None:
    values = [value for row in rows if (value := row.number(field)) is not None]
    return sum(values) if len(values) == len(rows) else None


def _traffic(table: KernelTable, rows: Sequence[KernelRow], memory: str) -> dict[tuple[str, Access], float]:
    """CARM comes from instrumenting the code, and the other levels from sampled counters."""
    fields = {"CARM": "fdGpuCarmTotalGb"}
    if any(row.sampled for row in rows):
        fields |= {memory: "fdGpuMemoryGb", "L3": "fdGpuL3ShaderMemoryGb", "SLM": "fdGpuSharedLocalMemoryGb"}
    traffic: dict[tuple[str, Access], float] = {}
    for label, field in fields.items():
        if (total := _sum(rows, field)) is not None:
            traffic[label, "all"] = total * 1e9
            traffic |= add_up(
                {(label, _ACCESSES[column.title]): gigabytes * 1e9}
                for column in table.beside(field)
                for row in rows
                if column.title in _ACCESSES and (gigabytes := number(row.raw(column))) is not None
            )
    return traffic


def _thread_slots(profile: Profile) -> float | None:
    """Execution units (EU) were renamed vector engines (XVE)."""
    for unit in ("EU", "XVE"):
        units, threads = (
            number(profile.system.get(f"GPU {title}")) for title in (f"{unit} Count", f"Max {unit} Thread Count")
        )
        if units and threads:
            return units * threads
    return None


def _add_activity(kernel: Kernel) -> None:
    for metric in kernel.metrics:
        definition, percent = metric.definition, metric.value
        if definition.unit != "%" or not isinstance(percent, float):
            continue
        if definition.section.endswith(" Array"):
            kernel.units.append(Share(f"{definition.section} {definition.name}", percent, definition.description))
        elif definition.section.endswith(" Instructions"):
            kernel.units.append(Share(definition.name, percent, definition.description))
        if definition.name.endswith("Threading Occupancy"):
            kernel.signals["occupancy_pct"] = percent
            kernel.speed_of_light.append(
                SpeedOfLight(definition.name, percent, 100, percent, "%", definition.description)
            )
        elif definition.name == "Active":
            kernel.signals["issue_pct"] = percent
            title = f"{definition.section} Active"
            kernel.speed_of_light.append(SpeedOfLight(title, percent, 100, percent, "%", definition.description))
        elif definition.name == "Matrix Engine Active":
            kernel.signals["matrix_pct"] = percent


def _add_shapes(kernel: Kernel, rows: Sequence[KernelRow], thread_slots: float | None) -> None:
    shapes = [(_shape_signals(row, thread_slots), row.count) for row in rows]
    for signal in ("blocks", "block_threads", "waves", "shared_bytes"):
        if (value := mean((shape.get(signal), count) for shape, count in shapes)) is not None:
            kernel.signals[signal] = value


def _shape_signals(row: KernelRow, thread_slots: float | None) -> dict[str, float | None]:
    items, group = _sizes(row, "fdGpuComputeGlobalDim"), _sizes(row, "fdGpuComputeLocalDim")
    signals = {"shared_bytes": row.number("fdGpuLocalMemSize")}
    if items and group:
        blocks, block_threads = math.prod(items) / math.prod(group), math.prod(group)
        signals |= {"blocks": blocks, "block_threads": block_threads}
        if thread_slots and (lanes := row.number("fdGpuComputeSimdWidth")):
            signals["waves"] = blocks * math.ceil(block_threads / lanes) / thread_slots
    return signals


def _add_caveats(profile: Profile, table: KernelTable, rows: Sequence[KernelRow]) -> None:
    if all(row.number("fdSelfGFLOPcount") is None and row.number("fdSelfGINTOPcount") is None for row in rows):
        profile.hints |= dict.fromkeys(("roofline", "instructions"), _SECOND_PASS)
    if not profile.roofs:
        profile.hints["roofs"] = "Advisor measures roofs in its second pass: collect with --collect=roofline."
    if missed := sum(not row.sampled for row in rows):
        profile.warnings.append(
            f"Advisor's counter sampling missed {missed} of {len(rows)} kernels, which have times but no traffic or "
            "activity. Make them run longer, or lower `sampling_interval_ms`."
        )
    places = [column for column in table.columns if column.title in ("GPU Adapter", "GPU Stack")]
    if len(used := {tuple(row.raw(column) for column in places) for row in rows}) > 1:
        profile.warnings.append(
            f"The kernels ran on {len(used)} GPUs or stacks. Their times are added up, so rates are per GPU or stack."
        )
