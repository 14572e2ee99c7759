"""How a variant was measured."""

from collections.abc import Mapping
from typing import NamedTuple

from roofsweep.analysis.kernel.diagnosis import VariantDiagnosis
from roofsweep.model import Mode, Scalar
from roofsweep.store.read import Study
from roofsweep.store.variants import Run, RunStatus
from roofsweep.study.settings import WALL_METRIC, Objective

Facts = list[tuple[str, Scalar]]


class RunRow(NamedTuple):
    """The `wall` timer gives `wall_ns` in place of `total_ns`.

    `printed` is the objective, if the program prints that.
    """

    name: str
    mode: Mode
    status: RunStatus
    reason: str | None
    total_ns: float | None
    device: str | None
    host: str | None
    tool_version: str | None
    started: str | None
    report: str | None
    log: str | None
    profiler: str | None
    wall_ns: float | None
    printed: float | None


class Measured(NamedTuple):
    """`work` is what was declared: a kernel's pattern, an op or a level, and the amount."""

    system: Facts
    profiler: Facts
    environment: Facts
    command: str | None
    build: str | None
    commit: str | None
    work: list[tuple[str, str, float]]
    runs: list[RunRow]


def how_measured(study: Study, found: VariantDiagnosis) -> Measured:
    profile, declared = found.profile, found.variant.declared
    runs = study.runs(found.variant.name)
    device = {"device": profile.device, "vendor": profile.vendor, "architecture": profile.architecture}
    tool = {"profiler": profile.profiler, "version": profile.tool_version, "started": profile.started}
    kernels = {f"kernels: {key}": value for key, value in declared.kernels.items()}
    return Measured(
        system=_known({**device, "host": profile.host, **profile.system}),
        profiler=_known({**tool, **profile.conditions, **profile.settings, **kernels}),
        environment=_known(declared.env),
        command=profile.command or next((run.command for run in runs if run.command), None),
        build=declared.build,
        commit=declared.commit,
        work=[(pattern, *pair) for pattern, own in declared.work.items() for pair in own.items()],
        runs=[_run_row(run, study.settings.goal) for run in runs],
    )


def _run_row(run: Run, goal: Objective) -> RunRow:
    stored = {field: value for field, value in run._asdict().items() if field in RunRow._fields}
    is_clock = run.profiler == "wall"
    stored["total_ns"] = None if is_clock else run.total_ns
    return RunRow(
        **stored,
        wall_ns=run.metric(WALL_METRIC) if is_clock or goal.name == "wall" else None,
        printed=run.metric(goal.name) if goal.is_printed else None,
    )


def _known(facts: Mapping[str, Scalar | None]) -> Facts:
    return [(name, value) for name, value in facts.items() if value is not None and value != ""]
