"""What a Python program imported: its modules' files, and the versions of their packages."""

import glob
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

_HOOK = Path(__file__).with_name("imports_hook.py")
_INSTALLED = re.compile(r".*/(?:site|dist)-packages/\w+")
# These profilers are Python programs themselves.
_PROFILERS = re.compile(r"rocprof|omniperf")


def asking_for_imports(folder: Path, env: Mapping[str, str]) -> dict[str, str]:
    """`folder` must be one that all ranks can see."""
    if os.pathsep in str(folder):
        return {}
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(_HOOK, folder / "sitecustomize.py")
    return {"PYTHONPATH": os.pathsep.join(filter(None, (str(folder), env.get("PYTHONPATH"))))}


def imported_files(folder: Path) -> set[Path]:
    """Without the standard library, for which the interpreter stands."""
    found = set()
    for listing in folder.glob("*.loaded"):
        fields = os.fsdecode(listing.read_bytes()).split("\0")
        if len(fields) > 3 and not _PROFILERS.match(Path(fields[1]).name):
            cwd, _, standard, *files = fields
            found |= {Path(cwd, name) for name in files if not name.startswith(standard) or _INSTALLED.match(name)}
    return found


def packages_of(files: Iterable[Path]) -> set[Path]:
    return {Path(found[0]) for file in files if (found := _INSTALLED.match(str(file)))}


def version_of(package: Path) -> str | None:
    records = package.parent.glob(f"{glob.escape(package.name)}-*.dist-info")
    return ", ".join(sorted(record.stem.partition("-")[2] for record in records)) or None
