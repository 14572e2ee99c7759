"""The part of a selection that ncu may apply itself, to save GPU time. Standard library only.

The reader applies the whole selection, so a filter may let too many launches through, but never too few. What
`name_pattern` and `launch_limit` return is part of a run's identity, and must stay the same in every release.
"""

import re
from collections.abc import Iterable

from roofsweep.selection import Selection

_WORDS = re.compile(r"\^?(?:\.\*)?(\w+(?:\.\*\w+)*)(?:\.\*)?\$?", re.ASCII)
_GROUPED = re.compile(r"(\^?)\((?:\?:)?([^()]*)\)(\$?)")
_OWN_FILTER = re.compile(r"-[kcs]|--(kernel|launch|nvtx|native|python|range|filter|profile-from|devices|graph|rename)")
_CAST_WORDS = "unsigned char short int long bool"
_PLAIN_RANGE = re.compile(r"\w[\w .:#-]*", re.ASCII)


def user_filters(args: Iterable[str]) -> bool:
    """Whether these arguments filter launches, after which ncu's count of them is no longer the reader's."""
    return any(map(_OWN_FILTER.match, args))


def name_pattern(selection: Selection) -> str | None:
    """`include` where it is a choice of plain words, which any regex dialect finds in any spelling of a name.

    Anchors are dropped, since ncu's name has a return type and casts.
    """
    if selection.confined_to:
        return selection.include
    pattern = selection.include or ""
    if grouped := _GROUPED.fullmatch(pattern):
        pattern = grouped[2]
    choices = [_WORDS.fullmatch(choice) for choice in pattern.split("|")]
    return "|".join(choice[1] for choice in choices if choice) if all(choices) else None


def excluded_pattern(selection: Selection) -> str | None:
    """Those choices of `exclude` that are plain words, to match from the start of ncu's spelling of a name."""
    start, pattern, end = "", selection.exclude or "", ""
    if grouped := _GROUPED.fullmatch(pattern):
        start, pattern, end = grouped.groups()
    if re.search(r"[()\[\\]", pattern):
        return None  # A bar may then lie inside a group, and not separate whole patterns.
    found = []
    for choice in pattern.split("|"):
        words = _WORDS.fullmatch(choice := start + choice + end)
        # ncu's name has casts that the reader's lacks.
        if words and not any(word in _CAST_WORDS for word in words[1].split(".*")):
            found.append(f"(void )?{choice[1:]}" if choice.startswith("^") else f".*{choice}")
    return "|".join(found) or None


def without(excluded: str | None, included: str | None) -> str | None:
    """One pattern for both. It has no colon, at which `--kernel-id` would split it."""
    if not excluded:
        return included
    return f"^(?!{excluded}).*" + (f"({included}).*" if included else "")


def nvtx_includes(selection: Selection) -> list[str]:
    """Filters for a range's plain name: pushed, as every release takes it, then numbered or started, in any domain.

    ncu gives brackets, stars and slashes a meaning of its own, so a pattern is left to the reader.
    """
    if not _PLAIN_RANGE.fullmatch(name := selection.range or ""):
        return []
    return [f"{name}/", f"regex:.*@{name}(#.*)?/", f"regex:.*@{name}"]


def launch_limit(selection: Selection) -> int | None:
    """How many of each kernel's first launches are enough.

    Newer releases count each grid and block apart, so the skipped launches must be collected too. Older ones do not,
    so they would stop too early for `split: shape`.
    """
    return None if not selection.count or selection.split else selection.skip + selection.count


def up_to(limit: int) -> str:
    """A regular expression for the numbers from 1 to `limit`."""
    digits = str(limit)
    choices = ["[1-9]" + "[0-9]" * (length - 1) for length in range(1, len(digits))]
    for place, digit in enumerate(digits):
        rest = len(digits) - place - 1
        lowest, highest = int(place == 0), int(digit) - bool(rest)
        if lowest <= highest:
            choices.append(f"{digits[:place]}[{lowest}-{highest}]" + "[0-9]" * rest)
    return "|".join(choices)
