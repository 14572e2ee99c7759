"""The sweep file's keys. config/sweep.schema.json is made from these models."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

from roofsweep.errors import RoofsweepError, suggest
from roofsweep.model import LEVELS, PLAIN_OPS, is_op
from roofsweep.profilers import PROFILERS
from roofsweep.selection import Selection
from roofsweep.study.matrix import MOST_VARIANTS
from roofsweep.study.repeats import FEWEST_RUNS
from roofsweep.study.settings import Compare, Legend

_MOST_REPEATS = 1000
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "min": 60, "s": 1, "sec": 1, "ms": 0.001}
_AMOUNT_AND_UNIT = r"(\d+\.?\d*)\s*(min|ms|sec|[dhms])\s*"


def seconds(given: str) -> float:
    text = str(given).strip().lower()
    if re.fullmatch(r"\d+\.?\d*(e\d)?", text):
        total = float(text)
    elif re.fullmatch(r"\d+(:\d\d){1,2}", text):
        total = sum(int(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))
    elif re.fullmatch(f"({_AMOUNT_AND_UNIT})+", text):
        total = sum(float(amount) * _UNIT_SECONDS[unit] for amount, unit in re.findall(_AMOUNT_AND_UNIT, text))
    else:
        total = 0
    if total <= 0:
        raise ValueError(f"'{given}' is not a length of time. Write 90s, 10m, 1h30m or 1:30:00.")
    return total


def _fraction(given: str) -> float:
    found = re.fullmatch(r"\+?(\d*\.?\d+)\s*(%?)", str(given).strip())
    if not found or (not found[2] and float(found[1]) >= 1):
        raise ValueError(f"'{given}' is not a percentage. Write it as 2% or as 0.02.")
    return float(found[1]) / (100 if found[2] else 1)


def _whole(given: Any) -> Any:
    return float(given) if isinstance(given, str) and re.fullmatch(r"\d+e\d", given) else given


def _listed(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


def _pattern(given: str) -> str:
    try:
        Selection(include=given)
    except RoofsweepError as error:
        raise ValueError(str(error)) from error
    return given


def _quantity(given: str) -> str:
    if given not in LEVELS and not is_op(given):
        raise ValueError(f"'{given}' is not an op or a level. {suggest(given, [*PLAIN_OPS, 'matrix_fp16', *LEVELS])}")
    return given


def _op(given: str) -> str:
    if not is_op(given):
        raise ValueError(f"'{given}' is not an op. {suggest(given, [*PLAIN_OPS, 'matrix_fp16'])}")
    return given


def _profiler_name(given: str) -> str:
    if given not in PROFILERS:
        raise ValueError(f"'{given}' is not a profiler. {suggest(given, PROFILERS)}")
    return given


def _variable_name(given: str) -> str:
    if not re.fullmatch(r"[^=\s]+", given):
        raise ValueError(f"'{given}' cannot name an environment variable. Write NAME: value.")
    return given


def _folder_name(given: str) -> str:
    if not re.fullmatch(r"\w[\w .,+=-]{0,99}", given):
        raise ValueError(f"'{given}' cannot name a folder. Use letters, digits, spaces and . , + = - _")
    return given


def _typed(*types: str) -> WithJsonSchema:
    """Editors parse YAML in the usual way, so they see numbers where we see text."""
    return WithJsonSchema({"type": list(types)})


Text = Annotated[str, _typed("string", "number", "boolean")]
Texts = Annotated[list[str], BeforeValidator(_listed), _typed("string", "array")]
Count = Annotated[int, BeforeValidator(_whole)]
Seconds = Annotated[float, BeforeValidator(seconds), _typed("string", "number")]
Fraction = Annotated[float, BeforeValidator(_fraction), _typed("string", "number")]
Pattern = Annotated[str, AfterValidator(_pattern)]
Patterns = Annotated[list[Pattern], BeforeValidator(_listed), _typed("string", "array")]
Quantity = Annotated[str, AfterValidator(_quantity)]
RoofKey = Annotated[str, AfterValidator(lambda key: key if key == "command" else _quantity(key))]
Command = Annotated[str | list[str], _typed("string", "array")]


class _Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True)


class ProfilerKeys(BaseModel):
    """A profiler's name with its options, which docs/profilers/ lists."""

    model_config = ConfigDict(extra="allow", defer_build=True)
    name: Annotated[str, AfterValidator(_profiler_name), WithJsonSchema({"enum": list(PROFILERS)})] | None = None


class KernelKeys(_Keys):
    include: Pattern | None = None
    """Keep only the kernels whose demangled name contains a match of this regular expression."""
    exclude: Pattern | None = None
    """Leave out the kernels whose demangled name contains a match of this regular expression."""
    skip: Annotated[Count, Field(ge=0)] | None = None
    """Leave out this many first launches of each kernel, as warm-up."""
    count: Annotated[Count, Field(ge=1)] | None = None
    """After `skip`, keep only this many launches of each kernel."""
    last: Annotated[Count, Field(ge=1)] | None = None
    """Keep only this many final launches of each kernel."""
    split: Literal["shape"] | None = None
    """Treat each launch shape (grid and block) as a separate kernel."""
    range: Text | None = None
    """Keep only the launches inside the ranges of this name: NVTX, ROCTx, record_function, or `step`."""
    skip_ranges: Annotated[Count, Field(ge=0)] | None = None
    """Leave out this many first occurrences of `range`, as warm-up."""

    @model_validator(mode="after")
    def _skips_a_named_range(self) -> Self:
        if self.skip_ranges and not self.range:
            raise ValueError("`skip_ranges` needs `range`, which names the ranges to count.")
        return self


class CallKeys(_Keys):
    function: str | None = None
    """file.py:function. It takes the parameters as keywords, sets up, and returns the callable to time."""
    python: Command = "python3"
    """The interpreter, with any flags."""
    warmup: Annotated[Count, Field(ge=1)] = 3
    """The number of warm-up calls, which are not timed."""
    launches: Annotated[Count, Field(ge=1)] = 10
    """The number of timed calls."""


class RepeatKeys(_Keys):
    min: Annotated[Count, Field(ge=FEWEST_RUNS, le=_MOST_REPEATS)] | None = None
    """The fewest timing runs per variant, unless it is dropped from a race (default 3)."""
    max: Annotated[Count, Field(ge=FEWEST_RUNS, le=_MOST_REPEATS)] | None = None
    """The most timing runs per variant (default 30)."""

    @property
    def bounds(self) -> list[int]:
        return [self.min or FEWEST_RUNS, self.max or max(30, self.min or 0)]

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.min and self.max and self.min > self.max:
            raise ValueError("`min` is above `max`. Swap them.")
        return self


class CounterKeys(_Keys):
    best: Annotated[Count, Field(ge=0)] | None = None
    """Take counter runs only for the baseline and this many of the best variants in each problem."""
    top: Annotated[Count, Field(ge=1)] | None = None
    """Collect counters only for this many of the longest kernels, and for a few launches of each."""


class BudgetKeys(_Keys):
    variants: Annotated[Count, Field(ge=2, le=MOST_VARIANTS)] | None = None
    """Search the matrix, trying this many of its points."""
    time: Seconds | None = None
    """Start no run after this much measuring time."""
    seed: Annotated[Count, Field(ge=0, lt=2**32)] = 0
    """A different seed makes the search pick different points."""

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if not self.variants and not self.time:
            raise ValueError("it sets no limit. Give `variants`, `time` or both.")
        return self


def _repeats(given: Any) -> Any:
    if given == "auto" or isinstance(given, dict):
        return RepeatKeys.model_validate({} if given == "auto" else given)
    number = str(_whole(given)).removesuffix(".0")
    if not re.fullmatch(r"\+?\d{1,4}", number, re.ASCII) or int(number) > _MOST_REPEATS:
        cure = f"Write a whole number up to {_MOST_REPEATS}, auto, or {{min: 3, max: 30}}."
        raise ValueError(f"'{given}' is not a number of runs. {cure}")
    return int(number)


def _counters(given: Any) -> Any:
    if isinstance(given, dict):
        return CounterKeys.model_validate(given) if any(given.values()) else "all"
    if given not in ("all", "none"):
        raise ValueError(f"'{given}' is not a valid choice. Write all, none, or a mapping such as {{best: 3, top: 5}}.")
    return given


class LimitKeys(_Keys):
    max: float | None = None
    min: float | None = None
    growth: Fraction | None = None
    """The most that the metric may rise above its value in the baseline, such as 5%."""


class CompareKeys(_Keys):
    threshold: Annotated[Fraction, Field(gt=0, lt=1)] = Compare.threshold
    """The smallest difference that matters."""
    gate: bool = False
    """Exit with status 3 on a slowdown or a broken limit."""
    aliases: dict[Pattern, Patterns] = {}
    """Maps a pattern for a kernel to patterns for the baseline's kernels that it replaces."""
    limits: dict[
        str,
        Annotated[
            LimitKeys,
            BeforeValidator(lambda x: {"growth" if "%" in x else "max": x} if isinstance(x, str) else x),
            _typed("number", "string", "object"),
        ],
    ] = {}
    """Bounds on metrics for the gate: a maximum, a growth such as 5%, or {min, max, growth}."""
    pins: Texts = []
    """Metrics that a full comparison shows first."""
    inconclusive: Literal["pass", "fail"] = "pass"
    """With `fail`, the gate exits with status 1 if noise leaves a verdict unsettled."""
    same_job: bool = False
    """Name a best variant even if the variants share no kernels, or their work differs eightfold or more."""


class PlotKeys(_Keys):
    op: Annotated[str, AfterValidator(_op)] | None = None
    """The kind of operation that rooflines show. By default, the one nearest its roof."""
    levels: Annotated[list[Literal["dram", "l3", "l2", "l1", "shared"]], BeforeValidator(_listed)] | None = None
    """The memory levels that rooflines show."""
    legend: Legend = "outside"
    metric: str | None = None
    """The metric that the sweep charts show instead of time."""
    pdf: bool = False
    """Also write each figure as PDF."""
    variants: Literal["auto", "all", "none"] = "auto"
    """Which variants get figures of their own. In a large study, auto means the baseline and the best."""


class MetricKeys(_Keys):
    pattern: Pattern | None = None
    """A regular expression. The number is its first group, or else the whole match. The last match counts."""
    key: Text | None = None
    """In place of `pattern`: a key of a line of JSON, with dots for nesting. By default, the metric's name."""
    better: Literal["higher", "lower"] | None = None
    """Whether higher or lower is better. Required if the metric is the objective."""


class WorkloadKeys(_Keys):
    profiler: Annotated[ProfilerKeys, _typed("string", "object")] | None = None
    """ncu, nsys, rocprof-compute, rocprofv3, advisor, torch, trace or wall; or a mapping of `name` and options."""
    timer: Annotated[ProfilerKeys, _typed("string", "object")] | None = None
    """The tool that takes the timing runs: nsys, rocprofv3, torch, wall, trace, or the profiler itself."""
    metrics: dict[str, MetricKeys | None] | None = None
    """Numbers that the program prints, by name."""
    sources: Texts | None = None
    """Files, folders and globs whose content decides what is built and profiled again."""
    build: str | None = None
    """A shell command that builds into {build_dir}."""
    check: Text | None = None
    """A shell command that tests correctness. A variant that fails it is never profiled or ranked."""
    run: Command | None = None
    """The program and its arguments. No shell is involved."""
    call: Annotated[CallKeys, _typed("string", "object")] | None = None
    """In place of `run`: file.py:function; or a mapping of `function`, `python`, `warmup` and `launches`."""
    env: dict[Annotated[str, AfterValidator(_variable_name)], Text | None] | None = None
    """Environment variables for every command."""
    matrix: Annotated[dict[str, Any], _typed("object", "array")] | None = None
    """Each parameter's values: a list, or {from, to, step or times}. In a list of mappings, keys change together."""
    derived: dict[str, Text | None] | None = None
    """Named expressions of the parameters. Each is usable like a parameter, but is not part of a variant's name."""
    where: Text | None = None
    """An expression of the parameters. Only the points of the matrix where it is true are kept."""
    git: Text | None = None
    """A revision to build and run in a checkout of its own, or a range such as main~20..main."""
    report: Texts | None = None
    """An existing profiler report to read instead of running a program. A list gives repeats."""
    repeats: Annotated[int | RepeatKeys, BeforeValidator(_repeats), _typed("integer", "string", "object")] | None = None
    """Timing runs per variant (default 5); or auto, or {min, max}, to continue until the answer is settled."""
    counters: Annotated[str | CounterKeys, BeforeValidator(_counters), _typed("string", "object")] | None = None
    """Which variants get a counter run, and of which kernels: all (the default), none, or {best, top}."""
    timeout: Seconds | None = None
    """The time limit of each check and run (default 1h)."""
    build_timeout: Seconds | None = None
    """The time limit of each build (default: `timeout`, and at least a minute)."""
    kernels: KernelKeys | None = None
    """Which launches count."""
    work: dict[Pattern, dict[Quantity, Text | None] | None] | None = None
    """Operations or bytes per launch, by kernel pattern and then by op or level. Used where counters give none."""
    roofs: dict[RoofKey, Text | None] | None = None
    """Peak operations or bytes per second, by op or level; or a `command` that prints them as JSON."""
    modules: Texts | None = None
    """Environment modules to load."""
    setup: str | None = None
    """Shell lines that prepare the environment of every command."""
    launcher: Command | None = None
    """An MPI or other launcher for `run`."""
    resources: dict[str, Any] | None = None
    """Snakemake resources for each job. Those under `build` apply to builds alone."""
    batch: Annotated[Count, Field(ge=1)] | None = None
    """The most runs in one job (default 60)."""
    retries: Annotated[Count, Field(ge=0, le=10)] | None = None
    """How often to try again after a temporary fault or a lost job (default 2)."""


class SweepKeys(WorkloadKeys):
    """A roofsweep study."""

    model_config = ConfigDict(title="roofsweep sweep file", json_schema_extra={"patternProperties": {"^x-": {}}})

    study: Annotated[Text, AfterValidator(_folder_name)] | None = None
    """The study's name. Results go to results/<study>/. By default, the file's stem."""
    workloads: dict[str, WorkloadKeys | None] | None = None
    """Named programs, revisions or reports. Each may override most keys, and is crossed with the matrix."""
    baseline: Annotated[str | dict[str, Any], _typed("string", "number", "object")] | None = None
    """What variants are compared with: a workload, a variant, `previous`, or values such as {tile: 16}.
    By default, the first workload or values."""
    problem: Texts | None = None
    """Parameters that change the job itself, such as its size. Only variants with equal values are ranked together."""
    objective: str | None = None
    """What variants are ranked, compared and gated by: kernel_time, launch_time, span, wall, or one of `metrics`."""
    budget: BudgetKeys | None = None
    """A limit on the variants or the time, within which the matrix is searched."""
    unwatched: Texts | None = None
    """Files (as globs), variables and programs whose changes should not cause new runs."""
    source_text: bool | None = None
    """Keep the text of your own files around each hot line, in the database and the report."""
    timeline: Texts | None = None
    """Variants (names or globs) that get a timeline besides the baseline and the best; or `all`, or `none`."""
    compare: CompareKeys | None = None
    plots: PlotKeys | None = None
