"""The plan of a study: its variants, with all their tasks."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from roofsweep.files import read_json
from roofsweep.fingerprint.places import Places
from roofsweep.model import Scalar
from roofsweep.runner.spec import RESULT_NAME, SPEC_NAME, Outcome, Task
from roofsweep.study.checkout import Checkout
from roofsweep.study.choices import Choices
from roofsweep.study.content import Contents
from roofsweep.study.pairs import Pair
from roofsweep.study.planned_variant import PlannedVariant
from roofsweep.study.points import Pick, Points
from roofsweep.study.runs import identity
from roofsweep.study.settings import Settings
from roofsweep.study.sweep import Sweep

STALE_MARK = ".stale"
"""Ends the name of a result that was set aside for its fingerprint, and so may come back."""
RESULTS = Path("results")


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
    points: Points
    choices: Choices
    checkouts: dict[str, Checkout] = field(default_factory=dict)


@dataclass
class Plan:
    """`stored` maps the id of every run in the study's folder to where it is, under whatever name it had then.

    `wanted` holds the runs that are to be taken if they are missing. The other runs count only because they are stored.
    `given_up` holds the outcomes of tasks that are not to be tried again. `picks` gives each variant's point.
    `commit_builds` are the builds of a range, each with whether its program, and so which runs it has, is known.
    """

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
    wanted: set[str] = field(default_factory=set)
    given_up: dict[str, Outcome] = field(default_factory=dict)
    picks: dict[str, Pick] = field(default_factory=dict)
    commit_builds: dict[str, bool] = field(default_factory=dict)

    @property
    def is_adaptive(self) -> bool:
        """Whether its results may ask for more runs."""
        return bool(self.settings.search) or any(
            v.auto_repeats or v.best_counters is not None or v.top_counters for v in self.variants
        )

    def taken_by(self, run: str) -> str | None:
        """The tool that took a stored run."""
        try:
            folder = self.folder / self.stored[run]
            return str(read_json(folder / RESULT_NAME).get("tool") or read_json(folder / SPEC_NAME)["profiler"])
        except (KeyError, OSError, ValueError):
            return None


def retake_id(old_run: str, new_run: str) -> str:
    """A timing run of one side of a gated pair, taken again alongside a new one of the other side's."""
    return identity(retake_of=old_run, alongside=new_run)
