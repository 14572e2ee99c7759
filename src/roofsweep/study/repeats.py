"""The numbers of timing runs at which `repeats: auto` looks at its results."""

import math
from collections.abc import Sequence
from functools import cache

from roofsweep.model import BEFORE_FINAL

FEWEST_RUNS = 3  # for a verdict
MOST_UNRACED = 8


def is_race(rivals: int, gated: bool) -> bool:
    """`rivals` counts all the variants of a problem. A gate judges each of them, so none can be dropped."""
    return rivals > MOST_UNRACED and not gated


def first_runs(auto_repeats: Sequence[int], rivals: int, gated: bool) -> int:
    """The number of runs that a variant with automatic repeats gets in the first round."""
    return 1 if is_race(rivals, gated) else looks(*auto_repeats)[0]


def heats(auto_repeats: Sequence[int]) -> int:
    """1 if a race's first run only picks which variants go on, or 0 if a verdict needs that run as a sample."""
    return int(auto_repeats[1] > FEWEST_RUNS)


def final_runs(auto_repeats: Sequence[int]) -> int:
    """How many of the `max` runs a race reserves for its final, if `min` leaves room for them."""
    fewest, most = auto_repeats
    runs = min(max(most // 5, FEWEST_RUNS), 2 * FEWEST_RUNS)
    return runs if heats(auto_repeats) + fewest + runs <= most else 0


def race_looks(auto_repeats: Sequence[int]) -> tuple[int, ...]:
    return looks(auto_repeats[0], auto_repeats[1] - heats(auto_repeats) - final_runs(auto_repeats))


def final_looks(auto_repeats: Sequence[int], raced: int) -> tuple[int, ...]:
    """A final may take what the `raced` runs before it have left of `max`."""
    first = max(final_runs(auto_repeats), FEWEST_RUNS)
    return looks(first, max(auto_repeats[1] - raced, first))


def is_final(repeat: int | None) -> bool:
    return (repeat or 0) > BEFORE_FINAL


@cache
def looks(fewest: int, most: int) -> tuple[int, ...]:
    """The run counts to test at: 3, 6, 10, 17, 30. Each costs a wait in a queue, so they grow by up to two times."""
    first = min(max(fewest, FEWEST_RUNS), most)
    steps = math.ceil(math.log2(most / first))
    return (*(math.ceil(first * (most / first) ** (step / steps) - 1e-9) for step in range(steps)), most)
