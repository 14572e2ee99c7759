"""From an existing result to its runs: what `roofsweep import` and `report:` workloads share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from roofsweep.errors import ReportError, StudyError
from roofsweep.files import digest
from roofsweep.model import Profile
from roofsweep.names import labels
from roofsweep.profilers import collector_class, reader
from roofsweep.selection import Selection
from roofsweep.store.fill.cache import Shards
from roofsweep.store.fill.run_folders import RunFolders
from roofsweep.store.fill.shards import Recording
from roofsweep.store.fill.source_text import settle
from roofsweep.store.fill.sources import RUNS, STUDY, Source, content_digest
from roofsweep.store.read import Study
from roofsweep.store.variants import Declared, Run, Variant, VariantRuns, unique
from roofsweep.study.settings import Settings


class Loaded(NamedTuple):
    """What one source holds. A lone variant is named "", unless the source is a study or its `runs` folder.

    Only those two kinds have `settings`. `problems` name the runs that are left out.
    """

    source: Source
    entries: list[VariantRuns]
    settings: Settings | None = None
    problems: Sequence[ReportError] = ()


def load(
    source: Source, selection: Selection, shards: Shards, by_kernel: bool = False, with_text: bool = False
) -> Loaded:
    """If `by_kernel`, each kernel is a variant, named by its label. `with_text` puts source text into the shards."""
    if source.kind == STUDY:
        return _load_study(source, selection, by_kernel)
    chosen = _given(selection)
    if source.kind == RUNS:
        return _load_runs(source, chosen, shards, by_kernel, with_text)
    if selection.range and not collector_class(source.kind).has_ranges:
        raise ReportError(source.shown, f"{source.kind} records no ranges. Leave `range` out, or select by name.")
    content = content_key(source, selection, by_kernel)
    key = digest([content, "source text"]) if with_text else content
    runs = shards.get(key) or shards.put(key, recordings(source, selection, content, by_kernel, with_text))
    repeats: dict[str, list[Run]] = {}
    for run in runs:
        repeats.setdefault(run.workload or "workload", []).append(run)
    declared, entries = Declared(kernels=chosen, is_one_kernel=by_kernel), []
    for workload, own in repeats.items():
        name = workload if len(repeats) > 1 or by_kernel else ""
        names, report = unique([source.shown.name] * len(own)), str(source.shown.absolute())
        named = [run._replace(name=each, report=report) for run, each in zip(own, names, strict=True)]
        entries.append(VariantRuns(Variant(name, name, declared=declared), named))
    return Loaded(source, entries)


def _load_study(source: Source, selection: Selection, by_kernel: bool) -> Loaded:
    if by_kernel:
        raise ReportError(source.shown, "a study's variants cannot be split by kernel. Import its reports instead.")
    if selection != Selection():
        cure = "Leave the selection out: in a sweep file, with `kernels: null` on this workload."
        raise ReportError(source.shown, f"a study's kernels and launches cannot be selected again. {cure}")
    try:
        with Study(source.path) as study:
            return Loaded(source, study.entries(), study.settings)
    except StudyError as error:
        raise ReportError(source.shown, str(error).replace(str(source.path), "it", 1)) from error


def _load_runs(source: Source, kernels: dict[str, Any], shards: Shards, by_kernel: bool, with_text: bool) -> Loaded:
    if by_kernel:
        raise ReportError(source.shown, "a study's runs cannot be split by kernel. Import one run's folder instead.")
    folders = RunFolders(source, kernels, shards, with_text)
    entries = folders.entries()
    timers = {run.profiler for _, runs in entries for run in runs if run.mode == "timing"}
    return Loaded(source, entries, Settings("", objective="wall" if timers == {"wall"} else None), folders.problems)


def _given(selection: Selection) -> dict[str, Any]:
    return {key: value for key, value in asdict(selection).items() if value}


def content_key(source: Source, selection: Selection, by_kernel: bool = False) -> str:
    """What the digests of a source's runs are made from."""
    return digest([content_digest(source.path), _given(selection), *["by kernel"] * by_kernel])


def recordings(
    source: Source, selection: Selection, content: str, by_kernel: bool = False, with_text: bool = False
) -> list[Recording]:
    try:
        profiles = reader(source.kind).read(source.path, selection)
    except ReportError as error:
        inside = Path(error.path).relative_to(source.path) if Path(error.path).is_relative_to(source.path) else ""
        raise ReportError(source.shown / inside, error.problem) from error
    settle(profiles, with_text)
    # Profiles of one workload are its ranks, and a rank that comes again begins a repeat.
    runs: dict[tuple[str | None, int], list[Profile]] = {}
    seen: Counter[tuple[str | None, int]] = Counter()
    for profile in _split_by_kernel(profiles) if by_kernel else profiles:
        runs.setdefault((profile.workload, seen[profile.workload, profile.rank]), []).append(profile)
        seen[profile.workload, profile.rank] += 1
    return [Recording(ranks, digest([content, *key])) for key, ranks in runs.items()]


def _split_by_kernel(profiles: Sequence[Profile]) -> Iterator[Profile]:
    """Drops the span and the vendor's figures for all kernels together, which are not true of any single kernel."""
    short = labels(kernel.name for profile in profiles for kernel in profile.kernels)
    several = len({profile.workload for profile in profiles}) > 1
    for profile in profiles:
        for kernel in profile.kernels:
            workload = f"{profile.workload},{short[kernel.name]}" if several else short[kernel.name]
            yield replace(profile, kernels=[kernel], workload=workload, speed_of_light=[], metrics=[], events=None)
