"""From `call` to the command that runs it. Each function raises ValueError with the cause and the cure."""

import ast
import json
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

from roofsweep.errors import spelling_hint
from roofsweep.profilers import collector_class
from roofsweep.profilers.ranges import CALL_RANGE
from roofsweep.study.content import missing_file
from roofsweep.study.document import Bare
from roofsweep.study.matrix import Point, Value, chosen, unquoted_value
from roofsweep.study.schema import CallKeys, KernelKeys
from roofsweep.study.template import Words, fill_text, fill_words

HARNESS = str(Path(__file__).with_name("harness.py"))
ANY_HARNESS = "<call>"
"""Stands for the harness in an identity, so that moving or upgrading roofsweep measures nothing again."""

_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}


def check_profilers(profilers: Iterable[str]) -> None:
    for profiler in profilers:
        if profiler == "trace":
            raise ValueError("under `trace` the program writes its own trace, and a function does not. Use `torch`.")
        if not collector_class(profiler).has_ranges:
            raise ValueError(
                f"{profiler} cannot be confined to a range, so it would count the set-up and the warm-up as time. "
                "Use torch, nsys, rocprofv3 or ncu, or `run` a script."
            )


def confined(kernels: KernelKeys | None, call: CallKeys) -> KernelKeys:
    """Confines the selection to the range around the timed calls, unless it names a range inside the function."""
    kernels = kernels or KernelKeys()
    if kernels.range in (None, CALL_RANGE):
        return kernels.model_copy(update={"range": CALL_RANGE})
    if kernels.skip_ranges is None:
        raise ValueError(
            f"the warm-up of `call` would count too, as it passes through the range '{kernels.range}'. Leave `range` "
            f"out, or add `skip_ranges`: {call.warmup} if each call opens it once."
        )
    return kernels


def command(call: CallKeys, point: Point, values: Words, harness: str) -> list[str]:
    if not (python := fill_words(call.python, values)):
        raise ValueError("`python` is empty. Name an interpreter.")
    keywords = [f"{name}{'?' * value.is_derived}={json.dumps(_typed(value))}" for name, value in sorted(point.items())]
    return [*python, harness, *_target(call, values), CALL_RANGE, str(call.warmup), str(call.launches), *keywords]


def checked_point(call: CallKeys, point: Point, values: Words, folder: Path) -> Point:
    """Checks what can be known without running the file. The harness checks the rest.

    Derived values that the function does not name are left out, so that adding one measures nothing again.
    """
    file, name = _target(call, values)
    try:
        function = _plain_functions((folder / file).read_bytes()).get(name)
    except OSError:
        raise ValueError(missing_file(folder, file)) from None
    if function is None:
        return point
    taken = [own.arg for own in (*function.args.args, *function.args.kwonlyargs)]
    if function.args.kwarg is None:
        _check_parameters(name, chosen(point), taken)
    return {parameter: value for parameter, value in point.items() if parameter in taken or not value.is_derived}


def _check_parameters(function: str, given: Iterable[str], taken: Collection[str]) -> None:
    if lacking := next((name for name in given if name not in taken), None):
        hint = spelling_hint(lacking, taken)
        raise ValueError(
            f"{function}() has no parameter '{lacking}', which the matrix gives it. {hint}"
            "Add it, or add **_ to accept unused parameters."
        )


@cache
def _plain_functions(source: bytes) -> dict[str, ast.FunctionDef]:
    """The functions that no decorator or assignment may have changed. The file may need a newer Python than this."""
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return {}
    assigned = {node.id for node in ast.walk(module) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    return {name: node for name, node in functions.items() if not node.decorator_list and name not in assigned}


def _target(call: CallKeys, values: Words) -> tuple[str, str]:
    written = fill_text(call.function or "", values)
    file, _, function = written.rpartition(":")
    if not file.endswith(".py") or not function.isidentifier():
        raise ValueError(
            f"'{written}' does not name a function. Write the file and the function, as in bench.py:attention."
        )
    return file, function


def _typed(value: Value) -> object:
    if isinstance(value.words, tuple):
        return [_typed_word(word) for word in value.words]
    return _BOOLEANS.get(value.words, value.value) if isinstance(value.words, Bare) else value.value


def _typed_word(word: str) -> object:
    return _BOOLEANS.get(word, unquoted_value(word).value) if isinstance(word, Bare) else word
