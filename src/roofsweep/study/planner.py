"""From a sweep file to a plan, checked before anything is spent."""

import glob
import json
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from roofsweep.errors import StudyError, suggest
from roofsweep.files import ARCHIVE_ENDING, with_home
from roofsweep.fingerprint.places import Places
from roofsweep.profilers import narrowing
from roofsweep.runner.spec import Outcome, Task, is_finished
from roofsweep.selection import Selection
from roofsweep.study import matrix, ranges
from roofsweep.study.checkout import Checkout, check_out
from roofsweep.study.choices import Choices
from roofsweep.study.commits import lacking_scripts, unmeasured_edits
from roofsweep.study.content import Contents, missing_file, stamp
from roofsweep.study.debug_flags import debug_flag_warnings
from roofsweep.study.declared import roofs_of, work_of
from roofsweep.study.document import Document
from roofsweep.study.line_info import line_info_warnings
from roofsweep.study.pairs import COMMIT, PREVIOUS, Pair, find_pairs
from roofsweep.study.plan import RESULTS, Origin, Placement, Plan
from roofsweep.study.planned_runs import RunPlanner
from roofsweep.study.planned_variant import PlannedRun, PlannedVariant
from roofsweep.study.points import Pick, Points, variant_name
from roofsweep.study.settings import OWNER, Search
from roofsweep.study.sweep import Sweep, Workload, read_sweep
from roofsweep.study.tasks import VariantTasks, selection_of
from roofsweep.study.template import fill_text


def make_plan(source: Path | Document, overrides: Mapping[str, str] | None = None, results: Path = RESULTS) -> Plan:
    sweep = read_sweep(source, overrides)
    path = sweep.document.path
    places = Places(path.resolve().parent, results.resolve() / sweep.settings.name)
    refuse_other_sweep(sweep, places.study)
    points = Points(sweep)
    choices = Choices.of_search(places.study, points) if points.is_searched else Choices()
    return plan_from(Origin(sweep, places, Contents(places, path.resolve()), points, choices))


def plan_from(origin: Origin) -> Plan:
    planner, points, choices = _Planner(origin), origin.points, origin.choices
    if points.is_searched:
        baseline, starts = points.starts()
        due = {*starts, *choices.batch}
        for pick in sorted(due | choices.picked):
            planner.add(pick, only_if_tried=pick not in due)
        planner.search_from(baseline)
    else:
        for pick in points:
            planner.add(pick)
    return planner.finish()


def refuse_other_sweep(sweep: Sweep, folder: Path) -> None:
    """Two files named sweep.yaml would replace each other's results, and prune each other's runs."""
    if (folder / OWNER).is_file() and "study" not in sweep.document.data:
        owner = folder / os.fsdecode((folder / OWNER).read_bytes())
        if owner.is_file() and not owner.samefile(sweep.document.path):
            problem = f"{folder} holds the study of {owner.resolve()}. Give this one its own name with `study:`."
            raise sweep.document.error((), problem)


class _Planner:
    def __init__(self, origin: Origin) -> None:
        sweep, folder = origin.sweep, origin.places.study
        self._sweep, self._home = sweep, origin.places.home
        self._plan = Plan(folder, self._home / sweep.document.path.resolve().name, sweep.settings, origin)
        self._plan.stored = _stored_runs(folder)
        self._points, self._choices = origin.points, origin.choices
        self._runs = RunPlanner(self._plan)
        self._attempts = list(folder.glob(".work/attempts/*")) if self._points.is_searched else []
        self._contents, self._checkouts = origin.contents, origin.checkouts
        self._roofs: dict[str, tuple[Task, Placement, bool]] = {}
        self._roof_users: dict[str, list[PlannedVariant]] = defaultdict(list)
        self._in_place: dict[str, str] = {}
        self._names: set[str] = set()
        self._failures: dict[str, Outcome] = {}
        self._scripts: dict[Checkout, list[Path]] = defaultdict(list)
        self._todays: dict[Checkout, set[str]] = defaultdict(set)
        has_own_previous = any(workload.name == PREVIOUS for workload in sweep.workloads)
        if self._points.ranges and sweep.settings.baseline is None and not has_own_previous:
            self._plan.settings = replace(sweep.settings, baseline=PREVIOUS)

    def add(self, pick: Pick, only_if_tried: bool = False) -> None:
        workload, point = self._points[pick]
        chosen = matrix.chosen(point)
        # Any other derived value would keep a variant from its baseline, which must agree on the other parameters.
        params = chosen | {name: point[name] for name in self._plan.settings.problem if name in point}
        variant = PlannedVariant(
            name=variant_name(workload, point),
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
            source_text=self._sweep.settings.source_text,
        )
        if variant.name in self._names:
            raise workload.error(("matrix",), f"two variants would be named '{variant.name}'. Change a value.")
        self._names.add(variant.name)
        if workload.keys.report:
            variant.reports = dict(self._reports(workload, point))
        elif not self._add_tasks(variant, workload, point, only_if_tried):
            return
        self._plan.variants.append(variant)
        self._plan.picks[variant.name] = pick

    def search_from(self, baseline: Pick | None) -> None:
        """Few of the points will be tried, so all are compared with one, not each with a neighbour of its own."""
        budget, settings = self._sweep.budget, self._plan.settings
        name = variant_name(*self._points[baseline]) if baseline else settings.baseline
        self._plan.settings = replace(
            settings, baseline=name, search=Search(self._points.total, budget.seed if budget else 0)
        )

    def finish(self) -> Plan:
        plan = self._plan
        for key, (task, placement, _) in self._roofs.items():
            self._register(task, placement)
            for variant in self._roof_users[key]:
                variant.roofs_task = task.id
        # Where nothing works, the fault is more likely the machine's than each variant's own.
        if any(own in plan.stored for own in plan.tasks):
            plan.given_up = self._failures
        self._check_problem()
        plan.pairs = self._pairs()
        matrices = [workload.keys.matrix or {} for workload in self._sweep.workloads]
        lookalikes = dict.fromkeys(warning for own in matrices for warning in ranges.lookalike_warnings(own))
        plan.settings = replace(
            plan.settings,
            warnings=[
                *debug_flag_warnings(plan.tasks.values()),
                *(line_info_warnings(plan.tasks.values()) if plan.settings.source_text else ()),
                *lookalikes,
                *_twin_warnings(plan.variants),
                *lacking_scripts(self._scripts),
                *unmeasured_edits(self._todays),
            ],
        )
        return plan

    def _add_tasks(self, variant: PlannedVariant, workload: Workload, point: matrix.Point, only_if_tried: bool) -> bool:
        checkout = self._checkout(variant, workload, point)
        tasks = VariantTasks(variant.name, workload, point, checkout, self._plan.origin.places, self._contents)
        check = tasks.check()
        runs = self._runs.runs(variant, workload, point, tasks.runs(check))
        failure = self._earlier_failure([tasks.build, check, *runs]) if self._points.is_searched else {}
        if only_if_tried and not failure and not any(run.id in self._runs.known for run in runs):
            return False
        self._failures |= failure
        placement = Placement(tasks.resources, workload.keys.batch)
        variant.commit = checkout.commit if checkout else None
        variant.env = {name: value.replace("\0", "") for name, value in tasks.site.env.items()}
        if tasks.build:
            variant.build = self._register(tasks.build, Placement(tasks.build_resources, 1)).id
            variant.build_command = tasks.build.script if workload.keys.build else None
            if tasks.built:
                self._plan.commit_builds[variant.build] = tasks.built.is_known
            if tasks.builds_in_place:
                self._claim_folder(workload, tasks.build)
        if checkout:
            self._scripts[checkout] += tasks.scripts
            self._todays[checkout] |= tasks.todays
        if check:
            variant.check = self._register(check, placement).id
        if roofs := tasks.roofs():
            key, task = roofs
            # The working tree measures the roofs if it can, so that a branch that moves does not.
            if key not in self._roofs or (self._roofs[key][2] and not checkout):
                self._roofs[key] = task, placement, checkout is not None
            self._roof_users[key].append(variant)
        for run in runs:
            if run.id in self._plan.stored:
                run = replace(run, folder=self._plan.stored[run.id])
            run = self._register_run(run, placement)
            selection = json.dumps(run.selection) if run.selection.get("confined_to") else None
            variant.runs.append(PlannedRun(run.id, run.folder, run.mode, run.repeat, selection=selection))
            variant.profiler = run.profiler
        return True

    def _earlier_failure(self, tasks: Sequence[Task | None]) -> dict[str, Outcome]:
        unfinished = [
            t.id for t in tasks if t and t.id not in self._plan.stored and not is_finished(self._plan.folder / t.folder)
        ]
        return self._choices.failure_of(unfinished, self._attempts)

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

    def _checkout(self, variant: PlannedVariant, workload: Workload, point: matrix.Point) -> Checkout | None:
        if not workload.keys.git:
            return None
        if commits := self._points.ranges.get(workload.name):
            commit = commits.commits[point[COMMIT].written]
            variant.revision = {"date": commit.date, "subject": commit.subject}
            checkout = Checkout.of(commit.hash, self._home, commits.repository, self._plan.folder)
            unwatched = (glob.escape(self._plan.sweep_file.name), *self._sweep.unwatched)
            return checkout._replace(is_of_range=True, unwatched=unwatched)
        with workload.at("git"):
            revision = fill_text(workload.keys.git, {name: value.words for name, value in point.items()})
            if revision not in self._checkouts:
                self._checkouts[revision] = check_out(revision, self._home, self._plan.folder)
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
                    problem = f"problem: '{name}' is not a parameter. {suggest(name, known)}"
                    raise self._sweep.document.error(("problem",), problem)

    def _pairs(self) -> list[Pair]:
        settings, variants = self._plan.settings, self._plan.variants
        try:
            return find_pairs(variants, settings.baseline, settings.problem)
        except StudyError as error:
            # The merge decides where the baseline may lie inside a report that holds several variants.
            for variant in variants:
                inside = str(settings.baseline).startswith(f"{variant.name},") or isinstance(settings.baseline, dict)
                if inside and any(map(_may_hold_several, variant.reports)):
                    return []
            raise self._sweep.document.error(("baseline",), str(error)) from error


def _may_hold_several(report: str) -> bool:
    return report.endswith(".db") or bool(ARCHIVE_ENDING.search(report)) or Path(report).is_dir()


def _stored_runs(folder: Path) -> dict[str, str]:
    runs = folder / "runs"
    names = [run.name for run in runs.iterdir()] if runs.is_dir() else []
    return {name.rpartition("-")[2]: f"runs/{name}" for name in names if not name.startswith(".")}


def _twin_warnings(variants: list[PlannedVariant]) -> Iterator[str]:
    by_run = defaultdict(list)
    for variant in variants:
        if variant.runs:
            by_run[variant.runs[0].id, variant.revision and variant.commit].append(variant.name)
    if twins := [names for names in by_run.values() if len(names) > 1]:
        others = f" (and so do {len(twins) - 1} more groups)" if len(twins) > 1 else ""
        yield (
            f"'{twins[0][0]}' and '{twins[0][1]}' build and run the very same thing, so they share their runs{others}. "
            "If they should differ, use the parameter in `build`, `run` or `env`."
        )
