"""What the machine instructions (SASS) are: the instruction mix, and the work of matrix instructions."""

import re

from roofsweep.model import Instructions, MixCategory
from roofsweep.profilers.ncu.formulas.counters import WARP
from roofsweep.profilers.ncu.recording import WARP_OPCODES, WARP_OPCODES_IN_FULL, Readings

_CLASSES: dict[tuple[MixCategory, str | None], str] = {
    ("compute", "fp64"): "DADD DFMA DMUL DSETP DMNMX",
    ("compute", "fp32"): "FADD FADD2 FADD32I FCHK FFMA FFMA2 FFMA32I FMNMX FMNMX3 FMUL FMUL2 FMUL32I FSEL FSET FSETP "
    "FSWZADD MUFU",
    ("compute", "fp16"): "HADD2 HADD2_32I HFMA2 HFMA2_32I HMNMX2 HMUL2 HMUL2_32I HSET2 HSETP2 VHMNMX",
    ("compute", "int"): "BMSK BREV FLO IABS IADD IADD3 IADD32I IDP IDP4A IMAD IMNMX IMUL IMUL32I ISCADD ISCADD32I "
    "ISETP LEA LOP LOP3 LOP32I POPC SHF SHL SHR VABSDIFF VABSDIFF4 VIADD VIADDMNMX VIMNMX VIMNMX3 XMAD",
    (
        "memory",
        None,
    ): "LD LDC LDCU LDG LDGSTS LDL LDS LDSM LDT LDTM ST STAS STG STL STS STSM STT STTM SULD SUST TEX TLD "
    "TLD4 TMML TXD TXQ ULDC UBLKCP UBLKPF UTMALDG UTMAPF UTMASTG",
    ("atomic", None): "ATOM ATOMG ATOMS RED REDAS REDG SUATOM SURED UBLKRED UTMAREDG",
    ("control", None): "BAR BMOV BPT BRA BREAK BRX BRXU BSSY BSYNC CALL DEPBAR EXIT JMP JMX JMXU KILL LDGDEPBAR MEMBAR "
    "NANOSLEEP RET RPCMOV RTT SYNCS WARPGROUP WARPSYNC YIELD",
}
_CLASS_OF = {opcode: kind for kind, opcodes in _CLASSES.items() for opcode in opcodes.split()}
# Not counted as work, as FMNMX is not among the FLOPs.
_SELECTIONS_AND_BIT_FIELDS = ("IMNMX", "VIMNMX", "VIMNMX3", "BMSK", "BREV", "FLO")
_INTEGER_WORK = set(_CLASSES["compute", "int"].split()).difference(_SELECTIONS_AND_BIT_FIELDS)

_MATRIX = re.compile(r"(?:UTC)?([HIDQOB])G?MMA")
_MATRIX_TYPES = {"H": "fp16", "I": "int8", "D": "fp64", "Q": "fp8", "O": "fp4", "B": "int1"}
_TYPE_MODIFIERS = {"BF16": "bf16", "TF32": "tf32", "S4": "int4", "U4": "int4"}
_SHAPE = re.compile(r"(\d+)x(\d+)x(\d+)|(16|8)(8)(\d+)")

_THREAD_CLASSES: dict[str, tuple[MixCategory, str | None]] = {
    "fp64": ("compute", "fp64"),
    "fp32": ("compute", "fp32"),
    "fp16": ("compute", "fp16"),
    "integer": ("compute", "int"),
    "memory": ("memory", None),
    "control": ("control", None),
    "conversion": ("other", None),
    "inter_thread_communication": ("other", None),
    "misc": ("other", None),
}


def integer_instructions(counts: dict[str, float]) -> float:
    return sum(count for opcode, count in counts.items() if opcode in _INTEGER_WORK)


def matrix_op(opcode: str) -> str | None:
    """The op of an opcode with its modifiers, such as `HMMA.16816.F32.BF16`."""
    name, *modifiers = opcode.split(".")
    if not (found := _MATRIX.fullmatch(name)):
        return None
    types = [_TYPE_MODIFIERS[modifier] for modifier in modifiers if modifier in _TYPE_MODIFIERS]
    return f"matrix_{types[0] if types else _MATRIX_TYPES[found[1]]}"


def matrix_operations(opcode: str) -> float | None:
    """What one warp's instruction does: 2 x M x N x K. None if the opcode does not give its shape."""
    name, *modifiers = opcode.split(".")
    shape = next(filter(None, map(_SHAPE.fullmatch, modifiers)), None)
    if shape is None:
        return None
    m, n, k = (int(size) for size in shape.groups() if size)
    if name.endswith("GMMA"):  # The four warps of a group each count the instruction that they share.
        return 2 * m * n * k / 4
    if any(modifier.startswith("STEP") for modifier in modifiers):  # Volta: four products in four steps, or two.
        return 2 * m * n * k * (1 if "F32" in modifiers else 2)
    return 2 * m * n * k


def instruction_mix(readings: Readings) -> list[Instructions]:
    """Warp instructions per launch by opcode, most frequent first; failing that, by the classes that counters give."""
    counts = readings.opcodes.get(WARP_OPCODES_IN_FULL) or readings.opcodes.get(WARP_OPCODES)
    if not counts:
        return _mix_by_class(readings)
    lines: dict[tuple[MixCategory, str | None, str], float] = {}
    for opcode, count in counts.items():
        name, op = opcode.partition(".")[0], matrix_op(opcode)
        category, data_type = _CLASS_OF.get(name, ("other", None))
        key: tuple[MixCategory, str | None, str] = ("compute", op, name) if op else (category, data_type, name)
        lines[key] = lines.get(key, 0.0) + count
    return [Instructions(*key, count) for key, count in sorted(lines.items(), key=lambda line: -line[1]) if count]


def _mix_by_class(readings: Readings) -> list[Instructions]:
    """Shares of a few classes would mislead, so the main ones must all be there."""
    counts = {
        name: readings.get(*(f"{unit}__sass_thread_inst_executed_op_{name}_pred_on.sum" for unit in ("smsp", "sm")))
        for name in _THREAD_CLASSES
    }
    if any(counts[name] is None for name in ("fp32", "integer", "memory", "control")):
        return []
    return [
        Instructions(*_THREAD_CLASSES[name], f"{name} (in full warps)", count / WARP)
        for name, count in counts.items()
        if count
    ]
