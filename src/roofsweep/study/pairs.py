"""Which variant each variant is compared with."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol, TypeVar

from roofsweep.errors import StudyError, choose_from, suggest
from roofsweep.study.settings import Baseline

PREVIOUS = "previous"
COMMIT = "commit"


class Pairable(Protocol):
    """A variant, with its parameters as they were written."""

    @property
    def name(self) -> str: ...
    @property
    def workload(self) -> str: ...
    @property
    def written(self) -> Mapping[str, str]: ...


_Variant = TypeVar("_Variant", bound=Pairable)


class Pair(NamedTuple):
    """Where a target has no partner, or several, `baseline` is None and `note` says so."""

    baseline: str | None
    target: str
    note: str | None = None


def find_pairs(variants: Sequence[Pairable], baseline: Baseline, problem: Sequence[str]) -> list[Pair]:
    """A pair for each variant that is not itself a baseline."""
    if not variants:
        return []
    if is_chained(variants, baseline):
        return _chained(variants, problem)
    bases, fixed = _baselines(variants, baseline, problem)
    base_names = {base.name for base in bases}
    index = _Partners(bases, fixed)
    return [_pair(target, index.of(target)) for target in variants if target.name not in base_names]


def is_chained(variants: Iterable[Pairable], baseline: Baseline) -> bool:
    """Whether each variant is compared with the one before it. A workload named `previous` is an ordinary baseline."""
    return baseline == PREVIOUS and not any(PREVIOUS in (variant.workload, variant.name) for variant in variants)


def lines_along(variants: Iterable[_Variant], parameters: Collection[str]) -> dict[str, list[_Variant]]:
    """Groups the variants that differ only in `parameters`, in the order written, by the rest of their names."""
    lines, moving = defaultdict(list), tuple(f"{name}=" for name in parameters)
    for variant in variants:
        lines[",".join(part for part in variant.name.split(",") if not part.startswith(moving))].append(variant)
    return dict(lines)


def _chained(variants: Sequence[Pairable], problem: Sequence[str]) -> list[Pair]:
    """Pairs neighbouring commits, or else workloads, or else values. A workload follows a range's last commit."""
    workloads = defaultdict(list)
    for variant in variants:
        workloads[variant.workload].append(variant)
    has_commits = any(COMMIT in variant.written for variant in variants)
    if has_commits and COMMIT in problem:
        raise StudyError(
            f"`baseline: {PREVIOUS}` compares commits, and '{COMMIT}' is in `problem`: variants that do different "
            "jobs are not compared. Remove it from there."
        )
    along = {COMMIT} if has_commits or len(workloads) > 1 else _first_swept(variants, problem)
    pairs: list[Pair] = []
    before = None
    for own in workloads.values():
        lines = lines_along(own, along).values()
        pairs += [Pair(old.name, new.name) for line in lines for old, new in pairwise(line)]
        if before and COMMIT not in own[0].written:
            pairs += [_pair(target, before.of(target)) for target in own]
        before = _Partners([line[-1] for line in lines], along)
    order = {variant.name: position for position, variant in enumerate(variants)}
    return sorted(pairs, key=lambda pair: order[pair.target])


def _first_swept(variants: Sequence[Pairable], problem: Sequence[str]) -> set[str]:
    """The first parameter outside `problem` that varies, and those whose values go with its own."""

    def values(*names: str) -> int:
        return len({tuple(map(variant.written.get, names)) for variant in variants})

    swept = [name for name in variants[0].written if name not in problem and values(name) > 1]
    return {name for name in swept if values(swept[0], name) == values(swept[0])}


def _baselines(
    variants: Sequence[Pairable], baseline: Baseline, problem: Sequence[str]
) -> tuple[list[Pairable], set[str]]:
    """The variants that are baselines, and the parameters in which a target may differ from its baseline."""
    first = variants[0]
    if baseline is None:
        several = any(variant.workload != first.workload for variant in variants)
        values = {name: value for name, value in first.written.items() if name not in problem}
        baseline = first.workload if several else values or (first.name if not first.written else {})
    if isinstance(baseline, Mapping):
        return _with_values(variants, baseline, problem), set(baseline)
    if of_workload := [variant for variant in variants if variant.workload == baseline]:
        if len(of_workload) < len(variants):
            return of_workload, set()
        if first.name != baseline:
            return _baselines(variants, None, problem)
    for variant in variants:
        if variant.name == baseline:
            return _at_every_problem(variant, variants, problem), set(variant.written) - set(problem)
    choices = [*(variant.workload for variant in variants), *(variant.name for variant in variants), PREVIOUS]
    raise StudyError(f"the baseline '{baseline}' is not a workload or a variant. {suggest(baseline, choices)}")


def _at_every_problem(named: Pairable, variants: Sequence[Pairable], problem: Sequence[str]) -> list[Pairable]:
    """The variants whose names differ from this one's only in the values of `problem`."""

    def method(variant: Pairable) -> list[str]:
        return [part for part in variant.name.split(",") if part.partition("=")[0] not in problem]

    return [variant for variant in variants if method(variant) == method(named)]


def _with_values(variants: Sequence[Pairable], values: Mapping[str, str], problem: Sequence[str]) -> list[Pairable]:
    chosen = list(variants)
    for name, value in values.items():
        if name in problem:
            raise StudyError(
                f"the baseline fixes '{name}', which is in `problem`: variants that do different jobs are not "
                "compared. Remove it from one of the two."
            )
        seen = [variant.workload if name == "workload" else variant.written.get(name) for variant in chosen]
        if all(own is None for own in seen):
            known = {parameter for variant in chosen for parameter in variant.written}
            raise StudyError(f"the baseline names '{name}', which is not a parameter. {suggest(name, sorted(known))}")
        chosen = [variant for variant, own in zip(chosen, seen, strict=True) if same_value(own) == same_value(value)]
        if not chosen:
            cure = choose_from(list(dict.fromkeys(filter(None, seen))))
            raise StudyError(f"the baseline matches nothing: no variant has {name}={value}. {cure}")
    exact = [v for v in chosen if all(v.written.get(name, value) == value for name, value in values.items())]
    return exact or chosen


def same_value(written: str | None) -> str | float | None:
    """Lets 1e3 find 1000."""
    try:
        number = float(written or "")
    except ValueError:
        return written
    return number if math.isfinite(number) else written


class _Partners:
    """Finds the baselines that agree with a target on every parameter that both have, without a scan for each."""

    def __init__(self, bases: Sequence[Pairable], fixed: set[str]) -> None:
        self._by_parameters: dict[frozenset[str], list[Pairable]] = defaultdict(list)
        for base in bases:
            self._by_parameters[frozenset(base.written) - fixed].append(base)
        self._indexes: dict[tuple[frozenset[str], tuple[str, ...]], dict[tuple[str, ...], list[Pairable]]] = {}

    def of(self, target: Pairable) -> list[Pairable]:
        found = []
        for parameters, bases in self._by_parameters.items():
            shared = tuple(sorted(parameters & set(target.written)))
            if (parameters, shared) not in self._indexes:
                index = self._indexes[parameters, shared] = defaultdict(list)
                for base in bases:
                    index[tuple(base.written[name] for name in shared)].append(base)
            found += self._indexes[parameters, shared].get(tuple(target.written[name] for name in shared), [])
        return found


def _pair(target: Pairable, partners: list[Pairable]) -> Pair:
    if len(partners) > 1:
        own_name = target.name.removeprefix(target.workload)
        partners = (
            [base for base in partners if base.workload == target.workload]
            or [base for base in partners if base.name.removeprefix(base.workload) == own_name]
            or partners
        )
    if len(partners) == 1:
        return Pair(partners[0].name, target.name)
    if not partners:
        return Pair(None, target.name, "no baseline variant has the same parameters")
    names = ", ".join(base.name for base in partners[:3]) + (", ..." if len(partners) > 3 else "")
    return Pair(None, target.name, f"{len(partners)} baseline variants fit ({names}): add values to `baseline`")
