"""The runs of one variant, and their identities.

An identity hashes all that affects a result and nothing else. Stored runs are found by it, so for the same sweep file
it must be the same in every release: what is empty is left out, which lets later releases add to it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from roofsweep.files import digest, slug
from roofsweep.model import Mode
from roofsweep.profilers import collector_class
from roofsweep.profilers.confining import confined
from roofsweep.profilers.timers import default_timer
from roofsweep.runner.spec import Task
from roofsweep.selection import Selection
from roofsweep.study.sweep import Workload

CONFINED_PREFIX = 11
"""A variant's confined counter runs share this many first letters of their ids, by which stored ones are found."""


def identity(**parts: object) -> str:
    return digest({name: part for name, part in parts.items() if part})


class RunTasks:
    """`template` is what all of them share, and `common` is the hash of that."""

    def __init__(self, workload: Workload, template: Task, common: str) -> None:
        self._workload, self._template, self._common = workload, template, common
        self._collector = collector_class(template.profiler)
        self._selection = Selection(**template.selection)
        self._timing_options = self._collector.identity(workload.options, self._selection, "timing")

    def timing_id(self, repeat: int, taken_by: Callable[[str], str | None]) -> str:
        """`taken_by` names the tool of a stored run, by its id."""
        profiler, timer = self._template.profiler, self._template.timer
        own = identity(
            common=self._common, profiler=profiler, options=self._timing_options, mode="timing", repeat=repeat
        )
        has_options = bool(self._workload.timer_options.keys() - {"path"})
        # The default timer is in no identity, so a run under that one may be the named timer's already.
        if self._template.names_timer and (has_options or taken_by(own) != timer):
            return self._timers_id(repeat) or own
        return own

    def counters_id(self) -> str:
        options = self._collector.identity(self._workload.options, self._selection, "counters")
        return identity(
            common=self._common, profiler=self._template.profiler, options=options, mode="counters", repeat=1
        )

    def confined_prefix(self) -> str:
        return identity(confined=self.counters_id(), kernels=self._template.selection)[:CONFINED_PREFIX]

    def confined_to(self, kernels: Sequence[str]) -> tuple[str, dict[str, Any]]:
        """The id and the selection of a counter run of these kernels."""
        own = self.confined_prefix() + digest(sorted(kernels))[CONFINED_PREFIX:]
        return own, confined(self._template.selection, kernels)

    def task(self, own: str, mode: Mode, repeat: int, earlier: list[str]) -> Task:
        folder = f"runs/{slug(self._template.variant)}-{own}"
        return replace(self._template, id=own, folder=folder, mode=mode, repeat=repeat, unless_failed=earlier)

    def _timers_id(self, repeat: int) -> str | None:
        """The id of a run under the named timer. None if that is the profiler itself, and it has no other default."""
        profiler, timer = self._template.profiler, str(self._template.timer)
        is_own = timer == profiler
        if is_own and not default_timer(profiler, self._workload.options):
            return None
        given = self._workload.options if is_own else self._workload.timer_options
        options = collector_class(timer).identity(given, self._selection, "timing")
        return identity(common=self._common, profiler=timer, options=options, mode="timing", repeat=repeat, own=is_own)
