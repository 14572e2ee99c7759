"""What the last edit did to each variant."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from roofsweep.analysis.compare.changes import Change
from roofsweep.analysis.compare.wording import finding, merged, verdict_word
from roofsweep.units import counted, some


class EditSummary(NamedTuple):
    """`rows` are totals, each against the variant's earlier self. `sections` are lists of sentences, by title."""

    headline: str
    rows: list[Change]
    footnote: str
    sections: dict[str, list[str]]


def edit_summary(totals: Sequence[Change], left_out: Sequence[str], most: int | None) -> EditSummary:
    """Keeps at most `most` rows: those with no ratio, and then those that changed most."""
    kept = set(sorted(range(len(totals)), key=lambda at: -_move(totals[at]))[:most])
    rows = [row for at, row in enumerate(totals) if at in kept]
    verdicts = ", ".join(f"{count:,} {word}" for word, count in Counter(map(verdict_word, totals)).most_common())
    if len(totals) == 1:
        headline = f"{totals[0].target} against its previous runs: {finding(totals[0])}"
    else:
        headline = f"{counted(len(totals), 'variant')} against their previous runs: {verdicts}"
    more = f" --all and --format csv list {len(totals) - len(rows):,} more." * (len(totals) > len(rows))
    warnings = merged(((row.target, text) for row in totals for text in row.warnings), everyone=len(totals))
    sections = {"Not compared": list(left_out), "Warnings": warnings}
    return EditSummary(
        headline if totals else "There are no new runs to compare with the previous ones",
        rows,
        f"Name a variant after --previous for its kernels and causes.{more}",
        {title: lines for title, lines in sections.items() if lines},
    )


def not_compared(unchanged: Sequence[str], added: Sequence[str], removed: Sequence[str]) -> list[str]:
    reasons = {
        "not measured again, so both sides have the same runs": unchanged,
        "not in the previous study": added,
        "only in the previous study": removed,
    }
    return [f"{some(names)}: {reason}." for reason, names in reasons.items() if names]


def _move(row: Change) -> float:
    return abs(math.log(row.speedup)) if row.speedup else math.inf
