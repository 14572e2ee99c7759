"""One process at a time changes a study."""

from pathlib import Path
from typing import IO

from roofsweep.files import locked


def hold_study(folder: Path) -> IO[bytes]:
    refusal = f"The study in {folder} is already running. Wait for that run to end, or stop it."
    return locked(folder / ".work" / "lock", refusal)
