"""Conditions on a table's columns: `name LIKE %gemm% AND total_ns > 2ms`.

The page's core/filter.js reads the same language, and tests/vectors/filters.json holds the two together.
"""

import glob
import operator
import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from roofsweep.analysis.lookup.metrics import Column
from roofsweep.errors import StudyError
from roofsweep.model import Scalar
from roofsweep.units import is_missing, shown

_QUOTED = r""""[^"]*"|'[^']*'"""
_JOINT = re.compile(rf"(?<!\w)(?:{_QUOTED})(?!\w)|\s(and|or)(?!\S)", re.IGNORECASE)
_CONDITION = re.compile(
    rf"""({_QUOTED}|(?!["']).*?)\s*(>=|<=|!=|==?|>|<|(?<!\S)(?:not\s+)?like\b)\s*(.*)""", re.IGNORECASE | re.DOTALL
)
_NUMBER = re.compile(
    r"([-+]?(?:(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]*)?|\.[0-9]+))(?:[eE]([-+]?[0-9]{1,3}))?\s*(\S*)"
)
# Each ending's power of ten.
_PREFIXES = {"": 0, "k": 3, "K": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_PLAIN = _PREFIXES | {"%": 0, "x": 0}
_TIMES = _PREFIXES | {"ns": 0, "us": 3, "\N{MICRO SIGN}s": 3, "\N{GREEK SMALL LETTER MU}s": 3, "ms": 6, "s": 9}
_ORDERS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_EXAMPLE = "Write it like 'name LIKE %gemm%' or 'total_ns > 2ms', and join several with AND or OR."


class Condition(NamedTuple):
    """With no relation, text contains the operand and a number equals it. The operand keeps its quotes."""

    column: str
    relation: str
    operand: str


class Filter(NamedTuple):
    """A row passes if it meets all the conditions of one alternative. A missing value meets none."""

    alternatives: list[list[Condition]]

    @property
    def columns(self) -> list[str]:
        return [condition.column for conditions in self.alternatives for condition in conditions]

    def passing(self, columns: Mapping[str, Column]) -> set[str]:
        """The rows that pass. `columns` must hold each of `self.columns`."""
        met = [[_meeting(one, columns[one.column]) for one in conditions] for conditions in self.alternatives]
        return {row for rows in met for row in set.intersection(*rows)}


def parse(text: str) -> Filter:
    """The first condition names its column. A later one that does not is about the column before it."""
    pieces = _pieces(text)
    alternatives: list[list[Condition]] = []
    column = ""
    for joint, piece in pieces:
        found = _CONDITION.fullmatch(piece)
        name, relation, operand = found.groups() if found else ("", "", piece)
        column = _unquoted(name) or column
        if not column:
            raise StudyError(f"the filter '{text}' cannot be read. {_EXAMPLE}")
        if not operand:
            raise StudyError(f"the filter '{text}' cannot be read: a value must follow {(relation or joint).upper()}.")
        if joint == "or":
            alternatives.append([])
        alternatives[-1].append(Condition(column, " ".join(relation.lower().split()), operand))
    return Filter(alternatives)


def _pieces(text: str) -> list[tuple[str, str]]:
    """Each condition, after the word that joins it to the last."""
    joints = [found for found in _JOINT.finditer(text) if found[1]]
    starts = [("or", 0), *((found[1].lower(), found.end()) for found in joints)]
    pieces: list[tuple[str, str]] = []
    end = len(text)
    for (joint, start), stop in reversed(list(zip(starts, [*(found.start() for found in joints), end], strict=True))):
        piece = text[start:stop].strip()
        # Metrics have `and` and `or` in their names, so mere words before a column's name are part of it.
        if pieces and _is_words(piece) and (later := _CONDITION.fullmatch(pieces[-1][1])) and later[1]:
            pieces[-1] = (joint, text[start:end].strip())
        else:
            pieces.append((joint, piece))
            end = stop
    return pieces[::-1]


def _is_words(piece: str) -> bool:
    return bool(piece) and piece == _unquoted(piece) and not _CONDITION.fullmatch(piece)


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _meeting(condition: Condition, column: Column) -> set[str]:
    known = {row: value for row, value in column.values.items() if value is not None and not is_missing(value)}
    test = _test(condition, column.unit, {isinstance(value, str) for value in known.values()})
    return {row for row, value in known.items() if test(value, shown(value, column.unit))}


def _test(condition: Condition, unit: str | None, are_text: set[bool]) -> Callable[[Scalar, str], bool]:
    """A test of a value and the text that shows it. `are_text` says which kinds of value the column has."""
    column, relation, written = condition
    operand = _unquoted(written)
    lower = operand.lower()
    if relation.endswith("like"):
        pattern = glob.escape(lower).replace("%", "*").replace("_", "?")
        return lambda _, text: fnmatchcase(text.lower(), pattern) == (relation == "like")
    if relation in _ORDERS and are_text == {True}:
        raise StudyError(f"'{column}' holds text, so it takes LIKE, = or !=, not {relation}.")
    powers = _TIMES if unit == "ns" else _PLAIN
    bound = _quantity(operand, powers)
    if bound is None and (relation in _ORDERS or are_text == {False}):
        raise StudyError(_no_number(operand, column, powers))
    if bound is not None and relation in _ORDERS:
        return lambda value, _: not isinstance(value, str) and _ORDERS[relation](value, bound)
    if not relation and bound is None and "%" in operand and operand == written:
        raise StudyError(f"'{operand}' has a % but no LIKE. Put LIKE before it, or quote text that holds %, AND or OR.")

    def equals(value: Scalar, text: str) -> bool:
        if isinstance(value, str):
            return lower == text.lower() if relation else lower in text.lower()
        return bound is not None and (value == bound or _reads_as(text, operand, powers))

    return lambda value, text: equals(value, text) != (relation == "!=")


def _quantity(text: str, powers: Mapping[str, int]) -> float | None:
    """The ending moves the exponent, since 4.1 times 1e6 is not 4.1e6."""
    found = _NUMBER.fullmatch(text)
    if not found or found[3] not in powers:
        return None
    return float(f"{found[1].replace(',', '')}e{int(found[2] or 0) + powers[found[3]]}")


def _reads_as(text: str, operand: str, powers: Mapping[str, int]) -> bool:
    """Nobody types seventeen figures: what is shown as 11.3 ms equals 11.3ms, 11300us and a plain 11.3."""
    has_ending = _quantity(operand, {"": 0}) is None
    own = _quantity(text, _PLAIN | _TIMES if has_ending else dict.fromkeys(_PLAIN | _TIMES, 0))
    return own == _quantity(operand, powers)


def _no_number(operand: str, column: str, powers: Mapping[str, int]) -> str:
    pointed = operand.replace(".", "").replace(",", ".")
    if "," in operand and _quantity(pointed, powers) is not None:
        return f"'{operand}' has a comma that does not separate thousands. Write decimals with a point: {pointed}."
    endings = "ns, us, ms or s" if powers is _TIMES else "k, M, G, T or P"
    return f"'{operand}' is not a number for '{column}'. A number may end in {endings}."
