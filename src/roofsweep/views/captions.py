"""The titles above a figure and the notes below it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pandas import DataFrame

from roofsweep.names import quantity_label
from roofsweep.store.read import Study
from roofsweep.store.variants import Variant
from roofsweep.units import counted, some
from roofsweep.views.search import extent

_MOST_REASONS = 6


class Note(NamedTuple):
    text: str
    is_warning: bool = False


class Caption(NamedTuple):
    title: str
    subtitle: str = ""
    notes: Sequence[Note] = ()


class Nothing(NamedTuple):
    """Takes the place of a figure's view, and says why there is nothing to draw, and what to collect."""

    caption: Caption
    reasons: Sequence[str]
    table: DataFrame


def subtitle(variant: Variant, *parts: str | None) -> str:
    return " · ".join(filter(None, (variant.device, *parts)))


def study_subtitle(study: Study, *parts: str, only: Sequence[str] | None = None) -> str:
    devices = {device for name in only or study.variants if (device := study.variants[name].device)}
    device = devices.pop() if len(devices) == 1 else None
    count = f"{len(only):,} of {counted(len(study.variants), 'variant')}" if only else extent(study)
    return " · ".join(filter(None, (device, count, *parts)))


def failure_notes(variant: Variant) -> list[Note]:
    """The note for a variant that failed after some of its runs had finished."""
    return [Note(variant.failure.sentence("This variant"), True)] if variant.failure else []


def by_basis(quantities: Iterable[tuple[str, str]]) -> str:
    """Turns pairs of a basis and an op or level into `measured`, or `measured for DRAM, L2; derived for Shared`."""
    groups = defaultdict(list)
    for basis, quantity in dict.fromkeys(quantities):
        groups[basis].append(quantity_label(quantity))
    if len(groups) == 1:
        return next(iter(groups))
    return "; ".join(f"{basis} for {', '.join(labels)}" for basis, labels in groups.items())


def clipped(text: object, longest: int = 40) -> str:
    """Shortens a text by taking out its middle, since names differ at either end."""
    line = " ".join(str(text).split())
    return line if len(line) <= longest else f"{line[: longest // 2]}…{line[1 - longest // 2 :]}"


def some_names(names: Iterable[str]) -> str:
    """Lists a few names, shortened so that a long one leaves room for the rest of the note."""
    return some(clipped(name, 46) for name in names)


def by_reason(left_out: Iterable[tuple[str, str]], lead: str = "Not drawn: ") -> list[Note]:
    """A note for each reason, from pairs of a name and a reason."""
    names = defaultdict(list)
    for name, reason in left_out:
        names[reason].append(name)
    groups = list(names.items())
    notes = [Note(f"{lead}{some_names(own)}. {reason}") for reason, own in groups[:_MOST_REASONS]]
    if rest := sum(len(own) for _, own in groups[_MOST_REASONS:]):
        notes.append(Note(f"{lead}{rest:,} more, each with its reason in the table."))
    return notes
