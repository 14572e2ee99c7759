"""Reading a study. Whatever is asked of one variant takes a time that does not grow with the study."""

import copy
import json
import sqlite3
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from roofsweep.activity.records import Activity
from roofsweep.errors import StudyError, suggest
from roofsweep.model import (
    Compiled,
    HotSpots,
    Metric,
    MetricDefinition,
    Mode,
    Profile,
    Roof,
    Scalar,
    SpeedOfLight,
)
from roofsweep.store.activity import stored_activity
from roofsweep.store.database import KEYS_PER_MEASUREMENT, damaged, open_read_only
from roofsweep.store.hotspots import stored_hotspots
from roofsweep.store.migrate import migrate
from roofsweep.store.read_profile import load_profile, stored_rates
from roofsweep.store.records import KernelRow, Shown, Timing, Work
from roofsweep.store.timelines import Timeline, stored_timelines
from roofsweep.store.variants import Declared, Failure, Run, Variant, VariantRuns, by_problem, pooled, stored_runs
from roofsweep.study.pairs import Pair
from roofsweep.study.settings import Settings

DATABASE_NAME = "study.db"
PREVIOUS_NAME = "previous.db"


class Study:
    """A study.db, or the folder that holds one, open for reading. `results` is where `per_study` caches."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path) / DATABASE_NAME if Path(path).is_dir() else Path(path)
        self.db = open_read_only(self.path)
        self.lacks_findings = migrate(self.db)
        self._settings = Settings.from_json(json.loads(self._select("SELECT settings FROM _study")[0][0]))
        self._runs: dict[str, list[Run]] = {}
        self.results: dict[Hashable, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()

    def reopen(self) -> None:
        """For a forked process, which must not use its parent's connection. What has been worked out stays."""
        self.db = open_read_only(self.path)
        migrate(self.db)

    @property
    def is_closed(self) -> bool:
        try:
            self.db.cursor()
        except sqlite3.ProgrammingError:
            return True
        return False

    @property
    def settings(self) -> Settings:
        return self._settings

    def with_settings(self, **changes: Any) -> "Study":
        """The same file under other settings. It is another object, so it shares no cached result with this one."""
        other = copy.copy(self)
        other._settings = replace(self._settings, **changes)
        other.results = {}
        return other

    def with_judging(self, objective: str | None, threshold: float | None = None, same_job: bool = False) -> "Study":
        """The same study, with the given values in place of its own settings."""
        judged = self._settings.judged(objective, threshold, same_job)
        return self if judged == self._settings else self.with_settings(**vars(judged))

    def _select(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        with self._reading():
            return self.db.execute(sql, values).fetchall()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if self.is_closed:
                raise StudyError(f"{self.path} is closed, or was opened in another thread. Open it again.") from error
            raise damaged(self.path, error) from error

    def rows_of(self, variant: str, sql: str) -> list[Any]:
        """In the query, `?1` is the variant's id."""
        return self._select(sql, (self._ids[variant],))

    @cached_property
    def variants(self) -> dict[str, Variant]:
        """The variants by name, in the order written."""
        variants = {}
        for number, name, workload, profiler, declared, device, warnings, *failure in self._select(
            f"SELECT id, name, workload, profiler, declared, device, warnings, {', '.join(Failure._fields)}"
            " FROM _variants"
        ):
            variants[number] = Variant(
                name,
                workload,
                profiler=profiler,
                failure=Failure(*failure) if failure[0] else None,
                declared=Declared.from_json(json.loads(declared)),
                device=device,
                warnings=json.loads(warnings),
            )
        for number, name, value, written in self._select("SELECT variant, name, value, written FROM _params"):
            variants[number].params[name] = value
            variants[number].written[name] = written
        return {variant.name: variant for variant in variants.values()}

    def variant(self, name: str) -> Variant:
        if name not in self.variants:
            raise StudyError(f"{self.path} has no variant '{name}'. {suggest(name, self.variants)}")
        return self.variants[name]

    def matching(self, pattern: str) -> list[str]:
        """The variants that a name or a glob finds. A name may hold `[` or `*`, so it is tried as it stands first."""
        return [pattern] if pattern in self.variants else [name for name in self.variants if fnmatchcase(name, pattern)]

    @cached_property
    def pairs(self) -> list[Pair]:
        """Each variant that is not a baseline, paired with its baseline."""
        return [Pair(*row) for row in self._select("SELECT baseline, target, note FROM pairs")]

    def runs(self, variant: str) -> list[Run]:
        """All of a variant's runs, including those that failed or never started."""
        if variant not in self._runs:
            where = "WHERE variant = (SELECT id FROM _variants WHERE name = ?)"
            with self._reading():
                self._runs[variant] = stored_runs(self.db, self.path, where, (variant,))
        return self._runs[variant]

    def load_runs(self) -> None:
        """For a caller that will ask for every variant's runs: one query is quicker than one for each."""
        if len(self._runs) < len(self._ids):
            owners = dict(self._select("SELECT id, variant FROM _runs"))
            found = defaultdict(list)
            with self._reading():
                for run in stored_runs(self.db, self.path):
                    found[owners[run.id]].append(run)
            self._runs.update((name, found[number]) for name, number in self._ids.items())

    def finished_runs(self) -> dict[str, set[str]]:
        """The names of the runs that went well, for each variant that has any."""
        found = defaultdict(set)
        query = "SELECT v.name, r.name FROM _runs r JOIN _variants v ON v.id = r.variant WHERE status = 'ok'"
        for variant, run in self._select(query):
            found[variant].add(run)
        return dict(found)

    def sampled_runs(self, variant: str) -> list[Run]:
        """The runs that give a variant its times: its timing runs, or without any its counter runs."""
        return self.pooled_runs(variant, "timing") or self.pooled_runs(variant, "counters")

    def pooled_runs(self, variant: str, mode: Mode, alongside: str | None = None) -> list[Run]:
        """The runs that are samples of `variant`; as the baseline of a pair, name the target in `alongside`."""
        runs = self.runs(variant)
        if alongside and any(run.alongside == alongside and run.status == "ok" for run in runs):
            # Its own runs were timed at another time, and were retaken only for the repeats that the partner has.
            last = max((run.repeat or 0 for run in pooled(self.runs(alongside), "timing")), default=0)
            runs = [run for run in runs if run.alongside or run.mode != "timing" or (run.repeat or 0) <= last]
        return pooled(runs, mode, alongside, self.variants[variant].declared.heats if runs else 0)

    @cached_property
    def problems(self) -> dict[str, list[Variant]]:
        return by_problem(self.variants.values(), self.settings.problem)

    def entries(self) -> list[VariantRuns]:
        """The whole study, as another merge takes it."""
        return [VariantRuns(variant, self.runs(name)) for name, variant in self.variants.items()]

    def read_by_other_code(self, digest: str) -> set[str]:
        """The digests of the runs that were not read by the code with this `digest`."""
        query = "SELECT digest FROM _runs WHERE json_extract(profile, '$.read_by') IS NOT ? AND status = 'ok'"
        return {own for (own,) in self._select(query, (digest,))}

    def reports(self) -> list[str]:
        """The paths that its runs were read from. A sweep's own are relative to the study's folder."""
        return [report for (report,) in self._select("SELECT DISTINCT report FROM _runs WHERE report IS NOT NULL")]

    def kernel_names(self) -> list[str]:
        """The full names of the kernels of all variants."""
        return [name for (name,) in self._select("SELECT name FROM _kernels")]

    def drivers(self, variant: str) -> list[str]:
        """The driver versions that the variant's profilers report."""
        rows = self._select(
            "SELECT DISTINCT j.value FROM _runs r, json_each(r.profile, '$.system') j WHERE r.variant = ? AND"
            " (j.key LIKE '%driver_version' OR j.key LIKE 'amd%gpu_kernel_version') AND j.value != '' ORDER BY j.value",
            (self._ids[variant],),
        )
        return [str(version) for (version,) in rows]

    def timings(self, run: Run) -> list[Timing]:
        rows = self._select(
            f"SELECT k.name, {', '.join(Timing._fields[1:])} FROM _measurements m"
            " CROSS JOIN _kernels k ON k.id = m.kernel WHERE m.id BETWEEN ? AND ? AND slowest",
            (run.first_measurement, run.last_measurement),
        )
        return list(map(Timing._make, rows))

    def part_times(self, run: Run, by: str) -> dict[str, float]:
        """Time by `operator` or `range`, with "" for none. A kernel that several launched is split among them."""
        found: dict[str, float] = defaultdict(float)
        for operator, total_ns, split in self._select(
            "SELECT operator, total_ns, json_extract(rest, ?) FROM _measurements m"
            " CROSS JOIN _details d ON d.measurement = m.id WHERE m.id BETWEEN ? AND ? AND slowest",
            (f"$.{by}_ns", run.first_measurement, run.last_measurement),
        ):
            whole = {operator if operator and by == "operator" else "": total_ns}
            for name, ns in (json.loads(split) if split else whole).items():
                found[name] += ns
        return found

    def activity(self, run: Run) -> list[Activity]:
        """The activity of each rank. A run without timestamps has none."""
        return stored_activity(self.db, run.first_measurement)

    def timelines(self, run: Run) -> list[Timeline]:
        """Empty unless the study keeps this run's events."""
        return stored_timelines(self.db, run.first_measurement)

    def variants_with_timelines(self) -> dict[str, int]:
        """The variants whose events are kept, each with the first measurement of that run."""
        query = (
            "SELECT v.name, first_measurement FROM _runs r JOIN _variants v ON v.id = r.variant"
            " WHERE first_measurement IN (SELECT measurement FROM _timelines) ORDER BY v.id"
        )
        return dict(self._select(query))

    def kernel_rows(self, variant: str) -> list[KernelRow]:
        """The variant's kernels, longest first."""
        query = f"SELECT {', '.join(KernelRow._fields)} FROM kernels WHERE variant = ? ORDER BY total_ns DESC, label"
        return list(map(KernelRow._make, self._select(query, (variant,))))

    @cached_property
    def labels(self) -> dict[str, str]:
        """The label of every kernel, by its full name."""
        return dict(self._select("SELECT name, label FROM _kernels"))

    @cached_property
    def kernel_count(self) -> int:
        """The number of kernels, summed over all variants."""
        return int(self._select("SELECT count(*) FROM _summaries")[0][0])

    def shown(self, variant: str) -> list[Shown]:
        """Much quicker than `profile`, and than the views, which repeat a kernel's name in every row."""
        rates = stored_rates(self.db, self._ids[variant])
        return [
            Shown(name, label, launches, total_ns, json.loads(signals), {rate.quantity: rate for rate in rates[kernel]})
            for kernel, name, label, launches, total_ns, signals in self._select(
                "SELECT k.id, k.name, label, launches, total_ns, signals FROM _shown s"
                " CROSS JOIN _kernels k ON k.id = s.kernel CROSS JOIN _details d USING (measurement) WHERE variant = ?",
                (self._ids[variant],),
            )
        ]

    def shown_signals(self, variant: str) -> list[dict[str, float]]:
        """The `signals` of each of the `shown` kernels, without the time that their rates take to load."""
        query = "SELECT signals FROM _shown CROSS JOIN _details USING (measurement) WHERE variant = ?"
        return [json.loads(signals) for (signals,) in self._select(query, (self._ids[variant],))]

    def hot_lines(self, variant: str) -> dict[str, HotSpots]:
        """The hot spots of each kernel that has source lines."""
        rows = self._select(
            "SELECT k.name, measurement FROM _shown s CROSS JOIN _hotspots USING (measurement)"
            " CROSS JOIN _kernels k ON k.id = s.kernel WHERE variant = ? AND has_lines",
            (self._ids[variant],),
        )
        return {name: found for name, measurement in rows if (found := stored_hotspots(self.db, measurement))}

    def compiled(self, variant: str) -> dict[str, Compiled]:
        """The compiled facts of each kernel that was found in the program's files."""
        rows = self._select(
            "SELECT k.name, json_extract(rest, '$.compiled') AS own FROM _shown s"
            " CROSS JOIN _details USING (measurement) CROSS JOIN _kernels k ON k.id = s.kernel"
            " WHERE variant = ? AND instr(rest, '\"compiled\"') AND own IS NOT NULL",
            (self._ids[variant],),
        )
        return {name: Compiled(*json.loads(own)) for name, own in rows}

    def counted_kernels(self, variant: str) -> list[str]:
        """The kernels whose metrics come from a counter run."""
        rows = self._select(
            "SELECT k.name FROM _runs r CROSS JOIN _shown s ON s.variant = r.variant"
            " AND s.measurement BETWEEN r.first_measurement AND r.last_measurement"
            " CROSS JOIN _kernels k ON k.id = s.kernel WHERE r.variant = ? AND r.mode = 'counters'",
            (self._ids[variant],),
        )
        return [name for (name,) in rows]

    def work(self, variants: Sequence[str], quantities: Iterable[str]) -> dict[str, dict[str, Work]]:
        """The work in the run behind each variant's metrics, for each of these ops and levels that has any."""
        found: dict[int, dict[str, Work]] = {self._ids[name]: {} for name in variants}
        wanted = sorted(quantities)
        aliases = [f"r{at}" for at in range(len(wanted))]
        sums = (f"sum({r}.per_s * total_ns), sum({r}.per_s * total_ns / coalesce(launches, 1))" for r in aliases)
        joins = (
            f"LEFT JOIN _rates {r} ON {r}.variant = s.variant AND {r}.kernel = s.kernel AND {r}.quantity = ?"
            for r in aliases
        )
        for number, *amounts in self._select(
            f"SELECT s.variant, {', '.join(sums)} FROM _shown s {' '.join(joins)}"
            " WHERE s.variant IN (SELECT value FROM json_each(?)) GROUP BY s.variant",
            (*wanted, json.dumps(list(found))),
        ):
            for quantity, total, each in zip(wanted, amounts[::2], amounts[1::2], strict=True):
                if total:
                    found[number][quantity] = Work(total / 1e9, each / 1e9)
        return {name: found[self._ids[name]] for name in variants}

    def variants_above(self, pct_of_roof: float) -> list[str]:
        """The variants with a rate above this percentage of its roof, which is 100 or more."""
        query = "SELECT DISTINCT variant FROM _rates WHERE per_s > peak_per_s AND 100 * per_s > ? * peak_per_s"
        found = {number for (number,) in self._select(query, (pct_of_roof,))}
        return [name for name, number in self._ids.items() if number in found]

    def device_roofs(self, variant: str) -> dict[str, Roof]:
        """The roofs by op or level. A roof that depends on the kernel is in that kernel's rates instead."""
        query = "SELECT quantity, per_s, basis, note FROM _roofs WHERE variant = ? AND per_s"
        return {row[0]: Roof(*row) for row in self._select(query, (self._ids[variant],))}

    def quantities(self) -> list[str]:
        """The ops and levels that have a rate or a roof anywhere."""
        return [name for (name,) in self._select("SELECT quantity FROM _rates UNION SELECT quantity FROM _roofs")]

    def shown_times(self, variant: str) -> dict[str, float]:
        """Each kernel's time in the run behind the variant's metrics, over all its launches where those are known."""
        unlimited = "(SELECT json_extract(rest, '$.unlimited[0]') FROM _details WHERE measurement = m.id)"
        time = f"coalesce({unlimited}, m.total_ns)" if self.variant(variant).declared.launch_limit else "m.total_ns"
        rows = self._select(
            f"SELECT k.name, {time}"
            " FROM _shown s CROSS JOIN _measurements m ON m.id = s.measurement CROSS JOIN _kernels k ON k.id = s.kernel"
            " WHERE s.variant = ? ORDER BY s.total_ns DESC",
            (self._ids[variant],),
        )
        return dict(rows)

    def kernel_speed_of_light(self, variant: str) -> dict[str, list[SpeedOfLight]]:
        """Where the profiler gave none, the rates against their roofs stand for it."""
        found = defaultdict(list)
        query = f"SELECT kernel, {', '.join(SpeedOfLight._fields)} FROM speed_of_light WHERE variant = ?"
        for row in self._select(query, (variant,)):
            found[row[0]].append(SpeedOfLight._make(row[1:]))
        return dict(found)

    def variant_speed_of_light(self, variant: str) -> list[SpeedOfLight]:
        """The profiler's own figures for all kernels together, which few give."""
        rows = self._select(
            "SELECT d.name, value, peak, pct_of_peak, unit, description, d.id FROM _variants v"
            " CROSS JOIN _runs r ON r.id = v.shown_run"
            " CROSS JOIN _speed_of_light x ON x.measurement = r.first_measurement"
            " CROSS JOIN _definitions d ON d.catalog = r.catalog AND d.position = x.position WHERE v.name = ?",
            (variant,),
        )
        return list(map(SpeedOfLight._make, rows))

    def catalogs(self, variant: str) -> tuple[int, ...]:
        """The lists of the vendor's metrics that a variant's kernels have. Most studies share one among all."""
        query = "SELECT DISTINCT catalog FROM _shown WHERE variant = ?"
        return tuple(catalog for (catalog,) in self._select(query, (self._ids[variant],)))

    def definitions(self, catalog: int) -> list[MetricDefinition]:
        """A catalog's metrics, in the order of their positions."""
        query = f"SELECT {', '.join(MetricDefinition._fields)} FROM _definitions WHERE catalog = ?"
        return list(map(MetricDefinition._make, self._select(query, (catalog,))))

    def values_at(self, variant: str, catalog: int, position: int) -> dict[str, Scalar | None]:
        """One of the vendor's metrics, by kernel."""
        rows = self._select(
            "SELECT k.name, x.value FROM _shown s CROSS JOIN _kernels k ON k.id = s.kernel"
            " CROSS JOIN _values x ON x.key = s.measurement * ? + ? WHERE s.variant = ? AND s.catalog = ?",
            (KEYS_PER_MEASUREMENT, position, self._ids[variant], catalog),
        )
        return dict(rows)

    def kernel_metrics(self, variant: str, kernel: str) -> list[Metric]:
        """All the vendor's metrics of one kernel."""
        rows = self._select(
            "SELECT section, metric, unit, description, subsection, id, better, value, min, max, median FROM metrics"
            " WHERE variant = ? AND kernel = ?",
            (variant, kernel),
        )
        return [Metric(MetricDefinition._make(row[:7]), *row[7:]) for row in rows]

    def profile(self, variant: str, *, with_metrics: bool = False) -> Profile | None:
        """The records behind a variant's metrics, with declared work and roofs applied. None if it has no run."""
        return load_profile(self.db, self.path, self.variant(variant), with_metrics)

    def hints(self, variant: str) -> tuple[Mode, dict[str, str]]:
        """The `mode` and `hints` of its `profile`, without the time that its kernels take to load."""
        rows = self._select(
            "SELECT mode, json_extract(profile, '$.hints') FROM _runs"
            " WHERE id = (SELECT shown_run FROM _variants WHERE id = ?)",
            (self._ids[variant],),
        )
        return (rows[0][0], json.loads(rows[0][1] or "{}")) if rows else ("timing", {})

    @cached_property
    def _ids(self) -> dict[str, int]:
        return dict(self._select("SELECT name, id FROM _variants ORDER BY id"))
