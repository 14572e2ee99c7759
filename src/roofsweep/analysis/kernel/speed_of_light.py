"""Speed of light: a kernel's figures against their peaks, and the same over all of a variant's kernels."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from roofsweep.analysis.kernel.coverage import is_confined
from roofsweep.analysis.kernel.times import KernelTimes, kernel_times
from roofsweep.model import Profile, SpeedOfLight
from roofsweep.store.read import Study

_ByKernel = dict[str, list[SpeedOfLight]]


class SystemRow(NamedTuple):
    """`covered_pct` is the share of the variant's time that is in kernels which have this figure."""

    figure: SpeedOfLight
    covered_pct: float

    @property
    def is_partial(self) -> bool:
        return self.covered_pct < 99.5


def kernel_speed_of_light(study: Study, variant: str, profile: Profile | None = None) -> _ByKernel:
    """Where the profiler gave none, the rates against their roofs stand for it. A `profile` at hand saves a query."""
    if profile and all(kernel.speed_of_light or not kernel.rates for kernel in profile.kernels):
        return {kernel.name: kernel.speed_of_light for kernel in profile.kernels if kernel.speed_of_light}
    return study.kernel_speed_of_light(variant)


def system_speed_of_light(profile: Profile, by_kernel: _ByKernel, timed: Sequence[KernelTimes]) -> list[SystemRow]:
    """A few launches of some kernels say nothing of where the time goes, so in that case the `timed` kernels give the
    weights.
    """
    if profile.confined_to:
        return _system([], {row.kernel: row.whole_ns for row in timed}, by_kernel)
    times = {
        kernel.name: sum(launch.duration_ns for launch in ([kernel.unlimited] if kernel.unlimited else kernel.launches))
        for kernel in profile.kernels
    }
    return _system(profile.speed_of_light, times, by_kernel)


def stored_system_speed_of_light(study: Study, variant: str) -> list[SystemRow]:
    """Like `system_speed_of_light` without the cost of loading a profile, for a pass over a whole study."""
    own, times = study.variant_speed_of_light(variant), study.shown_times(variant)
    if is_confined(study, variant):
        times = {row.kernel: row.whole_ns for row in kernel_times(study, variant)}
    return _system(own, times, kernel_speed_of_light(study, variant))


def _system(own: Sequence[SpeedOfLight], times: Mapping[str, float], by_kernel: _ByKernel) -> list[SystemRow]:
    """The vendor's `own` figures for all kernels where it gives any, and otherwise the kernels' figures weighted by
    time.
    """
    if own:
        return [SystemRow(figure, 100.0) for figure in own]
    whole = sum(times.values())
    groups: dict[tuple[str, str | None], list[tuple[SpeedOfLight, float]]] = defaultdict(list)
    for kernel, ns in times.items():
        for figure in by_kernel.get(kernel, ()):
            groups[figure.metric, figure.unit].append((figure, ns))
    return [_combined(timed, whole) for timed in groups.values() if whole]


def _combined(timed: list[tuple[SpeedOfLight, float]], whole_ns: float) -> SystemRow:
    """Value, peak and percent come from the same kernels, so that they agree."""
    kept = (
        [(figure, ns) for figure, ns in timed if figure.pct_of_peak is not None]
        or [(figure, ns) for figure, ns in timed if figure.value is not None]
        or timed
    )

    def by_time(field: str) -> float | None:
        known = [(value, ns) for figure, ns in kept if (value := getattr(figure, field)) is not None]
        covered_ns = sum(ns for _, ns in known)
        return sum(value * ns for value, ns in known) / covered_ns if covered_ns else None

    combined = kept[0][0]._replace(value=by_time("value"), peak=by_time("peak"), pct_of_peak=by_time("pct_of_peak"))
    return SystemRow(combined, 100 * sum(ns for _, ns in kept) / whole_ns)
