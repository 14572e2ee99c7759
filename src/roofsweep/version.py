"""Which roofsweep this is: by its release, and by its code, which also changes between releases.

It also knows where its workflow is.
"""

import hashlib
from functools import cache
from pathlib import Path

__version__ = "0.1.0"

_SOURCE_SUFFIXES = (".py", ".sql", ".js", ".css", ".html")
_PACKAGE = Path(__file__).resolve().parent

SNAKEFILE = (_PACKAGE if (_PACKAGE / "workflow").is_dir() else _PACKAGE.parents[1]) / "workflow" / "Snakefile"
"""The path for a parent workflow's `module`. It is inside the package in a wheel, and beside src/ in a checkout."""


@cache
def code_digest(*parts: str) -> str:
    """A hash of the package's files and folders with these names, or of all of it."""
    whole = hashlib.sha256()
    for part in parts or (".",):
        for file in sorted([_PACKAGE / part, *(_PACKAGE / part).rglob("*")]):
            if file.suffix in _SOURCE_SUFFIXES:
                whole.update(file.read_bytes())
    return whole.hexdigest()[:16]
