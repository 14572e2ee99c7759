"""Every error that a user can cause. The command line prints these without a traceback."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path


class RoofsweepError(Exception):
    """Says what failed, where, and what to do next."""

    exit_status = 2


class SweepError(RoofsweepError):
    """The sweep file is wrong."""


class StudyError(RoofsweepError):
    """A study cannot be opened or written, or lacks what was asked of it."""


class NewerStudyError(StudyError):
    """A study is of a format that this release does not know."""


class ReportError(RoofsweepError):
    """A profiler's file cannot be read."""

    def __init__(self, path: Path | str, problem: str) -> None:
        super().__init__(path, problem)
        self.path = path
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.path}: {self.problem}"


class RunError(RoofsweepError):
    """A build, check or run failed.

    `passing` marks a temporary fault that is worth a second try, such as busy counters. `fatal` marks one that every
    run under the same profiler would meet, such as a missing driver or permission.
    """

    exit_status = 1

    def __init__(self, message: str, *, passing: bool = False, fatal: bool = False) -> None:
        super().__init__(message)
        self.passing = passing
        self.fatal = fatal


class ProgramError(RunError):
    """The measured program failed by itself, so another profiler would fare no better."""


class PlanOutdatedError(RunError):
    """A file that was treated as a source is a build's output, so the task will get another identity."""


class TimedOutError(RunError):
    """`output` is what the command had printed by then."""

    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output


def suggest(word: str, choices: Iterable[str], most: int = 12) -> str:
    """A sentence that offers the likely spelling of `word`, or else lists the choices."""
    distinct = list({choice.lower(): choice for choice in choices}.values())
    return spelling_hint(word, distinct).rstrip() or choose_from(distinct, most)


def spelling_hint(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the likely spelling of `word`, followed by a space. Empty if no choice is close."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower(), by_lower_case, n=1)
    return f"Did you mean '{by_lower_case[close[0]]}'? " if close else ""


def choose_from(choices: Sequence[str], most: int = 12) -> str:
    if not choices:
        return "There are none to choose from."
    return f"Choose from: {', '.join(choices[:most])}{', ...' if len(choices) > most else '.'}"


def listed(choices: Iterable[str], most: int = 10) -> str:
    """Joins with semicolons, since names may hold commas."""
    every = list(choices)
    return "; ".join(every[:most]) + ("; ..." if every[most:] else "")
