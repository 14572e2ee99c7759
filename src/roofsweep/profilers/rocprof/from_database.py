"""Profiles from the database that `rocprof-compute analyze --output-format db` writes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from roofsweep.errors import ReportError
from roofsweep.model import Kernel, Launch, Profile
from roofsweep.profilers.connection import connect
from roofsweep.profilers.grouping import require_launches
from roofsweep.profilers.rocprof.formats.samples import hot_spots
from roofsweep.profilers.rocprof.formats.schema import ANALYSE_AGAIN, AnalysisDatabase, Workload
from roofsweep.profilers.rocprof.formulas.device import Device, describe_device
from roofsweep.profilers.rocprof.metric_tables import MetricTables
from roofsweep.profilers.rocprof.names import launch_shape, version_numbers
from roofsweep.profilers.rocprof.profiles import (
    build_profile,
    derive_kernel,
    mean_seconds,
    pooling_warnings,
    was_told_to_stop,
)
from roofsweep.selection import Selection

NEWEST_SCHEMA = (3, 0, 0)
_TODAYS_FORMULAS = (3, 7)


def load(path: Path) -> AnalysisDatabase:
    with connect(path, ANALYSE_AGAIN) as connection:
        contents = AnalysisDatabase(connection)
        contents.read_counters()
    if not contents.has_dispatches:
        raise ReportError(
            path,
            f"its schema ({contents.schema_version or 'not stated'}) has no table of dispatches, so it holds no "
            "durations. Import the raw workload folder instead, or upgrade roofsweep.",
        )
    if not contents.workloads:
        raise ReportError(path, "it holds no workloads. Run `rocprof-compute analyze` again on a workload folder.")
    return contents


def read_database(path: Path, selection: Selection) -> list[Profile]:
    contents = load(path)
    workloads = list(contents.workloads.values())
    profiles, refused = [], {}
    for name, workload in zip(_variant_names(workloads), workloads, strict=True):
        try:
            profile = workload_profile(path, contents, workload, selection)
        except ReportError as error:
            refused[name] = error
            continue
        profile.workload = name if len(workloads) > 1 else None
        profiles.append(profile)
    if not profiles:
        raise next(iter(refused.values()))
    profiles[0].warnings += [
        f"The file's workload '{name}' was left out: {why.problem}" for name, why in refused.items()
    ]
    return profiles


def _variant_names(workloads: Sequence[Workload]) -> list[str]:
    """The tool names a workload for the last two parts of its path, which need not differ."""
    names = [workload.name or workload.sub_name or "workload" for workload in workloads]
    counts = Counter(names)
    names = [
        f"{name}-{workload.sub_name}" if counts[name] > 1 and workload.sub_name else name
        for name, workload in zip(names, workloads, strict=True)
    ]
    unique: dict[str, None] = {}
    for name in names:
        candidates = (name if number == 1 else f"{name}-{number}" for number in range(1, len(names) + 2))
        unique[next(candidate for candidate in candidates if candidate not in unique)] = None
    return list(unique)


def has_old_formulas(contents: AnalysisDatabase) -> bool:
    """Before 3.7 rates are means of ratios, and every cache line counts as 64 bytes."""
    return (3,) <= version_numbers(contents.tool_version) < _TODAYS_FORMULAS


def tool_line_bytes(contents: AnalysisDatabase, device: Device) -> float:
    """What the tool's own figures count for a request to L1 or L2."""
    line_bytes = device.architecture.line_bytes
    return 64 if has_old_formulas(contents) and line_bytes == 128 else line_bytes


def kernel_tables(workload: Workload) -> dict[str, MetricTables]:
    """Schema 1.0.0 has metrics of the whole workload only, which are its kernel's if there is just one."""
    tables = {name: found for name, found in workload.tables.items() if name is not None}
    if not tables and len(workload.durations) == 1 and None in workload.tables:
        return dict.fromkeys(workload.durations, workload.tables[None])
    return tables


def schema_warnings(contents: AnalysisDatabase) -> list[str]:
    if version_numbers(contents.schema_version) <= NEWEST_SCHEMA:
        return []
    return [
        f"The database's schema {contents.schema_version} is newer than {'.'.join(map(str, NEWEST_SCHEMA))}, the "
        "newest that this roofsweep knows. It was read as far as its known tables go."
    ]


def workload_profile(path: Path, contents: AnalysisDatabase, workload: Workload, selection: Selection) -> Profile:
    device, tables = describe_device(workload.system), kernel_tables(workload)
    shapes = {name: _shape(found) for name, found in tables.items()}
    names = [dispatch.name for dispatch in workload.dispatches]
    launches = [Launch(each.duration_ns, *shapes.get(each.name, (None, None))) for each in workload.dispatches]
    kept = require_launches(path, names, launches, selection, stopped=was_told_to_stop(workload.config))
    kernels = {}
    for shown, positions in kept.positions.items():
        name = names[positions[0]]
        kernels[name] = derive_kernel(
            shown,
            [launches[position] for position in positions],
            tables.get(name, MetricTables()),
            device,
            seconds=mean_seconds(workload.durations[name]),
            line_bytes=tool_line_bytes(contents, device),
            point=workload.points.get(name),
        )
        kernels[name].unlimited = kept.unlimited.get(shown)
        kernels[name].hotspots = hot_spots(workload.samples.get(name, ()))
    profile = build_profile(list(kernels.values()), device, workload.ceilings, workload.config)
    profile.tool_version = contents.tool_version
    # A dispatch whose kernel is missing from the file may have been any workload's.
    profile.failed_launches = kept.failed + contents.ownerless_dispatches
    if (whole := workload.tables.get(None)) and len(kernels) == len(workload.durations):
        profile.metrics, profile.speed_of_light = whole.metrics(), whole.speed_of_light()
    gpus = {workload.dispatches[position].gpu for positions in kept.positions.values() for position in positions}
    varied = sum(tables[name].varies("7.1", "Grid Size") for name in kernels if name in tables)
    profile.warnings += schema_warnings(contents) + pooling_warnings(len(gpus), varied)
    profile.warnings += _formula_warnings(contents, device) + _coverage_warnings(kernels, workload.durations)
    if not tables and whole:
        advice = (
            "This database has metrics for the whole workload only. "
            "Import the raw workload folder to get them per kernel."
        )
        profile.hints |= {topic: advice for topic in profile.hints if topic != "roofs"}
    return profile


def _shape(tables: MetricTables) -> tuple[str | None, str | None]:
    """The database has no shape for a launch, but its kernel's least and greatest may be the same."""
    names = ("Grid Size", "Workgroup Size")
    if any(tables.varies("7.1", name) for name in names):
        return None, None
    return launch_shape(*(tables.value("7.1", name) for name in names))


def _formula_warnings(contents: AnalysisDatabase, device: Device) -> list[str]:
    warnings = []
    tool = f"rocprof-compute {contents.tool_version}"
    if has_old_formulas(contents) and device.architecture.line_bytes == 128:
        warnings.append(
            f"{tool} counts 64 bytes for an L2 request on this device, where 3.7 and later count 128. "
            "Its figures are kept; the raw workload folder would give the newer ones."
        )
    if device.arch == "gfx950" and (3,) <= version_numbers(contents.tool_version) < (3, 5):
        warnings.append(f"{tool} counts half of this device's DRAM reads. Import the raw workload folder instead.")
    return warnings


def _coverage_warnings(kernels: Mapping[str, Kernel], every: Mapping[str, Sequence[float]]) -> list[str]:
    if any(
        len(kernel.launches) < len(every[name]) and (kernel.rates or kernel.metrics) for name, kernel in kernels.items()
    ):
        return [
            "The database's metrics and roofline points cover all launches of a kernel, not only those that count. "
            "Import the raw workload folder to narrow them."
        ]
    return []
