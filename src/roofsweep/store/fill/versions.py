"""Sorting a variant's stored runs by the program that they measured. An edit leaves old runs under the same name."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from roofsweep.files import digest, read_json
from roofsweep.profilers import PROFILERS, collector_class
from roofsweep.runner.spec import RESULT_NAME, SPEC_NAME
from roofsweep.selection import Selection
from roofsweep.study.planned_variant import PlannedRun

_CHECKOUT = re.compile(r"/checkouts/([0-9a-f]{16})\b")


class StoredRun(NamedTuple):
    """`program` is a hash of what was run, and `method` of how it was measured. `built` is None where it is unknown."""

    run: PlannedRun
    spec: dict[str, Any]
    result: dict[str, Any]
    started: str
    program: str
    method: str
    built: str | None

    @classmethod
    def read(cls, folder: Path) -> "StoredRun":
        """Raises OSError, ValueError, LookupError, TypeError or AttributeError if it is damaged."""
        spec, result = read_json(folder / SPEC_NAME), read_json(folder / RESULT_NAME)
        tool = result.get("tool") or spec["profiler"]
        if tool not in PROFILERS:
            raise ValueError(f"'{tool}' is not a profiler that this roofsweep knows")
        if spec["mode"] not in ("timing", "counters") or not spec["variant"].strip():
            raise ValueError("its mode or its variant is wrong")
        given = spec["options"] if tool == spec["profiler"] else spec.get("timer_options", {})
        options = {key: value for key, value in given.items() if key != "path"}
        method = digest([tool, collector_class(tool).identity(options, Selection(**spec["selection"]), spec["mode"])])
        run = PlannedRun(spec["id"], folder.name, spec["mode"], int(spec["repeat"]))
        if spec["selection"].get("confined_to"):
            run = run._replace(selection=json.dumps(spec["selection"]))
        built = (result.get("fingerprint") or {}).get("built")
        return cls(run, spec, result, str(result["started"]), _program(spec), method, built)

    def follows(self, other: "StoredRun") -> bool:
        """Whether they were planned as runs of one variant, which tells more than their specs do."""
        return other.run.id in (self.spec.get("unless_failed") or ())


Version = list[StoredRun]


def versions(runs: Iterable[StoredRun]) -> list[Version]:
    """The runs that belong together: timing runs and their counter runs. The version measured last comes first."""
    ordered = sorted(runs, key=lambda one: one.started)
    found = _series([one for one in ordered if one.run.mode == "timing"])
    counters = [one for one in reversed(ordered) if one.run.mode == "counters"]
    parts = [one for one in counters if one.run.selection]
    counters = [one for one in counters if not one.run.selection]
    for version in found:
        fitting = [one for one in counters if _is_same_program(one, version)]
        if chosen := max(fitting, key=lambda one: any(map(one.follows, version)), default=None):
            counters.remove(chosen)
            version.append(chosen)
    # A confined run whose timing runs are gone would pass for the whole program, and is left out.
    for part in parts:
        owners = [version for version in found if _is_same_program(part, version)]
        if owner := max(owners, key=lambda version: any(map(part.follows, version)), default=None):
            owner.append(part)
    found += [[one] for one in counters]
    return sorted(found, key=lambda version: newest(version).started, reverse=True)


def newest(version: Version) -> StoredRun:
    return max(version, key=lambda one: one.started)


def _series(ordered: Sequence[StoredRun]) -> list[Version]:
    """A repeat number seen again starts a new series, since a spec omits some changes, such as the partition."""
    found: list[Version] = []
    for one in ordered:
        fitting = [
            series
            for series in found
            if series[-1].run.repeat < one.run.repeat and series[-1].method == one.method
            if _is_same_program(one, series)
        ]
        if series := max(fitting, key=lambda series: any(map(one.follows, series)), default=None):
            series.append(one)
        else:
            found.insert(0, [one])
    return found


def _is_same_program(one: StoredRun, version: Version) -> bool:
    if len({other.built for other in (one, *version)} - {None}) > 1:
        return False
    return any(one.follows(other) or one.program == other.program for other in version)


def _program(spec: dict[str, Any]) -> str:
    """Paths are taken relative to the working folder, so that moving a study changes nothing."""
    site, cwd = spec["site"], PurePosixPath(spec["site"]["cwd"])
    build = [need for need in spec["needs"][:1] if need.startswith("builds/")]
    parts = [spec["argv"], spec["launcher"], build, spec.get("program_on_path"), site, _CHECKOUT.findall(str(cwd))]
    text = json.dumps(parts, sort_keys=True)
    for level, folder in enumerate([cwd, *cwd.parents][:-1]):
        text = text.replace(json.dumps(str(folder))[1:-1], f"\0{level}")
    return digest(text)
