"""Which stored results no longer hold, and which that were set aside hold again."""

import glob
import os
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from roofsweep.errors import RunError
from roofsweep.files import read_json
from roofsweep.fingerprint.checking import Checker, Surroundings, program_label, variable_label
from roofsweep.fingerprint.record import FILE_KINDS, WRITTEN, Fingerprint, Setting
from roofsweep.runner.environment import site_environment
from roofsweep.runner.spec import BUILT_NAME, REPLACED, RESULT_NAME, Site, Task
from roofsweep.study.plan import STALE_MARK, Plan

REBUILT = "the program that the build makes"


class Stored(NamedTuple):
    task: Task
    taken: Fingerprint | None
    when: float


class Freshness:
    """`stale` has the names of what changed for each stale task, and `revived` the folder that a task gets back.

    A task in `awaiting_build` has a result that is good if its build makes the same program again. With `underway`,
    the study is running: files that have been edited since it began are left for its next run to notice.
    """

    def __init__(self, plan: Plan, underway: bool = False) -> None:
        self._plan, self._underway = plan, underway
        # A Makefile may have a target that starts this very study.
        unwatched = [glob.escape(plan.sweep_file.name), *plan.origin.sweep.unwatched]
        self._checker = Checker(plan.origin.places, os.environ, unwatched)
        self._surroundings: dict[str, Surroundings] = {}
        self.stale: dict[str, list[str]] = {}
        self.revived: dict[str, str] = {}
        self.awaiting_build: set[str] = set()
        self.stored = {task.id: own for task in plan.tasks.values() if (own := self._read(task, task.folder))}
        builds = [own for own in self.stored.values() if own.task.stage == "build"]
        results = [own for own in self.stored.values() if own.task.stage != "build"]
        parts = {part for own in results if own.taken for part in own.taken.parts}
        # A script may name the runs' log although only the runs write it: it is not an input of a build or a check.
        self._outputs = {name for part in parts for name, seen in self._files([part]).items() if seen == WRITTEN}
        for kind in (builds, results):
            self.stale |= {own.task.id: changed for own in kind if (changed := self._changes(own, not underway))}
            if kind is results and not plan.settings.compare.gate:  # a gate times both sides together
                kind = self._with_revived(results)
            self._find_conflicts([own for own in kind if own.task.id not in self.stale or own.task.id in self.revived])
        if plan.settings.compare.gate:
            self.awaiting_build.clear()
        self._checker.digests.save()

    @property
    def stale_results(self) -> list[Task]:
        return [self.stored[own].task for own in self.stale if self.stored[own].task.stage != "build"]

    def forget(self, ids: Collection[str]) -> None:
        """Forgets the findings for tasks that will be done again in any case."""
        self.stale = {own: changed for own, changed in self.stale.items() if own not in ids}
        self.revived = {own: folder for own, folder in self.revived.items() if own not in ids}
        self.awaiting_build = self.awaiting_build.difference(ids)

    def has_fingerprint(self, task: str) -> bool:
        return task in self.stored and self.stored[task].taken is not None

    def is_stale(self, task: Task, folder: str) -> bool:
        """Checks a run of `task` that is stored in another folder than the task's own."""
        stored = self._read(task, folder)
        return bool(stored and self._changes(stored, not self._underway))

    def missing_programs(self) -> Iterator[tuple[str, str]]:
        """An edited script may have stopped naming a program, so only results with unchanged files count."""
        for task, taken, _ in self.stored.values():
            if taken and all(name.startswith(("$", "the '")) for name in self.stale.get(task.id, ())):
                yield from self._checker.missing_programs(taken, self._around(task.site))

    def _read(self, task: Task, folder: str) -> Stored | None:
        try:
            if task.stage != "build":
                result = read_json(self._plan.folder / folder / RESULT_NAME)
                return Stored(task, Fingerprint.within(result), datetime.fromisoformat(result["started"]).timestamp())
            mark = read_json(self._plan.folder / folder / BUILT_NAME)
            return Stored(task, Fingerprint.within(mark), mark.get("finished", 0))
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def _changes(self, stored: Stored, looks_around: bool) -> list[str]:
        task, taken, when = stored
        if not taken:
            return []
        check = partial(self._checker.changes, taken, when=when, around=self._around(task.site))
        changed = check(taken.parts) if looks_around else []
        changed = [name for name in changed if task.stage == "profile" or name not in self._outputs]
        of_build = [name for name in check(taken.build_parts) if name not in self._outputs] if looks_around else []
        if (built := self._built_now(task)) and taken.built:
            return changed + ([] if built == taken.built else of_build or [REBUILT])
        if (of_build and not changed and taken.built) or (changed and task.build in self._plan.in_place):
            self.awaiting_build.add(task.id)
        return list(dict.fromkeys(changed + of_build))

    def _built_now(self, task: Task) -> str | None:
        build = self.stored.get(task.build or "")
        return build.taken.built if build and build.taken and build.task.id not in self.stale else None

    def _with_revived(self, results: list[Stored]) -> list[Stored]:
        found = {own.task.id: own for own in results}
        passed_over = set()
        for folder in sorted((self._plan.folder / REPLACED).glob("*"), reverse=True):
            name = folder.name.removesuffix(STALE_MARK)
            task = self._plan.tasks.get(name.rpartition(".")[0].rpartition("-")[2])
            if not task or task.id in passed_over or (task.id in self.stored and task.id not in self.stale):
                continue
            earlier = self._read(task, f"{REPLACED}/{folder.name}")
            if name == folder.name:
                passed_over.add(task.id)  # the user has since asked for a new one
            elif earlier and earlier.taken and not self._changes(earlier, looks_around=True):
                self.revived[task.id], found[task.id] = f"{REPLACED}/{folder.name}", earlier
                passed_over.add(task.id)
        return list(found.values())

    def _find_conflicts(self, stored: list[Stored]) -> None:
        """Where results recorded different values under one name, only the newest stay. This compares records alone."""
        latest: dict[tuple[object, str], object] = {}
        judged: dict[tuple[object, ...], list[str]] = {}
        by_variant = defaultdict(list)
        for own in sorted(stored, key=lambda own: -own.when):
            by_variant[own.task.stage, own.task.variant].append(own)
            if own.taken:
                scope = (own.taken.host, self._around(own.task.site))
                for part in own.taken.parts:
                    if (part, *scope) not in judged:
                        facts = self._facts(part, *scope)
                        judged[part, *scope] = [key[1] for key, seen in facts if latest.setdefault(key, seen) != seen]
                    is_run = own.task.stage == "profile"
                    self._reject(own, [name for name in judged[part, *scope] if is_run or name not in self._outputs])
        for repeats in by_variant.values():
            if len({own.taken and tuple(own.taken.parts) for own in repeats}) > 1:
                self._find_odd_repeats(repeats)

    def _facts(self, name: str, host: str, around: Surroundings) -> Iterator[tuple[tuple[object, str], object]]:
        """The facts of one part. Each key holds the scope within which results must agree, and the fact's name."""
        if part := self._checker.parts.get(name):
            for own in self._checker.watched(part):
                seen = part.facts[own]
                if part.kind in FILE_KINDS and seen != WRITTEN:
                    yield (part.kind == "system" and host, own), seen
                elif part.kind in ("programs", "variables"):
                    label = program_label(own) if part.kind == "programs" else variable_label(own)
                    yield ((around, part.kind == "programs" and host), label), Setting(*seen).in_force

    def _find_odd_repeats(self, repeats: list[Stored]) -> None:
        files = {own.task.id: self._files(own.taken.parts) for own in repeats if own.taken}
        read = {name for seen in files.values() for name, content in seen.items() if content != WRITTEN}
        since = max((own.taken.since for own in repeats if own.taken), default=0)
        for own in repeats:
            if own.taken:
                # What the others only read was not this one's output: it was edited meanwhile.
                self._reject(
                    own, [name for name, seen in files[own.task.id].items() if seen == WRITTEN and name in read]
                )
            elif own.when < since:
                self._reject(own, ["a file that its newer runs used"])

    def _files(self, names: Iterable[str]) -> dict[str, str]:
        parts = [part for part in map(self._checker.parts.get, names) if part and part.kind in FILE_KINDS]
        return {name: part.facts[name] for part in parts for name in self._checker.watched(part)}

    def _reject(self, stored: Stored, changed: list[str]) -> None:
        if changed and not self.revived.pop(stored.task.id, None):
            self.stale.setdefault(stored.task.id, changed)

    def _around(self, site: Site) -> Surroundings:
        key = repr((site.cwd, site.env, site.modules, site.setup))
        if key not in self._surroundings:
            set_up = partial(_set_up, site) if site.modules or site.setup else None
            self._surroundings[key] = Surroundings(Path(site.cwd), site.env, set_up)
        return self._surroundings[key]


def _set_up(site: Site) -> Mapping[str, str] | None:
    with tempfile.NamedTemporaryFile() as log, suppress(RunError, ValueError):
        return site_environment(site, os.environ, Path(log.name))
    return None
