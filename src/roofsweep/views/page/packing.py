"""The page's data as text that can stand inside HTML."""

import base64
import gzip
import json

_SEPARATORS = (",", ":")
# Level 6 takes twice as long for a twentieth less.
_COMPRESSION = 4
_ATOMS = frozenset((str, int, float, bool, type(None)))


def named(data: object) -> object:
    """Turns each NamedTuple into a dict, since JSON would write it as a list."""
    if isinstance(data, dict):
        return {key: one if type(one) in _ATOMS else named(one) for key, one in data.items()}
    if not isinstance(data, list | tuple):
        return data
    values = [one if type(one) in _ATOMS else named(one) for one in data]
    return dict(zip(data._fields, values, strict=True)) if hasattr(data, "_fields") else values


def packed(data: object) -> str:
    """JSON, gzipped, in base 64: nothing in it can be taken for markup. Infinities and NaN become null."""
    try:
        text = json.dumps(data, separators=_SEPARATORS, allow_nan=False)
    except ValueError:
        text = json.dumps(json.loads(json.dumps(data), parse_constant=lambda _: None), separators=_SEPARATORS)
    return base64.b64encode(gzip.compress(text.encode(), _COMPRESSION, mtime=0)).decode()
