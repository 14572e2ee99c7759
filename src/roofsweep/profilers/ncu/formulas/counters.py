"""Rates and peaks of one launch's counters, from whichever of their forms were collected."""

from functools import cached_property

from roofsweep.profilers.ncu.names import ELAPSED
from roofsweep.profilers.ncu.rated import SCHEDULERS
from roofsweep.profilers.ncu.recording import Readings, first, product, ratio

WARP = 32
SECTOR_BYTES = 32
WAVEFRONT_BYTES = 128
INSTRUCTIONS = ("smsp__inst_executed", "sm__inst_executed")

_NS = 1e9
_CLOCKED_WITH_SM = ("sm", "smsp", "l1tex", "gpc")
# A CSV gives percentages to two decimals, so a peak worked back from a smaller one would be off by over 0.5%.
_LEAST_ROUNDED_PCT = 1.0


def thread_counters(opcode: str) -> tuple[str, str]:
    name = f"sass_thread_inst_executed_op_{opcode}_pred_on"
    return f"smsp__{name}", f"sm__{name}"


class Counters:
    def __init__(self, readings: Readings, duration_ns: float) -> None:
        self.readings = readings
        self.get = readings.get
        self.seconds = duration_ns / _NS

    @cached_property
    def sm_count(self) -> float | None:
        """`launch__sm_count` comes first, since a launch may have only a part of the device."""
        return self.get("launch__sm_count") or self.readings.attribute("multiprocessor_count")

    @cached_property
    def sm_cycles_per_s(self) -> float | None:
        """The cycles per second of all SMs together."""
        return product(self.sm_count, self.clock("sm"))

    @cached_property
    def issue_limit(self) -> float | None:
        """The most warp instructions per second."""
        return product(self.readings.attribute("max_ipc_per_multiprocessor") or SCHEDULERS, self.sm_cycles_per_s)

    @cached_property
    def warp_instructions_per_s(self) -> float | None:
        return first(self.rate(*INSTRUCTIONS), product(self.get(f"sm__inst_executed{ELAPSED}"), 0.01, self.issue_limit))

    def clock(self, unit: str) -> float | None:
        units = (unit, *_CLOCKED_WITH_SM) if unit in _CLOCKED_WITH_SM else (unit,)
        for each in units:
            if hertz := self.get(f"{each}__cycles_elapsed.avg.per_second"):
                return hertz
        cycles = self.get(*(f"{each}__cycles_elapsed.avg" for each in units))
        if cycles is None and unit in _CLOCKED_WITH_SM:
            cycles = ratio(self.get("smsp__cycles_elapsed.sum"), product(self.sm_count, SCHEDULERS))
        return ratio(cycles, self.seconds)

    def rate(self, *counters: str) -> float | None:
        """Events per second of the first of these counters that is present."""
        for counter in counters:
            if (rate := self.get(f"{counter}.sum.per_second")) is not None:
                return rate
            if (count := self.get(f"{counter}.sum")) is not None:
                return count / self.seconds
            if (per_cycle := self._per_cycle(counter)) is not None:
                return product(per_cycle, self.clock(counter.partition("__")[0]))
        return None

    def _per_cycle(self, counter: str) -> float | None:
        """ncu 2025.1 keeps HADD and HMUL only as the products that it charts. Those of `sm__` counters are peaks."""
        if (per_cycle := self.get(f"{counter}.sum.per_cycle_elapsed")) is not None or not counter.startswith("smsp__"):
            return per_cycle
        return first(*(ratio(self.get(f"derived__{counter}_x{weight}"), weight) for weight in (2, 4)))

    def peak(self, counter: str, clock: str | None = None) -> float | None:
        """The most events per second that the hardware sustains at this launch's clock."""
        if per_cycle := self.get(f"{counter}.sum.peak_sustained"):
            return product(per_cycle, self.clock(clock or counter.partition("__")[0]))
        stated = self.get(f"{counter}.sum.peak_sustained_elapsed.per_second")
        pct = self.get(f"{counter}.sum.pct_of_peak_sustained_elapsed")
        return first(stated, None if pct is None else self.whole(self.rate(counter), pct))

    def whole(self, part: float | None, pct: float | None) -> float | None:
        """What `part` is `pct` percent of."""
        if not part or not pct or (self.readings.rounded and pct < _LEAST_ROUNDED_PCT):
            return None
        return 100 * part / pct
