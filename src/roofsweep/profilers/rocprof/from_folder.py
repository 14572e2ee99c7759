"""Profiles from a workload folder as `rocprof-compute profile` leaves it. No ROCm is needed."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from roofsweep.errors import ReportError
from roofsweep.model import Kernel, Metric, Profile
from roofsweep.profilers.grouping import IdleError, mark_aborted, require_launches
from roofsweep.profilers.rocprof.collecting.failures import PROGRAM_FAILED
from roofsweep.profilers.rocprof.collecting.layout import most_processes
from roofsweep.profilers.rocprof.formats.csvfile import first_row
from roofsweep.profilers.rocprof.formats.dispatches import Dispatches, pass_files
from roofsweep.profilers.rocprof.formulas import derived_metrics
from roofsweep.profilers.rocprof.formulas.counters import CounterColumns, CounterSummary
from roofsweep.profilers.rocprof.formulas.device import Device, describe_device, is_label
from roofsweep.profilers.rocprof.metric_tables import MetricTables
from roofsweep.profilers.rocprof.names import version_numbers
from roofsweep.profilers.rocprof.profiles import (
    build_profile,
    derive_kernel,
    mean_seconds,
    pooling_warnings,
    was_told_to_stop,
)
from roofsweep.selection import Selection

SYSINFO_MARKS = ("gpuarch", "gpusoc")
_LOG_BYTES = 1 << 16
_LONGEST_CONFIG_BYTES = 1 << 20


class KernelSource(NamedTuple):
    """What lies behind a kernel: its name in the files, whether all its launches count, and its metrics."""

    name: str
    is_whole: bool
    tables: MetricTables
    counters: list[Metric]
    is_void: bool = False


class RawProfile(NamedTuple):
    """`sources` follows the profile's kernels, and `whole` has the metrics of them all together."""

    profile: Profile
    sources: list[KernelSource]
    whole: MetricTables
    device: Device


def read_raw(path: Path, selection: Selection, *, with_counters: bool = True) -> RawProfile:
    """`path` is a workload folder, or one counter file."""
    folder, files = (path, pass_files(path)) if path.is_dir() else (path.parent, [path])
    if not files:
        raise IdleError(
            path,
            "it holds no counter file (pmc_perf.csv or results_*.csv), so profiling was cut short or the program "
            "launched no kernel. Profile again, or import the database of `rocprof-compute analyze`.",
        )
    dispatches = Dispatches(files, with_counters=with_counters)
    names, launches = [dispatch.name for dispatch in dispatches.all], dispatches.launches()
    config, shown_path = _config(folder), path if len(files) > 1 else files[0]
    if selection.confined_to and config.get("iteration_multiplexing") in ("kernel", "kernel_launch_params"):
        selection = replace(selection, count=None, last=None)  # A few launches have only a few of the counters.
    kept = require_launches(shown_path, names, launches, selection, stopped=was_told_to_stop(config))
    every = [position for positions in kept.positions.values() for position in positions]
    warnings = pooling_warnings(len({dispatches.all[position].gpu for position in every}), 0)
    device, counters = _device(folder, warnings), CounterColumns(dispatches)
    timed = Counter(name for name, launch in zip(names, launches, strict=True) if launch.duration_ns > 0)
    kernels, sources = [], []
    for shown, positions in kept.positions.items():
        name, kernel = names[positions[0]], Kernel(shown, [launches[position] for position in positions])
        source = KernelSource(name, len(positions) == timed[name], MetricTables(), [])
        if with_counters:
            kernel, source = _with_counters(kernel, source, counters.summarise(positions), device)
        kernel.unlimited = kept.unlimited.get(shown)
        kernels.append(kernel)
        sources.append(source)
    profile = build_profile(kernels, device, _ceilings(folder, warnings), config)
    profile.tool_version, profile.failed_launches = _tool_version(folder), kept.failed
    profile.warnings += warnings + dispatches.warnings
    _warn_of_doubtful_counters(profile, sum(source.is_void for source in sources), dispatches.unmatched)
    if evidence := _early_end(folder, dispatches, profile.tool_version):
        mark_aborted([profile], evidence)
    whole = MetricTables()
    if with_counters and not any(source.is_void for source in sources):
        seconds = mean_seconds(launches[position].duration_ns for position in every)
        whole = (
            sources[0].tables
            if len(sources) == 1
            else derived_metrics.derive(_pooled(kernels, sources), device, seconds)
        )
    profile.metrics, profile.speed_of_light = whole.metrics(), whole.speed_of_light()
    return RawProfile(profile, sources, whole, device)


def _with_counters(
    kernel: Kernel, source: KernelSource, summary: CounterSummary, device: Device
) -> tuple[Kernel, KernelSource]:
    seconds, line_bytes = mean_seconds(launch.duration_ns for launch in kernel.launches), device.architecture.line_bytes
    derived = MetricTables() if summary.is_void else derived_metrics.derive(summary.means, device, seconds)
    tables = derived.filled_from(summary.resources)
    kernel = derive_kernel(kernel.name, kernel.launches, tables, device, seconds=seconds, line_bytes=line_bytes)
    kernel.metrics += summary.metrics
    if derived_metrics.reads_are_estimated(summary.means, device):
        note = "the sizes of reads were not collected: all but those of 32 bytes count as 128"
        kernel.rates = [
            rate._replace(basis="estimated", note=note) if rate.quantity == "dram" else rate for rate in kernel.rates
        ]
    return kernel, source._replace(tables=tables, counters=summary.metrics, is_void=summary.is_void)


def _pooled(kernels: Sequence[Kernel], sources: Sequence[KernelSource]) -> dict[str, float]:
    """The mean per launch over all kernels, of the counters that every one of them has."""
    totals: dict[str, list[float]] = defaultdict(list)
    for kernel, source in zip(kernels, sources, strict=True):
        for metric in source.counters:
            if isinstance(metric.value, float):
                totals[metric.definition.name].append(metric.value * len(kernel.launches))
    launches = sum(len(kernel.launches) for kernel in kernels)
    return {name: sum(parts) / launches for name, parts in totals.items() if len(parts) == len(kernels)}


def _early_end(folder: Path, dispatches: Dispatches, version: str | None) -> str | None:
    if version_numbers(version)[:2] in ((3, 3), (3, 4)) and (processes := most_processes(folder)) > 1:
        return (
            f"rocprof-compute {version} kept one of its {processes} processes. "
            "Profile again, with `--format-rocprof-output csv`."
        )
    if PROGRAM_FAILED in _end_of(folder / "log.txt", _LOG_BYTES):
        return f"log.txt says '{PROGRAM_FAILED}'. Run the program by hand, and profile again."
    if dispatches.most_in_a_pass > len(dispatches.all):
        return (
            f"its launches are those of a pass that holds {len(dispatches.all)}, where another holds "
            f"{dispatches.most_in_a_pass}. Profile again."
        )
    return None


def _warn_of_doubtful_counters(profile: Profile, void_kernels: int, unmatched_launches: int) -> None:
    if unmatched_launches:
        profile.warnings.append(
            f"The program did not launch the same kernels in every pass ({unmatched_launches} without a partner), "
            "so counters may belong to different launches. Fix its seeds and turn autotuning off."
        )
    if void_kernels:
        profile.warnings.append(
            f"For {void_kernels} of the kernels the counters say that no wavefront ran, which is impossible. "
            "Their durations and raw counters are kept, but nothing is derived from those."
        )
        advice = "The counters that were collected are invalid. Profile again, with no other profiler on the GPU."
        profile.hints |= {topic: advice for topic in profile.hints if topic != "roofs"}


def _device(folder: Path, warnings: list[str]) -> Device:
    try:
        table, row = first_row(folder / "sysinfo.csv", SYSINFO_MARKS)
        device = describe_device(
            {key: table.number(cell) if _is_quantity(key, cell) else cell for key, cell in row.items()}
        )
        if not (device.arch or "").startswith("gfx"):
            raise table.error("names no GPU architecture")
        return device
    except ReportError as error:
        problem = error.problem if Path(error.path).exists() else "it is missing. Keep it beside the counter files."
        warnings.append(f"The device is unknown, so peaks and cache traffic are left out. sysinfo.csv: {problem}")
        return describe_device({})


def _is_quantity(key: str, cell: str) -> bool:
    return not is_label(key) and re.fullmatch(r"\s*\d[\d\s.,']*([eE][-+]?\d+)?\s*", cell) is not None


def _ceilings(folder: Path, warnings: list[str]) -> dict[str, float]:
    """The first device's ceilings, as the tool takes them. The counter files' GPU numbers do not index this file."""
    path = folder / "roofline.csv"
    try:
        if not path.exists():
            return {}
        table, row = first_row(path, ("hbmbw", "l2bw", "fp32flops"))
        found = {column: table.number(cell) for column, cell in row.items() if column.lower().endswith(("bw", "ops"))}
        if not any(ceiling > 0 for ceiling in found.values()):
            raise table.error("holds no ceiling")
        return found
    except ReportError as error:
        warnings.append(f"The measured roofs are left out. roofline.csv: {error.problem}")
        return {}


def _config(folder: Path) -> dict[str, object]:
    """Only settings come from it, so a file that is missing or damaged is passed over."""
    text = _start_of(folder / "profiling_config.yaml", _LONGEST_CONFIG_BYTES)
    if not text:
        return {}
    import yaml

    try:
        config = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return {}
    return config if isinstance(config, dict) else {}


def _tool_version(folder: Path) -> str | None:
    log = _start_of(folder / "log.txt", _LOG_BYTES)
    found = re.search(r"(?:rocprofiler-compute|omniperf) ver(?:sion)?: *(\d[\w.-]*)", log, re.IGNORECASE)
    return found[1] if found else None


def _start_of(path: Path, size: int) -> str:
    try:
        with path.open("rb") as file:
            return file.read(size).decode(errors="replace")
    except OSError:
        return ""


def _end_of(path: Path, size: int) -> str:
    try:
        with path.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - size, 0))
            return file.read().decode(errors="replace")
    except OSError:
        return ""
