"""One attempt at a study: a folder under .work/attempts/ that freezes the plan for its jobs."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from roofsweep.files import read_json
from roofsweep.runner.spec import read_outcome
from roofsweep.study.planned_variant import PlannedRun, PlannedVariant
from roofsweep.study.settings import Settings


@dataclass(frozen=True)
class Attempt:
    folder: Path

    @property
    def study(self) -> Path:
        return self.folder.parents[2]

    @property
    def plan_file(self) -> Path:
        return self.folder / "plan.json"

    @property
    def jobs_file(self) -> Path:
        return self.folder / "jobs.json"

    @property
    def read_stamp(self) -> Path:
        """Exists once every run has been read. It holds the number that could not be."""
        return self.folder / "read"

    @property
    def merged_stamp(self) -> Path:
        """Exists once this attempt has written study.db."""
        return self.folder / "merged"

    @property
    def passed_file(self) -> Path:
        """The conclusion, kept once the study has ended well."""
        return self.folder / "passed"

    @property
    def origin_file(self) -> Path:
        """What later rounds plan from."""
        return self.folder / "origin.pickle"

    @property
    def again_file(self) -> Path:
        """Holds the arguments of `--again` until all that they ask for has been tried."""
        return self.study / ".work" / "again.json"

    def spec_file(self, job: str) -> Path:
        return self.folder / "specs" / f"{job}.json"

    def announce(self, lines: Sequence[str]) -> None:
        """Leaves lines for the main process to print."""
        with (self.folder / "news").open("a", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)

    def news(self) -> list[str]:
        try:
            return (self.folder / "news").read_text(encoding="utf-8").splitlines()
        except FileNotFoundError:
            return []

    def drop_specs(self) -> None:
        """Once its jobs are over, only their failures are still of use."""
        for outcome in self.folder.glob("outcomes/*"):
            if (own := read_outcome(self.folder, outcome.name)) and own.status == "ok":
                outcome.unlink()
        shutil.rmtree(self.folder / "specs", ignore_errors=True)
        self.origin_file.unlink(missing_ok=True)

    def read_plan(self) -> tuple[Settings, list[PlannedVariant]]:
        stored = read_json(self.plan_file)
        variants = [PlannedVariant(**v | {"runs": [PlannedRun(*r) for r in v["runs"]]}) for v in stored["variants"]]
        return Settings.from_json(stored["settings"]), variants
