"""What a study is expected to hold, and how to read what it does."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from roofsweep.api import Study
from roofsweep.names import bare_name
from roofsweep.units import MISSING, is_missing

REPEATS = 5


class Check(NamedTuple):
    """`read` gives what the study holds, and whether that is as expected. It needs `variants` to have run."""

    name: str
    expected: str
    variants: tuple[str, ...]
    read: Callable[[Study], tuple[str, bool]]


class Row(NamedTuple):
    tool: str
    check: str
    expected: str
    got: str
    result: Literal["ok", "FAILED", "skipped"]
    why: str = ""


def launches(name: str, variant: str, mode: str, expected: Mapping[str, int] | int) -> Check:
    """Checks the launches in each run of that mode: per function, or in total where we do not name the kernels."""

    def worded(counts: Mapping[str, int] | int) -> str:
        return str(counts) if isinstance(counts, int) else ", ".join(sorted(f"{n} {k}" for k, n in counts.items()))

    def read(study: Study) -> tuple[str, bool]:
        sql = "SELECT run, kernel, sum(launches) AS n FROM launches WHERE variant = ? AND mode = ? GROUP BY run, kernel"
        got = {
            worded(int(run.n.sum()) if isinstance(expected, int) else _by_function(dict(run[["kernel", "n"]].values)))
            for _, run in study.query(sql, [variant, mode]).groupby("run")
        }
        return " or ".join(sorted(got)) or MISSING, got == {worded(expected)}

    return Check(name, worded(expected), (variant,), read)


def equal(name: str, variant: str, sql: str, expected: str | int) -> Check:
    """Here and below, `sql` gives one column, and has the variant as ?1."""

    def read(study: Study) -> tuple[str, bool]:
        got = set(study.query(sql, [variant]).iloc[:, 0].dropna())
        return ", ".join(sorted(map(_shown, got))) or MISSING, got == {expected}

    return Check(name, str(expected), (variant,), read)


def near(name: str, variant: str, sql: str, expected: float, tolerance: float) -> Check:
    words = f"{_shown(expected)} within {tolerance:.0%}"
    return _number(name, variant, sql, words, lambda got: abs(got / expected - 1) <= tolerance)


def between(name: str, variant: str, sql: str, least: float, most: float) -> Check:
    return _number(name, variant, sql, f"{least:g} to {most:g}", lambda got: least <= got <= most)


def verdicts(objective: str) -> list[Check]:
    """Checks the verdicts on the variants `first`, its `twin` and a `slowed` one, with REPEATS runs each."""

    def check(name: str, target: str, *allowed: str) -> Check:
        def read(study: Study) -> tuple[str, bool]:
            with Study(study.path, objective=objective) as judged:
                total = judged.compare("first", target).set_index("kernel").loc["(total)"].to_dict()
            if not is_missing(total["withheld"]):
                return f"withheld: {total['withheld']}", False
            if (runs := total["baseline_runs"] + total["target_runs"]) != 2 * REPEATS:
                return f"{runs:g} runs", False
            return f"{total['verdict']}, speed-up {total['speedup']:.3f}", total["verdict"] in allowed

        return Check(f"{name}, by {objective}", " or ".join(allowed), ("first", target), read)

    return [check("ten identical runs", "twin", "same", "inconclusive"), check("planted slowdown", "slowed", "slower")]


def _number(name: str, variant: str, sql: str, expected: str, accepts: Callable[[float], bool]) -> Check:
    def read(study: Study) -> tuple[str, bool]:
        got = study.query(sql, [variant]).iloc[:, 0].dropna()
        return (_shown(median := float(got.median())), accepts(median)) if len(got) else (MISSING, False)

    return Check(name, expected, (variant,), read)


def _by_function(counts: Mapping[str, int]) -> dict[str, int]:
    """Kernels that share a function keep their full names, so that neither hides the other."""
    short = {bare_name(kernel): count for kernel, count in counts.items()}
    return short if len(short) == len(counts) else dict(counts)


def _shown(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
