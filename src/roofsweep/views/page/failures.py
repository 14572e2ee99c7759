"""A failure, for a reader who has the page and not the study's folder."""

from typing import NamedTuple

from roofsweep.views.troubles import FailureGroup


class FailureNote(NamedTuple):
    """Where several failed in the same way, `command` and `last_lines` come from `variant`, the first of them."""

    text: str
    variant: str
    command: str | None
    last_lines: str | None


def failure_note(group: FailureGroup) -> FailureNote:
    return FailureNote(group.line(), group.variants[0], group.failure.command, group.failure.last_lines)
