"""Checking a sweep file's `metrics` and its `objective`."""

import re
from collections.abc import Sequence
from dataclasses import replace

from roofsweep.errors import StudyError
from roofsweep.model import Direction
from roofsweep.study.document import Document
from roofsweep.study.schema import MetricKeys, WorkloadKeys
from roofsweep.study.settings import SPAN_METRIC, TIMES, WALL_METRIC, Settings

_TAKEN = (*TIMES, WALL_METRIC, SPAN_METRIC)


def with_objective(settings: Settings, workloads: Sequence[WorkloadKeys], document: Document) -> Settings:
    """Adds the metrics of all workloads. If only the wall clock times the study, that is the default objective."""
    directions: dict[str, Direction | None] = {}
    for name, metric in (
        (name, own or MetricKeys()) for keys in workloads for name, own in (keys.metrics or {}).items()
    ):
        if name in _TAKEN or not re.fullmatch(r"[^\W\d][\w./-]*", name):
            cure = f"Use letters, digits and _ . / -, and none of: {', '.join(_TAKEN)}."
            raise document.error(("metrics", name), f"metrics: '{name}' cannot name a metric. {cure}")
        if metric.pattern and metric.key:
            raise document.error(("metrics", name), f"metrics: '{name}' has both `pattern` and `key`. Remove one.")
        if directions.setdefault(name, metric.better) != metric.better:
            raise document.error(("metrics", name), f"metrics: the workloads disagree on `better` for '{name}'.")
    timers = {tool.name if (tool := keys.timer or keys.profiler) else None for keys in workloads}
    objective = settings.objective or ("wall" if timers == {"wall"} else None)
    try:
        return replace(settings, metrics=directions, objective=None).judged(objective)
    except StudyError as error:
        raise document.error(("objective",), f"objective: {error}") from error
