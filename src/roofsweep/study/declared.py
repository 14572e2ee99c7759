"""The numbers that a sweep file declares: work per launch, and roofs."""

from collections.abc import Callable
from functools import cache
from typing import Any

from roofsweep.study.expression import compile_expression
from roofsweep.study.matrix import Point
from roofsweep.study.sweep import Workload
from roofsweep.study.template import fill_text

_compiled: Callable[[str, tuple[str, ...]], Callable[..., Any]] = cache(compile_expression)


def work_of(workload: Workload, point: Point) -> dict[str, dict[str, float]]:
    work: dict[str, dict[str, float]] = {}
    for pattern, amounts in (workload.keys.work or {}).items():
        for quantity, expression in (amounts or {}).items():
            # A report is not crossed with the matrix, so the study's formulas may not apply to it.
            own = ("workloads", workload.name, "work", pattern, quantity) in workload.document.lines
            with workload.at("work", pattern, quantity):
                try:
                    work.setdefault(pattern, {})[quantity] = _amount(str(expression), point)
                except ValueError:
                    if own or point or not (workload.keys.report and workload.named):
                        raise
    return {pattern: amounts for pattern, amounts in work.items() if amounts}


def roofs_of(workload: Workload, point: Point) -> dict[str, float]:
    roofs = {}
    for quantity, expression in (workload.keys.roofs or {}).items():
        if quantity != "command":
            with workload.at("roofs", quantity):
                roofs[quantity] = _amount(str(expression), point)
                if not roofs[quantity]:
                    raise ValueError("a roof must be above 0. Give it per second, such as 19.5e12.")
    return roofs


def _amount(expression: str, point: Point) -> float:
    text = fill_text(expression, {}) if "${" in expression else expression
    amount = _compiled(text, tuple(point))(*(value.value for value in point.values()))
    if not isinstance(amount, int | float) or not 0 <= amount < 1e300:
        raise ValueError(f"'{expression}' gives {str(amount)[:40]}, not an amount. It must give a number, 0 or more.")
    return float(amount)
