"""Reads Chrome Trace Event JSON one event at a time.

The collector needs this too, which rules out a third-party parser. Control characters and bytes that are not UTF-8
are let through, so that one odd name does not cost the whole trace.
"""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from roofsweep.errors import ReportError
from roofsweep.profilers.content import GZIP_MAGIC, open_text

Event = dict[str, Any]

UNPACKED_ALLOWANCE = 256 << 20
MOST_UNPACKED_RATIO = 200
LONGEST_VALUE = 64 << 20
CHUNK = 1 << 20

BROKEN = "roofsweep: broken"
"""The key that marks what was saved of an event that is not valid JSON."""

_LONGEST_BROKEN_EVENT = 1 << 20
_LONGEST_TOKEN = 64
_FLOATS_HOLD_NS_UNTIL = 2.0**43
_TS = re.compile(r'"ts"\s*:\s*(\d+\.\d+(?:[eE][-+]?\d+)?)')
_NOT_SPACE = re.compile(r"\S")
_LAST_WORD = re.compile(r"[\w.+\\-]*\s*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_EVENT_END = re.compile(r'\}(?=\s*(,\s*\{\s*"(ph|cat|name|pid|tid|ts|dur|args)"\s*:|\]\s*(,\s*"\w+"\s*:|\}?\s*\Z)))')
_FIELD = re.compile(r'"(ph|cat|pid|tid|ts|dur|correlation)"\s*:\s*(?:"([^"]*)"|([-+.\deE]+))\s*[,}]')
_NAME = re.compile(r'"name"\s*:\s*"(.*?)"\s*,\s*"(?:ph|cat|pid|tid|ts|dur|args)"\s*:', re.DOTALL)
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda name: None)
_CUT_SHORT = "the trace is cut short. Copy it again, or let the program finish writing it."


class TraceFile:
    """`header` holds the top-level keys besides `traceEvents`, all of them once `events` has ended."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.header: dict[str, Any] = {}
        self.closed = True

    def events(self) -> Iterator[Event]:
        try:
            with self._open() as text:
                yield from self._document(_Scanner(self.path, text))
        except EOFError:
            raise ReportError(self.path, _CUT_SHORT) from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise ReportError(self.path, f"the gzip data is damaged ({error}). Copy the file again.") from None
        except OSError as error:
            raise ReportError(self.path, f"it cannot be read ({error.strerror}). Check the path.") from None

    def _open(self) -> TextIO:
        with self.path.open("rb") as file:
            packed = file.read(2) == GZIP_MAGIC
        if packed:
            self._refuse_bomb()
        return open_text(self.path)

    def _refuse_bomb(self) -> None:
        with self.path.open("rb") as file, gzip.GzipFile(fileobj=file) as unpacked:
            while unpacked.read(CHUNK):
                if unpacked.tell() > max(UNPACKED_ALLOWANCE, MOST_UNPACKED_RATIO * file.tell()):
                    raise ReportError(
                        self.path,
                        f"it unpacks to over {UNPACKED_ALLOWANCE >> 20} MB and over {MOST_UNPACKED_RATIO} times its "
                        "size, unlike a real trace. If you trust it, unpack it with gunzip and read that.",
                    )

    def _document(self, scanner: "_Scanner") -> Iterator[Event]:
        if not scanner.peek():
            raise ReportError(self.path, "the file is empty. Write or copy the trace again.")
        if scanner.take("["):
            yield from self._array(scanner, may_stay_open=True)
        elif scanner.take("{"):
            yield from self._object(scanner)
        else:
            raise ReportError(self.path, "it is not JSON, so not a Chrome trace. Check that it is the right file.")
        if scanner.peek():
            raise scanner.error("more text follows the trace, as when two processes write to one file")

    def _object(self, scanner: "_Scanner") -> Iterator[Event]:
        found = False
        while not scanner.take("}"):
            key = scanner.value()
            scanner.expect(":")
            if key == "traceEvents" and scanner.take("["):
                found = True
                yield from self._array(scanner, may_stay_open=False)
            else:
                self.header[str(key)] = scanner.value()
            if scanner.peek() != "}":
                scanner.expect(",")
        if not found:
            raise ReportError(self.path, "it has no `traceEvents` list, so it is not a Chrome trace. Check the file.")

    def _array(self, scanner: "_Scanner", may_stay_open: bool) -> Iterator[Event]:
        """The format lets a bare array end without its bracket."""
        while not scanner.take("]"):
            if may_stay_open and not scanner.peek():
                self.closed = False
                return
            if isinstance(event := scanner.value(is_event=True), dict):
                yield event
            if not scanner.take(",") and scanner.peek() not in ("]", ""):
                raise scanner.error("expected ','")


class _Scanner:
    """A window on a text that is too long to hold."""

    def __init__(self, path: Path, text: TextIO) -> None:
        self._path = path
        self._text = text
        self._window = ""
        self._at = 0
        self._lines_dropped = 0

    def peek(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        while not (found := _NOT_SPACE.search(self._window, self._at)):
            self._at = len(self._window)
            if not self._extend():
                return ""
        self._at = found.start()
        return found[0]

    def take(self, token: str) -> bool:
        if taken := self.peek() == token:
            self._at += 1
        return taken

    def expect(self, token: str) -> None:
        if not self.take(token):
            raise self.error(f"expected '{token}'") if self.peek() else EOFError

    def value(self, is_event: bool = False) -> Any:
        self.peek()
        while True:
            safe_end = len(self._window) - _LONGEST_TOKEN
            try:
                value, end = _DECODER.raw_decode(self._window, self._at)
            except json.JSONDecodeError as error:
                in_string = error.msg.startswith("Unterminated")
                if (in_string or error.pos > safe_end) and self._extend():
                    continue
                if in_string or _LAST_WORD.fullmatch(self._window, error.pos):
                    raise EOFError from None
                fault = error.pos - self._at
                if is_event and (event := self._broken_event(fault)):
                    return event
                self._at += fault
                raise self.error(error.msg.lower().removesuffix(" at")) from None
            except (RecursionError, ValueError):
                raise self.error("a value is nested too deeply or a number is too long") from None
            # A number at the edge of the window may go on beyond it.
            if end <= safe_end or not self._extend():
                # Half of a surrogate pair is valid JSON, but cannot be stored or printed.
                if _SURROGATE.search(self._window, self._at, end):
                    value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
                if is_event and isinstance(value, dict):
                    self._keep_digits_of_ts(value, end)
                self._at = end
                return value

    def _keep_digits_of_ts(self, event: Event, end: int) -> None:
        """A `ts` that is too large for a float to hold its nanoseconds stays text, as if it had been quoted."""
        if type(ts := event.get("ts")) is float and ts >= _FLOATS_HOLD_NS_UNTIL:
            written = _TS.findall(self._window, self._at, end)
            event["ts"] = next((text for text in written if float(text) == ts), ts)

    def _broken_event(self, fault: int) -> Event | None:
        """PyTorch does not escape the quotes in a name. None unless it is clear that just one event is passed over."""
        while len(self._window) - self._at < 2 * _LONGEST_BROKEN_EVENT and self._extend():
            pass
        name = _NAME.search(self._window, self._at, self._at + _LONGEST_BROKEN_EVENT)
        end = name and _EVENT_END.search(self._window, max(self._at + fault, name.end()))
        if not name or not end or end.end() - self._at > _LONGEST_BROKEN_EVENT:
            return None
        fields = [(key, quoted or bare) for key, quoted, bare in _FIELD.findall(self._window, self._at, end.end())]
        event: Event = dict(fields)
        if len(event) < len(fields) or not {"ph", "cat"} <= event.keys():
            return None
        self._at = end.end()
        return event | {"name": name[1], "args": {"correlation": event.get("correlation")}, BROKEN: True}

    def error(self, problem: str) -> ReportError:
        line = self._lines_dropped + self._window.count("\n", 0, self._at) + 1
        return ReportError(self._path, f"line {line} is not valid JSON: {problem}. Fix it, or write the trace again.")

    def _extend(self) -> bool:
        held = len(self._window) - self._at
        if held > LONGEST_VALUE:
            raise self.error(f"one value is over {LONGEST_VALUE >> 20} MB long")
        if more := self._text.read(max(CHUNK, held)):
            self._lines_dropped += self._window.count("\n", 0, self._at)
            self._window = self._window[self._at :] + more
            self._at = 0
        return bool(more)
