"""Flags that turn the device compiler's optimiser off, found before a build is spent on them.

Only what is sure to apply counts: nothing under a condition, or in a target or variable named for debugging.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path

from roofsweep.files import shell_words
from roofsweep.runner.spec import Task
from roofsweep.units import some

_MOST_BYTES = 1_000_000
_MOST_WARNINGS = 3
_START, _END = r"(?<![^\s\"'=;(:])", r"(?![^\s\"';)>])"
_DEVICE_DEBUG = re.compile(
    rf"{_START}(-G|--device-debug|--cuda-noopt-device-debug"
    rf"|(?:-Xptxas|--ptxas-options)[ =][\"']?(?:\S*,)?-O0){_END}"
)
_GENERATOR = re.compile(r"""(\bcmake\b.*?)\s-G\s+["']?[A-Z$]""")
_OPTIMISED_ANYWAY = re.compile(rf"{_START}--?dopt[ =]on")
_LEVEL = re.compile(rf"{_START}-O\w?{_END}")
# -G means other things to other programs, such as CMake's generator, and nvcc's -O0 is for host code alone.
_NVCC = re.compile(r"nvcc|clang|cuda\w*flags|compile_options|(?<!cmake_)flags\s*[:+?]?=", re.IGNORECASE)
_ONE_LEVEL_FOR_ALL = re.compile(r"\b(hipcc|amdclang|icpx|dpcpp)|hip\w*flags", re.IGNORECASE)
_FOR_DEBUGGING = re.compile(r"(?<!device-)debug|dbg|\$<\$<CONFIG|\$\(if\b", re.IGNORECASE)
_OPENS = re.compile(r"\s*(if|ifn?eq|ifn?def|case)\b", re.IGNORECASE)
_CLOSES = re.compile(r"\s*(endif|fi|esac)\b", re.IGNORECASE)
_ASSIGNED = re.compile(r"\s*(\w+)\s*[:+?]?=")
_READ_BY_COMPILERS = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "HIPCC_COMPILE_FLAGS_APPEND")
_READ_BY_BUILD_TOOLS = ("CUDAFLAGS", "NVCCFLAGS", "NVCC_FLAGS", "HIPFLAGS")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_BUILD_TOOLS = ("make", "gmake", "cmake")


def debug_flag_warnings(tasks: Iterable[Task]) -> Iterator[str]:
    """A warning may name a variable, but never gives its value."""
    in_file = cache(_in_file)
    variants = defaultdict(list)
    for task in tasks:
        if task.stage == "build" and task.script:
            words = shell_words(task.script)
            given = frozenset(word.partition("=")[0] for word in words if "=" in word)
            in_files = (in_file(path, given) for path in _named_files(task, words))
            if where := next(filter(None, (*_in_commands(task), *_in_variables(task, words), *in_files)), None):
                variants[where].append(task.variant)
    for where, names in list(variants.items())[:_MOST_WARNINGS]:
        quoted = some(f"'{name}'" for name in names)
        yield (
            f"{where}, which makes a debug build of {quoted}. Its kernels are not optimised, and can take 100 times "
            "as long. Remove the flag unless you mean to measure that; nvcc gives source lines with -lineinfo."
        )


def _flag(statement: str) -> str | None:
    statement = _GENERATOR.sub(r"\1", statement)
    if (found := _DEVICE_DEBUG.search(statement)) and _NVCC.search(statement):
        return None if _OPTIMISED_ANYWAY.search(statement) else found[1].replace('"', "").replace("'", "")
    return "-O0" if _ONE_LEVEL_FOR_ALL.search(statement) and _LEVEL.findall(statement)[-1:] == ["-O0"] else None


def _unconditional(text: str, is_shell: bool) -> Iterator[tuple[int, str]]:
    """Statements without comments, each after the number of its first line."""
    depth, number = 0, 1
    for line in re.split(r"(?<!\\)\n", text):
        code = re.sub(r"(^|\s)#.*", "", line.replace("\\\n", " "))
        for statement in re.split(r"&&|\|\|?|;", code) if is_shell or line.startswith("\t") else [code]:
            depth = max(depth + bool(_OPENS.match(statement)) - bool(_CLOSES.match(statement)), 0)
            if not depth:
                yield number, statement
        number += line.count("\n") + 1


def _in_commands(task: Task) -> Iterator[str]:
    for key, script in (("build", task.script), ("setup", task.site.setup)):
        for _, statement in _unconditional(script or "", is_shell=True):
            if flag := _flag(statement):
                yield f"`{key}` has {flag}"


def _in_variables(task: Task, words: list[str]) -> Iterator[str]:
    used = re.findall(r"\$[({]?(\w*FLAGS)\b", task.script or "")
    has_tool = any(Path(word).name in _BUILD_TOOLS for word in words)
    for name in (*_READ_BY_COMPILERS, *(_READ_BY_BUILD_TOOLS if has_tool else ()), *used):
        if flag := _flag(f"{name}={task.site.env.get(name, os.environ.get(name, ''))}"):
            yield f"${name} has {flag}"


def _named_files(task: Task, words: list[str]) -> Iterator[Path]:
    """The build's shell scripts, and the Makefile or CMakeLists.txt that it starts from."""
    yield from (Path(name) for name in task.site.files if name.endswith(".sh"))
    after = dict(pairwise(words))
    programs = {Path(word).name for word in words}
    folder = Path(task.site.cwd, after.get("cd", ""))
    if "cmake" in programs:
        source = after.get("-S") or next((word for word in words if word in (".", "..")), ".")
        yield Path(os.path.normpath(folder / source), "CMakeLists.txt")
    elif programs & {"make", "gmake"}:
        folder /= after.get("-C", "")
        names = [after["-f"]] if "-f" in after else _MAKEFILES
        yield from [folder / name for name in names if (folder / name).is_file()][:1]


def _in_file(path: Path, overridden: frozenset[str]) -> str | None:
    try:
        text = path.read_text("utf-8", "replace") if path.is_file() and path.stat().st_size < _MOST_BYTES else ""
    except (OSError, ValueError):
        return None
    is_shell, target, lines = path.suffix == ".sh", "", text.split("\n")
    for number, statement in _unconditional(text, is_shell):
        is_recipe = not is_shell and lines[number - 1].startswith("\t")
        if not is_recipe and statement.strip():
            target = statement.partition(":")[0]
        variable = _ASSIGNED.match(statement)
        if _FOR_DEBUGGING.search(f"{target} {statement}") or (variable and variable[1] in overridden):
            continue
        if flag := _flag(statement):
            return f"{path.name}:{number} has {flag}"
    return None
