"""`derived`: values that are worked out from a point's parameters."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from roofsweep.model import Scalar
from roofsweep.study.document import Bare
from roofsweep.study.expression import DerivedError, Formula, compile_formula
from roofsweep.study.matrix import LARGEST_INTEGER, Value, check_name, unquoted_value

_MOST = 100
_LONGEST_TEXT = 2000


def compile_derived(expressions: Mapping[str, str], parameters: Sequence[str]) -> dict[str, Formula]:
    """Each formula may use the ones before it."""
    formulas: dict[str, Formula] = {}
    for name, text in expressions.items():
        try:
            check_name(name)
            if name in parameters:
                raise ValueError(f"'{name}' is in the matrix too. Remove one of the two.")
            if len(formulas) == _MOST:
                raise ValueError(f"it has over {_MOST} values. Use fewer.")
            later = [other for other in expressions if other not in formulas]
            formulas[name] = _checked(name, text, compile_formula(text, parameters, formulas, later))
        except ValueError as error:
            raise DerivedError(name, str(error)) from error
    return formulas


def derived_value(result: Scalar) -> Value:
    text = str(result)
    return Value(Bare(text) if text in ("true", "false") else text, text, result, is_derived=True)


def _checked(name: str, text: str, formula: Formula) -> Formula:
    # Without a cache, a chain of values that each use the last twice would take exponential time.
    @lru_cache(maxsize=1, typed=True)
    def evaluate(*values: Scalar) -> Scalar:
        try:
            result = formula.evaluate(*values)
        except DerivedError:
            raise
        except ValueError as error:
            raise DerivedError(name, str(error)) from error
        if (plain := _plain(result)) is None:
            at = formula.at(values)
            raise DerivedError(name, f"'{text}' gives no usable value{at}. It must give one number or a short text.")
        return plain

    return Formula(formula.reads, evaluate)


def _plain(result: object) -> Scalar | None:
    """The result as it would be written in the matrix: a program that wants 8 cannot read the 8.0 of `tile / 2`."""
    if isinstance(result, bool):
        return str(result).lower()
    if isinstance(result, int) and abs(result) <= LARGEST_INTEGER:
        return result
    if isinstance(result, int | float) and abs(result) < 1e300:
        return unquoted_value(f"{result:.15g}").value
    return result if isinstance(result, str) and len(result) <= _LONGEST_TEXT and "\0" not in result else None
