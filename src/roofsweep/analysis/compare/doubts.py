"""When the times cannot say which of two variants is faster. The ranking and every comparison ask here."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from roofsweep.analysis.compare.matching import LONE, Match
from roofsweep.analysis.compare.statistics import leaning
from roofsweep.analysis.compare.timings import (
    Runs,
    Series,
    has_window,
    kernel_series,
    matched,
    settling_objective,
    total,
)
from roofsweep.analysis.compare.work import OTHER_JOB, more_work
from roofsweep.analysis.kernel.times import kernel_times
from roofsweep.store.read import Study
from roofsweep.units import number, ratio, some

# Each reads after "not compared: ".
Withheld = Literal[
    "failed", "time is missing", "another program", "other work", "launch counts differ", "minor kernels decide"
]

_VOUCH = "If they do the same job, say so: `compare: {same_job: true}`, or `--same-job`."
_CHOOSE = (
    "If each launch does the whole job, as in a benchmark that repeats a kernel, choose `objective: launch_time`. If "
    "the job takes all the launches, choose `objective: kernel_time`. "
    "`import`, `show` and `compare` take `--objective`."
)
_OF_A_WINDOW = (
    "The trace covers only part of a longer run, so the launch counts and sums depend on its length. Choose "
    "`objective: launch_time` (`--objective`), or select whole steps with `kernels: {range}` (`import --range`)."
)


class Side(NamedTuple):
    variant: str
    runs: Runs


class Doubt(NamedTuple):
    """`reason` is a clause, and `cure` whole sentences."""

    kind: Withheld
    reason: str
    cure: str

    @property
    def sentence(self) -> str:
        return f"{self.reason}. {self.cure}"


def find_doubt(study: Study, baseline: Side, target: Side) -> Doubt | None:
    return other_job(study, baseline, target) or other_measure(study, baseline, target)


def other_job(study: Study, baseline: Side, target: Side) -> Doubt | None:
    """The doubts that `same_job`, or a gate, overrules."""
    return other_program(study, baseline, target) or other_work(study, baseline, target)


def other_measure(study: Study, baseline: Side, target: Side) -> Doubt | None:
    """The doubts that remain even for the same job: another way to add up the launches would give another answer."""
    return other_counts(study, baseline, target) or other_weights(study, baseline, target)


def other_program(study: Study, one: Side, other: Side) -> Doubt | None:
    """A sweep on one device is one job by declaration. Imports, and workloads on other devices, must share kernels."""
    first, second = study.variants[one.variant], study.variants[other.variant]
    moved = one.runs[0].device != other.runs[0].device
    swept = second.written and second.workload == first.workload
    if _is_vouched_for(study) or swept or not (moved or study.settings.origin == "import"):
        return None
    matches = matched(study, one.runs[:1], other.runs[:1]).matches
    if _share_most(study, one.runs[:1], other.runs[:1], [m for m in matches if not (moved and m.reason == LONE)]):
        return None
    reason = f"{one.variant} shares few kernels or none with {other.variant}"
    # A library picks other kernels for another size.
    if work := other_work(study, one, other):
        return Doubt(
            "another program", f"{reason}, and {work.reason}", f"They may be different programs or sizes. {work.cure}"
        )
    return Doubt("another program", reason, f"They may be different programs. {_VOUCH}")


def other_work(study: Study, one: Side, other: Side) -> Doubt | None:
    """A variant that is faster although it does more work has won all the same."""
    times = [total(study, side.runs).sample for side in (one, other)]
    if _is_vouched_for(study) or not times[0] or not times[1]:
        return None
    faster, slower = (one, other) if times[0].time_ns <= times[1].time_ns else (other, one)
    shorter, longer = sorted(time.time_ns for time in times if time)
    times_slower = longer / shorter if shorter else 1
    if times_slower >= OTHER_JOB and (lacking := _lacking(study, slower, faster)):
        reason = f"{faster.variant} never launches {some(lacking)}, where {slower.variant} spends nearly all its time"
        return Doubt("other work", reason, f"See whether it ended early or skipped that work. {_VOUCH}")
    if not (more := more_work(study, slower.variant, faster.variant, times_slower)):
        return None
    reason = f"{slower.variant} has {number(more.times)} times the {more.what} of {faster.variant}"
    how = "`import --params 'mm_{n}' --problem n`" if study.settings.origin == "import" else "`problem: [n]`"
    cure = (
        f"To rank each size separately, name the parameters that change the job as its `problem`, as in {how}. {_VOUCH}"
    )
    return Doubt("other work", reason, cure)


def other_counts(study: Study, one: Side, other: Side) -> Doubt | None:
    """Harnesses launch a faster kernel more often, and other programs do one job in more or fewer launches."""
    old, new = total(study, one.runs), total(study, other.runs)
    sides = one.runs, other.runs
    if settling_objective(study, sides) or not old.launch_time or not new.launch_time or not new.kernel_time.time_ns:
        return None
    if old.counts == new.counts and old.launches == new.launches:
        return None
    threshold = study.settings.compare.threshold
    summed = old.kernel_time.time_ns / new.kernel_time.time_ns
    each = old.launch_time.time_ns / new.launch_time.time_ns
    if leaning(summed, threshold) == leaning(each, threshold):
        return None
    # The two also weigh several kernels differently, which is no reason for doubt unless the counts turn the result.
    effect = _effect_of_counts(study, one.runs, other.runs) or each / summed
    if leaning(effect, threshold) == "same" or leaning(summed * effect, threshold) == leaning(summed, threshold):
        return None
    reason = (
        f"With {number(new.launches)} launches against the {number(old.launches)} of {one.variant}, {other.variant} is "
        f"{_factor(each, threshold)} per launch and {_factor(summed, threshold)} summed"
    )
    return Doubt("launch counts differ", reason, _OF_A_WINDOW if has_window(study, sides) else _CHOOSE)


def other_weights(study: Study, one: Side, other: Side) -> Doubt | None:
    """Under `launch_time`, or with few launches kept, a kernel that runs once weighs as much as a frequent one."""
    if not (weighs_alike(study, one) or weighs_alike(study, other)):
        return None
    old, new = total(study, one.runs).sample, total(study, other.runs).sample
    if not old or not new or not new.time_ns or not (weighted := _weighted_speedup(study, one, other)):
        return None
    threshold, plain = study.settings.compare.threshold, old.time_ns / new.time_ns
    if leaning(plain, threshold) == leaning(weighted, threshold) or leaning(plain / weighted, 2 * threshold) == "same":
        return None
    by_launch = study.settings.objective == "launch_time"
    reason = (
        f"{other.variant} is {_factor(plain, threshold)} than {one.variant} in "
        f"{'one launch of each kernel' if by_launch else 'the launches that `count` or `last` keeps'}, but "
        f"{_factor(weighted, threshold)} with each kernel weighted by its total time"
    ).replace("as fast than", "as fast as")
    cure = "choose `objective: kernel_time`" if by_launch else "keep all launches"
    return Doubt(
        "minor kernels decide",
        reason,
        f"Leave set-up kernels out with `kernels: {{exclude}}` (`--exclude`), or {cure}.",
    )


def weighs_alike(study: Study, side: Side) -> bool:
    """Whether the objective may take no account of how often each of several kernels is launched."""
    if study.settings.goal.run_metric or len(total(study, side.runs).counts) < 2:
        return False
    if study.settings.objective == "launch_time":
        return True
    is_limited = study.variants[side.variant].declared.launch_limit
    return bool(is_limited) and any(row.whole_ns != row.total_ns for row in kernel_times(study, side.variant))


def _weighted_speedup(study: Study, one: Side, other: Side) -> float | None:
    """The speed-up if every launch of `one`, kept or not, took the mean time of `other`.

    None where too few kernels match.
    """
    matches = matched(study, one.runs, other.runs).matches
    if not _share_most(study, one.runs, other.runs, matches):
        return None
    series = kernel_series(study, one.runs), kernel_series(study, other.runs)
    wholes = [{row.kernel: row.whole_ns for row in kernel_times(study, side.variant)} for side in (one, other)]
    before_ns = after_ns = 0.0
    for match in matches:
        old, new = (sum(wholes[at].get(name, series[at][name].total_ns) for name in match[at]) for at in (0, 1))
        each = [sum(series[at][name].mean.time_ns for name in match[at]) for at in (0, 1)]
        before_ns += old
        after_ns += old * each[1] / each[0] if all(each) else new
    return before_ns / after_ns if after_ns else None


def _lacking(study: Study, slower: Side, faster: Side) -> list[str]:
    """The kernels that take nearly all of the slower side's time, if the faster has neither them nor replacements."""
    if len(total(study, faster.runs).counts) >= len(total(study, slower.runs).counts):
        return []
    matches, series = matched(study, slower.runs, faster.runs).matches, kernel_series(study, slower.runs)
    gone = [series[name] for match in matches if not match.target for name in match.baseline]
    kept_ns = sum(series[name].total_ns for match in matches if match.target for name in match.baseline)
    if any(not match.baseline for match in matches) or sum(one.total_ns for one in gone) < (OTHER_JOB - 1) * kept_ns:
        return []
    return [one.kernels[0].label for one in sorted(gone, key=lambda one: -one.total_ns)]


def _is_vouched_for(study: Study) -> bool:
    """A number that the program prints, such as a rate, is its own account of the job."""
    return study.settings.compare.same_job or study.settings.goal.is_printed


def _factor(speedup: float, threshold: float) -> str:
    words = {"faster": f"{ratio(speedup)} faster", "slower": f"{ratio(1 / speedup)} slower"}
    return words.get(leaning(speedup, threshold), "as fast")


def _effect_of_counts(study: Study, baseline: Runs, target: Runs) -> float | None:
    """What the speed-up would gain if the target's kernels were launched as often as the baseline's.

    None where too few kernels match to tell.
    """
    matches = matched(study, baseline, target).matches
    if not _share_most(study, baseline, target, matches):
        return None
    before, after = kernel_series(study, baseline), kernel_series(study, target)
    as_launched = at_equal_counts = 0.0
    for match in (match for match in matches if match.target):
        new = Series.joined([after[name] for name in match.target])
        rounds = Series.joined([before[name] for name in match.baseline]).rounds if match.baseline else None
        as_launched += new.total_ns
        at_equal_counts += new.total_ns * (rounds / new.rounds if rounds and new.rounds else 1)
    return as_launched / at_equal_counts


def _share_most(study: Study, baseline: Runs, target: Runs, matches: Sequence[Match]) -> bool:
    """Programs that use one library share its small kernels, so what counts is the time in those they share."""
    pairs = [match for match in matches if match.baseline and match.target]
    for side, runs in enumerate((baseline, target)):
        series = kernel_series(study, runs)
        shared_ns = sum(series[name].total_ns for match in pairs for name in match[side])
        if pairs and 2 * shared_ns >= sum(run.total_ns or 0 for run in runs) / len(runs):
            return True
    return False
