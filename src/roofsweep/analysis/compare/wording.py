"""A comparison's numbers in words, the same wherever they are shown."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from roofsweep.analysis.compare.changes import Change
from roofsweep.units import ratio, some

STOPS = {
    "hopeless": "The repeats stopped early, as the noise leaves little hope of a verdict within their `max`.",
    "max": "The repeats stopped at their `max`.",
}

_STOPPED = {"hopeless": "stopped as hopeless", "max": "stopped at max"}
_MOST_RUNS = 1000
_SLIGHT = 0.02


def runs_needed(runs: int) -> str:
    return f"about {runs:,} runs" if runs <= _MOST_RUNS else f"over {_MOST_RUNS:,} runs"


def why_stopped(rows: Sequence[Change]) -> str:
    """A sentence, with a space before it, for each way in which these rows' repeats stopped."""
    return "".join(f" {text}" for stop, text in STOPS.items() if any(row.stopped == stop for row in rows))


def both_ratios(row: Change) -> str:
    return f"{ratio(row.per_launch_speedup)} per launch, {ratio(row.summed_speedup)} summed"


def finding(row: Change) -> str:
    """A row's result in words, followed by the span's result if that disagrees."""
    if not row.span_speedup:
        return _finding(row)
    if abs(row.span_speedup - 1) < _SLIGHT:
        return f"{_finding(row)}, but {ratio(row.span_speedup)} by span"
    factor = ratio(max(row.span_speedup, 1 / row.span_speedup))
    return f"{_finding(row)}, but {factor} {'faster' if row.span_speedup > 1 else 'slower'} by span"


def _finding(row: Change) -> str:
    """1.42x faster. Only a verdict or a plain ratio is called faster or slower."""
    if row.withheld and row.speedup:
        return f"{both_ratios(row)}, {row.verdict}"
    if row.speedup is None:
        return f"not compared: {row.withheld}" if row.withheld else row.verdict
    each = f" in {row.objective}" if row.is_printed else " per launch" if is_by_launch(row) else ""
    each = " by span" if row.objective == "span" else " in kernel time" if row.span_speedup and not each else each
    if row.stopped == "dropped":
        return f"{ratio(row.speedup)}{each}, dropped"
    if row.verdict in ("same", "inconclusive") or (row.verdict == "unreplicated" and abs(row.speedup - 1) < _SLIGHT):
        cure = row.runs_needed and f"{runs_needed(row.runs_needed)} would settle it"
        notes = "; ".join(note for note in (_STOPPED.get(row.stopped or ""), cure) if note)
        return f"{ratio(row.speedup)}{each}, {row.verdict}" + f" ({notes})" * bool(notes)
    factor = f"{ratio(max(row.speedup, 1 / row.speedup))} {_in_words(row, 'faster' if row.speedup > 1 else 'slower')}"
    return f"{factor}{each}, unreplicated" if row.verdict == "unreplicated" else factor + each


def verdict_word(row: Change) -> str:
    if row.stopped == "dropped":
        return "dropped"
    return "not compared" if row.withheld and row.speedup is None else _in_words(row, row.verdict)


def _in_words(row: Change, verdict: str) -> str:
    """A printed number need not be a speed."""
    return {"faster": "better", "slower": "worse"}.get(verdict, verdict) if row.is_printed else verdict


def is_by_launch(row: Change) -> bool:
    """Whether the speed-up is per launch, and so may differ from the speed-up per run."""
    counts = [
        launches and launches / (len(kernels) or 1)
        for launches, kernels in (
            (row.baseline_launches, row.baseline_kernels),
            (row.target_launches, row.target_kernels),
        )
    ]
    return row.statistic in ("median", "mean") and counts[0] != counts[1]


def statistic(row: Change) -> str:
    """What the row's two times are."""
    if not row.is_of_kernels:
        return str(row.objective) if row.is_printed or row.objective == "span" else "the process"
    several = max(row.baseline_launches or 0, row.target_launches or 0) > 1
    return f"{row.statistic} launch" if row.statistic in ("median", "mean") and several else "sum per run"


def sentence(row: Change) -> str:
    """1.42x faster; shared-memory bank conflicts 65M to 0."""
    return f"{finding(row)}; {row.cause}" if row.cause else finding(row)


def merged(remarks: Iterable[tuple[str | None, str]], everyone: int | None = None) -> list[str]:
    """Each text once, prefixed by the variants that it is about, unless their number is `everyone`."""
    about: dict[str, dict[str, None]] = defaultdict(dict)
    for variant, text in remarks:
        about[text].update({variant: None} if variant else {})
    return [f"{some(names)}: {text}" if 0 < len(names) != everyone else text for text, names in about.items()]
