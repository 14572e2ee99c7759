"""Reading one run that a job stored."""

import json
from pathlib import Path
from typing import Any

from roofsweep.errors import ReportError, RunError
from roofsweep.files import digest
from roofsweep.model import Profile
from roofsweep.profilers import collector_class, reader
from roofsweep.profilers.timers import distortion_note
from roofsweep.runner.stages import selection_for
from roofsweep.store.fill.compiled import add_compiled
from roofsweep.store.fill.source_text import BuiltFrom, settle
from roofsweep.store.variants import Run
from roofsweep.study.planned_variant import PlannedRun, PlannedVariant
from roofsweep.study.settings import WALL_METRIC

UNREADABLE = (ReportError, RunError, OSError, ValueError)

Result = dict[str, Any]


def run_digest(run: PlannedRun, result: Result) -> str:
    return digest([run.id, result["host"], result["started"]])


def shard_key(planned: PlannedVariant, run: PlannedRun, result: Result) -> str:
    with_text = ["source text"] * (planned.source_text and run.mode == "counters")
    return digest([run.id, result["host"], result["started"], selected(planned, run), *with_text])


def selected(planned: PlannedVariant, run: PlannedRun) -> dict[str, Any]:
    return json.loads(run.selection) if run.selection else planned.kernels


def read_profiles(report: Path, planned: PlannedVariant, run: PlannedRun, result: Result) -> list[Profile]:
    tool = result.get("tool") or str(planned.profiler)
    selection = selection_for(tool, run.mode, selected(planned, run))
    profiles = reader(tool).read_run(report, selection)
    for profile in profiles:
        if selection.confined_to:
            # The vendor's figures for all kernels together would cover only these kernels.
            profile.confined_to, profile.speed_of_light, profile.metrics = list(selection.confined_to), [], []
        profile.mode = run.mode
        profile.host, profile.started, profile.command = result["host"], result["started"], result["command"]
        profile.tool_version = profile.tool_version or result["tool_version"]
        profile.conditions = result["conditions"] | profile.conditions
    settle(profiles, planned.source_text, BuiltFrom(report.parent, result))
    add_compiled(profiles, report.parent)
    return profiles


def wall_metric(result: Result) -> dict[str, float | None]:
    return {WALL_METRIC: result["wall_ns"]} if "wall_ns" in result else {}


def revision(result: Result) -> dict[str, Any]:
    """The `commit` and `dirty` of a run. Runs from earlier releases have neither."""
    commit, dirty = result.get("commit"), result.get("dirty")
    return {"commit": commit if isinstance(commit, str) else None, "dirty": dirty if isinstance(dirty, bool) else None}


def tool_remarks(planned: PlannedVariant, run: Run, result: Result) -> dict[str, str]:
    """Warnings, by their subject."""
    tool = str(run.profiler)
    if run.mode == "timing":
        note = None if planned.names_timer else distortion_note(tool, result.get("why_no_timer"))
        return {"(timer)": note} if note and run.repeat == 1 and not run.alongside else {}
    if planned.kernels.get("range") and not collector_class(result.get("tool") or str(planned.profiler)).has_ranges:
        return {"(range)": f"{tool} sees no ranges, so its counters also include launches outside the range."}
    return {}
