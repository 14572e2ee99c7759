"""The keys of the sweep file that a command line stands for."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from roofsweep.driver.quick.commands import Command, placeholders, template, workload_names
from roofsweep.driver.quick.parameters import Axis, first_value
from roofsweep.errors import SweepError, spelling_hint
from roofsweep.files import read_source, shell_words
from roofsweep.profilers import collector_class
from roofsweep.study.matrix import check_name
from roofsweep.study.template import fill_text

_BUILD_FILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "cmake": ("CMakeLists.txt",),
    "ninja": ("build.ninja",),
}
_PLAIN_WORD = re.compile(r"""[^\s'"\\|&;<>]+""")


@dataclass(frozen=True)
class Request:
    commands: Sequence[Command]
    matrix: Mapping[str, Axis]
    timer: str
    names: Sequence[str]
    build: str | None
    sources: Sequence[str]
    check: str | None
    repeats: str
    problem: Sequence[str]
    baseline: str | None
    timeout: str | None


def sweep_keys(request: Request) -> dict[str, Any]:
    """In the order in which they are written. The planner checks them, as it does those of any sweep file."""
    build, check = template(request.build or ""), template(request.check or "")
    shared = {"build": build, "check": check}
    spared = [_not_needed_by(command, shared) for command in request.commands]
    if all(spared):
        raise SweepError(
            "--build builds into {build_dir}, but no command uses what is built there. "
            "Write the program as {build_dir}/NAME."
        )
    used = [
        placeholders(*(text for key, text in shared.items() if key not in without), *command.templates)
        for command, without in zip(request.commands, spared, strict=True)
    ]
    _check_placeholders(request, [name for names in used for name in names])
    problem = [name for given in request.problem for name in given.split(",")]
    keys: dict[str, Any] = {
        "profiler": request.timer,
        "sources": list(request.sources) or (build and _sources_of(build, request.matrix)),
        **shared,
    }
    if len(request.commands) == 1 and request.matrix and not request.names:
        keys |= _running(request.commands[0])
    else:
        keys["workloads"] = {}
        names = workload_names(request.commands, request.names)
        for name, command, own, without in zip(names, request.commands, used, spared, strict=True):
            unused = dict.fromkeys(parameter for parameter in request.matrix if parameter not in (*own, *problem))
            keys["workloads"][name] = _running(command) | without | ({"matrix": unused} if unused else {})
    keys |= {
        "matrix": dict(request.matrix),
        "problem": problem,
        "baseline": request.baseline and _baseline(request.baseline),
        "repeats": request.repeats,
        "timeout": request.timeout,
    }
    return {key: value for key, value in keys.items() if value}


def _not_needed_by(command: Command, shared: Mapping[str, str]) -> dict[str, None]:
    """The keys to switch off for a command that does not use {build_dir}, so that it is not measured once per build."""
    if "build_dir" not in placeholders(shared["build"]) or "build_dir" in placeholders(*command.templates):
        return {}
    return {key: None for key, text in shared.items() if "build_dir" in placeholders(text)}


def _check_placeholders(request: Request, used: Sequence[str]) -> None:
    built_in = ("build_dir", "sweep_dir", *collector_class(request.timer).placeholders)
    for name in request.matrix:
        try:
            check_name(name)
        except ValueError as error:
            raise SweepError(f"-m: {error}") from error
    for name in used:
        if name not in (*request.matrix, *built_in):
            hint = spelling_hint(name, request.matrix)
            raise SweepError(
                f"{{{name}}} has no values. {hint}Give it some with -m {name}=A,B. "
                f"If the program is to get those braces as they are, write {{{{{name}}}}}."
            )
    for name in request.matrix:
        if name not in used:
            raise SweepError(
                f"no command uses {{{name}}}, so all its values would measure the same thing. "
                f"Write {{{name}}} where the value belongs, or leave out -m {name}."
            )


def _running(command: Command) -> dict[str, Any]:
    """`run` is a list where some word would need quotes."""
    is_plain = all(map(_PLAIN_WORD.fullmatch, command.words))
    return {"run": " ".join(command.words) if is_plain else command.words} | (
        {"env": command.env} if command.env else {}
    )


def _baseline(given: str) -> str | dict[str, str]:
    """Values such as `tile=16` need not name a whole variant."""
    parts = [part.partition("=") for part in given.split(",")]
    if not any(sign for _, sign, _ in parts):
        return given
    return {name if sign else "workload": value if sign else name for name, sign, value in parts}


def _sources_of(build: str, matrix: Mapping[str, Axis]) -> list[str]:
    """The text files that the build names. Its fingerprint finds the rest, such as headers."""
    first = {name: first_value(axis) for name, axis in matrix.items()}
    found = []
    for before, word in pairwise(["", *shell_words(build)]):
        with suppress(ValueError):  # a word that holds {build_dir} is no source
            if before not in ("-o", ">") and not word.startswith("/") and _is_text(fill_text(word, first)):
                found.append(word)
        found += filter(_is_text, _BUILD_FILES.get(word, ()))
    if not found:
        raise SweepError("--build names no file, so an edit would go unnoticed. Name what it reads with --source.")
    return list(dict.fromkeys(found))


def _is_text(name: str) -> bool:
    """An object file or a program is more likely the output of an earlier build."""
    text = read_source(Path(name))
    return text is not None and "\0" not in text
