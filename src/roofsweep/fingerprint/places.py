"""Names for files that stay the same when the user's folder, or the results, are moved."""

import os
from pathlib import Path

_IN_STUDY = "{study}/"
_SYSTEM = ("/usr/", "/bin/", "/sbin/", "/lib/", "/lib64/", "/etc/")


class Places:
    """`home` is the sweep file's folder. What lies in its repository is named relative to it."""

    def __init__(self, home: Path, study: Path) -> None:
        self.home, self.study = home, study
        repository = next((folder for folder in (home, *home.parents) if (folder / ".git").exists()), home)
        self._own = (f"{home}/", f"{repository}/")
        self._marks = ((f"{study}/", _IN_STUDY), (str(home), "{home}"), (f"{repository}/", "{repository}/"))

    def name(self, path: Path | str) -> str:
        plain = os.path.normpath(path)
        if "/../" in str(path) and (real := os.path.realpath(path)) != os.path.realpath(plain):
            path = plain = real  # `..` led out of a linked folder
        if plain.startswith(f"{self.study}/"):
            return _IN_STUDY + plain.removeprefix(f"{self.study}/")
        # `home/../common` is the user's own too.
        is_own = str(path).startswith(self._own) or plain.startswith(self._own)
        return os.path.relpath(plain, self.home) if is_own else plain

    def path(self, name: str) -> Path:
        return self.study / name.removeprefix(_IN_STUDY) if name.startswith(_IN_STUDY) else self.home / name

    def without_folders(self, text: str) -> str:
        for folder, mark in self._marks:
            text = text.replace(folder, mark)
        return text


def is_system(name: str) -> bool:
    """Each host has its own copy of such a file."""
    return name.startswith(_SYSTEM)
