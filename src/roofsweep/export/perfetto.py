"""Whole runs as one Chrome trace, which Perfetto opens."""

import gzip
import json
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TextIO

from roofsweep.analysis.activity.choice import chosen_variants, median_run
from roofsweep.errors import StudyError, listed
from roofsweep.export.chrome_trace import ChromeTrace
from roofsweep.export.target import refuse_input
from roofsweep.files import replacing
from roofsweep.profilers.content import unpacked_head
from roofsweep.store.fill.rereading import whole_timelines, why_no_events
from roofsweep.store.read import Study
from roofsweep.store.variants import Run
from roofsweep.units import counted

ALL_RUNS = "all"

_OPENING = '{"otherData": {"writer": "roofsweep export"}, "displayTimeUnit": "ns", "traceEvents": ['
_HEAD_BYTES = 2**16
_QUICK_PACKING = 3


def export_perfetto(
    study: Study, path: Path | str, variants: Sequence[str] | None = None, runs: Sequence[str] | None = None
) -> list[tuple[str, str]]:
    """Returns the variant and the name of each run that it wrote. `runs` are names, globs or `all`."""
    path = Path(path)
    _check_target(study, path)
    wanted = _wanted(study, [study.variant(name).name for name in dict.fromkeys(variants or ())], runs or ())
    chosen = [(variant, run) for variant, run in wanted if run.span_ns is not None]
    if left_out := [(variant, run) for variant, run in wanted if run.span_ns is None]:
        variant, run = left_out[0]
        why = f"the run '{run.name}' of '{variant}' has no events: {why_no_events(study.variant(variant), run)}"
        if not chosen:
            raise StudyError(why)
        print(f"{path}: Left out {counted(len(left_out), 'run')}. For example, {why}", file=sys.stderr)
    with replacing(path) as temporary, _opened(temporary, path.name.lower().endswith(".gz")) as file:
        _write(file, study, chosen)
    return [(variant, run.name) for variant, run in chosen]


def export_file(
    database: Path | str, path: Path | str, variants: Sequence[str] | None, runs: Sequence[str] | None
) -> list[tuple[str, str]]:
    with Study(database) as study:
        return export_perfetto(study, path, variants, runs)


def _wanted(study: Study, variants: Sequence[str], patterns: Sequence[str]) -> list[tuple[str, Run]]:
    """The runs to export, never empty. If no run of a variant has events, one is listed anyway, to explain why."""
    variants = variants or ([] if patterns else chosen_variants(study.with_settings(timeline=()))) or [*study.variants]
    every = [(variant, run) for variant in variants for run in study.runs(variant)]
    if not every:
        raise StudyError(f"{study.path} has no runs of {listed(variants) or 'any variant'}. Run the sweep first.")
    if patterns:
        return list(dict.fromkeys(found for pattern in patterns for found in _matching(every, pattern)))
    return [
        (variant, median_run(study, variant) or (study.pooled_runs(variant, "timing") or study.runs(variant))[0])
        for variant in variants
        if study.runs(variant)
    ]


def _matching(every: list[tuple[str, Run]], pattern: str) -> list[tuple[str, Run]]:
    """A name may hold `[` or `*`, so it is tried as it stands first."""
    found = every if pattern == ALL_RUNS else [(variant, run) for variant, run in every if run.name == pattern]
    if found := found or [(variant, run) for variant, run in every if fnmatchcase(run.name, pattern)]:
        return found
    names = listed(dict.fromkeys(run.name for _, run in every))
    raise StudyError(f"no run is named '{pattern}'. Give `{ALL_RUNS}`, a glob, or one of: {names}")


def _check_target(study: Study, path: Path) -> None:
    """Only an earlier export is replaced. Any other file may be a profile that cannot be measured again."""
    refuse_input(study, path)
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if not head or unpacked_head(head).startswith(_OPENING.encode()):
            return
    raise StudyError(f"{path} exists, and is not an earlier export for Perfetto. Choose another name.")


def _opened(path: Path, is_packed: bool) -> TextIO:
    return gzip.open(path, "wt", _QUICK_PACKING, "ascii") if is_packed else path.open("w", encoding="ascii")


def _write(file: TextIO, study: Study, runs: Sequence[tuple[str, Run]]) -> None:
    """Holds one run's events at a time."""
    trace, separator = ChromeTrace(), "\n"
    file.write(_OPENING)
    for variant, run in runs:
        for event in trace.run(f"{variant} | {run.name}", run.device, whole_timelines(study, variant, run)):
            file.write(separator + event)
            separator = ",\n"
    devices = [{"id": number, "name": name} for number, name in trace.device_names.items()]
    file.write(f'\n], "deviceProperties": {json.dumps(devices)}}}\n')
