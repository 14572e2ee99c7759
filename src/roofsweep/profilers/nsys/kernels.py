"""From the launches of processes on a device to a profile's kernels. Standard library only."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import repeat
from math import prod
from pathlib import Path
from typing import NamedTuple

from roofsweep.model import Kernel, Launch, Metric, MetricDefinition, Profile, spell_shape
from roofsweep.profilers.grouping import require_launches, total
from roofsweep.profilers.ncu.names import kernel_name
from roofsweep.profilers.nsys.export import Launches, Setup
from roofsweep.profilers.ranges import Ranges
from roofsweep.selection import Selection


class _Figure(NamedTuple):
    of: Callable[[Setup], int | None]
    signal: str
    name: str
    unit: str
    description: str


_FIGURES = (
    _Figure(lambda s: prod(s.grid) if s.grid else None, "blocks", "grid size", "block", "Blocks per launch."),
    _Figure(
        lambda s: prod(s.block) if s.block else None, "block_threads", "block size", "thread", "Threads per block."
    ),
    _Figure(lambda s: s.registers, "registers", "registers per thread", "register", "Registers given to a thread."),
    _Figure(lambda s: s.shared_bytes, "shared_bytes", "shared memory", "byte", "Shared memory given to a block."),
)


class Tally:
    """Adds up the launches that count, of processes that followed one another."""

    def __init__(self) -> None:
        self.kernels: dict[str, Kernel] = {}
        self.failed = 0
        self._setups: dict[str, Counter[Setup]] = {}
        self._positions: dict[str, array[int]] = defaultdict(lambda: array("i"))

    def add(
        self, path: Path, found: Launches, selection: Selection, placed: Sequence[int], ranges: Ranges | None = None
    ) -> None:
        """Each process warms up by itself, so `selection` applies to each. Raises IdleError if it leaves nothing.

        `placed` has each launch's position among the events, and is empty where none are kept.
        """
        names = [kernel_name(setup.name) for setup in found.setups]
        grids = [spell_shape(setup.grid) for setup in found.setups]
        blocks = [spell_shape(setup.block) for setup in found.setups]
        shapes = map(grids.__getitem__, found.setup_of), map(blocks.__getitem__, found.setup_of)
        launches = list(map(Launch._make, zip(found.durations_ns, *shapes, repeat(1), strict=False)))
        kept = require_launches(path, [names[at] for at in found.setup_of], launches, selection, ranges=ranges)
        self.failed += kept.failed
        for name, positions in kept.positions.items():
            kernel = self.kernels.setdefault(name, Kernel(name, []))
            kernel.launches += map(launches.__getitem__, positions)
            if placed:
                self._positions[name].extend(map(placed.__getitem__, positions))
            for within, ns in kept.range_ns.get(name, {}).items():
                kernel.range_ns[within] = kernel.range_ns.get(within, 0.0) + ns
            if unlimited := kept.unlimited.get(name):
                kernel.unlimited = total([unlimited, kernel.unlimited]) if kernel.unlimited else unlimited
            setups = self._setups.setdefault(name, Counter())
            for at, count in Counter(map(found.setup_of.__getitem__, positions)).items():
                setups[found.setups[at]] += count

    def fill(self, profile: Profile) -> None:
        profile.kernels, profile.failed_launches = list(self.kernels.values()), self.failed
        for name, kernel in self.kernels.items():
            kernel.event_positions = self._positions.get(name, ())
            for figure in _FIGURES:
                _add_figure(kernel, figure, self._setups[name])
            if units := profile.system.get("compute_units"):
                kernel.signals["compute_units"] = float(units)


def _add_figure(kernel: Kernel, figure: _Figure, setups: Counter[Setup]) -> None:
    if counted := [(value, count) for setup, count in setups.items() if (value := figure.of(setup)) is not None]:
        mean = sum(value * count for value, count in counted) / sum(count for _, count in counted)
        definition = MetricDefinition("Launch", figure.name, figure.unit, figure.description)
        kernel.metrics.append(Metric(definition, mean, min(counted)[0], max(counted)[0]))
        kernel.signals[figure.signal] = mean
