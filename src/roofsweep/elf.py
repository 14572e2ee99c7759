"""The sections, symbols and notes of a 64-bit little-endian ELF file: a program, a cubin or an AMD code object."""

import struct
from collections.abc import Iterator
from functools import cached_property
from mmap import mmap
from typing import NamedTuple

MAGIC = b"\x7fELF\x02\x01"
MALFORMED = (struct.error, LookupError, ValueError, TypeError, OverflowError, RecursionError)

_RELOCATABLE = 1
_SYMBOL_TABLE, _NOTE, _NO_BITS = 2, 7, 8
_FUNCTION = 2


class Section(NamedTuple):
    name: str
    kind: int
    address: int
    start: int
    size: int
    link: int
    entry_size: int

    @property
    def is_in_file(self) -> bool:
        return self.kind != _NO_BITS


class Symbol(NamedTuple):
    name: str
    is_function: bool
    section: int
    address: int
    size: int


class Elf:
    """Any method raises one of `MALFORMED` if it finds the file malformed."""

    def __init__(self, data: bytes | mmap) -> None:
        if data[: len(MAGIC)] != MAGIC:
            raise ValueError("not a 64-bit ELF file")
        self._data = data
        self.is_linked = struct.unpack_from("<H", data, 16)[0] != _RELOCATABLE
        (table,), (size, count, names_at) = struct.unpack_from("<Q", data, 40), struct.unpack_from("<3H", data, 58)
        if not count:
            raise ValueError("no sections")
        self.end = table + count * size
        rows = [struct.unpack_from("<2I8x3QI12xQ", data, table + number * size) for number in range(count)]
        self.sections = [Section(self._text(rows[names_at][3] + name), *rest) for name, *rest in rows]
        self.by_name = {section.name: section for section in self.sections}

    def content(self, section: Section) -> bytes:
        return self._data[section.start : section.start + section.size] if section.is_in_file else b""

    def content_of(self, symbol: Symbol) -> bytes:
        section = self.sections[symbol.section]
        start = section.start + symbol.address - section.address
        return self._data[start : start + symbol.size]

    @cached_property
    def symbols(self) -> list[Symbol]:
        """Empty for a stripped file."""
        return [
            Symbol(self._text(self.sections[table.link].start + name), info & 15 == _FUNCTION, *rest)
            for table in self.sections
            if table.kind == _SYMBOL_TABLE
            for name, info, *rest in struct.iter_unpack("<IBxH2Q", self.content(table))
        ]

    def relocations(self, section: Section) -> Iterator[str]:
        """Each relocation as text. It names its symbol, whose number changes with whatever else the file holds."""
        data = self.content(section)
        for start in range(0, len(data), section.entry_size):
            offset, kind, symbol = struct.unpack_from("<Q2I", data, start)
            yield f"{offset} {kind} {self.symbols[symbol].name} {data[start + 16 : start + section.entry_size].hex()}"

    def notes(self, owner: bytes, kind: int) -> Iterator[bytes]:
        for data in (self.content(section) for section in self.sections if section.kind == _NOTE):
            at = 0
            while at < len(data):
                name_size, size, own_kind = struct.unpack_from("<3I", data, at)
                start = at + 12 + name_size + -name_size % 4
                if (data[at + 12 : start].rstrip(b"\0"), own_kind) == (owner, kind):
                    yield data[start : start + size]
                at = start + size + -size % 4

    def _text(self, start: int) -> str:
        return self._data[start : max(self._data.find(b"\0", start), start)].decode(errors="replace")
