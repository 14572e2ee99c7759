"""The parts of the benchmark that run in a process of their own: steps.py NAME ARGUMENT..."""

import itertools
import random
import shutil
import sqlite3
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from roofsweep.model import Kernel

KERNELS, METRICS, REPEATS = 10, 1000, 5


def make_shards(report: str, folder: str, variants: str) -> None:
    """Repeats one real report as the counter run of every variant. The timing runs are its durations with noise."""
    from roofsweep.profilers import reader
    from roofsweep.selection import Selection
    from roofsweep.store.fill.cache import Shards
    from roofsweep.store.fill.shards import Recording

    profile = reader("ncu").read(Path(report), Selection())[0]
    kernels = [_filled(kernel, number) for number, kernel in zip(range(KERNELS), itertools.cycle(profile.kernels))]
    chance, shards = random.Random(0), Shards(Path(folder, "shards"))
    for number in range(int(variants)):
        runs = [replace(profile, kernels=kernels)]
        speed = chance.lognormvariate(0, 0.3)
        for _ in range(REPEATS):
            scale = speed * chance.lognormvariate(0, 0.01)
            timed = [
                Kernel(kernel.name, [one._replace(duration_ns=one.duration_ns * scale) for one in kernel.launches])
                for kernel in kernels
            ]
            runs.append(replace(profile, mode="timing", kernels=timed))
        shards.put(str(number), [Recording([run], f"{number}-{repeat}") for repeat, run in enumerate(runs)])
        _write_bare_shard(Path(folder, f"{number}.bare"), number, kernels)
    shards.close()


def _filled(kernel: Kernel, number: int) -> Kernel:
    """Under a name of its own, with its metrics repeated or cut to the number wanted."""
    metrics = [
        metric._replace(definition=metric.definition._replace(subsection=str(index // len(kernel.metrics))))
        for index, metric in zip(range(METRICS), itertools.cycle(kernel.metrics))
    ]
    return replace(kernel, name=f"step{number}_{kernel.name}", metrics=metrics)


def _write_bare_shard(path: Path, number: int, kernels: list[Kernel]) -> None:
    with sqlite3.connect(path) as db:
        db.execute("CREATE TABLE m (variant, kernel, metric, value, min, max, median)")
        db.executemany(
            "INSERT INTO m VALUES (?, ?, ?, ?, ?, ?, ?)",
            [
                (number, k, m, *metric[1:5])
                for k, kernel in enumerate(kernels)
                for m, metric in enumerate(kernel.metrics)
            ],
        )
    db.close()


def bare_merge(folder: str, output: str, variants: str) -> None:
    db = sqlite3.connect(output)
    db.executescript(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; CREATE TABLE m (variant, kernel, metric, value, min, max,"
        " median, PRIMARY KEY (variant, kernel, metric)) WITHOUT ROWID"
    )
    for number in range(int(variants)):
        db.execute("ATTACH ? AS shard", (f"{folder}/{number}.bare",))
        db.execute("INSERT INTO main.m SELECT * FROM shard.m")
        db.commit()
        db.execute("DETACH shard")


def merge(folder: str, output: str, variants: str) -> None:
    from roofsweep.store.fill import merge
    from roofsweep.store.fill.cache import Shards
    from roofsweep.store.variants import Variant, VariantRuns
    from roofsweep.study.settings import Settings

    entries, shards = [], Shards(Path(folder, "shards"))
    for number, values in zip(range(int(variants)), itertools.product(range(1, 11), repeat=3), strict=False):
        params = dict(zip(("n", "unroll", "tile"), values, strict=True))
        name = ",".join(f"{key}={value}" for key, value in params.items())
        variant = Variant(name, "bench", dict(params), {key: str(value) for key, value in params.items()})
        runs = shards.get(str(number))
        assert runs is not None
        entries.append(VariantRuns(variant, [run._replace(name=f"run-{at}") for at, run in enumerate(runs)]))
    merge.merge(Path(output, "study.db"), Settings("bench", "sweep", problem=["n"]), entries)


def artifacts(folder: str) -> None:
    from roofsweep.artifacts import write_all

    write_all(Path(folder))


def bare_ncu_report(*reports: str) -> None:
    import ncu_report

    for report in reports:
        context = ncu_report.load_report(report)
        for action in (action for launches in context for action in launches):
            for name in action.metric_names():
                action.metric_by_name(name).value()


def make_export(real: str, path: str, steps: str) -> None:
    """A million launches with their calls: those of a real export, again and again, each a little longer."""
    launches, kernels, calls = 1_000_000, "CUPTI_ACTIVITY_KIND_KERNEL", "CUPTI_ACTIVITY_KIND_RUNTIME"
    shutil.copyfile(real, path)
    with closing(sqlite3.connect(path)) as db, db:
        count, period, ids = db.execute(f"SELECT count(*), max(end), max(correlationId) FROM {kernels}").fetchone()
        db.execute(f"DELETE FROM {calls} WHERE correlationId NOT IN (SELECT correlationId FROM {kernels})")
        for table in (kernels, calls):
            moved = {"start": f"start + ?1 * {period}", "end": f"end + ?1 * {period + 1}"}
            moved["correlationId"] = f"correlationId + ?1 * {ids}"
            columns = ", ".join(moved.get(name, name) for _, name, *_ in db.execute(f"PRAGMA table_info({table})"))
            db.execute(f"CREATE TEMP TABLE real_{table} AS SELECT * FROM {table}")
            rounds = [(number, min(count, launches - number * count)) for number in range(1, launches // count + 1)]
            db.executemany(f"INSERT INTO {table} SELECT {columns} FROM real_{table} LIMIT ?2", rounds)
        thread, end = db.execute(f"SELECT globalTid, max(end) FROM {calls}").fetchone()
        db.execute("DELETE FROM NVTX_EVENTS")
        db.executemany(
            "INSERT INTO NVTX_EVENTS (start, end, eventType, text, globalTid) VALUES (?, ?, 59, 'step', ?)",
            [(end * step // int(steps), end * (step + 1) // int(steps) - 1, thread) for step in range(int(steps))],
        )


def bare_export(path: str) -> None:
    import pandas

    query = (
        "SELECT start, end, deviceId, globalPid, value, gridX, gridY, gridZ, blockX, blockY, blockZ "
        "FROM CUPTI_ACTIVITY_KIND_KERNEL JOIN StringIds ON id = demangledName"
    )
    with closing(sqlite3.connect(path)) as db:
        pandas.read_sql_query(query, db)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
