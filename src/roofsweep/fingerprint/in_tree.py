"""What a build made in a checkout, and which sources it used up. Those matter only through the build's output."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from roofsweep.fingerprint.commands import text_of
from roofsweep.fingerprint.digests import code_pieces, signature
from roofsweep.fingerprint.libraries import is_binary

_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hh", ".hpp", ".hxx", ".hip", ".f90", ".inl")
_MAY_OPEN_SOURCES = (*_COMPILED, ".cl", ".py", ".sh", ".jl")
_DEVICE_CODE = (".ptx", ".fatbin", ".spv", ".bc", ".hsaco", ".co")
_SOURCE_NAME = re.compile(rb"(?<![\w+-])[\w+-]*\.(?:%b)\b" % "|".join(own[1:] for own in _COMPILED).encode())


class Tree:
    """A snapshot of a checkout's files. Create it before the build starts."""

    def __init__(self, tree: Path) -> None:
        self._tree = tree
        self._before = {path: signature(path) for path in _files(tree)}

    def made(self) -> list[Path]:
        """Programs count however old they are, since a second build need not write them again."""
        return [
            path
            for path in _files(self._tree)
            if (now := signature(path))
            and path.suffix != ".o"
            and (now != self._before.get(path) or path.suffix in _DEVICE_CODE or is_binary(path))
        ]

    def used_up(self, told: Collection[Path], named: Collection[Path], build_dir: Path) -> list[str]:
        """The sources that only the build needed. One that a program or another source names may be compiled later.

        A file that is only `named` was not reported by the compiler, so any mention of its suffix keeps it in use.
        """
        told, read = ({Path(os.path.normpath(path)) for path in own} for own in (told, [*told, *named]))
        left = {path for path in read if path.suffix in _COMPILED and path.is_relative_to(self._tree)}
        others = {*_files(self._tree), *_files(build_dir)} - read
        openers = {path for path in others if path.suffix in _MAY_OPEN_SOURCES}
        openers |= {path for path in others if path.suffix != ".o" and signature(path) and is_binary(path)}
        while left and openers:
            names = {os.fsdecode(name) for path in openers for name in _names_in(path)}
            suffixes = {name[name.rindex(".") :] for name in names}
            openers = {
                path
                for path in left
                if not names.isdisjoint(os.fsdecode(own) for own in _SOURCE_NAME.findall(os.fsencode(path.name)))
                or (path not in told and path.suffix in suffixes)
            }
            left -= openers
        return sorted(str(path.relative_to(self._tree)) for path in left)


def _names_in(path: Path) -> set[bytes]:
    pieces = code_pieces(path.read_bytes()) if is_binary(path) else [text_of(path).encode()]
    return {name for piece in pieces for name in _SOURCE_NAME.findall(piece)}


def _files(top: Path) -> Iterator[Path]:
    for folder, below, names in os.walk(top):
        below[:] = set(below) - {".git"}
        yield from (Path(folder, name) for name in names)
