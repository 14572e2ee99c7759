"""A variant as an attempt freezes it. Cheap to import, since the merge needs no more of a plan."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from roofsweep.model import Mode, Scalar


class PlannedRun(NamedTuple):
    """`selection` is JSON, for a counter run that was confined to fewer launches than its variant's `kernels`."""

    id: str
    folder: str
    mode: Mode
    repeat: int
    alongside: str | None = None
    selection: str | None = None


@dataclass
class PlannedVariant:
    """All that the merge needs of a variant. `build`, `check` and `roofs_task` are task ids."""

    name: str
    workload: str
    params: dict[str, Scalar]
    written: dict[str, str]
    kernels: dict[str, Any]
    work: dict[str, dict[str, float]]
    roofs: dict[str, float]
    reports: dict[str, str] = field(default_factory=dict)
    profiler: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    commit: str | None = None
    build_command: str | None = None
    build: str | None = None
    check: str | None = None
    roofs_task: str | None = None
    runs: list[PlannedRun] = field(default_factory=list)
    metrics: dict[str, dict[str, str]] = field(default_factory=dict)
    names_timer: bool = False
    auto_repeats: list[int] | None = None
    best_counters: int | None = None
    top_counters: int | None = None
    revision: dict[str, str] | None = None
    source_text: bool = False
