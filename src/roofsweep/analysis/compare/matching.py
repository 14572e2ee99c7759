"""Which of the target's kernels stands for which of the baseline's. In doubt, a kernel stays unmatched."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from roofsweep.analysis.compare.similarity import nearest
from roofsweep.names import bare_name, without_compiler_suffix
from roofsweep.selection import Selection
from roofsweep.units import some

LONE = "the only kernel on each side"
ALONE = ("only in the baseline", "only in the target")

_LEAST_SIMILARITY = 0.6
_NAME_MARGIN = 0.2
_ARGUMENT_MARGIN = 1e-5
_MOST_CANDIDATES = 50
_ENOUGH_LETTERS = 20
_NUMBERED = re.compile(r"(triton_\w+)_\d+")
_WORD = re.compile(r"[^\W_]+")


class Identity(NamedTuple):
    name: str
    label: str
    source_location: str | None = None
    operator: str | None = None
    grid: str | None = None
    block: str | None = None
    launches: int | None = None


class Match(NamedTuple):
    """Full names. A removed kernel has no `target`, an added one no `baseline`, and a fusion several."""

    baseline: tuple[str, ...]
    target: tuple[str, ...]
    reason: str


class Matching(NamedTuple):
    matches: list[Match]
    warnings: list[str]


_Key = Callable[[Identity], Hashable | None]


def match_kernels(
    baseline: Iterable[Identity], target: Iterable[Identity], aliases: Mapping[str, Sequence[str]] | None = None
) -> Matching:
    """Every kernel is in exactly one match."""
    matcher = _Matcher(baseline, target)
    for new, old in (aliases or {}).items():
        matcher.by_alias(new, old)
    matcher.by_number()
    for reason, key in _KEYS:
        if not all(matcher.left):
            break
        matcher.by_key(reason, key)
    matcher.by_common_words()
    matcher.by_shape()
    matcher.by_similarity()
    return matcher.finish()


_bare = lru_cache(maxsize=2**16)(bare_name)


def _outline(kernel: Identity) -> Hashable:
    """Namespace, name and template arguments, without the parameters."""
    name = without_compiler_suffix(kernel.name).removeprefix("void ")
    depth = 0
    for bracket in reversed(list(re.finditer(r"[()]", name)) if name.endswith(")") else []):
        depth += 1 if bracket[0] == ")" else -1
        if depth == 0:
            return name[: bracket.start()]
    return name


def _unnumbered(kernel: Identity) -> Hashable | None:
    return found[1] if (found := _NUMBERED.fullmatch(kernel.name)) else None


def _number(name: str) -> int:
    return int(name.rpartition("_")[2])


def _shape(kernel: Identity) -> Hashable | None:
    return (kernel.grid, kernel.block, kernel.launches) if kernel.grid and kernel.block else None


def _with_bare_name(key: _Key) -> _Key:
    return lambda kernel: (_bare(kernel.name), own) if (own := key(kernel)) else None


_KEYS: tuple[tuple[str, _Key], ...] = (
    ("same name", lambda kernel: kernel.name),
    ("same name but for a compiler suffix", lambda kernel: without_compiler_suffix(kernel.name)),
    ("same name but for its parameters", _outline),
    ("same function name", lambda kernel: _bare(kernel.name)),
    ("same source location", lambda kernel: kernel.source_location),
    ("same function name and operator", _with_bare_name(lambda kernel: kernel.operator)),
    ("same operator", lambda kernel: kernel.operator),
    ("same function name and launch shape", _with_bare_name(_shape)),
)


class _Matcher:
    """`left` holds the kernels of the baseline and of the target that have no partner yet."""

    def __init__(self, baseline: Iterable[Identity], target: Iterable[Identity]) -> None:
        self._all = ({kernel.name: kernel for kernel in baseline}, {kernel.name: kernel for kernel in target})
        self.left = (dict(self._all[0]), dict(self._all[1]))
        self._matches: list[Match] = []
        self._warnings: list[str] = []
        self._candidates: tuple[dict[str, list[list[str]]], ...] = (defaultdict(list), defaultdict(list))

    def by_alias(self, new: str, old: Sequence[str]) -> None:
        """An alias also holds the other way round, for a comparison of the newer with the older."""
        common = self._all[0].keys() & self._all[1].keys()
        for patterns in ((old, [new]), ([new], old)):
            found = [[self._admitted(side, pattern, common) for pattern in patterns[side]] for side in (0, 1)]
            baseline, target = (list(dict.fromkeys(name for names in side for name in names)) for side in found)
            if baseline and target and not common.issuperset(baseline + target):
                self._take(baseline, target, "declared in `aliases`")
                return
        if set(self._admitted(1, new, common)) - common:
            self._warnings.append(f"The alias '{new}' is not used: no baseline kernel matches {' or '.join(old)}.")

    def by_number(self) -> None:
        """Inductor numbers its kernels in order, so one more early on gives every later one its neighbour's name."""
        baseline, target = (_grouped(side.values(), _unnumbered) for side in self.left)
        for stem, old in baseline.items():
            new = target.get(stem, [])
            if len(old) == len(new) and set(old) != set(new):
                for one, other in zip(*(sorted(names, key=_number) for names in (old, new)), strict=True):
                    self._take([one], [other], "same name" if one == other else "same name but for its number")

    def by_key(self, reason: str, key: _Key) -> None:
        baseline, target = (_grouped(side.values(), key) for side in self.left)
        for value, old in baseline.items():
            new = target.get(value, [])
            if len(old) == len(new) == 1:
                self._take(old, new, reason)
            elif new:
                self._doubt(old, new)

    def by_common_words(self) -> None:
        """Ignores words that many names on one side share and few on the other, such as a path or a version."""
        words = {name: _WORD.findall(name) for side in self.left for name in side} if all(self.left) else {}
        old, new = (Counter(word for name in side for word in words.get(name, ())) for side in self.left)
        lopsided = {word for word in old | new if max(old[word], new[word]) > max(2 * min(old[word], new[word]), 1)}

        def rest(kernel: Identity) -> Hashable | None:
            kept = [word for word in words[kernel.name] if word not in lopsided]
            letters = sum(map(len, kept))
            return tuple(kept) if letters >= min(_ENOUGH_LETTERS, sum(map(len, words[kernel.name])) / 2) else None

        if lopsided:
            self.by_key("same name but for a part that many kernels share", rest)

    def by_shape(self) -> None:
        """A shape says something only if no other kernel on its side has it."""
        if all(self.left) and any(len(side) > 1 for side in self._all):
            uses = [Counter(map(_shape, side.values())) for side in self._all]
            self.by_key("same launch shape", lambda k: _shape(k) if all(n[_shape(k)] == 1 for n in uses) else None)

    def by_similarity(self) -> None:
        if not all(self.left):
            return
        baseline, target = (_grouped(side.values(), lambda kernel: _bare(kernel.name)) for side in self.left)
        for function in [function for function in baseline if function in target]:
            self._closest(baseline.pop(function), target.pop(function), _words, _ARGUMENT_MARGIN, "similar arguments")
        old, new = ([name for names in side.values() for name in names] for side in (baseline, target))
        self._closest(old, new, _letter_pairs, _NAME_MARGIN, "similar name")

    def finish(self) -> Matching:
        if all(len(side) == 1 for side in (*self._all, *self.left)):
            self._take(list(self.left[0]), list(self.left[1]), LONE)
        reasons = [{name: self._why_alone(side, name) for name in self.left[side]} for side in (0, 1)]
        self._matches += [Match((name,), (), reason or ALONE[0]) for name, reason in reasons[0].items()]
        self._matches += [Match((), (name,), reason or ALONE[1]) for name, reason in reasons[1].items()]
        if doubted := [self._all[side][name].label for side in (0, 1) for name, why in reasons[side].items() if why]:
            self._warnings.append(
                f"Several partners fit {some(doubted)}, so none was chosen. `compare: {{aliases: ...}}` settles it."
            )
        return Matching(self._matches, self._warnings)

    def _admitted(self, side: int, pattern: str, common: set[str]) -> list[str]:
        """A kernel that both sides have is taken only if the pattern fits nothing else."""
        names = list(filter(Selection(include=pattern).admits, self.left[side]))
        return [name for name in names if name not in common] or names

    def _closest(
        self, old: list[str], new: list[str], parts: Callable[[str], set[str]], margin: float, reason: str
    ) -> None:
        """Pairs the kernels that are each other's nearest, by `margin` over the next."""
        found = nearest(list(map(parts, old)), list(map(parts, new)), _LEAST_SIMILARITY, margin)
        for own, (near, sure) in zip(old, found, strict=True):
            if sure:
                self._take([own], [new[near[0]]], reason)
            elif near:
                self._doubt([own], [new[at] for at in near])

    def _take(self, baseline: list[str], target: list[str], reason: str) -> None:
        self._matches.append(Match(tuple(baseline), tuple(target), reason))
        for side, names in zip(self.left, (baseline, target), strict=True):
            for name in names:
                del side[name]

    def _doubt(self, baseline: list[str], target: list[str]) -> None:
        """Each keeps the other side's list itself: to copy it for each would take quadratic time."""
        for candidates, own, others in zip(self._candidates, (baseline, target), (target, baseline), strict=True):
            for name in own:
                candidates[name].append(others)

    def _why_alone(self, side: int, name: str) -> str | None:
        others = self.left[1 - side]
        named = islice(chain.from_iterable(self._candidates[side].get(name, ())), _MOST_CANDIDATES)
        fitting = list(dict.fromkeys(others[other].label for other in named if other in others))
        return (
            f"ambiguous: could be {some([*fitting[:3], *['another'] * bool(fitting[3:])], 'or', 4)}"
            if fitting
            else None
        )


def _grouped(kernels: Iterable[Identity], key: _Key) -> dict[Hashable, list[str]]:
    groups: dict[Hashable, list[str]] = {}
    for kernel in kernels:
        if (value := key(kernel)) is not None:
            groups.setdefault(value, []).append(kernel.name)
    return groups


def _words(name: str) -> set[str]:
    return set(re.findall(r"\w+", name))


def _letter_pairs(name: str) -> set[str]:
    """The word `kernel` makes no two kernels alike."""
    stem = re.sub(r"_?kernel_?", "", _bare(name).lower())
    return {stem[at : at + 2] for at in range(len(stem) - 1)}
