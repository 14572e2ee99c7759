"""From commands as they were typed to the `run` and `env` of a sweep file."""

import re
import shlex
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from roofsweep.errors import SweepError

# Without pipefail, a program that crashes before a pipe would pass for the fastest.
_SHELL = ("bash", "-o", "pipefail", "-c")
_NAME = r"[^\W\d]\w*"
_BRACES = re.compile(rf"(?<!\$)(\{{\{{\{{{_NAME}\}}\}}\}}|\{{\{{{_NAME}\}}\}}|\{{{_NAME}\}})|[{{}}]")
_PLACEHOLDER = re.compile(rf"\{{\{{|\}}\}}|\{{({_NAME})\}}")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(\\.|[^"\\$`])*\"""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`*?\[~#\n]|\{[^{}]*(,|\.\.)[^{}]*\}")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)


class Command(NamedTuple):
    """`words` and the values of `env` are templates. `typed` is what the user would recognise."""

    typed: str
    words: list[str]
    env: dict[str, str]

    @property
    def templates(self) -> list[str]:
        return [*self.words, *self.env.values()]

    @property
    def needs_shell(self) -> bool:
        return tuple(self.words[:-1]) == _SHELL


def read_commands(strings: Sequence[str], words: Sequence[str]) -> list[Command]:
    """Each of `strings` is a whole command. `words` came after `--`, and are one command unless quoted."""
    is_quoted = words and re.search(r"\s", words[0]) and not shutil.which(words[0])
    if is_quoted and (len(words) == 1 or not _ASSIGNMENT.fullmatch(words[0])):
        strings, words = [*strings, *words], []
    commands = [*map(_from_string, strings), *([_from_words(shlex.join(words), words)] if words else [])]
    if not commands:
        raise SweepError("there is no command to measure. Give one: roofsweep quick -m tile=8,16 -- ./gemm {tile}")
    return commands


def template(typed: str) -> str:
    """Doubles the braces that are not around a name, such as those of JSON, of awk and of ${VARIABLE}."""
    return _BRACES.sub(lambda found: found[1] or found[0] * 2, typed)


def placeholders(*templates: str) -> list[str]:
    return list(dict.fromkeys(name for text in templates for name in _PLACEHOLDER.findall(text) if name))


def workload_names(commands: Sequence[Command], given: Sequence[str]) -> list[str]:
    """A command without a given name is named after its program, or by its whole text if programs share a name."""
    if len(given) > len(commands):
        raise SweepError("--name is given more often than there are commands. Give at most one name to each.")
    if twice := [name for name, uses in Counter(given).items() if uses > 1]:
        raise SweepError(f"two commands are named '{twice[0]}'. Give each its own --name.")
    programs = [Path(command.words[0]).name for command in commands]
    are_telling = len(set(programs)) == len(programs)
    names = list(given)
    for command, program in list(zip(commands, programs, strict=True))[len(given) :]:
        name = program if are_telling and not command.needs_shell else command.typed.removeprefix("./")
        name = " ".join(re.sub("[,=]", " ", name).split()) or "command"
        names.append(f"{name} ({len(names) + 1})" if name in names else name)
    return names


def _from_string(typed: str) -> Command:
    if "/" in typed and shutil.which(typed):  # a program with a space in its path
        return _from_words(typed, [typed])
    if _SHELL_SYNTAX.search(_QUOTED.sub("", typed)):
        return Command(typed, [*_SHELL, template(typed)], {})
    try:
        return _from_words(typed, shlex.split(typed))
    except ValueError as error:
        raise SweepError(f"the command `{typed}` cannot be split into words ({error}). Close the quote.") from error


def _from_words(typed: str, words: Sequence[str]) -> Command:
    rest, env = list(words), {}
    while rest and (assignment := _ASSIGNMENT.fullmatch(rest[0])):
        env[assignment[1]] = template(assignment[2])
        rest.pop(0)
    if not rest or not rest[0]:
        raise SweepError(f"the command `{typed}` names no program. Name the one to measure.")
    return Command(typed, list(map(template, rest)), env)
