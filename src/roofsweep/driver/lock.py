"""One process at a time changes a study."""

import os
import socket
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import IO

from roofsweep.files import locked


def hold_study(folder: Path) -> IO[bytes]:
    path = folder / ".work" / "lock"
    holder = ""
    with suppress(OSError):
        holder = path.read_text(errors="replace").partition("\n")[0]
    file = locked(path, f"The study in {folder} is already running{holder}. Wait for that run to end, or stop it.")
    own = f", as process {os.getpid()} on {socket.gethostname()} since {datetime.now():%Y-%m-%d %H:%M}\n"
    with suppress(OSError):  # `prune` must work on a full disk
        file.truncate(0)
        os.write(file.fileno(), own.encode())
    return file
