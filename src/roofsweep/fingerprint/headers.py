"""The files that compilers read, as the compilers themselves tell."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from roofsweep.fingerprint.commands import Named, find_program, text_of
from roofsweep.fingerprint.libraries import output_of

_PATH_IN_RULE = re.compile(r"(?:\\ |[^\s\\])+")
_COMPILER_IN_CACHE = re.compile(r"(?m)^CMAKE_\w+_COMPILER:\w+=(.+)")


def asking_for_headers(named: Named, scratch: Path) -> dict[str, str]:
    """Variables that have GCC, nvcc and the compilers made from Clang list what they include."""
    # GCC takes either: the first leaves out the source file itself, and the second all system headers.
    of_gcc = "SUNPRO_DEPENDENCIES" if "-isystem" in named.words else "DEPENDENCIES_OUTPUT"
    return {of_gcc: str(scratch / "gcc.d"), "CC_PRINT_HEADERS": "1", "CC_PRINT_HEADERS_FILE": str(scratch / "clang")}


def compiled_files(named: Named, scratch: Path, build_dir: Path, env: Mapping[str, str]) -> set[Path]:
    """A compiler's working folder is not told, so a relative path is sought from every folder that the build names."""
    names = set(_lines(scratch / "clang"))
    # A build that asks for dependency files of its own gets those in place of ours.
    for folder in (scratch, build_dir, *_own(named.folders, build_dir)):
        for rules in folder.rglob("*.d") if folder in (scratch, build_dir) else folder.glob("*.d"):
            names |= {word.replace("\\ ", " ") for line in _lines(rules) for word in _PATH_IN_RULE.findall(line)}
    for folder in named.folders.keys() | {build_dir}:
        names |= set(_COMPILER_IN_CACHE.findall(text_of(folder / "CMakeCache.txt")))
        if (folder / ".ninja_deps").exists() and (ninja := find_program("ninja", env, folder)):
            names |= set(map(str.strip, output_of([str(ninja), "-C", str(folder), "-t", "deps"], env).splitlines()))
    return {
        path
        for name in names
        for folder in ([build_dir] if name.startswith("/") else [*named.folders, build_dir])
        if not name.endswith(":") and (path := folder / name).is_file()
    }


def _own(folders: Collection[Path], build_dir: Path) -> Iterator[Path]:
    return (folder for folder in folders if folder != build_dir and folder.parent != folder)


def _lines(path: Path) -> list[str]:
    return path.read_text(errors="surrogateescape").splitlines() if path.is_file() else []
