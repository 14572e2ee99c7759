"""The shared libraries of programs, as the loader finds them."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

_LIBRARY = re.compile(r"(?m)^\t(?:.* => )?(.*/.*) \(0x\w+\)$")
_TIMEOUT_S = 60


def linked_libraries(programs: Sequence[Path], cwd: Path, env: Mapping[str, str]) -> set[Path]:
    if not programs or not (ldd := shutil.which("ldd", path=os.defpath)):
        return set()
    return {cwd / name for name in _LIBRARY.findall(output_of([ldd, *map(str, programs)], env, cwd))}


def is_binary(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"
    except OSError:
        return False


def output_of(argv: Sequence[str], env: Mapping[str, str], cwd: Path | None = None) -> str:
    """A tool that gives no answer leaves a fingerprint less complete, which must not cost the run."""
    try:
        done = subprocess.run(argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_S)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(done.stdout)
