"""`roofsweep import`: existing results into a new study, or added to one."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from roofsweep.errors import ReportError, StudyError, suggest
from roofsweep.files import locked
from roofsweep.selection import Selection
from roofsweep.store.fill.cache import Shards
from roofsweep.store.fill.inputs import Input
from roofsweep.store.fill.loading import Loaded, load
from roofsweep.store.fill.merge import merge
from roofsweep.store.fill.naming import as_repeats, default_names, under_name, under_prefix
from roofsweep.store.fill.parameters import NamePattern
from roofsweep.store.fill.shards import reading_code
from roofsweep.store.fill.sources import STUDY, Source, find_sources
from roofsweep.store.read import DATABASE_NAME, Study
from roofsweep.store.variants import Variant, VariantRuns, unique
from roofsweep.study.settings import Baseline, Settings


@dataclass(frozen=True)
class ImportOptions:
    """`params` is a pattern for the files' names. If `by_kernel`, each kernel is a variant.

    If `source_text` is None, an existing study keeps its setting, and a new one stores no text.
    """

    baseline: Baseline = None
    selection: Selection = field(default_factory=Selection)
    by_kernel: bool = False
    params: str | None = None
    problem: Sequence[str] = ()
    objective: str | None = None
    same_job: bool = False
    source_text: bool | None = None
    timeline: Sequence[str] = ()


@dataclass
class Imported:
    """The names of the variants that are new or have new runs, of those that were there already, and what failed."""

    added: list[str] = field(default_factory=list)
    known: list[str] = field(default_factory=list)
    refused: list[ReportError] = field(default_factory=list)
    rewritten: bool = False


Progress = Callable[[Sequence[tuple[int, Source]]], Iterable[tuple[int, Source]]]


def import_results(
    folder: Path, inputs: Sequence[Input], options: ImportOptions | None = None, progress: Progress = iter
) -> Imported:
    """Imports the good files even if others are refused. The study in `folder` changes all at once or not at all."""
    outcome, options = Imported(), options or ImportOptions()
    database = folder / DATABASE_NAME
    pattern = NamePattern(options.params) if options.params else None
    with tempfile.TemporaryDirectory(prefix="roofsweep-") as scratch:
        lots = _load_all(inputs, options, Path(scratch), folder, progress, outcome)
        if not any(lots):
            return outcome
        with locked(folder / ".work" / "lock", f"Another roofsweep is writing the study in {folder}. Wait for it."):
            settings, entries, outdated = _existing(database)
            if options.source_text:  # what was imported without it is read again
                outdated = {run.digest for _, runs in entries.values() for run in runs if run.digest}
            reread = _replace_readings(entries, lots, outdated)
            # The study may have left out events that it is now to keep.
            timed = {run.digest for _, runs in entries.values() for run in runs if run.digest and run.span_ns}
            _replace_readings(entries, lots, timed)
            if pattern:
                _add_with_parameters(entries, inputs, lots, pattern, outcome)
            else:
                _add_named(entries, inputs, lots, outcome)
                unnamed = [loaded for given, lot in zip(inputs, lots, strict=True) if not given.name for loaded in lot]
                _add_unnamed(entries, unnamed, options.by_kernel, outcome)
            if not entries:
                return outcome
            variants = [entry.variant for entry in entries.values()]
            chosen = _chosen(settings or _first_settings(folder, inputs, lots), lots, variants, options)
            if outcome.added or reread or chosen != settings:
                merge(database, chosen, list(entries.values()))
                outcome.rewritten = True
    return outcome


def _load_all(
    inputs: Sequence[Input], options: ImportOptions, scratch: Path, folder: Path, progress: Progress, outcome: Imported
) -> list[list[Loaded]]:
    sources = []
    for index, given in enumerate(inputs):
        for found in find_sources(given.path, scratch, ignore=folder):
            if isinstance(found, ReportError):
                outcome.refused.append(found)
            else:
                sources.append((index, found))
    lots: list[list[Loaded]] = [[] for _ in inputs]
    with closing(Shards(scratch / "shards")) as shards:
        for index, source in progress(sources):
            try:
                # These shards are scratch, and the merge leaves their text out unless the study keeps it.
                lots[index].append(load(source, options.selection, shards, options.by_kernel, with_text=True))
                outcome.refused += lots[index][-1].problems
            except ReportError as error:
                outcome.refused.append(error)
    return lots


def _existing(database: Path) -> tuple[Settings | None, dict[str, VariantRuns], set[str]]:
    """The study's settings, its variants, and the runs that another version of roofsweep read."""
    if not database.exists():
        return None, {}, set()
    with Study(database) as study:
        if study.settings.origin == "sweep":
            raise StudyError(
                f"{database} comes from a sweep file, and its next run would drop what is imported. Add a `report:` "
                f"workload to the sweep file, or join the two elsewhere: roofsweep import -o NEW {database} ..."
            )
        outdated = study.read_by_other_code(reading_code())
        return study.settings, {entry.variant.name: entry for entry in study.entries()}, outdated


def _replace_readings(entries: dict[str, VariantRuns], lots: Sequence[list[Loaded]], outdated: set[str]) -> bool:
    """A file that is imported again is read again, so that a corrected reader corrects its numbers."""
    files = [loaded for lot in lots for loaded in lot if loaded.source.kind != STUDY]
    fresh = {
        run.digest: run for loaded in files for _, runs in loaded.entries for run in runs if run.digest in outdated
    }
    for _, runs in entries.values():
        runs[:] = [fresh[run.digest]._replace(name=run.name) if run.digest in fresh else run for run in runs]
    return bool(fresh)


def _add_with_parameters(
    entries: dict[str, VariantRuns],
    inputs: Sequence[Input],
    lots: Sequence[list[Loaded]],
    pattern: NamePattern,
    outcome: Imported,
) -> None:
    """Files with the same name and values are repeats."""
    found: list[VariantRuns] = []
    for given, lot in zip(inputs, lots, strict=True):
        for loaded in lot:
            try:
                found += pattern.variants(given.name, loaded)
            except ReportError as error:
                outcome.refused.append(error)
    for entry in as_repeats(found):
        _add(entries, entry, Path(str(entry.runs[0].report)), outcome)


def _add_named(
    entries: dict[str, VariantRuns], inputs: Sequence[Input], lots: Sequence[list[Loaded]], outcome: Imported
) -> None:
    for name in dict.fromkeys(given.name for given in inputs if given.name):
        own = [(given.path, lot) for given, lot in zip(inputs, lots, strict=True) if given.name == name]
        for entry in under_name(name, [lot for _, lot in own]):
            _add(entries, entry, own[0][0], outcome)


def _add_unnamed(entries: dict[str, VariantRuns], lot: Sequence[Loaded], by_kernel: bool, outcome: Imported) -> None:
    holders = {run.digest: name for name, entry in entries.items() for run in entry.runs}
    # The kernels of a lone file need no other name than their own.
    names = [""] if by_kernel and len(lot) == 1 and not entries else default_names([loaded.source for loaded in lot])
    for name, loaded in zip(names, lot, strict=True):
        if loaded.settings:
            for entry in loaded.entries:
                _add(entries, entry, loaded.source.shown, outcome)
            continue
        for variant, runs in under_prefix(name, loaded.entries, own_workloads=True):
            if runs[0].digest in holders:
                outcome.known.append(holders[runs[0].digest])
                continue
            (free,) = unique([variant.name], entries)
            holders[runs[0].digest] = free
            _add(entries, VariantRuns(replace(variant, name=free, workload=free), runs), loaded.source.shown, outcome)


def _add(entries: dict[str, VariantRuns], entry: VariantRuns, path: Path, outcome: Imported) -> None:
    name = entry.variant.name
    if name in entries:
        old, new = ({run.digest for run in one.runs if run.digest} for one in (entries[name], entry))
        # A later state of the same study may have found a wrong answer, or cured one.
        newly_judged = entry.variant.failure != entries[name].variant.failure and (
            new == old or entry.variant.disqualified
        )
        if new <= old and not newly_judged:
            outcome.known.append(name)
            return
        if not old <= new:
            problem = (
                f"the study already has a different variant '{name}', from other files or another choice of kernels. "
                "Give this one another name with NAME=PATH. If they are repeats, import both under one NAME in "
                "one command."
            )
            outcome.refused.append(ReportError(path, problem))
            return
    entries[name] = entry
    outcome.added.append(name)


def _first_settings(folder: Path, inputs: Sequence[Input], lots: Sequence[list[Loaded]]) -> Settings:
    """A new study takes the settings of the first study among its inputs."""
    name = folder.resolve().name
    for given, lot in zip(inputs, lots, strict=True):
        for first in (loaded.settings for loaded in lot if loaded.settings):
            baseline = None if given.name else first.baseline
            return replace(first, name=name, origin="import", baseline=baseline, source_text=False)
    return Settings(name)


def _chosen(
    settings: Settings, lots: Sequence[list[Loaded]], variants: Sequence[Variant], options: ImportOptions
) -> Settings:
    parameters = list(dict.fromkeys(name for variant in variants for name in variant.params))
    if unknown := [name for name in options.problem if name not in parameters]:
        cure = suggest(unknown[0], parameters) if parameters else "Take it from the files' names: --params 'mm_{n}'."
        raise StudyError(f"--problem names '{unknown[0]}', which is not a parameter. {cure}")
    joined = [name for lot in lots for loaded in lot if loaded.settings for name in loaded.settings.problem]
    problem = list(dict.fromkeys(options.problem or [*settings.problem, *joined]))
    # Kernels that compete in one report are launched as often as its author pleased.
    objective = options.objective or settings.objective or ("launch_time" if options.by_kernel else None)
    baseline = _baseline(options.baseline, variants) or settings.baseline
    metrics = {
        name: way for lot in lots for loaded in lot if loaded.settings for name, way in loaded.settings.metrics.items()
    }
    source_text = settings.source_text if options.source_text is None else options.source_text
    settings = replace(settings, metrics=metrics | dict(settings.metrics), source_text=source_text)
    settings = replace(settings, timeline=options.timeline or settings.timeline)
    return replace(settings.judged(objective, same_job=options.same_job), problem=problem, baseline=baseline)


def _baseline(given: Baseline, variants: Sequence[Variant]) -> Baseline:
    """`impl=naive` need not be a whole name: it also picks the variants with that value."""
    if not isinstance(given, str) or any(given in (variant.name, variant.workload) for variant in variants):
        return given
    words = [word.partition("=") for word in given.split(",")]
    is_values = all(sign and any(name in variant.written for variant in variants) for name, sign, _ in words)
    return {name: value for name, _, value in words} if is_values else given
