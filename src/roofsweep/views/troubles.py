"""What went wrong, and what a reader must know: a study's failures and its one list of warnings."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from roofsweep.analysis.cache import per_study
from roofsweep.analysis.compare.caveats import SAME_CODE
from roofsweep.analysis.compare.ranking import Contest, contests
from roofsweep.analysis.compare.steps import landmarks
from roofsweep.analysis.compare.wording import merged
from roofsweep.analysis.kernel.times import shares_are_partial, shares_caveat
from roofsweep.analysis.roofline.points import study_roof_warnings
from roofsweep.store.read import Study
from roofsweep.store.variants import Failure
from roofsweep.units import counted, some
from roofsweep.views.activity import timeline_warnings
from roofsweep.views.answer import leading, standing
from roofsweep.views.captions import Note
from roofsweep.views.search import short_name

_ADD_NO_TIME = ("wall", "trace")
_MOST_APART = 10
_MOST_KINDS = 5
_MOST_NOTES = 3
_MOST_PAIRS = 100
MOST_PROBLEMS_IF_LARGE = 3


class FailureGroup(NamedTuple):
    """Variants that failed in the same way, with the first one's failure. A `subject` replaces their names."""

    variants: list[str]
    failure: Failure
    subject: str = ""

    def line(self, folder: Path = Path()) -> str:
        """`folder` is the study's folder, as the reader would type it."""
        log = f" Log: {folder / self.failure.log}" if self.failure.log else ""
        return self.failure.sentence(self.subject or some(self.variants), len(self.variants) > 1) + log


class Failures(NamedTuple):
    title: str
    groups: list[FailureGroup]


def failures(study: Study) -> Failures | None:
    """Where many variants failed, those that failed in the same way share a line and the first one's log."""
    failed = {name: variant.failure for name, variant in study.variants.items() if variant.failure}
    groups: dict[tuple[str, str, str | None], list[str]] = defaultdict(list)
    for name, failure in failed.items():
        groups[failure.stage, failure.reason, failure.log if len(failed) <= _MOST_APART else None].append(name)
    if not groups:
        return None
    what = "failed" if all(study.variants[name].disqualified for name in failed) else "did not finish"
    title = f"{len(failed):,} of {counted(len(study.variants), 'variant')} {what}"
    if study.settings.search and len(failed) > _MOST_APART:
        return Failures(title, list(_by_kind(study, failed)))
    return Failures(title, [FailureGroup(names, failed[names[0]]) for names in groups.values()])


def _by_kind(study: Study, failed: dict[str, Failure]) -> Iterator[FailureGroup]:
    """A search meets many failures, which differ in their numbers. The commonest kinds come first, then the rest."""
    kinds, rest = defaultdict(list), defaultdict[str, list[str]](list)
    for name, failure in failed.items():
        kinds[failure.stage, re.sub(r"\b0x\w+|\d+", "", failure.reason)].append(name)
    ordered = sorted(kinds.values(), key=lambda names: -len(names))
    for names in ordered[_MOST_KINDS:]:
        rest[failed[names[0]].stage] += names
    for groups, how in ((ordered[:_MOST_KINDS], ""), (list(rest.values()), " with rarer failures")):
        for names in groups:
            subject = f"{len(names):,} variants{how}, such as {short_name(study, names[0])}," if names[1:] else ""
            yield FailureGroup(names, failed[names[0]], subject)


def is_large(study: Study) -> bool:
    """Whether comparing every pair would keep a reader waiting."""
    return len(study.pairs) > _MOST_PAIRS


@per_study
def warnings(study: Study) -> list[str]:
    """Each warning once, prefixed by the variants that it is about. Reasons why a variant is not ranked come first."""
    return merged(_remarks(study), everyone=len(study.variants))


def variant_warnings(study: Study, variants: Iterable[str]) -> list[str]:
    """The study's warnings about how these variants were measured, whatever they are compared with."""
    names = list(dict.fromkeys(variants))
    return merged(chain(_under_a_tool(study, names), _of_variants(study, names)), everyone=len(names))


def warning_notes(study: Study) -> list[Note]:
    """As many warnings as a figure has room for."""
    every = warnings(study)
    more = [f"summary.md has {counted(len(every) - _MOST_NOTES, 'more warning')}."] * (len(every) > _MOST_NOTES)
    return [Note(text, True) for text in every[:_MOST_NOTES] + more]


def _remarks(study: Study) -> Iterator[tuple[str | None, str]]:
    every = contests(study)
    yield from ((None, text) for text in (*study.settings.warnings, *timeline_warnings(study)))
    yield from ((p.variant, f"Not ranked: it {p.note}.") for c in every for p in c.places if p.note and not p.stage)
    yield from ((None, text) for contest in every for text in contest.warnings)
    yield from _under_a_tool(study, (place.variant for contest in every for place in contest.places if place.rank))
    for contest in every[: MOST_PROBLEMS_IF_LARGE if is_large(study) else None]:
        yield from _of_pairs(study, contest)
    yield from ((pair.target, f"Not compared: {pair.note}.") for pair in study.pairs if pair.note)
    yield from ((None, text) for text in study_roof_warnings(study))
    yield from _of_variants(study, study.variants)


def _of_variants(study: Study, names: Iterable[str]) -> Iterator[tuple[str, str]]:
    for name in names:
        yield from ((name, text) for text in study.variant(name).warnings)
        if shares_are_partial(study, name):
            yield name, str(shares_caveat(study, name))


def _under_a_tool(study: Study, names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Wall time and the program's own timers include the overhead of the tool that the program runs under."""
    for name in names if study.settings.goal.run_metric and study.settings.goal.name != "span" else ():
        runs = study.sampled_runs(name)
        if runs and (tool := runs[0].profiler) not in _ADD_NO_TIME:
            yield name, f"The objective was measured under {tool}, which slows the program. `wall` adds no overhead."


def _of_pairs(study: Study, contest: Contest) -> Iterator[tuple[str, str]]:
    """The warnings of a problem's pairs. In a large study, only those of the first places or the steps.

    A pair that is not compared is explained where its cause is.
    """
    marked = set(landmarks(study))
    first = [place for place in contest.places if place.variant in marked] or leading(study, contest)
    for place in first if is_large(study) else contest.places:
        change = standing(study, place).change
        if change and change.withheld not in ("failed", "time is missing") and not (change.withheld and contest.doubt):
            old, new = study.variant(change.baseline), study.variant(change.target)
            # Variants of one program differ only in how it is run, and their code is the same as a matter of course.
            is_one_program = (old.workload, old.declared.build, old.declared.commit) == (
                new.workload,
                new.declared.build,
                new.declared.commit,
            )
            yield from ((place.variant, text) for text in change.warnings if text != SAME_CODE or not is_one_program)
