"""The arithmetic of `where`, `derived` and `work`: a small part of Python's, which cannot reach outside or run away."""

import ast
import math
import operator
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from roofsweep.errors import suggest

_LONGEST = 2000
_MOST_BITS = 1024
_FALSE_WORDS = frozenset(("false", "no", "off", ""))
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "ceil": math.ceil,
    "floor": math.floor,
    "log2": math.log2,
    "max": max,
    "min": min,
    "sqrt": math.sqrt,
}
_ALLOWED = (
    *(ast.Expression, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Call, ast.Name, ast.Load),
    *(ast.Constant, ast.List, ast.Tuple, ast.operator, ast.unaryop, ast.boolop, ast.cmpop),
)


class DerivedError(ValueError):
    """The cause and the cure of a mistake in the derived value of this `name`."""

    def __init__(self, name: str, problem: str) -> None:
        super().__init__(problem)
        self.name = name


def truth(value: object) -> bool:
    """Values are text unless they are numbers, so `false` and `no` must be recognised as false."""
    return value.lower() not in _FALSE_WORDS if isinstance(value, str) else bool(value)


class Formula(NamedTuple):
    """A function of the values of the parameters that it `reads`, in order."""

    reads: tuple[str, ...]
    evaluate: Callable[..., Any]

    def at(self, values: Sequence[object]) -> str:
        point = ", ".join(f"{name}={value!r}" for name, value in zip(self.reads, values, strict=True))
        return point and f" at {point}"


def compile_expression(text: str, parameters: Sequence[str]) -> Callable[..., Any]:
    """A function of all the parameters' values, in order."""
    return compile_formula(text, parameters, {}, reads_all=True).evaluate


def compile_formula(
    text: str,
    parameters: Sequence[str],
    derived: Mapping[str, Formula],
    later: Collection[str] = (),
    reads_all: bool = False,
) -> Formula:
    """Compiling and evaluating raise ValueError with the cause and the cure. `later` names are not derived yet.

    A derived value is worked out only when it is reached, so that `k != 0 and per_k > 2` is safe.
    """
    if len(text) > _LONGEST:
        raise ValueError(f"the expression is longer than {_LONGEST} characters. Shorten it.")
    guard = _Guard(parameters, derived, later)
    guard.read.update(range(len(parameters)) if reads_all else ())
    try:
        with warnings.catch_warnings(action="ignore"):
            body = guard.visit(ast.parse(" ".join(text.splitlines()).strip(), mode="eval")).body
            arguments = ast.arguments([], [ast.arg(f"_{i}") for i in sorted(guard.read)], None, [], [], None, [])
            code = compile(ast.fix_missing_locations(ast.Expression(ast.Lambda(arguments, body))), "", "eval")
    except (SyntaxError, RecursionError, MemoryError) as error:
        cure = "Write it as in Python, such as `tile * 64 <= n and n != 4096`."
        raise ValueError(f"'{text}' is not an expression. {cure}") from error
    others = {f"derived {name}": formula.evaluate for name, formula in derived.items()}
    function = eval(code, {"__builtins__": {}, "truth": truth, **_FUNCTIONS, **_GUARDED, **others})

    def evaluate(*values: object) -> Any:
        try:
            return function(*values)
        except DerivedError:
            raise
        except (ArithmeticError, TypeError, ValueError) as error:
            raise ValueError(f"'{text}' fails{own.at(values)}: {error}. Fix the expression or the value.") from error

    own = Formula(tuple(parameters[place] for place in sorted(guard.read)), evaluate)
    return own


def _on_numbers(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def guarded(left: Any, right: Any) -> Any:
        if isinstance(left, _NOT_NUMBERS) or isinstance(right, _NOT_NUMBERS):
            raise TypeError("arithmetic needs numbers")
        return operation(left, right)

    return guarded


def _power(base: Any, exponent: Any) -> Any:
    if abs(base) > 1 and exponent * math.log2(abs(base)) > _MOST_BITS:
        raise OverflowError("the result is too large")
    return base**exponent


_NOT_NUMBERS = (str, list, tuple)
_GUARDED = {
    "Mult": _on_numbers(operator.mul),
    "Mod": _on_numbers(operator.mod),
    "Pow": _on_numbers(_power),
    "LShift": _on_numbers(lambda value, bits: value * _power(2, bits)),
}


def _call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


class _Guard(ast.NodeTransformer):
    def __init__(self, parameters: Sequence[str], derived: Mapping[str, Formula], later: Collection[str]) -> None:
        self._parameters, self._derived, self._later = list(parameters), derived, later
        self.read: set[int] = set()

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.Set):
            raise ValueError("names take no braces in an expression: write n, not {n}.")
        if not isinstance(node, _ALLOWED):
            raise ValueError(f"'{ast.unparse(node)}' is not allowed. Use numbers, parameters, operators and functions.")
        return super().generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if not isinstance(node.value, int | float | str):
            raise ValueError(f"'{ast.unparse(node)}' is not allowed. Use a number or quoted text.")
        return ast.Constant(str(node.value).lower()) if isinstance(node.value, bool) else node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in self._parameters:
            return self._parameter(node.id)
        if node.id in self._derived:
            return _call(f"derived {node.id}", *map(self._parameter, self._derived[node.id].reads))
        if node.id in self._later:
            raise ValueError(f"'{node.id}' is used before it is derived. A value may use only those above it.")
        if node.id in ("true", "false"):
            return ast.Constant(node.id)
        known = [*self._parameters, *self._derived]
        raise ValueError(f"'{node.id}' is not a parameter. {suggest(node.id, known)} Text needs quotes.")

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = ast.unparse(node.func)
        if name not in _FUNCTIONS or node.keywords:
            raise ValueError(f"'{ast.unparse(node)}' is not allowed. The functions are {', '.join(_FUNCTIONS)}.")
        return _call(name, *map(self.visit, node.args))

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if isinstance(node.op, ast.BitXor):
            raise ValueError("`^` is not a power. Write n**3.")
        self.generic_visit(node)
        name = type(node.op).__name__
        return _call(name, node.left, node.right) if name in _GUARDED else node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        return ast.BoolOp(node.op, [self._condition(value) for value in node.values])

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        is_not = isinstance(node.op, ast.Not)
        return ast.UnaryOp(node.op, self._condition(node.operand)) if is_not else self.generic_visit(node)

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        return ast.IfExp(self._condition(node.test), self.visit(node.body), self.visit(node.orelse))

    def _parameter(self, name: str) -> ast.Name:
        self.read.add(place := self._parameters.index(name))
        return ast.Name(f"_{place}", ast.Load())

    def _condition(self, node: ast.expr) -> ast.expr:
        visited: ast.expr = self.visit(node)
        return visited if isinstance(node, ast.Compare) else _call("truth", visited)
