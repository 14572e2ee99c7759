"""The commits of a study's ranges, and which of them are one program."""

from collections import defaultdict
from collections.abc import Mapping
from typing import TypeVar

from roofsweep.analysis.cache import per_study
from roofsweep.store.read import Study
from roofsweep.study.pairs import COMMIT, lines_along

_T = TypeVar("_T")


@per_study
def commit_lines(study: Study) -> dict[str, list[str]]:
    """The variants that differ only in their commit, oldest first, by what is left of their names."""
    commits = (one for one in study.variants.values() if one.declared.revision and COMMIT in one.written)
    lines = {} if COMMIT in study.settings.problem else lines_along(commits, [COMMIT])
    return {name: [one.name for one in line] for name, line in lines.items() if len(line) > 1}


@per_study
def line_of(study: Study) -> dict[str, str]:
    return {variant: name for name, line in commit_lines(study).items() for variant in line}


def on_one_line(study: Study, first: str, second: str) -> bool:
    lines = line_of(study)
    return first in lines and lines[first] == lines.get(second)


def program(study: Study, variant: str) -> str:
    """A key that is equal for commits that share their runs, even while one has more of them than the other."""
    return next((run.digest for run in study.runs(variant) if run.digest and not run.alongside), variant)


def with_twins(study: Study, wanted: Mapping[str, _T]) -> dict[str, _T]:
    """Extends each commit's request to all commits that share its runs. Of several requests, the last counts."""
    twins = defaultdict(list)
    for name in line_of(study):
        twins[program(study, name)].append(name)
    return {twin: wish for name, wish in wanted.items() for twin in (name, *twins[program(study, name)])}
