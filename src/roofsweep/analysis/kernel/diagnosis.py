"""All that is known of each of a variant's kernels, gathered for the figures, the terminal and the report."""

from dataclasses import dataclass
from functools import cached_property

from roofsweep.analysis.kernel.advice import Advice, advise
from roofsweep.analysis.kernel.bound import Bound, Utilisation, find_bound, utilisation
from roofsweep.analysis.kernel.coverage import why_uncounted
from roofsweep.analysis.kernel.execution import Fact, execution_facts
from roofsweep.analysis.kernel.findings import further_findings
from roofsweep.analysis.kernel.instructions import MixLine, mix_by_class, mix_in_detail
from roofsweep.analysis.kernel.memory import LevelTraffic, level_traffic
from roofsweep.analysis.kernel.speed_of_light import SystemRow, kernel_speed_of_light, system_speed_of_light
from roofsweep.analysis.kernel.times import KernelTimes, hints_of, kernel_times, why_empty
from roofsweep.analysis.lookup.kernels import find_kernel
from roofsweep.model import BINARY, Finding, Kernel, Profile, SpeedOfLight
from roofsweep.store.read import Study

NO_HINT = "The profiler recorded none for this kernel."


@dataclass
class Diagnosis:
    """One kernel. `times` are from the timing runs, and `record` is from the counter run, empty if it lacks the kernel.

    Where `counters` in the sweep file left it without counters, `uncounted` says so, with the cure. Each result is
    worked out when it is first asked for.
    """

    times: KernelTimes
    record: Kernel
    profile: Profile
    uncounted: str | None = None

    @cached_property
    def bound(self) -> Bound:
        return find_bound(self.record.rates, self.record.signals)

    @cached_property
    def advice(self) -> list[Advice]:
        return advise(self.record, self.bound, self.profile.roofs) if self.record.launches else []

    @property
    def findings(self) -> list[Finding]:
        """The profiler's own findings, where they add to the advice."""
        return further_findings(self.record.findings, self.advice)

    @property
    def utilisation(self) -> list[Utilisation]:
        return utilisation(self.record.rates)

    @property
    def levels(self) -> list[LevelTraffic]:
        return level_traffic(self.record.rates, self._rated_launch_ns)

    @property
    def mix(self) -> list[MixLine]:
        return mix_by_class(self.record.instructions)

    @property
    def mix_detail(self) -> list[MixLine]:
        return mix_in_detail(self.record.instructions)

    @property
    def execution(self) -> list[Fact]:
        return execution_facts(self.record)

    @property
    def _rated_launch_ns(self) -> float | None:
        """Rates are over the counter run's own durations, or without one over those of all timing runs."""
        counts = [launch.launches or 0 for launch in self.record.launches]
        if self.profile.mode == "timing" or not counts or not all(counts):
            return self.times.mean_ns
        return sum(launch.duration_ns for launch in self.record.launches) / sum(counts)


class VariantDiagnosis:
    """`kernels` come longest first. Where there are none, `why_empty` says why."""

    def __init__(self, study: Study, variant: str) -> None:
        self._study = study
        self.variant = study.variant(variant)
        self.profile = study.profile(variant) or Profile(self.variant.profiler or "", [])
        self.uncounted = why_uncounted(study, variant)
        records = {kernel.name: kernel for kernel in self.profile.kernels}
        self.kernels = [
            Diagnosis(
                times,
                records.get(times.kernel) or Kernel(times.kernel, []),
                self.profile,
                why_uncounted(study, variant, times.kernel),
            )
            for times in kernel_times(study, variant)
        ]

    @property
    def why_empty(self) -> str:
        return why_empty(self._study, self.variant.name)

    @cached_property
    def speed_of_light(self) -> dict[str, list[SpeedOfLight]]:
        """Each kernel's figures, by its name."""
        return kernel_speed_of_light(self._study, self.variant.name, self.profile)

    @cached_property
    def system_speed_of_light(self) -> list[SystemRow]:
        return system_speed_of_light(self.profile, self.speed_of_light, [one.times for one in self.kernels])

    def find(self, wanted: str) -> Diagnosis:
        name = find_kernel(
            {one.times.kernel: one.times.label for one in self.kernels}, wanted, f"'{self.variant.name}'"
        )
        return next(one for one in self.kernels if one.times.kernel == name)

    def hint(self, topic: str, kernel: Diagnosis | None = None) -> str:
        """Why there is nothing on one of the topics of `Profile.hints`, and what to collect."""
        if not self.kernels:
            return self.why_empty
        hint = (kernel or self).uncounted or hints_of(self._study, self.variant.name).get(topic, NO_HINT)
        unread = self.profile.hints.get(BINARY) if topic == "execution" else None
        return f"{hint} {unread}" if unread else hint
