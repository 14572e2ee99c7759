"""A kernel's instruction mix: by class in the same terms for every vendor, and by the vendor's own names."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, get_args

from roofsweep.model import Instructions, MixCategory
from roofsweep.names import quantity_label

_CATEGORIES = get_args(MixCategory)


class MixLine(NamedTuple):
    """`dominant` marks the data type with the most compute instructions."""

    name: str
    category: MixCategory
    data_type: str | None
    per_launch: float
    pct: float
    dominant: bool = False


def mix_by_class(lines: Sequence[Instructions]) -> list[MixLine]:
    """Compute by data type, the commonest first; then memory, atomic, control and other."""
    counts: dict[tuple[MixCategory, str | None], float] = defaultdict(float)
    for line in lines:
        counts[line.category, line.data_type] += line.per_launch
    whole = sum(counts.values())
    if not whole:
        return []
    ordered = sorted(counts, key=lambda kind: (_CATEGORIES.index(kind[0]), -counts[kind]))
    dominant = next((kind for kind in ordered if kind[1]), None)
    return [
        MixLine(_class_name(*kind), *kind, counts[kind], 100 * counts[kind] / whole, kind == dominant)
        for kind in ordered
    ]


def mix_in_detail(lines: Sequence[Instructions]) -> list[MixLine]:
    """The mix by the vendor's names, the commonest first.

    A name that the vendor uses for several data types gets the type.
    """
    whole = sum(line.per_launch for line in lines)
    names = [line.detail for line in lines]
    return [
        MixLine(
            f"{detail} ({quantity_label(data_type)})" if data_type and names.count(detail) > 1 else detail,
            category,
            data_type,
            count,
            100 * count / whole,
        )
        for category, data_type, detail, count in sorted(lines, key=lambda line: -line.per_launch)
        if whole
    ]


def with_rest(lines: Sequence[MixLine], most: int) -> list[MixLine]:
    """The first lines, and one for all the others if those are several."""
    if len(rest := lines[most:]) < 2:
        return list(lines)
    count, pct = sum(line.per_launch for line in rest), sum(line.pct for line in rest)
    return [*lines[:most], MixLine(f"{len(rest)} more", "other", None, count, pct)]


def _class_name(category: MixCategory, data_type: str | None) -> str:
    if data_type:
        return quantity_label(data_type)
    return "Other compute" if category == "compute" else category.capitalize()
