"""What the results so far have led a study to measure, beyond what its sweep file fixes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from roofsweep.files import read_json, write_json
from roofsweep.runner.spec import AFTER_A_FAILURE, SPEC_NAME, Outcome, read_outcome
from roofsweep.study.points import Pick, Points

SEARCH_NAME = "search.json"


@dataclass
class Choices:
    """`runs` and `finals` hold the timing runs wanted of a variant, and `counters` its kernels, or None for all.

    These follow from the stored runs, so they last only for an attempt. A search's picks are saved. `batch` holds the
    latest, which are still to be tried. The others count only if they were tried. `failed` holds the outcomes of
    failed picks, by task, so that the budget is not spent on them again.
    """

    runs: dict[str, int] = field(default_factory=dict)
    finals: dict[str, int] = field(default_factory=dict)
    counters: dict[str, list[str] | None] = field(default_factory=dict)
    picked: set[Pick] = field(default_factory=set)
    batch: set[Pick] = field(default_factory=set)
    failed: dict[str, Outcome] = field(default_factory=dict)
    seconds_before: float | None = None
    """The measuring time of the runs that were there when the attempt began."""

    @classmethod
    def of_search(cls, study: Path, points: Points) -> "Choices":
        """Every point that has a stored run is a pick, whoever chose it: the matrix may have been swept whole."""
        measured = set(filter(None, map(points.named, _measured_variants(study))))
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = read_json(study / SEARCH_NAME)
            picked, batch = (
                {pick for own in stored[key] if (pick := points.find(*own))} for key in ("picked", "batch")
            )
            return cls(
                picked=picked | measured, batch=batch, failed={k: Outcome(*own) for k, own in stored["failed"].items()}
            )
        return cls(picked=measured)

    def save_search(self, study: Path, points: Points) -> None:
        picks = {"picked": self.picked, "batch": self.batch}
        written = {key: [points.written(pick) for pick in sorted(own)] for key, own in picks.items()}
        write_json(study / SEARCH_NAME, written | {"failed": self.failed})

    def failure_of(self, tasks: Sequence[str], attempts: Sequence[Path]) -> dict[str, Outcome]:
        """Outcomes for one variant's unfinished tasks, if one of them failed by the variant's own fault."""
        for task in tasks:
            outcomes = (own for attempt in attempts if (own := read_outcome(attempt, task)))
            outcome = next(outcomes, None) or self.failed.get(task)
            if outcome and outcome.status == "failed" and not outcome.is_passing:
                return dict.fromkeys(tasks, Outcome("not run", AFTER_A_FAILURE)) | {task: outcome}
        return {}


def _measured_variants(study: Path) -> Iterator[str]:
    for run in {run.name.rpartition("-")[0]: run for run in study.glob("runs/*")}.values():
        with suppress(OSError, ValueError, KeyError):
            yield read_json(run / SPEC_NAME)["variant"]
