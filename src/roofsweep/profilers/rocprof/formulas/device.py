"""The device that `sysinfo.csv` describes, and its roofs."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from roofsweep.model import Roof, Scalar
from roofsweep.profilers.rocprof.metric_tables import first

MATRIX_OPS = {
    "F64": "matrix_fp64",
    "F32": "matrix_fp32",
    "F16": "matrix_fp16",
    "BF16": "matrix_bf16",
    "F8": "matrix_fp8",
    "F6F4": "matrix_fp6_fp4",
    "I8": "matrix_int8",
}
VECTOR_OPS = {"F64": "fp64", "F32": "fp32", "F16": "fp16"}
VECTOR_OPS_PER_CYCLE = 128
INSTRUCTIONS_PER_CYCLE = 5
# An access to the vector L1 serves four lanes of at most 16 bytes, whatever the size of a cache line.
L1_ACCESS_BYTES = 64


class Architecture(NamedTuple):
    """`matrix` holds operations per cycle and compute unit. `timer_ns` is the step seen in recorded durations."""

    line_bytes: float
    lds_bytes: float
    timer_ns: float
    matrix: Mapping[str, int]


_CDNA3 = Architecture(128, 65536, 40, {"F64": 256, "F32": 256, "F16": 2048, "BF16": 2048, "F8": 4096, "I8": 4096})
_ARCHITECTURES = {
    "gfx908": Architecture(64, 65536, 160, {"F32": 256, "F16": 1024, "BF16": 512, "I8": 1024}),
    "gfx90a": Architecture(64, 65536, 160, {"F64": 256, "F32": 256, "F16": 1024, "BF16": 1024, "I8": 1024}),
    "gfx940": _CDNA3,
    "gfx941": _CDNA3,
    "gfx942": _CDNA3,
    "gfx950": Architecture(
        128, 163840, 40, {"F64": 128, "F32": 256, "F16": 4096, "BF16": 4096, "F8": 8192, "F6F4": 16384, "I8": 8192}
    ),
}
_OTHER_ARCHITECTURE = Architecture(math.nan, math.nan, 1, {})


class _Model(NamedTuple):
    name: str
    chip_ids: tuple[int, ...]
    engine_mhz: float = math.nan
    memory_mhz: float = math.nan


# The clocks stand in where the tool recorded none, as happens in containers.
_MODELS = (
    _Model("MI100", (29580,), 1502, 1200),
    _Model("MI210", (29711,), 1700, 1600),
    _Model("MI250", (29708,), 1700, 1600),
    _Model("MI250X", (29704,), 1700, 1600),
    _Model("MI300A", (29856, 29876), 2100, 1300),
    _Model("MI300X", (29857, 29877), 2100, 1300),
    _Model("MI308X", (29858, 29878)),
    _Model("MI325X", (29861, 29881), 2100, 1500),
    _Model("MI350X", (30112, 30128), 2200, 1900),
    _Model("MI355X", (30115, 30131), 2400, 2000),
)
_OLDER_NAMES = {
    "host_name": "hostname", "host_cpu": "cpu_model", "host_distro": "linux_distro", "date": "timestamp",
    "host_kernel": "linux_kernel_version", "host_rocmver": "rocm_version", "gpu_soc": "gpu_arch", "name": "gpu_model",
    "numse": "se_per_gpu", "numcu": "cu_per_gpu", "numsimd": "simd_per_cu", "wavesize": "wave_size",
    "maxwavespercu": "max_waves_per_cu", "maxworkgroupsize": "workgroup_max_size", "l1": "gpu_l1", "l2": "gpu_l2",
    "sclk": "max_sclk", "mclk": "max_mclk", "l2banks": "total_l2_chan", "ldsbanks": "lds_banks_per_cu",
    "numsqc": "sqc_per_gpu", "hbmbw": "hbm_bw", "chip_id": "gpu_chip_id", "num_hbm_channels": "num_memory_channels",
}  # fmt: skip
_CEILINGS = {
    "hbmbw": "dram", "mallbw": "l3", "l2bw": "l2", "l1bw": "l1", "ldsbw": "shared",
    "fp64flops": "fp64", "fp32flops": "fp32", "fp16flops": "fp16", "i32ops": "int",
}  # fmt: skip
_MATRIX_CEILINGS = {**MATRIX_OPS, "F6": "matrix_fp6", "F4": "matrix_fp4"}
_MOST_UNITS_PER_DIE = 40
_ENGINES_PER_DIE = 4
_L2_CHANNELS_PER_DIE = 16
_CHANNELS_OF_SEVERAL_DIES = 128
_CHANNELS_OF_ONE_DIE = 32
_FEWEST_DIES_OF_A_WHOLE = 6


@dataclass(frozen=True)
class Device:
    """Numbers are NaN where unknown. `system` is the recorded description, under today's names."""

    name: str | None
    arch: str | None
    architecture: Architecture
    compute_units: float
    dies: float
    wave_size: float
    waves_per_unit: float
    lds_banks: float
    l2_channels: float
    scalar_caches: float
    clock_hz: float
    dram_bytes_per_s: float
    system: dict[str, Scalar]
    warnings: tuple[str, ...]

    @property
    def unit_cycles_per_s(self) -> float:
        return self.compute_units * self.clock_hz

    @property
    def has_infinity_cache(self) -> bool:
        return self.architecture.line_bytes == 128

    @property
    def l2_line_bytes(self) -> float:
        return 128 if self.arch == "gfx90a" else self.architecture.line_bytes

    @cached_property
    def peaks(self) -> dict[str, float]:
        """The theoretical ceilings by op and level, for the architectures that are known."""
        if not self.architecture.matrix:
            return {}
        per_cycle: dict[str, float] = {
            **dict.fromkeys((*VECTOR_OPS.values(), "int"), VECTOR_OPS_PER_CYCLE),
            **({"fp64": VECTOR_OPS_PER_CYCLE / 2} if self.arch == "gfx908" else {}),
            **{MATRIX_OPS[kind]: rate for kind, rate in self.architecture.matrix.items()},
            "inst": INSTRUCTIONS_PER_CYCLE,
            "shared": 4 * self.lds_banks,
            "l1": L1_ACCESS_BYTES,
        }
        peaks = {quantity: rate * self.unit_cycles_per_s for quantity, rate in per_cycle.items()}
        # AMD's table has 64 bytes per cycle for gfx90a, which its own benchmark exceeds.
        peaks["l2"] = self.l2_line_bytes * self.l2_channels * self.clock_hz
        peaks["dram"] = self.dram_bytes_per_s
        return {quantity: peak for quantity, peak in peaks.items() if math.isfinite(peak)}


def describe_device(recorded: Mapping[str, object]) -> Device:
    system = _system(recorded)

    def number(key: str, default: float = math.nan) -> float:
        value = system.get(key)
        return float(value) if isinstance(value, int | float) and value > 0 else default

    arch = str(system["gpu_arch"]).lower() if "gpu_arch" in system else None
    architecture = _ARCHITECTURES.get(arch or "", _OTHER_ARCHITECTURE)
    model = next((model for model in _MODELS if system.get("gpu_chip_id") in model.chip_ids), None)
    spare = model or _Model("", ())
    warnings = []
    if model and math.isnan(number("max_sclk") + number("max_mclk")) and math.isfinite(model.engine_mhz):
        warnings.append(f"The profiler did not record every clock, so peaks assume those of a standard {model.name}.")
    dies, l2_channels, channels = number("num_xcd", 1), number("total_l2_chan"), number("num_memory_channels")
    recorded_bandwidth = number("hbm_bw") * 1e9
    if architecture.line_bytes == 128 and dies == 1 and number("cu_per_gpu") > _MOST_UNITS_PER_DIE:
        # 3.1 takes a model that it does not know (MI325X) for a single die.
        dies = number("se_per_gpu") // _ENGINES_PER_DIE
        l2_channels, channels, recorded_bandwidth = dies * _L2_CHANNELS_PER_DIE, _CHANNELS_OF_SEVERAL_DIES, math.nan
        warnings.append(
            "The profiler recorded this device as a single die, which it is not. Figures from raw counters use the "
            "number of dies that its shader engines imply, and so differ from the profiler's own report."
        )
    return Device(
        name=_name(model, system, arch),
        arch=arch,
        architecture=architecture,
        compute_units=number("cu_per_gpu"),
        dies=dies,
        wave_size=number("wave_size", 64),
        waves_per_unit=number("max_waves_per_cu"),
        lds_banks=number("lds_banks_per_cu", 32),
        l2_channels=l2_channels,
        scalar_caches=number("sqc_per_gpu"),
        clock_hz=number("max_sclk", spare.engine_mhz) * 1e6,
        dram_bytes_per_s=first(recorded_bandwidth, 32 * channels * number("max_mclk", spare.memory_mhz) * 1e6),
        system=system,
        warnings=tuple(warnings),
    )


def memory_layout(arch: str, dies: object) -> dict[str, int]:
    """The channels that `sysinfo.csv` would give. A partition of a device shares its memory, and so gets none."""
    if arch in ("gfx908", "gfx90a"):
        return {"total_l2_chan": _CHANNELS_OF_ONE_DIE, "num_memory_channels": _CHANNELS_OF_ONE_DIE}
    if arch not in _ARCHITECTURES or not isinstance(dies, int):
        return {}
    memory = {"num_memory_channels": _CHANNELS_OF_SEVERAL_DIES} if dies >= _FEWEST_DIES_OF_A_WHOLE else {}
    return {"total_l2_chan": dies * _L2_CHANNELS_PER_DIE} | memory


def _system(recorded: Mapping[str, object]) -> dict[str, Scalar]:
    system = {}
    for given, value in recorded.items():
        key = given.strip().lower()
        if (scalar := as_scalar(value)) is not None and not re.search(r"^$|env", key):
            system[_OLDER_NAMES.get(key, key)] = str(value).strip() if is_label(key) else scalar
    return system


def is_label(key: str) -> bool:
    """Whether a column is text even where it looks like a number: ROCm 7.10 is not 7.1."""
    return key.lower().endswith(("version", "rocmver", "name", "bios", "kernel", "timestamp", "date", "command"))


def as_scalar(value: object) -> Scalar | None:
    """A recorded value as a number where it is one, and None for the many spellings of nothing."""
    if not isinstance(value, str | int | float):
        return None
    text = str(value).strip()
    if text.lower() in ("", "na", "n/a", "none", "null", "nan", "inf", "-inf"):
        return None
    if not re.fullmatch(r"-?(0|[1-9]\d{0,17})(\.\d+)?", text):
        return text
    whole, _, fraction = text.partition(".")
    return float(text) if fraction.strip("0") else int(whole)


def _name(model: _Model | None, system: Mapping[str, Scalar], arch: str | None) -> str | None:
    name = model.name if model else str(system.get("gpu_model", arch or ""))
    if instinct := re.fullmatch(r"(mi\d+[a-z]*)(_a\d)?", name, re.IGNORECASE):
        return f"AMD Instinct {instinct[1].upper()}"
    return name or None


def roofs(device: Device, ceilings: Mapping[str, object]) -> list[Roof]:
    """The benchmark's ceilings, which come in units of 1e9, and nominal roofs for the rest."""
    found = {}
    for column, cell in ceilings.items():
        value = as_scalar(cell) if isinstance(cell, str) else cell
        if (quantity := _quantity(column.strip())) and isinstance(value, int | float) and 0 < value < math.inf:
            found[quantity] = Roof(quantity, value * 1e9, "measured", f"rocprof-compute's benchmark ({column})")
    # The counters do not tell 6-bit from 4-bit work, so its roof is the higher of the two.
    if narrow := [found[op] for op in ("matrix_fp6", "matrix_fp4") if op in found]:
        highest = max(narrow, key=lambda roof: roof.per_s)
        found.setdefault(MATRIX_OPS["F6F4"], highest._replace(quantity=MATRIX_OPS["F6F4"]))
    for quantity, peak in device.peaks.items():
        found.setdefault(quantity, Roof(quantity, peak, "nominal", "theoretical peak at the highest clock"))
    return list(found.values())


def _quantity(column: str) -> str | None:
    if matrix := re.fullmatch(r"(?:MFMA|WMMA)(\w+?)(?:FLOPS|OPS)", column.upper()):
        return _MATRIX_CEILINGS.get(matrix[1])
    return _CEILINGS.get(column.lower())
