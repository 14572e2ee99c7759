"""The timing runs that `repeats: auto` wants next, from those that a study has."""

from collections.abc import Iterator
from functools import partial

from roofsweep.analysis.compare.baselines import baselines
from roofsweep.analysis.compare.commits import line_of, on_one_line, with_twins
from roofsweep.analysis.compare.comparing import compare_totals
from roofsweep.analysis.compare.gate import may_settle
from roofsweep.analysis.compare.ranking import contests
from roofsweep.analysis.compare.statistics import Sample
from roofsweep.analysis.compare.steps import histories
from roofsweep.analysis.compare.timings import Runs, are_of_a_final, like_runs, race_runs, sample_of
from roofsweep.analysis.rounds.repeats_needed import Problem, Sides, grown, needed_final, needed_runs
from roofsweep.store.read import Study
from roofsweep.store.variants import NOT_RUN, Variant
from roofsweep.study.pairs import is_chained
from roofsweep.study.repeats import final_looks, final_runs, first_runs, is_final


def wanted_runs(study: Study) -> dict[str, int]:
    """For each variant that should have more timing runs, how many of its own it should have after the next round.

    It is empty when every answer is settled, hopeless or at its most runs.
    """
    automatic = {name: variant for name, variant in study.variants.items() if _can_repeat(variant)}
    if not automatic:
        return {}
    owned = {name: _own_runs(study, name) for name in automatic}
    gated = study.settings.compare.gate
    wanted = {
        variant.name: first_runs(variant.declared.auto_repeats or (), len(rivals), gated or bool(line_of(study)))
        for rivals in study.problems.values()
        for variant in rivals
        if variant.name in automatic
    }
    if unfinished := {name: runs for name, runs in wanted.items() if runs > owned[name]}:
        return unfinished
    pairs = {pair.target: pair.baseline for pair in study.pairs if pair.baseline} if gated else baselines(study)
    if not gated and is_chained(study.variants.values(), study.settings.baseline):
        pairs = {target: baseline for target, baseline in pairs.items() if not on_one_line(study, baseline, target)}
    needed = needed_runs(_problems(study), pairs, study.settings.compare.threshold, partial(_unsettled_in_race, study))
    needed = with_twins(study, dict(sorted([*needed.items(), *_along_ranges(study)], key=lambda size: size[1])))
    wanted = {name: _with_uncounted(study, automatic[name], needed[name]) for name in automatic if name in needed}
    return {name: runs for name, runs in wanted.items() if runs > owned[name]}


def _along_ranges(study: Study) -> Iterator[tuple[str, int]]:
    """The next sizes for each step or creep that is still open, and for the first commit against the last."""
    for history in histories(study):
        changes = [span.change for span in (*history.links, *history.stretches) if span.is_open]
        for change in changes + [whole for whole in [history.whole] if whole and whole.is_open]:
            yield from grown(_sides(study, change.baseline, change.target))


def wanted_finals(study: Study) -> dict[str, int]:
    """Like `wanted_runs`, for the fresh runs of a final, once `wanted_runs` wants none."""
    wanted: dict[str, int] = {}
    for problem in _problems(study):
        able = [name for name in problem.samples if _can_have_final(study.variants[name])]
        if problem.is_race and able:
            fresh = {name: _final_so_far(study, name, problem.samples[name]) for name in able}
            threshold = study.settings.compare.threshold
            wanted |= needed_final(problem, fresh, baselines(study), threshold, partial(_unsettled, study))
    return wanted


def _can_have_final(variant: Variant) -> bool:
    declared = variant.declared
    return _can_repeat(variant) and bool(declared.raced and final_runs(declared.auto_repeats or ()))


def _final_so_far(study: Study, name: str, raced: Sample) -> Sample:
    """The final as a sample, of which only the number of runs and the looks matter."""
    declared = study.variants[name].declared
    looks = final_looks(declared.auto_repeats or (), raced.runs + declared.heats)
    return Sample(_own_runs(study, name, of_final=True), None, 0.0, looks)


def _can_repeat(variant: Variant) -> bool:
    is_unreached = bool(variant.failure and variant.failure.stage == NOT_RUN)
    return bool(variant.declared.auto_repeats) and (is_unreached or not variant.disqualified)


def _own_runs(study: Study, name: str, of_final: bool = False) -> int:
    own = (run for run in study.runs(name) if run.status == "ok" and run.mode == "timing" and not run.alongside)
    return sum(is_final(run.repeat) == of_final for run in own)


def _race_runs(study: Study, name: str) -> Runs:
    return race_runs(study, name, tuple(study.pooled_runs(name, "timing")))


def _with_uncounted(study: Study, variant: Variant, samples: int) -> int:
    """Adds the runs that do not count as samples: a race's first run, and any run that is unlike the rest."""
    uncounted = _own_runs(study, variant.name) - len(_race_runs(study, variant.name))
    most = max(variant.declared.auto_repeats or ()) - _own_runs(study, variant.name, of_final=True)
    return min(samples + max(uncounted, variant.declared.heats), most)


def _problems(study: Study) -> list[Problem]:
    gated = study.settings.compare.gate
    problems = []
    for contest in contests(study):
        timed = [place.variant for place in contest.places if place.rank and place.mode == "timing"]
        samples = _samples(study, {name: _race_runs(study, name) for name in timed})
        is_race = not gated and any(study.variants[name].declared.raced for name in timed)
        is_range = any(name in line_of(study) for name in timed)
        problems.append(Problem(samples, is_race, not gated and not contest.doubt and not is_range))
    return problems


def _unsettled_in_race(study: Study, baseline: str, target: str) -> Sides:
    """A verdict that rests on a final is left for that final to settle."""
    if any(are_of_a_final(study, name, tuple(study.pooled_runs(name, "timing"))) for name in (baseline, target)):
        return {}
    return _unsettled(study, baseline, target)


def _unsettled(study: Study, baseline: str, target: str) -> Sides:
    if not any(study.variants[name].declared.auto_repeats for name in (baseline, target)):
        return {}
    if study.settings.compare.gate:
        is_open = may_settle(study, baseline, target)
    else:
        is_open = compare_totals(study, baseline, target).is_open
    return _sides(study, baseline, target) if is_open else {}


def _sides(study: Study, baseline: str, target: str) -> Sides:
    return _samples(study, dict(zip((baseline, target), like_runs(study, baseline, target), strict=True)))


def _samples(study: Study, runs: dict[str, Runs]) -> Sides:
    return {name: sample for name, own in runs.items() if (sample := sample_of(study, name, own))}
