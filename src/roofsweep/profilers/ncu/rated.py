"""An NVIDIA GPU's timer step, and its roofs by its specification. Standard library only."""

from collections.abc import Iterator

from roofsweep.model import Roof

SCHEDULERS = 4
TIMER_STEP_NS = 32.0


def rated_roofs(
    dram_per_s: float | None, cycles_per_s: float | None, capability: tuple[float, float]
) -> Iterator[Roof]:
    """`cycles_per_s` are those of all the multiprocessors together."""
    lanes = 64 if capability == (6, 0) or (7, 0) <= capability <= (8, 0) else 128
    cycles_per_s = cycles_per_s or 0
    roofs = {"dram": dram_per_s, "fp32": cycles_per_s * 2 * lanes, "inst": cycles_per_s * SCHEDULERS}
    for quantity, per_s in roofs.items():
        if per_s:
            yield Roof(quantity, float(per_s), "nominal", "at the device's rated clock")
