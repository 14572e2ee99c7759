"""The table of PC samples that analysis databases have up to schema 1.4."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from roofsweep.model import HotSpots
from roofsweep.profilers.hotspots import Sampled, gather

_PLACE = re.compile(r"(.+?):(\d+)(?::\d+)?")
_REASON_PREFIX = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_"


def hot_spots(rows: Iterable[Mapping[str, Any]]) -> HotSpots | None:
    """The hot spots in one kernel's rows. Their offsets are from the start of its code object."""
    sampled = []
    for row in rows:
        offset, count = _whole(row.get("offset")), _whole(row.get("count"))
        if offset is not None and count:
            place = _PLACE.fullmatch(str(row.get("source") or "").strip())
            path, line = (place[1], int(place[2])) if place and int(place[2]) else (None, None)
            text = " ".join(str(row.get("instruction") or "").split()) or None
            sampled.append(Sampled(offset, count, {}, _stalls(row.get("stall_reason")), text, path, line))
    return gather(sampled, sum(one.samples or 0 for one in sampled), {}, None) if sampled else None


def _whole(value: object) -> int | None:
    try:
        number = int(str(value).removesuffix(".0"), 0)
    except ValueError:
        return None
    return number if number >= 0 else None


def _stalls(text: object) -> dict[str, int]:
    """Only stochastic sampling gives reasons."""
    try:
        counts = dict(json.loads(str(text)))
    except (ValueError, TypeError):
        return {}
    reasons = {str(name).removeprefix(_REASON_PREFIX).lower(): _whole(count) for name, count in counts.items()}
    return {name: count for name, count in reasons.items() if count and name != "none"}
