"""A study on one screen."""

from typing import NamedTuple

from roofsweep.analysis.compare.gate import GateOutcome, gate
from roofsweep.analysis.compare.ranking import contests
from roofsweep.analysis.compare.wording import merged
from roofsweep.store.read import Study
from roofsweep.units import counted
from roofsweep.views.answer import Answer, answer, headline
from roofsweep.views.search import SearchSummary, naming, search_summary
from roofsweep.views.troubles import MOST_PROBLEMS_IF_LARGE, Failures, failures, is_large, warnings

_MOST_PROBLEMS = 6


class GateSummary(NamedTuple):
    """`exit_status` is None where the gate was not worked out."""

    exit_status: int | None
    title: str
    lines: list[str]


class Overview(NamedTuple):
    """The first problems have `answers`, and the rest only `more_headlines`."""

    name: str
    answers: list[Answer]
    more_headlines: list[str]
    failures: Failures | None
    warnings: list[str]
    gate: GateSummary | None
    search: SearchSummary | None
    naming: list[str]


def overview(study: Study, *, quick: bool = False) -> Overview:
    """If `quick`, a large study skips its gate, which compares every pair."""
    every, in_full = contests(study), MOST_PROBLEMS_IF_LARGE if is_large(study) else _MOST_PROBLEMS
    gated = None
    if study.settings.compare.gate and quick and is_large(study):
        gated = GateSummary(
            None, "Gate", [f"summary.md has its outcome for the {counted(len(study.pairs), 'comparison')}."]
        )
    elif study.settings.compare.gate:
        gated = gate_summary(gate(study))
    return Overview(
        study.settings.name,
        [answer(study, contest) for contest in every[:in_full]],
        [headline(study, contest) for contest in every[in_full:]],
        failures(study),
        warnings(study),
        gated,
        search_summary(study),
        naming(study),
    )


def in_brief(study: Study) -> str:
    """A few lines, for Python's prompt."""
    every, failed, warned = contests(study), failures(study), warnings(study)
    lines = [headline(study, contest) for contest in every[:_MOST_PROBLEMS]]
    lines += [f"and {counted(len(every) - len(lines), 'more problem')}"] * (len(every) > len(lines))
    lines += [failed.title] if failed else []
    lines += [f"{counted(len(warned), 'warning')}: see warnings()"] * bool(warned)
    return "\n  ".join([f"<roofsweep.Study {study.path}: {counted(len(study.variants), 'variant')}", *lines]) + ">"


def gate_summary(outcome: GateOutcome) -> GateSummary:
    if outcome.regressions:
        title = f"Gate: failed, with {counted(len(outcome.regressions), 'regression')}"
    elif outcome.broken:
        title = "Gate: failed, since a measurement is broken or missing, or gives no answer"
    else:
        title = f"Gate: passed, for {counted(outcome.pairs, 'comparison')}"
    lines = [line for part in (outcome.regressions, outcome.broken, outcome.warnings) for line in merged(part)]
    return GateSummary(outcome.exit_status, title, lines)
