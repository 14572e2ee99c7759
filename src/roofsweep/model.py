"""The vendor-neutral records that every reader returns.

Times are nanoseconds and rates are per second, with no prefixes. What was not measured is None or absent, never 0.
Over a kernel's launches, rates are total over total, percentages are weighted by time and counts are per launch.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple

from roofsweep.events import Events

Mode = Literal["counters", "timing"]
BEFORE_FINAL = 1000
"""The repeats of a race's final are numbered from one above this. No `repeats: {max}` can exceed it."""
Basis = Literal["measured", "derived", "estimated", "modelled", "nominal", "declared"]
Direction = Literal["higher", "lower"]
MixCategory = Literal["compute", "memory", "atomic", "control", "other"]
Access = Literal["read", "write", "atomic", "all"]
Scalar = int | float | str
Cost = Literal[
    "excess_passes", "excess_sectors", "memory_stalls", "barriers", "fp64", "divisions", "special", "atomics", "spills"
]

WASTE: tuple[Cost, Cost] = ("excess_passes", "excess_sectors")
"""The costs that are counts per launch, of shared-memory passes and of global sectors. The others are samples."""

WHOLE_PROCESS = "(process)"
"""The name of the stand-in kernel of a profile that timed the whole process and saw no kernels."""

WINDOW = "window"
"""The key in `Profile.settings` of a trace that begins in mid-run, whose length sets how many launches it holds."""

BINARY = "binary"
"""The key in `Profile.hints` that says why some kernels have no facts from the program's file."""

LEVELS = ("dram", "l3", "l2", "l1", "shared")
VECTOR_FLOAT_OPS = ("fp64", "fp32", "fp16")
PLAIN_OPS = (*VECTOR_FLOAT_OPS, "flop", "int", "inst")


def is_op(name: str) -> bool:
    """Matrix ops are named for their input type: matrix_fp16, matrix_bf16, matrix_tf32, matrix_int8, ..."""
    return name in PLAIN_OPS or re.fullmatch(r"matrix_[a-z0-9_]+", name) is not None


@cache
def is_float_op(op: str) -> bool:
    """Whether `op` is one of the parts that add up to `flop`."""
    return op in VECTOR_FLOAT_OPS or (op.startswith("matrix_") and not op.startswith("matrix_int"))


class Launch(NamedTuple):
    """One execution of a kernel.

    Where the source gives only a kernel's total, one record holds that total and `launches` says how many
    executions it covers (None if unknown). `grid` counts blocks and `block` threads, written as `16x16x1`.
    """

    duration_ns: float
    grid: str | None = None
    block: str | None = None
    launches: int | None = 1


class Roof(NamedTuple):
    """A device's ceiling for an op (operations per second) or a level (bytes per second)."""

    quantity: str
    per_s: float
    basis: Basis
    note: str | None = None


class Rate(NamedTuple):
    """What a kernel achieved of an op or a level.

    `roof` is set where the ceiling belongs to this kernel (the clock it ran at, the instruction it used); otherwise
    the profile's roof applies. `note` says which definition was used, where there are several.
    """

    quantity: str
    per_s: float
    basis: Basis
    roof: Roof | None = None
    note: str | None = None


class SpeedOfLight(NamedTuple):
    metric: str
    value: float | None
    peak: float | None
    pct_of_peak: float | None
    unit: str | None
    description: str | None = None
    id: str | None = None


class MetricDefinition(NamedTuple):
    """(section, subsection, name) is unique in a profile. `id` is the vendor's own number for it, if any."""

    section: str
    name: str
    unit: str | None = None
    description: str | None = None
    subsection: str | None = None
    id: str | None = None
    better: Direction | None = None


class Metric(NamedTuple):
    """One of the vendor's own metrics. `extra` holds its further statistics (quartiles, peak) by the vendor's names."""

    definition: MetricDefinition
    value: Scalar | None
    min: float | None = None
    max: float | None = None
    median: float | None = None
    extra: dict[str, float | None] | None = None


class Instructions(NamedTuple):
    """One line of the instruction mix. A kernel's lines do not overlap, so they add up to its total.

    `detail` is the vendor's name for them (an opcode or class). `data_type` is set for compute alone, as an op.
    """

    category: MixCategory
    data_type: str | None
    detail: str
    per_launch: float


class Share(NamedTuple):
    """A percentage with the vendor's name: how busy a unit was, or how much of the waiting a stall reason explains."""

    name: str
    pct: float
    description: str | None = None


class MemoryBlock(NamedTuple):
    """A box of the memory chart. `tier` is its column: 0 is the kernel, and higher is further from it."""

    name: str
    tier: int
    level: str | None = None
    hit_pct: float | None = None
    busy_pct: float | None = None


class MemoryLink(NamedTuple):
    """Traffic per launch between two blocks, `near` being the one closer to the kernel."""

    near: str
    far: str
    access: Access
    requests: float | None = None
    bytes: float | None = None
    bytes_per_s: float | None = None


class Compiled(NamedTuple):
    """What the program's own file says of a kernel.

    `is_assumed` says that the profiler named no architecture, so `architecture` is assumed to be the device's.
    `filled` names the `signals` that were copied to `Kernel.signals` because the profiler gave none.
    `code` is a hash of the machine code. `is_debug` says whether it was built with `nvcc -G`, if the file tells.
    """

    architecture: str
    is_assumed: bool
    signals: dict[str, int]
    filled: list[str]
    code: str | None
    is_debug: bool | None = None

    @property
    def basis(self) -> str:
        return f"binary, assuming {self.architecture}" if self.is_assumed else f"{self.architecture} binary"


class Finding(NamedTuple):
    """Advice from the vendor's own tool, as plain text. `gain_pct` is its estimate of the time that could be saved."""

    title: str
    message: str
    gain_pct: float | None = None


class HotInstruction(NamedTuple):
    """`offset` is in bytes from the kernel's start. `pct` and `stall` are None where the samples are too few."""

    offset: int
    text: str | None
    samples: int | None
    pct: float | None
    stall: str | None
    excess_passes: float | None
    excess_sectors: float | None


class HotSpot(NamedTuple):
    """A source line with its hottest instructions, or one instruction that has no line.

    `opcodes` and `key`, a short hash of the line's text, find it again after an edit.
    """

    file: str | None
    line: int | None
    samples: int | None
    pct: float | None
    stall: str | None
    excess_passes: float | None
    excess_sectors: float | None
    instructions: list[HotInstruction]
    costs: dict[Cost, float]
    opcodes: str
    key: int | None = None

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.file else f"{self.instructions[0].offset:+#x}"


class HotSpots(NamedTuple):
    """A kernel's hottest `spots` only. `samples` and `costs` cover all its code, over `launches` launches.

    `files` has each file's path where it was built, and a hash of it. `text` is a few of their lines, numbered.
    """

    spots: list[HotSpot]
    samples: int | None
    costs: dict[Cost, float]
    launches: int | None
    files: dict[str, tuple[str, str | None]]
    text: tuple[tuple[str, int, str], ...] = ()

    @property
    def has_lines(self) -> bool:
        return any(spot.file for spot in self.spots)


@dataclass
class Kernel:
    """A kernel's launches in one profile, in launch order, and what the counters say of them.

    `signals` holds the neutral figures that `roofsweep.signals` defines. `memory_blocks` and `memory_links` describe
    the device's whole hierarchy, with None for what was not collected; both are empty if nothing was.

    `sources` has the text of its hot spots' files by path, where the profile holds it. It is never stored.

    `operator` launched it for most of its time. If several did, `operator_ns` has the time of each, with "" for none.
    `range_ns` is its time within each named range, where the profile has any; ranges nest, so these overlap.

    Where `count` or `last` limits `launches` and the file holds the rest too, `unlimited` is one total of all the
    timed launches that there would be without that limit. It is None where the profiler was told to stop at `count`.

    `event_positions` says where each of `launches` stands in its profile's `events`, if that has any.
    """

    name: str
    launches: list[Launch]
    rates: list[Rate] = field(default_factory=list)
    speed_of_light: list[SpeedOfLight] = field(default_factory=list)
    metrics: list[Metric] = field(default_factory=list)
    signals: dict[str, float] = field(default_factory=dict)
    instructions: list[Instructions] = field(default_factory=list)
    units: list[Share] = field(default_factory=list)
    stalls: list[Share] = field(default_factory=list)
    memory_blocks: list[MemoryBlock] = field(default_factory=list)
    memory_links: list[MemoryLink] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    occupancy_limiter: str | None = None
    source_location: str | None = None
    hotspots: HotSpots | None = None
    sources: dict[str, str] = field(default_factory=dict, repr=False)
    operator: str | None = None
    operator_ns: dict[str, float] = field(default_factory=dict)
    range_ns: dict[str, float] = field(default_factory=dict)
    compiled: Compiled | None = None
    unlimited: Launch | None = None
    event_positions: Sequence[int] = field(default=(), compare=False, repr=False)


@dataclass
class Profile:
    """What one process did on one device under a profiler.

    - `workload` tells apart the profiles of a file that holds several; each becomes a variant.
    - `rank` tells apart the profiles of one run.
    - `resolution_ns` is the step of the timer behind the durations.
    - `failed_launches` ran and have no duration. If `aborted`, the profiler ended early, and more may be missing.
    - `conditions` are the settings that change durations (clock and cache control): a pair that differs in them gets a
      warning. `settings` are the profiler's other options, and `system` describes the host and the device.
    - `hints` say what to collect for what is missing, by topic: `roofline`, `roofs`, `speed_of_light`, `memory`,
      `instructions`, `execution`, `hotspots`, `metrics`.
    - `speed_of_light` and `metrics` are the vendor's figures for all kernels together, where it gives any.
    - `confined_to` has the timer's names of the only kernels that a counter run was to take, a few launches of each.
    - `events` are all that the tool recorded, selected or not. Profiles from one file share them. They are None where
      the tool has no true timestamps, or runs kernels one at a time.
    """

    profiler: str
    kernels: list[Kernel]
    mode: Mode = "counters"
    device: str | None = None
    vendor: str | None = None
    architecture: str | None = None
    tool_version: str | None = None
    workload: str | None = None
    rank: int = 0
    host: str | None = None
    started: str | None = None
    command: str | None = None
    resolution_ns: float = 1.0
    failed_launches: int = 0
    aborted: bool = False
    roofs: list[Roof] = field(default_factory=list)
    conditions: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Scalar] = field(default_factory=dict)
    system: dict[str, Scalar] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    hints: dict[str, str] = field(default_factory=dict)
    confined_to: list[str] = field(default_factory=list)
    speed_of_light: list[SpeedOfLight] = field(default_factory=list)
    metrics: list[Metric] = field(default_factory=list)
    events: Events | None = field(default=None, compare=False, repr=False)


def spell_shape(dimensions: Sequence[int] | None) -> str | None:
    """A grid or a block as `Launch` holds it."""
    return "x".join(map(str, dimensions)) if dimensions else None


def repeat_name(repeat: int, noun: str) -> str:
    return f"final run {repeat - BEFORE_FINAL}" if repeat > BEFORE_FINAL else f"{noun} {repeat}"
