"""Filling in `{placeholders}` and `${VARIABLES}`. Each function raises ValueError with the cause and the cure."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from functools import cache

from roofsweep.errors import suggest

Words = Mapping[str, str | Sequence[str]]

_TOKEN = re.compile(r"(\{\{|\}\}|\$\{(?!\{)(?:[^{}]|\{[^{}]*\})*\}|\{[^{}]*\}|[{}])")
_VARIABLE = re.compile(r"\$\{(\w+)(?::-(.*))?\}")
_SHELL_QUOTING = re.compile(r"""\\.|\$\(|["'()]|(?<!\S)#.*""")
_SHELL_OPERATORS = frozenset(("|", "||", "&&", ";", "&", ">", ">>", "<", "2>", "2>&1", "&>"))


def fill_text(template: str, values: Words) -> str:
    """For a value that no shell sees. A list is joined with spaces."""
    pieces = _TOKEN.split(template)
    for index in range(1, len(pieces), 2):
        token = pieces[index]
        pieces[index] = _variable(token) if token[0] == "$" else " ".join(_words(token, values))
    return "".join(pieces)


def fill_words(template: str | Sequence[str], values: Words) -> list[str]:
    """Splits first and fills afterwards, so that a value is one argument, and a list that stands alone is several."""
    words = []
    for word in _split(template) if isinstance(template, str) else template:
        alone = _TOKEN.fullmatch(word) and word[0] == "{"
        words += _words(word, values) if alone else [fill_text(word, values)]
    return words


def fill_shell(template: str, values: Words) -> str:
    """Quotes each value so that the shell takes it as it is, inside the user's own quotes too."""
    pieces = _TOKEN.split(template)
    open_marks: list[str] = []
    for index, piece in enumerate(pieces):
        if index % 2 == 0:
            _follow_quotes(piece, open_marks)
        elif piece in ("{{", "}}"):
            pieces[index] = piece[0]
        elif piece[0] != "$":
            words = _words(piece, values)
            if open_marks and (mark := open_marks[-1]) != "(":
                quoted = shlex.quote(text := " ".join(words))
                pieces[index] = text if quoted == text else f"{mark}{quoted}{mark}"
            else:
                pieces[index] = shlex.join(words)
    return "".join(pieces)


def _words(token: str, values: Words) -> list[str]:
    if token in ("{{", "}}"):
        return [token[0]]
    name = token[1:-1]
    if name in values:
        value = values[name]
        return [value] if isinstance(value, str) else list(value)
    if name == "build_dir":
        raise ValueError("{build_dir} needs a `build`, and cannot be used in this key. Add one, or remove it.")
    if re.fullmatch(r"\w+", name):
        raise ValueError(f"unknown placeholder {token}. {suggest(name, values)}")
    raise ValueError(f"'{token}' is not a placeholder: only a parameter's name goes in braces. Write {{{{ for a brace.")


def _variable(token: str) -> str:
    found = _VARIABLE.fullmatch(token)
    if not found:
        raise ValueError(f"{token} needs a shell. Here only ${{NAME}} and ${{NAME:-default}} are expanded.")
    name, default = found.groups()
    if default is not None:
        return os.environ.get(name) or default
    if name not in os.environ:
        raise ValueError(f"the environment variable {name} is not set. Set it, or write ${{{name}:-default}}.")
    return os.environ[name]


@cache
def _split(command: str) -> tuple[str, ...]:
    try:
        words = shlex.split(command.replace("\\\n", " "))
        as_typed = shlex.split(command, posix=False) if _SHELL_OPERATORS.intersection(words) else []
    except ValueError as error:
        raise ValueError(f"the command cannot be split into words ({error}). Close the quote.") from error
    if operators := [word for word in as_typed if word in _SHELL_OPERATORS]:
        raise ValueError(f"this command goes through no shell, so `{operators[0]}` has no effect. Use a script.")
    if words and re.match(r"[A-Za-z_]\w*=", words[0]):
        raise ValueError(f"this command goes through no shell, so it cannot set `{words[0]}`. Move that to `env`.")
    return tuple(words)


def _follow_quotes(text: str, open_marks: list[str]) -> None:
    """Keeps `open_marks` as the quotes and command substitutions that are open at the end of `text`."""
    position = 0
    while found := _SHELL_QUOTING.search(text, position):
        mark, inside, position = found[0], open_marks[-1] if open_marks else "", found.end()
        if inside in ("'", '"') and mark == inside or inside == "(" and mark == ")":  # noqa: RUF021
            open_marks.pop()
        elif inside == "'" or (inside == '"' and mark[0] == "#"):
            position = found.start() + 1
        elif mark == "$(" or (inside != '"' and mark in ("'", '"', "(")):
            open_marks.append(mark[-1])
