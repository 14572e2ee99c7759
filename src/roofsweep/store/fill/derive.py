"""The part of a study that each merge works out: a variant's kernel statistics, rates, roofs and warnings."""

import json
import math
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from roofsweep.model import Roof
from roofsweep.names import RUNTIME_PREFIX, bare_name
from roofsweep.selection import Selection
from roofsweep.store.fill.pairing import pair_names
from roofsweep.store.fill.rates import declared_work, effective_rates, rates_from_json
from roofsweep.store.fill.shards import quantile
from roofsweep.store.variants import Declared, Run, Variant, asked_of, confined_runs, pooled
from roofsweep.units import some


class _Measurement(NamedTuple):
    id: int
    kernel: int
    name: str
    launches: int | None
    total_ns: float
    median_ns: float | None
    shapes: int
    catalog: int


class _Times(NamedTuple):
    """A kernel's launches and time per run, on average."""

    launches: float | None
    total_ns: float

    @property
    def mean_ns(self) -> float | None:
        return self.total_ns / self.launches if self.launches else None


_ByKernel = dict[int, list[_Measurement]]
_NOTABLE_SHARE = 0.05


def derive(db: sqlite3.Connection, variant_id: int, variant: Variant, runs: Sequence[Run]) -> None:
    """`runs` are the variant's as they are stored in `db`."""
    timing, counters = pooled(runs, "timing", heats=variant.declared.heats), pooled(runs, "counters")
    warnings = list(variant.declared.warnings)
    shown_run = None
    parts = confined_runs(runs) if timing else []
    if timing or counters:
        # The clock sees no kernels, so kernel times come from the counter run.
        timed = timing if timing and not (counters and timing[0].profiler == "wall") else counters
        counted = _typical_first(counters or timing)
        shown_run = counted[0]
        measured = {run: _measurements(db, run) for run in {*timed, *counted}}
        timed_kernels, counted_kernels = (_by_kernel(measured[run] for run in own) for own in (timed, counted))
        if timed[0].profiler != shown_run.profiler:
            counted_kernels = _under_timers_names(counted_kernels, timed_kernels)
        if parts:
            shown_run, from_parts = parts[-1], _of_parts(db, parts, timed_kernels)
            counted_kernels |= from_parts
            warnings += _part_warnings(parts, timed_kernels, from_parts)
        times = _write_summaries(db, variant_id, variant.declared, timed_kernels, len(timed))
        device_roofs = [Roof(*roof) for roof in _recorded(db, parts or [shown_run], "roofs")]
        _write_rates(db, variant_id, variant, counted_kernels, None if counters or parts else times, device_roofs)
        warnings += _recorded(db, [*counters, *parts, *timing], "warnings")
        warnings += _run_warnings(runs, pooled(runs, "timing"), counters or parts)
        warnings += _kernel_warnings(variant, timed_kernels, counted_kernels, len(timed))
        warnings += _runtime_warnings(timed_kernels, times)
    db.execute(
        "UPDATE _variants SET device = ?, shown_run = ?, warnings = ?, profiler = coalesce(profiler, ?) WHERE id = ?",
        (
            next((run.device for run in (*timing, *counters) if run.device), None),
            shown_run and shown_run.id,
            json.dumps(list(dict.fromkeys(warnings))),
            shown_run and shown_run.profiler,
            variant_id,
        ),
    )


def _typical_first(runs: Sequence[Run]) -> list[Run]:
    """Metrics come from one real run, the median one, so that they agree with each other."""
    by_time = sorted(runs, key=lambda run: run.total_ns or 0)
    return [by_time.pop((len(by_time) - 1) // 2), *by_time]


def _recorded(db: sqlite3.Connection, runs: Sequence[Run], field: str) -> list[Any]:
    """The lists that the runs' profiles have in this field, one after another."""
    query = "SELECT json_extract(profile, ?) FROM json_each(?) ids CROSS JOIN _runs r ON r.id = ids.value"
    rows = db.execute(query, (f"$.{field}", json.dumps([run.id for run in runs])))
    return [item for (stored,) in rows if stored != "[]" for item in json.loads(stored)]


def _measurements(db: sqlite3.Connection, run: Run) -> list[_Measurement]:
    rows = db.execute(
        "SELECT m.id, kernel, name, launches, total_ns, median_ns, shapes, ? FROM _measurements m"
        " JOIN _kernels k ON k.id = kernel WHERE m.id BETWEEN ? AND ? AND slowest",
        (run.catalog, run.first_measurement, run.last_measurement),
    )
    return list(map(_Measurement._make, rows))


def _by_kernel(runs: Iterable[Sequence[_Measurement]]) -> _ByKernel:
    found = defaultdict(list)
    for measurement in chain.from_iterable(runs):
        found[measurement.kernel].append(measurement)
    return found


def _under_timers_names(counted: _ByKernel, timed: _ByKernel) -> _ByKernel:
    ids = {measured[0].name: kernel for kernel, measured in timed.items()}
    paired = pair_names((measured[0].name for measured in counted.values()), ids)
    return {ids[paired[own[0].name]] if own[0].name in paired else kernel: own for kernel, own in counted.items()}


def _of_parts(db: sqlite3.Connection, parts: Sequence[Run], timed: _ByKernel) -> _ByKernel:
    """A filter by name also admits kernels of similar name. Those count if timed, unless they have their own run."""
    asked: _ByKernel = {}
    others: _ByKernel = {}
    for run in reversed(parts):
        names = set(asked_of([run]))
        for kernel, own in _under_timers_names(_by_kernel([_measurements(db, run)]), timed).items():
            if kernel in timed:
                (asked if timed[kernel][0].name in names else others)[kernel] = own
    return others | asked


def _part_warnings(parts: Sequence[Run], timed: _ByKernel, counted: _ByKernel) -> Iterator[str]:
    asked = set(asked_of(parts))
    if missed := [one for kernel, (one, *_) in timed.items() if one.name in asked and kernel not in counted]:
        yield (
            f"The counter run did not find {_some(missed)} under the timer's name. Take `top` out of `counters` to "
            "collect every kernel, or name the profiler as the `timer`."
        )
    if narrow := [timed[kernel][0] for kernel, (one, *_) in counted.items() if one.shapes < timed[kernel][0].shapes]:
        yield (
            f"The counters of {_some(narrow)} are from a few launches, which lack some of the shapes that were timed. "
            "With `kernels: {split: shape}`, `top` chooses among the shapes."
        )


def _write_summaries(
    db: sqlite3.Connection, variant_id: int, declared: Declared, kernels: _ByKernel, runs: int
) -> dict[int, _Times]:
    times = {}
    for kernel, measured in kernels.items():
        counts = [measurement.launches for measurement in measured]
        launches = None if None in counts else sum(filter(None, counts)) / runs
        own = times[kernel] = _Times(launches, math.fsum(measurement.total_ns for measurement in measured) / runs)
        low = high = median = None
        if all(measurement.median_ns is not None for measurement in measured):
            query = "SELECT duration_ns FROM json_each(?) CROSS JOIN _launches ON measurement = value"
            ordered = sorted(row[0] for row in db.execute(query, [json.dumps([one.id for one in measured])]))
            low, high, median = ordered[0], ordered[-1], quantile(ordered, 0.5)
        wholes = (
            [_unlimited_ns(db, one, declared.launch_limit) for one in measured] if declared.launch_limit else [None]
        )
        unlimited_ns = None if None in wholes else math.fsum(filter(None, wholes)) / runs
        row = (variant_id, kernel, *own, low, high, own.mean_ns, median, unlimited_ns)
        db.execute("INSERT INTO _summaries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    return times


def _unlimited_ns(db: sqlite3.Connection, measurement: _Measurement, limit: int) -> float | None:
    """A kernel that did not reach the limit lost nothing to it."""
    if measurement.launches and measurement.launches < limit:
        return measurement.total_ns
    query = "SELECT json_extract(rest, '$.unlimited[0]') FROM _details WHERE measurement = ?"
    found: float | None = db.execute(query, (measurement.id,)).fetchone()[0]
    return found


def _write_rates(
    db: sqlite3.Connection,
    variant_id: int,
    variant: Variant,
    kernels: _ByKernel,
    pooled_times: dict[int, _Times] | None,
    roofs: Sequence[Roof],
) -> None:
    """Rates are over the counter run's own durations. Without one they are over `pooled_times`."""
    device_roofs = {roof.quantity: roof for roof in roofs}
    declared_roofs = {roof.quantity: roof for roof in variant.declared.roofs}
    db.executemany(
        "INSERT INTO _roofs VALUES (?, ?, ?, ?, ?)",
        [(variant_id, *roof) for roof in (device_roofs | declared_roofs).values()],
    )
    for kernel, (shown, *_) in kernels.items():
        own = _Times(shown.launches, shown.total_ns)
        times = pooled_times[kernel] if pooled_times else own
        db.execute(
            "INSERT INTO _shown VALUES (?, ?, ?, ?, ?, ?)", (variant_id, kernel, shown.id, shown.catalog, *times)
        )
        stored = db.execute("SELECT rates FROM _details WHERE measurement = ?", (shown.id,)).fetchone()[0]
        counted = rates_from_json(json.loads(stored))
        if own.mean_ns and times.mean_ns and own != times:
            counted = [rate._replace(per_s=rate.per_s * own.mean_ns / times.mean_ns) for rate in counted]
        work = declared_work(variant.declared.work, shown.name)
        db.executemany(
            "INSERT INTO _rates VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                (variant_id, kernel, quantity, per_s, basis, note, *(roof[1:] if roof else (None, None, None)))
                for quantity, per_s, basis, roof, note in effective_rates(
                    counted, work, times.mean_ns, device_roofs, declared_roofs
                )
            ],
        )


def _run_warnings(runs: Sequence[Run], timing: Sequence[Run], counters: Sequence[Run]) -> Iterator[str]:
    used = {run.id for run in (*timing, *counters)} | {run.id for run in runs if run.confined_to}
    if apart := [run for run in runs if run.status == "ok" and not run.alongside and run.id not in used]:
        like = (timing if apart[0].mode == "timing" else counters)[0]
        yield (
            f"{len(apart)} of its runs are left out, since they were taken with {_setup(apart[0])} and the rest with "
            f"{_setup(like)}. Runs that differ are never pooled. To use them all, measure the variant again."
        )
    if timing and (moved := next((run for run in counters if _on_other_devices(timing[0], run)), None)):
        yield f"Its times are from {timing[0].device} and its counters from {moved.device}. Measure it again."
    if timing and counters and (timer := timing[0]).profiler != "wall" and timer.ranks != counters[0].ranks:
        yield (
            f"The number of ranks differs between its timing runs ({timer.ranks} for {timer.profiler}) and its counter "
            f"run ({counters[0].ranks} for {counters[0].profiler}). Times and launch counts come from the timing runs. "
            "Rates and metrics come from the counter run's slowest rank, so they may describe other launches."
        )


def _runtime_warnings(timed: _ByKernel, times: dict[int, _Times]) -> Iterator[str]:
    """The warning gives no exact figure, so that the variants of a study share it."""
    own_ns = sum(times[kernel].total_ns for kernel, (one, *_) in timed.items() if one.name.startswith(RUNTIME_PREFIX))
    if own_ns > _NOTABLE_SHARE * (all_ns := sum(each.total_ns for each in times.values())):
        yield (
            f"{'Most' if 2 * own_ns > all_ns else f'Over {_NOTABLE_SHARE:.0%}'} of the time is in ROCm's own copies "
            f"and fills (`{RUNTIME_PREFIX}*`), which are not the program's kernels. To leave them out, use "
            f"`kernels: {{exclude: ^{RUNTIME_PREFIX}}}` (`import --exclude`)."
        )


def _on_other_devices(one: Run, other: Run) -> bool:
    """Two tools may name one device differently, but agree on its model number where both give one."""
    if not one.device or not other.device or one.profiler == other.profiler:
        return bool(one.device and other.device and one.device != other.device)
    first, second = (set(re.findall(r"\b(?!gfx|sm_)[a-z]*\d+[a-z]*", str(run.device).lower())) for run in (one, other))
    return bool(first and second and first.isdisjoint(second))


def _setup(run: Run) -> str:
    conditions = [f"{name} {value}" for name, value in json.loads(run.conditions or "{}").items()]
    return ", ".join([f"{run.profiler} {run.tool_version or ''}".strip(), run.device or "no named device", *conditions])


def _kernel_warnings(variant: Variant, timed: _ByKernel, counted: _ByKernel, runs: int) -> Iterator[str]:
    if mixed := [measured[0] for measured in timed.values() if measured[0].shapes > 1]:
        yield f"Launches of several shapes are pooled in {_some(mixed)}. `kernels: {{split: shape}}` tells them apart."
    if fitful := [measured[0] for measured in timed.values() if len(measured) < runs]:
        yield f"Only some of its {runs} runs launch {_some(fitful)}. Check that they are repeats of the same program."
    if untimed := [measured[0] for kernel, measured in counted.items() if kernel not in timed]:
        yield f"The counter run launched {_some(untimed)} and the timing runs did not, so the totals leave it out."
    for pattern in variant.declared.work:
        if not any(Selection(include=pattern).admits(measured[0].name) for measured in counted.values()):
            found = _some([measured[0] for measured in counted.values()])
            yield f"The `work` pattern '{pattern}' matches none of its kernels ({found})."


def _some(measurements: Sequence[_Measurement]) -> str:
    return some(bare_name(measurement.name)[:60] for measurement in measurements)
