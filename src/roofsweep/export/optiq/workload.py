"""What the export needs of a variant, which Optiq calls a workload."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from roofsweep.model import Profile, SpeedOfLight
from roofsweep.store.records import KernelRow
from roofsweep.store.variants import Variant


class Workload(NamedTuple):
    """`times` and `speed_of_light` are by kernel.

    `system` is the speed of light of all kernels together, each figure with the percentage of the time that it covers.
    """

    variant: Variant
    profile: Profile
    times: Mapping[str, KernelRow]
    speed_of_light: Mapping[str, Sequence[SpeedOfLight]]
    system: Sequence[tuple[SpeedOfLight, float]]

    @property
    def has_amd_metrics(self) -> bool:
        return self.profile.profiler == "rocprof-compute"
