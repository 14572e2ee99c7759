"""A night of `roofsweep track`: measuring anew or going on, appending, and clearing earlier nights' folders away."""

import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import yaml

from roofsweep import artifacts
from roofsweep.analysis.history.readings import record_of
from roofsweep.driver import prune
from roofsweep.driver.attempt import Attempt
from roofsweep.driver.invocation import Invocation
from roofsweep.driver.lock import hold_study
from roofsweep.driver.preparation import Preparation
from roofsweep.driver.stopping import Stopper
from roofsweep.driver.wiring import MainWiring
from roofsweep.errors import SweepError
from roofsweep.files import file_digest, read_json, write_json
from roofsweep.runner.interrupts import interruption_mark
from roofsweep.runner.spec import RESULT_NAME
from roofsweep.store.history.read import History
from roofsweep.store.history.records import HISTORY_NAME, Night
from roofsweep.store.history.write import append
from roofsweep.store.read import DATABASE_NAME, Study
from roofsweep.study.checkout import tree_name
from roofsweep.study.plan import Plan
from roofsweep.study.planner import make_plan
from roofsweep.version import __version__

LONGEST_NIGHT = timedelta(hours=20)
NIGHTS_KEPT = 2

_BEGUN = Path(".work", "night.json")
_LEDGER = Path(".work", "tracked.json")


class NightWiring(MainWiring):
    """Measures everything again, unless a recent night was cut short: what is stored is then that night's own."""

    def __init__(self, sweep: Path, overrides: Mapping[str, str], invocation: Invocation, is_dry: bool) -> None:
        self._started = time.time()
        plan = make_plan(sweep, overrides)
        _refuse_untrackable(plan)
        self._compare, self._sweep, self._overrides = plan.settings.compare, sweep, dict(overrides)
        if self._compare.gate and not (plan.settings.baseline and len({v.workload for v in plan.variants}) > 1):
            # The history alone is the gate, so variants are not held against each other.
            own = yaml.safe_load(overrides.get("compare", "{}")) or {}
            self._overrides["compare"] = json.dumps(own | {"gate": False})
            plan = make_plan(sweep, self._overrides)
        self.history = plan.folder / HISTORY_NAME
        if self.history.exists():
            with History(self.history) as history:
                history.verify()  # before any GPU time is spent
        begun = _unfinished_night(plan.folder)
        self.resumed = begun and begun[1]
        if not self.resumed and not is_dry and plan.folder.exists():
            with hold_study(plan.folder):
                (plan.folder / _BEGUN).unlink(missing_ok=True)
                Attempt(plan.folder / ".work" / "attempts" / "any").again_file.unlink(missing_ok=True)
        self._key, self._date = begun or (os.urandom(8).hex(), datetime.now(UTC).isoformat(timespec="seconds"))
        super().__init__(Preparation(plan, [] if self.resumed else ["*"]), invocation)

    def start(self, workflow: Any, stopper: Stopper) -> None:
        super().start(workflow, stopper)
        with self._exiting_on_error():
            self.begin()

    def begin(self) -> None:
        """Records that the night has begun, once the earlier runs have been set aside."""
        write_json(self.attempt.study / _BEGUN, [self._key, self._date])

    @property
    def is_measured(self) -> bool:
        """Whether all was tried, and the database is of this night. A lost job is a failure like any other."""
        database, plan = self.attempt.study / DATABASE_NAME, self.attempt.plan_file
        if interruption_mark(self.attempt.folder).exists() or not (database.exists() and plan.exists()):
            return False
        return (self.attempt.study / _BEGUN).exists() and database.stat().st_mtime_ns >= plan.stat().st_mtime_ns

    def append(self) -> Night:
        """A night keeps its key until it is in the history, so that a kill here cannot add it twice."""
        with self._lock or hold_study(self.attempt.study), Study(self.attempt.study) as study:
            gate = self._compare.inconclusive if self._compare.gate else None
            night = Night(self._key, self._date, study.settings.name, self._compare.threshold, gate, __version__)
            append(self.history, [record_of(study, night)])
            (self.attempt.study / _BEGUN).unlink()
            if (page := self.attempt.study / "report.html").exists():
                artifacts.write_files(study, [page])
        return night

    def clear_away(self) -> None:
        """Deletes the folders of nights before the last two. Only those that a night used, and entered here, can go."""
        plan, ledger = make_plan(self._sweep, self._overrides), self.attempt.study / _LEDGER
        spare, ages = prune.unnamed(plan), {}
        with suppress(OSError, ValueError, AttributeError, TypeError):
            ages = {mark: age + 1 for mark, age in read_json(ledger).items()}
        used = [plan.folder / task.folder for task in plan.tasks.values()]
        used += [plan.folder / tree_name(variant.commit) for variant in plan.variants if variant.commit]
        # An older result may belong to `run`: it finished a night that was cut short, or an edit has brought it back.
        ours = (own for own in used if not _is_result(own) or (own / RESULT_NAME).stat().st_mtime >= self._started)
        ages |= {_mark(folder): 0 for folder in ours if folder.exists()}
        prune.delete(plan, [folder for folder in spare if ages.get(_mark(folder), 0) >= NIGHTS_KEPT])
        write_json(ledger, {mark: age for mark, age in ages.items() if age < NIGHTS_KEPT})


def _is_result(folder: Path) -> bool:
    return (folder / RESULT_NAME).is_file() and folder.parent.name not in ("builds", "checkouts")


def _mark(folder: Path) -> str:
    """A result is known by its content, since it is renamed as it is set aside."""
    return file_digest(folder / RESULT_NAME)[:16] if _is_result(folder) else f"{folder.parent.name}/{folder.name}"


def _unfinished_night(study: Path) -> tuple[str, str] | None:
    """The key and date of a night that was cut short. Yesterday's is given up, or it would mix two days' runs."""
    with suppress(OSError, ValueError, TypeError):
        key, date = map(str, read_json(study / _BEGUN))
        return (key, date) if datetime.now(UTC) - datetime.fromisoformat(date) < LONGEST_NIGHT else None
    return None


def _refuse_untrackable(plan: Plan) -> None:
    for variant in plan.variants:
        if variant.reports:
            raise SweepError(
                f"'{variant.workload}' is an existing report, which cannot be measured again. Track a sweep file "
                "without it."
            )
        if variant.revision:
            raise SweepError(
                f"'{variant.workload}' is a range of commits, whose variants would change each night. Track one "
                "revision, such as `git: main`, or give the range to `roofsweep run`."
            )
