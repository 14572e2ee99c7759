"""Profiles from a run of ours, which has both the tool's database and the raw counters behind it."""

from dataclasses import replace
from pathlib import Path

from roofsweep.errors import ReportError
from roofsweep.model import Kernel, Mode, Profile
from roofsweep.profilers.grouping import IdleError, mark_aborted
from roofsweep.profilers.rocprof import from_database
from roofsweep.profilers.rocprof.collecting import layout
from roofsweep.profilers.rocprof.formats.schema import AnalysisDatabase, Workload
from roofsweep.profilers.rocprof.from_folder import KernelSource, RawProfile, read_raw
from roofsweep.profilers.rocprof.metric_tables import MetricTables
from roofsweep.profilers.rocprof.profiles import derive_kernel, hints, mean_seconds
from roofsweep.selection import Selection


def read_ranks(run: Path, selection: Selection) -> list[Profile]:
    """A rank may launch no kernel that counts, so long as another does."""
    mode: Mode = "timing" if (run / "timing").is_dir() else "counters"
    profiles: list[Profile] = []
    refused: dict[int, ReportError] = {}
    for number, folder in enumerate(layout.workload_folders(run, mode)):
        rank = layout.rank_of(run, folder) or 0
        taken = [*refused, *(profile.rank for profile in profiles)]
        rank = max(taken) + 1 if rank in taken else rank
        try:
            profile = _counters(run, number, folder, selection) if mode == "counters" else _timing(folder, selection)
        except ReportError as error:
            refused[rank] = error
            continue
        profile.mode, profile.rank = mode, rank
        if (run / layout.LAUNCH_SCRIPT).exists():
            profile.command = None
        profiles.append(profile)
    if not profiles:
        missing = ReportError(
            run, "it holds no workload folder of rocprof-compute. Delete the run, and run the study again."
        )
        raise next(iter(refused.values()), missing)
    for rank, refusal in refused.items():
        if isinstance(refusal, IdleError):
            profiles[0].warnings.append(f"Rank {rank} is left out: {refusal.problem}")
        else:
            mark_aborted(profiles, f"rank {rank} is left out, as {refusal.problem}")
    return profiles


def _timing(folder: Path, selection: Selection) -> Profile:
    return replace(read_raw(folder, selection, with_counters=False).profile, roofs=[], hints={})


def _counters(run: Path, number: int, folder: Path, selection: Selection) -> Profile:
    path = layout.analysis_database(run, number)
    try:
        raw = read_raw(folder, selection)
    except ReportError:
        if path is None:
            raise
        return replace(from_database.read_database(path, selection)[0], workload=None)
    try:
        if path:
            return _join(raw, path, selection)
    except ReportError as error:
        raw.profile.warnings.append(f"Only the raw counters were read, not the tool's database: {error.problem}")
        return raw.profile
    if layout.analysis_folder(run, number).exists():
        raw.profile.warnings.append(
            "`rocprof-compute analyze` failed (see the run's log), so only the metrics that roofsweep derives from "
            "the raw counters are here."
        )
    return raw.profile


def _join(raw: RawProfile, path: Path, selection: Selection) -> Profile:
    contents = from_database.load(path)
    workload = next(iter(contents.workloads.values()))
    if not any(source.name in workload.durations for source in raw.sources):
        return from_database.workload_profile(path, contents, workload, selection)
    profile, tables = raw.profile, from_database.kernel_tables(workload)
    pairs = list(zip(profile.kernels, raw.sources, strict=True))
    profile.kernels = [
        _join_kernel(kernel, source, tables[source.name], raw, contents, workload)
        if source.name in tables and not source.is_void and (source.is_whole or not kernel.rates)
        else kernel
        for kernel, source in pairs
    ]
    if any(not source.is_whole and source.name in tables for _, source in pairs):
        profile.warnings.append(_narrowing_warning(any(kernel.rates for kernel, _ in pairs)))
    whole = workload.tables.get(None)
    if (
        whole
        and all(source.is_whole and not source.is_void for source in raw.sources)
        and len(raw.sources) == len(workload.durations)
    ):
        whole = whole.filled_from(raw.whole)
        profile.metrics, profile.speed_of_light = whole.metrics(), whole.speed_of_light()
    profile.tool_version = contents.tool_version or profile.tool_version
    profile.warnings += from_database.schema_warnings(contents)
    profile.hints = {topic: profile.hints.get(topic, hint) for topic, hint in hints(profile).items()}
    return profile


def _join_kernel(
    kernel: Kernel,
    source: KernelSource,
    analysed: MetricTables,
    raw: RawProfile,
    contents: AnalysisDatabase,
    workload: Workload,
) -> Kernel:
    """The tool's metrics stay as they are. What we derive uses the raw counters where its formulas are outdated."""
    filled = analysed.filled_from(source.tables)
    if not (kernel.rates and from_database.has_old_formulas(contents)):
        seconds = mean_seconds(workload.durations.get(source.name, ()))
        line_bytes, point = from_database.tool_line_bytes(contents, raw.device), workload.points.get(source.name)
        derived = derive_kernel(
            kernel.name, kernel.launches, filled, raw.device, seconds=seconds, line_bytes=line_bytes, point=point
        )
        kernel = replace(derived, unlimited=kernel.unlimited)
    return replace(kernel, metrics=filled.metrics() + source.counters, speed_of_light=filled.speed_of_light())


def _narrowing_warning(has_own_figures: bool) -> str:
    if has_own_figures:
        return (
            "The tool's database pools all launches of a kernel. Where only some launches count, "
            "roofsweep derives the metrics from the raw counters instead."
        )
    return "Metrics and roofline points cover all launches of a kernel, not only those that count."
