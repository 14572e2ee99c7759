"""What can be set side by side of two variants' work, where counters cover a few launches of some kernels."""

from collections.abc import Collection

from roofsweep.analysis.cache import per_study, shown_kernels
from roofsweep.analysis.kernel.coverage import counted_kernels, is_confined, uneven_samples
from roofsweep.analysis.kernel.times import kernel_times
from roofsweep.names import bare_name
from roofsweep.store.read import Study
from roofsweep.store.records import Shown

_MOST = 0.5
_NEARLY_ALL = 0.9


def like_parts(study: Study, one: str, other: str) -> tuple[list[Shown], list[Shown]]:
    """Each side's kernels, as often as they were timed.

    Their work is kept if the same functions have it on both sides and take most of the time, or else if it covers
    nearly all of its side.
    """
    sides = _as_timed(study, one), _as_timed(study, other)
    # The first launches of a kernel of several shapes are like only the first launches of the other side's.
    are_alike = is_confined(study, one) and is_confined(study, other)
    functions = [{bare_name(kernel.kernel) for kernel in side} for side in sides]
    if functions[0] == functions[1]:
        gaps = {bare_name(name) for variant in (one, other) for name in _gaps(study, variant, are_alike)}
        first, second = ([kernel for kernel in side if bare_name(kernel.kernel) not in gaps] for side in sides)
        shares = (_share(study, v, {kernel.kernel for kernel in own}) for v, own in ((one, first), (other, second)))
        if min(shares) >= _MOST:
            return first, second
    return _whole(study, one), _whole(study, other)


def _whole(study: Study, variant: str) -> list[Shown]:
    kernels, gaps = _as_timed(study, variant), _gaps(study, variant, with_uneven=False)
    is_whole = _share(study, variant, gaps) <= 1 - _NEARLY_ALL
    return [kernel if is_whole and kernel.kernel not in gaps else kernel._replace(rates={}) for kernel in kernels]


def _gaps(study: Study, variant: str, with_uneven: bool) -> set[str]:
    """The kernels whose work is unknown."""
    if not is_confined(study, variant):
        return {kernel.kernel for kernel in shown_kernels(study, variant) if not kernel.rates}
    lacking = {row.kernel for row in kernel_times(study, variant)} - counted_kernels(study, variant)
    return lacking if with_uneven else lacking | uneven_samples(study, variant)


def _share(study: Study, variant: str, kernels: Collection[str]) -> float:
    return sum(row.time_pct or 0 for row in kernel_times(study, variant) if row.kernel in kernels) / 100


@per_study
def _as_timed(study: Study, variant: str) -> list[Shown]:
    kernels = shown_kernels(study, variant)
    if not is_confined(study, variant):
        return kernels
    timed = {row.kernel: row.launches for row in kernel_times(study, variant)}
    return [
        kernel._replace(launches=launches, total_ns=kernel.total_ns * launches / kernel.launches)
        if (launches := timed.get(kernel.kernel)) and kernel.launches
        else kernel
        for kernel in kernels
    ]
