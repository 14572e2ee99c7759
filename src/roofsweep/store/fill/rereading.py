"""All the events of a run: from the study if it kept them whole, and otherwise from the run's report."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

from roofsweep.activity.clock import has_timestamps, run_clock
from roofsweep.activity.measuring import measure_activity
from roofsweep.errors import ReportError, StudyError
from roofsweep.files import read_json
from roofsweep.model import Profile
from roofsweep.runner.spec import RESULT_NAME
from roofsweep.selection import Selection
from roofsweep.store.fill.loading import content_key, recordings
from roofsweep.store.fill.runs import read_profiles
from roofsweep.store.fill.sources import RUNS, STUDY, Source, find_sources
from roofsweep.store.read import Study
from roofsweep.store.timelines import Timeline, timelines_of
from roofsweep.store.variants import Run, Variant
from roofsweep.study.planned_variant import PlannedRun, PlannedVariant

_TIMERS = "nsys, rocprofv3, torch or trace"
_ONE_AT_A_TIME = ("ncu", "rocprof-compute")


def whole_timelines(study: Study, variant: str, run: Run) -> list[Timeline]:
    """Raises StudyError if the run has no events, or if its report is needed and is gone or has changed."""
    subject = f"the run '{run.name}' of '{variant}'"
    if reason := why_no_events(study.variant(variant), run):
        raise StudyError(f"{subject} has no events: {reason}")
    stored = study.timelines(run)
    if stored and not any(one.window_ns for one in stored):
        return stored
    with tempfile.TemporaryDirectory(prefix="roofsweep-") as scratch:
        try:
            return timelines_of(_read_again(study, study.variant(variant), run, Path(scratch)))
        except ReportError as error:
            kept = "only a part" if stored else "none"
            raise StudyError(f"the study keeps {kept} of the events of {subject}, so it needs {error}") from error


def why_no_events(variant: Variant, run: Run) -> str | None:
    """The cause and the cure, or None if the run has events."""
    if run.span_ns is not None:
        return None
    if run.status != "ok":
        return f"it {'failed' if run.status == 'failed' else 'was not run'}. Measure it again."
    if variant.declared.is_one_kernel:
        return "it is one kernel cut out of a profile. Import the profile without `--variants-by kernel`."
    if run.profiler in _ONE_AT_A_TIME or run.mode == "counters":
        return (
            f"{run.profiler} does not record the program as it really runs, since it replays or serialises the "
            f"kernels to count. Take timing runs with {_TIMERS}."
        )
    if run.profiler == "wall":
        return f"the wall clock sees nothing inside a program. Take timing runs with {_TIMERS}."
    return (
        "its report has no true timestamps (it may be a summary, or a trace without `ts`), or an earlier roofsweep "
        "read it. Import a report that lists each launch with its start, or run the sweep again."
    )


def _read_again(study: Study, variant: Variant, run: Run, scratch: Path) -> Sequence[Profile]:
    report = study.path.parent / str(run.report)
    # Only a sweep's runs have logs. Their report is a folder that the collector filled. Any other was imported.
    if run.log and report.is_dir():
        profiles = _measured(report, variant, run)
    elif (source := _find(report, scratch)).kind == RUNS:
        profiles = _measured(source.path / report.relative_to(source.shown), variant, run)
    else:
        selection = Selection(**variant.declared.kernels)  # type: ignore[arg-type]
        found = recordings(source, selection, content_key(source, selection))
        profiles = [profile for one in found if one.digest == run.digest for profile in one.profiles]
    if not _is_as_stored(study, run, profiles):
        raise ReportError(
            report,
            "it has changed since the study read it. Put the original back, or import it or run the sweep again.",
        )
    return profiles


def _find(report: Path, scratch: Path) -> Source:
    """Finds the report, which may be inside an archive: its path then continues below the archive's path."""
    nearest = next((path for path in (report, *report.parents) if path.exists()), report)
    if nearest == report or nearest.is_file():
        for found in find_sources(nearest, scratch):
            if isinstance(found, ReportError):
                if report.is_relative_to(found.path):
                    raise found
            elif found.kind != STUDY and found.shown == (report.parent.parent if found.kind == RUNS else report):
                return found
    raise ReportError(
        report,
        "it is no longer there. Put it back, or import it from where it is now. If the run came from another study, "
        "export from that one.",
    )


def _measured(report: Path, variant: Variant, run: Run) -> list[Profile]:
    """Empty if another measurement has taken the run's place."""
    planned = PlannedVariant(variant.name, "", {}, {}, variant.declared.kernels, {}, {}, profiler=run.profiler)
    try:
        result = read_json(report.with_name(RESULT_NAME))
        if (result["host"], result["started"]) != (run.host, run.started):
            return []
        return read_profiles(report, planned, PlannedRun("", run.name, run.mode, run.repeat or 1), result)
    except (OSError, ValueError, LookupError, TypeError) as error:
        problem = f"its {RESULT_NAME} is missing or damaged. Copy it again, or measure the run again."
        raise ReportError(report.parent, problem) from error


def _is_as_stored(study: Study, run: Run, profiles: Sequence[Profile]) -> bool:
    """A sweep's report has no hash, so the figures that the study took from it must come out again."""
    if not profiles or not has_timestamps(profiles):
        return False
    totals: dict[str, float] = {}
    for kernel in (kernel for profile in profiles for kernel in profile.kernels):
        own = math.fsum(launch.duration_ns for launch in kernel.launches)
        totals[kernel.name] = max(own, totals.get(kernel.name, 0))
    stored = {timing.kernel: timing.total_ns for timing in study.timings(run)}
    return (
        totals.keys() == stored.keys()
        and all(math.isclose(totals[name], stored[name], rel_tol=1e-11) for name in stored)
        and max(rank.span_ns for rank in measure_activity(profiles, run_clock(profiles))) == run.span_ns
    )
