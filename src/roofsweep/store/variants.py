"""A variant and its runs, as they go into a merge and come out of a study."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from roofsweep.model import Mode, Roof, Scalar
from roofsweep.study.repeats import FEWEST_RUNS, heats, is_final, looks, race_looks
from roofsweep.study.settings import SPAN_METRIC

NOT_RUN = "not run"
INCOMPLETE = "incomplete"
NO_COUNTERS = "counters"

_PLURALS = {"was": "were", "is": "are", "has": "have"}

RunStatus = Literal["ok", "failed", "not run"]


class Failure(NamedTuple):
    """`stage` is build, check, profile or read; or NOT_RUN or INCOMPLETE, where all or some runs were never reached;
    or NO_COUNTERS, where only the counter run is lacking.

    `log` is relative to the study's folder. `command` and `last_lines` are from it, for a reader who lacks that folder.
    """

    stage: str
    reason: str
    log: str | None = None
    command: str | None = None
    last_lines: str | None = None

    @property
    def state(self) -> str:
        """The words that follow the variant's name in a sentence."""
        states = {NOT_RUN: "was not run", INCOMPLETE: "is incomplete", NO_COUNTERS: "was timed, but has no counters"}
        return states.get(self.stage, f"failed at {self.stage}")

    def sentence(self, subject: str, is_plural: bool = False) -> str:
        """The one wording of a failure: `tile=8 failed at build: ...`."""
        state = " ".join(_PLURALS.get(word, word) for word in self.state.split()) if is_plural else self.state
        return f"{subject} {state}: {self.reason.rstrip('.')}."


@dataclass(frozen=True)
class Declared:
    """What the sweep file said of a variant. `work` is by kernel pattern, then by op or level, for one launch.

    `is_one_kernel` means it was cut out of a profile of several. With `repeats: auto`, `auto_repeats` holds the fewest
    and the most timing runs. `best_counters` and `top_counters` are the `best` and the `top` of `counters`.
    Its own study's merge says whether it `raced`, and that stays so in any study that it is copied to.
    """

    work: dict[str, dict[str, float]] = field(default_factory=dict)
    roofs: list[Roof] = field(default_factory=list)
    kernels: dict[str, Scalar] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    build: str | None = None
    commit: str | None = None
    warnings: list[str] = field(default_factory=list)
    is_one_kernel: bool = False
    auto_repeats: list[int] | None = None
    best_counters: int | None = None
    top_counters: int | None = None
    revision: dict[str, str] | None = None
    """For a commit of a range: its `date`, in ISO form, and its `subject`."""
    raced: bool | None = None

    @property
    def heats(self) -> int:
        """How many of its first runs only decide whether it goes on in a race."""
        return heats(self.auto_repeats) if self.auto_repeats and self.raced else 0

    @property
    def looks(self) -> tuple[int, ...]:
        """The numbers of samples at which automatic repeats test it. Fixed repeats have none."""
        if not self.auto_repeats:
            return ()
        return race_looks(self.auto_repeats) if self.raced else looks(*self.auto_repeats)

    @property
    def launch_limit(self) -> int | None:
        """The most launches that `count` and `last` keep of a kernel. With one, a total is not the program's."""
        return min((int(self.kernels[key]) for key in ("count", "last") if self.kernels.get(key)), default=None)

    @classmethod
    def from_json(cls, stored: Any) -> "Declared":
        return cls(**stored | {"roofs": [Roof(*roof) for roof in stored["roofs"]]})


class Run(NamedTuple):
    """A run as it is stored. If its status is ok, its measurements are in the file `source` under `id`.

    `confined_to` is JSON: the timer's names of the kernels of a counter run that took only a part of the program.
    `commit` is the full hash of the code that was measured, and `dirty` says whether the tree differed from it.
    """

    name: str
    mode: Mode
    repeat: int | None = None
    alongside: str | None = None
    status: RunStatus = "ok"
    reason: str | None = None
    log: str | None = None
    digest: str | None = None
    report: str | None = None
    workload: str | None = None
    profiler: str | None = None
    device: str | None = None
    tool_version: str | None = None
    host: str | None = None
    started: str | None = None
    command: str | None = None
    conditions: str | None = None
    resolution_ns: float | None = None
    ranks: int | None = None
    total_ns: float | None = None
    catalog: int | None = None
    first_measurement: int | None = None
    last_measurement: int | None = None
    metrics: str | None = None
    commit: str | None = None
    dirty: bool | None = None
    tally: str | None = None
    span_ns: int | None = None
    id: int | None = None
    confined_to: str | None = None
    source: Path | None = None

    def metric(self, name: str) -> float | None:
        """Its span, its wall time, or a number that it printed."""
        if name == SPAN_METRIC:
            return self.span_ns
        value: float | None = json.loads(self.metrics or "{}").get(name)
        return value

    def __hash__(self) -> int:
        """Runs are the keys of caches, and to hash every field would slow the ranking of a large study."""
        return hash(self.id)


def step_of(metric: str) -> str:
    """The key in a run's metrics that holds the place value of this metric's last printed digit."""
    return f"(step) {metric}"


# `commit` is a word of SQL. In double quotes, SQLite would take a column that a file lacks for a string.
RUN_COLUMNS = tuple(f"[{name}]" for name in Run._fields[: Run._fields.index("id")])


@dataclass
class Variant:
    """`params` holds numbers as numbers, and `written` each value as the sweep file had it."""

    name: str
    workload: str
    params: dict[str, Scalar] = field(default_factory=dict)
    written: dict[str, str] = field(default_factory=dict)
    profiler: str | None = None
    failure: Failure | None = None
    declared: Declared = field(default_factory=Declared)
    device: str | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def disqualified(self) -> bool:
        """A variant that was only cut short, or lacks only its counters, still counts, with the runs that it has."""
        return self.failure is not None and self.failure.stage not in (INCOMPLETE, NO_COUNTERS)


class VariantRuns(NamedTuple):
    """A variant and its runs, as a merge takes them."""

    variant: Variant
    runs: list[Run]


def by_problem(variants: Iterable[Variant], problem: Sequence[str]) -> dict[str, list[Variant]]:
    """The variants that do one job, by a name such as `n=4096`."""
    groups = defaultdict(list)
    for variant in variants:
        values = [f"{name}={variant.written[name]}" for name in problem if name in variant.written]
        groups[",".join(values)].append(variant)
    return dict(groups)


def pooled(runs: Sequence[Run], mode: Mode, alongside: str | None = None, heats: int = 0) -> list[Run]:
    """The runs of one variant that count as its samples in `mode`.

    Runs that differ in profiler, device, tool version or conditions are never pooled: the largest uniform group counts,
    or the newer one in a tie. A run taken again `alongside` a gated partner replaces the one that it repeats.
    A confined run is not a sample of the program.
    The `heats` of a race picked the variant and would flatter it, so they count only if it has no other runs.
    So would the rest of the race, once there is a final.
    """
    finished = [run for run in runs if run.status == "ok" and run.mode == mode and not run.confined_to]
    if heats:
        final = [run for run in finished if is_final(run.repeat)]
        race = [run for run in finished if not is_final(run.repeat)]
        later = [run for run in race if not run.repeat or run.repeat > heats]
        finished = final if len(final) >= FEWEST_RUNS else later or race
    retaken = [run for run in finished if alongside and run.alongside == alongside]
    replaced = {run.repeat for run in retaken}
    groups = defaultdict(list)
    for run in [run for run in finished if not run.alongside and run.repeat not in replaced] + retaken:
        groups[run.profiler, run.device, run.tool_version, run.conditions].append(run)
    return max(groups.values(), key=lambda like: (len(like), max(run.started or "" for run in like)), default=[])


def confined_runs(runs: Sequence[Run]) -> list[Run]:
    """The counter runs that cover only some kernels, newest first. Empty if there is a run of the whole program."""
    parts = [run for run in runs if run.status == "ok" and run.confined_to]
    if not parts or pooled(runs, "counters"):
        return []
    return sorted(parts, key=lambda run: run.started or "", reverse=True)


def asked_of(runs: Sequence[Run]) -> list[str]:
    """The kernels that these runs were confined to."""
    return list(dict.fromkeys(name for run in runs for name in json.loads(run.confined_to or "[]")))


def stored_runs(db: sqlite3.Connection, path: Path, where: str = "", values: Sequence[object] = ()) -> list[Run]:
    confined_to = "CASE mode WHEN 'counters' THEN nullif(json_extract(profile, '$.confined_to'), '[]') END"
    rows = db.execute(f"SELECT {', '.join(RUN_COLUMNS)}, id, {confined_to} FROM _runs {where} ORDER BY id", values)
    runs = (Run._make((*row, path)) for row in rows)
    return [run if run.dirty is None else run._replace(dirty=bool(run.dirty)) for run in runs]


def unique(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Each name, with a number after it if it has come before."""
    used = set(taken)
    chosen = []
    for wanted in names:
        name, number = wanted, 1
        while name in used:
            number += 1
            name = f"{wanted}-{number}"
        used.add(name)
        chosen.append(name)
    return chosen
