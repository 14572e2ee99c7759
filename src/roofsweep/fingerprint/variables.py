"""Which environment variables count. Only hashes of their values are ever stored."""

import re
from collections.abc import Mapping
from pathlib import Path

from roofsweep.files import digest
from roofsweep.fingerprint.places import Places

_RUNTIMES = (
    "(CUDA|CUBLAS|CUBLASLT|CUDNN|NCCL|HIP|HSA|ROCBLAS|HIPBLASLT|MIOPEN|RCCL|SYCL|ZE|IGC|ONEAPI|OMP|GOMP|KMP|MKL|OPENBLAS"
    "|LD|TRITON|TORCH|TORCHINDUCTOR|PYTORCH|XLA|JAX)_.*|NVIDIA_TF32_OVERRIDE"
)
_COMPILERS = (
    "(NVCC|HIPCC|CMAKE)_.*|CC|CXX|FC|CUDACXX|CUDAARCHS|(C|CXX|CPP|F|LD|CUDA|NVCC|HIP|RUST)FLAGS|LDLIBS|LIBRARY_PATH"
    "|(C|C_INCLUDE_|CPLUS_INCLUDE_)PATH"
)
STEER_RUNS = _RUNTIMES
STEER_BUILDS = f"{_RUNTIMES}|{_COMPILERS}"
STEER_PYTHON = "PYTHON(PATH|HOME|OPTIMIZE)"

_HOLDS_ROOFSWEEP = str(Path(__file__).parents[2])

# These differ from one shell, job or leased GPU to the next, or are secrets, or are set by importing scikit-learn.
_NEVER = re.compile(
    r"(OLD)?PWD|PATH|SHLVL|SHELL|RANDOM|SECONDS|LINENO|PPID|HOST(NAME)?|TE?MP(DIR)?|DISPLAY|COLUMNS|LINES|MAKE\w*"
    r"|(BASH|TERM|TMUX)\w*|(SSH|XDG|DBUS|SLURM|PBS|LSB|FLUX|PMIX?|OMPI_COMM|MASTER|ROOFSWEEP|GITHUB|CI|CUDA_MPS)_\w*"
    r"|\w*(VISIBLE_DEVICES|DEVICE_ORDINAL|AFFINITY_MASK|JOB_?ID|RUN_ID|COMM_ID|CACHE_DIR|CACHE_PATH|PARALLEL_LEVEL)"
    r"|\w*(_TOKEN|SECRET|PASSWORD|_KEY)|KMP_(DUPLICATE_LIB_OK|INIT_AT_FORK)"
)
_IN_SHELL = re.compile(r"\$[({]?([A-Z][A-Z0-9_]*)\b|\$ENV\{(\w+)")
_IN_CODE = re.compile(r"""\b(?:getenv\s*\(|environ\s*\[|environ\.get\s*\()\s*["'](\w+)["']""")


def hashed(env: Mapping[str, str], places: Places) -> dict[str, str]:
    # Where roofsweep itself is imported from does not matter to the program.
    path = ":".join(entry for entry in env.get("PYTHONPATH", "").split(":") if entry != _HOLDS_ROOFSWEEP)
    env = {name: value for name, value in env.items() if name != "PYTHONPATH"} | ({"PYTHONPATH": path} if path else {})
    return {name: _hash(name, value, places) for name, value in env.items() if counts(name)}


def counts(name: str) -> bool:
    return not _NEVER.fullmatch(name)


def used_by_script(text: str) -> set[str]:
    return {in_shell or in_cmake for in_shell, in_cmake in _IN_SHELL.findall(text)}


def used_by_code(text: str) -> set[str]:
    return set(_IN_CODE.findall(text)) if "env" in text else set()


def _hash(name: str, value: str, places: Places) -> str:
    value = places.without_folders(value)
    # A shell within a shell adds the same folders again.
    return digest(list(dict.fromkeys(filter(None, value.split(":")))) if name.endswith("PATH") else value)[:8]
