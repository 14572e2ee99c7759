"""From a kernel's sampled instructions to its few hot spots, whoever sampled them."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from roofsweep.model import WASTE, Cost, HotInstruction, HotSpot, HotSpots

MOST_SPOTS = 12
MOST_FOR_A_COST = 4

_MOST_INSTRUCTIONS = 3
# With fewer, the 95% interval of a share is wider than ten points either way.
_FEWEST_FOR_SHARES = 100
_FEWEST_FOR_A_STALL = 10


@dataclass
class Sampled:
    """One instruction. `stalls` counts its samples by reason."""

    offset: int
    samples: int | None = None
    costs: dict[Cost, float] = field(default_factory=dict)
    stalls: dict[str, int] = field(default_factory=dict)
    text: str | None = None
    path: str | None = None
    line: int | None = None

    @property
    def opcode(self) -> str:
        """With its modifiers, and without a predicate."""
        return next((word for word in (self.text or "").split() if not word.startswith("@")), "")


def gather(
    instructions: Sequence[Sampled], samples: int | None, costs: dict[Cost, float], launches: int | None
) -> HotSpots:
    """`samples` and `costs` are the whole kernel's. `instructions` may leave out the cold ones that have no line."""
    groups: dict[object, list[Sampled]] = defaultdict(list)
    for one in sorted(instructions, key=lambda one: one.offset):
        groups[(one.path, one.line) if one.path else one.offset].append(one)
    whole = samples if samples and samples >= _FEWEST_FOR_SHARES else None
    spots = sorted((_spot(group, whole, costs) for group in groups.values()), key=_heat, reverse=True)
    kept = {at for at, spot in enumerate(spots[:MOST_SPOTS]) if any(_heat(spot))}
    for cost in costs:
        amounts = Counter({at: spot.costs[cost] for at, spot in enumerate(spots) if spot.costs.get(cost)})
        kept.update(at for at, _ in amounts.most_common(MOST_FOR_A_COST if cost in WASTE else 1))
    chosen = [spots[at] for at in sorted(kept)]
    names = _short_names({spot.file for spot in chosen if spot.file})
    named = [spot._replace(file=names[spot.file]) if spot.file else spot for spot in chosen]
    return HotSpots(named, samples, costs, launches, {name: (path, None) for path, name in names.items()})


def _spot(group: Sequence[Sampled], whole: int | None, counted: Collection[Cost]) -> HotSpot:
    costs = {cost: sum(one.costs.get(cost, 0) for one in group) for cost in counted}
    hottest = sorted(group, key=_heat, reverse=True)[:_MOST_INSTRUCTIONS]
    wasteful = [max(group, key=lambda one: one.costs.get(cost, 0)) for cost in WASTE if costs.get(cost)]
    instructions = [
        HotInstruction(one.offset, one.text, *_shares([one], whole), *_waste(one.costs, counted))
        for one in {one.offset: one for one in (*hottest, *wasteful)}.values()
    ]
    opcodes = " ".join(sorted({one.opcode.partition(".")[0] for one in group if one.text}))
    return HotSpot(
        *(group[0].path, group[0].line, *_shares(group, whole), *_waste(costs, counted)),
        instructions=instructions,
        costs={cost: amount for cost, amount in costs.items() if amount},
        opcodes=opcodes,
    )


def _heat(one: Sampled | HotSpot) -> tuple[float, float]:
    return one.samples or 0, sum(one.costs.get(cost, 0) for cost in WASTE)


def _waste(costs: dict[Cost, float], counted: Collection[Cost]) -> tuple[float | None, float | None]:
    passes, sectors = (costs.get(cost, 0) if cost in counted else None for cost in WASTE)
    return passes, sectors


def _shares(group: Sequence[Sampled], whole: int | None) -> tuple[int | None, float | None, str | None]:
    if group[0].samples is None:
        return None, None, None
    samples = sum(one.samples or 0 for one in group)
    stalls: Counter[str] = Counter()
    for one in group:
        stalls.update(one.stalls)
    stall = max(sorted(stalls), key=stalls.__getitem__) if stalls.total() >= _FEWEST_FOR_A_STALL else None
    return samples, round(100 * samples / whole, 4) if whole else None, stall


def _short_names(paths: Iterable[str]) -> dict[str, str]:
    """Each path with only enough folders to tell the files apart. A report may come from Windows."""
    parts = {path: posixpath.normpath(path.replace("\\", "/")).split("/") for path in sorted(paths)}
    names = {}
    for path, own in parts.items():
        others = [other for name, other in parts.items() if name != path]
        unlike = (n for n in range(1, len(own) + 1) if all(other[-n:] != own[-n:] for other in others))
        names[path] = "/".join(own[-length:]) if (length := next(unlike, 0)) else path
    return names
