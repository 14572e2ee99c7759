"""The selection of a counter run that takes only some kernels, and a few launches of each. Standard library only.

The kernels are named as the timer spells them. Tools differ in casts, spaces, lambdas and parameters, and may leave a
name mangled, so a pattern holds only what all spellings share. It may admit another instance of a template too.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from roofsweep.names import bare_name, demangled, outside_parentheses, split_shape, without_compiler_suffix

FEW_LAUNCHES = 3

# One argument of a command may have 128 kB, and the tools' regex engines recurse.
_LONGEST_PATTERN = 8_000
# Each adds a `.*` to backtrack over.
_MOST_WORDS, _MOST_NUMBERS = 3, 4
_LAMBDA_NUMBER = re.compile(r"#\d+|'(?:lambda|unnamed)\d*'|\$_\d+|\[abi:\w+\]")
_TOKEN = re.compile(r"\b(?:([A-Za-z]\w{3,})|(\d+)[ul]*)\b", re.ASCII)
# Demanglers disagree on these, or a mangled name has a code for them.
_UNSTEADY = re.compile(
    r"bool|char\w*|short|long|(un)?signed|float|double|half|void|wchar_t|const|volatile|restrict|nullptr\w*"
    r"|lambda|operator|unnamed|type|auto|decltype|vector|complex|allocator|(basic_)?(string|[io]+stream)|bfloat16_t"
)
_TRUTHS = {"false": "0", "true": "1"}
_FUNCTION = re.compile(r"\(\\b(\w+)\\b\|")


def confined(selection: Mapping[str, Any], kernels: Sequence[str]) -> dict[str, Any]:
    """From a variant's `kernels` to the selection for these of its kernels. Their order does not matter."""
    names = sorted(set(kernels))
    limit = "last" if selection.get("last") else "count"
    few = min(selection.get(limit) or FEW_LAUNCHES, FEW_LAUNCHES)
    return {**selection, "include": _pattern(names), limit: few, "confined_to": names}


def functions_in(pattern: str) -> list[str]:
    """What a tool that takes only parts of names can be given in place of a pattern of `confined`."""
    return list(dict.fromkeys(_FUNCTION.findall(pattern)))


def _pattern(names: Sequence[str]) -> str | None:
    """It has no colon, at which ncu would split it. None where there are too many names to filter by."""
    functions = [max(re.findall(r"\w+", bare_name(name), re.ASCII), key=len, default="") for name in names]
    if not all(functions):
        return None
    # A mangled name has the length before each word.
    starts = [rf"(\b{function}\b|{len(function)}{function})" for function in functions]
    instances = [start + _arguments(*own) for start, *own in zip(starts, names, functions, strict=True)]
    patterns = ("|".join(dict.fromkeys(choices)) for choices in (instances, starts))
    return next((pattern for pattern in patterns if len(pattern) <= _LONGEST_PATTERN), None)


def _arguments(name: str, function: str) -> str:
    """The longest words and the first numbers among a template's arguments, in their order."""
    text = outside_parentheses(_LAMBDA_NUMBER.sub(" ", demangled(without_compiler_suffix(split_shape(name)[0]))))
    before, _, arguments = text.partition(f"{function}<")
    # A mangled name spells a word or a type out only where it first comes.
    tokens = list(dict.fromkeys(_TRUTHS.get(word, word) or number for word, number in _TOKEN.findall(arguments)))
    words = [one for one in tokens if not (one.isdigit() or _UNSTEADY.fullmatch(one) or one in before + function)]
    kept = {*sorted(words, key=len, reverse=True)[:_MOST_WORDS], *list(filter(str.isdigit, tokens))[:_MOST_NUMBERS]}
    either = {number: f"({number}|{word})" for word, number in _TRUTHS.items()}
    return "".join(
        rf".*\D{either.get(one, one)}(?!\d)" if one.isdigit() else f".*{one}" for one in tokens if one in kept
    )
