"""One comparison, kept to what matters."""

from collections.abc import Sequence
from typing import NamedTuple

from roofsweep.analysis.compare.changes import TOTAL, Change, Comparison
from roofsweep.analysis.compare.lines import line_changes
from roofsweep.analysis.compare.matching import ALONE
from roofsweep.analysis.compare.wording import both_ratios, finding, sentence
from roofsweep.store.read import Study
from roofsweep.units import counted, duration

MOST_ROWS = 25

# A kernel that did not move still matters if it is long: as much as one that moved by this share of its time.
_WEIGHT_OF_LENGTH = 0.02


class ComparisonSummary(NamedTuple):
    """`rows` start with the total, and `noun` says what the rest are. `sections` are lists of sentences, by title."""

    headline: str
    noun: str
    rows: list[Change]
    footnote: str
    sections: dict[str, list[str]]


def comparison_summary(
    pair: Comparison, most: int | None = MOST_ROWS, noun: str = "kernel", lines: Sequence[str] = ()
) -> ComparisonSummary:
    """Keeps at most `most` rows: those that changed the total most, and the longest."""
    whole = pair.total
    kept = set(sorted(range(len(pair.kernels)), key=lambda at: -_weight(pair.kernels[at]))[:most])
    parts = [row for at, row in enumerate(pair.kernels) if at in kept]
    old, new = whole.baseline, whole.target
    if whole.kernel != TOTAL:
        old, new = f"{whole.baseline_label} of {old}", f"{whole.label} of {new}"
    # What is said of a lone kernel would only repeat the total.
    named = parts if len(pair.kernels) == 1 and whole.is_of_kernels else [whole, *parts]
    sections = {
        "What changed": [f"{row.label}: {sentence(row)}" for row in named if row.cause or row.runs_needed],
        "Source lines whose cost changed": list(lines),
        "Launch counts that differ": [
            f"{row.label}: {both_ratios(row)}" for row in named if row.counts_differ and row.summed_speedup
        ],
        "Matches": list(filter(None, map(match_note, named))),
        "Warnings": [*whole.warnings, *(f"{row.label}: {text}" for row in parts for text in row.warnings)],
    }
    return ComparisonSummary(
        f"{new} against {old}: {finding(whole)}",
        noun,
        [whole, *parts] if whole.statistic else [],
        _footnote(whole, [row for at, row in enumerate(pair.kernels) if at not in kept], noun),
        {title: own for title, own in sections.items() if own},
    )


def changed_lines(study: Study, pair: Comparison) -> list[str]:
    """A sentence for each source line whose cost changed, starting with the longest kernel."""
    rows = pair.kernels or [pair.total]
    return [f"{row.label}, " * (len(rows) > 1) + one.sentence for row in rows for one in line_changes(study, row)]


def _weight(row: Change) -> float:
    return abs(row.saved_ns) + _WEIGHT_OF_LENGTH * max(row.baseline_total_ns or 0, row.target_total_ns or 0)


def runs_note(whole: Change) -> str:
    counts = dict.fromkeys((whole.baseline_runs, whole.target_runs))
    runs = " and ".join(counted(count, "run") for count in counts) + " per side" * (len(counts) == 1)
    what = "Values" if whole.is_printed else "Times"
    return f"{what} are {'from' if max(counts) == 1 else 'geometric means of'} {runs}."


def _footnote(whole: Change, rest: list[Change], noun: str) -> str:
    text = runs_note(whole)
    if not rest:
        return text
    old, new = sum(row.baseline_total_ns or 0 for row in rest), sum(row.target_total_ns or 0 for row in rest)
    return (
        f"{text} {counted(len(rest), f'more {noun}')} together went from {duration(old)} to {duration(new)} per run: "
        "--all and --format csv list them."
    )


def match_note(row: Change) -> str | None:
    if row.baseline_kernels == row.target_kernels or row.match in ALONE:
        return None
    if row.baseline_kernels and row.target_kernels:
        return f"{row.label} is matched with {row.baseline_label}: {row.match}"
    return f"{row.label} counts as {row.verdict}, since it is {row.match}"
