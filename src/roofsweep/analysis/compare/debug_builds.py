"""A pair with a debug build in it measures the compiler's flag more than the code."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from roofsweep.analysis.cache import per_study
from roofsweep.analysis.compare.changes import SIDES
from roofsweep.analysis.kernel.compiled import compiled_kernels
from roofsweep.analysis.kernel.kinds import is_debug_build
from roofsweep.model import Compiled
from roofsweep.store.read import Study

_CURE = "Build without -G, and measure again."


def is_debug(kernels: Iterable[Mapping[str, float]], compiled: Iterable[Compiled | None] = ()) -> bool | None:
    """Judges by the kernels' opcodes or binary, and gives None with neither.

    One debug kernel is enough, since a library's kernels are optimised anyway.
    """
    known = [is_debug_build(signals) for signals in kernels if "move_pct" in signals]
    known += [one.is_debug for one in compiled if one and one.is_debug is not None]
    return any(known) if known else None


def debug_cause(old: bool | None, new: bool | None) -> str | None:
    if bool(old) == bool(new):
        return None
    if old is None or new is None:
        return f"the {SIDES[bool(new)]} is a debug build (-G)"
    return "debug build (-G) to optimised build" if old else "optimised build to debug build (-G)"


def debug_warnings(study: Study, variants: Sequence[str]) -> Iterator[str]:
    old, new = (_is_debug_variant(study, variant) for variant in variants)
    if old and new:
        yield f"Both sides are debug builds (-G), so optimised code may rank differently. {_CURE}"
    elif old or new:
        debug, other = SIDES if old else SIDES[::-1]
        rest = (
            f". The {other} has no opcode counts to show whether it is one too, so the ratio may be"
            if None in (old, new)
            else f" and the {other} is not, so the ratio is largely"
        )
        yield f"The {debug} is a debug build (-G){rest} due to the flag. {_CURE}"


@per_study
def _is_debug_variant(study: Study, variant: str) -> bool | None:
    is_counted = any(run.mode == "counters" for run in study.runs(variant))
    return is_debug(study.shown_signals(variant) if is_counted else (), compiled_kernels(study, variant).values())
