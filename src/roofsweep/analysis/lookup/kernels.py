"""Finding kernels by what a user calls them."""

import re
from collections.abc import Mapping

from roofsweep.errors import StudyError, listed, suggest


def find_kernels(labels: Mapping[str, str], wanted: str, holder: str) -> list[str]:
    """The kernels with this name or label; or else all that contain it, as text or as a pattern, ignoring case.

    `labels` are by full name, and `holder` says whose kernels they are.
    """
    found = [name for name, label in labels.items() if wanted in (name, label)]
    found = found or [name for name, label in labels.items() if wanted.casefold() == label.casefold()]
    found = found or [name for name, label in labels.items() if _holds(label, wanted) or _holds(name, wanted)]
    if not found:
        raise StudyError(f"{holder} has no kernel like '{wanted}'. {suggest(wanted, labels.values())}")
    return found


def find_kernel(labels: Mapping[str, str], wanted: str, holder: str) -> str:
    """Finds exactly one kernel.

    A match in the label beats one that is only in the full name, such as in a parameter's type.
    """
    found = find_kernels(labels, wanted, holder)
    found = [name for name in found if _holds(labels[name], wanted)] or found
    if len(found) > 1:
        choices = listed(labels[name] for name in found)
        raise StudyError(f"'{wanted}' fits {len(found):,} kernels of {holder}. Give one label: {choices}")
    return found[0]


def _holds(text: str, wanted: str) -> bool:
    if wanted.casefold() in text.casefold():
        return True
    try:
        return bool(re.search(wanted, text.removeprefix("void "), re.IGNORECASE))
    except re.error:
        return False  # a piece of a C++ name, such as `gemm(`
