"""As much of MessagePack as AMD's notes use. A node has only the standard library."""

import struct
from io import BytesIO
from typing import Any

_CONSTANTS = {0xC0: None, 0xC2: False, 0xC3: True}
_NUMBERS = dict(zip(range(0xCA, 0xD4), "fdBHIQbhiq", strict=True))
_TEXTS = {0xC4: "B", 0xC5: "H", 0xC6: "I", 0xD9: "B", 0xDA: "H", 0xDB: "I"}
_LISTS = {0xDC: "H", 0xDD: "I"}
_MAPS = {0xDE: "H", 0xDF: "I"}


def unpack(data: bytes) -> Any:
    return _value(BytesIO(data))


def _value(stream: BytesIO) -> Any:
    tag = _number(stream, "B")
    if tag < 0x80 or tag >= 0xE0:
        return tag if tag < 0x80 else tag - 0x100
    if tag in _CONSTANTS:
        return _CONSTANTS[tag]
    if tag in _NUMBERS:
        return _number(stream, _NUMBERS[tag])
    if tag < 0x90 or tag in _MAPS:
        return {_value(stream): _value(stream) for _ in range(_length(stream, tag, 0x80, _MAPS))}
    if tag < 0xA0 or tag in _LISTS:
        return [_value(stream) for _ in range(_length(stream, tag, 0x90, _LISTS))]
    if tag < 0xC0 or tag in _TEXTS:
        return stream.read(_length(stream, tag, 0xA0, _TEXTS)).decode(errors="replace")
    raise ValueError(f"MessagePack's type {tag:#x} is not known")


def _length(stream: BytesIO, tag: int, first_short_tag: int, long_tags: dict[int, str]) -> int:
    return int(_number(stream, long_tags[tag])) if tag in long_tags else tag - first_short_tag


def _number(stream: BytesIO, kind: str) -> Any:
    return struct.unpack(f">{kind}", stream.read(struct.calcsize(f">{kind}")))[0]
