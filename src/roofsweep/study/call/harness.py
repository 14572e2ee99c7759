"""Sets a function up, warms up what it returns, and calls that inside one range, for any profiler to see.

    python harness.py FILE FUNCTION RANGE WARMUP LAUNCHES [NAME=JSON ...]

A NAME that ends in `?` is passed only to a function that names it.

This runs in the user's own interpreter, so it stands alone and keeps to Python 3.9. It imports no GPU library that
the function has not.
"""

from __future__ import annotations

import ctypes
import importlib
import inspect
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

Marker = tuple[Callable[[str], object], Callable[[], object]]

_NVTX_LIBRARIES = ("libnvtx3interop.so.1", "libnvToolsExt.so.1")
_ROCTX_LIBRARIES = ("librocprofiler-sdk-roctx.so", "libroctx64.so")
_DRIVERS = {"libcuda.so.1": "cuCtxSynchronize", "libamdhip64.so": "hipDeviceSynchronize"}


def main(file: str, name: str, range_name: str, warmup: str, launches: str, *given: str) -> None:
    keywords = {key: json.loads(value) for key, _, value in (word.partition("=") for word in given)}
    function, keywords = _function(file, name, keywords)
    timed = function(**keywords)
    if not callable(timed):
        _fail(
            f"{name}() returned {type(timed).__name__}, which cannot be called. "
            "It should set up, and return what to time: `return lambda: kernel(x)`."
        )
    # Autograd would launch backward kernels from a thread of its own, which a pushed range does not hold.
    with suppress(KeyError, AttributeError):
        sys.modules["torch"].autograd.set_multithreading_enabled(False)
    _repeat(timed, int(warmup))
    with ExitStack() as stack:
        for push, pop in list(_markers()):
            push(range_name)
            stack.callback(pop)
        if "torch" in sys.modules:
            stack.enter_context(sys.modules["torch"].autograd.profiler.record_function(range_name))
        _repeat(timed, int(launches))


def _fail(problem: str) -> NoReturn:
    sys.exit(f"call: error: {problem}")


def _function(file: str, name: str, given: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    function = getattr(_imported(file), name, None)
    if not callable(function):
        _fail(f"{file} has no function '{name}'. Check the name after the colon.")
    try:
        signature = inspect.signature(function)
        keywords = {k.rstrip("?"): v for k, v in given.items() if k[-1] != "?" or k[:-1] in signature.parameters}
        signature.bind(**keywords)
    except TypeError as error:
        _fail(f"{name}() does not fit the matrix: {error}. Give both the same parameters, or add **_ for unused ones.")
    return function, keywords


def _imported(file: str) -> ModuleType:
    """As a module, so that its `__main__` part does not run, and from its source, as cached code can be stale."""
    path = Path(file).resolve()
    sys.argv = [file]
    sys.path[:] = [str(path.parent), *(entry for entry in sys.path if Path(entry) != Path(__file__).resolve().parent)]
    module = sys.modules[path.stem] = ModuleType(path.stem)
    module.__file__ = str(path)
    exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    return module


def _repeat(timed: Callable[[], object], times: int) -> None:
    result = None
    for _ in range(times):
        del result  # or two results would be held at once
        result = timed()
    _synchronise(result)


def _synchronise(result: object) -> None:
    if jax := sys.modules.get("jax"):
        jax.block_until_ready(result)
    for kind in ("cuda", "xpu"):
        device = getattr(sys.modules.get("torch"), kind, None)
        if device and device.is_initialized():
            device.synchronize()
            return
    for library, function in _DRIVERS.items():
        with suppress(OSError, AttributeError):
            getattr(ctypes.CDLL(library, mode=os.RTLD_NOLOAD), function)()


def _markers() -> Iterator[Marker]:
    """NVTX and ROCTx, each by the first way that works here."""
    nvtx = _from_torch("cuda") or _from_packages() or _from_libraries("nvtxRange", *_NVTX_LIBRARIES)
    if not nvtx and "NVTX_INJECTION64_PATH" in os.environ:
        _fail(f"{sys.executable} has no NVTX with which to mark the timed calls. Run `pip install nvtx` there.")
    rocm = Path(os.environ.get("ROCM_PATH", "/opt/rocm"), "lib")
    libraries = [place for name in _ROCTX_LIBRARIES for place in (name, str(rocm / name))]
    # What the profiler preloaded comes first.
    roctx = _from_libraries("roctxRange", None) or _from_torch("hip") or _from_libraries("roctxRange", *libraries)
    yield from filter(None, (nvtx, roctx))


def _from_torch(build: str) -> Marker | None:
    """In a build for ROCm, `torch.cuda.nvtx` is ROCTx."""
    torch = sys.modules.get("torch")
    if torch and getattr(torch.version, build, None):
        return torch.cuda.nvtx.range_push, torch.cuda.nvtx.range_pop
    return None


def _from_packages() -> Marker | None:
    with suppress(ImportError, AttributeError):
        nvtx = importlib.import_module("nvtx")
        return nvtx.push_range, nvtx.pop_range
    with suppress(KeyError, AttributeError):
        nvtx = sys.modules["cupy"].cuda.nvtx
        return nvtx.RangePush, nvtx.RangePop
    return None


def _from_libraries(prefix: str, *names: str | None) -> Marker | None:
    for name in names:
        try:
            library = ctypes.CDLL(name)
            push, pop = library[f"{prefix}PushA"], library[f"{prefix}Pop"]
        except (OSError, AttributeError):
            continue
        return (lambda text: push(text.encode())), pop  # noqa: B023 (the loop ends here)
    return None


if __name__ == "__main__":
    main(*sys.argv[1:])
