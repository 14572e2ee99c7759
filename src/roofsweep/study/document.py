"""A strict YAML reader that remembers lines.

Scalars stay text, since YAML's own guesses turn `no` into false, `010` into 8 and `1.10` into 1.1: the key decides
what its value means.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from roofsweep.errors import SweepError
from roofsweep.profilers.content import decode

MOST_BYTES = 10 * 10**6
MOST_ALIASED_VALUES = 100_000

_DEEPEST = 20
_NULLS = ("", "~", "null", "Null", "NULL")
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

Place = tuple[str | int, ...]


class Bare(str):
    """A scalar that was written without quotes, and so may be a number."""

    __slots__ = ()


@dataclass
class Document:
    """The keys of a sweep. They may be a part of the file at `path`, which their own paths start from."""

    path: Path
    data: Any = None
    lines: dict[Place, int] = field(default_factory=dict)
    overrides: dict[str, Any] = field(default_factory=dict)
    """Keys that are laid over `data`."""
    name: str | None = None
    """The study's default name, if that is not the file's."""
    where: str | None = None
    """For keys that a program made, and so have no lines: what an error names."""

    def error(self, place: Sequence[str | int], problem: str) -> SweepError:
        """Names the line of `place`, or of the nearest thing around it that has one."""
        around = (tuple(place[:length]) for length in range(len(place), 0, -1))
        return self.error_at(next((self.lines[known] for known in around if known in self.lines), 1), problem)

    def error_at(self, line: int, problem: str) -> SweepError:
        return SweepError(f"{self.where}: {problem}" if self.where else f"{self.path}:{line}: {problem}")


def read_document(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            raw = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise SweepError(f"{path}: {error.strerror}. Name a sweep file; `roofsweep init` writes one.") from error
    if len(raw) > MOST_BYTES:
        raise SweepError(f"{path}: a sweep file may hold at most 10 MB. Let `matrix` spell out the variants.")
    return parse_document(path, _decoded(path, raw))


def parse_document(path: Path, text: str) -> Document:
    document = Document(path)
    try:
        document.data = _Builder(document, yaml.parse(text, Loader=_LOADER)).root()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(document, text.split("\n"), error) from error
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise document.error_at(line, "this line holds a control character. Remove it.") from error
    return document


def _decoded(path: Path, raw: bytes) -> str:
    try:
        return decode(raw, "strict").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise SweepError(f"{path}:{line}: this is not UTF-8 text. Save the file as UTF-8.") from error


def _syntax_error(document: Document, lines: list[str], error: yaml.MarkedYAMLError) -> SweepError:
    unclosed = error.context_mark and ("flow" in str(error.context) or "quoted" in str(error.context))
    mark = error.context_mark if unclosed or "simple key" in str(error.context) else error.problem_mark
    number = min(mark.line if mark else 0, len(lines) - 1)
    line = lines[number]
    value = line.partition(":")[2].strip()
    if "\t" in line[: len(line) - len(line.lstrip())]:
        cure = "Indent with spaces, not tabs."
    elif "\xa0" in line:
        cure = "The line holds a no-break space: type a plain one."
    elif value.startswith(("{", "[", "*", "%", "@")) or "${" in value or ": " in value:
        cure = "Close each bracket, and put quotes around a value that holds `{`, `*` or `: `."
    else:
        cure = "Check the indentation, the quotes and the space after the colon."
    return document.error_at(number + 1, f"this is not valid YAML ({error.problem}). {cure}")


class _Builder:
    def __init__(self, document: Document, events: Iterator[Any]) -> None:
        self._document = document
        self._events = events
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0
        self._aliased = 0

    def root(self) -> Any:
        roots: list[Any] = []
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent) and (root := self._value(next(self._events), ())) is not None:
                if roots:
                    raise self._error(event, "a second YAML document starts here. A sweep file holds one study.")
                roots.append(root)
        return roots[0] if roots else None

    def _value(self, event: Any, place: Place) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if len(place) > _DEEPEST:
            raise self._error(event, f"values are nested more than {_DEEPEST} deep. Flatten them.")
        if event.tag and event.tag != "tag:yaml.org,2002:str":
            raise self._error(event, f"YAML tags such as {event.tag} are not read. Quote a value that starts with `!`.")
        before = self._values
        self._values += 1
        value: Any
        if isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(place)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, (*place, i)) for i, item in enumerate(self._until(yaml.SequenceEndEvent))]
        else:
            value = self._scalar(event)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _scalar(self, event: Any) -> str | None:
        if "\0" in event.value:
            raise self._error(event, "a value holds a NUL character, which no command can take. Remove it.")
        self._values += len(event.value) // 100
        if event.style or event.tag:
            return str(event.value)
        return None if event.value in _NULLS else Bare(event.value)

    def _mapping(self, place: Place) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for event in self._until(yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(event, "a key must be plain text. Put quotes around a value that starts with `{`.")
            key = str(event.value)
            if key in own:
                first = self._document.lines[(*place, key)]
                raise self._error(event, f"duplicate key '{key}': it is also on line {first}. Remove or rename one.")
            self._document.lines[(*place, key)] = _line(event)
            value = self._value(next(self._events), (*place, key))
            if key != "<<":
                own[key] = value
                continue
            for merged in value if isinstance(value, list) else [value]:
                if not isinstance(merged, dict):
                    raise self._error(event, "`<<` takes an alias of a mapping, such as `<<: *common`.")
                inherited = merged | inherited
        return inherited | own

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise self._error(event, f"no anchor &{event.anchor} comes before. Quote a value that starts with `*`.")
        value, size = self._anchors[event.anchor]
        self._values += size
        self._aliased += size
        if self._aliased > MOST_ALIASED_VALUES:
            raise self._error(event, f"aliases expand to more than {MOST_ALIASED_VALUES:,} values. Use fewer.")
        return value

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self._events), end):
            yield event

    def _error(self, event: Any, problem: str) -> SweepError:
        return self._document.error_at(_line(event), problem)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
