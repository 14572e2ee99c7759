"""A commit in words, for ranges, bisections and histories alike."""

from roofsweep.units import cut

_LONGEST_SUBJECT = 50


def commit_name(short: str, subject: str) -> str:
    return f"{short} '{cut(subject, _LONGEST_SUBJECT)}'" if subject.strip() else short
