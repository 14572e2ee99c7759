"""A commit in words, for ranges, bisections and histories alike."""

_LONGEST_SUBJECT = 50


def commit_name(short: str, subject: str) -> str:
    return f"{short} '{cut(subject, _LONGEST_SUBJECT)}'" if subject.strip() else short


def cut(text: str, longest: int) -> str:
    """A subject says most at its start."""
    line = " ".join(text.split())
    return line if len(line) <= longest else f"{line[: longest - 1].rstrip()}…"
