"""Which of a kernel's compilations a device runs."""

import re
from collections.abc import Sequence

from roofsweep.binaries.record import Entry

_NVIDIA = re.compile(r"sm_(\d+)(\d)([af]?)")


def vendor_of(architecture: str) -> str:
    return "NVIDIA" if architecture.startswith("sm_") else "AMD"


def fitting(entries: Sequence[Entry], device: str) -> list[Entry]:
    """Of the entries that the device can run, those built for the architecture nearest to its own."""
    ranked = [(rank, entry) for entry in entries if (rank := _rank(entry.architecture, device)) is not None]
    best = max((rank for rank, _ in ranked), default=None)
    return [entry for rank, entry in ranked if rank == best]


def _rank(built: str, device: str) -> tuple[int, int] | None:
    """NVIDIA's code also runs on the later devices of its generation, unless its name ends in `a`."""
    ours, theirs = _NVIDIA.fullmatch(built), _NVIDIA.fullmatch(device)
    if not ours or not theirs:
        return (0, 0) if built == device.partition(":")[0] else None
    runs = ours[1] == theirs[1] and (ours[2] == theirs[2] if ours[3] == "a" else ours[2] <= theirs[2])
    return (int(ours[2]), ("", "f", "a").index(ours[3])) if runs else None
