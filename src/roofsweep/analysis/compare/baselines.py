"""Which pairs are shown: each variant against its baseline, or against a stand-in for one that has no time."""

from collections import defaultdict
from itertools import pairwise

from roofsweep.analysis.cache import per_study
from roofsweep.analysis.compare.commits import on_one_line
from roofsweep.analysis.compare.ranking import contests, timed_variants
from roofsweep.analysis.compare.steps import findings
from roofsweep.store.read import Study
from roofsweep.study.pairs import is_chained


@per_study
def baselines(study: Study) -> dict[str, str]:
    """Each target's baseline, in the order written.

    Of the variants whose baseline has no time, the first stands in for it.
    """
    found = {}
    for target, baseline in _declared(study).items():
        shown = stand_ins(study).get((baseline, _problems(study)[target]), baseline)
        if shown != target:
            found[target] = shown
    return found


@per_study
def stand_ins(study: Study) -> dict[tuple[str, str], str]:
    """Each stand-in, by the baseline that it replaces and the problem. There is none where it would have no target.

    Under `baseline: previous` it is the last earlier variant that has a time.
    """
    timed = timed_variants(study)
    orphans = defaultdict(list)
    for target, baseline in _declared(study).items():
        if baseline not in timed and target in timed:
            orphans[baseline, _problems(study)[target]].append(target)
    if is_chained(study.variants.values(), study.settings.baseline):
        return {key: earlier for key in orphans if (earlier := _last_timed(study, key[0], timed))}
    return {key: targets[0] for key, targets in orphans.items() if len(targets) > 1}


def all_pairs(study: Study) -> list[tuple[str, str]]:
    """Baseline and target: those declared, and then those with a stand-in."""
    return list(
        dict.fromkeys(
            (baseline, target) for own in (_declared(study), baselines(study)) for target, baseline in own.items()
        )
    )


def steps(study: Study) -> list[tuple[str, str]]:
    """The arrows of a roofline. Workloads at equal parameters make a chain, in the order written.

    Imported files have no order but that of their names, so where they were given a baseline, all arrows start at it.
    A range has them only where its time changed.
    """
    is_fan = study.settings.origin == "import" and study.settings.baseline is not None
    groups = defaultdict(list)
    for target, baseline in baselines(study).items():
        if on_one_line(study, baseline, target):
            continue
        if not study.variants[target].disqualified and not study.variants[baseline].disqualified:
            groups[baseline, target if is_fan else frozenset(study.variants[target].written.items())].append(target)
    order = {name: position for position, name in enumerate(study.variants)}
    found = [span.sides for span in findings(study)]
    for (baseline, written), targets in groups.items():
        chain = [baseline, *targets]
        if len(targets) > 1 and written == frozenset(study.variants[baseline].written.items()):
            chain = sorted(chain, key=order.__getitem__)
        found += pairwise(chain)
    return found


def _last_timed(study: Study, variant: str | None, timed: set[str]) -> str | None:
    while variant and variant not in timed:
        variant = _declared(study).get(variant)
    return variant


@per_study
def _declared(study: Study) -> dict[str, str]:
    return {pair.target: pair.baseline for pair in study.pairs if pair.baseline}


@per_study
def _problems(study: Study) -> dict[str, str]:
    return {place.variant: contest.problem for contest in contests(study) for place in contest.places}
