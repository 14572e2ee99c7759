"""The files that compilers read, as the compilers themselves report them."""

import os
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from roofsweep.fingerprint.commands import Named, find_program, is_file, text_of
from roofsweep.fingerprint.libraries import output_of
from roofsweep.fingerprint.places import is_system

_NINJA_LOG = ".ninja_deps"
_MOST_ENTRIES = 50_000
_CLOCK_SKEW_S = 60
_PATH_IN_RULE = re.compile(r"(?:\\[ #:]|[^\s\\])+", re.ASCII)
_ESCAPE = re.compile(r"\\|\$(?=\$)")
_COMPILER_IN_CACHE = re.compile(r"(?m)^CMAKE_\w+_COMPILER:\w+=(.+)")


def asking_for_headers(named: Named, scratch: Path) -> dict[str, str]:
    """Variables that make GCC, nvcc and Clang-based compilers list what they include."""
    # GCC takes either: the first leaves out the source file itself, and the second all system headers.
    of_gcc = "SUNPRO_DEPENDENCIES" if "-isystem" in named.words else "DEPENDENCIES_OUTPUT"
    of_clang = {"CC_PRINT_HEADERS": "1", "CC_PRINT_HEADERS_FILE": str(scratch / "clang")}
    # A cache's hit lists nothing. And given GCC's variable, ccache 4.7 compiles nothing and exits with 0.
    return {of_gcc: str(scratch / "gcc.d"), **of_clang, "CCACHE_DISABLE": "1"}


def compiled_files(named: Named, scratch: Path, build_dir: Path, env: Mapping[str, str], since: float) -> set[Path]:
    """Compilers do not report their working folder, so a relative path is tried in each folder that the build names."""
    named.add_new_folders()
    own = [folder for folder in named.folders if folder.resolve() != Path("/") and not is_system(f"{folder}/")]
    # A build that asks for dependency files of its own gets those in place of ours.
    lists = {scratch / "gcc.d", *build_dir.rglob("*.d"), *build_dir.rglob(_NINJA_LOG)}
    lists |= set(_lists_below(own, build_dir.parents[2], since - _CLOCK_SKEW_S))
    folders = {*named.folders, build_dir, *(path.parent for path in lists if path.name == _NINJA_LOG)}
    names = set(_text(scratch / "clang").splitlines())
    for rules in lists:
        names |= names_in_rules(_text(rules)) if rules.suffix == ".d" else set()
    for folder in folders:
        names |= set(_COMPILER_IN_CACHE.findall(text_of(folder / "CMakeCache.txt")))
        if is_file(folder / _NINJA_LOG) and (ninja := find_program("ninja", env, folder)):
            names |= set(map(str.strip, output_of([str(ninja), "-C", str(folder), "-t", "deps"], env).splitlines()))
    return {
        path
        for name in names
        for folder in ([build_dir] if name.startswith("/") else folders)
        if not name.endswith(":") and is_file(path := folder / name)
    }


def names_in_rules(text: str) -> set[str]:
    """The words of a dependency file. Targets keep their colon."""
    return {_ESCAPE.sub("", word) for word in _PATH_IN_RULE.findall(text)}


def _lists_below(folders: Sequence[Path], results: Path, since: float) -> Iterator[Path]:
    """All dependency files in `folders`, and the newly written ones below them. Nearest first, up to a limit."""
    queue, seen, left = deque(folders), {*folders, results}, _MOST_ENTRIES
    while queue and left > 0:
        folder = queue.popleft()
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in islice(entries, _MOST_ENTRIES // 10):
                left -= 1
                if entry.is_dir(follow_symlinks=False):
                    if not entry.name.startswith((".", "site-packages")) and (path := Path(entry)) not in seen:
                        seen.add(path)
                        queue.append(path)
                elif entry.name.endswith((".d", _NINJA_LOG)) and (
                    folder in folders or entry.stat(follow_symlinks=False).st_mtime > since
                ):
                    yield Path(entry)


def _text(path: Path) -> str:
    with suppress(OSError):
        return os.fsdecode(path.read_bytes()) if is_file(path) else ""
    return ""
