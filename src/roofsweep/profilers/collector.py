"""What the runner needs of a profiler. This and every `collect.py` use only the standard library."""

import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from roofsweep.errors import RunError
from roofsweep.model import Mode
from roofsweep.selection import Selection

# An MPI library's own variables come first: under mpirun, every rank on a node inherits one SLURM_PROCID.
_RANK_VARIABLES = (
    "OMPI_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "MV2_COMM_WORLD_RANK",
    "PALS_RANKID",
    "FLUX_TASK_RANK",
    "SLURM_PROCID",
)
SHELL_RANK = "".join(f"${{{name}:-" for name in _RANK_VARIABLES) + "0" + "}" * len(_RANK_VARIABLES)
"""What a shell under any launcher expands to its rank."""

_QUESTION_TIMEOUT_S = 300


@dataclass(frozen=True)
class Options:
    """The keys of the sweep file's `profiler` mapping, besides `name`. A profiler adds its own in a subclass."""

    path: str | None = None
    args: tuple[str, ...] = ()


@dataclass(frozen=True)
class Tool:
    """An installed profiler. A profiler adds what it learnt of this version in a subclass."""

    path: str
    version: str | None


@dataclass(frozen=True)
class Request:
    """One run. The program must start in `cwd`; all that the profiler writes goes into `folder`, which is empty.

    With `preview` the commands are only shown: nothing is written, and no earlier command has run.
    """

    argv: Sequence[str]
    mode: Mode
    selection: Selection
    folder: Path
    cwd: Path
    env: Mapping[str, str]
    launcher: Sequence[str] = ()
    preview: bool = False


@dataclass(frozen=True)
class Command:
    """`env` is added to the run's environment. The run is kept even if an `optional` command fails or times out.

    One with an `undo` changes the device while it runs. If it must be stopped, it is interrupted before it is killed,
    and `undo` is run after it, even if the job itself was killed.
    """

    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)
    optional: bool = False
    undo: Sequence[str] = ()


class Diagnosis(NamedTuple):
    """One line of `roofsweep doctor`. A fault has a cure."""

    subject: str
    finding: str
    cure: str | None = None


OptionsT = TypeVar("OptionsT", bound=Options)


class Collector(ABC, Generic[OptionsT]):
    """Drives one profiler. The runner calls `probe`, then each of `commands` and `diagnose`, then `verify`."""

    options_class: ClassVar[type[Options]] = Options
    program: ClassVar[str] = ""
    install_hint: ClassVar[str] = ""
    vendor: ClassVar[str | None] = None
    """Whose GPUs it measures, as `roofsweep.runner.gpus` names them. None for any."""
    has_counters: ClassVar[bool] = True
    has_ranges: ClassVar[bool] = False
    """Whether it and its reader apply `kernels: {range, skip_ranges}`."""
    can_confine: ClassVar[bool] = False
    """Whether a counter run can be kept to some kernels, as `counters: {top}` asks."""
    counter_options: ClassVar[tuple[str, ...]] = ()
    """The options that timing runs do not use."""
    placeholders: ClassVar[tuple[str, ...]] = ()
    """Names that `run` may use in braces, which `placeholder_values` fills in."""

    def __init__(self, options: OptionsT) -> None:
        self.options = options

    @classmethod
    def identity(cls, given: Mapping[str, Any], selection: Selection, mode: Mode) -> dict[str, Any]:
        """Those of the options that the user gave, and of `selection`, that change what a run in `mode` collects.

        This is hashed into the run's identity, so for the same arguments it must stay the same in every release.
        Collection may take more launches than `selection` keeps, never fewer: the reader applies all of it.
        """
        return {key: value for key, value in given.items() if mode == "counters" or key not in cls.counter_options}

    @classmethod
    def saves_gpu_memory(cls, given: Mapping[str, Any]) -> bool:
        """Whether a counter run with these options may copy the GPU's memory to the host."""
        return False

    def placeholder_values(self, folder: Path) -> dict[str, str]:
        return {}

    def conditions(self, tool: Tool) -> dict[str, str]:
        """The settings in force that change durations, with this version's defaults spelled out."""
        return {}

    @abstractmethod
    def probe(self, env: Mapping[str, str]) -> Tool:
        """Asks the installed profiler what it is and accepts. Needs no GPU. Raises RunError if it is unusable."""

    @abstractmethod
    def commands(self, request: Request, tool: Tool | None) -> Iterator[Command]:
        """Yields each command once the one before it has ended well. `tool` is None in a preview without a profiler."""

    @abstractmethod
    def diagnose(self, output: str, status: int) -> None:
        """Raises RunError, with the cause and the cure, if a command's output or exit status shows a failure."""

    def diagnose_timeout(self, output: str) -> None:
        """Raises RunError if what a command printed before its timeout shows a better cure than more time."""
        return

    def record(self, request: Request, wall_ns: float) -> None:
        """Called before `verify`, with the time that the first command took."""

    @abstractmethod
    def verify(self, request: Request, tool: Tool) -> None:
        """Raises RunError unless the run's folder holds a report in which a selected kernel has a duration."""

    def examine(self, env: Mapping[str, str]) -> list[Diagnosis]:
        """What `roofsweep doctor` says of the driver and of counter permission, once `probe` has passed."""
        return []

    def find_program(self, env: Mapping[str, str]) -> str:
        wanted = self.options.path or self.program
        if found := shutil.which(wanted, path=env.get("PATH")):
            return found
        raise RunError(
            f"The profiler '{wanted}' was not found on this host. {self.install_hint} "
            "Then put it on PATH, load it with `modules` or `setup`, or name it with `profiler: {path: ...}`.",
            fatal=True,
        )


def ask(
    argv: Sequence[str], env: Mapping[str, str], timeout_s: float = _QUESTION_TIMEOUT_S
) -> subprocess.CompletedProcess[str]:
    """Runs a quick question to a profiler. Both of its streams are in `stdout`."""
    try:
        return subprocess.run(
            argv,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=timeout_s,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise RunError(f"The profiler did not answer ({error}). Check that it starts by hand.", fatal=True) from error
