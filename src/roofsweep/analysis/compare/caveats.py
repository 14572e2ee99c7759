"""What a reader must know before trusting a comparison.

The sentences name no variant, so that a report can show one for all the pairs that share it.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from roofsweep.analysis.compare.changes import SIDES, Change
from roofsweep.analysis.compare.statistics import Estimate, Verdict, leaning, outliers
from roofsweep.analysis.compare.timings import Runs, total
from roofsweep.analysis.kernel.compiled import compiled_kernels
from roofsweep.model import repeat_name
from roofsweep.store.read import Study
from roofsweep.store.variants import Variant
from roofsweep.study.settings import Objective
from roofsweep.units import counted, number, some

TOO_SHORT = "The time is below the timer's resolution, so there is no ratio. Give each launch more work."
TOO_FEW_DIGITS = (
    "The objective is printed with too few digits for a verdict. Print more digits: more runs will not help."
)
_NOT_THE_CODE = "so a difference in kernel time comes from the launches, the data or the machine."
SAME_CODE = f"The kernels have the same machine code on both sides, {_NOT_THE_CODE}"
KERNEL_HAS_SAME_CODE = f"It has the same machine code on both sides, {_NOT_THE_CODE}"

_LONGEST_PAUSE_S = 600


def fault(study: Study, variant: Variant, runs: Runs) -> str | None:
    """Why a variant's time cannot be trusted, as the rest of a sentence."""
    if variant.failure and variant.disqualified:
        return variant.failure.sentence("").strip(" .")
    if not runs:
        return "has no finished run"
    whole = total(study, runs)
    goal = study.settings.goal
    if goal.run_metric and not whole.sample:
        return _lacks_metric(goal, runs)
    if goal.name == "span" and whole.is_window:
        return "has a trace of only part of a run, so its span is arbitrary; select whole steps with `kernels: {range}`"
    if goal.run_metric and goal.name != "span":
        return None
    if variant.declared.is_one_kernel and whole.sample and study.settings.objective == "launch_time":
        return None  # the launches that were measured are as good without those that were not
    if whole.aborted:
        return "has a run that ended early, so its time is incomplete"
    if failed := whole.failed_launches:
        return f"has {counted(failed, 'launch')} that the profiler failed to measure, so its time is incomplete"
    if whole.sample is None:
        return "has no launch counts, which `launch_time` needs and `--objective kernel_time` does not"
    return None


def _lacks_metric(goal: Objective, runs: Runs) -> str:
    at, value = next(
        (at, one) for at, run in enumerate(runs) if (one := run.metric(str(goal.run_metric))) is None or one <= 0
    )
    where = _run_name(runs, at) + (f" (log: {runs[at].log})" if runs[at].log else "")
    if value is not None:
        return f"has {goal.name} {number(value)} in {where}, and a ratio needs a number above 0"
    if goal.is_printed:
        return f"has no {goal.name} in {where}"
    if goal.name == "span":
        return f"has no span, as the study has no timestamps of {where}; nsys, rocprofv3, torch and trace give them"
    return f"has no wall time in {where}, which was imported or stored without one; `run --again` measures it"


def is_rounded_away(study: Study, sides: Sequence[Runs]) -> bool:
    """Whether a side prints one number every time, whose last digit is worth more than the threshold."""
    threshold = study.settings.compare.threshold
    wholes = (total(study, runs) for runs in sides if study.settings.goal.is_printed)
    return any(len(set(whole.scores)) == 1 and whole.step > threshold * whole.scores[0] for whole in wholes)


def share_runs(study: Study, baseline: str, target: str) -> bool:
    """Whether both have the same runs, as when a parameter changes neither the build nor the command."""
    first, second = ({run.digest for run in study.runs(name) if not run.alongside} for name in (baseline, target))
    return first == second and any(first)


def has_same_code(study: Study, row: Change) -> bool:
    """Whether a kernel's machine code is the same on both sides.

    The verdict still stands, since the same code may be launched differently or on other data.
    """
    old, new = (
        [
            (own.architecture, own.code) if (own := compiled_kernels(study, variant).get(name)) else None
            for name in names
        ]
        for variant, names in ((row.baseline, row.baseline_kernels), (row.target, row.target_kernels))
    )
    return bool(old) and old == new and all(one and one[1] for one in old)


def unlike(baseline: Runs, target: Runs) -> Iterator[str]:
    """The differences in how the two sides were measured."""
    old, new = baseline[0], target[0]
    if old.mode != new.mode:
        yield "One side has only a counter run and the other only timing runs. Collecting counters changes durations."
    if old.profiler != new.profiler:
        yield f"The two sides were measured by different profilers ({old.profiler} and {new.profiler})."
    elif _differ(old.tool_version, new.tool_version):
        yield f"The two sides were measured by different tool versions ({old.tool_version} and {new.tool_version})."
    if _differ(old.device, new.device):
        yield f"The two sides ran on different devices ({old.device} and {new.device})."
    hosts = [sorted({run.host for run in runs if run.host}) for runs in (baseline, target)]
    if all(hosts) and hosts[0] != hosts[1]:
        yield f"The two sides ran on different hosts ({some(hosts[0])} against {some(hosts[1])})."
    if old.conditions != new.conditions:
        first, second = (json.loads(run.conditions or "{}") for run in (old, new))
        if names := [name for name in first if _differ(first[name], second.get(name))]:
            yield f"The two sides differ in {some(f'{name} ({first[name]} and {second[name]})' for name in names)}."
    if apart := time_apart(baseline, target):
        yield apart
    if old.ranks != new.ranks:
        yield f"The two sides have different numbers of ranks ({old.ranks} and {new.ranks}); the slowest rank counts."


def time_apart(baseline: Runs, target: Runs) -> str | None:
    """Warns if the sides were timed far apart: the interval covers noise between repeats, but not drift."""
    starts = [sorted(filter(None, (_moment(run.started) for run in runs))) for runs in (baseline, target)]
    if len(starts[0]) > 1 and len(starts[1]) > 1:
        gap = max(starts[0][0] - starts[1][-1], starts[1][0] - starts[0][-1])
        if gap > _LONGEST_PAUSE_S:
            return "The two sides were not timed together, so drift may look like a change. Time both again."
    return None


def _moment(started: str | None) -> float | None:
    try:
        return datetime.fromisoformat(started or "").timestamp()
    except ValueError:
        return None


def outlier_runs(study: Study, sides: Sequence[Runs]) -> Iterator[str]:
    for side, runs in zip(SIDES, sides, strict=True):
        whole = total(study, runs)
        if far := outliers(whole.scores, whole.step):
            verb = "read" if study.settings.goal.is_printed else "took"
            listed = some(f"{_run_name(runs, at)} {verb} {number(ratio)}x the median" for at, ratio in far.items())
            yield f"Outlier among the {side}'s runs: {listed}. It is counted, and widens the interval."


def _run_name(runs: Runs, position: int) -> str:
    """A run's name, numbered as in the progress lines. An imported run is also known by its file."""
    run = runs[position]
    return f"run {position + 1} ({run.name})" if run.repeat is None else repeat_name(run.repeat, "run")


def misleading_total(
    study: Study, variants: Sequence[Variant], launches: Mapping[str, tuple[float | None, float | None]], paired: bool
) -> Iterator[str]:
    """`launches` holds both sides' counts for each matched kernel."""
    summed = study.settings.goal.name in ("kernel_time", "span")
    if summed and any(variant.declared.launch_limit for variant in variants):
        yield "`kernels: {count, last}` limits the launches, so the total does not cover the whole program."
    differing = [
        f"{label} {number(old)} to {number(new)}"
        for label, (old, new) in launches.items()
        if old and new and old != new
    ]
    if differing and not study.settings.objective:
        yield f"Launch counts differ ({some(differing)}), so the totals may not cover the same work."
    if not paired and not study.settings.goal.run_metric:
        yield "No kernel matches, so the two may not do the same job. `compare: {aliases: ...}` declares renames."


def reconciled(found: Estimate, each: Estimate, summed: Estimate, threshold: float) -> tuple[Estimate, bool]:
    """Where launch counts differ, a verdict stands only if the per-launch and the summed ratio both give it.

    Also says whether the two ratios disagree.
    """
    if each.speedup is None or summed.speedup is None:
        return found, False
    found = found._replace(p_slower=None if each.p_slower is None else max(each.p_slower, summed.p_slower or 0))
    if each.verdict == summed.verdict != "unreplicated":
        return found, False
    if leaning(each.speedup, threshold) == leaning(summed.speedup, threshold):
        verdict: Verdict = "unreplicated" if found.verdict == "unreplicated" else "inconclusive"
        needed, stopped = each.runs_needed or summed.runs_needed, each.stopped or summed.stopped
        return found._replace(verdict=verdict, runs_needed=needed, stopped=stopped), False
    if found.verdict != "unreplicated":
        found = found._replace(verdict="inconclusive", runs_needed=None, stopped=None)
    return found, True


def _differ(first: str | None, second: str | None) -> bool:
    """What one side did not record is not known to differ."""
    return bool(first and second and first != second)
