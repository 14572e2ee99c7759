"""The kernels in a HIP program, from the notes of its code objects."""

import re
import struct
from collections.abc import Iterator, Mapping
from typing import Any

from roofsweep.binaries.messagepack import unpack
from roofsweep.binaries.record import Entry, UnreadableError, code_hash
from roofsweep.elf import Elf, Symbol

SECTION = ".hip_fatbin"

_BUNDLE, _COMPRESSED_BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"
_METADATA = (b"AMDGPU", 32)
_REGISTER_BYTES = 4
# `.vgpr_count` includes the accumulation registers.
_SIGNALS = {
    "registers": ".vgpr_count",
    "shared_bytes": ".group_segment_fixed_size",
    "scratch_bytes": ".private_segment_fixed_size",
}


def read(section: bytes) -> list[Entry]:
    if section.startswith(_COMPRESSED_BUNDLE):
        raise UnreadableError("has compressed device code. Build it with --no-offload-compress.")
    return [entry for target, data in _code_objects(section) for entry in _kernels(target, Elf(data))]


def _code_objects(section: bytes) -> Iterator[tuple[str, bytes]]:
    """Each source file has a bundle of its own, with an object for each target."""
    end = 0
    while (bundle := section.find(_BUNDLE, end)) >= 0:
        (count,) = struct.unpack_from("<Q", section, bundle + len(_BUNDLE))
        end = at = bundle + len(_BUNDLE) + 8
        for _ in range(count):
            offset, size, name_size = struct.unpack_from("<3Q", section, at)
            at += 24 + name_size
            end = max(end, bundle + offset + size)
            if size and (target := re.search(rb"gfx[\w-]+", section[at - name_size : at])):
                yield target[0].decode(), section[bundle + offset : bundle + offset + size]


def _kernels(target: str, elf: Elf) -> Iterator[Entry]:
    kernels = {one[".name"]: one for note in elf.notes(*_METADATA) for one in unpack(note)["amdhsa.kernels"]}
    symbols = {symbol.name: symbol for symbol in elf.symbols}
    descriptors = {name: symbols[one[".symbol"]] for name, one in kernels.items() if one[".symbol"] in symbols}
    common = code_hash(_common(elf, descriptors)).encode()
    for name, kernel in kernels.items():
        code = None
        if name in symbols and name in descriptors:
            descriptor = elf.content_of(descriptors[name])
            # Bytes 16 to 23 say where the code lies in the file.
            code = code_hash([elf.content_of(symbols[name]), descriptor[:16], descriptor[24:], common])
        yield Entry(name, target, _signals(kernel), code)


def _common(elf: Elf, descriptors: Mapping[str, Symbol]) -> Iterator[bytes]:
    """What any of the kernels may call or read."""
    functions = (one for one in elf.symbols if one.is_function and one.size and one.name not in descriptors)
    yield from map(elf.content_of, functions)
    for section in (section for section in elf.sections if section.name.startswith((".rodata", ".data"))):
        data = bytearray(elf.content(section))
        for one in sorted(descriptors.values(), key=lambda one: -one.address):
            if elf.sections[one.section] == section:
                del data[one.address - section.address : one.address - section.address + one.size]
        yield bytes(data)


def _signals(kernel: Mapping[str, Any]) -> dict[str, int]:
    signals = {name: int(kernel[key]) for name, key in _SIGNALS.items() if key in kernel}
    if ".vgpr_spill_count" in kernel:
        signals["spill_store_bytes"] = _REGISTER_BYTES * int(kernel[".vgpr_spill_count"])
    if kernel.get(".uses_dynamic_stack"):
        signals.pop("scratch_bytes", None)
    return signals
