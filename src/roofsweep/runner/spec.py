"""What a job is told to do, and what it leaves behind.

A job reads nothing but its spec, so editing the sweep file while it waits changes nothing.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from roofsweep.files import digest, read_json, write_json
from roofsweep.model import Mode, repeat_name

Stage = Literal["build", "check", "roofs", "profile"]

LOG_NAME = "log.txt"
SPEC_NAME = "spec.json"
RESULT_NAME = "result.json"
REPORT_FOLDER = "report"
AFTER_A_FAILURE = "An earlier run failed."
OUT_OF_TIME = "The time budget was used up. Raise it, and run again."
UNFINISHED, REPLACED = "unfinished", "replaced"
BUILT_NAME = ".roofsweep-built"
BUILD_LOG_NAME = "roofsweep-build.log"
# How our own lines start in a log: a command, its further lines, and why it counts as failed.
COMMAND_MARK, CONTINUED_MARK, VERDICT_MARK = "$ ", "> ", "roofsweep: "


@dataclass(frozen=True)
class Site:
    """Where and how a command runs.

    The task's identity was made from the hashes in `files`, and those in the part of a fingerprint named `sources`.
    A revision's `checkout` holds its commit, the repository, and the folder that it is copied to.
    """

    cwd: str
    env: dict[str, str] = field(default_factory=dict)
    modules: list[str] = field(default_factory=list)
    setup: str | None = None
    files: dict[str, str] = field(default_factory=dict)
    sources: str | None = None
    checkout: list[str] | None = None

    @property
    def key(self) -> str:
        """A key that is equal for sites with the same environment."""
        return digest([self.cwd, self.env, self.modules, self.setup])


@dataclass(frozen=True)
class Task:
    """A build, a check, a roof measurement or a run.

    `folder` is where its result lands, relative to the study's folder. It is tried only if all in `needs` are finished
    and none in `unless_failed` has failed. A run has `argv`; the others have `script`. A build that
    `shares_folder` works in the source folder, where other builds have been.

    A timing run is taken by `timer`, if there is one. `names_timer` says that the sweep file chose it. A default timer
    is `tentative` until the study has a timing run: if it does not work, the profiler takes its place.
    """

    stage: Stage
    id: str
    variant: str
    folder: str
    site: Site
    profiler: str
    needs: list[str] = field(default_factory=list)
    unless_failed: list[str] = field(default_factory=list)
    script: str | None = None
    argv: list[str] = field(default_factory=list)
    launcher: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    selection: dict[str, Any] = field(default_factory=dict)
    mode: Mode = "timing"
    repeat: int = 0
    timeout_s: float | None = None
    retries: int = 0
    shares_folder: bool = False
    timer: str | None = None
    timer_options: dict[str, Any] = field(default_factory=dict)
    names_timer: bool = False
    tentative: bool = False
    program_on_path: str | None = None

    @property
    def tool(self) -> str:
        """The profiler or timer that takes this run."""
        return self.timer if self.timer and self.stage == "profile" and self.mode == "timing" else self.profiler

    @property
    def build(self) -> str | None:
        """The id of its own build."""
        return next((Path(need).name for need in self.needs[:1] if need.startswith("builds/")), None)

    def unmet_need(self, is_met: Callable[[str], bool]) -> str | None:
        """Why it cannot run, if a folder that it needs is lacking."""
        lacking = next((need for need in self.needs if not is_met(need)), None)
        return lacking and f"Its {'build' if lacking.startswith('builds') else 'check'} did not succeed."

    @property
    def title(self) -> str:
        what = {"timing": repeat_name(self.repeat, "timing run"), "counters": "counter run"}[self.mode]
        return f"{self.variant}: {what if self.stage == 'profile' else self.stage}"


@dataclass(frozen=True)
class JobSpec:
    """`inherited` holds the user's own values of the variables that Snakemake sets, or None where they had none.

    `submitted` holds hashes of the user's variables. `home` is the sweep file's folder. No run starts once the
    attempt's jobs have together measured for `seconds`.
    """

    study: str
    home: str
    gpus: int
    inherited: dict[str, str | None]
    submitted: dict[str, str]
    tasks: list[Task]
    seconds: float | None = None
    head: tuple[str | None, bool | None] = (None, None)
    """The working tree's commit, and whether it had edits."""

    @classmethod
    def read(cls, path: Path) -> "JobSpec":
        stored = read_json(path)
        tasks = [Task(**task | {"site": Site(**task["site"])}) for task in stored.pop("tasks")]
        return cls(tasks=tasks, **stored)


class Outcome(NamedTuple):
    """The state of a task in one attempt. `running` is left behind by a job that was killed.

    `is_passing` marks a failure that is not the variant's fault: no permission, busy counters, a full disk.
    `seconds` is the measuring time that a failed run took.
    """

    status: Literal["running", "ok", "failed", "not run"]
    reason: str | None = None
    log: str | None = None
    tries: int = 0
    is_passing: bool = False
    seconds: float = 0.0


def read_outcome(attempt: Path, key: str) -> Outcome | None:
    try:
        return Outcome(*read_json(attempt / "outcomes" / key))
    except (FileNotFoundError, ValueError):
        return None


def write_outcome(attempt: Path, key: str, outcome: Outcome) -> None:
    write_json(attempt / "outcomes" / key, outcome)


def seconds_measured(attempt: Path) -> float:
    """The measuring time of all the attempt's jobs, each of which keeps its own count."""
    return sum(read_json(count) for count in attempt.glob("seconds/*.json"))


def is_finished(folder: Path) -> bool:
    """Results are renamed into place whole. A build cannot be, as it may record its own path: it gets a mark."""
    if folder.parent.name != "builds":
        return folder.is_dir()
    try:
        return bool(read_json(folder / BUILT_NAME)["folder"] == str(folder))
    except (OSError, ValueError):
        return False


def late_placeholder(name: str) -> str:
    """Stands in a command for a value that only the job knows. No real argument can hold a NUL."""
    return f"\0{name}\0"


def without_late(env: Mapping[str, str]) -> dict[str, str]:
    """Leaves out the variables that still hold a late placeholder, which no process could be given."""
    return {name: value for name, value in env.items() if "\0" not in value}


def fill_late(words: Sequence[str], values: Mapping[str, str]) -> list[str]:
    for name, value in values.items():
        words = [word.replace(late_placeholder(name), value) for word in words]
    return list(words)
