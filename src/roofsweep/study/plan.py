"""A sweep file's variants with all their tasks, checked before anything is spent."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from roofsweep.errors import StudyError, suggest
from roofsweep.files import read_json, with_home
from roofsweep.fingerprint.places import Places
from roofsweep.model import Mode, Scalar
from roofsweep.profilers import narrowing
from roofsweep.runner.spec import RESULT_NAME, SPEC_NAME, Task
from roofsweep.selection import Selection
from roofsweep.study import matrix, ranges
from roofsweep.study.checkout import Checkout, check_out
from roofsweep.study.content import Contents, missing_file, stamp
from roofsweep.study.declared import roofs_of, work_of
from roofsweep.study.expression import DerivedError
from roofsweep.study.pairs import Pair, find_pairs
from roofsweep.study.settings import Settings
from roofsweep.study.space import Space
from roofsweep.study.sweep import Sweep, Workload, read_sweep
from roofsweep.study.tasks import VariantTasks, identity, selection_of
from roofsweep.study.template import fill_text

RESULTS = Path("results")
OWNER = Path(".work", "sweep-file")
_HOLDS_SEVERAL = (".db", ".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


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


class Placement(NamedTuple):
    """What a task asks of the scheduler, and the most tasks that may share its job."""

    resources: dict[str, Scalar]
    batch: int | None


@dataclass
class Origin:
    """All that a plan is made from. Later rounds plan from the same, so that an edit meanwhile changes nothing."""

    sweep: Sweep
    places: Places
    contents: Contents
    checkouts: dict[str, Checkout] = field(default_factory=dict)


@dataclass
class Plan:
    """`stored` maps the id of every run in the study's folder to where it is, under whatever name it had then."""

    folder: Path
    sweep_file: Path
    settings: Settings
    origin: Origin
    variants: list[PlannedVariant] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)
    tasks: dict[str, Task] = field(default_factory=dict)
    placements: dict[str, Placement] = field(default_factory=dict)
    in_place: set[str] = field(default_factory=set)
    stored: dict[str, str] = field(default_factory=dict)

    def taken_by(self, run: str) -> str | None:
        """The tool that took a stored run."""
        try:
            folder = self.folder / self.stored[run]
            return str(read_json(folder / RESULT_NAME).get("tool") or read_json(folder / SPEC_NAME)["profiler"])
        except (KeyError, OSError, ValueError):
            return None


def make_plan(path: Path, overrides: Mapping[str, str] | None = None, results: Path = RESULTS) -> Plan:
    sweep = read_sweep(path, overrides)
    places = Places(path.resolve().parent, results.resolve() / sweep.settings.name)
    _refuse_other_sweep(sweep, places.study)
    return plan_from(Origin(sweep, places, Contents(places, path.resolve())))


def plan_from(origin: Origin) -> Plan:
    expanded = _expand(origin.sweep)
    planner = _Planner(origin)
    for workload, point in expanded:
        planner.add(workload, point)
    return planner.finish()


def retake_id(old_run: str, new_run: str) -> str:
    """A timing run of one side of a gated pair, taken again alongside a new one of the other side's."""
    return identity(retake_of=old_run, alongside=new_run)


def _refuse_other_sweep(sweep: Sweep, folder: Path) -> None:
    """Two files named sweep.yaml would replace each other's results, and prune each other's runs."""
    if (folder / OWNER).is_file() and "study" not in sweep.document.data:
        owner = folder / os.fsdecode((folder / OWNER).read_bytes())
        if owner.is_file() and not owner.samefile(sweep.document.path):
            problem = f"{folder} holds the study of {owner.resolve()}. Give this one its own name with `study:`."
            raise sweep.document.error((), problem)


def _expand(sweep: Sweep) -> list[tuple[Workload, matrix.Point]]:
    points = 0
    for workload in sweep.workloads:
        points += matrix.size(workload.keys.matrix or {})
        if points > matrix.MOST_POINTS:
            raise workload.error(("matrix",), f"it has over {matrix.MOST_POINTS:,} points. Sweep fewer values.")
    expanded: list[tuple[Workload, matrix.Point]] = []
    for workload in sweep.workloads:
        space = _space(workload)
        if len(expanded) + len(space) > matrix.MOST_VARIANTS:
            cure = "Sweep fewer values, or narrow them with `where`."
            raise workload.error(("matrix",), f"it gives over {matrix.MOST_VARIANTS:,} variants. {cure}")
        expanded += [(workload, point) for point in space]
    return expanded


def _space(workload: Workload) -> Space:
    axes = _axes(workload)
    with workload.at("where"):
        try:
            space = Space(axes, workload.keys.where, {k: str(v) for k, v in (workload.keys.derived or {}).items()})
        except DerivedError as error:
            raise workload.error(("derived", error.name), str(error)) from error
        if not space:
            raise ValueError("it is false at every point of the matrix. Loosen it.")
    return space


def _axes(workload: Workload) -> list[matrix.Axis]:
    axes: list[matrix.Axis] = []
    for key, given in (workload.keys.matrix or {}).items():
        with workload.at("matrix", key):
            axis = matrix.read_axis(key, given)
            if twice := [name for other in axes for name in other.names if name in axis.names]:
                raise ValueError(f"the parameter '{twice[0]}' is given twice. Remove one.")
        axes += [axis] if axis.names else []
    return axes


class _Planner:
    def __init__(self, origin: Origin) -> None:
        sweep, folder = origin.sweep, origin.places.study
        self._sweep, self._home = sweep, origin.places.home
        self._plan = Plan(folder, self._home / sweep.document.path.resolve().name, sweep.settings, origin)
        self._plan.stored = _stored_runs(folder)
        self._contents, self._checkouts = origin.contents, origin.checkouts
        self._roofs: dict[str, tuple[Task, Placement, bool]] = {}
        self._roof_users: dict[str, list[PlannedVariant]] = defaultdict(list)
        self._in_place: dict[str, str] = {}
        self._names: set[str] = set()

    def add(self, workload: Workload, point: matrix.Point) -> None:
        chosen = matrix.chosen(point)
        parts = [workload.name] * workload.named + [f"{name}={value.written}" for name, value in chosen.items()]
        # Any other derived value would keep a variant from its baseline, which must agree on the other parameters.
        params = chosen | {name: point[name] for name in self._plan.settings.problem if name in point}
        variant = PlannedVariant(
            name=",".join(parts) or workload.name,
            workload=workload.name,
            params={name: value.value for name, value in params.items()},
            written={name: value.written for name, value in params.items()},
            kernels=selection_of(workload),
            work=work_of(workload, point),
            roofs=roofs_of(workload, point),
            metrics={
                name: own.model_dump(exclude_none=True) if own else {}
                for name, own in (workload.keys.metrics or {}).items()
            },
            names_timer=bool(workload.keys.timer),
        )
        if variant.name in self._names:
            raise workload.error(("matrix",), f"two variants would be named '{variant.name}'. Change a value.")
        self._names.add(variant.name)
        self._plan.variants.append(variant)
        if workload.keys.report:
            variant.reports = dict(self._reports(workload, point))
        else:
            self._add_tasks(variant, workload, point)

    def finish(self) -> Plan:
        plan = self._plan
        for key, (task, placement, _) in self._roofs.items():
            self._register(task, placement)
            for variant in self._roof_users[key]:
                variant.roofs_task = task.id
        self._check_problem()
        plan.pairs = self._pairs()
        matrices = [workload.keys.matrix or {} for workload in self._sweep.workloads]
        lookalikes = dict.fromkeys(warning for own in matrices for warning in ranges.lookalike_warnings(own))
        plan.settings = replace(plan.settings, warnings=[*lookalikes, *_twin_warnings(plan.variants)])
        return plan

    def _add_tasks(self, variant: PlannedVariant, workload: Workload, point: matrix.Point) -> None:
        checkout = self._checkout(workload, point)
        tasks = VariantTasks(variant.name, workload, point, checkout, self._plan.folder, self._contents)
        placement = Placement(tasks.resources, workload.keys.batch)
        variant.commit = checkout.commit if checkout else None
        variant.env = {name: value.replace("\0", "") for name, value in tasks.site.env.items()}
        if tasks.build:
            variant.build = self._register(tasks.build, Placement(tasks.build_resources, 1)).id
            variant.build_command = tasks.build.script
            if tasks.builds_in_place:
                self._claim_folder(workload, tasks.build)
        if check := tasks.check():
            variant.check = self._register(check, placement).id
        if roofs := tasks.roofs():
            key, task = roofs
            # The working tree measures the roofs if it can, so that a branch that moves does not.
            if key not in self._roofs or (self._roofs[key][2] and not checkout):
                self._roofs[key] = task, placement, checkout is not None
            self._roof_users[key].append(variant)
        for run in tasks.runs(check, self._plan.taken_by):
            if run.id in self._plan.stored:
                run = replace(run, folder=self._plan.stored[run.id])
            run = self._register_run(run, placement)
            variant.runs.append(PlannedRun(run.id, run.folder, run.mode, run.repeat))
            variant.profiler = run.profiler

    def _register(self, task: Task, placement: Placement) -> Task:
        self._plan.placements.setdefault(task.id, placement)
        return self._plan.tasks.setdefault(task.id, task)

    def _register_run(self, run: Task, placement: Placement) -> Task:
        shared = self._register(run, placement)
        if shared.selection != run.selection:
            both = narrowing.for_both(Selection(**shared.selection), Selection(**run.selection))
            self._plan.tasks[run.id] = replace(shared, selection=asdict(both))
        return shared

    def _claim_folder(self, workload: Workload, build: Task) -> None:
        self._plan.in_place.add(build.id)
        if self._in_place.setdefault(build.site.cwd, build.id) != build.id:
            raise workload.error(
                ("build",),
                "different builds would overwrite each other, and one program would be measured for all. "
                "Build into {build_dir}, and run from there.",
            )

    def _checkout(self, workload: Workload, point: matrix.Point) -> Checkout | None:
        if not workload.keys.git:
            return None
        with workload.at("git"):
            revision = fill_text(workload.keys.git, {name: value.words for name, value in point.items()})
            if revision not in self._checkouts:
                self._checkouts[revision] = check_out(revision, self._home, self._plan.folder / "checkouts")
        return self._checkouts[revision]

    def _reports(self, workload: Workload, point: matrix.Point) -> Iterator[tuple[str, str]]:
        with workload.at("report"):
            for template in workload.keys.report or ():
                name = fill_text(template, {name: value.words for name, value in point.items()})
                path = (self._home / with_home(name)).resolve()
                if not path.exists():
                    raise ValueError(missing_file(self._home, name))
                if path.is_relative_to(self._plan.folder) and path.suffix == ".db":
                    raise ValueError("a study cannot read its own database. Copy it elsewhere first.")
                yield str(path), stamp(path)

    def _check_problem(self) -> None:
        known = list(dict.fromkeys(name for variant in self._plan.variants for name in variant.params))
        # A report that is itself a study brings parameters of its own.
        if not any(path.endswith(".db") or Path(path).is_dir() for v in self._plan.variants for path in v.reports):
            for name in self._plan.settings.problem:
                if name not in known:
                    problem = f"problem: '{name}' is no parameter. {suggest(name, known)}"
                    raise self._sweep.document.error(("problem",), problem)

    def _pairs(self) -> list[Pair]:
        settings, variants = self._plan.settings, self._plan.variants
        try:
            return find_pairs(variants, settings.baseline, settings.problem)
        except StudyError as error:
            # The merge decides where the baseline may lie inside a report that holds several variants.
            for variant in variants:
                inside = str(settings.baseline).startswith(f"{variant.name},") or isinstance(settings.baseline, dict)
                if inside and any(path.endswith(_HOLDS_SEVERAL) or Path(path).is_dir() for path in variant.reports):
                    return []
            raise self._sweep.document.error(("baseline",), str(error)) from error


def _stored_runs(folder: Path) -> dict[str, str]:
    runs = folder / "runs"
    names = [run.name for run in runs.iterdir()] if runs.is_dir() else []
    return {name.rpartition("-")[2]: f"runs/{name}" for name in names if not name.startswith(".")}


def _twin_warnings(variants: list[PlannedVariant]) -> Iterator[str]:
    by_run = defaultdict(list)
    for variant in variants:
        if variant.runs:
            by_run[variant.runs[0].id].append(variant.name)
    if twins := [names for names in by_run.values() if len(names) > 1]:
        others = f" (and so do {len(twins) - 1} more groups)" if len(twins) > 1 else ""
        yield (
            f"'{twins[0][0]}' and '{twins[0][1]}' build and run the very same thing, so they share their runs{others}. "
            "If they should differ, use the parameter in `build`, `run` or `env`."
        )
