"""A process's time, as one launch of a kernel that stands for all of it."""

from pathlib import Path

from roofsweep.errors import ReportError
from roofsweep.files import read_json
from roofsweep.model import WHOLE_PROCESS, Kernel, Launch, Profile
from roofsweep.selection import Selection

SUFFIXES: tuple[str, ...] = ()
RECORD_NAME = "wall.json"

# Starting and reaping a process is not steadier than this.
_RESOLUTION_NS = 1e4
_NO_KERNELS = "`wall` times the whole process and sees no kernels. Choose another `profiler` for those."
_TOPICS = ("roofline", "roofs", "speed_of_light", "memory", "instructions", "execution", "metrics")


def recognise(path: Path, head: bytes) -> bool:
    """No other program writes such a record."""
    return False


def read(path: Path, selection: Selection) -> list[Profile]:
    raise ReportError(path, "a wall time is read only as part of its study. Import the study's folder.")


def read_run(folder: Path, selection: Selection) -> list[Profile]:
    """There are no launches to select from."""
    process = Kernel(WHOLE_PROCESS, [Launch(read_json(folder / RECORD_NAME)["wall_ns"])])
    hints = dict.fromkeys(_TOPICS, _NO_KERNELS)
    return [Profile("wall", [process], mode="timing", resolution_ns=_RESOLUTION_NS, hints=hints)]
