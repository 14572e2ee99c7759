"""Reading a sweep file into its settings and workloads, with every mistake traced to its line."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from pydantic import BaseModel, TypeAdapter, ValidationError

from roofsweep.errors import SweepError, suggest
from roofsweep.files import slug, with_home
from roofsweep.git import Commit
from roofsweep.profilers import PROFILERS, collector_class
from roofsweep.study import ranges, schema
from roofsweep.study.call import command as calling
from roofsweep.study.document import Document, Place, parse_document, read_document
from roofsweep.study.objective import with_objective
from roofsweep.study.schema import BudgetKeys, CompareKeys, PlotKeys, SweepKeys, WorkloadKeys
from roofsweep.study.settings import Baseline, Compare, Limit, Plots, Settings
from roofsweep.study.template import fill_text

_STUDY_WIDE = SweepKeys.model_fields.keys() - WorkloadKeys.model_fields.keys()
_FOR_REPORTS = ("report", "kernels", "work", "roofs")
_SECTIONS: dict[str | int, type[BaseModel]] = {"kernels": schema.KernelKeys, "compare": CompareKeys, "plots": PlotKeys}
_SECTIONS |= {"call": schema.CallKeys, "repeats": schema.RepeatKeys, "counters": schema.CounterKeys}
_SECTIONS["budget"] = schema.BudgetKeys
_TOOLS = ("profiler", "timer")
_STEPS = "steps"

KeysT = TypeVar("KeysT", bound=WorkloadKeys)


@dataclass(frozen=True)
class Workload:
    """A workload with the study-wide keys merged in. `named` is false for a sweep file with no `workloads`."""

    name: str
    named: bool
    keys: WorkloadKeys
    document: Document
    options: dict[str, Any]
    timer_options: dict[str, Any] = field(default_factory=dict)
    commits: tuple[Commit, ...] = ()
    """The commits that a bisection measures, in place of the range that `git` names."""
    sitting: str | None = None
    """Names one step of a bisection. It is part of the runs' identities, so no other step reuses them."""

    def error(self, place: Place, problem: str) -> SweepError:
        """Names the workload's own line for `place` if it has one, and otherwise the study-wide one."""
        lines = self.document.lines
        for length in range(len(place), 0, -1):
            if (own := ("workloads", self.name, *place[:length])) in lines:
                return self.document.error(own, f"{place[0]}: {problem}")
            if place[:length] in lines:
                whose = f" (for the workload '{self.name}')" if self.named else ""
                return self.document.error(place, f"{place[0]}{whose}: {problem}")
        return self.document.error(("workloads", self.name), f"{self.name}: {problem}" if self.named else problem)

    @contextmanager
    def at(self, *place: str) -> Iterator[None]:
        """Traces a ValueError to the key at `place`."""
        try:
            yield
        except ValueError as error:
            raise self.error(place, str(error)) from error


@dataclass(frozen=True)
class Sweep:
    document: Document
    settings: Settings
    workloads: list[Workload]
    unwatched: list[str]
    budget: BudgetKeys | None


def read_sweep(source: Path | Document, overrides: Mapping[str, str] | None = None) -> Sweep:
    """`overrides` are top-level keys with their values as YAML."""
    document = source if isinstance(source, Document) else read_document(source)
    if not isinstance(document.data, dict):
        raise document.error(
            (), "a sweep file is a mapping of keys such as `profiler` and `run`. See `roofsweep init`."
        )
    changes = {key: parse_document(Path(f"--config {key}"), text).data for key, text in (overrides or {}).items()}
    data = _merged(_normalised(document.data), _normalised(document.overrides | changes), keep_null=True)
    data = {key: value for key, value in data.items() if not key.startswith("x-")}
    keys = _validated(SweepKeys, data, document, ())
    settings = _settings(keys, document)
    shared = _merged({}, {key: value for key, value in data.items() if key not in _STUDY_WIDE})
    own_keys = data.get("workloads") or {}
    workloads = [_workload(name, True, shared, own or {}, document) for name, own in own_keys.items()]
    workloads = workloads or [_workload(settings.name, False, shared, shared, document)]
    settings = with_objective(settings, [workload.keys for workload in workloads], document)
    _refuse_derived_baseline(keys, workloads, document)
    return Sweep(document, settings, workloads, keys.unwatched or [], keys.budget)


def _refuse_derived_baseline(keys: SweepKeys, workloads: list[Workload], document: Document) -> None:
    for name in keys.baseline if isinstance(keys.baseline, dict) else ():
        if all(name in (workload.keys.derived or {}) for workload in workloads):
            cure = "Give the values of the parameters that it is derived from."
            raise document.error(("baseline", name), f"baseline: '{name}' is derived, and so picks no variant. {cure}")


def _normalised(data: Any) -> Any:
    """Spells out the short forms, so that a workload's keys merge with the study's."""
    if not isinstance(data, dict):
        return data
    data = dict(data)
    for tool in _TOOLS:
        if isinstance(data.get(tool), str):
            data[tool] = {"name": data[tool]}
    if isinstance(data.get("call"), str):
        data["call"] = {"function": data["call"]}
    if isinstance(data.get("matrix"), list) and all(isinstance(step, dict) for step in data["matrix"]):
        data["matrix"] = {_STEPS: data["matrix"]}
    if isinstance(data.get("workloads"), dict):
        data["workloads"] = {name: _normalised(own) for name, own in data["workloads"].items()}
    return data


def _merged(base: Mapping[str, Any], over: Mapping[str, Any], keep_null: bool = False) -> dict[str, Any]:
    merged = dict(base)
    for key, value in over.items():
        if value is None and not keep_null:
            merged.pop(key, None)
        elif isinstance(value, dict):
            merged[key] = _merged(merged[key] if isinstance(merged.get(key), dict) else {}, value, keep_null)
        else:
            merged[key] = value
    return merged


def _workload(name: str, named: bool, shared: dict[str, Any], own: dict[str, Any], document: Document) -> Workload:
    inherited = dict(shared)
    if own.get("report"):
        inherited = {key: value for key, value in shared.items() if key in _FOR_REPORTS}
        if "command" in inherited.get("roofs", {}):
            del inherited["roofs"]
    for tool in _TOOLS:
        own_tool = (own.get(tool) or {}).get("name")
        if own_tool and inherited.get(tool, {}).get("name") not in (None, own_tool):
            del inherited[tool]  # another tool's options mean nothing to this one
    for key, replaced in (("run", "call"), ("call", "run")):
        if own.get(key):
            inherited.pop(replaced, None)
    removed = {key for key, value in (own.get("matrix") or {}).items() if value is None}
    if removed and "matrix" in inherited:
        inherited["matrix"] = {key: _without(axis, removed) for key, axis in inherited["matrix"].items()}
    keys = _validated(WorkloadKeys, _merged(inherited, own), document, ("workloads", name))
    workload = Workload(name, named, keys, document, {})
    if named and (not name.strip() or "," in name or "=" in name):
        raise document.error(("workloads", name), "a workload's name cannot be empty or hold `,` or `=`. Rename it.")
    _spell_out_ranges(workload)
    if not keys.report:
        _check_runnable(workload)
        workload.options.update(_options(workload, "profiler"))
        workload.timer_options.update(_options(workload, "timer") if keys.timer else {})
        _prepare_call(workload)
    elif clash := next((key for key in ("run", "call", "build", "check", "git") if getattr(keys, key)), None):
        raise workload.error((clash,), "a `report` is read, not run. Remove one of the two.")
    return workload


def _spell_out_ranges(workload: Workload) -> None:
    matrix = workload.keys.matrix or {}
    templates = str(workload.keys.model_dump(exclude={"matrix"}))
    for key, given in matrix.items():
        if ranges.is_range(key, given, templates):
            with workload.at("matrix", key):
                matrix[key] = ranges.spelled_out(key, given)


def _without(axis: Any, names: set[str]) -> Any:
    """Removes some parameters from an axis of mappings, and then the steps that have become equal."""
    if not isinstance(axis, list) or not all(isinstance(step, dict) for step in axis):
        return axis
    steps = [{key: value for key, value in step.items() if key not in names} for step in axis]
    return list({repr(step): step for step in steps}.values())


def _check_runnable(workload: Workload) -> None:
    keys = workload.keys
    if not keys.run and not keys.call:
        raise workload.error((), "there is nothing to measure. Add `run: ./program`, or `report: old-result`.")
    if not keys.profiler or not keys.profiler.name:
        raise workload.error(("run",), f"it needs a profiler. Add `profiler:` with one of: {', '.join(PROFILERS)}.")
    if keys.build and not keys.sources:
        raise workload.error(("build",), "it needs `sources`, so that an edit is noticed. List the files it reads.")
    if keys.repeats == 0 and not collector_class(keys.profiler.name).has_counters:
        raise workload.error(
            ("repeats",), f"{keys.profiler.name} has timing runs only, so 0 measures nothing. Use 1 or more."
        )
    if keys.repeats == 0 and keys.counters not in (None, "all"):
        raise workload.error(("counters",), "it needs timing runs, and `repeats: 0` takes none. Remove one of the two.")
    _check_timer(workload, keys.profiler.name)
    if keys.profiler.name == "wall" and keys.kernels and keys.kernels.model_dump(exclude_defaults=True):
        cure = "Give this workload `kernels: null`, or choose a profiler that sees kernels."
        raise workload.error(("kernels",), f"`wall` times the whole process, so it cannot select kernels. {cure}")


def _prepare_call(workload: Workload) -> None:
    keys = workload.keys
    if keys.call and keys.profiler:
        with workload.at("call"):
            if keys.run:
                raise ValueError("it takes the place of `run`. Remove one of the two.")
            calling.check_profilers([str(tool.name) for tool in (keys.profiler, keys.timer) if tool])
        with workload.at("kernels", "range"):
            keys.kernels = calling.confined(keys.kernels, keys.call)


def _check_timer(workload: Workload, profiler: str) -> None:
    keys = workload.keys
    timer = keys.timer.name if keys.timer else profiler
    light = [name for name in PROFILERS if not collector_class(name).has_counters]
    if timer != profiler and timer not in light:
        raise workload.error(("timer",), f"it must be {profiler} itself, or one of: {', '.join(light)}.")
    if timer != profiler and profiler in light:
        raise workload.error(
            ("timer",), f"{profiler} has timing runs only, so it cannot have a separate timer. Keep one of the two."
        )
    if keys.timer and timer == profiler and keys.timer.model_extra:
        raise workload.error(("timer",), f"{profiler}'s options belong under `profiler`. Move them there.")


def _options(workload: Workload, tool: str) -> dict[str, Any]:
    """The options that the user gave the profiler or the timer, in the types that its collector declares."""
    profiler = getattr(workload.keys, tool)
    assert profiler is not None
    options_class = collector_class(str(profiler.name)).options_class
    hints = get_type_hints(options_class)
    known = [option.name for option in fields(options_class)]
    options = {}
    for key, given in (profiler.model_extra or {}).items():
        if key not in known:
            raise workload.error((tool, key), f"{profiler.name} has no option '{key}'. {suggest(key, known)}")
        listed = [given] if isinstance(given, str) and "tuple" in str(hints[key]) else given
        adapter = TypeAdapter(hints[key])
        try:
            options[key] = adapter.dump_python(adapter.validate_python(listed), mode="json")
        except ValidationError as error:
            raise workload.error((tool, key), f"{key}: {_sentence(error.errors()[0])}") from error
    with workload.at(tool):
        if options.get("path"):
            options["path"] = str(with_home(fill_text(options["path"], {})))
        if options.get("args"):
            options["args"] = [fill_text(word, {}) if "${" in word else word for word in options["args"]]
        options_class(**options)
    return options


def _settings(keys: SweepKeys, document: Document) -> Settings:
    compare = keys.compare or CompareKeys()
    limits = {metric: Limit(**limit.model_dump()) for metric, limit in compare.limits.items()}
    return Settings(
        name=keys.study or slug(document.name or document.path.stem),
        origin="sweep",
        baseline=_baseline(keys.baseline, document),
        problem=keys.problem or [],
        compare=Compare(
            compare.threshold,
            compare.gate,
            compare.aliases,
            limits,
            compare.pins,
            compare.same_job,
            compare.inconclusive,
        ),
        objective=keys.objective,
        source_text=bool(keys.source_text),
        timeline=keys.timeline or [],
        plots=Plots(**(keys.plots or PlotKeys()).model_dump()),
    )


def _baseline(given: str | dict[str, Any] | None, document: Document) -> Baseline:
    if not isinstance(given, dict):
        return given
    for name, value in given.items():
        if not isinstance(value, str | list):
            raise document.error(("baseline", name), f"baseline: '{name}' needs a value, as in {{tile: 16}}.")
    return {name: str(value) if isinstance(value, str) else " ".join(map(str, value)) for name, value in given.items()}


def _validated(model: type[KeysT], data: dict[str, Any], document: Document, within: Place) -> KeysT:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = (*within, *first["loc"])
        if first["type"] == "extra_forbidden":
            raise document.error(place, _unknown_key(place)) from error
        written = [str(key) for length, key in enumerate(place, 1) if place[:length] in document.lines]
        raise document.error(place, f"{'.'.join(written) or place[0]}: {_sentence(first)}") from error


def _unknown_key(place: Place) -> str:
    key = str(place[-1])
    if len(place) == 3 and place[0] == "workloads":
        if key in _STUDY_WIDE:
            return f"'{key}' holds for the whole study, and a workload cannot change it. Move it to the top level."
        model: type[BaseModel] = WorkloadKeys
    else:
        model = SweepKeys if len(place) == 1 else _SECTIONS.get(place[-2], _entry_keys(place))
    spacing = " Put a space after the colon." if ":" in key else ""
    return f"unknown key '{key}'.{spacing} {suggest(key, model.model_fields, most=30)}"


def _entry_keys(place: Place) -> type[BaseModel]:
    """The keys of a metric or a limit, whose name the user chooses."""
    return schema.MetricKeys if place[-3:-2] == ("metrics",) else schema.LimitKeys


def _sentence(error: Mapping[str, Any]) -> str:
    given = error["input"]
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if error["type"] == "string_type" and isinstance(given, dict | list):
        return "this should be text. Put quotes around a value that starts with `{` or `[`, or holds `: `."
    if error["type"] in ("dict_type", "model_type"):
        return "this should be a mapping, such as {key: value}."
    shown = f"'{given}'" if isinstance(given, str) else "this"
    return f"{error['msg'].replace('Input', shown, 1)}."
