"""Which launches count: the sweep file's `kernels` key, with one meaning under every profiler."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from roofsweep.errors import RoofsweepError
from roofsweep.model import Launch


@dataclass(frozen=True)
class Selection:
    """`confined_to` is not a key of the sweep file. It lists the kernels that `include` means, by the timer's names."""

    include: str | None = None
    exclude: str | None = None
    skip: int = 0
    count: int | None = None
    last: int | None = None
    split: Literal["shape"] | None = None
    range: str | None = None
    skip_ranges: int = 0
    confined_to: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "confined_to", tuple(self.confined_to))  # JSON gives a list.
        if self.skip_ranges and not self.range:
            raise RoofsweepError("`skip_ranges` needs `range`, which names the ranges to count.")
        for pattern in filter(None, (self.include, self.exclude)):
            try:
                re.compile(pattern)
            except re.error as error:
                cure = "To match a bracket or a star literally, put a backslash before it."
                raise RoofsweepError(f"'{pattern}' is not a regular expression ({error}). {cure}") from error

    @property
    def limits_launches(self) -> bool:
        return bool(self.skip or self.count or self.last)

    def without_range(self) -> "Selection":
        """A confined run then takes a kernel's last launches, since what comes before a range is warm-up and tuning."""
        wider = replace(self, range=None, skip_ranges=0)
        return replace(wider, count=None, last=self.last or self.count) if self.confined_to else wider

    def admits(self, name: str) -> bool:
        """Patterns are also tried without the `void ` that demangling puts before a template, so that `^` works."""
        spellings = (name, name.removeprefix("void "))
        if self.include and not any(re.search(self.include, spelling) for spelling in spellings):
            return False
        return not (self.exclude and any(re.search(self.exclude, spelling) for spelling in spellings))

    def after_skip(
        self, names: Sequence[str], launches: Sequence[Launch], in_range: Sequence[bool] | None = None
    ) -> dict[str, list[int]]:
        """The positions of the selected launches by kernel, before `limit`. The sequences are in launch order."""
        admitted = {name for name in set(names) if self.admits(name)}
        groups: dict[str, list[int]] = {}
        for position, (name, launch) in enumerate(zip(names, launches, strict=True)):
            if name in admitted and (in_range is None or in_range[position]):
                groups.setdefault(self._kernel_name(name, launch), []).append(position)
        return {name: positions[self.skip :] for name, positions in groups.items() if len(positions) > self.skip}

    def limit(self, positions: list[int]) -> list[int]:
        """What `count` and `last` leave of a kernel's launches."""
        kept = positions[: self.count]
        return kept[-self.last :] if self.last else kept

    def _kernel_name(self, name: str, launch: Launch) -> str:
        if self.split and launch.grid:
            return f"{name} [grid {launch.grid}, block {launch.block or '?'}]"
        return name
