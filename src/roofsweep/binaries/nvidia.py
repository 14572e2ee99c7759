"""The kernels in a CUDA program, from cuobjdump, and their spills from what ptxas printed during the build."""

import os
import re
import shutil
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from roofsweep.binaries.record import Entry, UnreadableError, code_hash
from roofsweep.elf import Elf

SECTION = ".nv_fatbin"

_TIMEOUT_S = 60
_BLOCK = re.compile(r"(?m)^Fatbin elf code:\n=+\narch = (\w+)$")
# Only a kernel has constant bank 0, which holds its arguments.
_KERNEL = re.compile(r"(?m)^ Function (\S+):\n(.*CONSTANT\[0\].*)")
_EXTRACTED = re.compile(r"(?m)^Extracting ELF file +\d+: (.+)$")
_SPILLS = re.compile(
    r"entry function '(\S+)' for '(\w+)' *\n.*Function properties for \1 *\n"
    r".* (\d+) bytes spill stores.*\n.*Used (\d+) registers"
)
_SIGNALS = {"REG": "registers", "SHARED": "shared_bytes", "STACK": "scratch_bytes"}
_CODE_OR_DATA = re.compile(r"(\.rela?)?(\.text|\.nv\.constant\d+|\.nv\.global\.init)(?:\.(.+))?")
# Where each function keeps its variables. Only -G writes it; -lineinfo and `-dopt on` do not.
_FOR_A_DEBUGGER = ".nv_debug_info_reg_sass"
# From sm_90 on, a kernel's shared memory starts with the system's own.
_FIRST_WITH_RESERVE, _RESERVED_BYTES = 90, 1024


def find_cuobjdump(env: Mapping[str, str]) -> str | None:
    folders = os.get_exec_path(env)
    if nvcc := shutil.which("nvcc", path=os.pathsep.join(folders)):
        folders.append(str(Path(nvcc).resolve().parent))
    folders += [f"{root}/bin" for root in (env.get("CUDA_HOME"), env.get("CUDA_PATH"), "/usr/local/cuda") if root]
    found = shutil.which("cuobjdump", path=os.pathsep.join(folders))
    return found and str(Path(found).absolute())


def read(program: Path, env: Mapping[str, str], build_log: str) -> list[Entry]:
    if env.get("CUDA_FORCE_PTX_JIT") == "1":
        raise UnreadableError("is compiled anew by the driver, as CUDA_FORCE_PTX_JIT is set.")
    if not (tool := find_cuobjdump(env)):
        raise UnreadableError("was not read, as cuobjdump was not found. Put it on PATH, and measure with --again.")
    with tempfile.TemporaryDirectory(prefix="roofsweep-") as scratch:
        _, *parts = _BLOCK.split(_output([tool, "-res-usage", str(program)], env, scratch))
        blocks = list(zip(parts[::2], parts[1::2], strict=True))
        names = _EXTRACTED.findall(_output([tool, "-xelf", "all", str(program)], env, scratch)) if blocks else []
        # With line information, cubins are named for their source, and a later one overwrites its namesake.
        last = {name: number for number, name in enumerate(names)} if len(names) == len(blocks) else {}
        cubins = {number: Path(scratch, name) for name, number in last.items()}
        spills = _spills(build_log)
        entries = [
            entry
            for number, (architecture, text) in enumerate(blocks)
            for entry in _kernels(architecture, text, cubins.get(number), spills)
        ]
    if not entries:
        raise UnreadableError("holds no machine code, perhaps only PTX. Build it with the device's -arch.")
    return entries


def _output(argv: list[str], env: Mapping[str, str], cwd: str) -> str:
    try:
        done = subprocess.run(argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_S)
    except subprocess.TimeoutExpired as error:
        raise UnreadableError(f"was not read, as cuobjdump took over {_TIMEOUT_S} s.") from error
    if done.returncode:
        cure = "cuobjdump must be at least as new as the compiler."
        raise UnreadableError(f"was not read, as cuobjdump failed with exit status {done.returncode}. {cure}")
    return os.fsdecode(done.stdout)


def _spills(log: str) -> dict[tuple[str, str, int], int]:
    """Bytes spilled, by symbol, architecture and registers. A kernel logged with two different values is left out."""
    found = defaultdict(set)
    for symbol, architecture, stores, registers in _SPILLS.findall(log):
        found[symbol, architecture, int(registers)].add(int(stores))
    return {key: stores.pop() for key, stores in found.items() if len(stores) == 1}


def _kernels(
    architecture: str, text: str, cubin: Path | None, spills: Mapping[tuple[str, str, int], int]
) -> Iterator[Entry]:
    kernels = dict(_KERNEL.findall(text))
    elf = Elf(cubin.read_bytes()) if cubin else None
    pieces = _pieces(elf, kernels) if elf else {}
    debugged = elf.content(elf.by_name[_FOR_A_DEBUGGER]) if elf and _FOR_A_DEBUGGER in elf.by_name else b""
    common = code_hash(pieces.get(None, ())).encode()
    has_reserve = int(re.sub(r"\D", "", architecture)) >= _FIRST_WITH_RESERVE
    for symbol, line in kernels.items():
        signals = {_SIGNALS[key]: int(value) for key, value in re.findall(r"(\w+):(\d+)", line) if key in _SIGNALS}
        if has_reserve and signals.get("shared_bytes", 0) >= _RESERVED_BYTES:
            signals["shared_bytes"] -= _RESERVED_BYTES
        code = code_hash([*pieces[symbol], common, repr(signals).encode()]) if symbol in pieces else None
        if (stores := spills.get((symbol, architecture, signals.get("registers", 0)))) is not None:
            signals["spill_store_bytes"] = stores
        yield Entry(symbol, architecture, signals, code, f"{symbol}\0".encode() in debugged if elf else None)


def _pieces(cubin: Elf, kernels: Collection[str]) -> dict[str | None, list[bytes]]:
    """Each kernel's code and literals; and under None the functions and constants that any of them may use."""
    pieces: dict[str | None, list[bytes]] = defaultdict(list)
    for section in cubin.sections:
        if section.size and (found := _CODE_OR_DATA.fullmatch(section.name)):
            is_relocation, kind, owner = found.groups()
            data = "\n".join(cubin.relocations(section)).encode() if is_relocation else cubin.content(section)
            pieces[owner if owner in kernels else None] += [kind.encode(), data]
    return pieces
