"""The plan of one step of a bisection, called a sitting: a sweep file's variants at some commits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any, NamedTuple

from roofsweep import git
from roofsweep.errors import SweepError, listed, suggest
from roofsweep.fingerprint.places import Places
from roofsweep.study import matrix
from roofsweep.study.choices import Choices
from roofsweep.study.content import Contents
from roofsweep.study.pairs import COMMIT
from roofsweep.study.plan import RESULTS, Origin, Plan
from roofsweep.study.planner import plan_from, refuse_other_sweep
from roofsweep.study.points import Points, variant_name
from roofsweep.study.repeats import looks
from roofsweep.study.schema import CounterKeys, RepeatKeys
from roofsweep.study.sweep import Sweep, Workload

MOST_SUSPECTS = 20

_MOST_SUGGESTED = 1000


class Suspect(NamedTuple):
    """A variant apart from its revision. Its workload has a matrix of that one point."""

    name: str
    workload: Workload

    @property
    def repeats(self) -> RepeatKeys:
        """A fixed number could not be sure to settle a step, so it only raises the maximum."""
        given = self.workload.keys.repeats
        return given if isinstance(given, RepeatKeys) else RepeatKeys(max=max(given or 0, RepeatKeys().bounds[1]))

    @property
    def counters(self) -> str | CounterKeys | None:
        """Counters are taken for both sides of a pair, since a cause needs the slower side too."""
        given = self.workload.keys.counters
        return given.model_copy(update={"best": 2}) if isinstance(given, CounterKeys) else given

    @property
    def looks(self) -> tuple[int, ...]:
        return looks(*self.repeats.bounds)


def suspects(sweep: Sweep, commit: git.Commit, wanted: str | None) -> list[Suspect]:
    """`wanted` is a variant, a workload or a glob."""
    found = list(islice(_matching(sweep, commit, wanted), MOST_SUSPECTS + 1))
    if not found and wanted:
        names = [own.name for own in islice(_matching(sweep, commit, None), _MOST_SUGGESTED)]
        raise SweepError(f"'{wanted}' matches no variant or workload that runs. {suggest(wanted, names)}")
    if not found:
        raise SweepError(f"{sweep.document.path} only reads reports, which no commit changes. Add `run`.")
    if len(found) > MOST_SUSPECTS:
        raise SweepError(
            f"Over {MOST_SUSPECTS} variants would be timed to find the one that differs. Choose with --variant, which "
            f"takes a name or a glob: {listed((own.name for own in found), 3)}"
        )
    return found


def places_of(sweep: Sweep) -> Places:
    """A bisection has its own folder beside the sweep's study, whose results it leaves alone."""
    places = Places(sweep.document.path.resolve().parent, RESULTS.resolve() / f"{sweep.settings.name}-bisect")
    refuse_other_sweep(sweep, places.study)
    return places


def plan_sitting(
    sweep: Sweep, chosen: Sequence[Suspect], commits: Sequence[git.Commit], sitting: str, keys: Mapping[str, Any]
) -> Plan:
    """Each suspect at each commit, in that order, with `keys` in place of its own.

    Sittings share builds and checks but not runs, so that what is compared was timed together.
    """
    places = places_of(sweep)
    workloads = [
        replace(own, keys=own.keys.model_copy(update=keys), commits=tuple(commits), sitting=sitting)
        for _, own in chosen
    ]
    settings = replace(
        sweep.settings,
        name=places.study.name,
        baseline={COMMIT: commits[0].short},
        problem=(),
        compare=replace(sweep.settings.compare, gate=False, same_job=True),
    )
    own = replace(sweep, settings=settings, workloads=workloads, budget=None)
    return plan_from(Origin(own, places, Contents(places, sweep.document.path.resolve()), Points(own), Choices()))


def _matching(sweep: Sweep, commit: git.Commit, wanted: str | None) -> Iterator[Suspect]:
    """Where workloads differ only in `git`, the one in the working tree stands for all."""
    workloads = sorted((own for own in sweep.workloads if not own.keys.report), key=lambda own: bool(own.keys.git))
    points = Points(replace(sweep, workloads=[_without_revision(own, commit) for own in workloads]))
    seen = set()
    for workload, point in map(points.__getitem__, points):
        name = variant_name(workload, {key: value for key, value in point.items() if key != COMMIT})
        if wanted in (None, name, workload.name) or fnmatchcase(name, str(wanted)):
            axes = {key: _step_at(key, axis, point) for key, axis in (workload.keys.matrix or {}).items()}
            keys = workload.keys.model_copy(update={"matrix": axes, "where": None})
            if repr(keys) not in seen:
                seen.add(repr(keys))
                yield Suspect(name, replace(workload, keys=keys))


def _without_revision(workload: Workload, commit: git.Commit) -> Workload:
    """The workload at `commit`, without the parameters that served only to name its revisions."""
    keys = workload.keys
    others = str(keys.model_dump(exclude={"git", "matrix"}))
    axes = {
        key: axis
        for key, axis in (keys.matrix or {}).items()
        if f"{{{key}}}" not in (keys.git or "") or (key != COMMIT and key in others)
    }
    return replace(workload, keys=keys.model_copy(update={"git": commit.hash, "matrix": axes}), commits=(commit,))


def _step_at(key: str, given: Any, point: matrix.Point) -> list[Any]:
    """The item of an axis that the point has."""
    axis = matrix.read_axis(key, given)
    items = given if isinstance(given, list) else [given]
    at = tuple(point[name] for name in axis.names)
    return [items[axis.rows.index(at) if at else 0]]
